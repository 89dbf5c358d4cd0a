//! The cells of a record, as people type them and as spreadsheets and R save them.
//!
//! Quoted cells are RFC 4180's, and the csv crate reads them. Spaces around a cell are not part of
//! it. A run of spaces is one separator, so those leave no cell empty.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{Cursor, SeekFrom};

use csv::{Position, ReaderBuilder, StringRecord};

/// In order of preference, since a cell may hold any of the later ones.
pub const SEPARATORS: [u8; 4] = *b"\t;, ";
/// How R, pandas, spreadsheets and databases write an empty cell.
const MISSING: [&str; 10] =
    ["NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"];

/// The cells of a record, up to the last that is not empty or, between spaces, is written.
pub type Cells<'a> = Vec<Cow<'a, str>>;

thread_local! {
    /// One for each separator. Building a reader takes far longer than reading a record.
    static READERS: RefCell<[Option<csv::Reader<Cursor<String>>>; 4]> = RefCell::default();
}

/// Splits at one of the [`SEPARATORS`]. Quotes that are not around a whole cell are text, as in
/// `5" fish` or `"Candidatus X" y`.
pub fn split(record: &str, separator: u8) -> Cells<'_> {
    let quoted = record.contains('"').then(|| split_csv(record, separator)).flatten();
    let mut cells = match (quoted, separator) {
        // A last `""` stays, since it shows that no other cell is missing.
        (Some(cells), b' ') => return cells,
        (Some(cells), _) => cells,
        (None, b' ') => record.split_ascii_whitespace().map(bare).collect(),
        (None, _) => record.split(char::from(separator)).map(bare).collect(),
    };
    while cells.pop_if(|cell| is_empty(cell)).is_some() {}
    cells
}

/// Splits at the first kind of separator that has text on both sides.
pub fn split_at_any(record: &str) -> (u8, Cells<'_>) {
    let present = SEPARATORS.into_iter().filter(|&separator| has(record, separator));
    let mut splits = present.map(|separator| (separator, split(record, separator)));
    let found = splits.find(|(_, cells)| cells.iter().filter(|cell| !is_empty(cell)).count() > 1);
    found.unwrap_or_else(|| (b'\t', split(record.trim_matches(is_separator), b'\t')))
}

/// Splits a line of a table that is aligned for the screen, where a single space is text.
pub fn split_aligned(line: &str) -> Cells<'_> {
    line.split("  ").map(bare).filter(|cell| !cell.is_empty()).collect()
}

/// The cells of `record`, if it is one well-formed record of CSV.
pub(super) fn split_csv(record: &str, separator: u8) -> Option<Cells<'static>> {
    let (text, mut fields) = (without_padding(record, separator), StringRecord::new());
    READERS.with_borrow_mut(|readers| {
        let slot = &mut readers[SEPARATORS.iter().position(|&known| known == separator)?];
        let reader = slot.get_or_insert_with(|| {
            let mut builder = ReaderBuilder::new();
            builder.delimiter(separator).has_headers(false).flexible(true);
            builder.from_reader(Cursor::default())
        });
        *reader.get_mut().get_mut() = text;
        reader.seek_raw(SeekFrom::Start(0), Position::new()).ok()?;
        reader.read_record(&mut fields).ok()?;

        // The crate accepts any quoting, so its fields are compared with the text.
        let (mut rest, mut cells) = (reader.get_ref().get_ref().as_str(), Vec::new());
        for field in &fields {
            let (after, cell) = match rest.strip_prefix('"') {
                Some(inside) => (after_quoted(inside, field)?, field),
                None => (rest.strip_prefix(field)?, field.trim()),
            };
            rest = after.strip_prefix(char::from(separator)).unwrap_or(after);
            cells.push(cell.to_owned().into());
        }
        rest.is_empty().then_some(cells)
    })
}

/// What follows `field` and its closing quote, if `text` starts with those.
fn after_quoted<'a>(text: &'a str, field: &str) -> Option<&'a str> {
    let mut parts = field.split('"');
    let rest = text.strip_prefix(parts.next()?)?;
    parts
        .try_fold(rest, |rest, part| rest.strip_prefix("\"\"")?.strip_prefix(part))?
        .strip_prefix('"')
}

/// Removes the spaces between a separator and a quote, which CSV would take for text.
fn without_padding(record: &str, separator: u8) -> String {
    let separator = char::from(separator);
    let is_padding = |c: char| c.is_ascii_whitespace() && (c != separator || c == ' ');
    let mut text = String::with_capacity(record.len());
    for (index, part) in record.trim_matches(is_padding).split('"').enumerate() {
        if index > 0 {
            text.push('"');
        }
        if index % 2 == 1 {
            text += part;
        } else if separator == ' ' {
            for c in part.chars().map(|c| if is_padding(c) { ' ' } else { c }) {
                text.extend((c != ' ' || !text.ends_with(' ')).then_some(c));
            }
        } else {
            let start = Some(part.trim_start_matches(is_padding));
            let part = start.filter(|part| part.starts_with(separator)).unwrap_or(part);
            let end = Some(part.trim_end_matches(is_padding));
            text += end.filter(|part| part.ends_with(separator)).unwrap_or(part);
        }
    }
    text
}

/// A cell of a record that is not CSV, less its spaces and any quotes around all of it.
fn bare(cell: &str) -> Cow<'_, str> {
    let cell = cell.trim();
    match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\"\"", "\"").into(),
        None => cell.into(),
    }
}

/// Whether `record` has this separator.
pub fn has(record: &str, separator: u8) -> bool {
    memchr::memchr(separator, record.as_bytes()).is_some()
}

/// Whether there is nothing but separators, as in a spreadsheet's blank row.
pub fn is_empty(text: &str) -> bool {
    text.chars().all(|c| is_separator(c) || c == '"')
}

/// Whether a cell is empty, or says so as R's `NA` does.
pub fn is_missing(cell: &str) -> bool {
    is_empty(cell) || MISSING.contains(&cell)
}

/// The same where a number is expected, so that `Na` cannot be a name.
pub fn is_missing_number(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Whether this is one of the [`SEPARATORS`], or another kind of space.
pub fn is_separator(c: char) -> bool {
    c.is_whitespace() || c == ';' || c == ','
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quotes_around_a_whole_cell_are_not_text() {
        for (line, separator, expected) in [
            (" a , \"b, \"\"c\"\"\" ,,d\u{a0},,", b',', "a|b, \"c\"||d"),
            ("5\" fish\t3\" eel", b'\t', "5\" fish|3\" eel"),
            ("\"a\tb\"\t\"c\nd\"", b'\t', "a\tb|c\nd"),
            ("\"a\"\t\"c \"d\" e\"", b'\t', "a|c \"d\" e"),
            ("\"a\" b;c", b';', "\"a\" b|c"),
            ("\"a;b", b';', "\"a|b"),
            ("  \"a  b\" \t \"\" c ", b' ', "a  b||c"),
            ("a b \"\" ", b' ', "a|b|"),
            ("\"", b' ', ""),
        ] {
            assert_eq!(split(line, separator).join("|"), expected, "{line}");
        }
    }
}
