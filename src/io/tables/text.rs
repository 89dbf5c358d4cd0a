//! A table's text, and its records.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::cells::{self, SEPARATORS};
use crate::io::Input;

/// Ten million paths of a hundred bytes.
const MAX_BYTES: u64 = 1 << 30;
/// A quote that is still open after this many lines is taken for text.
const MAX_LINES_OF_RECORD: usize = 100;

/// A whole file, with `\n` for each line end.
pub struct Text {
    /// What messages call the file.
    pub label: String,
    text: String,
}

/// A line, or several where a quoted cell holds line breaks.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The number of its first line, from 1.
    pub line: usize,
    /// Without the last line's end.
    pub text: &'a str,
}

impl Text {
    /// Reads UTF-8, or what a byte-order mark says.
    pub fn read(path: &Path) -> Result<Self> {
        let mut input = Input::open(path)?.take(MAX_BYTES);
        let label = input.get_ref().label().to_owned();
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes).with_context(|| label.clone())?;
        ensure!(input.limit() > 0, "{label}: a list or a table of names is limited to 1 GiB");
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let text = match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => Cow::into_owned(text),
        };
        Ok(Self { label, text })
    }

    /// The records that are not blank. Two stray quotes must not hide the rows between them, so a
    /// line whose cells `is_row` accepts never continues a cell.
    pub fn records(&self, is_row: impl Fn(&[Cow<str>]) -> bool) -> Vec<Record<'_>> {
        let (mut records, mut rest, mut line) = (Vec::new(), self.text.as_str(), 1);
        while !rest.is_empty() {
            let first = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
            let may_go_on = has_open_quote(first) && !Record { line, text: first }.is_comment();
            let joined = may_go_on.then(|| over_lines(rest, &is_row)).flatten();
            let (text, lines) = joined.unwrap_or((first, 1));
            records.extend((!cells::is_empty(text)).then_some(Record { line, text }));
            (rest, line) = (rest.get(text.len() + 1..).unwrap_or_default(), line + lines);
        }
        records
    }
}

impl Record<'_> {
    /// Whether it starts with `#`, perhaps within a spreadsheet's padding and quotes.
    pub fn is_comment(self) -> bool {
        self.text.trim_start_matches(|c| cells::is_separator(c) || c == '"').starts_with('#')
    }
}

/// The record that starts `text` and the number of its lines, if its quotes close as CSV's do.
fn over_lines(text: &str, is_row: impl Fn(&[Cow<str>]) -> bool) -> Option<(&str, usize)> {
    let (mut is_open, mut length) = (false, 0);
    let last = text.split('\n').take(MAX_LINES_OF_RECORD).position(|line| {
        is_open ^= has_open_quote(line);
        length += line.len() + 1;
        !is_open
    })?;
    let record = &text[..length - 1];
    // With spaces for separators, any two stray quotes could be read as a cell.
    let separators = SEPARATORS.into_iter().filter(|&at| at != b' ' || !record.contains('\t'));
    let mut splits = separators.filter_map(|at| Some((at, cells::split_csv(record, at)?)));
    let (separator, _) = splits.find(|(_, cells)| cells.iter().any(|cell| cell.contains('\n')))?;
    let hides_row = record
        .split('\n')
        .skip(1)
        .any(|line| cells::has(line, separator) && is_row(&cells::split(line, separator)));
    (!hides_row).then_some((record, last + 1))
}

fn has_open_quote(line: &str) -> bool {
    memchr::memchr_iter(b'"', line.as_bytes()).count() % 2 == 1
}
