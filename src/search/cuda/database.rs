//! The references of a search on the device, or as many of them as fit.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::select::SelectKernels;
use super::slab::{Finder, KERNEL_TILE, Slab};
use crate::gpu::{Gpu, Stream};
use crate::search::{Database, Hit, Layout};

/// References may take all but one in so many of the bytes that they are offered.
const SHARE_KEPT_FOR_TILES: usize = 8;
/// Visitors take one in so many of those, since residents cost no time.
const SHARE_OF_VISITORS: usize = 4;
/// A hit is in two buffers, each of which has room to spare and is doubled for a moment when it grows.
const BYTES_PER_HIT: usize = 5 * size_of::<Hit>();
/// The kernels number a launch's hits in 32 bits.
const MOST_HITS: usize = 1 << 30;

/// A [`Database`] on the device: uploaded once, then shared by every stream and tile.
///
/// If it does not fit, its last references are the *residents*, since all pairs need those most. The
/// others are *visitors*, which a searcher uploads for each tile, a slab at a time.
pub struct DeviceDatabase {
    pub(super) gpu: Gpu,
    pub(super) host: Arc<Database>,
    pub(super) finder: Finder,
    pub(super) select: SelectKernels,
    pub(in crate::search) has_index: bool,
    pub(super) residents: Slab,
    pub(super) visitors_per_slab: usize,
    /// What a searcher's buffers may grow to. One query's always fit.
    pub(super) most_hits: usize,
}

impl DeviceDatabase {
    /// Whether all references can be residents, given so many `bytes` of the device.
    pub fn fits(database: &Database, index: Option<Layout>, bytes: usize) -> bool {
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
        let most_within = |room| {
            let mut counts = std::iter::successors(Some(count), |count| Some(count * 15 / 16));
            counts.find(|&count| size(count) <= room).expect("no references take no room")
        };
        let visitors_per_slab = match Self::fits(&database, index, bytes) {
            true => 0,
            false => {
                most_within(for_references(bytes) / SHARE_OF_VISITORS / searchers).max(KERNEL_TILE)
            }
        };
        let visitors_bytes = searchers * size(visitors_per_slab);
        let resident_count = most_within(for_references(bytes).saturating_sub(visitors_bytes));
        let left = bytes.saturating_sub(visitors_bytes + size(resident_count));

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
            most_hits: (left / searchers / BYTES_PER_HIT).clamp(count, MOST_HITS),
        })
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
    bytes - bytes / SHARE_KEPT_FOR_TILES
}
