//! What a run counts.

use std::iter;
use std::num::NonZero;
use std::ops::AddAssign;

use super::batch::Fragment;
use crate::io::records::reads::Reads;

/// A fragment has a bit for each.
pub const MAX_LISTS: usize = u32::BITS as usize;

/// What a run has read and kept. Mates count singly.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Reads that were read.
    pub reads: u64,
    /// Their letters.
    pub bases: u64,
    /// Pairs among them.
    pub pairs: u64,
    /// Reads that match each list, in order. One may match several.
    pub reads_matching: [u64; MAX_LISTS],
    /// Reads that were written.
    pub reads_kept: u64,
    /// Their letters.
    pub bases_kept: u64,
    /// Letters under listed windows, with [`Rule::mask`](super::Rule::mask).
    pub bases_masked: u64,
    /// Reads that are shorter than every list's k, as are their mates.
    pub reads_too_short: u64,
    /// Secondary and supplementary records, which are not judged but go where their reads do.
    pub repeats: u64,
}

/// The numbers of the bits that are set.
pub fn each(mut bits: u32) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lowest = NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}

impl Counts {
    #[inline(always)]
    pub(super) fn add(&mut self, reads: &Reads, fragment: &Fragment, is_kept: bool, min_k: usize) {
        let lengths = fragment.reads.clone().map(|read| reads.get(read).letters().len());
        let (bases, longest) =
            lengths.fold((0, 0), |(bases, longest), own| (bases + own as u64, own.max(longest)));
        let count = fragment.reads.len() as u64;
        each(fragment.matches).for_each(|list| self.reads_matching[list] += count);
        self.pairs += count - 1;
        self.reads += count;
        self.bases += bases;
        self.reads_too_short += if longest < min_k { count } else { 0 };
        if is_kept {
            self.reads_kept += count;
            self.bases_kept += bases;
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.reads += other.reads;
        self.bases += other.bases;
        self.pairs += other.pairs;
        self.reads_matching
            .iter_mut()
            .zip(other.reads_matching)
            .for_each(|(sum, reads)| *sum += reads);
        self.reads_kept += other.reads_kept;
        self.bases_kept += other.bases_kept;
        self.bases_masked += other.bases_masked;
        self.reads_too_short += other.reads_too_short;
        self.repeats += other.repeats;
    }
}
