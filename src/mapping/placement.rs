//! Where a read lies, and how sure that is.

use bytemuck::{Pod, Zeroable};

use super::scoring::{END_POINTS, MIN_SCORE};

/// The highest mapping quality.
pub const MOST_QUALITY: u8 = 60;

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

/// The result for a read, or one of its further places.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// Only if the read is mapped.
    pub trace: Trace,
    pub(super) points: u16,
    /// Those of the best other place that was found.
    pub(super) rival_points: u16,
    pub(super) quality: u8,
    pub(super) is_reverse: bool,
    pub(super) is_tied: bool,
    pub(super) is_proper: bool,
}

impl Placement {
    /// Whether the read has a place.
    pub fn is_mapped(&self) -> bool {
        self.points >= MIN_SCORE
    }

    /// Whether it is the read's reverse complement that matches.
    pub fn is_reverse(&self) -> bool {
        self.is_reverse
    }

    /// Whether another place is as good, its mate's evidence included.
    pub fn is_tied(&self) -> bool {
        self.is_tied
    }

    /// Whether it lies to its mate as the pairs of its library do.
    pub fn is_proper(&self) -> bool {
        self.is_proper
    }

    /// Matches, less the costs of mismatches, gaps and clipped ends.
    pub fn score(&self) -> u16 {
        self.points.saturating_sub(2 * END_POINTS)
    }

    /// The same for the best other place that was found, or 0.
    pub fn rival_score(&self) -> u16 {
        self.rival_points.saturating_sub(2 * END_POINTS)
    }

    /// The mapping quality: the Phred-scaled chance that the place is wrong, up to 60.
    pub fn quality(&self) -> u8 {
        self.quality
    }

    /// The bases of the genome that it covers, given its `gaps`.
    pub fn span(&self, gaps: impl Iterator<Item = Gap>) -> u64 {
        let cover = |span: u64, gap: Gap| match gap.is_insertion() {
            true => span - gap.bases() as u64,
            false => span + gap.bases() as u64,
        };
        gaps.fold(u64::from(self.trace.last_base - self.trace.first_base) + 1, cover)
    }
}
