//! A sample's k-mers, counted by bucket and score.
//!
//! The cells whose scores have the same exponent are a *level*. They stand for equal ranges of hashes,
//! so chance fills them alike, and twice as fast as those of the next level. A level that is nearly
//! full says nothing and is no longer counted: the larger the sample, the fewer of its hashes are
//! needed. A level never empties, so which ones end up full does not depend on the order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::counts::Counts;
use super::layout::Layout;
use crate::engine::pages::Pages;
use crate::engine::simd::{Simd, prefetch};
use crate::genomes::sketch::collect::{Collector, SHARDS, Sharded};

/// Fuller levels than this, in percent, hold about a twentieth of what a reference can be told by.
const FULL_PERCENT: u64 = 95;
/// How many hashes ahead a cell is asked for.
const LOOKAHEAD: usize = 32;

pub struct Table {
    layout: Layout,
    /// No reference has a register below this level.
    first_level: usize,
    shards: Sharded<Pages<u16>>,
    /// The cells of each level that are not 0.
    occupied: Vec<AtomicU64>,
    simd: Simd,
}

impl Table {
    pub fn new(layout: Layout, first_level: usize, simd: Simd) -> Self {
        Self {
            layout,
            first_level,
            shards: Sharded::new(|| Pages::zeroed(layout.levels * layout.level_cells()), simd),
            simd,
            occupied: (0..layout.levels).map(|_| 0.into()).collect(),
        }
    }

    /// Whether a level's counts are wanted, and so complete.
    fn is_counted(&self, level: usize) -> bool {
        let cells = (SHARDS * self.layout.level_cells()) as u64;
        level >= self.first_level && 100 * self.occupied[level].load(Relaxed) < FULL_PERCENT * cells
    }

    /// Whether no k-mer scored as high as any register.
    pub fn is_void(&self) -> bool {
        self.occupied[self.first_level..].iter().all(|cells| cells.load(Relaxed) == 0)
    }

    /// Lends the counts, once they are complete.
    pub fn read<T>(&self, read: impl FnOnce(&Counts) -> T) -> T {
        let shards = self.shards.lock();
        let shards = shards.each_ref().map(|shard| &shard[..]);
        let is_counted =
            Vec::from_iter((0..self.layout.levels).map(|level| self.is_counted(level)));
        read(&Counts::new(self.layout, shards, is_counted, self.simd))
    }

    fn note(&self, newly_occupied: Vec<u64>) {
        for (occupied, new) in self.occupied.iter().zip(newly_occupied) {
            occupied.fetch_add(new, Relaxed);
        }
    }
}

impl Collector for Table {
    fn limit(&self) -> u64 {
        let Layout { scoring, levels, .. } = self.layout;
        let floor = (0..levels).find(|&level| self.is_counted(level)).unwrap_or(levels - 1);
        scoring.hash_limit_to_reach((floor << scoring.mantissa_bits()) as u16)
    }

    /// There is no limit, since one batch is too small to fill a level.
    fn capacity(&self) -> usize {
        usize::MAX
    }

    fn add(&self, hashes: &[u64]) {
        let layout = self.layout;
        let (mut newly_occupied, mut places) = (vec![0; layout.levels], Vec::new());
        let level_bits = layout.level_cells().ilog2();
        self.shards.deal(
            hashes,
            #[inline(always)]
            |cells, hashes| {
                places.resize(hashes.len() + LOOKAHEAD, 0);
                for (place, &hash) in places.iter_mut().zip(hashes) {
                    let bucket = hash as usize & (layout.buckets - 1);
                    *place = layout.place(bucket, layout.scoring.score(hash));
                }
                let cells = &mut cells[..];
                for (&place, &later) in places.iter().zip(&places[LOOKAHEAD..]) {
                    prefetch(cells.as_ptr().wrapping_add(later));
                    newly_occupied[place >> level_bits] += u64::from(cells[place] == 0);
                    cells[place] = cells[place].saturating_add(1);
                }
            },
        );
        self.note(newly_occupied);
    }
}
