//! Comparing sketches: queries against references, or all pairs of one set.
//!
//! Both back ends yield the same integer [`Counts`]. Everything with a fraction in it is worked
//! out from those on the host.
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::io::paths;
//! use seqsluice::pipeline::{Backend, Engine};
//! use seqsluice::search::{self, Criteria, Database};
//! use seqsluice::sketch::{Basis, Grouping, Inputs, Options};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
//! let basis = Basis::new(&Options::default(), None)?;
//! let genomes = Inputs::new(paths::expand(&["examples/genomes".into()])?, Grouping::default())?;
//! let mut database = Database::new(basis.settings());
//! genomes.sketch(&engine, &basis, |sketch| database.push(sketch))?;
//!
//! let mut table = Vec::new();
//! let report = search::all_pairs(&engine, database, &Criteria::default(), &mut table)?;
//! assert_eq!(report.hits, 4);
//! # anyhow::Ok(())
//! ```

mod cpu;
mod criteria;
mod cuda;
mod database;
mod filter;
mod job;
pub mod plain;
mod planes;
mod run;
mod statistics;
mod table;
#[cfg(test)]
mod tests;
mod tile;

use bytemuck::{Pod, Zeroable};

pub use cpu::CpuSearcher;
pub use criteria::Criteria;
pub use cuda::{CudaSearcher, DeviceDatabase};
pub use database::Database;
pub use run::{Report, all_pairs, queries};
pub use tile::Tile;

/// How a query's registers stand to a reference's, bucket by bucket.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Counts {
    /// The query's is lower, or empty against a filled one.
    pub lower: u32,
    /// Both are filled, and equal.
    pub equal: u32,
    /// The query's is higher.
    pub higher: u32,
    /// Both are empty.
    pub both_empty: u32,
}

/// A pair with enough equal buckets. This is `Hit` in `kernels/search.cu`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Hit {
    /// The query's index in its [`Tile`].
    pub query: u32,
    /// The reference's index in its [`Database`].
    pub reference: u32,
    /// Their counts.
    pub counts: Counts,
}
