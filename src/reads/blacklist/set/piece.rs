//! A piece of sequence around one minimizer, all of whose k-mers have that minimizer: a super-k-mer.
//!
//! It is read on the strand on which the minimizer is canonical. Its *window* d is the k-mer that has d
//! letters of the right flank, and so w - 1 - d of the left one.

use std::iter;
use std::ops::RangeInclusive;

use super::minimizers::Minimizer;
use super::scheme::Scheme;
use crate::sequence::windows::{reverse_complement, strands_at};

/// The windows that are filed together, if a minimizer has too many pieces to search.
const GROUP: u32 = 4;
/// The bits of a key that such filing changes. The slice stays the same.
const SCATTERED_BITS: u32 = 28;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub key: u64,
    pub left: Flank,
    /// As the other strand reads it, so that turning a piece only swaps its flanks.
    pub right: Flank,
}

/// Letters beside a minimizer, the nearest lowest, under a 1 that shows where they end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flank(pub u32);

impl Flank {
    /// What the longest takes.
    pub const BITS: u32 = 23;

    #[inline(always)]
    fn new(letters: u64, len: u32) -> Self {
        Self(letters as u32 & ((1 << (2 * len)) - 1) | 1 << (2 * len))
    }

    #[inline(always)]
    fn len(self) -> u32 {
        (self.0 | 1).ilog2() / 2
    }

    /// The nearest `len` letters.
    #[inline(always)]
    pub fn letters(self, len: u32) -> u64 {
        u64::from(self.0) & ((1 << (2 * len)) - 1)
    }

    /// How many of its letters, from the nearest, `other` has too.
    #[inline(always)]
    fn shared(self, other: Self) -> u32 {
        self.len().min((self.0 ^ other.0).trailing_zeros() / 2)
    }
}

impl Piece {
    /// That of one canonical k-mer.
    pub fn of_kmer(scheme: Scheme, kmer: u64) -> Self {
        let (strands, window) =
            ([kmer, reverse_complement(kmer, scheme.k)], scheme.w - 1 - scheme.offset(kmer));
        Self::of_strands(scheme, strands, window..=window).0
    }

    /// Calls `visit` with the piece that has the windows of a `minimizer` of `codes`, and whether it is on their
    /// other strand. A minimizer that is its own reverse complement gives a piece for each window.
    #[inline(always)]
    pub fn around(
        scheme: Scheme,
        codes: &[u64],
        minimizer: Minimizer,
        mut visit: impl FnMut(Self, bool),
    ) {
        let Minimizer { place, windows } = minimizer;
        let strands =
            |window: u32| strands_at(codes, (place + window + 1 - scheme.w) as usize, scheme.k);
        let (first, last) = (windows.trailing_zeros(), (windows | 1).ilog2());
        let (piece, strand) =
            Self::of_strands(scheme, [strands(first)[0], strands(last)[1]], first..=last);
        if strand.is_ne() {
            return visit(piece, strand.is_lt());
        }
        for window in first..=last {
            let own @ [forward, reverse] = strands(window);
            let piece = Self::of_strands(scheme, own, window..=window).0;
            visit(if forward < reverse { piece.turned() } else { piece }, forward < reverse);
        }
    }

    /// From the first of `windows` on one strand and the last on the other. Also compares the minimizer's strands.
    #[inline(always)]
    fn of_strands(
        scheme: Scheme,
        [first, last]: [u64; 2],
        windows: RangeInclusive<u32>,
    ) -> (Self, std::cmp::Ordering) {
        let (Scheme { m, w, .. }, (start, end)) = (scheme, windows.into_inner());
        let (first, last) = (first >> (2 * start), last >> (2 * (w - 1 - end)));
        let [forward, reverse] = [first & ((1 << (2 * m)) - 1), last & ((1 << (2 * m)) - 1)];
        let (left, right) =
            (Flank::new(first >> (2 * m), w - 1 - start), Flank::new(last >> (2 * m), end));
        let piece = Self { key: scheme.key_of(forward.max(reverse)), left, right };
        (
            std::hint::select_unpredictable(forward < reverse, piece.turned(), piece),
            forward.cmp(&reverse),
        )
    }

    #[inline(always)]
    fn turned(self) -> Self {
        Self { key: self.key, left: self.right, right: self.left }
    }

    /// A bit for each of its windows.
    #[inline(always)]
    pub fn windows(self, scheme: Scheme) -> u16 {
        reached(scheme, self.left.len(), self.right.len())
    }

    /// Those of its windows that `other`, which has the same key, agrees with as far as it reaches.
    #[inline(always)]
    pub fn shared(self, scheme: Scheme, other: Self) -> u16 {
        reached(scheme, self.left.shared(other.left), self.right.shared(other.right))
    }

    /// It with only the windows from the lowest of these to the highest.
    #[inline(always)]
    pub fn part(self, scheme: Scheme, windows: u16) -> Self {
        let left = Flank::new(self.left.0.into(), scheme.w - 1 - windows.trailing_zeros());
        Self { left, right: Flank::new(self.right.0.into(), windows.ilog2()), ..self }
    }

    /// The same for each run of them.
    pub fn parts(self, scheme: Scheme, mut windows: u16) -> impl Iterator<Item = Self> {
        iter::from_fn(move || {
            let run = windows & !(windows + (windows & windows.wrapping_neg()));
            windows ^= run;
            (run != 0).then(|| self.part(scheme, run))
        })
    }

    /// Its part in each group of windows, [`scattered`](Self::scattered).
    #[inline(always)]
    pub fn groups(self, scheme: Scheme) -> impl Iterator<Item = Self> {
        let group = move |first: u32| self.windows(scheme) & ((1u16 << GROUP) - 1) << first;
        let groups =
            (0..scheme.w).step_by(GROUP as usize).map(group).filter(|&windows| windows != 0);
        groups.map(move |windows| self.part(scheme, windows).scattered(scheme))
    }

    /// For a piece within one group: changes its key by the letters that all of that group's windows have.
    /// Doing so again restores it.
    #[inline(always)]
    pub fn scattered(self, scheme: Scheme) -> Self {
        let first = self.right.len() / GROUP * GROUP;
        let (left, right) =
            (self.left.letters(scheme.w.saturating_sub(first + GROUP)), self.right.letters(first));
        let common = (left << 16 | right) << 4 | u64::from(first);
        Self {
            key: self.key ^ common.wrapping_mul(0xbf58_476d_1ce4_e5b9) >> (64 - SCATTERED_BITS),
            ..self
        }
    }

    /// Its letters on both strands with the first highest, and how many. It has to have a window.
    #[inline(always)]
    pub fn spelled(self, scheme: Scheme) -> ([u128; 2], u32) {
        let [left, right] = [self.left, self.right].map(|flank| flank.len().min(scheme.w - 1));
        let join = |start: u64, middle: u64, end: u64, end_len: u32| {
            u128::from(start << (2 * scheme.m) | middle) << (2 * end_len)
                | u128::from(reverse_complement(end, end_len))
        };
        let (mmer, before, after) =
            (scheme.mmer_of(self.key), self.left.letters(left), self.right.letters(right));
        let strands = [
            join(before, mmer, after, right),
            join(after, reverse_complement(mmer, scheme.m), before, left),
        ];
        (strands, left + scheme.m + right)
    }

    /// The canonical k-mer of each window.
    #[inline(always)]
    pub fn kmers(self, scheme: Scheme) -> impl Iterator<Item = u64> {
        let ([forward, reverse], len) = self.spelled(scheme);
        let (count, mask) = ((len + 1).saturating_sub(scheme.k), (1 << (2 * scheme.k)) - 1);
        (0..count).map(move |at| {
            ((forward >> (2 * at)) as u64 & mask)
                .max((reverse >> (2 * (count - 1 - at))) as u64 & mask)
        })
    }
}

/// The windows that flanks of these lengths hold.
#[inline(always)]
fn reached(scheme: Scheme, left: u32, right: u32) -> u16 {
    let up_to_right = (2u32 << right.min(scheme.w - 1)) - 1;
    (up_to_right & u32::MAX << (scheme.w - 1).saturating_sub(left)) as u16
}
