//! Rows that wait for the end of the table, since only then is it known which of them pass.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

use super::Cell;
use crate::engine::spill;

/// More than this moves to a temporary file.
const MEMORY_BYTES: usize = 32 << 20;
const READ_BYTES: usize = 1 << 18;
const ROW_HEAD_BYTES: usize = size_of::<[u32; 3]>();

/// Each row is its cell, its length and its text.
pub struct Held {
    spool: SpooledTempFile,
    len: u64,
}

impl Held {
    pub fn new() -> Self {
        Self { spool: SpooledTempFile::new(MEMORY_BYTES), len: 0 }
    }

    /// Appends a row to `rows`, in the form that [`add`](Self::add) takes.
    pub fn encode(cell: Cell, line: &[u8], rows: &mut Vec<u8>) {
        rows.extend(bytemuck::bytes_of(&[cell.a, cell.b, line.len() as u32]));
        rows.extend(line);
    }

    pub fn add(&mut self, rows: &[u8]) -> Result<()> {
        self.len += rows.len() as u64;
        self.spool.write_all(rows).with_context(spill::failure)
    }

    /// Calls `visit` with each row's cell, text and place, in the table's order.
    pub fn for_each(
        &mut self,
        mut visit: impl FnMut(Cell, &[u8], u64) -> Result<()>,
    ) -> Result<()> {
        self.spool.rewind().context(spill::UNREADABLE)?;
        let (mut reader, mut line, mut place) =
            (BufReader::with_capacity(READ_BYTES, &mut self.spool), Vec::new(), 0);
        while place < self.len {
            visit(read_row(&mut reader, &mut line).context(spill::UNREADABLE)?, &line, place)?;
            place += (ROW_HEAD_BYTES + line.len()) as u64;
        }
        Ok(())
    }

    /// The rows, to be read in the table's order.
    pub fn into_rows(mut self) -> Result<HeldRows> {
        self.spool.rewind().context(spill::UNREADABLE)?;
        Ok(HeldRows { reader: BufReader::with_capacity(READ_BYTES, self.spool), left: self.len })
    }

    /// Puts the text of the row at `place` into `line`.
    pub fn read_at(&mut self, place: u64, line: &mut Vec<u8>) -> Result<Cell> {
        self.spool
            .seek(SeekFrom::Start(place))
            .and_then(|_| read_row(&mut self.spool, line))
            .context(spill::UNREADABLE)
    }
}

/// Held rows that are being read.
pub struct HeldRows {
    reader: BufReader<SpooledTempFile>,
    left: u64,
}

impl HeldRows {
    /// The bytes not yet read.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// Puts the text of the next row, which there has to be, into `line`.
    pub fn read(&mut self, line: &mut Vec<u8>) -> Result<Cell> {
        let cell = read_row(&mut self.reader, line).context(spill::UNREADABLE)?;
        self.left -= (ROW_HEAD_BYTES + line.len()) as u64;
        Ok(cell)
    }
}

fn read_row(reader: &mut impl Read, line: &mut Vec<u8>) -> io::Result<Cell> {
    let mut numbers = [0u32; 3];
    reader.read_exact(bytemuck::bytes_of_mut(&mut numbers))?;
    let [a, b, length] = numbers;
    line.resize(length as usize, 0);
    reader.read_exact(line).map(|()| Cell { a, b })
}
