//! Passing a sample's hashes on, for work that needs more of them than their best scores.
//!
//! Both back ends hash every window, and hand the few hashes under a limit to a [`Collector`] that
//! all threads share. What a collector ends with depends only on which hashes the sample has and how
//! often, never on their order or on the limits that held along the way.

use std::array;
use std::ops::RangeInclusive;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::engine::simd::Simd;

/// Hashes are passed on in runs of about this many: enough to pay for the locks, and few enough to
/// stay in a core's own cache.
pub(super) const RUN_HASHES: usize = 1 << 16;

/// Takes the hashes of one sample, from any number of threads.
pub(crate) trait Collector: Send + Sync + 'static {
    /// No hash above this can change the result. It never rises.
    fn limit(&self) -> u64;

    /// About how many distinct hashes it takes to fill the collector. Once it has that many of the
    /// smallest, its limit should have fallen below all others.
    fn capacity(&self) -> usize;

    /// Adds one occurrence of each. Some may be above the limit.
    fn add(&self, hashes: &[u64]);
}

/// What a run does with its samples besides sketching them, or instead.
pub(crate) trait Method: Send + Sync + 'static {
    type Collector: Collector;
    /// What is kept of a collector once its sample has ended.
    type Outcome: Send;

    /// A word for the progress bar.
    const ACTIVITY: &'static str;
    /// Bounds the memory that a batch of small samples ties up.
    const COLLECTORS_PER_BATCH: usize;

    /// Whether reads, or else other sequences, go to a collector and not into the sketch.
    fn collects(&self, are_reads: bool) -> bool;

    /// Fails if the stored sketches of the file `label` are of no use.
    fn admit_sketches(&self, label: &str) -> Result<()>;

    fn new_collector(&self, simd: Simd) -> Self::Collector;

    /// The outcome, and the bytes that it holds.
    fn settle(&self, collector: &Self::Collector) -> (Self::Outcome, usize);
}

/// The hashes that one pass over a piece hands on, by their high halves.
///
/// A new collector's limit admits everything. So the first pass takes only enough of the smallest
/// hashes to fill it. Passes over higher bands follow until they have reached the limit.
#[derive(Clone, Copy)]
pub(super) struct Band {
    pub lowest: u32,
    pub highest: u32,
}

impl Band {
    pub fn first(collector: &dyn Collector, windows: usize) -> Self {
        let share = collector.capacity() as f64 / windows as f64;
        let likely = (share * f64::from(u32::MAX)) as u32;
        Self { lowest: 0, highest: likely.min(high_half(collector.limit())) }
    }

    pub fn next(self, collector: &dyn Collector) -> Option<Self> {
        let limit = high_half(collector.limit());
        (limit > self.highest).then(|| {
            let lowest = self.highest + 1;
            Self { lowest, highest: lowest.saturating_mul(4).min(limit) }
        })
    }

    pub fn hashes(self) -> RangeInclusive<u64> {
        u64::from(self.lowest) << 32..=u64::from(self.highest) << 32 | u64::from(u32::MAX)
    }
}

fn high_half(hash: u64) -> u32 {
    (hash >> 32) as u32
}

/// Equal to the minimum number of buckets, so that all the hashes of a bucket go to one shard.
pub(crate) const SHARDS: usize = *super::BUCKETS.start();

/// A collector's state, divided by the lowest bits of the hash so that threads seldom meet.
pub(crate) struct Sharded<Shard> {
    shards: [Mutex<Shard>; SHARDS],
    simd: Simd,
}

/// A hash, and whatever goes with it to its shard.
pub(crate) trait Hashed: Copy + Default {
    fn hash(self) -> u64;
}

impl Hashed for u64 {
    #[inline(always)]
    fn hash(self) -> u64 {
        self
    }
}

impl<Shard> Sharded<Shard> {
    pub fn new(new_shard: impl Fn() -> Shard, simd: Simd) -> Self {
        Self { shards: array::from_fn(|_| Mutex::new(new_shard())), simd }
    }

    /// Calls `add` with every shard and its part of `hashes`. It is compiled for the instruction set as
    /// far as it is `#[inline(always)]`.
    pub fn deal<T: Hashed>(&self, hashes: &[T], mut add: impl FnMut(&mut Shard, &[T])) {
        let shard_of = |item: T| item.hash() as usize % SHARDS;
        let mut starts = [0; SHARDS + 1];
        hashes.iter().for_each(|&hash| starts[shard_of(hash) + 1] += 1);
        (0..SHARDS).for_each(|shard| starts[shard + 1] += starts[shard]);
        let (mut dealt, mut ends) = (vec![T::default(); hashes.len()], starts);
        for &hash in hashes {
            dealt[ends[shard_of(hash)]] = hash;
            ends[shard_of(hash)] += 1;
        }
        let mut visit = |shard: usize, mut guard: MutexGuard<Shard>| {
            self.simd.specialise(
                #[inline(always)]
                || add(&mut guard, &dealt[starts[shard]..ends[shard]]),
            )
        };
        // Start at a random shard and leave the busy ones for last. Otherwise threads would queue
        // behind each other at every shard.
        let (first, mut busy) = (hashes.first().map_or(0, |&hash| shard_of(hash)), Vec::new());
        for shard in (first..SHARDS).chain(0..first) {
            match self.shards[shard].try_lock() {
                Some(guard) => visit(shard, guard),
                None => busy.push(shard),
            }
        }
        busy.into_iter().for_each(|shard| visit(shard, self.shards[shard].lock()));
    }

    pub fn into_shards(self) -> [Shard; SHARDS] {
        self.shards.map(Mutex::into_inner)
    }

    /// All the shards, in order of the bits that pick them.
    pub fn lock(&self) -> [MutexGuard<'_, Shard>; SHARDS] {
        self.shards.each_ref().map(Mutex::lock)
    }
}
