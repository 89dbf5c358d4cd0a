//! Rules pairs out from their [`planes`](super::planes), a block of each side at a time.
//!
//! A bucket cannot be equal if the query's is empty, or if the two differ in any low bit. A vector
//! holds one plane of 16 references, and meets the same word of a query in all its lanes.

use super::planes::{LANES, Plane, filter_bits};
use crate::engine::simd::{Simd, dispatch};

/// For each query, a bit for each reference from which it differs in at most `max_unequal`.
pub fn survivors(
    simd: Simd,
    queries: &[Plane],
    references: &[Plane],
    buckets: usize,
    max_unequal: u32,
) -> [u16; LANES] {
    let group_len = 1 + filter_bits(buckets);
    let groups = queries.chunks_exact(group_len).zip(references.chunks_exact(group_len));
    dispatch!(simd, survivors(groups, max_unequal))
}

/// The planes of the queries and of the references, for each group of buckets.
trait Groups<'a>: Iterator<Item = (&'a [Plane], &'a [Plane])> + Clone {}
impl<'a, T: Iterator<Item = (&'a [Plane], &'a [Plane])> + Clone> Groups<'a> for T {}

mod portable {
    use super::{Groups, LANES};

    pub fn survivors<'a>(groups: impl Groups<'a>, max_unequal: u32) -> [u16; LANES] {
        let mut unequal = [[0; LANES]; LANES];
        for (queries, references) in groups {
            let mut differs = queries[0].0.map(|empty| [empty; LANES]);
            // Two planes a pass halves the loads and stores. An odd one out is used twice.
            for (a, b) in queries[1..].chunks(2).zip(references[1..].chunks(2)) {
                let ([a0, a1], [b0, b1]) = ([a[0].0, a[a.len() - 1].0], [b[0].0, b[b.len() - 1].0]);
                for (query, differs) in differs.iter_mut().enumerate() {
                    for (lane, differs) in differs.iter_mut().enumerate() {
                        *differs |= (a0[query] ^ b0[lane]) | (a1[query] ^ b1[lane]);
                    }
                }
            }
            for (unequal, differs) in
                unequal.as_flattened_mut().iter_mut().zip(differs.as_flattened())
            {
                *unequal += differs.count_ones();
            }
        }
        unequal.map(|lanes| at_most(lanes, max_unequal))
    }

    /// A bit for each lane that holds at most `max`.
    #[inline]
    pub fn at_most(lanes: [u32; LANES], max: u32) -> u16 {
        lanes.iter().rfold(0, |bits, &own| bits << 1 | u16::from(own <= max))
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Groups, LANES};
    use crate::engine::simd::avx2::count_ones;

    /// As many as there are registers for.
    const QUERIES: usize = 4;

    #[target_feature(enable = "avx2")]
    pub fn survivors<'a>(groups: impl Groups<'a>, max_unequal: u32) -> [u16; LANES] {
        let splat = |word: u32| _mm256_set1_epi32(word as i32);
        let mut survivors = [0; LANES];
        for first in (0..LANES).step_by(QUERIES) {
            let mut unequal = [[splat(0); 2]; QUERIES];
            for (queries, references) in groups.clone() {
                let mut differs = [[splat(0); 2]; QUERIES];
                for (differs, &empty) in
                    differs.iter_mut().zip(&queries[0].0[first..first + QUERIES])
                {
                    *differs = [splat(empty); 2];
                }
                for (a, b) in queries[1..].iter().zip(&references[1..]) {
                    let halves: [__m256i; 2] = cast(b.0);
                    for (differs, &a) in differs.iter_mut().zip(&a.0[first..first + QUERIES]) {
                        for (differs, b) in differs.iter_mut().zip(halves) {
                            *differs = _mm256_or_si256(*differs, _mm256_xor_si256(splat(a), b));
                        }
                    }
                }
                for (unequal, &differs) in
                    unequal.as_flattened_mut().iter_mut().zip(differs.as_flattened())
                {
                    *unequal = _mm256_add_epi32(*unequal, count_ones(differs));
                }
            }
            let too_many =
                |unequal| _mm256_movemask_ps(cast(_mm256_cmpgt_epi32(unequal, splat(max_unequal))));
            for (survivors, [low, high]) in survivors[first..].iter_mut().zip(unequal) {
                *survivors = !(too_many(low) | too_many(high) << 8) as u16;
            }
        }
        survivors
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Groups, LANES};

    /// The truth table of `a | (b ^ c)`.
    const OR_XOR: i32 = 0xf0 | (0xcc ^ 0xaa);

    #[target_feature(enable = "avx512vpopcntdq")]
    pub fn survivors<'a>(groups: impl Groups<'a>, max_unequal: u32) -> [u16; LANES] {
        let splat = |word: u32| _mm512_set1_epi32(word as i32);
        let mut unequal = [splat(0); LANES];
        for (queries, references) in groups {
            let mut differs = [splat(0); LANES];
            for (differs, &empty) in differs.iter_mut().zip(&queries[0].0) {
                *differs = splat(empty);
            }
            for (a, b) in queries[1..].iter().zip(&references[1..]) {
                for (differs, &a) in differs.iter_mut().zip(&a.0) {
                    *differs = _mm512_ternarylogic_epi32::<OR_XOR>(*differs, cast(b.0), splat(a));
                }
            }
            for (unequal, differs) in unequal.iter_mut().zip(differs) {
                *unequal = _mm512_add_epi32(*unequal, _mm512_popcnt_epi32(differs));
            }
        }
        unequal.map(|unequal| _mm512_cmple_epu32_mask(unequal, splat(max_unequal)))
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{Groups, LANES};
    use crate::engine::simd::neon::count_ones;

    /// As many as there are registers for.
    const QUERIES: usize = 2;

    #[target_feature(enable = "neon")]
    pub fn survivors<'a>(groups: impl Groups<'a>, max_unequal: u32) -> [u16; LANES] {
        let mut unequal = [[vdupq_n_u32(0); 4]; LANES];
        for (first, unequal) in (0..).step_by(QUERIES).zip(unequal.as_chunks_mut::<QUERIES>().0) {
            for (queries, references) in groups.clone() {
                let mut differs = [[vdupq_n_u32(0); 4]; QUERIES];
                for (differs, &empty) in differs.iter_mut().zip(&queries[0].0[first..][..QUERIES]) {
                    *differs = [vdupq_n_u32(empty); 4];
                }
                for (a, b) in queries[1..].iter().zip(&references[1..]) {
                    let quarters: [uint32x4_t; 4] = cast(b.0);
                    for (differs, &a) in differs.iter_mut().zip(&a.0[first..][..QUERIES]) {
                        for (differs, b) in differs.iter_mut().zip(quarters) {
                            *differs = vorrq_u32(*differs, veorq_u32(vdupq_n_u32(a), b));
                        }
                    }
                }
                for (unequal, &differs) in
                    unequal.as_flattened_mut().iter_mut().zip(differs.as_flattened())
                {
                    *unequal = vaddq_u32(*unequal, count_ones(differs));
                }
            }
        }
        unequal.map(|quarters| super::portable::at_most(cast(quarters), max_unequal))
    }
}
