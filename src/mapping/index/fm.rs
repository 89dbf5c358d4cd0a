//! The FM-index (Ferragina and Manzini 2000) of a genome's forward strand, as it lies in the file.
//! `kernels/mapping/align_index.cuh` reads the same bytes.
//!
//! A *row* is a suffix of the text, in sorted order; row 0 is the empty one.
//!
//! Checking every row and position on opening would take longer than the checksum does. They are
//! kept in range where they are used instead. Wrong ones can then only lose places, since every
//! alignment is scored against the genome.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::numbers::{Numbers, prefetch};

pub const BLOCK_ROWS: usize = 128;
/// With fewer positions stored, locating would cost far more than all the rest.
pub const MAX_SAMPLING_SHIFT: u32 = 6;
/// A larger table of prefixes would save one step in twenty.
pub const MAX_PREFIX_BASES: u32 = 14;

/// The sizes from which all others follow.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Shape {
    /// The length of the text, plus 1.
    pub rows: u64,
    /// The row of the whole text, before which there is no base. Its block holds an A.
    pub whole_row: u64,
    /// The bases whose rows are looked up, and not searched for.
    pub prefix_bases: u32,
    /// The position of every 2^this-th row is stored.
    pub sampling_shift: u32,
}

impl Shape {
    pub fn is_valid(&self) -> bool {
        self.whole_row < self.rows
            && self.rows < 1 << 48
            && (1..=MAX_PREFIX_BASES.min(self.rows.ilog(4))).contains(&self.prefix_bases)
            && self.sampling_shift <= MAX_SAMPLING_SHIFT
    }

    /// The width of a row or a position.
    pub fn bits(&self) -> usize {
        self.rows.ilog2() as usize + 1
    }

    pub fn blocks(&self) -> usize {
        self.rows as usize / BLOCK_ROWS + 1
    }

    pub fn prefix_words(&self) -> usize {
        Numbers::words_for((1 << (2 * self.prefix_bases)) + 1, self.bits())
    }

    pub fn samples(&self) -> usize {
        self.rows.div_ceil(1 << self.sampling_shift) as usize
    }

    pub fn sample_words(&self) -> usize {
        Numbers::words_for(self.samples(), self.bits())
    }
}

/// A cache line of the Burrows-Wheeler transform: the base before each of some rows.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Block {
    /// For each base, the row that it leads to from the block's first.
    pub leads_to: [u64; 4],
    /// For each 64 rows, the low bits of their bases and the high bits.
    pub planes: [[u64; 2]; 2],
}

impl Block {
    /// How many of the block's first `rows` rows have `base`.
    #[inline(always)]
    pub fn count(&self, base: u8, rows: usize) -> u64 {
        let flips = [base & 1, base >> 1].map(|bit| u64::from(bit).wrapping_sub(1));
        let [early, late] = self.planes.map(|[low, high]| (low ^ flips[0]) & (high ^ flips[1]));
        let matches = u128::from(late) << 64 | u128::from(early);
        let wanted = u128::MAX.unbounded_shl(rows as u32);
        u64::from((matches & !wanted).count_ones())
    }

    fn base(&self, row: usize) -> u8 {
        let [low, high] = self.planes[row / 64].map(|plane| (plane >> (row % 64)) as u8 & 1);
        low | high << 1
    }
}

/// The parts of an index.
#[derive(Clone, Copy)]
pub struct Fm<'a> {
    pub shape: Shape,
    /// The text's [codes](crate::mapping::codes), and then enough void for any band.
    pub genome: &'a [u64],
    pub blocks: &'a [Block],
    /// The first row of each prefix, whose first base is its most significant.
    pub prefixes: Numbers<'a>,
    /// The suffix array.
    pub samples: Numbers<'a>,
}

impl Fm<'_> {
    /// The rows that start with `prefix`.
    #[inline(always)]
    pub fn rows_of(&self, prefix: usize) -> Range<u64> {
        self.prefixes.get(prefix)..self.prefixes.get(prefix + 1).min(self.shape.rows)
    }

    /// The rows that are `base` followed by one of `rows`.
    #[inline(always)]
    pub fn extend(&self, rows: &Range<u64>, base: u8) -> Range<u64> {
        let step = |row| step(self.blocks, &self.shape, row, base);
        step(rows.start)..step(rows.end)
    }

    #[inline(always)]
    pub fn prefetch_extension(&self, rows: &Range<u64>) {
        prefetch(self.blocks, rows.start as usize / BLOCK_ROWS);
        prefetch(self.blocks, rows.end as usize / BLOCK_ROWS);
    }

    /// Where the suffix of `row` starts in the text.
    #[inline(always)]
    pub fn locate(&self, mut row: u64) -> u64 {
        let (shift, last, mut steps) = (self.shape.sampling_shift, self.shape.rows - 1, 0);
        while row.trailing_zeros() < shift && steps < last {
            if row == self.shape.whole_row {
                return steps;
            }
            let base = self.blocks[row as usize / BLOCK_ROWS].base(row as usize % BLOCK_ROWS);
            (row, steps) = (step(self.blocks, &self.shape, row, base).min(last), steps + 1);
        }
        (self.samples.get((row >> shift) as usize) + steps).min(last)
    }

    #[inline(always)]
    pub fn prefetch_location(&self, row: u64) {
        self.samples.prefetch((row >> self.shape.sampling_shift) as usize);
    }
}

/// The first row that is not less than `base` followed by the suffix of `row`.
#[inline(always)]
pub fn step(blocks: &[Block], shape: &Shape, row: u64, base: u8) -> u64 {
    let block = &blocks[row as usize / BLOCK_ROWS];
    let next = block.leads_to[usize::from(base & 3)]
        .wrapping_add(block.count(base, row as usize % BLOCK_ROWS));
    next.wrapping_sub(u64::from(base == 0 && row > shape.whole_row)).min(shape.rows)
}
