//! The GPU's side of a run: a thread that sets it up, and one that sleeps on each stream.

use std::{iter, thread};

use anyhow::{Context, Error, Result};
use crossbeam_channel::Receiver;

use super::engine::{Backend, Engine};
use super::job::{BoxedStage, Job};
use super::schedule::{Receipt, Schedule};
use crate::engine::gpu::{self, Gpu, Memory, OutOfMemory};
use crate::engine::threads::{Pool, side_by_side};
use crate::error::NO_THREAD;

/// One each to upload, compute and download, and one to cover the time it takes to wake a thread.
pub const STREAMS: usize = 4;
/// More readers than this cannot be served by one PCIe link, and need no pinned batch.
const MAX_GPU_READERS: usize = 64;

pub(super) struct Streams<'a, J: Job> {
    pub engine: &'a Engine,
    pub pool: &'a Pool,
    pub job: &'a J,
    pub schedule: &'a Schedule<J>,
    pub queue: &'a Receiver<(Receipt, J::Batch)>,
}

/// One for each reader and each stream, and some that queue while a stream's thread waits for a core.
pub(super) fn pinned_batches(engine: &Engine) -> usize {
    engine.threads().get().min(MAX_GPU_READERS) * 3 / 2 + STREAMS * engine.device_count()
}

impl<J: Job> Streams<'_, J> {
    /// Opens the GPUs, and computes the queued batches until the queue is closed.
    pub fn serve(&self) -> Result<()> {
        let gpus = match self.engine.gpus() {
            Ok(gpus) => gpus,
            Err(_) if self.is_optional() && gpu::is_absent() => {
                self.schedule.leave_gpu();
                return Ok(());
            }
            Err(error) => return self.give_up(error),
        };
        let set_up = || -> Result<_> {
            let stages =
                side_by_side(gpus, |gpu| self.pool.enter(|| self.job.cuda_stages(gpu, STREAMS)))?;
            Ok((stages, self.job.new_batch(Memory::Pinned(&gpus[0]))?))
        };
        let (stages, first_batch) = match self.engine.timed_setup(set_up) {
            Ok(ready) => ready,
            Err(error) => return self.give_up(error),
        };
        self.schedule.switch_to_gpu();
        self.schedule.add_pinned(first_batch);
        thread::scope(|scope| {
            for stage in stages.into_iter().flatten() {
                let serve = || self.schedule.guard(|| self.pool.enter(|| self.serve_stream(stage)));
                let thread = thread::Builder::new().name("stream".into());
                self.schedule
                    .guard(|| thread.spawn_scoped(scope, serve).map(drop).context(NO_THREAD));
            }
            self.schedule
                .guard(|| self.grow_pinned_pool(&gpus[0]).or_else(|error| self.give_up(error)));
        });
        Ok(())
    }

    /// Leaves the rest of the run to the CPU, if that is allowed.
    fn give_up(&self, reason: Error) -> Result<()> {
        if !self.is_optional() {
            return Err(reason);
        }
        self.engine.count(|tally| tally.gpu_refusal = Some(format!("{reason:#}")));
        self.schedule.leave_gpu();
        Ok(())
    }

    /// Pinning is slow, so the pool grows only while it is what holds the readers up.
    fn grow_pinned_pool(&self, gpu: &Gpu) -> Result<()> {
        for _ in 1..pinned_batches(self.engine) {
            if !self.schedule.wait_for_pinned_shortage() {
                break;
            }
            self.schedule.add_pinned(self.job.new_batch(Memory::Pinned(gpu))?);
        }
        Ok(())
    }

    fn serve_stream(&self, mut stage: BoxedStage<J::Batch>) -> Result<()> {
        for (receipt, mut batch) in self.queue {
            match stage.process(&mut batch) {
                Err(error) if error.is::<OutOfMemory>() => {
                    self.give_up(error)?;
                    self.close(stage)?;
                    return self.drain_on_cpu((receipt, batch));
                }
                outcome => self.hand_back(receipt, batch, outcome),
            }
            self.engine.count(|tally| tally.cuda_batches += 1);
        }
        self.close(stage)
    }

    /// Computes the batch that a stream has failed on, and those that were queued after it.
    fn drain_on_cpu(&self, failed: (Receipt, J::Batch)) -> Result<()> {
        let mut stage = self.job.cpu_stage();
        for (receipt, mut batch) in iter::once(failed).chain(self.queue) {
            let outcome = self.pool.install(|| stage.process(&mut batch));
            self.engine.count(|tally| tally.cpu_batches += 1);
            self.hand_back(receipt, batch, outcome);
        }
        self.close(stage)
    }

    fn hand_back(&self, receipt: Receipt, pinned: J::Batch, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.schedule.add_computed(receipt, pinned),
            Err(error) => {
                self.schedule.fail(receipt.ticket, error);
                self.schedule.add_pinned(pinned);
            }
        }
    }

    fn close(&self, mut stage: BoxedStage<J::Batch>) -> Result<()> {
        if self.schedule.is_stopped() { Ok(()) } else { stage.close() }
    }

    fn is_optional(&self) -> bool {
        self.engine.backend() == Backend::Auto
    }
}
