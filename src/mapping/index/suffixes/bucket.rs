//! Sorts suffixes that start alike.

use std::cmp::Ordering;
use std::io;

use rayon::prelude::*;

use super::cover::Cover;
use super::entry::{KEY_BITS, Layout};
use super::text::{PERIOD, Text};

const DIGIT_BITS: usize = KEY_BITS / 3;
const MIN_BY_DIGITS: usize = 1 << DIGIT_BITS;
/// Only a simple repeat gives more entries, and a copy of them might not fit.
const MAX_BY_DIGITS: usize = 1 << 19;
/// So many tied entries are worth sharing among threads.
const MIN_SHARED: usize = 1 << 14;
const TIES_AT_ONCE: usize = 64;

pub struct Sorter<'a> {
    text: &'a Text,
    cover: Cover,
    pub layout: Layout,
}

impl<'a> Sorter<'a> {
    pub fn new(text: &'a Text) -> io::Result<Self> {
        Ok(Self { text, cover: Cover::rank(text)?, layout: Layout::for_text(text.len) })
    }

    /// The order of two suffixes that agree in `depth` bases.
    #[inline(always)]
    pub fn compare(&self, a: usize, b: usize, depth: usize) -> Ordering {
        self.cover.compare(self.text, a, b, depth)
    }

    /// `entries` agree in `depth` bases, and their keys are the next ones.
    pub fn sort(&self, entries: &mut [u64], depth: usize) {
        let depth = depth + self.layout.key_bases();
        let mut ties = Vec::from_iter(self.sort_by_keys(entries));
        ties.par_chunks_mut(TIES_AT_ONCE).for_each(|some| {
            for &entry in some.iter().flat_map(|tied| tied.iter()) {
                self.text.prefetch(self.layout.position(entry) + depth);
            }
            self.break_ties(Vec::from_iter(some.iter_mut().map(|tied| (&mut **tied, depth))));
        });
    }

    fn sort_by_keys<'e>(&self, entries: &'e mut [u64]) -> impl Iterator<Item = &'e mut [u64]> {
        match entries.len() {
            ..MIN_BY_DIGITS => entries.sort_unstable(),
            MIN_BY_DIGITS..MAX_BY_DIGITS => sort_by_digits(entries),
            _ => entries.par_sort_unstable(),
        }
        let layout = self.layout;
        let equals = entries.chunk_by_mut(move |&a, &b| layout.key(a) == layout.key(b));
        equals.filter(|tied| tied.len() > 1)
    }

    /// Sorts the suffixes of a repeat by where each first differs from one of them, and how. That
    /// passes over what they share in one step.
    fn break_ties(&self, mut ties: Vec<(&mut [u64], usize)>) {
        let layout = self.layout;
        while let Some((entries, depth)) = ties.pop() {
            if entries.len() == 2 || depth >= PERIOD {
                entries.sort_unstable_by(|&a, &b| {
                    self.compare(layout.position(a), layout.position(b), depth)
                });
                continue;
            }
            let pivot = layout.position(entries[entries.len() / 2]);
            let give_key = |entry: &mut u64| {
                *entry =
                    layout.with_key(*entry, self.key_beside(pivot, layout.position(*entry), depth));
            };
            match entries.len() {
                ..MIN_SHARED => entries.iter_mut().for_each(give_key),
                _ => entries.par_iter_mut().for_each(give_key),
            }
            ties.extend(self.sort_by_keys(entries).map(|tied| {
                let mismatch = PERIOD - (layout.key(tied[0]) >> 2).abs_diff(PERIOD);
                (tied, mismatch + 1)
            }));
        }
    }

    /// A place, and the base at the first mismatch. The pivot's place is `PERIOD`, and the later the
    /// mismatch, the nearer to that a suffix comes from below or from above.
    #[inline(always)]
    fn key_beside(&self, pivot: usize, position: usize, depth: usize) -> usize {
        let differs =
            (position != pivot).then(|| self.text.mismatch(position, pivot, depth..PERIOD));
        differs.flatten().map_or(PERIOD << 2, |offset| {
            let [own, pivots] = [position, pivot].map(|start| self.text.word(start + offset) >> 62);
            let place = if own < pivots { offset } else { 2 * PERIOD - offset };
            place << 2 | own as usize
        })
    }
}

/// A radix sort, whose time for each entry does not grow with their number.
fn sort_by_digits(entries: &mut [u64]) {
    let digit = |entry: u64, place: usize| {
        (entry >> (64 - KEY_BITS + place * DIGIT_BITS)) as usize % (1 << DIGIT_BITS)
    };
    let mut counts = [[0u32; 1 << DIGIT_BITS]; 3];
    for &entry in entries.iter() {
        (0..3).for_each(|place| counts[place][digit(entry, place)] += 1);
    }
    let mut copy = entries.to_vec();
    let (mut from, mut to) = (&mut copy[..], entries);
    for (place, next) in counts.iter_mut().enumerate() {
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &entry in from.iter() {
            let next = &mut next[digit(entry, place)];
            to[*next as usize] = entry;
            *next += 1;
        }
        (from, to) = (to, from);
    }
}
