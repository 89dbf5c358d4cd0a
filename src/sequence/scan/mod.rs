//! Hashes every window of packed sequence, and keeps the hashes under a limit.
//!
//! A lane takes the 32 windows that start in one word. Both strands are laid out once, so that a
//! funnel shift brings any window to the top of the lane. The bits below the k-mer can only decide
//! between strands that are equal, so they are dropped after the comparison.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::iter::zip;
use std::ops::Range;

use super::{PackedSequence, PackedWords};
use crate::engine::simd::{Simd, dispatch};

/// Flips each code to its complement.
pub const COMPLEMENT: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// A value for each word of a step, and room to load the vectors after those.
type Column = [u64; Scanner::STEP_WORDS + 16];

/// Hashes the canonical k-mers of a [`PackedSequence`].
pub struct Scanner {
    simd: Simd,
    step: Box<Step>,
    hashes: Box<Hashes>,
}

/// Room for every window of a step, and to load the last of them from a few bytes on.
#[repr(align(64))]
struct Hashes([u64; 32 * Scanner::STEP_WORDS + 8]);

/// For each word of a step, a bit for each window whose hash was kept.
type Marks = [u32; Scanner::STEP_WORDS];

/// The words being scanned. A word's windows lie in it and the next.
#[repr(C, align(64))]
struct Step {
    /// Window `j` is at the top after a left shift by `2j`, with the next word as the low half.
    forward: Column,
    /// Window `j` is at the top after a right shift by `2j`, with the next word as the high half.
    reverse: Column,
    /// Bit `j` is set if window `j` counts. It is 0 past the last word.
    unbroken: [u64; Scanner::STEP_WORDS],
    words: usize,
    k: u32,
    seed: u64,
    /// AMD multiplies 64-bit lanes as fast as it shifts them. Intel is faster with shifts.
    #[cfg(target_arch = "x86_64")]
    multiplies_fast: bool,
}

impl Scanner {
    /// The most words in one scan: few enough that their hashes stay in the first-level cache.
    pub const STEP_WORDS: usize = 64;

    /// A scanner for one k and seed.
    pub fn new(k: u8, seed: u64, simd: Simd) -> Self {
        let step = Step {
            forward: [0; _],
            reverse: [0; _],
            unbroken: [0; _],
            words: 0,
            k: k.into(),
            seed,
            // Only AMD has SSE4a.
            #[cfg(target_arch = "x86_64")]
            multiplies_fast: is_x86_feature_detected!("sse4a"),
        };
        Self { simd, step: Box::new(step), hashes: Box::new(Hashes([0; _])) }
    }

    /// Cuts `words` into as many as one scan takes.
    pub fn steps(words: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let step = |first: usize| first..words.end.min(first + Self::STEP_WORDS);
        words.clone().step_by(Self::STEP_WORDS).map(step)
    }

    /// The hashes, up to `limit`, of the unbroken windows that start in `words`. Their order
    /// depends on the instruction set.
    pub fn hashes_up_to(
        &mut self,
        sequence: &PackedSequence,
        words: Range<usize>,
        limit: u64,
    ) -> &[u64] {
        let count = self.scan(sequence.words(), words, limit, None);
        &self.hashes.0[..count]
    }

    /// For each word but the last, a bit for each unbroken window that starts in it and has a hash up
    /// to `limit`.
    pub fn mark_up_to(&mut self, sequence: PackedWords, limit: u64, marks: &mut Vec<u32>) {
        marks.clear();
        for words in Self::steps(&(0..sequence.0.len() - 1)) {
            let mut own = [0; _];
            self.scan(sequence, words.clone(), limit, Some(&mut own));
            marks.extend(&own[..words.len()]);
        }
    }

    fn scan(
        &mut self,
        (codes, breaks): PackedWords,
        words: Range<usize>,
        limit: u64,
        marks: Option<&mut Marks>,
    ) -> usize {
        let with_next = words.start..=words.end;
        let (codes, breaks) = (&codes[with_next.clone()], &breaks[with_next]);
        self.simd.specialise(
            #[inline(always)]
            || {
                self.step.lay_out(codes);
                self.step.find_unbroken(breaks);
            },
        );
        dispatch!(self.simd, scan(&self.step, limit, &mut self.hashes, marks))
    }
}

impl Step {
    #[inline(always)]
    fn lay_out(&mut self, codes: &[u64]) {
        self.words = codes.len() - 1;
        assert!(self.words <= Scanner::STEP_WORDS);
        let (bits, mut before) = (2 * self.k, 0);
        for (&own, (forward, reverse)) in zip(codes, zip(&mut self.forward, &mut self.reverse)) {
            *forward = reverse_codes(own);
            *reverse = (own << (64 - bits) | before >> bits) ^ COMPLEMENT;
            before = own;
        }
    }

    #[inline(always)]
    fn find_unbroken(&mut self, breaks: &[u32]) {
        self.unbroken = [0; _];
        if breaks.iter().fold(0, |any, own| any | own) == 0 {
            return self.unbroken[..self.words].fill(u64::MAX);
        }
        for (unbroken, (&own, &next)) in zip(&mut self.unbroken, zip(breaks, &breaks[1..])) {
            *unbroken = !(u64::from(own) | u64::from(next) << 32);
        }
        let mut covered = 1;
        while covered < self.k {
            let reach = covered.min(self.k - covered);
            self.unbroken.iter_mut().for_each(|unbroken| *unbroken &= *unbroken >> reach);
            covered += reach;
        }
    }
}

#[inline(always)]
fn lanes<const LANES: usize>(column: &[u64], word: usize) -> [u64; LANES] {
    *column[word..].first_chunk().expect("a column has room for whole vectors")
}

/// Marks `window` in those of these words whose bits are set in `kept`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn mark<const LANES: usize>(marks: &mut Marks, first_word: usize, window: usize, kept: u32) {
    for (lane, marks) in marks[first_word..][..LANES].iter_mut().enumerate() {
        *marks |= (kept >> lane & 1) << window;
    }
}

/// The vector that starts at any byte.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn load<Vector: bytemuck::Pod>(bytes: &[u8], at: usize) -> Vector {
    bytemuck::pod_read_unaligned(&bytes[at..at + size_of::<Vector>()])
}

/// The 32 codes of a word in the opposite order.
#[inline(always)]
pub fn reverse_codes(word: u64) -> u64 {
    let x = word.swap_bytes();
    let x = (x >> 4 & 0x0f0f_0f0f_0f0f_0f0f) | (x & 0x0f0f_0f0f_0f0f_0f0f) << 4;
    (x >> 2 & 0x3333_3333_3333_3333) | (x & 0x3333_3333_3333_3333) << 2
}

mod portable {
    use super::{Hashes, Marks, Step, lanes};
    use crate::sequence::hash;

    pub fn scan(
        step: &Step,
        limit: u64,
        Hashes(hashes): &mut Hashes,
        mut marks: Option<&mut Marks>,
    ) -> usize {
        let mut count = 0;
        for word in 0..step.words {
            let [mut f_high, mut f_low] = lanes(&step.forward, word);
            let [mut r_low, mut r_high] = lanes(&step.reverse, word);
            let (mut unbroken, mut kept) = (step.unbroken[word], 0);
            for _ in 0..32 {
                let hash = hash(f_high.max(r_low) >> (64 - 2 * step.k), step.seed);
                hashes[count] = hash;
                let is_kept = u32::from(hash <= limit) & unbroken as u32;
                (count, kept) = (count + is_kept as usize, kept >> 1 | is_kept << 31);
                (f_high, f_low) = (f_high << 2 | f_low >> 62, f_low << 2);
                (r_high, r_low) = (r_high >> 2, r_low >> 2 | r_high << 62);
                unbroken >>= 1;
            }
            if let Some(marks) = &mut marks {
                marks[word] = kept;
            }
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gpu::Memory;
    use crate::sequence::windows::{kmer_at, marked_letters};
    use crate::sequence::{MAX_K, canonical_kmers, hash};
    use crate::simulate;

    #[test]
    fn every_instruction_set_finds_the_hashes_of_the_plain_kmers() {
        let mut rng = fastrand::Rng::with_seed(4);
        for (k, length) in (1..=MAX_K).cycle().zip((0..300).chain(1900..2048)) {
            let seed = rng.u64(..);
            let pieces =
                [length, rng.usize(..100)].map(|length| simulate::messy_letters(&mut rng, length));
            // A limit that is one of the hashes leaves an estimate of them no slack.
            let hashes =
                Vec::from_iter(canonical_kmers(&pieces[0], k).map(|kmer| hash(kmer, seed)));
            let limit = rng.choice(hashes).filter(|_| length % 4 != 0).unwrap_or(u64::MAX);
            for simd in Simd::available() {
                let mut sequence = PackedSequence::new(3000, Memory::Heap, simd).unwrap();
                let ranges = pieces.each_ref().map(|letters| {
                    sequence.append(letters);
                    sequence.end_piece().0
                });
                for (letters, words) in pieces.iter().zip(ranges) {
                    let all = canonical_kmers(letters, k).map(|kmer| hash(kmer, seed));
                    let mut expected: Vec<_> = all.filter(|&hash| hash <= limit).collect();
                    let mut scanner = Scanner::new(k, seed, simd);
                    #[cfg(target_arch = "x86_64")]
                    {
                        scanner.step.multiplies_fast = rng.bool();
                    }
                    let mut marks = Vec::new();
                    scanner.mark_up_to(sequence.words(), limit, &mut marks);
                    let own = marked_letters(&marks)
                        .into_iter()
                        .filter(|letter| words.contains(&(letter / 32)));
                    let marked =
                        own.map(|letter| hash(kmer_at(sequence.words().0, letter, k), seed));
                    assert_eq!(Vec::from_iter(marked), expected, "{simd:?}");

                    let mut found = scanner.hashes_up_to(&sequence, words, limit).to_vec();
                    expected.sort();
                    found.sort();
                    assert_eq!(found, expected, "{simd:?}, k={k}, {} letters", letters.len());
                }
            }
        }
    }
}
