//! Searching as a job for the pipeline: from queries to tiles, and from hits to output.

use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;

use super::arrivals::Arrivals;
use super::plan::Plan;
use super::{Alignment, CpuSearcher, CudaSearcher, Database, Hit, Method, Pairing, Report, Tile};
use super::{cuda, planes};
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload, boxed};
use crate::genomes::sketch::{Assembly, Sketch};

/// Tiles shrink where hits are dense, or the output is long, to about 10 MB of text.
const TILE_HITS: usize = 100_000;
const TILE_BYTES: usize = 8 << 20;
/// A tile that meets far more hits than were expected is given up, and cut into this many.
const MAX_TILE_HITS: usize = 5 * TILE_HITS;
const PIECES_OF_OVERFULL_TILE: usize = 16;

/// Turns hits into output, on any thread.
pub(super) trait Reporter: Send + Sync + 'static {
    /// What the output is made of.
    type Item: Send;
    /// Whether the hits are final, and so are counted.
    const COUNTS_HITS: bool = true;

    /// What the output starts with.
    fn header(&self, _: &Database) -> Vec<Self::Item> {
        Vec::new()
    }

    /// The output of a query that has no hit.
    fn bytes_per_query(&self) -> usize {
        0
    }

    /// The memory that `items` hold.
    fn bytes(items: &[Self::Item]) -> usize {
        size_of_val(items)
    }

    /// Whether the hits of a query that is itself a reference are of any use.
    fn needs(&self, _query: usize) -> bool {
        true
    }

    /// Appends the output for a query and its ranked hits.
    fn add(&self, query: Query, hits: &[Hit], items: &mut Vec<Self::Item>);
}

pub(super) struct Query<'a> {
    pub database: &'a Database,
    /// The references that it could have matched.
    pub candidates: usize,
    pub index: usize,
    pub name: &'a str,
    pub registers: &'a [u16],
    pub assembly: Option<&'a Assembly>,
    /// That of each hit. It is empty if the search aligns nothing.
    pub alignments: &'a [Option<Alignment>],
}

impl Query<'_> {
    /// Each of its `hits`, and that one's alignment.
    pub fn with_alignments<'h>(
        &'h self,
        hits: &'h [Hit],
    ) -> impl Iterator<Item = (&'h Hit, Option<Alignment>)> {
        hits.iter().zip(self.alignments.iter().copied().chain(iter::repeat(None)))
    }
}

/// The queries that are still to be read.
pub(super) struct Source {
    /// A stream's has no end.
    indexes: Range<usize>,
    /// Where they come from, unless they are the references.
    arrivals: Option<Arc<Mutex<Arrivals>>>,
    max_per_tile: usize,
    /// What the last tile had room for.
    tile_size: usize,
}

impl Source {
    pub fn references(indexes: Range<usize>) -> Self {
        Self { indexes, arrivals: None, max_per_tile: usize::MAX, tile_size: 1 }
    }

    /// The next `arrivals`, for as long as they have the database's number of buckets.
    pub fn stream(arrivals: Arc<Mutex<Arrivals>>) -> Self {
        Self { arrivals: Some(arrivals), ..Self::references(0..usize::MAX) }
    }
}

pub(super) struct SearchJob<R> {
    pub plan: Plan,
    pub reporter: R,
    pub max_tile_hits: usize,
    /// For each reference, whether it is in any hit of [`Pairing::Later`].
    is_paired: Vec<AtomicBool>,
    engine: Engine,
    /// The hits to expect of a query. It rises at once, and falls by halves.
    hits_per_query: AtomicUsize,
}

pub(super) struct Batch {
    tile: Tile,
    is_for_gpu: bool,
    method: Method,
    /// Empty if the queries are the references.
    arrived: Vec<(String, Option<Assembly>)>,
}

pub(super) struct Output<Item> {
    items: Vec<Item>,
    report: Report,
    /// The queries of a tile that was overfull.
    again: Option<Source>,
}

impl<Item> Default for Output<Item> {
    fn default() -> Self {
        Self { items: Vec::new(), report: Report::default(), again: None }
    }
}

impl<R: Reporter> SearchJob<R> {
    pub fn new(engine: &Engine, plan: Plan, reporter: R) -> Self {
        Self {
            max_tile_hits: MAX_TILE_HITS,
            is_paired: (0..plan.database.len()).map(|_| false.into()).collect(),
            engine: engine.clone(),
            hits_per_query: plan.hits_per_query().into(),
            plan,
            reporter,
        }
    }

    /// The references as queries, unless there is a `stream`. The GPU starts now if they are going to
    /// need it.
    pub fn source(&self, stream: Option<Source>) -> Source {
        let arrivals = stream.as_ref().and_then(|stream| stream.arrivals.as_ref());
        self.engine.expect(self.plan.core_seconds(arrivals.map_or(0, |own| own.lock().likely())));
        stream.unwrap_or_else(|| Source::references(self.plan.own_queries()))
    }

    /// Completes the `report` of all its runs, and returns the pairs of the queries that are references.
    pub fn conclude(&self, report: &mut Report) -> u64 {
        let queries = self.plan.own_queries();
        if self.plan.pairing == Pairing::Later {
            let paired = self.is_paired[queries.clone()].iter().filter(|flag| flag.load(Relaxed));
            report.queries_with_hits = paired.count() as u64;
        }
        self.plan.pairs(queries)
    }

    /// Calls `sink` with the output of each tile in order, and adds to the counts of `report`.
    pub fn run(
        self: &Arc<Self>,
        source: Source,
        report: &mut Report,
        sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
    ) -> Result<()> {
        let total = source.arrivals.is_none().then(|| self.plan.pairs(source.indexes.clone()));
        let workload = Workload { activity: "searching", sources: vec![source], total };
        self.engine.run(self, workload, |output| match output.again.take() {
            Some(source) => self.run(source, report, sink),
            None => {
                report.add(&output.report);
                sink(&output.items)
            }
        })
    }

    /// `known` counts the queries that have come or are sure to.
    fn tile_size(&self, batch: &Batch, known: usize) -> usize {
        // CPU tiles are a small part of those, so that all threads get a share to the end.
        let (unit, share) = match batch.is_for_gpu {
            true => (cuda::KERNEL_TILE, usize::MAX),
            false => (
                planes::LANES,
                self.plan.cpu_tile_queries().min(known / (8 * self.engine.threads().get())),
            ),
        };
        let by_hits = TILE_HITS / self.hits_per_query.load(Relaxed).max(1);
        let by_bytes = TILE_BYTES / self.reporter.bytes_per_query().max(1);
        let size = by_hits.min(by_bytes).min(share.max(unit)).clamp(1, batch.tile.capacity());
        if size > unit { size / unit * unit } else { size }
    }

    /// Returns whether more follow.
    fn read_references(&self, indexes: &Range<usize>, size: usize, tile: &mut Tile) -> bool {
        let is_needed = |&index: &usize| self.reporter.needs(index);
        tile.first_query = indexes.clone().find(is_needed).unwrap_or(indexes.end);
        for index in (tile.first_query..indexes.end).take(size) {
            match is_needed(&index) {
                true => tile.push(self.plan.database.row(index)),
                false => tile.push_blank(),
            }
        }
        tile.first_query + tile.len() < indexes.end
    }

    fn in_pieces(&self, Batch { tile, arrived, .. }: &mut Batch) -> Source {
        let sketch = |(query, (name, assembly))| Sketch {
            name,
            assembly,
            registers: tile.row(query).into(),
            ..Sketch::default()
        };
        let arrivals = (self.plan.pairing == Pairing::All).then(|| {
            Arc::new(Mutex::new(Arrivals::of(arrived.drain(..).enumerate().map(sketch).collect())))
        });
        let indexes = tile.first_query..tile.first_query + tile.len();
        let max_per_tile = tile.len().div_ceil(PIECES_OF_OVERFULL_TILE);
        Source { arrivals, max_per_tile, ..Source::references(indexes) }
    }

    /// Adds a query and its final hits to `report`.
    pub fn count(&self, query: usize, hits: &[Hit], report: &mut Report) {
        report.queries += 1;
        report.hits += hits.len() as u64;
        report.queries_with_hits += u64::from(!hits.is_empty());
        if self.plan.pairing == Pairing::Later && !hits.is_empty() {
            self.mark_paired(query);
            hits.iter().for_each(|hit| self.mark_paired(hit.reference as usize));
        }
    }

    fn mark_paired(&self, reference: usize) {
        // Threads can share a cache line for as long as they only read it.
        if !self.is_paired[reference].load(Relaxed) {
            self.is_paired[reference].store(true, Relaxed);
        }
    }
}

impl<R: Reporter> Job for SearchJob<R> {
    type Source = Source;
    type Batch = Batch;
    type Output = Output<R::Item>;

    fn new_batch(&self, memory: Memory) -> Result<Batch> {
        let is_for_gpu = matches!(memory, Memory::Pinned(_));
        let buckets = self.plan.database.settings().buckets;
        let mut tile = Tile::new(self.plan.tile_capacity(is_for_gpu), buckets, memory)?;
        (tile.pairing, tile.max_hits) = (self.plan.pairing, self.max_tile_hits);
        Ok(Batch { tile, is_for_gpu, method: Method::Rows, arrived: Vec::new() })
    }

    fn read(&self, source: &mut Source, batch: &mut Batch) -> Result<Filled> {
        let first = source.indexes.start;
        let mut arrivals = source.arrivals.as_ref().map(|arrivals| arrivals.lock());
        let known =
            self.plan.queries_known(first + arrivals.as_ref().map_or(0, |next| next.waiting()));
        let size = self.tile_size(batch, known).min(source.max_per_tile);
        let Batch { tile, arrived, .. } = batch;
        tile.clear();
        arrived.clear();
        tile.first_query = first;
        let more = match &mut arrivals {
            Some(arrivals) => {
                arrivals.take(size, self.plan.database.settings().buckets, |sketch| {
                    tile.push(&sketch.registers);
                    arrived.push((sketch.name, sketch.assembly));
                })?
            }
            None => self.read_references(&source.indexes, size, tile),
        };
        (source.indexes.start, source.tile_size) = (tile.first_query + tile.len(), size);
        batch.method = self.plan.cpu_method(known);
        if !batch.is_for_gpu {
            // Not in the stage, since `auto` would count this one-off time for every later tile.
            self.plan.host.prepare(batch.method);
        }
        Ok(Filled { work: self.plan.pairs(first..source.indexes.start), more })
    }

    fn needs_wait(&self, Source { arrivals, tile_size, .. }: &Source) -> bool {
        arrivals.as_ref().is_some_and(|arrivals| arrivals.lock().is_short_of(*tile_size))
    }

    fn wait(&self, Source { arrivals, tile_size, .. }: &mut Source) -> Result<()> {
        arrivals.as_ref().map_or(Ok(()), |arrivals| arrivals.lock().wait_for(*tile_size))
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(CpuSearcher::new(&self.plan.host, &self.plan.selection, self.engine.simd()))
    }

    fn waits_for_gpu(&self) -> bool {
        self.plan.is_slow_on_cpu(self.engine.threads().get())
    }

    fn upload_bytes(&self) -> u64 {
        size_of_val(self.plan.database.rows()) as u64
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Batch>>> {
        self.plan.cuda_searchers(gpu, streams).map(boxed)
    }

    fn finish(&self, batch: &mut Batch, output: &mut Self::Output) -> Result<usize> {
        let Plan { database, pairing, selection, .. } = &self.plan;
        output.items.clear();
        if batch.tile.is_overfull() {
            self.hits_per_query.fetch_max(4 * self.max_tile_hits / batch.tile.len(), Relaxed);
            output.again = Some(self.in_pieces(batch));
            return Ok(size_of_val(batch.tile.rows(0..batch.tile.len())));
        }
        let Batch { tile, arrived, .. } = batch;
        tile.rank(selection.top);
        if let Some(seen) = tile.hits.len().checked_div(tile.len()) {
            self.hits_per_query.store(seen.max(self.hits_per_query.load(Relaxed) / 2), Relaxed);
        }

        output.report = Report::default();
        let (mut rest, candidates) = (&tile.hits[..], pairing.candidates(database.len()));
        for query in 0..tile.len() {
            let hits;
            (hits, rest) = rest.split_at(rest.partition_point(|hit| hit.query as usize == query));
            let index = tile.first_query + query;
            let (name, assembly) = match arrived.get(query) {
                Some((name, assembly)) => (&**name, assembly.as_ref()),
                None => (database.name(index), database.assembly(index)),
            };
            let registers = tile.row(query);
            let query =
                Query { database, candidates, index, name, registers, assembly, alignments: &[] };
            self.reporter.add(query, hits, &mut output.items);
            if R::COUNTS_HITS {
                self.count(index, hits, &mut output.report);
            }
        }
        Ok(R::bytes(&output.items))
    }
}

impl Stage<Batch> for CpuSearcher<'_> {
    fn process(&mut self, batch: &mut Batch) -> Result<()> {
        self.search(&mut batch.tile, batch.method);
        Ok(())
    }
}

impl Stage<Batch> for Arc<Mutex<CudaSearcher>> {
    fn process(&mut self, batch: &mut Batch) -> Result<()> {
        self.lock().search(&mut batch.tile)
    }
}
