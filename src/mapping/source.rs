//! The reads of a library, after a survey of the first.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::Mapper;
use super::mapper::LARGE_BATCH_BYTES;
use super::survey::{Library, Survey};
use crate::engine::pipeline::Filled;
use crate::io::records::reads::{Pairing, ReadFormat, ReadSource, Reads};
use crate::io::samples::paths::InputFile;

/// Input is read in chunks of this size for either back end, and a batch takes as many as it needs.
const CHUNK_BYTES: usize = 256 << 10;
/// A plain file is divided so that a source nearly always fits in one large batch.
const SECTION_BYTES: usize = LARGE_BATCH_BYTES - (64 << 10);

/// A whole library, or a section of one.
pub struct Source {
    reads: ReadSource,
    has_more: bool,
    /// What the survey has read, and the bytes that this took from the files.
    held: VecDeque<(Reads, u64)>,
    library: Option<Arc<Library>>,
}

/// The reads of a batch.
#[derive(Default)]
pub struct Chunks {
    pub reads: Vec<Reads>,
    pub library: Arc<Library>,
}

impl Source {
    /// Those of one library. A stream is not opened yet.
    pub fn all(file: &InputFile, pairing: Pairing, mapper: &Mapper) -> Result<Vec<Self>> {
        let cut = |bytes| ReadSource::of_files(std::slice::from_ref(file), pairing, bytes);
        let (sections, mut library) = (cut(SECTION_BYTES as u64)?, None);
        if sections.len() > 1 {
            let whole = cut(u64::MAX / 2)?.remove(0);
            library = Some(Self::new(whole, None).survey(mapper)?);
        }
        Ok(sections.into_iter().map(|reads| Self::new(reads, library.clone())).collect())
    }

    fn new(reads: ReadSource, library: Option<Arc<Library>>) -> Self {
        Self { reads: reads.collating(), has_more: true, held: VecDeque::new(), library }
    }

    /// Reads as far as it takes to know the library, unless that is known.
    pub fn survey(&mut self, mapper: &Mapper) -> Result<Arc<Library>> {
        if let Some(library) = &self.library {
            return Ok(Arc::clone(library));
        }
        let mut survey = Survey::new(mapper);
        while self.has_more && !survey.is_complete() {
            let mut reads = Reads::default();
            let stored_bytes = self.read_chunk(&mut reads)?;
            survey.add(&reads);
            self.held.push_back((reads, stored_bytes));
        }
        Ok(Arc::clone(self.library.insert(survey.finish().into())))
    }

    /// The label and the format of the reads that the survey has read and that are still held.
    pub fn surveyed(&self) -> Option<(&str, &ReadFormat)> {
        self.held.back().and_then(|(reads, _)| Some((reads.label(), reads.format()?)))
    }

    /// Replaces `chunks` with about `bytes` of text. The survey has to come first.
    pub fn read(&mut self, chunks: &mut Vec<Reads>, bytes: usize) -> Result<Filled> {
        let (mut count, mut text, mut work) = (0, 0, 0);
        while text + CHUNK_BYTES / 2 < bytes && self.goes_on() {
            chunks.resize_with(chunks.len().max(count + 1), Reads::default);
            work += match self.held.pop_front() {
                Some((reads, stored_bytes)) => {
                    chunks[count] = reads;
                    stored_bytes
                }
                None => self.read_chunk(&mut chunks[count])?,
            };
            text += chunks[count].text_bytes();
            count += 1;
        }
        chunks.truncate(count);
        Ok(Filled { work, more: self.goes_on() })
    }

    fn goes_on(&self) -> bool {
        self.has_more || !self.held.is_empty()
    }

    fn read_chunk(&mut self, reads: &mut Reads) -> Result<u64> {
        let progress = self.reads.read_unchecked(reads, CHUNK_BYTES)?;
        self.has_more = progress.more;
        Ok(progress.stored_bytes)
    }
}
