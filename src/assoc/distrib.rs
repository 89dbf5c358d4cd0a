//! How markers are distributed: over the cells of two groups, and over numbers of individuals.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;
use plotters::prelude::*;

use super::correction::Corrected;
use super::filter::BayesColumns;
use super::scan::{Hold, Scan, Scanned};
use super::{Cell, Correction, Evaluator, Model, Report, Study, Test, TestOptions};
use crate::io::Output;
use crate::io::number::{Exp, General};
use crate::markers::{FirstLine, Header, Table};
use crate::pipeline::Engine;
use crate::plot::{self, Mark};

/// The fewest markers for each shade of tile, as in RADSex's plots.
const SHADES: [(u64, &str, RGBColor); 5] = [
    (1, "1–4", RGBColor(222, 235, 247)),
    (5, "5–24", RGBColor(158, 202, 225)),
    (25, "25–99", RGBColor(84, 158, 205)),
    (100, "100–999", RGBColor(33, 102, 172)),
    (1000, "1,000 or more", RGBColor(8, 48, 107)),
];
const SIGNIFICANT: RGBColor = RGBColor(213, 62, 0);

/// Writes a row for each cell and, to `plot`, a tile for each that has markers. With a `bayes`
/// model, the rows have its two columns too.
pub fn cells(
    engine: &Engine,
    (study, table): (Study, Table),
    options: &TestOptions,
    bayes: Option<&Model>,
    plot: Option<Output>,
    output: &mut impl Write,
) -> Result<Report> {
    let sizes = study.comparison.sizes();
    let evaluator =
        Arc::new(Evaluator::new(sizes, options.test, bayes.unwrap_or(&Model::default()))?);
    let mut scanned = study.scan(engine, table, &evaluator, options, Hold::Nothing)?;
    let corrected = Corrected::new(options, &evaluator, &mut scanned);
    if let Some(file) = plot {
        draw(&study, &scanned, &corrected, file)?;
    }

    // sgtr and RADSex have the corrected threshold here, and the level everywhere else.
    let tests =
        if options.correction == Correction::Bonferroni { scanned.markers.max(1) } else { 1 };
    let line = options
        .record(study.first_line("marker-table-distrib"), options.signif_threshold / tests as f64);
    let line = bayes
        .into_iter()
        .fold(line, |line, model| model.record(line))
        .with("n_markers", scanned.markers);
    let added =
        bayes.map(|_| format!("\t{}", Header::BAYES_COLUMNS.join("\t"))).unwrap_or_default();
    writeln!(
        output,
        "{line}\n{}\tMarkers\tP\tCorrectedP\tSignif\tBias{added}",
        study.comparison.names.join("\t")
    )?;
    let mut significant = 0;
    for cell in (0..=sizes[0]).flat_map(|a| (0..=sizes[1]).map(move |b| Cell { a, b })).skip(1) {
        let (rows, evidence, is_significant) =
            (scanned.rows_in(cell), evaluator.evidence(cell), corrected.is_significant(cell));
        let (p, corrected_p, verdict) = (
            Exp(evidence.ln_p),
            Exp(corrected.ln_p(cell)),
            if is_significant { "True" } else { "False" },
        );
        write!(
            output,
            "{}\t{}\t{rows}\t{p}\t{corrected_p}\t{verdict}\t{}",
            cell.a,
            cell.b,
            General(cell.bias(sizes))
        )?;
        bayes.map_or(Ok(()), |_| write!(output, "\t{}", BayesColumns(evidence)))?;
        writeln!(output)?;
        significant += if is_significant { rows } else { 0 };
    }
    let line = format!(
        "{} of {} markers in significant cells ({})",
        HumanCount(significant),
        HumanCount(scanned.markers),
        options.describe()
    );
    Ok(study.report(&scanned, line, &[("markers_significant", significant)]))
}

/// Writes how many markers are in each number of individuals.
pub fn frequencies(
    engine: &Engine,
    table: Table,
    min_depth: u32,
    output: &mut impl Write,
) -> Result<Report> {
    let header = Arc::clone(&table.header);
    // Nobody is in either group, so every row falls in the first cell.
    let (nobody, evaluator) = (
        vec![None; header.individuals.len()],
        Evaluator::new([1, 1], Test::Chisq, &Model::default())?,
    );
    let scanned =
        Scan::new(engine, &table, min_depth, &nobody, &Arc::new(evaluator), None, Hold::Nothing)
            .run(engine, table)?;
    writeln!(
        output,
        "{}\nFrequency\tCount",
        FirstLine::new("marker-table-freq").with("min_depth", min_depth)
    )?;
    for (carriers, rows) in scanned.frequencies.iter().enumerate().skip(1) {
        writeln!(output, "{carriers}\t{rows}")?;
    }
    let tested = scanned.rows - scanned.frequencies[0];
    let line = format!(
        "{} of {} rows are present in some individual",
        HumanCount(tested),
        HumanCount(scanned.rows)
    );
    Ok(Report {
        rows: scanned.rows,
        line,
        counts: vec![("markers_tested", tested)],
        warnings: header.miscount(scanned.rows).into_iter().collect(),
    })
}

fn draw(study: &Study, scanned: &Scanned, corrected: &Corrected, file: Output) -> Result<()> {
    let axis = |side: usize| plot::Axis {
        title: format!("Carriers in {}", study.comparison.names[side]),
        range: -0.5..f64::from(study.comparison.sizes()[side]) + 0.5,
        is_whole: true,
    };
    let mut legend: Vec<_> = SHADES
        .iter()
        .map(|&(_, label, colour)| (label.to_owned(), Mark::Tile(colour.filled())))
        .collect();
    let outline = SIGNIFICANT.stroke_width(2);
    legend.push(("Significant".into(), Mark::Tile(outline)));

    let tiles = || scanned.cells().filter(|&(cell, _)| cell != Cell::default());
    let shade =
        |rows| SHADES.iter().rfind(|shade| rows >= shade.0).map_or(WHITE, |shade| shade.2).filled();
    let fills = tiles().map(|(cell, rows)| (cell, shade(rows)));
    let outlines = tiles()
        .filter(|&(cell, _)| corrected.is_significant(cell))
        .map(|(cell, _)| (cell, outline));
    let marks = fills
        .chain(outlines)
        .map(|(cell, style)| ((f64::from(cell.a), f64::from(cell.b)), Mark::Tile(style)));
    plot::write([axis(0), axis(1)], marks, "Markers", &legend, file)
}
