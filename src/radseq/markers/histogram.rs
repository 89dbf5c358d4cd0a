//! How often each depth occurs, in memory that grows with the distinct depths only.

/// Depths below this are counted in an array.
const COMMON_DEPTHS: usize = 256;
const MIN_PENDING: usize = 1024;

#[derive(Clone)]
pub struct Histogram {
    common: [u64; COMMON_DEPTHS],
    /// The higher depths in ascending order, with their counts.
    rare: Vec<(u32, u64)>,
    /// Those that are yet to join them. Sorting many at once is far faster than a search for each.
    pending: Vec<u32>,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { common: [0; _], rare: Vec::new(), pending: Vec::new() }
    }
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, depth: u32) {
        if let Some(count) = self.common.get_mut(depth as usize) {
            return *count += 1;
        }
        self.pending.push(depth);
        if self.pending.len() >= MIN_PENDING.max(2 * self.rare.len()) {
            self.merge_pending();
        }
    }

    /// The depths that occur in ascending order, with their counts.
    pub fn into_counts(mut self) -> Vec<(u32, u64)> {
        self.merge_pending();
        (0..).zip(self.common).filter(|&(_, count)| count > 0).chain(self.rare).collect()
    }

    fn merge_pending(&mut self) {
        self.pending.sort_unstable();
        let mut merged = Vec::with_capacity(self.rare.len());
        let mut earlier = self.rare.iter().copied().peekable();
        for run in self.pending.chunk_by(u32::eq) {
            let mut count = run.len() as u64;
            while let Some(own) = earlier.next_if(|&(depth, _)| depth <= run[0]) {
                if own.0 == run[0] { count += own.1 } else { merged.push(own) }
            }
            merged.push((run[0], count));
        }
        merged.extend(earlier);
        self.rare = merged;
        self.pending.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn counts_are_those_of_a_map_and_repeats_take_no_memory() {
        let mut rng = fastrand::Rng::with_seed(1);
        for highest in [0, 255, 256, 300, 5000, 70_000, u32::MAX] {
            let (mut histogram, mut plain) = (Histogram::default(), BTreeMap::new());
            for _ in 0..20_000 {
                let depth = rng.u32(..=highest) >> rng.u32(..3);
                histogram.add(depth);
                *plain.entry(depth).or_default() += 1;
                assert!(histogram.pending.len() <= MIN_PENDING.max(2 * plain.len()));
            }
            assert!(histogram.into_counts() == Vec::from_iter(plain), "up to {highest}");
        }
    }
}
