//! Places sequences on a genome: seeds from an FM-index, nvBowtie's selection among their
//! hits, and banded alignment with BWA-MEM's costs.
//!
//! A read's result is defined by a loop that takes one row of the index at a time, which `plain`
//! spells out. The aligners run that loop for many reads in rounds: select, locate, score, reduce.
//! Mates are then sought beside each other, and placed together. `steps` has the order of all this.

mod batch;
mod codes;
mod cpu;
mod cuda;
mod deque;
mod index;
mod indexing;
mod inserts;
mod mapper;
mod pair;
mod pass;
mod placement;
#[cfg(test)]
mod plain;
mod quality;
mod reads;
mod results;
mod sam;
mod scoring;
mod search;
mod source;
mod steps;
mod strand;
mod survey;
#[cfg(test)]
mod tests;
mod trace;
mod window;

use std::num::NonZero;

pub use batch::Batch;
pub use cpu::CpuAligner;
pub use cuda::CudaAligner;
pub use index::{Contig, Contigs, Genome, Index};
pub use indexing::{IndexOptions, index};
pub use inserts::Inserts;
pub use mapper::Mapper;
pub(crate) use mapper::{Outcomes, Records, check_min_quality};
pub use placement::{Gap, MOST_QUALITY, Placement, Trace};
pub use reads::{MAX_ALTERNATIVES, SamOptions, expect_reads, reads};
pub use sam::Format;

/// A shorter read is unmapped.
pub const FEWEST_BASES: usize = 30;
/// So is a longer one.
pub const MOST_BASES: usize = 1000;
/// A candidate is compared with this many before it in its round, in case one has the same band.
const LOOK_BACK: usize = 16;

/// The order in which the rows of a read's seeds are tried. The numbers are the kernels'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Selection {
    /// Draw a seed for each row, the rarer ones far more often
    #[default]
    Random = 0,
    /// Finish the rarest seed first
    Ordered = 1,
}

/// How an aligner searches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The order of the rows.
    pub selection: Selection,
    /// Whether a read has to align from end to end, and is never clipped.
    pub end_to_end: bool,
    /// The rows that each read takes in a round, if not the aligner's choice. Results are the same.
    pub rows_per_round: Option<NonZero<usize>>,
}
