//! What users' tables say of the references: labels, and qualities.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Database;
use crate::io::columns::{NamedRow, NamedRows};
use crate::io::names::printable;
use crate::io::text::some_of;

/// The usual weight of contamination against completeness.
const CONTAMINATION_WEIGHT: f64 = 5.0;

/// A value for each reference that a table has one for.
pub struct Annotations<T> {
    /// In the order of the database.
    pub values: Vec<Option<T>>,
    /// What to tell the user of the references without one.
    pub warning: Option<String>,
}

impl Annotations<String> {
    /// Reads lines of a name and its text. That ends at a tab, but may hold the other separators.
    pub fn labels(path: &Path, database: &Database) -> Result<Self> {
        let table = NamedRows::read(path, &names(database))?;
        Self::new(&table, database, "label", |row| {
            let text = match row.separator {
                '\t' => cell(row, 0).map(String::from),
                separator => cell(row, 0).map(|_| row.values.join(&separator.to_string())),
            };
            Ok(text.map(|text| printable(&text).into()))
        })
    }
}

impl Annotations<f64> {
    /// Reads lines of a name and its score, or a table such as CheckM2's, whose header names the
    /// columns `Completeness` and `Contamination`.
    pub fn qualities(path: &Path, database: &Database) -> Result<Self> {
        let table = NamedRows::read(path, &names(database))?;
        let columns = table.strangers.iter().find_map(|header| {
            let column =
                |title| header[1..].iter().position(|cell| cell.eq_ignore_ascii_case(title));
            Some([column("completeness")?, column("contamination")?])
        });
        let first_column = columns.unwrap_or_default()[0];
        let mut first_cells = table.rows.iter().filter_map(|row| cell(row, first_column));
        let has_commas = first_cells.any(|cell| cell.contains(','));
        Self::new(&table, database, "quality", |row| {
            let number = |cell: Option<&str>| {
                let number = cell.filter(|&cell| cell != "NA").map(|cell| number(cell, has_commas));
                number.transpose().with_context(|| format!("{}: line {}", table.label, row.line))
            };
            let Some([completeness, contamination]) = columns else {
                return number(table.only_value(row, database.name(row.index))?);
            };
            let both = number(cell(row, completeness))?.zip(number(cell(row, contamination))?);
            Ok(both.map(|(complete, foreign)| complete - CONTAMINATION_WEIGHT * foreign))
        })
    }
}

impl<T: Clone> Annotations<T> {
    fn new(
        table: &NamedRows,
        database: &Database,
        noun: &str,
        parse: impl Fn(&NamedRow) -> Result<Option<T>>,
    ) -> Result<Self> {
        // By name, since several references may share one.
        let entry = |row: &NamedRow| Ok((database.name(row.index), parse(row)?));
        let by_name = table.rows.iter().map(entry).collect::<Result<HashMap<_, _>>>()?;
        let names = names(database);
        let values = Vec::from_iter(names.iter().map(|name| by_name.get(name).cloned().flatten()));
        let lacking =
            names.iter().zip(&values).filter_map(|(name, value)| value.is_none().then_some(name));
        let lacking = Vec::from_iter(lacking);
        let complaint = format!("{} has no {noun} for {}", table.label, some_of(&lacking));
        ensure!(
            names.is_empty() || lacking.len() < names.len(),
            "{complaint}, which are all the references; its lines must be a name, a tab and a {noun}"
        );
        Ok(Self { values, warning: (!lacking.is_empty()).then_some(complaint) })
    }
}

/// The cell so many columns after the name, unless it or an earlier one is empty.
fn cell(row: &NamedRow, column: usize) -> Option<&str> {
    row.values[..row.unshifted].get(column).map(String::as_str)
}

/// Takes a decimal comma too. A mark that could as well group thousands is refused.
fn number(cell: &str, has_commas: bool) -> Result<f64> {
    let is_group = |(whole, rest): (&str, &str)| whole != "0" && rest.len() == 3;
    ensure!(
        !has_commas || !cell.split_once([',', '.']).is_some_and(is_group),
        "the mark in {cell:?} could be for decimals or thousands; write only decimal points"
    );
    let number = cell.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    number.with_context(|| format!("{cell:?} is not a number"))
}

fn names(database: &Database) -> Vec<&str> {
    (0..database.len()).map(|index| database.name(index)).collect()
}
