//! Where a read lies, and how sure that is.

use bytemuck::{Pod, Zeroable};

use super::scoring::{END_POINTS, MIN_SCORE, MISMATCH_COST};
use super::search::{KEPT, Search};
use super::strand::Read;

/// The highest mapping quality.
pub const MOST_QUALITY: u8 = 60;
const MISMATCH: i32 = MISMATCH_COST as i32;
/// What an unrelated place can reach, and so the rival of a read that has no other.
const CHANCE_POINTS: i32 = 28;
// Fitted to simulated reads of human chromosome X: see docs/accuracy.md.
const QUALITY_PER_POINT: i32 = 3;
const QUALITY_PER_RIVAL: i32 = 2;
const MAX_DOUBT: i32 = 30;

/// An insertion or a deletion.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Gap(u16);

impl Gap {
    const INSERTED: u16 = 1 << 5;

    pub(super) fn deletion(bases_before: usize, bases: usize) -> Self {
        Self((bases_before << 6 | bases) as u16)
    }

    pub(super) fn insertion(bases_before: usize, bases: usize) -> Self {
        Self(Self::deletion(bases_before, bases).0 | Self::INSERTED)
    }

    /// The bases of the read that come before it, clipped ones included.
    pub fn bases_before(self) -> usize {
        usize::from(self.0 >> 6)
    }

    /// Its length.
    pub fn bases(self) -> usize {
        usize::from(self.0 % Self::INSERTED)
    }

    /// Whether it is the read that has the bases.
    pub fn is_insertion(self) -> bool {
        self.0 & Self::INSERTED != 0
    }
}

/// The course of an alignment, along the genome's forward strand.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Trace {
    /// Of the first aligned base, in the index's text.
    pub position: u64,
    /// The first base that is aligned.
    pub first_base: u16,
    /// The last.
    pub last_base: u16,
    /// Mismatches, and bases inserted or deleted.
    pub edits: u16,
    /// The number of gaps.
    pub gaps: u16,
}

impl Trace {
    /// Of a whole read on one diagonal.
    pub(super) fn gapless(position: usize, len: usize, edits: u32) -> Self {
        let (last_base, edits) = (len as u16 - 1, edits as u16);
        Self { position: position as u64, first_base: 0, last_base, edits, gaps: 0 }
    }
}

/// The result for a read.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Placement {
    /// Only if the read is mapped.
    pub trace: Trace,
    /// Of the best places found, in order.
    pub(super) points: [u16; KEPT],
    /// The most that any other place can have.
    pub(super) unseen_points: i32,
    pub(super) strand: u32,
}

impl Placement {
    /// What a finished search has found, still without its trace.
    pub(super) fn of(search: &Search, read: &Read) -> Self {
        Self {
            trace: Trace::default(),
            points: search.kept.map(|locus| locus.points),
            unseen_points: search.unseen_points(read),
            strand: search.kept[0].strand.into(),
        }
    }

    /// Whether the read has a place.
    pub fn is_mapped(&self) -> bool {
        self.points[0] >= MIN_SCORE
    }

    /// Whether it is the read's reverse complement that matches.
    pub fn is_reverse(&self) -> bool {
        self.strand != 0
    }

    /// Whether another place is as good.
    pub fn is_tied(&self) -> bool {
        self.points[0] == self.points[1]
    }

    /// Matches, less the costs of mismatches, gaps and clipped ends.
    pub fn score(&self) -> u16 {
        self.points[0].saturating_sub(2 * END_POINTS)
    }

    /// The same for the next best place that was found, or 0.
    pub fn rival_score(&self) -> u16 {
        self.points[1].saturating_sub(2 * END_POINTS)
    }

    /// The mapping quality: the Phred-scaled chance that the place is wrong, up to 60.
    ///
    /// It grows with the lead over the next best place, whatever the read's divergence. Further
    /// places as close lower it, and so does a search that could have missed a place as good.
    pub fn quality(&self) -> u8 {
        let [best, rivals @ ..] = self.points.map(i32::from);
        let rival = rivals[0].max(CHANCE_POINTS);
        let is_close = |&&other: &&i32| other > CHANCE_POINTS && other + MISMATCH > rival;
        let crowd = rivals[1..].iter().filter(is_close).count() as i32;
        let doubt = (self.unseen_points + MISMATCH - best).clamp(0, MAX_DOUBT);
        let quality = QUALITY_PER_POINT * (best - rival) - QUALITY_PER_RIVAL * crowd - doubt;
        if self.is_mapped() { quality.clamp(0, MOST_QUALITY.into()) as u8 } else { 0 }
    }
}
