//! The comments and the column names with which a table starts.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::dialect::Dialect;
use super::first_line::{FirstLine, decoded, settings};
use crate::io::Input;
use crate::io::lines::{MAX_LINE_BYTES, Place};
use crate::io::tables::cells::{self, SEPARATORS};

/// The most columns of depths.
pub const MOST_INDIVIDUALS: usize = 20_000;
/// The lines other than comments that may stand above the column names.
const MAX_TITLES: usize = 10;

/// What a table says of itself.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// What messages call the table.
    pub label: String,
    /// The names of the columns of depths.
    pub individuals: Vec<String>,
    /// Whether two further columns follow those, as `--bayes` writes them.
    pub(super) has_bayes_columns: bool,
    /// How its rows were saved.
    pub(super) dialect: Dialect,
    /// The number of rows that the first line announces, and who wrote that.
    announced: Option<(u64, Announcer)>,
    /// If a tool has filtered the table: the number of markers that were first tested.
    pub first_tested: Option<u64>,
    /// If a tool has filtered the table: its minimum depth.
    pub min_depth: Option<u32>,
    /// The first line, if a tool has filtered the table.
    first_line: String,
}

/// Who has written a table's number of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Announcer {
    /// RADSex, whose number can be wrong, or any other program.
    Other,
    /// `build` or `merge`, in a [`count_line`](Header::count_line).
    Builder,
    /// A tool that has filtered the table, under the key [`ROWS_KEY`](Header::ROWS_KEY).
    Filter,
}

impl Header {
    /// The setting in a filtered table's first line that says how many rows follow.
    pub(crate) const ROWS_KEY: &str = "n_rows";
    /// The names of the columns that `--bayes` adds.
    pub(crate) const BAYES_COLUMNS: [&str; 2] = ["Bayes_Factor", "Posterior_SexLinked"];

    /// Reads up to the first row, moves `place` there, and also returns the bytes read.
    pub(super) fn read(input: &mut Input, place: &mut Place) -> Result<(Self, u64)> {
        let mut header = Self { label: input.label().into(), ..Self::default() };
        let (mut bytes, mut consumed, mut titles) = (Vec::new(), 0, Vec::new());
        while header.individuals.is_empty() {
            bytes.clear();
            let length = input.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes);
            let length = length.with_context(|| header.label.clone())?;
            if length == 0 || titles.len() > MAX_TITLES {
                let empty = "expected a marker table, but it is empty or has only comments";
                bail!(titles.into_iter().next().unwrap_or(format!("{}: {empty}", header.label)));
            }
            if let Some(title) = header.read_line(&bytes).with_context(|| place.describe(0))? {
                titles.push(format!(
                    "{}: expected the columns `id`, `sequence` and the individuals, but found {title:?}",
                    place.describe(0)
                ));
            }
            consumed += length as u64;
            place.advance(1);
        }
        Ok((header, consumed))
    }

    /// RADSex's first line, without its end. One more space tells it from RADSex's own, whose number
    /// cannot be trusted. Its readers take no second comment, but they pass over such padding.
    pub(crate) fn count_line(rows: u64) -> String {
        format!("#Number of markers : {rows} ")
    }

    /// Fails if one of our tools wrote the table with more than these `rows`.
    pub(crate) fn ensure_complete(&self, rows: u64) -> Result<()> {
        let (announced, remedy) = match self.announced.filter(|&(announced, _)| announced > rows) {
            None | Some((_, Announcer::Other)) => return Ok(()),
            Some((announced, Announcer::Builder)) => (announced, "its first line".into()),
            Some((announced, Announcer::Filter)) => {
                (announced, format!("`;{}:{announced}` from its first line", Self::ROWS_KEY))
            }
        };
        bail!(
            "{} announces {announced} markers but has {rows}, so it was cut short. If you removed \
             rows on purpose, delete {remedy}",
            self.label
        )
    }

    /// A warning, if a [complete](Self::ensure_complete) table has other than the rows that it announces.
    pub(crate) fn miscount(&self, rows: u64) -> Option<String> {
        let (announced, _) = self.announced.filter(|&(announced, _)| announced != rows)?;
        let cause = match announced > rows {
            true => "unless it was filtered, or made by `radsex process -d`, it is incomplete",
            false => "rows have been added since",
        };
        Some(format!("{} announces {announced} markers but has {rows}; {cause}", self.label))
    }

    /// What the first line of a filtered table has under `key`.
    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        settings(&self.first_line).find(|setting| setting.0 == key).map(|(_, value)| decoded(value))
    }

    /// The same for [a list](FirstLine::with_list), which is empty if it is absent.
    pub(crate) fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        let text = self.setting(key).unwrap_or_default();
        let values: Option<_> = text.split_whitespace().map(|value| value.parse().ok()).collect();
        values.with_context(|| self.misfit(key))
    }

    /// What to say of a setting that cannot be used.
    pub(crate) fn misfit(&self, key: &str) -> String {
        format!(
            "{}: `{key}` in its first line does not fit this table and popmap; use the whole table, or --classic",
            self.label
        )
    }

    /// A warning, if the rows were called significant under other settings than those of `line`.
    pub(crate) fn other_test(&self, line: &FirstLine) -> Option<String> {
        const KEYS: [&str; 5] = ["groups", "signif_threshold", "correction", "test", "guards"];
        let own = HashMap::<_, _>::from_iter(line.settings().filter(|own| KEYS.contains(&own.0)));
        let was_called = self.first_line.contains("-signif;");
        let differences = settings(&self.first_line).filter_map(|(key, value)| {
            let own = own.get(key).filter(|&&own| was_called && own != value)?;
            Some(format!("{key} {own} in place of {value}"))
        });
        let differences = Vec::from_iter(differences).join(", ");
        (!differences.is_empty())
            .then(|| format!("the markers of {} were tested anew, with {differences}", self.label))
    }

    /// Fails if a table cannot have these individuals.
    pub(super) fn check_width(individuals: &[String]) -> Result<()> {
        ensure!(
            individuals.len() <= MOST_INDIVIDUALS,
            "a table is limited to {MOST_INDIVIDUALS} individuals"
        );
        ensure!(
            Self::column_line(individuals).len() + 1 < MAX_LINE_BYTES,
            "the names of a table's individuals are limited to {MAX_LINE_BYTES} bytes in all"
        );
        Ok(())
    }

    /// The line of column names, without its end.
    pub(crate) fn column_line(individuals: &[String]) -> String {
        format!("id\tsequence\t{}", individuals.join("\t"))
    }

    /// Returns the start of a line that is neither blank, nor a comment, nor the column names.
    fn read_line(&mut self, bytes: &[u8]) -> Result<Option<String>> {
        ensure!(
            !matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]),
            "it is UTF-16; save it as UTF-8"
        );
        let line = String::from_utf8_lossy(bytes);
        let unpadded = line.trim_end_matches(['\r', '\n', '\t', ',', ';', '"']);
        let ends_in_one_space = unpadded.strip_suffix(' ').is_some_and(|rest| !rest.ends_with(' '));
        let line = line.trim();
        ensure!(
            !line.contains('\r'),
            "lines end in a bare carriage return; save it with Unix or Windows line ends"
        );
        ensure!(bytes.len() < MAX_LINE_BYTES, "a line is limited to {MAX_LINE_BYTES} bytes");
        // A spreadsheet pads a comment with separators, and may put it in quotes.
        let text = line.trim_matches(|c| cells::is_separator(c) || c == '"');
        if let Some(comment) = text.strip_prefix('#') {
            // It may also have split the settings into cells.
            let between: &[char] = if comment.contains(';') { &[] } else { &['\t', ','] };
            self.read_comment(&comment.replace(between, ";"), ends_in_one_space)?;
            return Ok(None);
        }
        for separator in SEPARATORS {
            let cells = cells::split(line, separator);
            let mut cells = cells.iter().skip_while(|cell| cell.is_empty());
            let mut is_next =
                |title: &str| cells.next().is_some_and(|cell| cell.eq_ignore_ascii_case(title));
            if is_next("id") && is_next("sequence") {
                self.read_names(&Vec::from_iter(cells.map(|cell| &**cell)))?;
                let further = if self.has_bayes_columns { Self::BAYES_COLUMNS.len() } else { 0 };
                self.dialect = Dialect::new(separator, 2 + self.individuals.len() + further);
                return Ok(None);
            }
        }
        Ok((!text.is_empty()).then(|| line.chars().take(40).collect()))
    }

    fn read_comment(&mut self, comment: &str, ends_in_one_space: bool) -> Result<()> {
        let is_from_a_tool = comment.starts_with("source:");
        if is_from_a_tool {
            self.first_line = comment.into();
        }
        for (key, value) in settings(comment) {
            let unreadable = || format!("{key} is {value:?}, which is not a count");
            match key.trim() {
                "Number of markers" => {
                    let by = if ends_in_one_space { Announcer::Builder } else { Announcer::Other };
                    self.announced = value.trim().parse().ok().map(|rows| (rows, by));
                }
                Self::ROWS_KEY if is_from_a_tool => {
                    self.announced =
                        Some((value.parse().with_context(unreadable)?, Announcer::Filter))
                }
                "n_markers" if is_from_a_tool => {
                    self.first_tested = Some(value.parse().with_context(unreadable)?)
                }
                "min_depth" if is_from_a_tool => {
                    self.min_depth = Some(value.parse().with_context(unreadable)?)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_names(&mut self, mut names: &[&str]) -> Result<()> {
        ensure!(
            !names.starts_with(&["Group1", "Group1_Present"]),
            "this is a triage report, which holds no depths"
        );
        if let Some(individuals) = names.strip_suffix(&Self::BAYES_COLUMNS) {
            (names, self.has_bayes_columns) = (individuals, true);
        }
        ensure!(!names.is_empty(), "the table has no individuals");
        let mut columns = HashMap::new();
        for (column, &name) in (3..).zip(names) {
            ensure!(!name.is_empty(), "column {column} has no name");
            ensure!(!name.contains('\t'), "column {column} has a tab in its name, {name:?}");
            if let Some(first) = columns.insert(name, column) {
                bail!("column {column} repeats the name {name:?} of column {first}");
            }
        }
        self.individuals = names.iter().map(|&name| name.into()).collect();
        Self::check_width(&self.individuals)
    }
}
