//! From letters to two-bit codes, and a bit for each letter that is not a base.

use std::ops::AddAssign;

use crate::engine::simd::{Simd, dispatch};

/// How many letters were bases, and how many of those G or C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Composition {
    /// A, C, G, T and U.
    pub acgt: u64,
    /// G and C.
    pub gc: u64,
}

impl Composition {
    /// Counts one letter at a time.
    pub fn of(letters: &[u8]) -> Self {
        let codes = || letters.iter().filter_map(|&letter| super::code(letter));
        Self {
            acgt: codes().count() as u64,
            gc: codes().filter(|code| code & 1 == 1).count() as u64,
        }
    }

    /// Adds the letters whose bits are set in `bases`. C and G are the `odd` codes.
    #[inline(always)]
    fn add_masks(&mut self, bases: u64, odd: u64) {
        self.acgt += u64::from(bases.count_ones());
        self.gc += u64::from((bases & odd).count_ones());
    }
}

impl AddAssign for Composition {
    fn add_assign(&mut self, other: Self) {
        self.acgt += other.acgt;
        self.gc += other.gc;
    }
}

/// Packs each 32 letters, of a multiple of 64, into a word of `codes` and one of `breaks`.
pub fn pack(simd: Simd, letters: &[u8], codes: &mut [u64], breaks: &mut [u32]) -> Composition {
    let words = letters.len() / 32;
    assert!(letters.len().is_multiple_of(64));
    dispatch!(simd, pack(letters, &mut codes[..words], &mut breaks[..words]))
}

/// By low nibble, the capital that is a base. Nothing equals the other entries once made capital.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const BASE_BY_NIBBLE: [u8; 16] = *b"-A-CTU-G--------";

mod portable {
    use super::Composition;
    use crate::engine::simd::{gather_bits, gather_pairs};

    pub fn pack(letters: &[u8], codes: &mut [u64], breaks: &mut [u32]) -> Composition {
        let mut composition = Composition::default();
        for ((chunk, codes), breaks) in letters.as_chunks::<32>().0.iter().zip(codes).zip(breaks) {
            let is_base = chunk.map(|letter| {
                u8::from(b"ACGTU".iter().fold(false, |any, &base| any | (letter & !0x20 == base)))
            });
            let (mut packed, mut bases, mut odd) = (0, 0, 0);
            for eighth in 0..4 {
                let word = u64::from_le_bytes(chunk.as_chunks().0[eighth]);
                packed |= gather_pairs(word >> 1) << (16 * eighth);
                bases |=
                    gather_bits(u64::from_le_bytes(is_base.as_chunks().0[eighth])) << (8 * eighth);
                odd |= gather_bits(word >> 1) << (8 * eighth);
            }
            (*codes, *breaks) = (packed, !bases as u32);
            composition.add_masks(bases, odd);
        }
        composition
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{BASE_BY_NIBBLE, Composition};
    use crate::engine::simd::prefetch_next_page;

    #[target_feature(enable = "avx2,popcnt")]
    pub fn pack(letters: &[u8], codes: &mut [u64], breaks: &mut [u32]) -> Composition {
        let mut composition = Composition::default();
        for ((chunk, codes), breaks) in letters.as_chunks::<32>().0.iter().zip(codes).zip(breaks) {
            let capitals = _mm256_andnot_si256(_mm256_set1_epi8(0x20), cast(*chunk));
            let expected = _mm256_shuffle_epi8(cast([BASE_BY_NIBBLE; 2]), capitals);
            let bases = _mm256_movemask_epi8(_mm256_cmpeq_epi8(capitals, expected)) as u32;
            let odd = _mm256_movemask_epi8(_mm256_slli_epi16::<6>(capitals)) as u32;

            let ones = _mm256_and_si256(_mm256_srli_epi16::<1>(capitals), _mm256_set1_epi8(3));
            let twos = _mm256_maddubs_epi16(ones, _mm256_set1_epi16(0x0401));
            let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(0x0010_0001));
            let halves: [u32; 8] = cast(_mm256_shuffle_epi8(fours, _mm256_set1_epi32(0x0c08_0400)));
            (*codes, *breaks) = (u64::from(halves[0]) | u64::from(halves[4]) << 32, !bases);
            composition.add_masks(bases.into(), odd.into());
            prefetch_next_page(codes);
            prefetch_next_page(breaks);
        }
        composition
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{BASE_BY_NIBBLE, Composition};
    use crate::engine::simd::prefetch_next_page;

    #[target_feature(enable = "avx512bw,popcnt")]
    pub fn pack(letters: &[u8], codes: &mut [u64], breaks: &mut [u32]) -> Composition {
        let mut composition = Composition::default();
        let words = codes.as_chunks_mut::<2>().0.iter_mut().zip(breaks.as_chunks_mut::<2>().0);
        for (chunk, (codes, breaks)) in letters.as_chunks::<64>().0.iter().zip(words) {
            let capitals = _mm512_andnot_si512(_mm512_set1_epi8(0x20), cast(*chunk));
            let expected = _mm512_shuffle_epi8(cast([BASE_BY_NIBBLE; 4]), capitals);
            let bases = _mm512_cmpeq_epi8_mask(capitals, expected);
            let odd = _mm512_test_epi8_mask(capitals, _mm512_set1_epi8(2));

            let ones = _mm512_and_si512(_mm512_srli_epi16::<1>(capitals), _mm512_set1_epi8(3));
            let twos = _mm512_maddubs_epi16(ones, _mm512_set1_epi16(0x0401));
            let fours = _mm512_madd_epi16(twos, _mm512_set1_epi32(0x0010_0001));
            (*codes, *breaks) = (cast(_mm512_cvtepi32_epi8(fours)), cast(!bases));
            composition.add_masks(bases, odd);
            prefetch_next_page(codes);
            prefetch_next_page(breaks);
        }
        composition
    }
}

#[cfg(target_arch = "aarch64")]
pub(super) mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{BASE_BY_NIBBLE, Composition};
    use crate::engine::simd::neon::mask;

    #[target_feature(enable = "neon")]
    pub fn pack(letters: &[u8], codes: &mut [u64], breaks: &mut [u32]) -> Composition {
        let mut composition = Composition::default();
        let words = codes.as_chunks_mut::<2>().0.iter_mut().zip(breaks.as_chunks_mut::<2>().0);
        for (chunk, (codes, breaks)) in letters.as_chunks::<64>().0.iter().zip(words) {
            let vectors: [uint8x16_t; 4] = cast(*chunk);
            let bases = mask(vectors.map(|letters| {
                let (capitals, expected) = capitals_and_entries(letters, BASE_BY_NIBBLE);
                vceqq_u8(capitals, expected)
            }));
            let odd = mask(vectors.map(|letters| vtstq_u8(letters, vdupq_n_u8(2))));
            let packed = four_to_a_byte(vectors.map(|letters| vshrq_n_u8::<1>(letters)));
            (*codes, *breaks) = (cast(packed), cast(!bases));
            composition.add_masks(bases, odd);
        }
        composition
    }

    /// The letters as capitals, and what `table` has for their low nibbles.
    #[inline]
    #[target_feature(enable = "neon")]
    pub fn capitals_and_entries(letters: uint8x16_t, table: [u8; 16]) -> (uint8x16_t, uint8x16_t) {
        let nibbles = vandq_u8(letters, vdupq_n_u8(15));
        (vbicq_u8(letters, vdupq_n_u8(0x20)), vqtbl1q_u8(cast(table), nibbles))
    }

    /// The lowest two bits of each byte, side by side.
    #[inline]
    #[target_feature(enable = "neon")]
    pub fn four_to_a_byte([a, b, c, d]: [uint8x16_t; 4]) -> uint8x16_t {
        let halve =
            |first, second| vsliq_n_u8::<2>(vuzp1q_u8(first, second), vuzp2q_u8(first, second));
        let (first, second) = (halve(a, b), halve(c, d));
        vsliq_n_u8::<4>(vuzp1q_u8(first, second), vuzp2q_u8(first, second))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sequence::code;

    #[test]
    fn every_byte_packs_as_its_code_at_every_place() {
        let letters: Vec<u8> = (0..257 * 64).map(|index| (index % 257) as u8).collect();
        for simd in Simd::available() {
            let (mut codes, mut breaks) = (vec![0; 514], vec![0; 514]);
            assert_eq!(pack(simd, &letters, &mut codes, &mut breaks), Composition::of(&letters));
            for (index, &letter) in letters.iter().enumerate() {
                let (word, place) = (index / 32, index % 32);
                let is_base = breaks[word] >> place & 1 == 0;
                let packed = is_base.then_some((codes[word] >> (2 * place) & 3) as u8);
                assert_eq!(packed, code(letter), "{simd:?} {letter} at {place}");
            }
        }
    }
}
