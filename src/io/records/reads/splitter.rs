//! Cuts one input into chunks of whole records.

use std::collections::VecDeque;
use std::io::Cursor;
use std::mem;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use super::blocks::{Blocks, HEADROOM};
use super::chunk::{Chunk, Found};
use super::fastx::Text;
use super::{MOST_RECORD_BYTES, ReadFormat, bam};
use crate::io::Input;
use crate::io::lines::Place;
use crate::io::records::bam::{MAGIC, read_header};
use crate::io::records::sequence::{self, Section, TextFormat, is_blank, without_indent};

/// Which of an input's records are followed by their mates.
#[derive(Clone, Copy, PartialEq)]
pub enum Mates {
    None,
    /// Those that BAM flags as paired.
    Flagged,
    Alternate,
}

pub struct Splitter {
    blocks: Blocks,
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
    /// Reads a whole input. Only one thread at a time can split it, so where there are more, another
    /// keeps the next `bytes` or so ready.
    pub fn new(mut input: Input, mates: Mates, bytes: usize) -> Result<Self> {
        let header = input.head().starts_with(MAGIC).then(|| read_header(&mut input));
        let header = header.transpose().with_context(|| input.label().to_owned())?;
        let (place, format) =
            (Place::start_of(&input), header.map(|bytes| ReadFormat::Bam(bytes.into())));
        let mut splitter = Self::at(input, place, format, mates);
        splitter.blocks = splitter.blocks.ahead(bytes);
        Ok(splitter)
    }

    pub fn section(path: &Path, section: &Section) -> Result<Self> {
        let input = Input::range(path, section.bytes.clone())?;
        let place = Place::within(path, section.bytes.start);
        Ok(Self::at(input, place, Some(section.format.into()), Mates::None))
    }

    fn at(input: Input, place: Place, format: Option<ReadFormat>, mates: Mates) -> Self {
        let (label, blocks) = (input.label().into(), Blocks::OnDemand(input));
        Self { blocks, label, format, mates, place, records_before: 0, carried: Vec::new() }
    }

    /// Replaces `chunk` with about `bytes` of the input, or with more if one record is longer.
    pub fn fill(&mut self, chunk: &mut Chunk, bytes: usize) -> Result<()> {
        chunk.stored_bytes = 0;
        let mut least = 0;
        let (text, end) = loop {
            let text = self.next_text(chunk, bytes, least)?;
            match self.split(chunk, text.clone()) {
                Split::FaultAt(at) => return Err(self.fault(chunk, text, at)),
                Split::UpTo(end) if end > text.start || chunk.is_last => {
                    break (text.clone(), end.min(text.end));
                }
                Split::UpTo(_) => ensure!(
                    text.len() < MOST_RECORD_BYTES,
                    "{}: a record is limited to {MOST_RECORD_BYTES} bytes",
                    self.describe(chunk)
                ),
            }
            // Doubling keeps a long record from being searched through over and over.
            least = MOST_RECORD_BYTES.min(2 * text.len());
            self.carried.extend(&chunk.text[text]);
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
        chunk.records_before = self.records_before;
        self.records_before += chunk.records.len();
        self.place.advance(memchr::memchr_iter(b'\n', &chunk.text[text.start..end]).count());
        self.carried.extend(&chunk.text[end..text.end]);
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

    /// Moves what was carried into `chunk`, with the blocks after it that make `least` bytes in all.
    /// Returns where that lies.
    fn next_text(&mut self, chunk: &mut Chunk, bytes: usize, least: usize) -> Result<Range<usize>> {
        loop {
            let block =
                self.blocks.next(&mut chunk.text, bytes).with_context(|| self.label.clone())?;
            chunk.stored_bytes += block.stored_bytes;
            chunk.is_last = block.is_last;
            if let Some(start) = HEADROOM.checked_sub(self.carried.len()) {
                chunk.text[start..HEADROOM].copy_from_slice(&self.carried);
                self.carried.clear();
                return Ok(start..block.end);
            }
            self.carried.extend(&chunk.text[HEADROOM..block.end]);
            if self.carried.len() >= least || block.is_last {
                let end = self.carried.len();
                // As in a block, there is room for a missing line end.
                self.carried.push(0);
                mem::swap(&mut self.carried, &mut chunk.text);
                self.carried.clear();
                return Ok(0..end);
            }
        }
    }

    fn split(&mut self, chunk: &mut Chunk, range: Range<usize>) -> Split {
        let mut filled = range.end;
        let Chunk { text, spelled, records, repeats, is_last, .. } = chunk;
        if self.format.is_none() {
            let mark = text[range.clone()].iter().find(|&&byte| !is_blank(byte));
            self.format = mark.and_then(|&mark| TextFormat::starting_with(mark)).map(Into::into);
        }
        let is_bam = matches!(self.format, Some(ReadFormat::Bam(_)));
        // A header without its line end stays as it is: a sign that the input was cut.
        let last_line = || text[range.clone()].rsplit(|byte| b"\r\n".contains(byte)).next();
        let is_fasta = self.format == Some(ReadFormat::Fasta);
        let is_open =
            |line: &[u8]| !(line.is_empty() || is_fasta && without_indent(line).starts_with(b">"));
        if *is_last && !is_bam && last_line().is_some_and(is_open) {
            text[filled] = b'\n';
            filled += 1;
        }

        let text = Text { bytes: &text[..filled], is_last: *is_last };
        records.clear();
        spelled.clear();
        // Where the last whole fragment ends, and the repeats since the start and up to there.
        let (mut start, mut end, mut repeats_seen, mut awaits_mate) =
            (range.start, range.start, 0, false);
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
    fn fault(&self, chunk: &Chunk, text: Range<usize>, at: usize) -> Error {
        let format = match self.format {
            Some(ReadFormat::Bam(_)) => {
                return anyhow!("{}: it is cut short or corrupt", self.describe(chunk));
            }
            Some(ReadFormat::Fasta) => Some(TextFormat::Fasta),
            Some(ReadFormat::Fastq) => Some(TextFormat::Fastq),
            None => None,
        };
        let mut place = self.place.clone();
        place.advance(memchr::memchr_iter(b'\n', &chunk.text[text.start..at]).count());
        let rest = Input::verbatim(&*self.label, Cursor::new(chunk.text[at..text.end].to_vec()));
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
