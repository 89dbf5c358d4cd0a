//! Scores, and what they say about the hashes behind them.
//!
//! A score is a hash written as a small float, inverted so that a smaller hash scores higher: E
//! bits for its leading zeros z, then the M = 16 - E bits after its leading one.

use std::ops::RangeInclusive;

/// The layout of a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scoring {
    exponent: u32,
}

/// A k-mer's place in the contest for its bucket: the higher score first, then the smaller hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u128);

impl Rank {
    /// After every k-mer, with a score of 0.
    pub const NONE: Self = Self(u128::MAX);

    pub fn score(self) -> u16 {
        !(self.0 >> 64) as u16
    }
}

/// This many distinct k-mers leave none of `buckets` empty, but for about one time in 400.
pub(super) fn kmers_to_fill(buckets: usize) -> f64 {
    (f64::from(buckets.ilog2()) * std::f64::consts::LN_2 + 6.0) * buckets as f64
}

impl Scoring {
    /// Scores with this many bits for the leading zeros.
    pub fn new(exponent: u8) -> Self {
        Self { exponent: exponent.into() }
    }

    /// M, the bits of a score that are as good as uniform.
    pub(crate) fn mantissa_bits(self) -> u32 {
        16 - self.exponent
    }

    /// Never 0, which marks an empty bucket. As in BBTools, z wraps around at 2^E.
    #[inline]
    pub fn score(self, hash: u64) -> u16 {
        let m = self.mantissa_bits();
        let z = hash.leading_zeros() & ((1 << self.exponent) - 1);
        let mantissa = (!hash).wrapping_shr((63 - m).wrapping_sub(z)) as u32 & ((1 << m) - 1);
        ((z << m | mantissa) as u16).max(1)
    }

    /// The score, and below it the next 16 bits that a longer mantissa would have.
    #[inline]
    pub(crate) fn wide_score(self, hash: u64) -> u32 {
        let z = hash.leading_zeros() & ((1 << self.exponent) - 1);
        let extra_bits = (!hash).rotate_left(z + 1 + self.mantissa_bits()) >> 48;
        u32::from(self.score(hash)) << 16 | extra_bits as u32
    }

    #[inline]
    pub(super) fn rank(self, hash: u64) -> Rank {
        Rank(u128::from(!self.score(hash)) << 64 | u128::from(hash))
    }

    /// No hash above the result scores as much as `score`.
    pub(crate) fn hash_limit_to_reach(self, score: u16) -> u64 {
        self.hash_limit(score.saturating_sub(1))
    }

    /// No hash above the result scores more than `floor`.
    pub(crate) fn hash_limit(self, floor: u16) -> u64 {
        if floor == 0 {
            return u64::MAX;
        }
        let m = self.mantissa_bits();
        let (z, mantissa) = (u32::from(floor) >> m, u64::from(floor) & ((1 << m) - 1));
        ((2 << m) - 1 - mantissa) << (63 - m).saturating_sub(z)
    }

    /// The hashes with this wide score or, without `extra_bits`, with this score. Those whose z has
    /// wrapped around are left out.
    pub(crate) fn hashes_of(self, score: u16, extra_bits: Option<u16>) -> RangeInclusive<u64> {
        let m = self.mantissa_bits();
        let mantissa = u64::from(score) << 16 | u64::from(extra_bits.unwrap_or(0));
        let highest = 1 << 63 | !(mantissa << (48 - m) >> 1);
        let known_bits = 1 + m + if extra_bits.is_some() { 16 } else { 0 };
        let lowest = highest & !(u64::MAX >> known_bits);
        let shifted = |hash: u64| hash.checked_shr(u32::from(score) >> m).unwrap_or(0);
        shifted(lowest)..=shifted(highest)
    }

    /// A score that every register reaches, but for about one time in 400, when `kmers` distinct
    /// k-mers fall into `buckets`.
    pub(crate) fn likely_floor(self, kmers: usize, buckets: usize) -> u16 {
        let share = kmers_to_fill(buckets) / kmers as f64;
        if share < 1.0 { self.score((share * u64::MAX as f64) as u64) } else { 0 }
    }

    /// The maximum-likelihood estimate of the number of distinct k-mers.
    pub fn cardinality(self, registers: &[u16]) -> u64 {
        // Several sums, so that they can share a vector. Their order is fixed, and so is the result.
        let mut sums = [0.0; 8];
        for chunk in registers.as_chunks::<8>().0 {
            for (sum, &register) in sums.iter_mut().zip(chunk) {
                *sum += if register == 0 { 1.0 } else { self.hash_fraction(register) };
            }
        }
        let filled = registers.iter().filter(|&&register| register != 0).count();
        (registers.len() as f64 * filled as f64 / sums.iter().sum::<f64>()).round() as u64
    }

    /// The middle of the hashes with this score, as a fraction of 2^64.
    fn hash_fraction(self, score: u16) -> f64 {
        // Inverted again and moved up, a score is the leading bits of an f64.
        let m = self.mantissa_bits();
        let leading_bits = (1023 << m) - 1 - u64::from(score);
        f64::from_bits((2 * leading_bits + 1) << (51 - m))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::genomes::sketch::EXPONENTS;

    #[test]
    fn scores_are_bbtools() {
        let hash = 0x1bca_1666_57ad_8fe7;
        assert_eq!([5, 6].map(|exponent| Scoring::new(exponent).score(hash)), [6682, 3341]);
        assert_eq!(Scoring::new(5).score(u64::MAX), 1);
    }

    #[test]
    fn no_hash_over_the_limit_beats_the_floor() {
        let mut rng = fastrand::Rng::with_seed(6);
        for scoring in EXPONENTS.map(Scoring::new) {
            for floor in 1..=u16::MAX {
                let limit = scoring.hash_limit(floor);
                let anywhere = (rng.u64(..) >> rng.u32(..64)).max(limit + 1);
                assert!(scoring.score(limit + 1) <= floor && scoring.score(anywhere) <= floor);
            }
        }
        let scoring = Scoring::new(5);
        assert_eq!(scoring.score(scoring.hash_limit(6682) - 1), 6683, "and the limit is tight");
    }

    #[test]
    fn a_score_gives_back_just_its_hashes() {
        let mut rng = fastrand::Rng::with_seed(8);
        for scoring in [5, 6, 8].map(Scoring::new) {
            for hash in (0..1000).map(|_| rng.u64(..) >> rng.u32(1..25)) {
                let wide = scoring.wide_score(hash);
                for (extra_bits, shift) in [(None, 16), (Some(wide as u16), 0)] {
                    let (lowest, highest) =
                        scoring.hashes_of((wide >> 16) as u16, extra_bits).into_inner();
                    let is_own = |other| scoring.wide_score(other) >> shift == wide >> shift;
                    let ends = [lowest - 1, lowest, highest, highest + 1];
                    assert_eq!(ends.map(is_own), [false, true, true, false]);
                }
            }
        }
    }

    #[test]
    fn cardinality_is_within_three_standard_errors() {
        let mut rng = fastrand::Rng::with_seed(7);
        let scoring = Scoring::new(5);
        for (buckets, kmers) in
            [(256, 0), (2048, 1), (256, 3000), (2048, 500), (8192, 20_000), (2048, 1_000_000)]
        {
            let mut registers = vec![0; buckets];
            for hash in (0..kmers).map(|_| rng.u64(..)) {
                let register = &mut registers[hash as usize % buckets];
                *register = scoring.score(hash).max(*register);
            }
            let error = scoring.cardinality(&registers).abs_diff(kmers) as f64;
            assert!(
                error <= 3.0 * kmers as f64 / (buckets as f64).sqrt(),
                "{kmers}: off by {error}"
            );
        }
    }
}
