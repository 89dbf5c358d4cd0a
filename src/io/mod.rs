//! Finding, opening, decompressing and parsing input, and writing output whole or not at all.

mod gzip;
mod input;
pub mod mates;
pub mod names;
mod output;
pub mod paths;
pub mod sequence;

pub use input::Input;
pub use output::Output;
