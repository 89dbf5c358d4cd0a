//! The presence map: one look at memory rules out eight windows.
//!
//! Eight consecutive windows of 31 letters share the 24 letters in their middle, which is their
//! *anchor*. The map is a Bloom filter of every 24-mer of every listed k-mer. If an anchor is not in
//! it, none of its windows is listed. A genome has about as many 24-mers as 31-mers, so the map is
//! no larger than one of the k-mers themselves.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::simd::prefetch;
use crate::sequence::windows::{Column, STEP_WORDS, Step, kmer_at};

/// A shorter anchor would be in a human genome by chance too often.
const MIN_ANCHOR_LETTERS: u8 = 18;
const MAX_STRIDE: u8 = 8;

/// How a map is laid out.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The windows that share an anchor: a power of two.
    pub stride: u8,
    pub anchor_letters: u8,
    /// Under 2^32. An anchor has four bits in one of them.
    pub words: u64,
}

impl Shape {
    pub fn new(k: u8, words: u64) -> Self {
        let most = (k.saturating_sub(MIN_ANCHOR_LETTERS) + 1).min(MAX_STRIDE);
        let stride = 1 << most.ilog2();
        Self { stride, anchor_letters: k + 1 - stride, words }
    }

    /// Adds the anchors of all `unbroken` windows, as far as they fall in `part` of the map.
    #[inline(always)]
    pub fn insert(self, codes: &[u64], unbroken: &[u32], part: Range<usize>, map: &[AtomicU64]) {
        let (mut hashes, mut carried) = ([0; 32 * STEP_WORDS], 0);
        for (first, unbroken) in (0..).step_by(STEP_WORDS).zip(unbroken.chunks(STEP_WORDS)) {
            // A window's later anchors may start in the next word.
            let mut anchors: Column<u32> = [0; _];
            for (anchors, &windows) in anchors.iter_mut().zip(unbroken) {
                let spread =
                    (0..self.stride).fold(0, |all, shift| all | u64::from(windows) << shift);
                (*anchors, carried) = (spread as u32 | carried, (spread >> 32) as u32);
            }
            let (step, mut count) = (Step::at(codes, first), 0);
            for place in 0..32 {
                for (hash, anchors) in
                    step.column(place, self.anchor_letters, mix).into_iter().zip(anchors)
                {
                    hashes[count] = hash;
                    count +=
                        usize::from(part.contains(&self.word(hash))) & (anchors >> place) as usize;
                }
            }
            let word_of = |hash| &map[self.word(hash) - part.start];
            for (index, &hash) in hashes[..count].iter().enumerate() {
                hashes[..count].get(index + 24).inspect(|&&later| prefetch(word_of(later)));
                word_of(hash).fetch_or(bits(hash), Relaxed);
            }
        }
    }

    /// Clears the bits of `windows` whose anchor is not in `map`.
    #[inline(always)]
    pub fn rule_out(self, codes: &[u64], windows: &mut [u32], map: &[u64]) {
        let stride = u32::from(self.stride);
        let group = |anchor: usize| ((1 << stride) - 1) << (stride * anchor as u32);
        // Each anchor's word of the map, and its bits there.
        let mut spots = vec![[[0; STEP_WORDS]; 2]; 32 / stride as usize];
        for (first, windows) in (0..).step_by(STEP_WORDS).zip(windows.chunks_mut(STEP_WORDS)) {
            let step = Step::at(codes, first);
            for (anchor, [words, wanted]) in spots.iter_mut().enumerate() {
                let hashes =
                    step.column(stride * (anchor as u32 + 1) - 1, self.anchor_letters, mix);
                for (((word, wanted), hash), windows) in
                    words.iter_mut().zip(wanted).zip(hashes).zip(&*windows)
                {
                    // An anchor without windows looks at a word that is in the cache.
                    *word = if windows & group(anchor) == 0 { 0 } else { self.word(hash) as u64 };
                    *wanted = bits(hash);
                }
                words.iter().for_each(|&word| prefetch(map.as_ptr().wrapping_add(word as usize)));
            }
            for (anchor, [words, wanted]) in spots.iter().enumerate() {
                for ((windows, &word), wanted) in windows.iter_mut().zip(words).zip(wanted) {
                    *windows &= !(u32::from(wanted & !map[word as usize] != 0) * group(anchor));
                }
            }
        }
        if stride > 1 {
            self.reconsider(codes, windows, map);
        }
    }

    /// A lone group of windows is mostly the map's mistake. Another anchor for each half of it
    /// costs far less than eight exact lookups.
    #[inline(always)]
    fn reconsider(self, codes: &[u64], windows: &mut [u32], map: &[u64]) {
        let (stride, half) = (u32::from(self.stride), u32::from(self.stride) / 2);
        let mut doubts = Vec::new();
        for (word, &windows) in windows.iter().enumerate() {
            if !(1..=stride).contains(&windows.count_ones()) {
                continue;
            }
            let group = windows.trailing_zeros() & !(stride - 1);
            for (first, anchor) in
                [(group, group + half - 1), (group + half, group + half + stride - 1)]
            {
                let doubted = windows & ((1 << half) - 1) << first;
                if doubted != 0 {
                    let hash =
                        mix(kmer_at(codes, 32 * word + anchor as usize, self.anchor_letters));
                    prefetch(&map[self.word(hash)]);
                    doubts.push((word, doubted, hash));
                }
            }
        }
        for (word, doubted, hash) in doubts {
            windows[word] &= !(u32::from(bits(hash) & !map[self.word(hash)] != 0) * doubted);
        }
    }

    #[inline(always)]
    fn word(self, hash: u64) -> usize {
        (((hash >> 32) * u64::from(self.words as u32)) >> 32) as usize
    }
}

#[inline(always)]
fn mix(anchor: u64) -> u64 {
    let x = anchor.wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (x ^ x >> 32).wrapping_mul(0x94d0_49bb_1331_11eb)
}

#[inline(always)]
fn bits(hash: u64) -> u64 {
    1 << (hash >> 8 & 63) | 1 << (hash >> 14 & 63) | 1 << (hash >> 20 & 63) | 1 << (hash >> 26 & 63)
}
