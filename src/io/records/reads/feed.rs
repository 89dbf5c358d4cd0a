//! One of two mate files, read ahead so that both are inflated side by side.

use std::iter;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::batch::Run;
use super::chunk::Chunk;
use super::splitter::{Lent, Splitter};
use crate::engine::threads::{self, Ahead};
use crate::error::THREAD_PANICKED;
use crate::io::input::{Input, InputFile};

/// How far one mate file may be read ahead of the other.
const CHUNKS_AHEAD: usize = 16;
/// The feeds of two pipes and their blocks can put four threads to sleep, and one has to be left.
const MIN_THREADS_FOR_PIPES: usize = 5;

pub struct Feed {
    chunks: Box<dyn Iterator<Item = Result<Arc<Chunk>>> + Send>,
    pub unread: Run,
}

impl Feed {
    /// Reads `file` in chunks of about `bytes`, with the splitter that `split` makes of it. Start the
    /// feeds of both mates before reading either.
    pub fn start(
        file: &InputFile,
        split: impl FnOnce(Input) -> Result<Splitter> + Send + 'static,
        bytes: usize,
    ) -> Result<Self> {
        let open = Self::opener(file, bytes)?;
        Ok(Self::of(move || split(open()?), file.size.is_none(), bytes))
    }

    /// What opens `file` for a feed of such chunks.
    pub fn opener(
        file: &InputFile,
        bytes: usize,
    ) -> Result<impl FnOnce() -> Result<Input> + use<>> {
        file.open_beside_mates(CHUNKS_AHEAD * bytes)
    }

    /// Like [`start`](Self::start), for whatever splitter `open` makes.
    pub fn of(
        open: impl FnOnce() -> Result<Splitter> + Send + 'static,
        is_pipe: bool,
        bytes: usize,
    ) -> Self {
        let chunks = iter::once_with(open).flat_map(move |splitter| chunks_of(splitter, bytes));
        if is_pipe && threads::count() < MIN_THREADS_FOR_PIPES {
            return Self { chunks: Box::new(chunks), unread: Run::default() };
        }
        let chunks = Ahead::new(chunks, CHUNKS_AHEAD);
        // A pipe's writer may not begin until earlier files have been read, so no other thread is
        // sent to sleep on it.
        if !is_pipe {
            chunks.refill();
        }
        Self { chunks: Box::new(chunks), unread: Run::default() }
    }

    /// Waits for more records if there are none. Returns the bytes taken from the file for them.
    pub fn refill(&mut self) -> Result<u64> {
        let mut stored_bytes = 0;
        while self.unread.records.is_empty() && !self.has_ended() {
            let chunk = self.chunks.next().context(THREAD_PANICKED)??;
            stored_bytes += chunk.stored_bytes;
            self.unread = Run::whole(chunk);
        }
        Ok(stored_bytes)
    }

    pub fn has_ended(&self) -> bool {
        self.unread.records.is_empty() && self.unread.chunk.is_last
    }

    pub fn take(&mut self, count: usize) -> Run {
        let start = self.unread.records.start;
        self.unread.records.start += count;
        Run { chunk: Arc::clone(&self.unread.chunk), records: start..start + count }
    }
}

/// They end with the last chunk or the first error.
fn chunks_of(splitter: Result<Splitter>, bytes: usize) -> impl Iterator<Item = Result<Arc<Chunk>>> {
    let (mut rest, mut lent) = (Some(splitter), Lent::default());
    iter::from_fn(move || {
        Some(rest.take()?.and_then(|mut splitter| {
            let chunk = splitter.next_chunk(&mut lent, bytes)?;
            rest = (!chunk.is_last).then_some(Ok(splitter));
            Ok(chunk)
        }))
    })
}
