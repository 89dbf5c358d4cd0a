//! Which places are seeds, and their keys. `kernels/genomes/identity.cuh` has the same.
//!
//! A genome is cut into *cells*, and a cell's seed is its first place that starts a pattern of purines and
//! pyrimidines. A few shifts find those for 32 places at once, and they are about as frequent at any GC
//! content. Pattern and key skip every third base, where related genes differ most.

use crate::sequence::planes::{Word, funnel};

/// The key of a cell without a seed.
pub const NO_SEED: u32 = 0;

/// The places of the pattern, each with whether it has a pyrimidine. Small cells use only the first three.
const PATTERN: [(u32, bool); 5] = [(0, true), (1, true), (3, false), (4, true), (6, false)];
/// Two of every three bases.
const SPACED: u32 = 0xdb6d_b6db;

/// How a pair is seeded, which depends only on the length of its indexed genome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seeding {
    /// 8 or 32.
    pub cell_bases: u32,
    /// The bases that a key is made of.
    pub key_mask: u32,
}

impl Seeding {
    /// For finding a short genome in long ones of any length.
    pub const OF_PROBES: Self = Self { cell_bases: 32, key_mask: SPACED & u32::MAX >> 6 };

    /// Viruses and plasmids get more seeds, and large genomes longer ones.
    pub fn of(indexed_bases: u32) -> Self {
        let (cell_bases, span) = match indexed_bases {
            ..100_000 => (8, 17),
            100_000..16_000_000 => (32, 20),
            _ => (32, 32),
        };
        Self { cell_bases, key_mask: SPACED & u32::MAX >> (32 - span) }
    }

    #[inline(always)]
    pub fn pattern(self) -> &'static [(u32, bool)] {
        &PATTERN[..if self.cell_bases == 32 { 5 } else { 3 }]
    }

    /// The place of a seed within `word`, and its key, for the cell that starts at base `first` of it.
    #[inline(always)]
    pub fn seed(self, word: Word, next: Word, first: u32) -> (u32, u32) {
        let pyrimidines = (word[0] ^ word[1], next[0] ^ next[1]);
        let mut starts = u32::MAX >> (32 - self.cell_bases) << first;
        for &(offset, is_pyrimidine) in self.pattern() {
            let bits = funnel(pyrimidines.0, pyrimidines.1, offset);
            starts &= if is_pyrimidine { bits } else { !bits };
        }
        let place = starts.trailing_zeros() % 32;
        let key = self.key([funnel(word[0], next[0], place), funnel(word[1], next[1], place)]);
        (place, if starts == 0 { NO_SEED } else { key })
    }

    /// The key of the seed that starts `word`. Its lowest two bits are 10, so that a table can put a
    /// strand in the last.
    #[inline(always)]
    pub fn key(self, word: Word) -> u32 {
        let low = (word[0] & self.key_mask).wrapping_mul(0x9e37_79b1);
        let mixed = low ^ low >> 15 ^ word[1] & self.key_mask;
        mixed.wrapping_mul(0x85eb_ca6b) & !3 | 2
    }
}
