//! The cells of a line, as people type them and as spreadsheets and R save them.

use std::borrow::Cow;
use std::ops::Range;

/// In order of preference, since a cell may hold any of the later ones.
pub const SEPARATORS: [u8; 4] = *b"\t;, ";

/// Walks over a line, which may be overwritten behind it.
///
/// Spaces around a cell are not part of it, nor are quotes, within which only a tab ends it. A run
/// of spaces is one separator, so those leave no cell empty.
pub struct Cursor {
    separator: u8,
    next: usize,
}

impl Cursor {
    /// At the start of a line.
    pub fn new(separator: u8) -> Self {
        Self { separator, next: 0 }
    }

    /// Where the next cell's text is.
    pub fn next_cell(&mut self, line: &[u8]) -> Option<Range<usize>> {
        let rest = line.get(self.next..)?;
        let start = self.next + rest.iter().take_while(|&&byte| self.is_padding(byte)).count();
        if self.separator == b' ' && start == line.len() {
            return None;
        }
        let past_quotes = self.closing_quote(&line[start..]).map_or(start, |quote| start + quote);
        let length = line[past_quotes..].iter().take_while(|&&byte| !self.ends_cell(byte)).count();
        self.next = past_quotes + length + 1;
        Some(match line[start..past_quotes + length].trim_ascii_end() {
            [b'"', text @ .., b'"'] => start + 1..start + 1 + text.len(),
            text => start..start + text.len(),
        })
    }

    /// Where `text`'s first cell has its last quote. One that does not end the cell is only text.
    fn closing_quote(&self, text: &[u8]) -> Option<usize> {
        let mut rest = text.strip_prefix(b"\"")?;
        loop {
            rest = match rest {
                [b'"', b'"', rest @ ..] => rest,
                [b'"', after @ ..] => {
                    let next = after.iter().find(|&&byte| self.ends_cell(byte) || byte > b' ');
                    return next
                        .is_none_or(|&byte| self.ends_cell(byte))
                        .then_some(text.len() - rest.len());
                }
                [] | [b'\t', ..] => return None,
                [_, rest @ ..] => rest,
            }
        }
    }

    fn is_padding(&self, byte: u8) -> bool {
        byte.is_ascii_whitespace() && (byte != self.separator || byte == b' ')
    }

    fn ends_cell(&self, byte: u8) -> bool {
        byte == self.separator || (self.separator == b' ' && byte.is_ascii_whitespace())
    }
}

/// The cells of a line, up to the last that is not empty.
pub fn split(line: &str, separator: u8) -> Vec<Cow<'_, str>> {
    let mut cursor = Cursor::new(separator);
    let text = |cell: Range<usize>| match (line[..cell.start].ends_with('"'), &line[cell]) {
        (true, quoted) if quoted.contains("\"\"") => quoted.replace("\"\"", "\"").into(),
        (true, quoted) => quoted.into(),
        (false, plain) => plain.trim().into(),
    };
    let ranges = std::iter::from_fn(|| cursor.next_cell(line.as_bytes()));
    let mut cells: Vec<Cow<str>> = ranges.map(text).collect();
    while cells.pop_if(|cell| is_empty(cell)).is_some() {}
    cells
}

/// The same, at the first kind of separator that the line has.
pub fn split_at_any(line: &str) -> (u8, Vec<Cow<'_, str>>) {
    let mut splits = SEPARATORS.into_iter().map(|separator| (separator, split(line, separator)));
    let found = splits.find(|(_, cells)| cells.iter().filter(|cell| !is_empty(cell)).count() > 1);
    found.unwrap_or_else(|| (b'\t', split(line.trim_matches(is_separator), b'\t')))
}

/// Whether there is nothing but separators, as in a spreadsheet's blank row.
pub fn is_empty(text: &str) -> bool {
    text.chars().all(|c| is_separator(c) || c == '"')
}

/// Whether this is one of the [`SEPARATORS`], or another kind of space.
pub fn is_separator(c: char) -> bool {
    c.is_whitespace() || u8::try_from(c).is_ok_and(|byte| SEPARATORS.contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quotes_around_a_whole_cell_are_not_text() {
        for (line, separator, expected) in [
            (" a , \"b, \"\"c\"\"\" ,,d\u{a0},,", b',', "a|b, \"c\"||d"),
            ("5\" fish\t3\" eel", b'\t', "5\" fish|3\" eel"),
            ("\"a\tb\"\t\"c \"d\" e\"", b'\t', "\"a|b\"|c \"d\" e"),
            ("\"a\" b;c", b';', "\"a\" b|c"),
            ("  \"a b\" \t \"\" c ", b' ', "a b||c"),
            ("\"", b' ', ""),
        ] {
            assert_eq!(split(line, separator).join("|"), expected, "{line}");
        }
    }
}
