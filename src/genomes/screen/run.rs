//! A whole screen, from a database and samples to a table.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;

use super::screening::{Hit, Screening};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::genomes::search::row::{Row, millionths};
use crate::genomes::search::{Criteria, Database, Report};
use crate::genomes::sketch::{Basis, Census, Filter, Inputs, Settings};
use crate::summary::{Summary, count};

const COLUMNS: &str =
    "query\treference\tani\tani_low\tani_high\treference_containment\tdepth\tevalue";
/// Larger references are folded, since a table takes 64 KiB a bucket.
const MAX_BUCKETS: usize = 8192;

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
    /// How often each of its bases was read.
    pub depth: f64,
    /// The base-10 logarithm of how many absent references would match as well.
    pub log10_evalue: f64,
}

/// Writes a row for each reference that lies inside each sample of `queries`, which have to be
/// sequences. A blacklist plays no part, since no register holds a listed k-mer.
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
            write_row(Row(&mut text), sample, found, !label_column.is_empty());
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
    mut database: Database,
    mut queries: Inputs,
    criteria: &Criteria,
    mut sink: impl FnMut(&str, Vec<Match>) -> Result<()>,
) -> Result<Summary> {
    criteria.check(&database)?;
    if criteria.min_aligned.is_some() {
        Err(UsageError(
            "reads are screened and not aligned, so --min-aligned does not apply".into(),
        ))?;
    }
    queries.refuse_void()?;
    if database.settings().buckets > MAX_BUCKETS {
        database = database.folded(MAX_BUCKETS);
    }
    let database = Arc::new(database);
    let basis = Basis::from(Settings { filter: Filter::None, ..database.settings().clone() });
    let starts = queries.sample_starts();
    queries.keep_samples(criteria.shard.weighed_range(starts.len() - 1, |sample| starts[sample]));

    // The most references that any one sample was too large to be screened for.
    let (mut too_small, mut report) = (0, Report::default());
    let screening = engine.install(|| Ok(Screening::new(Arc::clone(&database), criteria)))?;
    let samples =
        queries.bare().gather(engine, &basis, screening, |sample, screened, samples| {
            let screened = screened.unwrap_or_default();
            samples.empty.add_if(!screened.has_kmers, &sample);
            too_small = screened.too_small.max(too_small);
            report.queries += 1;
            report.queries_with_hits += u64::from(!screened.hits.is_empty());
            report.hits += screened.hits.len() as u64;
            let matches = screened.hits.iter().map(|hit| Match::new(hit, sample.census, &database));
            sink(&sample.name, matches.collect())
        })?;

    let references = database.len() as u64;
    let screened = format!(
        "{} screened for {}",
        count(report.queries, "sample", "samples"),
        count(references, "reference", "references")
    );
    let mut summary = report.summary(screened, report.queries * references, &database, criteria);
    summary.add(samples.remarks());
    summary.counts.extend([("bases", samples.bases), ("references_too_small", too_small)]);
    if too_small > 0 {
        summary.line += &format!(
            "; too small to tell from chance in so much sequence: {too_small} of the references"
        );
    }
    Ok(summary)
}

impl Match {
    fn new(hit: &Hit, sample: Census, database: &Database) -> Self {
        let Hit { reference, ani: [ani, low, high], containment, kmer_depth, log10_evalue } = *hit;
        Self {
            reference: database.name(reference).into(),
            label: database.label(reference).map(Into::into),
            ani,
            ani_interval: [low, high],
            containment,
            depth: kmer_depth * bases_per_kmer(sample, database.settings().k),
            log10_evalue,
        }
    }
}

fn write_row(mut row: Row, sample: &str, found: &Match, has_labels: bool) {
    row.text(sample);
    row.text(&found.reference);
    let [low, high] = found.ani_interval;
    [found.ani, low, high].into_iter().for_each(|ani| row.decimal::<4>(millionths(ani)));
    row.decimal::<6>(millionths(found.containment as f32));
    row.decimal::<3>((1000.0 * found.depth).round() as u64);
    row.evalue(found.log10_evalue);
    if has_labels {
        row.text(found.label.as_deref().unwrap_or("NA"));
    }
    row.end();
}

/// A read has k - 1 fewer k-mers than bases.
fn bases_per_kmer(Census { bases, records, .. }: Census, k: u8) -> f64 {
    let length = bases as f64 / records.max(1) as f64;
    length / (length - f64::from(k - 1)).max(1.0)
}
