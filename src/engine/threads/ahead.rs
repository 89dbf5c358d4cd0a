//! An iterator that the pool runs ahead of its consumer.

use std::sync::{Arc, Weak};

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::{Mutex, MutexGuard};

use super::pool::{Pool, Priority, count, wait};

/// Gives the items of an iterator, which a free thread makes in advance. If none has begun the next
/// item, the consumer makes it. The items end early if the iterator panics on the pool.
///
/// Nothing is made before the first call of [`next`](Self::next) or [`refill`](Self::refill).
pub struct Ahead<T> {
    state: Arc<Mutex<State<T>>>,
    items: Receiver<T>,
}

struct State<T> {
    /// Taken while an item is being made, and gone after the last.
    producer: Option<Producer<T>>,
    /// Whether a task is queued or running.
    has_task: bool,
}

struct Producer<T> {
    iterator: Box<dyn Iterator<Item = T> + Send>,
    sender: Sender<T>,
}

impl<T: Send + 'static> Ahead<T> {
    /// Keeps up to `depth` items ready, which has to be at least 1.
    pub fn new(iterator: impl Iterator<Item = T> + Send + 'static, depth: usize) -> Self {
        let (sender, items) = bounded(depth);
        let producer = Some(Producer { iterator: Box::new(iterator), sender });
        Self { state: Arc::new(Mutex::new(State { producer, has_task: false })), items }
    }

    /// Has the pool make items until there is no room for more.
    pub fn refill(&self) {
        let mut state = self.state.lock();
        // A lone thread has nothing to overlap, and must not sleep on input that is not yet needed.
        if !state.has_task && state.producer.is_some() && count() > 1 {
            state.has_task = true;
            let state = Arc::downgrade(&self.state);
            Pool::current().spawn(Priority::Stream, move || fill(&state));
        }
    }
}

impl<T: Send + 'static> Iterator for Ahead<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let mut state = self.state.lock();
        if self.items.is_empty() {
            make_item(&mut state);
        }
        drop(state);
        let item = wait(&self.items);
        self.refill();
        item
    }
}

/// Ends once the consumer is gone.
fn fill<T>(state: &Weak<Mutex<State<T>>>) {
    while let Some(state) = state.upgrade() {
        let mut state = state.lock();
        if !make_item(&mut state) {
            state.has_task = false;
            return;
        }
    }
}

/// Sends the next item, unless there is none, or no room, or another thread is making it.
fn make_item<T>(state: &mut MutexGuard<State<T>>) -> bool {
    let Some(mut producer) = state.producer.take_if(|producer| !producer.sender.is_full()) else {
        return false;
    };
    let Some(item) = MutexGuard::unlocked(state, || producer.iterator.next()) else { return false };
    // Under the lock, so that a consumer which finds no item and no producer is sure to get one.
    let is_wanted = producer.sender.send(item).is_ok();
    state.producer = Some(producer);
    is_wanted
}
