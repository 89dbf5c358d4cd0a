//! What the CPU and the GPU filter: packed reads, and a bit for each of their windows.

use std::mem;
use std::ops::Range;

use anyhow::Result;

use crate::engine::gpu::Memory;
use crate::engine::pipeline::Stage;
use crate::engine::simd::Simd;
use crate::io::records::reads::Reads;
use crate::sequence::PackedSequence;

pub struct Batch {
    pub reads: Reads,
    /// How much text is read at a time.
    pub text_bytes: usize,
    /// Each read starts on a word, and ends in at least one break.
    pub sequence: PackedSequence,
    pub fragments: Vec<Fragment>,
    /// The windows that are known to be listed. For a mask, those that count.
    pub hits: Vec<u32>,
    /// The same for each list, once it has had its turn.
    pub hits_by_list: Vec<Vec<u32>>,
    simd: Simd,
}

/// A single read, or two mates.
pub struct Fragment {
    pub reads: Range<usize>,
    pub words: Range<usize>,
    /// A bit for each list that it matches.
    pub matches: u32,
}

/// A stage for each list.
pub struct EachList<S>(pub Vec<S>);

impl<S: Stage<Batch>> Stage<Batch> for EachList<S> {
    fn process(&mut self, batch: &mut Batch) -> Result<()> {
        batch.hits_by_list.resize_with(self.0.len(), Vec::new);
        for (list, stage) in self.0.iter_mut().enumerate() {
            stage.process(batch)?;
            mem::swap(&mut batch.hits, &mut batch.hits_by_list[list]);
        }
        Ok(())
    }
}

impl Batch {
    pub fn new(text_bytes: usize, memory: Memory, simd: Simd) -> Result<Self> {
        // Enough for the usual reads of two mate files.
        let sequence = PackedSequence::new(text_bytes / 4 * 5, memory, simd)?;
        let (reads, fragments, hits, hits_by_list) = Default::default();
        Ok(Self { reads, text_bytes, sequence, fragments, hits, hits_by_list, simd })
    }

    pub fn pack(&mut self) -> Result<()> {
        self.sequence.clear();
        self.fragments.clear();
        let words = self.reads.iter().map(|read| words_for(read.letters())).sum::<usize>();
        if self.sequence.room() < 32 * words {
            self.sequence = PackedSequence::new(40 * words, Memory::Heap, self.simd)?;
        }
        let (mut first_read, mut first_word, mut end_word) = (0, 0, 0);
        for (index, read) in self.reads.iter().enumerate() {
            let letters = read.letters();
            self.sequence.append(letters);
            self.sequence.append(&[b'N'; 32][letters.len() % 32..]);
            end_word += words_for(letters);
            if !read.is_first_mate {
                let (reads, words) = (first_read..index + 1, first_word..end_word);
                self.fragments.push(Fragment { reads, words, matches: 0 });
                (first_read, first_word) = (index + 1, end_word);
            }
        }
        self.sequence.end_piece();
        Ok(())
    }
}

pub fn words_for(letters: &[u8]) -> usize {
    letters.len() / 32 + 1
}
