//! The numbers that define an alignment. `kernels/genomes/identity.cuh` has the same.
//!
//! They were fitted to nucmer on real genomes from 90% identity up, and to BLAST below that.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Alignment;

/// The walked genome is cut into equal chunks of at most this many bases.
pub const CHUNK_BASES: u32 = 1 << 15;
/// A cut moves this far to fall between two stretches, since a sliver might have no seed.
const MAX_CUT_SHIFT: u32 = 1024;
/// A seed with more places than this is not used, which bounds the work on repeats.
pub const MAX_PLACES: usize = 8;

/// What each pair of aligned bases scores. A mismatch then loses its [cost](Pass::mismatch_cost).
pub const BASE_SCORE: i32 = 8;
pub const GAP_OPEN_COST: i32 = 32;
pub const GAP_BASE_COST: i32 = 4;
/// An extension stops this far below its best score.
pub const X_DROP: i32 = 240;
/// What reaching the end of a stretch or a chunk is worth, so that a difference just before it counts.
pub const END_BONUS: i32 = 64;

/// So many mismatches in a word of 32 bases suggest a gap.
pub const SUSPECT_MISMATCHES: u32 = 9;
pub const MAX_GAP: u32 = 16;
/// The word after a gap may have this many mismatches, and has to have this many fewer than without it.
pub const MAX_MISMATCHES_AFTER_GAP: u32 = 12;
pub const MIN_SAVED_MISMATCHES: u32 = 6;
/// An end is placed exactly within this many bases of the best word's end.
pub const END_SEARCH_BASES: u32 = 16;

/// Segments compete for *sites* of the indexed genome, which are this far apart.
pub const SITE_SPACING: u32 = 64;

/// A segment with more differences is *diverged*. Between close genomes it is likely to join paralogs,
/// whose true counterparts are missing, and is left out.
const MIN_BASES_PER_DIFFERENCE: u32 = 5;

/// The identity under which a pair is aligned again, with a lower cost for mismatches.
pub const STRICT_ANI: f32 = 0.9;

/// How strictly a pair is aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pass {
    pub mismatch_cost: i32,
}

impl Pass {
    /// Follows sequence down to 65% identity, about as nucmer does.
    pub const STRICT: Self = Self { mismatch_cost: 23 };
    /// Down to 53%, about as BLAST does.
    pub const LENIENT: Self = Self { mismatch_cost: 17 };

    /// The pass that a pair needs after its strict one. That sees only the conserved part of distant
    /// genomes, and would give them too high an identity.
    pub fn after(strict: &Alignment) -> Option<Self> {
        const STEPS_PER_UNIT: f32 = 200.0;
        let steps = ((STRICT_ANI - strict.ani()) * STEPS_PER_UNIT).ceil() as i32;
        let pass = Self { mismatch_cost: Self::STRICT.mismatch_cost - steps };
        (steps > 0 && strict.length > 0).then_some(pass.max(Self::LENIENT))
    }
}

/// What a segment has to score: as 80 matches do, or as half of a very short walked genome.
#[inline(always)]
pub fn min_score(walked_bases: u32) -> i32 {
    BASE_SCORE * (walked_bases / 2).clamp(20, 80) as i32
}

/// The chunks of a genome of `len` bases.
pub fn chunks(
    len: u32,
    stretch_at: impl Fn(u32) -> Range<u32>,
) -> impl Iterator<Item = Range<u32>> {
    let count = len.div_ceil(CHUNK_BASES);
    let cut = move |chunk: u32| {
        let even = (u64::from(chunk) * u64::from(len) / u64::from(count)) as u32;
        let bounds =
            (chunk < count).then(|| stretch_at(even)).map(|Range { start, end }| [start, end]);
        bounds
            .into_iter()
            .flatten()
            .find(|bound| bound.abs_diff(even) <= MAX_CUT_SHIFT)
            .unwrap_or(even)
    };
    (0..count).map(move |chunk| cut(chunk)..cut(chunk + 1))
}

/// A gapped alignment within one stretch of each genome.
#[derive(Clone, Debug)]
pub struct Segment {
    pub walked: Range<u32>,
    /// On the forward strand.
    pub indexed: Range<u32>,
    pub differences: u32,
    pub score: i32,
    /// How many of its two ends are those of a stretch.
    pub open_ends: u32,
}

impl Segment {
    /// The sites that it competes for.
    #[inline(always)]
    pub fn sites(&self) -> Range<usize> {
        let site = |place: u32| place.div_ceil(SITE_SPACING) as usize;
        site(self.indexed.start)..site(self.indexed.end)
    }

    /// The highest wins a site. It is never 0.
    #[inline(always)]
    pub fn priority(&self) -> u32 {
        ((self.score / BASE_SCORE) as u32) << 16 | self.walked.start >> 5 & 0xffff
    }
}

/// The sums over a pair's segments: the close ones, and the diverged ones. This is `Totals` in the kernel.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Totals([Sums; 2]);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
struct Sums {
    walked: u64,
    indexed: u64,
    length: u64,
    differences: u64,
    open_ends: u64,
}

impl Totals {
    /// Counts a segment that has `won` so many of its sites, if that is at least half.
    #[inline(always)]
    pub fn add(&mut self, segment: &Segment, won: usize) {
        let (sites, walked, indexed) =
            (segment.sites().len(), segment.walked.len(), segment.indexed.len());
        if won > 0 && 2 * won >= sites {
            let is_diverged = (MIN_BASES_PER_DIFFERENCE * segment.differences) as usize > walked;
            let sums = &mut self.0[usize::from(is_diverged)];
            sums.walked += walked as u64;
            sums.indexed += (indexed * won / sites) as u64;
            sums.length += (walked + indexed) as u64;
            sums.differences += u64::from(segment.differences);
            sums.open_ends += u64::from(segment.open_ends);
        }
    }

    /// That of all the segments. `bases` are those of the walked genome, which becomes the query, and of
    /// the indexed one.
    pub fn alignment(&self, bases: [u64; 2]) -> Alignment {
        let sum = |field: fn(&Sums) -> u64| self.0.iter().map(field).sum::<u64>();
        Alignment {
            bases,
            // Segments may overlap between two sites.
            aligned: [sum(|sums| sums.walked), sum(|sums| sums.indexed).min(bases[1])],
            differences: sum(|sums| sums.differences),
            length: sum(|sums| sums.length),
            open_ends: sum(|sums| sums.open_ends),
        }
    }

    /// The same without the diverged segments.
    pub fn close_alignment(&self, bases: [u64; 2]) -> Alignment {
        Self([self.0[0], Sums::default()]).alignment(bases)
    }
}
