//! Which part of a k-mer it is filed under: its minimizer.
//!
//! An m-mer ranks by the lesser hash of its first and its last eight letters. Those 16 bits are cheap to hash, and
//! neighbouring k-mers then change minimizer less often than under a random order (Groot Koerkamp and Pibiri 2024).

use crate::sequence::windows::reverse_complement;

/// The letters at either end of an m-mer that rank it.
pub const END_LETTERS: u32 = 8;
/// The most k-mers that share a minimizer.
pub const MAX_WINDOWS: u32 = 12;
/// The low bits of a rank are clear, which leaves room for an offset.
pub const OFFSET_MASK: u16 = 15;
pub const KEY_BITS: u32 = 40;

/// A shorter minimizer would be all over a human genome.
const MIN_LETTERS: u32 = 17;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const INVERSE: u64 = 0xf1de_83e1_9937_733d;

/// The sizes that follow from k.
#[derive(Clone, Copy)]
pub struct Scheme {
    pub k: u32,
    /// The letters of a minimizer: at most half of [`KEY_BITS`].
    pub m: u32,
    /// The m-mers of a k-mer, and so the k-mers that can share one.
    pub w: u32,
}

impl Scheme {
    pub fn new(k: u8) -> Self {
        let k = u32::from(k);
        // The two ends of an m-mer have to be w apart, or two m-mers of a k-mer would often rank alike.
        let w =
            (k.saturating_sub(END_LETTERS - 1) / 2).min((k + 1).saturating_sub(MIN_LETTERS)).max(1);
        Self { k, m: k + 1 - w, w }
    }

    /// Where the minimizer of a canonical k-mer starts. Of several with the least rank, it is the first.
    pub fn offset(self, kmer: u64) -> u32 {
        let hash = |offset: u32| {
            let forward = (kmer >> (2 * (self.k - END_LETTERS - offset))) as u16;
            end_hash(forward, reverse_complement(forward.into(), END_LETTERS) as u16)
        };
        let rank = |&offset: &u32| hash(offset).min(hash(offset + self.m - END_LETTERS));
        if self.w == 1 { 0 } else { (0..self.w).min_by_key(rank).expect("w is not 0") }
    }

    /// A canonical m-mer, spread evenly over [`KEY_BITS`].
    #[inline(always)]
    pub fn key_of(self, mmer: u64) -> u64 {
        mmer.wrapping_mul(MULTIPLIER << (64 - 2 * self.m)) >> (64 - KEY_BITS)
    }

    #[inline(always)]
    pub fn mmer_of(self, key: u64) -> u64 {
        (key << (64 - KEY_BITS)).wrapping_mul(INVERSE) >> (64 - 2 * self.m)
    }
}

/// The hash of eight letters, given both strands.
#[inline(always)]
pub fn end_hash(forward: u16, reverse: u16) -> u16 {
    forward.max(reverse).wrapping_mul(0x9e37) & !OFFSET_MASK
}
