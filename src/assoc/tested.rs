//! The sequences of a table's common markers, each with its test, for mapping.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::correction::Corrected;
use super::scan::Hold;
use super::{Cell, Correction, Evaluator, Model, Report, Study, TestOptions};
use crate::markers::{FirstLine, Table};
use crate::pipeline::Engine;

pub use super::held::HeldRows;

/// What the test says of a cell.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub bias: f64,
    pub ln_p: f64,
    pub ln_corrected_p: f64,
    pub is_significant: bool,
}

/// A table that has been read to its end.
pub struct Tested {
    /// Each is an id, a tab and a sequence.
    pub rows: HeldRows,
    /// For every cell that has rows.
    pub verdicts: HashMap<Cell, Verdict>,
    /// The ln p under which a marker is significant, if the correction has one.
    pub ln_threshold: Option<f64>,
    /// The number of markers corrected by.
    pub markers: u64,
    /// With the settings of the study, but not yet those of the test.
    pub first_line: FirstLine,
    /// Still without a line.
    pub report: Report,
}

impl Tested {
    /// Keeps the markers that `min_frequency` of the popmap's individuals have, as RADSex rounds it.
    pub fn read(
        engine: &Engine,
        (study, table): (Study, Table),
        options: &TestOptions,
        min_frequency: f32,
        tool: &str,
    ) -> Result<Self> {
        let sizes = study.comparison.sizes();
        let evaluator = Arc::new(Evaluator::new(sizes, options.test, &Model::default())?);
        let individuals = study.popmap.group_of.iter().flatten().count();
        let hold = Hold::Sequences((individuals as f32 * min_frequency) as u32);
        let mut scanned = study.scan(engine, table, &evaluator, options, hold)?;
        let corrected = Corrected::new(options, &evaluator, &mut scanned);
        let verdict = |cell: Cell| Verdict {
            bias: cell.bias(sizes),
            ln_p: evaluator.evidence(cell).ln_p,
            ln_corrected_p: corrected.ln_p(cell),
            is_significant: corrected.is_significant(cell),
        };
        let tests = match options.correction {
            Correction::Bonferroni => Some(scanned.markers.max(1)),
            Correction::None => Some(1),
            Correction::Fdr | Correction::Permutation => None,
        };
        Ok(Self {
            verdicts: scanned.cells().map(|(cell, _)| (cell, verdict(cell))).collect(),
            ln_threshold: tests.map(|tests| libm::log(options.signif_threshold / tests as f64)),
            markers: scanned.markers,
            first_line: study.first_line(tool),
            report: study.report(&scanned, String::new(), &[]),
            rows: scanned.held.into_rows()?,
        })
    }
}
