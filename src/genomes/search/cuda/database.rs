//! The references of a search on the device, or as many of them as fit.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::select::SelectKernels;
use super::slab::{Finder, KERNEL_TILE, Slab};
use crate::engine::gpu::{Gpu, Stream};
use crate::genomes::search::{Database, Hit, Layout};

/// One in so many of the bytes is kept for queries, and as many for hits. References get the rest.
const SHARE_OF_QUERIES: usize = 16;
/// Visitors take one in so many of that, since residents cost no time.
const SHARE_OF_VISITORS: usize = 4;
/// A hit is in two buffers, each of which has room to spare and is doubled for a moment when it grows.
const BYTES_PER_HIT: usize = 5 * size_of::<Hit>();
/// Enough queries to fill a GPU, in few enough pinned bytes: 1,024 default sketches.
const TILE_REGISTERS: usize = 1 << 21;
/// Visitors are uploaded for each tile, so then there are fewer tiles.
const VISITED_TILE_REGISTERS: usize = 1 << 24;
/// The kernels number a launch's hits in 32 bits.
const MAX_HITS: usize = 1 << 30;

/// A [`Database`] on the device: uploaded once, then shared by every stream and tile.
///
/// If it does not fit, its last references are the *residents*, since all pairs need those most. The
/// others are *visitors*, which a searcher uploads for each tile, a slab at a time.
///
/// ```no_run
/// use std::sync::Arc;
/// use seqsluice::gpu::{Gpu, Memory};
/// use seqsluice::search::{Criteria, CudaSearcher, Database, DeviceDatabase, Selection, Tile};
/// use seqsluice::sketch::{Settings, Sketch};
///
/// let (gpu, settings, registers) = (Gpu::open(0)?, Settings::default(), Vec::from_iter(1..=2048));
/// let mut database = Database::new(&settings);
/// database.push(Sketch { registers: registers.clone(), ..Sketch::default() })?;
/// let selection = Selection::new(&Criteria::default(), &settings, database.len());
/// let device = DeviceDatabase::upload(&gpu, Arc::new(database), None, gpu.free_bytes()?, 1)?;
///
/// let mut tile = Tile::new(1, settings.buckets, Memory::Pinned(&gpu))?;
/// tile.push(&registers);
/// CudaSearcher::new(Arc::new(device), &selection)?.search(&mut tile)?;
/// assert_eq!(tile.hits[0].counts.ani(settings.k), 1.0);
/// # anyhow::Ok(())
/// ```
pub struct DeviceDatabase {
    pub(super) gpu: Gpu,
    pub(super) host: Arc<Database>,
    pub(super) finder: Finder,
    pub(super) select: SelectKernels,
    pub(in crate::genomes::search) has_index: bool,
    pub(super) residents: Slab,
    pub(super) visitors_per_slab: usize,
    max_query_registers: usize,
    /// What a searcher's buffers may grow to. One query's always fit.
    pub(super) max_hits: usize,
}

impl DeviceDatabase {
    /// Whether all references can be residents, given so many `bytes` of the device.
    pub(in crate::genomes::search) fn fits(
        database: &Database,
        index: Option<Layout>,
        bytes: usize,
    ) -> bool {
        Slab::bytes(database.len(), database.settings().buckets, index) <= for_references(bytes)
    }

    /// Copies the registers to the device, and there builds this index or else planes. It plans to
    /// stay within `bytes`, together with so many `searchers`.
    pub fn upload(
        gpu: &Gpu,
        database: Arc<Database>,
        index: Option<Layout>,
        bytes: usize,
        searchers: usize,
    ) -> Result<Self> {
        let (count, buckets) = (database.len(), database.settings().buckets);
        let size = |count| Slab::bytes(count, buckets, index);
        let max_within = |room| {
            let mut counts = std::iter::successors(Some(count), |count| Some(count * 15 / 16));
            counts.find(|&count| size(count) <= room).expect("no references take no room")
        };
        let visitors_per_slab = match Self::fits(&database, index, bytes) {
            true => 0,
            false => {
                max_within(for_references(bytes) / SHARE_OF_VISITORS / searchers).max(KERNEL_TILE)
            }
        };
        let visitors_bytes = searchers * size(visitors_per_slab);
        let resident_count = max_within(for_references(bytes).saturating_sub(visitors_bytes));
        let queries_bytes = bytes / SHARE_OF_QUERIES;
        let hits_bytes =
            bytes.saturating_sub(queries_bytes + visitors_bytes + size(resident_count));
        // With room to spare, as rows and perhaps as planes.
        let bytes_per_register = if index.is_some() { 3 } else { 6 };

        let (finder, mut stream) = (Finder::load(gpu, buckets, index)?, Stream::new(gpu)?);
        let mut residents = finder.allocate(&stream, resident_count)?;
        let rows = &database.rows()[(count - resident_count) * buckets..];
        finder.upload_references(&mut stream, rows, &mut residents)?;
        let select = SelectKernels::load(gpu)?;
        stream.wait()?;
        Ok(Self {
            gpu: gpu.clone(),
            host: database,
            finder,
            select,
            has_index: index.is_some(),
            residents,
            visitors_per_slab,
            max_query_registers: queries_bytes / searchers / bytes_per_register,
            max_hits: (hits_bytes / searchers / BYTES_PER_HIT).clamp(count, MAX_HITS),
        })
    }

    /// The registers of the queries that a tile should have.
    pub(in crate::genomes::search) fn tile_registers(&self) -> usize {
        let wanted =
            if self.visitors_per_slab > 0 { VISITED_TILE_REGISTERS } else { TILE_REGISTERS };
        wanted.min(self.max_query_registers)
    }

    pub(super) fn first_resident(&self) -> usize {
        self.host.len() - self.residents.count
    }

    /// The slabs of visitors, from reference `first` on.
    pub(super) fn visits(&self, first: usize) -> impl Iterator<Item = Range<usize>> {
        let (end, size) = (self.first_resident(), self.visitors_per_slab.max(1));
        (first..end).step_by(size).map(move |start| start..end.min(start + size))
    }
}

fn for_references(bytes: usize) -> usize {
    bytes - 2 * (bytes / SHARE_OF_QUERIES)
}
