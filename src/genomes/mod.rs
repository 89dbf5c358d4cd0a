//! Comparing genomes by their sketches, with each other and with reads.

pub mod screen;
pub mod search;
pub mod sketch;
