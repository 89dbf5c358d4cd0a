//! The stored bytes of a file once more, for the GPU.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::file::CUT_WHILE_READ;
use crate::io::compression::cuda::{Replay, Stored};

/// For a file of `len` bytes, whose reading adds to `stored_bytes`.
pub fn of_file(file: &Arc<File>, len: u64, stored_bytes: &Arc<AtomicU64>) -> Replay {
    let reader =
        FileReader { file: Arc::clone(file), len, at: 0, stored_bytes: Arc::clone(stored_bytes) };
    Box::new(|| Box::new(reader))
}

/// It keeps a place of its own, since the host's reader has moved the file's.
struct FileReader {
    file: Arc<File>,
    len: u64,
    at: u64,
    stored_bytes: Arc<AtomicU64>,
}

impl Read for FileReader {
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

impl Stored for FileReader {}
