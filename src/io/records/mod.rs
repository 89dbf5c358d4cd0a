//! The one reader of FASTA, FASTQ, SAM and BAM.
//!
//! [`fastx`] and [`alignment`] know the formats. Two views stand on them: [`sequence`] streams letters
//! and forgets the rest, and [`reads`] keeps whole records, with mates together.

pub mod alignment;
pub(crate) mod begun;
mod collate;
pub mod fastx;
pub mod format;
pub mod head;
pub mod likeness;
pub mod mates;
pub mod reads;
mod record;
mod sections;
pub mod sequence;
