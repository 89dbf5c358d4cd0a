//! How markers are distributed: over the cells of two groups, and over numbers of individuals.

use std::io::Write;
use std::num::NonZero;
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;
use plotters::style::Color;

use super::calls::Calls;
use super::findings::Findings;
use super::job::{Scanned, scan};
use super::rows::BayesColumns;
use super::scan::{Hold, Request};
use super::{Cell, Evaluator, Model, Study, Test, TestOptions};
use crate::Summary;
use crate::engine::pipeline::Engine;
use crate::io::Output;
use crate::io::number::General;
use crate::io::plot::{Axis, BLUES, Mark, Plot, SIGNIFICANT, Ticks};
use crate::radseq::markers::{FirstLine, Table};

/// The fewest markers for each shade of tile, as in RADSex's plots.
const SHADES: [(u64, &str); 5] =
    [(1, "1–4"), (5, "5–24"), (25, "25–99"), (100, "100–999"), (1000, "1,000 or more")];

/// Writes a row for each cell and, to `plot`, a tile for each that has markers. With a `bayes`
/// model, the rows have its two columns too.
pub fn distribution(
    engine: &Engine,
    study: Study,
    options: &TestOptions,
    bayes: Option<&Model>,
    plot: Option<Output>,
    output: &mut impl Write,
) -> Result<Summary> {
    let (findings, held) =
        study.test(engine, options, bayes.unwrap_or(&Model::default()), Hold::Promising)?;
    let calls = Calls::significant(&findings, &held)?;
    plot.map_or(Ok(()), |file| draw(&findings, &calls, file))?;

    // sgtr and RADSex have the corrected threshold here, and the level everywhere else.
    let (markers, has_guards) = (findings.scanned.markers, !findings.options.classic);
    let line =
        findings.record_test(findings.first_line("marker-table-distrib"), findings.threshold());
    let line = bayes.iter().fold(line, |line, model| model.record(line)).with("n_markers", markers);
    let (groups, added) =
        (findings.comparison.names.join("\t"), BayesColumns::names(bayes.is_some()));
    let removed = if has_guards { "\tRemoved" } else { "" };
    writeln!(output, "{line}\n{groups}\tMarkers\tP\tCorrectedP\tSignif\tBias{added}{removed}")?;

    let [n1, n2] = findings.sizes();
    for cell @ Cell { a, b } in (0..=n1).flat_map(|a| (0..=n2).map(move |b| Cell { a, b })).skip(1)
    {
        let (removed, verdict) = (calls.removed_from(cell), findings.verdict(cell));
        let (rows, added) = (
            findings.scanned.rows_in(cell) - removed,
            BayesColumns(bayes.map(|_| findings.evidence(cell))),
        );
        write!(
            output,
            "{a}\t{b}\t{rows}\t{}\t{}{added}",
            verdict.columns(),
            General(verdict.bias)
        )?;
        if has_guards {
            write!(output, "\t{removed}")?;
        }
        writeln!(output)?;
    }

    let significant = calls.count();
    let line = format!(
        "{} of {} markers in significant cells ({})",
        HumanCount(significant),
        HumanCount(markers),
        findings.options.describe()
    );
    Ok(calls.summary(line, &[("markers_significant", significant)]))
}

/// Writes how many markers are in each number of individuals. `min_depth` is as in
/// [`StudyOptions`](super::StudyOptions).
pub fn frequencies(
    engine: &Engine,
    table: Table,
    min_depth: Option<NonZero<u32>>,
    output: &mut impl Write,
) -> Result<Summary> {
    let header = Arc::clone(&table.header);
    let min_depth = table.min_depth(min_depth.map(Into::into))?;
    // Nobody is in either group, so every row falls in the first cell.
    let nobody = vec![None; header.individuals.len()];
    let evaluator = Arc::new(Evaluator::new([1, 1], Test::Chisq, &Model::default())?);
    let request = Request {
        min_depth,
        side_of: &nobody,
        evaluator,
        relabellings: None,
        hold: Hold::Nothing,
        samples: false,
    };
    let (Scanned { rows, frequencies, .. }, _) = scan(engine, table, request)?;

    let line = FirstLine::new("marker-table-freq").with("min_depth", min_depth);
    writeln!(output, "{line}\nFrequency\tCount")?;
    for (carriers, rows) in frequencies.iter().enumerate().skip(1) {
        writeln!(output, "{carriers}\t{rows}")?;
    }

    let tested = rows - frequencies[0];
    let line = format!(
        "{} of {} rows are present in some individual",
        HumanCount(tested),
        HumanCount(rows)
    );
    let warnings = Vec::from_iter(header.miscount(rows));
    Ok(Summary {
        line,
        records: rows,
        counts: vec![("markers_tested", tested)],
        warnings,
        ..Summary::default()
    })
}

fn draw(findings: &Findings, calls: &Calls, file: Output) -> Result<()> {
    let axis = |side: usize| Axis {
        title: format!("Carriers in {}", findings.comparison.names[side]),
        range: -0.5..f64::from(findings.sizes()[side]) + 0.5,
        ticks: Ticks::Whole,
    };
    let mut legend: Vec<_> = SHADES
        .iter()
        .zip(BLUES)
        .map(|(&(_, label), colour)| (label.to_owned(), Mark::Tile(colour.filled())))
        .collect();
    let outline = SIGNIFICANT.stroke_width(2);
    legend.push(("Significant".into(), Mark::Tile(outline)));

    let tiles = || calls.cells().filter(|&(cell, _)| cell != Cell::default());
    let shade = |rows| BLUES[SHADES.partition_point(|shade| shade.0 <= rows) - 1].filled();
    let fills = tiles().map(|(cell, rows)| (cell, shade(rows)));
    let outlines =
        tiles().filter(|&(cell, _)| findings.is_significant(cell)).map(|(cell, _)| (cell, outline));
    let marks = fills
        .chain(outlines)
        .map(|(cell, style)| ((f64::from(cell.a), f64::from(cell.b)), Mark::Tile(style)));
    Plot { axes: [0, 1].map(axis), legend_title: "Markers", legend, ..Plot::default() }
        .write(marks, file)
}
