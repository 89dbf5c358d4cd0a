//! From arguments to files, and from files to samples.
//!
//! File names only propose ([`layout`]), and the names of the first reads decide ([`kinship`]). Mates are
//! joined first ([`pairs`]), and then their orphans and their lanes ([`sample`]). Where that leaves a
//! doubt, the run stops and says how to settle it.

mod folder;
mod joins;
mod kinship;
pub mod layout;
mod list;
pub mod names;
mod pairs;
pub mod paths;
mod sample;

pub use joins::Joins;
pub use pairs::{Joining, MateCheck, has_piped_mates, read_libraries};
pub use sample::{Member, Role, Sample, group};
