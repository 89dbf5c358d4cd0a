//! Looking registers up in a table that is complete.
//!
//! Nearly all references are absent, and for that only occupancy is needed. It is copied to a bit a
//! cell, which fits the processor's caches where the counts do not.

use rayon::prelude::*;

use super::layout::Layout;
use crate::engine::simd::Simd;
use crate::genomes::sketch::collect::SHARDS;

/// A register's cell, less its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub level: u8,
    /// Stops at its largest value.
    pub count: u16,
}

/// Levels that were not counted are left out of all that this gives.
pub struct Counts<'a> {
    layout: Layout,
    shards: [&'a [u16]; SHARDS],
    is_counted: Vec<bool>,
    /// By level, bucket and mantissa.
    occupancy: Vec<u32>,
    simd: Simd,
}

impl<'a> Counts<'a> {
    pub fn new(
        layout: Layout,
        shards: [&'a [u16]; SHARDS],
        is_counted: Vec<bool>,
        simd: Simd,
    ) -> Self {
        let m = layout.scoring.mantissa_bits();
        let mut occupancy = vec![0; ((layout.levels * layout.buckets) << m) / 32];
        let rows = occupancy.par_chunks_mut((1 << m) / 32).enumerate();
        rows.filter(|(row, _)| is_counted[row / layout.buckets]).for_each(|(row, words)| {
            let (level, bucket) = (row / layout.buckets, row % layout.buckets);
            let cells = &shards[bucket % SHARDS][layout.place(bucket, (level << m) as u16)..];
            simd.specialise(
                #[inline(always)]
                || {
                    for (word, cells) in words.iter_mut().zip(cells.as_chunks::<32>().0) {
                        *word =
                            (0..32).fold(0, |word, bit| word | u32::from(cells[bit] > 0) << bit);
                    }
                },
            );
        });
        Self { layout, shards, is_counted, occupancy, simd }
    }

    /// The number of a level's cells with each count, up to the highest.
    pub fn histogram(&self, level: usize) -> Option<Vec<u64>> {
        self.is_counted[level].then(|| {
            let (length, mut histogram) = (self.layout.level_cells(), vec![0; 1 << u16::BITS]);
            let parts = self.shards.map(|shard| &shard[level * length..][..length]);
            for cells in parts.iter().flat_map(|part| part.as_chunks::<32>().0) {
                match *cells == [0; 32] {
                    true => histogram[0] += 32,
                    false => cells.iter().for_each(|&count| histogram[usize::from(count)] += 1),
                }
            }
            histogram.truncate(
                histogram.iter().rposition(|&cells| cells > 0).map_or(0, |last| last + 1),
            );
            histogram
        })
    }

    /// For each level, how many of the registers have an empty cell, and how many an occupied one.
    pub fn tally(&self, registers: &[u16]) -> Vec<[u32; 2]> {
        let (layout, m) = (self.layout, self.layout.scoring.mantissa_bits());
        // Several sets of sums, so that a register need not wait for the one before. Empty registers
        // go to a level past the last.
        let mut sums = vec![[0u32; 4]; 2 * layout.levels + 2];
        self.simd.specialise(
            #[inline(always)]
            || {
                for (first, scores) in (0..).step_by(SHARDS).zip(registers.as_chunks::<SHARDS>().0)
                {
                    let mut kinds = [0; SHARDS];
                    for ((bucket, &score), kind) in (first..).zip(scores).zip(&mut kinds) {
                        let level = layout.level(score) as u32;
                        let row = level * layout.buckets as u32 + bucket;
                        let bit = row << m | u32::from(score) & ((1 << m) - 1);
                        let word = self.occupancy[(bit / 32) as usize & (self.occupancy.len() - 1)];
                        let level = if score == 0 { layout.levels as u32 } else { level };
                        *kind = 2 * level + (word >> (bit % 32) & 1);
                    }
                    kinds
                        .iter()
                        .enumerate()
                        .for_each(|(set, &kind)| sums[kind as usize][set % 4] += 1);
                }
            },
        );
        let tally = |(sums, &is_counted): (&[[u32; 4]; 2], _)| {
            sums.map(|sets| if is_counted { sets.iter().sum() } else { 0 })
        };
        sums.as_chunks().0.iter().zip(&self.is_counted).map(tally).collect()
    }

    /// The cells of the registers.
    pub fn cells(&self, registers: &[u16]) -> Vec<Cell> {
        let cell = |(bucket, &score): (usize, &u16)| {
            let level = self.layout.level(score);
            (score > 0 && self.is_counted[level]).then(|| Cell {
                level: level as u8,
                count: self.shards[bucket % SHARDS][self.layout.place(bucket, score)],
            })
        };
        registers.iter().enumerate().filter_map(cell).collect()
    }
}
