//! What a run has read and made, in numbers and in words.

use super::min_count::Counted;
use super::samples::Samples;
use super::{Assembly, Basis, Filter, Sketch};
use crate::io::samples::Joins;
use crate::summary::{SHOWN, some_of_many};
use crate::summary::{Summary, count};

/// What a run has read and made.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Sketches passed on.
    pub sketches: u64,
    /// Sequence records read.
    pub records: u64,
    /// Letters read.
    pub bases: u64,
    /// Files that held sketches.
    pub(crate) sketch_files: u64,
    /// Files that the GPU inflated.
    pub(crate) inflated_on_gpu: u64,
    pub(super) joins: Joins,
    list_warning: Option<String>,
    /// Samples whose rare k-mers were dropped.
    cut_samples: u64,
    /// Samples of reads that `auto` left whole, since they are too few to show their errors.
    uncut: Roll,
    /// Sketches that hold no k-mer.
    pub(crate) empty: Roll,
    /// Samples with too many rare k-mers for every bucket to be settled.
    unsettled: Roll,
    /// Sketches of FASTA that were left bare, since it is not one assembly.
    pub(super) redundant: Roll,
    /// Those that were left bare for their length.
    pub(super) too_long: Roll,
    /// A warning of the names that were asked for and not met.
    pub(super) unmatched: Option<String>,
    /// The least and the most of the minimum counts, and of the shares dropped.
    cut_ranges: Option<([u32; 2], [f64; 2])>,
}

/// How many samples something holds for, and the names of the first few.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roll {
    /// All of them.
    count: u64,
    examples: Vec<String>,
}

impl Roll {
    pub fn add_if(&mut self, holds: bool, name: &str) {
        self.count += u64::from(holds);
        if holds && self.examples.len() < SHOWN {
            self.examples.push(name.into());
        }
    }

    fn names(&self) -> Option<String> {
        (self.count > 0).then(|| some_of_many(&self.examples, self.count))
    }
}

impl Report {
    /// What is known before anything is read.
    pub(super) fn new(samples: &Samples, basis: &Basis) -> Self {
        let list_warning = match &basis.settings().filter {
            Filter::List(list) => list.warning.clone(),
            _ => None,
        };
        Self { list_warning, ..Self::of_samples(samples) }
    }

    pub(super) fn of_samples(samples: &Samples) -> Self {
        Self { joins: samples.joins, ..Self::default() }
    }

    pub(super) fn note(&mut self, sketch: &Sketch, counted: Option<&Counted>) {
        self.empty.add_if(sketch.is_empty(), &sketch.name);
        let Some(counted) = counted else { return };
        self.uncut.add_if(counted.is_unexplained, &sketch.name);
        self.unsettled.add_if(counted.unsettled_buckets > 0, &sketch.name);
        if counted.min_count > 1 {
            self.cut_samples += 1;
            let (count, share) = (counted.min_count, counted.dropped);
            let (counts, shares) = self.cut_ranges.get_or_insert(([count; 2], [share; 2]));
            *counts = [count.min(counts[0]), count.max(counts[1])];
            *shares = [share.min(shares[0]), share.max(shares[1])];
        }
    }

    /// All of it, as the `sketch` program tells it.
    pub fn summary(&self) -> Summary {
        let Self { records, bases, sketch_files, .. } = *self;
        let sequences = (records > 0 || sketch_files == 0).then(|| {
            format!("{} in {}", count(bases, "base", "bases"), count(records, "record", "records"))
        });
        let stored = (sketch_files > 0).then(|| count(sketch_files, "sketch file", "sketch files"));
        let sources = Vec::from_iter(sequences.into_iter().chain(stored)).join(" and ");
        let Summary { line: clauses, warnings, .. } = self.remarks();
        let counts = vec![
            ("bases", bases),
            ("sketches", self.sketches),
            ("empty_sketches", self.empty.count),
            ("inflated_on_gpu", self.inflated_on_gpu),
            ("paired_samples", self.joins.paired),
            ("cut_samples", self.cut_samples),
            ("uncut_samples", self.uncut.count),
        ];
        let line =
            format!("{} from {sources}{clauses}", count(self.sketches, "sketch", "sketches"));
        Summary { line, records, counts, warnings, ..Summary::default() }
    }

    /// What a run that goes on to use the sketches has to say of them.
    pub(crate) fn remarks(&self) -> Summary {
        let too_long = self.too_long.names().map(|names| {
            let limit = count(Assembly::MAX_BASES, "base", "bases");
            format!("a sketch carries at most {limit}, so {names} cannot be aligned")
        });
        let warnings =
            [self.list_warning.clone(), self.warning(), too_long, self.unmatched.clone()];
        let warnings = warnings.into_iter().flatten().collect();
        Summary { line: self.clauses(), warnings, ..Summary::default() }
    }

    /// About mate files, minimum counts and sequence.
    fn clauses(&self) -> String {
        let cut = self.cut_ranges.map(|(counts, shares)| {
            let counts = span(counts.map(|count| count.to_string()));
            let shares = span(shares.map(|share| format!("{:.1}%", 100.0 * share)));
            let samples = match self.sketches {
                1 => String::new(),
                _ => format!(" in {} of them", self.cut_samples),
            };
            format!("; a minimum count of {counts} dropped {shares} of the k-mers read{samples}")
        });
        let uncut = self.uncut.names().map(|names| {
            format!(
                "; no k-mers were dropped from {names} (too few reads to tell their errors: for an ANI that allows for those, give ddl-search the reads themselves)"
            )
        });
        let redundant = self.redundant.names().map(|names| {
            format!("; no sequence is kept of {names} (reads, or several genomes of a species)")
        });
        [cut, uncut, redundant]
            .into_iter()
            .flatten()
            .fold(self.mates_clause(), |all, clause| all + &clause)
    }

    fn mates_clause(&self) -> String {
        let mut clause = match self.joins.paired {
            0 => String::new(),
            1 => "; two mate files were read as one sample".into(),
            pairs => format!("; {pairs} pairs of mate files were read as one sample each"),
        };
        for other in self.joins.clauses("sample", "samples") {
            clause += &format!("; {other}");
        }
        clause
    }

    /// What to tell the user of sketches that are empty or not exact, if there were any.
    fn warning(&self) -> Option<String> {
        let empty = self
            .empty
            .names()
            .map(|names| format!("no usable k-mers in {names}; an empty sketch matches nothing"));
        let unsettled = self.unsettled.names().map(|names| {
            format!(
                "k-mers that reach the minimum count are so rare in {names} that some buckets found none; the tag unsettled_buckets says how many"
            )
        });
        empty.into_iter().chain(unsettled).reduce(|first, second| format!("{first}; {second}"))
    }
}

fn span([least, most]: [String; 2]) -> String {
    if least == most { least } else { format!("{least} to {most}") }
}
