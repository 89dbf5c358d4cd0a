//! Scanning four words at a time.

use std::arch::x86_64::*;
use std::array;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::{Hashes, Marks, Scanner, Step, lanes, load, mark};

/// The shuffle that turns two lanes from big-endian to little-endian, or back.
const SWAP_BYTES: [u8; 16] = [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8];

/// A strand from each of a byte's four codes on, so that a load can do for a funnel shift.
type Strand = [[__m256i; Scanner::STEP_WORDS / 4 + 1]; 4];

/// For each set of four lanes, the permutation that moves them to the front.
const COMPRESS: [[u32; 8]; 16] = {
    let mut table = [[0; 8]; 16];
    let mut index = 0;
    while index < 64 {
        let (set, lane): (usize, _) = (index / 4, index as u32 % 4);
        let place = (set & ((1 << lane) - 1)).count_ones() as usize;
        (table[set][2 * place], table[set][2 * place + 1]) = (2 * lane, 2 * lane + 1);
        index += 1;
    }
    table
};

/// Most vectors have no hash under the limit. So all are stored, and only the groups of four that may
/// have one are looked at again.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn scan(
    step: &Step,
    limit: u64,
    Hashes(hashes): &mut Hashes,
    marks: Option<&mut Marks>,
) -> usize {
    let (seed, spare_bits) = (splat(step.seed), splat((64 - 2 * u64::from(step.k)) % 64));
    let swap = |x| _mm256_shuffle_epi8(x, cast([SWAP_BYTES; 2]));
    let (left, right) =
        (|x, bits| _mm256_sllv_epi64(x, splat(bits)), |x, bits| _mm256_srlv_epi64(x, splat(bits)));
    let forward = from_each_code(&step.forward, |own, next, bits| {
        swap(_mm256_or_si256(left(own, bits), right(next, 64 - bits)))
    });
    let reverse = from_each_code(&step.reverse, |own, next, bits| {
        _mm256_or_si256(right(own, bits), left(next, 64 - bits))
    });

    let mut flagged = 0u128;
    let (groups, _) = cast_slice_mut::<_, __m256i>(hashes).as_chunks_mut::<4>();
    for (word, groups) in (0..step.words).step_by(4).zip(groups.as_chunks_mut::<8>().0) {
        // In two halves: one loop would be a chain too long for the core to overlap.
        for (byte, group) in groups.iter_mut().enumerate() {
            for (code, begun) in group.iter_mut().enumerate() {
                let load = |strand: &Strand| load(cast_slice(&strand[code]), 8 * word + byte);
                let forward = _mm256_srlv_epi64(swap(load(&forward)), spare_bits);
                let reverse = _mm256_srlv_epi64(load(&reverse), spare_bits);
                // There is no maximum of 64-bit integers, but those under 2^62 order as doubles do.
                let kmer = cast(_mm256_max_pd(cast(forward), cast(reverse)));
                *begun = begin(_mm256_xor_si256(kmer, seed));
            }
        }
        let mut flags = 0u8;
        for (byte, group) in groups.iter_mut().enumerate() {
            group.iter_mut().for_each(|hash| *hash = finish(*hash));
            flags |= u8::from(may_reach(*group, limit)) << byte;
        }
        flagged |= u128::from(flags) << (2 * word);
    }
    keep(step, flagged, limit, hashes, marks)
}

/// `join` gets each word, the next, and the bits to pass over.
#[target_feature(enable = "avx2")]
fn from_each_code(words: &[u64], join: impl Fn(__m256i, __m256i, u64) -> __m256i) -> Strand {
    array::from_fn(|code| {
        array::from_fn(|vector| {
            let [own, next] = [0, 1].map(|word| cast(lanes::<4>(words, 4 * vector + word)));
            join(own, next, 2 * code as u64)
        })
    })
}

/// Whether the high half of any hash is at or under that of `limit`.
#[target_feature(enable = "avx2")]
fn may_reach([a, b, c, d]: [__m256i; 4], limit: u64) -> bool {
    let least = _mm256_min_epu32(_mm256_min_epu32(a, b), _mm256_min_epu32(c, d));
    let reaches = _mm256_cmpeq_epi32(_mm256_min_epu32(least, splat(limit)), least);
    _mm256_movemask_pd(cast(reaches)) != 0
}

/// Moves the wanted hashes of the `flagged` groups to the front, and counts them.
#[target_feature(enable = "avx2,bmi1,popcnt")]
fn keep(
    step: &Step,
    mut flagged: u128,
    limit: u64,
    hashes: &mut [u64],
    mut marks: Option<&mut Marks>,
) -> usize {
    // There is only a signed comparison, so hashes are compared with their top bit flipped.
    let (sign, limit, mut count) = (splat(1 << 63), splat(limit ^ 1 << 63), 0);
    while flagged != 0 {
        let group = flagged.trailing_zeros() as usize;
        flagged &= flagged - 1;
        let unbroken = cast(lanes::<4>(&step.unbroken, group / 8 * 4));
        for vector in 4 * group..4 * group + 4 {
            let all = cast(lanes::<4>(hashes, 4 * vector));
            let over = _mm256_cmpgt_epi64(_mm256_xor_si256(all, sign), limit);
            let unbroken = _mm256_sllv_epi64(unbroken, splat(63 - vector as u64 % 32));
            let kept = _mm256_movemask_pd(cast(_mm256_andnot_si256(over, unbroken))) as usize;
            if let Some(marks) = &mut marks {
                mark::<4>(marks, group / 8 * 4, vector % 32, kept as u32);
            }
            // This writes no further than the vector just read.
            let front: [u64; 4] = cast(_mm256_permutevar8x32_epi32(all, cast(COMPRESS[kept & 15])));
            hashes[count..count + 4].copy_from_slice(&front);
            count += kept.count_ones() as usize;
        }
    }
    count
}

/// The first half of the hash.
#[target_feature(enable = "avx2")]
fn begin(x: __m256i) -> __m256i {
    let x = _mm256_add_epi64(_mm256_xor_si256(x, splat(!0)), _mm256_slli_epi64::<21>(x));
    times(_mm256_xor_si256(x, _mm256_srli_epi64::<24>(x)), 265)
}

#[target_feature(enable = "avx2")]
fn finish(x: __m256i) -> __m256i {
    let x = times(_mm256_xor_si256(x, _mm256_srli_epi64::<14>(x)), 21);
    let x = _mm256_xor_si256(x, _mm256_srli_epi64::<28>(x));
    _mm256_add_epi64(x, _mm256_slli_epi64::<31>(x))
}

/// The whole product of the low half, and the low half of that of the high half.
#[target_feature(enable = "avx2")]
fn times(x: __m256i, factor: u64) -> __m256i {
    _mm256_add_epi64(_mm256_mul_epu32(x, splat(factor)), _mm256_mullo_epi32(x, splat(factor << 32)))
}

#[target_feature(enable = "avx")]
fn splat(value: u64) -> __m256i {
    _mm256_set1_epi64x(value as i64)
}
