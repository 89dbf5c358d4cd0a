//! A Bloom filter of seeds' keys, with two bits of one word for each. Most look-ups end here, in a core's
//! own cache.

use crate::engine::simd::{Simd, dispatch};
use crate::genomes::identity::seeds::NO_SEED;

/// At least this many, with which about one absent key in 50 gets past.
const BITS_PER_CELL: usize = 10;
const BIT_MIXER: u32 = 0x9e37_79b1;

#[derive(Default)]
pub struct Filter {
    /// There is one for each value of a key shifted right by `shift`.
    words: Vec<u32>,
    shift: u32,
}

impl Filter {
    /// Becomes the filter of these keys.
    #[inline(always)]
    pub fn set(&mut self, keys: [&[u32]; 2]) {
        let count =
            (BITS_PER_CELL * (keys[0].len() + keys[1].len()) / 32).next_power_of_two().max(2);
        self.shift = 32 - count.ilog2();
        self.words.clear();
        self.words.resize(count, 0);
        let (words, shift) = (&mut self.words[..], self.shift);
        for keys in keys {
            for &key in keys {
                words[(key >> shift) as usize] |= bits(key);
            }
        }
    }

    /// The index of the first of `keys` that it may have. It has to have been set.
    #[inline(always)]
    pub fn first_hit(&self, keys: &[u32], simd: Simd) -> Option<usize> {
        dispatch!(simd, first_hit(self, keys))
    }
}

#[inline(always)]
fn bits(key: u32) -> u32 {
    let mixed = key.wrapping_mul(BIT_MIXER);
    1 << (mixed >> 27) | 1 << (mixed >> 22 & 31)
}

mod portable {
    use super::*;

    #[inline(always)]
    pub fn first_hit(Filter { words, shift }: &Filter, keys: &[u32]) -> Option<usize> {
        // One test for both, since whether a cell has a seed is a toss-up.
        let misses =
            |key: u32| bits(key) & !words[(key >> shift) as usize] | u32::from(key == NO_SEED);
        keys.iter().position(|&key| misses(key) == 0)
    }
}

/// Many processors with AVX2 gather no faster than they load.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::*;

    #[inline]
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub fn first_hit(filter: &Filter, keys: &[u32]) -> Option<usize> {
        portable::first_hit(filter, keys)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::*;

    #[inline]
    #[target_feature(enable = "avx512f,bmi1,bmi2")]
    pub fn first_hit(Filter { words, shift }: &Filter, keys: &[u32]) -> Option<usize> {
        assert!(((u32::MAX >> shift) as usize) < words.len());
        let splat = |value: u32| _mm512_set1_epi32(value as i32);
        for (number, own) in keys.chunks(16).enumerate() {
            // SAFETY: only the lanes of `own` are read.
            let own = unsafe {
                _mm512_maskz_loadu_epi32(((1u32 << own.len()) - 1) as u16, own.as_ptr().cast())
            };
            let (is_seed, indexes) =
                (_mm512_test_epi32_mask(own, own), _mm512_srlv_epi32(own, splat(*shift)));
            // SAFETY: any shifted key is an index of `words`, as asserted.
            let found = unsafe {
                _mm512_mask_i32gather_epi32::<4>(splat(0), is_seed, indexes, words.as_ptr().cast())
            };
            let mixed = _mm512_mullo_epi32(own, splat(BIT_MIXER));
            let [a, b] = [_mm512_srli_epi32::<27>(mixed), _mm512_srli_epi32::<22>(mixed)];
            let both = _mm512_and_si512(_mm512_rorv_epi32(found, a), _mm512_rorv_epi32(found, b));
            if let hits @ 1.. = _mm512_test_epi32_mask(both, splat(1)) {
                return Some(16 * number + hits.trailing_zeros() as usize);
            }
        }
        None
    }
}

// NEON cannot gather.
#[cfg(target_arch = "aarch64")]
use portable as neon;
