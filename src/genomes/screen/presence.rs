//! Whether more of a reference's cells are occupied than chance explains.
//!
//! If the sample has a share c of the reference's k-mers, a register of a level with a share q of empty
//! cells finds its own empty with the chance (1 - c) q.

use super::background::Background;

/// Enough to settle c to the digits that are printed.
const BISECTIONS: usize = 32;

/// A reference's registers in one level.
pub struct Tally<'a> {
    pub background: &'a Background,
    pub registers: u32,
    /// Those whose cells are occupied.
    pub found: u32,
}

/// The likeliest c, and the evidence for it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Presence {
    pub containment: f64,
    /// The natural logarithm of its likelihood over that of 0. Chance reaches x at most once in e^x.
    pub evidence: f64,
}

impl<'a> Tally<'a> {
    /// From the registers missed and found in each level. Leaves out the levels with none.
    pub fn by_level(counts: Vec<[u32; 2]>, backgrounds: &'a [Option<Background>]) -> Vec<Self> {
        let tally = |(background, [missed, found]): (&'a Option<Background>, [u32; 2])| {
            Some(Self { background: background.as_ref()?, registers: missed + found, found })
        };
        backgrounds
            .iter()
            .zip(counts)
            .filter_map(tally)
            .filter(|tally| tally.registers > 0)
            .collect()
    }
}

impl Presence {
    pub fn new(tallies: &[Tally]) -> Self {
        let missed =
            f64::from(tallies.iter().map(|tally| tally.registers - tally.found).sum::<u32>());
        let found = || {
            let some = tallies.iter().filter(|tally| tally.found > 0);
            some.map(|Tally { background, found, .. }| {
                (f64::from(*found), background.empty() / background.occupied())
            })
        };
        let is_rising = |c: f64| {
            let gain: f64 = found().map(|(found, odds)| found * odds / (1.0 + c * odds)).sum();
            gain * (1.0 - c) > missed
        };
        if !is_rising(0.0) {
            return Self::default();
        }
        let halve = |[low, high]: [f64; 2], _| match is_rising(low.midpoint(high)) {
            true => [low.midpoint(high), high],
            false => [low, low.midpoint(high)],
        };
        let [containment, _] = (0..BISECTIONS).fold([0.0, 1.0], halve);
        let gain: f64 = found().map(|(found, odds)| found * libm::log1p(containment * odds)).sum();
        Self { containment, evidence: (gain + missed * libm::log1p(-containment)).max(0.0) }
    }

    /// The evidence that there would be if the sample had all the k-mers.
    pub fn max_evidence(tallies: &[Tally]) -> f64 {
        let of_level =
            |tally: &Tally| -libm::log(tally.background.occupied()) * f64::from(tally.registers);
        tallies.iter().map(of_level).sum()
    }
}
