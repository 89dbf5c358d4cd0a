//! Comparing sketches: queries against references, or all pairs of one set.
//!
//! Queries go in [`Tile`]s. A searcher rules most pairs out by bit planes or an index, as the
//! [`Strategy`] says, counts the others exactly, and keeps those that pass the [`Selection`]. Both
//! back ends yield the same integer [`Counts`], from which the host works out all that is printed.
//! Where both sketches carry their sequence, such a pair is only a *candidate*, and its [`Alignment`]
//! decides.
//!
//! [`all_pairs`], [`queries`], [`samples`] and [`clusters`](fn@clusters) write the program's tables. Each has a
//! twin that gives the rows as values, such as [`match_all_pairs`]:
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::io::paths;
//! use seqsluice::pipeline::{Backend, Engine};
//! use seqsluice::search::{self, Criteria, Database, DatabaseOptions};
//! use seqsluice::sketch::{Basis, Grouping, Inputs, Settings};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
//! let genomes = Inputs::new(paths::expand(&["examples/genomes".into()])?, Grouping::default())?;
//! let basis = Basis::from(Settings::default());
//! let database = Database::load(&engine, genomes, &basis, &DatabaseOptions::default())?;
//!
//! let mut close = Vec::new();
//! let summary = search::match_all_pairs(&engine, database, &Criteria::default(), |found| {
//!     close.extend((found.similarity.ani > 0.95).then(|| found.clone()));
//!     Ok(())
//! })?;
//! assert_eq!(summary.count("hits"), Some(4));
//! assert_eq!((&*close[0].query, &*close[0].reference), ("alpha", "alpha_draft"));
//! # anyhow::Ok(())
//! ```

mod aligned;
pub(crate) mod annotations;
mod arrivals;
mod candidates;
mod clusters;
mod costs;
mod counting;
mod cpu;
mod criteria;
mod cuda;
mod database;
mod index;
mod job;
mod lopsided;
mod matches;
mod matrix;
#[cfg(test)]
mod plain;
mod plan;
mod planes;
mod quality;
mod references;
mod report;
pub(crate) mod row;
mod run;
mod selection;
mod shard;
mod statistics;
mod strategy;
mod survivors;
mod table;
#[cfg(test)]
mod tests;
mod tile;
mod tree;

use bytemuck::{Pod, Zeroable};

use cpu::{CpuSearcher, HostDatabase, Method};

pub use super::identity::Alignment;
pub use clusters::{Clustering, Member, clusters, find_clusters};
pub use criteria::Criteria;
pub use cuda::{CudaSearcher, DeviceDatabase};
pub use database::Database;
pub use index::Layout;
pub use matches::{Match, Similarity};
pub use references::DatabaseOptions;
pub(crate) use report::Report;
pub use run::{
    all_pairs, match_all_pairs, match_queries, match_samples, matrix, queries, samples, tree,
};
pub use selection::Selection;
pub use shard::Shard;
pub use strategy::Strategy;
pub use tile::{Pairing, Tile};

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

/// A pair and its counts. This is `Hit` in `kernels/genomes/search.cuh`.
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
