//! Sketching on the CPU.
//!
//! The lowest register is a floor: a hash that cannot reach it changes nothing. SIMD discards
//! those, and only the few others are scored. As on the GPU, a piece starts from a guessed floor,
//! and is scanned again if some register falls short of it.

use std::ops::Range;

use super::batch::CollectedPiece;
use super::collect::RUN_HASHES;
use super::{Batch, Scoring, Settings, lowest_of_wide};
use crate::engine::simd::Simd;
use crate::reads::blacklist::Lookup;
use crate::sequence::{PackedSequence, Scanner};

/// Sketches batches on one thread.
pub struct CpuSketcher<'a> {
    scanner: Scanner,
    simd: Simd,
    scoring: Scoring,
    buckets: usize,
    lookup: Option<&'a Lookup>,
    /// Whether the last piece reached its guess. Deep reads never do, and would cost double.
    is_guessing: bool,
    /// Hashes on their way to a collector.
    run: Vec<u64>,
}

impl<'a> CpuSketcher<'a> {
    /// `lookup` is [`Settings::lookup`], which threads share.
    pub fn new(settings: &Settings, lookup: Option<&'a Lookup>, simd: Simd) -> Self {
        let scanner = Scanner::new(settings.k, settings.seed, simd);
        Self {
            scanner,
            simd,
            scoring: settings.scoring(),
            buckets: settings.buckets,
            lookup,
            is_guessing: true,
            run: Vec::new(),
        }
    }

    /// Fills the rows of `batch`.
    pub fn sketch(&mut self, batch: &mut Batch) {
        batch.zero_rows();
        for (words, registers) in batch.pieces.iter().zip(batch.wide_rows.chunks_mut(self.buckets))
        {
            let guess = self.scoring.likely_floor(32 * words.len(), self.buckets);
            let floor = if self.is_guessing { guess } else { 0 };
            let mut raise = |floor| {
                self.simd.specialise(
                    #[inline(always)]
                    || self.raise(&batch.sequence, words, floor, registers),
                )
            };
            let reached = raise(floor);
            if reached < floor {
                raise(reached);
            }
            self.is_guessing = reached >= guess;
        }
        batch.narrow_rows();
        batch.collected.iter().for_each(|piece| self.collect(&batch.sequence, piece));
    }

    /// Gives the piece's collector its hashes.
    fn collect(&mut self, sequence: &PackedSequence, piece: &CollectedPiece) {
        let (collector, lookup) = (&*piece.collector, self.lookup);
        let mut pass = Some(piece.first_band());
        while let Some(band) = pass {
            let (lowest, mut limit) = band.hashes().into_inner();
            let is_wanted =
                |&&hash: &&u64| hash >= lowest && lookup.is_none_or(|list| !list.contains(hash));
            for step in Scanner::steps(&piece.words) {
                let hashes = self.scanner.hashes_up_to(sequence, step, limit);
                match (lowest, lookup) {
                    (0, None) => self.run.extend_from_slice(hashes),
                    _ => self.run.extend(hashes.iter().filter(is_wanted)),
                }
                if self.run.len() >= RUN_HASHES {
                    collector.add(&self.run);
                    self.run.clear();
                    limit = limit.min(collector.limit());
                }
            }
            collector.add(&self.run);
            self.run.clear();
            pass = band.next(collector);
        }
    }

    /// Raises `registers` by the k-mers that can reach `floor`, and returns the lowest of them.
    #[inline(always)]
    fn raise(
        &mut self,
        sequence: &PackedSequence,
        words: &Range<usize>,
        floor: u16,
        registers: &mut [u32],
    ) -> u16 {
        let (scoring, lookup, last_bucket) = (self.scoring, self.lookup, registers.len() - 1);
        let (mut limit, mut hashes_since_floor) = (scoring.hash_limit_to_reach(floor), 0);
        for step in Scanner::steps(words) {
            let hashes = self.scanner.hashes_up_to(sequence, step, limit);
            for &hash in hashes {
                if lookup.is_none_or(|lookup| !lookup.contains(hash)) {
                    let register = &mut registers[hash as usize & last_bucket];
                    *register = scoring.wide_score(hash).max(*register);
                }
            }
            hashes_since_floor += hashes.len();
            if hashes_since_floor >= registers.len() {
                (limit, hashes_since_floor) =
                    (scoring.hash_limit_to_reach(lowest_of_wide(registers).max(floor)), 0);
            }
        }
        lowest_of_wide(registers)
    }
}
