//! Finds the minimizers of packed sequence, as [`Scheme::offset`] defines them, in loops that vectorise.
//!
//! Each word has a lane of 16 bits, and each place in a word a row of lanes.

use std::array::from_fn;

use super::scheme::{END_LETTERS, MAX_WINDOWS, OFFSET_MASK, Scheme, end_hash};
use crate::sequence::windows::{COMPLEMENT, reverse_codes, strands_at};

const LANES: usize = 32;
/// The last lane only holds the word that the one before it reaches into.
pub const STEP_WORDS: usize = LANES - 1;
/// The places at which an m-mer of a word's windows can start.
const ROWS: usize = 32 + MAX_WINDOWS as usize - 1;

/// No fewer than the windows of a step.
const MAX_RUNS: usize = 32 * LANES;

type Row = [u16; LANES];

/// A minimizer, and a run of windows that have it.
#[derive(Clone, Copy, Default)]
pub struct Minimizer {
    /// Its first letter.
    pub place: u32,
    /// Bit d is the window that goes on for d letters after it.
    pub windows: u16,
}

#[repr(align(64))]
pub struct Finder {
    /// The hash of the eight letters from each place, in a word and the next.
    hashes: [Row; 64],
    /// For each window the least rank. Its low bits say where the first m-mer with that rank starts...
    first: [Row; ROWS],
    /// ...and how far before offset 15 the last one does.
    last: [Row; ROWS],
    /// The words of a step, complemented, and the same letters from the last back. In either, the bytes from any place
    /// on are a strand with its first letter highest.
    strands: [[u64; 2 * LANES + 1]; 2],
    /// The first letter of the step.
    start: usize,
    /// A bit for each window that ends the run before it.
    ends: [u32; LANES + 1],
    /// For each run of windows with one minimizer: its first window, that minimizer's place, and its key.
    starts: [u16; MAX_RUNS],
    places: [u16; MAX_RUNS],
    keys: [u64; MAX_RUNS],
    runs: usize,
    scheme: Scheme,
}

impl Finder {
    pub fn new(scheme: Scheme) -> Box<Self> {
        Box::new(Self {
            hashes: [[0; _]; _],
            first: [[0; _]; _],
            last: [[OFFSET_MASK; _]; _],
            strands: [[0; _]; 2],
            start: 0,
            ends: [0; _],
            starts: [0; _],
            places: [0; _],
            keys: [0; _],
            runs: 0,
            scheme,
        })
    }

    /// The keys of the minimizers of the `wanted` windows, in order, for [`STEP_WORDS`] words from `start`.
    /// `codes` has a word more than `wanted`.
    #[inline(always)]
    pub fn step(&mut self, codes: &[u64], wanted: &[u32], start: usize) -> &[u64] {
        let wanted = &wanted[start..wanted.len().min(start + STEP_WORDS)];
        self.runs = 0;
        if wanted.iter().fold(0, |all, windows| all | windows) == 0 {
            return &[];
        }
        self.start = 32 * start;
        self.load(&codes[start..]);
        if self.scheme.w > 1 {
            self.hash();
            self.rank();
        }
        let [changes, ties] = self.events();
        let count = self.find_runs(wanted, &changes, &ties);
        for (place, &first) in self.places.iter_mut().zip(&self.starts[..count]) {
            let (lane, window) = (usize::from(first) / 32 % LANES, usize::from(first) % 32);
            let mut offset = self.first[window][lane];
            if ties[lane] >> window & 1 == 1 {
                let [forward, reverse] =
                    strands_at(codes, self.start + usize::from(first), self.scheme.k);
                offset = if forward < reverse { !self.last[window][lane] } else { offset };
            }
            *place = first + (offset & OFFSET_MASK);
        }
        let (scheme, [own, other]) = (self.scheme, &self.strands);
        let mmer = |strand, place: usize| {
            let bytes = &bytemuck::bytes_of(strand)[place / 4 % (16 * LANES)..][..8];
            bytemuck::pod_read_unaligned::<u64>(bytes) >> (2 * (place % 4))
                & ((1 << (2 * scheme.m)) - 1)
        };
        for (key, &place) in self.keys.iter_mut().zip(&self.places[..count]) {
            let (place, last) = (usize::from(place), 32 * (LANES + 1) - scheme.m as usize);
            *key = scheme.key_of(mmer(own, place).max(mmer(other, last - place)));
        }
        self.runs = count;
        &self.keys[..count]
    }

    /// Appends to `chosen` the minimizers of the last step that pass, by their index and their key.
    #[inline(always)]
    pub fn choose(&self, passes: impl Fn(usize, u64) -> bool, chosen: &mut Vec<Minimizer>) {
        for (first, keys) in (0..).step_by(64).zip(self.keys[..self.runs].chunks(64)) {
            // Which pass cannot be predicted, so they are noted without a branch.
            let note =
                |noted: u64, (index, &key)| noted | u64::from(passes(first + index, key)) << index;
            let mut noted = keys.iter().enumerate().fold(0, note);
            while noted != 0 {
                chosen.push(self.minimizer(first + noted.trailing_zeros() as usize));
                noted &= noted - 1;
            }
        }
    }

    #[inline(always)]
    fn minimizer(&self, index: usize) -> Minimizer {
        let (first, place) = (usize::from(self.starts[index]), usize::from(self.places[index]));
        let later = (u64::from(self.ends[first / 32]) | u64::from(self.ends[first / 32 + 1]) << 32)
            >> (first % 32)
            >> 1;
        let windows =
            (later ^ later.wrapping_sub(1)) << (self.scheme.w as usize - 1 + first - place);
        Minimizer { place: (self.start + place) as u32, windows: windows as u16 }
    }

    #[inline(always)]
    fn load(&mut self, codes: &[u64]) {
        let mut words = [0; LANES + 1];
        let count = words.len().min(codes.len());
        words[..count].copy_from_slice(&codes[..count]);
        for (index, word) in words.into_iter().enumerate() {
            (self.strands[0][index], self.strands[1][LANES - index]) =
                (word ^ COMPLEMENT, reverse_codes(word));
        }
    }

    /// Notes where the runs of `wanted` windows start and end, and returns how many there are.
    #[inline(always)]
    fn find_runs(&mut self, wanted: &[u32], changes: &[u32; LANES], ties: &[u32; LANES]) -> usize {
        let (mut count, mut was_last) = (0, 1);
        self.ends = [u32::MAX; _];
        for (lane, &wanted) in wanted.iter().enumerate().take(STEP_WORDS) {
            let alone = ties[lane] | !wanted;
            (self.ends[lane], was_last) =
                (changes[lane] | alone | alone << 1 | was_last, alone >> 31);
            // A fixed number at a time spares a mispredicted branch for each word.
            let mut left = self.ends[lane] & wanted;
            let end = count + left.count_ones() as usize;
            loop {
                for start in &mut self.starts[count..][..6] {
                    (*start, left) = (
                        (32 * lane as u32 + left.trailing_zeros()) as u16,
                        left & left.wrapping_sub(1),
                    );
                }
                count += 6;
                if left == 0 {
                    break;
                }
            }
            count = end;
        }
        count
    }

    #[inline(always)]
    fn hash(&mut self) {
        // Both strands of each eight letters, as far as the first of the next word.
        let (mut forward, mut reverse) = ([[0; LANES]; 5], [[0; LANES]; 5]);
        for quarter in 0..5 {
            let (word, shift) = (quarter / 4, 16 * (quarter % 4));
            forward[quarter] =
                from_fn(|lane| (self.strands[1][LANES - word - lane] >> (48 - shift)) as u16);
            reverse[quarter] = from_fn(|lane| (self.strands[0][word + lane] >> shift) as u16);
        }
        for (quarter, rows) in self.hashes[..32].as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let ([mut f0, mut f1], [mut r0, mut r1]) = (
                [forward[quarter], forward[quarter + 1]],
                [reverse[quarter], reverse[quarter + 1]],
            );
            for row in rows {
                *row = from_fn(|lane| end_hash(f0[lane], r0[lane]));
                (f0, f1) = (
                    from_fn(|lane| f0[lane] << 2 | f1[lane] >> 14),
                    f1.map(|letters| letters << 2),
                );
                (r0, r1) = (
                    from_fn(|lane| r0[lane] >> 2 | r1[lane] << 14),
                    r1.map(|letters| letters >> 2),
                );
            }
        }
        let further = (self.scheme.k - END_LETTERS) as usize;
        self.hashes.as_flattened_mut().copy_within(1..1 + further * LANES, 32 * LANES);
    }

    /// Doubles the m-mers that each row stands for, up to w.
    #[inline(always)]
    fn rank(&mut self) {
        let (w, apart) = (self.scheme.w as usize, (self.scheme.m - END_LETTERS) as usize);
        let (mut covered, mut rows) = (1, 32 + w - 1);
        for row in 0..rows {
            let (own, other) = (self.hashes[row], self.hashes[row + apart]);
            let ranks: Row = from_fn(|lane| own[lane].min(other[lane]));
            (self.first[row], self.last[row]) = (ranks, from_fn(|lane| ranks[lane] | OFFSET_MASK));
        }
        while covered < w {
            let reach = covered.min(w - covered);
            (covered, rows) = (covered + reach, rows - reach);
            for row in 0..rows {
                let (own, other) = (self.first[row], self.first[row + reach]);
                self.first[row] =
                    from_fn(|lane| own[lane].min(other[lane].wrapping_add(reach as u16)));
                let (own, other) = (self.last[row], self.last[row + reach]);
                self.last[row] =
                    from_fn(|lane| own[lane].min(other[lane].wrapping_sub(reach as u16)));
            }
        }
    }

    /// A bit for each window whose first least m-mer is not that of the window before, and for each that has several.
    #[inline(always)]
    fn events(&self) -> [[u32; LANES]; 2] {
        let (mut events, mut before) = ([[0; LANES]; 2], [0; LANES]);
        before[1..].copy_from_slice(&self.first[31][..LANES - 1]);
        for half in 0..2 {
            let [mut changes, mut ties] = [[0u16; LANES]; 2];
            for row in 16 * half..16 * (half + 1) {
                let (first, last) = (self.first[row], self.last[row]);
                let top = |is_set: bool| u16::from(is_set) << 15;
                changes = from_fn(|lane| {
                    changes[lane] >> 1 | top(first[lane].wrapping_add(1) != before[lane])
                });
                ties =
                    from_fn(|lane| ties[lane] >> 1 | top(first[lane] ^ last[lane] != OFFSET_MASK));
                before = first;
            }
            for (all, own) in events.iter_mut().zip([changes, ties]) {
                *all = from_fn(|lane| all[lane] | u32::from(own[lane]) << (16 * half));
            }
        }
        events
    }
}
