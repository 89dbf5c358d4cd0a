//! A path to read, and what messages call it.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const CUT_WHILE_READ: &str = "the file was cut short while it was read";

/// A file or pipe that was found to exist.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// `-` for stdin.
    pub path: PathBuf,
    /// The length of a regular file. A pipe has none.
    pub size: Option<u64>,
    /// The name that a list gave it.
    pub name: Option<String>,
    /// Its share of rayon's threads, by its share of the bytes of the files that were named with it.
    /// A pipe has all.
    pub(in crate::io) threads: usize,
}

impl InputFile {
    /// Whether both are one regular file, by whatever paths.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let metadata = |file: &Self| file.size.and(file.path.metadata().ok());
        metadata(self).zip(metadata(other)).is_some_and(|(own, other)| is_same_file(&own, &other))
    }
}

pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// Whether this is `-`, which stands for stdin or stdout.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub fn label(path: &Path) -> String {
    match is_standard(path) {
        true => "stdin".into(),
        false => path.display().to_string(),
    }
}

/// A file or a pipe, which has to be as long as it was when the run began.
pub(super) struct Unshrunk {
    file: Arc<File>,
    len: u64,
    bytes_read: u64,
    /// Once it has, further reads need no system call.
    has_ended: bool,
}

impl Unshrunk {
    /// A pipe's `len` is 0.
    pub fn new(file: Arc<File>, len: u64) -> Self {
        Self { file, len, bytes_read: 0, has_ended: false }
    }
}

impl Read for Unshrunk {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended || buffer.is_empty() {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        self.bytes_read += count as u64;
        // Reading may have begun past the start, so only the file's length can tell.
        if count == 0 && self.bytes_read < self.len && self.file.metadata()?.len() < self.len {
            return Err(io::Error::other(CUT_WHILE_READ));
        }
        self.has_ended = count == 0;
        Ok(count)
    }
}
