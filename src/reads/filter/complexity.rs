//! Whether a k-mer is complex enough to count, in integers.
//!
//! Of n 3-mers that occur c times each, the entropy over ln n is 1 - sum(c ln c) / (n ln n). That
//! sum is the k-mer's *repetition*.
//!
//! Entropy alone admits a repeat of GATA with three other letters, and a human genome has all of
//! those. So a k-mer must also hold no long tandem repeat. Both tests are alike on both strands.
//!
//! A read that is a repeat from end to end has nothing else to be judged by, so all its k-mers count.

use crate::sequence::MAX_K;
use crate::sequence::planes::even_bits;
use crate::sequence::windows::kmer_at;

/// The longest unit of a microsatellite.
pub const LONGEST_UNIT: u8 = 6;
/// A stretch is a tandem repeat if its letters that equal the one a unit before outnumber the
/// others by this many. One random 31-mer in a million has such a stretch.
pub const REPEAT_SCORE: u32 = 16;

/// Leaves the largest repetition, 29 ln 29, under 2^32.
const SCALE: f64 = (1 << 25) as f64;
/// Covers the rounding of each term, so that an entropy of exactly the threshold counts.
const SLACK: u32 = 32;
const LOW_BITS: u64 = 0x5555_5555_5555_5555;

/// A read is a repeat if, for some unit, this share of its letters equal the one a unit before...
pub const REPEAT_SHARE: [usize; 2] = [5, 8];
/// ...and no stretch falls under this share, whose denominator is its length. In random sequence a quarter do.
pub const STRETCH_SHARE: [usize; 2] = [21, 44];

/// Laid out as in `kernels/reads/complexity.cuh`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Complexity {
    /// What a 3-mer adds to the repetition that has occurred this often already.
    steps: [u32; MAX_K as usize - 2],
    max_repetition: u32,
    longest_unit: u32,
    /// A k-mer with no more pairs of equal 3-mers than this has entropy enough, by Jensen's inequality.
    max_pairs: u32,
    k: u8,
}

impl Complexity {
    /// With a `min_entropy` of 0, every k-mer is admitted.
    pub fn new(min_entropy: f64, k: u8) -> Self {
        let term = |count: usize| count as f64 * libm::log(count.max(1) as f64) * SCALE;
        let n = f64::from(k.saturating_sub(2));
        Self {
            steps: std::array::from_fn(|seen| term(seen + 1) as u32 - term(seen) as u32),
            max_repetition: ((1.0 - min_entropy) * term(k.saturating_sub(2).into())) as u32 + SLACK,
            longest_unit: if min_entropy > 0.0 { LONGEST_UNIT.min(k).into() } else { 0 },
            max_pairs: (n * (libm::pow(n, 1.0 - min_entropy) - 1.0) / 2.0) as u32,
            k,
        }
    }

    /// Those of the `windows` in this word of `codes` that are complex enough.
    #[inline(always)]
    pub fn admit(&self, codes: &[u64], word: usize, windows: u32) -> u32 {
        if windows == 0 || self.longest_unit == 0 {
            return windows;
        }
        let plane = |bit: u32| {
            u64::from(even_bits(codes[word] >> bit))
                | u64::from(even_bits(codes[word + 1] >> bit)) << 32
        };
        let planes = [plane(0), plane(1)];
        if self.admits_all(planes, windows) {
            return windows;
        }
        let mut admitted = windows;
        for eight in [0xff, 0xff << 8, 0xff << 16, 0xff << 24] {
            let mut doubted = windows & eight;
            if doubted.count_ones() > 2 && self.admits_all(planes, doubted) {
                continue;
            }
            while doubted != 0 {
                let at = doubted.trailing_zeros();
                admitted ^=
                    u32::from(!self.admits(kmer_at(codes, 32 * word + at as usize, self.k))) << at;
                doubted &= doubted - 1;
            }
        }
        admitted
    }

    /// Whether all the letters of `windows` together repeat too little for any one of them to fail. They come as a plane for each bit.
    #[inline(always)]
    fn admits_all(&self, [low, high]: [u64; 2], windows: u32) -> bool {
        let letters =
            (1 << (windows.ilog2() + u32::from(self.k))) - (1u64 << windows.trailing_zeros());
        let equal =
            |lag: u32| !((low ^ low >> lag) | (high ^ high >> lag)) & letters & letters >> lag;
        // A tandem repeat has at least one neighbouring pair of equal letters fewer than its score.
        let (mut pairs, mut neighbours) = (0, 0);
        for lag in 1..u32::from(MAX_K) - 2 {
            let twice = equal(lag) & equal(lag) >> 1;
            pairs += (twice & twice >> 1).count_ones();
            if lag <= LONGEST_UNIT.into() {
                neighbours = neighbours.max(twice.count_ones());
            }
        }
        pairs <= self.max_pairs && neighbours < REPEAT_SCORE - 1
    }

    #[inline(always)]
    fn admits(&self, kmer: u64) -> bool {
        let k = self.k;
        if (1..=self.longest_unit).any(|unit| self.has_repeat(kmer, k.into(), unit)) {
            return false;
        }
        let (mut seen, mut repetition) = ([0u8; 64], 0);
        for index in 0..k.saturating_sub(2) {
            let seen = &mut seen[(kmer >> (2 * index)) as usize & 63];
            repetition += self.steps[usize::from(*seen)];
            *seen += 1;
        }
        repetition <= self.max_repetition
    }

    #[inline(always)]
    fn has_repeat(&self, kmer: u64, k: u32, unit: u32) -> bool {
        let differences = kmer ^ kmer >> (2 * unit);
        let equal = !(differences | differences >> 1) & LOW_BITS & ((1 << (2 * (k - unit))) - 1);
        let mut score = 0u32;
        equal.count_ones() >= REPEAT_SCORE
            && (0..k - unit).any(|index| {
                score =
                    if equal >> (2 * index) & 1 == 1 { score + 1 } else { score.saturating_sub(1) };
                score == REPEAT_SCORE
            })
    }
}

/// Whether a read is one tandem repeat, even a diverged one, from end to end.
#[inline(always)]
pub fn is_repeat(letters: &[u8]) -> bool {
    let ([part, whole], [least, stretch]) = (REPEAT_SHARE, STRETCH_SHARE);
    (1..=usize::from(LONGEST_UNIT)).any(|unit| {
        let later = letters.get(unit..).unwrap_or_default();
        let equal = || letters.iter().zip(later).map(|(a, b)| u32::from(a.eq_ignore_ascii_case(b)));
        let is_even = || {
            let mut count: u32 = equal().take(stretch - 1).sum();
            equal().skip(stretch - 1).zip(equal()).all(|(entering, leaving)| {
                let own = count + entering;
                count = own - leaving;
                own as usize >= least
            })
        };
        whole * equal().sum::<u32>() as usize >= part * later.len() && is_even()
    })
}
