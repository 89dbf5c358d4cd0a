//! One of the 4,096 parts of a set: a hash table of pieces. `docs/formats.md` has the layout.
//!
//! The top 12 bits of a key choose the slice, and the next few a bucket. A bucket's word in the
//! directory also has a small Bloom filter, so most keys that are not listed cost one look at memory.

use std::ops::Range;

use super::piece::{Flank, Piece};
use super::scheme::{KEY_BITS, Scheme};
use crate::engine::simd::prefetch;

pub const SLICE_BITS: u32 = 12;
pub const SLICES: usize = 1 << SLICE_BITS;

/// The bits of a key within its slice, and the lowest of those, which a record has room for.
const OWN_BITS: u32 = KEY_BITS - SLICE_BITS;
const TAG_BITS: u32 = 17;
/// Where a record has whether it is scattered. The flanks are below that, and the tag above.
const SCATTERED_AT: u32 = 2 * Flank::BITS;
/// The records of a slice of a list of about 700 million k-mers, from which size matters more than speed.
const MANY_RECORDS: usize = 1 << 15;

/// A piece as it is filed. One without flanks says that those of its key are scattered.
#[derive(Clone, Copy, Default)]
pub struct Record {
    pub piece: Piece,
    pub is_scattered: bool,
}

#[derive(Clone, Copy)]
pub struct Slice<'a> {
    /// A word for each bucket, whose number is a power of two, and one for the end of the last.
    pub directory: &'a [u64],
    pub records: &'a [u64],
}

#[inline(always)]
pub fn slice_of(key: u64) -> usize {
    (key >> OWN_BITS) as usize % SLICES
}

impl Record {
    /// What stands for the pieces of `key`, once those are scattered.
    pub fn signpost(key: u64) -> Self {
        Self { piece: Piece { key, ..Piece::default() }, is_scattered: false }
    }

    #[inline(always)]
    fn word(self) -> u64 {
        let Piece { key, left, right } = self.piece;
        (key << 1 | u64::from(self.is_scattered)) << SCATTERED_AT
            | u64::from(right.0) << Flank::BITS
            | u64::from(left.0)
    }

    #[inline(always)]
    fn of_word(key: u64, word: u64) -> Self {
        let flank = |shift: u32| Flank((word >> shift) as u32 & ((1 << Flank::BITS) - 1));
        Self {
            piece: Piece { key, left: flank(0), right: flank(Flank::BITS) },
            is_scattered: word >> SCATTERED_AT & 1 == 1,
        }
    }
}

/// Replaces the two parts of a slice with those for these `records`.
#[inline(always)]
pub fn encode(records: &[Record], directory: &mut Vec<u64>, words: &mut Vec<u64>) {
    let buckets = buckets_for(records.len());
    refill(directory, buckets + 1);
    refill(words, record_words(buckets, records.len()));
    let (stored, middles) = words.split_at_mut(records.len());
    let middles: &mut [u16] = bytemuck::cast_slice_mut(middles);
    for record in records {
        let entry = &mut directory[bucket_of(record.piece.key, buckets)];
        *entry = (*entry + 1) | filter_bits(record.piece.key);
    }
    let mut end = 0;
    for entry in directory.iter_mut() {
        (*entry, end) = (*entry + end, end + u64::from(*entry as u32));
    }
    // Each bucket fills from its end, which leaves its start.
    for record in records.iter().rev() {
        let entry = &mut directory[bucket_of(record.piece.key, buckets)];
        *entry -= 1;
        stored[*entry as u32 as usize] = record.word();
        if has_middles(buckets) {
            middles[*entry as u32 as usize] = middle(record.piece.key);
        }
    }
}

/// A fuller bucket takes less room, but its Bloom filter lets more keys through to the records.
#[inline(always)]
fn buckets_for(records: usize) -> usize {
    let least_per_bucket = if records < MANY_RECORDS { 2 } else { 3 };
    1 << (records / least_per_bucket).max(1).ilog2()
}

/// Makes `buffer` this many zeros. The room to spare saves growing it again for a like length, which
/// would leave holes in the heap.
pub fn refill<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) {
    buffer.clear();
    if buffer.capacity() < len {
        buffer.reserve_exact(len + len / 8);
    }
    buffer.resize(len, T::default());
}

impl<'a> Slice<'a> {
    /// The word of the directory for the bucket of `key`.
    #[inline(always)]
    fn entry(self, key: u64) -> &'a u64 {
        &self.directory[bucket_of(key, self.buckets())]
    }

    /// The records that could have `key`. Their memory is asked for.
    #[inline(always)]
    pub fn candidates(self, key: u64) -> Range<usize> {
        if !may_hold(*self.entry(key), key) {
            return 0..0;
        }
        let records = self.records_of(bucket_of(key, self.buckets()));
        for index in [records.start, records.end.saturating_sub(1)] {
            prefetch(self.records.as_ptr().wrapping_add(index));
        }
        self.middles().inspect(|middles| prefetch(middles.as_ptr().wrapping_add(records.start)));
        records
    }

    /// The windows of `wanted` that its `candidates` have, or none if its key's pieces are scattered.
    #[inline(always)]
    pub fn search(self, scheme: Scheme, wanted: Record, candidates: Range<usize>) -> Option<u16> {
        let (tag, key, mut listed) = (wanted.word() >> SCATTERED_AT, wanted.piece.key, 0);
        for (index, &word) in candidates.clone().zip(&self.records[candidates]) {
            if word >> SCATTERED_AT == tag
                && self.middles().is_none_or(|middles| middles[index] == middle(key))
            {
                let piece = Record::of_word(key, word).piece;
                if piece.left == Flank::default() {
                    return None;
                }
                listed |= piece.shared(scheme, wanted.piece);
            }
        }
        Some(listed & wanted.piece.windows(scheme))
    }

    /// The pieces of slice number `index`, each under its minimizer's key.
    pub fn pieces(self, scheme: Scheme, index: usize) -> impl Iterator<Item = Piece> {
        let filed = (0..self.buckets())
            .flat_map(move |bucket| self.records_of(bucket).map(move |at| (bucket, at)));
        let piece = move |(bucket, at): (usize, usize)| {
            let (word, middle) =
                (self.records[at], u64::from(self.middles().map_or(0, |middles| middles[at])));
            let top =
                ((index * self.buckets() + bucket) as u64) << (OWN_BITS - self.buckets().ilog2());
            let record =
                Record::of_word(top | middle << TAG_BITS | word >> (SCATTERED_AT + 1), word);
            if record.is_scattered { record.piece.scattered(scheme) } else { record.piece }
        };
        filed
            .map(piece)
            .filter(move |piece| piece.left != Flank::default() && piece.windows(scheme) != 0)
    }

    /// Whether every bucket is among its records, which is all that lookups rely on.
    pub fn fits(self) -> bool {
        let Some((&end, buckets)) = self.directory.split_last() else { return false };
        buckets.len().is_power_of_two()
            && buckets.len() <= 1 << OWN_BITS
            && record_words(buckets.len(), end as u32 as usize) == self.records.len()
            && self.directory.is_sorted_by_key(|&entry| entry as u32)
    }

    #[inline(always)]
    fn buckets(self) -> usize {
        self.directory.len() - 1
    }

    #[inline(always)]
    fn records_of(self, bucket: usize) -> Range<usize> {
        self.directory[bucket] as u32 as usize..self.directory[bucket + 1] as u32 as usize
    }

    #[inline(always)]
    fn middles(self) -> Option<&'a [u16]> {
        // They take a fifth of the words, rounded up.
        has_middles(self.buckets())
            .then(|| bytemuck::cast_slice(&self.records[self.records.len() * 4 / 5..]))
    }
}

#[inline(always)]
pub fn bucket_of(key: u64, buckets: usize) -> usize {
    (key as usize % (1 << OWN_BITS) * buckets) >> OWN_BITS
}

/// Whether these are too few to imply all of a key's bits above its tag. The records are then followed by those bits.
#[inline(always)]
fn has_middles(buckets: usize) -> bool {
    buckets < 1 << (OWN_BITS - TAG_BITS)
}

fn record_words(buckets: usize, records: usize) -> usize {
    records + if has_middles(buckets) { records.div_ceil(4) } else { 0 }
}

/// Whether the bucket with this `entry` could have `key`.
#[inline(always)]
pub fn may_hold(entry: u64, key: u64) -> bool {
    filter_bits(key) & !entry == 0
}

#[inline(always)]
fn middle(key: u64) -> u16 {
    ((key % (1 << OWN_BITS)) >> TAG_BITS) as u16
}

/// Three bits of the upper half of a bucket's word.
#[inline(always)]
fn filter_bits(key: u64) -> u64 {
    let hash = key.wrapping_mul(0x94d0_49bb_1331_11eb);
    u64::from(1u32 << (hash >> 59) | 1 << (hash >> 54 & 31) | 1 << (hash >> 49 & 31)) << 32
}
