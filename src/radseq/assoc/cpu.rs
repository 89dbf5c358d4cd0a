//! Evidence on the CPU: each cell's is worked out once, and looked up from then on.

use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::model::{Likelihoods, ln_rising_factorials, ln_sum};
use super::plain::{self, TIE_SLACK, ln_hypergeometric, possible};
use super::{Cell, Evidence, Model, Test};

/// Evaluates cells for two groups, one test and one model. Threads can share it.
pub struct Evaluator {
    sizes: [u32; 2],
    test: Test,
    pub(super) likelihoods: Likelihoods,
    pub(super) ln_factorials: Vec<f64>,
    /// For each a + b, ln p of every possible a.
    ln_p: Vec<OnceLock<Box<[f64]>>>,
}

impl Evaluator {
    /// Checks the model, and takes its logarithms.
    pub fn new(sizes: [u32; 2], test: Test, model: &Model) -> Result<Self> {
        let total = sizes[0] as usize + sizes[1] as usize;
        ensure!(
            !sizes.contains(&0) && total < 1 << 24,
            "groups of {sizes:?} individuals cannot be compared"
        );
        Ok(Self {
            sizes,
            test,
            likelihoods: Likelihoods::new(model, sizes)?,
            ln_factorials: ln_rising_factorials(1.0, total),
            ln_p: vec![OnceLock::new(); total + 1],
        })
    }

    /// The number of individuals in each group.
    pub fn sizes(&self) -> [u32; 2] {
        self.sizes
    }

    /// The test behind [`Evidence::ln_p`].
    pub fn test(&self) -> Test {
        self.test
    }

    /// Replaces `evidence` with that of each cell.
    pub fn evaluate(&self, cells: &[Cell], evidence: &mut Vec<Evidence>) -> Result<()> {
        check(cells, self.sizes)?;
        evidence.clear();
        evidence.extend(cells.iter().map(|&cell| self.evidence(cell)));
        Ok(())
    }

    /// Panics if the cell has more individuals than a group.
    #[inline]
    pub fn evidence(&self, cell: Cell) -> Evidence {
        let (first, ln_p) = self.ln_p_by_a(cell.a + cell.b);
        Evidence {
            ln_p: ln_p[(cell.a - first) as usize],
            ln_bayes_factor: self.likelihoods.ln_bayes_factor(cell),
            log_odds: self.likelihoods.log_odds(cell),
        }
    }

    /// For markers in `k` individuals: the least possible a, and ln p from there on.
    #[inline]
    pub(super) fn ln_p_by_a(&self, k: u32) -> (u32, &[f64]) {
        let each = || {
            possible(k, self.sizes)
                .map(|a| plain::ln_p(self.test, Cell { a, b: k - a }, self.sizes))
        };
        let ln_p = self.ln_p[k as usize].get_or_init(|| {
            if self.test == Test::Fisher { self.fisher(k) } else { each().collect() }
        });
        (*possible(k, self.sizes).start(), ln_p)
    }

    /// The least ln p that a marker in `k` individuals can have. p falls on both sides of its peak.
    pub(super) fn min_ln_p(&self, k: u32) -> f64 {
        let (_, ln_p) = self.ln_p_by_a(k);
        ln_p[0].min(ln_p[ln_p.len() - 1])
    }

    /// All cells with one `k` share a distribution, so one running sum serves them all.
    fn fisher(&self, k: u32) -> Box<[f64]> {
        let ln_chance = |a| ln_hypergeometric(a, k, self.sizes, |x| self.ln_factorials[x as usize]);
        let chances: Vec<f64> = possible(k, self.sizes).map(ln_chance).collect();
        let mut rising = chances.clone();
        rising.sort_by(f64::total_cmp);
        let mut sum = f64::NEG_INFINITY;
        let add = |&chance: &f64| {
            sum = ln_sum(sum, chance);
            sum.min(0.0)
        };
        let mut tails: Vec<f64> = rising.iter().map(add).collect();
        tails[rising.len() - 1] = 0.0;
        chances
            .iter()
            .map(|seen| tails[rising.partition_point(|&other| other <= seen + TIE_SLACK) - 1])
            .collect()
    }
}

pub(super) fn check(cells: &[Cell], [n1, n2]: [u32; 2]) -> Result<()> {
    let outside = cells.iter().find(|cell| cell.a > n1 || cell.b > n2);
    ensure!(
        outside.is_none(),
        "{:?} does not fit groups of {n1} and {n2}",
        outside.copied().unwrap_or_default()
    );
    Ok(())
}
