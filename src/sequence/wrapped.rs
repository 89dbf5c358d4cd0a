//! Packs FASTA text in one pass, for as long as it is plain bases in lines of one width.
//!
//! That is nearly all of a genome. Knowing where the line feeds stand, a vector of letters is a blend
//! of loads, which takes a third of the instructions of dropping them first and packing afterwards.

use super::Composition;
use crate::engine::simd::{Simd, dispatch};

/// Letters are taken in groups of four vectors, so of at most this many.
pub const GROUP: usize = 256;

/// Packs groups of letters from the start of `text` into `codes`. Returns the bytes that they took
/// and their composition, in which all letters are bases. It may stop anywhere, and the portable
/// path takes nothing.
pub fn pack(simd: Simd, text: &[u8], codes: &mut [u64]) -> (usize, Composition) {
    dispatch!(simd, pack(text, codes))
}

mod portable {
    pub fn pack(_: &[u8], _: &mut [u64]) -> (usize, super::Composition) {
        Default::default()
    }
}

/// What the vector paths share.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod lines {
    use bytemuck::{Pod, bytes_of, cast_slice_mut};

    use crate::engine::simd::prefetch_next_page;
    use crate::sequence::code;

    const MIN_WIDTH: usize = 16;
    /// A longer line is taken to have no end.
    const MAX_WIDTH: usize = 512;

    /// By a byte's low bits, what to XOR it with: one of `bases` gives its code, and all else more than 3.
    pub const fn keys<const LOWS: usize>(bases: &[u8]) -> [u8; LOWS] {
        let (mut keys, mut index) = ([0; LOWS], 0);
        while index < LOWS {
            keys[index] = !index as u8;
            index += 1;
        }
        let mut bases = bases;
        while let [base, rest @ ..] = bases {
            keys[*base as usize % LOWS] = *base ^ code(*base).unwrap();
            bases = rest;
        }
        keys
    }

    /// Fills `codes` with what `squeeze` makes of each four vectors of letters, until it fails. Returns
    /// the bytes and the letters taken. `splice` gives so many bytes of one vector, and the rest of another.
    #[inline(always)]
    pub fn pack<Vector: Pod>(
        text: &[u8],
        codes: &mut [u64],
        splice: impl Fn(usize, Vector, Vector) -> Vector,
        mut squeeze: impl FnMut([Vector; 4]) -> Option<Vector>,
    ) -> (usize, u64) {
        let line = |start: usize| {
            let near = &text[start.min(text.len())..text.len().min(start + MAX_WIDTH)];
            memchr::memchr(b'\n', near).unwrap_or(u32::MAX as usize)
        };
        let mut line_end = line(0);
        let (width, lanes) = (line(line_end + 1).max(MIN_WIDTH), size_of::<Vector>());
        // SAFETY: a group is begun only if all its bytes are there, and its loads lie within those.
        let load = |at: usize| unsafe { text.as_ptr().add(at).cast::<Vector>().read_unaligned() };

        let (mut consumed, mut letters) = (0, 0);
        'groups: for words in codes.chunks_exact_mut(lanes / 8) {
            if text.len() - consumed < 4 * lanes + 4 * lanes / MIN_WIDTH {
                break;
            }
            let (mut at, mut group) = (consumed, [Vector::zeroed(); 4]);
            for vector in &mut group {
                prefetch_next_page(&text[at]);
                *vector = load(at);
                while line_end - at < lanes {
                    if text[line_end] != b'\n' {
                        break 'groups;
                    }
                    *vector = splice(line_end - at, *vector, load(at + 1));
                    (at, line_end) = (at + 1, line_end + width + 1);
                }
                at += lanes;
            }
            let Some(packed) = squeeze(group) else { break };
            cast_slice_mut(words).copy_from_slice(bytes_of(&packed));
            prefetch_next_page(&words[0]);
            (consumed, letters) = (at, letters + 4 * lanes as u64);
        }
        (consumed, letters)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::array;

    use bytemuck::cast;

    use super::{Composition, lines};

    const KEYS: [u8; 16] = lines::keys(b"ACGTU");

    #[target_feature(enable = "avx2,popcnt")]
    pub fn pack(text: &[u8], codes: &mut [u64]) -> (usize, Composition) {
        let splice = |count: usize, first, second| {
            let places: [u8; 32] = array::from_fn(|place| place as u8);
            let is_first = _mm256_cmpgt_epi8(_mm256_set1_epi8(count as i8), cast(places));
            _mm256_blendv_epi8(second, first, is_first)
        };
        let mut gc = 0;
        let (consumed, acgt) = lines::pack(text, codes, splice, |letters| {
            let group = letters.map(|letters| {
                let capitals = _mm256_andnot_si256(_mm256_set1_epi8(0x20), letters);
                _mm256_xor_si256(capitals, _mm256_shuffle_epi8(cast([KEYS; 2]), capitals))
            });
            let all = group.into_iter().reduce(|a, b| _mm256_or_si256(a, b))?;
            if _mm256_testz_si256(all, _mm256_set1_epi8(!3)) == 0 {
                return None;
            }
            let packed = four_to_a_byte(group);
            let odd_codes: [u64; 4] = cast(_mm256_and_si256(packed, _mm256_set1_epi8(0x55)));
            gc += odd_codes.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
            Some(packed)
        });
        (consumed, Composition { acgt, gc })
    }

    #[target_feature(enable = "avx2")]
    fn four_to_a_byte([a, b, c, d]: [__m256i; 4]) -> __m256i {
        let halve = |first, second, weights| {
            let join = |bytes| _mm256_maddubs_epi16(bytes, _mm256_set1_epi16(weights));
            _mm256_packus_epi16(join(first), join(second))
        };
        let packed = halve(halve(a, b, 0x0401), halve(c, d, 0x0401), 0x1001);
        // Each 128 bits now hold four bytes of each vector.
        _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;
    use std::array;

    use bytemuck::cast;

    use super::{Composition, lines};

    const KEYS: [u8; 64] = lines::keys(b"ACGTUacgtu");

    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vpopcntdq,bmi2")]
    pub fn pack(text: &[u8], codes: &mut [u64]) -> (usize, Composition) {
        let splice =
            |count, first, second| _mm512_mask_blend_epi8(u64::MAX << count, first, second);
        let mut gc = _mm512_setzero_si512();
        let (consumed, acgt) = lines::pack(text, codes, splice, |letters| {
            let group = letters.map(|letters| {
                _mm512_xor_si512(letters, _mm512_permutexvar_epi8(letters, cast(KEYS)))
            });
            let all = group.into_iter().reduce(|a, b| _mm512_or_si512(a, b))?;
            if _mm512_test_epi8_mask(all, _mm512_set1_epi8(!3)) != 0 {
                return None;
            }
            let packed = four_to_a_byte(group);
            let odd_codes = _mm512_and_si512(packed, _mm512_set1_epi8(0x55));
            gc = _mm512_add_epi64(gc, _mm512_popcnt_epi64(odd_codes));
            Some(packed)
        });
        (consumed, Composition { acgt, gc: _mm512_reduce_add_epi64(gc) as u64 })
    }

    #[target_feature(enable = "avx512bw")]
    fn four_to_a_byte([a, b, c, d]: [__m512i; 4]) -> __m512i {
        let halve = |first, second, weights| {
            let join = |bytes| _mm512_maddubs_epi16(bytes, _mm512_set1_epi16(weights));
            _mm512_packus_epi16(join(first), join(second))
        };
        let packed = halve(halve(a, b, 0x0401), halve(c, d, 0x0401), 0x1001);
        // Each 128 bits now hold four bytes of each vector.
        let order: [u32; 16] = array::from_fn(|place| (place % 4 * 4 + place / 4) as u32);
        _mm512_permutexvar_epi32(cast(order), packed)
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;
    use std::array;

    use bytemuck::cast;

    use super::{Composition, lines};
    use crate::sequence::pack::neon::{capitals_and_entries, four_to_a_byte};

    const KEYS: [u8; 16] = lines::keys(b"ACGTU");

    #[target_feature(enable = "neon")]
    pub fn pack(text: &[u8], codes: &mut [u64]) -> (usize, Composition) {
        let splice = |count: usize, first, second| {
            let places: [u8; 16] = array::from_fn(|place| place as u8);
            vbslq_u8(vcgtq_u8(vdupq_n_u8(count as u8), cast(places)), first, second)
        };
        let mut gc = 0;
        let (consumed, acgt) = lines::pack(text, codes, splice, |letters| {
            let group = letters.map(|letters| {
                let (capitals, keys) = capitals_and_entries(letters, KEYS);
                veorq_u8(capitals, keys)
            });
            if vmaxvq_u8(group.into_iter().reduce(|a, b| vorrq_u8(a, b))?) > 3 {
                return None;
            }
            let packed = four_to_a_byte(group);
            gc += u64::from(vaddvq_u8(vcntq_u8(vandq_u8(packed, vdupq_n_u8(0x55)))));
            Some(packed)
        });
        (consumed, Composition { acgt, gc })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sequence::code;

    #[test]
    fn what_is_taken_is_bases_and_line_feeds_and_only_a_stray_byte_ends_it_early() {
        let mut rng = fastrand::Rng::with_seed(8);
        for (stray, width) in (0..=255).cycle().zip((1..200).chain([5000]).cycle()).take(2000) {
            let (column, mut text) = (rng.usize(..=width), Vec::new());
            for place in column..column + 3000 {
                let is_line_end = place % (width + 1) == width;
                text.push(if is_line_end { b'\n' } else { b"ACGTUacgtu"[rng.usize(..10)] });
            }
            let (at, room) = (rng.usize(..text.len()), rng.usize(..120));
            text[at] = stray;

            for simd in Simd::available() {
                let mut codes = vec![0; room];
                let (consumed, composition) = pack(simd, &text, &mut codes);
                let mut letters = text[..consumed].to_vec();
                letters.retain(|&byte| byte != b'\n');
                assert_eq!(composition, Composition::of(&letters));
                assert_eq!(composition.acgt, letters.len() as u64);
                for (index, &letter) in letters.iter().enumerate() {
                    let packed = codes[index / 32] >> (2 * (index % 32)) & 3;
                    assert_eq!(Some(packed as u8), code(letter), "{stray} at {at}, width {width}");
                }
                if simd.name() != "portable" && (16..200).contains(&width) && at > 2 * width + 1 {
                    assert!(consumed + 300 > at.min(32 * room), "{stray} at {at}, width {width}");
                }
            }
        }
    }
}
