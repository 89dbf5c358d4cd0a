//! Choosing sketches by name.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::io::samples::names::{has_sequence_suffix, stem};
use crate::io::tables::{Text, cells, composed, titles};
use crate::summary::some_of;

/// The titles of the columns that name sketches: in hits, and in clusters.
const COLUMNS: [&str; 2] = ["reference", "representative"];

/// The names that are wanted.
pub(super) struct Only {
    label: String,
    /// In the order of the file, each with whether a sketch had it.
    names: Vec<(String, bool)>,
    /// Their indexes, also by the name that a file's sketch gets.
    indexes: HashMap<String, usize>,
}

impl Only {
    /// Reads a table of `ddl-search`, or else a name on each line.
    pub fn read(path: &Path) -> Result<Self> {
        let text = Text::read(path)?;
        let records = text.records(|_| false);
        ensure!(
            !records.is_empty(),
            "{} is empty, where names of sketches were expected",
            text.label
        );
        let column_of = |record: &str| {
            let (separator, titles) = cells::split_at_any(record);
            let is_wanted = |title: &str| COLUMNS.contains(&&*titles::normal(title));
            let column = titles.iter().position(|title| is_wanted(title));
            column.filter(|_| titles.len() > 1).map(|column| (separator, column))
        };
        let mut only =
            Self { label: text.label.clone(), names: Vec::new(), indexes: HashMap::new() };
        let (mut separator, mut column) = (b'\t', 0);
        for record in records.iter().filter(|record| !record.is_comment()) {
            // Joined tables have several headers.
            match column_of(record.text) {
                Some(found) => (separator, column) = found,
                None => cells::split(record.text, separator)
                    .get(column)
                    .into_iter()
                    .for_each(|name| only.add(name)),
            }
        }
        Ok(only)
    }

    fn add(&mut self, name: &str) {
        let (key, index) = (composed(name).into_owned(), self.names.len());
        if name.is_empty() || *self.indexes.entry(key).or_insert(index) != index {
            return;
        }
        self.names.push((name.into(), false));
        if has_sequence_suffix(name.as_ref()) {
            self.indexes.entry(composed(&stem(name.as_ref())).into()).or_insert(index);
        }
    }

    pub fn admits(&mut self, name: &str) -> bool {
        let index = self.indexes.get(&*composed(name));
        index.inspect(|&&index| self.names[index].1 = true).is_some()
    }

    /// What to tell the user of the names that no sketch had. A lone title is not missed.
    pub fn warning(&self) -> Option<String> {
        let is_title = |name: &str| {
            let title = titles::normal(name);
            COLUMNS.contains(&&*title) || titles::rank_as_name(&title).is_some()
        };
        let missing = self.names.iter().filter(|(name, is_found)| !is_found && !is_title(name));
        let missing = Vec::from_iter(missing.map(|(name, _)| name));
        (!missing.is_empty())
            .then(|| format!("no sketch has these names of {}: {}", self.label, some_of(&missing)))
    }
}
