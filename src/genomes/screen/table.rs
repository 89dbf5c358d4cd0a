//! The k-mers of a sample whose hashes are under a limit, each with the union of its sightings.
//!
//! The limit is halved whenever they become too many. Their number only grows, so the last limit, and
//! all that the table ends with, do not depend on the order of the reads.
//!
//! A shard is a hash table with linear probing that keeps its keys nearly in order of bucket and hash. So
//! it also finds the k-mers that a register may stand for, which are a range of hashes in one bucket.

use std::mem;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::sighting::Sighting;
use crate::engine::pages::Zeroed;
use crate::engine::simd::{Simd, prefetch};
use crate::genomes::sketch::collect::{SHARDS, Sharded};

/// A key has the low bits of the hash that pick one of this many buckets, and its highest [`KEY_BITS`].
pub const MAX_BUCKETS: usize = 8192;
pub const KEY_BITS: u32 = 41;
/// The slots of a shard: 512 MiB in all, for 25 million k-mers.
pub const MAX_SLOTS: usize = 1 << 19;
const MIN_SLOTS: usize = 1 << 8;
const COUNT_BITS: u32 = u16::BITS;
/// How many hashes ahead a slot is asked for.
const LOOKAHEAD: usize = 16;

/// A k-mer, or all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Slot {
    /// From the top: the hash's highest bits, the bits of its bucket above those of the shard, and the count.
    key_and_count: u64,
    pub places: u32,
    pub flank: u32,
}

/// Takes a sample's sightings, from any number of threads.
pub struct Table {
    shards: Sharded<Shard>,
    /// The most that any shard has reached.
    halvings: AtomicU32,
}

/// A table that is complete.
pub struct Kmers {
    shards: [Shard; SHARDS],
}

struct Shard {
    /// A power of two of them.
    slots: Zeroed<Slot>,
    len: usize,
    max_slots: usize,
    /// The bits of a bucket above those of the shard.
    bucket_bits: u32,
    /// The leading zeros of the limit.
    halvings: u32,
}

impl Slot {
    /// How often it was read, duplicates included. This stops at its largest value.
    pub fn count(self) -> u16 {
        self.key_and_count as u16
    }

    /// The distinct places on each strand.
    pub fn fragments(self) -> [u8; 2] {
        [self.places as u16, (self.places >> 16) as u16].map(|places| places.count_ones() as u8)
    }

    /// Its hash, in the highest [`KEY_BITS`].
    pub fn high_bits(self) -> u64 {
        self.key_and_count
    }

    /// Its bucket, less the bits of the shard.
    pub fn bucket_in_shard(self, buckets: usize) -> usize {
        self.key() as usize & (buckets / SHARDS - 1)
    }

    fn key(self) -> u64 {
        self.key_and_count >> COUNT_BITS
    }
}

const BUCKET_KEY_BITS: u32 = (MAX_BUCKETS / SHARDS).ilog2();

/// The key of the k-mer with the highest bits of `high` and the lowest of `low`.
#[inline(always)]
fn key_of(high: u64, low: u64) -> u64 {
    high >> (64 - KEY_BITS) << BUCKET_KEY_BITS | (low as usize % MAX_BUCKETS / SHARDS) as u64
}

impl Table {
    /// A table for one k-mer in 2^`halvings` or fewer, with up to `max_slots` in each shard.
    pub fn new(buckets: usize, halvings: u32, max_slots: usize, simd: Simd) -> Self {
        let bucket_bits = (buckets / SHARDS).ilog2();
        let shard = || {
            let slots = Zeroed::new(MIN_SLOTS.min(max_slots));
            Shard { slots, len: 0, max_slots, bucket_bits, halvings }
        };
        Self { shards: Sharded::new(shard, simd), halvings: halvings.into() }
    }

    /// No hash above this is kept. It never rises.
    pub fn limit(&self) -> u64 {
        u64::MAX >> self.halvings.load(Relaxed)
    }

    /// Some may be above the limit.
    pub fn add(&self, sightings: &[Sighting]) {
        let mut halvings = self.halvings.load(Relaxed);
        self.shards.deal(
            sightings,
            #[inline(always)]
            |shard, sightings| {
                shard.thin_to(halvings);
                sightings
                    .iter()
                    .take(LOOKAHEAD)
                    .for_each(|own| shard.ask_for(key_of(own.hash, own.hash)));
                for (index, &Sighting { hash, places, flank }) in sightings.iter().enumerate() {
                    let later = sightings.get(index + LOOKAHEAD).map_or(hash, |later| later.hash);
                    shard.ask_for(key_of(later, later));
                    shard.add(Slot {
                        key_and_count: key_of(hash, hash) << COUNT_BITS | 1,
                        places,
                        flank,
                    });
                }
                halvings = shard.halvings;
            },
        );
        self.halvings.fetch_max(halvings, Relaxed);
    }

    pub fn finish(self) -> Kmers {
        let (mut shards, halvings) = (self.shards.into_shards(), self.halvings.into_inner());
        shards.par_iter_mut().for_each(|shard| shard.thin_to(halvings));
        Kmers { shards }
    }
}

impl Kmers {
    /// The table has one k-mer in 2 to the power of this.
    pub fn halvings(&self) -> u32 {
        self.shards[0].halvings
    }

    pub fn of_shard(&self, shard: usize) -> impl Iterator<Item = Slot> {
        self.shards[shard].slots.iter().copied().filter(|slot| slot.count() > 0)
    }

    pub fn is_empty(&self) -> bool {
        self.shards.iter().all(|shard| shard.len == 0)
    }

    /// Slots have numbers under this.
    pub fn numbers(&self) -> usize {
        SHARDS * self.shards.iter().map(|shard| shard.slots.len()).max().unwrap_or(0)
    }

    pub fn slot(&self, number: u32) -> Slot {
        self.shards[number as usize % SHARDS].slots[number as usize / SHARDS]
    }

    /// Starts to fetch the slot of a hash with the highest bits of `high`, in the bucket of `low`.
    #[inline(always)]
    pub fn ask_for(&self, high: u64, low: u64) {
        self.shards[low as usize % SHARDS].ask_for(key_of(high, low));
    }

    /// The number of the slot with this hash.
    #[inline(always)]
    pub fn find(&self, hash: u64) -> Option<u32> {
        let shard = &self.shards[hash as usize % SHARDS];
        let index = shard.probe(key_of(hash, hash));
        (shard.slots[index].count() > 0).then_some((index * SHARDS + hash as usize % SHARDS) as u32)
    }

    /// Of the k-mers in `bucket` with one of these `hashes`, which have to be under the limit: the
    /// number of the slot of the most frequent, and the most fragments of any on each strand.
    #[inline(always)]
    pub fn find_among(&self, bucket: usize, hashes: RangeInclusive<u64>) -> Option<(u32, [u8; 2])> {
        let shard = &self.shards[bucket % SHARDS];
        let [first, last] =
            [hashes.start(), hashes.end()].map(|&hash| shard.position(key_of(hash, bucket as u64)));
        let (mask, mut best, mut fragments) = (shard.slots.len() - 1, None, [0; 2]);
        for index in shard.home(first).. {
            let slot = shard.slots[index & mask];
            if slot.count() == 0 && index >= shard.home(last) {
                break;
            }
            if slot.count() > 0 && (first..=last).contains(&shard.position(slot.key())) {
                // The key settles ties, since the order of the slots depends on that of the reads.
                best = best.max(Some((slot.count(), slot.key(), index & mask)));
                fragments = [0, 1].map(|strand| slot.fragments()[strand].max(fragments[strand]));
            }
        }
        best.map(|(.., index)| ((index * SHARDS + bucket % SHARDS) as u32, fragments))
    }
}

impl Shard {
    /// Where a key lies among all under the limit, by bucket and then by hash, as a fraction of 2^64.
    #[inline(always)]
    fn position(&self, key: u64) -> u64 {
        let bucket = key & ((1 << self.bucket_bits) - 1);
        let hash = key >> BUCKET_KEY_BITS << (64 - KEY_BITS) << self.halvings;
        (hash | bucket).rotate_right(self.bucket_bits)
    }

    #[inline(always)]
    fn home(&self, position: u64) -> usize {
        (position >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    #[inline(always)]
    fn ask_for(&self, key: u64) {
        prefetch(self.slots.as_ptr().wrapping_add(self.home(self.position(key))));
    }

    /// The slot that has `key`, or else the free one where it belongs.
    #[inline(always)]
    fn probe(&self, key: u64) -> usize {
        let (slots, mut index) = (&*self.slots, self.home(self.position(key)));
        while (slots[index].count() > 0) & (slots[index].key() != key) {
            index = (index + 1) & (slots.len() - 1);
        }
        index
    }

    #[inline(always)]
    fn add(&mut self, new: Slot) {
        self.put(new);
        while 4 * self.len > 3 * self.slots.len() {
            match self.slots.len() < self.max_slots {
                true => self.rebuild(2 * self.slots.len()),
                false => self.thin_to(self.halvings + 1),
            }
        }
    }

    #[inline(always)]
    fn put(&mut self, new: Slot) {
        if new.high_bits() <= u64::MAX >> self.halvings {
            let index = self.probe(new.key());
            let slot = &mut self.slots[index];
            self.len += usize::from(slot.count() == 0);
            let count = slot.count().saturating_add(new.count());
            slot.key_and_count = new.key() << COUNT_BITS | u64::from(count);
            slot.places |= new.places;
            slot.flank |= new.flank;
        }
    }

    #[inline(always)]
    fn thin_to(&mut self, halvings: u32) {
        if halvings > self.halvings {
            self.halvings = halvings;
            self.rebuild(self.slots.len());
        }
    }

    #[inline(never)]
    fn rebuild(&mut self, slots: usize) {
        let mut old = mem::replace(&mut self.slots, Zeroed::new(slots));
        // Those that stay are moved to the front without a branch, which could not be predicted.
        let (old, limit, mut kept) = (&mut *old, u64::MAX >> self.halvings, 0);
        for index in 0..old.len() {
            let slot = old[index];
            old[kept] = slot;
            kept += usize::from((slot.count() > 0) & (slot.high_bits() <= limit));
        }
        self.len = 0;
        old[..kept].iter().for_each(|&slot| self.put(slot));
    }
}
