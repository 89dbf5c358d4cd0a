//! Rows that wait for the end of the table, since only then is it known which of them pass.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use anyhow::Result;

use super::Cell;
use crate::engine::spill::{Reader, Spill};

/// More than this moves to a temporary file.
const MEMORY_BYTES: usize = 32 << 20;
const ROW_HEAD_BYTES: usize = size_of::<[u32; 4]>();

/// Each row is its cell, its carriers in the whole table, its length and its text.
pub struct Held(Arc<Spill>);

impl Held {
    /// The rows that `fill` gives to its argument, in the form that [`encode`](Self::encode) makes.
    pub(super) fn gather(
        fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let mut spill = Spill::new(MEMORY_BYTES);
        fill(&mut |rows| spill.push(rows))?;
        Ok(Self(spill.into()))
    }

    /// Appends a row to `rows`.
    pub(super) fn encode(cell: Cell, carriers: u32, line: &[u8], rows: &mut Vec<u8>) {
        rows.extend(bytemuck::bytes_of(&[cell.a, cell.b, carriers, line.len() as u32]));
        rows.extend(line);
    }

    /// Calls `visit` with each row's cell, text and place, in the table's order.
    pub fn for_each(&self, mut visit: impl FnMut(Cell, &[u8], u64) -> Result<()>) -> Result<()> {
        let (mut rows, mut line) = (self.rows(), Vec::new());
        while rows.left > 0 {
            let place = self.0.len() - rows.left;
            visit(rows.read(&mut line)?.0, &line, place)?;
        }
        Ok(())
    }

    /// The rows, to be read in the table's order.
    pub fn rows(&self) -> HeldRows {
        HeldRows { left: self.0.len(), reader: Spill::reader(Arc::clone(&self.0), 0) }
    }

    /// Puts the text of the row at `place` into `line`.
    pub fn read_at(&self, place: u64, line: &mut Vec<u8>) -> Result<Cell> {
        Ok(read_row(&mut Reader::new(&*self.0, place), line)?.0)
    }
}

/// Held rows that are being read.
pub struct HeldRows {
    reader: BufReader<Reader<Arc<Spill>>>,
    left: u64,
}

impl HeldRows {
    /// The bytes not yet read.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// Puts the text of the next row, which there has to be, into `line`. Returns its cell and its carriers.
    pub fn read(&mut self, line: &mut Vec<u8>) -> Result<(Cell, u32)> {
        let counts = read_row(&mut self.reader, line)?;
        self.left -= (ROW_HEAD_BYTES + line.len()) as u64;
        Ok(counts)
    }
}

fn read_row(reader: &mut impl Read, line: &mut Vec<u8>) -> io::Result<(Cell, u32)> {
    let mut numbers = [0u32; 4];
    reader.read_exact(bytemuck::bytes_of_mut(&mut numbers))?;
    let [a, b, carriers, length] = numbers;
    line.resize(length as usize, 0);
    reader.read_exact(line).map(|()| (Cell { a, b }, carriers))
}
