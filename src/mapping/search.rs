//! What is known of a read while its place is sought, and when the search ends.
//! `kernels/mapping/align_search.cuh` has the same rules.
//!
//! Each pass cuts each strand of the read into seeds that do not overlap. A seed is *cleared* once
//! all its occurrences have been scored, or if it has none. An alignment that has not been found
//! differs from the genome in every cleared seed of its strand, which bounds its score.

use bytemuck::{Pod, Zeroable};

use super::deque::{Deque, Draw};
use super::pass::Pass;
use super::scoring::{CHANCE_POINTS, HALF_BAND, MISMATCH_COST};
use super::strand::Read;
use crate::sequence::hash;

/// The best place, and the rivals that set its mapping quality.
pub const KEPT: usize = 6;
/// A lead over every place not yet found that ends a pass at once.
const CERTAIN_LEAD: i32 = 3 * MISMATCH_COST as i32;
/// Two alignments this near that end this far apart in the read are halves of one.
const MAX_SPLIT: u64 = 1000;
const MIN_HALF: u16 = 20;

/// The best alignment in one band.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Locus {
    /// Where the strand's first base lies if there are no gaps: the middle of the band.
    pub start: u64,
    /// 1 for the reverse complement.
    pub strand: u16,
    /// See [`scoring`](super::scoring). 0 marks an empty slot.
    pub points: u16,
    /// The last base of the strand that is aligned.
    pub last_base: u16,
    /// Where in the band that is.
    pub last_cell: u16,
}

impl Locus {
    /// The band of a seed that occurs at `position`, not yet scored.
    #[inline(always)]
    pub fn at(position: u64, draw: &Draw) -> Self {
        // Only a seed in the void before the first contig can lie further left.
        let start = position.saturating_sub(draw.offset.into()).max(HALF_BAND as u64);
        Self { start, strand: draw.strand, ..Self::default() }
    }

    /// Whether the two have the same band, and so the same alignment.
    #[inline(always)]
    pub fn has_band_of(&self, other: &Self) -> bool {
        (self.start, self.strand) == (other.start, other.strand)
    }

    /// The diagonal on which the alignment ends. It does not depend on the seed that found it.
    pub fn diagonal(&self) -> u64 {
        self.start + u64::from(self.last_cell)
    }

    /// The position of its last aligned base.
    pub fn end(&self) -> u64 {
        self.diagonal() + u64::from(self.last_base) - HALF_BAND as u64
    }

    pub fn is_same_place(&self, other: &Self, read: &Read) -> bool {
        let reach = match self.last_base.abs_diff(other.last_base) {
            // Neither can have a gap, so these are shifts along a tandem repeat.
            _ if self.points.min(other.points) + MISMATCH_COST >= read.max_points => 0,
            MIN_HALF.. => MAX_SPLIT,
            _ => HALF_BAND as u64,
        };
        self.strand == other.strand && self.diagonal().abs_diff(other.diagonal()) <= reach
    }

    /// Ties go by a hash, so that the reads of a repeat spread over its copies.
    fn outranks(&self, other: &Self, key: u64) -> bool {
        let rank = |locus: &Self| hash(locus.diagonal() << 1 | u64::from(locus.strand), key);
        self.points > other.points || (self.points == other.points && rank(self) > rank(other))
    }
}

/// Places that were not tried, as a sample of their seed's rows shows them.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Crowd {
    pub points: i32,
    /// There are about 2^this. Twice as many weigh as much as a point more.
    pub doublings: i32,
}

/// The state of one read.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Search {
    /// Distinct places, best first.
    pub kept: [Locus; KEPT],
    pub deque: Deque,
    /// The weightiest of this pass, which samples more than the last.
    crowd: Crowd,
    /// The seeds of each strand that this pass has cleared.
    pub cleared: [u16; 2],
    /// The most seeds that any pass has cleared on both strands.
    pub differences: u16,
    /// Rows of wide seeds since the last gain.
    pub failures: u16,
}

impl Search {
    pub fn start_pass(&mut self) {
        (self.deque, self.crowd, self.cleared, self.failures) = Default::default();
    }

    pub fn clear_seed(&mut self, strand: u16) {
        self.cleared[usize::from(strand)] += 1;
        self.differences = self.differences.max(self.cleared[0].min(self.cleared[1]));
    }

    /// Takes in a row's alignment. Returns whether the pass goes on.
    #[inline]
    pub fn reduce(&mut self, read: &Read, pass: &Pass, draw: &Draw, locus: &Locus) -> bool {
        let is_gain = self.keep(locus, read);
        let crowd = Crowd { points: locus.points.into(), doublings: draw.doublings.into() };
        if draw.is_wide
            && crowd.points + crowd.doublings > self.crowd.points + self.crowd.doublings
            && !self.kept[0].is_same_place(locus, read)
        {
            self.crowd = crowd;
        }
        if draw.clears_seed {
            self.clear_seed(draw.strand);
        }
        self.failures = if is_gain { 0 } else { self.failures + u16::from(draw.is_wide) };
        u32::from(self.failures) < pass.tries && !self.is_settled(read, CERTAIN_LEAD)
    }

    /// The most points that a place not yet found can have.
    pub fn unseen_points(&self, read: &Read) -> i32 {
        i32::from(read.max_points) - i32::from(self.differences) * i32::from(MISMATCH_COST)
    }

    /// The likely best of the places that are not [`kept`](Self::kept). Without a sample, that is chance.
    pub fn crowd(&self, read: &Read) -> Crowd {
        match self.crowd.points.min(self.unseen_points(read)) {
            ..=CHANCE_POINTS => Crowd { points: CHANCE_POINTS, doublings: 0 },
            points => Crowd { points, ..self.crowd },
        }
    }

    /// Whether no place not yet found can come within `lead` of the best, can do better than the first
    /// rival, or can do more than add to a full list of ties.
    pub fn is_settled(&self, read: &Read, lead: i32) -> bool {
        let [best, rival, last] = [0, 1, KEPT - 1].map(|rank| i32::from(self.kept[rank].points));
        let unseen = self.unseen_points(read);
        best > 0 && (best >= unseen + lead || rival > unseen || (last == best && best >= unseen))
    }

    #[inline]
    fn keep(&mut self, locus: &Locus, read: &Read) -> bool {
        if locus.points == 0 || locus.points < self.kept[KEPT - 1].points {
            return false;
        }
        let is_same = |kept: &Locus| kept.points > 0 && kept.is_same_place(locus, read);
        let (same, key) = (self.kept.iter().position(is_same), read.key);
        let mut slot = same.unwrap_or(KEPT - 1);
        let gains_points = locus.points > self.kept[slot].points;
        if !gains_points && (same.is_some() || !locus.outranks(&self.kept[slot], key)) {
            return false;
        }
        while slot > 0 && locus.outranks(&self.kept[slot - 1], key) {
            self.kept[slot] = self.kept[slot - 1];
            slot -= 1;
        }
        self.kept[slot] = *locus;
        gains_points && slot < 2
    }
}
