//! Looking many windows up at once, so that they wait for memory together.

use std::mem;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::minimizers::{Finder, MAX_RUNS, Minimizer, STEP_WORDS};
use super::piece::Piece;
use super::scheme::Scheme;
use super::slice::{Record, SLICES, Slice, bucket_of, may_hold, slice_of};
use crate::engine::simd::prefetch;

/// The lookups that wait together.
const AT_ONCE: usize = 32;

/// The tables of a [`KmerSet`](super::KmerSet).
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub scheme: Scheme,
    pub(super) records: &'a [u64],
    /// They lie together, since every lookup reads them and few read the records.
    pub(super) directories: &'a [u64],
    /// Where each slice starts in the two, and where the last ends.
    pub(super) places: &'a [Place; SLICES + 1],
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Place {
    pub records: u64,
    pub directory: u64,
}

/// Finds the listed windows of packed sequence.
pub struct Searcher<'a> {
    tables: Tables<'a>,
    /// The step that is being found, and the one before it, whose entries are being fetched meanwhile.
    steps: [Step; 2],
    /// Each with the minimizer that it is of, and whether it is on the other strand.
    queries: Vec<(Record, (Minimizer, bool))>,
}

struct Step {
    finder: Box<Finder>,
    /// For each key: where its bucket's word is, and then that word.
    entries: Box<[u64; MAX_RUNS]>,
    keys: usize,
}

impl<'a> Tables<'a> {
    /// Takes all `queries`, and calls `found` with what each came with and with its listed windows, in
    /// one part or several.
    #[inline(always)]
    pub(super) fn find<T: Copy>(
        self,
        queries: &mut Vec<(Record, T)>,
        mut found: impl FnMut(T, u16),
    ) {
        let mut done = 0;
        while done < queries.len() {
            let some = done..queries.len().min(done + AT_ONCE);
            let keys = queries[some.clone()].iter().map(|query| query.0.piece.key);
            keys.clone().for_each(|key| prefetch(&self.directories[self.entry_of(key)]));
            let mut candidates = [const { 0..0 }; AT_ONCE];
            for (candidates, key) in candidates.iter_mut().zip(keys) {
                *candidates = self.slice(slice_of(key)).candidates(key);
            }
            done = some.end;
            for (index, candidates) in some.zip(candidates) {
                let (wanted @ Record { piece, is_scattered }, origin) = queries[index];
                match self.slice(slice_of(piece.key)).search(self.scheme, wanted, candidates) {
                    Some(listed) => found(origin, listed),
                    None if is_scattered => {}
                    None => queries.extend(
                        piece
                            .groups(self.scheme)
                            .map(|piece| (Record { piece, is_scattered: true }, origin)),
                    ),
                }
            }
        }
        queries.clear();
    }

    pub(super) fn pieces_of(self, index: usize) -> impl Iterator<Item = Piece> {
        self.slice(index).pieces(self.scheme, index)
    }

    pub(super) fn fit(self) -> bool {
        let end = self.places[SLICES];
        self.places.is_sorted_by(|a, b| a.records <= b.records && a.directory <= b.directory)
            && [end.records, end.directory]
                == [self.records.len() as u64, self.directories.len() as u64]
            && (0..SLICES).into_par_iter().all(|index| self.slice(index).fits())
    }

    #[inline(always)]
    fn slice(self, index: usize) -> Slice<'a> {
        let (start, end) = (self.places[index], self.places[index + 1]);
        Slice {
            directory: &self.directories[start.directory as usize..end.directory as usize],
            records: &self.records[start.records as usize..end.records as usize],
        }
    }

    /// Where in the directories the bucket of `key` is.
    #[inline(always)]
    fn entry_of(self, key: u64) -> usize {
        let [start, end] = [0, 1].map(|next| self.places[slice_of(key) + next].directory as usize);
        start + bucket_of(key, end - start - 1)
    }
}

impl<'a> Searcher<'a> {
    pub fn new(tables: Tables<'a>) -> Self {
        let step =
            || Step { finder: Finder::new(tables.scheme), entries: Box::new([0; _]), keys: 0 };
        Self { tables, steps: [step(), step()], queries: Vec::new() }
    }

    /// Replaces `candidates` with those minimizers of the `wanted` windows that the set may have, in order.
    /// `codes` has a word more than `wanted`.
    #[inline(always)]
    pub fn sift(&mut self, codes: &[u64], wanted: &[u32], candidates: &mut Vec<Minimizer>) {
        let (tables, [current, previous]) = (self.tables, &mut self.steps);
        candidates.clear();
        // The last step is empty, and leaves nothing for the next call.
        for start in (0..wanted.len()).step_by(STEP_WORDS).chain([wanted.len()]) {
            let keys = current.finder.step(codes, wanted, start);
            current.keys = keys.len();
            for (entry, &key) in current.entries.iter_mut().zip(keys) {
                *entry = tables.entry_of(key) as u64;
                prefetch(tables.directories.as_ptr().wrapping_add(*entry as usize));
            }
            let Step { finder, entries, keys } = previous;
            entries[..*keys]
                .iter_mut()
                .for_each(|entry| *entry = tables.directories[*entry as usize]);
            finder.choose(|index, key| may_hold(entries[index], key), candidates);
            mem::swap(current, previous);
        }
    }

    /// Sets the bit in `listed` of each window of `candidates` that the set has.
    #[inline(always)]
    pub fn mark(&mut self, codes: &[u64], candidates: &[Minimizer], listed: &mut [u32]) {
        let scheme = self.tables.scheme;
        for candidates in candidates.chunks(16 * AT_ONCE) {
            for &minimizer in candidates {
                Piece::around(
                    scheme,
                    codes,
                    minimizer,
                    #[inline(always)]
                    |piece, is_turned| {
                        self.queries
                            .push((Record { piece, is_scattered: false }, (minimizer, is_turned)));
                    },
                );
            }
            self.tables.find(
                &mut self.queries,
                #[inline(always)]
                |(Minimizer { place, windows }, is_turned), found| {
                    let found = windows
                        & if is_turned { found.reverse_bits() >> (16 - scheme.w) } else { found };
                    if found != 0 {
                        let skipped = found.trailing_zeros();
                        let first = (place + skipped + 1 - scheme.w) as usize;
                        let bits = u64::from(found >> skipped) << (first % 32);
                        listed[first / 32] |= bits as u32;
                        listed
                            .get_mut(first / 32 + 1)
                            .into_iter()
                            .for_each(|next| *next |= (bits >> 32) as u32);
                    }
                },
            );
        }
    }
}
