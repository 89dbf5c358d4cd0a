//! Filtering on the CPU.
//!
//! One look at memory rules out most minimizers that the list lacks. The first few of the rest are looked up, which settles
//! nearly every read of the host, and the others only if their read's fate is still open.

use std::ops::Range;

use anyhow::Result;

use super::Rule;
use super::batch::Batch;
use super::complexity::{Complexity, is_repeat};
use super::rule::Threshold;
use crate::engine::pipeline::Stage;
use crate::engine::simd::Simd;
use crate::reads::blacklist::KmerSet;
use crate::reads::blacklist::set::{LazySieve, Minimizer, Searcher};
use crate::sequence::windows::find_unbroken;

pub struct CpuFilter<'a> {
    set: &'a KmerSet,
    searcher: Searcher<'a>,
    sieve: &'a LazySieve,
    k: u8,
    /// The number of its list.
    list: usize,
    masks: bool,
    threshold: Threshold,
    complexity: Complexity,
    simd: Simd,
    unbroken: Vec<u32>,
    sieved: Vec<u32>,
    candidates: Vec<Minimizer>,
    open: Vec<Open>,
    /// The candidates of one round.
    round: Vec<Minimizer>,
}

/// A fragment whose fate is not known yet.
struct Open {
    fragment: usize,
    /// The hits that make it a match.
    needed: u32,
    /// Those that have not been looked up.
    candidates: Range<usize>,
}

impl<'a> CpuFilter<'a> {
    pub fn new(
        set: &'a KmerSet,
        sieve: &'a LazySieve,
        list: usize,
        rule: Rule,
        simd: Simd,
    ) -> Self {
        let (unbroken, sieved, candidates, open, round) = Default::default();
        Self {
            set,
            searcher: Searcher::new(set.tables()),
            sieve,
            k: set.k(),
            list,
            masks: rule.mask,
            threshold: rule.threshold(set.k(), set.identity().kmers),
            complexity: Complexity::new(rule.min_entropy, set.k()),
            simd,
            unbroken,
            sieved,
            candidates,
            open,
            round,
        }
    }

    /// Decides each fragment. The batch has the listed windows that are known, and the `unsettled` ones are
    /// still to be looked up: by default, all.
    pub fn conclude(&mut self, batch: &mut Batch, unsettled: Option<&[u32]>) {
        self.simd.specialise(
            #[inline(always)]
            || {
                let (codes, breaks) = batch.sequence.words();
                find_unbroken(breaks, self.k, &mut self.unbroken);
                batch.hits.resize(self.unbroken.len(), 0);
                let sieve = || self.sieve.get(32 * codes.len() as u64, || self.set.sieve());
                let wanted = match (unsettled, unsettled.is_none().then(sieve).flatten()) {
                    (Some(unsettled), _) => unsettled,
                    (None, Some(sieve)) => {
                        self.sieved.clone_from(&self.unbroken);
                        sieve.narrow(codes, &mut self.sieved);
                        &self.sieved
                    }
                    (None, None) => &self.unbroken,
                };
                self.searcher.sift(codes, wanted, &mut self.candidates);
                self.find_open(batch);
                for is_last in [self.masks, true] {
                    self.look_up(batch, is_last);
                }
            },
        )
    }

    #[inline(always)]
    fn find_open(&mut self, batch: &Batch) {
        let mut end = 0;
        for (index, fragment) in batch.fragments.iter().enumerate() {
            let is_own =
                |candidate: &&Minimizer| (candidate.place as usize) < 32 * fragment.words.end;
            let start = end;
            end += self.candidates[start..].iter().take_while(is_own).count();
            if end > start || batch.hits[fragment.words.clone()].iter().any(|&hits| hits != 0) {
                let needed =
                    self.threshold.hits_needed(count(&self.unbroken[fragment.words.clone()]));
                self.open.push(Open { fragment: index, needed, candidates: start..end });
            }
        }
    }

    /// Looks up all candidates of the open fragments if this `is_last`, and otherwise one for each hit that they need.
    #[inline(always)]
    fn look_up(&mut self, batch: &mut Batch, is_last: bool) {
        self.round.clear();
        for Open { needed, candidates, .. } in &mut self.open {
            let count =
                if is_last { candidates.len() } else { candidates.len().min(*needed as usize) };
            self.round.extend_from_slice(&self.candidates[candidates.start..][..count]);
            candidates.start += count;
        }
        self.searcher.mark(batch.sequence.words().0, &self.round, &mut batch.hits);
        let mut kept = 0;
        for index in 0..self.open.len() {
            let Open { fragment, needed, ref candidates } = self.open[index];
            if self.matches(batch, fragment, needed) {
                batch.fragments[fragment].matches |= 1 << self.list;
            } else if !candidates.is_empty() {
                self.open.swap(kept, index);
                kept += 1;
            }
        }
        self.open.truncate(kept);
    }

    /// Whether enough of the listed windows so far count. For a mask, the others are cleared.
    #[inline(always)]
    fn matches(
        &self,
        Batch { reads, sequence, fragments, hits, .. }: &mut Batch,
        fragment: usize,
        needed: u32,
    ) -> bool {
        let (fragment, codes) = (&fragments[fragment], sequence.words().0);
        if count(&hits[fragment.words.clone()]) < needed {
            return false;
        }
        let (mut counted, mut may_be_repeat) = (0, true);
        for word in fragment.words.clone() {
            let complex = self.complexity.admit(codes, word, hits[word]);
            if complex != hits[word] && may_be_repeat {
                if fragment.reads.clone().all(|read| is_repeat(reads.get(read).letters())) {
                    return true;
                }
                may_be_repeat = false;
            }
            counted += complex.count_ones();
            if self.masks {
                hits[word] = complex;
            } else if counted >= needed {
                break;
            }
        }
        counted >= needed
    }
}

impl Stage<Batch> for CpuFilter<'_> {
    fn process(&mut self, batch: &mut Batch) -> Result<()> {
        batch.hits.clear();
        self.conclude(batch, None);
        Ok(())
    }
}

#[inline(always)]
fn count(windows: &[u32]) -> u32 {
    windows.iter().map(|windows| windows.count_ones()).sum()
}
