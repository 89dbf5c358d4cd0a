//! Scanning eight words at a time.

use std::arch::x86_64::*;
use std::array;
use std::hint::black_box;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::{Hashes, Marks, Scanner, Step, lanes, load, mark};

/// The vectors of hashes in a whole step.
const VECTORS: usize = 32 * Scanner::STEP_WORDS / 8;

/// Most vectors have no hash under the limit. So all are stored unfinished, and only the few that
/// [`sift`] flags are looked at again.
#[target_feature(enable = "avx512bw,avx512dq,avx512vbmi,avx512vbmi2,bmi2,popcnt")]
pub fn scan(
    step: &Step,
    limit: u64,
    Hashes(hashes): &mut Hashes,
    mut marks: Option<&mut Marks>,
) -> usize {
    let windows = 32 * step.words.next_multiple_of(8);
    begin(step, cast_slice_mut(hashes));
    if step.multiplies_fast {
        mix(hashes, windows / 8, |x| _mm512_mullo_epi64(x, splat(265)));
    } else {
        // Given constants, the compiler makes the slower multiplication of these again.
        let [a, b] = black_box([3, 8]).map(|bits| splat(bits % 64));
        mix(hashes, windows / 8, |x| {
            _mm512_add_epi64(_mm512_add_epi64(x, _mm512_sllv_epi64(x, a)), _mm512_sllv_epi64(x, b))
        });
    }
    let mut masks = [0; VECTORS / 4];
    sift(cast_slice(&hashes[..windows]), limit, &mut masks);

    let mut count = 0;
    for (first, masks) in (0..).step_by(64).zip(masks.as_chunks::<16>().0) {
        let mut vectors = flagged_vectors(cast(*masks));
        while vectors != 0 {
            let vector = first + vectors.trailing_zeros() as usize;
            vectors &= vectors - 1;
            let unbroken = cast(lanes::<8>(&step.unbroken, vector / 32 * 8));
            let unbroken = _mm512_test_epi64_mask(unbroken, splat(1 << (vector % 32)));
            let all = finish(cast(hashes.as_chunks::<8>().0[vector]));
            let kept = _mm512_mask_cmple_epu64_mask(unbroken, all, splat(limit));
            if let Some(marks) = &mut marks {
                mark::<8>(marks, vector / 32 * 8, vector % 32, kept.into());
            }
            // This writes no further than the vector just read.
            let front: [u64; 8] = cast(_mm512_mask_compress_epi64(all, kept, all));
            hashes[count..count + 8].copy_from_slice(&front);
            count += kept.count_ones() as usize;
        }
    }
    count
}

/// The complement of the hash's first step, for every window.
#[target_feature(enable = "avx512vbmi2")]
fn begin(step: &Step, begun: &mut [__m512i]) {
    let (seed, spare_bits) = (splat(step.seed), splat((64 - 2 * u64::from(step.k)) % 64));
    // Broadcast from memory, these cost a load. From a counter they would take a vector port.
    let shifts: [u64; 32] = black_box(array::from_fn(|window| 2 * window as u64));
    let reverse = from_each_code(&step.reverse);
    for (word, block) in (0..step.words).step_by(8).zip(begun.as_chunks_mut::<32>().0) {
        let [high, low] = [word, word + 1].map(|word| cast(lanes::<8>(&step.forward, word)));
        for byte in 0..8 {
            for (code, reverse) in reverse.iter().enumerate() {
                let window = 4 * byte + code;
                let forward = _mm512_shldv_epi64(high, low, splat(shifts[window]));
                let reverse = load(cast_slice(reverse), 8 * word + byte);
                let kmer = _mm512_srlv_epi64(_mm512_max_epu64(forward, reverse), spare_bits);
                let x = _mm512_xor_si512(kmer, seed);
                block[window] = _mm512_sub_epi64(x, _mm512_slli_epi64::<21>(x));
            }
        }
    }
}

/// The reverse strand from each of a byte's four codes on, so that a load can do for a shift.
#[target_feature(enable = "avx512vbmi2")]
fn from_each_code(reverse: &[u64]) -> [[__m512i; Scanner::STEP_WORDS / 8 + 1]; 4] {
    array::from_fn(|code| {
        array::from_fn(|vector| {
            let [low, high] = [0, 1].map(|word| cast(lanes::<8>(reverse, 8 * vector + word)));
            _mm512_shrdv_epi64(low, high, splat(2 * code as u64))
        })
    })
}

/// The hash from where [`begin`] leaves it to where [`finish`] takes over. It is a pass of its own so
/// that a load can do for the shift by three bytes.
#[target_feature(enable = "avx512dq")]
fn mix(hashes: &mut [u64], vectors: usize, times_265: impl Fn(__m512i) -> __m512i) {
    const XOR_EITHER: i32 = 0xf0 ^ (0xcc | 0xaa);
    for vector in 0..VECTORS.min(vectors) {
        let [x, shifted] = [0, 3].map(|byte| load(cast_slice(hashes), 64 * vector + byte));
        // The complement cancels, but for the top 24 bits. There the load has the next lane's.
        let x = times_265(_mm512_ternarylogic_epi64::<XOR_EITHER>(x, shifted, splat(!0 << 40)));
        let x = _mm512_xor_si512(x, _mm512_srli_epi64::<14>(x));
        cast_slice_mut(hashes)[vector] = _mm512_mullo_epi64(x, splat(21));
    }
}

#[target_feature(enable = "avx512f")]
fn finish(x: __m512i) -> __m512i {
    let x = _mm512_xor_si512(x, _mm512_srli_epi64::<28>(x));
    _mm512_add_epi64(x, _mm512_slli_epi64::<31>(x))
}

/// For each four vectors, sets bit `4 * lane + vector` of a mask for every value that would
/// [`finish`] at or under `limit`, and for one in 8,000 more. It finishes only the top 16 bits, so
/// that the four share the work.
///
/// Those are the sum of bits 48.., of bits 17.. XOR bits 45.., and of a carry. With the carry and
/// the lowest three bits of the XOR taken for ones, that is up to 8 too much.
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
fn sift(mixed: &[[__m512i; 4]], limit: u64, masks: &mut [u32]) {
    // Given constants, the compiler picks half as many instructions again.
    let (high_halves, odd_words, known_bits) =
        black_box((0xf0f0_f0f0_f0f0_f0f0, 0xaaaa_aaaa, _mm512_set1_epi16(!7)));
    // Of each lane, 16 bits from `even` and 16 from `odd`: first of one vector, then of the other.
    let fields = |low, high, even: u8, odd: u8| {
        let starts = _mm512_set1_epi32(i32::from_le_bytes([even, even + 8, odd, odd + 8]));
        let low = _mm512_multishift_epi64_epi8(starts, low);
        _mm512_mask_multishift_epi64_epi8(low, high_halves, starts, high)
    };
    let bound = _mm512_set1_epi16(((limit >> 48) as u16).saturating_add(8) as i16);
    for (&[a, b, c, d], mask) in mixed.iter().zip(masks) {
        let (evens, odds) = (fields(a, c, 48, 17), fields(b, d, 17, 48));
        let tops = _mm512_mask_blend_epi16(odd_words, evens, odds);
        let middles = _mm512_shldi_epi32::<16>(odds, evens);
        let xor = _mm512_xor_si512(middles, _mm512_slli_epi16::<3>(tops));
        // Taking a complement away adds the carry too.
        let estimates = _mm512_sub_epi16(tops, _mm512_andnot_si512(xor, known_bits));
        *mask = _mm512_cmple_epu16_mask(estimates, bound);
    }
}

/// From sixteen masks of [`sift`], a bit for each of their vectors, in order.
#[target_feature(enable = "avx512f,bmi2")]
fn flagged_vectors(masks: __m512i) -> u64 {
    (0..4).fold(0, |vectors, vector| {
        let own = 0x1111_1111_1111_1111u64 << vector;
        let flagged = _mm512_test_epi32_mask(masks, _mm512_set1_epi32(own as i32));
        vectors | _pdep_u64(flagged.into(), own)
    })
}

#[target_feature(enable = "avx512f")]
fn splat(value: u64) -> __m512i {
    _mm512_set1_epi64(value as i64)
}
