//! Average nucleotide identity by alignment.
//!
//! The longer genome of a pair is *indexed* by its [`seeds`], and the shorter is *walked* in chunks that
//! do not depend on each other. From each seed that is not yet covered, an alignment is extended both
//! ways, 32 bases at a time, into a *segment*. Where segments claim the same part of the indexed genome,
//! the best keeps it. All of this is in integers, and [`rules`] has the numbers.

mod aligner;
mod batch;
mod cpu;
mod cuda;
mod job;
#[cfg(test)]
mod plain;
mod rules;
mod seeds;
#[cfg(test)]
mod tests;

pub(super) use aligner::{Aligner, core_seconds};
pub(super) use cpu::{ProbeIndex, probes};

/// How two genomes align.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// The bases of the query, and of the reference, without ambiguous letters.
    pub bases: [u64; 2],
    /// Those of them that align.
    pub aligned: [u64; 2],
    /// Substitutions, and the bases of short insertions and deletions.
    pub differences: u64,
    /// The length of the alignments in both genomes together.
    pub(super) length: u64,
    /// How often an alignment stops because a stretch of either genome ends.
    pub(super) open_ends: u64,
}

impl Alignment {
    /// Average nucleotide identity, from 0 to 1. It is 0 if nothing aligns.
    pub fn ani(&self) -> f32 {
        (self.length.saturating_sub(2 * self.differences) as f64 / self.length.max(1) as f64) as f32
    }

    /// The shares of the query and of the reference that align, from 0 to 1.
    pub fn aligned_shares(&self) -> [f64; 2] {
        [0, 1].map(|side| self.aligned[side] as f64 / self.bases[side].max(1) as f64)
    }

    /// The length of the alignments, in which a gap's bases count half.
    pub(super) fn columns(&self) -> u64 {
        self.length / 2
    }

    fn swapped(mut self) -> Self {
        self.bases.reverse();
        self.aligned.reverse();
        self
    }
}
