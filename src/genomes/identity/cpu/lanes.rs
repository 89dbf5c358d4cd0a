//! An [`Extension`] on each instruction set.

use super::extend::{Extension, Reach, gap_key};
use crate::engine::simd::{Simd, dispatch};
use crate::genomes::identity::rules::{MAX_GAP, SUSPECT_MISMATCHES};
use crate::sequence::planes::{Block, Word};

pub fn extend(simd: Simd, extension: &Extension) -> Reach {
    dispatch!(simd, extend(extension))
}

mod portable {
    use super::*;
    use crate::sequence::planes::{funnel, mismatches};

    pub fn extend(extension: &Extension) -> Reach {
        extension.run(similar_words, best_gap, best_split)
    }

    fn similar_words(blocks: [Block; 2], limit: u32) -> (u32, u32) {
        let word = |Block { planes, shift }: Block, at: usize| {
            planes.map(|plane| funnel(plane[at], plane[at + 1], shift))
        };
        let counts = (0..limit as usize)
            .map(|at| mismatches(word(blocks[0], at), word(blocks[1], at)).count_ones());
        counts
            .take_while(|&count| count < SUSPECT_MISMATCHES)
            .fold((0, 0), |(words, sum), count| (words + 1, sum + count))
    }

    fn best_gap(here: [Word; 2], next: [Word; 2]) -> u32 {
        let key = |gap, side: usize| {
            let shifted = [0, 1].map(|bit| funnel(here[side][bit], next[side][bit], gap));
            gap_key(mismatches(here[1 - side], shifted).count_ones(), gap, side == 0)
        };
        (1..MAX_GAP + 1).fold(u32::MAX, |least, gap| least.min(key(gap, 0)).min(key(gap, 1)))
    }

    fn best_split(before: u32, after: u32) -> u32 {
        let key = |split: u32| {
            (before & !(u32::MAX << split) | after & u32::MAX << split).count_ones() << 5 | split
        };
        (0..32).map(key).fold(u32::MAX, u32::min) & 31
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::*;
    use crate::engine::simd::avx2::count_ones;

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    pub fn extend(extension: &Extension) -> Reach {
        extension.run(
            #[inline(always)]
            |blocks, limit| similar_words(blocks, limit),
            #[inline(always)]
            |here, next| best_gap(here, next),
            #[inline(always)]
            |before, after| best_split(before, after),
        )
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn similar_words([a, b]: [Block; 2], limit: u32) -> (u32, u32) {
        let words = |Block { planes, shift }: Block, bit: usize, first: usize| {
            let load =
                |first: usize| pod_read_unaligned(cast_slice(&planes[bit][first..first + 8]));
            funnel(load(first), load(first + 1), splat(shift))
        };
        let counts = |first| {
            count_mismatches(
                [words(a, 0, first), words(a, 1, first)],
                [words(b, 0, first), words(b, 1, first)],
            )
        };
        // Sixteen counts in order, a byte each.
        let packed =
            _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi32(counts(0), counts(8)));
        let counts =
            _mm_packus_epi16(_mm256_castsi256_si128(packed), _mm256_extracti128_si256::<1>(packed));
        let suspect =
            _mm_movemask_epi8(_mm_cmpgt_epi8(counts, _mm_set1_epi8(SUSPECT_MISMATCHES as i8 - 1)));
        let words = (suspect | 1 << limit).trailing_zeros();
        let is_before = _mm_cmpgt_epi8(
            _mm_set1_epi8(words as i8),
            cast(std::array::from_fn::<u8, 16, _>(|lane| lane as u8)),
        );
        let sums: [u64; 2] =
            cast(_mm_sad_epu8(_mm_and_si128(counts, is_before), _mm_setzero_si128()));
        (words, (sums[0] + sums[1]) as u32)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn best_gap(here: [Word; 2], next: [Word; 2]) -> u32 {
        let keys = |first: u32, side: usize| {
            let shifted =
                |bit: usize| funnel(splat(here[side][bit]), splat(next[side][bit]), from(first));
            let counts = count_mismatches(
                [splat(here[1 - side][0]), splat(here[1 - side][1])],
                [shifted(0), shifted(1)],
            );
            let rest = _mm256_or_si256(
                _mm256_slli_epi32::<1>(from(first)),
                splat(gap_key(0, 0, side == 0)),
            );
            _mm256_or_si256(_mm256_slli_epi32::<6>(counts), rest)
        };
        least([keys(1, 0), keys(9, 0), keys(1, 1), keys(9, 1)])
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn best_split(before: u32, after: u32) -> u32 {
        let keys = |first: u32| {
            let changed = _mm256_and_si256(
                splat(before ^ after),
                _mm256_sllv_epi32(splat(u32::MAX), from(first)),
            );
            _mm256_or_si256(
                _mm256_slli_epi32::<5>(count_ones(_mm256_xor_si256(splat(before), changed))),
                from(first),
            )
        };
        least([keys(0), keys(8), keys(16), keys(24)]) & 31
    }

    /// The least of 32 keys of 16 bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn least([a, b, c, d]: [__m256i; 4]) -> u32 {
        let [low, high]: [__m128i; 2] =
            cast(_mm256_min_epu32(_mm256_min_epu32(a, b), _mm256_min_epu32(c, d)));
        _mm_extract_epi16::<0>(_mm_minpos_epu16(_mm_packus_epi32(low, high))) as u32
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn count_mismatches(a: [__m256i; 2], b: [__m256i; 2]) -> __m256i {
        count_ones(_mm256_or_si256(_mm256_xor_si256(a[0], b[0]), _mm256_xor_si256(a[1], b[1])))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn funnel(low: __m256i, high: __m256i, shifts: __m256i) -> __m256i {
        _mm256_or_si256(
            _mm256_srlv_epi32(low, shifts),
            _mm256_sllv_epi32(high, _mm256_sub_epi32(splat(32), shifts)),
        )
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn from(first: u32) -> __m256i {
        _mm256_add_epi32(splat(first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn splat(value: u32) -> __m256i {
        _mm256_set1_epi32(value as i32)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::*;

    #[target_feature(enable = "avx512bw,avx512vbmi2,avx512vpopcntdq,bmi1,bmi2,lzcnt,popcnt")]
    pub fn extend(extension: &Extension) -> Reach {
        extension.run(
            #[inline(always)]
            |blocks, limit| similar_words(blocks, limit),
            #[inline(always)]
            |here, next| best_gap(here, next),
            #[inline(always)]
            |before, after| best_split(before, after),
        )
    }

    #[inline]
    #[target_feature(enable = "avx512vbmi2,avx512vpopcntdq,bmi1,bmi2")]
    fn similar_words([a, b]: [Block; 2], limit: u32) -> (u32, u32) {
        let words = |Block { planes, shift }: Block, bit: usize| {
            let load =
                |first: usize| pod_read_unaligned(cast_slice(&planes[bit][first..first + 16]));
            _mm512_shrdv_epi32(load(0), load(1), splat(shift))
        };
        let counts = count_mismatches([words(a, 0), words(a, 1)], [words(b, 0), words(b, 1)]);
        let suspect = _mm512_cmpge_epu32_mask(counts, splat(SUSPECT_MISMATCHES));
        let words = (u32::from(suspect) | 1 << limit).trailing_zeros();
        let before = _mm512_maskz_cvtepi32_epi8(((1u32 << words) - 1) as u16, counts);
        let sums: [u64; 2] = cast(_mm_sad_epu8(before, _mm_setzero_si128()));
        (words, (sums[0] + sums[1]) as u32)
    }

    #[inline]
    #[target_feature(enable = "avx512vbmi2,avx512vpopcntdq")]
    fn best_gap(here: [Word; 2], next: [Word; 2]) -> u32 {
        let keys = |side: usize| {
            let shifted = |bit: usize| {
                _mm512_shrdv_epi32(splat(here[side][bit]), splat(next[side][bit]), from(1))
            };
            let counts = count_mismatches(
                [splat(here[1 - side][0]), splat(here[1 - side][1])],
                [shifted(0), shifted(1)],
            );
            let rest =
                _mm512_or_si512(_mm512_slli_epi32::<1>(from(1)), splat(gap_key(0, 0, side == 0)));
            _mm512_or_si512(_mm512_slli_epi32::<6>(counts), rest)
        };
        least([keys(0), keys(1)])
    }

    #[inline]
    #[target_feature(enable = "avx512vpopcntdq")]
    fn best_split(before: u32, after: u32) -> u32 {
        let keys = |first: u32| {
            let changed = _mm512_and_si512(
                splat(before ^ after),
                _mm512_sllv_epi32(splat(u32::MAX), from(first)),
            );
            _mm512_or_si512(
                _mm512_slli_epi32::<5>(_mm512_popcnt_epi32(_mm512_xor_si512(
                    splat(before),
                    changed,
                ))),
                from(first),
            )
        };
        least([keys(0), keys(16)]) & 31
    }

    /// The least of 32 keys of 16 bits.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn least([a, b]: [__m512i; 2]) -> u32 {
        let [low, high]: [__m128i; 2] = cast(_mm512_cvtepi32_epi16(_mm512_min_epu32(a, b)));
        _mm_extract_epi16::<0>(_mm_minpos_epu16(_mm_min_epu16(low, high))) as u32
    }

    #[inline]
    #[target_feature(enable = "avx512vpopcntdq")]
    fn count_mismatches(a: [__m512i; 2], b: [__m512i; 2]) -> __m512i {
        _mm512_popcnt_epi32(_mm512_or_si512(
            _mm512_xor_si512(a[0], b[0]),
            _mm512_xor_si512(a[1], b[1]),
        ))
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn from(first: u32) -> __m512i {
        _mm512_add_epi32(
            splat(first),
            _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
        )
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn splat(value: u32) -> __m512i {
        _mm512_set1_epi32(value as i32)
    }
}

/// The counts of sixteen words fit in one vector, a byte each.
#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;
    use std::array;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::*;

    #[target_feature(enable = "neon")]
    pub fn extend(extension: &Extension) -> Reach {
        extension.run(
            #[inline(always)]
            |blocks, limit| similar_words(blocks, limit),
            #[inline(always)]
            |here, next| best_gap(here, next),
            #[inline(always)]
            |before, after| best_split(before, after),
        )
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn similar_words([a, b]: [Block; 2], limit: u32) -> (u32, u32) {
        let words = |Block { planes, shift }: Block, bit: usize, first: usize| {
            let load =
                |first: usize| pod_read_unaligned(cast_slice(&planes[bit][first..first + 4]));
            funnel(load(first), load(first + 1), vdupq_n_s32(shift as i32))
        };
        let counts = count_ones(|first| {
            mismatches(|bit| veorq_u32(words(a, bit, first), words(b, bit, first)))
        });
        let is_suspect = vcgeq_u8(counts, vdupq_n_u8(SUSPECT_MISMATCHES as u8));
        let nibbles: u64 = cast(vshrn_n_u16::<4>(cast(is_suspect)));
        let words = limit.min(nibbles.trailing_zeros() / 4);
        let is_before = vcltq_u8(lane_numbers(), vdupq_n_u8(words as u8));
        (words, vaddlvq_u8(vandq_u8(counts, is_before)).into())
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn best_gap(here: [Word; 2], next: [Word; 2]) -> u32 {
        let key = |side: usize| {
            let (count, lane) = least(count_ones(|first| {
                mismatches(|bit| {
                    let (low, high) = (vdupq_n_u32(here[side][bit]), vdupq_n_u32(next[side][bit]));
                    veorq_u32(vdupq_n_u32(here[1 - side][bit]), funnel(low, high, from(first + 1)))
                })
            }));
            gap_key(count, lane + 1, side == 0)
        };
        key(0).min(key(1))
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn best_split(before: u32, after: u32) -> u32 {
        let best_from = |start: usize| {
            let (count, lane) = least(count_ones(|first| {
                let is_after = vshlq_u32(vdupq_n_u32(u32::MAX), from(start + first));
                vbslq_u32(is_after, vdupq_n_u32(after), vdupq_n_u32(before))
            }));
            count << 5 | (start as u32 + lane)
        };
        best_from(0).min(best_from(16)) & 31
    }

    /// The least count, and the first lane that has it.
    #[inline]
    #[target_feature(enable = "neon")]
    fn least(counts: uint8x16_t) -> (u32, u32) {
        let uint8x16x2_t(low, high) = vzipq_u8(lane_numbers(), counts);
        let key = u32::from(vminvq_u16(vminq_u16(cast(low), cast(high))));
        (key >> 8, key & 0xff)
    }

    /// The set bits of sixteen words. `words` gives the four from any on.
    #[inline]
    #[target_feature(enable = "neon")]
    fn count_ones(words: impl Fn(usize) -> uint32x4_t) -> uint8x16_t {
        let bytes = |first| vcntq_u8(cast(words(first)));
        vpaddq_u8(vpaddq_u8(bytes(0), bytes(4)), vpaddq_u8(bytes(8), bytes(12)))
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn mismatches(of_plane: impl Fn(usize) -> uint32x4_t) -> uint32x4_t {
        vorrq_u32(of_plane(0), of_plane(1))
    }

    /// A shift by a negative number goes right.
    #[inline]
    #[target_feature(enable = "neon")]
    fn funnel(low: uint32x4_t, high: uint32x4_t, shifts: int32x4_t) -> uint32x4_t {
        let rest = vsubq_s32(vdupq_n_s32(32), shifts);
        vorrq_u32(vshlq_u32(low, vnegq_s32(shifts)), vshlq_u32(high, rest))
    }

    #[inline]
    fn from(first: usize) -> int32x4_t {
        cast(array::from_fn::<i32, 4, _>(|lane| (first + lane) as i32))
    }

    #[inline]
    fn lane_numbers() -> uint8x16_t {
        cast(array::from_fn::<u8, 16, _>(|lane| lane as u8))
    }
}
