//! Population maps: which group, or stratum, each of a table's individuals is in.

use std::path::Path;

use anyhow::{Result, bail};

use super::Header;
use crate::UsageError;
use crate::io::samples::names::printable;
use crate::io::tables::cells::{self, split};
use crate::io::tables::{NamedRows, Names, Text, composed, folded};
use crate::summary::{count, some_of};

/// A map, matched to the columns of a table.
#[derive(Clone, Debug, Default)]
pub struct Popmap {
    label: String,
    /// The groups that have a column, in the file's order.
    pub groups: Vec<String>,
    /// For each column, its index in `groups`.
    pub group_of: Vec<Option<usize>>,
    /// About the names that only the map has, and those that only the table has.
    pub warnings: Vec<String>,
}

/// The two groups that a test compares.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// Their names.
    pub names: [String; 2],
    /// For each column, which of the two it is in.
    pub side_of: Vec<Option<usize>>,
}

impl Popmap {
    /// Reads lines of an individual and its group. A line that names no column, as a title does, is
    /// reported and otherwise ignored.
    pub fn read(path: &Path, table: &Header) -> Result<Self> {
        Self::read_to_compare(path, table, None)
    }

    /// The same for a [`comparison`](Self::comparison). `NA` is a group only if it was `asked` for,
    /// as it may stand for North America.
    pub fn read_to_compare(path: &Path, table: &Header, asked: Option<&str>) -> Result<Self> {
        let asked = split(asked.unwrap_or_default(), b',');
        let is_group = |cell: &str| !cells::is_missing(cell) || asked.iter().any(|own| own == cell);
        let mut map = Self::with_titles(path, table, &["group", "sex"], is_group)?;
        map.warnings.extend(map.refuse_twins().err().map(|twins| twins.to_string()));
        Ok(map)
    }

    /// The same for strata.
    pub fn strata(path: &Path, table: &Header) -> Result<Self> {
        let map = Self::with_titles(path, table, &["stratum"], |cell| !cells::is_missing(cell))?;
        map.refuse_twins().map(|()| map)
    }

    /// Of several columns, that with one of these `titles` is read.
    fn with_titles(
        path: &Path,
        table: &Header,
        titles: &[&str],
        is_group: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let text = Text::read(path)?;
        let file = NamedRows::new(&text, &table.individuals)?;
        let (label, group_of) = (text.label.clone(), vec![None; table.individuals.len()]);
        let mut map = Self { label, group_of, ..Self::default() };
        let column = file.value_column(titles)?;
        let groups =
            file.values(|row| Ok(file.value(row, column).filter(|cell| is_group(cell))))?;
        for (individual, group) in groups {
            map.assign(individual, group);
        }
        let (label, noun, unmatched) = (&map.label, titles[0], file.unmatched_names());
        match (file.rows.first(), &unmatched) {
            _ if !map.groups.is_empty() => {}
            (Some((_, row)), _) => {
                bail!("{}: {} has no {noun}, and nor has any other", file.place(row), row.name())
            }
            (None, None) => bail!("{label} is empty"),
            (None, Some(unmatched)) => bail!(
                "{label} gives a {noun} to none of the individuals of {}. Its lines start with: {unmatched}. The table has: {}",
                table.label,
                some_of(&table.individuals)
            ),
        }
        map.warn(unmatched, table);
        Ok(map)
    }

    /// The name of a column's group.
    pub fn group_name(&self, column: usize) -> Option<&str> {
        self.group_of[column].map(|group| self.groups[group].as_str())
    }

    /// The groups that were `asked` for, as in `M,F`, or else the only two.
    pub fn comparison(&self, asked: Option<&str>) -> Result<Comparison> {
        let (label, groups) = (&self.label, some_of(&self.groups));
        if asked.is_none() {
            self.refuse_twins()?;
        }
        let chosen = match asked.map(|asked| split(asked, b',')).as_deref() {
            Some([first, second]) => [self.find_group(first)?, self.find_group(second)?],
            Some(_) => Err(UsageError(
                "-G takes two groups with a comma between them, as in -G M,F".into(),
            ))?,
            None if self.groups.len() == 2 => [0, 1],
            None if self.groups.len() == 1 => bail!(
                "{label} has one group, {groups}, among the table's individuals, and two are needed"
            ),
            None => {
                Err(UsageError(format!("{label} has the groups {groups}; choose two with -G")))?
            }
        };
        if chosen[0] == chosen[1] {
            Err(UsageError("-G names one group twice".into()))?;
        }
        for group in chosen {
            self.refuse_twin(group, &chosen)?;
        }
        let side = |group: &Option<usize>| chosen.iter().position(|&chosen| Some(chosen) == *group);
        Ok(Comparison {
            names: chosen.map(|group| self.groups[group].clone()),
            side_of: self.group_of.iter().map(side).collect(),
        })
    }

    /// A warning, if `comparison` leaves out some groups. One of those may be a misspelling.
    pub fn left_out(&self, comparison: &Comparison) -> Option<String> {
        let mut sizes = vec![0; self.groups.len()];
        for (group, side) in self.group_of.iter().zip(&comparison.side_of) {
            if let (Some(group), None) = (group, side) {
                sizes[*group] += 1;
            }
        }
        let groups = self.groups.iter().zip(&sizes).filter(|(_, size)| **size > 0);
        let groups = Vec::from_iter(groups.map(|(name, size)| format!("{name} ({size})")));
        let individuals = count(sizes.iter().sum(), "individual", "individuals");
        let (label, names) = (&self.label, some_of(&groups));
        (!groups.is_empty()).then(|| format!("-G leaves out {individuals} of {label}: {names}"))
    }

    fn refuse_twins(&self) -> Result<()> {
        (0..self.groups.len()).try_for_each(|group| self.refuse_twin(group, &[group]))
    }

    /// Fails if a group that is not `intended` differs from this one only in case, since `m` would
    /// quietly be left out of `M`.
    fn refuse_twin(&self, group: usize, intended: &[usize]) -> Result<()> {
        let (label, name) = (&self.label, &self.groups[group]);
        let mut others =
            self.groups.iter().enumerate().filter(|(index, _)| !intended.contains(index));
        let is_twin = |other: &str| match other.is_ascii() && name.is_ascii() {
            true => other.eq_ignore_ascii_case(name),
            false => folded(other) == folded(name),
        };
        match others.find(|(_, other)| is_twin(other)) {
            Some((_, twin)) => bail!(
                "{label} has the groups {name} and {twin}, which differ only in case; spell them alike, or apart"
            ),
            None => Ok(()),
        }
    }

    fn assign(&mut self, column: usize, name: &str) {
        let name = printable(name);
        let key = composed(&name);
        let known = self.groups.iter().position(|group| composed(group) == key);
        self.group_of[column] = Some(known.unwrap_or(self.groups.len()));
        self.groups.extend(known.is_none().then(|| name.into_owned()));
    }

    fn find_group(&self, name: &str) -> Result<usize, UsageError> {
        Names::new(&self.groups).find_text(name).ok_or_else(|| {
            UsageError(format!(
                "-G names {name}, but the table's individuals are in the groups {} of {}",
                some_of(&self.groups),
                self.label
            ))
        })
    }

    fn warn(&mut self, unmatched: Option<String>, table: &Header) {
        let unlisted =
            table.individuals.iter().zip(&self.group_of).filter(|(_, group)| group.is_none());
        let unlisted: Vec<_> = unlisted.map(|(name, _)| name).collect();
        if let Some(names) = unmatched {
            self.warnings
                .push(format!("in {} but not in the table, and ignored: {names}", self.label));
        }
        if !unlisted.is_empty() {
            self.warnings.push(format!(
                "in the table but in no group of {}: {}",
                self.label,
                some_of(&unlisted)
            ));
        }
    }
}

impl Comparison {
    /// The number of columns in each group.
    pub fn sizes(&self) -> [u32; 2] {
        [0, 1].map(|side| self.side_of.iter().filter(|&&own| own == Some(side)).count() as u32)
    }
}
