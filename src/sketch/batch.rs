//! What the CPU and the GPU sketch: pieces of packed sequence, a row of registers for each.

use std::ops::Range;

use anyhow::Result;

use crate::gpu::Memory;
use crate::kmer::{Composition, PackedSequence};
use crate::simd::Simd;

/// The registers that one batch can yield, which bounds the number of its pieces.
const MOST_REGISTERS: usize = 1 << 20;

/// Sequence in, registers out.
pub struct Batch {
    /// Append a piece's letters here, then call [`end_piece`](Self::end_piece).
    pub sequence: PackedSequence,
    pub(super) pieces: Vec<Range<usize>>,
    pub(super) rows: Vec<u16>,
    buckets: usize,
}

impl Batch {
    /// Allocates room for `capacity` letters.
    pub fn new(capacity: usize, buckets: usize, memory: Memory, simd: Simd) -> Result<Self> {
        let sequence = PackedSequence::new(capacity, memory, simd)?;
        Ok(Self { sequence, pieces: Vec::new(), rows: Vec::new(), buckets })
    }

    /// Forgets all pieces.
    pub fn clear(&mut self) {
        self.sequence.clear();
        self.pieces.clear();
    }

    /// Whether another piece can be started with at least this many letters.
    pub fn has_room_for(&self, letters: usize) -> bool {
        self.sequence.room() >= letters && (self.pieces.len() + 1) * self.buckets <= MOST_REGISTERS
    }

    /// Makes a piece of the letters appended since the last, and returns their composition.
    pub fn end_piece(&mut self) -> Composition {
        let (words, composition) = self.sequence.end_piece();
        self.pieces.push(words);
        composition
    }

    /// The registers of each piece, once a sketcher has run.
    pub fn rows(&self) -> impl Iterator<Item = &[u16]> {
        self.rows.chunks(self.buckets)
    }

    pub(super) fn zero_rows(&mut self) {
        self.rows.clear();
        self.rows.resize(self.pieces.len() * self.buckets, 0);
    }
}
