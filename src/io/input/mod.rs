//! A file, pipe or stdin, decompressed according to its first bytes.

mod file;
mod foreign;
mod pipe;
mod replay;
mod source;
mod windows;

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::mem;
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Zeroable;

use crate::io::compression::cuda::DeviceReader;
use file::Unshrunk;
use pipe::DrainedPipe;
use source::{BUFFER_BYTES, Compressed, Source, is_compressed};
use windows::Windows;

pub(super) use file::CUT_WHILE_READ;
pub use file::{InputFile, is_same_file, is_standard, label};

/// One skip is likely to be followed by another, so a whole buffer would be wasted.
const BYTES_AFTER_SKIP: usize = 12 << 10;
/// Enough for every magic number, for the first fields of a line of SAM, and to tell protein from DNA.
const HEAD_BYTES: usize = 2 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Decompressed input that is read once, from start to end, without a UTF-8 byte-order mark.
pub struct Input {
    label: String,
    head: Vec<u8>,
    is_verbatim: bool,
    /// What is being read, if it is a whole regular file.
    file: Option<Arc<File>>,
    file_len: u64,
    stored_bytes: Arc<AtomicU64>,
    source: Source,
    /// Holds the head, and then whatever is read from a stream.
    buffer: Box<Buffer>,
    unread: Range<usize>,
}

/// Both the kernel's copy and the parser's loads are faster on whole cache lines.
#[repr(C, align(64))]
#[derive(Clone, Copy, Zeroable)]
struct Buffer([u8; BUFFER_BYTES]);

impl InputFile {
    /// Opens it, to be read to the end. A large gzip file, or a pipe of BGZF, is inflated on its share
    /// of the threads.
    pub fn open(&self) -> Result<Input> {
        Input::open_with(&self.path, self.size.unwrap_or(0), self.threads)
            .map(|own| self.adopt(own))
    }

    /// Passes any offer to a GPU on to an `input` of it, of which only the head has been read.
    pub(crate) fn adopt(&self, mut input: Input) -> Input {
        if let Source::Gzip { reader, .. } = &mut input.source {
            reader.offer(self.handover.as_ref());
        }
        input
    }

    /// What opens it later. A pipe is drained from now on, by up to `bytes`, since its writer may be
    /// writing another in turns.
    pub(super) fn open_beside_mates(
        &self,
        bytes: usize,
    ) -> Result<impl FnOnce() -> Result<Input> + Send + use<>> {
        let pipe = self.size.is_none().then(|| Input::drain(&self.path, bytes)).transpose()?;
        let file = self.clone();
        Ok(move || match pipe {
            Some(pipe) => Input::new(label(&file.path), pipe).map(|own| file.adopt(own)),
            None => file.open(),
        })
    }
}

impl Input {
    /// Opens a path, or stdin for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, 0, 1)
    }

    /// The same, for a file that was seen to have `size` bytes, and with this many threads to
    /// inflate it.
    pub(super) fn open_with(path: &Path, size: u64, threads: usize) -> Result<Self> {
        let label = label(path);
        let file = match is_standard(path) {
            true => take_stdin()?.as_fd().try_clone_to_owned().map(File::from),
            false => File::open(path),
        };
        let file = Arc::new(file.with_context(|| format!("cannot open {label}"))?);
        let len =
            file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len().max(size));
        let input = Self::verbatim(&label, Unshrunk::new(Arc::clone(&file), len.unwrap_or(0)));
        // Another program may have read the start of stdin.
        let file = len.filter(|_| !is_standard(path)).map(|_| file);
        Self { file, file_len: len.unwrap_or(0), ..input }.decoded(threads).context(label)
    }

    /// The bytes of a pipe. A thread opens it at once, and reads up to
    /// `bytes` ahead whatever the other threads are waiting for.
    fn drain(path: &Path, bytes: usize) -> Result<impl Read + Send + use<>> {
        if is_standard(path) {
            let stdin = take_stdin()?;
            return DrainedPipe::start(|| Ok(stdin), bytes);
        }
        let path = path.to_owned();
        DrainedPipe::start(|| File::open(path), bytes)
    }

    /// Reads from `stored`, which errors will call `label`.
    pub fn new(label: impl Into<String>, stored: impl Read + Send + 'static) -> Result<Self> {
        Self::piped(&label.into(), stored, 1)
    }

    /// The same, with so many threads to inflate BGZF.
    pub(super) fn piped(
        label: &str,
        stored: impl Read + Send + 'static,
        threads: usize,
    ) -> Result<Self> {
        Self::verbatim(label, stored).decoded(threads).with_context(|| label.to_owned())
    }

    /// Reads what `rewrite` makes of this input. Its progress is still that of the file.
    pub(super) fn rewritten<R: Read + Send + 'static>(
        self,
        rewrite: impl FnOnce(Self) -> Result<R>,
    ) -> Result<Self> {
        let (label, file, stored_bytes) =
            (self.label.clone(), self.file.clone(), Arc::clone(&self.stored_bytes));
        let input = Self::new(&label, rewrite(self).context(label.clone())?)?;
        Ok(Self { file, stored_bytes, is_verbatim: false, ..input })
    }

    /// Reads some bytes of a plain file as they are.
    pub(super) fn range(path: &Path, bytes: Range<u64>) -> Result<Self> {
        let label = label(path);
        let open = || -> io::Result<_> {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(bytes.start))?;
            Ok(Unshrunk::new(file.into(), bytes.end).take(bytes.end - bytes.start))
        };
        let stored = open().with_context(|| format!("cannot open {label}"))?;
        Ok(Self::verbatim(label, stored))
    }

    /// Reads `stored` as it is.
    pub(super) fn verbatim(label: impl Into<String>, stored: impl Read + Send + 'static) -> Self {
        let stored_bytes = Arc::default();
        let counted = Counted(stored, Arc::clone(&stored_bytes));
        Self {
            label: label.into(),
            head: Vec::new(),
            is_verbatim: true,
            file: None,
            file_len: 0,
            stored_bytes,
            source: Source::Stream(Box::new(counted)),
            buffer: bytemuck::zeroed_box(),
            unread: 0..0,
        }
    }

    fn decoded(mut self, threads: usize) -> Result<Self> {
        self.read_head()?;
        if is_compressed(&self.head)
            && let Source::Stream(rest) = self.source
        {
            let head = mem::take(&mut self.head);
            let file = self.file.as_ref().map(|file| (file, self.file_len));
            let compressed = Compressed { head, rest, file, stored_bytes: &self.stored_bytes };
            self.source = compressed.source(threads)?;
            self.is_verbatim = false;
            self.read_head()?;
            ensure!(!is_compressed(&self.head), "this is compressed twice; unpack it once");
        }
        if let Some(refusal) = foreign::refusal(&self.head) {
            bail!(refusal);
        }
        if self.head.starts_with(BYTE_ORDER_MARK) {
            self.head.drain(..BYTE_ORDER_MARK.len());
            self.is_verbatim = false;
        }
        self.unread = 0..self.head.len();
        self.buffer.0[self.unread.clone()].copy_from_slice(&self.head);
        Ok(self)
    }

    fn read_head(&mut self) -> io::Result<()> {
        self.unread = 0..0;
        self.head = self.peek(HEAD_BYTES)?.into();
        Ok(())
    }

    /// The first `bytes`, or all of a shorter input. They stay unread, and nothing may have been read.
    pub(super) fn peek(&mut self, bytes: usize) -> io::Result<&[u8]> {
        while self.unread.end < bytes
            && let Some(stream) = self.source.stream()
            && let count @ 1.. = stream.read(&mut self.buffer.0[self.unread.end..bytes])?
        {
            self.unread.end += count;
        }
        Ok(&self.buffer.0[..self.unread.end.min(bytes)])
    }

    /// Whether it is gzip that several threads or a GPU inflate.
    pub(super) fn is_inflated_in_parallel(&self) -> bool {
        matches!(&self.source, Source::Gzip { reader, is_divided } if *is_divided || reader.is_on_device())
    }

    /// Whether it has been offered to a GPU, which has neither taken nor declined it.
    pub(super) fn may_move_to_device(&self) -> bool {
        matches!(&self.source, Source::Gzip { reader, .. } if reader.may_hand_over())
    }

    /// Has the GPU inflate all that is unread, if the run uses one and that has room. Returns whether
    /// it does.
    pub(super) fn move_to_device(&mut self) -> Result<bool> {
        let Source::Gzip { reader, .. } = &mut self.source else { return Ok(false) };
        let has_moved = reader.hand_over(self.unread.len()).with_context(|| self.label.clone())?;
        if has_moved {
            self.unread = 0..0;
        }
        Ok(has_moved)
    }

    /// Its text, once it has [moved to the device](Self::move_to_device).
    pub(super) fn on_device(&mut self) -> Option<&mut DeviceReader> {
        let Source::Gzip { reader, .. } = &mut self.source else { return None };
        reader.on_device()
    }

    /// Maps the rest of a plain file if that is faster, in a program with this many threads, for a
    /// parser that works in [`fill_buf`](Self::fill_buf)'s slices.
    pub(crate) fn prefer_mapping(&mut self, threads: usize) -> Result<()> {
        if self.file_len >= windows::MIN_BYTES
            && let Some(file) = self.plain_file()
            && let Some(windows) = Windows::worthwhile(file, threads, &self.stored_bytes)
                .with_context(|| self.label.clone())?
        {
            self.source = Source::Mapped(windows);
        }
        Ok(())
    }

    /// Goes past so many `bytes` without reading them, and returns where they start. Does nothing
    /// unless this is a plain file that is not mapped.
    pub(crate) fn skip(&mut self, bytes: u64) -> io::Result<Option<u64>> {
        let (Some(file), Source::Stream(stream)) = (&self.file, &mut self.source) else {
            return Ok(None);
        };
        if !self.is_verbatim {
            return Ok(None);
        }
        let start = (&**file).stream_position()? - self.unread.len() as u64;
        if bytes <= self.unread.len() as u64 {
            self.unread.start += bytes as usize;
        } else {
            (&**file).seek(SeekFrom::Start(start + bytes))?;
            self.unread = 0..stream.read(&mut self.buffer.0[..BYTES_AFTER_SKIP])?;
        }
        Ok(Some(start))
    }

    /// What messages call this input.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The first two kilobytes, by which to tell the format. Empty only if the input is.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// Whether the bytes read are the bytes stored, so that offsets into the file apply.
    pub(super) fn is_verbatim(&self) -> bool {
        self.is_verbatim
    }

    /// Whether it is a whole regular file, which never keeps its reader waiting.
    pub(super) fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// The file, if it holds just the bytes that are read.
    pub(super) fn plain_file(&self) -> Option<&Arc<File>> {
        self.file.as_ref().filter(|_| self.is_verbatim)
    }

    /// Fills `target`, unless the input ends first, and returns how much was read.
    pub(super) fn read_fully(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < target.len()
            && let count @ 1.. = self.read(&mut target[filled..])?
        {
            filled += count;
        }
        Ok(filled)
    }

    /// The bytes taken from the file, before decompression, since this was last asked.
    pub fn take_progress(&self) -> u64 {
        self.stored_bytes.swap(0, Relaxed)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(stream) = self.source.stream()
            && self.unread.is_empty()
            && buffer.len() >= BUFFER_BYTES
        {
            return stream.read(buffer);
        }
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Input {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            match &mut self.source {
                Source::Stream(stream) => self.unread = 0..stream.read(&mut self.buffer.0)?,
                Source::Gzip { reader, .. } => self.unread = 0..reader.read(&mut self.buffer.0)?,
                Source::Mapped(windows) => return windows.fill_buf(),
            }
        }
        Ok(&self.buffer.0[self.unread.clone()])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        match &mut self.source {
            Source::Mapped(windows) if self.unread.is_empty() => windows.consume(amount),
            _ => self.unread.start += amount,
        }
    }
}

fn take_stdin() -> Result<io::Stdin> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    ensure!(!IS_TAKEN.swap(true, Relaxed), "stdin is needed twice, and can be read only once");
    Ok(io::stdin())
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
