//! Westfall and Young's single-step minimum p, in the same pass as the test itself.
//!
//! Each relabelling of the individuals keeps the smallest p that any marker has under it. A
//! marker's corrected p is the share of relabellings that do as well. The work is in *surprise*,
//! the bits of -ln p as the host has it: both back ends only look those up and compare them.

mod cpu;
mod cuda;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Evaluator;
use super::plain::TIE_SLACK;
use crate::UsageError;

pub use cpu::CpuRelabeller;
pub use cuda::{CudaRelabeller, DeviceRelabellings};

/// The labels of this many take 2.5 GB for the widest table.
const MAX_RELABELLINGS: usize = 1_000_000;

/// For each byte of a table and each relabelling. Cores differ from half of this to half as much again.
const CORE_SECONDS_PER_BYTE: f64 = 3e-13;

pub struct Relabellings {
    count: usize,
    words: usize,
    /// The members of the first group, by word of columns and then by relabelling.
    labels: Vec<u32>,
    /// Each relabelling's best surprise so far.
    highest: Mutex<Vec<u64>>,
}

impl Relabellings {
    /// About what one core takes over a table of this size.
    pub fn core_seconds(&self, table_bytes: u64) -> f64 {
        table_bytes as f64 * self.count as f64 * CORE_SECONDS_PER_BYTE
    }

    /// Shuffles the sides of the compared columns within each of their strata.
    pub fn new(
        side_of: &[Option<usize>],
        stratum_of: &[Option<usize>],
        count: usize,
        seed: u64,
    ) -> Result<Self> {
        ensure!(
            count <= MAX_RELABELLINGS,
            UsageError(format!("--permutations is limited to {MAX_RELABELLINGS}"))
        );
        let mut columns: Vec<_> =
            (0..side_of.len()).filter(|&column| side_of[column].is_some()).collect();
        columns.sort_by_key(|&column| stratum_of[column]);
        let words = side_of.len().div_ceil(32);
        let (mut labels, mut draws) = (vec![0; words * count], 0u64);
        for stratum in columns.chunk_by_mut(|&a, &b| stratum_of[a] == stratum_of[b]) {
            let first_group = stratum.iter().filter(|&&column| side_of[column] == Some(0)).count();
            for relabelling in 0..count {
                // Fisher and Yates's shuffle, as far as the first group reaches.
                for place in 0..first_group {
                    draws += 1;
                    let draw = xxh3_64_with_seed(&draws.to_le_bytes(), seed);
                    stratum.swap(place, place + (draw % (stratum.len() - place) as u64) as usize);
                    labels[stratum[place] / 32 * count + relabelling] |= 1 << (stratum[place] % 32);
                }
            }
        }
        Ok(Self { count, words, labels, highest: Mutex::new(vec![0; count]) })
    }

    /// The ln p under which a marker is significant at `level`, for the rows so far. It only falls.
    pub fn ln_cutoff(&self, level: f64) -> f64 {
        let mut highest = self.highest.lock().clone();
        // A marker that this many relabellings match or beat is no longer significant.
        let too_many = (0..self.count)
            .find(|&better| corrected(better, self.count) >= level)
            .unwrap_or(self.count);
        -f64::from_bits(*highest.select_nth_unstable(self.count - too_many.max(1)).1)
    }

    /// The distribution of the minimum p, once every row has been seen.
    pub fn null(&self) -> Null {
        let mut highest = self.highest.lock().clone();
        highest.sort_unstable();
        Null(highest)
    }

    #[cfg(test)]
    pub fn is_first(&self, relabelling: usize, column: usize) -> bool {
        self.labels[column / 32 * self.count + relabelling] >> (column % 32) & 1 == 1
    }

    /// A marker that cannot be more surprising than this changes nothing.
    fn lowest_so_far(&self) -> u64 {
        self.highest.lock().iter().copied().min().unwrap_or(0)
    }

    fn raise(&self, surprises: &[u64]) {
        for (highest, &surprise) in self.highest.lock().iter_mut().zip(surprises) {
            *highest = surprise.max(*highest);
        }
    }
}

/// Each relabelling's best surprise, ascending.
pub struct Null(Vec<u64>);

impl Null {
    /// The corrected p-value. The true labels count as one more relabelling, and ties count against.
    pub fn corrected(&self, ln_p: f64) -> f64 {
        let worse = self.0.partition_point(|&highest| highest < surprise(ln_p + TIE_SLACK));
        corrected(self.0.len() - worse, self.0.len())
    }
}

/// The corrected p-value of a marker that `better` relabellings match or beat.
pub fn corrected(better: usize, count: usize) -> f64 {
    (better + 1) as f64 / (count + 1) as f64
}

fn surprise(ln_p: f64) -> u64 {
    if ln_p < 0.0 { (-ln_p).to_bits() } else { 0 }
}

/// The most that a marker in `k` individuals can surprise.
fn best_surprise(evaluator: &Evaluator, k: u32) -> u64 {
    surprise(evaluator.min_ln_p(k))
}
