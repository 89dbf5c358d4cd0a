//! What the CPU and the GPU align: some genomes and pairs of them in, each pair's totals out.

use std::ops::Range;

use anyhow::Result;

use super::rules::{Pass, Totals};
use crate::engine::gpu::{Memory, Staging};
use crate::sequence::assembly::Assembly;

/// Two genomes by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub indexed: u32,
    pub walked: u32,
    pub pass: Pass,
}

/// Where a genome is in its batch.
pub struct Genome {
    pub words: Range<usize>,
    pub ends: Range<usize>,
    pub bases: u32,
}

pub struct Batch {
    pub genomes: Vec<Genome>,
    pub pairs: Vec<Pair>,
    /// For each pair, once an aligner has run.
    pub totals: Vec<Totals>,
    /// The ends of each genome's stretches.
    pub ends: Vec<u32>,
    codes: Staging<u64>,
}

impl Batch {
    pub fn new(words: usize, memory: Memory) -> Result<Self> {
        let (genomes, pairs, totals, ends) = Default::default();
        Ok(Self { genomes, pairs, totals, ends, codes: memory.allocate(words)? })
    }

    /// Replaces the genomes, and grows if they do not fit.
    pub fn load(&mut self, assemblies: &[Assembly]) -> Result<()> {
        let words = assemblies.iter().map(|assembly| assembly.shape().words()).sum();
        if self.codes.len() < words {
            self.codes = Memory::Heap.allocate(words + words / 8)?;
        }
        self.genomes.clear();
        self.ends.clear();
        for assembly in assemblies {
            let (first_word, first_end) = (self.codes().len(), self.ends.len());
            let words = first_word..first_word + assembly.shape().words();
            assembly.load(&mut self.codes[words.clone()], &mut self.ends)?;
            let (ends, bases) = (first_end..self.ends.len(), assembly.bases() as u32);
            self.genomes.push(Genome { words, ends, bases });
        }
        Ok(())
    }

    /// The codes of all the genomes, each from the start of a word.
    pub fn codes(&self) -> &[u64] {
        &self.codes[..self.genomes.last().map_or(0, |genome| genome.words.end)]
    }
}
