//! Writes BGZF, which is gzip that compresses in parallel.
//!
//! The text is cut into chunks at fixed offsets, and each is compressed alone. So the bytes depend
//! neither on the threads nor on how the text arrives. The pool deflates the chunks, and a thread
//! that does nothing else writes them in order.

mod blocks;
mod huffman;
mod matches;
mod quick;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::mem;
use std::num::NonZero;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::sink::Sink;
use crate::engine::threads::{Pool, Priority};
use crate::error::{NO_THREAD, THREAD_PANICKED};
use blocks::{Content, END_MARKER};

/// Enough blocks that choosing how to deflate them costs a tenth of doing it.
const CHUNK_BYTES: usize = 32 * blocks::TEXT_BYTES;

/// If it is dropped before [`finish`](Self::finish), it writes no end marker.
pub struct BgzfWriter {
    filling: Chunk,
    content: Option<Content>,
    threads: NonZero<usize>,
    /// The engine's or, for text that is written outside any, one of its own with `threads`.
    pool: Option<Pool>,
    /// Where each chunk will arrive, in order.
    queue: Option<Sender<Receiver<Chunk>>>,
    /// The chunks that have been written. There are few, which bounds the memory.
    spare: Receiver<Chunk>,
    /// What the writing thread ends with.
    outcome: Receiver<io::Result<Sink>>,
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
        let (report, outcome) = bounded(1);
        let writer = thread::Builder::new().name("bgzf".into());
        let writer = writer.spawn(move || drop(report.send(write_in_order())));
        writer.map_err(|_| io::Error::other(NO_THREAD))?;
        let (filling, queue) = (Chunk::default(), Some(queue));
        Ok(Self { filling, content: None, threads, pool: None, queue, spare, outcome })
    }

    /// Writes the rest, and the end marker.
    pub fn finish(mut self) -> io::Result<Sink> {
        // This thread has nothing else to do, and a short output then needs no pool.
        self.queue_chunk()();
        let mut sink = self.join()?;
        sink.write_all(&END_MARKER)?;
        Ok(sink)
    }

    /// Gives the chunk that was being filled its place in the output, and returns the task that
    /// deflates it.
    fn queue_chunk(&mut self) -> impl FnOnce() + use<> {
        let (mut chunk, (done, arrival)) = (mem::take(&mut self.filling), bounded(1));
        let content = *self.content.get_or_insert(Content::of(&chunk.text));
        // If the writer has failed, joining it tells why.
        drop(self.queue.as_ref().map(|queue| queue.send(arrival)));
        move || {
            blocks::compress(&chunk.text, content, &mut chunk.packed);
            chunk.text.clear();
            drop(done.send(chunk));
        }
    }

    fn pool(&mut self) -> io::Result<&Pool> {
        let pool = Pool::entered().or(self.pool.take()).map_or_else(|| Pool::new(self.threads), Ok);
        Ok(self.pool.insert(pool.map_err(|_| io::Error::other(NO_THREAD))?))
    }

    fn join(&mut self) -> io::Result<Sink> {
        self.queue.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let pool = self.pool.clone().unwrap_or_else(Pool::current);
        pool.wait(&self.outcome).ok_or_else(|| io::Error::other(THREAD_PANICKED))?
    }
}

impl Write for BgzfWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.text.len() == CHUNK_BYTES {
            let pool = self.pool()?.clone();
            pool.spawn(Priority::Piece, self.queue_chunk());
            match pool.wait(&self.spare) {
                Some(chunk) => self.filling = chunk,
                None => return self.join().map(|_| 0),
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
