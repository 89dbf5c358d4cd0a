//! The one bounded, ordered pipeline under every tool, and the [`Engine`] that runs it.
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::pipeline::{Backend, Engine};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::new(4).unwrap()).with_devices(&[0, 1]);
//! // A GPU is opened only once some run has enough work for it.
//! assert!(engine.open_gpus().is_empty());
//! ```

mod engine;
mod forecast;
mod job;
mod schedule;
#[cfg(test)]
mod tests;
mod threads;

use std::panic::resume_unwind;
use std::thread;

use anyhow::Result;

pub use engine::{Backend, Engine, Tally};
pub(crate) use job::{BoxedStage, Job, Stage, boxed};
#[doc(hidden)]
pub use threads::STREAMS;

/// What reading a batch did.
#[derive(Clone, Copy, Debug)]
pub struct Filled {
    /// The work in the batch, in the unit of [`Workload::total`].
    pub work: u64,
    /// Whether the source has to be read again.
    pub more: bool,
}

/// The input of one run.
pub struct Workload<Source> {
    /// A word for the progress bar, such as `sketching`.
    pub activity: &'static str,
    /// In the order of the output.
    pub sources: Vec<Source>,
    /// All the work, in any unit, if that is known.
    pub total: Option<u64>,
}

/// Calls `body` with each item on a thread of its own, which suits steps that wait for a GPU.
fn side_by_side<T: Sync, U: Send>(
    items: &[T],
    body: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(items.iter().map(|item| scope.spawn(|| body(item))));
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}
