//! The records of sequence files.

pub mod bam;
pub mod reads;
pub mod sequence;
