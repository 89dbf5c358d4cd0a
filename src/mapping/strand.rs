//! A read of a batch, and its two strands.

use bytemuck::{Pod, Zeroable};

use super::codes::PER_WORD;

/// A read has at most this many hits for each word of its two strands.
pub const SLOTS_PER_WORD: usize = 2;

/// A read of a batch.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Read {
    /// A hash of its bases, from which all its random choices follow.
    pub key: u64,
    /// Where its forward strand starts. The reverse complement follows.
    pub first_word: u32,
    /// 0 if it is too short or too long.
    pub len: u16,
    /// Of a perfect alignment.
    pub max_points: u16,
}

impl Read {
    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from(self.len)
    }

    /// Where strand 0 or 1 starts among the words of the batch.
    #[inline(always)]
    pub fn first_word_of(&self, strand: u16) -> u32 {
        self.first_word + u32::from(strand) * u32::from(self.len).div_ceil(PER_WORD as u32)
    }

    #[inline(always)]
    pub fn strand<'a>(&self, words: &'a [u64], strand: u16) -> Strand<'a> {
        Strand { words: &words[self.first_word_of(strand) as usize..], len: self.len() }
    }

    /// Where its hits start among those of the batch.
    #[inline(always)]
    pub fn first_slot(&self) -> usize {
        self.first_word as usize * SLOTS_PER_WORD
    }
}

/// A read, or its reverse complement.
#[derive(Clone, Copy)]
pub struct Strand<'a> {
    /// Its codes, and whatever follows them.
    pub words: &'a [u64],
    pub len: usize,
}
