//! One of the 4,096 parts of a set: its keys, less the bits that their place implies.
//!
//! A *key* is a k-mer at the top of 64 bits, times an odd number. Its top 12 bits choose the slice,
//! the next few a bucket, and only the remainder is stored. A slice is the offset of each bucket
//! and of the last one's end, as `u32`, and then the buckets. A bucket starts on a byte, and holds
//! its remainders in ascending order with no bits between them.

use crate::engine::simd::prefetch;

pub const SLICE_BITS: u32 = 12;
pub const SLICES: usize = 1 << SLICE_BITS;
/// What has to follow the last slice, since remainders are read in whole words.
pub const PADDING: [u8; 16] = [0; _];

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const INVERSE: u64 = 0xf1de_83e1_9937_733d;
/// Buckets have this many keys on average, and under twice as many: about a cache line.
const KEYS_PER_BUCKET: usize = 10;

#[inline(always)]
pub fn key_of(kmer: u64, k: u8) -> u64 {
    kmer.wrapping_mul(MULTIPLIER << (64 - 2 * k))
}

pub fn kmer_of(key: u64, k: u8) -> u64 {
    key.wrapping_mul(INVERSE) >> (64 - 2 * k)
}

#[inline(always)]
pub fn slice_of(key: u64) -> usize {
    (key >> (64 - SLICE_BITS)) as usize
}

/// How a slice divides a key's bits.
#[derive(Clone, Copy)]
pub struct Widths {
    pub bucket_bits: u32,
    remainder_bits: u32,
}

/// A slice's bytes, and whatever follows them.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub bytes: &'a [u8],
    pub widths: Widths,
}

/// The remainders that share a bucket.
#[derive(Clone, Copy, Default)]
pub struct Bucket<'a> {
    bytes: &'a [u8],
    len: u32,
    remainder_bits: u32,
}

impl Widths {
    #[inline(always)]
    pub fn new(k: u8, bucket_bits: u32) -> Self {
        // With a byte or more, a bucket's length in bytes tells how many it holds.
        let remainder_bits = (2 * u32::from(k)).saturating_sub(SLICE_BITS + bucket_bits).max(8);
        Self { bucket_bits, remainder_bits }
    }

    #[inline(always)]
    fn bucket(self, key: u64) -> usize {
        (key << SLICE_BITS >> 1 >> (63 - self.bucket_bits)) as usize
    }

    #[inline(always)]
    pub fn remainder(self, key: u64) -> u64 {
        key << (SLICE_BITS + self.bucket_bits) >> (64 - self.remainder_bits)
    }
}

/// Replaces `bytes` with the slice of these keys, which ascend.
pub fn encode(keys: &[u64], k: u8, bytes: &mut Vec<u8>) -> Widths {
    let widths = Widths::new(k, (keys.len() / KEYS_PER_BUCKET).max(1).ilog2());
    let buckets = 1 << widths.bucket_bits;
    let mut end = 4 * (buckets + 1);
    refill(bytes, end + buckets + keys.len() * widths.remainder_bits as usize / 8 + 16);
    let mut keys = keys.iter().peekable();
    for bucket in 0..=buckets {
        bytes[4 * bucket..][..4].copy_from_slice(&(end as u32).to_le_bytes());
        let (mut pending, mut pending_bits) = (0, 0);
        while let Some(&key) = keys.next_if(|&&key| widths.bucket(key) == bucket) {
            pending |= widths.remainder(key) << pending_bits;
            pending_bits += widths.remainder_bits;
            bytes[end..end + 8].copy_from_slice(&pending.to_le_bytes());
            end += pending_bits as usize / 8;
            (pending, pending_bits) = (pending >> (pending_bits & !7), pending_bits & 7);
        }
        end += usize::from(pending_bits > 0);
    }
    bytes.truncate(end.next_multiple_of(8));
    widths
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
    /// Asks for the memory that [`bucket_of`](Self::bucket_of) will read.
    #[inline(always)]
    pub fn prefetch(self, key: u64) {
        prefetch(self.bytes.as_ptr().wrapping_add(4 * self.widths.bucket(key)));
    }

    /// The bucket that would hold `key`. Its memory is asked for.
    #[inline(always)]
    pub fn bucket_of(self, key: u64) -> Bucket<'a> {
        let bucket = self.bucket(self.widths.bucket(key));
        prefetch(bucket.bytes.as_ptr());
        prefetch(bucket.bytes.as_ptr().wrapping_add(64));
        bucket
    }

    /// The keys of slice number `index`.
    pub fn keys(self, index: usize) -> impl Iterator<Item = u64> {
        let Widths { bucket_bits, remainder_bits } = self.widths;
        let implied_bits = SLICE_BITS + bucket_bits;
        (0..1 << bucket_bits).flat_map(move |number| {
            let bucket = self.bucket(number);
            let implied = ((index << bucket_bits | number) as u64) << (64 - implied_bits);
            (0..bucket.len)
                .map(move |at| implied | bucket.get(at) << (64 - remainder_bits) >> implied_bits)
        })
    }

    /// Whether every bucket lies within the first `len` bytes, which is all that lookups rely on.
    pub fn fits(self, len: usize) -> bool {
        let starts = self.bytes[..len].as_chunks().0.get(..=1 << self.widths.bucket_bits);
        starts.is_some_and(|starts| {
            let starts = starts.iter().map(|&start| u32::from_le_bytes(start) as usize);
            len < 1 << 28 && starts.chain([len]).is_sorted()
        })
    }

    #[inline(always)]
    fn bucket(self, number: usize) -> Bucket<'a> {
        let [start, end] = bytemuck::pod_read_unaligned::<[u32; 2]>(&self.bytes[4 * number..][..8]);
        let remainder_bits = self.widths.remainder_bits;
        Bucket {
            bytes: &self.bytes[start as usize..],
            len: 8 * (end - start) / remainder_bits,
            remainder_bits,
        }
    }
}

impl Bucket<'_> {
    #[inline(always)]
    pub fn contains(self, remainder: u64) -> bool {
        let (mut low, mut len) = (0, self.len);
        while len > 1 {
            let middle = low + len / 2;
            low = std::hint::select_unpredictable(self.get(middle) <= remainder, middle, low);
            len -= len / 2;
        }
        (len > 0) & (self.get(low) == remainder)
    }

    #[inline(always)]
    fn get(self, index: u32) -> u64 {
        let bit = (index * self.remainder_bits) as usize;
        let word = bytemuck::pod_read_unaligned::<u64>(&self.bytes[bit / 8..][..8]);
        word >> (bit % 8) & ((1 << self.remainder_bits) - 1)
    }
}
