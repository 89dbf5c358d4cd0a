//! Searching on the GPU.
//!
//! A tile meets each slab of references in *passes*, of as many queries as the device has room for
//! the pairs of. A pass finds the pairs with enough equal buckets, selects the hits among them, and
//! downloads only those.

mod database;
mod hits;
mod select;
mod slab;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Hit, Pairing, Selection, Tile};
use crate::engine::gpu::{Memory, Staging, Stream, lend};
use hits::Hits;
use select::Selector;
use slab::{Slab, Wanted};

pub use database::DeviceDatabase;
pub(super) use slab::{KERNEL_TILE, PART_REFERENCES};

/// Hits come back through a pinned buffer of this many.
const HITS_PER_DOWNLOAD: usize = 1 << 16;
/// Where more than one in this many pairs is found, counting them all is faster than filtering.
const PAIRS_PER_FIND_FOR_FILTER: usize = 40;

/// Searches tiles on one stream.
pub struct CudaSearcher {
    database: Arc<DeviceDatabase>,
    visitors: Slab,
    passes: Passes,
}

struct Passes {
    stream: Stream,
    queries: Slab,
    found: Hits,
    /// In the last pass.
    found_per_query: usize,
    selector: Selector,
    /// None leaves the hits on the device.
    downloads: Option<Staging<Hit>>,
}

impl CudaSearcher {
    /// Opens a stream, to find the pairs that pass `selection`.
    pub fn new(database: Arc<DeviceDatabase>, selection: &Selection) -> Result<Self> {
        ensure!(
            !database.has_index || selection.min_equal > 0,
            "an index cannot find pairs that have no equal bucket"
        );
        let mut stream = Stream::new(&database.gpu)?;
        let visitors = database.finder.allocate(&stream, database.visitors_per_slab)?;
        let passes = Passes {
            queries: database.finder.allocate(&stream, 0)?,
            found: Hits::new(&stream, HITS_PER_DOWNLOAD.min(database.max_hits))?,
            found_per_query: 0,
            selector: Selector::new(&mut stream, selection)?,
            downloads: Some(Memory::Pinned(&database.gpu).allocate(HITS_PER_DOWNLOAD)?),
            stream,
        };
        Ok(Self { database, visitors, passes })
    }

    /// The same searcher, but leaving its hits on the device, so that kernels can be timed alone.
    pub fn without_downloads(mut self) -> Self {
        self.passes.downloads = None;
        self
    }

    /// Fills the hits of `tile`, and waits for them.
    pub fn search(&mut self, tile: &mut Tile) -> Result<()> {
        let Self { database, visitors, passes } = self;
        let (buckets, rows) = (database.host.settings().buckets, database.host.rows());
        tile.clear_hits();
        for visit in database.visits(tile.first_reference(0)) {
            if tile.is_empty() || tile.is_overfull() {
                break;
            }
            let rows = &rows[visit.start * buckets..visit.end * buckets];
            database.finder.upload_references(&mut passes.stream, rows, visitors)?;
            passes.search(database, visitors, visit.start, tile)?;
        }
        passes.search(database, &database.residents, database.first_resident(), tile)
    }
}

impl Passes {
    /// Adds the hits in `slab`, which begins at `first_reference`.
    fn search(
        &mut self,
        database: &DeviceDatabase,
        slab: &Slab,
        first_reference: usize,
        tile: &mut Tile,
    ) -> Result<()> {
        let mut first = 0;
        while first < tile.len() && !tile.is_overfull() {
            let skipped = tile.first_reference(first).saturating_sub(first_reference);
            let references @ 1.. = slab.count.saturating_sub(skipped) else { break };
            let min_equal = self.selector.selection.min_equal;
            let expected = if min_equal == 0 { references } else { self.found_per_query };
            let size = (database.max_hits / (2 * expected).max(1)).clamp(1, tile.len() - first);
            self.stream.reserve(&mut self.found.hits, (size * expected).min(database.max_hits))?;

            let own_offset = (tile.first_query + first) as i32 - first_reference as i32;
            let wanted = Wanted {
                min_equal,
                diagonal: (tile.pairing == Pairing::Later).then_some(own_offset),
                are_many: expected * PAIRS_PER_FIND_FOR_FILTER > references,
            };
            let Self { stream, queries, found, .. } = self;
            let rows = tile.rows(first..first + size);
            lend(|loan| {
                database.finder.upload_queries(stream, loan, rows, queries)?;
                database.finder.find(stream, [queries, slab], wanted, found)?;
                found.wait(stream)
            })?;
            self.found_per_query = found.count().div_ceil(size);
            // If they did not fit, the pass is run again: with more room, or fewer queries.
            if found.count() <= found.hits.len() {
                let own_offset = (tile.pairing == Pairing::Others).then_some(own_offset);
                self.collect(database, first..first + size, first_reference, own_offset, tile)?;
                first += size;
            }
        }
        Ok(())
    }

    /// Adds the hits among the pairs that a pass has found.
    fn collect(
        &mut self,
        database: &DeviceDatabase,
        queries: Range<usize>,
        first_reference: usize,
        own_offset: Option<i32>,
        tile: &mut Tile,
    ) -> Result<()> {
        let Self { stream, found, selector, downloads, .. } = self;
        let are_all_hits = selector.selection.needs_only_equal_buckets() && own_offset.is_none();
        let hits = if are_all_hits || found.count() == 0 {
            &*found
        } else {
            selector.select(stream, &database.select, found, queries.len(), own_offset)?;
            selector.kept.wait(stream)?;
            &selector.kept
        };
        let Some(downloads) = downloads else { return Ok(()) };
        for first in (0..hits.count()).step_by(HITS_PER_DOWNLOAD) {
            let download = &mut downloads[..HITS_PER_DOWNLOAD.min(hits.count() - first)];
            stream.download(&hits.hits, first, download)?;
            tile.hits.extend(download.iter().map(|hit| Hit {
                query: hit.query + queries.start as u32,
                reference: hit.reference + first_reference as u32,
                counts: hit.counts,
            }));
            if !tile.make_room(selector.selection.top) {
                break;
            }
        }
        Ok(())
    }
}
