//! Whole searches, from a database to its output.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::aligned::AlignedSearch;
use super::arrivals::{Arrivals, Sink};
use super::candidates::Gatherer;
use super::job::{Reporter, SearchJob, Source};
use super::matches::Matches;
use super::matrix::{Matrix, tree_names};
use super::plan::Plan;
use super::table::Table;
use super::tree::{Edges, Joining, MAX_LEAVES};
use super::{Criteria, Database, Match, Pairing, Report, Shard};
use crate::engine::pipeline::Engine;
use crate::genomes::sketch::{Basis, Inputs, Sketch};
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

/// Writes the square matrix of `database` in PHYLIP's format: 1 - ANI for each hit, and 0.25 for other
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

/// Writes the neighbour-joining tree of that [`matrix`] in Newick's format. [`Criteria::top`] and
/// [`Criteria::shard`] are ignored.
pub fn tree(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    output: &mut impl Write,
) -> Result<Summary> {
    ensure!(
        database.len() <= MAX_LEAVES,
        "a tree is limited to {}; make one of the representatives of --format clusters",
        count(MAX_LEAVES as u64, "genome", "genomes")
    );
    let criteria = Criteria { top: None, shard: Shard::WHOLE, ..criteria.clone() };
    let (names, mut joining) = (tree_names(database.names()), Joining::new(database.len())?);
    let summary = search_pairs(engine, database, &criteria, Pairing::Later, Edges, &mut |edges| {
        joining.add(edges);
        Ok(())
    })?;
    joining.write(&names, output)?;
    Ok(summary)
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
    samples = if database.has_sequence() && !criteria.no_align {
        samples.lazy()
    } else {
        samples.lazy().bare()
    };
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
    mut database: Database,
    feed: impl FnOnce(Sink) -> Result<Summary> + Send + 'static,
    shard: Shard,
    criteria: &Criteria,
    reporter: R,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Summary> {
    criteria.prepare(&mut database)?;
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
        let search = Search { engine, database: folded, criteria, pairing: Pairing::All };
        search.run(Some(Source::stream(Arc::clone(&arrivals))), reporter, &mut report, sink)?;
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

fn search_pairs<R: Reporter>(
    engine: &Engine,
    mut database: Database,
    criteria: &Criteria,
    pairing: Pairing,
    reporter: R,
    sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
) -> Result<Summary> {
    criteria.prepare(&mut database)?;
    if criteria.shard.is_first() {
        sink(&reporter.header(&database))?;
    }
    let (database, mut report) = (Arc::new(database), Report::default());
    let search = Search { engine, database: Arc::clone(&database), criteria, pairing };
    let pairs = search.run(None, reporter, &mut report, sink)?;
    let sketches = database.len() as u64;
    let compared =
        format!("{} of {}", count(pairs, "pair", "pairs"), count(sketches, "sketch", "sketches"));
    Ok(report.summary(compared, pairs, &database, criteria))
}

/// One search at one number of buckets.
struct Search<'a> {
    engine: &'a Engine,
    database: Arc<Database>,
    criteria: &'a Criteria,
    pairing: Pairing,
}

impl Search<'_> {
    /// Searches a `stream`, or else the references themselves, and returns how many pairs those are in.
    fn run<R: Reporter>(
        self,
        stream: Option<Source>,
        reporter: R,
        report: &mut Report,
        sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
    ) -> Result<u64> {
        let Self { engine, database, criteria, pairing } = self;
        if database.has_sequence() {
            let job = Gatherer::job(engine, database, criteria, pairing, false);
            let source = job.source(stream);
            AlignedSearch::new(engine, &job, criteria).run(source, &reporter, report, sink)?;
            return Ok(job.conclude(report));
        }
        let job = Arc::new(SearchJob::new(
            engine,
            Plan::new(database, criteria, pairing, false),
            reporter,
        ));
        job.run(job.source(stream), report, sink)?;
        Ok(job.conclude(report))
    }
}
