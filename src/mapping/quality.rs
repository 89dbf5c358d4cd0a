//! Mapping quality. It grows with the lead over the next best place, whatever the read's divergence. Further
//! places as close lower it, and so does a search that could have missed a place as good.
//!
//! The numbers are fitted to simulated reads of human chromosome X: see `docs/accuracy.md`.

use super::placement::{MOST_QUALITY, Placement};
use super::scoring::{CHANCE_POINTS, MIN_SCORE, MISMATCH_COST};
use super::search::{Locus, Search};
use super::strand::Read;

const MISMATCH: i32 = MISMATCH_COST as i32;
const MAX_DOUBT: i32 = 30;
/// Ten times the logarithm of a number of rivals, from 1 up.
const PHRED_OF_RIVALS: [i32; 8] = [0, 3, 5, 6, 7, 8, 8, 9];

/// What speaks for a read's place and against it. With a mate, points are those of both.
pub struct Evidence<'a> {
    pub points: i32,
    /// The points with the read in each other place that was found.
    pub rivals: &'a [i32],
    pub unseen: Unseen,
}

/// The points with the read in a place that was not found.
pub enum Unseen {
    /// For a read that has only itself to go by: what they are likely to be, all such places taken as
    /// one, and the most that they can be.
    Alone { likely: i32, most: i32 },
    /// For a mate of a proper pair. A rival has to suit both mates, which is much less likely.
    /// A lead says less as the pair `diverges`: by the points that it loses in 12 bases.
    InPair { likely: i32, diverges: i32 },
}

impl Evidence<'_> {
    pub fn quality(&self) -> u8 {
        let found = self.rivals.iter().fold(0, |best, &rival| best.max(rival));
        let quality = match self.unseen {
            Unseen::Alone { likely, most } => {
                let (rival, doubt) =
                    (found.max(likely), (most - self.points + MISMATCH).clamp(0, MAX_DOUBT));
                3 * (self.points - rival) - self.phred_of_rivals(rival) - doubt
            }
            Unseen::InPair { likely, diverges } => {
                let (lead, unseen_lead) = (self.points - found, self.points - likely);
                let over_found =
                    (7 * lead).min(11 + 3 * lead) - self.phred_of_rivals(found) - diverges;
                // A pair that leads those that were found is seldom beaten by one that was not.
                over_found.min(3 * unseen_lead + 2 * lead.min(2 * MISMATCH))
            }
        };
        quality.clamp(0, MOST_QUALITY.into()) as u8
    }

    /// For those that come within a mismatch of the `best` of them.
    fn phred_of_rivals(&self, best: i32) -> i32 {
        let is_close = |&&other: &&i32| other > CHANCE_POINTS && other + MISMATCH > best;
        let close = self.rivals.iter().filter(is_close).count();
        PHRED_OF_RIVALS[close.clamp(1, PHRED_OF_RIVALS.len()) - 1]
    }

    /// A read's result at `locus`, still without its trace.
    pub fn placement(&self, locus: &Locus, rival_points: u16) -> Placement {
        Placement {
            points: locus.points,
            rival_points,
            quality: if locus.points >= MIN_SCORE { self.quality() } else { 0 },
            is_reverse: locus.strand != 0,
            is_tied: self.rivals.contains(&self.points),
            ..Placement::default()
        }
    }
}

/// The result for a read without a mate.
pub fn single(search: &Search, read: &Read) -> Placement {
    let ([points, rivals @ ..], crowd) =
        (search.kept.map(|locus| i32::from(locus.points)), search.crowd(read));
    let unseen =
        Unseen::Alone { likely: crowd.points + crowd.doublings, most: search.unseen_points(read) };
    let evidence = Evidence { points, rivals: &rivals, unseen };
    evidence.placement(&search.kept[0], search.kept[1].points)
}
