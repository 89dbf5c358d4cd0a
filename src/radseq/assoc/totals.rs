//! What a pass counts. Each stage keeps its own, so that nothing queues for the writer row by row.

use hashbrown::HashMap;

use super::Cell;

/// What a stage has worked out for a batch.
#[derive(Default)]
pub struct Counts {
    pub cells: Vec<Cell>,
    /// For each row, the individuals of any group or none that have it.
    pub carriers: Vec<u32>,
    /// The sum of each column.
    pub reads: Vec<u64>,
}

#[derive(Default)]
pub struct Totals {
    /// The rows that anybody has. Wide tables have far more cells than occur.
    pub rows_by_cell: HashMap<Cell, u64>,
    /// The rows in each number of individuals.
    pub frequencies: Vec<u64>,
    /// Each individual's reads.
    pub reads: Vec<u64>,
}

impl Totals {
    pub fn new(columns: usize) -> Self {
        Self {
            rows_by_cell: HashMap::new(),
            frequencies: vec![0; columns + 1],
            reads: vec![0; columns],
        }
    }

    pub fn add(&mut self, counts: &Counts) {
        for (&cell, &carriers) in counts.cells.iter().zip(&counts.carriers) {
            self.frequencies[carriers as usize] += 1;
            if carriers > 0 {
                *self.rows_by_cell.entry(cell).or_default() += 1;
            }
        }
        add_each(&mut self.reads, &counts.reads);
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .rows_by_cell
            .iter()
            .for_each(|(&cell, rows)| *self.rows_by_cell.entry(cell).or_default() += rows);
        add_each(&mut self.frequencies, &other.frequencies);
        add_each(&mut self.reads, &other.reads);
    }
}

fn add_each(totals: &mut [u64], parts: &[u64]) {
    totals.iter_mut().zip(parts).for_each(|(total, part)| *total += part);
}
