//! Moving a long gzip stream from the host to the GPU, once that is open.
//!
//! Every stream starts on the host, so a look at its head costs little, and no time is lost while
//! CUDA starts. The device begins again from the first byte, and passes over the text that has been read.

use std::fmt;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::reader::DeviceReader;
use super::rounds::{Rounds, Size, Stored};
use crate::engine::gpu::{Gpu, unless_out_of_memory};
use crate::engine::pipeline::{Backend, Engine};

/// A reader that has taken no more than this may only be looking at the head.
const HEAD_BYTES: u64 = 1 << 20;
/// More streams than this are left to the host, whose workers would otherwise be idle.
const MAX_STREAMS: usize = 4;
/// What is left of the device for a run's batches, and for deflating its output.
const BATCH_BYTES: u64 = 3 << 29;

/// The terms on which the gzip files of a run move to the GPU. Clones share its room.
#[derive(Clone)]
pub struct Handover(Arc<Terms>);

struct Terms {
    engine: Engine,
    size: Size,
    min_file_bytes: u64,
    reserved_bytes: u64,
    /// Known once the GPU is open.
    max_streams: OnceLock<usize>,
    /// Each stream on the device has a clone.
    streams: Arc<()>,
}

impl Handover {
    /// The host is through a smaller file before the device has been set up for it.
    pub const MIN_FILE_BYTES: u64 = 8 << 20;

    /// For a run that will upload so many bytes besides its batches. There is none without a chance
    /// of a GPU.
    pub fn new(engine: &Engine, upload_bytes: u64) -> Option<Self> {
        let reserved_bytes = upload_bytes + BATCH_BYTES;
        let handover =
            || Self::with_sizes(engine, reserved_bytes, Size::USUAL, Self::MIN_FILE_BYTES);
        (engine.backend() != Backend::Cpu).then(handover)
    }

    /// For files of any size, in rounds of so many `stored_bytes`.
    #[cfg(test)]
    pub fn in_rounds_of(engine: &Engine, stored_bytes: usize) -> Self {
        Self::with_sizes(engine, 0, Size { stored_bytes, text_bytes: 6 * stored_bytes }, 0)
    }

    fn with_sizes(engine: &Engine, reserved_bytes: u64, size: Size, min_file_bytes: u64) -> Self {
        let (engine, (max_streams, streams)) = (engine.clone(), Default::default());
        Self(Arc::new(Terms { engine, size, min_file_bytes, reserved_bytes, max_streams, streams }))
    }

    pub fn min_file_bytes(&self) -> u64 {
        self.0.min_file_bytes
    }

    /// A share of `gpu` for one more stream, if it has room.
    fn admit(&self, gpu: &Gpu) -> Option<Arc<()>> {
        let Terms { size, reserved_bytes, max_streams, streams, .. } = &*self.0;
        let room = || gpu.free_bytes().unwrap_or(0).saturating_sub(*reserved_bytes as usize);
        let max_streams =
            *max_streams.get_or_init(|| MAX_STREAMS.min(room() / size.device_bytes()));
        Some(Arc::clone(streams)).filter(|share| Arc::strong_count(share) <= 1 + max_streams)
    }
}

impl fmt::Debug for Handover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Handover")
    }
}

/// Gives the stored bytes from the first on, once the host's reader has been dropped.
pub type Replay = Box<dyn FnOnce() -> Box<dyn Stored> + Send>;

pub struct HandoverReader {
    handover: Handover,
    inflater: Inflater,
    delivered: u64,
}

enum Inflater {
    /// It has no replay once the device has turned it down.
    Host(Box<dyn Read + Send>, Option<Replay>),
    Device(Box<DeviceReader>, #[expect(dead_code, reason = "it is counted")] Arc<()>),
}

impl HandoverReader {
    pub fn new(handover: &Handover, host: Box<dyn Read + Send>, replay: Replay) -> Self {
        Self {
            handover: handover.clone(),
            inflater: Inflater::Host(host, Some(replay)),
            delivered: 0,
        }
    }

    /// Moves to the device, if it is open and has room, and goes back by so many `unread` bytes.
    /// Returns whether it has.
    pub fn hand_over(&mut self, unread: usize) -> Result<bool> {
        let (Inflater::Host(host, replay), [gpu, ..]) =
            (&mut self.inflater, self.handover.0.engine.open_gpus())
        else {
            return Ok(false);
        };
        let Some(replay) = replay.take() else { return Ok(false) };
        let Some(share) = self.handover.admit(gpu) else { return Ok(false) };
        let Some(rounds) = unless_out_of_memory(Rounds::new(gpu, self.handover.0.size))? else {
            return Ok(false);
        };
        *host = Box::new(io::empty());
        let mut reader = DeviceReader::start(gpu, rounds.reading(replay()))?;
        reader.skip(self.delivered - unread as u64)?;
        self.inflater = Inflater::Device(reader.into(), share);
        Ok(true)
    }

    pub fn on_device(&mut self) -> Option<&mut DeviceReader> {
        match &mut self.inflater {
            Inflater::Host(..) => None,
            Inflater::Device(reader, _) => Some(reader),
        }
    }
}

impl Read for HandoverReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.delivered > HEAD_BYTES {
            self.hand_over(0).map_err(io::Error::other)?;
        }
        match &mut self.inflater {
            Inflater::Host(host, _) => {
                host.read(buffer).inspect(|&count| self.delivered += count as u64)
            }
            Inflater::Device(reader, _) => reader.read(buffer),
        }
    }
}
