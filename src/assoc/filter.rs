//! Writes the rows of a table that are significant, or that lie within bounds.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;

use super::correction::Corrected;
use super::diagnosis::Diagnosis;
use super::scan::{Hold, Scanned};
use super::{Cell, Evaluator, Evidence, ModelOptions, Report, Study, TestOptions};
use crate::io::Output;
use crate::io::number::Exp;
use crate::markers::{FirstLine, Header, Rows, Table};
use crate::pipeline::Engine;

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
#[derive(Clone, Debug, clap::Args)]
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

/// Writes the significant rows and, to `individuals`, how well each individual agrees with them.
pub fn significant(
    engine: &Engine,
    (study, table): (Study, Table),
    options: &TestOptions,
    format: &RowOptions,
    individuals: Option<Output>,
    output: &mut impl Write,
) -> Result<Report> {
    let model = format.model.model()?;
    let evaluator = Arc::new(Evaluator::new(study.comparison.sizes(), options.test, &model)?);
    let mut scanned =
        study.scan(engine, table, &evaluator, options, Hold::Promising(options.screen()))?;
    let writer = Writer::new(&study, options, format, &evaluator, &mut scanned);
    let first_line = writer.complete(study.first_line("assoc-signif"), &scanned)?;
    let is_significant = |cell| writer.corrected.is_significant(cell);

    let diagnosis = Diagnosis::new(&study, &mut scanned, is_significant)?;
    let mut suspects = None;
    if let Some(mut file) = individuals {
        suspects = diagnosis.write_individuals(&first_line, &mut file)?;
        file.commit()?;
    }
    let written = writer.write(&first_line, &mut scanned, is_significant, output)?;
    let line = format!(
        "{} of {} markers significant ({})",
        HumanCount(written),
        HumanCount(scanned.markers),
        options.describe()
    );
    let mut report = study.report(&scanned, line, &[("markers_written", written)]);
    diagnosis.annotate(&mut report);
    report.warnings.extend(suspects);
    Ok(report)
}

/// Writes the rows within `bounds`. Their p-values show only in FASTA, and filter nothing.
pub fn subset(
    engine: &Engine,
    (study, table): (Study, Table),
    bounds: &Bounds,
    options: &TestOptions,
    format: &RowOptions,
    output: &mut impl Write,
) -> Result<Report> {
    let ([n1, n2], model) = (study.comparison.sizes(), format.model.model()?);
    let evaluator = Arc::new(Evaluator::new([n1, n2], options.test, &model)?);
    let ranges = [
        bounds.min_group1..=bounds.max_group1.unwrap_or(n1),
        bounds.min_group2..=bounds.max_group2.unwrap_or(n2),
        bounds.min_individuals
            ..=bounds.max_individuals.unwrap_or(study.header.individuals.len() as u32),
    ];
    let [first, second] = &study.comparison.names;
    let named = [first, second, "individuals"].into_iter().zip(&ranges);
    let filters = Vec::from_iter(
        named.map(|(name, range)| format!("{name}=[{},{}]", range.start(), range.end())),
    )
    .join(",");
    let is_within = move |cell: Cell, carriers| {
        ranges.iter().zip([cell.a, cell.b, carriers]).all(|(range, count)| range.contains(&count))
    };

    let mut scanned =
        study.scan(engine, table, &evaluator, options, Hold::Matching(Box::new(is_within)))?;
    let writer = Writer::new(&study, options, format, &evaluator, &mut scanned);
    let first_line = writer
        .complete(study.first_line("marker-table-subset").with("filters", &filters), &scanned)?;
    let written = writer.write(&first_line, &mut scanned, |_| true, output)?;
    let line = format!(
        "{} of {} markers within {filters}",
        HumanCount(written),
        HumanCount(scanned.markers)
    );
    Ok(study.report(&scanned, line, &[("markers_written", written)]))
}

struct Writer<'a> {
    study: &'a Study,
    options: &'a TestOptions,
    format: &'a RowOptions,
    evaluator: &'a Evaluator,
    corrected: Corrected<'a>,
}

impl<'a> Writer<'a> {
    fn new(
        study: &'a Study,
        options: &'a TestOptions,
        format: &'a RowOptions,
        evaluator: &'a Evaluator,
        scanned: &mut Scanned,
    ) -> Self {
        Self {
            study,
            options,
            format,
            evaluator,
            corrected: Corrected::new(options, evaluator, scanned),
        }
    }

    fn complete(&self, line: FirstLine, scanned: &Scanned) -> Result<String> {
        let line = self.options.record(line, self.options.signif_threshold);
        let line = if self.format.bayes { self.format.model.model()?.record(line) } else { line };
        Ok(line.with("n_markers", scanned.markers).to_string())
    }

    /// Writes the held rows that `pass`, and returns how many.
    fn write(
        &self,
        first_line: &str,
        scanned: &mut Scanned,
        passes: impl Fn(Cell) -> bool,
        output: &mut impl Write,
    ) -> Result<u64> {
        if !self.format.output_fasta {
            let added = if self.format.bayes {
                format!("\t{}", Header::BAYES_COLUMNS.join("\t"))
            } else {
                String::new()
            };
            writeln!(
                output,
                "{first_line}\n{}{added}",
                Header::column_line(&self.study.header.individuals)
            )?;
        }
        let mut written = 0;
        scanned.held.for_each(|cell, line, _| {
            if passes(cell) {
                written += 1;
                self.write_row(cell, line, output)?;
            }
            Ok(())
        })?;
        Ok(written)
    }

    fn write_row(&self, cell: Cell, line: &[u8], output: &mut impl Write) -> std::io::Result<()> {
        let evidence = self.evaluator.evidence(cell);
        if !self.format.output_fasta {
            output.write_all(line)?;
            return if self.format.bayes {
                writeln!(output, "\t{}", BayesColumns(evidence))
            } else {
                writeln!(output)
            };
        }
        let ([id, sequence, _], [first, second]) =
            (Rows::fields(line), &self.study.comparison.names);
        let (p, corrected) = (Exp(evidence.ln_p), Exp(self.corrected.ln_p(cell)));
        output.write_all(&[b">", id].concat())?;
        write!(
            output,
            "_{first}:{}_{second}:{}_p:{p}_pcorr:{corrected}_mindepth:{}",
            cell.a, cell.b, self.study.min_depth
        )?;
        if self.format.bayes {
            write!(
                output,
                "_bf:{}_posterior:{:.4}",
                Exp(evidence.ln_bayes_factor),
                evidence.posterior()
            )?;
        }
        output.write_all(&[b"\n", sequence, b"\n"].concat())
    }
}

/// The two cells that `--bayes` adds to a table, with four decimals as in rsx.
pub(super) struct BayesColumns(pub Evidence);

impl fmt::Display for BayesColumns {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match libm::exp(self.0.ln_bayes_factor) {
            factor if factor < 1e15 => write!(formatter, "{factor:.4}")?,
            // Most of the digits would be noise.
            _ => Exp(self.0.ln_bayes_factor).fmt(formatter)?,
        }
        write!(formatter, "\t{:.4}", self.0.posterior())
    }
}
