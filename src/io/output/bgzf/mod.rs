//! Writes BGZF, which is gzip that compresses in parallel.
//!
//! The text is cut into chunks at fixed offsets, and each is compressed alone. So the bytes depend
//! neither on the threads nor on how the text arrives.

mod blocks;
mod huffman;
mod matches;
mod quick;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::mem;
use std::num::NonZero;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, bounded};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::sink::Sink;
use crate::error::{NO_THREAD, THREAD_PANICKED};
use blocks::END_MARKER;

/// Enough blocks that choosing how to deflate them costs a tenth of doing it.
const CHUNK_BYTES: usize = 32 * blocks::TEXT_BYTES;

/// Dropped before [`finish`](Self::finish), it writes no end marker.
pub struct BgzfWriter {
    filling: Chunk,
    /// Whether the text is FASTQ, whose blocks need our stamp for a cut between them to show.
    is_stamped: Option<bool>,
    deflaters: ThreadPool,
    /// Where each chunk will arrive, in order.
    queue: Option<Sender<Receiver<Chunk>>>,
    /// The chunks that have been written. There are few, which bounds the memory.
    spare: Receiver<Chunk>,
    writer: Option<JoinHandle<io::Result<Sink>>>,
}

#[derive(Default)]
struct Chunk {
    text: Vec<u8>,
    packed: Vec<u8>,
}

impl BgzfWriter {
    pub fn new(mut sink: Sink, threads: NonZero<usize>) -> io::Result<Self> {
        let chunks = threads.get() + 2;
        let ((queue, arrivals), (recycle, spare)) = (bounded(chunks), bounded(chunks));
        (1..chunks).for_each(|_| drop(recycle.send(Chunk::default())));
        let write_in_order = move || {
            for arrival in arrivals.iter().map(|arrival: Receiver<Chunk>| arrival.recv()) {
                let chunk = arrival.map_err(|_| io::Error::other(THREAD_PANICKED))?;
                sink.write_all(&chunk.packed)?;
                drop(recycle.send(chunk));
            }
            Ok(sink)
        };
        let deflaters = ThreadPoolBuilder::new().num_threads(threads.get()).build();
        let deflaters = deflaters.map_err(|_| io::Error::other(NO_THREAD))?;
        let writer = thread::Builder::new().name("bgzf".into()).spawn(write_in_order);
        let writer = Some(writer.map_err(|_| io::Error::other(NO_THREAD))?);
        Ok(Self {
            filling: Chunk::default(),
            is_stamped: None,
            deflaters,
            queue: Some(queue),
            spare,
            writer,
        })
    }

    /// Writes the rest, and the end marker.
    pub fn finish(mut self) -> io::Result<Sink> {
        self.send();
        let mut sink = self.join()?;
        sink.write_all(&END_MARKER)?;
        Ok(sink)
    }

    fn send(&mut self) {
        let (mut chunk, (done, arrival)) = (mem::take(&mut self.filling), bounded(1));
        let is_stamped = *self.is_stamped.get_or_insert(chunk.text.starts_with(b"@"));
        self.deflaters.spawn(move || {
            blocks::compress(&chunk.text, is_stamped, &mut chunk.packed);
            chunk.text.clear();
            drop(done.send(chunk));
        });
        // If the writer has failed, joining it tells why.
        drop(self.queue.as_ref().map(|queue| queue.send(arrival)));
    }

    fn join(&mut self) -> io::Result<Sink> {
        self.queue = None;
        let writer = self.writer.take().ok_or(io::ErrorKind::BrokenPipe)?;
        writer.join().map_err(|_| io::Error::other(THREAD_PANICKED))?
    }
}

impl Write for BgzfWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.text.len() == CHUNK_BYTES {
            self.send();
            match self.spare.recv() {
                Ok(chunk) => self.filling = chunk,
                Err(_) => return self.join().map(|_| 0),
            }
        }
        let count = bytes.len().min(CHUNK_BYTES - self.filling.text.len());
        self.filling.text.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for BgzfWriter {
    fn drop(&mut self) {
        drop(self.join());
    }
}
