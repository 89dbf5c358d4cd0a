//! Cuts one input into chunks of whole records.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::alignments::{self, Orphans};
use super::blocks::{Blocks, HEADROOM};
use super::chunk::{Chunk, Fault, Mates, Split};
use super::text;
use crate::io::Input;
use crate::io::lines::Place;
use crate::io::records::begun::Begun;
use crate::io::records::fastx::without_indent;
use crate::io::records::format::{ReadFormat, text_format};
use crate::io::records::head::Head;
use crate::io::records::sections::Section;

/// The most bytes of one record, or of two interleaved mates.
pub const MOST_RECORD_BYTES: usize = 1 << 30;

pub struct Splitter {
    blocks: Blocks,
    label: Arc<str>,
    format: Option<ReadFormat>,
    mates: Mates,
    /// Of the next chunk.
    place: Place,
    records_before: usize,
    orphans: Orphans,
    /// The start of a record that did not fit in the last chunk.
    carried: Vec<u8>,
}

/// Chunks that have been given out, oldest first, to be used again once nobody holds them.
#[derive(Default)]
pub struct Lent(VecDeque<Arc<Chunk>>);

impl Splitter {
    /// Reads a whole input. Only one thread at a time can split it, so where there are more, another
    /// keeps the next `bytes` or so ready.
    pub fn new(mut input: Input, mates: Mates, bytes: usize) -> Result<Self> {
        let (mut place, format) = (Place::start_of(&input), ReadFormat::read(&mut input)?);
        let mates =
            match format.as_ref().and_then(|format| Some((format.encoding()?, format.header()))) {
                Some((encoding, header)) => {
                    place.advance(encoding.position_after(header));
                    mates
                }
                None if mates == Mates::Found => {
                    Head::of(&mut input)?.interleaving().map_or(Mates::None, Mates::Named)
                }
                None => mates,
            };
        let mut splitter = Self::at(input, place, format, mates);
        splitter.blocks = splitter.blocks.ahead(bytes);
        Ok(splitter)
    }

    /// The same, for what the GPU has left of one. That takes no records that have mates beside them.
    pub fn going_on(begun: Begun, mates: Mates, bytes: usize) -> Result<Self> {
        let (place, Begun { input, records_before }) = (begun.place(), begun);
        if records_before == 0 {
            return Self::new(input, mates, bytes);
        }
        let splitter = Self::at(input, place, Some(ReadFormat::Fastq), Mates::None);
        Ok(Self { blocks: splitter.blocks.ahead(bytes), records_before, ..splitter })
    }

    pub fn section(path: &Path, section: &Section) -> Result<Self> {
        let input = Input::range(path, section.bytes.clone())?;
        let place = Place::within(path, section.bytes.start);
        let mates = section.interleaving.map_or(Mates::None, Mates::Named);
        Ok(Self::at(input, place, Some(section.format.into()), mates))
    }

    fn at(input: Input, place: Place, format: Option<ReadFormat>, mates: Mates) -> Self {
        let (label, blocks) = (input.label().into(), Blocks::OnDemand(input));
        let (orphans, carried) = Default::default();
        Self { blocks, label, format, mates, place, records_before: 0, orphans, carried }
    }

    /// Replaces `chunk` with about `bytes` of the input, or with more if one record is longer.
    pub fn fill(&mut self, chunk: &mut Chunk, bytes: usize) -> Result<()> {
        chunk.stored_bytes = 0;
        let mut wanted = 0;
        let (text, end) = loop {
            let text = self.next_text(chunk, bytes, wanted)?;
            let end = self.split(chunk, text.clone()).map_err(|Fault { error, at, lines }| {
                anyhow!("{}: {error:#}", self.describe(chunk, text.start..at, lines))
            })?;
            if end > text.start || chunk.is_last {
                break (text.clone(), end.min(text.end));
            }
            ensure!(
                text.len() < MOST_RECORD_BYTES,
                "{}: a record is limited to {MOST_RECORD_BYTES} bytes",
                self.describe(chunk, 0..0, 0)
            );
            // Doubling keeps a long record from being searched through over and over.
            wanted = MOST_RECORD_BYTES.min(2 * text.len());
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
        self.place.advance(self.positions_in(chunk, text.start..end));
        self.carried.extend(&chunk.text[end..text.end]);
        Ok(())
    }

    pub fn takes_mates_on_trust(&self) -> bool {
        self.mates == Mates::Alternate
    }

    /// Fills a chunk of `lent`, or a new one.
    pub fn next_chunk(&mut self, lent: &mut Lent, bytes: usize) -> Result<Arc<Chunk>> {
        let free = lent.0.iter().position(|chunk| Arc::strong_count(chunk) == 1);
        let mut chunk = free.and_then(|index| lent.0.remove(index)).unwrap_or_default();
        self.fill(Arc::get_mut(&mut chunk).expect("nobody else holds it"), bytes)?;
        lent.0.push_back(Arc::clone(&chunk));
        Ok(chunk)
    }

    /// Moves what was carried into `chunk`, with the blocks after it that make `wanted` bytes in all.
    /// Returns where that lies.
    fn next_text(
        &mut self,
        chunk: &mut Chunk,
        bytes: usize,
        wanted: usize,
    ) -> Result<Range<usize>> {
        loop {
            let block =
                self.blocks.next(&mut chunk.text, bytes).with_context(|| self.label.clone())?;
            chunk.stored_bytes += block.stored_bytes;
            chunk.is_last = block.is_last;
            if let Some(start) = HEADROOM.checked_sub(self.carried.len()) {
                chunk.text[start..HEADROOM].copy_from_slice(&self.carried);
                self.carried.clear();
                chunk.likely_records = block.likely_records;
                return Ok(start..block.end);
            }
            self.carried.extend(&chunk.text[HEADROOM..block.end]);
            if self.carried.len() >= wanted || block.is_last {
                let end = self.carried.len();
                // As in a block, there is room for a missing line end.
                self.carried.push(0);
                chunk.likely_records.clear();
                mem::swap(&mut self.carried, &mut chunk.text);
                self.carried.clear();
                return Ok(0..end);
            }
        }
    }

    fn split(&mut self, chunk: &mut Chunk, range: Range<usize>) -> Split {
        let text = &chunk.text[range.clone()];
        self.format = self.format.take().or_else(|| text_format(text).map(Into::into));
        let format = self.format.as_ref();
        // A FASTA header without its line end stays as it is: a sign that the input was cut.
        let lacks_line_end = || match (format, text.rsplit(|byte| b"\r\n".contains(byte)).next()) {
            (Some(ReadFormat::Sam(_)), _) => text.last().is_some_and(|&last| last != b'\n'),
            (Some(ReadFormat::Bam(_)), _) | (_, None | Some([])) => false,
            (Some(ReadFormat::Fasta), Some(line)) => !without_indent(line).starts_with(b">"),
            _ => true,
        };
        if !(chunk.is_last && lacks_line_end()) {
            return self.find_records(chunk, range);
        }
        chunk.text[range.end] = b'\n';
        let split = self.find_records(chunk, range.start..range.end + 1);
        match self.format.as_ref().and_then(ReadFormat::encoding) {
            // An error is about the text as it came.
            None => split.or_else(|fault| self.find_records(chunk, range).and(Err(fault))),
            Some(_) => split,
        }
    }

    fn find_records(&mut self, chunk: &mut Chunk, range: Range<usize>) -> Split {
        chunk.records.clear();
        chunk.secondaries.clear();
        chunk.decoded.clear();
        chunk.counted = Default::default();
        let format = self.format.as_ref();
        match format.and_then(ReadFormat::encoding) {
            Some(encoding) => {
                alignments::split(chunk, range, encoding, self.mates, &mut self.orphans)
            }
            None => text::split(chunk, range, format.and_then(ReadFormat::text_format), self.mates),
        }
    }

    /// The lines in a part of `chunk` that begins with its first record or, in BAM, the records.
    fn positions_in(&self, chunk: &Chunk, part: Range<usize>) -> usize {
        if !matches!(self.format, Some(ReadFormat::Bam(_))) {
            let count = |part: Range<usize>| memchr::memchr_iter(b'\n', &chunk.text[part]).count();
            return match &chunk.counted {
                (known, lines @ 1..) if known.end <= part.end => {
                    count(part.start..known.start) + lines + count(known.end..part.end)
                }
                _ => count(part),
            };
        }
        let primaries = chunk.records.iter().map(|record| record.whole);
        let all = primaries.chain(chunk.secondaries.iter().map(|record| record.whole));
        all.filter(|whole| part.contains(&(whole.start as usize))).count()
    }

    /// The place that is some `lines` after the end of such a part.
    #[cold]
    fn describe(&self, chunk: &Chunk, before: Range<usize>, lines: usize) -> String {
        let further = self.positions_in(chunk, before) + lines;
        match self.format.as_ref().and_then(ReadFormat::encoding) {
            Some(encoding) => encoding.place(&self.label, self.place.lines_before() + further + 1),
            None => self.place.describe(further),
        }
    }
}
