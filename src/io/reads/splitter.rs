//! Cuts one input into chunks of whole records.

use std::collections::VecDeque;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use super::chunk::{Chunk, Found};
use super::fastx::Text;
use super::{MOST_RECORD_BYTES, ReadFormat, bam};
use crate::io::Input;
use crate::io::lines::Place;
use crate::io::sequence::{self, BAM_MAGIC, Section, TextFormat, is_blank};

/// Which of an input's records are followed by their mates.
#[derive(Clone, Copy, PartialEq)]
pub enum Mates {
    None,
    /// Those that BAM flags as paired.
    Flagged,
    Alternate,
}

pub struct Splitter {
    input: Input,
    label: Arc<str>,
    format: Option<ReadFormat>,
    mates: Mates,
    /// Of the next chunk.
    place: Place,
    records_before: usize,
    /// The start of a record that did not fit in the last chunk.
    carried: Vec<u8>,
}

/// Chunks that have been given out, oldest first, to be used again once nobody holds them.
#[derive(Default)]
pub struct Lent(VecDeque<Arc<Chunk>>);

/// How much of a chunk's text is whole records.
enum Split {
    UpTo(usize),
    FaultAt(usize),
}

impl Splitter {
    pub fn new(mut input: Input, mates: Mates) -> Result<Self> {
        let label: Arc<str> = input.label().into();
        let header = input.head().starts_with(BAM_MAGIC).then(|| bam::read_header(&mut input));
        let header = header.transpose().with_context(|| label.clone())?;
        let (format, place) =
            (header.map(|bytes| ReadFormat::Bam(bytes.into())), Place::start_of(&input));
        Ok(Self { input, label, format, mates, place, records_before: 0, carried: Vec::new() })
    }

    pub fn section(path: &Path, section: &Section) -> Result<Self> {
        let input = Input::range(path, section.bytes.clone())?;
        let place = Place::within(path, section.bytes.start);
        Ok(Self { place, format: Some(section.format.into()), ..Self::new(input, Mates::None)? })
    }

    /// Replaces `chunk` with about `bytes` of the input, or with one record if that is longer.
    pub fn fill(&mut self, chunk: &mut Chunk, bytes: usize) -> Result<()> {
        let (mut filled, mut wanted) = (self.carried.len(), bytes.max(self.carried.len() + 1));
        chunk.text.resize(chunk.text.len().max(wanted), 0);
        chunk.text[..filled].copy_from_slice(&self.carried);
        let end = loop {
            chunk.text.resize(chunk.text.len().max(wanted + 1), 0);
            filled += self.read_fully(&mut chunk.text[filled..wanted])?;
            chunk.is_last = filled < wanted;
            match self.split(chunk, filled) {
                Split::FaultAt(start) => return Err(self.fault(chunk, start, filled)),
                Split::UpTo(0) if !chunk.is_last => ensure!(
                    wanted < MOST_RECORD_BYTES,
                    "{}: a record is limited to {MOST_RECORD_BYTES} bytes",
                    self.describe(chunk)
                ),
                Split::UpTo(end) => break end.min(filled),
            }
            wanted = MOST_RECORD_BYTES.min(2 * wanted);
        };
        if let Some(record) = chunk.records.last().filter(|record| record.is_first_mate) {
            bail!(
                "{}: the last record, number {}, has no mate: {}",
                self.label,
                self.records_before + chunk.records.len(),
                record.header.of(&chunk.text).escape_ascii()
            );
        }
        (chunk.label, chunk.format) = (Arc::clone(&self.label), self.format.clone());
        (chunk.records_before, chunk.stored_bytes) =
            (self.records_before, self.input.take_progress());
        self.records_before += chunk.records.len();
        self.place.advance(memchr::memchr_iter(b'\n', &chunk.text[..end]).count());
        self.carried.clear();
        self.carried.extend(&chunk.text[end..filled]);
        Ok(())
    }

    /// Fills a chunk of `lent`, or a new one.
    pub fn next_chunk(&mut self, lent: &mut Lent, bytes: usize) -> Result<Arc<Chunk>> {
        let free = lent.0.iter().position(|chunk| Arc::strong_count(chunk) == 1);
        let mut chunk = free.and_then(|index| lent.0.remove(index)).unwrap_or_default();
        self.fill(Arc::get_mut(&mut chunk).expect("nobody else holds it"), bytes)?;
        lent.0.push_back(Arc::clone(&chunk));
        Ok(chunk)
    }

    fn read_fully(&mut self, target: &mut [u8]) -> Result<usize> {
        self.input.read_fully(target).with_context(|| self.label.clone())
    }

    fn split(&mut self, chunk: &mut Chunk, mut filled: usize) -> Split {
        let Chunk { text, spelled, records, repeats, is_last, .. } = chunk;
        if self.format.is_none() {
            let mark = text[..filled].iter().find(|&&byte| !is_blank(byte));
            self.format = mark.and_then(|&mark| TextFormat::starting_with(mark)).map(Into::into);
        }
        let is_bam = matches!(self.format, Some(ReadFormat::Bam(_)));
        // A header without its line end stays as it is: a sign that the input was cut.
        let last_line = text[..filled].rsplit(|byte| b"\r\n".contains(byte)).next();
        let is_open = |line: &[u8]| {
            !line.is_empty() && !(self.format == Some(ReadFormat::Fasta) && line[0] == b'>')
        };
        if *is_last && !is_bam && last_line.is_some_and(is_open) {
            text[filled] = b'\n';
            filled += 1;
        }

        let text = Text { bytes: &text[..filled], is_last: *is_last };
        records.clear();
        spelled.clear();
        // Where the last whole fragment ends, and the repeats since the start and up to there.
        let (mut start, mut end, mut repeats_seen, mut awaits_mate) = (0, 0, 0, false);
        *repeats = 0;
        while start < filled {
            let found = match self.format {
                Some(ReadFormat::Bam(_)) => bam::record_at(text.bytes, start, spelled),
                Some(ReadFormat::Fasta) => text.fasta_at(start, spelled),
                _ => text.fastq_at(start, spelled),
            };
            match found {
                Found::Record(mut record) => {
                    awaits_mate = match self.mates {
                        Mates::None => false,
                        Mates::Flagged => record.is_first_mate && !awaits_mate,
                        Mates::Alternate => !awaits_mate,
                    };
                    (record.is_first_mate, start) = (awaits_mate, record.whole.end as usize);
                    records.push(record);
                }
                Found::Blanks(next) => start = next,
                Found::Repeat(next) => (start, repeats_seen) = (next, repeats_seen + 1),
                Found::Incomplete if !text.is_last => break,
                Found::Incomplete | Found::Fault => return Split::FaultAt(start),
            }
            if !awaits_mate {
                (end, *repeats) = (start, repeats_seen);
            }
        }
        records.truncate(records.len() - usize::from(awaits_mate && !text.is_last));
        Split::UpTo(end)
    }

    #[cold]
    fn fault(&self, chunk: &Chunk, start: usize, filled: usize) -> Error {
        let format = match self.format {
            Some(ReadFormat::Bam(_)) => {
                return anyhow!("{}: it is cut short or corrupt", self.describe(chunk));
            }
            Some(ReadFormat::Fasta) => Some(TextFormat::Fasta),
            Some(ReadFormat::Fastq) => Some(TextFormat::Fastq),
            None => None,
        };
        let mut place = self.place.clone();
        place.advance(memchr::memchr_iter(b'\n', &chunk.text[..start]).count());
        let rest = Input::verbatim(&*self.label, Cursor::new(chunk.text[start..filled].to_vec()));
        sequence::first_fault(rest, format, place.clone())
            .unwrap_or_else(|| anyhow!("{}: this record is malformed", place.describe(0)))
    }

    /// The place of the record after those of `chunk`.
    fn describe(&self, chunk: &Chunk) -> String {
        let number = self.records_before + chunk.records.len() + 1;
        match self.format {
            Some(ReadFormat::Bam(_)) => format!("{}: BAM record {number}", self.label),
            _ => self.place.describe(0),
        }
    }
}

impl From<TextFormat> for ReadFormat {
    fn from(format: TextFormat) -> Self {
        match format {
            TextFormat::Fasta => Self::Fasta,
            TextFormat::Fastq => Self::Fastq,
        }
    }
}
