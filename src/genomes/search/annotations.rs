//! What users' tables say of the references: labels, and qualities.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};

use super::Database;
use super::quality::{self, Quality};
use crate::io::samples::names::printable;
use crate::io::tables::{NamedRows, Text};
use crate::summary::some_of;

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
        let text = Text::read(path)?;
        let table = NamedRows::new(&text, &names(database))?;
        let titled = table.column(&["label"]).unwrap_or_default();
        let labels = table.values(|row| {
            let text = match titled {
                Some(column) => row.cell(column).unwrap_or_default().into(),
                None => table.text_beside_name(row),
            };
            Ok((!text.is_empty()).then(|| printable(&text).into()))
        })?;
        Self::new(&table, database, "label", labels)
    }
}

impl Annotations<Quality> {
    /// Reads lines of a name and its score, or a table of completeness and contamination.
    pub fn qualities(path: &Path, database: &Database) -> Result<Self> {
        let text = Text::read(path)?;
        let table = NamedRows::new(&text, &names(database))?;
        Self::new(&table, database, "quality", quality::read(&table)?)
    }
}

impl<T: Clone> Annotations<T> {
    pub fn new(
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
        if !names.is_empty() && lacking.len() == names.len() {
            let seen = table.unmatched_names().filter(|_| table.rows.is_empty());
            let seen = seen.map(|names| format!(", but they start with: {names}"));
            bail!(
                "{complaint}, which are all the references; its lines must be a name, a tab and a {noun}{}",
                seen.unwrap_or_default()
            );
        }
        Ok(Self { values, warning: (!lacking.is_empty()).then_some(complaint) })
    }
}

fn names(database: &Database) -> Vec<&str> {
    database.names().collect()
}
