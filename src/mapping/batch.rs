//! Reads packed for either back end, and their results.

use std::iter;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::codes::{self, EACH, PER_WORD, UNKNOWN};
use super::inserts::Inserts;
use super::placement::{Gap, Placement};
use super::results::Results;
use super::scoring::{END_POINTS, MIN_SCORE, UNKNOWN_COST};
use super::strand::{Read, SLOTS_PER_WORD, Strand};
use super::{FEWEST_BASES, MOST_BASES};
use crate::engine::simd::Simd;

/// Some reads, and after an aligner has seen them, their places.
pub struct Batch {
    pub(super) reads: Vec<Read>,
    /// The strands of the reads, and a spare word.
    pub(super) words: Vec<u64>,
    /// The reads that are followed by their mates.
    first_mates: Vec<u32>,
    /// How mates are expected to lie.
    pub inserts: Inserts,
    /// How many further places of a read are wanted.
    pub max_alternatives: usize,
    pub(super) results: Results,
    seed: u64,
    simd: Simd,
}

impl Batch {
    /// An empty batch. `seed` enters every random choice for its reads.
    pub fn new(seed: u64, simd: Simd) -> Self {
        let (reads, first_mates, inserts, results) = Default::default();
        Self {
            reads,
            words: vec![0],
            first_mates,
            inserts,
            max_alternatives: 0,
            results,
            seed,
            simd,
        }
    }

    /// Drops the reads.
    pub fn clear(&mut self) {
        self.reads.clear();
        self.words.truncate(1);
        self.first_mates.clear();
    }

    /// Adds a read. One that is too short or too long will be unmapped.
    pub fn push(&mut self, letters: &[u8]) {
        let first = self.words.len() - 1;
        let mut read = Read { first_word: first as u32, ..Read::default() };
        if (FEWEST_BASES..=MOST_BASES).contains(&letters.len()) {
            let count = letters.len().div_ceil(PER_WORD);
            self.words.resize(first + 2 * count + 1, 0);
            let (forward, reverse) = self.words[first..].split_at_mut(count);
            let has_unknown = self.simd.specialise(
                #[inline(always)]
                || pack(letters, forward, reverse),
            );
            read.len = letters.len() as u16;
            read.max_points =
                if has_unknown { max_points(letters) } else { read.len + 2 * END_POINTS };
            read.key = xxh3_64_with_seed(bytemuck::cast_slice(forward), self.seed);
        }
        self.reads.push(read);
    }

    /// Adds two mates, which are placed together.
    pub fn push_pair(&mut self, first: &[u8], second: &[u8]) {
        self.first_mates.push(self.reads.len() as u32);
        self.push(first);
        self.push(second);
    }

    /// The indices of each single read, and of each two mates.
    pub fn fragments(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut first_mates, mut end) = (self.first_mates.iter().peekable(), 0);
        iter::from_fn(move || {
            let start = end;
            end += 1 + usize::from(first_mates.next_if_eq(&&(start as u32)).is_some());
            (start < self.len()).then_some(start..end)
        })
    }

    /// The number of reads.
    pub fn len(&self) -> usize {
        self.reads.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    /// The result for each read.
    pub fn placements(&self) -> &[Placement] {
        &self.results.placements
    }

    /// The gaps of read `index`, along the genome.
    pub fn gaps(&self, index: usize) -> impl Iterator<Item = Gap> + Clone {
        self.results.gaps(self.results.first_gaps[index], &self.results.placements[index])
    }

    /// Its further places that score at least four fifths as much, best first, each with its gaps.
    pub fn alternatives(
        &self,
        index: usize,
    ) -> impl Iterator<Item = (&Placement, impl Iterator<Item = Gap> + Clone)> {
        // Most reads have no rival, which spares the search.
        let has_rival = self.results.placements[index].rival_points >= MIN_SCORE;
        let all = if has_rival { &self.results.alternatives[..] } else { &[] };
        let later = &all[all.partition_point(|other| (other.read as usize) < index)..];
        let own = later.iter().take_while(move |other| other.read as usize == index);
        own.map(|own| (&own.placement, self.results.gaps(own.first_gap, &own.placement)))
    }

    #[inline(always)]
    pub(super) fn strand(&self, read: u32, strand: u16) -> Strand<'_> {
        self.reads[read as usize].strand(&self.words, strand)
    }

    /// The hits that the batch needs room for.
    pub(super) fn slots(&self) -> usize {
        self.words.len() * SLOTS_PER_WORD
    }
}

/// Fills both strands, of which `reverse` has a spare word, and returns whether there is an N.
#[inline(always)]
fn pack(letters: &[u8], forward: &mut [u64], reverse: &mut [u64]) -> bool {
    let (count, spare) = (forward.len(), forward.len() * PER_WORD - letters.len());
    for (to, letters) in forward.iter_mut().zip(letters.as_chunks().0) {
        *to = word_of(letters);
    }
    forward[count - 1] = word_of(letters.last_chunk().expect("reads are longer")) >> (4 * spare);
    for (to, &word) in reverse.iter_mut().zip(forward.iter().rev()) {
        *to = codes::reverse_complement(word);
    }
    for index in 0..count {
        reverse[index] = codes::from(reverse, index * PER_WORD + spare);
    }
    forward.iter().any(|word| word >> 2 & EACH != 0)
}

#[inline(always)]
fn word_of(letters: &[u8; PER_WORD]) -> u64 {
    let mut word = *letters;
    for letter in &mut word {
        *letter = codes::of(*letter, UNKNOWN);
    }
    codes::pack(word)
}

/// The points of a read whose every base matches. It may do better with some Ns clipped.
fn max_points(letters: &[u8]) -> u16 {
    let (mut points, mut most) = (END_POINTS, 0);
    for &letter in letters {
        let cost = u16::from(codes::of(letter, UNKNOWN) == UNKNOWN) * UNKNOWN_COST;
        points = (points + 1).saturating_sub(cost);
        most = most.max(points);
    }
    most.max(points + END_POINTS)
}
