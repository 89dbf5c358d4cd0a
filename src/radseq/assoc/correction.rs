//! The choice of test, and its correction for the number of markers.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::PathBuf;

use super::job::Scanned;
use super::permutation::Null;
use super::scan::Screen;
use super::{Cell, Evaluator, Test};
use crate::UsageError;
use crate::io::number::{General, check, counting};
use crate::radseq::markers::FirstLine;

/// A correction for testing many markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Correction {
    /// Multiply p by the number of markers
    #[default]
    Bonferroni,
    /// Benjamini and Hochberg's false discovery rate
    Fdr,
    /// Westfall and Young's minimum p over relabellings of the individuals
    Permutation,
    /// Leave p as it is
    None,
}

/// A test, its correction and its threshold.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Test")]
pub struct TestOptions {
    /// The test of association
    #[arg(long, value_enum, default_value_t)]
    pub test: Test,
    /// The correction for testing many markers
    #[arg(
        long,
        value_enum,
        default_value_t,
        default_value_if("disable_correction", "true", "none")
    )]
    pub correction: Correction,
    /// The same as --correction none
    #[arg(short = 'C', long, conflicts_with = "correction")]
    #[doc(hidden)]
    pub disable_correction: bool,
    /// A marker is significant if its corrected p is below this
    #[arg(short = 'S', long, value_name = "P", default_value_t = Self::default().signif_threshold, value_parser = level)]
    pub signif_threshold: f64,
    /// Relabellings, for --correction permutation
    #[arg(long, value_name = "N", default_value_t = Self::default().permutations, value_parser = counting::<NonZero<u32>>)]
    pub permutations: NonZero<u32>,
    /// Relabel only within the strata, such as populations or families, of this second popmap
    #[arg(long, value_name = "FILE")]
    pub strata: Option<PathBuf>,
    /// Seed of the relabellings
    #[arg(long, value_name = "N", default_value_t = Self::default().seed)]
    pub seed: u64,
}

impl Default for TestOptions {
    fn default() -> Self {
        Self {
            test: Test::default(),
            correction: Correction::default(),
            disable_correction: false,
            signif_threshold: 0.05,
            permutations: NonZero::new(10_000).expect("it is not 0"),
            strata: None,
            seed: 1,
        }
    }
}

/// Parses a probability above 0.
pub(super) fn level(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&level| level > 0.0 && level <= 1.0)
        .ok_or("expected a number above 0, up to 1")
}

impl TestOptions {
    /// Refuses what the flags would.
    pub(super) fn check(&self) -> Result<(), UsageError> {
        if self.disable_correction && self.correction != Correction::None {
            return Err(UsageError("disable_correction needs Correction::None".into()));
        }
        check("signif_threshold", self.signif_threshold, level)
    }

    /// Holds the rows that could be significant.
    pub(super) fn screen(&self) -> Screen {
        Screen {
            level: self.signif_threshold,
            is_bonferroni: self.correction == Correction::Bonferroni,
            log_odds: f64::INFINITY,
            ln_bayes_factor: f64::INFINITY,
            holds_best: false,
        }
    }

    /// The p under which one of so many `markers` is significant, if the correction has one.
    pub(crate) fn threshold(&self, markers: u64) -> Option<f64> {
        match self.correction {
            Correction::Bonferroni => Some(self.signif_threshold / markers.max(1) as f64),
            Correction::None => Some(self.signif_threshold),
            Correction::Fdr | Correction::Permutation => None,
        }
    }

    /// Adds the settings to `line`, with `threshold` in place of the level.
    pub(crate) fn record(&self, line: FirstLine, threshold: f64) -> FirstLine {
        let line = line.with("signif_threshold", General(threshold));
        let line = line.with_choice("correction", self.correction).with_choice("test", self.test);
        match self.correction {
            Correction::Permutation => line
                .with("permutations", self.permutations)
                .with("seed", self.seed)
                .with("stratified", self.strata.is_some()),
            _ => line,
        }
    }

    pub(super) fn describe(&self) -> String {
        format!(
            "{:?}, correction {:?}, p < {}",
            self.test,
            self.correction,
            General(self.signif_threshold)
        )
        .to_lowercase()
    }
}

/// How the p-values of a whole table are corrected.
pub(super) enum Corrected {
    /// By this logarithm.
    Multiply(f64),
    /// ln q of the cells that have rows.
    Fdr(HashMap<Cell, f64>),
    Permutation(Null),
}

impl Corrected {
    pub fn new(correction: Correction, evaluator: &Evaluator, scanned: &mut Scanned) -> Self {
        let ln_markers = libm::log(scanned.markers.max(1) as f64);
        match (scanned.null.take(), correction) {
            (Some(null), _) => Self::Permutation(null),
            (None, Correction::Fdr) => Self::Fdr(ln_q_values(evaluator, scanned, ln_markers)),
            (None, Correction::None) => Self::Multiply(0.0),
            (None, _) => Self::Multiply(ln_markers),
        }
    }

    /// What becomes of the `ln_p` of `cell`.
    pub fn ln_p(&self, cell: Cell, ln_p: f64) -> f64 {
        match self {
            Self::Multiply(ln_factor) => (ln_p + ln_factor).min(0.0),
            Self::Fdr(ln_q) => ln_q.get(&cell).copied().unwrap_or(0.0),
            Self::Permutation(null) => libm::log(null.corrected(ln_p)),
        }
    }
}

/// Benjamini and Hochberg's procedure, on cells in place of rows.
fn ln_q_values(evaluator: &Evaluator, scanned: &Scanned, ln_markers: f64) -> HashMap<Cell, f64> {
    let mut cells: Vec<_> =
        scanned.cells().map(|(cell, rows)| (evaluator.evidence(cell).ln_p, cell, rows)).collect();
    cells.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut rank, mut ln_q) = (scanned.markers, 0f64);
    let lower = |(ln_p, cell, rows): (f64, Cell, u64)| {
        ln_q = ln_q.min(ln_p + ln_markers - libm::log(rank as f64));
        rank -= rows;
        (cell, ln_q)
    };
    cells.into_iter().map(lower).collect()
}
