//! A sample of the markers that are not rare, from which the guards learn what is usual.
//!
//! It has the rows with the least hashes, so the order in which batches end makes no difference.

use std::collections::BinaryHeap;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::radseq::assoc::Cell;
use crate::radseq::markers::Rows;

/// The sample has about this many depths, within limits on its rows.
const DEPTHS: usize = 1 << 20;
const MIN_ROWS: usize = 512;
const MAX_ROWS: usize = 4096;
/// A row is rare if fewer than one in this many individuals have it.
const RARE: u32 = 10;
/// The bytes of a row that are hashed. They hold its id and much of its sequence.
const HASHED_BYTES: usize = 64;

pub struct Sampler {
    capacity: usize,
    min_carriers: u32,
    rows: Mutex<BinaryHeap<Kept>>,
    /// No row with a greater hash can still enter.
    max_hash: AtomicU64,
}

/// A row's hash, cell and text.
type Kept = (u64, Cell, Box<[u8]>);

pub struct SampledRow {
    pub cell: Cell,
    pub depths: Vec<u32>,
}

impl Sampler {
    pub fn new(columns: usize, [n1, n2]: [u32; 2]) -> Self {
        Self {
            capacity: (DEPTHS / columns).clamp(MIN_ROWS, MAX_ROWS),
            min_carriers: (n1 + n2).div_ceil(RARE).max(2),
            rows: Mutex::default(),
            max_hash: AtomicU64::new(u64::MAX),
        }
    }

    pub fn offer(&self, rows: &Rows, cells: &[Cell]) {
        let max_hash = self.max_hash.load(Relaxed);
        let common =
            cells.iter().enumerate().filter(|(_, cell)| cell.a + cell.b >= self.min_carriers);
        let entrants = Vec::from_iter(common.filter_map(|(row, &cell)| {
            let line = rows.line(row);
            let hash = xxh3_64(&line[..line.len().min(HASHED_BYTES)]);
            (hash <= max_hash).then(|| (hash, cell, line.into()))
        }));
        if entrants.is_empty() {
            return;
        }
        let mut kept = self.rows.lock();
        for entrant in entrants {
            kept.push(entrant);
            if kept.len() > self.capacity {
                self.max_hash.store(kept.pop().map_or(u64::MAX, |row| row.0), Relaxed);
            }
        }
    }

    pub fn take(&self) -> Vec<SampledRow> {
        let kept = mem::take(&mut *self.rows.lock()).into_sorted_vec();
        kept.par_iter()
            .map(|(_, cell, line)| SampledRow { cell: *cell, depths: Rows::depths_of(line) })
            .collect()
    }
}
