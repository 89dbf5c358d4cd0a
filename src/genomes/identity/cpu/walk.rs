//! Walking the chunks of one pair.
//!
//! From a seed to its segment are several reads that miss the cache, each needing the one before. So
//! many chunks are walked in step, and each asks for what it needs next while the others take their turn.

use std::ops::Range;

use super::extend::{Extension, PREFETCHED_BLOCKS};
use super::lanes;
use super::table::{Place, Seed, SeedTable, Seeds};
use crate::engine::simd::Simd;
use crate::genomes::identity::rules::{self, Pass, Segment};
use crate::sequence::planes::Strands;

const CHUNKS_IN_STEP: usize = 16;

/// How far a chunk has been walked.
#[derive(Default)]
struct Cursor {
    /// What no segment has covered or passed.
    rest: Range<u32>,
    /// Seeds before this have been tried.
    from: u32,
    seed: Seed,
    places: Vec<Place>,
}

/// One pair's alignment.
pub struct Walk<'a> {
    pub walked: &'a Strands,
    pub seeds: &'a Seeds,
    pub indexed: &'a Strands,
    pub table: &'a SeedTable,
    pub pass: Pass,
    pub simd: Simd,
}

impl Walk<'_> {
    /// Appends the segments, in any order.
    #[inline(always)]
    pub fn run(&self, segments: &mut Vec<Segment>) {
        let forward = &self.walked.0[0];
        let mut chunks = rules::chunks(forward.len(), |place| forward.stretch_at(place));
        let mut cursors = Vec::new();
        cursors.resize_with(CHUNKS_IN_STEP.min(chunks.size_hint().0), Cursor::default);
        while !cursors.is_empty() {
            for index in (0..cursors.len()).rev() {
                if !self.find_seed(&mut cursors[index], &mut chunks) {
                    cursors.swap_remove(index);
                }
            }
            for cursor in &cursors {
                self.table.prefetch(cursor.seed.key);
            }
            for cursor in &mut cursors {
                self.table.find(cursor.seed.key, &mut cursor.places);
                self.prefetch(cursor);
            }
            for cursor in &mut cursors {
                segments.extend(self.extend_seed(cursor));
                self.seeds.prefetch(cursor.from);
            }
        }
    }

    /// Moves to the next seed, in a further chunk if need be. Returns false if there is none.
    #[inline(always)]
    fn find_seed(
        &self,
        cursor: &mut Cursor,
        chunks: &mut impl Iterator<Item = Range<u32>>,
    ) -> bool {
        loop {
            if let Some(seed) =
                self.table.next_seed(self.seeds, cursor.from..cursor.rest.end, self.simd)
            {
                cursor.seed = seed;
                return true;
            }
            let Some(chunk) = chunks.next() else { return false };
            (cursor.from, cursor.rest) = (chunk.start, chunk);
        }
    }

    #[inline(always)]
    fn prefetch(&self, Cursor { seed, places, .. }: &Cursor) {
        let Some(&place) = places.first() else { return };
        for (genome, Place { strand, base }) in
            [(self.walked, Place { strand: 0, base: seed.base }), (self.indexed, place)]
        {
            genome.0[strand].view().prefetch(base, PREFETCHED_BLOCKS + 1);
            genome.0[1 - strand].view().prefetch(genome.0[0].len() - base, 2);
        }
    }

    /// The best segment of the cursor's seed, if that is good enough. The cursor moves past both.
    #[inline(always)]
    fn extend_seed(&self, Cursor { rest, from, seed, places }: &mut Cursor) -> Option<Segment> {
        let (min_score, mut best) = (rules::min_score(self.walked.0[0].len()), None::<Segment>);
        for &place in &*places {
            let segment = self.segment(seed.base, place, rest);
            if segment.score > best.as_ref().map_or(min_score - 1, |best| best.score) {
                best = Some(segment);
            }
        }
        rest.start = best.as_ref().map_or(rest.start, |best| best.walked.end);
        *from = rest.start.max(seed.base + 1);
        best
    }

    /// Extends both ways from a `seed` and its `place`, within the `rest` of the chunk.
    #[inline(always)]
    fn segment(&self, seed: u32, Place { strand, base }: Place, rest: &Range<u32>) -> Segment {
        let ([forward, reverse], indexed) = (&self.walked.0, &self.indexed.0);
        let stretches = [forward.stretch_at(seed), indexed[strand].stretch_at(base)];
        let [own, other] = &stretches;
        let lens = [forward.len(), indexed[0].len()];
        let extend = |strands, starts, ends| {
            lanes::extend(self.simd, &Extension { strands, starts, ends, pass: self.pass })
        };
        let ahead = extend(
            [forward.view(), indexed[strand].view()],
            [seed, base],
            [own.end.min(rest.end), other.end],
        );
        // Backwards is forwards on the other strands.
        let turn = |at: [u32; 2]| [lens[0] - at[0], lens[1] - at[1]];
        let limits = [own.start.max(rest.start), other.start];
        let behind =
            extend([reverse.view(), indexed[1 - strand].view()], turn([seed, base]), turn(limits));
        let (first, last) = (turn(behind.at), ahead.at);
        let (walked, start, end) = (first[0]..last[0], first[1], last[1]);
        Segment {
            open_ends: u32::from(walked.start == own.start || start == other.start)
                + u32::from(walked.end == own.end || end == other.end),
            walked,
            indexed: if strand == 0 { start..end } else { lens[1] - end..lens[1] - start },
            differences: ahead.differences + behind.differences,
            score: ahead.score + behind.score,
        }
    }
}
