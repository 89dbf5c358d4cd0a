//! A whole screen, from a database and samples to a table.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;

use super::screening::{Hit, Screening};
use crate::engine::pipeline::Engine;
use crate::genomes::search::row::{Row, millionths};
use crate::genomes::search::{Criteria, Database, Report};
use crate::genomes::sketch::{Basis, Census, Filter, Inputs, Settings, Sketch};
use crate::summary::{Summary, count};

const COLUMNS: &str =
    "query\treference\tani\tani_low\tani_high\treference_containment\tdepth\tevalue";
/// Larger references are folded, since a table takes 64 KiB a bucket.
const MAX_BUCKETS: usize = 8192;

/// Writes a row for each reference that lies inside each sample of `queries`, which have to be
/// sequences. A blacklist plays no part, since no register holds a listed k-mer.
pub fn samples(
    engine: &Engine,
    mut database: Database,
    mut queries: Inputs,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    queries.refuse_void()?;
    if database.settings().buckets > MAX_BUCKETS {
        database = database.folded(MAX_BUCKETS);
    }
    let database = Arc::new(database);
    let basis = Basis::from(Settings { filter: Filter::None, ..database.settings().clone() });
    let starts = queries.sample_starts();
    queries.keep_samples(criteria.shard.weighed_range(starts.len() - 1, |sample| starts[sample]));

    // The header waits for the first sample, so that input that fails leaves no table.
    let header = format!("{COLUMNS}{}\n", database.label_column());
    let mut text = if criteria.shard.is_first() { header.into_bytes() } else { Vec::new() };
    // The most references that any one sample was too large to be screened for.
    let (mut too_small, mut report) = (0, Report::default());
    let screening = engine.install(|| Ok(Screening::new(Arc::clone(&database), criteria)))?;
    let samples = queries.gather(engine, &basis, screening, |sample, screened, samples| {
        let screened = screened.unwrap_or_default();
        samples.empty.add_if(!screened.has_kmers, &sample);
        too_small = screened.too_small.max(too_small);
        report.queries += 1;
        report.queries_with_hits += u64::from(!screened.hits.is_empty());
        report.hits += screened.hits.len() as u64;
        screened.hits.iter().for_each(|hit| write_row(Row(&mut text), &sample, hit, &database));
        output.write_all(&text)?;
        text.clear();
        Ok(output.flush()?)
    })?;
    output.write_all(&text)?;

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

fn write_row(mut row: Row, sample: &Sketch, hit: &Hit, database: &Database) {
    row.text(&sample.name);
    row.text(database.name(hit.reference));
    hit.ani.into_iter().for_each(|ani| row.decimal::<4>(millionths(ani)));
    row.decimal::<6>(millionths(hit.containment as f32));
    let depth = hit.kmer_depth * bases_per_kmer(sample.census, database.settings().k);
    row.decimal::<3>((1000.0 * depth).round() as u64);
    row.evalue(hit.log10_evalue);
    database.label(hit.reference).into_iter().for_each(|label| row.text(label));
    row.end();
}

/// A read has k - 1 fewer k-mers than bases.
fn bases_per_kmer(Census { bases, records, .. }: Census, k: u8) -> f64 {
    let length = bases as f64 / records.max(1) as f64;
    length / (length - f64::from(k - 1)).max(1.0)
}
