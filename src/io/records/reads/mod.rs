//! Batches of whole reads, single or paired, from FASTA, FASTQ, SAM or BAM.
//!
//! [`sequence`](crate::io::sequence) streams letters and forgets the rest. This keeps each record as it
//! was stored, for the tools that pass reads on.

mod alignments;
mod batch;
mod blocks;
mod chunk;
pub(crate) mod cuda;
mod feed;
mod pairing;
mod read;
mod source;
mod splitter;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use super::fastx::TextFormat;
pub use super::format::{IsMarkerTable, ReadFormat};
pub use batch::Reads;
pub use pairing::Pairing;
pub use read::Read;
pub use source::{Progress, ReadSource};
pub use splitter::MOST_RECORD_BYTES;
