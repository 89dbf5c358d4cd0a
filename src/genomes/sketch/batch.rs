//! What the CPU and the GPU sketch: pieces of packed sequence, a row of registers for each.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::collect::{Band, Collector};
use crate::engine::gpu::Memory;
use crate::engine::simd::Simd;
use crate::sequence::{Composition, PackedSequence};

/// The registers that one batch can yield, which bounds the number of its pieces.
const MAX_REGISTERS: usize = 1 << 20;

/// Sequence in, registers out.
pub struct Batch {
    /// Append a piece's letters here, then call [`end_piece`](Self::end_piece).
    pub sequence: PackedSequence,
    pub(super) pieces: Vec<Range<usize>>,
    /// The wide scores of each piece, and the registers that those begin with.
    pub(super) wide_rows: Vec<u32>,
    rows: Vec<u16>,
    pub(super) collected: Vec<CollectedPiece>,
    buckets: usize,
}

/// A piece whose hashes go to a collector, and that has no row.
pub(super) struct CollectedPiece {
    pub words: Range<usize>,
    pub collector: Arc<dyn Collector>,
}

impl CollectedPiece {
    pub fn first_band(&self) -> Band {
        Band::first(&*self.collector, 32 * self.words.len())
    }
}

impl Batch {
    /// Allocates room for `capacity` letters.
    pub fn new(capacity: usize, buckets: usize, memory: Memory, simd: Simd) -> Result<Self> {
        let sequence = PackedSequence::new(capacity, memory, simd)?;
        let (pieces, wide_rows, rows, collected) = Default::default();
        Ok(Self { sequence, pieces, wide_rows, rows, collected, buckets })
    }

    /// Forgets all pieces.
    pub fn clear(&mut self) {
        self.sequence.clear();
        self.pieces.clear();
        self.collected.clear();
    }

    /// Whether another piece can be started with at least this many letters.
    pub fn has_room_for(&self, letters: usize) -> bool {
        let pieces = self.pieces.len() + self.collected.len();
        self.sequence.room() >= letters && (pieces + 1) * self.buckets <= MAX_REGISTERS
    }

    /// Makes a piece of the letters appended since the last, and returns their composition.
    pub fn end_piece(&mut self) -> Composition {
        let (words, composition) = self.sequence.end_piece();
        self.pieces.push(words);
        composition
    }

    /// The same, for a piece whose hashes go to `collector`.
    pub(super) fn end_collected_piece(&mut self, collector: Arc<dyn Collector>) -> Composition {
        let (words, composition) = self.sequence.end_piece();
        self.collected.push(CollectedPiece { words, collector });
        composition
    }

    /// The registers of each piece, once a sketcher has run.
    pub fn rows(&self) -> impl Iterator<Item = &[u16]> {
        self.rows.chunks(self.buckets)
    }

    pub(super) fn zero_rows(&mut self) {
        self.wide_rows.clear();
        self.wide_rows.resize(self.pieces.len() * self.buckets, 0);
    }

    /// Sets the registers, once the wide scores are known.
    pub(super) fn narrow_rows(&mut self) {
        self.rows.clear();
        self.rows.extend(super::scores(&self.wide_rows));
    }
}
