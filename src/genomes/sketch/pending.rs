//! What the parts of a sample share while it is being read.
//!
//! Every part that is still to be read and every batch in flight holds a share. Whoever returns the
//! last one settles the sample, so its collector never waits for its turn in the output.

use std::sync::Arc;

use parking_lot::Mutex;

use super::collect::Method;

/// The sample's collector, once it has one.
pub(super) struct Pending<M: Method>(Mutex<Option<Arc<M::Collector>>>);

/// What became of a sample's collector.
pub(super) struct Settled<Outcome> {
    pub outcome: Outcome,
    pub bytes: usize,
}

impl<M: Method> Pending<M> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(None)))
    }

    pub fn collector(&self, new: impl FnOnce() -> M::Collector) -> Arc<M::Collector> {
        Arc::clone(self.0.lock().get_or_insert_with(|| Arc::new(new())))
    }

    /// Returns a share. If it was the last, and anything was collected, settles the sample.
    pub fn release(self: Arc<Self>, method: &M) -> Option<Settled<M::Outcome>> {
        let collector = Arc::into_inner(self)?.0.into_inner()?;
        let (outcome, bytes) = method.settle(&collector);
        Some(Settled { outcome, bytes })
    }
}
