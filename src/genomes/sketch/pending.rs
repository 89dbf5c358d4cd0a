//! What the parts of a sample share while it is being read.
//!
//! Every part that is still to be read and every batch in flight holds a share. Whoever returns the
//! last one settles the sample, so its collector never waits for its turn in the output.

use std::sync::Arc;

use parking_lot::Mutex;

use super::collect::Method;

/// The sample's collector, once it has one, and whether that was given nothing but reads.
pub(super) struct Pending<M: Method>(Mutex<Option<(Arc<M::Collector>, bool)>>);

/// What became of a sample's collector.
pub(super) struct Settled<Outcome> {
    pub outcome: Outcome,
    pub bytes: usize,
}

impl<M: Method> Pending<M> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(None)))
    }

    /// The collector for a piece of reads, or of other sequence.
    pub fn collector(
        &self,
        are_reads: bool,
        new: impl FnOnce() -> M::Collector,
    ) -> Arc<M::Collector> {
        let mut state = self.0.lock();
        let (collector, are_all_reads) = state.get_or_insert_with(|| (Arc::new(new()), true));
        *are_all_reads &= are_reads;
        Arc::clone(collector)
    }

    /// Returns a share. If it was the last, and anything was collected, settles the sample.
    pub fn release(self: Arc<Self>, method: &M) -> Option<Settled<M::Outcome>> {
        let (collector, are_reads) = Arc::into_inner(self)?.0.into_inner()?;
        let (outcome, bytes) = method.settle(&collector, are_reads);
        Some(Settled { outcome, bytes })
    }
}
