//! Which group, such as a genus, each genome is in.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::genomes::sketch::samples::Kind;
use crate::io::tables::{NamedRows, Text, cells, folded};
use crate::summary::some_of;

/// A file of lines `name<TAB>group`. Groups that differ only in case or in Unicode form are one.
pub struct Groups {
    label: String,
    group_of: HashMap<String, u32>,
    /// For records, by folded name. Lines that differ only in case and disagree leave no group.
    group_of_folded: HashMap<String, Option<u32>>,
}

impl Groups {
    /// Fails if a sample whose name is known before it is read has no group.
    pub fn read(path: &Path, samples: &[Kind]) -> Result<Self> {
        let names = Vec::from_iter(samples.iter().filter_map(Kind::name));
        let text = Text::read(path)?;
        let (table, label) = (NamedRows::new(&text, &names)?, &text.label);
        let column = table.value_column(&["group", "genus"])?;
        let key = |cell: &str| (!cells::is_missing(cell)).then(|| folded(cell).into_owned());
        let values = table.values(|row| Ok(table.value(row, column).and_then(key)))?.into_iter();
        let mut pairs =
            Vec::from_iter(values.map(|(index, group)| (names[index].to_owned(), group)));
        // The names of records are not known yet.
        let has_records = samples.iter().any(|sample| matches!(sample, Kind::Records));
        if has_records {
            for row in table.unmatched() {
                if let [group] = Vec::from_iter(table.filled(&row))[..] {
                    pairs.extend(key(group).map(|group| (row.name().to_owned(), group)));
                }
            }
        }

        let (mut numbers, mut group_of) = (HashMap::new(), HashMap::new());
        let mut group_of_folded = HashMap::new();
        for (name, group) in pairs {
            let next = numbers.len() as u32;
            let number = *numbers.entry(group).or_insert(next);
            if has_records {
                let alike = group_of_folded.entry(folded(&name).into()).or_insert(Some(number));
                *alike = alike.filter(|&other| other == number);
            }
            let earlier = *group_of.entry(name.clone()).or_insert(number);
            ensure!(earlier == number, "{label}: {name} is in two groups");
        }
        let missing = Vec::from_iter(names.iter().filter(|&&name| !group_of.contains_key(name)));
        let others = table.unmatched_names().filter(|_| table.rows.is_empty());
        let others = others.map(|names| format!(". Its lines start with: {names}"));
        ensure!(
            missing.is_empty(),
            "{label} gives no group for {}{}",
            some_of(&missing),
            others.unwrap_or_default()
        );
        Ok(Self { label: label.clone(), group_of, group_of_folded })
    }

    /// The number of a genome's group.
    pub fn of(&self, genome: &str) -> Result<u32> {
        let group = self.group_of.get(genome).copied();
        let group = group.or_else(|| *self.group_of_folded.get(&*folded(genome))?);
        group.with_context(|| format!("{} gives no group for {genome}", self.label))
    }
}
