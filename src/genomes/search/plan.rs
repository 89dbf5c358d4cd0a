//! What a search compares, and how each back end is to go about it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;

use super::costs::{Costs, Overlap, Work};
use super::{
    Criteria, CudaSearcher, Database, DeviceDatabase, HostDatabase, Method, Pairing, Selection,
    Strategy, cuda, planes,
};
use crate::engine::gpu::Gpu;

/// For fewer queries than this, slicing the references costs more than it saves.
const MIN_QUERIES_FOR_PLANES: usize = 12;
/// If a larger share of the pairs has to be counted anyway, the planes rule out too few to pay.
const MAX_RELATED_FOR_PLANES: f64 = 0.8;
/// If this share of the pairs is counted in full, that takes most of the time.
const MOSTLY_COUNTING: f64 = 0.25;
/// A tile on the CPU should take no longer, or a GPU that takes over would have to wait for it.
const CPU_TILE_SECONDS: f64 = 0.03;
/// The planes of this many registers fit in a core's own cache: 128 sketches of 2,048.
const CPU_TILE_REGISTERS: usize = 1 << 18;
const MAX_TILE_QUERIES: usize = 1 << 13;
/// A thread takes about as long to index this many registers as the GPU takes to set up.
const SLOWLY_PREPARED_REGISTERS: usize = 1 << 23;
/// The length of a stream of queries is unknown. One that reaches a GPU is assumed to have this many.
const QUERIES_OF_LONG_STREAM: usize = 1 << 14;

type Searchers = Vec<Arc<Mutex<CudaSearcher>>>;

pub(super) struct Plan {
    pub database: Arc<Database>,
    pub host: HostDatabase,
    pub pairing: Pairing,
    pub selection: Selection,
    /// The references that are queries, unless those are a stream.
    own_queries: Option<Range<usize>>,
    overlap: Overlap,
    /// Kept for the runs that search overfull tiles again.
    searchers: Mutex<Vec<(Gpu, Searchers)>>,
    /// The smallest tile, in registers, that any GPU has asked for.
    gpu_tile_registers: AtomicUsize,
}

impl Plan {
    pub fn new(
        database: Arc<Database>,
        criteria: &Criteria,
        pairing: Pairing,
        skips_hits: bool,
    ) -> Self {
        let count = database.len();
        let selection = Selection::new(criteria, database.settings(), pairing.candidates(count));
        let own_queries = (pairing != Pairing::All)
            .then(|| criteria.shard.weighed_range(count, |end| pairing.pairs(0..end, count)));
        Self {
            host: HostDatabase::new(Arc::clone(&database)),
            overlap: Overlap::sample(&database, &selection, !skips_hits),
            database,
            pairing,
            selection,
            own_queries,
            searchers: Mutex::default(),
            gpu_tile_registers: usize::MAX.into(),
        }
    }

    pub fn own_queries(&self) -> Range<usize> {
        self.own_queries.clone().unwrap_or_default()
    }

    pub fn pairs(&self, queries: Range<usize>) -> u64 {
        self.pairing.pairs(queries, self.database.len())
    }

    /// How many queries there are at least, given how many of a stream have `arrived`.
    pub fn queries_known(&self, arrived: usize) -> usize {
        self.own_queries.as_ref().map_or(arrived, Range::len)
    }

    /// A first guess.
    pub fn hits_per_query(&self) -> usize {
        let hits = (self.overlap.related * self.database.len() as f64) as usize;
        self.selection.top.map_or(hits, |top| hits.min(top.get()))
    }

    /// A stream gets planes, and then an index, once it is long enough to have paid for them.
    pub fn cpu_method(&self, queries: usize) -> Method {
        let min_equal = self.selection.min_equal;
        match Costs::CPU.choose(self.database.strategy, self.work(queries), min_equal) {
            Some(layout) => Method::Index(layout),
            None if min_equal > 0
                && queries >= MIN_QUERIES_FOR_PLANES
                && self.overlap.related <= MAX_RELATED_FOR_PLANES =>
            {
                Method::Planes
            }
            None => Method::Rows,
        }
    }

    /// How long one core would take for the queries that are references, or for so many of a stream.
    pub fn core_seconds(&self, streamed: usize) -> f64 {
        let queries = self.queries_known(streamed);
        let (work, method) = (self.work(queries), self.cpu_method(queries));
        let Overlap { recounted, count_seconds, .. } = self.overlap;
        let counting = work.pairs as f64 * recounted * count_seconds;
        counting + Costs::CPU.seconds(work, matches!(method, Method::Index(_)))
    }

    /// The most queries in a tile on the CPU, going by the time that related pairs take.
    pub fn cpu_tile_queries(&self) -> usize {
        let Overlap { related, count_seconds, .. } = self.overlap;
        (CPU_TILE_SECONDS / (self.database.len() as f64 * related * count_seconds)) as usize
    }

    /// Whether the CPU would do too little while a GPU starts to make up for slowing that down.
    pub fn is_slow_on_cpu(&self, threads: usize) -> bool {
        let is_slow_to_prepare = self.own_queries.is_some()
            && self.database.rows().len() >= threads * SLOWLY_PREPARED_REGISTERS;
        is_slow_to_prepare || self.overlap.recounted > MOSTLY_COUNTING
    }

    pub fn tile_capacity(&self, is_for_gpu: bool) -> usize {
        let (registers, min_queries) = match is_for_gpu {
            true => (self.gpu_tile_registers.load(Relaxed), cuda::KERNEL_TILE),
            false => (CPU_TILE_REGISTERS, planes::LANES),
        };
        (registers / self.database.settings().buckets).clamp(min_queries, MAX_TILE_QUERIES)
    }

    /// Uploads the references to `gpu`, unless they are there.
    pub fn cuda_searchers(&self, gpu: &Gpu, streams: usize) -> Result<Searchers> {
        if let Some((_, searchers)) = self.searchers.lock().iter().find(|(known, _)| known == gpu) {
            return Ok(searchers.clone());
        }
        let (database, free_bytes) = (&self.database, gpu.free_bytes()?);
        let work = self.work(self.queries_known(QUERIES_OF_LONG_STREAM));
        let mut index = Costs::GPU.choose(database.strategy, work, self.selection.min_equal);
        let fits = |index| DeviceDatabase::fits(database, index, free_bytes);
        if database.strategy == Strategy::Auto && !fits(index) && fits(None) {
            index = None;
        }

        let device = DeviceDatabase::upload(gpu, Arc::clone(database), index, free_bytes, streams)?;
        self.gpu_tile_registers.fetch_min(device.tile_registers(), Relaxed);
        let device = Arc::new(device);
        let new = |_| {
            CudaSearcher::new(Arc::clone(&device), &self.selection).map(Mutex::new).map(Arc::new)
        };
        let searchers = (0..streams).map(new).collect::<Result<Searchers>>()?;
        self.searchers.lock().push((gpu.clone(), searchers.clone()));
        Ok(searchers)
    }

    fn work(&self, queries: usize) -> Work {
        Work {
            references: self.database.len(),
            buckets: self.database.settings().buckets,
            queries,
            pairs: self.pairs(self.own_queries.clone().unwrap_or(0..queries)),
            overlap: self.overlap,
        }
    }
}
