//! Tables whose first column is a name, as people type or export them: population maps, groups,
//! labels and qualities.
//!
//! The caller knows which names to expect. That settles each line's separator, and tells titles and
//! headers from data.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};

use super::text::{self, bare};
use super::{names, paths};

/// In order of preference, since a name may hold any of the later ones.
const SEPARATORS: [char; 4] = ['\t', ';', ',', ' '];

/// The lines of a file, matched to a list of names.
pub struct NamedRows {
    /// What messages call the file.
    pub label: String,
    /// The lines that start with one of the names, in the file's order.
    pub rows: Vec<NamedRow>,
    /// The cells of the other lines, but for blank ones and `#` comments. A header is among these.
    pub strangers: Vec<Vec<String>>,
}

/// A line that starts with a known name.
pub struct NamedRow {
    /// Its number, from 1.
    pub line: usize,
    /// The index of its name; of the last, if that is there more than once.
    pub index: usize,
    /// The cells after the name, but for empty ones.
    pub values: Vec<String>,
    /// How many of those come before the first empty cell, and so are surely in their own columns.
    pub unshifted: usize,
    /// What stood between them.
    pub separator: char,
}

impl NamedRows {
    /// Reads a file in which each of `names` starts at most one line. It may be in another case,
    /// or be the path of the sequence file that gave the name.
    pub fn read(path: &Path, names: &[impl AsRef<str>]) -> Result<Self> {
        let (label, known) = (paths::label(path), Names::new(names));
        let (mut rows, mut strangers, mut lines_of) = (Vec::new(), Vec::new(), HashMap::new());
        let owned = |cells: &[&str]| Vec::from_iter(cells.iter().map(|&cell| cell.into()));
        for (line, text) in (1..).zip(text::read_lines(path)?) {
            let mut splits =
                SEPARATORS.iter().map(|&separator| (separator, split(&text, separator)));
            let row = splits.clone().find_map(|(separator, cells)| {
                let index = known.find_sample(cells.first()?)?;
                let values = owned(&cells[1..]);
                let leading = all_cells(&text, separator)
                    .skip_while(is_empty)
                    .take_while(|cell| !is_empty(cell));
                let unshifted = if separator == ' ' { values.len() } else { leading.count() - 1 };
                Some(NamedRow { line, index, values, unshifted, separator })
            });
            let Some(row) = row else {
                let cells = splits.find_map(|(_, cells)| (cells.len() > 1).then_some(cells));
                let cells = cells.unwrap_or_else(|| split(&text, SEPARATORS[0]));
                if cells.first().is_some_and(|name| !name.starts_with('#')) {
                    strangers.push(owned(&cells));
                }
                continue;
            };
            if let Some(first) = lines_of.insert(row.index, line) {
                let name = names[row.index].as_ref();
                bail!("{label}: line {line}: {name} is on line {first} already");
            }
            rows.push(row);
        }
        Ok(Self { label, rows, strangers })
    }

    /// The first cell of each line that names nothing known.
    pub fn unknown_names(&self) -> Vec<&str> {
        self.strangers.iter().map(|cells| cells[0].as_str()).collect()
    }

    /// The one value of `row`, which is that of `name`, if it has any.
    pub fn only_value<'a>(&self, row: &'a NamedRow, name: &str) -> Result<Option<&'a str>> {
        match &row.values[..] {
            [] => Ok(None),
            [value] => Ok(Some(value)),
            values => bail!(
                "{}: line {}: {name} has {} values, where one was expected",
                self.label,
                row.line,
                values.len()
            ),
        }
    }
}

/// The cells of a line that are not empty. A separator within quotes is text, and so is a lone quote.
pub fn split(line: &str, separator: char) -> Vec<&str> {
    all_cells(line, separator).filter(|cell| !is_empty(cell)).collect()
}

fn is_empty(cell: &&str) -> bool {
    cell.chars().all(|c| SEPARATORS.contains(&c))
}

fn all_cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_quoted, has_pairs) = (false, line.matches('"').count().is_multiple_of(2));
    let cells = line.split(move |c| {
        is_quoted ^= has_pairs && c == '"';
        c == separator && !is_quoted
    });
    cells.map(bare)
}

/// Finds a name as it is or, if that leaves no doubt, in another case.
pub struct Names<'a> {
    exact: HashMap<&'a str, usize>,
    folded: HashMap<String, Option<usize>>,
}

impl<'a> Names<'a> {
    /// Indexes `names`.
    pub fn new(names: &'a [impl AsRef<str>]) -> Self {
        let (names, mut folded) = (names.iter().map(AsRef::as_ref), HashMap::new());
        for (index, name) in names.clone().enumerate() {
            folded
                .entry(name.to_lowercase())
                .and_modify(|only| *only = None)
                .or_insert(Some(index));
        }
        Self { exact: names.zip(0..).collect(), folded }
    }

    /// The index of `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.folded.get(&name.to_lowercase())?)
    }

    fn find_sample(&self, cell: &str) -> Option<usize> {
        // A line that has not been split yet may end in a path too.
        let is_path = names::has_sequence_suffix(cell.as_ref()) && !cell.contains(SEPARATORS);
        self.find(cell).or_else(|| is_path.then(|| self.find(&names::stem(cell.as_ref())))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_known_names_settle_the_separator() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text =
            "\u{feff}My genomes\r\nname,taxon\r\n\r\nA,x;y\r\n\"b c\" z\r\nin/d.fa.gz\tw w\r\n";
        std::fs::write(&file, text).unwrap();
        let table = NamedRows::read(file.path(), &["a", "d", "b c", "e"]).unwrap();
        let rows = table.rows.iter().map(|row| (row.line, row.index, row.values.join("|")));
        assert_eq!(
            Vec::from_iter(rows),
            [(4, 0, "x;y".into()), (5, 2, "z".into()), (6, 1, "w w".into())]
        );
        assert_eq!(table.unknown_names(), ["My", "name"]);
        assert_eq!(split("5\" fish\tM", '\t'), ["5\" fish", "M"]);
    }
}
