//! Streams the records of FASTA, FASTQ or BAM.
//!
//! Letters come in pieces of the caller's size, so that a chromosome needs no more memory than a
//! read. That, and dropping line ends with SIMD, is why the text formats are parsed here.

mod bam;
mod fastx;
mod four_lines;
mod letters;
mod sections;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Error, Result};

use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::lines::Place;
use bam::BamReader;
use fastx::FastxReader;

pub(in crate::io) use fastx::{
    Format as TextFormat, is_symbol, may_wrap, name_fits, name_in, without_indent,
};
pub(in crate::io) use four_lines::FourLines;
pub(in crate::io) use letters::{all, is_blank};
#[doc(hidden)]
pub use sections::{LEAD_IN_LETTERS, Section, sections};

/// Reads records one after the other: [`next_record`](Self::next_record), then
/// [`read_letters`](Self::read_letters) until that gives none.
pub struct SequenceReader(Reader);

enum Reader {
    Fastx(FastxReader),
    Bam(BamReader),
}

impl SequenceReader {
    /// Tells the format from the content. Empty input has no records.
    pub fn new(input: Input, simd: Simd) -> Result<Self> {
        Ok(Self(match input.head().starts_with(crate::io::records::bam::MAGIC) {
            true => Reader::Bam(BamReader::new(input)?),
            false => Reader::Fastx(FastxReader::new(input, simd)),
        }))
    }

    /// Reads one of the `sections` of a file. If it has a lead-in, it begins inside a record.
    #[doc(hidden)]
    pub fn section(path: &Path, section: &Section, simd: Simd) -> Result<Self> {
        Ok(Self(Reader::Fastx(FastxReader::section(path, section, simd)?)))
    }

    /// Moves to the next record, once the letters of the last are read. False at the end.
    pub fn next_record(&mut self) -> Result<bool> {
        match &mut self.0 {
            Reader::Fastx(reader) => reader.next_record(),
            Reader::Bam(reader) => reader.next_record(),
        }
    }

    /// The first word of the record's header.
    pub fn name(&self) -> &[u8] {
        match &self.0 {
            Reader::Fastx(reader) => reader.name(),
            Reader::Bam(reader) => reader.name(),
        }
    }

    /// Puts the record's next letters into `letters`, which must not be empty, and returns how
    /// many there are: 0 once the record has ended.
    pub fn read_letters(&mut self, letters: &mut [u8]) -> Result<usize> {
        match &mut self.0 {
            Reader::Fastx(reader) => reader.read_letters(letters),
            Reader::Bam(reader) => Ok(reader.read_letters(letters)),
        }
    }

    /// Shows `take` some of the text that follows the letters read so far, if the record has any. It
    /// returns the bytes that it has taken, and how many were letters. The others must be line feeds.
    pub(crate) fn take_lines(&mut self, take: impl FnOnce(&[u8]) -> (usize, usize)) -> Result<()> {
        match &mut self.0 {
            Reader::Fastx(reader) => reader.take_lines(take),
            Reader::Bam(_) => Ok(()),
        }
    }

    /// Whether the records so far were FASTQ.
    pub fn is_fastq(&self) -> bool {
        matches!(&self.0, Reader::Fastx(reader) if reader.is_fastq())
    }

    /// Whether the records are FASTQ or BAM, even before the first is read.
    pub fn holds_reads(&self) -> bool {
        matches!(self.0, Reader::Bam(_))
            || self.is_fastq()
            || self.input().head().trim_ascii_start().starts_with(b"@")
    }

    /// What is being read.
    pub fn input(&self) -> &Input {
        match &self.0 {
            Reader::Fastx(reader) => reader.input(),
            Reader::Bam(reader) => reader.input(),
        }
    }
}

/// What is wrong with `text`, which starts with a record at `place`.
pub(in crate::io) fn first_fault(
    text: Input,
    format: Option<TextFormat>,
    place: Place,
) -> Option<Error> {
    let mut reader = FastxReader::resume(text, format, place, Simd::best());
    let mut read_all = || {
        while reader.next_record()? {
            while reader.read_letters(&mut [0; 4096])? > 0 {}
        }
        Ok(())
    };
    read_all().err()
}
