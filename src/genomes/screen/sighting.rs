//! What is kept of one occurrence of a k-mer: its hash, its place in its read, and the bases after it.
//!
//! Duplicates have a k-mer at the same place, and overlapping mates have it on opposite strands. So the
//! distinct places on one strand count a fragment once, whatever errors its copies have, and without
//! knowing which reads are mates.
//!
//! The bases after a k-mer are its *flank*. Where a reference's flanks differ from the sample's, they show
//! its divergence however few reads there are. Where the reads disagree with each other, they show errors.

use bytemuck::{Pod, Zeroable};

use crate::genomes::sketch::collect::Hashed;
use crate::sequence::windows::{COMPLEMENT, marked_letters, reverse_codes, strands_at};
use crate::sequence::{PackedWords, hash};

/// The places that are told apart on each strand. A read has to start at a multiple of this.
pub const PLACES: usize = 16;
/// The length of a flank. Packed sequence has to start with at least this many breaks.
pub const FLANK: usize = 8;

/// The lowest bit of each base of a flank.
const EACH_BASE: u32 = 0x1111_1111;

/// One occurrence. The union of several is the OR of their places and of their flanks.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Sighting {
    pub hash: u64,
    /// A bit for the k-mer's offset modulo [`PLACES`]: in the low half if it was read as it is spelled,
    /// and in the high half if its reverse complement was.
    pub places: u32,
    /// Four bits for each base that follows the canonical k-mer, of which that of its code is set. None
    /// is from the first break on.
    pub flank: u32,
}

/// How far a flank goes until something happens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Run {
    /// The bases before that, or all that there are.
    pub length: u8,
    pub is_cut: bool,
}

impl Hashed for Sighting {
    #[inline(always)]
    fn hash(self) -> u64 {
        self.hash
    }
}

impl Sighting {
    /// Calls `sink` with the first letter and the sighting of each window that has a bit in `marks`.
    #[inline(always)]
    pub fn for_each(
        (codes, breaks): PackedWords,
        marks: &[u32],
        (k, seed): (u8, u64),
        mut sink: impl FnMut(usize, Self),
    ) {
        for letter in marked_letters(marks) {
            let [forward, reverse] = strands_at(codes, letter, k.into());
            let is_reverse = reverse > forward;
            let start = if is_reverse { letter - FLANK } else { letter + usize::from(k) };
            let (word, within) = (start / 32, start % 32);
            let bases =
                (u128::from(codes[word]) | u128::from(codes[word + 1]) << 64) >> (2 * within);
            let gaps = (u64::from(breaks[word]) | u64::from(breaks[word + 1]) << 32) >> within;
            let (bases, gaps) = (bases as u64, gaps as u8);
            let turned = (reverse_codes(bases ^ COMPLEMENT) >> 48, gaps.leading_zeros());
            let (bases, length) = if is_reverse { turned } else { (bases, gaps.trailing_zeros()) };
            let sighting = Self {
                hash: hash(forward.max(reverse), seed),
                places: 1 << (letter % PLACES + PLACES * usize::from(is_reverse)),
                flank: one_hot(bases as u16) & ((1u64 << (4 * length)) - 1) as u32,
            };
            sink(letter, sighting);
        }
    }
}

impl Run {
    /// Up to the first base in which the reads differ from a reference's flank. It ends where they disagree
    /// with each other, since in deep reads some error matches any base.
    pub fn of_matches(reference: u32, reads: u32) -> Self {
        let agreed = (1u64 << (4 * Self::of_agreement(reads).length)) - 1;
        let known = any_of_four(reference) & agreed as u32;
        Self::until(known & !any_of_four(reference & reads), known)
    }

    /// Up to the first base on which the reads disagree.
    pub fn of_agreement(reads: u32) -> Self {
        let known = any_of_four(reads);
        Self::until(any_of_four(reads & (reads - known)), known)
    }

    fn until(cuts: u32, known: u32) -> Self {
        let length = (cuts.trailing_zeros() / 4).min(known.count_ones());
        Self { length: length as u8, is_cut: cuts != 0 }
    }
}

fn any_of_four(flank: u32) -> u32 {
    (flank | flank >> 1 | flank >> 2 | flank >> 3) & EACH_BASE
}

/// Four bits for each of eight codes.
#[inline(always)]
fn one_hot(codes: u16) -> u32 {
    let x = u32::from(codes);
    let x = (x | x << 8) & 0x00ff_00ff;
    let x = (x | x << 4) & 0x0f0f_0f0f;
    let x = x | x << 2;
    let (low, high) = (x & EACH_BASE, x >> 1 & EACH_BASE);
    let pair = EACH_BASE + low;
    pair & !(3 * high) | (pair & (3 * high)) << 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_end_at_the_first_difference_or_with_the_shorter_flank() {
        let run = |length, is_cut| Run { length, is_cut };
        assert_eq!(one_hot(0b11_10_01_00), 0x1111_8421);
        assert_eq!(Run::of_matches(0x1111_8421, 0x1111_8421), run(8, false));
        assert_eq!(Run::of_matches(0x1111_8421, 0x1211_1421), run(3, true));
        assert_eq!(Run::of_matches(0x1111_8421, 0x1211_1431), run(1, false));
        assert_eq!(Run::of_matches(0x1111_8421, 0x0000_0021), run(2, false));
        assert_eq!(Run::of_matches(0, 0x1111_8421), run(0, false));
        assert_eq!(Run::of_agreement(0x0001_8421), run(5, false));
        assert_eq!(Run::of_agreement(0x1f11_9421), run(3, true));
    }
}
