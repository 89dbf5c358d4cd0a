//! A batch of sequence at three bits a letter: what crosses the bus, and what both back ends hash.

use std::mem;
use std::ops::Range;

use anyhow::Result;

use super::MAX_K;
use super::pack::{Composition, pack};
use crate::gpu::{Memory, Staging};
use crate::simd::Simd;

/// Letters wait in a buffer of this size, which stays in the first-level cache, to be packed.
const PENDING_LETTERS: usize = 16 << 10;
/// Letters are packed, and pieces aligned, in groups of this many.
const GROUP: usize = 64;

/// Pieces of sequence, each starting on a word and ending in at least one break.
///
/// A word of `codes` holds 32 letters, the first lowest. The same word of `breaks` has a bit set
/// for each that is not a base.
pub struct PackedSequence {
    simd: Simd,
    capacity: usize,
    codes: Staging<u64>,
    breaks: Staging<u32>,
    words: usize,
    pending: Box<Pending>,
    pending_len: usize,
    piece_start: usize,
    piece_composition: Composition,
}

#[repr(align(64))]
struct Pending([u8; PENDING_LETTERS + GROUP]);

impl PackedSequence {
    /// Allocates room for `capacity` letters.
    pub fn new(capacity: usize, memory: Memory, simd: Simd) -> Result<Self> {
        // The last piece's padding, and the word after it.
        let words = (capacity + GROUP) / 32 + 1;
        Ok(Self {
            simd,
            capacity,
            codes: memory.allocate(words)?,
            breaks: memory.allocate(words)?,
            words: 0,
            pending: Box::new(Pending([0; _])),
            pending_len: 0,
            piece_start: 0,
            piece_composition: Composition::default(),
        })
    }

    /// Forgets all pieces.
    pub fn clear(&mut self) {
        (self.words, self.pending_len, self.piece_start) = (0, 0, 0);
        self.piece_composition = Composition::default();
    }

    /// How many more letters fit.
    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(32 * self.words + self.pending_len)
    }

    /// Lets `write` put letters into the slice that it is given, and adds as many as it says to
    /// the current piece. The slice is empty only if there is no [`room`](Self::room).
    pub fn append_with(&mut self, write: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<usize> {
        if self.pending_len > PENDING_LETTERS / 2 {
            // Leaves enough behind for `tail`.
            self.pack_pending((self.pending_len - usize::from(MAX_K)) / GROUP * GROUP);
        }
        let end = PENDING_LETTERS.min(self.pending_len + self.room());
        let count = write(&mut self.pending.0[self.pending_len..end])?;
        self.pending_len += count;
        Ok(count)
    }

    /// Adds `letters` to the current piece. Panics if they do not fit.
    pub fn append(&mut self, mut letters: &[u8]) {
        assert!(letters.len() <= self.room());
        while !letters.is_empty() {
            let copied = self.append_with(|target| Ok(std::io::Read::read(&mut letters, target)?));
            copied.expect("reading a slice cannot fail");
        }
    }

    /// The last `count` letters, at most [`MAX_K`], of the current piece; all if it has fewer.
    pub fn tail(&self, count: usize) -> &[u8] {
        &self.pending.0[self.pending_len.saturating_sub(count)..self.pending_len]
    }

    /// Ends the current piece, and returns its words and its composition.
    pub fn end_piece(&mut self) -> (Range<usize>, Composition) {
        let padded = (self.pending_len + 1).next_multiple_of(GROUP);
        self.pending.0[self.pending_len..padded].fill(b'N');
        self.pending_len = padded;
        self.pack_pending(padded);
        let start = mem::replace(&mut self.piece_start, self.words);
        (start..self.words, mem::take(&mut self.piece_composition))
    }

    /// The codes and breaks of the ended pieces, and of one word more, whose contents mean nothing.
    pub fn words(&self) -> (&[u64], &[u32]) {
        (&self.codes[..=self.piece_start], &self.breaks[..=self.piece_start])
    }

    fn pack_pending(&mut self, count: usize) {
        let (codes, breaks) = (&mut self.codes[self.words..], &mut self.breaks[self.words..]);
        self.piece_composition += pack(self.simd, &self.pending.0[..count], codes, breaks);
        self.words += count / 32;
        self.pending.0.copy_within(count..self.pending_len, 0);
        self.pending_len -= count;
    }
}
