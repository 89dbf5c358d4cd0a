//! Reads the k-mers of a `.kbl` file of version 1, from which a set is built anew.
//!
//! It has the remainders of keys, in buckets within slices. `docs/formats.md` has the layout.

use anyhow::Result;

use crate::io::container::Container;

const SLICE_BITS: u32 = 12;
const INVERSE: u64 = 0xf1de_83e1_9937_733d;
/// Remainders are read in whole words.
const PADDING_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Tables<'a> {
    k: u32,
    slices: &'a [u8],
    /// Where each slice starts, above the 8 bits that hold its bucket bits; and where the last ends.
    places: &'a [u64],
}

impl<'a> Tables<'a> {
    pub fn of(file: &'a Container, k: u8) -> Result<Self> {
        Ok(Self { k: k.into(), slices: file.section(0)?, places: file.section(1)? })
    }

    /// Whether every bucket lies within its slice.
    pub fn fit(self) -> bool {
        let has_room = |index: usize| {
            let len = self.start(index + 1) - self.start(index);
            self.offsets(index).is_some_and(|offsets| offsets.chain([len]).is_sorted())
        };
        self.places.len() == (1 << SLICE_BITS) + 1
            && self.places.is_sorted()
            && self.start(1 << SLICE_BITS) + PADDING_BYTES == self.slices.len()
            && (0..1 << SLICE_BITS).all(|index| self.bucket_bits(index) < 32 && has_room(index))
    }

    pub fn kmers_of(self, index: usize) -> impl Iterator<Item = u64> {
        let (bucket_bits, offsets) =
            (self.bucket_bits(index), self.offsets(index).expect("they fit"));
        let implied_bits = SLICE_BITS + bucket_bits;
        let width = (2 * self.k).saturating_sub(implied_bits).max(8) as usize;
        offsets.clone().zip(offsets.skip(1)).enumerate().flat_map(move |(bucket, (start, end))| {
            let bytes = &self.slices[self.start(index) + start..];
            let implied = ((index << bucket_bits | bucket) as u64) << (64 - implied_bits);
            (0..8 * (end - start) / width).map(move |at| {
                let word = bytemuck::pod_read_unaligned::<u64>(&bytes[at * width / 8..][..8]);
                let key = implied | word >> (at * width % 8) << (64 - width) >> implied_bits;
                key.wrapping_mul(INVERSE) >> (64 - 2 * self.k)
            })
        })
    }

    /// Of each bucket of a slice, and of the last one's end.
    fn offsets(self, index: usize) -> Option<impl Iterator<Item = usize> + Clone> {
        let bytes = &self.slices[self.start(index)..self.start(index + 1)];
        let offsets = bytes.as_chunks().0.get(..=1 << self.bucket_bits(index))?;
        Some(offsets.iter().map(|&offset| u32::from_le_bytes(offset) as usize))
    }

    fn start(self, index: usize) -> usize {
        (self.places[index] >> 8) as usize
    }

    fn bucket_bits(self, index: usize) -> u32 {
        u32::from(self.places[index] as u8)
    }
}
