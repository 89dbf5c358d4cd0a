//! How the mates of a library lie to each other.

use std::fmt;
use std::ops::RangeInclusive;

use indicatif::HumanCount;

/// Mates that are further apart are never a proper pair.
pub const MAX_INSERT: i64 = 10_000;
/// Fewer pairs than this say too little.
const MIN_PAIRS: usize = 20;
/// Amplicons all have one length, and the next target may still have another.
const MIN_SPREAD: i64 = 40;
/// Proper pairs lie within this many interquartile ranges of the quartiles.
const SPREADS: i64 = 3;
/// An odd length always costs less than being no pair at all.
const MAX_LENGTH_COST: i64 = 10;

/// Where a read starts in the index's text, as it was sequenced, and in which direction it runs.
#[derive(Clone, Copy, Debug)]
pub struct ReadStart {
    pub position: i64,
    pub is_reverse: bool,
}

/// The four ways in which two mates can lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Orientation {
    /// They face each other, as in ordinary paired-end reads.
    Inward,
    /// They face away, as in mate-pair libraries.
    Outward,
    /// They are on one strand, and the first leads to the second.
    Forward,
    /// They are on one strand, and the second leads to the first.
    Backward,
}

/// The orientation and the lengths of a library's inserts.
#[derive(Clone, Debug, PartialEq)]
pub struct Inserts {
    orientation: Orientation,
    proper: RangeInclusive<i64>,
    /// The median and the interquartile range, if they were learned.
    usual: Option<(i64, i64)>,
}

impl ReadStart {
    /// Of a read of `len` bases whose strand, laid on the genome, begins at `left`.
    pub fn of(left: u64, len: usize, is_reverse: bool) -> Self {
        Self { position: left as i64 + if is_reverse { len as i64 } else { 0 }, is_reverse }
    }

    fn direction(self) -> i64 {
        if self.is_reverse { -1 } else { 1 }
    }
}

impl Orientation {
    const ALL: [Self; 4] = [Self::Inward, Self::Outward, Self::Forward, Self::Backward];

    /// That of two mates, and the length of their insert.
    fn of([first, second]: [ReadStart; 2]) -> (Self, i64) {
        let ahead = (second.position - first.position) * first.direction();
        let index = 2 * usize::from(first.is_reverse == second.is_reverse) + usize::from(ahead < 0);
        (Self::ALL[index], ahead.abs())
    }
}

/// Mates that face each other within 1,000 bases, at any length alike.
impl Default for Inserts {
    fn default() -> Self {
        Self { orientation: Orientation::Inward, proper: 1..=1000, usual: None }
    }
}

impl Inserts {
    /// From pairs whose mates both have a sure place on one contig. It is the default if they are too few,
    /// or if no orientation has more than half of them.
    pub(super) fn learn(pairs: &[[ReadStart; 2]]) -> Self {
        let lengths = |wanted: Orientation| {
            let inserts = pairs.iter().map(|&pair| Orientation::of(pair));
            let own = inserts.filter(|&(own, len)| own == wanted && len <= MAX_INSERT);
            (wanted, Vec::from_iter(own.map(|(_, len)| len)))
        };
        let all = Orientation::ALL.map(lengths);
        let near: usize = all.iter().map(|(_, lengths)| lengths.len()).sum();
        let is_usual = |lengths: &[i64]| lengths.len() >= MIN_PAIRS.max(near / 2 + 1);
        let Some((orientation, mut lengths)) = all.into_iter().find(|own| is_usual(&own.1)) else {
            return Self::default();
        };
        lengths.sort_unstable();
        let [low, median, high] = [1, 2, 3].map(|quarters| lengths[lengths.len() * quarters / 4]);
        let spread = (high - low).max(MIN_SPREAD);
        let proper = (low - SPREADS * spread).max(1)..=(high + SPREADS * spread).min(MAX_INSERT);
        Self { orientation, proper, usual: Some((median, spread)) }
    }

    /// The median length, unless too few pairs were placed to learn it.
    pub fn median(&self) -> Option<u64> {
        self.usual.map(|(median, _)| median as u64)
    }

    /// The points that the length of a proper pair costs, or none if these mates are not one.
    #[inline]
    pub(super) fn cost(&self, mates: [ReadStart; 2]) -> Option<i32> {
        let (orientation, len) = Orientation::of(mates);
        // A normal density, at a point for each factor of four: 0.36 z², where the spread is 1.35 deviations.
        let cost = |(median, spread): (i64, i64)| 2 * (len - median).pow(2) / (3 * spread.pow(2));
        (orientation == self.orientation && self.proper.contains(&len))
            .then(|| self.usual.map_or(0, cost).min(MAX_LENGTH_COST) as i32)
    }

    /// Where mate 0 or 1 starts if the insert is the shortest, the usual and the longest, given the `other`.
    pub(super) fn expect(&self, mate: usize, other: ReadStart) -> [ReadStart; 3] {
        use Orientation::*;
        let (is_opposite, ahead) = match (self.orientation, mate) {
            (Inward, _) => (true, 1),
            (Outward, _) => (true, -1),
            (Forward, 1) | (Backward, 0) => (false, 1),
            (Forward | Backward, _) => (false, -1),
        };
        let (&shortest, &longest) = (self.proper.start(), self.proper.end());
        let usual = self.usual.map_or(shortest.midpoint(longest), |(median, _)| median);
        [shortest, usual, longest].map(|len| ReadStart {
            position: other.position + ahead * other.direction() * len,
            is_reverse: other.is_reverse != is_opposite,
        })
    }
}

impl fmt::Display for Inserts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [shortest, longest] =
            [self.proper.start(), self.proper.end()].map(|&len| HumanCount(len as u64));
        let orientation = match self.orientation {
            Orientation::Inward => "facing inward",
            Orientation::Outward => "facing outward",
            Orientation::Forward | Orientation::Backward => "on one strand",
        };
        write!(formatter, "{shortest} to {longest} bases, {orientation}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(first_is_reverse: bool, second_is_reverse: bool, distance: i64) -> [ReadStart; 2] {
        [(50_000, first_is_reverse), (50_000 + distance, second_is_reverse)]
            .map(|(position, is_reverse)| ReadStart { position, is_reverse })
    }

    #[test]
    fn each_orientation_is_learned_from_either_strand_and_says_where_a_mate_lies() {
        for (orientation, is_opposite, ahead) in [
            (Orientation::Inward, true, 1),
            (Orientation::Outward, true, -1),
            (Orientation::Forward, false, 1),
            (Orientation::Backward, false, -1),
        ] {
            let either = |len: i64| {
                [pair(false, is_opposite, ahead * len), pair(true, !is_opposite, -ahead * len)]
            };
            let inserts = Inserts::learn(&Vec::from_iter((2000..2400).flat_map(either)));
            assert_eq!((inserts.orientation, inserts.proper.clone()), (orientation, 1500..=2900));
            for mates in either(2200) {
                assert_eq!(inserts.cost(mates), Some(0));
                for mate in 0..2 {
                    let [_, usual, _] = inserts.expect(mate, mates[1 - mate]);
                    assert_eq!(format!("{usual:?}"), format!("{:?}", mates[mate]));
                }
            }
            let costs = [1499, 1500, 2600].map(|len| inserts.cost(either(len)[0]));
            assert_eq!(costs, [None, Some(8), Some(2)]);
            assert_eq!(inserts.cost(either(-2200)[0]), None);
        }
    }

    #[test]
    fn few_far_or_disorderly_pairs_teach_nothing() {
        let few = [pair(false, true, 300); MIN_PAIRS - 1];
        let far = [pair(false, true, MAX_INSERT + 1); 100];
        let disorderly = [pair(false, true, 300), pair(false, false, 300)].repeat(100);
        for pairs in [&few[..], &far, &disorderly] {
            assert_eq!(Inserts::learn(pairs), Inserts::default());
        }
    }
}
