//! Thins each individual to a fixed number of reads, after they have been counted.
//!
//! Every read gets a random priority from the seed, its individual, its sequence and which copy of that it is.
//! An individual keeps the reads with the lowest priorities, so neither the order of the reads nor the
//! other individuals make a difference.

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct Thinning {
    pub seeds: Vec<u64>,
    /// For each column, the highest priority that is kept.
    pub cutoffs: Vec<u64>,
}

impl Thinning {
    /// How many of `depth` copies of a sequence are kept.
    pub fn thin(&self, sequence: &[u8], column: u32, depth: u32) -> u32 {
        let cutoff = self.cutoffs[column as usize];
        if cutoff == u64::MAX {
            return depth;
        }
        priorities(self.seeds[column as usize], sequence, depth)
            .filter(|&priority| priority <= cutoff)
            .count() as u32
    }
}

pub fn priorities(seed: u64, sequence: &[u8], depth: u32) -> impl Iterator<Item = u64> {
    let seed = xxh3_64_with_seed(sequence, seed);
    (0..depth).map(move |copy| xxh3_64_with_seed(&copy.to_le_bytes(), seed))
}
