//! Output that never looks whole unless it is: a file appears complete or not at all, and a stream
//! that is given up ends inside a record.

pub(super) mod bgzf;
mod encoder;
mod label;
mod named;
mod relay;
mod set;
mod sink;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::UsageError;
use crate::engine::gpu::{DeviceText, Gpu};
use bgzf::BgzfWriter;
use encoder::Encoder;
use label::{label, name_in};
use named::Compression;

pub use named::FileFormat;
pub(crate) use set::{OutputSet, target};

/// A destination whose errors name it. Dropping it without [`commit`](Self::commit) leaves no file
/// behind, and an older file of that name as it was.
pub struct Output {
    path: PathBuf,
    is_terminal: bool,
    /// Whether it is a file of ours, which no other program is waiting for.
    is_file: bool,
    encoder: Encoder,
    set: OutputSet,
}

impl Output {
    /// Opens a path, or stdout for `-`. Names in `.gz` or `.zst` are compressed on `threads`
    /// threads. When an engine writes to a `.gz`, those are its own.
    pub fn create(path: &Path, threads: NonZero<usize>) -> Result<Self> {
        Self::in_set(&OutputSet::default(), path, threads, false)
    }

    /// The same, as one of a run's outputs. If it `may_be_empty`, a stream that is given up never is.
    pub(crate) fn in_set(
        set: &OutputSet,
        path: &Path,
        threads: NonZero<usize>,
        may_be_empty: bool,
    ) -> Result<Self> {
        let compression = Compression::named_by(path)?;
        let create = || {
            let (sink, is_terminal) = set.open(path, may_be_empty)?;
            let is_file = sink.is_direct() && !is_terminal;
            let encoder = Encoder::new(sink, compression, threads)?;
            Ok(Self { path: path.into(), is_terminal, is_file, encoder, set: set.clone() })
        };
        Ok(create().map_err(|error| name_in(&error, path))?)
    }

    /// Fails if a person is looking at the bytes, which are those of `what`, such as `BAM`.
    pub fn refuse_terminal(&self, what: &str) -> Result<()> {
        ensure!(!self.is_terminal, UsageError(format!("{what} is binary: give -o FILE or a pipe")));
        Ok(())
    }

    /// The format that its name promises.
    pub(crate) fn named_format(&self) -> Option<FileFormat> {
        FileFormat::named_by(&self.path)
    }

    /// Fails if its name promises a format other than those that are `written`.
    pub(crate) fn ensure_named_for(&self, written: &[FileFormat]) -> Result<(), UsageError> {
        FileFormat::ensure_among(&self.path, written)
    }

    /// Makes the output BGZF, as BAM has to be, whatever its name. Nothing may have been written.
    pub fn compress_as_bam(&mut self, threads: NonZero<usize>) -> Result<()> {
        self.refuse_terminal("BAM")?;
        match &mut self.encoder {
            Encoder::Plain(writer) => {
                let sink = std::mem::take(writer.get_mut());
                self.encoder = Encoder::Gzip(BgzfWriter::new(sink, threads)?.into());
            }
            Encoder::Gzip(_) => {}
            Encoder::Zstd(_) => bail!("{} would hold BAM, which cannot be zstd", label(&self.path)),
        }
        Ok(())
    }

    /// Whether it is a gzip file, for which a GPU may keep much text back to deflate it.
    pub(crate) fn suits_gpu(&self) -> bool {
        self.is_file && matches!(self.encoder, Encoder::Gzip(_))
    }

    /// Has the first of `gpus`, if there is any, deflate from now on, if that [suits](Self::suits_gpu) it.
    pub(crate) fn deflate_on(&mut self, gpus: &[Gpu]) {
        if let (true, Encoder::Gzip(writer), [gpu, ..]) = (self.is_file, &mut self.encoder, gpus) {
            writer.use_gpu(gpu);
        }
    }

    /// Writes text that is on `gpu`. Panics unless this [suits](Self::suits_gpu) it.
    pub(crate) fn write_from(&mut self, gpu: &Gpu, text: &DeviceText) -> io::Result<()> {
        let Encoder::Gzip(writer) = &mut self.encoder else { panic!("only gzip takes such text") };
        writer.write_from(gpu, text.clone()).map_err(|error| name_in(&error, &self.path))
    }

    /// Like [`flush`](Write::flush), but a stream still stops inside its last record.
    pub(crate) fn pass_on(&mut self) -> io::Result<()> {
        let Encoder::Plain(writer) = &mut self.encoder else { return Ok(()) };
        writer.flush().map_err(|error| name_in(&error, &self.path))
    }

    /// Writes what is left, and gives the file its name. The files of a program's run get theirs
    /// together, when it ends.
    pub fn commit(self) -> Result<()> {
        let Self { path, encoder, set, .. } = self;
        encoder
            .finish()
            .and_then(|()| set.finish(&path))
            .map_err(|error| name_in(&error, &path))?;
        if set.is_shared() { Ok(()) } else { set.commit() }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.encoder.writer().write(bytes).map_err(|error| name_in(&error, &self.path))
    }

    /// Leaves compressed output alone, whose bytes would otherwise depend on when this is called.
    fn flush(&mut self) -> io::Result<()> {
        self.pass_on()?;
        let Encoder::Plain(writer) = &mut self.encoder else { return Ok(()) };
        writer.get_mut().release().map_err(|error| name_in(&error, &self.path))
    }
}
