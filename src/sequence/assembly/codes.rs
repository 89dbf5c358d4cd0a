//! Joining runs of two-bit codes that start anywhere in their words.

use std::ops::Range;

use crate::sequence::PackedWords;

/// Bases at two bits each, the first lowest. The bits after the last are zero.
#[derive(Default)]
pub(super) struct Codes {
    pub words: Vec<u64>,
    pub len: usize,
}

impl Codes {
    /// Appends these `bases` of `source`.
    pub fn extend(&mut self, source: &[u64], bases: Range<usize>) {
        let word_at = |base: usize| {
            let next = source.get(base / 32 + 1).copied().unwrap_or(0);
            funnel(source[base / 32], next, base)
        };
        let (mut first, used) = (bases.start, self.len % 32);
        if let Some(last) = self.words.last_mut().filter(|_| used > 0 && !bases.is_empty()) {
            *last |= word_at(first) << (2 * used);
            first += 32 - used;
        }
        if first < bases.end {
            let whole = (bases.end - first - 1) / 32;
            let (lows, highs) = (&source[first / 32..][..whole], &source[first / 32 + 1..]);
            self.words.extend(lows.iter().zip(highs).map(|(&low, &high)| funnel(low, high, first)));
            self.words.push(word_at(first + 32 * whole));
        }
        self.len += bases.len();
        if let Some(last) = self.words.last_mut() {
            *last &= u64::MAX >> (2 * (self.len.next_multiple_of(32) - self.len));
        }
    }

    /// Forgets the words that are full.
    pub fn drain_full_words(&mut self) {
        self.words.drain(..self.len / 32);
        self.len %= 32;
    }
}

/// The 32 codes from `base` on, which starts in `low`.
fn funnel(low: u64, high: u64, base: usize) -> u64 {
    let shift = 2 * (base % 32);
    low >> shift | high << 1 << (63 - shift)
}

/// The runs of bases among these `letters`.
pub(super) fn runs(
    (_, breaks): PackedWords,
    letters: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    // The first letter from `from` on whose bit differs from those of `skipped`.
    let find = move |from: usize, skipped: u32| {
        let (first, words) = (from / 32, &breaks[..letters.end.div_ceil(32)]);
        let own = words.get(first).map_or(0, |word| (word ^ skipped) >> (from % 32));
        if own != 0 {
            return letters.end.min(from + own.trailing_zeros() as usize);
        }
        let later = words.get(first + 1..).unwrap_or_default();
        let is_uniform = |block: &&[u32; 16]| **block == [skipped; 16];
        let passed = first + 1 + 16 * later.as_chunks().0.iter().take_while(is_uniform).count();
        let found = (passed..words.len()).find(|&word| words[word] != skipped);
        let letter = |word: usize| 32 * word + (words[word] ^ skipped).trailing_zeros() as usize;
        found.map_or(letters.end, letter).min(letters.end)
    };
    let mut end = letters.start;
    std::iter::from_fn(move || {
        let start = find(end, u32::MAX);
        end = find(start, 0);
        (start < end).then_some(start..end)
    })
}
