//! Batches of whole reads, single or paired, from FASTA, FASTQ or BAM.
//!
//! [`sequence`](crate::io::records::sequence) streams letters and forgets the rest. This keeps each record as it
//! was stored, for the tools that pass reads on.

mod bam;
mod blocks;
mod chunk;
mod fastx;
mod feed;
mod source;
mod splitter;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::io::records::sequence::name_in;
use crate::io::samples::mates;
use chunk::{Chunk, Record};

pub use source::{Pairing, Progress, ReadSource};

/// The most bytes of one record, or of two interleaved mates.
pub const MOST_RECORD_BYTES: usize = 1 << 30;

/// How reads are stored.
#[derive(Clone, Debug, PartialEq)]
pub enum ReadFormat {
    /// FASTA.
    Fasta,
    /// FASTQ.
    Fastq,
    /// BAM, with the bytes that come before its first record.
    Bam(Arc<[u8]>),
}

impl ReadFormat {
    /// Such as `FASTQ`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Fasta => "FASTA",
            Self::Fastq => "FASTQ",
            Self::Bam(_) => "BAM",
        }
    }
}

/// Consecutive reads of one source. Mates are next to each other, and never in two batches.
#[derive(Default)]
pub struct Reads {
    first: Run,
    /// If the mates have a file of their own: one for each of `first`.
    second: Option<Run>,
}

/// Some records of a chunk.
#[derive(Clone, Default)]
struct Run {
    chunk: Arc<Chunk>,
    records: Range<usize>,
}

/// One read of a batch.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    chunk: &'a Chunk,
    record: &'a Record,
    /// Whether the next read is its mate.
    pub is_first_mate: bool,
}

impl Reads {
    /// The number of reads, mates counted singly.
    pub fn len(&self) -> usize {
        self.first.records.len() << usize::from(self.second.is_some())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The read with this index, which is under [`len`](Self::len).
    #[inline]
    pub fn get(&self, index: usize) -> Read<'_> {
        match &self.second {
            None => self.first.get(index),
            Some(second) if index % 2 == 1 => second.get(index / 2),
            Some(_) => Read { is_first_mate: true, ..self.first.get(index / 2) },
        }
    }

    /// The reads, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Read<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// What messages call their file; the first, if there are two.
    pub fn label(&self) -> &str {
        &self.first.chunk.label
    }

    /// Known once the source has shown anything but blanks.
    pub fn format(&self) -> Option<&ReadFormat> {
        self.first.chunk.format.as_ref()
    }

    /// The secondary and supplementary BAM records that were passed over, as they repeat a read.
    pub fn repeats(&self) -> u64 {
        let runs = [Some(&self.first), self.second.as_ref()].into_iter().flatten();
        runs.filter(|run| run.records.start == 0).map(|run| run.chunk.repeats).sum()
    }

    /// Fails, with the record's number, unless all mates have one name.
    fn check_mates(&self) -> Result<()> {
        let is_astray = |&index: &usize| {
            let read = self.get(index);
            read.is_first_mate && !mates::are_named_alike(read.name(), self.get(index + 1).name())
        };
        let Some(index) = (0..self.len()).find(is_astray) else { return Ok(()) };
        let [own, other] = [index, index + 1].map(|index| self.get(index).name().escape_ascii());
        let (label, earlier) = (self.label(), self.first.records_before());
        match (&self.second, self.format()) {
            (Some(second), _) => bail!(
                "the mates are out of step at record {}: {label} has {own}, and {} has {other}",
                earlier + index / 2 + 1,
                second.chunk.label
            ),
            (None, format) => bail!(
                "{label}: the mates are out of step at record {}: {own} is followed by {other}{}",
                earlier + index + 1,
                match format {
                    Some(ReadFormat::Bam(_)) => "; `samtools collate` brings mates together",
                    _ => "",
                }
            ),
        }
    }
}

impl Run {
    fn whole(chunk: Arc<Chunk>) -> Self {
        Self { records: 0..chunk.records.len(), chunk }
    }

    #[inline]
    fn get(&self, index: usize) -> Read<'_> {
        let record = &self.chunk.records[self.records.start + index];
        Read { chunk: &self.chunk, record, is_first_mate: record.is_first_mate }
    }

    fn records_before(&self) -> usize {
        self.chunk.records_before + self.records.start
    }
}

impl<'a> Read<'a> {
    /// The first word of its header.
    pub fn name(&self) -> &'a [u8] {
        name_in(self.record.header.of(&self.chunk.text))
    }

    /// Its letters, unwrapped, in the case in which they were stored and as they were sequenced.
    #[inline]
    pub fn letters(&self) -> &'a [u8] {
        self.record.letters.of(self.chunk.spelling_of(self.record))
    }

    /// Its qualities as FASTQ has them, one for each letter; or none.
    pub fn qualities(&self) -> &'a [u8] {
        self.record.qualities.of(self.chunk.spelling_of(self.record))
    }

    /// Its whole record. A text's last line gets a line end if it had none.
    #[inline]
    pub fn stored(&self) -> &'a [u8] {
        self.record.whole.of(&self.chunk.text)
    }

    /// Puts N for the letters whose index `is_masked`, in a copy of [`stored`](Self::stored).
    pub fn mask(&self, copy: &mut [u8], is_masked: impl Fn(usize) -> bool) {
        match self.chunk.format {
            Some(ReadFormat::Bam(_)) => bam::mask(copy, is_masked),
            _ => fastx::mask(copy, self.letters().len(), is_masked),
        }
    }
}
