//! A table with two groups of its individuals: what every test starts from.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::permutation::{self, Relabellings};
use super::scan::{Hold, Scan, Scanned};
use super::{Correction, Evaluator, TestOptions};
use crate::UsageError;
use crate::io::paths;
use crate::io::text::some_of;
use crate::markers::{Comparison, FirstLine, Header, Popmap, Table, TableArgument};
use crate::pipeline::Engine;

/// The table, its groups, and what counts as present.
#[derive(Clone, Debug, clap::Args)]
pub struct StudyOptions {
    /// The table.
    #[command(flatten)]
    pub table: TableArgument,
    /// A file with an individual and its group on each line
    #[arg(short, long, value_name = "FILE")]
    pub popmap: PathBuf,
    /// A marker is present from this depth [default: 1, or what a filtered table was tested at]
    #[arg(short = 'd', long, value_name = "N")]
    pub min_depth: Option<NonZero<u32>>,
    /// The two groups to compare [default: the popmap's only two, in its order]
    #[arg(short = 'G', long, value_name = "A,B")]
    pub groups: Option<String>,
}

/// The individuals of a table that is being tested.
pub struct Study {
    pub(super) header: Arc<Header>,
    pub(super) popmap: Popmap,
    pub(super) comparison: Comparison,
    pub(super) min_depth: u32,
}

/// What a test has found.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The rows read.
    pub rows: u64,
    /// The result, in a line.
    pub line: String,
    /// The same as named counts.
    pub counts: Vec<(&'static str, u64)>,
    /// What the user should look into.
    pub warnings: Vec<String>,
}

impl Study {
    /// Reads the table's header and the popmap.
    pub fn open(options: &StudyOptions) -> Result<(Self, Table)> {
        Self::of(
            options.table.open()?,
            &options.popmap,
            options.min_depth,
            options.groups.as_deref(),
        )
    }

    /// The same for a table that is open. The rest is as in [`StudyOptions`].
    pub fn of(
        table: Table,
        popmap: &Path,
        min_depth: Option<NonZero<u32>>,
        groups: Option<&str>,
    ) -> Result<(Self, Table)> {
        let min_depth = table.min_depth(min_depth.map(Into::into))?;
        let popmap = Popmap::read(popmap, &table.header)?;
        let comparison = popmap.comparison(groups)?;
        Ok((Self { header: Arc::clone(&table.header), popmap, comparison, min_depth }, table))
    }

    pub(super) fn scan(
        &self,
        engine: &Engine,
        table: Table,
        evaluator: &Arc<Evaluator>,
        options: &TestOptions,
        hold: Hold,
    ) -> Result<Scanned> {
        match options.correction {
            Correction::Fdr => table.ensure_whole("the false discovery rate")?,
            Correction::Permutation => table.ensure_whole("permutation")?,
            Correction::Bonferroni | Correction::None => {}
        }
        let relabellings = self.relabellings(options)?;
        Scan::new(
            engine,
            &table,
            self.min_depth,
            &self.comparison.side_of,
            evaluator,
            relabellings,
            hold,
        )
        .run(engine, table)
    }

    pub(super) fn first_line(&self, source: &str) -> FirstLine {
        FirstLine::new(source)
            .with("min_depth", self.min_depth)
            .with("groups", self.comparison.names.join(","))
    }

    /// A report with what every test says, to which `counts` are added.
    pub(super) fn report(
        &self,
        scanned: &Scanned,
        line: String,
        counts: &[(&'static str, u64)],
    ) -> Report {
        let warnings = self
            .popmap
            .warnings
            .iter()
            .cloned()
            .chain(self.header.miscount(scanned.rows))
            .collect();
        Report {
            rows: scanned.rows,
            line,
            counts: [&[("markers_tested", scanned.markers)], counts].concat(),
            warnings,
        }
    }

    fn relabellings(&self, options: &TestOptions) -> Result<Option<Relabellings>> {
        let (count, side_of) = (options.permutations.get() as usize, &self.comparison.side_of);
        if options.correction != Correction::Permutation {
            ensure!(
                options.strata.is_none(),
                UsageError("--strata needs --correction permutation".into())
            );
            return Ok(None);
        }
        let is_enough = permutation::corrected(0, count) < options.signif_threshold;
        ensure!(
            is_enough,
            UsageError(format!(
                "{count} permutations cannot give a p below {}",
                options.signif_threshold
            ))
        );
        let mut stratum_of = vec![Some(0); side_of.len()];
        if let Some(path) = &options.strata {
            stratum_of = Popmap::read(path, &self.header)?.group_of;
            let lacking = (0..side_of.len())
                .filter(|&column| side_of[column].is_some() && stratum_of[column].is_none());
            let lacking: Vec<_> = lacking.map(|column| &self.header.individuals[column]).collect();
            ensure!(
                lacking.is_empty(),
                "{} gives no stratum for {}",
                paths::label(path),
                some_of(&lacking)
            );
        }
        Relabellings::new(side_of, &stratum_of, count, options.seed).map(Some)
    }
}
