//! How many k-mers were seen how often, and where that shows errors to end and a genome to begin.

use std::ops::RangeBounds;

/// Higher counts are taken as this, so that one k-mer such as poly-G cannot outweigh a genome.
const MAX_COUNT: u32 = 1 << 16;
/// If more is dropped than this error rate would spoil, the rest is other genomes at low depth.
const MAX_ERROR_RATE: f64 = 0.08;
/// The k-mers that a cut may put on the wrong side, as a share of those that it keeps. A quarter would
/// lower an ANI by 1, and the estimate of them is generous.
const MAX_DOUBTFUL_SHARE: f64 = 0.25;
/// With fewer k-mers that recur, chance shapes a spectrum: if its coverage is [`DEEP`], and if not.
const MIN_RECURRING: [u64; 2] = [500, 20_000];
const DEEP: u32 = 5;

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

    /// The count that parts the errors from the genome, if there is one.
    pub fn cut(&self, k: u8) -> Option<u32> {
        let valley = (1..).find(|&count| self.kmers_at(count) <= self.kmers_at(count + 1))?;
        if valley == 1 {
            return Some(1);
        }
        // Uneven coverage leaves no valley. Errors recur more as depth grows, but seldom this often.
        let coverage = self.coverage()?;
        let reach = 3 + coverage / 20;
        let max_dropped = 1.0 - libm::pow(1.0 - MAX_ERROR_RATE, k.into());
        let is_clear = |&cut: &u32| {
            // The k-mers on the wrong side are taken to be as many for each count as those at the cut. In a
            // valley, only half of those are the genome's.
            let doubtful =
                u64::from(if cut == valley { cut / 2 } else { cut }) * self.kmers_at(cut);
            cut < coverage
                && self.share_below(cut) <= max_dropped
                && doubtful as f64 <= MAX_DOUBTFUL_SHARE * self.kmers(cut..) as f64
        };
        if valley <= reach + 1 { valley..=valley } else { reach..=reach + 1 }.find(is_clear)
    }

    /// Whether it is plainly that of reads, and not of too few to tell, or of pieces that never overlap.
    pub fn is_telling(&self) -> bool {
        let is_shallow = self.coverage().is_none_or(|coverage| coverage < DEEP);
        self.kmers(2..) >= MIN_RECURRING[usize::from(is_shallow)]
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
