//! A path to read, and what messages call it.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::pipeline::Engine;
use crate::io::compression::cuda::Handover;
use crate::io::compression::gzip;

pub const CUT_WHILE_READ: &str = "the file was cut short while it was read";
/// What a core takes over a stored byte of a gzip file that is divided among threads.
const INFLATING_SECONDS_PER_BYTE: f64 = 12e-9;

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
    /// Set if a GPU may inflate it.
    pub(in crate::io) handover: Option<Handover>,
}

impl InputFile {
    /// Its size, if it is gzip and large enough for a GPU to inflate.
    pub(crate) fn large_gzip_bytes(&self) -> Option<u64> {
        self.gzip_bytes(Handover::MIN_FILE_BYTES)
    }

    fn gzip_bytes(&self, at_least: u64) -> Option<u64> {
        let (bytes, mut start) = (self.size.filter(|&bytes| bytes >= at_least)?, [0; 2]);
        File::open(&self.path).ok()?.read_exact(&mut start).ok()?;
        (start == gzip::MAGIC).then_some(bytes)
    }

    /// Lets a GPU inflate it, if it is a pipe, or gzip and large enough. Returns the size of the latter.
    pub(crate) fn offer(&mut self, handover: Option<&Handover>) -> u64 {
        let bytes = handover.and_then(|handover| self.gzip_bytes(handover.min_file_bytes()));
        self.handover = handover.filter(|_| bytes.is_some() || self.size.is_none()).cloned();
        bytes.unwrap_or(0)
    }

    /// [Offers](Self::offer) all `files` for a run that will upload so many bytes besides its batches.
    /// The GPU is opened now if their inflating alone would pay for that.
    pub(crate) fn offer_all<'a>(
        files: impl Iterator<Item = &'a mut Self>,
        engine: &Engine,
        upload_bytes: u64,
    ) {
        let handover = Handover::new(engine, upload_bytes);
        let bytes: u64 = files.map(|file| file.offer(handover.as_ref())).sum();
        engine.expect_after_upload(bytes as f64 * INFLATING_SECONDS_PER_BYTE, upload_bytes);
    }

    /// Whether a GPU may inflate it.
    pub(crate) fn is_offered(&self) -> bool {
        self.handover.is_some()
    }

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
