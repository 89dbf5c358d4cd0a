//! Moving a long gzip stream from the host to the GPU, once that is open.
//!
//! Every stream starts on the host, so that a look at its head costs little. The device begins again
//! from the first byte, and passes over the text that has been read.

use std::fmt;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;

use super::reader::DeviceReader;
use super::rounds::{Rounds, Size, Stored};
use crate::engine::gpu::{self, Gpu, unless_out_of_memory};
use crate::engine::pipeline::{Backend, Engine};

/// A reader that has taken no more than this may only be looking at the head.
const HEAD_BYTES: u64 = 1 << 20;
/// More streams than this are left to the host, whose workers would otherwise be idle.
const MAX_STREAMS: usize = 4;
/// A pipe that gives this much sooner than one thread could inflate it is taken to be long, and worth
/// opening the GPU for. A slower one would gain nothing.
const PROBE_BYTES: usize = 64 << 20;
const PROBE_TIME: Duration = Duration::from_millis(250);
/// A file of this size has enough large rounds to pay for setting them up.
const LARGE_FILE_BYTES: u64 = 512 << 20;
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
    /// The bytes of the device that all streams may take, which are known once it is open.
    room: OnceLock<usize>,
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
        Self::with_sizes(engine, 0, Size::of(stored_bytes), 0)
    }

    fn with_sizes(engine: &Engine, reserved_bytes: u64, size: Size, min_file_bytes: u64) -> Self {
        let (engine, (room, streams)) = (engine.clone(), Default::default());
        Self(Arc::new(Terms { engine, size, min_file_bytes, reserved_bytes, room, streams }))
    }

    pub fn min_file_bytes(&self) -> u64 {
        self.0.min_file_bytes
    }

    /// If the GPU has room for one more stream: it, the size of the stream's rounds, and its share.
    /// This waits for the GPU to open.
    fn admit(&self, replay: &mut dyn Replay) -> Result<Option<(&Gpu, Size, Arc<()>)>> {
        let Terms { engine, size, min_file_bytes, reserved_bytes, room, streams } = &*self.0;
        let share = Arc::clone(streams);
        let count = Arc::strong_count(&share) - 1;
        if count > MAX_STREAMS {
            return Ok(None);
        }
        if replay.is_pipe() {
            let bytes =
                if engine.is_gpu_paid_for() { *min_file_bytes as usize } else { PROBE_BYTES };
            if !(gpu::has_driver() && replay.runs_ahead(bytes, PROBE_TIME)?) {
                return Ok(None);
            }
            engine.expect(f64::INFINITY);
        }
        // If there is none, the pipeline says why.
        let Ok(gpu) = engine.gpu() else { return Ok(None) };
        let free = || gpu.free_bytes().unwrap_or(0).saturating_sub(*reserved_bytes as usize);
        let room = *room.get_or_init(free);
        let size = match replay.file_bytes() {
            Some(LARGE_FILE_BYTES..) if room >= MAX_STREAMS * Size::LARGE.device_bytes() => {
                Size::LARGE
            }
            // One byte more finds the end.
            Some(bytes) => {
                Size { stored_bytes: size.stored_bytes.min(bytes as usize + 1), ..*size }
            }
            None => *size,
        };
        Ok((count * size.device_bytes() <= room).then_some((gpu, size, share)))
    }
}

impl fmt::Debug for Handover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Handover")
    }
}

/// The stored bytes of a stream, from the first on.
pub trait Replay: Send {
    /// The length of a file. A pipe has none.
    fn file_bytes(&self) -> Option<u64>;

    fn is_pipe(&self) -> bool {
        self.file_bytes().is_none()
    }

    /// Whether a pipe gives so many more `bytes` within this `time`. The host can still read them.
    fn runs_ahead(&mut self, _bytes: usize, _time: Duration) -> Result<bool> {
        Ok(true)
    }

    /// The host's reader must not be used again.
    fn start(self: Box<Self>) -> Box<dyn Stored>;
}

/// The text of a gzip stream, which can be offered to a GPU until more than its head has been read.
pub struct HandoverReader {
    inflater: Inflater,
    /// Gone once the stream has moved, or cannot any more.
    replay: Option<Box<dyn Replay>>,
    handover: Option<Handover>,
    /// By the host.
    delivered: u64,
}

enum Inflater {
    Host(Box<dyn Read + Send>),
    Device { reader: Box<DeviceReader>, _share: Arc<()> },
}

impl HandoverReader {
    pub fn new(host: Box<dyn Read + Send>, replay: Box<dyn Replay>) -> Self {
        Self { inflater: Inflater::Host(host), replay: Some(replay), handover: None, delivered: 0 }
    }

    pub fn offer(&mut self, handover: Option<&Handover>) {
        self.handover = handover.cloned();
    }

    /// Whether it is on offer, and the run is going to use a GPU, or would for a long pipe.
    pub fn may_hand_over(&self) -> bool {
        self.is_on_offer(Engine::is_gpu_paid_for)
    }

    /// Whether it is on offer, and either a pipe or a file whose engine `has_gpu`.
    fn is_on_offer(&self, has_gpu: impl Fn(&Engine) -> bool) -> bool {
        let offer = self.handover.as_ref().zip(self.replay.as_ref());
        offer.is_some_and(|(handover, replay)| replay.is_pipe() || has_gpu(&handover.0.engine))
    }

    /// Moves to the device, if that takes it, and goes back by so many `unread` bytes. Returns whether
    /// it has.
    pub fn hand_over(&mut self, unread: usize) -> Result<bool> {
        let Some((handover, mut replay)) = self.handover.as_ref().zip(self.replay.take()) else {
            return Ok(false);
        };
        let Some((gpu, size, _share)) = handover.admit(&mut *replay)? else { return Ok(false) };
        let Some(rounds) = unless_out_of_memory(Rounds::new(gpu, size))? else {
            return Ok(false);
        };
        let mut reader = Box::new(DeviceReader::start(gpu, rounds.reading(replay.start()))?);
        reader.skip(self.delivered - unread as u64)?;
        self.inflater = Inflater::Device { reader, _share };
        Ok(true)
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self.inflater, Inflater::Device { .. })
    }

    pub fn on_device(&mut self) -> Option<&mut DeviceReader> {
        let Inflater::Device { reader, .. } = &mut self.inflater else { return None };
        Some(reader)
    }
}

impl Read for HandoverReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A file does not wait for the GPU to open, since the host can go on meanwhile.
        let is_due = self.is_on_offer(|engine| !engine.open_gpus().is_empty());
        if self.delivered > HEAD_BYTES && (is_due || self.handover.is_none()) {
            self.hand_over(0).map_err(io::Error::other)?;
        }
        match &mut self.inflater {
            Inflater::Host(host) => {
                host.read(buffer).inspect(|&count| self.delivered += count as u64)
            }
            Inflater::Device { reader, .. } => reader.read(buffer),
        }
    }
}
