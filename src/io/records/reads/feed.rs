//! One of two mate files, read ahead so that both are inflated side by side.

use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;

use super::Run;
use super::chunk::Chunk;
use super::splitter::{Lent, Splitter};
use crate::error::{NO_THREAD, THREAD_PANICKED};

/// How far one mate file may be read ahead of the other. One process may be writing both to pipes,
/// and would be stuck if we stopped reading the one that it is writing.
const CHUNKS_AHEAD: usize = 16;

pub struct Feed {
    chunks: Receiver<Result<Arc<Chunk>>>,
    pub unread: Run,
}

impl Feed {
    pub fn start(
        open: impl FnOnce() -> Result<Splitter> + Send + 'static,
        bytes: usize,
    ) -> Result<Self> {
        let (sender, chunks) = crossbeam_channel::bounded(CHUNKS_AHEAD);
        let feed = move || {
            let send_all = || -> Result<()> {
                let mut splitter = open()?;
                let (mut lent, mut is_last) = (Lent::default(), false);
                while !is_last {
                    let chunk = splitter.next_chunk(&mut lent, bytes)?;
                    is_last = chunk.is_last;
                    // If nobody is listening, the run has ended.
                    is_last |= sender.send(Ok(chunk)).is_err();
                }
                Ok(())
            };
            let _ = send_all().map_err(|error| sender.send(Err(error)));
        };
        thread::Builder::new().name("mates".into()).spawn(feed).context(NO_THREAD)?;
        Ok(Self { chunks, unread: Run::default() })
    }

    /// Waits for more records if there are none. Returns the bytes taken from the file for them.
    pub fn refill(&mut self) -> Result<u64> {
        let mut stored_bytes = 0;
        while self.unread.records.is_empty() && !self.has_ended() {
            let chunk = self.chunks.recv().context(THREAD_PANICKED)??;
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
