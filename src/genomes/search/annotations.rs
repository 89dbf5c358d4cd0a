//! What users' tables say of the references: labels, and qualities.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Database;
use crate::io::samples::names::printable;
use crate::io::tables::columns::{NamedRow, NamedRows};
use crate::summary::some_of;

/// The usual weight of contamination against completeness.
const CONTAMINATION_WEIGHT: f64 = 5.0;
/// How R, pandas and people write a missing number.
const UNKNOWN: [&str; 4] = ["NA", "NaN", "N/A", "#N/A"];

/// A value for each reference that a table has one for.
pub struct Annotations<T> {
    /// In the order of the database.
    pub values: Vec<Option<T>>,
    /// What to tell the user of the references without one.
    pub warning: Option<String>,
}

impl Annotations<String> {
    /// Reads the column `label`, or else lines of a name and its text. That ends at a tab, but may
    /// hold the other separators.
    pub fn labels(path: &Path, database: &Database) -> Result<Self> {
        let table = NamedRows::read(path, &names(database))?;
        let titled = table.column("label").unwrap_or_default();
        let label = |row: &NamedRow| {
            let text = match (titled, row.line.separator) {
                (Some(column), _) => row.cell(column)?.into(),
                (None, b'\t') => table.beside_name(&row.line).next()?.into(),
                (None, separator) => Vec::from_iter(table.beside_name(&row.line))
                    .join(&char::from(separator).to_string()),
            };
            (!text.is_empty()).then(|| (row.index, printable(&text).into()))
        };
        Self::new(&table, database, "label", table.rows.iter().filter_map(label).collect())
    }
}

impl Annotations<f64> {
    /// Reads lines of a name and its score, or a table such as CheckM2's, whose header names the
    /// columns `Completeness` and `Contamination`.
    pub fn qualities(path: &Path, database: &Database) -> Result<Self> {
        let table = NamedRows::read(path, &names(database))?;
        let columns = table.column("completeness")?.zip(table.column("contamination")?);
        let cells = match columns {
            Some((completeness, contamination)) => {
                Vec::from_iter(table.rows.iter().filter_map(|row| {
                    Some((row, [row.cell(completeness)?, row.cell(contamination)?]))
                }))
            }
            None => table
                .values(&["score"])?
                .into_iter()
                .map(|(row, score)| (row, [score, "0"]))
                .collect(),
        };
        let has_commas = cells.iter().any(|(_, cells)| cells.iter().any(|cell| cell.contains(',')));
        let is_known = |cell: &&str| !UNKNOWN.iter().any(|word| word.eq_ignore_ascii_case(cell));
        let score = |(row, cells): (&NamedRow, [&str; 2])| {
            let [merit, contamination] =
                cells.map(|cell| number(cell, has_commas).with_context(|| table.place(&row.line)));
            Ok((row.index, merit? - CONTAMINATION_WEIGHT * contamination?))
        };
        let scores = cells.into_iter().filter(|(_, cells)| cells.iter().all(is_known)).map(score);
        Self::new(&table, database, "quality", scores.collect::<Result<_>>()?)
    }
}

impl<T: Clone> Annotations<T> {
    fn new(
        table: &NamedRows,
        database: &Database,
        noun: &str,
        found: Vec<(usize, T)>,
    ) -> Result<Self> {
        // By name, since several references may share one.
        let by_name = found.into_iter().map(|(index, value)| (database.name(index), value));
        let by_name = HashMap::<_, _>::from_iter(by_name);
        let names = names(database);
        let values = Vec::from_iter(names.iter().map(|name| by_name.get(name).cloned()));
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
