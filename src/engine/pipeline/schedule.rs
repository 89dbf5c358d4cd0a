//! Who does what next: hands tasks to the workers, and outputs to the writer in input order.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use parking_lot::{Condvar, Mutex};

use super::job::Job;
use crate::error::THREAD_PANICKED;

/// Reading pauses while the outputs that wait for the writer hold more than this.
pub(super) const BACKLOG_BYTES: usize = 128 << 20;
/// The least that an output counts for, so that the number of empty ones is bounded too.
const OUTPUT_OVERHEAD_BYTES: usize = 4096;
/// How long a batch's error waits for the input before it, which may have an error of its own.
const PATIENCE: Duration = Duration::from_secs(2);

/// A batch's place in the output.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    source: usize,
    batch: usize,
}

/// A batch that has been read, and whether it is the last of its source.
#[derive(Clone, Copy)]
pub(super) struct Receipt {
    pub ticket: Ticket,
    last: bool,
}

pub(super) enum Task<J: Job> {
    /// Read into the pinned batch for the GPU or, without one, into the worker's own.
    Read(Ticket, J::Source, Option<J::Batch>),
    /// Finish a batch that the GPU has computed.
    Finish(Receipt, J::Batch),
}

pub(super) struct Schedule<J: Job> {
    state: Mutex<State<J>>,
    /// Has a worker call [`next_task`](Self::next_task) soon.
    call_worker: Box<dyn Fn() + Send + Sync>,
    output_ready: Condvar,
    shortage: Condvar,
}

struct State<J: Job> {
    /// Sources that have more input and no reader, by their next batch.
    sources: BTreeMap<Ticket, J::Source>,
    source_count: usize,
    /// Those whose last batch has not been read.
    open_sources: usize,
    /// Whether a worker has been called, and has not yet come.
    is_worker_called: bool,
    /// Batches between the start of their reading and their delivery.
    in_flight: usize,
    placement: Placement,
    free_pinned: Vec<J::Batch>,
    short_of_pinned: bool,
    computed: VecDeque<(Receipt, J::Batch)>,
    backlog: BTreeMap<Ticket, Waiting<J::Output>>,
    /// The bytes in the backlog, in all and by source.
    backlog_bytes: usize,
    source_backlog_bytes: Vec<usize>,
    next_to_write: Ticket,
    spare_outputs: Vec<J::Output>,
    failure: Option<Failure>,
    stopped: bool,
}

struct Failure {
    error: Error,
    /// No batch from here on is wanted.
    ticket: Ticket,
    deadline: Instant,
}

/// Where the next batch is computed.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Cpu,
    /// On the CPU, by no more workers than this.
    CpuWhileGpuStarts(usize),
    Gpu,
    CpuAfterGpu,
}

struct Waiting<Output> {
    output: Output,
    bytes: usize,
    last: bool,
}

impl<J: Job> Schedule<J> {
    pub fn new(sources: Vec<J::Source>, call_worker: impl Fn() + Send + Sync + 'static) -> Self {
        let source_count = sources.len();
        let first_tickets = (0..).map(|source| Ticket { source, batch: 0 });
        let state = State {
            sources: first_tickets.zip(sources).collect(),
            source_count,
            open_sources: source_count,
            is_worker_called: false,
            in_flight: 0,
            placement: Placement::Cpu,
            free_pinned: Vec::new(),
            short_of_pinned: false,
            computed: VecDeque::new(),
            backlog: BTreeMap::new(),
            backlog_bytes: 0,
            source_backlog_bytes: vec![0; source_count],
            next_to_write: Ticket::default(),
            spare_outputs: Vec::new(),
            failure: None,
            stopped: false,
        };
        Self {
            state: Mutex::new(state),
            call_worker: Box::new(call_worker),
            output_ready: Condvar::new(),
            shortage: Condvar::new(),
        }
    }

    /// Calls the first worker.
    pub fn start(&self) {
        self.update(|_| {});
    }

    /// The task of a worker that was called, if there still is one.
    pub fn next_task(&self) -> Option<Task<J>> {
        self.update(|state| {
            state.is_worker_called = false;
            state.take_task()
        })
    }

    /// Ends the reading of a batch. Unless it is the `last`, its source has to be put back.
    pub fn receipt(&self, ticket: Ticket, last: bool) -> Receipt {
        if last {
            self.state.lock().open_sources -= 1;
        }
        Receipt { ticket, last }
    }

    /// Lets a source be read again, after the batch of `ticket`.
    pub fn put_back(&self, ticket: Ticket, source: J::Source) {
        self.update(|state| drop(state.sources.insert(ticket.following(false), source)));
    }

    /// Rests one of `workers`. The driver starts in many short steps, and takes twice as long if it
    /// has to wait for a core at each.
    pub fn make_way_for_gpu(&self, workers: usize) {
        let mut state = self.state.lock();
        if state.placement == Placement::Cpu {
            state.placement = Placement::CpuWhileGpuStarts((workers - 1).max(1));
        }
    }

    /// Sends every batch from now on to the GPU.
    pub fn switch_to_gpu(&self) {
        self.update(|state| state.placement = Placement::Gpu);
    }

    /// Sends no further batch to the GPU.
    pub fn leave_gpu(&self) {
        self.update(|state| state.placement = Placement::CpuAfterGpu);
    }

    pub fn has_turned_to_gpu(&self) -> bool {
        matches!(self.state.lock().placement, Placement::Gpu | Placement::CpuAfterGpu)
    }

    /// Waits until there is input that only the lack of a pinned batch holds up. Returns false if
    /// the run ends first.
    pub fn wait_for_pinned_shortage(&self) -> bool {
        let mut state = self.state.lock();
        state.short_of_pinned = false;
        // A worker that is still short says so again.
        self.notify(&mut state);
        self.shortage.wait_while(&mut state, |state| !state.short_of_pinned && !state.has_ended());
        !state.has_ended()
    }

    pub fn add_pinned(&self, batch: J::Batch) {
        self.update(|state| state.free_pinned.push(batch));
    }

    pub fn add_computed(&self, receipt: Receipt, batch: J::Batch) {
        self.update(|state| state.computed.push_back((receipt, batch)));
    }

    pub fn spare_output(&self) -> Option<J::Output> {
        self.state.lock().spare_outputs.pop()
    }

    pub fn deliver(&self, Receipt { ticket, last }: Receipt, output: J::Output, bytes: usize) {
        let bytes = bytes + OUTPUT_OVERHEAD_BYTES;
        let waiting = Waiting { output, bytes, last };
        let mut state = self.state.lock();
        state.in_flight -= 1;
        state.backlog_bytes += bytes;
        state.source_backlog_bytes[ticket.source] += bytes;
        state.backlog.insert(ticket, waiting);
        if ticket == state.next_to_write {
            self.output_ready.notify_one();
        }
        self.notify(&mut state);
    }

    /// Waits for the next output in input order, or for the first failure.
    pub fn next_output(&self) -> Result<Option<J::Output>> {
        let mut state = self.state.lock();
        loop {
            let ticket = state.next_to_write;
            let is_due = |failure: &mut Failure| {
                failure.ticket <= ticket || failure.deadline <= Instant::now()
            };
            if let Some(failure) = state.failure.take_if(is_due) {
                state.stopped = true;
                return Err(failure.error);
            }
            if ticket.source == state.source_count {
                return Ok(None);
            }
            if let Some(waiting) = state.backlog.remove(&ticket) {
                state.backlog_bytes -= waiting.bytes;
                state.source_backlog_bytes[ticket.source] -= waiting.bytes;
                state.next_to_write = ticket.following(waiting.last);
                self.notify(&mut state);
                return Ok(Some(waiting.output));
            }
            match state.failure.as_ref().map(|failure| failure.deadline) {
                Some(deadline) => drop(self.output_ready.wait_until(&mut state, deadline)),
                None => self.output_ready.wait(&mut state),
            }
        }
    }

    /// Keeps a written output for reuse, unless `keep` others are waiting for that already.
    pub fn recycle(&self, output: J::Output, keep: usize) {
        let mut state = self.state.lock();
        if state.spare_outputs.len() < keep {
            state.spare_outputs.push(output);
        }
    }

    /// Whether anything has failed, after the last output.
    pub fn outcome(&self) -> Result<()> {
        self.state.lock().failure.take().map_or(Ok(()), |failure| Err(failure.error))
    }

    /// Ends the run at this batch, unless an earlier one fails too.
    pub fn fail(&self, ticket: Ticket, error: Error) {
        let mut state = self.state.lock();
        if state.is_wanted(ticket) {
            let deadline =
                state.failure.take().map_or(Instant::now() + PATIENCE, |later| later.deadline);
            state.failure = Some(Failure { error, ticket, deadline });
            self.output_ready.notify_one();
        }
    }

    /// Ends the run at once. Only the first reason is kept.
    pub fn stop(&self, reason: Option<Error>) {
        let mut state = self.state.lock();
        if !state.stopped {
            let (ticket, deadline) = (Ticket::default(), Instant::now());
            state.failure = reason.map(|error| Failure { error, ticket, deadline });
            state.stopped = true;
        }
        self.output_ready.notify_one();
        self.shortage.notify_one();
    }

    /// Stops the run if `body` fails or panics, since the other threads would wait for it for ever.
    pub fn guard(&self, body: impl FnOnce() -> Result<()>) {
        let result =
            catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(anyhow!(THREAD_PANICKED)));
        if let Err(error) = result {
            self.stop(Some(error));
        }
    }

    /// Whether all batches have been delivered, or the run has been stopped.
    pub fn has_ended(&self) -> bool {
        self.state.lock().has_ended()
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().stopped
    }

    fn update<T>(&self, change: impl FnOnce(&mut State<J>) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        self.notify(&mut state);
        result
    }

    /// Workers are called one at a time: each that comes calls the next, if there is more to do.
    fn notify(&self, state: &mut State<J>) {
        if !state.is_worker_called && state.has_task() {
            state.is_worker_called = true;
            (self.call_worker)();
        }
        if state.short_of_pinned || state.has_ended() {
            self.shortage.notify_one();
        }
    }
}

impl<J: Job> State<J> {
    fn has_ended(&self) -> bool {
        self.stopped || (self.open_sources == 0 && self.in_flight == 0)
    }

    fn is_wanted(&self, ticket: Ticket) -> bool {
        self.failure.as_ref().is_none_or(|failure| ticket < failure.ticket)
    }

    /// A shortage of pinned batches counts until a worker has met it, since it holds nothing up while
    /// all are busy.
    fn has_task(&self) -> bool {
        let is_held_up = self.short_of_pinned && self.lacks_pinned();
        !self.stopped && (!self.computed.is_empty() || (self.may_read() && !is_held_up))
    }

    fn lacks_pinned(&self) -> bool {
        self.placement == Placement::Gpu && self.free_pinned.is_empty()
    }

    fn may_read(&self) -> bool {
        if matches!(self.placement, Placement::CpuWhileGpuStarts(max) if self.in_flight >= max) {
            return false;
        }
        self.sources.keys().next().is_some_and(|&earliest| {
            // The source being written has an allowance of its own, or later ones could starve it.
            let backlog = match earliest.source == self.next_to_write.source {
                true => self.source_backlog_bytes[earliest.source],
                false => self.backlog_bytes,
            };
            self.is_wanted(earliest) && backlog <= BACKLOG_BYTES
        })
    }

    fn take_task(&mut self) -> Option<Task<J>> {
        if !self.has_task() {
            return None;
        }
        if let Some((receipt, batch)) = self.computed.pop_front() {
            return Some(Task::Finish(receipt, batch));
        }
        self.short_of_pinned = self.lacks_pinned();
        if self.short_of_pinned {
            return None;
        }
        let pinned = self.free_pinned.pop_if(|_| self.placement == Placement::Gpu);
        self.in_flight += 1;
        let (ticket, source) = self.sources.pop_first()?;
        Some(Task::Read(ticket, source, pinned))
    }
}

impl Ticket {
    pub fn following(self, source_ended: bool) -> Self {
        match source_ended {
            true => Self { source: self.source + 1, batch: 0 },
            false => Self { batch: self.batch + 1, ..self },
        }
    }
}
