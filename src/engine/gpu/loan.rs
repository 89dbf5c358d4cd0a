//! Keeping host memory alive, and unchanged, for as long as the GPU copies it.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use cudarc::driver::CudaStream;

/// How far a stream is known to have got.
pub(super) struct Progress {
    stream: Arc<CudaStream>,
    waits: AtomicU64,
}

/// Stands for what a stream is given before it is next waited for. Dropping it waits for that.
pub(super) struct Fence {
    progress: Arc<Progress>,
    waits_before: u64,
}

impl Progress {
    pub fn new(stream: &Arc<CudaStream>) -> Arc<Self> {
        Arc::new(Self { stream: Arc::clone(stream), waits: 0.into() })
    }

    pub fn fence(self: &Arc<Self>) -> Fence {
        Fence { progress: Arc::clone(self), waits_before: self.waits.load(Acquire) }
    }

    /// Notes that all that was queued has run.
    pub fn advance(&self) {
        self.waits.fetch_add(1, Release);
    }
}

impl Fence {
    /// Costs nothing if the stream has been waited for, as it has unless something failed.
    pub fn wait(&self) {
        if self.progress.waits.load(Acquire) == self.waits_before {
            // A stream that has failed copies no more, and says so at its next use.
            let _ = self.progress.stream.synchronize();
        }
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        self.wait();
    }
}

/// Lets streams copy memory that is borrowed for `'env`, while the caller goes on. See [`lend`].
pub(crate) struct Loan<'env> {
    fences: RefCell<Vec<Fence>>,
    /// Invariant, or a shorter borrow could pass for `'env`.
    borrows: PhantomData<Cell<&'env ()>>,
}

impl Loan<'_> {
    pub(super) fn hold(&self, fence: Fence) {
        self.fences.borrow_mut().push(fence);
    }
}

/// Calls `body` with a loan, and does not return or unwind before the copies made under it have ended.
///
/// As with `thread::scope`, `'env` outlasts the call, and `body` cannot leak what does the waiting.
/// `body` should end with [`Stream::wait`](super::Stream::wait), which sleeps and reports errors.
pub(crate) fn lend<'env, T>(body: impl FnOnce(&Loan<'env>) -> T) -> T {
    body(&Loan { fences: RefCell::default(), borrows: PhantomData })
}
