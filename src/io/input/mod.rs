//! A file, pipe or stdin, decompressed according to its first bytes.

mod file;
mod foreign;
mod pipe;
mod replay;
mod windows;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::mem;
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Zeroable;

use crate::io::compression::cuda::{DeviceReader, Handover, HandoverReader};
use crate::io::compression::gzip::{self, GzipReader, ParallelReader, PipedReader};
use file::Unshrunk;
use pipe::DrainedPipe;
use windows::Windows;

pub(super) use file::CUT_WHILE_READ;
pub use file::{InputFile, is_same_file, is_standard, label};

/// Small enough to stay in a core's own cache between the read and the parser.
const BUFFER_BYTES: usize = 128 << 10;
/// One skip is likely to be followed by another, so a whole buffer would be wasted.
const BYTES_AFTER_SKIP: usize = 12 << 10;
/// Enough for every magic number, for the first fields of a line of SAM, and to tell protein from DNA.
const HEAD_BYTES: usize = 2 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// What `zstd --long=31` needs.
const ZSTD_WINDOW_LOG: u32 = 31;

type Stream = Box<dyn Read + Send>;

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

enum Source {
    Stream(Stream),
    /// Gzip that may move to a GPU.
    Offered(Box<HandoverReader>),
    Mapped(Windows),
}

impl Source {
    fn stream(&mut self) -> Option<&mut dyn Read> {
        match self {
            Self::Stream(stream) => Some(stream),
            Self::Offered(reader) => Some(reader),
            Self::Mapped(_) => None,
        }
    }
}

/// Both the kernel's copy and the parser's loads are faster on whole cache lines.
#[repr(C, align(64))]
#[derive(Clone, Copy, Zeroable)]
struct Buffer([u8; BUFFER_BYTES]);

impl InputFile {
    /// Opens it, to be read to the end. A large gzip file, or a pipe of BGZF, is inflated on its share
    /// of the threads.
    pub fn open(&self) -> Result<Input> {
        Input::open_with(&self.path, self.size.unwrap_or(0), self.threads, self.handover.as_ref())
    }
}

impl Input {
    /// Opens a path, or stdin for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, 0, 1, None)
    }

    /// The same, for a file that was seen to have `size` bytes, with this many threads to inflate
    /// it, and perhaps a GPU.
    pub(super) fn open_with(
        path: &Path,
        size: u64,
        threads: usize,
        handover: Option<&Handover>,
    ) -> Result<Self> {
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
        Self { file, file_len: len.unwrap_or(0), ..input }.decoded(threads, handover).context(label)
    }

    /// The bytes of a pipe, for [`new`](Self::new). A thread opens it at once, and reads up to
    /// `bytes` ahead whatever the other threads are waiting for.
    pub(super) fn drain(path: &Path, bytes: usize) -> Result<impl Read + Send + use<>> {
        if is_standard(path) {
            let stdin = take_stdin()?;
            return DrainedPipe::start(|| Ok(stdin), bytes);
        }
        let path = path.to_owned();
        DrainedPipe::start(|| File::open(path), bytes)
    }

    /// Reads from `stored`, which errors will call `label`.
    pub fn new(label: impl Into<String>, stored: impl Read + Send + 'static) -> Result<Self> {
        let label = label.into();
        Self::verbatim(&label, stored).decoded(1, None).context(label)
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

    fn decoded(mut self, threads: usize, handover: Option<&Handover>) -> Result<Self> {
        self.read_head()?;
        if is_compressed(&self.head)
            && let Source::Stream(rest) = self.source
        {
            let is_gzip = self.head.starts_with(&gzip::MAGIC);
            let is_piped = self.file.is_none() && PipedReader::is_worthwhile(&self.head, threads);
            let whole: Stream = Box::new(Cursor::new(mem::take(&mut self.head)).chain(rest));
            let stored = BufReader::with_capacity(BUFFER_BYTES, whole);
            let file = self.file.as_ref().filter(|_| is_gzip);
            let parallel = file.map_or(Ok(None), |file| {
                ParallelReader::worthwhile(file, threads, &self.stored_bytes)
            })?;
            let host: Stream = if let Some(reader) = parallel {
                Box::new(reader)
            } else if is_piped {
                Box::new(PipedReader::new(stored, threads))
            } else if is_gzip {
                Box::new(GzipReader::new(stored))
            } else {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(ZstdReader(decoder))
            };
            self.source = match handover.zip(file) {
                Some((handover, file)) => {
                    let replay = replay::of_file(file, self.file_len, &self.stored_bytes);
                    Source::Offered(HandoverReader::new(handover, host, replay).into())
                }
                None => Source::Stream(host),
            };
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

    /// Has the GPU inflate all that is unread, if that was offered, is open and has room. Returns
    /// whether it does.
    pub(super) fn move_to_device(&mut self) -> Result<bool> {
        let Source::Offered(reader) = &mut self.source else { return Ok(false) };
        let has_moved = reader.hand_over(self.unread.len()).with_context(|| self.label.clone())?;
        if has_moved {
            self.unread = 0..0;
        }
        Ok(has_moved)
    }

    /// Its text, once it has [moved to the device](Self::move_to_device).
    pub(super) fn on_device(&mut self) -> Option<&mut DeviceReader> {
        let Source::Offered(reader) = &mut self.source else { return None };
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
                Source::Offered(reader) => self.unread = 0..reader.read(&mut self.buffer.0)?,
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

fn is_compressed(head: &[u8]) -> bool {
    // The last is a skippable zstd frame, with which pzstd begins.
    matches!(
        head,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
    )
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

/// Names the format in the library's errors, which say only "incomplete frame" and the like.
struct ZstdReader<R>(R);

impl<R: Read> Read for ZstdReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain =
            |error| io::Error::other(format!("the zstd data is cut short or corrupt: {error}"));
        self.0.read(buffer).map_err(explain)
    }
}
