//! Guards against what else can make a marker differ between two groups: failed libraries, unequal
//! depth, and populations, families or lanes.
//!
//! Failed libraries are left out before the pass. The rest is learned from a sample of rows, and kept
//! as whole numbers, so that a filtered table can carry it exactly.

mod carried;
mod components;
mod fitted;
mod members;
mod sample;
mod sizes;
mod structure;
#[cfg(test)]
mod tests;
mod thinning;
mod yields;

pub use carried::failed_before;
pub use fitted::{Doubt, Guard, Guards};
pub use members::Members;
pub use sample::{SampledRow, Sampler};
pub use sizes::failed;
