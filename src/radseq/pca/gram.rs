//! The running totals that all threads and streams add to, and the finished matrix.
//!
//! One more column, of ones, follows the individuals. Its products are their sums, and its square
//! is the number of markers. Only the lower triangle is kept, row by row.

use std::mem;
use std::ops::Range;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

/// The matrix of this many takes 400 MB, and its centred form 800 MB.
pub const MOST_INDIVIDUALS: usize = 10_000;
/// The rows of the triangle under one lock.
pub(super) const BAND: usize = 128;
/// Rows with a depth from this up are rare, and are added in 128 bits. Products of the others are
/// below 2^32, so 64 bits hold those of 2^32 rows.
pub(super) const DEEP: u32 = 1 << 16;

/// What stands in the matrix for a depth. The numbers are those of `kernels/radseq/gram.cu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Values {
    /// The depth itself, also where it is under the minimum
    Depth = 0,
    /// 1 from the minimum depth up, and otherwise 0
    Presence = 1,
    /// The depth, corrected for the size of the library and the mean of the marker
    #[default]
    Corrected = 2,
}

/// Sums the products of each two individuals' values, over the markers that anybody has.
pub struct Gram {
    pub(super) individuals: usize,
    pub(super) values: Values,
    pub(super) min_depth: u32,
    bands: Vec<Mutex<Vec<u64>>>,
    /// Empty until there is a deep row.
    deep: Mutex<Vec<u128>>,
}

/// Where a row of the lower triangle starts.
pub(super) fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

impl Gram {
    /// All zeros. A marker counts if some individual has it at `min_depth`, which is at least 1.
    pub fn new(individuals: usize, values: Values, min_depth: u32) -> Result<Self> {
        ensure!(
            individuals <= MOST_INDIVIDUALS,
            "there are {individuals} individuals, and a PCA is limited to {MOST_INDIVIDUALS}"
        );
        let mut gram = Self {
            individuals,
            values,
            min_depth: min_depth.max(1),
            bands: Vec::new(),
            deep: Mutex::default(),
        };
        gram.bands = gram
            .band_rows()
            .map(|rows| Mutex::new(vec![0; row_start(rows.end) - row_start(rows.start)]))
            .collect();
        Ok(gram)
    }

    /// Takes out the totals, once every accumulator has been flushed.
    pub fn take(&self) -> Matrix {
        let bands = self.bands.iter().map(|band| mem::take(&mut *band.lock())).collect();
        Matrix {
            individuals: self.individuals,
            values: self.values,
            bands,
            deep: mem::take(&mut self.deep.lock()),
        }
    }

    /// The columns, with that of ones.
    pub(super) fn size(&self) -> usize {
        self.individuals + 1
    }

    pub(super) fn band_rows(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + use<> {
        let size = self.size();
        (0..size).step_by(BAND).map(move |first| first..size.min(first + BAND))
    }

    /// Lets `add` raise the totals of the band that starts at row `first`.
    pub(super) fn add_to_band(&self, first: usize, add: impl FnOnce(&mut [u64])) {
        add(&mut self.bands[first / BAND].lock());
    }

    pub(super) fn add_deep_row(&self, depths: &[u32]) {
        let values: Vec<_> = depths
            .iter()
            .chain(&[1])
            .map(|&depth| u128::from(depth))
            .enumerate()
            .filter(|&(_, value)| value > 0)
            .collect();
        let mut totals = self.deep.lock();
        if totals.is_empty() {
            *totals = vec![0; row_start(self.size())];
        }
        for (count, &(row, a)) in values.iter().enumerate() {
            values[..=count]
                .iter()
                .for_each(|&(column, b)| totals[row_start(row) + column] += a * b);
        }
    }
}

/// A finished Gram matrix.
pub struct Matrix {
    individuals: usize,
    pub(super) values: Values,
    bands: Vec<Vec<u64>>,
    deep: Vec<u128>,
}

impl Matrix {
    /// The number of rows, and of columns.
    pub fn individuals(&self) -> usize {
        self.individuals
    }

    /// The sum, over the markers, of two individuals' values multiplied.
    pub fn product(&self, a: usize, b: usize) -> u128 {
        let (row, column) = (a.max(b), a.min(b));
        let place = row_start(row) + column;
        u128::from(self.bands[row / BAND][place - row_start(row / BAND * BAND)])
            + self.deep.get(place).unwrap_or(&0)
    }

    /// The sum of an individual's values.
    pub fn sum(&self, individual: usize) -> u128 {
        self.product(self.individuals, individual)
    }

    /// The number of markers.
    pub fn markers(&self) -> u64 {
        self.sum(self.individuals) as u64
    }
}
