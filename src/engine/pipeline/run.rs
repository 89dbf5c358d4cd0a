//! One run: the workers' tasks, and the writer.

use std::mem;
use std::sync::{Arc, Once, Weak};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crossbeam_channel::{Receiver, Sender, bounded};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::engine::{Backend, Engine};
use super::forecast::{Forecast, saving};
use super::job::{BoxedStage, Job, Workload};
use super::schedule::{Receipt, Schedule, Task, Ticket};
use super::streams::{Streams, pinned_batches};
use crate::engine::gpu::Memory;
use crate::engine::threads::{Pool, Priority};
use crate::error::NO_THREAD;

type ForGpu<J> = (Receipt, <J as Job>::Batch);

struct Run<J: Job> {
    engine: Engine,
    pool: Pool,
    job: Arc<J>,
    schedule: Schedule<J>,
    /// Those that are not in use.
    workspaces: Mutex<Vec<Workspace<J>>>,
    progress: ProgressBar,
    start: Instant,
    forecast: Mutex<Forecast>,
    upload_bytes: u64,
    /// Dropped to end the streams.
    to_gpu: Mutex<Option<Sender<ForGpu<J>>>>,
    gpu_queue: Receiver<ForGpu<J>>,
    gpu_started: Once,
    gpu_thread: Mutex<Option<JoinHandle<()>>>,
}

/// The CPU stage and the batch of one worker. They stay with it, and so in its core's cache.
struct Workspace<J: Job> {
    /// Borrows from `_job`, and so has to be declared, and dropped, before it.
    stage: BoxedStage<'static, J::Batch>,
    batch: J::Batch,
    thread: ThreadId,
    _job: Arc<J>,
}

impl<J: Job> Workspace<J> {
    fn new(job: &Arc<J>) -> Result<Self> {
        // SAFETY: the job stays where it is for as long as `_job` holds it. The stage is never moved
        // out of the workspace, and is dropped first.
        let borrowed: &'static J = unsafe { &*Arc::as_ptr(job) };
        let (stage, batch) = (borrowed.cpu_stage(), job.new_batch(Memory::Heap)?);
        Ok(Self { stage, batch, thread: thread::current().id(), _job: Arc::clone(job) })
    }
}

impl Engine {
    /// Runs `job` over `workload`, and calls `sink` on this thread with each output in order.
    ///
    /// An error in any stage ends the run. Earlier input gets a moment to finish, so that of several
    /// errors the first is returned. A worker that is blocked on a silent pipe is not waited for, and
    /// is free again when its read returns.
    pub(crate) fn run<J: Job>(
        &self,
        job: &Arc<J>,
        workload: Workload<J::Source>,
        sink: impl FnMut(&mut J::Output) -> Result<()>,
    ) -> Result<()> {
        let pool = self.pool()?;
        ensure!(!pool.owns_this_thread(), "a run cannot be started inside `Engine::install`");
        let (to_gpu, gpu_queue) = bounded(pinned_batches(self));
        let run = Arc::new_cyclic(|run: &Weak<Run<J>>| Run {
            engine: self.clone(),
            pool: pool.clone(),
            job: Arc::clone(job),
            schedule: Schedule::new(workload.sources, Run::worker_call(run, pool)),
            workspaces: Mutex::default(),
            progress: self.progress_bar(workload.activity, workload.total),
            start: Instant::now(),
            forecast: Mutex::new(Forecast::new(workload.total, self.threads())),
            upload_bytes: job.upload_bytes(),
            to_gpu: Mutex::new(Some(to_gpu)),
            gpu_queue,
            gpu_started: Once::new(),
            gpu_thread: Mutex::new(None),
        });
        let result = pool.enter(|| run.drive(sink));
        run.schedule.stop(None);
        run.to_gpu.lock().take();
        run.progress.finish_and_clear();
        result
    }
}

impl<J: Job> Run<J> {
    fn worker_call(run: &Weak<Self>, pool: &Pool) -> impl Fn() + use<J> {
        let (run, pool) = (Weak::clone(run), pool.clone());
        move || {
            let run = Weak::clone(&run);
            pool.spawn(Priority::Batch, move || {
                if let Some(run) = run.upgrade() {
                    run.schedule.guard(|| {
                        run.work();
                        Ok(())
                    });
                }
            });
        }
    }

    fn drive(self: &Arc<Self>, mut sink: impl FnMut(&mut J::Output) -> Result<()>) -> Result<()> {
        if self.engine.is_gpu_paid_for() {
            if self.engine.backend() == Backend::Cuda || self.job.waits_for_gpu() {
                self.schedule.switch_to_gpu();
            }
            self.start_gpu();
        }
        self.schedule.start();
        while let Some(mut output) = self.schedule.next_output()? {
            sink(&mut output)?;
            self.schedule.recycle(output, self.engine.threads().get());
        }

        self.to_gpu.lock().take();
        let workspaces = mem::take(&mut *self.workspaces.lock());
        let close = || workspaces.into_par_iter().try_for_each(|mut own| own.stage.close());
        self.schedule.guard(|| self.pool.install(close));
        // A GPU that is still starting has no work to hand over, and is not waited for.
        if self.schedule.has_turned_to_gpu() {
            drop(self.gpu_thread.lock().take().map(JoinHandle::join));
        }
        self.schedule.outcome()
    }

    /// Does one task.
    fn work(self: &Arc<Self>) {
        let (ticket, outcome) = match self.schedule.next_task() {
            None => return,
            Some(Task::Read(ticket, source, None)) => (ticket, self.compute(ticket, source)),
            Some(Task::Read(ticket, source, Some(mut pinned))) => {
                match self.read(ticket, source, &mut pinned) {
                    Ok((receipt, _)) => {
                        // The queue has room for all pinned batches, and is closed if the run has failed.
                        drop(self.to_gpu.lock().as_ref().map(|gpu| gpu.send((receipt, pinned))));
                        return;
                    }
                    Err(error) => {
                        self.schedule.add_pinned(pinned);
                        (ticket, Err(error))
                    }
                }
            }
            Some(Task::Finish(receipt, mut pinned)) => {
                let finished = self.finish(&mut pinned);
                self.schedule.add_pinned(pinned);
                let deliver = |(output, bytes)| self.schedule.deliver(receipt, output, bytes);
                (receipt.ticket, finished.map(deliver))
            }
        };
        outcome.unwrap_or_else(|error| self.schedule.fail(ticket, error));
        // The streams can then free their memory while the writer is still busy.
        if self.schedule.has_ended() {
            self.to_gpu.lock().take();
        }
    }

    /// Takes one batch through all its stages on this thread.
    fn compute(self: &Arc<Self>, ticket: Ticket, source: J::Source) -> Result<()> {
        let thread = thread::current().id();
        let used = self.workspaces.lock().extract_if(.., |own| own.thread == thread).next();
        // A first batch pays for page faults and tables, and says little of the rest.
        let is_typical = used.is_some();
        let mut own = used.map_or_else(|| Workspace::new(&self.job), Ok)?;

        let (receipt, work) = self.read(ticket, source, &mut own.batch)?;
        let start = Instant::now();
        own.stage.process(&mut own.batch)?;
        let saving = saving(start.elapsed(), self.job.pinned_text_bytes(&own.batch));
        self.consider_gpu(work, is_typical.then_some(saving));
        self.engine.count(|tally| match J::READS_ON_GPU {
            true => tally.cuda_batches += 1,
            false => tally.cpu_batches += 1,
        });
        let (output, bytes) = self.finish(&mut own.batch)?;
        // First, because the writer closes the stages as soon as it has the last output.
        self.workspaces.lock().push(own);
        self.schedule.deliver(receipt, output, bytes);
        Ok(())
    }

    /// Makes `batch` ready for a stage, and returns its work too.
    fn read(
        self: &Arc<Self>,
        ticket: Ticket,
        mut source: J::Source,
        batch: &mut J::Batch,
    ) -> Result<(Receipt, u64)> {
        let filled = self.job.read(&mut source, batch)?;
        let receipt = self.schedule.receipt(ticket, !filled.more);
        match filled.more {
            true if self.job.needs_wait(&source) => self.put_back_later(ticket, source)?,
            true => self.schedule.put_back(ticket, source),
            false => drop(source),
        }
        self.job.prepare(batch)?;
        self.progress.inc(filled.work);
        Ok((receipt, filled.work))
    }

    fn put_back_later(self: &Arc<Self>, ticket: Ticket, mut source: J::Source) -> Result<()> {
        let wait = move |run: &Self| {
            match run.job.wait(&mut source) {
                Ok(()) => run.schedule.put_back(ticket, source),
                Err(error) => run.schedule.fail(ticket.following(false), error),
            }
            Ok(())
        };
        self.spawn("wait", wait).map(drop)
    }

    /// The output of a computed batch, and the bytes that it holds.
    fn finish(&self, batch: &mut J::Batch) -> Result<(J::Output, usize)> {
        let spare = self.schedule.spare_output();
        self.engine.count(|tally| tally.output_buffer_reused |= spare.is_some());
        let mut output = spare.unwrap_or_default();
        let bytes = self.job.finish(batch, &mut output)?;
        Ok((output, bytes))
    }

    fn consider_gpu(self: &Arc<Self>, work: u64, stage_time: Option<Duration>) {
        let outlook = self.forecast.lock().add(work, stage_time, self.start.elapsed());
        if self.engine.wants_gpu(outlook, self.upload_bytes) {
            self.start_gpu();
        }
    }

    fn start_gpu(self: &Arc<Self>) {
        let serve = |Self { engine, pool, job, schedule, gpu_queue, .. }: &Self| {
            Streams { engine, pool, job: &**job, schedule, queue: gpu_queue }.serve()
        };
        self.gpu_started.call_once(|| {
            self.schedule.make_way_for_gpu(self.engine.threads().get());
            match self.spawn("gpu", serve) {
                Ok(thread) => *self.gpu_thread.lock() = Some(thread),
                Err(error) => self.schedule.stop(Some(error)),
            }
        });
    }

    /// Starts a thread for `body`, which mostly sleeps.
    fn spawn(
        self: &Arc<Self>,
        name: &str,
        body: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Result<JoinHandle<()>> {
        let run = Arc::clone(self);
        let builder = thread::Builder::new().name(name.into());
        builder.spawn(move || run.schedule.guard(|| body(&run))).context(NO_THREAD)
    }
}
