//! Finds the priority at which each individual has the reads that it is thinned to.

use std::num::NonZero;
use std::ops::RangeInclusive;

use anyhow::Result;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::merge::Merger;
use super::thin::{Thinning, priorities};

/// The last priority to keep lies further than this from where it is expected once in 10^15 times.
const STANDARD_ERRORS: f64 = 8.0;

/// Finds the cut-offs in one pass, by counting the priorities that are sure to be kept and listing
/// only those near where the cut-off has to be.
pub fn find(merger: &Merger, reads: &[u64], target: NonZero<u64>, seed: u64) -> Result<Thinning> {
    let seeds: Vec<_> =
        merger.names.iter().map(|name| xxh3_64_with_seed(name.as_bytes(), seed)).collect();
    let windows: Vec<_> = reads.iter().map(|&reads| window(target.get(), reads)).collect();
    let near: Vec<_> = reads.iter().map(|_| Mutex::new(Vec::new())).collect();
    let count_sure = |sure: &mut Vec<u64>, sequence: &[u8], counts: &[[u32; 2]]| {
        for (column, depth) in counts.iter().map(|&[column, depth]| (column as usize, depth)) {
            let Some(window) = &windows[column] else { continue };
            for priority in priorities(seeds[column], sequence, depth) {
                sure[column] += u64::from(priority < *window.start());
                if window.contains(&priority) {
                    near[column].lock().push(priority);
                }
            }
        }
    };
    let sure_by_range = merger.fold_ranges(|| vec![0; reads.len()], count_sure)?;

    let cutoff = |(column, near): (usize, Mutex<Vec<u64>>)| {
        let Some(window) = &windows[column] else { return u64::MAX };
        let mut near = near.into_inner();
        near.sort_unstable();
        let sure: u64 = sure_by_range.iter().map(|sure| sure[column]).sum();
        near.get(target.get().saturating_sub(sure + 1) as usize).copied().unwrap_or(*window.end())
    };
    Ok(Thinning { cutoffs: near.into_iter().enumerate().map(cutoff).collect(), seeds })
}

/// Where the priority of rank `target` lies among `reads`, unless all are kept.
fn window(target: u64, reads: u64) -> Option<RangeInclusive<u64>> {
    let margin = STANDARD_ERRORS * ((target as f64).sqrt() + STANDARD_ERRORS);
    // The cast saturates at both ends.
    let priority_at = |rank: f64| (rank / reads as f64 * u64::MAX as f64) as u64;
    (reads > target)
        .then(|| priority_at(target as f64 - margin)..=priority_at(target as f64 + margin))
}
