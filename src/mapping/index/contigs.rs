//! The contigs of a genome, and where they lie in the index's text.
//!
//! The text is the contigs end to end, with void before, between and after them.

use std::ops::Range;

use rayon::prelude::*;

use crate::engine::simd::Simd;
use crate::mapping::MOST_BASES;
use crate::mapping::codes::{self, EACH, PER_WORD, VOID};
use crate::mapping::scoring::BAND;

/// Room for a read that overhangs the first contig. The codes have as much after the text.
pub const MARGIN: usize = (MOST_BASES + 2 * BAND).next_multiple_of(64);
/// After each contig.
pub const VOID_BASES: usize = 64;
const WORDS_CHECKED_AT_ONCE: usize = 1 << 18;

/// A sequence of the genome.
#[derive(Clone, Debug, PartialEq)]
pub struct Contig {
    /// The first word of its header.
    pub name: Box<[u8]>,
    /// Its letters, Ns included.
    pub len: u64,
    /// Where it starts in the text.
    pub(super) start: u64,
}

/// The contigs, in the genome's order.
#[derive(Clone, Debug, Default)]
pub struct Contigs(Vec<Contig>);

impl Contigs {
    /// All of them.
    pub fn all(&self) -> &[Contig] {
        &self.0
    }

    /// The letters of all.
    pub fn bases(&self) -> u64 {
        self.0.iter().map(|contig| contig.len).sum()
    }

    /// The number of the contig at a position of the text, and the offset in it.
    pub fn find(&self, position: u64) -> (usize, u64) {
        let number = self.0.partition_point(|contig| contig.start <= position) - 1;
        (number, position - self.0[number].start)
    }

    /// The positions of the contig that has `position`. There are none in the void.
    pub(in crate::mapping) fn around(&self, position: u64) -> Range<u64> {
        let earlier = &self.0[..self.0.partition_point(|contig| contig.start <= position)];
        let positions = earlier.last().map(|contig| contig.start..contig.start + contig.len);
        positions.filter(|positions| positions.contains(&position)).unwrap_or_default()
    }

    /// As an index stores them, if each has letters and a name that fits in a cell.
    pub(super) fn stored(names: &[u8], lengths: &[u64]) -> Option<Self> {
        let (mut contigs, mut names) =
            (Self::default(), names.strip_suffix(b"\n")?.split(|&byte| byte == b'\n'));
        for &len in lengths {
            let name = names
                .next()
                .filter(|name| !name.is_empty() && !name.contains(&b'\t') && len > 0)?;
            contigs.push(name, len);
        }
        names.next().is_none().then_some(contigs)
    }

    /// Whether `genome`, which has room for the text and a margin, has letters in the contigs and void
    /// around them. Scoring relies on that, and so does [`find`](Self::find).
    pub(super) fn lie_in(&self, genome: &[u64]) -> bool {
        let simd = Simd::best();
        let is_void =
            |places| has_none(genome, places, simd, |word| word ^ (EACH * u64::from(VOID)));
        // Of the codes from 4 up, only 5 is a letter's.
        let other_codes = |word: u64| (word >> 3 | word >> 2 & (word >> 1 | !word)) & EACH;
        let is_in_place = |contig: &Contig| {
            let (start, end) = (contig.start as usize, (contig.start + contig.len) as usize);
            has_none(genome, start..end, simd, other_codes) && is_void(end..end + VOID_BASES)
        };
        is_void(0..MARGIN)
            && is_void(self.text_len() as usize..(genome.len() - 1) * PER_WORD)
            && self.0.par_iter().all(is_in_place)
    }

    pub(super) fn push(&mut self, name: &[u8], len: u64) {
        self.0.push(Contig { name: name.into(), len, start: self.text_len() });
    }

    pub(super) fn text_len(&self) -> u64 {
        let end =
            |last: &Contig| last.start.saturating_add(last.len).saturating_add(VOID_BASES as u64);
        self.0.last().map_or(MARGIN as u64, end)
    }
}

/// Whether `marks` sets no bit of any code at `places`, of which there is at least one.
fn has_none(
    words: &[u64],
    places: Range<usize>,
    simd: Simd,
    marks: impl Fn(u64) -> u64 + Sync,
) -> bool {
    let is_clear_from =
        |place| marks(codes::from(words, place)) & codes::first(places.end - place) == 0;
    let whole_words = words.get(places.start.div_ceil(PER_WORD)..places.end / PER_WORD);
    let is_clear = |words: &[u64]| {
        simd.specialise(
            #[inline(always)]
            || words.iter().fold(0, |all, &word| all | marks(word)) == 0,
        )
    };
    is_clear_from(places.start)
        && is_clear_from(places.end.saturating_sub(PER_WORD).max(places.start))
        && whole_words.unwrap_or_default().par_chunks(WORDS_CHECKED_AT_ONCE).all(is_clear)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_code_is_noticed_wherever_an_aligner_can_reach() {
        let contigs = Contigs::stored(b"a\nb\nc\n", &[1, 70, 17]).unwrap();
        let is_letter = |place: u64| {
            contigs.all().iter().any(|own| (own.start..own.start + own.len).contains(&place))
        };
        let word = |index: u64| {
            let code = |at| if is_letter(16 * index + at as u64) { 0 } else { VOID };
            codes::pack(std::array::from_fn(code))
        };
        let genome = Vec::from_iter((0..(contigs.text_len() + MARGIN as u64) / 16).map(word));
        for place in 0..contigs.text_len() as usize + MOST_BASES + BAND {
            let allowed: &[u64] = if is_letter(place as u64) { &[0, 1, 2, 3, 5] } else { &[7] };
            for code in 0..16 {
                let (mut changed, shift) = (genome.clone(), place % PER_WORD * 4);
                changed[place / PER_WORD] =
                    genome[place / PER_WORD] & !(15 << shift) | code << shift;
                assert_eq!(contigs.lie_in(&changed), allowed.contains(&code), "{code} at {place}");
            }
        }
    }

    #[test]
    fn names_have_to_match_the_lengths_and_fit_in_a_cell() {
        for names in ["a\n", "a\nb", "a\n\n", "a\nb\tc\n", "a\nb\nc\n"] {
            assert!(Contigs::stored(names.as_bytes(), &[1, 2]).is_none(), "{names:?}");
        }
    }
}
