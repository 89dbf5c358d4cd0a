//! A named pipe, opened and written by a thread of its own.
//!
//! One program may read several of a run's outputs: it opens them in any order, and may take mates
//! a pair at a time. A run that waited on one pipe while its reader waited on another would never end.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Sender, bounded};

use super::label::name_in;

const CHUNK_BYTES: usize = 64 << 10;
/// How far a pipe may fall behind. zstd keeps some megabytes of one mate back, and the other's
/// reads may be several times as long.
const CHUNKS: usize = 1024;

pub struct Relay {
    chunks: Sender<Vec<u8>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Relay {
    /// Tells `ended` once the pipe has failed, or has taken all that came before this was dropped.
    pub fn start(path: &Path, ended: Sender<io::Result<()>>) -> io::Result<Self> {
        let ((chunks, queue), path) = (bounded::<Vec<u8>>(CHUNKS), path.to_owned());
        let relay = move || {
            let pipe = File::options().append(true).open(&path);
            let outcome =
                pipe.and_then(|mut pipe| queue.iter().try_for_each(|chunk| pipe.write_all(&chunk)));
            drop(ended.send(outcome.as_ref().map_err(|error| name_in(error, &path)).copied()));
            outcome
        };
        Ok(Self { chunks, thread: Some(thread::Builder::new().name("relay".into()).spawn(relay)?) })
    }
}

impl Write for Relay {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        if self.chunks.send(chunk.into()).is_ok() {
            return Ok(chunk.len());
        }
        let failure = self.thread.take().and_then(|thread| thread.join().ok()?.err());
        Err(failure.unwrap_or(io::ErrorKind::BrokenPipe.into()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
