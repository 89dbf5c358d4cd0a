//! What follows from how many markers have each number of carriers.
//!
//! A marker in few individuals, or in nearly all, cannot have a small p however they fall into the
//! groups. Most rows are such read errors, and need not be corrected for (Tarone 1990).

use super::bisection::bisect;
use super::{Cell, Evaluator};

/// The markers, by their carriers in both groups together.
#[derive(Clone, Default)]
pub struct Margins(Vec<u64>);

impl Margins {
    pub fn add(&mut self, Cell { a, b }: Cell, markers: u64) {
        let carriers = (a + b) as usize;
        self.0.resize(self.0.len().max(carriers + 1), 0);
        self.0[carriers] += markers;
    }

    /// The least K such that at most K markers could have a p under `level` / K. More markers never lower it.
    pub fn tests(&self, evaluator: &Evaluator, level: f64) -> u64 {
        let best = Vec::from_iter(self.each().map(|(k, markers)| (evaluator.min_ln_p(k), markers)));
        let is_enough = |tests: u64| {
            let ln_cutoff = libm::log(level / tests as f64);
            best.iter().filter(|best| best.0 < ln_cutoff).map(|best| best.1).sum::<u64>() <= tests
        };
        let (mut too_few, mut enough) = (0, self.0.iter().sum::<u64>().max(1));
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            *(if is_enough(middle) { &mut enough } else { &mut too_few }) = middle;
        }
        enough
    }

    /// The ln p under which chance is expected to put fewer than `markers`, by Fisher's test.
    pub fn ln_p_of_chance(&self, evaluator: &Evaluator, markers: f64) -> f64 {
        // In an exact test, the chance of a p under a limit is the greatest possible p under it.
        let chance = |k: u32, ln_limit: f64| {
            let (_, ln_p) = evaluator.ln_p_by_a(k);
            libm::exp(
                ln_p.iter()
                    .copied()
                    .filter(|&own| own < ln_limit)
                    .fold(f64::NEG_INFINITY, f64::max),
            )
        };
        let expected =
            |ln_limit| self.each().map(|(k, rows)| rows as f64 * chance(k, ln_limit)).sum::<f64>();
        let bonferroni = libm::log(markers / self.0.iter().sum::<u64>().max(1) as f64);
        bisect(bonferroni..0.0, 0.01, |ln_limit| expected(ln_limit) < markers).start
    }

    fn each(&self) -> impl Iterator<Item = (u32, u64)> {
        (0..).zip(self.0.iter().copied()).filter(|&(_, markers)| markers > 0)
    }
}

/// A lower bound on [`Margins::tests`] while a table is still being read.
#[derive(Default)]
pub struct RunningTests {
    margins: Margins,
    markers: u64,
    /// The bound is worked out again each time that the markers have doubled.
    markers_at_bound: u64,
    bound: u64,
}

impl RunningTests {
    pub fn add(
        &mut self,
        cells: impl Iterator<Item = Cell>,
        evaluator: &Evaluator,
        level: f64,
    ) -> u64 {
        for cell in cells {
            self.margins.add(cell, 1);
            self.markers += 1;
        }
        if self.markers >= 2 * self.markers_at_bound {
            (self.bound, self.markers_at_bound) =
                (self.margins.tests(evaluator, level), self.markers);
        }
        self.bound
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::radseq::assoc::{Model, Test, plain};

    #[test]
    fn the_number_of_tests_is_the_least_that_is_enough() {
        let mut rng = Rng::with_seed(1);
        for test in [Test::Fisher, Test::Chisq, Test::Gtest].repeat(10) {
            let sizes @ [n1, n2] = [rng.u32(1..25), rng.u32(1..25)];
            let evaluator = Evaluator::new(sizes, test, &Model::default()).unwrap();
            let (mut margins, mut best, mut before) = (Margins::default(), Vec::new(), 1);
            for _ in 0..300 {
                let cell = Cell { a: rng.u32(..=n1).min(rng.u32(..=n1)), b: rng.u32(..=n2) / 2 };
                let k = cell.a + cell.b;
                let ln_p = |a| plain::ln_p(test, Cell { a, b: k - a }, sizes);
                best.push((k.saturating_sub(n2)..=k.min(n1)).map(ln_p).fold(0.0, f64::min).exp());
                margins.add(cell, 1);
                let now = margins.tests(&evaluator, 0.0501);
                assert!(now >= before, "rows that were not held could pass");
                before = now;
            }
            let could_pass = |k: usize| best.iter().filter(|&&p| p < 0.0501 / k as f64).count();
            assert_eq!(Some(before as usize), (1..).find(|&k| could_pass(k) <= k));
        }
    }
}
