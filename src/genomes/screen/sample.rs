//! A sample that has been read, ready for references to be looked up in it.
//!
//! Nearly all references are absent, and for that a bit for each bucket and score is nearly enough. Those
//! bits fit the processor's caches, where the table does not.

use std::ops::AddAssign;

use rayon::prelude::*;

use super::chance::{Chance, Spectrum};
use super::table::{Kmers, Table};
use crate::engine::simd::Simd;
use crate::genomes::sketch::collect::SHARDS;
use crate::genomes::sketch::{Scoring, Settings};

/// How much a sample holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub records: u64,
    pub bases: u64,
    /// The places where a k-mer starts, be it broken or not.
    pub windows: u64,
}

pub struct Sample {
    pub kmers: Kmers,
    pub chance: Chance,
    pub size: Size,
    /// Reads fall at random, and so miss k-mers. An assembly has all its own.
    pub are_reads: bool,
    pub simd: Simd,
    layout: Layout,
    occupancy: Vec<u32>,
}

/// The bits are by shard, exponent, bucket and mantissa, so that those of usual scores lie together.
#[derive(Clone, Copy)]
struct Layout {
    scoring: Scoring,
    buckets_in_shard: u32,
}

impl Sample {
    pub fn new(table: Table, settings: &Settings, size: Size, are_reads: bool, simd: Simd) -> Self {
        let (kmers, buckets) = (table.finish(), settings.buckets);
        let layout =
            Layout { scoring: settings.scoring(), buckets_in_shard: (buckets / SHARDS) as u32 };
        let mut occupancy = vec![0; SHARDS * layout.shard_bits() as usize / 32];
        let survey = |(shard, words): (usize, &mut [u32])| {
            let mut spectrum = Spectrum::default();
            simd.specialise(
                #[inline(always)]
                || {
                    for slot in kmers.of_shard(shard) {
                        let score = layout.scoring.score(slot.high_bits());
                        let bit = layout.bit(slot.bucket_in_shard(buckets) as u32, score);
                        words[bit as usize / 32] |= 1 << (bit % 32);
                        spectrum.add(slot);
                    }
                },
            );
            spectrum
        };
        let shards = occupancy.par_chunks_mut(layout.shard_bits() as usize / 32).enumerate();
        let spectrum = shards.map(survey).reduce(Spectrum::default, Spectrum::merge);
        let chance = Chance::new(&spectrum, buckets, kmers.halvings());
        Self { kmers, chance, size, are_reads, simd, layout, occupancy }
    }

    /// The buckets whose registers are at least `floor`, and have the score of one of the sample's k-mers.
    #[inline(always)]
    pub fn occupied_buckets(&self, registers: &[u16], floor: u16, buckets: &mut Vec<u32>) {
        let (layout, last_word) = (self.layout, self.occupancy.len() - 1);
        for (in_shard, scores) in (0..).zip(registers.as_chunks::<SHARDS>().0) {
            let mut occupied = 0u64;
            for (shard, &score) in (0..).zip(scores) {
                let bit = shard * layout.shard_bits() + layout.bit(in_shard, score);
                let word = self.occupancy[(bit / 32) as usize & last_word];
                occupied |= u64::from(word >> (bit % 32) & u32::from(score >= floor)) << shard;
            }
            while occupied != 0 {
                buckets.push(in_shard * SHARDS as u32 + occupied.trailing_zeros());
                occupied &= occupied - 1;
            }
        }
    }
}

impl Layout {
    #[inline(always)]
    fn shard_bits(self) -> u32 {
        self.buckets_in_shard << u16::BITS
    }

    #[inline(always)]
    fn bit(self, bucket_in_shard: u32, score: u16) -> u32 {
        let (m, score) = (self.scoring.mantissa_bits(), u32::from(score));
        ((score >> m) * self.buckets_in_shard + bucket_in_shard) << m | score & ((1 << m) - 1)
    }
}

impl Size {
    /// The mean over the records.
    pub fn windows_per_record(self) -> f64 {
        self.windows.max(1) as f64 / self.records.max(1) as f64
    }

    /// A read has k - 1 fewer k-mers than bases.
    pub fn bases_per_window(self) -> f64 {
        self.bases as f64 / self.windows.max(1) as f64
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.bases += other.bases;
        self.windows += other.windows;
    }
}
