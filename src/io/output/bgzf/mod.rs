//! Writes BGZF, which is gzip that compresses in parallel.
//!
//! The text is cut into chunks at fixed offsets, and each is compressed alone. So the bytes depend
//! neither on the threads nor on how the text arrives. The pool or a GPU deflates the chunks, and a
//! thread that does nothing else writes them in order.

mod blocks;
mod cuda;
mod huffman;
mod matches;
mod queue;
mod quick;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::mem;
use std::num::NonZero;
use std::sync::Arc;

use anyhow::Result;

use super::sink::Sink;
use crate::engine::gpu::{DeviceBuffer, DeviceText, Gpu, lend, unless_out_of_memory};
use crate::engine::threads::{Pool, Priority};
use crate::error::NO_THREAD;
use blocks::{END_MARKER, Method, Trials};
use cuda::Deflated;
use queue::{Chunk, Queue};

pub use blocks::{CHUNK_BYTES, Content};
pub use cuda::CudaDeflater;

/// The host's chunks go to a GPU this many at a time, each block of which keeps a warp busy.
const UPLOADED_CHUNKS: usize = 32;

/// If it is dropped before [`finish`](Self::finish), it writes no end marker.
pub struct BgzfWriter {
    filling: Chunk,
    trials: Trials,
    threads: NonZero<usize>,
    /// The engine's or, for text that is written outside any, one of its own with `threads`.
    pool: Option<Pool>,
    queue: Queue,
    device: Option<Device>,
}

struct Device {
    gpu: Gpu,
    deflater: CudaDeflater,
    /// The host's chunks that come before the one that is being filled, and how to deflate each.
    uploaded: Option<(DeviceBuffer<u8>, Vec<Method>)>,
}

impl BgzfWriter {
    pub fn new(sink: Sink, threads: NonZero<usize>) -> io::Result<Self> {
        let (queue, (filling, trials)) =
            (Queue::start(sink, threads.get() + 1)?, Default::default());
        Ok(Self { filling, trials, threads, pool: None, queue, device: None })
    }

    /// From now on `gpu` deflates what it can, if it has room.
    pub fn use_gpu(&mut self, gpu: &Gpu) {
        self.device = self.device.take().or_else(|| {
            Some(Device {
                gpu: gpu.clone(),
                deflater: CudaDeflater::new(gpu).ok()?,
                uploaded: None,
            })
        });
    }

    /// Writes text that is on `gpu`. Only the chunks that it begins or ends in come to the host.
    pub fn write_from(&mut self, gpu: &Gpu, mut text: DeviceText) -> io::Result<()> {
        self.use_gpu(gpu);
        self.deflate_uploaded()?;
        self.append(&text.take(CHUNK_BYTES - self.filling.text.len()))?;
        if text.is_empty() {
            return Ok(());
        }
        let method = self.trials.next(&self.filling.text);
        self.deflate_on_host(method)?;

        let chunks = text.take(text.len() / CHUNK_BYTES * CHUNK_BYTES);
        let (mut rest, mut methods) = (chunks.clone(), Vec::new());
        while !rest.is_empty() {
            self.append(&rest.take(CHUNK_BYTES).take(self.trials.wanted_bytes()))?;
            methods.push(self.trials.next(&self.filling.text));
            self.filling.text.clear();
        }
        self.deflate_on_device(chunks, &methods)?;
        self.append(&text)
    }

    /// Writes the rest, and the end marker.
    pub fn finish(mut self) -> io::Result<Sink> {
        self.deflate_uploaded()?;
        // This thread has nothing else to do, and a short output then needs no pool.
        let method = self.trials.next(&self.filling.text);
        self.queue_chunk(method)();
        let mut sink = self.join()?;
        sink.write_all(&END_MARKER)?;
        Ok(sink)
    }

    /// Adds text from the device to the chunk that is being filled.
    fn append(&mut self, text: &DeviceText) -> io::Result<()> {
        text.append_to(&mut self.filling.text).map_err(io::Error::other)
    }

    /// Gives the chunk that was being filled its place in the output, and returns the task that
    /// deflates it.
    fn queue_chunk(&mut self, method: Method) -> impl FnOnce() + use<> {
        let (mut chunk, done) = (mem::take(&mut self.filling), self.queue.expect_chunk());
        move || {
            blocks::compress(&chunk.text, method, &mut chunk.packed);
            chunk.text.clear();
            drop(done.send(chunk));
        }
    }

    /// Hands the chunk that was being filled to the pool.
    fn deflate_on_host(&mut self, method: Method) -> io::Result<()> {
        let pool = self.pool()?;
        pool.spawn(Priority::Piece, self.queue_chunk(method));
        self.filling = self.queue.spare_chunk(&pool).ok_or_else(|| self.failure())?;
        Ok(())
    }

    /// Deflates whole `chunks`, each by its method. Nothing may be in the chunk that is being filled.
    fn deflate_on_device(&mut self, mut chunks: DeviceText, methods: &[Method]) -> io::Result<()> {
        let (pool, quick) = (self.pool()?, methods.iter().find(|method| method.is_quick()));
        let deflated = self.device.as_mut().zip(quick).map(|(device, method)| {
            Ok((device.gpu.clone(), device.deflater.deflate(&chunks, method.content)?))
        });
        let deflated =
            unless_out_of_memory(deflated.transpose()).map_err(io::Error::other)?.flatten();
        let is_done = |chunk: usize| {
            deflated.as_ref().is_some_and(|(_, all)| methods[chunk].accepts(all.chunks[chunk].1))
        };
        let numbers = Vec::from_iter(0..methods.len());
        for alike in numbers.chunk_by(|&own, &next| is_done(own) && is_done(next)) {
            let (first, last) = (alike[0], alike[alike.len() - 1]);
            let text = chunks.take(alike.len() * CHUNK_BYTES);
            match deflated.as_ref().filter(|_| is_done(first)) {
                Some((gpu, Deflated { members, chunks })) => {
                    let range = chunks[first].0.start..chunks[last].0.end;
                    let members = DeviceText { buffer: Arc::clone(members), range };
                    self.queue
                        .add_from_device(&pool, gpu, members)
                        .ok_or_else(|| self.failure())?;
                }
                None => {
                    self.append(&text)?;
                    self.deflate_on_host(methods[first])?;
                }
            }
        }
        Ok(())
    }

    /// Passes on the chunk that is being filled, which is full.
    fn end_chunk(&mut self) -> io::Result<()> {
        let method = self.trials.next(&self.filling.text);
        let device = self.device.as_mut().filter(|_| method.is_quick());
        let uploaded = device.map(|device| device.upload(&self.filling.text, method)).transpose();
        let Some(count) = unless_out_of_memory(uploaded).map_err(io::Error::other)?.flatten()
        else {
            self.deflate_uploaded()?;
            return self.deflate_on_host(method);
        };
        self.filling.text.clear();
        if count == UPLOADED_CHUNKS { self.deflate_uploaded() } else { Ok(()) }
    }

    fn deflate_uploaded(&mut self) -> io::Result<()> {
        let uploaded = self.device.as_mut().and_then(|device| device.uploaded.take());
        let Some((buffer, methods)) = uploaded else { return Ok(()) };
        let chunks = DeviceText { buffer: Arc::new(buffer), range: 0..methods.len() * CHUNK_BYTES };
        let later = mem::take(&mut self.filling.text);
        self.deflate_on_device(chunks, &methods)?;
        self.filling.text = later;
        Ok(())
    }

    fn pool(&mut self) -> io::Result<Pool> {
        let pool = Pool::entered().or(self.pool.take()).map_or_else(|| Pool::new(self.threads), Ok);
        Ok(self.pool.insert(pool.map_err(|_| io::Error::other(NO_THREAD))?).clone())
    }

    /// Why the writing thread has ended early.
    fn failure(&mut self) -> io::Error {
        self.join().err().unwrap_or(io::ErrorKind::BrokenPipe.into())
    }

    fn join(&mut self) -> io::Result<Sink> {
        self.queue.join(&self.pool.clone().unwrap_or_else(Pool::current))
    }
}

impl Device {
    /// Returns how many chunks have been uploaded, with this one.
    fn upload(&mut self, chunk: &[u8], method: Method) -> Result<usize> {
        let (stream, bytes) = (self.deflater.stream(), UPLOADED_CHUNKS * CHUNK_BYTES);
        let (buffer, methods) = match &mut self.uploaded {
            Some(uploaded) => uploaded,
            none => none.insert((stream.allocate(bytes + DeviceText::PADDING)?, Vec::new())),
        };
        let first = methods.len() * CHUNK_BYTES;
        lend(|loan| stream.upload_at(loan, chunk, buffer, first).and_then(|()| stream.wait()))?;
        methods.push(method);
        Ok(methods.len())
    }
}

impl Write for BgzfWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.text.len() == CHUNK_BYTES {
            self.end_chunk()?;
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
