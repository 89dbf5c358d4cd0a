//! What the parts of a sample share while it is being read.
//!
//! Every part that is still to be read and every batch in flight holds a share. Whoever returns the
//! last one settles the sample, so its collectors never wait for their turn in the output.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::collect::{Collector, Method};
use crate::io::mates::ReadNames;

/// Two files that may be mates have a side each, since only their ends tell. All else has side 0.
pub(super) struct Pending<M: Method> {
    collectors: [OnceLock<Arc<M::Collector>>; 2],
    read_names: Mutex<[ReadNames; 2]>,
}

/// What became of a sample. The outcome of mates is on side 0.
pub(super) struct Settled<Outcome> {
    pub are_mates: bool,
    pub outcomes: [Option<Outcome>; 2],
    pub bytes: usize,
}

impl<M: Method> Pending<M> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { collectors: Default::default(), read_names: Mutex::default() })
    }

    pub fn collector(&self, side: usize, method: &M) -> Arc<M::Collector> {
        Arc::clone(self.collectors[side].get_or_init(|| Arc::new(method.new_collector())))
    }

    pub fn add_read_names(&self, side: usize, names: ReadNames) {
        self.read_names.lock()[side].merge(names);
    }

    /// Returns a share. If it was the last, and there is anything to tell, settles the sample.
    pub fn release(self: Arc<Self>, method: &M) -> Option<Settled<M::Outcome>> {
        let Self { collectors, read_names } = Arc::into_inner(self)?;
        let [first_names, second_names] = read_names.into_inner();
        let are_mates = first_names.agree(second_names);
        let [first, mut second] = collectors.map(OnceLock::into_inner);
        if let (Some(first), Some(second)) = (&first, second.take_if(|_| are_mates)) {
            first.absorb(&second);
        }
        let settled = [first, second].map(|collector| Some(method.settle(&*collector?)));
        let bytes = settled.iter().flatten().map(|(_, bytes)| bytes).sum();
        let outcomes = settled.map(|settled| settled.map(|(outcome, _)| outcome));
        let has_news = are_mates || outcomes.iter().any(Option::is_some);
        has_news.then_some(Settled { are_mates, outcomes, bytes })
    }
}

impl<Outcome> Default for Settled<Outcome> {
    fn default() -> Self {
        Self { are_mates: false, outcomes: [None, None], bytes: 0 }
    }
}
