//! Scanning two words at a time.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{Hashes, Marks, Step, lanes};

/// Most hashes are over the limit. So those of two words are put aside with a bit for each, and only
/// the wanted ones are looked at again.
#[target_feature(enable = "neon")]
pub fn scan(
    step: &Step,
    limit: u64,
    Hashes(hashes): &mut Hashes,
    mut marks: Option<&mut Marks>,
) -> usize {
    let (seed, limit) = (vdupq_n_u64(step.seed), vdupq_n_u64(limit));
    // A shift by a negative number goes right.
    let drop_spare_bits = vdupq_n_s64(2 * i64::from(step.k) - 64);
    let (mut all, mut count) = ([[0u64; 2]; 32], 0);
    for word in (0..step.words).step_by(2) {
        let load = |column, word| cast::<_, uint64x2_t>(lanes::<2>(column, word));
        let (mut f_high, mut f_low) = (load(&step.forward, word), load(&step.forward, word + 1));
        let (mut r_low, mut r_high) = (load(&step.reverse, word), load(&step.reverse, word + 1));
        let mut under = vdupq_n_u64(0);
        for stored in &mut all {
            let larger = vbslq_u64(vcgtq_u64(f_high, r_low), f_high, r_low);
            let hash = hash(veorq_u64(vshlq_u64(larger, drop_spare_bits), seed));
            (*stored, under) = (cast(hash), vsriq_n_u64::<1>(vcleq_u64(hash, limit), under));
            f_high = vsriq_n_u64::<62>(vshlq_n_u64::<2>(f_high), f_low);
            r_low = vsliq_n_u64::<62>(vshrq_n_u64::<2>(r_low), r_high);
            (f_low, r_high) = (vshlq_n_u64::<2>(f_low), vshrq_n_u64::<2>(r_high));
        }
        for (lane, under) in cast::<_, [u64; 2]>(under).into_iter().enumerate() {
            let mut kept = (under >> 32 & step.unbroken[word + lane]) as u32;
            if let Some(marks) = &mut marks {
                marks[word + lane] = kept;
            }
            while kept != 0 {
                hashes[count] = all[kept.trailing_zeros() as usize][lane];
                (count, kept) = (count + 1, kept & (kept - 1));
            }
        }
    }
    count
}

#[inline]
#[target_feature(enable = "neon")]
fn hash(x: uint64x2_t) -> uint64x2_t {
    let x = vaddq_u64(veorq_u64(x, vdupq_n_u64(!0)), vshlq_n_u64::<21>(x));
    let x = times(veorq_u64(x, vshrq_n_u64::<24>(x)), 265);
    let x = times(veorq_u64(x, vshrq_n_u64::<14>(x)), 21);
    let x = veorq_u64(x, vshrq_n_u64::<28>(x));
    vaddq_u64(x, vshlq_n_u64::<31>(x))
}

/// The whole product of the low half, and the low half of that of the high half.
#[inline]
#[target_feature(enable = "neon")]
fn times(x: uint64x2_t, factor: u32) -> uint64x2_t {
    let high = vmulq_u32(cast(x), cast([0, factor, 0, factor]));
    vmlal_n_u32(cast(high), vmovn_u64(x), factor)
}
