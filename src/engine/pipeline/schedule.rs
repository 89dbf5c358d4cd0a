//! Who does what next: hands tasks to the workers, and outputs to the writer in input order.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use parking_lot::{Condvar, Mutex};

use super::Job;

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
    task_ready: Condvar,
    output_ready: Condvar,
    shortage: Condvar,
}

struct State<J: Job> {
    /// Sources that have more input and no reader, by their next batch.
    sources: BTreeMap<Ticket, J::Source>,
    source_count: usize,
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
    pub fn new(sources: Vec<J::Source>) -> Self {
        let source_count = sources.len();
        let first_tickets = (0..).map(|source| Ticket { source, batch: 0 });
        let state = State {
            sources: first_tickets.zip(sources).collect(),
            source_count,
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
            task_ready: Condvar::new(),
            output_ready: Condvar::new(),
            shortage: Condvar::new(),
        }
    }

    /// Waits for a task. There is none once the run has ended.
    pub fn next_task(&self) -> Option<Task<J>> {
        let mut state = self.state.lock();
        loop {
            if state.has_ended() {
                self.task_ready.notify_all();
                self.shortage.notify_one();
                return None;
            }
            if let Some(task) = state.take_task() {
                // There may be more, and whoever wakes passes the call on in the same way.
                self.task_ready.notify_one();
                return Some(task);
            }
            if state.short_of_pinned {
                self.shortage.notify_one();
            }
            self.task_ready.wait(&mut state);
        }
    }

    /// Ends the reading of a batch. `rest` is the source, if it has more.
    pub fn release(&self, ticket: Ticket, rest: Option<J::Source>) -> Receipt {
        let last = rest.is_none();
        if let Some(source) = rest {
            self.offer(|state| drop(state.sources.insert(ticket.following(false), source)));
        }
        Receipt { ticket, last }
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
        self.state.lock().placement = Placement::Gpu;
    }

    /// Sends no further batch to the GPU.
    pub fn leave_gpu(&self) {
        self.offer(|state| state.placement = Placement::CpuAfterGpu);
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
        self.task_ready.notify_one();
        self.shortage.wait_while(&mut state, |state| !state.short_of_pinned && !state.has_ended());
        !state.has_ended()
    }

    pub fn add_pinned(&self, batch: J::Batch) {
        self.offer(|state| state.free_pinned.push(batch));
    }

    pub fn add_computed(&self, receipt: Receipt, batch: J::Batch) {
        self.offer(|state| state.computed.push_back((receipt, batch)));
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
                self.task_ready.notify_one();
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
        self.task_ready.notify_all();
        self.output_ready.notify_one();
        self.shortage.notify_one();
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().stopped
    }

    fn offer(&self, add_work: impl FnOnce(&mut State<J>)) {
        add_work(&mut self.state.lock());
        self.task_ready.notify_one();
    }
}

impl<J: Job> State<J> {
    fn has_ended(&self) -> bool {
        self.stopped || (self.sources.is_empty() && self.in_flight == 0)
    }

    fn is_wanted(&self, ticket: Ticket) -> bool {
        self.failure.as_ref().is_none_or(|failure| ticket < failure.ticket)
    }

    fn take_task(&mut self) -> Option<Task<J>> {
        if let Some((receipt, batch)) = self.computed.pop_front() {
            return Some(Task::Finish(receipt, batch));
        }
        if matches!(self.placement, Placement::CpuWhileGpuStarts(most) if self.in_flight >= most) {
            return None;
        }
        let earliest = self.sources.keys().next().filter(|&&ticket| self.is_wanted(ticket))?;
        let source = earliest.source;
        // The source being written has an allowance of its own, or later ones could starve it.
        let backlog = if source == self.next_to_write.source {
            self.source_backlog_bytes[source]
        } else {
            self.backlog_bytes
        };
        if backlog > BACKLOG_BYTES {
            return None;
        }
        let is_on_gpu = self.placement == Placement::Gpu;
        let pinned = self.free_pinned.pop_if(|_| is_on_gpu);
        self.short_of_pinned = is_on_gpu && pinned.is_none();
        if self.short_of_pinned {
            return None;
        }
        self.in_flight += 1;
        let (ticket, source) = self.sources.pop_first()?;
        Some(Task::Read(ticket, source, pinned))
    }
}

impl Ticket {
    fn following(self, source_ended: bool) -> Self {
        match source_ended {
            true => Self { source: self.source + 1, batch: 0 },
            false => Self { batch: self.batch + 1, ..self },
        }
    }
}
