//! Association between a marker's presence and membership of one of two groups.
//!
//! Every test depends on a marker only through its [`Cell`]. One pass over a table counts the
//! rows in each cell and holds back those that could still pass; the rest is arithmetic on cells.
//! A marker that passes is then tested again, given the libraries' depths and the population's structure.
//! The tests are those of RADSex (Feron et al. 2021), and the Bayesian model that of rsx (Goswami
//! and Goswami 2026).
//!
//! ```
//! use seqsluice::assoc::{Cell, Evaluator, Model, Test};
//!
//! let evaluator = Evaluator::new([16, 14], Test::Fisher, &Model::default())?;
//! let mut evidence = Vec::new();
//! evaluator.evaluate(&[Cell { a: 15, b: 0 }, Cell { a: 8, b: 7 }], &mut evidence)?;
//! assert!(evidence[0].ln_p.exp() < 1e-6 && evidence[0].posterior() > 0.99);
//! assert!(evidence[1].ln_p == 0.0 && evidence[1].ln_bayes_factor < 0.0);
//! # anyhow::Ok(())
//! ```

mod bisection;
mod calls;
mod correction;
mod cpu;
mod cuda;
mod distrib;
mod findings;
mod guards;
mod heat_map;
mod held;
mod individuals;
mod job;
mod model;
mod options;
mod permutation;
mod plain;
mod rows;
mod scan;
mod stages;
mod study;
mod tarone;
#[cfg(test)]
mod tests;
mod totals;
mod triage;

use bytemuck::{Pod, Zeroable};

pub(crate) use calls::Calls;
pub use cpu::Evaluator;
pub use cuda::{CudaEvaluator, DeviceEvaluator};
pub use distrib::{distribution, frequencies};
pub(crate) use findings::{Findings, Verdict};
pub(crate) use held::{Held, HeldRows};
pub use model::{Family, Model, ModelOptions, Prior};
pub use options::{Correction, Given, TestOptions};
pub use rows::{Bounds, Extras, RowOptions, significant, subset};
pub use study::{Study, StudyOptions};
pub use triage::{TriageOptions, triage};

/// In how many individuals of each group a marker is present.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub struct Cell {
    /// Of the first group.
    pub a: u32,
    /// Of the second.
    pub b: u32,
}

/// What a cell says, as natural logarithms, which neither underflow nor saturate.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Evidence {
    /// Of the two-sided p-value.
    pub ln_p: f64,
    /// Of the Bayes factor for a frequency in each group, against one for both.
    pub ln_bayes_factor: f64,
    /// Of the posterior odds that the marker is linked to one of the groups.
    pub log_odds: f64,
}

/// A test of independence. The numbers are those of `kernels/radseq/assoc.cu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Test {
    /// Chi-squared with Yates's correction
    Chisq = 0,
    /// Fisher's exact test
    #[default]
    Fisher = 1,
    /// The likelihood-ratio test, which is liberal in small groups
    Gtest = 2,
}

impl Cell {
    /// The marker's frequency in the first group, less that in the second.
    pub fn bias(self, [n1, n2]: [u32; 2]) -> f64 {
        f64::from(self.a) / f64::from(n1) - f64::from(self.b) / f64::from(n2)
    }

    /// The group in which the marker is more frequent, if either.
    pub fn favoured_side(self, sizes: [u32; 2]) -> Option<usize> {
        let imbalance = self.imbalance(sizes);
        (imbalance != 0).then_some(usize::from(imbalance < 0))
    }

    /// a n2 - b n1, which is exactly 0 where the frequencies are equal.
    fn imbalance(self, [n1, n2]: [u32; 2]) -> i64 {
        i64::from(self.a) * i64::from(n2) - i64::from(self.b) * i64::from(n1)
    }
}

impl Evidence {
    /// The posterior probability that the marker is linked to one of the groups.
    pub fn posterior(self) -> f64 {
        1.0 / (1.0 + libm::exp(-self.log_odds))
    }
}
