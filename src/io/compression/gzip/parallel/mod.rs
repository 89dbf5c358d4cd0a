//! One gzip file inflated on many threads.
//!
//! The file is dealt out in pieces. Each learns from the one before where it truly
//! starts, and tells the one after. If anything looks odd, [`GzipReader`] takes over from the start
//! of the file, so threads change no outcome.

mod bgzf;
mod block;
mod dealer;
mod piece;
mod piped;
mod stream;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::deflate::WINDOW;
use super::midstream::Decoder;
use super::{Checksum, GzipReader, Header};
use crate::engine::simd::Simd;
use crate::engine::threads;
use dealer::Dealer;
use piece::Plan;

pub use piped::PipedReader;

/// Inflating from the middle of a stream is nearly three times the work, so fewer threads can lose.
const MIN_THREADS: usize = 5;
const MIN_BGZF_THREADS: usize = 3;
const MIN_BYTES: u64 = 16 << 20;
/// With less text in a piece, the search for its first block would count.
const TEXT_BYTES: usize = 4 << 20;
/// Some fast encoders write only fixed blocks, or a single one. A file is taken for theirs if no
/// block can be found in this much of its middle.
const PROBE_BYTES: u64 = 1 << 20;

pub struct ParallelReader {
    file: Arc<File>,
    inflater: Inflater,
    delivered: u64,
}

enum Inflater {
    Parallel(Box<Dealer>),
    Serial(Box<GzipReader<'static>>),
}

impl ParallelReader {
    /// Returns nothing if one thread would do as well.
    pub fn worthwhile(
        file: &Arc<File>,
        threads: usize,
        stored_bytes: &Arc<AtomicU64>,
    ) -> io::Result<Option<Self>> {
        let (file_bytes, simd) = (file.metadata()?.len(), Simd::best());
        if threads < MIN_BGZF_THREADS || file_bytes < MIN_BYTES {
            return Ok(None);
        }
        // The share may have been worked out for a larger pool.
        let threads = threads.min(threads::count());
        let mut head = [0; 1 << 10];
        file.read_exact_at(&mut head, 0)?;
        let middle = 8 * (file_bytes / 2)..8 * (file_bytes / 2 + PROBE_BYTES);
        let has_blocks = || Decoder::new(file, file_bytes, WINDOW, simd).guess(middle).is_some();
        let can_be_divided = |header: &Header| match header.block_bytes {
            Some(_) => threads >= MIN_BGZF_THREADS,
            None => threads >= MIN_THREADS && has_blocks(),
        };
        let Some(header) = Header::of(&head).filter(can_be_divided) else { return Ok(None) };
        let plan = Plan { file_bytes, threads, text_bytes: TEXT_BYTES, simd };
        Ok(Some(Self::new(file, Dealer::start(file, &header, plan, stored_bytes))))
    }

    fn new(file: &Arc<File>, dealer: Dealer) -> Self {
        Self { file: Arc::clone(file), inflater: Inflater::Parallel(dealer.into()), delivered: 0 }
    }

    /// Starts again on one thread, and skips the text that was delivered if it finds the same.
    fn go_serial(&mut self, unchecked: &Checksum) -> io::Result<()> {
        self.file.rewind()?;
        let mut reader = GzipReader::new(BufReader::with_capacity(1 << 20, Arc::clone(&self.file)));
        let mut again = Checksum::default();
        io::copy(&mut reader.by_ref().take(self.delivered - unchecked.text_len), &mut io::sink())?;
        io::copy(&mut reader.by_ref().take(unchecked.text_len), &mut again)?;
        if again.due_trailer() != unchecked.due_trailer() {
            return Err(io::Error::other("the gzip data changed while it was read"));
        }
        self.inflater = Inflater::Serial(reader.into());
        Ok(())
    }
}

impl Read for ParallelReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let unchecked = match &mut self.inflater {
            Inflater::Serial(reader) => return reader.read(buffer),
            Inflater::Parallel(dealer) => match dealer.text() {
                Some(text) => {
                    return text.read(buffer).inspect(|&count| self.delivered += count as u64);
                }
                None => dealer.unchecked.clone(),
            },
        };
        self.go_serial(&unchecked)?;
        self.read(buffer)
    }
}
