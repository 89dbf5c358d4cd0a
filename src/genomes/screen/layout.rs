//! The place of each bucket's scores in a sample's table.

use crate::genomes::sketch::collect::SHARDS;
use crate::genomes::sketch::{Scoring, Settings};

/// Where a bucket's scores lie.
#[derive(Clone, Copy)]
pub struct Layout {
    pub scoring: Scoring,
    pub buckets: usize,
    /// The last takes all higher scores too, which are too rare to need room of their own.
    pub levels: usize,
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
    pub fn level_cells(self) -> usize {
        (self.buckets / SHARDS) << self.scoring.mantissa_bits()
    }

    /// The place of a cell in its bucket's shard.
    #[inline(always)]
    pub fn place(self, bucket: usize, score: u16) -> usize {
        let m = self.scoring.mantissa_bits();
        let mantissa = usize::from(score) & ((1 << m) - 1);
        self.level(score) * self.level_cells() + ((bucket / SHARDS) << m | mantissa)
    }
}
