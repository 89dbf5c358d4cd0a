//! Output to stdout, or to a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;
use noodles_bgzf::io::MultithreadedWriter;

use super::paths;
use crate::UsageError;

const BUFFER_BYTES: usize = 256 << 10;

/// A destination whose errors name it. Dropping it without [`commit`](Self::commit) leaves no file
/// behind, and an older file of that name as it was.
pub struct Output {
    label: String,
    is_terminal: bool,
    encoder: Encoder,
    pending: Option<AtomicWriteFile>,
}

enum Encoder {
    Plain(BufWriter<File>),
    /// BGZF is gzip that compresses in parallel. Dropping its writer would put the end marker on
    /// the output of a run that has failed.
    Gzip(ManuallyDrop<MultithreadedWriter<File>>),
    Zstd(zstd::Encoder<'static, File>),
}

impl Output {
    /// Opens a path, or stdout for `-`. Names in `.gz` or `.zst` are compressed on `threads`.
    pub fn create(path: &Path, threads: NonZero<usize>) -> Result<Self> {
        let label = match paths::is_standard(path) {
            true => "stdout".into(),
            false => paths::label(path),
        };
        let create = || -> io::Result<_> {
            let (file, pending) = open(path)?;
            Ok((file.is_terminal(), Encoder::new(file, path, threads)?, pending))
        };
        let (is_terminal, encoder, pending) =
            create().with_context(|| format!("cannot write {label}"))?;
        Ok(Self { label, is_terminal, encoder, pending })
    }

    /// Whether a person is looking at the bytes.
    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Makes the output BGZF, as BAM has to be, whatever its name. Nothing may have been written.
    pub fn compress_as_bam(&mut self, threads: NonZero<usize>) -> Result<()> {
        ensure!(!self.is_terminal, UsageError("BAM is binary: give -o FILE or a pipe".into()));
        match &self.encoder {
            Encoder::Plain(writer) => {
                self.encoder = Encoder::gzip(writer.get_ref().try_clone()?, threads)
            }
            Encoder::Gzip(_) => {}
            Encoder::Zstd(_) => bail!("{} would hold BAM, which cannot be zstd", self.label),
        }
        Ok(())
    }

    /// Writes what is left, and gives the file its name.
    pub fn commit(self) -> Result<()> {
        let finished = self.encoder.finish();
        let committed =
            finished.and_then(|()| self.pending.map_or(Ok(()), AtomicWriteFile::commit));
        Ok(committed.map_err(|error| name_in(error, &self.label))?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.encoder.writer().write(bytes);
        written.map_err(|error| name_in(error, &self.label))
    }

    /// Leaves compressed output alone, whose bytes would otherwise depend on when this is called.
    fn flush(&mut self) -> io::Result<()> {
        let Encoder::Plain(writer) = &mut self.encoder else { return Ok(()) };
        writer.flush().map_err(|error| name_in(error, &self.label))
    }
}

/// A broken pipe ends a program quietly, which is right only for stdout.
fn name_in(error: io::Error, label: &str) -> io::Error {
    let kind = match error.kind() {
        io::ErrorKind::BrokenPipe if !["stdout", "/dev/stdout"].contains(&label) => {
            io::ErrorKind::Other
        }
        kind => kind,
    };
    io::Error::new(kind, format!("cannot write {label}: {error}"))
}

fn open(path: &Path) -> io::Result<(File, Option<AtomicWriteFile>)> {
    if paths::is_standard(path) {
        // `Stdout` itself would look for a line end in every write.
        return Ok((io::stdout().as_fd().try_clone_to_owned()?.into(), None));
    }
    // These stand for files that the shell has opened, and that are not ours to replace.
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
    let is_descriptor = descriptors.iter().any(|prefix| path.starts_with(prefix));
    if is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Ok((File::options().append(true).open(path)?, None));
    }
    // Replace what a link points to, and not the link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let pending = AtomicWriteFile::open(target)?;
    Ok((pending.as_file().try_clone()?, Some(pending)))
}

impl Encoder {
    fn new(file: File, path: &Path, threads: NonZero<usize>) -> io::Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(if extension == "gz" {
            Self::gzip(file, threads)
        } else if extension == "zst" {
            let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            encoder.multithread(threads.get() as u32)?;
            Self::Zstd(encoder)
        } else {
            Self::Plain(BufWriter::with_capacity(BUFFER_BYTES, file))
        })
    }

    fn gzip(file: File, threads: NonZero<usize>) -> Self {
        Self::Gzip(ManuallyDrop::new(MultithreadedWriter::with_worker_count(threads, file)))
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(writer) => writer,
            Self::Gzip(writer) => &mut **writer,
            Self::Zstd(writer) => writer,
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(mut writer) => writer.flush(),
            Self::Gzip(writer) => ManuallyDrop::into_inner(writer).finish().map(drop),
            Self::Zstd(writer) => writer.finish().map(drop),
        }
    }
}
