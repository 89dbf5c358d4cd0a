//! What a batch's reads were found to be, and the alignments that are still to be traced.

use bytemuck::{Pod, Zeroable};

use super::index::Contigs;
use super::placement::{Gap, Placement, Trace};
use super::scoring::{END_POINTS, GAP_OPEN_COST, HALF_BAND, MIN_SCORE, MISMATCH_COST};
use super::search::Locus;
use super::strand::Read;

/// A further place is listed if it has this share of the score of the chosen one.
const ALTERNATIVE_SHARE: [u16; 2] = [4, 5];

#[derive(Default)]
pub struct Results {
    /// One for each read.
    pub placements: Vec<Placement>,
    /// The further places, in order of their reads.
    pub alternatives: Vec<Alternative>,
    /// Where the gaps of each read start. They run from last to first.
    pub first_gaps: Vec<u32>,
    pub gaps: Vec<Gap>,
    pub tracings: Vec<Tracing>,
    /// For each of those, the alternative that it is of, if any.
    traced_alternatives: Vec<Option<usize>>,
}

pub struct Alternative {
    pub read: u32,
    pub first_gap: u32,
    pub placement: Placement,
}

/// An alignment whose course a back end has to find.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Tracing {
    pub locus: Locus,
    pub trace: Trace,
    pub read: u32,
    /// There is room for all its gaps from here on.
    pub first_gap: u32,
}

impl Results {
    /// Leaves room for so many `reads`.
    pub fn clear(&mut self, reads: usize) {
        self.placements.resize(reads, Placement::default());
        self.first_gaps.resize(reads, 0);
        self.alternatives.clear();
        self.gaps.clear();
        self.tracings.clear();
        self.traced_alternatives.clear();
    }

    /// Gives read `index` its `placement` at `locus`, and up to `max` of its `others`, best first.
    #[inline]
    pub fn set<'a>(
        &mut self,
        index: usize,
        read: &Read,
        (placement, locus): (Placement, &Locus),
        others: impl Iterator<Item = &'a Locus>,
        max: usize,
    ) {
        let (placement, first_gap) = self.trace(index as u32, read, placement, locus, None);
        (self.placements[index], self.first_gaps[index]) = (placement, first_gap);

        let ([part, whole], ends) = (ALTERNATIVE_SHARE, 2 * END_POINTS);
        let min_points = MIN_SCORE.max(ends + (placement.score() * part).div_ceil(whole));
        if max == 0 || !placement.is_mapped() || placement.rival_points < min_points {
            return;
        }
        let mut others = Vec::from_iter(others.filter(|other| other.points >= min_points));
        others.sort_by_key(|other| std::cmp::Reverse(other.points));
        for other in others.into_iter().take(max) {
            let bare = Placement {
                points: other.points,
                is_reverse: other.strand != 0,
                ..Placement::default()
            };
            let (placement, first_gap) =
                self.trace(index as u32, read, bare, other, Some(self.alternatives.len()));
            self.alternatives.push(Alternative { read: index as u32, first_gap, placement });
        }
    }

    /// Takes in the [`tracings`](Self::tracings). An alignment that runs off its contig, as one from end to end
    /// can, is dropped.
    pub fn finish(&mut self, contigs: &Contigs) {
        for (Tracing { locus, trace, read, .. }, alternative) in
            self.tracings.iter().zip(&self.traced_alternatives)
        {
            let placement = match *alternative {
                Some(index) => &mut self.alternatives[index].placement,
                None => &mut self.placements[*read as usize],
            };
            *placement = match contigs.around(trace.position).contains(&locus.end()) {
                true => Placement { trace: *trace, ..*placement },
                false => Placement::default(),
            };
        }
        self.alternatives.retain(|Alternative { read, placement, .. }| {
            placement.is_mapped() && self.placements[*read as usize].is_mapped()
        });
        self.alternatives.sort_by_key(|alternative| alternative.read);
    }

    /// Gives `placement` its trace if the points tell it, and otherwise asks for that. Returns where its gaps go.
    #[inline]
    fn trace(
        &mut self,
        index: u32,
        read: &Read,
        mut placement: Placement,
        locus: &Locus,
        alternative: Option<usize>,
    ) -> (Placement, u32) {
        let (first_gap, perfect) = (self.gaps.len() as u32, read.len + 2 * END_POINTS);
        match perfect - locus.points {
            _ if !placement.is_mapped() => {}
            // A gap or a clipped end costs more than a mismatch, but an N costs less.
            lost @ ..=MISMATCH_COST if read.max_points == perfect => {
                let start = locus.diagonal() as usize - HALF_BAND;
                placement.trace = Trace::gapless(start, read.len(), (lost / MISMATCH_COST).into());
            }
            lost => {
                let room = usize::from(lost / (GAP_OPEN_COST + 1));
                self.gaps.resize(self.gaps.len() + room, Gap::default());
                self.tracings.push(Tracing {
                    locus: *locus,
                    read: index,
                    first_gap,
                    ..Tracing::default()
                });
                self.traced_alternatives.push(alternative);
            }
        }
        (placement, first_gap)
    }

    /// Along the genome.
    pub fn gaps(
        &self,
        first_gap: u32,
        placement: &Placement,
    ) -> impl Iterator<Item = Gap> + Clone + use<'_> {
        self.gaps[first_gap as usize..][..placement.trace.gaps.into()].iter().rev().copied()
    }
}
