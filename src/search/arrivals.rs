//! Queries that come as a stream, at a pace of their own.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded, never};

use crate::sketch::Sketch;

/// A tile waits no longer than this to fill, so that hits follow their queries closely.
const PATIENCE: Duration = Duration::from_millis(50);
/// How far the stream is read ahead: 1,024 default sketches, which tells a large job from a small.
const REGISTERS_AHEAD: usize = 1 << 21;

pub(super) struct Arrivals {
    /// The last message is `None`.
    receiver: Receiver<Option<Result<Sketch>>>,
    waiting: VecDeque<Sketch>,
    has_ended: bool,
    /// A query is searched at this many buckets, or at its own if those are fewer.
    most_buckets: usize,
}

impl Arrivals {
    /// Takes `sketches` on a thread of its own, since an iterator cannot be asked how long it will be.
    pub fn start(
        sketches: impl Iterator<Item = Result<Sketch>> + Send + 'static,
        most_buckets: usize,
    ) -> Self {
        let (sender, receiver) = bounded(REGISTERS_AHEAD / most_buckets);
        let mut messages = sketches.map(Some).chain([None]);
        thread::spawn(move || messages.try_for_each(|message| sender.send(message).ok()));
        Self { receiver, waiting: VecDeque::new(), has_ended: false, most_buckets }
    }

    /// These queries, and no more.
    pub fn of(waiting: VecDeque<Sketch>) -> Self {
        Self { receiver: never(), waiting, has_ended: true, most_buckets: usize::MAX }
    }

    /// Waits for the next query, and returns the number of buckets at which it is searched.
    pub fn next_buckets(&mut self) -> Result<Option<usize>> {
        while self.waiting.is_empty() && !self.has_ended {
            self.wait_for(REGISTERS_AHEAD / self.most_buckets)?;
        }
        Ok(self.waiting.front().map(|sketch| sketch.registers.len()))
    }

    /// The queries that are known to be coming.
    pub fn waiting(&self) -> usize {
        self.waiting.len() + self.receiver.len()
    }

    /// Calls `take` with up to `count` queries that have `buckets`, and returns whether more may follow.
    pub fn take(&mut self, count: usize, buckets: usize, take: impl FnMut(Sketch)) -> Result<bool> {
        self.wait_for(count)?;
        let fitting =
            self.waiting.iter().take(count).take_while(|next| next.registers.len() == buckets);
        self.waiting.drain(..fitting.count()).for_each(take);
        Ok(self.waiting.front().map_or(!self.has_ended, |next| next.registers.len() == buckets))
    }

    fn wait_for(&mut self, count: usize) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while self.waiting.len() < count && !self.has_ended {
            match self.receiver.recv_deadline(deadline) {
                Ok(Some(sketch)) => {
                    let mut sketch = sketch?;
                    sketch.fold(self.most_buckets);
                    self.waiting.push_back(sketch);
                }
                Ok(None) => self.has_ended = true,
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    bail!("reading the queries panicked, which is a bug in seqsluice")
                }
            }
        }
        Ok(())
    }
}
