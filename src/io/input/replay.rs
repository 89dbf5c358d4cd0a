//! The stored bytes of a file or a pipe once more, for the GPU.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::mem;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::file::CUT_WHILE_READ;
use super::pipe::DrainedPipe;
use crate::io::compression::cuda::{Replay, Stored};

/// A pipe that gives nothing for this long may be waiting for its reader's output.
const SILENCE: Duration = Duration::from_millis(20);

/// It keeps a place of its own, since the host's reader moves the file's.
pub struct FileReplay {
    file: Arc<File>,
    len: u64,
    at: u64,
    stored_bytes: Arc<AtomicU64>,
}

impl FileReplay {
    /// For a file of `len` bytes, whose reading adds to `stored_bytes`.
    pub fn new(file: &Arc<File>, len: u64, stored_bytes: &Arc<AtomicU64>) -> Self {
        Self { file: Arc::clone(file), len, at: 0, stored_bytes: Arc::clone(stored_bytes) }
    }
}

impl Replay for FileReplay {
    fn file_bytes(&self) -> Option<u64> {
        Some(self.len)
    }

    fn start(self: Box<Self>) -> Box<dyn Stored> {
        self
    }
}

impl Read for FileReplay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.at)?;
        self.at += count as u64;
        self.stored_bytes.fetch_add(count as u64, Relaxed);
        match count == 0 && !buffer.is_empty() && self.at < self.len {
            true => Err(io::Error::other(CUT_WHILE_READ)),
            false => Ok(count),
        }
    }
}

impl Stored for FileReplay {}

/// A pipe for the host to read. What it has given is kept for as long as there is a clone to replay it.
#[derive(Clone)]
pub struct RecordedPipe(Arc<Mutex<Recording>>);

struct Recording {
    given: Vec<u8>,
    pipe: Box<dyn Read + Send>,
    /// Takes its place once it has been probed.
    drained: Option<DrainedPipe>,
}

impl RecordedPipe {
    pub fn new(pipe: Box<dyn Read + Send>) -> Self {
        Self(Arc::new(Mutex::new(Recording { given: Vec::new(), pipe, drained: None })))
    }
}

impl Read for RecordedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Recording { given, pipe, drained } = &mut *self.0.lock();
        let count = match drained {
            Some(drained) => drained.read(buffer)?,
            None => pipe.read(buffer)?,
        };
        match Arc::strong_count(&self.0) {
            1 => *given = Vec::new(),
            _ => given.extend(&buffer[..count]),
        }
        Ok(count)
    }
}

impl Replay for RecordedPipe {
    fn file_bytes(&self) -> Option<u64> {
        None
    }

    fn runs_ahead(&mut self, bytes: usize, time: Duration) -> anyhow::Result<bool> {
        let recording = &mut *self.0.lock();
        let pipe = mem::replace(&mut recording.pipe, Box::new(io::empty()));
        Ok(recording.drained.insert(DrainedPipe::start(|| Ok(pipe), bytes)?).fills(bytes, time))
    }

    fn start(self: Box<Self>) -> Box<dyn Stored> {
        let Recording { given, drained, .. } = &mut *self.0.lock();
        let rest = drained.take().expect("a pipe is probed before it is replayed");
        Box::new(Cursor::new(mem::take(given)).chain(rest))
    }
}

impl Stored for io::Chain<Cursor<Vec<u8>>, DrainedPipe> {
    fn is_silent(&mut self) -> bool {
        self.get_ref().1.is_silent_for(SILENCE)
    }
}
