//! Sorting keys, which are spread evenly, at a cost for each that is the same in any set.

use std::iter::once;

use super::slice::{SLICE_BITS, refill};

/// About the keys that are sorted at once within a core's own cache, and by comparing them.
const CACHED_KEYS: usize = 1 << 12;
const COMPARED_KEYS: usize = 3;

/// Keys, in groups that follow each other.
#[derive(Default)]
pub struct Grouped {
    keys: Vec<u64>,
    starts: Vec<usize>,
}

#[derive(Default)]
pub struct Sorter {
    coarse: Grouped,
    fine: Grouped,
}

impl Grouped {
    /// Takes the keys of all `parts`, by a counting sort.
    pub fn fill<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [u64]> + Clone,
        groups: usize,
        group_of: impl Fn(u64) -> usize,
    ) {
        refill(&mut self.starts, groups + 1);
        let starts = &mut self.starts[..];
        parts.clone().flatten().for_each(|&key| starts[group_of(key)] += 1);
        (1..=groups).for_each(|group| starts[group] += starts[group - 1]);
        refill(&mut self.keys, starts[groups]);
        // Each group fills from its end, which leaves its start.
        let keys = &mut self.keys[..];
        parts.flatten().for_each(|&key| {
            let start = &mut starts[group_of(key)];
            *start -= 1;
            keys[*start] = key;
        });
    }

    pub fn group(&self, group: usize) -> &[u64] {
        &self.keys[self.starts[group]..self.starts[group + 1]]
    }

    /// Groups keys that share their top bits by the next few, into groups of at least about `size`.
    /// Returns the bits that those share.
    fn divide<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [u64]> + Clone,
        shared_bits: u32,
        size: usize,
    ) -> u32 {
        let bits = (parts.clone().map(<[u64]>::len).sum::<usize>() / size).max(2).ilog2();
        self.fill(parts, 1 << bits, |key| (key << shared_bits >> (64 - bits)) as usize);
        shared_bits + bits
    }

    fn for_each_group(&mut self, mut change: impl FnMut(&mut [u64])) {
        self.starts.windows(2).for_each(|group| change(&mut self.keys[group[0]..group[1]]));
    }
}

impl Sorter {
    /// The keys of one slice, ascending and without repeats.
    pub fn distinct<'a>(&mut self, parts: impl Iterator<Item = &'a [u64]> + Clone) -> &[u64] {
        let shared_bits = self.coarse.divide(parts, SLICE_BITS, CACHED_KEYS);
        self.coarse.for_each_group(|keys| {
            self.fine.divide(once(&*keys), shared_bits, COMPARED_KEYS);
            self.fine.for_each_group(<[u64]>::sort_unstable);
            keys.copy_from_slice(&self.fine.keys);
        });
        self.coarse.keys.dedup();
        &self.coarse.keys
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn keys_come_sorted_however_many_and_however_spread() {
        let (mut rng, mut sorter) = (fastrand::Rng::with_seed(1), Sorter::default());
        for count in [200_000, 0, 1, 30, 5000, 70_000] {
            for spread in [u64::MAX, 0xff << 40, 0] {
                let key = |_| 5 << (64 - SLICE_BITS) | (rng.u64(..) & spread) >> SLICE_BITS;
                let keys = Vec::from_iter((0..count).map(key));
                assert!(sorter.distinct(keys.chunks(999)).iter().eq(BTreeSet::from_iter(&keys)));
            }
        }
    }
}
