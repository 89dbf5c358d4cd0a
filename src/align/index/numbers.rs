//! Arrays of numbers that take only the bits that a genome's positions need.

use super::super::codes;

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
        super::prefetch(self.words, index * self.bits / 64);
        super::prefetch(self.words, (index + 1) * self.bits / 64 + 1);
    }

    /// The words of the array that holds `numbers`.
    pub fn pack(mut numbers: impl Iterator<Item = u64>, bits: usize) -> impl Iterator<Item = u64> {
        let (mut pending, mut filled) = (0u128, 0);
        let words = std::iter::from_fn(move || {
            while filled < 64
                && let Some(number) = numbers.next()
            {
                pending |= u128::from(number) << filled;
                filled += bits;
            }
            let word = (filled > 0).then_some(pending as u64);
            (pending, filled) = (pending >> 64, filled.saturating_sub(64));
            word
        });
        words.chain([0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in 1..=40 {
            let numbers = Vec::from_iter((0..rng.usize(..200)).map(|_| rng.u64(..1 << bits)));
            let words = Vec::from_iter(Numbers::pack(numbers.iter().copied(), bits));
            assert_eq!(words.len(), Numbers::words_for(numbers.len(), bits));
            let packed = Numbers { words: &words, bits };
            assert_eq!(Vec::from_iter((0..numbers.len()).map(|i| packed.get(i))), numbers);
        }
    }
}
