//! Finding, opening, decompressing and parsing input, and writing output whole or not at all.

pub(crate) mod compression;
pub(crate) mod container;
mod input;
#[doc(hidden)]
pub mod lines;
#[doc(hidden)]
pub mod number;
mod output;
pub(crate) mod plot;
#[doc(hidden)]
pub mod rates;
pub(crate) mod records;
pub(crate) mod samples;
pub(crate) mod tables;

pub use input::Input;
pub(crate) use input::is_same_file;
#[doc(hidden)]
pub use output::FileFormat;
pub use output::Output;
pub(crate) use output::{OutputSet, target as output_target};
pub use records::{reads, sequence};
pub use samples::paths;
