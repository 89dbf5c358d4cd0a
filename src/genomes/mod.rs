//! Comparing genomes by their sketches, with each other and with reads.

mod identity;
pub mod profile;
pub mod screen;
pub mod search;
pub mod sketch;
