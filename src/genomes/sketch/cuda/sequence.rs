//! Packed sequence on the device, and its division among blocks of threads.

use std::ops::Range;

use crate::engine::gpu::DeviceBuffer;
use crate::genomes::sketch::Settings;
use crate::reads::blacklist::BlacklistView;

/// `THREADS` in the kernel.
pub const THREADS: u32 = 256;
/// Enough that clearing and merging a block's registers is a small part of its work.
const TILE_WORDS: usize = 1024;

/// A batch's letters on the device, and how they are hashed.
pub struct DeviceSequence {
    pub codes: DeviceBuffer<u64>,
    pub breaks: DeviceBuffer<u32>,
    pub settings: Settings,
    pub blacklist: BlacklistView,
}

/// The first and the end word of each block's share of `words`.
pub fn tiles_of(words: &Range<usize>) -> impl Iterator<Item = [u32; 2]> {
    let tile = |first: usize| [first as u32, words.end.min(first + TILE_WORDS) as u32];
    words.clone().step_by(TILE_WORDS).map(tile)
}
