//! Exact counts of the k-mers that rank first, in bounded memory.
//!
//! A k-mer is forgotten only when enough others rank before it, and that can never change. So those
//! that are left at the end have been counted from the start, in whatever order they came.

use std::mem;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::simd::{Simd, prefetch};
use crate::genomes::sketch::Scoring;
use crate::genomes::sketch::collect::{Collector, Hashed, SHARDS, Sharded};
use crate::genomes::sketch::score::Rank;

/// How many hashes ahead a slot is asked for.
const LOOKAHEAD: usize = 16;
/// The slots through which [`tally`] finds a hash again. They fit in a core's own cache.
const MAX_RECENT: usize = 1 << 16;

pub struct KmerCounts {
    shards: Sharded<Shard>,
    capacity: usize,
    limit: AtomicU64,
}

/// A hash table with linear probing. A library's cannot be asked to fetch ahead.
struct Shard {
    scoring: Scoring,
    capacity: usize,
    /// Hashes and their counts, which are 0 in free slots. A power of two of them.
    slots: Vec<(u64, u32)>,
    len: usize,
    /// The first of the k-mers that were forgotten.
    end: Rank,
}

impl KmerCounts {
    /// Keeps `capacity` distinct k-mers, an equal part for each shard.
    pub fn new(scoring: Scoring, capacity: usize, simd: Simd) -> Self {
        let shard = || Shard {
            scoring,
            capacity: capacity / SHARDS,
            slots: vec![(0, 0); 4],
            len: 0,
            end: Rank::NONE,
        };
        Self { shards: Sharded::new(shard, simd), capacity, limit: u64::MAX.into() }
    }

    /// Forgets the k-mers beyond the capacity, which depend on the order. Tells of each shard whether
    /// it has forgotten any, now or before.
    pub fn trim(&self) -> [bool; SHARDS] {
        self.shards.lock().map(|mut shard| {
            shard.trim();
            shard.end != Rank::NONE
        })
    }

    /// Calls `visit` with each hash and its count, in no fixed order.
    pub fn for_each(&self, mut visit: impl FnMut(u64, u32)) {
        for shard in self.shards.lock() {
            shard.entries().for_each(|(hash, count)| visit(hash, count));
        }
    }
}

impl Collector for KmerCounts {
    fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    fn capacity(&self) -> usize {
        2 * self.capacity
    }

    fn add(&self, hashes: &[u64]) {
        let mut limit = 0;
        self.shards.deal(
            &tally(hashes),
            #[inline(always)]
            |shard, counts| {
                for (index, &(hash, count)) in counts.iter().enumerate() {
                    let later = counts.get(index + LOOKAHEAD).map_or(hash, |later| later.0);
                    prefetch(&shard.slots[shard.home(later)]);
                    shard.add(hash, count);
                }
                limit = limit.max(shard.scoring.hash_limit_to_reach(shard.end.score()));
            },
        );
        self.limit.fetch_min(limit, Relaxed);
    }
}

impl Hashed for (u64, u32) {
    #[inline(always)]
    fn hash(self) -> u64 {
        self.0
    }
}

/// Joins most repeats into a hash and its count. In amplicons the limit never falls, and every window
/// would otherwise cost a look into the large table.
fn tally(hashes: &[u64]) -> Vec<(u64, u32)> {
    let mut counts = Vec::<(u64, u32)>::with_capacity(hashes.len());
    // An index that was overwritten or has wrapped only leaves a repeat unjoined.
    let mut recent = vec![0u16; hashes.len().next_power_of_two().min(MAX_RECENT)];
    let last_slot = recent.len() - 1;
    for &hash in hashes {
        let index = &mut recent[hash as usize & last_slot];
        match counts.get_mut(usize::from(*index)) {
            Some((own, count)) if *own == hash => *count = count.saturating_add(1),
            _ => {
                *index = counts.len() as u16;
                counts.push((hash, 1));
            }
        }
    }
    counts
}

impl Shard {
    fn entries(&self) -> impl Iterator<Item = (u64, u32)> {
        self.slots.iter().copied().filter(|&(_, count)| count > 0)
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash as usize / SHARDS) & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn add(&mut self, hash: u64, occurrences: u32) {
        self.put(hash, occurrences);
        if 4 * self.len > 3 * self.slots.len() {
            match self.slots.len() < 2 * self.capacity {
                true => self.resize(2 * self.slots.len()),
                false => self.trim(),
            }
        }
    }

    #[inline(always)]
    fn put(&mut self, hash: u64, occurrences: u32) {
        if self.scoring.rank(hash) < self.end {
            let mut slot = self.home(hash);
            while (self.slots[slot].1 > 0) & (self.slots[slot].0 != hash) {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            let (_, count) = self.slots[slot];
            self.len += usize::from(count == 0);
            self.slots[slot] = (hash, count.saturating_add(occurrences));
        }
    }

    fn trim(&mut self) {
        if self.len > self.capacity {
            let (mut entries, scoring) = (self.take_entries(), self.scoring);
            let (kept, &mut (first_forgotten, _), _) =
                entries.select_nth_unstable_by_key(self.capacity, |&(hash, _)| scoring.rank(hash));
            self.end = scoring.rank(first_forgotten);
            kept.iter().for_each(|&(hash, count)| self.put(hash, count));
        }
    }

    /// Also forgets the k-mers from `end` on.
    fn resize(&mut self, slots: usize) {
        let entries = self.take_entries();
        self.slots.resize(slots, (0, 0));
        entries.into_iter().for_each(|(hash, count)| self.put(hash, count));
    }

    fn take_entries(&mut self) -> Vec<(u64, u32)> {
        // Without a branch, which could not be predicted.
        let (mut entries, mut taken) = (vec![(0, 0); mem::take(&mut self.len) + 1], 0);
        for slot in &mut self.slots {
            entries[taken] = mem::take(slot);
            taken += usize::from(entries[taken].1 > 0);
        }
        entries.truncate(taken);
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_loses_no_occurrence_and_joins_nearly_all_of_an_amplicon() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (distinct, len) in [(1, 0), (1, 1), (9, 20), (250, 70_000), (200_000, 200_000)] {
            let kinds = Vec::from_iter((0..distinct).map(|_| rng.u64(..)));
            let mut hashes = Vec::from_iter((0..len).map(|_| kinds[rng.usize(..distinct)]));
            let counts = tally(&hashes);
            assert!(distinct != 250 || counts.len() < len / 20);
            let mut again = counts
                .iter()
                .flat_map(|&(hash, count)| vec![hash; count as usize])
                .collect::<Vec<_>>();
            hashes.sort();
            again.sort();
            assert!(again == hashes, "{distinct} distinct");
        }
    }
}
