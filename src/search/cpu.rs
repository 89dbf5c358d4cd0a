//! Searching on the CPU.
//!
//! Bit planes bound the equal buckets of 256 pairs at a time. The pairs that could be hits are
//! then counted exactly from their registers.

use super::planes::{LANES, Planes};
use super::{Counts, Database, Hit, Tile, filter};
use crate::simd::Simd;

/// For fewer queries than this, slicing the references costs more than it saves.
const LEAST_QUERIES_FOR_PLANES: usize = 12;

/// Searches tiles on one thread.
pub struct CpuSearcher<'a> {
    database: &'a Database,
    simd: Simd,
}

impl<'a> CpuSearcher<'a> {
    /// A searcher of `database`, whose planes threads share.
    pub fn new(database: &'a Database, simd: Simd) -> Self {
        Self { database, simd }
    }

    /// Fills the hits of `tile`.
    pub fn search(&self, tile: &mut Tile) {
        let Self { database, simd } = *self;
        let buckets = database.settings().buckets;
        tile.hits.clear();
        let Some(most_unequal) = (buckets as u32).checked_sub(tile.min_equal) else { return };
        let is_filtering = tile.min_equal > 0 && tile.len() >= LEAST_QUERIES_FOR_PLANES;
        let planes = is_filtering.then(|| (Planes::of(tile.rows(), buckets), database.planes()));
        for references in tile.first_reference(0) / LANES..database.len().div_ceil(LANES) {
            for queries in 0..tile.len().div_ceil(LANES) {
                let survivors = planes.as_ref().map_or([u16::MAX; LANES], |(own, theirs)| {
                    filter::survivors(
                        simd,
                        own.block(queries),
                        theirs.block(references),
                        buckets,
                        most_unequal,
                    )
                });
                for (query, lanes) in (queries * LANES..tile.len()).zip(survivors) {
                    self.recount(tile, query, references * LANES, lanes);
                }
            }
        }
    }

    /// Compares a query with the references after `first` whose bits are set in `lanes`.
    fn recount(&self, tile: &mut Tile, query: usize, first: usize, mut lanes: u16) {
        while lanes != 0 {
            let reference = first + lanes.trailing_zeros() as usize;
            lanes &= lanes - 1;
            if (tile.first_reference(query)..self.database.len()).contains(&reference) {
                let rows = (tile.row(query), self.database.row(reference));
                let counts = self.simd.specialise(
                    #[inline(always)]
                    || count(rows.0, rows.1),
                );
                if counts.equal >= tile.min_equal {
                    tile.hits.push(Hit {
                        query: query as u32,
                        reference: reference as u32,
                        counts,
                    });
                }
            }
        }
    }
}

#[inline(always)]
fn count(query: &[u16], reference: &[u16]) -> Counts {
    let (mut lower, mut higher, mut both_empty) = (0, 0, 0);
    // Sums as narrow as the registers fill the vectors best, and cannot overflow in a chunk.
    for (query, reference) in query.chunks(1 << 15).zip(reference.chunks(1 << 15)) {
        let mut sums = [0u16; 3];
        for (&a, &b) in query.iter().zip(reference) {
            sums[0] += u16::from(a < b);
            sums[1] += u16::from(a > b);
            sums[2] += u16::from(a | b == 0);
        }
        lower += u32::from(sums[0]);
        higher += u32::from(sums[1]);
        both_empty += u32::from(sums[2]);
    }
    Counts { lower, equal: query.len() as u32 - lower - higher - both_empty, higher, both_empty }
}
