//! Handing whole gzip files to the GPU, while the workers inflate the others.
//!
//! The device needs dozens of files at once and some hundredths of a second for them, which would stall the
//! pipeline's streams. So it has *lanes* of its own. A worker offers each suitable file that it comes
//! to. If a lane is gathering a batch, the output gets a promise, and otherwise the worker reads the
//! file itself. That shares the work by speed.

mod lanes;
#[cfg(test)]
mod tests;

use std::mem;
use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::collect::Method;
use super::cuda::GzipSketcher;
use super::part::{Entry, Part, Promise};
use super::{CudaSketcher, Sketch};
use crate::engine::gpu::{Gpu, OutOfMemory};
use crate::engine::threads::{self, Pool};
use crate::error::NO_THREAD;
use crate::io::compression::cuda::MAX_FILE_BYTES;
use crate::io::samples::paths::InputFile;

pub use lanes::{LANES, gpu_queues, is_small_gzip_fasta};

const MAX_BATCH_BYTES: usize = 48 << 20;
const MAX_THREADS_BESIDE_CARRYING_LANES: usize = 6;
const MAX_BATCH_REGISTERS: usize = 1 << 22;
/// A lane needs about 24 bytes of device memory for each of its batch, and all may take half of it.
const FREE_BYTES_PER_BATCH_BYTE: usize = 24 * LANES * 2;
/// The workers would be through less than this many of the pipeline's batches before a lane was.
const MIN_BATCHES: u64 = 16;
/// A batch is closed when no file has been offered for this long.
const PATIENCE: Duration = Duration::from_millis(20);
/// Offers that can wait for a lane, so that none is turned down while the lane takes another.
const WAITING_OFFERS: usize = 32;

/// The job, as its lanes see it.
pub(super) trait LaneWork<M: Method>: Send + Sync {
    fn file(&self, part: &Part<M>) -> &InputFile;

    /// Whether sketches are to carry their sequence.
    fn carries(&self) -> bool;

    /// The entries of a file that was offered: of its sketch or, if the GPU gave it back, read on this thread.
    fn entries_of(&self, part: Part<M>, sketch: Option<Sketch>) -> Result<Vec<Entry<M::Outcome>>>;
}

struct Offer<M: Method> {
    part: Part<M>,
    entries: Sender<Result<Vec<Entry<M::Outcome>>>>,
}

pub(super) struct Offload<M: Method> {
    shared: Arc<Shared<M>>,
    lanes: Mutex<Vec<JoinHandle<()>>>,
}

struct Shared<M: Method> {
    job: Weak<dyn LaneWork<M>>,
    /// Until no more files are wanted.
    offers: Mutex<Option<Sender<Offer<M>>>>,
    /// Held by the lane that is gathering, or each would get a few files.
    gathered: Mutex<Receiver<Offer<M>>>,
    /// The files that the device has sketched.
    files: AtomicU64,
}

/// Whether lanes are faster than so many `threads` alone. Where sketches carry their sequence, the
/// workers' output soon fills the backlog behind a lane's promise, and they have to wait for it.
pub fn lanes_pay(carries: bool, threads: NonZero<usize>) -> bool {
    !carries || threads.get() <= MAX_THREADS_BESIDE_CARRYING_LANES
}

/// What the lanes take in before any of it comes back, given the `bytes` of the files that suit them.
/// It is 0 if those are too few.
pub fn bytes_in_flight(bytes: u64, batch_letters: usize) -> u64 {
    match bytes >= MIN_BATCHES * batch_letters as u64 {
        true => bytes.min((LANES * MAX_BATCH_BYTES) as u64),
        false => 0,
    }
}

impl<M: Method> Offload<M> {
    pub fn new(job: Weak<impl LaneWork<M> + 'static>) -> Self {
        let (offers, gathered) = bounded(WAITING_OFFERS);
        let shared =
            Shared { job, offers: Some(offers).into(), gathered: gathered.into(), files: 0.into() };
        Self { shared: shared.into(), lanes: Mutex::default() }
    }

    /// Starts a lane for each of `sketchers`, whose sketches have this many `buckets`.
    pub fn start_lanes(
        &self,
        gpu: &Gpu,
        sketchers: Vec<CudaSketcher>,
        buckets: usize,
    ) -> Result<()> {
        let batch_bytes = MAX_BATCH_BYTES.min(gpu.free_bytes()? / FREE_BYTES_PER_BATCH_BYTE);
        if batch_bytes < 2 * MAX_FILE_BYTES {
            return Ok(());
        }
        for sketcher in sketchers {
            let sketcher = GzipSketcher::new(gpu, sketcher, batch_bytes)?;
            let lane = Lane { shared: Arc::clone(&self.shared), sketcher, batch_bytes, buckets };
            let (builder, pool) = (thread::Builder::new().name("lane".into()), Pool::current());
            let thread = builder.spawn(move || pool.enter(|| lane.serve())).context(NO_THREAD)?;
            self.lanes.lock().push(thread);
        }
        Ok(())
    }

    /// Gives `part` to a lane, or back.
    pub fn offer(
        &self,
        part: Part<M>,
        suits_lanes: impl FnOnce() -> bool,
    ) -> Result<Promise<M::Outcome>, Part<M>> {
        let is_untouched = part.content.is_none() && part.section.is_none();
        if self.lanes.lock().is_empty() || !is_untouched || !suits_lanes() {
            return Err(part);
        }
        let Some(offers) = &*self.shared.offers.lock() else { return Err(part) };
        let (entries, promise) = bounded(1);
        let offered = offers.try_send(Offer { part, entries });
        offered.map(|()| promise).map_err(|refused| refused.into_inner().part)
    }

    /// Waits for the lanes to end, and returns how many files the device has sketched.
    pub fn close(&self) -> u64 {
        self.shared.offers.lock().take();
        let lanes = mem::take(&mut *self.lanes.lock());
        // A lane's panic has reached the output as a broken promise.
        lanes.into_iter().for_each(|lane| drop(lane.join()));
        self.shared.files.load(Relaxed)
    }
}

impl<M: Method> Drop for Offload<M> {
    /// Ends the lanes that were started after [`close`](Self::close), or without it.
    fn drop(&mut self) {
        self.shared.offers.lock().take();
    }
}

struct Lane<M: Method> {
    shared: Arc<Shared<M>>,
    sketcher: GzipSketcher,
    batch_bytes: usize,
    buckets: usize,
}

impl<M: Method> Lane<M> {
    fn serve(mut self) {
        while let Some(batch) = self.gather()
            && let Some(job) = self.shared.job.upgrade()
        {
            let files = Vec::from_iter(batch.iter().map(|offer| job.file(&offer.part)));
            let sketches = match self.sketcher.sketch(&files, job.carries()) {
                Ok(sketches) => sketches,
                Err(error) if error.is::<OutOfMemory>() => vec![None; batch.len()],
                Err(error) => {
                    batch
                        .iter()
                        .for_each(|offer| drop(offer.entries.send(Err(anyhow!("{error:#}")))));
                    continue;
                }
            };
            let taken = sketches.iter().flatten().count();
            self.shared.files.fetch_add(taken as u64, Relaxed);
            // Files that come back have cost the time twice, and the next are likely to be alike.
            if 2 * taken < batch.len() && batch.len() > WAITING_OFFERS {
                self.shared.offers.lock().take();
            }
            let keep = |(Offer { part, entries }, sketch)| {
                drop(entries.send(job.entries_of(part, sketch)))
            };
            match taken == batch.len() {
                true => batch.into_iter().zip(sketches).for_each(keep),
                false => threads::install(|| batch.into_par_iter().zip(sketches).for_each(keep)),
            }
        }
    }

    /// Waits for a batch of offers. There is none once they have ended.
    fn gather(&self) -> Option<Vec<Offer<M>>> {
        let offers = self.shared.gathered.lock();
        let (mut next, job) = (Some(offers.recv().ok()?), self.shared.job.upgrade()?);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(offer) = next {
            bytes += job.file(&offer.part).size.unwrap_or(0) as usize;
            batch.push(offer);
            let has_room = bytes + MAX_FILE_BYTES <= self.batch_bytes
                && batch.len() * self.buckets < MAX_BATCH_REGISTERS;
            next = has_room.then(|| offers.recv_timeout(PATIENCE).ok()).flatten();
        }
        Some(batch)
    }
}
