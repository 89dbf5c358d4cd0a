//! Which group, such as a genus, each genome is in.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::genomes::sketch::samples::Kind;
use crate::io::tables::columns::NamedRows;
use crate::summary::some_of;

/// A file of lines `name<TAB>group`. Groups that differ only in case are one.
pub struct Groups {
    label: String,
    group_of: HashMap<String, u32>,
}

impl Groups {
    /// Fails if a sample whose name is known before it is read has no group.
    pub fn read(path: &Path, samples: &[Kind]) -> Result<Self> {
        let names = Vec::from_iter(samples.iter().filter_map(Kind::name));
        let table = NamedRows::read(path, &names)?;
        let values = table.values(&["group", "genus"])?.into_iter();
        let mut pairs = Vec::from_iter(values.map(|(row, group)| (names[row.index], group)));
        // The names of records are not known yet.
        if samples.iter().any(|sample| matches!(sample, Kind::Records)) {
            for line in &table.strangers {
                if let [group] = Vec::from_iter(table.beside_name(line))[..] {
                    pairs.push((line.name(), group));
                }
            }
        }

        let (label, mut numbers, mut group_of) = (&table.label, HashMap::new(), HashMap::new());
        for (name, group) in pairs {
            let next = numbers.len() as u32;
            let number = *numbers.entry(group.to_lowercase()).or_insert(next);
            let earlier = group_of.insert(name.to_owned(), number);
            ensure!(
                earlier.is_none_or(|earlier| earlier == number),
                "{label}: {name} is in two groups"
            );
        }
        let missing = Vec::from_iter(names.iter().filter(|&&name| !group_of.contains_key(name)));
        ensure!(missing.is_empty(), "{label} gives no group for {}", some_of(&missing));
        Ok(Self { label: table.label, group_of })
    }

    /// The number of a genome's group.
    pub fn of(&self, genome: &str) -> Result<u32> {
        let group = self.group_of.get(genome).copied();
        group.with_context(|| format!("{} gives no group for {genome}", self.label))
    }
}
