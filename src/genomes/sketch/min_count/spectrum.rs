//! How many k-mers were seen how often, and where that shows errors to end and a genome to begin.

use std::ops::RangeBounds;

/// Higher counts are taken as this, so that one k-mer such as poly-G cannot outweigh a genome.
const MAX_COUNT: u32 = 1 << 16;
/// If more is dropped than this error rate would spoil, the rest is other genomes at low depth.
const MAX_ERROR_RATE: f64 = 0.03;
/// The k-mers between the errors and the coverage that one genome may have, as a share of its own.
const MAX_STRAY_SHARE: f64 = 0.04;

/// The number of distinct k-mers with each count.
#[derive(Default)]
pub struct Spectrum(Vec<u64>);

impl Spectrum {
    pub fn add(&mut self, count: u32) {
        let count = count.min(MAX_COUNT) as usize;
        if count >= self.0.len() {
            self.0.resize(count + 1, 0);
        }
        self.0[count] += 1;
    }

    /// The share of all occurrences that belongs to k-mers seen fewer than `count` times.
    pub fn share_below(&self, count: u32) -> f64 {
        self.occurrences(..count) as f64 / self.occurrences(..).max(1) as f64
    }

    /// The count at which the errors' slope ends, if one genome explains what lies beyond.
    pub fn cut(&self, k: u8) -> Option<u32> {
        let valley = (1..).find(|&count| self.kmers_at(count) <= self.kmers_at(count + 1))?;
        if valley == 1 {
            return Some(1);
        }
        let coverage = self.coverage()?;
        let max_dropped = 1.0 - libm::pow(1.0 - MAX_ERROR_RATE, k.into());
        // Too frequent for errors, which recur more as depth grows, and too rare for the genome.
        let strays = self.kmers((valley + 1).min(3 + coverage / 20)..=coverage / 3);
        let own = self.kmers(coverage / 3 + 1..);
        let is_one_genome = valley < coverage
            && self.share_below(valley) <= max_dropped
            && strays as f64 <= MAX_STRAY_SHARE * own as f64;
        is_one_genome.then_some(valley)
    }

    /// The median count over the occurrences of k-mers that recur.
    fn coverage(&self) -> Option<u32> {
        let (all, mut so_far) = (self.occurrences(2..), 0);
        self.within(2..).find_map(|(count, kmers)| {
            so_far += u64::from(count) * kmers;
            (2 * so_far > all).then_some(count)
        })
    }

    fn kmers_at(&self, count: u32) -> u64 {
        self.0.get(count as usize).copied().unwrap_or(0)
    }

    fn kmers(&self, counts: impl RangeBounds<u32>) -> u64 {
        self.within(counts).map(|(_, kmers)| kmers).sum()
    }

    fn occurrences(&self, counts: impl RangeBounds<u32>) -> u64 {
        self.within(counts).map(|(count, kmers)| u64::from(count) * kmers).sum()
    }

    fn within(&self, counts: impl RangeBounds<u32>) -> impl Iterator<Item = (u32, u64)> {
        (0..).zip(self.0.iter().copied()).filter(move |(count, _)| counts.contains(count))
    }
}
