//! Whole searches, from a database to a table.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use parking_lot::Mutex;

use super::job::{Queries, QueryStream, SearchJob};
use super::table::HEADER;
use super::{Criteria, Database};
use crate::pipeline::{Engine, Workload};
use crate::sketch::Sketch;

/// What a search has done.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The sketches in the database.
    pub references: u64,
    /// The queries searched.
    pub queries: u64,
    /// Those of them that stand in some row. With all pairs, either column counts.
    pub queries_with_hits: u64,
    /// The comparisons made.
    pub pairs: u64,
    /// The rows written.
    pub hits: u64,
}

/// Writes the table of `database` against itself: each pair once or, with [`Criteria::top`], each
/// sketch's best hits among all the others.
pub fn all_pairs(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Report> {
    let count = database.len();
    let queries = if criteria.top.is_some() { Queries::Square } else { Queries::Triangle };
    let job = Arc::new(SearchJob::new(engine, Arc::new(database), criteria, queries));
    let mut report = Report { references: count as u64, ..Report::default() };
    output.write_all(HEADER.as_bytes())?;
    run(engine, &job, Some(job.pairs(count)), output, &mut report)?;
    if criteria.top.is_none() {
        report.queries_with_hits =
            job.is_reported.iter().filter(|flag| flag.load(Relaxed)).count() as u64;
    }
    Ok(report)
}

/// Writes the table of `sketches`, as they come, against `database`, whose settings they share.
/// Each pair is compared at the smaller of its two numbers of buckets.
pub fn queries(
    engine: &Engine,
    database: Database,
    sketches: impl Iterator<Item = Result<Sketch>> + Send + 'static,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Report> {
    let sketches: Box<dyn Iterator<Item = _> + Send> = Box::new(sketches.fuse());
    let sketches: Arc<Mutex<QueryStream>> = Arc::new(Mutex::new(sketches.peekable()));
    let (unfolded_buckets, database) = (database.settings().buckets, Arc::new(database));
    let mut report = Report { references: database.len() as u64, ..Report::default() };
    // The header waits for the first query, so that input that fails at once leaves no table.
    sketches.lock().next_if(Result::is_err).transpose()?;
    output.write_all(HEADER.as_bytes())?;
    loop {
        let folded = match sketches.lock().peek() {
            None => return Ok(report),
            Some(Ok(next)) if next.registers.len() < unfolded_buckets => {
                Arc::new(database.folded(next.registers.len()))
            }
            Some(_) => Arc::clone(&database),
        };
        let queries = Queries::Stream { sketches: Arc::clone(&sketches), unfolded_buckets };
        run(
            engine,
            &Arc::new(SearchJob::new(engine, folded, criteria, queries)),
            None,
            output,
            &mut report,
        )?;
    }
}

fn run(
    engine: &Engine,
    job: &Arc<SearchJob>,
    total: Option<u64>,
    output: &mut impl Write,
    report: &mut Report,
) -> Result<()> {
    let mut queries = 0;
    engine.run(job, Workload { activity: "searching", sources: vec![0], total }, |rows| {
        queries += rows.queries;
        report.queries_with_hits += rows.queries_with_hits;
        report.hits += rows.hits;
        Ok(output.write_all(&rows.text)?)
    })?;
    report.queries += queries;
    report.pairs += job.pairs(queries as usize);
    Ok(())
}
