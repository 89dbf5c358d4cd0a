//! The threads of one run: the workers, the GPU's streams, and the writer.

use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Once};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded};
use indicatif::ProgressBar;
use parking_lot::Mutex;

use super::forecast::{Forecast, saving};
use super::schedule::{Receipt, Schedule, Task, Ticket};
use super::{Backend, BoxedStage, Engine, Job, Workload, side_by_side};
use crate::engine::gpu::{Gpu, Memory, OutOfMemory};
use crate::error::{NO_THREAD, THREAD_PANICKED};

/// One each to upload, compute and download, and one to cover the time it takes to wake a thread.
pub const STREAMS: usize = 4;
/// More readers than this cannot be served by one PCIe link, and need no pinned batch.
const MAX_GPU_READERS: usize = 64;

struct Run<J: Job> {
    engine: Engine,
    job: Arc<J>,
    schedule: Schedule<J>,
    progress: ProgressBar,
    start: Instant,
    forecast: Mutex<Forecast>,
    upload_bytes: u64,
    gpu_queue: Receiver<(Receipt, J::Batch)>,
    gpu_started: Once,
    gpu_thread: Mutex<Option<JoinHandle<()>>>,
}

pub(super) fn run<J: Job>(
    engine: &Engine,
    job: &Arc<J>,
    workload: Workload<J::Source>,
    progress: &ProgressBar,
    sink: impl FnMut(&mut J::Output) -> Result<()>,
) -> Result<()> {
    let (to_gpu, gpu_queue) = bounded(pinned_batches(engine));
    let run = Arc::new(Run {
        engine: engine.clone(),
        job: Arc::clone(job),
        schedule: Schedule::new(workload.sources),
        progress: progress.clone(),
        start: Instant::now(),
        forecast: Mutex::new(Forecast::new(workload.total, engine.threads())),
        upload_bytes: job.upload_bytes(),
        gpu_queue,
        gpu_started: Once::new(),
        gpu_thread: Mutex::new(None),
    });
    let result = run.drive(to_gpu, sink);
    run.schedule.stop(None);
    result
}

/// One for each reader and each stream, and some that queue while a stream's thread waits for a core.
fn pinned_batches(engine: &Engine) -> usize {
    engine.threads().get().min(MAX_GPU_READERS) * 3 / 2 + STREAMS * engine.device_count()
}

impl<J: Job> Run<J> {
    fn drive(
        self: &Arc<Self>,
        to_gpu: Sender<(Receipt, J::Batch)>,
        mut sink: impl FnMut(&mut J::Output) -> Result<()>,
    ) -> Result<()> {
        if self.engine.is_gpu_paid_for() {
            if !self.is_gpu_optional() || self.job.waits_for_gpu() {
                self.schedule.switch_to_gpu();
            }
            self.start_gpu();
        }
        // Each worker owns a sender, so the streams end when the last worker does.
        let workers = vec![to_gpu; self.engine.threads().get()]
            .into_iter()
            .map(|to_gpu| self.spawn("worker", move |run| run.work(&to_gpu)))
            .collect::<Result<Vec<_>>>()?;

        while let Some(mut output) = self.schedule.next_output()? {
            sink(&mut output)?;
            self.schedule.recycle(output, workers.len());
        }

        // The threads report through the schedule, and catch their own panics.
        workers.into_iter().for_each(|worker| drop(worker.join()));
        // A GPU that is still starting has no work to hand over, and is not waited for.
        if self.schedule.has_turned_to_gpu() {
            drop(self.gpu_thread.lock().take().map(JoinHandle::join));
        }
        self.schedule.outcome()
    }

    fn work(self: &Arc<Self>, to_gpu: &Sender<(Receipt, J::Batch)>) -> Result<()> {
        let mut cpu = None;
        while let Some(task) = self.schedule.next_task() {
            let (ticket, outcome) = match task {
                Task::Read(ticket, source, None) => {
                    // A first batch pays for page faults and tables, and says little of the rest.
                    let is_typical = cpu.is_some();
                    let (stage, batch) = match &mut cpu {
                        Some(cpu) => cpu,
                        None => {
                            cpu.insert((self.job.cpu_stage(), self.job.new_batch(Memory::Heap)?))
                        }
                    };
                    let outcome = self.read(ticket, source, batch).and_then(|(receipt, work)| {
                        let start = Instant::now();
                        stage.process(batch)?;
                        let saving = saving(start.elapsed(), self.job.pinned_text_bytes(batch));
                        self.consider_gpu(work, is_typical.then_some(saving));
                        self.engine.count(|tally| tally.cpu_batches += 1);
                        self.finish(receipt, batch)
                    });
                    (ticket, outcome)
                }
                Task::Read(ticket, source, Some(mut pinned)) => {
                    match self.read(ticket, source, &mut pinned) {
                        Ok((receipt, _)) => {
                            to_gpu.send((receipt, pinned)).expect("the run holds the receiver");
                            continue;
                        }
                        Err(error) => {
                            self.schedule.add_pinned(pinned);
                            (ticket, Err(error))
                        }
                    }
                }
                Task::Finish(receipt, mut pinned) => {
                    let outcome = self.finish(receipt, &mut pinned);
                    self.schedule.add_pinned(pinned);
                    (receipt.ticket, outcome)
                }
            };
            outcome.unwrap_or_else(|error| self.schedule.fail(ticket, error));
        }
        cpu.map_or(Ok(()), |(stage, _)| self.close(stage))
    }

    /// Makes `batch` ready for a stage, and returns its work too.
    fn read(
        &self,
        ticket: Ticket,
        mut source: J::Source,
        batch: &mut J::Batch,
    ) -> Result<(Receipt, u64)> {
        let filled = self.job.read(&mut source, batch)?;
        let receipt = self.schedule.release(ticket, filled.more.then_some(source));
        self.job.prepare(batch)?;
        self.progress.inc(filled.work);
        Ok((receipt, filled.work))
    }

    fn consider_gpu(self: &Arc<Self>, work: u64, stage_time: Option<Duration>) {
        let outlook = self.forecast.lock().add(work, stage_time, self.start.elapsed());
        if self.engine.wants_gpu(outlook, self.upload_bytes) {
            self.start_gpu();
        }
    }

    fn finish(&self, receipt: Receipt, batch: &mut J::Batch) -> Result<()> {
        let spare = self.schedule.spare_output();
        self.engine.count(|tally| tally.output_buffer_reused |= spare.is_some());
        let mut output = spare.unwrap_or_default();
        let bytes = self.job.finish(batch, &mut output)?;
        self.schedule.deliver(receipt, output, bytes);
        Ok(())
    }

    fn close(&self, mut stage: BoxedStage<J::Batch>) -> Result<()> {
        if self.schedule.is_stopped() {
            return Ok(());
        }
        stage.close()
    }

    fn start_gpu(self: &Arc<Self>) {
        self.gpu_started.call_once(|| {
            self.schedule.make_way_for_gpu(self.engine.threads().get());
            match self.spawn("gpu", |run| run.serve_gpu()) {
                Ok(thread) => *self.gpu_thread.lock() = Some(thread),
                Err(error) => self.schedule.stop(Some(error)),
            }
        });
    }

    fn is_gpu_optional(&self) -> bool {
        self.engine.backend() == Backend::Auto
    }

    fn serve_gpu(&self) -> Result<()> {
        let gpus = match self.engine.gpus() {
            Ok(gpus) => gpus,
            Err(_) if self.is_gpu_optional() && !Gpu::is_any_visible() => {
                self.schedule.leave_gpu();
                return Ok(());
            }
            Err(error) => return self.give_up_gpu(error),
        };
        let set_up = || -> Result<_> {
            let stages = side_by_side(gpus, |gpu| self.job.cuda_stages(gpu, STREAMS))?;
            Ok((stages, self.job.new_batch(Memory::Pinned(&gpus[0]))?))
        };
        let (stages, first_batch) = match self.engine.timed_setup(set_up) {
            Ok(ready) => ready,
            Err(error) => return self.give_up_gpu(error),
        };
        self.schedule.switch_to_gpu();
        self.schedule.add_pinned(first_batch);
        thread::scope(|scope| {
            for stage in stages.into_iter().flatten() {
                scope.spawn(|| self.guard(|| self.serve_stream(stage)));
            }
            self.guard(|| self.grow_pinned_pool(&gpus[0]).or_else(|error| self.give_up_gpu(error)));
        });
        Ok(())
    }

    /// Leaves the rest of the run to the CPU, if that is allowed.
    fn give_up_gpu(&self, reason: Error) -> Result<()> {
        if !self.is_gpu_optional() {
            return Err(reason);
        }
        self.engine.count(|tally| tally.gpu_refusal = Some(format!("{reason:#}")));
        self.schedule.leave_gpu();
        Ok(())
    }

    /// Pinning is slow, so the pool grows only while it is what holds the readers up.
    fn grow_pinned_pool(&self, gpu: &Gpu) -> Result<()> {
        for _ in 1..pinned_batches(&self.engine) {
            if !self.schedule.wait_for_pinned_shortage() {
                break;
            }
            self.schedule.add_pinned(self.job.new_batch(Memory::Pinned(gpu))?);
        }
        Ok(())
    }

    fn serve_stream(&self, mut stage: BoxedStage<J::Batch>) -> Result<()> {
        for (receipt, mut batch) in &self.gpu_queue {
            match stage.process(&mut batch) {
                Err(error) if error.is::<OutOfMemory>() => {
                    self.give_up_gpu(error)?;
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
        for (receipt, mut batch) in iter::once(failed).chain(&self.gpu_queue) {
            let outcome = stage.process(&mut batch);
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

    fn spawn(
        self: &Arc<Self>,
        name: &str,
        body: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Result<JoinHandle<()>> {
        let run = Arc::clone(self);
        let builder = thread::Builder::new().name(name.into());
        let thread = builder.spawn(move || run.guard(|| body(&run)));
        thread.context(NO_THREAD)
    }

    /// Stops the run if `body` fails or panics, since the others would wait for it for ever.
    fn guard(&self, body: impl FnOnce() -> Result<()>) {
        let result =
            catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(anyhow!(THREAD_PANICKED)));
        if let Err(error) = result {
            self.schedule.stop(Some(error));
        }
    }
}
