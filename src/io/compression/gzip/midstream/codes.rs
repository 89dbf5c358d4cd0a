//! The Huffman codes of a block, and what their symbols stand for.

use std::iter::repeat_n;

use super::bits::{Bits, lowest};
use crate::io::compression::gzip::deflate::{DISTANCES, END_OF_BLOCK, LITERALS_AND_LENGTHS, ORDER};

const LONGEST_WORD: usize = 15;

/// The least value of a symbol, and the number of bits after its word that are added to that.
#[derive(Clone, Copy)]
pub struct Span {
    pub base: u16,
    pub extra_bits: u8,
}

impl Span {
    pub fn of_length(symbol: u16) -> Option<Self> {
        match symbol {
            257..285 => Some(Self::doubling(symbol - 257, 4, 3)),
            285 => Some(Self { base: 258, extra_bits: 0 }),
            _ => None,
        }
    }

    pub fn of_distance(symbol: u16) -> Option<Self> {
        (symbol < DISTANCES as u16).then(|| Self::doubling(symbol, 2, 1))
    }

    /// After the first two groups of symbols, each `group` has a bit more than the last.
    #[inline]
    fn doubling(index: u16, group: u16, least: u16) -> Self {
        let extra_bits = (index / group).saturating_sub(1);
        let base = least + ((index - group * extra_bits) << extra_bits);
        Self { base, extra_bits: extra_bits as u8 }
    }

    pub fn read(self, bits: &mut Bits) -> usize {
        usize::from(self.base) + bits.take(self.extra_bits)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Word {
    pub symbol: u16,
    /// As it is read, with its first bit lowest.
    pub value: u16,
    pub bits: u8,
}

#[derive(Default)]
pub struct Code {
    /// Shortest first.
    pub words: Vec<Word>,
    counts: [u16; LONGEST_WORD + 1],
}

impl Code {
    /// Fails unless the words leave no room for another, or are the one bit that zlib allows.
    fn set(&mut self, lengths: &[u8]) -> Option<()> {
        let used = (0..).zip(lengths).filter(|&(_, &bits)| bits > 0);
        self.counts = Default::default();
        used.clone().for_each(|(_, &bits)| self.counts[usize::from(bits)] += 1);
        let (mut firsts, mut index, mut value) = ([(0, 0); LONGEST_WORD + 1], 0, 0);
        for (first, count) in firsts.iter_mut().zip(self.counts) {
            *first = (index, 2 * value);
            (index, value) = (index + usize::from(count), 2 * value + u32::from(count));
        }
        if value != 1 << LONGEST_WORD && (index > 1 || index > self.counts[1].into()) {
            return None;
        }
        self.words.resize(index, Word::default());
        for (symbol, &bits) in used {
            let (index, value) = &mut firsts[usize::from(bits)];
            self.words[*index] =
                Word { symbol, value: (value.reverse_bits() >> (32 - bits)) as u16, bits };
            (*index, *value) = (*index + 1, *value + 1);
        }
        Some(())
    }

    /// Reads a word, a bit at a time.
    pub fn read(&self, bits: &mut Bits) -> Option<u16> {
        let (mut rest, mut shorter, mut rank) = (bits.peek(), 0, 0);
        for count in self.counts[1..].iter().map(|&count| usize::from(count)) {
            (rank, rest) = (2 * rank + (rest & 1) as usize, rest >> 1);
            if rank < count {
                let word = self.words[shorter + rank];
                bits.at += usize::from(word.bits);
                return Some(word.symbol);
            }
            (shorter, rank) = (shorter + count, rank - count);
        }
        None
    }
}

#[derive(Default)]
pub struct Codes {
    /// With the lengths of matches, and the end of the block.
    pub literals: Code,
    pub distances: Code,
    lengths: Vec<u8>,
}

impl Codes {
    pub fn set_fixed(&mut self) -> Option<()> {
        let runs = [(8, 144), (9, 112), (7, 24), (8, 8)].map(|(bits, count)| repeat_n(bits, count));
        self.literals.set(&Vec::from_iter(runs.into_iter().flatten()))?;
        self.distances.set(&[5; 32])
    }

    /// Reads the header of a dynamic block, after its type.
    pub fn read(&mut self, bits: &mut Bits) -> Option<()> {
        let (literals, distances) = (257 + bits.take(5), 1 + bits.take(5));
        if literals > LITERALS_AND_LENGTHS || distances > DISTANCES {
            return None;
        }
        let table = self.read_code_of_lengths(bits)?;
        self.lengths.clear();
        while self.lengths.len() < literals + distances {
            let word = table[lowest(bits.peek(), 7) as usize]?;
            bits.at += usize::from(word.bits);
            match word.symbol {
                16 => self.lengths.extend(repeat_n(*self.lengths.last()?, 3 + bits.take(2))),
                17 => self.lengths.extend(repeat_n(0, 3 + bits.take(3))),
                18 => self.lengths.extend(repeat_n(0, 11 + bits.take(7))),
                length => self.lengths.push(length as u8),
            }
        }
        if self.lengths.len() > literals + distances || self.lengths[usize::from(END_OF_BLOCK)] == 0
        {
            return None;
        }
        self.literals.set(&self.lengths[..literals])?;
        self.distances.set(&self.lengths[literals..])
    }

    /// The word that each seven bits start with.
    fn read_code_of_lengths(&mut self, bits: &mut Bits) -> Option<[Option<Word>; 128]> {
        let (mut lengths, mut table) = ([0; ORDER.len()], [None; 128]);
        for symbol in &ORDER[..4 + bits.take(4)] {
            lengths[*symbol] = bits.take(3) as u8;
        }
        self.literals.set(&lengths)?;
        for &word in &self.literals.words {
            fill(&mut table, word.value, word.bits, Some(word));
        }
        Some(table)
    }
}

/// Sets each entry whose index has `value` in its lowest `bits`.
#[inline]
pub fn fill<T: Copy, const N: usize>(table: &mut [T; N], value: u16, bits: u8, entry: T) {
    (usize::from(value)..N).step_by(1 << bits).for_each(|index| table[index] = entry);
}
