//! A study whose table has been read: what the test says of each cell.

use std::sync::Arc;

use super::correction::Corrected;
use super::job::Scanned;
use super::{Cell, Evaluator, Evidence};
use crate::Summary;
use crate::io::number::Exp;
use crate::radseq::markers::{Comparison, FirstLine, Header, Popmap};

pub struct Findings {
    pub header: Arc<Header>,
    pub popmap: Popmap,
    pub comparison: Comparison,
    pub min_depth: u32,
    pub scanned: Scanned,
    pub(super) evaluator: Arc<Evaluator>,
    pub(super) corrected: Corrected,
    pub(super) ln_level: f64,
}

/// What the test says of a cell.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub bias: f64,
    pub ln_p: f64,
    pub ln_corrected_p: f64,
    pub is_significant: bool,
}

impl Findings {
    /// The number of individuals in each group.
    pub fn sizes(&self) -> [u32; 2] {
        self.evaluator.sizes()
    }

    pub fn evidence(&self, cell: Cell) -> Evidence {
        self.evaluator.evidence(cell)
    }

    pub fn verdict(&self, cell: Cell) -> Verdict {
        let ln_p = self.evidence(cell).ln_p;
        let ln_corrected_p = self.corrected.ln_p(cell, ln_p);
        // An exact test can meet the level exactly, and rounding must not take it under.
        let is_significant = ln_corrected_p < self.ln_level - 1e-12;
        Verdict { bias: cell.bias(self.sizes()), ln_p, ln_corrected_p, is_significant }
    }

    pub fn is_significant(&self, cell: Cell) -> bool {
        self.verdict(cell).is_significant
    }

    /// The rows that are significant, whether or not they were held.
    pub fn significant_rows(&self) -> u64 {
        self.scanned.cells().filter(|&(cell, _)| self.is_significant(cell)).map(|cell| cell.1).sum()
    }

    /// A first line with the settings of the study, to which a tool adds its own.
    pub fn first_line(&self, tool: &str) -> FirstLine {
        FirstLine::new(tool)
            .with("min_depth", self.min_depth)
            .with("groups", self.comparison.names.join(","))
    }

    /// A summary with what every test says, and these further `counts`.
    pub fn summary(&self, line: String, counts: &[(&'static str, u64)]) -> Summary {
        let Scanned { rows, markers, .. } = self.scanned;
        let warnings = self.popmap.warnings.iter().cloned().chain(self.header.miscount(rows));
        let counts = [&[("markers_tested", markers)], counts].concat();
        Summary { line, records: rows, counts, warnings: warnings.collect() }
    }
}

impl Verdict {
    /// RADSex's columns `P`, `CorrectedP` and `Signif`.
    pub fn columns(&self) -> String {
        let is_significant = if self.is_significant { "True" } else { "False" };
        format!("{}\t{}\t{is_significant}", Exp(self.ln_p), Exp(self.ln_corrected_p))
    }
}
