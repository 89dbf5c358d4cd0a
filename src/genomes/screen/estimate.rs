//! How much of a reference the sample's genome has, by the counts, and how often that was read.
//!
//! Shallow reads miss k-mers that the genome has, and deep ones have errors that spell k-mers which it
//! lacks. The counts of the reference's cells tell the depth, and so how far to allow for either.

use std::ops::RangeInclusive;

use super::evidence::{Evidence, Group, Mean, square};
use super::lookup::Lookup;
use super::sample::Sample;
use super::sighting::PLACES;

/// The normal quantile of a 95% interval.
pub const Z: f64 = 1.96;
/// With this many fragments on a strand of the typical k-mer, next to none was missed.
const DEEP_FRAGMENTS: usize = 6;
/// With more, too many fragments share their places to be counted.
const MAX_FRAGMENTS: usize = 12;
/// In deep reads, a k-mer that is this many times rarer than the others is taken for an error.
const ERROR_RARITY: usize = 8;
/// One that is this many times more frequent is also in a plasmid, or in another genome.
const OUTLIER_EXCESS: usize = 5;
const UNEVEN_OUTLIER_EXCESS: usize = 25;
/// Uneven coverage is taken to hide at most this many times the k-mers that even coverage would.
const MAX_UNEVENNESS: f64 = 16.0;
/// It is told only from this many overlaps of three reads, and only if this share of the k-mers was read. Fewer
/// may be genes that several other genomes have, each at its own depth.
const MIN_TRIPLES: f64 = 8.0;
const MIN_UNEVEN_CONTAINMENT: f64 = 0.1;
/// With fewer overlaps between reads, the counts only show that the depth is low.
const MIN_OVERLAPS: f64 = 3.0;

/// The share of the reference's k-mers that the genome has, read or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// It can exceed 1 by chance, and so can the high end of its interval.
    pub shared: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// What it could be, if the counts show that the coverage is uneven.
    pub if_uneven: f64,
    /// Whether the counts show the depth.
    pub is_measured: bool,
    /// The share that was read at all.
    pub containment: f64,
    /// The counts of the genome's own k-mers. Lower ones are errors, and higher ones outliers.
    pub counts: RangeInclusive<u16>,
    /// The share of the reference's k-mers with such counts, and the share of outliers.
    pub usual: f64,
    pub outliers: f64,
    /// The sum of those counts, for each of the reference's k-mers.
    pub reads: f64,
    /// The same without duplicates, unless there are too many reads to tell those.
    pub fragments: Option<f64>,
}

struct Estimator<'a> {
    evidence: Evidence<'a>,
    /// How many of the k-mers that were looked up share a read, and so their fate.
    clustering: f64,
}

impl Estimate {
    /// What a sample says of a reference of which it shows nothing.
    const NOTHING: Self = Self {
        shared: 0.0,
        interval: [0.0, 1.0],
        if_uneven: 0.0,
        is_measured: false,
        containment: 0.0,
        counts: 1..=1,
        usual: 0.0,
        outliers: 0.0,
        reads: 0.0,
        fragments: None,
    };

    pub fn new(lookup: &Lookup, sample: &Sample) -> Self {
        let evidence = Evidence::new(lookup, &sample.chance);
        // Two reads that overlap share half their length, and a k-mer is likelier in a long overlap.
        let neighbours = 2.0 / 3.0 * sample.size.windows_per_record() * lookup.density;
        let clustering = 1.0 + if sample.are_reads { neighbours } else { 0.0 };
        match evidence.containment > 0.0 {
            true => Estimator { evidence, clustering }.estimate(sample.are_reads),
            false => Self::NOTHING,
        }
    }
}

impl Estimator<'_> {
    fn estimate(&self, are_reads: bool) -> Estimate {
        let Self { evidence, .. } = self;
        // Not the median, since most of a distant relative's k-mers that were seen may be errors.
        let typical = evidence.count_reached_by(evidence.containment / 3.0);
        let is_typical = |&least: &usize| self.on_a_strand(least) >= self.on_a_strand(1) / 3.0;
        let typical_fragments = (2..=PLACES).take_while(is_typical).last().unwrap_or(1);
        let is_deep = are_reads && typical_fragments >= DEEP_FRAGMENTS;
        let least = if is_deep { (typical / ERROR_RARITY).max(2) } else { 1 };
        let if_uneven = self.if_uneven().filter(|_| are_reads);
        let excess = if if_uneven.is_some() { UNEVEN_OUTLIER_EXCESS } else { OUTLIER_EXCESS };
        let most = (excess * (typical + 1)).min(u16::MAX.into());
        let has_room = typical_fragments <= MAX_FRAGMENTS && if_uneven.is_none();

        let seen = evidence.read_at_least(least);
        let (shared, mut is_measured) = match are_reads && !is_deep {
            true => self.with_the_unseen(typical_fragments + 1),
            false => (seen, true),
        };
        let (mut shared, mut interval) =
            self.interval(Mean { value: shared.value.max(seen.value), ..shared });
        // Reads that were cut from a genome end to end, as in a test, seem to have missed far more
        // k-mers than there are.
        if interval[0] * shared.max(1.0) > 2.0 {
            (shared, interval) = self.interval(seen);
            (interval[1], is_measured) = (f64::INFINITY, false);
        }
        let outliers = evidence.read_at_least(most + 1).value.max(0.0);
        let usual = |times: usize| evidence.read_at_least(times).value - outliers;
        let reads = (least - 1) as f64 * usual(least) + (least..=most).map(usual).sum::<f64>();
        Estimate {
            shared,
            interval,
            if_uneven: if_uneven.unwrap_or(0.0),
            is_measured,
            containment: evidence.containment,
            counts: least as u16..=most as u16,
            usual: usual(least).max(0.0),
            outliers,
            reads: reads.max(0.0),
            fragments: has_room.then(|| self.fragments(typical_fragments)),
        }
    }

    /// The share of the k-mers with `least` fragments or more on a given strand.
    fn on_a_strand(&self, least: usize) -> f64 {
        self.evidence.mean(|group, own| group.at_least(least, own)).value
    }

    /// The fragments for each of the reference's k-mers, outliers left out.
    fn fragments(&self, typical: usize) -> f64 {
        let most = OUTLIER_EXCESS * typical + 2;
        let outliers = if most < PLACES { self.on_a_strand(most + 1) } else { 0.0 };
        // It takes this many more, on average, to reach one more place.
        let more = |taken: usize| PLACES as f64 / (PLACES - taken) as f64;
        let steps = (0..most.min(PLACES))
            .map(|taken| more(taken) * (self.on_a_strand(taken + 1) - outliers));
        (2.0 * steps.sum::<f64>()).max(0.0)
    }

    /// Adds the k-mers that one strand has missed, and says whether the depth could be measured.
    ///
    /// Each of its P places is taken with some odds, so the k-mers with t places are odds (P - t + 1) / t as many
    /// as those with t - 1. That gives the odds from the numbers up to `most`, whatever other genomes add
    /// above them, and then the unseen from those seen once.
    fn with_the_unseen(&self, most: usize) -> (Mean, bool) {
        let Self { evidence, clustering } = self;
        let once = |group: &Group, own| group.exactly(1, own);
        let lower = |group: &Group, own| -> f64 {
            (1..most).map(|t| (PLACES - t) as f64 / PLACES as f64 * group.exactly(t, own)).sum()
        };
        let upper = |group: &Group, own| -> f64 {
            (2..=most).map(|t| t as f64 * group.exactly(t, own)).sum()
        };
        let [x_once, x_lower] =
            [evidence.mean(once), evidence.mean(lower)].map(|mean| mean.value.max(0.0));
        // Dividing by a noisy number gives too much. As in Chao's estimator, it is raised by about one overlap.
        let (Mean { value, variance }, overlap) =
            (evidence.mean(upper), clustering / evidence.informative);
        let x_upper = (value
            + (square(value) + 4.0 * (clustering * variance).max(square(overlap))).sqrt())
            / 2.0;
        let (rarity, unseen) = (x_lower / x_upper, x_once * x_lower / x_upper);

        // The variance comes from the first-order (delta) approximation.
        let tangent = evidence.mean(|group, own| {
            let slopes = (x_once * lower(group, own) - unseen * upper(group, own)) / x_upper;
            group.at_least(1, own) + rarity * once(group, own) + slopes
        });
        let variance = tangent.variance + square(overlap * unseen / x_upper) / clustering;
        (Mean { value: self.on_a_strand(1) + unseen, variance }, value >= MIN_OVERLAPS * overlap)
    }

    /// The k-mers seen and unseen under the negative binomial law, if the counts plainly are not Poisson's.
    ///
    /// Under that law, the odds that the k-mers with t - 1 and t places give rise in a line with t.
    fn if_uneven(&self) -> Option<f64> {
        let Self { evidence, clustering } = self;
        let [once, twice, thrice] =
            [1, 2, 3].map(|t| evidence.mean(|group, own| group.exactly(t, own)));
        let has_enough =
            |mean: Mean| 2.0 * mean.value * evidence.informative >= MIN_TRIPLES * clustering;
        if evidence.containment < MIN_UNEVEN_CONTAINMENT
            || ![once, twice, thrice].into_iter().all(has_enough)
        {
            return None;
        }
        let odds = |t: usize, fewer: Mean, more: Mean| {
            t as f64 * more.value / (PLACES - t + 1) as f64 / fewer.value
        };
        let relative = |mean: Mean| clustering * mean.variance / square(mean.value);
        let doubt =
            libm::exp(Z * (relative(once) + 4.0 * relative(twice) + relative(thrice)).sqrt());
        let (second, third) = (odds(2, once, twice), odds(3, twice, thrice));
        let first = (2.0 * second - third).max(second / MAX_UNEVENNESS);
        (third > doubt * second).then(|| self.on_a_strand(1) + once.value / PLACES as f64 / first)
    }

    /// The value, and its interval. That is even in the inverse of the square root, as suits a quotient of
    /// small counts. Its low end falls with a value that is over 1.
    fn interval(&self, Mean { value, variance }: Mean) -> (f64, [f64; 2]) {
        // If no cell of n differs from the rest, up to 3 in n still may.
        let variance = self.clustering * variance + square(3.0 / Z / self.evidence.informative);
        let value = value.max(f64::MIN_POSITIVE);
        let spread = Z * variance.sqrt() / value / 2.0;
        let [low, high] = [1.0 + spread, (1.0 - spread).max(0.0)].map(|root| value / square(root));
        (value, [low / value.max(1.0), high])
    }
}
