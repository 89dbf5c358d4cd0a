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
pub const MAX_RUNS: usize = 32 * LANES;
/// Runs are taken in whole blocks, which vectorise. Those past the last are left from earlier steps.
const BLOCK: usize = 16;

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
    /// The hash of the eight letters from each place in a word. The last row is padding, for reading one lane on.
    hashes: [Row; 33],
    /// For each window the least rank. Its low bits say where the first m-mer with that rank starts...
    first: [Row; ROWS],
    /// ...and how far before offset 15 the last one does.
    last: [Row; ROWS],
    /// The words of a step. From any place on, these bytes are the other strand with its first letter highest.
    complemented: [u64; 2 * LANES + 1],
    reversed: [u64; LANES + 1],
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
            complemented: [0; _],
            reversed: [0; _],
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
        self.runs = self.find_runs(wanted, &changes, &ties);
        self.place(codes, &ties);
        self.make_keys();
        &self.keys[..self.runs]
    }

    /// Appends to `chosen` the minimizers of the last step that pass, by their index and their key.
    /// `passes` is also asked about stale keys, with any index under [`MAX_RUNS`].
    #[inline(always)]
    pub fn choose(&self, passes: impl Fn(usize, u64) -> bool, chosen: &mut Vec<Minimizer>) {
        for block in 0..self.runs.min(MAX_RUNS).div_ceil(BLOCK) {
            // Which pass cannot be predicted, so they are noted without a branch.
            let (first, mut noted) = (BLOCK * block, 0u64);
            for (index, &key) in self.keys[first..][..BLOCK].iter().enumerate() {
                noted |= u64::from(passes(first + index, key)) << index;
            }
            noted &= (1 << BLOCK.min(self.runs - first)) - 1;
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
        for (own, word) in self.complemented.iter_mut().zip(words) {
            *own = word ^ COMPLEMENT;
        }
        for (own, word) in self.reversed.iter_mut().zip(words) {
            *own = reverse_codes(word);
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

    /// Finds each run's minimizer. In place of its key it leaves the eight bytes in which it starts.
    #[inline(always)]
    fn place(&mut self, codes: &[u64], ties: &[u32; LANES]) {
        let bytes: &[u8] = bytemuck::cast_slice(&self.complemented);
        let runs = self.starts[..self.runs].iter().zip(&mut self.places).zip(&mut self.keys);
        for ((&first, place), key) in runs {
            let (lane, window) = (usize::from(first) / 32 % LANES, usize::from(first) % 32);
            let mut offset = self.first[window][lane];
            if ties[lane] >> window & 1 == 1 {
                let [forward, reverse] =
                    strands_at(codes, self.start + usize::from(first), self.scheme.k);
                offset = if forward < reverse { !self.last[window][lane] } else { offset };
            }
            *place = first + (offset & OFFSET_MASK);
            *key =
                bytemuck::pod_read_unaligned(&bytes[usize::from(*place) / 4 % (16 * LANES)..][..8]);
        }
    }

    /// Turns those bytes into keys.
    #[inline(always)]
    fn make_keys(&mut self) {
        let (scheme, spare) = (self.scheme, 64 - 2 * self.scheme.m);
        let blocks = self.keys.chunks_exact_mut(BLOCK).zip(self.places.chunks_exact(BLOCK));
        for (keys, places) in blocks.take(self.runs.div_ceil(BLOCK)) {
            for (key, place) in keys.iter_mut().zip(places) {
                let letters = *key >> (2 * (place % 4));
                let [forward, reverse] = [reverse_codes(letters ^ COMPLEMENT), letters << spare];
                *key = scheme.key_of((forward >> spare).max(reverse >> spare));
            }
        }
    }

    #[inline(always)]
    fn hash(&mut self) {
        // Both strands of each eight letters, as far as the first of the next word.
        let (mut forward, mut reverse) = ([[0; LANES]; 5], [[0; LANES]; 5]);
        for quarter in 0..5 {
            let (word, shift) = (quarter / 4, 16 * (quarter % 4));
            forward[quarter] = from_fn(|lane| (self.reversed[word + lane] >> (48 - shift)) as u16);
            reverse[quarter] = from_fn(|lane| (self.complemented[word + lane] >> shift) as u16);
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
    }

    /// A window that starts in a block of w rows has that block's last m-mers and the next one's first (van Herk 1992).
    #[inline(always)]
    fn rank(&mut self) {
        let (w, apart) = (self.scheme.w as usize, (self.scheme.m - END_LETTERS) as usize);
        for start in (0..32).step_by(w) {
            let end = start + w;
            let mut tail = ranks(&self.hashes, end - 1, apart);
            [self.first[end - 1], self.last[end - 1]] = tail;
            for row in (start..end - 1).rev() {
                tail = least(ranks(&self.hashes, row, apart), tail, 1);
                [self.first[row], self.last[row]] = tail;
            }
            let mut head = ranks(&self.hashes, end, apart);
            for row in start + 1..end.min(32) {
                [self.first[row], self.last[row]] =
                    least([self.first[row], self.last[row]], head, end - row);
                head = least(head, ranks(&self.hashes, row + w, apart), row - start);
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

/// Those of the m-mers of a row, as [`Finder::first`] and [`Finder::last`] have them.
#[inline(always)]
fn ranks(hashes: &[Row; 33], row: usize, apart: usize) -> [Row; 2] {
    // A place past the end of a word is in the next lane.
    let of = |row: usize| &hashes.as_flattened()[row % 32 * LANES + row / 32 % 2..][..LANES];
    let (own, other) = (of(row), of(row + apart));
    let ranks: Row = from_fn(|lane| own[lane].min(other[lane]));
    [ranks, from_fn(|lane| ranks[lane] | OFFSET_MASK)]
}

/// The ranks of two stretches together, where the `later` starts `reach` rows on.
#[inline(always)]
fn least([first, last]: [Row; 2], later: [Row; 2], reach: usize) -> [Row; 2] {
    [
        from_fn(|lane| first[lane].min(later[0][lane].wrapping_add(reach as u16))),
        from_fn(|lane| last[lane].min(later[1][lane].wrapping_sub(reach as u16))),
    ]
}
