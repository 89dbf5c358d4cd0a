//! Rows as spreadsheets and R save them, rewritten as the tools write them, so that the parsers of
//! depths know one form.

use std::ops::Range;

/// What a table's line of column names says of its rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    separator: u8,
    cells: usize,
}

impl Dialect {
    pub fn new(separator: u8, cells: usize) -> Self {
        Self { separator, cells }
    }

    /// Whether a row without spaces, quotes or a name needs no rewriting.
    pub fn has_tabs(self) -> bool {
        self.separator == b'\t'
    }

    /// Leaves the cells of `line` at its start, with tabs between them and without quotes, spaces or
    /// a row name. Returns their length.
    pub fn rewrite(self, line: &mut [u8]) -> usize {
        let (mut cursor, mut written, mut filled) = (Cursor::new(self.separator), 0, 0);
        let (mut cells, mut count, mut starts) = (0, 0, [0; 3]);
        while let Some(cell) = cursor.next_cell(line) {
            if count > 0 {
                line[written] = b'\t';
                written += 1;
            }
            if let Some(start) = starts.get_mut(count) {
                *start = written;
            }
            line.copy_within(cell.clone(), written);
            (written, count) = (written + cell.len(), count + 1);
            if !cell.is_empty() {
                (filled, cells) = (written, count);
            }
        }
        let is_word = |start: usize| line.get(start).is_some_and(u8::is_ascii_alphabetic);
        let is_sequence = |start: usize| {
            line[start..filled]
                .iter()
                .take_while(|&&byte| byte != b'\t')
                .all(|letter| b"ACGTNacgtn".contains(letter))
        };
        // R and pandas put the row's name before its id.
        let has_row_name = cells == self.cells + 1
            && is_word(starts[2])
            && is_sequence(starts[2])
            && !is_sequence(starts[1]);
        if has_row_name {
            line.copy_within(starts[1]..filled, 0);
            return filled - starts[1];
        }
        let is_comment = !self.has_tabs() && cells < self.cells && line.starts_with(b"#");
        if is_comment { 0 } else { filled }
    }
}

/// Walks over a line, which may be overwritten behind it. A CSV reader would copy each row of a
/// table of gigabytes.
///
/// Spaces around a cell are not part of it, nor are quotes, within which only a tab ends it. A run
/// of spaces is one separator, so those leave no cell empty.
struct Cursor {
    separator: u8,
    next: usize,
}

impl Cursor {
    /// At the start of a line.
    fn new(separator: u8) -> Self {
        Self { separator, next: 0 }
    }

    /// Where the next cell's text is.
    fn next_cell(&mut self, line: &[u8]) -> Option<Range<usize>> {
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
