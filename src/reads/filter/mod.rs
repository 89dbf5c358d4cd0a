//! Dropping or masking the reads that hold listed k-mers.
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::blacklist::KmerSet;
//! use seqsluice::filter::{Filter, Rule};
//! use seqsluice::io::reads::Pairing;
//! use seqsluice::io::{Input, paths};
//! use seqsluice::pipeline::{Backend, Engine};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
//! let alpha = Input::open("examples/genomes/alpha.fa.gz".as_ref())?;
//! let filter = Filter::new(KmerSet::read(alpha, Some(31), engine.simd())?, Rule::default());
//! let genomes = ["examples/genomes/alpha_strain.fa.gz".into(), "examples/genomes/beta.fa.gz".into()];
//! let mut kept = Vec::new();
//! filter.run(&engine, &paths::expand(&genomes)?, Pairing::Single, |passed| {
//!     Ok(kept.extend(&passed.records[0]))
//! })?;
//! assert!(kept.starts_with(b">beta"));
//! # anyhow::Ok(())
//! ```

mod batch;
mod complexity;
mod counts;
mod cpu;
mod cuda;
mod job;
mod judge;
mod libraries;
mod numbers;
mod on_device;
mod passed;
mod passing;
#[cfg(test)]
mod plain;
mod rule;
mod run;
#[cfg(test)]
mod tests;
mod writer;

pub use counts::Counts;
pub use job::Filter;
pub use passed::Passed;
pub use rule::Rule;
pub use run::{Extras, Options, reads};
