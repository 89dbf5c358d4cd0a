//! The thread that writes members in order, wherever they were deflated.

use std::io::{self, Write};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use crate::engine::gpu::{DeviceText, Downloader, Gpu};
use crate::engine::threads::Pool;
use crate::error::{NO_THREAD, THREAD_PANICKED};
use crate::io::output::sink::Sink;

/// How many of the GPU's buffers may be in the queue, or being written.
const DEVICE_BUFFERS: usize = 3;

#[derive(Default)]
pub struct Chunk {
    pub text: Vec<u8>,
    pub packed: Vec<u8>,
}

enum Members {
    /// Where a chunk will arrive from the pool.
    Host(Receiver<Chunk>),
    Device(Gpu, DeviceText),
}

/// A method that returns nothing has found that the thread has failed, and [`join`](Self::join) tells why.
pub struct Queue {
    members: Option<Sender<Members>>,
    /// The chunks that have been written. There are few, which bounds the memory.
    spare_chunks: Receiver<Chunk>,
    /// The same for the GPU's buffers, which are only counted.
    spare_buffers: Receiver<()>,
    outcome: Receiver<io::Result<Sink>>,
}

impl Queue {
    /// For so many `chunks` besides the one that is being filled.
    pub fn start(mut sink: Sink, chunks: usize) -> io::Result<Self> {
        let (members, queued) = unbounded();
        let ((recycle, spare_chunks), (release, spare_buffers)) = (unbounded(), unbounded());
        (0..chunks).for_each(|_| drop(recycle.send(Chunk::default())));
        (0..DEVICE_BUFFERS).for_each(|_| _ = release.send(()));
        let write_in_order = move || {
            let mut downloader = None;
            for members in queued {
                match members {
                    Members::Host(arrival) => {
                        let chunk =
                            arrival.recv().map_err(|_| io::Error::other(THREAD_PANICKED))?;
                        sink.write_all(&chunk.packed)?;
                        drop(recycle.send(chunk));
                    }
                    Members::Device(gpu, members) => {
                        let own = downloader.take().map_or_else(|| Downloader::new(&gpu), Ok);
                        downloader
                            .insert(own.map_err(io::Error::other)?)
                            .copy(members, &mut sink)?;
                        _ = release.send(());
                    }
                }
            }
            Ok(sink)
        };
        let (report, outcome) = bounded(1);
        let writer = thread::Builder::new().name("bgzf".into());
        let writer = writer.spawn(move || drop(report.send(write_in_order())));
        writer.map_err(|_| io::Error::other(NO_THREAD))?;
        Ok(Self { members: Some(members), spare_chunks, spare_buffers, outcome })
    }

    /// Gives a chunk its place in the output, and returns where to send it once it is deflated.
    pub fn expect_chunk(&self) -> Sender<Chunk> {
        let (done, arrival) = bounded(1);
        drop(self.members.as_ref().map(|members| members.send(Members::Host(arrival))));
        done
    }

    pub fn spare_chunk(&self, pool: &Pool) -> Option<Chunk> {
        pool.wait(&self.spare_chunks)
    }

    pub fn add_from_device(&self, pool: &Pool, gpu: &Gpu, members: DeviceText) -> Option<()> {
        pool.wait(&self.spare_buffers)?;
        self.members.as_ref()?.send(Members::Device(gpu.clone(), members)).ok()
    }

    pub fn join(&mut self, pool: &Pool) -> io::Result<Sink> {
        self.members.take().ok_or(io::ErrorKind::BrokenPipe)?;
        pool.wait(&self.outcome).ok_or_else(|| io::Error::other(THREAD_PANICKED))?
    }
}
