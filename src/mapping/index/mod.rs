//! The `.fmi` file: a genome and its FM-index, used as they lie in it.

mod build;
mod contigs;
mod fm;
mod genome;
mod numbers;
mod suffixes;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::codes::{self, PER_WORD};
use crate::io::Input;
use crate::io::container::{Container, Kind};

pub(super) use build::check_sampling;
#[cfg(test)]
pub(super) use build::fill_with_bases;
pub use contigs::{Contig, Contigs};
pub use fm::MAX_SAMPLING_SHIFT;
pub(super) use fm::{Block, Fm, Shape};
pub use genome::{Genome, free_memory};
pub(super) use numbers::{Numbers, prefetch};

const KIND: Kind =
    Kind { magic: *b"\x89FMI\r\n\x1a\n", version: 1, name: "an index of `marker-map index`" };

/// The sections of the file, in order.
enum Section {
    /// Each followed by a line feed.
    Names,
    Lengths,
    Genome,
    Shape,
    Samples,
    Blocks,
    Prefixes,
}

/// An open index.
pub struct Index {
    file: Container,
    contigs: Contigs,
}

impl Index {
    /// Opens a path, or stdin for `-`, and verifies its checksum and its layout.
    pub fn open(path: &Path) -> Result<Self> {
        Self::of(Container::open(Input::open(path)?, &KIND)?)
    }

    /// Indexes `genome` in memory.
    pub fn new(genome: Genome, sampling_shift: u32) -> Result<Self> {
        Self::of(Container::in_memory("the index", &KIND, |file| {
            genome.write_index(sampling_shift, file)
        })?)
    }

    fn of(file: Container) -> Result<Self> {
        let corrupt = || format!("{} is corrupt: its parts do not fit each other", file.label());
        let (names, lengths) =
            (file.section(Section::Names as usize)?, file.section(Section::Lengths as usize)?);
        let contigs = Contigs::stored(names, lengths).with_context(corrupt)?;
        let fm = parts(&file)?;
        let Fm { shape, .. } = fm;
        ensure!(
            shape.rows - 1 == contigs.text_len()
                && fm.genome.len() == (shape.rows as usize - 1 + contigs::MARGIN) / PER_WORD
                && fm.blocks.len() == shape.blocks()
                && fm.prefixes.words.len() == shape.prefix_words()
                && fm.samples.words.len() == shape.sample_words()
                && contigs.lie_in(fm.genome),
            corrupt()
        );
        Ok(Self { file, contigs })
    }

    /// The genome's sequences.
    pub fn contigs(&self) -> &Contigs {
        &self.contigs
    }

    /// The letters of a contig, from `range` as far as it reaches. All but A, C, G and T are N.
    pub fn letters(&self, contig: usize, range: Range<u64>) -> Vec<u8> {
        let (Contig { start, len, .. }, genome) = (&self.contigs.all()[contig], self.fm().genome);
        let letter = |offset: u64| {
            b"ACTG".get(usize::from(codes::at(genome, (start + offset) as usize))).copied()
        };
        (range.start..range.end.min(*len)).map(|offset| letter(offset).unwrap_or(b'N')).collect()
    }

    /// The size of its file.
    pub fn bytes(&self) -> u64 {
        self.file.bytes()
    }

    pub(super) fn fm(&self) -> Fm<'_> {
        parts(&self.file).expect("they were checked on opening")
    }
}

fn parts(file: &Container) -> Result<Fm<'_>> {
    let shape =
        file.section::<Shape>(Section::Shape as usize)?.first().filter(|shape| shape.is_valid());
    let &shape =
        shape.with_context(|| format!("{} is corrupt: its sizes are impossible", file.label()))?;
    let numbers = |section: Section| {
        file.section(section as usize).map(|words| Numbers { words, bits: shape.bits() })
    };
    Ok(Fm {
        shape,
        genome: file.section(Section::Genome as usize)?,
        blocks: file.section(Section::Blocks as usize)?,
        prefixes: numbers(Section::Prefixes)?,
        samples: numbers(Section::Samples)?,
    })
}
