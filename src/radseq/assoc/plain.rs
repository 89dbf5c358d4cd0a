//! The tests, one cell at a time and straight from their definitions.
//!
//! Logarithms come from `libm`, not from the system, so that every machine prints the same digits.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use super::{Cell, Test};

/// In Fisher's test, a table counts as no likelier than the one seen if it is within this in its
/// logarithm. That keeps exact ties in, whatever the rounding.
pub(super) const TIE_SLACK: f64 = 1e-9;

/// ln of the two-sided p-value.
pub fn ln_p(test: Test, cell: Cell, sizes: [u32; 2]) -> f64 {
    let [n1, n2, a, b] = [sizes[0], sizes[1], cell.a, cell.b].map(f64::from);
    let (n, k, imbalance) = (n1 + n2, a + b, cell.imbalance(sizes) as f64);
    if imbalance == 0.0 {
        return 0.0;
    }
    match test {
        Test::Chisq => {
            let excess = (imbalance.abs() - n / 2.0).max(0.0);
            ln_chi_squared_tail(n * excess * excess / (n1 * n2 * k * (n - k)))
        }
        Test::Gtest => {
            // An observed count is (margins + excess) / n, and the integer excess keeps small G exact.
            let term = |observed: f64, excess: f64, margins: f64| {
                if observed == 0.0 { 0.0 } else { observed * libm::log1p(excess / margins) }
            };
            let present = term(a, imbalance, n1 * k) + term(b, -imbalance, n2 * k);
            let absent =
                term(n1 - a, -imbalance, n1 * (n - k)) + term(n2 - b, imbalance, n2 * (n - k));
            ln_chi_squared_tail(2.0 * (present + absent).max(0.0))
        }
        Test::Fisher => {
            let ln_factorial = |x: u32| libm::lgamma(f64::from(x) + 1.0);
            let ln_chance = |a| ln_hypergeometric(a, cell.a + cell.b, sizes, ln_factorial);
            let seen = ln_chance(cell.a);
            let as_rare = possible(cell.a + cell.b, sizes)
                .map(ln_chance)
                .filter(|&other| other <= seen + TIE_SLACK);
            (seen + libm::log(as_rare.map(|other| libm::exp(other - seen)).sum())).min(0.0)
        }
    }
}

/// The values that `a` can have, for a marker in `k` individuals.
pub(super) fn possible(k: u32, [n1, n2]: [u32; 2]) -> RangeInclusive<u32> {
    k.saturating_sub(n2)..=k.min(n1)
}

/// ln of the chance that `a` of `k` carriers are in the first group.
pub(super) fn ln_hypergeometric(
    a: u32,
    k: u32,
    [n1, n2]: [u32; 2],
    ln_factorial: impl Fn(u32) -> f64,
) -> f64 {
    let ln_choose = |n, x| ln_factorial(n) - (ln_factorial(x) + ln_factorial(n - x));
    ln_choose(n1, a) + ln_choose(n2, k - a) - ln_choose(n1 + n2, k)
}

/// ln P(X > statistic), for one degree of freedom.
pub(super) fn ln_chi_squared_tail(statistic: f64) -> f64 {
    let square = statistic / 2.0;
    if square < 625.0 {
        return libm::log(libm::erfc(square.sqrt()));
    }
    // erfc is about to underflow. Here its asymptotic series is good to 1e-12.
    let t = 1.0 / (2.0 * square);
    -square - libm::log(PI * square) / 2.0
        + libm::log1p(t * (-1.0 + t * (3.0 + t * (-15.0 + t * 105.0))))
}
