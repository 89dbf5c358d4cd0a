//! One gzip file inflated on many threads, by rapidgzip's method.
//!
//! The library is stricter than gzip about padding, and laxer than we are about BGZF's end marker.
//! So [`GzipReader`] has the last word on whatever looks odd, and threads change no outcome.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rapidgzip_core::{Decoder, DecoderReader, ReadAt};

use super::{GzipReader, HEADER_BYTES, is_bgzf};

/// Inflating from the middle of a stream is several times the work, so fewer threads gain nothing.
const LEAST_THREADS: usize = 4;
/// The library does not divide a smaller file.
const LEAST_BYTES: u64 = 16 << 20;
/// The end marker's empty deflate block, checksum and length.
const BGZF_END: [u8; 10] = [3, 0, 0, 0, 0, 0, 0, 0, 0, 0];

pub struct ParallelReader {
    file: Arc<File>,
    inflater: Inflater,
    delivered: u64,
}

enum Inflater {
    Parallel(Box<DecoderReader>),
    Serial(GzipReader<BufReader<Arc<File>>>),
}

/// Counts progress by the furthest byte read, since some are read twice.
struct Watched {
    file: Arc<File>,
    furthest: AtomicU64,
    stored_bytes: Arc<AtomicU64>,
}

impl ParallelReader {
    /// Returns nothing if one thread would do as well.
    pub fn worthwhile(
        file: &Arc<File>,
        threads: usize,
        stored_bytes: &Arc<AtomicU64>,
    ) -> io::Result<Option<Self>> {
        if threads < LEAST_THREADS || file.len()? < LEAST_BYTES {
            return Ok(None);
        }
        Self::new(file, threads, stored_bytes)
    }

    fn new(
        file: &Arc<File>,
        threads: usize,
        stored_bytes: &Arc<AtomicU64>,
    ) -> io::Result<Option<Self>> {
        let (mut header, mut end) = ([0; HEADER_BYTES], BGZF_END);
        file.read_exact_at(&mut header, 0)?;
        file.read_exact_at(&mut end, file.len()? - BGZF_END.len() as u64)?;
        if is_bgzf(&header) && end != BGZF_END {
            return Ok(None);
        }
        let (file, stored_bytes) = (Arc::clone(file), Arc::clone(stored_bytes));
        let watched = Watched { file: Arc::clone(&file), furthest: 0.into(), stored_bytes };
        let decoder =
            Decoder::builder().decoder_threads(threads).build().map_err(io::Error::other)?;
        let Ok(reader) = decoder.reader(watched) else { return Ok(None) };
        // Left alone, it takes seconds to find that it may use them all.
        reader.request_workers(threads).map_err(io::Error::other)?;
        Ok(Some(Self { file, inflater: Inflater::Parallel(reader.into()), delivered: 0 }))
    }
}

impl Read for ParallelReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.inflater {
            Inflater::Serial(reader) => return reader.read(buffer),
            Inflater::Parallel(reader) => {
                if let Ok(count) = reader.read(buffer) {
                    self.delivered += count as u64;
                    return Ok(count);
                }
            }
        }
        self.file.rewind()?;
        let mut reader = GzipReader::new(BufReader::with_capacity(1 << 20, Arc::clone(&self.file)));
        io::copy(&mut reader.by_ref().take(self.delivered), &mut io::sink())?;
        self.inflater = Inflater::Serial(reader);
        self.read(buffer)
    }
}

impl ReadAt for Watched {
    fn len(&self) -> io::Result<u64> {
        self.file.len()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = FileExt::read_at(&*self.file, buffer, offset)?;
        let end = offset + count as u64;
        self.stored_bytes
            .fetch_add(end.saturating_sub(self.furthest.fetch_max(end, Relaxed)), Relaxed);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::super::tests::{bgzf, gzip, inflate};
    use super::*;

    #[test]
    fn threads_change_neither_the_text_nor_the_error() {
        let text = crate::simulate::messy_letters(&mut fastrand::Rng::with_seed(2), 300_000);
        let (whole, blocks) = (gzip(&text), bgzf(&text));
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for stored in [
            [&whole[..], &blocks, &gzip(b"")].concat(),
            [&whole[..], &[0; 3], &whole, &[0; 512]].concat(),
            [&whole[..], b"more"].concat(),
            whole[..whole.len() - 1].into(),
            blocks[..blocks.len() - 28].into(),
            blocks,
            flipped,
        ] {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&stored).unwrap();
            let Some(mut reader) = ParallelReader::new(&file.into(), 4, &Arc::default()).unwrap()
            else {
                assert!(inflate(&stored, 999).unwrap_err().contains("end marker is missing"));
                continue;
            };
            let mut text = Vec::new();
            let read = reader.read_to_end(&mut text).map_err(|error| error.to_string());
            assert!(read.map(|_| text) == inflate(&stored, 999));
        }
    }
}
