//! Whole searches, from a database to its output.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use parking_lot::Mutex;

use super::annotations::Annotations;
use super::arrivals::{Arrivals, Sink};
use super::clusters::{Claimant, Clusters, SIZE_RATIO, SPECIES_ANI, by_merit, write_members};
use super::job::{Reporter, SearchJob, Source};
use super::matches::Matches;
use super::matrix::Matrix;
use super::plan::Plan;
use super::table::Table;
use super::{Clustering, Criteria, Database, Match, Member, Pairing, Report, Shard};
use crate::engine::pipeline::Engine;
use crate::genomes::sketch::{Basis, Inputs, Sketch};
use crate::io::number::{check, share};
use crate::summary::{Summary, count};

/// Writes the table of `database` against itself: each pair once or, with [`Criteria::top`], each
/// sketch's best hits among all the others.
pub fn all_pairs(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    search_pairs(engine, database, criteria, pairing_for(criteria), Table, &mut |text| {
        Ok(output.write_all(text)?)
    })
}

/// Calls `sink` with each row of [`all_pairs`], as a value.
pub fn match_all_pairs(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    mut sink: impl FnMut(&Match) -> Result<()>,
) -> Result<Summary> {
    search_pairs(engine, database, criteria, pairing_for(criteria), Matches, &mut |matches| {
        matches.iter().try_for_each(&mut sink)
    })
}

fn pairing_for(criteria: &Criteria) -> Pairing {
    if criteria.top.is_some() { Pairing::Others } else { Pairing::Later }
}

/// Writes the square matrix of `database` in PHYLIP's format: 1 - ANI for each hit, and 1 for other
/// pairs. [`Criteria::top`] is ignored, since a matrix is symmetric.
pub fn matrix(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    let (criteria, matrix) = (Criteria { top: None, ..criteria.clone() }, Matrix::new(&database));
    search_pairs(engine, database, &criteria, Pairing::Others, matrix, &mut |text| {
        Ok(output.write_all(text)?)
    })
}

/// Writes each genome's representative. Of `criteria`, only the three thresholds count, and ANI has
/// 95 for a default.
pub fn clusters(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    clustering: &Clustering,
    output: &mut impl Write,
) -> Result<Summary> {
    let label_column = database.label_column();
    let (members, summary) = find_clusters(engine, database, criteria, clustering)?;
    write_members(&members, label_column, output).map(|()| summary)
}

/// The rows of [`clusters`](fn@clusters), as values.
pub fn find_clusters(
    engine: &Engine,
    mut database: Database,
    criteria: &Criteria,
    clustering: &Clustering,
) -> Result<(Vec<Member>, Summary)> {
    criteria.check(&database)?;
    clustering.min_size_ratio.map_or(Ok(()), |ratio| check("min_size_ratio", ratio, share))?;
    let min_ani = criteria.min_ani.or(Some(SPECIES_ANI));
    let criteria =
        Criteria { min_ani, top: None, unfiltered: false, shard: Shard::WHOLE, ..*criteria };
    let mut scores = Vec::new();
    if let Some(path) = &clustering.quality {
        let Annotations { values, warning } = Annotations::qualities(path, &database)?;
        database.remarks.warnings.extend(warning.map(|warning| warning + "; those rank last"));
        scores = values;
    }
    let places = database.reorder(&engine.install(|| Ok(by_merit(&database, &scores)))?);
    let (genomes, ratio) = (places.len(), clustering.min_size_ratio.unwrap_or(SIZE_RATIO));
    let (claimant, mut clusters) = (Claimant::new(ratio, genomes), Clusters::new(genomes));
    let job = new_job(engine, database.into(), &criteria, Pairing::Later, claimant);
    search_itself(engine, &job, &mut |claims| {
        clusters.add(claims, &job.reporter);
        Ok(())
    })?;
    let members = clusters.members(&job.plan.database, &places);

    let (genomes, clusters) = (genomes as u64, clusters.count() as u64);
    let Summary { line: clauses, warnings, .. } = job.plan.database.remarks.clone();
    let line = format!(
        "{} in {} ({}, size ratio >= {ratio}){clauses}",
        count(genomes, "sketch", "sketches"),
        count(clusters, "cluster", "clusters"),
        criteria.describe()
    );
    let counts = vec![("references", genomes), ("clusters", clusters)];
    Ok((members, Summary { line, records: genomes, counts, warnings }))
}

/// Writes the table of `sketches` against `database`, whose settings they share, and flushes the hits
/// of each as it comes. Each pair is compared at the smaller of its two numbers of buckets.
pub fn queries(
    engine: &Engine,
    database: Database,
    sketches: impl Iterator<Item = Result<Sketch>> + Send + 'static,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    search_stream(
        engine,
        database,
        feed_of(sketches),
        criteria.shard,
        criteria,
        Table,
        &mut flushing(output),
    )
}

/// Calls `sink` with each row of [`queries`], as a value.
pub fn match_queries(
    engine: &Engine,
    database: Database,
    sketches: impl Iterator<Item = Result<Sketch>> + Send + 'static,
    criteria: &Criteria,
    mut sink: impl FnMut(&Match) -> Result<()>,
) -> Result<Summary> {
    let sink = &mut |matches: &[Match]| matches.iter().try_for_each(&mut sink);
    search_stream(engine, database, feed_of(sketches), criteria.shard, criteria, Matches, sink)
}

/// Writes the table of [`queries`] for the samples in some files, which are sketched meanwhile.
pub fn samples(
    engine: &Engine,
    database: Database,
    samples: Inputs,
    basis: Basis,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    search_samples(engine, database, samples, basis, criteria, Table, &mut flushing(output))
}

/// Calls `sink` with each row of [`samples`], as a value.
pub fn match_samples(
    engine: &Engine,
    database: Database,
    samples: Inputs,
    basis: Basis,
    criteria: &Criteria,
    mut sink: impl FnMut(&Match) -> Result<()>,
) -> Result<Summary> {
    let sink = &mut |matches: &[Match]| matches.iter().try_for_each(&mut sink);
    search_samples(engine, database, samples, basis, criteria, Matches, sink)
}

fn feed_of(
    mut sketches: impl Iterator<Item = Result<Sketch>> + Send + 'static,
) -> impl FnOnce(Sink) -> Result<Summary> + Send + 'static {
    move |sink: Sink| {
        let pass_on = |sketch: Result<Sketch>| {
            let sketch = sketch?;
            sketch.check_buckets()?;
            sink(sketch)
        };
        sketches.try_for_each(pass_on).map(|()| Summary::default())
    }
}

fn flushing(output: &mut impl Write) -> impl FnMut(&[u8]) -> Result<()> {
    |text| Ok(output.write_all(text).and_then(|()| output.flush())?)
}

fn search_samples<R: Reporter + Copy>(
    engine: &Engine,
    database: Database,
    mut samples: Inputs,
    basis: Basis,
    criteria: &Criteria,
    reporter: R,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Summary> {
    samples.refuse_void()?;
    let mut shard = criteria.shard;
    // A shard that knows its samples need not sketch the others.
    if let Some(count) = samples.known_samples() {
        samples.keep_samples(shard.range(count));
        shard = Shard::WHOLE;
    }
    let sketcher = engine.clone();
    let feed = move |sink: Sink| Ok(samples.sketch(&sketcher, &basis, sink)?.remarks());
    search_stream(engine, database, feed, shard, criteria, reporter, sink)
}

/// Searches a `shard` of the queries that `feed` gives.
fn search_stream<R: Reporter + Copy>(
    engine: &Engine,
    database: Database,
    feed: impl FnOnce(Sink) -> Result<Summary> + Send + 'static,
    shard: Shard,
    criteria: &Criteria,
    reporter: R,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Summary> {
    criteria.check(&database)?;
    let (unfolded_buckets, database) = (database.settings().buckets, Arc::new(database));
    let arrivals = Arrivals::start(move |sink| shard.take(feed, sink), unfolded_buckets)?;
    let arrivals = Arc::new(Mutex::new(arrivals));
    let next_buckets = || arrivals.lock().next_buckets();
    // The header waits for the first query, so that input that fails at once leaves no table.
    next_buckets()?;
    if criteria.shard.is_first() {
        sink(&reporter.header(&database))?;
    }
    let mut report = Report::default();
    while let Some(buckets) = next_buckets()? {
        let folded = match buckets < unfolded_buckets {
            true => Arc::new(database.folded(buckets)),
            false => Arc::clone(&database),
        };
        let job = new_job(engine, folded, criteria, Pairing::All, reporter);
        job.run(Source::stream(Arc::clone(&arrivals)), &mut report, sink)?;
    }

    let (queries, references) = (report.queries, database.len() as u64);
    let compared = format!(
        "{} against {}",
        count(queries, "query", "queries"),
        count(references, "reference", "references")
    );
    let mut summary = report.summary(compared, queries * references, &database, criteria);
    summary.add(arrivals.lock().remarks.take().unwrap_or_default());
    Ok(summary)
}

fn new_job<R: Reporter>(
    engine: &Engine,
    database: Arc<Database>,
    criteria: &Criteria,
    pairing: Pairing,
    reporter: R,
) -> Arc<SearchJob<R>> {
    let plan = Plan::new(database, criteria, pairing, R::SKIPS_HITS);
    Arc::new(SearchJob::new(engine, plan, reporter))
}

fn search_pairs<R: Reporter>(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    pairing: Pairing,
    reporter: R,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Summary> {
    criteria.check(&database)?;
    if criteria.shard.is_first() {
        sink(&reporter.header(&database))?;
    }
    let job = &new_job(engine, database.into(), criteria, pairing, reporter);
    let mut report = search_itself(engine, job, sink)?;
    let (plan, queries) = (&job.plan, job.plan.own_queries());
    if plan.pairing == Pairing::Later {
        let paired = job.is_paired[queries.clone()].iter().filter(|flag| flag.load(Relaxed));
        report.queries_with_hits = paired.count() as u64;
    }
    let (pairs, sketches) = (plan.pairs(queries), plan.database.len() as u64);
    let compared =
        format!("{} of {}", count(pairs, "pair", "pairs"), count(sketches, "sketch", "sketches"));
    Ok(report.summary(compared, pairs, &plan.database, criteria))
}

fn search_itself<R: Reporter>(
    engine: &Engine,
    job: &Arc<SearchJob<R>>,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Report> {
    let mut report = Report::default();
    engine.expect(job.plan.core_seconds());
    job.run(Source::references(job.plan.own_queries()), &mut report, sink)?;
    Ok(report)
}
