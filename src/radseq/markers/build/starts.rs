//! Whether reads start at cut sites, as those of RAD-seq do.

use anyhow::{Result, ensure};

use super::runs::Count;

/// Fewer reads than this can all be distinct in any library.
const MIN_READS: u64 = 1000;
/// Overlapping mates and duplicates give any library sequences with two reads.
const STACK_READS: u64 = 3;
const MIN_STACKED_SHARE: f64 = 0.1;
/// The share of the commonest first three bases. Without a cut site it is under a tenth.
const MIN_SITE_SHARE: f64 = 0.2;

pub struct Starts {
    by_first_bases: [u64; 64],
    /// The reads whose sequence has [`STACK_READS`].
    stacked: u64,
}

impl Default for Starts {
    fn default() -> Self {
        Self { by_first_bases: [0; _], stacked: 0 }
    }
}

impl Starts {
    pub fn add(&mut self, sequence: &[u8], counts: &[Count]) {
        let reads = counts.iter().map(|&[_, depth]| u64::from(depth)).sum();
        let bases = sequence.iter().take(3).fold(0, |bases, letter| bases << 2 | letter >> 1 & 3);
        self.by_first_bases[usize::from(bases)] += reads;
        self.stacked += if reads >= STACK_READS { reads } else { 0 };
    }

    pub fn merge(&mut self, other: &Self) {
        self.by_first_bases
            .iter_mut()
            .zip(other.by_first_bases)
            .for_each(|(sum, reads)| *sum += reads);
        self.stacked += other.stacked;
    }

    /// Fails unless the reads form stacks or, as in a shallow library, at least begin alike.
    pub fn ensure_cut_sites(&self) -> Result<()> {
        let reads: u64 = self.by_first_bases.iter().sum();
        let share = |part: u64| part as f64 / reads as f64;
        let has_site = self.by_first_bases.iter().any(|&alike| share(alike) >= MIN_SITE_SHARE);
        ensure!(
            reads < MIN_READS || has_site || share(self.stacked) >= MIN_STACKED_SHARE,
            "these do not look like RAD-seq reads: they begin with no common cut site, and only {:.1}% \
             share their sequence with two others. Shotgun reads, sheared mates and reads that still \
             have a random tag in front give no markers; --classic counts them all the same",
            100.0 * share(self.stacked)
        );
        Ok(())
    }
}
