//! A rayon pool, and the queues from which its threads take tasks.
//!
//! Rayon has no priorities, so it is given *runners*, at most one for each thread, which take the
//! most urgent task until there is none.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, RecvTimeoutError, Select, Sender, unbounded};
use parking_lot::{Mutex, MutexGuard};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::NO_THREAD;

/// How long [`wait`] leaves a piece to an idle thread, which would delay nothing by taking it.
const WAKE_TIME: Duration = Duration::from_micros(100);
/// After this long without a result, a thread outside the pool suspects that all of the pool's are
/// asleep on silent pipes.
const PATIENCE: Duration = Duration::from_millis(250);

type Task = Box<dyn FnOnce() + Send>;

/// The kinds of task, most urgent first.
#[derive(Clone, Copy)]
pub enum Priority {
    /// Reading a stream ahead, which only one thread at a time can do.
    Stream,
    /// A piece to inflate, parse or deflate. It never waits, so a thread that waits may run it meanwhile.
    Piece,
    /// A batch of the pipeline. One goes before the pieces if no other is running, since the reading
    /// of a lone source may be what limits the run.
    Batch,
}

/// Clones share the threads, which end with the last clone.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    /// None for rayon's global pool.
    own: Option<ThreadPool>,
    queues: Mutex<Queues>,
    /// A channel, so that [`wait`] can sleep on it.
    pieces: (Sender<Task>, Receiver<Task>),
}

#[derive(Default)]
struct Queues {
    streams: VecDeque<Task>,
    batches: VecDeque<Task>,
    runners: usize,
    running_batches: usize,
    /// The calls of [`Pool::install`] that have not returned.
    loops: usize,
}

thread_local! {
    static CURRENT: RefCell<Weak<Shared>> = const { RefCell::new(Weak::new()) };
}

static GLOBAL: LazyLock<Pool> = LazyLock::new(|| Pool(Shared::new(None).into()));

impl Shared {
    fn new(own: Option<ThreadPool>) -> Self {
        Self { own, queues: Mutex::default(), pieces: unbounded() }
    }
}

impl Pool {
    pub fn new(threads: NonZero<usize>) -> Result<Self> {
        let own = builder(threads).build().context(NO_THREAD)?;
        let pool = Self(Shared::new(Some(own)).into());
        if let Some(own) = &pool.0.own {
            own.broadcast(|_| CURRENT.set(Arc::downgrade(&pool.0)));
        }
        Ok(pool)
    }

    /// Starts the threads as rayon's global pool, so that no loop of the process can run on any
    /// others. That can be done once, before any use of rayon.
    pub fn global(threads: NonZero<usize>) -> Result<Self> {
        builder(threads).build_global().context(NO_THREAD)?;
        rayon::broadcast(|_| CURRENT.set(Arc::downgrade(&GLOBAL.0)));
        Ok(GLOBAL.clone())
    }

    /// The pool that this thread belongs to, or has entered.
    pub fn entered() -> Option<Self> {
        CURRENT.with_borrow(Weak::upgrade).map(Self)
    }

    /// The same, or else the global one.
    pub fn current() -> Self {
        Self::entered().unwrap_or_else(|| GLOBAL.clone())
    }

    /// Calls `body` on this thread, and sends the tasks that it spawns to this pool.
    pub fn enter<T>(&self, body: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Arc::downgrade(&self.0));
        let _restore = OnDrop(|| CURRENT.set(outer.clone()));
        body()
    }

    /// Calls `body` on the pool, and so keeps rayon's loops there.
    ///
    /// Meanwhile only pieces are started. That frees the threads for the loops, and keeps a thread
    /// that waits inside a loop from taking a task which sleeps on a pipe, or on the loop's result.
    pub fn install<T: Send>(&self, body: impl FnOnce() -> T + Send) -> T {
        self.0.queues.lock().loops += 1;
        let _resume = OnDrop(|| self.update(|queues| queues.loops -= 1));
        match &self.0.own {
            Some(own) => own.install(body),
            None => rayon::scope(|_| body()),
        }
    }

    /// Whether this thread is one of the pool's own.
    pub fn owns_this_thread(&self) -> bool {
        self.0.own.as_ref().is_some_and(|own| own.current_thread_index().is_some())
    }

    /// If `task` panics, what it holds is dropped, which is how those who wait for it find out.
    pub fn spawn(&self, priority: Priority, task: impl FnOnce() + Send + 'static) {
        let task = Box::new(task);
        self.update(|queues| match priority {
            Priority::Stream => queues.streams.push_back(task),
            Priority::Piece => self.0.pieces.0.send(task).expect("the pool holds the receiver"),
            Priority::Batch => queues.batches.push_back(task),
        });
    }

    /// Receives what a piece, or a thread that is running, will send. Returns nothing if that has
    /// given up. Meanwhile this thread runs the pieces that no other has taken in time.
    pub fn wait<T>(&self, receiver: &Receiver<T>) -> Option<T> {
        let (delay, max_pieces) = match rayon::current_thread_index() {
            Some(_) => (WAKE_TIME, 1),
            None => (PATIENCE, usize::MAX),
        };
        let (pieces, mut either) = (&self.0.pieces.1, Select::new());
        either.recv(receiver);
        either.recv(pieces);
        loop {
            either.ready();
            match receiver.recv_timeout(delay) {
                Err(RecvTimeoutError::Timeout) => {
                    pieces.try_iter().take(max_pieces).for_each(run_task)
                }
                outcome => return outcome.ok(),
            }
        }
    }

    fn size(&self) -> usize {
        self.0.own.as_ref().map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
    }

    /// Changes the queues, and starts runners for the tasks that are then ready.
    fn update(&self, change: impl FnOnce(&mut Queues)) {
        let mut queues = self.0.queues.lock();
        change(&mut queues);
        let others =
            if queues.loops == 0 { queues.streams.len() + queues.batches.len() } else { 0 };
        let new = (others + self.0.pieces.1.len()).min(self.size().saturating_sub(queues.runners));
        queues.runners += new;
        drop(queues);
        for _ in 0..new {
            let pool = self.clone();
            let runner = move || pool.run_tasks();
            match &self.0.own {
                Some(own) => own.spawn(runner),
                None => rayon::spawn(runner),
            }
        }
    }

    /// What a runner does.
    fn run_tasks(&self) {
        let mut queues = self.0.queues.lock();
        while let Some((task, is_batch)) = self.next_task(&mut queues) {
            queues.running_batches += usize::from(is_batch);
            MutexGuard::unlocked(&mut queues, || run_task(task));
            queues.running_batches -= usize::from(is_batch);
        }
        queues.runners -= 1;
    }

    /// The most urgent task, and whether it is a batch.
    fn next_task(&self, queues: &mut Queues) -> Option<(Task, bool)> {
        let piece = || Some((self.0.pieces.1.try_recv().ok()?, false));
        if queues.loops > 0 {
            return piece();
        }
        if let Some(task) = queues.streams.pop_front() {
            return Some((task, false));
        }
        let is_batch_first = queues.running_batches == 0 && self.size() > 1;
        let mut batch = || Some((queues.batches.pop_front()?, true));
        if is_batch_first { batch().or_else(piece) } else { piece().or_else(batch) }
    }
}

/// The number of threads in the current pool.
pub fn count() -> usize {
    Pool::current().size()
}

/// [`Pool::install`] on the current pool. A job's stages put their rayon loops inside this.
pub fn install<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    Pool::current().install(body)
}

/// [`Pool::wait`] on the current pool.
pub fn wait<T>(receiver: &Receiver<T>) -> Option<T> {
    Pool::current().wait(receiver)
}

fn builder(threads: NonZero<usize>) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(threads.get()).thread_name(|_| "worker".into())
}

fn run_task(task: Task) {
    drop(catch_unwind(AssertUnwindSafe(task)));
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0()
    }
}
