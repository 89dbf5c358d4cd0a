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
mod run;
mod schedule;
mod streams;
#[cfg(test)]
mod tests;

pub use engine::{Backend, Engine, Tally};
pub(crate) use job::{BoxedStage, Job, Stage, boxed};
pub use job::{Filled, Workload};
#[doc(hidden)]
pub use streams::STREAMS;
