//! Bases at two bits each, packed so that words compare as their bases do.

use std::cmp::Ordering;
use std::io;
use std::ops::Range;

use rayon::prelude::*;

use crate::engine::pages::Pages;
use crate::mapping::index::prefetch;

/// No two suffixes are compared for more bases than this. The text is padded for it, and it is a square.
pub const PERIOD: usize = 64 * 64;
/// A word that is loaded from any byte has so many whole, with one to spare.
pub const WORD_BASES: usize = 28;
/// The lower bit of each of those.
const LOW_BITS: u64 = 0x5555_5555_5555_5500;

/// The first base of a byte is in its highest bits. A byte of As lies before the text, and more than
/// a period of them after it, which leaves the order of suffixes alone but for ties.
pub struct Text {
    bytes: Pages<u8>,
    pub len: usize,
}

impl Text {
    /// `bases` has the code of one in each byte.
    pub fn pack(bases: &[u8]) -> io::Result<Self> {
        // Takes four codes to the top byte, the first highest.
        let byte = |four: [u8; 4]| (u32::from_le_bytes(four).wrapping_mul(0x4010_0401) >> 24) as u8;
        let mut bytes = Pages::try_zeroed((bases.len() + 2 * PERIOD) / 4)?;
        let (fours, rest) = bases.as_chunks();
        bytes[1..].par_iter_mut().zip(fours).for_each(|(to, &four)| *to = byte(four));
        bytes[1 + fours.len()] = byte(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        Ok(Self { bytes, len: bases.len() })
    }

    /// At least 29 bases from `position` on, the first in the highest bits.
    #[inline(always)]
    pub fn word(&self, position: usize) -> u64 {
        self.word_before(position + 1)
    }

    /// The word of the base before `position`.
    #[inline(always)]
    pub fn word_before(&self, position: usize) -> u64 {
        let place = position + 3;
        let bytes = self.bytes[place / 4..][..8].try_into().expect("they are eight");
        u64::from_be_bytes(bytes) << (place % 4 * 2)
    }

    #[inline(always)]
    pub fn prefetch(&self, position: usize) {
        prefetch(&self.bytes, position / 4 + 1);
    }

    /// The first of `offsets` at which two suffixes differ.
    #[inline(always)]
    pub fn mismatch(&self, a: usize, b: usize, offsets: Range<usize>) -> Option<usize> {
        let mut offset = offsets.start;
        while offset < offsets.end {
            let same = (self.word(a + offset) ^ self.word(b + offset)).leading_zeros() as usize / 2;
            if same < WORD_BASES {
                return Some(offset + same).filter(|&found| found < offsets.end);
            }
            offset += WORD_BASES;
        }
        None
    }

    /// Orders two suffixes that agree up to `offsets`. They are equal only if both go on beyond those.
    #[inline(always)]
    pub fn compare(&self, a: usize, b: usize, offsets: Range<usize>) -> Ordering {
        match self.mismatch(a, b, offsets.clone()) {
            Some(offset) => self.word(a + offset).cmp(&self.word(b + offset)),
            None if a.max(b) + offsets.end < self.len => Ordering::Equal,
            None => b.cmp(&a),
        }
    }

    /// Calls `found` with those of `positions` at which the two bases of `pair` are, in any order.
    #[inline(always)]
    pub fn find(&self, pair: usize, positions: &Range<usize>, mut found: impl FnMut(usize)) {
        const STRETCH: usize = 32 * WORD_BASES;
        let [first, second] = [pair >> 2, pair & 3].map(|base| LOW_BITS * base as u64);
        let mut listed = [0; STRETCH + 1];
        for stretch in positions.clone().step_by(STRETCH) {
            let mut count = 0;
            for start in (stretch..positions.end.min(stretch + STRETCH)).step_by(WORD_BASES) {
                let word = self.word(start);
                let different = (word ^ first) | (word << 2 ^ second);
                let wanted = LOW_BITS << (2 * (start + WORD_BASES).saturating_sub(positions.end));
                let mut matches = !(different | different >> 1) & wanted;
                // Four at a time, whether there are any or not, so that the branch is predictable.
                loop {
                    for _ in 0..4 {
                        listed[count] =
                            (start + 31).wrapping_sub(matches.trailing_zeros() as usize / 2);
                        count += usize::from(matches != 0);
                        matches &= matches.wrapping_sub(1);
                    }
                    if matches == 0 {
                        break;
                    }
                }
            }
            listed[..count].iter().for_each(|&position| found(position));
        }
    }
}
