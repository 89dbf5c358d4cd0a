//! Extending an alignment in one direction. `kernels/genomes/identity.cuh` does the same with a warp.

use crate::genomes::identity::rules::{
    BASE_SCORE, END_BONUS, END_SEARCH_BASES, GAP_BASE_COST, GAP_OPEN_COST, MAX_GAP,
    MAX_MISMATCHES_AFTER_GAP, MIN_SAVED_MISMATCHES, Pass, SUSPECT_MISMATCHES, X_DROP,
};
use crate::sequence::planes::{BLOCK_WORDS, Block, View, Word, mismatches};

/// How far ahead of an extension its strands are fetched.
pub const PREFETCHED_BLOCKS: usize = 6;

/// The task. Each array has the walked genome first.
pub struct Extension<'a> {
    pub strands: [View<'a>; 2],
    pub starts: [u32; 2],
    /// It may not go past these.
    pub ends: [u32; 2],
    pub pass: Pass,
}

/// Sorts gaps by the mismatches that they leave, then by length, and then those that skip bases of the
/// indexed genome first.
pub const fn gap_key(mismatches: u32, gap: u32, is_in_walked: bool) -> u32 {
    mismatches << 6 | gap << 1 | is_in_walked as u32
}

/// How far an extension has come.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub at: [u32; 2],
    pub differences: u32,
    pub score: i32,
    /// The bases since the last gap, over which it can step back.
    ungapped: u32,
}

impl Extension<'_> {
    /// Takes the steps that need a vector, as an instruction set does them:
    ///
    /// - `similar_words`: the number of words before the first suspect one of two blocks, up to a limit,
    ///   and their mismatches.
    /// - `best_gap`: the least [`gap_key`] of all gaps, given a word of each genome and the next.
    /// - `best_split`: the first place for a gap that leaves the fewest mismatches, given those of a word
    ///   without the gap and with it.
    #[inline(always)]
    pub fn run(
        &self,
        similar_words: impl Fn([Block; 2], u32) -> (u32, u32),
        best_gap: impl Fn([Word; 2], [Word; 2]) -> u32,
        best_split: impl Fn(u32, u32) -> u32,
    ) -> Reach {
        let mut reach = Reach { at: self.starts, ..Reach::default() };
        let mut best = reach;
        loop {
            reach = self.cross_similar_words(reach, &similar_words);
            best = if reach.score > best.score { reach } else { best };
            let (room, mask) = (self.room_after(reach), self.mismatches(reach.at));
            if room < 32 {
                let end =
                    self.advance(reach, room as i32, (mask & low_bits(room)).count_ones() as i32);
                return if end.score + END_BONUS >= best.score {
                    end
                } else {
                    self.exact_end(best)
                };
            }
            reach = match self.cross_gap(reach, mask, &best_gap, &best_split) {
                Some(after_gap) => after_gap,
                None => self.advance(reach, 32, mask.count_ones() as i32),
            };
            best = if reach.score > best.score { reach } else { best };
            if reach.score < best.score - X_DROP {
                return self.exact_end(best);
            }
        }
    }

    /// Goes up to the first word that suggests a gap, or that there is no room for.
    #[inline(always)]
    fn cross_similar_words(
        &self,
        mut reach: Reach,
        similar_words: &impl Fn([Block; 2], u32) -> (u32, u32),
    ) -> Reach {
        const WORDS: u32 = BLOCK_WORDS as u32;
        loop {
            let blocks = [self.strands[0].block(reach.at[0]), self.strands[1].block(reach.at[1])];
            blocks[0].prefetch(PREFETCHED_BLOCKS);
            blocks[1].prefetch(PREFETCHED_BLOCKS);
            let (words, mismatches) = similar_words(blocks, WORDS.min(self.room_after(reach) / 32));
            // The next block's loads need not wait for this one's result.
            if words < WORDS {
                return self.advance(reach, 32 * words as i32, mismatches as i32);
            }
            reach = self.advance(reach, 32 * WORDS as i32, mismatches as i32);
        }
    }

    /// Goes to just after a gap, if one explains the mismatches that `mask` has in the next word.
    #[inline(always)]
    fn cross_gap(
        &self,
        reach: Reach,
        mask: u32,
        best_gap: &impl Fn([Word; 2], [Word; 2]) -> u32,
        best_split: &impl Fn(u32, u32) -> u32,
    ) -> Option<Reach> {
        // The gap lies before the mismatch that made the word suspect.
        let ahead = (1..SUSPECT_MISMATCHES)
            .fold(mask, |mask, _| mask & mask.wrapping_sub(1))
            .trailing_zeros()
            + 1;
        if self.room_after(reach) < ahead + MAX_GAP + 32 {
            return None;
        }
        let past = self.advance(reach, ahead as i32, SUSPECT_MISMATCHES as i32);
        let ([walked, next_walked], [indexed, next_indexed]) =
            (self.strands[0].words(past.at[0]), self.strands[1].words(past.at[1]));
        let least = best_gap([walked, indexed], [next_walked, next_indexed]);
        let (left, gap) = (least >> 6, least >> 1 & 31);
        if left > MAX_MISMATCHES_AFTER_GAP
            || left + MIN_SAVED_MISMATCHES > mismatches(walked, indexed).count_ones()
        {
            return None;
        }

        let skipped = if least & 1 == 1 { [gap, 0] } else { [0, gap] };
        let back = past.ungapped.min(32);
        let start = past.at.map(|base| base - back);
        let before = self.mismatches(start) & low_bits(back);
        let after =
            self.mismatches([start[0] + skipped[0], start[1] + skipped[1]]) & low_bits(back);
        let split = best_split(before, after);
        let at_gap = self.advance(
            past,
            split as i32 - back as i32,
            -((before >> split).count_ones() as i32),
        );
        Some(Reach {
            at: [at_gap.at[0] + skipped[0], at_gap.at[1] + skipped[1]],
            differences: at_gap.differences + gap,
            score: at_gap.score - GAP_OPEN_COST - GAP_BASE_COST * gap as i32,
            ungapped: 0,
        })
    }

    /// The best end near that of the best word, and the first of equals.
    #[inline(always)]
    fn exact_end(&self, best: Reach) -> Reach {
        let back = best.ungapped.min(END_SEARCH_BASES);
        let (room, mask) =
            (self.room_after(best) + back, self.mismatches(best.at.map(|base| base - back)));
        let count = |bases: u32| (mask & ((1 << bases) - 1)).count_ones() as i32;
        let mut least = 0;
        for bases in 0..32 {
            let loss = self.pass.mismatch_cost * count(bases) - BASE_SCORE * bases as i32;
            least = least.min(if bases <= room { loss << 5 | bases as i32 } else { 0 });
        }
        let bases = least & 31;
        self.advance(best, bases - back as i32, count(bases as u32) - count(back))
    }

    /// Goes over so many `bases` without a gap, or back over them if the numbers are negative.
    #[inline(always)]
    fn advance(&self, reach: Reach, bases: i32, mismatches: i32) -> Reach {
        Reach {
            at: [reach.at[0].wrapping_add_signed(bases), reach.at[1].wrapping_add_signed(bases)],
            differences: reach.differences.wrapping_add_signed(mismatches),
            score: reach.score + BASE_SCORE * bases - self.pass.mismatch_cost * mismatches,
            ungapped: reach.ungapped.wrapping_add_signed(bases),
        }
    }

    #[inline(always)]
    fn room_after(&self, reach: Reach) -> u32 {
        (self.ends[0] - reach.at[0]).min(self.ends[1] - reach.at[1])
    }

    /// Those of the word from these two places on.
    #[inline(always)]
    fn mismatches(&self, at: [u32; 2]) -> u32 {
        mismatches(self.strands[0].words(at[0])[0], self.strands[1].words(at[1])[0])
    }
}

#[inline(always)]
fn low_bits(count: u32) -> u32 {
    ((1u64 << count) - 1) as u32
}
