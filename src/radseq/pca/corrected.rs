//! Depths on a scale on which every marker varies alike, as small whole numbers.
//!
//! Counts with a mean m vary by about m + m²/4, so each row is divided by the root of that. Library
//! size is taken out later, from the Gram matrix, which is why one pass is enough.
//! `split_bytes` in `kernels/radseq/gram.cu` makes the same numbers.

/// Rows with fewer carriers are mostly read errors, which grow with a library's size.
const MIN_CARRIERS: usize = 3;
/// The value of a deep row's mean.
const UNIT: f32 = 8.0;
/// So that a few very deep cells cannot make a component, and a value fits in a byte.
const MAX_VALUE: f32 = 127.0;

/// The carriers that a row needs, in a table of so many individuals.
pub fn min_carriers(individuals: usize) -> usize {
    MIN_CARRIERS.min(individuals)
}

/// The values of a row, unless too few individuals have it at `min_depth`.
#[inline(always)]
pub fn values(depths: &[u32], min_depth: u32) -> Option<impl Iterator<Item = f32>> {
    let carriers: u32 = depths.iter().map(|&depth| u32::from(depth >= min_depth)).sum();
    if (carriers as usize) < min_carriers(depths.len()) {
        return None;
    }
    let mean =
        depths.iter().map(|&depth| u64::from(depth)).sum::<u64>() as f32 / depths.len() as f32;
    let scale = UNIT / (mean * (mean + 4.0)).sqrt();
    Some(depths.iter().map(move |&depth| (depth as f32 * scale).min(MAX_VALUE).round_ties_even()))
}
