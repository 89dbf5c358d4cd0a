//! Whether a k-mer is complex enough to count, in integers.
//!
//! Of n 3-mers that occur c times each, the entropy over ln n is 1 - sum(c ln c) / (n ln n). That
//! sum is the k-mer's *repetition*, and it is the same on both strands.

use cudarc::driver::DeviceRepr;

use crate::kmer::MAX_K;

/// Leaves the largest repetition, 29 ln 29, under 2^32.
const SCALE: f64 = (1 << 25) as f64;
/// Covers the rounding of each term, so that an entropy of exactly the threshold counts.
const SLACK: u32 = 32;

/// `Entropy` in `kernels/filter.cu`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Entropy {
    /// What a 3-mer adds that has occurred this often already.
    steps: [u32; MAX_K as usize - 2],
    limit: u32,
}

// SAFETY: plain integers, in the kernel's order.
unsafe impl DeviceRepr for Entropy {}

impl Entropy {
    pub fn at_least(entropy: f64, k: u8) -> Self {
        let term = |count: usize| count as f64 * libm::log(count.max(1) as f64) * SCALE;
        Self {
            steps: std::array::from_fn(|seen| term(seen + 1) as u32 - term(seen) as u32),
            limit: ((1.0 - entropy) * term(k.saturating_sub(2).into())) as u32 + SLACK,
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
        repetition <= self.limit
    }
}
