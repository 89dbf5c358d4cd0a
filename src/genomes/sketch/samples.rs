//! Which files make which sketches, and what those are called.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::MinCount;
use crate::UsageError;
use crate::io::samples::paths::InputFile;
use crate::io::samples::{self, Joining, Joins, MateCheck, Member, Role, Sample, names};

const IN_DOUBT: &str =
    "name them in a list (-l), or give --name if they are mates and --single if not";

/// What one sketch covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Per {
    /// A file with its mates, orphans and other lanes; or the files that a list gives one name
    #[default]
    File,
    /// A record, named by the first word of its header
    Record,
    /// All the input
    All,
}

/// How input is divided into sketches, and which k-mers of each are kept.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Samples")]
pub struct Grouping {
    /// What one sketch covers
    #[arg(long, value_enum, default_value_t)]
    pub per: Per,
    /// The name of the one sketch: of stdin, a file with its mates, or --per all
    #[arg(long)]
    pub name: Option<String>,
    /// Make a sketch of each file alone, even if it has mates or lanes
    #[arg(long)]
    pub single: bool,
    /// Drop the k-mers that a sample has fewer times. auto drops the errors from reads, refuses reads whose errors cannot be told, and drops nothing from assemblies
    #[arg(long, value_name = "auto|N", default_value = "auto")]
    pub min_count: MinCount,
}

/// The samples of a run, in order of their first files.
#[derive(Default)]
pub(super) struct Samples {
    pub kinds: Vec<Kind>,
    sample_of_file: Vec<usize>,
    /// For each file that was joined to a mate, and whether it has the second mates.
    pub checks: Vec<Option<(Arc<MateCheck>, bool)>>,
    pub joins: Joins,
}

pub(super) enum Kind {
    /// One file: a sketch of its sequences under this name, or the sketches that it stores.
    File(String),
    /// One file: a sketch for each record, or the sketches that it stores.
    Records,
    /// Any number of files, all merged.
    Pool(String),
}

impl Kind {
    /// The name of its sketch of sequence, if that is known before it is read.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::File(name) | Self::Pool(name) => Some(name),
            Self::Records => None,
        }
    }
}

impl Grouping {
    pub(super) fn not_one_sketch() -> UsageError {
        UsageError(
            "--name is for one sketch, but the input makes several; --per all merges them".into(),
        )
    }
}

impl Samples {
    /// Moves each sample's files together, so that none has to be held while others are read.
    pub fn new(files: &mut Vec<InputFile>, grouping: &Grouping) -> Result<Self> {
        let (mut plan, count) = (Self::default(), files.len());
        match (grouping.per, &grouping.name) {
            (Per::Record, Some(_)) => {
                Err(UsageError("--name cannot be used with --per record".into()))?
            }
            (Per::Record, None) => (0..count).for_each(|_| plan.add(Kind::Records, 1)),
            (Per::All, _) if count == 0 => {}
            (Per::All, _) => plan.add(Kind::Pool("all".into()), count),
            (Per::File, name) => {
                let joining = match name {
                    _ if grouping.single => Joining::Never,
                    Some(_) => Joining::OneSample,
                    None => Joining::Found(IN_DOUBT),
                };
                *files = plan.add_samples(samples::group(std::mem::take(files), joining)?);
            }
        }
        if grouping.name.is_some() && plan.kinds.len() > 1 {
            Err(Grouping::not_one_sketch())?;
        }
        plan.checks.resize(files.len(), None);
        Ok(plan)
    }

    pub fn kind_of(&self, file: usize) -> &Kind {
        &self.kinds[self.sample_of_file[file]]
    }

    pub fn ends_sample(&self, file: usize) -> bool {
        self.sample_of_file.get(file + 1) != Some(&self.sample_of_file[file])
    }

    /// Forgets all but these samples, and returns the numbers that their files had.
    pub fn keep(&mut self, samples: Range<usize>) -> Range<usize> {
        let first_file = |first| self.sample_of_file.partition_point(|&sample| sample < first);
        let files = first_file(samples.start)..first_file(samples.end);
        self.sample_of_file = self.sample_of_file[files.clone()].into();
        self.checks = self.checks[files.clone()].into();
        files
    }

    /// What takes the names of the file's reads, and whether they are second mates.
    pub fn check_of(&self, file: usize) -> Option<(&MateCheck, bool)> {
        self.checks[file].as_ref().map(|(check, is_second)| (&**check, *is_second))
    }

    /// Fails if mates of the sample that ends with this file have turned out to disagree.
    pub fn check_mates(&self, last_file: usize) -> Result<()> {
        let sample = self.sample_of_file[last_file];
        let files = (0..=last_file).rev().take_while(|&file| self.sample_of_file[file] == sample);
        files.filter_map(|file| self.check_of(file)).try_for_each(|(check, _)| check.finish())
    }

    fn add(&mut self, kind: Kind, files: usize) {
        self.sample_of_file.extend(std::iter::repeat_n(self.kinds.len(), files));
        self.kinds.push(kind);
    }

    /// Returns their files.
    fn add_samples(&mut self, samples: Vec<Sample>) -> Vec<InputFile> {
        self.joins = Joins::of(&samples);
        let mut files = Vec::new();
        for (name, sample) in distinct_names(&samples).into_iter().zip(samples) {
            let kind = if sample.is_one_file() { Kind::File(name) } else { Kind::Pool(name) };
            let mut members = sample.members;
            members.retain(|member| member.role != Role::Barcodes);
            self.add(kind, members.len());
            for Member { file, role, check } in members {
                self.checks.push(check.map(|check| (check, role == Role::Second)));
                files.push(file);
            }
        }
        files
    }
}

/// A list's names are kept. Where others clash, a sample of one file keeps the shorter name.
fn distinct_names(samples: &[Sample]) -> Vec<String> {
    let mut all =
        Vec::from_iter(samples.iter().map(|sample| sample.listed_name().map(String::from)));
    let mut uses = HashMap::<&Path, usize>::new();
    let joined =
        samples.iter().filter(|sample| !sample.is_one_file() && sample.listed_name().is_none());
    joined.for_each(|sample| *uses.entry(&sample.path).or_default() += 1);
    for is_one_file in [true, false] {
        let is_due =
            |&index: &usize| all[index].is_none() && samples[index].is_one_file() == is_one_file;
        let due = Vec::from_iter((0..samples.len()).filter(is_due));
        // As for `x_S1_R1_001.fq` and `x_S7_R1_001.fq`, which are both called `x`.
        let path = |&index: &usize| match &samples[index] {
            Sample { path, members } if !is_one_file && uses[&**path] > 1 => &*members[0].file.path,
            Sample { path, .. } => path,
        };
        if due.is_empty() {
            continue;
        }
        let taken: HashSet<&str> = all.iter().flatten().map(String::as_str).collect();
        let chosen = names::distinct(&Vec::from_iter(due.iter().map(path)), &taken);
        due.into_iter().zip(chosen).for_each(|(index, name)| all[index] = Some(name));
    }
    all.into_iter().flatten().collect()
}
