//! Builds an index from the sorted suffixes, as they come.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use bytemuck::Zeroable;
use rayon::prelude::*;

use super::contigs::MARGIN;
use super::fm::{self, BLOCK_ROWS, Block, MAX_PREFIX_BASES, MAX_SAMPLING_SHIFT, Shape};
use super::genome::check_memory;
use super::numbers::Numbers;
use super::suffixes::{Layout, Suffixes, Text};
use super::{Genome, KIND};
use crate::UsageError;
use crate::engine::pages::Pages;
use crate::io::container::ContainerWriter;
use crate::mapping::codes::{self, PER_WORD, UNKNOWN, VOID};
use crate::sequence::hash;

/// So many rows are whole blocks, and their samples whole words.
const ALIGNED_ROWS: usize = 64 << MAX_SAMPLING_SHIFT;
const ROWS_PER_WRITE: usize = 256 * ALIGNED_ROWS;

/// Fails unless an index can store the position of every 2^`shift`-th row.
pub fn check_sampling(shift: u32) -> Result<()> {
    let refusal =
        || format!("the sampling shift is limited to {MAX_SAMPLING_SHIFT}, but is {shift}");
    ensure!(shift <= MAX_SAMPLING_SHIFT, UsageError(refusal()));
    Ok(())
}

impl Genome {
    /// Writes the index, with the position of every 2^`sampling_shift`-th row.
    pub fn write_index(self, sampling_shift: u32, output: impl Write) -> Result<()> {
        check_sampling(sampling_shift)?;
        let Self { contigs, mut text, memory, .. } = self;
        let mut file = ContainerWriter::new(output, &KIND)?;
        let names =
            contigs.all().iter().flat_map(|contig| contig.name.iter().copied().chain(*b"\n"));
        file.section(&Vec::from_iter(names))?;
        file.section(&Vec::from_iter(contigs.all().iter().map(|contig| contig.len)))?;
        file.section(&pack_codes(&text))?;

        fill_with_bases(&mut text);
        let packed = Text::pack(&text)?;
        drop(text);
        let suffixes = Suffixes::of(&packed)?;
        check_memory(packed.len, suffixes.largest_pass(), memory)?;
        let (rows, layout) = (packed.len as u64 + 1, suffixes.layout());
        let shape = Shape {
            rows,
            whole_row: suffixes.whole_row() as u64,
            prefix_bases: (rows.ilog(4) - 1).min(MAX_PREFIX_BASES),
            sampling_shift,
        };
        file.section(&[shape])?;

        let mut blocks = Pages::<Block>::try_zeroed(shape.blocks())?;
        let mut filled = 0;
        suffixes.sort(ALIGNED_ROWS, |entries| {
            let some = blocks[filled..].par_iter_mut().zip(entries.par_chunks(BLOCK_ROWS));
            some.for_each(|(block, entries)| *block = counted_block(entries, layout));
            filled += entries.len() / BLOCK_ROWS;
            write_samples(entries, layout, &shape, &mut file)
        })?;
        file.section(&[0u64])?;
        drop(packed);
        accumulate(&mut blocks);
        file.section(&blocks)?;
        file.section(&prefixes(&blocks, &shape))?;
        Ok(file.finish().map(drop)?)
    }
}

fn pack_codes(text: &[u8]) -> Vec<u64> {
    let word = |index: usize| {
        let some = text.get(index * PER_WORD..).unwrap_or_default();
        let padded = || std::array::from_fn(|place| some.get(place).copied().unwrap_or(VOID));
        codes::pack(some.first_chunk().copied().unwrap_or_else(padded))
    };
    (0..(text.len() + MARGIN) / PER_WORD).into_par_iter().map(word).collect()
}

/// Turns Ns and void into random bases, which seeds then rarely match. The text ends in As, so that
/// the suffixes shorter than a prefix sort before all prefixes.
pub(in crate::mapping) fn fill_with_bases(text: &mut [u8]) {
    let unknown = text.par_iter_mut().enumerate().filter(|(_, code)| **code & UNKNOWN != 0);
    unknown.for_each(|(position, code)| *code = (hash(hash(position as u64, 0), 0) >> 62) as u8);
    text.iter_mut().rev().take(PER_WORD).for_each(|code| *code = 0);
}

fn write_samples(
    entries: &[u64],
    layout: Layout,
    shape: &Shape,
    output: &mut impl Write,
) -> io::Result<()> {
    for entries in entries.chunks(ROWS_PER_WRITE) {
        let position = |sample| layout.position(entries[sample << shape.sampling_shift]) as u64;
        let count = entries.len().div_ceil(1 << shape.sampling_shift);
        let words = Numbers::pack(count, shape.bits(), position);
        output.write_all(bytemuck::cast_slice(&words[..words.len() - 1]))?;
    }
    Ok(())
}

/// Has the counts of its own bases in `leads_to`.
fn counted_block(entries: &[u64], layout: Layout) -> Block {
    let mut bases = [0; BLOCK_ROWS];
    bases.iter_mut().zip(entries).for_each(|(base, &entry)| *base = layout.before(entry));
    let mut block = Block::zeroed();
    for (byte, &eight) in bases.as_chunks().0.iter().enumerate() {
        for (bit, plane) in block.planes[byte / 8].iter_mut().enumerate() {
            // Gathers one bit of each byte.
            let spread = u64::from_le_bytes(eight) >> bit & 0x0101_0101_0101_0101;
            *plane |= spread.wrapping_mul(0x0102_0408_1020_4080) >> 56 << (byte % 8 * 8);
        }
    }
    block.leads_to = [0, 1, 2, 3].map(|base| block.count(base, entries.len()));
    block
}

/// Turns the counts of each block into the rows that it leads to.
fn accumulate(blocks: &mut [Block]) {
    // The whole text's row counts as an A, which stands for the empty suffix before all others.
    let total = |base: usize| blocks.iter().map(|block| block.leads_to[base]).sum::<u64>();
    let [a, c, t] = [0, 1, 2].map(total);
    let mut next = [1, a, a + c, a + c + t];
    for block in blocks {
        let counts = std::mem::replace(&mut block.leads_to, next);
        next = std::array::from_fn(|base| next[base] + counts[base]);
    }
}

/// The first row of each prefix follows from that of the prefix less its first base.
fn prefixes(blocks: &[Block], shape: &Shape) -> Vec<u64> {
    let mut words = vec![0; 2];
    for bases in 0..shape.prefix_bases {
        let shorter = Numbers { words: &words, bits: shape.bits() };
        let count = 1 << (2 * bases);
        words = Numbers::pack(4 * count + 1, shape.bits(), |prefix| match prefix >> (2 * bases) {
            4 => shape.rows,
            base => fm::step(blocks, shape, shorter.get(prefix & (count - 1)), base as u8),
        });
    }
    words
}
