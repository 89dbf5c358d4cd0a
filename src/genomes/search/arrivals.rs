//! Queries that come as a stream, at a pace of their own.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded, never};

use crate::Summary;
use crate::error::NO_THREAD;
use crate::genomes::sketch::Sketch;

/// A tile waits no longer than this to fill, so that hits follow their queries closely.
const PATIENCE: Duration = Duration::from_millis(50);
/// How far the stream is read ahead: 1,024 default sketches, which tells a large job from a small.
const REGISTERS_AHEAD: usize = 1 << 21;

/// Takes each query in turn.
pub(super) type Sink<'a> = &'a mut dyn FnMut(Sketch) -> Result<()>;

pub(super) struct Arrivals {
    receiver: Receiver<Message>,
    waiting: VecDeque<Sketch>,
    /// Once the queries have ended: what there is to say of them.
    pub remarks: Option<Summary>,
    /// A query is searched at this many buckets, or at its own if those are fewer.
    max_buckets: usize,
}

enum Message {
    Query(Sketch),
    End(Result<Summary>),
}

impl Arrivals {
    /// Runs `feed` on a thread of its own, which it may keep waiting for any time.
    pub fn start(
        feed: impl FnOnce(Sink) -> Result<Summary> + Send + 'static,
        max_buckets: usize,
    ) -> Result<Self> {
        let (sender, receiver) = bounded(REGISTERS_AHEAD / max_buckets);
        let read = move || {
            let outcome = feed(&mut |sketch| Ok(sender.send(Message::Query(sketch))?));
            // If nobody is listening, the search has an error of its own.
            drop(sender.send(Message::End(outcome)));
        };
        thread::Builder::new().name("queries".into()).spawn(read).context(NO_THREAD)?;
        Ok(Self { receiver, waiting: VecDeque::new(), remarks: None, max_buckets })
    }

    /// These queries, and no more.
    pub fn of(waiting: VecDeque<Sketch>) -> Self {
        let remarks = Some(Summary::default());
        Self { receiver: never(), waiting, remarks, max_buckets: usize::MAX }
    }

    /// Waits for the next query, and returns the number of buckets at which it is searched.
    pub fn next_buckets(&mut self) -> Result<Option<usize>> {
        while self.waiting.is_empty() && self.remarks.is_none() {
            self.wait_for(REGISTERS_AHEAD / self.max_buckets)?;
        }
        Ok(self.waiting.front().map(|sketch| sketch.registers.len()))
    }

    /// Those that are likely to come: as many again as are waiting, unless the stream has ended.
    pub fn likely(&self) -> usize {
        self.waiting() * if self.remarks.is_some() { 1 } else { 2 }
    }

    /// The queries that are known to be coming.
    pub fn waiting(&self) -> usize {
        self.waiting.len() + self.receiver.len()
    }

    /// Calls `take` with up to `count` queries that have come and have `buckets`, and returns whether
    /// more may follow.
    pub fn take(&mut self, count: usize, buckets: usize, take: impl FnMut(Sketch)) -> Result<bool> {
        self.receive(count, Instant::now())?;
        let fitting =
            self.waiting.iter().take(count).take_while(|next| next.registers.len() == buckets);
        self.waiting.drain(..fitting.count()).for_each(take);
        Ok(self
            .waiting
            .front()
            .map_or(self.remarks.is_none(), |next| next.registers.len() == buckets))
    }

    /// Whether fewer than `count` queries have come, and more may.
    pub fn is_short_of(&self, count: usize) -> bool {
        self.remarks.is_none() && self.waiting() < count
    }

    /// Gives `count` queries a moment to come.
    pub fn wait_for(&mut self, count: usize) -> Result<()> {
        self.receive(count, Instant::now() + PATIENCE)
    }

    fn receive(&mut self, count: usize, deadline: Instant) -> Result<()> {
        while self.waiting.len() < count && self.remarks.is_none() {
            match self.receiver.recv_deadline(deadline) {
                Ok(Message::Query(mut sketch)) => {
                    sketch.fold(self.max_buckets);
                    self.waiting.push_back(sketch);
                }
                Ok(Message::End(outcome)) => self.remarks = Some(outcome?),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    bail!("reading the queries panicked, which is a bug in seqsluice")
                }
            }
        }
        Ok(())
    }
}
