//! Whether a k-mer is complex enough to count, in integers.
//!
//! Of n 3-mers that occur c times each, the entropy over ln n is 1 - sum(c ln c) / (n ln n). That
//! sum is the k-mer's *repetition*.
//!
//! Entropy alone admits a repeat of GATA with three other letters, and a human genome has all of
//! those. So a k-mer must also hold no long tandem repeat. Both tests are alike on both strands.

use cudarc::driver::DeviceRepr;

use crate::sequence::MAX_K;

/// The longest unit of a microsatellite.
pub const LONGEST_UNIT: u8 = 6;
/// A stretch is a tandem repeat if its letters that equal the one a unit before outnumber the
/// others by this many. One random 31-mer in a million has such a stretch.
pub const REPEAT_SCORE: u32 = 16;

/// Leaves the largest repetition, 29 ln 29, under 2^32.
const SCALE: f64 = (1 << 25) as f64;
/// Covers the rounding of each term, so that an entropy of exactly the threshold counts.
const SLACK: u32 = 32;
const LOW_BITS: u64 = 0x5555_5555_5555_5555;

/// `Complexity` in `kernels/reads/filter.cu`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Complexity {
    /// What a 3-mer adds to the repetition that has occurred this often already.
    steps: [u32; MAX_K as usize - 2],
    max_repetition: u32,
    longest_unit: u32,
    repeat_score: u32,
}

// SAFETY: plain integers, in the kernel's order.
unsafe impl DeviceRepr for Complexity {}

impl Complexity {
    /// With a `min_entropy` of 0, every k-mer is admitted.
    pub fn new(min_entropy: f64, k: u8) -> Self {
        let term = |count: usize| count as f64 * libm::log(count.max(1) as f64) * SCALE;
        Self {
            steps: std::array::from_fn(|seen| term(seen + 1) as u32 - term(seen) as u32),
            max_repetition: ((1.0 - min_entropy) * term(k.saturating_sub(2).into())) as u32 + SLACK,
            longest_unit: if min_entropy > 0.0 { LONGEST_UNIT.min(k).into() } else { 0 },
            repeat_score: REPEAT_SCORE,
        }
    }

    #[inline]
    pub fn admits(&self, kmer: u64, k: u8) -> bool {
        let (mut seen, mut repetition) = ([0u8; 64], 0);
        for index in 0..k.saturating_sub(2) {
            let seen = &mut seen[(kmer >> (2 * index)) as usize & 63];
            repetition += self.steps[usize::from(*seen)];
            *seen += 1;
        }
        repetition <= self.max_repetition
            && !(1..=self.longest_unit).any(|unit| self.has_repeat(kmer, k.into(), unit))
    }

    #[inline]
    fn has_repeat(&self, kmer: u64, k: u32, unit: u32) -> bool {
        let differences = kmer ^ kmer >> (2 * unit);
        let equal = !(differences | differences >> 1) & LOW_BITS & ((1 << (2 * (k - unit))) - 1);
        let mut score = 0u32;
        equal.count_ones() >= self.repeat_score
            && (0..k - unit).any(|index| {
                score =
                    if equal >> (2 * index) & 1 == 1 { score + 1 } else { score.saturating_sub(1) };
                score == self.repeat_score
            })
    }
}
