//! Sketching on the CPU.
//!
//! The lowest register is a floor: a hash that cannot beat it changes nothing. SIMD discards
//! those, and only the few others are scored.

use std::ops::Range;

use super::{Batch, Scoring, Settings};
use crate::blacklist::Lookup;
use crate::kmer::{PackedSequence, Scanner};
use crate::simd::Simd;

/// Sketches batches on one thread.
pub struct CpuSketcher<'a> {
    scanner: Scanner,
    simd: Simd,
    scoring: Scoring,
    buckets: usize,
    lookup: Option<&'a Lookup>,
}

impl<'a> CpuSketcher<'a> {
    /// `lookup` is [`Settings::lookup`], which threads share.
    pub fn new(settings: &Settings, lookup: Option<&'a Lookup>, simd: Simd) -> Self {
        let scanner = Scanner::new(settings.k, settings.seed, simd);
        Self { scanner, simd, scoring: settings.scoring(), buckets: settings.buckets, lookup }
    }

    /// Fills the rows of `batch`.
    pub fn sketch(&mut self, batch: &mut Batch) {
        batch.zero_rows();
        for (words, registers) in batch.pieces.iter().zip(batch.rows.chunks_mut(self.buckets)) {
            self.simd.specialise(
                #[inline(always)]
                || self.sketch_piece(&batch.sequence, words.clone(), registers),
            );
        }
    }

    #[inline(always)]
    fn sketch_piece(
        &mut self,
        sequence: &PackedSequence,
        words: Range<usize>,
        registers: &mut [u16],
    ) {
        let (scoring, lookup, last_bucket) = (self.scoring, self.lookup, registers.len() - 1);
        let (mut limit, mut hashes_since_floor) = (u64::MAX, 0);
        for first in words.clone().step_by(Scanner::STEP_WORDS) {
            let step = first..words.end.min(first + Scanner::STEP_WORDS);
            let hashes = self.scanner.hashes_up_to(sequence, step, limit);
            for &hash in hashes {
                if lookup.is_none_or(|lookup| !lookup.contains(hash)) {
                    let register = &mut registers[hash as usize & last_bucket];
                    *register = scoring.score(hash).max(*register);
                }
            }
            hashes_since_floor += hashes.len();
            if hashes_since_floor >= registers.len() / 2 {
                let floor = registers.iter().fold(u16::MAX, |floor, &register| floor.min(register));
                (limit, hashes_since_floor) = (scoring.hash_limit(floor), 0);
            }
        }
    }
}
