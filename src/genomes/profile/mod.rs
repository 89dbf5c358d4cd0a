//! Profiles of metagenomes: which genomes a sample holds, and how much of each.
//!
//! The sample is read as for [screening](crate::screen). The references then take turns, best first, and each
//! is judged by the k-mers that no earlier member has. So each member is reported once, by its closest
//! reference.
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::io::paths;
//! use seqsluice::pipeline::{Backend, Engine};
//! use seqsluice::profile;
//! use seqsluice::search::{Criteria, Database, DatabaseOptions};
//! use seqsluice::sketch::{Basis, Grouping, Inputs, Settings};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
//! let inputs = |names: &[&str]| {
//!     let paths = Vec::from_iter(names.iter().map(|name| format!("examples/{name}").into()));
//!     Inputs::new(paths::expand(&paths)?, Grouping::default())
//! };
//! let (genomes, basis) = (inputs(&["genomes"])?, Basis::from(Settings::default()));
//! let database = Database::load(&engine, genomes, &basis, &DatabaseOptions::default())?;
//!
//! // `profile::samples` writes the same as a table.
//! let (sample, mut members) = (inputs(&["reads/gut_1.fq.gz", "reads/gut_2.fq.gz"])?, Vec::new());
//! profile::match_samples(&engine, database, sample, &Criteria::default(), None, |_, profile| {
//!     Ok(members.extend(profile.members))
//! })?;
//! assert!(members.iter().map(|member| &member.found.reference).eq(["alpha", "beta_strain"]));
//! assert!((members[0].abundance - 0.8).abs() < 0.03);
//! # anyhow::Ok(())
//! ```

mod clades;
mod members;
mod plot;
mod reports;
mod run;
mod taxonomy;

use crate::genomes::screen::Match;

pub use reports::Format;
pub use run::{Options, match_samples, samples};
pub use taxonomy::{Taxon, Taxonomy};

/// What one sample holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The most abundant first.
    pub members: Vec<Member>,
    /// The share of its bases that belongs to no member, from 0 to 1.
    pub unexplained: f64,
    /// Its reads. Mates count singly.
    pub reads: u64,
}

/// One genome of a sample: all that a row of the table says, before it is rounded.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Its closest reference.
    pub found: Match,
    /// Whether it is of that reference's species, and not only a relative.
    pub is_same_species: bool,
    /// Its share of the members' cells, from 0 to 1.
    pub abundance: f64,
    /// Its share of all the sample's bases, likewise.
    pub sequence_abundance: f64,
    /// From the domain down, as far as the taxonomy goes. That of a relative ends at the genus.
    pub lineage: Vec<Taxon>,
}
