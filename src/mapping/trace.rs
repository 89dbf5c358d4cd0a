//! The course of an alignment: along one diagonal, or back through a band.

use super::codes::{self, EACH, PER_WORD};
use super::placement::{Gap, Trace};
use super::scoring::{
    BAND, END_POINTS, GAP_OPEN_COST, HALF_BAND, MISMATCH_COST, UNKNOWN_COST, cost,
};
use super::search::Locus;
use super::strand::Strand;

/// Where cell `cell` of the band's row `base` lies in the text.
pub fn position(locus: &Locus, base: usize, cell: usize) -> usize {
    locus.start as usize + base + cell - HALF_BAND
}

/// The points and the differences of a whole strand laid at `start`. Off a contig it has no points.
#[inline(always)]
pub fn gapless(Strand { words, len }: Strand, genome: &[u64], start: usize) -> (i32, u32) {
    let (mut differences, mut unknown, mut void) = (0, 0, 0);
    for (base, &read) in (0..len).step_by(PER_WORD).zip(words) {
        let (text, within) = (codes::from(genome, start + base), codes::first(len - base) & EACH);
        let unequal = read ^ text;
        differences += ((unequal | unequal >> 1 | unequal >> 2) & within).count_ones();
        unknown += (read >> 2 & within).count_ones();
        void |= text >> 1 & text >> 2 & within;
    }
    let lost =
        (differences - unknown) * u32::from(MISMATCH_COST) + unknown * u32::from(UNKNOWN_COST);
    let points = len as i32 + 2 * i32::from(END_POINTS) - lost as i32;
    (if void == 0 { points } else { 0 }, differences)
}

/// Follows `locus` back through the band, of which `aligned(base, cell)` gives the points of the best
/// alignment that ends by aligning that base. It stays on a diagonal while it can, so that gaps lie
/// leftmost, and adds them to `gaps` from last to first.
#[inline(always)]
pub fn trace_back(
    strand: Strand,
    genome: &[u64],
    locus: &Locus,
    aligned: impl Fn(usize, usize) -> u16,
    gaps: &mut [Gap],
) -> Trace {
    let (mut base, mut cell) = (usize::from(locus.last_base), usize::from(locus.last_cell));
    let mut trace = Trace { last_base: locus.last_base, ..Trace::default() };
    loop {
        let lost =
            cost(codes::at(strand.words, base), codes::at(genome, position(locus, base, cell)));
        let before = aligned(base, cell) + lost - 1;
        trace.edits += u16::from(lost > 0);
        if base == 0 || before == 0 {
            (trace.position, trace.first_base) = (position(locus, base, cell) as u64, base as u16);
            return trace;
        }
        base -= 1;
        if aligned(base, cell) == before {
            continue;
        }
        let gap = (1..BAND).find_map(|len| {
            let opened = before + GAP_OPEN_COST + len as u16;
            if len <= cell && aligned(base, cell - len) == opened {
                Some((Gap::deletion(base + 1, len), base, cell - len))
            } else if len <= base && cell + len < BAND && aligned(base - len, cell + len) == opened
            {
                Some((Gap::insertion(base + 1 - len, len), base - len, cell + len))
            } else {
                None
            }
        });
        let found;
        (found, base, cell) = gap.expect("points come from a match or a gap");
        gaps[usize::from(trace.gaps)] = found;
        (trace.gaps, trace.edits) = (trace.gaps + 1, trace.edits + found.bases() as u16);
    }
}
