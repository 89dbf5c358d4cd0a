//! Rows as spreadsheets and R save them, rewritten as the tools write them, so that the parsers of
//! depths know one form.

use crate::io::tables::cells::Cursor;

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
