//! Exact membership by hash, in three steps of rising cost.
//!
//! The k-mer hash is a bijection, so the hashes themselves are the keys. `kernels/reads/blacklist.cuh`
//! reads the same tables.

use rayon::prelude::*;

use super::Blacklist;
use crate::sequence::hash;

/// Bits of the presence map for each key, at least: no more than 1 in 32 strangers get past it.
const PRESENCE_BITS_PER_KEY: usize = 32;

/// What a lookup was built for. It gives wrong answers for anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LookupShape {
    /// The length of the k-mers.
    pub k: u8,
    /// The seed of their hash.
    pub seed: u64,
    /// A power of two.
    pub buckets: usize,
}

/// A [`Blacklist`] arranged by a sketch's buckets.
pub struct Lookup {
    pub(super) shape: LookupShape,
    /// For each bucket, which of 64 fingerprints its keys have.
    pub(super) fingerprints: Vec<u64>,
    /// A bit for each key, placed by a second hash.
    pub(super) presence: Vec<u32>,
    pub(super) presence_shift: u32,
    /// Where each bucket's keys start, and where the last one's end.
    pub(super) starts: Vec<u32>,
    /// In order of bucket, then of value.
    pub(super) keys: Vec<u64>,
}

impl Lookup {
    /// Arranges `list` for hashes with this seed and this many buckets.
    pub fn new(list: &Blacklist, seed: u64, buckets: usize) -> Self {
        let bucket = |key: u64| key as usize & (buckets - 1);
        let mut keys: Vec<u64> = list.kmers().iter().map(|&kmer| hash(kmer, seed)).collect();
        keys.par_sort_unstable_by_key(|&key| (bucket(key), key));
        let start_of = |first| keys.partition_point(|&key| bucket(key) < first) as u32;
        let starts = (0..=buckets).map(start_of).collect();

        let presence_bits = (keys.len().max(1) * PRESENCE_BITS_PER_KEY).next_power_of_two();
        let presence_shift = 64 - presence_bits.ilog2();
        let (mut fingerprints, mut presence) = (vec![0; buckets], vec![0; presence_bits / 32]);
        for &key in &keys {
            fingerprints[bucket(key)] |= fingerprint(key);
            let place = presence_place(key, presence_shift);
            presence[place / 32] |= 1 << (place % 32);
        }
        let shape = LookupShape { k: list.k(), seed, buckets };
        Self { shape, fingerprints, presence, presence_shift, starts, keys }
    }

    /// Whether the k-mer with this hash is listed.
    #[inline]
    pub fn contains(&self, hash: u64) -> bool {
        let bucket = hash as usize & (self.shape.buckets - 1);
        let place = presence_place(hash, self.presence_shift);
        let keys = || &self.keys[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
        self.fingerprints[bucket] & fingerprint(hash) != 0
            && self.presence[place / 32] >> (place % 32) & 1 == 1
            && keys().binary_search(&hash).is_ok()
    }
}

/// From bits above any bucket number, and below the zeros that every winning hash starts with.
fn fingerprint(hash: u64) -> u64 {
    1 << (hash >> 17 & 63)
}

fn presence_place(hash: u64, shift: u32) -> usize {
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn membership_is_exact() {
        let mut rng = fastrand::Rng::with_seed(5);
        for (count, buckets) in [(1, 64), (300, 131_072), (20_000, 64), (20_000, 2048)] {
            let list = Blacklist::new(8, (0..count).map(|_| rng.u64(..1 << 16)).collect());
            let lookup = Lookup::new(&list, 7, buckets);
            for kmer in 0..1 << 16 {
                assert_eq!(
                    lookup.contains(hash(kmer, 7)),
                    list.kmers().binary_search(&kmer).is_ok()
                );
            }
        }
    }
}
