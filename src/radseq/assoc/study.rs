//! A table with two groups of its individuals: what every test starts from.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::correction::Corrected;
use super::findings::Findings;
use super::held::{Held, HeldRows};
use super::job::scan;
use super::permutation::{self, Relabellings};
use super::scan::Hold;
use super::{Correction, Evaluator, Model, TestOptions};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::io::number::counting;
use crate::io::samples::paths;
use crate::radseq::markers::{Comparison, Popmap, Table, TableArgument};
use crate::summary::some_of;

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
    #[arg(short = 'd', long, value_name = "N", value_parser = counting::<NonZero<u32>>)]
    pub min_depth: Option<NonZero<u32>>,
    /// The two groups to compare [default: the popmap's only two, in its order]
    #[arg(short = 'G', long, value_name = "A,B")]
    pub groups: Option<String>,
}

/// A table that is still to be read, and two groups of its individuals.
pub struct Study {
    pub(crate) table: Table,
    popmap: Popmap,
    pub(super) comparison: Comparison,
    min_depth: u32,
}

impl StudyOptions {
    /// Reads the table's header and the popmap.
    pub fn open(&self) -> Result<Study> {
        Study::new(self.table.open()?, &self.popmap, self.min_depth, self.groups.as_deref())
    }
}

impl Study {
    /// Reads the popmap. The arguments are those of [`StudyOptions`].
    pub fn new(
        table: Table,
        popmap: &Path,
        min_depth: Option<NonZero<u32>>,
        groups: Option<&str>,
    ) -> Result<Self> {
        let min_depth = table.min_depth(min_depth.map(Into::into))?;
        let mut popmap = Popmap::read_to_compare(popmap, &table.header, groups)?;
        let comparison = popmap.comparison(groups)?;
        popmap.warnings.extend(popmap.left_out(&comparison));
        Ok(Self { table, popmap, comparison, min_depth })
    }

    /// Reads the table and tests each cell. Also returns the rows that `hold` asks for.
    pub(super) fn test(
        self,
        engine: &Engine,
        options: &TestOptions,
        model: &Model,
        hold: Hold,
    ) -> Result<(Findings, Held)> {
        options.check()?;
        match options.correction {
            Correction::Fdr => self.table.ensure_whole("the false discovery rate")?,
            Correction::Permutation => self.table.ensure_whole("permutation")?,
            Correction::Bonferroni | Correction::None => {}
        }
        let relabellings = self.relabellings(options)?;
        let Self { table, popmap, comparison, min_depth } = self;
        let (header, side_of) = (Arc::clone(&table.header), &comparison.side_of);
        let evaluator = Arc::new(Evaluator::new(comparison.sizes(), options.test, model)?);
        let (mut scanned, held) =
            scan(engine, table, min_depth, side_of, &evaluator, relabellings, hold)?;
        let corrected = Corrected::new(options.correction, &evaluator, &mut scanned);
        let ln_level = libm::log(options.signif_threshold);
        let findings = Findings {
            header,
            popmap,
            comparison,
            min_depth,
            scanned,
            evaluator,
            corrected,
            ln_level,
        };
        Ok((findings, held))
    }

    /// Likewise, with the id and the sequence of each marker that `min_frequency` of the popmap's
    /// individuals have, as RADSex rounds it.
    pub(crate) fn test_for_mapping(
        self,
        engine: &Engine,
        options: &TestOptions,
        min_frequency: f32,
    ) -> Result<(Findings, HeldRows)> {
        let individuals = self.popmap.group_of.iter().flatten().count();
        let hold = Hold::Sequences((individuals as f32 * min_frequency) as u32);
        let (findings, held) = self.test(engine, options, &Model::default(), hold)?;
        Ok((findings, held.into_rows()))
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
            stratum_of = Popmap::strata(path, &self.table.header)?.group_of;
            let lacking = (0..side_of.len())
                .filter(|&column| side_of[column].is_some() && stratum_of[column].is_none());
            let lacking: Vec<_> =
                lacking.map(|column| &self.table.header.individuals[column]).collect();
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
