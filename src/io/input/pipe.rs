//! A pipe that a thread of its own opens and keeps drained.
//!
//! One program may write two mates to two pipes in turns, and would be stuck if nobody read the one
//! that it is writing. The thread only sleeps and copies: inflating and parsing are left to the pool.

use std::io::{self, Cursor, Read};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Select, bounded};

use crate::engine::threads;
use crate::error::NO_THREAD;

const CHUNK_BYTES: usize = 256 << 10;
const MIN_CHUNKS: usize = 32;

pub struct DrainedPipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    unread: Cursor<Vec<u8>>,
    thread: JoinHandle<()>,
}

impl DrainedPipe {
    /// Reads up to `bytes` ahead, or 8 MiB if that is more.
    pub fn start<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        bytes: usize,
    ) -> Result<Self> {
        let (sender, chunks) = bounded((bytes / CHUNK_BYTES).max(MIN_CHUNKS));
        let drain = move || {
            let outcome = open().and_then(|mut pipe| {
                loop {
                    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                    let count = pipe.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
                    // If nobody is listening, the run has ended.
                    if sender.send(Ok(chunk)).is_err() || count < CHUNK_BYTES {
                        return Ok(());
                    }
                }
            });
            let _ = outcome.map_err(|error| sender.send(Err(error)));
        };
        let thread = thread::Builder::new().name("pipe".into()).spawn(drain).context(NO_THREAD)?;
        Ok(Self { chunks, unread: Cursor::default(), thread })
    }

    /// Whether so many `bytes` are waiting to be read within this `time`.
    pub fn fills(&self, bytes: usize, time: Duration) -> bool {
        let (start, is_filled) = (Instant::now(), || self.chunks.len() >= bytes / CHUNK_BYTES);
        while !is_filled() && !self.thread.is_finished() && start.elapsed() < time {
            thread::sleep(Duration::from_millis(1));
        }
        is_filled()
    }

    /// Whether nothing can be read for this `time`.
    pub fn is_silent_for(&self, time: Duration) -> bool {
        let mut arrival = Select::new();
        arrival.recv(&self.chunks);
        self.is_read() && arrival.ready_timeout(time).is_err()
    }

    fn is_read(&self) -> bool {
        self.unread.position() == self.unread.get_ref().len() as u64
    }
}

impl Read for DrainedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_read()
            && let Some(chunk) = threads::wait(&self.chunks)
        {
            self.unread = Cursor::new(chunk?);
        }
        self.unread.read(buffer)
    }
}
