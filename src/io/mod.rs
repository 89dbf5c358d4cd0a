//! Finding, opening, decompressing and parsing input, and writing output whole or not at all.

mod bam;
pub mod columns;
pub mod container;
mod gzip;
mod input;
pub mod lines;
pub mod mates;
pub mod names;
pub mod number;
mod output;
pub mod paths;
pub mod reads;
pub mod sequence;
pub mod text;

pub use input::Input;
pub use output::Output;
