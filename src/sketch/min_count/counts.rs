//! Exact counts of the k-mers that rank first, in bounded memory.
//!
//! A k-mer is forgotten only when enough others rank before it, and that can never change. So those
//! that are left at the end have been counted from the start, in whatever order they came.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;

use crate::sketch::Scoring;
use crate::sketch::collect::{Collector, SHARDS, Sharded};
use crate::sketch::score::Rank;

pub struct KmerCounts {
    shards: Sharded<Shard>,
    capacity: usize,
    limit: AtomicU64,
}

struct Shard {
    scoring: Scoring,
    capacity: usize,
    counts: HashMap<u64, u32>,
    /// The first of the k-mers that were forgotten.
    end: Rank,
}

impl KmerCounts {
    /// Keeps `capacity` distinct k-mers, an equal part for each shard.
    pub fn new(scoring: Scoring, capacity: usize) -> Self {
        let shard = || Shard {
            scoring,
            capacity: capacity / SHARDS,
            counts: HashMap::new(),
            end: Rank::NONE,
        };
        Self { shards: Sharded::new(shard), capacity, limit: u64::MAX.into() }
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
            shard.counts.iter().for_each(|(&hash, &count)| visit(hash, count));
        }
    }
}

impl Collector for KmerCounts {
    fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    fn appetite(&self) -> usize {
        2 * self.capacity
    }

    fn add(&self, hashes: &[u64]) {
        let mut limit = 0;
        self.shards.deal(hashes, |shard, hashes| {
            hashes.iter().for_each(|&hash| shard.add(hash, 1));
            limit = limit.max(shard.scoring.hash_limit_to_reach(shard.end.score()));
        });
        self.limit.fetch_min(limit, Relaxed);
    }

    fn absorb(&self, other: &Self) {
        for (mut shard, other) in self.shards.lock().into_iter().zip(other.shards.lock()) {
            let (scoring, end) = (shard.scoring, shard.end.min(other.end));
            shard.end = end;
            shard.counts.retain(|&hash, _| scoring.rank(hash) < end);
            other.counts.iter().for_each(|(&hash, &count)| shard.add(hash, count));
        }
    }
}

impl Shard {
    #[inline]
    fn add(&mut self, hash: u64, occurrences: u32) {
        if self.scoring.rank(hash) < self.end {
            let count = self.counts.entry(hash).or_default();
            *count = count.saturating_add(occurrences);
            // At one more, the map would double.
            if self.counts.len() >= self.capacity * 7 / 4 {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.counts.len() > self.capacity {
            let ranked = self.counts.drain().map(|(hash, count)| (self.scoring.rank(hash), count));
            let mut ranked: Vec<_> = ranked.collect();
            let (kept, &mut (end, _), _) =
                ranked.select_nth_unstable_by_key(self.capacity, |&(rank, _)| rank);
            self.counts.extend(kept.iter().map(|&(rank, count)| (rank.hash(), count)));
            self.end = end;
        }
    }
}
