//! Finding, opening, decompressing and parsing input, and writing output whole or not at all.

mod bam;
pub(crate) mod cells;
pub(crate) mod columns;
pub(crate) mod container;
pub(crate) mod gzip;
mod input;
#[doc(hidden)]
pub mod lines;
mod list;
pub(crate) mod mates;
pub(crate) mod names;
#[doc(hidden)]
pub mod number;
mod output;
pub mod paths;
pub mod reads;
pub mod sequence;
pub(crate) mod temp;
pub(crate) mod text;

pub use input::Input;
pub use output::Output;
pub(crate) use output::{OutputSet, target as output_target};
