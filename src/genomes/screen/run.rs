//! A whole screen, from a database and samples to a table.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;

use super::job::Reading;
use super::sample::{Sample, Size};
use super::screening::{Hit, screen};
use super::survey::Survey;
use super::table::MAX_BUCKETS;
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::genomes::search::row::{Row, millionths};
use crate::genomes::search::{Criteria, Database, Report};
use crate::genomes::sketch::Inputs;
use crate::summary::{Summary, count};

/// Those that screens and profiles share.
pub(crate) const COLUMNS: &str =
    "query\treference\tani\tani_low\tani_high\treference_containment\tdepth\tevalue";

/// A reference that lies inside a sample: all that a row of the table says, before it is rounded.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// The reference's name.
    pub reference: String,
    /// Its label, if it has one.
    pub label: Option<String>,
    /// Average nucleotide identity, from 0 to 1.
    pub ani: f32,
    /// The ends of its 95% interval.
    pub ani_interval: [f32; 2],
    /// The share of the reference's k-mers that the sample has.
    pub containment: f64,
    /// How often each of its bases was read, without duplicates.
    pub depth: f64,
    /// The base-10 logarithm of how many absent references would match as well.
    pub log10_evalue: f64,
}

/// What is done with each sample once it has been read.
pub(crate) trait Analysis: Send + Sync + 'static {
    type Outcome: Send + 'static;

    /// Words for the progress bar and for the summary.
    const ACTIVITY: &'static str;
    const DONE: &'static str;
    /// Whether FASTA is taken for reads, whatever it looks like.
    const TAKES_ONLY_READS: bool;

    /// The outcome, and the rows that it has.
    fn analyse(&self, survey: &Survey, criteria: &Criteria) -> Result<(Self::Outcome, usize)>;
}

struct Screening;

impl Analysis for Screening {
    type Outcome = Vec<Match>;

    const ACTIVITY: &'static str = "screening";
    const DONE: &'static str = "screened for";
    const TAKES_ONLY_READS: bool = false;

    fn analyse(&self, survey: &Survey, criteria: &Criteria) -> Result<(Vec<Match>, usize)> {
        let hits = screen(survey, criteria)?;
        Ok((hits.iter().map(|hit| Match::new(hit, survey.database)).collect(), hits.len()))
    }
}

/// Writes a row for each reference that lies inside each sample of `queries`, which have to be
/// sequences.
pub fn samples(
    engine: &Engine,
    database: Database,
    queries: Inputs,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    // The header waits for the first sample, so that input that fails leaves no table.
    let label_column = database.label_column();
    let header = format!("{COLUMNS}{label_column}\n");
    let mut text = if criteria.shard.is_first() { header.into_bytes() } else { Vec::new() };
    let summary = match_samples(engine, database, queries, criteria, |sample, matches| {
        for found in &matches {
            found.write_row(Row(&mut text), sample, !label_column.is_empty(), |_| {});
        }
        output.write_all(&text)?;
        text.clear();
        Ok(output.flush()?)
    })?;
    output.write_all(&text)?;
    Ok(summary)
}

/// Calls `sink` with each sample's name and its rows of [`samples`] as values, best first.
pub fn match_samples(
    engine: &Engine,
    database: Database,
    queries: Inputs,
    criteria: &Criteria,
    sink: impl FnMut(&str, Vec<Match>) -> Result<()>,
) -> Result<Summary> {
    analyse_samples(engine, database, queries, criteria, Screening, sink)
}

/// Calls `sink` with each sample's name and its outcome, in input order.
pub(crate) fn analyse_samples<A: Analysis>(
    engine: &Engine,
    mut database: Database,
    mut queries: Inputs,
    criteria: &Criteria,
    analysis: A,
    mut sink: impl FnMut(&str, A::Outcome) -> Result<()>,
) -> Result<Summary> {
    criteria.prepare(&mut database)?;
    if criteria.min_aligned.is_some() {
        Err(UsageError("reads are not aligned, so --min-aligned does not apply".into()))?;
    }
    queries.refuse_void()?;
    if database.settings().buckets > MAX_BUCKETS {
        database = database.folded(MAX_BUCKETS);
    }
    let starts = queries.sample_starts();
    queries.keep_samples(criteria.shard.weighed_range(starts.len() - 1, |sample| starts[sample]));
    let (mut sets, mut samples) = queries.into_read_sets()?;
    sets.iter_mut().for_each(|set| set.are_reads = A::TAKES_ONLY_READS);

    let database = Arc::new(database);
    let settle = {
        let (database, criteria) = (Arc::clone(&database), criteria.clone());
        move |sample: &Sample| {
            let survey = Survey::new(sample, &database, &criteria);
            Ok((
                analysis.analyse(&survey, &criteria)?,
                sample.size,
                sample.kmers.is_empty(),
                survey.too_small,
            ))
        }
    };
    // The most references that any one sample was too large to be screened for.
    let (mut too_small, mut report, mut all) = (0, Report::default(), Size::default());
    let reading = engine.install(|| Ok(Reading::new(&database)))?;
    reading.run(
        engine,
        A::ACTIVITY,
        sets,
        settle,
        |name, ((outcome, rows), size, is_empty, unseen)| {
            samples.empty.add_if(is_empty, name);
            too_small = unseen.max(too_small);
            all += size;
            report.queries += 1;
            report.queries_with_hits += u64::from(rows > 0);
            report.hits += rows as u64;
            sink(name, outcome)
        },
    )?;

    let references = database.len() as u64;
    let done = format!(
        "{} {} {}",
        count(report.queries, "sample", "samples"),
        A::DONE,
        count(references, "reference", "references")
    );
    let mut summary = report.summary(done, report.queries * references, &database, criteria);
    summary.add(samples.remarks());
    summary.counts.extend([("bases", all.bases), ("references_too_small", too_small)]);
    if too_small > 0 {
        summary.line += &format!(
            "; too small to tell from chance in so much sequence: {too_small} of the references"
        );
    }
    Ok(summary)
}

impl Match {
    pub(crate) fn new(
        &Hit { reference, measure, log10_evalue }: &Hit,
        database: &Database,
    ) -> Self {
        let [ani, low, high] = measure.ani.map(|ani| ani as f32);
        Self {
            reference: database.name(reference).into(),
            label: database.label(reference).map(Into::into),
            ani,
            ani_interval: [low, high],
            containment: measure.containment,
            depth: measure.depth,
            log10_evalue,
        }
    }

    /// Writes [`COLUMNS`], then what `more` adds, and then any label.
    pub(crate) fn write_row(
        &self,
        mut row: Row,
        sample: &str,
        has_labels: bool,
        more: impl FnOnce(&mut Row),
    ) {
        row.text(sample);
        row.text(&self.reference);
        let [low, high] = self.ani_interval;
        [self.ani, low, high].into_iter().for_each(|ani| row.decimal::<4>(millionths(ani)));
        row.decimal::<6>(millionths(self.containment as f32));
        row.decimal::<3>((1000.0 * self.depth).round() as u64);
        row.evalue(self.log10_evalue);
        more(&mut row);
        if has_labels {
            row.text(self.label.as_deref().unwrap_or("NA"));
        }
        row.end();
    }
}
