//! What the CPU and the GPU sift: packed reads, and a bit for each window whose hash is under a limit.

use anyhow::Result;

use super::sample::Size;
use super::sighting::PLACES;
use crate::engine::gpu::Memory;
use crate::engine::simd::Simd;
use crate::io::records::reads::Reads;
use crate::sequence::PackedSequence;

pub struct Batch {
    pub sequence: PackedSequence,
    pub limit: u64,
    /// A word for each of the sequence's.
    pub marks: Vec<u32>,
    simd: Simd,
}

impl Batch {
    pub fn new(letters: usize, memory: Memory, simd: Simd) -> Result<Self> {
        Ok(Self {
            sequence: PackedSequence::new(letters, memory, simd)?,
            limit: 0,
            marks: Vec::new(),
            simd,
        })
    }

    /// Replaces the sequence. Each read starts on a multiple of [`PLACES`], between breaks.
    pub fn pack(&mut self, reads: &Reads, k: u8) -> Result<Size> {
        const BREAKS: [u8; PLACES] = [b'N'; _];
        let mut size = Size { records: reads.len() as u64, ..Size::default() };
        let mut letters = PLACES;
        for length in reads.iter().map(|read| read.letters().len()) {
            letters += (length + 1).next_multiple_of(PLACES);
            size.bases += length as u64;
            size.windows += (length + 1).saturating_sub(k.into()) as u64;
        }
        self.sequence.clear();
        if self.sequence.room() < letters {
            self.sequence = PackedSequence::new(letters / 4 * 5, Memory::Heap, self.simd)?;
        }
        self.sequence.append(&BREAKS);
        for read in reads.iter() {
            self.sequence.append(read.letters());
            self.sequence.append(&BREAKS[read.letters().len() % PLACES..]);
        }
        self.sequence.end_piece();
        Ok(size)
    }
}
