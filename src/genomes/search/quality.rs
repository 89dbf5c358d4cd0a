//! Each genome's score, from a table of scores or from one such as CheckM's.

use anyhow::{Context, Result, ensure};

use crate::io::tables::{NamedRows, Row, cells, titles};

/// The usual weight of contamination against completeness.
const CONTAMINATION_WEIGHT: f64 = 5.0;
/// The words for the two estimates in the titles of CheckM, GTDB and anvi'o.
const COMPLETENESS: [&str; 2] = ["completeness", "completion"];
const CONTAMINATION: [&str; 3] = ["contamination", "contam", "redundancy"];
/// Which estimate is taken where a table has several, as in `checkm2_completeness` and
/// `Completeness_General`.
const PREFERRED: [&str; 3] = ["checkm2", "general", "checkm"];

/// What a table says of a genome.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quality {
    /// The higher, the better.
    pub score: f64,
    /// In the table's own unit, if it has such a column.
    pub completeness: Option<f64>,
}

/// The index and the quality of each name that has one.
pub fn read(table: &NamedRows) -> Result<Vec<(usize, Quality)>> {
    let columns = Columns::find(table)?;
    let all_cells = table.rows.iter().filter_map(|(_, row)| columns.cells(table, row));
    let has_commas = all_cells.flatten().any(|cell| cell.contains(','));
    table.values(|row| {
        let Some(cells) = columns.cells(table, row) else { return Ok(None) };
        let [merit, contamination] =
            cells.map(|cell| number(cell, has_commas).with_context(|| table.place(row)));
        let (merit, has_completeness) =
            (merit?, matches!(columns, Columns::Estimates([Some(_), _])));
        let score = merit - CONTAMINATION_WEIGHT * contamination?;
        Ok(Some(Quality { score, completeness: has_completeness.then_some(merit) }))
    })
}

#[derive(Clone, Copy)]
enum Columns {
    /// In this column, or as each row's only value.
    Score(Option<usize>),
    /// Completeness and contamination. At least one is there.
    Estimates([Option<usize>; 2]),
}

impl Columns {
    fn find(table: &NamedRows) -> Result<Self> {
        let plain = [table.column(&COMPLETENESS[..1])?, table.column(&CONTAMINATION[..1])?];
        if plain.contains(&None)
            && let Ok(score @ Some(_)) = table.column(&["score"])
        {
            return Ok(Self::Score(score));
        }
        let or_other = |plain: Option<usize>, words: &[&str]| match plain {
            None => estimate_column(table, words),
            plain => Ok(plain),
        };
        let columns =
            || Ok([or_other(plain[0], &COMPLETENESS)?, or_other(plain[1], &CONTAMINATION)?]);
        match columns() {
            Ok([None, None]) => table.value_column(&["score"]).map(Self::Score),
            columns => columns.map(Self::Estimates),
        }
    }

    /// A row's merit and its contamination, unless one is unknown.
    fn cells<'r>(self, table: &NamedRows, row: &'r Row) -> Option<[&'r str; 2]> {
        let [merit, contamination] = match self {
            Self::Score(column) => [table.value(row, column), Some("0")],
            Self::Estimates(columns) => columns.map(|at| at.map_or(Some("0"), |at| row.cell(at))),
        };
        let is_known = |cell: &&str| !cells::is_missing_number(cell);
        Some([merit?, contamination?]).filter(|cells| cells.iter().all(is_known))
    }
}

/// The column whose title has one of these `words`.
fn estimate_column(table: &NamedRows, words: &[&str]) -> Result<Option<usize>> {
    // CheckM2's `Completeness_Model_Used` holds no number.
    let is_estimate =
        |title: &str| titles::has_word(title, words) && !titles::has_word(title, &["used"]);
    for word in PREFERRED {
        let is_preferred = |title: &str| is_estimate(title) && titles::has_word(title, &[word]);
        if let Some(column) = table.column_where(is_preferred)? {
            return Ok(Some(column));
        }
    }
    table.column_where(is_estimate)
}

/// Takes a decimal comma and a percent sign too. A mark that could as well group thousands is refused.
fn number(cell: &str, has_commas: bool) -> Result<f64> {
    let cell = cell.strip_suffix('%').map_or(cell, str::trim_end);
    let is_group = |(whole, rest): (&str, &str)| whole != "0" && rest.len() == 3;
    ensure!(
        !has_commas || !cell.split_once([',', '.']).is_some_and(is_group),
        "the mark in {cell:?} could be for decimals or thousands; write only decimal points"
    );
    let number = cell.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    number.with_context(|| format!("{cell:?} is not a number"))
}
