//! What chance puts into a *cell*: the range of hashes in one bucket that a look-up cannot tell apart.
//!
//! A cell's *width* is the base-2 logarithm of the keys in it. The sample's other k-mers fall into it by
//! Poisson's law, and it shows the highest count among them and the reference's own.

use super::sighting::PLACES;
use super::table::{KEY_BITS, Slot};

/// Cells are less wide than this.
pub const WIDTHS: usize = KEY_BITS as usize;
/// Cells that are fuller than this hold about a twentieth of what a reference can be told by.
const MAX_OCCUPIED: f64 = 0.95;

/// The numbers of k-mers with each count, and of their strands with each number of fragments.
#[derive(Clone, Default)]
pub struct Spectrum {
    by_count: Vec<u64>,
    by_fragments: [u64; PLACES + 1],
}

/// A sample's k-mers, as the background of any one reference.
pub struct Chance {
    /// The k-mers that a cell of one key is expected to hold.
    per_key: f64,
    /// The shares of the k-mers with each count or more, and of the strands likewise.
    count_tails: Vec<f64>,
    fragment_tails: Vec<f64>,
}

impl Spectrum {
    #[inline(always)]
    pub fn add(&mut self, slot: Slot) {
        let count = usize::from(slot.count());
        if count >= self.by_count.len() {
            self.by_count.resize(count + 1, 0);
        }
        self.by_count[count] += 1;
        slot.fragments().into_iter().for_each(|own| self.by_fragments[usize::from(own)] += 1);
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.by_count.resize(self.by_count.len().max(other.by_count.len()), 0);
        let own = self.by_fragments.iter_mut().chain(&mut self.by_count);
        own.zip(other.by_fragments.iter().chain(&other.by_count))
            .for_each(|(own, more)| *own += more);
        self
    }
}

impl Chance {
    /// For a table of this many buckets and halvings.
    pub fn new(spectrum: &Spectrum, buckets: usize, halvings: u32) -> Self {
        // Even in an empty table, a match is not infinitely strong evidence.
        let kmers = spectrum.by_count.iter().sum::<u64>().max(1) as f64;
        Self {
            per_key: kmers / (buckets as u64 * (1 << KEY_BITS >> halvings)) as f64,
            count_tails: tails(&spectrum.by_count),
            fragment_tails: tails(&spectrum.by_fragments),
        }
    }

    /// The share of the cells that are empty.
    pub fn empty(&self, width: u8) -> f64 {
        libm::exp(-self.kmers(width))
    }

    /// The share of the cells that are not.
    pub fn occupied(&self, width: u8) -> f64 {
        -libm::expm1(-self.kmers(width))
    }

    /// Whether so many are occupied that they say nothing.
    pub fn is_full(&self, width: u8) -> bool {
        self.occupied(width) > MAX_OCCUPIED
    }

    /// The share of the cells in which it puts a count under `count`.
    pub fn count_under(&self, width: u8, count: usize) -> f64 {
        libm::exp(-self.kmers(width) * self.count_tails.get(count).unwrap_or(&0.0))
    }

    /// The same for the fragments of one strand.
    pub fn fragments_under(&self, width: u8, fragments: usize) -> f64 {
        libm::exp(-self.kmers(width) * self.fragment_tails.get(fragments).unwrap_or(&0.0))
    }

    fn kmers(&self, width: u8) -> f64 {
        self.per_key * (1u64 << width) as f64
    }
}

fn tails(histogram: &[u64]) -> Vec<f64> {
    let all = histogram.iter().sum::<u64>();
    let tail = |left: &mut u64, &own: &u64| {
        *left -= own;
        Some((*left + own) as f64 / all.max(1) as f64)
    };
    histogram.iter().scan(all, tail).collect()
}
