//! Writes the rows of a table that are significant, or that lie within bounds.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;

use anyhow::{Result, ensure};
use indicatif::HumanCount;
use needletail::parser::{LineEnding, write_fasta};

use super::calls::Calls;
use super::findings::Findings;
use super::held::Held;
use super::scan::Hold;
use super::{Cell, Evidence, Model, ModelOptions, Study, TestOptions, heat_map};
use crate::Summary;
use crate::engine::pipeline::Engine;
use crate::io::Output;
use crate::io::number::Exp;
use crate::radseq::markers::{FirstLine, Header, Rows};

/// How rows are written.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct RowOptions {
    /// Write FASTA, with each marker's counts and p-values in its header
    #[arg(short = 'a', long)]
    pub output_fasta: bool,
    /// Add the Bayes factor and the posterior
    #[arg(long)]
    pub bayes: bool,
    /// The model for those.
    #[command(flatten)]
    pub model: ModelOptions,
}

/// In how many individuals a marker has to be, ends included.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Bounds, ends included")]
pub struct Bounds {
    /// The fewest carriers in the first group
    #[arg(short = 'm', long, value_name = "N", default_value_t = 0)]
    pub min_group1: u32,
    /// The most
    #[arg(short = 'M', long, value_name = "N")]
    pub max_group1: Option<u32>,
    /// The fewest carriers in the second group
    #[arg(short = 'n', long, value_name = "N", default_value_t = 0)]
    pub min_group2: u32,
    /// The most
    #[arg(short = 'N', long, value_name = "N")]
    pub max_group2: Option<u32>,
    /// The fewest carriers in the whole table
    #[arg(short = 'i', long, value_name = "N", default_value_t = 0)]
    pub min_individuals: u32,
    /// The most
    #[arg(short = 'I', long, value_name = "N")]
    pub max_individuals: Option<u32>,
}

/// What is written besides the significant rows.
#[derive(Default)]
pub struct Extras {
    /// How well each individual agrees with them.
    pub individuals: Option<Output>,
    /// Their depths in each individual, as SVG.
    pub heat_map: Option<Output>,
}

/// The individuals alone.
impl From<Option<Output>> for Extras {
    fn from(individuals: Option<Output>) -> Self {
        Self { individuals, heat_map: None }
    }
}

/// Writes the significant rows.
pub fn significant(
    engine: &Engine,
    study: Study,
    options: &TestOptions,
    format: &RowOptions,
    extras: impl Into<Extras>,
    output: &mut impl Write,
) -> Result<Summary> {
    let (model, Extras { individuals, heat_map }) = (format.model.model()?, extras.into());
    let (findings, held) = study.test(engine, options, &model, Hold::Promising)?;
    let writer = Writer::new(&findings, findings.first_line("assoc-signif"), format, &model);
    let calls = Calls::significant(&findings, &held)?;
    individuals.map_or(Ok(()), |file| calls.votes.write(&writer.first_line, file))?;
    heat_map.map_or(Ok(()), |file| heat_map::draw(&findings, &calls, &held, file))?;

    let significant = calls.cells().filter(|&(cell, _)| findings.is_significant(cell));
    let (cells, rows): (_, Vec<_>) = significant.unzip();
    let written = rows.iter().sum();
    writer.write(&held, Some(&cells), written, output)?;

    let line = format!(
        "{} of {} markers significant ({})",
        HumanCount(written),
        HumanCount(findings.scanned.markers),
        findings.options.describe()
    );
    let mut summary = calls.summary(line, &[("markers_written", written)]);
    summary.warnings.extend(findings.header.other_test(&writer.first_line));
    Ok(summary)
}

/// Writes the rows within `bounds`. Their p-values show only in FASTA, and filter nothing.
pub fn subset(
    engine: &Engine,
    study: Study,
    bounds: &Bounds,
    options: &TestOptions,
    format: &RowOptions,
    output: &mut impl Write,
) -> Result<Summary> {
    let ([n1, n2], [first, second]) = (study.comparison.sizes(), &study.comparison.names);
    let everybody = study.comparison.side_of.len() as u32;
    let ranges = [
        bounds.min_group1..=bounds.max_group1.unwrap_or(n1),
        bounds.min_group2..=bounds.max_group2.unwrap_or(n2),
        bounds.min_individuals..=bounds.max_individuals.unwrap_or(everybody),
    ];
    let named = [first, second, "individuals"].into_iter().zip(&ranges);
    let filters = named.map(|(name, range)| format!("{name}=[{},{}]", range.start(), range.end()));
    let filters = Vec::from_iter(filters).join(",");
    let is_within = move |cell: Cell, carriers| {
        ranges.iter().zip([cell.a, cell.b, carriers]).all(|(range, count)| range.contains(&count))
    };

    // It calls nothing, so a table that was filtered for other groups will do.
    let options =
        TestOptions { classic: options.classic || study.was_of_other_groups(), ..options.clone() };
    let model = format.model.model()?;
    let (findings, held) =
        study.test(engine, &options, &model, |_| Hold::Matching(Box::new(is_within)))?;
    let first_line = findings.first_line("marker-table-subset").with("filters", &filters);
    let written = findings.scanned.matching;
    Writer::new(&findings, first_line, format, &model).write(&held, None, written, output)?;

    let markers = HumanCount(findings.scanned.markers);
    let line = format!("{} of {markers} markers within {filters}", HumanCount(written));
    Ok(findings.summary(line, &[("markers_written", written)]))
}

struct Writer<'a> {
    findings: &'a Findings,
    format: &'a RowOptions,
    first_line: FirstLine,
}

impl<'a> Writer<'a> {
    /// Completes `line` with the settings of the test.
    fn new(findings: &'a Findings, line: FirstLine, format: &'a RowOptions, model: &Model) -> Self {
        let line = findings.record_test(line, None);
        let line = if format.bayes { model.record(line) } else { line };
        let first_line = line.with("n_markers", findings.scanned.markers);
        Self { findings, format, first_line }
    }

    /// Writes `count` held rows: all of them, or the significant ones, which are in the `called` cells.
    fn write(
        &self,
        held: &Held,
        called: Option<&BTreeSet<Cell>>,
        count: u64,
        output: &mut impl Write,
    ) -> Result<()> {
        let Self { findings, format, first_line } = self;
        if !format.output_fasta {
            let first_line =
                findings.carry(first_line.clone(), called).with(Header::ROWS_KEY, count);
            let columns = Header::column_line(&findings.header.individuals);
            writeln!(output, "{first_line}\n{columns}{}", BayesColumns::names(format.bayes))?;
        }
        let mut written = 0;
        held.for_each(|cell, line, _| {
            if called.is_some() && !findings.verdict_on(cell, line).is_significant {
                return Ok(());
            }
            written += 1;
            let bayes = format.bayes.then(|| findings.evidence(cell));
            if format.output_fasta {
                return self.write_fasta(cell, line, bayes, output);
            }
            output.write_all(line)?;
            Ok(writeln!(output, "{}", BayesColumns(bayes))?)
        })?;
        ensure!(
            written == count,
            "{written} rows passed in place of {count}, which is a bug in seqsluice"
        );
        Ok(())
    }

    fn write_fasta(
        &self,
        cell @ Cell { a, b }: Cell,
        line: &[u8],
        bayes: Option<Evidence>,
        output: &mut impl Write,
    ) -> Result<()> {
        let Findings { comparison, min_depth, .. } = self.findings;
        let ([id, sequence, _], [first, second]) = (Rows::fields(line), &comparison.names);
        let verdict = self.findings.verdict_on(cell, line);
        let (p, corrected) = (Exp(verdict.ln_p), Exp(verdict.ln_corrected_p));
        let mut name = id.to_vec();
        write!(name, "_{first}:{a}_{second}:{b}_p:{p}_pcorr:{corrected}_mindepth:{min_depth}")?;
        if let Some(evidence) = bayes {
            let factor = Exp(evidence.ln_bayes_factor);
            write!(name, "_bf:{factor}_posterior:{:.4}", evidence.posterior())?;
        }
        // needletail's errors would hide that stdout was closed.
        let mut record = Vec::new();
        write_fasta(&name, sequence, &mut record, LineEnding::Unix)?;
        Ok(output.write_all(&record)?)
    }
}

/// The two cells that `--bayes` adds to a row, if it was given, with four decimals as in rsx.
pub(super) struct BayesColumns(pub Option<Evidence>);

impl BayesColumns {
    /// What they add to the line of column names.
    pub fn names(are_wanted: bool) -> String {
        if are_wanted { format!("\t{}", Header::BAYES_COLUMNS.join("\t")) } else { String::new() }
    }
}

impl fmt::Display for BayesColumns {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(evidence) = self.0 else { return Ok(()) };
        match libm::exp(evidence.ln_bayes_factor) {
            factor if factor < 1e15 => write!(formatter, "\t{factor:.4}")?,
            // Most of the digits would be noise.
            _ => write!(formatter, "\t{}", Exp(evidence.ln_bayes_factor))?,
        }
        write!(formatter, "\t{:.4}", evidence.posterior())
    }
}
