//! Whole searches, from a database to its output.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use parking_lot::Mutex;

use super::arrivals::Arrivals;
use super::clusters::{Claimant, Clusters, SPECIES_ANI};
use super::job::{Reporter, SearchJob, Source};
use super::matrix::Matrix;
use super::plan::Plan;
use super::table::Table;
use super::{Clustering, Criteria, Database, Pairing, Shard};
use crate::pipeline::Engine;
use crate::sketch::Sketch;

/// What a search has done.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The sketches in the database.
    pub references: u64,
    /// The queries searched.
    pub queries: u64,
    /// Those of them that are in some hit. With each pair once, either side counts.
    pub queries_with_hits: u64,
    /// The pairs covered.
    pub pairs: u64,
    /// The pairs reported.
    pub hits: u64,
}

impl Report {
    pub(super) fn add(&mut self, tile: &Self) {
        self.queries += tile.queries;
        self.queries_with_hits += tile.queries_with_hits;
        self.hits += tile.hits;
    }
}

/// Writes the table of `database` against itself: each pair once or, with [`Criteria::top`], each
/// sketch's best hits among all the others.
pub fn all_pairs(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Report> {
    write_header(&Table::header(&database), criteria, output)?;
    let pairing = if criteria.top.is_some() { Pairing::Others } else { Pairing::Later };
    let job = new_job(engine, database.into(), criteria, pairing, Table);
    search_itself(engine, &job, &mut |text| Ok(output.write_all(text)?))
}

/// Writes the square matrix of `database` in PHYLIP's format: 1 - ANI for each hit, and 1 for other
/// pairs. [`Criteria::top`] is ignored, since a matrix is symmetric.
pub fn matrix(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Report> {
    write_header(&format!("{}\n", database.len()), criteria, output)?;
    let (criteria, matrix) = (Criteria { top: None, ..criteria.clone() }, Matrix::new(&database));
    let job = new_job(engine, database.into(), &criteria, Pairing::Others, matrix);
    search_itself(engine, &job, &mut |text| Ok(output.write_all(text)?))
}

/// Writes each genome's representative, and returns how many of those there are. Of `criteria`, only
/// the three thresholds count, and ANI has [`SPECIES_ANI`] for a default.
pub fn clusters(
    engine: &Engine,
    mut database: Database,
    criteria: &Criteria,
    clustering: &Clustering,
    output: &mut impl Write,
) -> Result<u64> {
    let min_ani = criteria.min_ani.or(Some(SPECIES_ANI));
    let criteria =
        Criteria { min_ani, top: None, unfiltered: false, shard: Shard::WHOLE, ..*criteria };
    let places = database.reorder(&clustering.order(&database));
    let (claimant, mut clusters) =
        (Claimant::new(clustering, places.len()), Clusters::new(places.len()));
    let job = new_job(engine, database.into(), &criteria, Pairing::Later, claimant);
    search_itself(engine, &job, &mut |claims| {
        clusters.add(claims, &job.reporter);
        Ok(())
    })?;
    clusters.write(&job.plan.database, &places, output)?;
    Ok(clusters.count() as u64)
}

/// Writes the table of `sketches` against `database`, whose settings they share, and flushes the hits
/// of each as it comes. Each pair is compared at the smaller of its two numbers of buckets.
pub fn queries(
    engine: &Engine,
    database: Database,
    sketches: impl Iterator<Item = Result<Sketch>> + Send + 'static,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Report> {
    let (unfolded_buckets, database) = (database.settings().buckets, Arc::new(database));
    let arrivals = Arc::new(Mutex::new(match criteria.shard {
        Shard::WHOLE => Arrivals::start(sketches, unfolded_buckets),
        shard => Arrivals::start(shard.take(sketches)?, unfolded_buckets),
    }));
    let next_buckets = || arrivals.lock().next_buckets();
    // The header waits for the first query, so that input that fails at once leaves no table.
    next_buckets()?;
    write_header(&Table::header(&database), criteria, output)?;
    let mut report = Report { references: database.len() as u64, ..Report::default() };
    while let Some(buckets) = next_buckets()? {
        let folded = match buckets < unfolded_buckets {
            true => Arc::new(database.folded(buckets)),
            false => Arc::clone(&database),
        };
        let job = new_job(engine, folded, criteria, Pairing::All, Table);
        job.run(Source::stream(Arc::clone(&arrivals)), &mut report, &mut |text| {
            output.write_all(text)?;
            Ok(output.flush()?)
        })?;
    }
    Ok(Report { pairs: report.queries * report.references, ..report })
}

fn write_header(header: &str, criteria: &Criteria, output: &mut impl Write) -> Result<()> {
    if criteria.shard.is_first() {
        output.write_all(header.as_bytes())?;
    }
    Ok(())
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

fn search_itself<R: Reporter>(
    engine: &Engine,
    job: &Arc<SearchJob<R>>,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Report> {
    let (plan, queries) = (&job.plan, job.plan.own_queries());
    let (references, pairs) = (plan.database.len() as u64, plan.pairs(queries.clone()));
    let mut report = Report { references, pairs, ..Report::default() };
    engine.expect(plan.core_seconds());
    job.run(Source::references(queries.clone()), &mut report, sink)?;
    if plan.pairing == Pairing::Later {
        let paired = job.is_paired[queries].iter().filter(|flag| flag.load(Relaxed));
        report.queries_with_hits = paired.count() as u64;
    }
    Ok(report)
}
