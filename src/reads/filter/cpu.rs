//! Filtering on the CPU.
//!
//! The presence map rules out most windows. The rest are looked up in rounds, so that many lookups
//! wait for memory together, and a read leaves as soon as its fate is certain.

use anyhow::Result;

use super::Rule;
use super::batch::Batch;
use super::complexity::Complexity;
use crate::engine::pipeline::Stage;
use crate::engine::simd::Simd;
use crate::reads::blacklist::set::Tables;
use crate::sequence::windows::{find_unbroken, kmer_at};

/// Bounds the lookups that one long read adds to a round.
const MAX_AT_ONCE: u32 = 4096;

pub struct CpuFilter<'a> {
    tables: Tables<'a>,
    /// The number of the list that they hold.
    list: usize,
    rule: Rule,
    pub complexity: Complexity,
    simd: Simd,
    unbroken: Vec<u32>,
    open: Vec<Open>,
    /// The lookups of a round, and for each its window and its place in `open`.
    kmers: Vec<u64>,
    origins: Vec<(usize, usize)>,
}

/// A fragment whose fate is not known yet.
struct Open {
    fragment: usize,
    /// It has no unsettled windows before this word.
    word: usize,
    /// The hits that it still needs.
    missing: u32,
    unsettled: u32,
}

impl<'a> CpuFilter<'a> {
    pub fn new(tables: Tables<'a>, list: usize, rule: Rule, simd: Simd) -> Self {
        let complexity = Complexity::new(rule.min_entropy, tables.k);
        let (unbroken, open, kmers, origins) = Default::default();
        Self { tables, list, rule, complexity, simd, unbroken, open, kmers, origins }
    }

    /// Decides each fragment, once another back end has marked its windows.
    pub fn conclude(&mut self, batch: &mut Batch) {
        self.simd.specialise(
            #[inline(always)]
            || {
                find_unbroken(batch.sequence.words().1, self.tables.k, &mut self.unbroken);
                self.settle(batch);
            },
        )
    }

    #[inline(always)]
    fn mark(&mut self, batch: &mut Batch) {
        let (codes, breaks) = batch.sequence.words();
        find_unbroken(breaks, self.tables.k, &mut self.unbroken);
        batch.hits.clear();
        batch.hits.resize(self.unbroken.len(), 0);
        batch.unsettled.clone_from(&self.unbroken);
        self.tables.rule_out(codes, &mut batch.unsettled);
    }

    #[inline(always)]
    fn settle(&mut self, batch: &mut Batch) {
        let hits_needed = self.rule.hits_needed();
        for (index, fragment) in batch.fragments.iter().enumerate() {
            let (mut windows, mut hits, mut unsettled) = (0, 0, 0);
            for word in fragment.words.clone() {
                windows += self.unbroken[word].count_ones();
                hits += batch.hits[word].count_ones();
                unsettled += batch.unsettled[word].count_ones();
            }
            if hits | unsettled != 0 {
                let missing = hits_needed(windows).saturating_sub(hits);
                self.open.push(Open {
                    fragment: index,
                    word: fragment.words.start,
                    missing,
                    unsettled,
                });
            }
        }
        // A mask needs every hit. Otherwise the first round hopes that all its lookups are hits.
        let mut at_least = if self.rule.mask { MAX_AT_ONCE } else { 1 };
        loop {
            self.open.retain(|open| {
                batch.fragments[open.fragment].matches |= u32::from(open.missing == 0) << self.list;
                open.unsettled >= open.missing.max(1) && (open.missing > 0 || self.rule.mask)
            });
            if self.open.is_empty() {
                return;
            }
            self.look_up(batch, at_least);
            at_least = MAX_AT_ONCE.min(6 * at_least);
        }
    }

    /// Settles the next windows of each open fragment.
    #[inline(always)]
    fn look_up(&mut self, batch: &mut Batch, at_least: u32) {
        let (codes, k) = (batch.sequence.words().0, self.tables.k);
        self.kmers.clear();
        self.origins.clear();
        for (index, open) in self.open.iter_mut().enumerate() {
            let count = open.missing.clamp(at_least, MAX_AT_ONCE).min(open.unsettled);
            open.unsettled -= count;
            for _ in 0..count {
                while batch.unsettled[open.word] == 0 {
                    open.word += 1;
                }
                let windows = &mut batch.unsettled[open.word];
                let window = 32 * open.word + windows.trailing_zeros() as usize;
                *windows &= *windows - 1;
                self.kmers.push(kmer_at(codes, window, k));
                self.origins.push((window, index));
            }
        }
        self.tables.find(&self.kmers, |lookup| {
            if self.complexity.admits(self.kmers[lookup], k) {
                let (window, index) = self.origins[lookup];
                batch.hits[window / 32] |= 1 << (window % 32);
                self.open[index].missing = self.open[index].missing.saturating_sub(1);
            }
        });
    }
}

impl Stage<Batch> for CpuFilter<'_> {
    fn process(&mut self, batch: &mut Batch) -> Result<()> {
        self.simd.specialise(
            #[inline(always)]
            || {
                self.mark(batch);
                self.settle(batch);
            },
        );
        Ok(())
    }
}
