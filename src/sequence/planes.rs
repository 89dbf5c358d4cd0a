//! Both strands of a genome as bit planes, in which one XOR compares 32 bases.
//!
//! `kernels/sequence/planes.cuh` is the same on the GPU.

use std::marker::PhantomData;
use std::ops::Range;

use crate::engine::simd::prefetch;

/// The words that are compared at a time: one vector of AVX-512.
pub const BLOCK_WORDS: usize = 16;
/// Zeros after the last base, so that a block can start anywhere.
const SPARE_WORDS: usize = BLOCK_WORDS + 2;

/// The low and the high bits of 32 codes, the first lowest.
pub type Word = [u32; 2];

/// [`BLOCK_WORDS`] words that start `shift` bases into these.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub planes: [&'a [u32; BLOCK_WORDS + 1]; 2],
    pub shift: u32,
}

/// One strand, from its own start.
#[derive(Default)]
pub struct Strand {
    pub planes: [Vec<u32>; 2],
    /// 0, and then the end of each stretch.
    bounds: Vec<u32>,
}

/// The forward strand, and its reverse complement.
#[derive(Default)]
pub struct Strands(pub [Strand; 2]);

impl Strands {
    /// Becomes the genome with these two-bit `codes`, whose stretches have these `ends`.
    #[inline(always)]
    pub fn set(&mut self, codes: &[u64], ends: &[u32]) {
        let (len, words) = (ends.last().copied().unwrap_or(0), codes.len());
        let [forward, reverse] = &mut self.0;
        forward.bounds.clear();
        forward.bounds.push(0);
        forward.bounds.extend(ends);
        reverse.bounds.clear();
        reverse.bounds.extend(forward.bounds.iter().rev().map(|bound| len - bound));

        let unused = len.next_multiple_of(32) - len;
        for bit in 0..2 {
            let (own, other) = (&mut forward.planes[bit], &mut reverse.planes[bit]);
            for plane in [&mut *own, &mut *other] {
                plane.resize(words + SPARE_WORDS, 0);
                plane[words..].fill(0);
            }
            let Some(last) = words.checked_sub(1) else { continue };
            for (word, &codes) in own.iter_mut().zip(codes) {
                *word = even_bits(codes >> bit);
            }
            own[last] &= u32::MAX >> unused;

            // The complement flips the high bit.
            let flip = if bit == 1 { u32::MAX } else { 0 };
            for ((word, &high), &low) in other[..last].iter_mut().rev().zip(&own[1..]).zip(&own[..])
            {
                *word = (high << unused | low >> 1 >> (31 - unused)).reverse_bits() ^ flip;
            }
            other[last] = (own[0] ^ flip).reverse_bits() >> unused;
        }
    }
}

impl Strand {
    /// The number of bases.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.bounds.last().copied().unwrap_or(0)
    }

    /// The stretch that has this base.
    #[inline(always)]
    pub fn stretch_at(&self, place: u32) -> Range<u32> {
        let index = self.bounds.partition_point(|&bound| bound <= place);
        self.bounds[index - 1]..self.bounds[index]
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let (len, [low, high]) = (self.len(), &self.planes);
        assert!(low.len().min(high.len()) >= len as usize / 32 + SPARE_WORDS);
        View { planes: [low.as_ptr(), high.as_ptr()], len, strand: PhantomData }
    }
}

/// Reads a strand from any place. A place past the end is moved to the end, which costs a fraction of
/// what checking each slice would.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// Each has [`SPARE_WORDS`] words from that of base `len` on.
    planes: [*const u32; 2],
    len: u32,
    strand: PhantomData<&'a Strand>,
}

impl<'a> View<'a> {
    /// The 32 bases from `place` on, and a word that has at least the next 24.
    #[inline(always)]
    pub fn words(self, place: u32) -> [Word; 2] {
        let byte = place.min(self.len) as usize / 8;
        // SAFETY: the eight bytes end within two words after that of base `len`.
        let read =
            |plane: *const u32| unsafe { plane.byte_add(byte).cast::<u64>().read_unaligned() };
        let (low, high) =
            (read(self.planes[0]) >> (place % 8), read(self.planes[1]) >> (place % 8));
        [[low as u32, high as u32], [(low >> 32) as u32, (high >> 32) as u32]]
    }

    /// The block of bases from `place` on.
    #[inline(always)]
    pub fn block(self, place: u32) -> Block<'a> {
        let word = place.min(self.len) as usize / 32;
        // SAFETY: a block has fewer than `SPARE_WORDS` words, and the strand is borrowed for as long.
        let words = |plane: *const u32| unsafe { &*plane.add(word).cast() };
        Block { planes: [words(self.planes[0]), words(self.planes[1])], shift: place % 32 }
    }

    /// Asks for so many cache lines of each plane, of 512 bases each, from `place` on.
    #[inline(always)]
    pub fn prefetch(self, place: u32, lines: usize) {
        for line in 0..lines {
            for plane in self.planes {
                prefetch(plane.wrapping_add(place as usize / 32 + 16 * line));
            }
        }
    }
}

impl Block<'_> {
    /// Asks for the block that is so many further on.
    #[inline(always)]
    pub fn prefetch(self, blocks: usize) {
        for plane in self.planes {
            prefetch(plane.as_ptr().wrapping_add(BLOCK_WORDS * blocks));
        }
    }
}

/// A bit for each base in which two words differ.
#[inline(always)]
pub fn mismatches(a: Word, b: Word) -> u32 {
    (a[0] ^ b[0]) | (a[1] ^ b[1])
}

/// The 32 bits that start `shift` bits, under 32, into `low`.
#[inline(always)]
pub fn funnel(low: u32, high: u32, shift: u32) -> u32 {
    low >> shift | high << 1 << (31 - shift)
}

/// The low bit of each letter of a word.
#[inline(always)]
pub fn even_bits(x: u64) -> u32 {
    let x = x & 0x5555_5555_5555_5555;
    let x = (x | x >> 1) & 0x3333_3333_3333_3333;
    let x = (x | x >> 2) & 0x0f0f_0f0f_0f0f_0f0f;
    let x = (x | x >> 4) & 0x00ff_00ff_00ff_00ff;
    let x = (x | x >> 8) & 0x0000_ffff_0000_ffff;
    (x | x >> 16) as u32
}
