//! What the parts of a sample share while it is being read.
//!
//! Every part that is still to be read and every batch in flight holds a share. Whoever returns the
//! last one settles the sample, so its collectors never wait for their turn in the output.

use std::sync::Arc;

use parking_lot::Mutex;

use super::collect::{Collector, Method};
use crate::io::samples::mates::ReadNames;

/// Two files that may be mates have a side each, since only their ends tell. All else has side 0.
pub(super) struct Pending<M: Method>([Mutex<Side<M::Collector>>; 2]);

struct Side<Collector> {
    collector: Option<Arc<Collector>>,
    /// Whether the collector was given nothing but reads.
    are_reads: bool,
    /// Boxed, since every file has sides and few have mates.
    read_names: Option<Box<ReadNames>>,
}

/// What became of a sample. The outcome of mates is on side 0.
pub(super) struct Settled<Outcome> {
    /// Of two files that may be mates.
    pub read_names: Option<Box<[ReadNames; 2]>>,
    pub outcomes: [Option<Outcome>; 2],
    pub bytes: usize,
}

impl<M: Method> Pending<M> {
    pub fn new() -> Arc<Self> {
        let side = || Side { collector: None, are_reads: true, read_names: None };
        Arc::new(Self([side().into(), side().into()]))
    }

    /// The collector for a piece of reads, or of other sequence.
    pub fn collector(
        &self,
        side: usize,
        are_reads: bool,
        new: impl FnOnce() -> M::Collector,
    ) -> Arc<M::Collector> {
        let mut side = self.0[side].lock();
        side.are_reads &= are_reads;
        Arc::clone(side.collector.get_or_insert_with(|| Arc::new(new())))
    }

    pub fn add_read_names(&self, side: usize, names: ReadNames) {
        self.0[side].lock().read_names.get_or_insert_default().merge(names);
    }

    /// Returns a share. If it was the last, and there is anything to tell, settles the sample.
    pub fn release(self: Arc<Self>, method: &M) -> Option<Settled<M::Outcome>> {
        let [first, mut second] = Arc::into_inner(self)?.0.map(Mutex::into_inner);
        let names =
            [&first, &second].map(|side| side.read_names.as_deref().copied().unwrap_or_default());
        let (read_names, are_mates) =
            ((!names[0].is_empty()).then(|| names.into()), names[0].agree(names[1]));
        if let (Some(first), Some(second)) =
            (&first.collector, second.collector.take_if(|_| are_mates))
        {
            first.absorb(&second);
        }
        let settled =
            [first, second].map(|side| Some(method.settle(&*side.collector?, side.are_reads)));
        let bytes = settled.iter().flatten().map(|(_, bytes)| bytes).sum();
        let outcomes = settled.map(|settled| settled.map(|(outcome, _)| outcome));
        let has_news = read_names.is_some() || outcomes.iter().any(Option::is_some);
        has_news.then_some(Settled { read_names, outcomes, bytes })
    }
}

impl<Outcome> Default for Settled<Outcome> {
    fn default() -> Self {
        Self { read_names: None, outcomes: [None, None], bytes: 0 }
    }
}
