//! Searching on the GPU, with `kernels/search.cu`.

use std::sync::Arc;

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, DeviceRepr, PushKernelArg, ValidAsZeroBits};

use super::planes::filter_bits;
use super::{Database, Hit, Tile};
use crate::gpu::{DeviceBuffer, Gpu, Memory, Mirror, Staging, Stream, address, kernels};

/// `TILE`, `PLANES` and `THREADS` in the kernels.
pub(super) const KERNEL_TILE: usize = 64;
const PLANES: usize = 17;
const THREADS: u32 = 128;
/// Hits come back through a pinned buffer of this many.
const HITS_PER_DOWNLOAD: usize = 1 << 16;
/// With a lower threshold, or more hits than one in this many pairs, so many pairs get past the
/// filter that counting them all is faster.
const LEAST_EQUAL_FOR_FILTER: u32 = 4;
const PAIRS_PER_HIT_FOR_FILTER: usize = 100;

// SAFETY: `Hit` is `Pod`, and laid out as the kernels' is.
unsafe impl DeviceRepr for Hit {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Hit {}

/// `Sketches` in the kernels.
#[repr(C)]
struct SketchesView {
    rows: u64,
    planes: u64,
    count: u64,
}

/// `Search` in the kernels.
#[repr(C)]
struct Search {
    queries: SketchesView,
    references: SketchesView,
    hits: u64,
    hit_count: u64,
    hit_capacity: u64,
    groups: u32,
    first_reference_tile: u32,
    diagonal: i32,
    min_equal: u32,
    filter_planes: u32,
    has_empty_pairs: u32,
}

// SAFETY: plain integers, in the kernels' order, with 64 bits for each pointer.
unsafe impl DeviceRepr for Search {}

struct Kernels {
    slice_planes: CudaFunction,
    count_pairs: CudaFunction,
    filter_pairs: CudaFunction,
}

/// Sketches on the device, both as registers and as planes.
struct Sketches {
    rows: DeviceBuffer<u16>,
    planes: DeviceBuffer<u32>,
    count: usize,
    has_empty_buckets: bool,
}

impl Sketches {
    fn allocate(stream: &Stream, capacity: usize, buckets: usize) -> Result<Self> {
        let (rows, planes) = (
            stream.allocate(capacity * buckets)?,
            stream.allocate(plane_words(capacity, buckets))?,
        );
        Ok(Self { rows, planes, count: 0, has_empty_buckets: false })
    }

    fn upload(
        &mut self,
        stream: &mut Stream,
        kernels: &Kernels,
        rows: &[u16],
        buckets: usize,
    ) -> Result<()> {
        self.count = rows.len() / buckets;
        if self.count == 0 {
            return Ok(());
        }
        stream.reserve(&mut self.planes, plane_words(self.count, buckets))?;
        stream.upload(rows, &mut self.rows)?;
        self.has_empty_buckets = rows.contains(&0);
        let (count, groups) = (self.count as u32, buckets as u32 / 32);
        let shape =
            Stream::shape((self.count.div_ceil(KERNEL_TILE), buckets / 32), KERNEL_TILE as u32, 0);
        let mut launch = stream.kernel(&kernels.slice_planes)?;
        launch.arg(&self.rows).arg(&count).arg(&groups).arg(&mut self.planes);
        // SAFETY: the arguments are the kernel's, and `planes` has room for whole tiles.
        unsafe { launch.launch(shape) }?;

        Ok(())
    }

    fn view(&self) -> SketchesView {
        SketchesView {
            rows: address(&self.rows),
            planes: address(&self.planes),
            count: self.count as u64,
        }
    }
}

fn plane_words(sketches: usize, buckets: usize) -> usize {
    sketches.next_multiple_of(KERNEL_TILE) * (buckets / 32) * PLANES
}

/// A [`Database`] on the device: uploaded once, then shared by every stream and tile.
pub struct DeviceDatabase {
    gpu: Gpu,
    kernels: Kernels,
    buckets: usize,
    sketches: Sketches,
}

impl DeviceDatabase {
    /// Copies the registers to the device and slices them there. It takes 4.2 bytes a bucket.
    pub fn upload(gpu: &Gpu, database: &Database) -> Result<Self> {
        let module = gpu.load(kernels!("search"))?;
        let kernels = Kernels {
            slice_planes: module.load_function("slice_planes")?,
            count_pairs: module.load_function("count_pairs")?,
            filter_pairs: module.load_function("filter_pairs")?,
        };
        let buckets = database.settings().buckets;
        let mut stream = Stream::new(gpu)?;
        let sketches = Sketches::allocate(&stream, database.len(), buckets);
        let mut sketches = sketches.context("the references do not fit on the GPU")?;
        sketches.upload(&mut stream, &kernels, database.rows(), buckets)?;
        stream.wait()?;
        Ok(Self { gpu: gpu.clone(), kernels, buckets, sketches })
    }
}

/// Searches tiles on one stream.
pub struct CudaSearcher {
    database: Arc<DeviceDatabase>,
    stream: Stream,
    queries: Sketches,
    hits: DeviceBuffer<Hit>,
    hit_count: Mirror<u64>,
    host_hits: Staging<Hit>,

    were_hits_dense: bool,
}

impl CudaSearcher {
    /// Opens a stream.
    pub fn new(database: Arc<DeviceDatabase>) -> Result<Self> {
        let (stream, pinned) = (Stream::new(&database.gpu)?, Memory::Pinned(&database.gpu));
        Ok(Self {
            queries: Sketches::allocate(&stream, 0, database.buckets)?,
            hits: stream.allocate(HITS_PER_DOWNLOAD)?,
            hit_count: stream.mirror()?,
            host_hits: pinned.allocate(HITS_PER_DOWNLOAD)?,

            were_hits_dense: false,
            stream,
            database,
        })
    }

    /// Fills the hits of `tile`, and waits for them.
    pub fn search(&mut self, tile: &mut Tile) -> Result<()> {
        let count = self.search_on_device(tile)?;
        tile.hits.clear();
        for first in (0..count).step_by(HITS_PER_DOWNLOAD) {
            let hits = &mut self.host_hits[..HITS_PER_DOWNLOAD.min(count - first)];
            self.stream.download(&self.hits, first, hits)?;
            self.stream.wait()?;
            tile.hits.extend_from_slice(hits);
        }
        Ok(())
    }

    /// Finds the hits of `tile`, leaves them on the device, and returns their number.
    pub fn search_on_device(&mut self, tile: &Tile) -> Result<usize> {
        let DeviceDatabase { kernels, buckets, sketches, .. } = &*self.database;
        let pairs = tile.len() * sketches.count.saturating_sub(tile.first_reference(0));
        if pairs == 0 {
            return Ok(0);
        }
        self.queries.upload(&mut self.stream, kernels, tile.rows(), *buckets)?;
        let mut count = if tile.min_equal == 0 { pairs } else { 0 };
        loop {
            self.stream.reserve(&mut self.hits, count)?;
            count = self.compare(tile)?;
            self.were_hits_dense = count * PAIRS_PER_HIT_FOR_FILTER > pairs;
            if count <= self.hits.len() {
                return Ok(count);
            }
        }
    }

    /// Returns the number of hits, which have all been stored only if they fit.
    fn compare(&mut self, tile: &Tile) -> Result<usize> {
        let DeviceDatabase { kernels, buckets, sketches: references, .. } = &*self.database;
        let first_reference_tile = tile.first_reference(0) / KERNEL_TILE;
        self.stream.zero(&mut self.hit_count.device, 1)?;
        let search = Search {
            queries: self.queries.view(),
            references: references.view(),
            hits: address(&self.hits),
            hit_count: address(&self.hit_count.device),
            hit_capacity: self.hits.len() as u64,
            groups: *buckets as u32 / 32,
            first_reference_tile: first_reference_tile as u32,
            diagonal: tile.own_index.map_or(i32::MIN, |index| index as i32),
            min_equal: tile.min_equal,
            filter_planes: filter_bits(*buckets) as u32,
            has_empty_pairs: (self.queries.has_empty_buckets && references.has_empty_buckets)
                .into(),
        };
        let is_filtering = tile.min_equal >= LEAST_EQUAL_FOR_FILTER && !self.were_hits_dense;
        let kernel = if is_filtering { &kernels.filter_pairs } else { &kernels.count_pairs };
        let reference_tiles = references.count.div_ceil(KERNEL_TILE) - first_reference_tile;
        let shape = Stream::shape(
            (self.queries.count.div_ceil(KERNEL_TILE) * reference_tiles, 1),
            THREADS,
            0,
        );
        // SAFETY: the buffers behind `search` outlive the wait below, both sets of planes are
        // padded to whole tiles, and the kernels write no hit past the capacity.
        unsafe { self.stream.kernel(kernel)?.arg(&search).launch(shape) }?;
        self.stream.fetch(&mut self.hit_count, 1)?;
        self.stream.wait()?;
        Ok(self.hit_count.host()[0] as usize)
    }
}
