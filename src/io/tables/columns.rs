//! Tables that give a value for each of some names, as people type or export them: population maps,
//! groups, labels and qualities.
//!
//! The caller knows which names to expect. That settles their column and each line's separator, and
//! tells titles and headers from data.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::cells::{self, SEPARATORS};
use super::text;
use crate::io::samples::{names, paths};

/// The lines of a file, matched to a list of names.
pub struct NamedRows {
    /// What messages call the file.
    pub label: String,
    /// The lines that have one of the names, in the file's order.
    pub rows: Vec<NamedRow>,
    /// The other lines, but for blank ones and `#` comments. A header is among these.
    pub strangers: Vec<Line>,
    /// Whether the rows start with their numbers, as R and pandas write them.
    is_numbered: bool,
}

/// A line that has a known name.
pub struct NamedRow {
    /// The index of its name; of the last, if that is there more than once.
    pub index: usize,
    /// Its cells.
    pub line: Line,
}

/// A line, split into cells.
pub struct Line {
    /// From 1.
    pub number: usize,
    /// What stood between the cells.
    pub separator: u8,
    /// Up to the last that is not empty.
    cells: Vec<String>,
    name_at: usize,
}

impl NamedRows {
    /// Reads a file in which each of `names` has at most one line. It may be in another case, or be
    /// the path of the sequence file that gave the name.
    pub fn read(path: &Path, names: &[impl AsRef<str>]) -> Result<Self> {
        let (label, known, lines) =
            (paths::label(path), Names::new(names), text::read_lines(path)?);
        let mut table = Self::matching(label, &lines, &known, None);
        let (found, are_numbers) =
            (table.rows.len(), table.rows.iter().all(|row| row.line.has_number()));
        let is_doubtful = 2 * found <= names.len() || are_numbers;
        match is_doubtful.then(|| known.fullest_later_column(&lines)).flatten() {
            Some((column, there)) if there > found => {
                table = Self::matching(table.label, &lines, &known, Some(column));
            }
            // Where samples are numbered, so may the rows be.
            Some((column, there)) if are_numbers && 10 * there >= 9 * found => {
                let differs = |line: &&Line| {
                    line.cells.len() > 2 && line.cells.get(column) != line.cells.first()
                };
                if let Some(line) = table.rows.iter().map(|row| &row.line).find(differs) {
                    bail!(
                        "{}: the name could be in column 1 or {}; remove the other",
                        table.place(line),
                        column + 1
                    );
                }
            }
            _ => {}
        }
        let mut lines_of = HashMap::new();
        for NamedRow { index, line } in &table.rows {
            if let Some(first) = lines_of.insert(index, line.number) {
                let name = names[*index].as_ref();
                bail!("{}: {name} is on line {first} already", table.place(line));
            }
        }
        Ok(table)
    }

    /// Looks for names in this column, or else at the start of each line.
    fn matching(label: String, lines: &[String], known: &Names, column: Option<usize>) -> Self {
        let (mut rows, mut strangers) = (Vec::new(), Vec::new());
        for (number, text) in (1..).zip(lines).filter(|(_, text)| !cells::is_empty(text)) {
            let line = |(separator, cells): (u8, Vec<Cow<str>>)| {
                let first = cells.iter().position(|cell| !cells::is_empty(cell));
                let name_at = column.filter(|&column| column < cells.len()).or(first).unwrap_or(0);
                Line {
                    number,
                    separator,
                    cells: cells.into_iter().map(Cow::into_owned).collect(),
                    name_at,
                }
            };
            let named =
                |line: Line| Some(NamedRow { index: known.find_sample(line.name())?, line });
            let is_comment =
                text.trim_start_matches(|c| cells::is_separator(c) || c == '"').starts_with('#');
            let row = match column {
                Some(_) => named(line(cells::split_at_any(text))).filter(|_| !is_comment),
                None => (SEPARATORS.into_iter())
                    .find_map(|separator| named(line((separator, cells::split(text, separator))))),
            };
            match row {
                Some(row) => rows.push(row),
                None if is_comment => {}
                None => strangers.push(line(cells::split_at_any(text))),
            }
        }
        let mut numbers = HashSet::new();
        let is_numbered = column.is_some()
            && rows.iter().all(|NamedRow { line, .. }| {
                line.name_at > 0 && line.has_number() && numbers.insert(&line.cells[0])
            });
        Self { label, rows, strangers, is_numbered }
    }

    /// `FILE: line N`.
    pub fn place(&self, line: &Line) -> String {
        format!("{}: line {}", self.label, line.number)
    }

    /// What the lines that name nothing known have in place of a name, cut to fit a message.
    pub fn unknown_names(&self) -> Vec<String> {
        let shown = |line: &Line| names::printable(line.name()).chars().take(60).collect();
        self.strangers.iter().map(shown).collect()
    }

    /// The column that a line above the rows gives this title, in any case. Fails if the rows do not
    /// line up with that line.
    pub fn column(&self, title: &str) -> Result<Option<usize>> {
        let Some(NamedRow { line: first, .. }) = self.rows.first() else { return Ok(None) };
        let above = self.strangers.iter().filter(|line| line.number < first.number);
        let mut headers = above.rev().filter(|line| line.separator == first.separator);
        let Some((header, column)) = headers.find_map(|line| {
            Some((line, line.cells.iter().position(|cell| cell.eq_ignore_ascii_case(title))?))
        }) else {
            return Ok(None);
        };
        // R's `write.table` gives the numbers no title, not even an empty one.
        let is_wider = |row: &NamedRow| row.line.cells.len() > header.cells.len();
        let shift = usize::from(self.is_numbered && self.rows.iter().any(is_wider));
        let width = header.cells.len() + shift;
        for NamedRow { line, .. } in &self.rows {
            // Spaces cannot show which cell is missing.
            let fits =
                line.cells.len() == width || (line.cells.len() < width && line.separator != b' ');
            ensure!(
                fits && line.name_at == first.name_at,
                "{}: its {} cells do not line up with the {} titles of line {}",
                self.place(line),
                line.cells.len(),
                header.cells.len(),
                header.number
            );
        }
        Ok(Some(column + shift).filter(|&column| column != first.name_at))
    }

    /// The cells of a line but for its name and its number, empty ones too.
    pub fn beside_name<'a>(&self, line: &'a Line) -> impl Iterator<Item = &'a str> + use<'a> {
        let (before, rest) = line.cells.split_at(line.name_at.min(line.cells.len()));
        let before = before.iter().skip(self.is_numbered.into()).filter(|cell| !cell.is_empty());
        before.chain(rest.iter().skip(1)).map(String::as_str)
    }

    /// The value of each row that has one: that under the first of `titles` that the header has, or
    /// else its only one.
    pub fn values(&self, titles: &[&str]) -> Result<Vec<(&NamedRow, &str)>> {
        let filled = |line| self.beside_name(line).filter(|cell| !cells::is_empty(cell));
        let crowded = self.rows.iter().map(|row| &row.line).find(|line| filled(line).count() > 1);
        let titled = titles.iter().find_map(|title| self.column(title).transpose());
        let rows = self.rows.iter();
        match (titled, crowded) {
            (Some(Ok(column)), _) => {
                Ok(rows.filter_map(|row| Some((row, row.cell(column)?))).collect())
            }
            (_, None) => {
                Ok(rows.filter_map(|row| Some((row, filled(&row.line).next()?))).collect())
            }
            (Some(Err(error)), Some(_)) => Err(error),
            (None, Some(line)) => bail!(
                "{}: {} has {} values; keep one, or give its column the title `{}`",
                self.place(line),
                line.name(),
                filled(line).count(),
                titles[0]
            ),
        }
    }
}

impl NamedRow {
    /// The cell in this column, unless it is empty.
    pub fn cell(&self, column: usize) -> Option<&str> {
        self.line.cells.get(column).map(String::as_str).filter(|cell| !cells::is_empty(cell))
    }
}

impl Line {
    /// The cell in the names' column.
    pub fn name(&self) -> &str {
        self.cells.get(self.name_at).map_or("", String::as_str)
    }

    fn has_number(&self) -> bool {
        self.cells.first().is_some_and(|cell| cell.parse::<u64>().is_ok())
    }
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
        let is_path =
            || names::has_sequence_suffix(cell.as_ref()) && !cell.contains(cells::is_separator);
        self.find(cell).or_else(|| is_path().then(|| self.find(&names::stem(cell.as_ref())))?)
    }

    /// The column after the first that holds the most names, and how many those are.
    fn fullest_later_column(&self, lines: &[String]) -> Option<(usize, usize)> {
        let mut found = HashMap::<usize, HashSet<usize>>::new();
        for line in lines {
            for (column, cell) in cells::split_at_any(line).1.iter().enumerate().skip(1) {
                self.find_sample(cell).map(|index| found.entry(column).or_default().insert(index));
            }
        }
        let counts = found.into_iter().map(|(column, names)| (column, names.len()));
        counts.max_by_key(|&(column, count)| (count, std::cmp::Reverse(column)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String> {
        let (file, names) = (tempfile::NamedTempFile::new()?, ["a", "d", "b c", "2", "3"]);
        std::fs::write(&file, text)?;
        let table = NamedRows::read(file.path(), &names)?;
        let values = table.values(&["group"])?.into_iter();
        Ok(Vec::from_iter(values.map(|(row, value)| format!("{}={value}", names[row.index])))
            .join("|"))
    }

    #[test]
    fn the_known_names_settle_the_separator_and_the_column() {
        for (text, expected) in [
            (
                "\u{feff}My genomes\r\nname,taxon\r\n\r\nA,x;y\r\n\"b c\" z\r\nin/d.fa.gz\tw w\r\n",
                "a=x;y|b c=z|d=w w",
            ),
            ("M\ta\n\td\nF\tb c\n", "a=M|b c=F"),
            ("1\ta\n1\td\n", "a=1|d=1"),
            ("1,3,M\n2,a,F\n4,2,F\n", "3=M|a=F|2=F"),
            ("name site group\n1 a x M\n2 d \"\" F\n", "a=M|d=F"),
            (",note,Group\na,,M\nd,x\n", "a=M"),
        ] {
            assert_eq!(values(text).unwrap(), expected);
        }
    }

    #[test]
    fn cells_that_could_be_in_the_wrong_column_are_refused() {
        for (text, cause) in [
            ("name,size,group\na,1,5,M\n", "line 2: its 4 cells do not line up"),
            ("name site group note\na x M y\nd F y\n", "line 3: its 3 cells do not line up"),
            (",name,group\n2,3,M\n3,2,F\n", "line 2: the name could be in column 1 or 2"),
        ] {
            assert!(values(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
