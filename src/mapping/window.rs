//! Mate rescue: a search for a read beside a place of its mate, which needs no seed.
//! `scan` in `kernels/mapping/align.cu` has the same rules.
//!
//! The read is laid at every start in the window, and its matching bases are counted. The best start gets a
//! band, and so does the best outside that band if it comes close, as it does in a tandem array.

use bytemuck::{Pod, Zeroable};

use super::scoring::HALF_BAND;
use super::search::Locus;

/// A byte can count the matches of this many bases.
const MAX_SCANNED_BASES: usize = 240;
/// A start needs this many more matches than the quarter that chance gives.
const MIN_EXCESS: u32 = 12;
/// The second start may have this many fewer than the first.
const MAX_SHORTFALL: u32 = 8;

/// Where a read is sought, and what was found.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Window {
    /// The first position at which the strand is laid, and how many there are.
    pub first: u64,
    pub starts: u32,
    /// Which of those gives the usual insert.
    pub expected: u32,
    pub read: u32,
    pub strand: u32,
    /// One with no points is empty.
    pub found: [Locus; 2],
}

impl Window {
    /// The bases of the strand that are compared. They are those sequenced first, since adapter comes last.
    pub fn scanned(&self, len: usize) -> std::ops::Range<usize> {
        let count = len.min(MAX_SCANNED_BASES);
        if self.strand == 0 { 0..count } else { len - count..len }
    }

    /// The bands to score, given the `matches` at each start.
    #[inline(always)]
    pub fn bands(&self, matches: &[u8], len: usize) -> [Option<Locus>; 2] {
        let enough = self.scanned(len).len() as u32 / 4 + MIN_EXCESS;
        let best = self.best(matches, |_| true).filter(|&(count, _)| count >= enough);
        let second = best.and_then(|(most, start)| {
            let second = self.best(matches, |other| other.abs_diff(start) > HALF_BAND as u32);
            second.filter(|&(count, _)| count >= enough && count + MAX_SHORTFALL >= most)
        });
        let band = |(_, start): (u32, u32)| Locus {
            start: self.first + u64::from(start),
            strand: self.strand as u16,
            ..Locus::default()
        };
        [best.map(band), second.map(band)]
    }

    /// The most matches among the starts that are allowed, and which that is. Of equal ones it is the nearest to
    /// the expected, and then the earlier.
    #[inline(always)]
    fn best(&self, matches: &[u8], is_allowed: impl Fn(u32) -> bool) -> Option<(u32, u32)> {
        let mut best = 0;
        for (start, &count) in matches.iter().enumerate() {
            let start = start as u32;
            let rank = 2 * start.abs_diff(self.expected) + u32::from(start > self.expected);
            best = best.max(if is_allowed(start) {
                u32::from(count) << 16 | (0xffff - rank)
            } else {
                0
            });
        }
        let (count, rank) = (best >> 16, 0xffff - (best & 0xffff));
        (count > 0).then(|| {
            (count, if rank % 2 == 1 { self.expected + rank / 2 } else { self.expected - rank / 2 })
        })
    }
}
