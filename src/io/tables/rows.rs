//! Tables that give values for some names: popmaps, strata, groups, labels and qualities.
//!
//! The caller knows which names to expect. That settles their column and each record's separator,
//! and tells titles and headers from data.

use std::borrow::Cow;
use std::cmp::Reverse;

use anyhow::{Result, bail, ensure};
use hashbrown::{HashMap, HashSet};

use super::cells::{self, Cells, SEPARATORS};
use super::names::{Match, Names};
use super::text::{Record, Text};
use super::titles;
use crate::io::samples::names::{has_sequence_suffix, printable};
use crate::summary::{SHOWN, some_of, some_of_many};

/// A header is looked for among this many of the first records.
const MAX_RECORDS_TO_HEADER: usize = 1000;
/// Stands for the separator of a table that is aligned with spaces.
const ALIGNED: u8 = 0;

/// The records of a file, matched to a list of names.
pub struct NamedRows<'a> {
    /// What messages call the file.
    pub label: &'a str,
    /// The records that have one of the names, in the file's order, each after its name's index.
    /// That of a name that is listed more than once is its last.
    pub rows: Vec<(usize, Row<'a>)>,
    /// The other records, but for `#` comments. A header is among these.
    unmatched: Vec<Record<'a>>,
    /// The records above the first row, comments too.
    above: Vec<Record<'a>>,
    /// Where the names are, unless each starts its record.
    name_column: Option<usize>,
    /// Whether the rows start with their numbers, as R and pandas write them.
    is_numbered: bool,
    /// The first record that could stand for several names, none of which has a row.
    doubt: Option<String>,
}

/// A record, split into cells.
pub struct Row<'a> {
    /// What stood between the cells.
    separator: u8,
    record: Record<'a>,
    cells: Cells<'a>,
    name_at: usize,
}

impl<'a> NamedRows<'a> {
    /// Finds the records of `names` in `text`.
    pub fn new(text: &'a Text, names: &[impl AsRef<str>]) -> Result<Self> {
        let known = Names::new(names);
        let records = text.records(|cells| cells.iter().any(|cell| known.stated(cell).is_some()));
        let matching = |column| Self::matching(&text.label, &records, &known, names, column);
        let mut table = matching(None);
        let found = table.names_found();
        let are_numbers = table.all_rows().all(Row::has_number);
        let is_doubtful = 2 * found <= names.len() || are_numbers;
        match is_doubtful.then(|| fullest_later_column(&records, &known, are_numbers)).flatten() {
            Some((column, there)) if there > found => table = matching(Some(column)),
            // Where samples are numbered, so may the rows be.
            Some((column, there)) if are_numbers => {
                let is_rival = 10 * there >= 9 * found;
                match table.titled_name_column(column, is_rival) {
                    Some(0) => {}
                    Some(column) => table = matching(Some(column)),
                    None if is_rival => table.refuse_rival_column(column)?,
                    None => {}
                }
            }
            _ => {}
        }
        // A sheet's files may be named after other samples than their own.
        if let Some(titled) = table.other_sample_column().map(|column| matching(Some(column)))
            && titled.names_found() >= table.names_found()
        {
            table = titled;
        }
        if let Some(doubt) = table.doubt {
            bail!(doubt);
        }
        table.split_if_aligned();
        Ok(table)
    }

    /// Looks for names in this column, or else at the start of each record.
    fn matching(
        label: &'a str,
        records: &[Record<'a>],
        known: &Names,
        names: &[impl AsRef<str>],
        name_column: Option<usize>,
    ) -> Self {
        let found = Vec::from_iter(records.iter().map(|&record| find(record, known, name_column)));
        let (mut is_stated, mut has_row) = (vec![false; names.len()], vec![false; names.len()]);
        for (found, _) in found.iter().flatten() {
            if let &[index] = found.candidates {
                is_stated[index] |= !found.is_inferred;
                has_row[index] = true;
            }
        }
        let (mut rows, mut unmatched, mut above, mut doubt) = (vec![], vec![], vec![], None);
        for (&record, found) in records.iter().zip(found) {
            match found {
                Some((Match { candidates: &[index], is_inferred }, row))
                    if !(is_inferred && is_stated[index]) =>
                {
                    rows.push((index, row));
                    continue;
                }
                Some((Match { candidates, .. }, row))
                    if doubt.is_none() && !candidates.iter().any(|&index| has_row[index]) =>
                {
                    let candidates = Vec::from_iter(candidates.iter().map(|&index| &names[index]));
                    doubt = Some(format!(
                        "{label}: line {}: {} could be any of {}; give each a line under that name",
                        record.line,
                        printable(row.name()),
                        some_of(&candidates)
                    ));
                }
                _ => {}
            }
            above
                .extend((rows.is_empty() && above.len() < MAX_RECORDS_TO_HEADER).then_some(record));
            unmatched.extend((!record.is_comment()).then_some(record));
        }
        let mut numbers = HashSet::new();
        let is_numbered = name_column.is_some()
            && rows.iter().all(|(_, row)| {
                row.name_at > 0 && row.has_number() && numbers.insert(row.cells[0].clone())
            });
        Self { label, rows, unmatched, above, name_column, is_numbered, doubt }
    }

    fn names_found(&self) -> usize {
        HashSet::<_>::from_iter(self.rows.iter().map(|(index, _)| index)).len()
    }

    /// The column with the title `sample`, if the names were found in a column of files.
    fn other_sample_column(&self) -> Option<usize> {
        let (first, (_, titles)) = (self.all_rows().next()?, self.headers().next()?);
        let column = titles.iter().position(|title| title == "sample")?;
        (column != first.name_at && has_sequence_suffix(first.name().as_ref())).then_some(column)
    }

    /// 0 or `later`, if the header shows which of those two columns has the names. A rival has
    /// nearly as many of them as the first column.
    fn titled_name_column(&self, later: usize, is_rival: bool) -> Option<usize> {
        let (_, mut titles) = self.headers().next()?;
        if self.all_rows().any(|row| row.cells.len() == titles.len() + 1) {
            titles.insert(0, String::new());
        }
        let is_name =
            |at| titles.get(at).is_some_and(|title: &String| titles::rank_as_name(title).is_some());
        if is_name(0) {
            return (!is_name(later)).then_some(0);
        }
        // With only two columns, the second holds the values.
        let has_row_numbers = titles.len() > 2 && titles::OF_ROW_NUMBERS.contains(&&*titles[0]);
        // Any one of these signs could also be that of a run's number, or of a weight.
        let signs = [has_row_numbers, is_name(later), is_rival].into_iter().filter(|&sign| sign);
        let cells = HashSet::<_>::from_iter(self.all_rows().map(|row| row.cells.get(later)));
        (signs.count() >= 2 && cells.len() == self.rows.len()).then_some(later)
    }

    fn refuse_rival_column(&self, column: usize) -> Result<()> {
        let differs =
            |row: &&Row| row.cells.len() > 2 && row.cells.get(column) != row.cells.first();
        match self.all_rows().find(differs) {
            Some(row) => bail!(
                "{}: the name could be in column 1 or {}; remove the other, or give only the \
                 names' column the title `sample`",
                self.place(row),
                column + 1
            ),
            None => Ok(()),
        }
    }

    /// A table for the screen, such as CheckM's, has single spaces within its titles and cells.
    fn split_if_aligned(&mut self) {
        let Some((header, titles)) = self.headers().next() else { return };
        let width = cells::split_aligned(header.text).len();
        let lines_up = |row: &Row| {
            let cells = cells::split_aligned(row.record.text);
            cells.len() == width && cells.get(row.name_at) == row.cells.get(row.name_at)
        };
        let is_aligned = width > 1
            && self.all_rows().all(|row| row.separator == b' ' && lines_up(row))
            && self.all_rows().any(|row| row.cells.len() != titles.len());
        if is_aligned {
            for (_, row) in &mut self.rows {
                (row.separator, row.cells) = (ALIGNED, cells::split_aligned(row.record.text));
            }
        }
    }

    /// The records above the rows that could be their header, nearest first, with their titles.
    fn headers(&self) -> impl Iterator<Item = (Record<'a>, Vec<String>)> {
        let wanted = self.all_rows().next().map(|row| row.separator);
        self.above.iter().rev().filter_map(move |&record| {
            let (separator, cells) = match wanted? {
                ALIGNED => (ALIGNED, cells::split_aligned(record.text)),
                _ => cells::split_at_any(record.text),
            };
            let is_prose = separator == b' ' && record.is_comment();
            let titles = cells.iter().map(|cell| titles::normal(cell)).collect();
            (Some(separator) == wanted && !is_prose).then_some((record, titles))
        })
    }

    fn all_rows(&self) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().map(|(_, row)| row)
    }

    /// `FILE: line N`.
    pub fn place(&self, row: &Row) -> String {
        format!("{}: line {}", self.label, row.record.line)
    }

    /// The records that name nothing known, but for comments.
    pub fn unmatched(&self) -> impl Iterator<Item = Row<'a>> {
        self.unmatched.iter().map(|&record| Row::at_any(record, self.name_column))
    }

    /// The first few names of those for a message, if there are any but a header's.
    pub fn unmatched_names(&self) -> Option<String> {
        let header = self.headers().next().map(|(record, _)| record.line);
        let is_header = |row: &Row| {
            Some(row.record.line) == header
                && titles::rank_as_name(&titles::normal(row.name())).is_some()
        };
        let mut others = self.unmatched().filter(|row| !is_header(row));
        let shown = |row: Row| String::from_iter(printable(row.name()).chars().take(60));
        let names = Vec::from_iter(others.by_ref().take(SHOWN).map(shown));
        (!names.is_empty()).then(|| some_of_many(&names, (names.len() + others.count()) as u64))
    }

    /// The column with the first of these [normal](titles::normal) titles that a header has. Fails
    /// if the rows do not line up with that header.
    pub fn column(&self, wanted: &[&str]) -> Result<Option<usize>> {
        let of = |&wanted: &&str| self.column_where(|title| title == wanted).transpose();
        wanted.iter().find_map(of).transpose()
    }

    /// The first column whose title `is_wanted`, likewise.
    pub fn column_where(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<usize>> {
        let titled = self.headers().find_map(|(header, titles)| {
            Some((header, titles.iter().position(|title| is_wanted(title))?, titles.len()))
        });
        let (Some((header, column, titles)), Some(first)) = (titled, self.all_rows().next()) else {
            return Ok(None);
        };
        // R's `write.table` gives the numbers no title, not even an empty one.
        let shift = self.is_numbered && self.all_rows().any(|row| row.cells.len() > titles);
        let (column, width) = (column + usize::from(shift), titles + usize::from(shift));
        for row in self.all_rows() {
            // Spaces cannot show which cell is missing.
            let fits =
                row.cells.len() == width || (row.cells.len() < width && row.separator != b' ');
            ensure!(
                fits && row.name_at == first.name_at,
                "{}: its {} cells do not line up with the {titles} titles of line {}",
                self.place(row),
                row.cells.len(),
                header.line
            );
        }
        Ok((column != first.name_at).then_some(column))
    }

    /// The text beside a row's name. It ends at a tab, but may hold the other separators.
    pub fn text_beside_name<'r>(&self, row: &'r Row) -> Cow<'r, str> {
        let mut cells = self.beside_name(row);
        match row.separator {
            b'\t' => cells.next().unwrap_or_default().into(),
            ALIGNED => Vec::from_iter(cells).join(" ").into(),
            other => Vec::from_iter(cells).join(&char::from(other).to_string()).into(),
        }
    }

    /// The cells of a row but for its name and its number, empty ones too.
    fn beside_name<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> + use<'r> {
        let cells: &'r [Cow<'r, str>] = &row.cells;
        let (before, rest) = cells.split_at(row.name_at.min(cells.len()));
        let before = before.iter().skip(self.is_numbered.into()).filter(|cell| !cell.is_empty());
        before.chain(rest.iter().skip(1)).map(|cell| &**cell)
    }

    /// The column of values: that with the first of `titles` that the header has. Without one, no
    /// row may have several values.
    pub fn value_column(&self, titles: &[&str]) -> Result<Option<usize>> {
        let crowded = self.all_rows().find(|row| self.filled(row).count() > 1);
        match (self.column(titles), crowded) {
            (Ok(Some(column)), _) => Ok(Some(column)),
            (_, None) => Ok(None),
            (Err(error), Some(_)) => Err(error),
            (Ok(None), Some(row)) => bail!(
                "{}: {} has {} values; keep one, or give its column the title `{}`",
                self.place(row),
                printable(row.name()),
                self.filled(row).count(),
                titles[0]
            ),
        }
    }

    /// A row's cell in the [`value_column`](Self::value_column), or else its only value. That may
    /// be `NA`.
    pub fn value<'r>(&self, row: &'r Row, column: Option<usize>) -> Option<&'r str> {
        column.map_or_else(|| self.filled(row).next(), |column| row.cell(column))
    }

    /// The cells beside a row's name that are not empty.
    pub fn filled<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> + use<'r> {
        self.beside_name(row).filter(|cell| !cells::is_empty(cell))
    }

    /// Each name's index and value, in the file's order, where `value_of` gives one. A name may have
    /// a row for each of its files or runs, if those differ and yet agree on the value.
    pub fn values<'r, T: PartialEq>(
        &'r self,
        value_of: impl Fn(&'r Row<'a>) -> Result<Option<T>>,
    ) -> Result<Vec<(usize, T)>> {
        let (mut values, mut first_rows) = (Vec::new(), HashMap::with_capacity(self.rows.len()));
        for (index, row) in &self.rows {
            let value = value_of(row)?;
            let Some(&first) = first_rows.get(index) else {
                first_rows.insert(index, row);
                values.extend(value.map(|value| (*index, value)));
                continue;
            };
            let agrees = value_of(first)? == value;
            ensure!(
                agrees && first.cells != row.cells,
                "{}: {} is on line {} already{}",
                self.place(row),
                printable(row.name()),
                first.record.line,
                if agrees { "" } else { ", with another value; keep one of the two" }
            );
        }
        Ok(values)
    }
}

impl<'a> Row<'a> {
    fn new(record: Record<'a>, separator: u8, cells: Cells<'a>, column: Option<usize>) -> Self {
        let first = cells.iter().position(|cell| !cells::is_empty(cell));
        let name_at = column.filter(|&column| column < cells.len()).or(first).unwrap_or(0);
        Self { separator, record, cells, name_at }
    }

    fn at_any(record: Record<'a>, column: Option<usize>) -> Self {
        let (separator, cells) = cells::split_at_any(record.text);
        Self::new(record, separator, cells, column)
    }

    /// The cell in the names' column.
    pub fn name(&self) -> &str {
        self.cells.get(self.name_at).map_or("", |cell| cell)
    }

    /// The cell in this column, unless it is empty.
    pub fn cell(&self, column: usize) -> Option<&str> {
        self.cells.get(column).map(|cell| &**cell).filter(|cell| !cells::is_empty(cell))
    }

    fn has_number(&self) -> bool {
        self.cells.first().is_some_and(|cell| cell.parse::<u64>().is_ok())
    }
}

/// The names in a record's `column` or, at whichever separator shows one, in its first cell.
fn find<'a, 'n>(
    record: Record<'a>,
    known: &'n Names,
    column: Option<usize>,
) -> Option<(Match<'n>, Row<'a>)> {
    if column.is_some() {
        let row = Row::at_any(record, column);
        return known
            .matches(row.name())
            .filter(|_| !record.is_comment())
            .map(|found| (found, row));
    }
    let mut rows = Vec::new();
    for separator in SEPARATORS.into_iter().filter(|&at| at == b'\t' || cells::has(record.text, at))
    {
        let row = Row::new(record, separator, cells::split(record.text, separator), None);
        match known.stated(row.name()) {
            Some(found) => return Some((found, row)),
            None => rows.push(row),
        }
    }
    // Less is known here, so the cell has to be one of several.
    let mut rows = rows.into_iter().filter(|row| row.cells.len() > 1 && !record.is_comment());
    rows.find_map(|row| Some((known.inferred(row.name())?, row)))
}

/// The column after the first that holds the most names, and how many those are. Inferring a name
/// from each cell of a wide table is slow, and needless where the first column has found some.
fn fullest_later_column(records: &[Record], known: &Names, infers: bool) -> Option<(usize, usize)> {
    let mut found = HashMap::<usize, HashSet<usize>>::new();
    for record in records {
        for (column, cell) in cells::split_at_any(record.text).1.iter().enumerate().skip(1) {
            let matched = if infers { known.matches(cell) } else { known.stated(cell) };
            if let Some(&[index]) = matched.map(|matched| matched.candidates) {
                found.entry(column).or_default().insert(index);
            }
        }
    }
    let counts = found.into_iter().map(|(column, names)| (column, names.len()));
    counts.max_by_key(|&(column, count)| (count, Reverse(column)))
}
