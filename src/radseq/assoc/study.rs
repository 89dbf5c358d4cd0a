//! A table with two groups of its individuals: what every test starts from.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::correction::Corrected;
use super::findings::Findings;
use super::guards::{self, Guards, Members};
use super::held::Held;
use super::job::scan;
use super::permutation::{self, Relabellings};
use super::scan::{Hold, Request, Screen};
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
    /// The two groups to compare [default: the popmap's only two, in its order, or a filtered table's]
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
        let inherited = table.header.setting("groups").filter(|_| groups.is_none());
        let mut popmap =
            Popmap::read_to_compare(popmap, &table.header, groups.or(inherited.as_deref()))?;
        let inherited = inherited.and_then(|groups| popmap.comparison(Some(&groups)).ok());
        let comparison = inherited.map_or_else(|| popmap.comparison(groups), Ok)?;
        popmap.warnings.extend(popmap.left_out(&comparison));
        Ok(Self { table, popmap, comparison, min_depth })
    }

    /// Whether the table was filtered by a test of other groups than these, in either order.
    pub(super) fn was_of_other_groups(&self) -> bool {
        !self.was_of([0, 1]) && !self.was_of([1, 0])
    }

    /// Whether nothing says that its groups were other than these `sides`.
    fn was_of(&self, sides: [usize; 2]) -> bool {
        let names = sides.map(|side| &*self.comparison.names[side]);
        // A spreadsheet that splits at commas leaves only the first name.
        self.table
            .header
            .setting("groups")
            .is_none_or(|own| own == names.join(",") || own == names[0])
    }

    /// Reads the table and tests each cell. Also returns the rows that `hold` asks for, given the screen
    /// for those that could be significant.
    pub(super) fn test(
        mut self,
        engine: &Engine,
        asked: &TestOptions,
        model: &Model,
        hold: impl FnOnce(Screen) -> Hold,
    ) -> Result<(Findings, Held)> {
        let header = Arc::clone(&self.table.header);
        let (options, is_whole) = (self.settle(asked)?, header.first_tested.is_none());
        let stratum_of = options.strata.as_deref().map(|path| self.strata(path)).transpose()?;
        let failed = match (options.classic, is_whole) {
            (true, _) => Vec::new(),
            (_, true) => guards::failed(
                &mut self.table,
                &Members::new(&header, &self.comparison),
                engine.simd(),
            )?,
            (_, false) => guards::failed_before(&header),
        };
        let Self { table, popmap, mut comparison, min_depth } = self;
        failed.iter().for_each(|&column| comparison.side_of[column] = None);

        let side_of = &comparison.side_of;
        let evaluator = Arc::new(Evaluator::new(comparison.sizes(), options.test, model)?);
        let permutes = options.correction == Correction::Permutation && is_whole;
        let request = Request {
            min_depth,
            side_of,
            evaluator: Arc::clone(&evaluator),
            relabellings: permutes
                .then(|| relabellings(&options, side_of, stratum_of.as_deref()))
                .transpose()?,
            hold: hold(Screen::of(&options)),
            samples: is_whole && !options.classic,
        };
        let (mut scanned, held) = scan(engine, table, request)?;
        let corrected = Corrected::new(&options, &evaluator, &mut scanned, &header)?;

        let (members, sample) =
            (Members::new(&header, &comparison), std::mem::take(&mut scanned.sample));
        let strata = stratum_of.iter().flat_map(|of| members.pick(of).flatten());
        let strata = strata.map(|stratum| stratum as u16).collect();
        let guards = match (options.classic, is_whole) {
            (true, _) => None,
            (_, true) => Some(
                engine.install(|| Guards::fit(members, strata, &sample, min_depth, &evaluator))?,
            ),
            (_, false) => Some(Guards::carried(&header, members, strata, min_depth)?),
        };
        let mut findings = Findings {
            header,
            popmap,
            comparison,
            min_depth,
            scanned,
            options,
            failed,
            guards,
            evaluator,
            corrected,
        };
        if findings.options.correction == Correction::Fdr && is_whole {
            findings.rank_with_guards(&held)?;
        }
        if findings.options.classic && !asked.classic && findings.header.setting("guards").is_none()
        {
            let label = &findings.header.label;
            findings.popmap.warnings.push(format!(
                "{label} was filtered without guards, and those need the whole table"
            ));
        }
        Ok((findings, held))
    }

    /// Likewise, with the id and the sequence of each marker that `min_frequency` of the popmap's
    /// individuals have, as RADSex rounds it. Also returns how many carriers that is.
    pub(crate) fn test_for_mapping(
        self,
        engine: &Engine,
        options: &TestOptions,
        min_frequency: f32,
    ) -> Result<(Findings, Held, u32)> {
        let individuals = self.popmap.group_of.iter().flatten().count();
        let min_carriers = (individuals as f32 * min_frequency) as u32;
        let (findings, held) = self.test(engine, options, &Model::default(), |screen| {
            Hold::Sequences(screen, min_carriers)
        })?;
        Ok((findings, held, min_carriers))
    }

    /// The options in full, unless the table has lost rows that they need.
    fn settle(&self, asked: &TestOptions) -> Result<TestOptions> {
        let header = &self.table.header;
        let options = asked.settled(header)?;
        ensure!(
            !options.classic
                || options.strata.is_none()
                || options.correction == Correction::Permutation,
            UsageError("without the guards, --strata needs --correction permutation".into())
        );
        let is_by_table = !matches!(options.correction, Correction::Bonferroni | Correction::None);
        if self.was_of_other_groups() && (is_by_table || !options.classic) {
            self.table.ensure_whole("a test of other groups, unless it is --classic,")?;
        }
        let is_by_cell = is_by_table && options.correction != Correction::Tarone;
        if !options.can_correct(header) || (is_by_cell && !self.was_of([0, 1])) {
            self.table.ensure_whole(match options.correction {
                Correction::Fdr => "the false discovery rate",
                Correction::Permutation => "permutation",
                _ => "Tarone's correction of another test",
            })?;
        }
        Ok(options)
    }

    /// The stratum of each column. Every compared one has to have one.
    fn strata(&self, path: &Path) -> Result<Vec<Option<usize>>> {
        let (header, side_of) = (&self.table.header, &self.comparison.side_of);
        let stratum_of = Popmap::strata(path, header)?.group_of;
        let lacking = (0..side_of.len())
            .filter(|&column| side_of[column].is_some() && stratum_of[column].is_none());
        let lacking = Vec::from_iter(lacking.map(|column| &header.individuals[column]));
        ensure!(
            lacking.is_empty(),
            "{} gives no stratum for {}",
            paths::label(path),
            some_of(&lacking)
        );
        let of_side =
            |side| (0..side_of.len()).filter(move |&column| side_of[column] == Some(side));
        let of_first = HashSet::<_>::from_iter(of_side(0).map(|column| stratum_of[column]));
        ensure!(
            of_side(1).any(|column| of_first.contains(&stratum_of[column])),
            "no stratum has individuals of both groups, so there is nothing to compare"
        );
        Ok(stratum_of)
    }
}

fn relabellings(
    options: &TestOptions,
    side_of: &[Option<usize>],
    stratum_of: Option<&[Option<usize>]>,
) -> Result<Relabellings> {
    let (count, level) = (options.permutations.get() as usize, options.signif_threshold);
    ensure!(
        permutation::corrected(0, count) < level,
        UsageError(format!("{count} permutations cannot give a p below {level}"))
    );
    Relabellings::new(
        side_of,
        stratum_of.unwrap_or(&vec![Some(0); side_of.len()]),
        count,
        options.seed,
    )
}
