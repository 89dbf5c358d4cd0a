//! A sample's k-mers, counted by bucket and score.
//!
//! The cells whose scores have the same exponent are a *level*. They stand for equal ranges of hashes,
//! so chance fills them alike, and twice as fast as those of the next level. A level that is nearly
//! full says nothing and is no longer counted: the larger the sample, the fewer of its hashes are
//! needed. A level never empties, so which ones end up full does not depend on the order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::search::pages::Pages;
use crate::sketch::collect::{Collector, SHARDS, Sharded};
use crate::sketch::{Scoring, Settings};

/// Fuller levels than this, in percent, hold about a twentieth of what a reference can be told by.
const FULL_PERCENT: u64 = 95;

/// Where a bucket's scores lie.
#[derive(Clone, Copy)]
pub struct Layout {
    pub scoring: Scoring,
    buckets: usize,
    /// The last takes all higher scores too, which are too rare to need room of their own.
    pub levels: usize,
}

/// What chance needs to know of a register's cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub level: u8,
    /// Stops at its largest value.
    pub count: u16,
}

pub struct Table {
    layout: Layout,
    /// No reference has a register below this level.
    first_level: usize,
    shards: Sharded<Pages<u16>>,
    /// The cells of each level that are not 0.
    occupied: Vec<AtomicU64>,
}

/// A table that is complete.
pub struct Counts<'a> {
    layout: Layout,
    floor: u16,
    shards: [&'a [u16]; SHARDS],
}

impl Layout {
    pub fn new(settings: &Settings) -> Self {
        let exponents: usize = 1 << settings.exponent;
        let levels = exponents.min(16).max(exponents / 2);
        Self { scoring: settings.scoring(), buckets: settings.buckets, levels }
    }

    #[inline(always)]
    pub fn level(self, score: u16) -> usize {
        usize::from(score >> self.scoring.mantissa_bits()).min(self.levels - 1)
    }

    /// The cells that a shard has of each level.
    #[inline(always)]
    fn level_cells(self) -> usize {
        (self.buckets / SHARDS) << self.scoring.mantissa_bits()
    }

    /// The place of a cell in its bucket's shard.
    #[inline(always)]
    fn place(self, bucket: usize, score: u16) -> usize {
        let m = self.scoring.mantissa_bits();
        let mantissa = usize::from(score) & ((1 << m) - 1);
        self.level(score) * self.level_cells() + ((bucket / SHARDS) << m | mantissa)
    }
}

impl Table {
    pub fn new(layout: Layout, first_level: usize) -> Self {
        Self {
            layout,
            first_level,
            shards: Sharded::new(|| Pages::zeroed(layout.levels * layout.level_cells())),
            occupied: (0..layout.levels).map(|_| 0.into()).collect(),
        }
    }

    /// Whether a level's counts are wanted, and so complete.
    pub fn is_counted(&self, level: usize) -> bool {
        let cells = (SHARDS * self.layout.level_cells()) as u64;
        level >= self.first_level && 100 * self.occupied[level].load(Relaxed) < FULL_PERCENT * cells
    }

    /// Whether no k-mer scored as high as any register.
    pub fn is_void(&self) -> bool {
        self.occupied[self.first_level..].iter().all(|cells| cells.load(Relaxed) == 0)
    }

    pub fn read<T>(&self, read: impl FnOnce(&Counts) -> T) -> T {
        let shards = self.shards.lock();
        let shards = shards.each_ref().map(|shard| &shard[..]);
        read(&Counts { layout: self.layout, floor: self.floor(), shards })
    }

    /// The lowest score that is counted.
    fn floor(&self) -> u16 {
        let Layout { scoring, levels, .. } = self.layout;
        let level = (0..levels).find(|&level| self.is_counted(level)).unwrap_or(levels - 1);
        (level << scoring.mantissa_bits()).max(1) as u16
    }

    fn note(&self, newly_occupied: Vec<u64>) {
        for (occupied, new) in self.occupied.iter().zip(newly_occupied) {
            occupied.fetch_add(new, Relaxed);
        }
    }
}

impl Collector for Table {
    fn limit(&self) -> u64 {
        self.layout.scoring.hash_limit_to_reach(self.floor())
    }

    /// One batch fills no level.
    fn appetite(&self) -> usize {
        usize::MAX
    }

    fn add(&self, hashes: &[u64]) {
        let layout = self.layout;
        let (mut newly_occupied, mut places) = (vec![0; layout.levels], Vec::new());
        let level_bits = layout.level_cells().ilog2();
        let place = |&hash: &u64| {
            layout.place(hash as usize & (layout.buckets - 1), layout.scoring.score(hash)) as u32
        };
        self.shards.deal(hashes, |cells, hashes| {
            // The places first: a short loop has more misses of the cache in flight.
            places.clear();
            places.extend(hashes.iter().map(place));
            let cells = &mut cells[..];
            for &place in &places {
                let cell = &mut cells[place as usize];
                newly_occupied[place as usize >> level_bits] += u64::from(*cell == 0);
                *cell = cell.saturating_add(1);
            }
        });
        self.note(newly_occupied);
    }

    /// A level that either has stopped counting is full in the sum too.
    fn absorb(&self, other: &Self) {
        let (mut newly_occupied, length) = (vec![0; self.layout.levels], self.layout.level_cells());
        for (mut own, other) in self.shards.lock().into_iter().zip(other.shards.lock()) {
            let levels = own.chunks_mut(length).zip(other.chunks(length));
            for ((own, other), new) in levels.zip(&mut newly_occupied) {
                for (cell, &more) in own.iter_mut().zip(other) {
                    *new += u64::from((*cell == 0) & (more > 0));
                    *cell = cell.saturating_add(more);
                }
            }
        }
        self.note(newly_occupied);
    }
}

impl Counts<'_> {
    /// The number of a level's cells with each count, up to the highest.
    pub fn histogram(&self, level: usize) -> Vec<u64> {
        let length = self.layout.level_cells();
        let parts = self.shards.map(|shard| &shard[level * length..][..length]);
        let highest = parts.iter().flat_map(|part| part.iter().copied().max()).max().unwrap_or(0);
        let mut histogram = vec![0; usize::from(highest) + 1];
        for cells in parts.iter().flat_map(|part| part.as_chunks::<32>().0) {
            match *cells == [0; 32] {
                true => histogram[0] += 32,
                false => cells.iter().for_each(|&count| histogram[usize::from(count)] += 1),
            }
        }
        histogram
    }

    /// Replaces `cells` with those of the registers that are high enough to have been counted.
    pub fn look_up(&self, registers: &[u16], cells: &mut Vec<Cell>) {
        // Without a branch, which could not be predicted.
        let (mut wanted, mut count) = (vec![(0, 0); registers.len()], 0);
        for (bucket, &score) in (0u16..).zip(registers) {
            wanted[count] = (bucket, score);
            count += usize::from(score >= self.floor);
        }
        cells.clear();
        cells.extend(wanted[..count].iter().map(|&(bucket, score)| {
            let bucket = usize::from(bucket);
            let count = self.shards[bucket % SHARDS][self.layout.place(bucket, score)];
            Cell { level: self.layout.level(score) as u8, count }
        }));
    }
}
