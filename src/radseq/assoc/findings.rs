//! A study whose table has been read: what the test says of each cell, and the guards of each row.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::correction::Corrected;
use super::guards::{Doubt, Guard, Guards};
use super::held::Held;
use super::job::Scanned;
use super::{Cell, Correction, Evaluator, Evidence, TestOptions};
use crate::Summary;
use crate::io::number::{Exp, General};
use crate::radseq::markers::{Comparison, FirstLine, Header, Popmap, Rows};
use crate::summary::{count, some_of};

pub struct Findings {
    pub header: Arc<Header>,
    pub popmap: Popmap,
    /// Without the failed libraries.
    pub comparison: Comparison,
    pub min_depth: u32,
    pub scanned: Scanned,
    /// With nothing left to a default.
    pub options: TestOptions,
    /// The columns of the failed libraries.
    pub(super) failed: Vec<usize>,
    pub(super) guards: Option<Guards>,
    pub(super) evaluator: Arc<Evaluator>,
    pub(super) corrected: Corrected,
}

/// What the test says of a cell, or of a marker.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub bias: f64,
    pub ln_p: f64,
    pub ln_corrected_p: f64,
    pub is_significant: bool,
    /// If a guard has removed the marker. The p-values are then the guards'.
    pub removed_by: Option<Guard>,
}

impl Findings {
    /// The number of individuals in each group.
    pub fn sizes(&self) -> [u32; 2] {
        self.evaluator.sizes()
    }

    /// The size of each column's library, if the guards know it.
    pub(super) fn library_sizes(&self) -> Option<&[u16]> {
        self.guards.as_ref()?.sizes.as_deref()
    }

    pub fn evidence(&self, cell: Cell) -> Evidence {
        self.evaluator.evidence(cell)
    }

    /// That of the test alone.
    pub fn verdict(&self, cell: Cell) -> Verdict {
        let ln_p = self.evidence(cell).ln_p;
        let ln_corrected_p = self.corrected.ln_p(cell, ln_p);
        // An exact test can meet the level exactly, and rounding must not take it under.
        let is_significant = ln_corrected_p < self.ln_level() - 1e-12;
        Verdict {
            bias: cell.bias(self.sizes()),
            ln_p,
            ln_corrected_p,
            is_significant,
            removed_by: None,
        }
    }

    /// That of the test and the guards, on a held row.
    pub fn verdict_on(&self, cell: Cell, line: &[u8]) -> Verdict {
        let verdict = self.verdict(cell);
        let Some(Doubt { guard, ln_p }) =
            verdict.is_significant.then(|| self.doubt(cell, line)).flatten()
        else {
            return verdict;
        };
        let ln_corrected_p = (ln_p - self.corrected.ln_cutoff + self.ln_level()).min(0.0);
        Verdict { ln_p, ln_corrected_p, is_significant: false, removed_by: Some(guard), ..verdict }
    }

    /// What the guards have against a held row.
    pub(super) fn doubt(&self, cell: Cell, line: &[u8]) -> Option<Doubt> {
        self.doubt_from(self.corrected.ln_cutoff, cell, line)
    }

    fn doubt_from(&self, ln_cutoff: f64, cell: Cell, line: &[u8]) -> Option<Doubt> {
        let side = cell.favoured_side(self.sizes())?;
        let guards = self.guards.as_ref().filter(|guards| guards.apply_to(side))?;
        guards.doubt(&Rows::depths_of(line), side, ln_cutoff)
    }

    /// Works out the false discovery rate again, with each significant row at its greatest p.
    pub(super) fn rank_with_guards(&mut self, held: &Held) -> Result<()> {
        let mut raised = Vec::new();
        held.for_each(|cell, line, _| {
            let Verdict { is_significant, ln_p, .. } = self.verdict(cell);
            let doubt = is_significant.then(|| self.doubt_from(ln_p, cell, line)).flatten();
            raised.extend(doubt.map(|doubt| (cell, doubt.ln_p)));
            Ok(())
        })?;
        self.corrected =
            Corrected::fdr(self.options.signif_threshold, &self.evaluator, &self.scanned, &raised);
        Ok(())
    }

    pub fn is_significant(&self, cell: Cell) -> bool {
        self.verdict(cell).is_significant
    }

    /// The p under which a marker is significant, if the correction has one.
    pub fn threshold(&self) -> Option<f64> {
        self.corrected.tests().map(|tests| self.options.signif_threshold / tests as f64)
    }

    /// Such as `M-biased`.
    pub fn direction(&self, cell: Cell) -> String {
        let side = cell.favoured_side(self.sizes());
        side.map_or("balanced".into(), |side| format!("{}-biased", self.comparison.names[side]))
    }

    /// A first line with the settings of the study, to which a tool adds its own.
    pub fn first_line(&self, tool: &str) -> FirstLine {
        let line = FirstLine::new(tool)
            .with("min_depth", self.min_depth)
            .with("groups", self.comparison.names.join(","))
            .with("guards", if self.guards.is_some() { "on" } else { "off" });
        if self.failed.is_empty() {
            line
        } else {
            line.with("failed", self.failed_names().join("\t"))
        }
    }

    /// Adds the test to `line`, with `threshold` in place of the level if there is one.
    pub fn record_test(&self, line: FirstLine, threshold: Option<f64>) -> FirstLine {
        let has_strata =
            self.options.strata.is_some() || self.guards.as_ref().is_some_and(Guards::has_strata);
        let line = self.options.record(
            line,
            threshold.unwrap_or(self.options.signif_threshold),
            has_strata,
        );
        match (self.options.correction, self.corrected.tests()) {
            (Correction::Tarone, Some(tests)) => line.with("n_tests", tests),
            _ => line,
        }
    }

    /// Adds to `line` what a later tool needs to judge rows without the others. A correction by cell
    /// is carried for the `called` ones.
    pub(super) fn carry(&self, line: FirstLine, called: Option<&BTreeSet<Cell>>) -> FirstLine {
        let line = called
            .iter()
            .fold(line, |line, cells| self.corrected.carry(line, cells, &self.evaluator));
        self.guards.iter().fold(line, |line, guards| guards.carry(line, &self.header))
    }

    /// A summary with what every test says, and these further `counts`.
    pub fn summary(&self, line: String, counts: &[(&'static str, u64)]) -> Summary {
        let Scanned { rows, markers, .. } = self.scanned;
        let mut warnings = self.popmap.warnings.clone();
        warnings.extend(self.header.miscount(rows));
        let mut counts = [&[("markers_tested", markers)], counts].concat();
        if self.guards.is_some() {
            counts.push(("failed_libraries", self.failed.len() as u64));
        }
        if !self.failed.is_empty() {
            let libraries = count(self.failed.len() as u64, "failed library", "failed libraries");
            warnings.push(format!(
                "left out {libraries}, with under a tenth of the depth that is usual in their group: {}",
                some_of(&self.failed_names())
            ));
        }
        Summary { line, records: rows, counts, warnings, ..Summary::default() }
    }

    /// A warning, if not even a marker of one whole group, and of none of the other, would pass.
    pub(super) fn too_small(&self) -> Option<String> {
        let ([n1, n2], [first, second]) = (self.sizes(), &self.comparison.names);
        let best = self.verdict(Cell { a: n1, b: 0 });
        (!best.is_significant && best.ln_p >= self.corrected.ln_cutoff).then(|| {
            format!(
                "no marker could be significant with {n1} {first} and {n2} {second}: a perfect one has p = {}, and \
                 a call needs p < {}. That takes more individuals, or fewer markers by a higher -d",
                Exp(best.ln_p),
                General(libm::exp(self.corrected.ln_cutoff))
            )
        })
    }

    fn failed_names(&self) -> Vec<&str> {
        self.failed.iter().map(|&column| &*self.header.individuals[column]).collect()
    }

    fn ln_level(&self) -> f64 {
        libm::log(self.options.signif_threshold)
    }
}

impl Verdict {
    /// RADSex's columns `P`, `CorrectedP` and `Signif`.
    pub fn columns(&self) -> String {
        let is_significant = if self.is_significant { "True" } else { "False" };
        format!("{}\t{}\t{is_significant}", Exp(self.ln_p), Exp(self.ln_corrected_p))
    }
}
