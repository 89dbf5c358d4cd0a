//! The correction of a whole table's p-values for their number.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};

use super::job::Scanned;
use super::permutation::Null;
use super::{Cell, Correction, Evaluator, TestOptions};
use crate::radseq::markers::{FirstLine, Header};

/// A filtered table carries the corrected p of at most this many cells, which keeps its first line readable.
const MAX_CARRIED_CELLS: usize = 2000;

pub struct Corrected {
    method: Method,
    /// What a guard's p has to be under. With a factor, that is what any p has to be under.
    pub ln_cutoff: f64,
}

enum Method {
    /// The number of tests.
    Factor(u64),
    /// The logarithms for the cells that have rows.
    ByCell(HashMap<Cell, f64>),
    Permutation(Null),
}

impl Corrected {
    pub fn new(
        options: &TestOptions,
        evaluator: &Evaluator,
        scanned: &mut Scanned,
        header: &Header,
    ) -> Result<Self> {
        let level = options.signif_threshold;
        let over = |tests: u64| libm::log(level / tests.max(1) as f64);
        let factor =
            |tests: u64| Self { method: Method::Factor(tests.max(1)), ln_cutoff: over(tests) };
        let null = scanned.null.take();
        let tarone = || scanned.margins().tests(evaluator, level);
        Ok(match (options.correction, null) {
            (Correction::None, _) => factor(1),
            (Correction::Bonferroni, _) => factor(scanned.markers),
            (Correction::Tarone, _) if header.first_tested.is_some() => {
                factor(one(header, "n_tests")?)
            }
            (Correction::Tarone, _) => factor(tarone()),
            // The permutations' own cut-off allows for the steps of an exact test, which the guards lack.
            (_, Some(null)) => {
                Self { method: Method::Permutation(null), ln_cutoff: over(tarone()) }
            }
            _ if header.first_tested.is_some() => Self::carried(header)?,
            _ => Self::fdr(level, evaluator, scanned, &[]),
        })
    }

    /// Benjamini and Hochberg's procedure, on cells in place of rows. The rows that the guards have `raised`
    /// to a greater ln p are ranked by that, so that they do not ease the threshold for the others.
    pub fn fdr(
        level: f64,
        evaluator: &Evaluator,
        scanned: &Scanned,
        raised: &[(Cell, f64)],
    ) -> Self {
        let mut rows = HashMap::<_, _>::from_iter(scanned.cells());
        raised.iter().for_each(|(cell, _)| *rows.entry(*cell).or_default() -= 1);
        let cells =
            rows.into_iter().map(|(cell, rows)| (evaluator.evidence(cell).ln_p, Some(cell), rows));
        let mut steps = Vec::from_iter(cells.chain(raised.iter().map(|row| (row.1, None, 1))));
        steps.sort_by(|a, b| b.0.total_cmp(&a.0));

        let ln_share = |rank: u64| libm::log(rank.max(1) as f64 / scanned.markers.max(1) as f64);
        let (mut rank, mut passing, mut ln_q, mut by_cell) =
            (scanned.markers, 0, 0f64, HashMap::new());
        for (ln_p, cell, rows) in steps {
            ln_q = ln_q.min(ln_p - ln_share(rank));
            by_cell.extend(cell.map(|cell| (cell, ln_q)));
            passing += if ln_q < libm::log(level) { rows } else { 0 };
            rank -= rows;
        }
        Self { method: Method::ByCell(by_cell), ln_cutoff: libm::log(level) + ln_share(passing) }
    }

    /// What becomes of the `ln_p` of `cell`.
    pub fn ln_p(&self, cell: Cell, ln_p: f64) -> f64 {
        match &self.method {
            Method::Factor(tests) => (ln_p + libm::log(*tests as f64)).min(0.0),
            Method::ByCell(ln_q) => ln_q.get(&cell).copied().unwrap_or(0.0),
            Method::Permutation(null) => libm::log(null.corrected(ln_p)),
        }
    }

    /// What p is multiplied by, if that is all.
    pub fn tests(&self) -> Option<u64> {
        if let Method::Factor(tests) = self.method { Some(tests) } else { None }
    }

    /// Adds to `line` what corrects the rows of `cells` once the others are gone, unless a factor does.
    pub fn carry(
        &self,
        line: FirstLine,
        cells: &BTreeSet<Cell>,
        evaluator: &Evaluator,
    ) -> FirstLine {
        if self.tests().is_some() || cells.len() > MAX_CARRIED_CELLS {
            return line;
        }
        let ln_corrected = |&cell: &Cell| self.ln_p(cell, evaluator.evidence(cell).ln_p);
        line.with("ln_cutoff", self.ln_cutoff)
            .with_list("cells", cells.iter().flat_map(|cell| [cell.a, cell.b]))
            .with_list("ln_corrected_p", cells.iter().map(ln_corrected))
    }

    fn carried(header: &Header) -> Result<Self> {
        let (cells, ln_p) = (header.list::<u32>("cells")?, header.list::<f64>("ln_corrected_p")?);
        let fits = cells.len() == 2 * ln_p.len() && ln_p.iter().all(|&ln_p| ln_p <= 0.0);
        ensure!(fits, header.misfit("cells"));
        let by_cell = cells.as_chunks().0.iter().map(|&[a, b]| Cell { a, b }).zip(ln_p).collect();
        Ok(Self { method: Method::ByCell(by_cell), ln_cutoff: one(header, "ln_cutoff")? })
    }
}

fn one<T: std::str::FromStr>(header: &Header, key: &str) -> Result<T> {
    header.list(key)?.pop().with_context(|| header.misfit(key))
}
