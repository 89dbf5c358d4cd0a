//! How much of a reference the sample's genome has, and how deeply that was read.
//!
//! Shallow reads miss k-mers that the genome has, and deep ones have errors that spell k-mers which it
//! lacks. The counts of the reference's cells tell the depth, and so how far to allow for either.

use super::background::{Background, MAX_UNMIXED};
use super::counts::Cell;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;
/// In deep reads, a k-mer that is this many times rarer than the others is taken for an error.
const ERROR_RARITY: usize = 8;

/// The share of the reference's k-mers that the genome has, read or not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub shared: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// How often each of those k-mers was read, on average.
    pub depth: f64,
}

/// The cells of a reference's registers. Equal ones are kept once.
pub struct Evidence<'a> {
    groups: Vec<Group<'a>>,
    containment: f64,
    weight: f64,
    /// The registers that would find their cell empty if the sample lacked their k-mer.
    informative: f64,
}

struct Group<'a> {
    background: &'a Background,
    count: u16,
    registers: f64,
    /// Of each. It is the inverse of the variance that the level's occupancy has.
    weight: f64,
}

#[derive(Clone, Copy)]
struct Mean {
    value: f64,
    variance: f64,
}

impl Estimate {
    /// What a sample says of a reference of which it shows nothing.
    pub const NOTHING: Self = Self { shared: 0.0, interval: [0.0, 1.0], depth: 0.0 };
}

impl<'a> Evidence<'a> {
    /// `containment` is that of these cells, and above 0.
    pub fn new(
        mut cells: Vec<Cell>,
        backgrounds: &'a [Option<Background>],
        containment: f64,
    ) -> Self {
        cells.sort_unstable();
        let group = |equal: &[Cell]| {
            let background = backgrounds[usize::from(equal[0].level)].as_ref()?;
            let weight = background.empty() / (1.0 - (1.0 - containment) * background.empty());
            Some(Group { background, count: equal[0].count, registers: equal.len() as f64, weight })
        };
        let groups = Vec::from_iter(cells.chunk_by(Cell::eq).filter_map(group));
        let weight = groups.iter().map(|group| group.registers * group.weight).sum();
        let informative =
            groups.iter().map(|group| group.registers * group.background.empty()).sum();
        Self { groups, containment, weight, informative }
    }

    /// Only reads, which fall at random, have missed any k-mers.
    pub fn estimate(&self, are_reads: bool) -> Estimate {
        // Not the median, since most of a distant relative's k-mers that were seen may be errors.
        let typical = self.count_reached_by(self.containment / 3.0);
        match typical {
            MAX_UNMIXED.. if are_reads => self.of_those_seen((typical / ERROR_RARITY).max(2)),
            _ if are_reads => self.with_the_unseen(typical + 1),
            _ => self.of_those_seen(1),
        }
    }

    /// Takes the k-mers that were seen `least` times for all that the genome has.
    fn of_those_seen(&self, least: usize) -> Estimate {
        let shared = self.seen_at_least(least);
        let median = self.count_reached_by(shared.value / 2.0).max(least);
        let [more, fewer] = [median, median + 1].map(|times| self.seen_at_least(times).value);
        let within = if more > fewer { (more - shared.value / 2.0) / (more - fewer) } else { 0.5 };
        self.settle(shared, median as f64 - 0.5 + within.clamp(0.0, 1.0))
    }

    /// Adds the k-mers that were missed. Under Poisson's law with mean m, those seen t times are
    /// m / t as many as those seen t - 1 times. That gives m from the counts up to `most`, whatever
    /// repeats and other genomes add above them, and then the unseen from those seen once.
    fn with_the_unseen(&self, most: usize) -> Estimate {
        let once = |chance: &Background, count| chance.seen_exactly(1, count);
        let lower = |chance: &Background, count| -> f64 {
            (1..most).map(|times| chance.seen_exactly(times, count)).sum()
        };
        let upper = |chance: &Background, count| -> f64 {
            (2..=most).map(|times| times as f64 * chance.seen_exactly(times, count)).sum()
        };
        let [x_once, x_lower] = [self.mean(once), self.mean(lower)].map(|mean| mean.value.max(0.0));
        // Dividing by a noisy number gives too much. As in Chao's estimator, it is raised by about
        // one k-mer seen twice.
        let (Mean { value, variance }, one_more) =
            (self.mean(upper), square(2.0 / self.informative));
        let x_upper = (value + (square(value) + 4.0 * variance.max(one_more)).sqrt()) / 2.0;
        let (rarity, unseen) = (x_lower / x_upper, x_once * x_lower / x_upper);

        // The variance comes from the first-order (delta) approximation.
        let tangent = self.mean(|chance, count| {
            let slopes = x_once * lower(chance, count) - unseen * upper(chance, count);
            chance.seen_at_least(1, count) + rarity * once(chance, count) + slopes / x_upper
        });
        let variance = tangent.variance + one_more * square(unseen / x_upper);
        let shared = Mean { value: self.containment + unseen, variance };
        // Reads that were cut from a genome end to end, as in a test, seem to have missed far more
        // k-mers than there are.
        if rarity == 0.0 || shared.interval()[0] > 2.0 {
            return self.of_those_seen(1);
        }
        // At a lower depth, fewer k-mers would have been seen.
        self.settle(shared, rarity.recip().max(-libm::log1p(-self.containment.min(0.5))))
    }

    fn settle(&self, Mean { value, variance }: Mean, depth: f64) -> Estimate {
        // If no register of n differs from the rest, up to 3 in n still may.
        let min_variance = square(3.0 / Z / self.informative);
        let value = value.max(f64::MIN_POSITIVE);
        let [low, high] = Mean { value, variance: variance + min_variance }.interval();
        let interval = [low / value.max(1.0), high.min(1.0)];
        Estimate { shared: value.min(1.0), interval, depth }
    }

    /// The highest count that this share of the reference's k-mers reaches, or 1.
    fn count_reached_by(&self, share: f64) -> usize {
        let highest = self.groups.iter().map(|group| usize::from(group.count)).max().unwrap_or(1);
        let (mut reached, mut beyond) = (1, highest + 1);
        while reached + 1 < beyond {
            match reached.midpoint(beyond) {
                middle if self.seen_at_least(middle).value >= share => reached = middle,
                middle => beyond = middle,
            }
        }
        reached
    }

    fn seen_at_least(&self, times: usize) -> Mean {
        self.mean(|chance, count| chance.seen_at_least(times, count))
    }

    /// The weighted mean over the registers.
    fn mean(&self, of_cell: impl Fn(&Background, u16) -> f64) -> Mean {
        let values =
            Vec::from_iter(self.groups.iter().map(|group| of_cell(group.background, group.count)));
        let terms = || self.groups.iter().zip(&values);
        let value = terms().map(|(group, own)| group.registers * group.weight * own).sum::<f64>()
            / self.weight;
        let scatter = |(group, own): (&Group, &f64)| {
            group.registers * square(group.weight * (own - value) / self.weight)
        };
        Mean { value, variance: terms().map(scatter).sum() }
    }
}

impl Mean {
    /// Even in the inverse of the square root, as suits a quotient of small counts.
    fn interval(self) -> [f64; 2] {
        let spread = Z * self.variance.sqrt() / self.value / 2.0;
        [1.0 + spread, (1.0 - spread).max(0.0)].map(|root| self.value / square(root))
    }
}

/// `powi` may round differently from one machine to the next.
fn square(x: f64) -> f64 {
    x * x
}
