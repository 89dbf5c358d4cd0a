//! Rows that wait for the end of the table, since only then is it known which of them pass.

use std::io::{self, BufReader, Read};

use anyhow::Result;

use super::Cell;
use crate::engine::spill::{Reader, Spill};

/// More than this moves to a temporary file.
const MEMORY_BYTES: usize = 32 << 20;
const ROW_HEAD_BYTES: usize = size_of::<[u32; 3]>();

/// Each row is its cell, its length and its text.
pub struct Held(Spill);

impl Held {
    pub fn new() -> Self {
        Self(Spill::new(MEMORY_BYTES))
    }

    /// Appends a row to `rows`, in the form that [`add`](Self::add) takes.
    pub fn encode(cell: Cell, line: &[u8], rows: &mut Vec<u8>) {
        rows.extend(bytemuck::bytes_of(&[cell.a, cell.b, line.len() as u32]));
        rows.extend(line);
    }

    pub fn add(&mut self, rows: &[u8]) -> Result<()> {
        self.0.push(rows)
    }

    /// Calls `visit` with each row's cell, text and place, in the table's order.
    pub fn for_each(&self, mut visit: impl FnMut(Cell, &[u8], u64) -> Result<()>) -> Result<()> {
        let (mut reader, mut line, mut place) = (Spill::reader(&self.0, 0), Vec::new(), 0);
        while place < self.0.len() {
            visit(read_row(&mut reader, &mut line)?, &line, place)?;
            place += (ROW_HEAD_BYTES + line.len()) as u64;
        }
        Ok(())
    }

    /// The rows, to be read in the table's order.
    pub fn into_rows(self) -> HeldRows {
        HeldRows { left: self.0.len(), reader: Spill::reader(self.0, 0) }
    }

    /// Puts the text of the row at `place` into `line`.
    pub fn read_at(&self, place: u64, line: &mut Vec<u8>) -> Result<Cell> {
        Ok(read_row(&mut Reader::new(&self.0, place), line)?)
    }
}

/// Held rows that are being read.
pub struct HeldRows {
    reader: BufReader<Reader<Spill>>,
    left: u64,
}

impl HeldRows {
    /// The bytes not yet read.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// Puts the text of the next row, which there has to be, into `line`.
    pub fn read(&mut self, line: &mut Vec<u8>) -> Result<Cell> {
        let cell = read_row(&mut self.reader, line)?;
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
