//! Arrays of numbers that take only the bits that a genome's positions need.

use rayon::prelude::*;

use super::super::codes;

/// So many numbers of any width fill whole words.
const PACKED_AT_ONCE: usize = 64 * 64;

/// Numbers of `bits` bits each, end to end, and then a spare word.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub words: &'a [u64],
    pub bits: usize,
}

impl Numbers<'_> {
    /// The words that `count` numbers take.
    pub fn words_for(count: usize, bits: usize) -> usize {
        (count * bits).div_ceil(64) + 1
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> u64 {
        codes::bits_from(self.words, index * self.bits) & (u64::MAX >> (64 - self.bits))
    }

    #[inline(always)]
    pub fn prefetch(self, index: usize) {
        prefetch(self.words, index * self.bits / 64);
        prefetch(self.words, (index + 1) * self.bits / 64 + 1);
    }

    /// The words of the array that holds `number(0)`, `number(1)` and so on.
    pub fn pack(count: usize, bits: usize, number: impl Fn(usize) -> u64 + Sync) -> Vec<u64> {
        let mut words = vec![0; Self::words_for(count, bits)];
        words.par_chunks_mut(PACKED_AT_ONCE / 64 * bits).enumerate().for_each(|(piece, words)| {
            let first = piece * PACKED_AT_ONCE;
            let (mut pending, mut bit) = (0, 0);
            for index in first..count.min(first + PACKED_AT_ONCE) {
                let both = u128::from(number(index)) << (bit % 64) | u128::from(pending);
                words[bit / 64] = both as u64;
                pending = if bit % 64 + bits >= 64 { (both >> 64) as u64 } else { both as u64 };
                bit += bits;
            }
            if bit % 64 > 0 {
                words[bit / 64] = pending;
            }
        });
        words
    }
}

/// Starts to bring `items[index]` into the cache. It need not exist.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    crate::engine::simd::prefetch(items.as_ptr().wrapping_add(index));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in 1..=40 {
            let count =
                [rng.usize(..200), PACKED_AT_ONCE, rng.usize(..3 * PACKED_AT_ONCE)][bits % 3];
            let numbers = Vec::from_iter((0..count).map(|_| rng.u64(..1 << bits)));
            let words = Numbers::pack(count, bits, |index| numbers[index]);
            let packed = Numbers { words: &words, bits };
            assert_eq!(Vec::from_iter((0..numbers.len()).map(|i| packed.get(i))), numbers);
        }
    }
}
