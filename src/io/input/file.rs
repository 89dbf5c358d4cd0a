//! A path to read, and what messages call it.

use std::fs::File;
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
    pub(in crate::io) threads: usize,
}

impl InputFile {
    /// Whether both are one regular file, by whatever paths.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let identity = |file: &Self| {
            file.size.and(file.path.metadata().ok()).map(|found| (found.dev(), found.ino()))
        };
        identity(self).is_some_and(|own| Some(own) == identity(other))
    }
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

/// A regular file, which may not become shorter than it was when the run began.
pub(super) struct Unshrunk {
    pub file: Arc<File>,
    pub len: u64,
}

impl Read for Unshrunk {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.file.read(buffer)? {
            0 if self.file.metadata()?.len() < self.len => Err(io::Error::other(CUT_WHILE_READ)),
            count => Ok(count),
        }
    }
}
