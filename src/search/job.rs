//! Searching as a job for the pipeline: from queries to tiles, and from hits to rows of text.

use std::iter::Peekable;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;

use super::cuda::KERNEL_TILE;
use super::planes::LANES;
use super::table::{self, Table};
use super::{CpuSearcher, Criteria, CudaSearcher, Database, DeviceDatabase, Tile};
use crate::gpu::{Gpu, Memory};
use crate::pipeline::{BoxedStage, Engine, Filled, Job, Stage};
use crate::simd::Simd;
use crate::sketch::Sketch;

/// The planes of this many registers fit in a core's own cache: 128 sketches of 2,048.
const CPU_TILE_REGISTERS: usize = 1 << 18;
/// A few milliseconds of a GPU's time, but no more than this many pinned registers.
const GPU_TILE_PAIRS: usize = 1 << 26;
const GPU_TILE_REGISTERS: usize = 1 << 21;
/// Tiles shrink where hits are dense, so that one's rows stay near 10 MB.
const TILE_HITS: usize = 100_000;

pub(super) type QueryStream = Peekable<Box<dyn Iterator<Item = Result<Sketch>> + Send>>;

/// Who is compared with the references.
pub(super) enum Queries {
    /// Each reference, with those after it.
    Triangle,
    /// Each reference, with all the others.
    Square,
    /// Other sketches, for as long as they need the database folded to the same size.
    Stream { sketches: Arc<Mutex<QueryStream>>, unfolded_buckets: usize },
}

pub(super) struct SearchJob {
    database: Arc<Database>,
    criteria: Criteria,
    queries: Queries,
    simd: Simd,
    threads: usize,
    /// The hits to expect of a query. It starts at the most there can be, and falls by halves.
    hits_per_query: AtomicUsize,
    /// For each reference, whether it stands in any row.
    pub is_reported: Vec<AtomicBool>,
}

pub(super) struct JobBatch {
    tile: Tile,
    is_for_gpu: bool,
    first_query: usize,
    /// Empty if the queries are the references.
    names: Vec<String>,
}

#[derive(Default)]
pub(super) struct Rows {
    pub text: Vec<u8>,
    pub queries: u64,
    pub queries_with_hits: u64,
    pub hits: u64,
}

impl SearchJob {
    pub fn new(
        engine: &Engine,
        database: Arc<Database>,
        criteria: &Criteria,
        queries: Queries,
    ) -> Self {
        Self {
            criteria: criteria.clone(),
            queries,
            simd: engine.simd(),
            threads: engine.threads().get(),
            hits_per_query: database.len().into(),
            is_reported: (0..database.len()).map(|_| false.into()).collect(),
            database,
        }
    }

    /// The pairs of the first `queries` queries.
    pub fn pairs(&self, queries: usize) -> u64 {
        let (queries, references) = (queries as u64, self.database.len() as u64);
        let skipped =
            if let Queries::Triangle = self.queries { queries * (queries + 1) / 2 } else { 0 };
        queries * references - skipped
    }

    fn candidates(&self) -> usize {
        match self.queries {
            Queries::Triangle | Queries::Square => self.database.len().saturating_sub(1),
            Queries::Stream { .. } => self.database.len(),
        }
    }

    fn tile_size(&self, batch: &JobBatch, queries_read: usize) -> usize {
        // CPU tiles are a small part of what is known to come, so that all threads get a share.
        let known = if let Queries::Stream { .. } = self.queries {
            queries_read
        } else {
            self.database.len() / 8
        };
        let (unit, share) = if batch.is_for_gpu {
            (KERNEL_TILE, usize::MAX)
        } else {
            (LANES, known / self.threads)
        };
        let affordable = TILE_HITS / self.hits_per_query.load(Relaxed).max(1);
        let size = affordable.min(share.max(unit)).clamp(1, batch.tile.capacity());
        if size > unit { size / unit * unit } else { size }
    }

    fn mark_reported(&self, reference: usize) {
        // Threads can share a cache line for as long as they only read it.
        if !self.is_reported[reference].load(Relaxed) {
            self.is_reported[reference].store(true, Relaxed);
        }
    }

    /// Returns whether more queries for this job follow.
    fn read_stream(
        &self,
        sketches: &mut QueryStream,
        unfolded_buckets: usize,
        size: usize,
        batch: &mut JobBatch,
    ) -> Result<bool> {
        let buckets = self.database.settings().buckets;
        let is_ours = |next: &Result<Sketch>| match next {
            Ok(sketch) => sketch.registers.len().min(unfolded_buckets) == buckets,
            Err(_) => true,
        };
        while batch.tile.len() < size {
            let Some(mut sketch) = sketches.next_if(is_ours).transpose()? else {
                return Ok(false);
            };
            sketch.fold(buckets);
            batch.tile.push(&sketch.registers);
            batch.names.push(sketch.name);
        }
        Ok(true)
    }
}

impl Job for SearchJob {
    /// The number of queries read so far.
    type Source = usize;
    type Batch = JobBatch;
    type Output = Rows;

    fn new_batch(&self, memory: Memory) -> Result<JobBatch> {
        let buckets = self.database.settings().buckets;
        let is_for_gpu = matches!(memory, Memory::Pinned(_));
        let capacity = match is_for_gpu {
            true => (GPU_TILE_PAIRS / self.database.len().max(1))
                .min(GPU_TILE_REGISTERS / buckets)
                .max(KERNEL_TILE),
            false => (CPU_TILE_REGISTERS / buckets).max(LANES),
        };
        let tile =
            Tile::new(capacity, buckets, self.criteria.min_equal(self.candidates()), memory)?;
        Ok(JobBatch { tile, is_for_gpu, first_query: 0, names: Vec::new() })
    }

    fn read(&self, queries_read: &mut usize, batch: &mut JobBatch) -> Result<Filled> {
        let (first, size) = (*queries_read, self.tile_size(batch, *queries_read));
        batch.first_query = first;
        batch.names.clear();
        batch.tile.clear();
        batch.tile.own_index = matches!(self.queries, Queries::Triangle).then_some(first);
        let more = match &self.queries {
            Queries::Stream { sketches, unfolded_buckets } => {
                self.read_stream(&mut sketches.lock(), *unfolded_buckets, size, batch)?
            }
            Queries::Triangle | Queries::Square => {
                (first..self.database.len())
                    .take(size)
                    .for_each(|index| batch.tile.push(self.database.row(index)));
                first + size < self.database.len()
            }
        };
        *queries_read += batch.tile.len();
        Ok(Filled { work: self.pairs(*queries_read) - self.pairs(first), more })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, JobBatch> {
        if !matches!(self.queries, Queries::Stream { .. }) && !self.criteria.unfiltered {
            // Sure to be needed, and would make the first timed tile look slow.
            self.database.planes();
        }
        Box::new(CpuSearcher::new(&self.database, self.simd))
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, JobBatch>>> {
        let database = Arc::new(DeviceDatabase::upload(gpu, &self.database)?);
        (0..streams).map(|_| Ok(Box::new(CudaSearcher::new(Arc::clone(&database))?) as _)).collect()
    }

    fn finish(&self, batch: &mut JobBatch, rows: &mut Rows) -> Result<usize> {
        let JobBatch { tile, first_query, names, .. } = batch;
        if let Some(seen) = tile.hits.len().checked_div(tile.len()) {
            self.hits_per_query.store(seen.max(self.hits_per_query.load(Relaxed) / 2), Relaxed);
        }
        if let Queries::Square = self.queries {
            tile.hits.retain(|hit| hit.reference as usize != *first_query + hit.query as usize);
        }
        table::rank(&mut tile.hits);

        rows.text.clear();
        (rows.queries, rows.queries_with_hits, rows.hits) = (tile.len() as u64, 0, 0);
        let table = Table {
            database: &self.database,
            criteria: &self.criteria,
            candidates: self.candidates(),
        };
        for hits in tile.hits.chunk_by(|a, b| a.query == b.query) {
            let (query, earlier_hits) = (hits[0].query as usize, rows.hits);
            let name = names
                .get(query)
                .map_or_else(|| self.database.name(*first_query + query), String::as_str);
            table.write_query(name, tile.row(query), hits, &mut rows.text, |reference| {
                rows.hits += 1;
                self.mark_reported(reference);
            });
            if rows.hits > earlier_hits {
                rows.queries_with_hits += 1;
                tile.own_index.inspect(|first| self.mark_reported(first + query));
            }
        }
        Ok(rows.text.len())
    }
}

impl Stage<JobBatch> for CpuSearcher<'_> {
    fn process(&mut self, batch: &mut JobBatch) -> Result<()> {
        self.search(&mut batch.tile);
        Ok(())
    }
}

impl Stage<JobBatch> for CudaSearcher {
    fn process(&mut self, batch: &mut JobBatch) -> Result<()> {
        self.search(&mut batch.tile)
    }
}
