//! Registers sliced into bit planes, so that one logic instruction compares a bit of 512 buckets.
//!
//! A group is 32 buckets. Its planes are one word for the buckets that are empty, then one for
//! each low bit of the score. They run `[block of 16 sketches][group][plane][sketch]`, so that each
//! lane of a vector belongs to one sketch and counts never have to cross lanes.

use std::array;

use bytemuck::Zeroable;
use rayon::prelude::*;

/// The sketches in a block.
pub const LANES: usize = 16;

/// One plane of a block.
#[repr(C, align(64))]
#[derive(Clone, Copy, Zeroable)]
pub struct Plane(pub [u32; LANES]);

/// How many low bits of the scores are compared to rule pairs out: enough that unrelated sketches
/// agree by chance in no more than half a bucket, on average.
pub fn filter_bits(buckets: usize) -> usize {
    (buckets.ilog2() as usize + 1).min(16)
}

pub struct Planes {
    planes: Vec<Plane>,
    block_len: usize,
}

impl Planes {
    pub fn of(rows: &[u16], buckets: usize) -> Self {
        let mut all = Self::zeroed(rows, buckets);
        let blocks = rows.chunks(LANES * buckets).zip(all.planes.chunks_mut(all.block_len));
        blocks.for_each(|(rows, planes)| slice_block(rows, buckets, planes));
        all
    }

    /// The same, on all threads.
    pub fn of_many(rows: &[u16], buckets: usize) -> Self {
        let mut all = Self::zeroed(rows, buckets);
        let blocks = rows.par_chunks(LANES * buckets).zip(all.planes.par_chunks_mut(all.block_len));
        blocks.for_each(|(rows, planes)| slice_block(rows, buckets, planes));
        all
    }

    pub fn block(&self, index: usize) -> &[Plane] {
        &self.planes[index * self.block_len..][..self.block_len]
    }

    fn zeroed(rows: &[u16], buckets: usize) -> Self {
        let block_len = buckets / 32 * (1 + filter_bits(buckets));
        Self {
            planes: bytemuck::zeroed_vec(rows.len().div_ceil(LANES * buckets) * block_len),
            block_len,
        }
    }
}

fn slice_block(rows: &[u16], buckets: usize, planes: &mut [Plane]) {
    for (group, planes) in planes.chunks_mut(1 + filter_bits(buckets)).enumerate() {
        // The order of buckets within a word is free, so two are moved at a time.
        let mut words = [[0; LANES]; 16];
        for (lane, row) in rows.chunks(buckets).enumerate() {
            for (word, &[low, high]) in words.iter_mut().zip(row[32 * group..][..32].as_chunks().0)
            {
                word[lane] = u32::from(low) | u32::from(high) << 16;
            }
        }
        transpose(&mut words);
        planes[0] =
            Plane(array::from_fn(|lane| !words.iter().fold(0, |filled, word| filled | word[lane])));
        for (plane, word) in planes[1..].iter_mut().zip(words) {
            *plane = Plane(word);
        }
    }
}

/// In each half of each lane, makes bit `j` of word `i` bit `i` of word `j`.
fn transpose(words: &mut [[u32; LANES]; 16]) {
    for (distance, mask) in [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
    {
        for run in words.chunks_exact_mut(2 * distance) {
            let (lower, upper) = run.split_at_mut(distance);
            for (a, b) in lower.as_flattened_mut().iter_mut().zip(upper.as_flattened_mut()) {
                let swapped = (*a >> distance ^ *b) & mask;
                (*a, *b) = (*a ^ swapped << distance, *b ^ swapped);
            }
        }
    }
}
