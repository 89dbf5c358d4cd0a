//! Streams the records of FASTA, FASTQ, SAM or BAM.
//!
//! Letters come in pieces of the caller's size, so that a chromosome needs no more memory than a read.

mod alignments;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Error, Result, anyhow};

use super::alignment::Encoding;
use super::begun::Begun;
use super::fastx::{Parser, TextFormat, name_in};
use super::format::ReadFormat;
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::lines::Place;
use alignments::AlignmentReader;

#[doc(hidden)]
pub use super::sections::{LEAD_IN_LETTERS, Section, sections};

/// Reads records one after the other: [`next_record`](Self::next_record), then
/// [`read_letters`](Self::read_letters) until that gives none.
pub struct SequenceReader(Reader);

enum Reader {
    /// With the place at which its text starts.
    Text(Parser<Input>, Place),
    Alignments(AlignmentReader),
}

impl SequenceReader {
    /// Tells the format from the content. Empty input has no records.
    pub fn new(mut input: Input, simd: Simd) -> Result<Self> {
        let (start, format) = (Place::start_of(&input), ReadFormat::read(&mut input)?);
        if let Some(format) = &format
            && let Some(encoding) = format.encoding()
        {
            return Ok(Self(Reader::Alignments(AlignmentReader::new(
                input,
                encoding,
                format.header(),
            ))));
        }
        let parser = Parser::new(input, format.and_then(|format| format.text_format()), simd);
        Ok(Self(Reader::Text(parser, start)))
    }

    /// Reads what the GPU has left of an input.
    pub(crate) fn going_on(begun: Begun, simd: Simd) -> Result<Self> {
        if begun.records_before == 0 {
            return Self::new(begun.input, simd);
        }
        let place = begun.place();
        Ok(Self(Reader::Text(Parser::new(begun.input, Some(TextFormat::Fastq), simd), place)))
    }

    /// Reads one of the `sections` of a file. If it has a lead-in, it begins inside a record.
    #[doc(hidden)]
    pub fn section(path: &Path, section: &Section, simd: Simd) -> Result<Self> {
        let parser =
            Parser::new(Input::range(path, section.bytes.clone())?, Some(section.format), simd);
        let parser = if section.lead_in.is_some() { parser.inside_sequence() } else { parser };
        Ok(Self(Reader::Text(parser, Place::within(path, section.bytes.start))))
    }

    /// Moves to the next record, once the letters of the last are read. False at the end.
    pub fn next_record(&mut self) -> Result<bool> {
        match &mut self.0 {
            Reader::Text(parser, start) => {
                parser.read_header().map_err(|error| locate(error, parser, start))
            }
            Reader::Alignments(reader) => reader.next_record(),
        }
    }

    /// The first word of the record's header.
    pub fn name(&self) -> &[u8] {
        name_in(self.header())
    }

    /// The record's header, or the start of a very long one.
    pub(crate) fn header(&self) -> &[u8] {
        match &self.0 {
            Reader::Text(parser, _) => &parser.header,
            Reader::Alignments(reader) => &reader.name,
        }
    }

    /// Whether the flags of SAM or BAM say that the record is a second mate.
    pub(crate) fn is_flagged_second(&self) -> bool {
        matches!(&self.0, Reader::Alignments(reader) if reader.mate_number == Some(2))
    }

    /// Puts the record's next letters into `letters`, which must not be empty, and returns how
    /// many there are: 0 once the record has ended.
    pub fn read_letters(&mut self, letters: &mut [u8]) -> Result<usize> {
        match &mut self.0 {
            Reader::Text(parser, start) => {
                parser.read_letters(letters).map_err(|error| locate(error, parser, start))
            }
            Reader::Alignments(reader) => reader.read_letters(letters),
        }
    }

    /// Lets a fast path take regular lines of letters: see `Parser::take_lines`.
    pub(crate) fn take_lines(&mut self, take: impl FnOnce(&[u8]) -> (usize, usize)) -> Result<()> {
        match &mut self.0 {
            Reader::Text(parser, start) => {
                parser.take_lines(take).map_err(|error| locate(error, parser, start))
            }
            Reader::Alignments(_) => Ok(()),
        }
    }

    /// Maps the rest of plain FASTA, if that is faster in a program with this many threads.
    pub(crate) fn prefer_mapping(&mut self, threads: usize) -> Result<()> {
        match &mut self.0 {
            Reader::Text(parser, _) if !parser.is_fastq() => parser.text.prefer_mapping(threads),
            _ => Ok(()),
        }
    }

    /// Whether the records so far were FASTQ.
    pub fn is_fastq(&self) -> bool {
        matches!(&self.0, Reader::Text(parser, _) if parser.is_fastq())
    }

    /// Whether the records are FASTQ, SAM or BAM, even before the first is read.
    pub fn holds_reads(&self) -> bool {
        self.format_of_reads().is_some()
    }

    /// The name of that format.
    pub(crate) fn format_of_reads(&self) -> Option<&'static str> {
        match &self.0 {
            Reader::Text(parser, _) => parser.is_fastq().then_some("FASTQ"),
            Reader::Alignments(reader) => {
                Some(if reader.encoding == Encoding::Sam { "SAM" } else { "BAM" })
            }
        }
    }

    /// What is being read.
    pub fn input(&self) -> &Input {
        match &self.0 {
            Reader::Text(parser, _) => &parser.text,
            Reader::Alignments(reader) => &reader.input,
        }
    }
}

#[cold]
fn locate(error: Error, parser: &Parser<Input>, start: &Place) -> Error {
    anyhow!("{}: {error:#}", start.describe(parser.newlines))
}
