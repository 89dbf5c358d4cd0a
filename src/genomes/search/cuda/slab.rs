//! Consecutive sketches on the device, and the kernels that find their pairs: those of
//! `kernels/genomes/search.cu` for planes, or of `kernels/genomes/index.cu`.

use anyhow::Result;
use cudarc::driver::{CudaFunction, DeviceRepr, PushKernelArg};
use rayon::prelude::*;

use super::hits::Hits;
use crate::engine::gpu::{DeviceBuffer, Gpu, Loan, Stream, address, assert_size, kernels, lend};
use crate::engine::threads;
use crate::genomes::search::Layout;
use crate::genomes::search::planes::filter_bits;

/// `TILE`, `PLANES` and `THREADS` in `search.cu`.
pub const KERNEL_TILE: usize = 64;
const PLANES: usize = 17;
const SCAN_THREADS: u32 = 128;
/// `PART`, `BUILD_THREADS` and `PROBE_THREADS` in `index.cu`.
pub const PART_REFERENCES: usize = 1 << 15;
const BUILD_THREADS: u32 = 256;
const PROBE_THREADS: u32 = 192;
/// With a lower threshold, so many pairs get past the filter that counting them all is faster.
const MIN_EQUAL_FOR_FILTER: u32 = 4;

/// `Sketches` in the kernels.
#[repr(C)]
struct SketchesView {
    rows: u64,
    planes: u64,
    count: u64,
}

/// `Search` in the kernels.
#[repr(C)]
struct SearchView {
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

/// `Index` in the kernels.
#[repr(C)]
struct IndexView {
    starts: u64,
    members: u64,
    keys: u64,
    cells: u32,
}

// SAFETY: plain integers, in the kernels' order, with 64 bits for each pointer.
unsafe impl DeviceRepr for SearchView {}
// SAFETY: as above.
unsafe impl DeviceRepr for IndexView {}
assert_size!(SketchesView, 24);
assert_size!(SearchView, 96);
assert_size!(IndexView, 32);

/// Sketches as registers, and as planes or in an index. What a [`Finder`] does not use stays empty.
pub(super) struct Slab {
    pub count: usize,
    rows: DeviceBuffer<u16>,
    planes: DeviceBuffer<u32>,
    has_empty_buckets: bool,
    starts: DeviceBuffer<u16>,
    members: DeviceBuffer<u16>,
    keys: DeviceBuffer<u16>,
}

/// Which pairs of two slabs are wanted.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub min_equal: u32,
    /// If only references that are more than this past their query are.
    pub diagonal: Option<i32>,
    /// Whether so many are expected that a filter would only be in the way.
    pub are_many: bool,
}

pub(super) struct Finder {
    buckets: usize,
    kernels: Kernels,
}

/// Only one module is loaded, since the driver may have to compile it.
enum Kernels {
    Scan { slice_planes: CudaFunction, count_pairs: CudaFunction, filter_pairs: CudaFunction },
    Index { layout: Layout, build_index: CudaFunction, probe_index: CudaFunction },
}

impl Slab {
    /// What `count` references take, with this index or else with planes.
    pub fn bytes(count: usize, buckets: usize, index: Option<Layout>) -> usize {
        let indexed =
            |layout: Layout| buckets * layout.bytes(count, count.div_ceil(PART_REFERENCES));
        2 * count * buckets + index.map_or(4 * plane_words(count, buckets), indexed)
    }

    fn view(&self) -> SketchesView {
        let (rows, planes) = (address(&self.rows), address(&self.planes));
        SketchesView { rows, planes, count: self.count as u64 }
    }

    fn index_view(&self, layout: Layout) -> IndexView {
        IndexView {
            starts: address(&self.starts),
            members: address(&self.members),
            keys: if layout.has_keys { address(&self.keys) } else { 0 },
            cells: layout.cells() as u32,
        }
    }
}

fn plane_words(sketches: usize, buckets: usize) -> usize {
    sketches.next_multiple_of(KERNEL_TILE) * (buckets / 32) * PLANES
}

impl Finder {
    pub fn load(gpu: &Gpu, buckets: usize, index: Option<Layout>) -> Result<Self> {
        let module =
            gpu.load(if index.is_some() { kernels!("index") } else { kernels!("search") })?;
        let kernels = match index {
            Some(layout) => Kernels::Index {
                layout,
                build_index: module.load_function("build_index")?,
                probe_index: module.load_function("probe_index")?,
            },
            None => Kernels::Scan {
                slice_planes: module.load_function("slice_planes")?,
                count_pairs: module.load_function("count_pairs")?,
                filter_pairs: module.load_function("filter_pairs")?,
            },
        };
        Ok(Self { buckets, kernels })
    }

    /// An empty slab with room for `capacity` references. As one of queries, it grows.
    pub fn allocate(&self, stream: &Stream, capacity: usize) -> Result<Slab> {
        let registers = capacity * self.buckets;
        let [planes, starts, members, keys] = match self.kernels {
            Kernels::Scan { .. } => [plane_words(capacity, self.buckets), 0, 0, 0],
            Kernels::Index { layout, .. } => {
                let lists = capacity.div_ceil(PART_REFERENCES) * self.buckets;
                [0, lists * (layout.cells() + 1), registers, layout.keys(registers)]
            }
        };
        Ok(Slab {
            count: 0,
            rows: stream.allocate(registers)?,
            planes: stream.allocate(planes)?,
            has_empty_buckets: false,
            starts: stream.allocate(starts)?,
            members: stream.allocate(members)?,
            keys: stream.allocate(keys)?,
        })
    }

    /// Replaces the sketches of `slab`, which is then fit to be the queries of a search.
    pub fn upload_queries<'env>(
        &self,
        stream: &mut Stream,
        loan: &Loan<'env>,
        rows: &'env [u16],
        slab: &mut Slab,
    ) -> Result<()> {
        slab.count = rows.len() / self.buckets;
        if slab.count == 0 {
            return Ok(());
        }
        stream.upload_large(loan, rows, &mut slab.rows)?;
        let Kernels::Scan { slice_planes, .. } = &self.kernels else { return Ok(()) };
        stream.reserve(&mut slab.planes, plane_words(slab.count, self.buckets))?;
        slab.has_empty_buckets = match rows.len() > 1 << 22 {
            true => threads::install(|| rows.par_chunks(1 << 22).any(|rows| rows.contains(&0))),
            false => rows.contains(&0),
        };
        let (count, groups) = (slab.count as u32, self.buckets as u32 / 32);
        let blocks = (slab.count.div_ceil(KERNEL_TILE), self.buckets / 32);
        let mut launch = stream.kernel(slice_planes)?;
        launch.arg(&slab.rows).arg(&count).arg(&groups).arg(&mut slab.planes);
        // SAFETY: the arguments are the kernel's, and `planes` has room for whole tiles.
        unsafe { launch.launch(Stream::shape(blocks, KERNEL_TILE as u32, 0)) }?;
        Ok(())
    }

    /// Likewise, to be the references. Panics if they are more than it was allocated for.
    pub fn upload_references(
        &self,
        stream: &mut Stream,
        rows: &[u16],
        slab: &mut Slab,
    ) -> Result<()> {
        assert!(rows.len() <= slab.rows.len());
        lend(|loan| self.upload_queries(stream, loan, rows, slab).and_then(|()| stream.wait()))?;
        if let Kernels::Index { layout, build_index, .. } = &self.kernels
            && slab.count > 0
        {
            let (count, index) = (slab.count as u32, slab.index_view(*layout));
            let blocks = (self.buckets, slab.count.div_ceil(PART_REFERENCES));
            let mut launch = stream.kernel(build_index)?;
            launch.arg(&slab.rows).arg(&count).arg(&index);
            // SAFETY: the arguments are the kernel's, and the index has room for all the rows.
            unsafe { launch.launch(Stream::shape(blocks, BUILD_THREADS, 0)) }?;
        }
        Ok(())
    }

    /// Queues a search. It counts all that it finds, and stores as many as fit. There must be a
    /// wanted pair, and an index needs a `min_equal` above 0.
    pub fn find(
        &self,
        stream: &mut Stream,
        [queries, references]: [&Slab; 2],
        wanted: Wanted,
        found: &mut Hits,
    ) -> Result<()> {
        let first_reference = wanted.diagonal.map_or(0, |diagonal| (diagonal + 1).max(0) as usize);
        stream.zero(&mut found.count.device, 1)?;
        let search = SearchView {
            queries: queries.view(),
            references: references.view(),
            hits: address(&found.hits),
            hit_count: address(&found.count.device),
            hit_capacity: found.hits.len() as u64,
            groups: self.buckets as u32 / 32,
            first_reference_tile: (first_reference / KERNEL_TILE) as u32,
            diagonal: wanted.diagonal.unwrap_or(i32::MIN),
            min_equal: wanted.min_equal,
            filter_planes: filter_bits(self.buckets) as u32,
            has_empty_pairs: (queries.has_empty_buckets && references.has_empty_buckets).into(),
        };
        let left = |unit: usize| references.count.div_ceil(unit) - first_reference / unit;
        match &self.kernels {
            Kernels::Scan { count_pairs, filter_pairs, .. } => {
                let is_filtering = wanted.min_equal >= MIN_EQUAL_FOR_FILTER && !wanted.are_many;
                let kernel = if is_filtering { filter_pairs } else { count_pairs };
                let blocks = (queries.count.div_ceil(KERNEL_TILE) * left(KERNEL_TILE), 1);
                // SAFETY: the buffers behind `search` are freed in stream order, both sets of
                // planes are padded to whole tiles, and the kernels write no hit past the capacity.
                unsafe {
                    stream.kernel(kernel)?.arg(&search).launch(Stream::shape(
                        blocks,
                        SCAN_THREADS,
                        0,
                    ))
                }?;
            }
            Kernels::Index { layout, probe_index, .. } => {
                let index = references.index_view(*layout);
                let first_part = (first_reference / PART_REFERENCES) as u32;
                let shape = Stream::shape((queries.count, left(PART_REFERENCES)), PROBE_THREADS, 0);
                let mut launch = stream.kernel(probe_index)?;
                // SAFETY: as above, and the index is that of the references.
                unsafe { launch.arg(&search).arg(&index).arg(&first_part).launch(shape) }?;
            }
        }
        Ok(())
    }
}
