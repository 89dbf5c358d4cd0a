//! Whether more of a reference's cells are occupied than chance explains.
//!
//! If the sample has a share c of the reference's k-mers, and chance leaves a share q of the cells of some
//! width empty, then one of the reference's is empty with the chance (1 - c) q.

/// Enough to settle c to the digits that are printed.
const BISECTIONS: usize = 32;

/// A reference's cells of one width.
#[derive(Clone, Copy)]
pub struct Tally {
    /// The share of such cells that chance occupies.
    pub by_chance: f64,
    pub cells: u32,
    /// Those that are occupied.
    pub found: u32,
}

/// The likeliest c, and the evidence for it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Presence {
    pub containment: f64,
    /// The natural logarithm of its likelihood over that of 0. Chance reaches x at most once in e^x.
    pub evidence: f64,
}

impl Presence {
    pub fn new(tallies: &[Tally]) -> Self {
        let missed = f64::from(tallies.iter().map(|tally| tally.cells - tally.found).sum::<u32>());
        let found = || {
            let some = tallies.iter().filter(|tally| tally.found > 0);
            some.map(|tally| (f64::from(tally.found), tally.by_chance.recip() - 1.0))
        };
        let is_rising = |c: f64| {
            let gain: f64 = found().map(|(found, odds)| found * odds / (1.0 + c * odds)).sum();
            gain * (1.0 - c) > missed
        };
        if !is_rising(0.0) {
            return Self::default();
        }
        let containment = bisect([0.0, 1.0], is_rising);
        let gain: f64 = found().map(|(found, odds)| found * libm::log1p(containment * odds)).sum();
        Self { containment, evidence: (gain + missed * libm::log1p(-containment)).max(0.0) }
    }

    /// The evidence that there would be if the sample had all the k-mers.
    pub fn max_evidence(tallies: &[Tally]) -> f64 {
        tallies.iter().map(|tally| -libm::log(tally.by_chance) * f64::from(tally.cells)).sum()
    }
}

/// The highest value between two for which `holds` was found true, or the first.
pub fn bisect(ends: [f64; 2], holds: impl Fn(f64) -> bool) -> f64 {
    let halve = |[low, high]: [f64; 2], _| match holds(low.midpoint(high)) {
        true => [low.midpoint(high), high],
        false => [low, low.midpoint(high)],
    };
    (0..BISECTIONS).fold(ends, halve)[0]
}
