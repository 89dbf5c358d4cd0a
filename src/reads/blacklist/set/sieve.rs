//! Rules out nearly all windows that a small set lacks, before their minimizers are sought.
//!
//! The windows that start at `stride` neighbouring places all hold one shorter *seed*. A Bloom filter
//! has every seed of the set on both strands, so a read is tested only once in each stride.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::lookup::Tables;
use super::slice::SLICES;
use crate::sequence::windows::COMPLEMENT;

/// The Bloom filter of this many takes 4 MiB. A larger one misses the caches more often than the set does.
const MAX_KMERS: u64 = 1 << 20;
/// Putting a k-mer into the filter takes about as long as that saves on so many letters of reads.
const LETTERS_PER_KMER: u64 = 32;
/// Seeds have to be long enough that the set holds at most one in this many of all possible seeds.
const MIN_RARITY: u64 = 512;

/// A set's sieve, which is made once a run has shown itself to be long enough to pay for that.
pub struct LazySieve {
    due_letters: u64,
    letters: AtomicU64,
    sieve: OnceLock<Option<Sieve>>,
}

impl LazySieve {
    pub fn for_kmers(kmers: u64) -> Self {
        Self::after(kmers.saturating_mul(LETTERS_PER_KMER))
    }

    /// One that is made once a run has had more than so many letters.
    pub fn after(due_letters: u64) -> Self {
        Self { due_letters, letters: 0.into(), sieve: OnceLock::new() }
    }

    /// The sieve, if there is one yet, for so many more `letters`. One thread calls `make`, while the
    /// others go on without.
    pub fn get(&self, letters: u64, make: impl FnOnce() -> Option<Sieve>) -> Option<&Sieve> {
        let before = self.letters.fetch_add(letters, Relaxed);
        if (before..before + letters).contains(&self.due_letters) {
            self.sieve.get_or_init(make);
        }
        self.sieve.get()?.as_ref()
    }
}

pub struct Sieve {
    /// Their number is a power of two.
    words: Vec<u64>,
    stride: u32,
    seed_bits: u32,
}

impl Sieve {
    /// None if the set is too large, or its k-mers too short to have rare seeds.
    pub(super) fn new(tables: Tables, kmers: u64) -> Option<Self> {
        if kmers > MAX_KMERS {
            return None;
        }
        let seed_bits = |stride| 2 * (tables.scheme.k + 1).saturating_sub(stride);
        let is_rare = |&stride: &u32| 1 << seed_bits(stride) >= 2 * kmers.max(1) * MIN_RARITY;
        let stride = [16, 8, 4].into_iter().find(is_rare)?;
        let words = vec![0; (kmers as usize / 2).next_power_of_two()];
        let mut sieve = Self { words, stride, seed_bits: seed_bits(stride) };
        for piece in (0..SLICES).flat_map(|index| tables.pieces_of(index)) {
            let (strands, len) = piece.spelled(tables.scheme);
            for shift in (0..=2 * len - sieve.seed_bits).step_by(2) {
                for letters in strands {
                    let (word, bits) = sieve.place((letters >> shift) as u64);
                    sieve.words[word] |= bits;
                }
            }
        }
        Some(sieve)
    }

    /// Clears those of the `windows` whose seed the set lacks. `codes` has a word more than `windows`.
    #[inline(always)]
    pub fn narrow(&self, codes: &[u64], windows: &mut [u32]) {
        for first in (0..32).step_by(self.stride as usize) {
            let (shift, own) = (2 * (first + self.stride - 1), ((1 << self.stride) - 1) << first);
            for ((windows, &word), &next) in windows.iter_mut().zip(codes).zip(&codes[1..]) {
                let (word, bits) = self.place((word >> shift | next << (64 - shift)) ^ COMPLEMENT);
                *windows &= if bits & !self.words[word] == 0 { u32::MAX } else { !own };
            }
        }
    }

    /// The word, and the four bits of it, for the seed that is lowest in `letters`.
    #[inline(always)]
    fn place(&self, letters: u64) -> (usize, u64) {
        let product = (letters & ((1 << self.seed_bits) - 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = (product ^ product >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = [58, 52, 46, 40].into_iter().fold(0, |bits, at| bits | 1 << (hash >> at & 63));
        ((hash >> 20) as usize & (self.words.len() - 1), bits)
    }
}
