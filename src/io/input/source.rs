//! Where the text of an input comes from, and which reader a compressed one gets.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::replay::{FileReplay, RecordedPipe};
use super::windows::Windows;
use crate::io::compression::cuda::{HandoverReader, Replay};
use crate::io::compression::gzip::{self, GzipReader, ParallelReader, PipedReader};

/// Small enough to stay in a core's own cache between the read and the parser.
pub const BUFFER_BYTES: usize = 128 << 10;
/// What `zstd --long=31` needs.
const ZSTD_WINDOW_LOG: u32 = 31;

type Stream = Box<dyn Read + Send>;

pub enum Source {
    Stream(Stream),
    /// It may move to a GPU.
    Gzip {
        reader: Box<HandoverReader>,
        /// Whether several threads inflate it until then.
        is_divided: bool,
    },
    Mapped(Windows),
}

impl Source {
    pub fn stream(&mut self) -> Option<&mut dyn Read> {
        match self {
            Self::Stream(stream) => Some(stream),
            Self::Gzip { reader, .. } => Some(reader),
            Self::Mapped(_) => None,
        }
    }
}

pub fn is_compressed(head: &[u8]) -> bool {
    // The last is a skippable zstd frame, with which pzstd begins.
    matches!(
        head,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
    )
}

/// An input whose `head` has been read, and [is compressed](is_compressed).
pub struct Compressed<'a> {
    pub head: Vec<u8>,
    pub rest: Stream,
    /// With its length, if the input is a whole regular file.
    pub file: Option<(&'a Arc<File>, u64)>,
    pub stored_bytes: &'a Arc<AtomicU64>,
}

impl Compressed<'_> {
    /// Its text, from so many `threads`.
    pub fn source(self, threads: usize) -> io::Result<Source> {
        let Self { head, rest, file, stored_bytes } = self;
        let (is_gzip, is_bgzf) =
            (head.starts_with(&gzip::MAGIC), PipedReader::is_worthwhile(&head, threads));
        let whole: Stream = Box::new(Cursor::new(head).chain(rest));
        let buffered = |stored: Stream| BufReader::with_capacity(BUFFER_BYTES, stored);
        if !is_gzip {
            let mut decoder = zstd::Decoder::with_buffer(buffered(whole))?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            return Ok(Source::Stream(Box::new(ZstdReader(decoder))));
        }
        let (stored, replay): (Stream, Box<dyn Replay>) = match file {
            Some((file, len)) => (whole, Box::new(FileReplay::new(file, len, stored_bytes))),
            None => {
                let pipe = RecordedPipe::new(whole);
                (Box::new(pipe.clone()), Box::new(pipe))
            }
        };
        let parallel =
            file.map(|(file, _)| ParallelReader::worthwhile(file, threads, stored_bytes));
        let (host, is_divided): (Stream, _) = match parallel.transpose()? {
            Some(Some(reader)) => (Box::new(reader), true),
            None if is_bgzf => (Box::new(PipedReader::new(buffered(stored), threads)), true),
            _ => (Box::new(GzipReader::new(buffered(stored))), false),
        };
        Ok(Source::Gzip { reader: HandoverReader::new(host, replay).into(), is_divided })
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
