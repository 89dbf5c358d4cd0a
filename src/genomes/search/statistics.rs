//! What the counts of a pair say. `docs/ddl-search.md` gives the formulas.
//!
//! Ratios are `f32`, as in BBTools. Logarithms and powers come from `libm`, not from the system,
//! so that every machine prints the same digits.

use std::f64::consts::{LN_2, LN_10};

use super::{Alignment, Counts};
use crate::genomes::sketch::Scoring;

/// Fewer informative buckets than this are counted as this many, so that one or two lucky
/// matches do not read as identity.
const MIN_INFORMATIVE: u32 = 6;
/// The normal quantile of a 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// That of a bound which fails for one pair in three million.
const Z_OF_BOUND: f64 = 5.0;
/// Differences cluster, so real genomes have up to this many times as many as their k-mers suggest.
const MAX_CLUSTERING: f32 = 1.55;
/// Strains differ in their genes, and drafts lack some, so as little as this of the smaller genome may
/// have a counterpart.
const MIN_SHARED_SEQUENCE: f64 = 0.5;
/// Aligners differ by about this share of the differences, in what they take to be related.
const ALIGNER_ERROR: f64 = 0.06;

impl Alignment {
    /// Wilson's 95% interval for the share of differences, as identities, widened by how much aligners differ.
    pub fn ani_interval(&self) -> [f32; 2] {
        let [few, many] = wilson(self.differences as f64, self.columns() as f64, Z);
        [1.0 - many * (1.0 + ALIGNER_ERROR), 1.0 - few * (1.0 - ALIGNER_ERROR)]
            .map(|end| end.clamp(0.0, 1.0) as f32)
    }
}

impl Counts {
    /// The buckets won by a k-mer of the smaller set.
    fn informative(self) -> u32 {
        self.equal + self.lower.min(self.higher)
    }

    /// The share of the smaller set's k-mers that the larger has too.
    pub fn wkid(self) -> f32 {
        ratio(self.equal, self.informative().max(MIN_INFORMATIVE))
    }

    /// The share of the query's k-mers that the reference has too.
    pub fn query_containment(self) -> f32 {
        ratio(self.equal, self.equal + self.higher)
    }

    /// The share of the reference's k-mers that the query has too.
    pub fn reference_containment(self) -> f32 {
        ratio(self.equal, self.equal + self.lower)
    }

    /// Average nucleotide identity, from 0 to 1.
    pub fn ani(self, k: u8) -> f32 {
        identity(self.wkid().into(), k)
    }

    /// The highest [`wkid`](Self::wkid) that could have given these counts.
    pub(super) fn max_wkid(self) -> f64 {
        wilson(self.equal.into(), self.informative().into(), Z_OF_BOUND)[1]
    }

    /// The ANI if the larger genome has only this `completeness`, from 0 to 1.
    pub(super) fn ani_of_incomplete(self, k: u8, completeness: f64) -> f32 {
        identity((f64::from(self.wkid()) / completeness).min(1.0), k)
    }

    /// Where the ANI by alignment lies for 95% of real pairs, given the smaller genome's `kmers`.
    pub fn ani_interval(self, k: u8, kmers: u64) -> [f32; 2] {
        let [low, high] = self.sampling_interval(k, kmers);
        let low = 1.0 - MAX_CLUSTERING * (1.0 - identity(low, k));
        [low.max(0.0), identity((high / MIN_SHARED_SEQUENCE).min(1.0), k)]
    }

    /// Wilson's 95% interval for the shared part of the informative buckets. It is widened by the luck
    /// of where the differences fall among the smaller genome's `kmers`, and to hold
    /// [`wkid`](Self::wkid) where there are too few of those buckets.
    fn sampling_interval(self, k: u8, kmers: u64) -> [f64; 2] {
        let (q, n) = (f64::from(self.equal), f64::from(self.informative()));
        let scatter = scatter((q + 2.0) / (n + 4.0), k) / kmers.max(1) as f64;
        let [q, n] = [q, n].map(|buckets| buckets / (1.0 + n * scatter));
        let [low, high] = wilson(q, n, Z);
        [low.clamp(0.0, self.wkid().into()), high.min(1.0)]
    }

    /// What hits are ranked by: identity, weighed by the evidence for it.
    pub fn rank(self) -> f32 {
        self.wkid() * (self.equal as f32).sqrt()
    }

    /// The base-10 logarithm of how many unrelated `references` would match this well.
    pub fn log10_evalue(self, scoring: Scoring, references: usize) -> f64 {
        log10_evalue(self.equal, self.exposure(), scoring, references)
    }

    /// What the equal buckets of unrelated sets with these sizes are proportional to. The sizes
    /// stand as the buckets that each wins or ties, and a bucket ties most often when they are alike.
    pub(super) fn exposure(self) -> f64 {
        let [query, reference] = [self.higher, self.lower].map(|won| f64::from(won + self.equal));
        let both = (query + reference).max(1.0);
        query * reference / (both * both) * f64::from(self.lower + self.equal + self.higher)
    }
}

pub(super) fn log10_evalue(equal: u32, exposure: f64, scoring: Scoring, references: usize) -> f64 {
    let chance_matches = exposure / (2.0 * LN_2) / f64::from(1 << scoring.mantissa_bits());
    (libm::log(references as f64) + ln_poisson_tail(chance_matches, equal)) / LN_10
}

/// Wilson's interval for the share of `trials` that succeed, at the normal quantile `z`.
fn wilson(successes: f64, trials: f64, z: f64) -> [f64; 2] {
    let variance = successes * (trials - successes).max(0.0) / trials.max(f64::MIN_POSITIVE);
    let spread = z * (variance + z * z / 4.0).sqrt();
    [-spread, spread].map(|offset| (successes + z * z / 2.0 + offset) / (trials + z * z))
}

fn ratio(part: u32, whole: u32) -> f32 {
    part as f32 / whole.max(1) as f32
}

/// The identity at which this share of k-mers survives.
pub(super) fn identity(shared: f64, k: u8) -> f32 {
    libm::exp(libm::log(shared) / f64::from(k)) as f32
}

/// The variance of the `shared` part of a genome's k-mers, given the number of its differences, over
/// that of as many independent trials. The gaps between differences are taken as exponential, and
/// each keeps the k-mers that fit in it.
fn scatter(shared: f64, k: u8) -> f64 {
    let per_kmer = -libm::log(shared);
    let variance = 2.0 - shared * (1.0 + (1.0 + per_kmer) * (1.0 + per_kmer));
    f64::from(k) * variance.max(0.0) / (per_kmer * (1.0 - shared))
}

/// ln P(X >= count) for X ~ Poisson(mean), which stays finite where the probability would not.
fn ln_poisson_tail(mean: f64, count: u32) -> f64 {
    if count == 0 {
        return 0.0;
    }
    let count = f64::from(count);
    let (mut sum, mut term, mut next) = (1.0, 1.0, count);
    while term > sum * f64::EPSILON {
        next += 1.0;
        term *= mean / next;
        sum += term;
    }
    (count * libm::log(mean) - mean - libm::lgamma(count + 1.0) + libm::log(sum)).min(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(lower: u32, equal: u32, higher: u32) -> Counts {
        Counts { lower, equal, higher, both_empty: 2048 - lower - equal - higher }
    }

    #[test]
    fn ratios_are_those_that_bbtools_gives_for_two_helicobacters() {
        let pair = counts(723, 500, 825);
        let ratios =
            [pair.wkid(), pair.query_containment(), pair.reference_containment(), pair.ani(25)];
        assert_eq!(
            ratios.map(|ratio| format!("{ratio:.6}")),
            ["0.408831", "0.377358", "0.408831", "0.964854"]
        );
    }

    #[test]
    fn the_interval_is_wilsons_and_always_holds_the_estimate() {
        // The textbook interval for 5 of 10 is 0.2366 to 0.7634.
        assert_eq!(
            counts(5, 5, 900).sampling_interval(1, u64::MAX).map(|end| format!("{end:.4}")),
            ["0.2366", "0.7634"]
        );
        assert_eq!(counts(0, 0, 0).ani_interval(25, 0), [0.0, 1.0]);
        for (equal, unequal) in
            (0..40).flat_map(|equal| (0..40).map(move |unequal| (equal, unequal)))
        {
            let pair = counts(unequal, equal, 1000);
            let [low, high] = pair.ani_interval(25, 500);
            assert!(low <= pair.ani(25) && pair.ani(25) <= high && high <= 1.0, "{pair:?}");
        }
    }

    #[test]
    fn the_poisson_tail_matches_direct_sums_and_does_not_underflow() {
        for (mean, count) in [(0.18, 1), (0.18, 5), (3.0, 2), (90.0, 70), (90.0, 120)] {
            let probability =
                |x: u32| (1..=x).fold(f64::exp(-mean), |p, i| p * mean / f64::from(i));
            let tail: f64 = (count..400).map(probability).sum();
            assert!((ln_poisson_tail(mean, count) - tail.ln()).abs() < 1e-9);
        }
        assert!((-17_100.0..-17_000.0).contains(&ln_poisson_tail(0.18, 2048)));
    }

    #[test]
    fn one_match_of_a_tiny_genome_is_not_beyond_chance() {
        assert!(counts(0, 1, 2047).log10_evalue(Scoring::new(5), 100_000) > 1.0);
        assert_eq!(counts(0, 0, 0).log10_evalue(Scoring::new(5), 1), 0.0);
    }
}
