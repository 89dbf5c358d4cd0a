//! Deflate (RFC 1951) in one pass, with a Huffman code that was fitted to an earlier block.
//!
//! On reads it is about three times as fast as libdeflate's fastest level, which takes a filter as
//! long as all its other work.

use std::ops::Range;
use std::{array, hint, iter};

use super::huffman::{self, Bits};
use super::matches::{self, Layout, Match, Tokens, Window};
use crate::engine::simd::Simd;
use crate::io::compression::gzip::deflate::{DISTANCES, END_OF_BLOCK, LITERALS_AND_LENGTHS, ORDER};

// The symbols of bytes, of the end and of lengths share one code. Those of distances follow here.
const END: usize = END_OF_BLOCK as usize;
const FIRST_DISTANCE: usize = LITERALS_AND_LENGTHS;
pub const SYMBOLS: usize = FIRST_DISTANCE + DISTANCES;
/// Stands for nothing, and has a word of no bits.
const BLANK: usize = SYMBOLS;
/// Four such words, and the rest of a byte, fit in 64 bits.
const LONGEST_WORD: u32 = 14;

/// How often a block has each symbol.
pub type Counts = [u32; SYMBOLS];

/// A word for every symbol, and the header of a block that uses them.
pub struct Code {
    pub words: [Bits; SYMBOLS + 1],
    pub header: Vec<Bits>,
}

impl Code {
    pub fn fitted_to(counts: &Counts) -> Self {
        let (first, second) = counts.split_at(FIRST_DISTANCE);
        let all = [first, second].map(|counts| huffman::code(counts, LONGEST_WORD)).concat();
        let words = array::from_fn(|symbol| all.get(symbol).copied().unwrap_or_default());
        Self { words, header: header(&all) }
    }
}

pub struct QuickDeflater {
    code: Code,
    window: Box<Window>,
    layout: Layout,
    simd: Simd,
}

impl QuickDeflater {
    /// For blocks like `sample`, of under 64 KiB.
    pub fn fitted_to(sample: &[u8], layout: Layout, simd: Simd) -> Self {
        let (mut window, mut counts): (Box<Window>, Counts) = (Box::new([0; _]), [0; _]);
        window[..sample.len()].copy_from_slice(sample);
        matches::parse(&window, sample.len(), layout, &mut counts);
        Self { code: Code::fitted_to(&counts), window, layout, simd }
    }

    /// Writes a whole stream to `target`, and returns its length.
    pub fn deflate(&mut self, block: &[u8], target: &mut Target) -> usize {
        self.window[..block.len()].copy_from_slice(block);
        self.simd.specialise(
            #[inline(always)]
            || {
                let Code { words, header } = &self.code;
                let mut writer = Writer { words, target, len: 0, pending: 0, count: 0 };
                header.iter().for_each(|&bits| writer.put([bits]));
                matches::parse(&self.window, block.len(), self.layout, &mut writer);
                writer.put([words[END], Bits { value: 0, count: 7 }]);
                writer.len
            },
        )
    }
}

/// Room for a block of nothing but the longest words.
pub type Target = [u8; 128 << 10];

/// The start of a last block, with the lengths of `words`.
fn header(words: &[Bits]) -> Vec<Bits> {
    const REPEAT: usize = 16;
    let bits = |value: usize, count| Bits { value: value as u32, count };
    let mut steps = Vec::new();
    for run in words.chunk_by(|a, b| a.count == b.count) {
        let once = (run[0].count as usize, Bits::default());
        steps.push(once);
        for repeats in run[1..].chunks(6).map(<[_]>::len) {
            match repeats {
                3.. => steps.push((REPEAT, bits(repeats - 3, 2))),
                _ => steps.extend(iter::repeat_n(once, repeats)),
            }
        }
    }
    let mut counts = [0; ORDER.len()];
    steps.iter().for_each(|&(step, _)| counts[step] += 1);
    let step_words = huffman::code(&counts, 7);

    let (is_last, is_dynamic) = (bits(1, 1), bits(2, 2));
    let sizes = [
        bits(FIRST_DISTANCE - 257, 5),
        bits(SYMBOLS - FIRST_DISTANCE - 1, 5),
        bits(ORDER.len() - 4, 4),
    ];
    let step_lengths = ORDER.map(|step| bits(step_words[step].count as usize, 3));
    let steps = steps.into_iter().flat_map(|(step, extra)| [step_words[step], extra]);
    [is_last, is_dynamic].into_iter().chain(sizes).chain(step_lengths).chain(steps).collect()
}

/// The symbol and the extra bits of the length, and those of the distance.
#[inline(always)]
fn symbols(Match { length, distance }: Match) -> [(usize, Bits); 2] {
    // Both are small floats: the symbol holds the exponent and the `leading` bits after the first.
    let split = |first: usize, value: u32, leading: u32| {
        let count = (value | 1 << leading).ilog2() - leading;
        let extra = Bits { value: value & ((1 << count) - 1), count };
        (first + ((count << leading) + (value >> count)) as usize, extra)
    };
    [split(END + 1, length as u32 - 3, 2), split(FIRST_DISTANCE, distance as u32 - 1, 1)]
}

impl Tokens for Counts {
    fn literals(&mut self, window: &Window, bytes: Range<usize>) {
        window[bytes].iter().for_each(|&byte| self[usize::from(byte)] += 1);
    }

    fn repeat(&mut self, found: Match) {
        symbols(found).into_iter().for_each(|(symbol, _)| self[symbol] += 1);
    }
}

struct Writer<'a> {
    words: &'a [Bits; SYMBOLS + 1],
    target: &'a mut Target,
    len: usize,
    /// The bits of the byte at `len`, and how many there are.
    pending: u64,
    count: u32,
}

impl Writer<'_> {
    /// Up to 56 bits in all.
    #[inline(always)]
    fn put<const N: usize>(&mut self, all: [Bits; N]) {
        let (mut value, mut count) = (0, 0);
        for bits in all {
            (value, count) = (value | u64::from(bits.value) << count, count + bits.count);
        }
        self.pending |= value << self.count;
        self.count += count;
        self.target[self.len..][..8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += self.count as usize / 8;
        self.pending >>= self.count / 8 * 8;
        self.count %= 8;
    }
}

impl Tokens for Writer<'_> {
    #[inline(always)]
    fn literals(&mut self, window: &Window, bytes: Range<usize>) {
        let (fours, rest) = window[bytes.clone()].as_chunks::<4>();
        for four in fours {
            self.put(four.map(|byte| self.words[usize::from(byte)]));
        }
        // A loop over the rest would be mispredicted as often as not.
        let first = (bytes.end - rest.len()) as u16 as usize;
        let symbol = |place| {
            hint::select_unpredictable(
                place < rest.len(),
                usize::from(window[first + place]),
                BLANK,
            )
        };
        self.put([0, 1, 2].map(|place| self.words[symbol(place)]));
    }

    #[inline(always)]
    fn repeat(&mut self, found: Match) {
        let [(length, length_bits), (distance, distance_bits)] = symbols(found);
        self.put([self.words[length], length_bits, self.words[distance], distance_bits]);
    }
}
