//! Sorts a genome's suffixes on all threads, without ever holding them all (after Kärkkäinen 2007).
//!
//! Each of 16 *passes* takes the suffixes that start with one pair of bases, deals them into
//! *buckets* by their next few, and sorts each bucket in the cache.

mod bucket;
mod cover;
mod entry;
#[cfg(test)]
mod tests;
mod text;

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use bucket::Sorter;
pub use entry::Layout;
pub use text::Text;

use crate::engine::pages::Pages;

const PASSES: usize = 16;
const MAX_BUCKET_BASES: u32 = 8;
/// The text is dealt from this many pieces side by side.
const PIECES: usize = 64;

/// The suffixes of a text, counted by bucket.
pub struct Suffixes<'a> {
    text: &'a Text,
    sorter: Sorter<'a>,
    bucket_bases: usize,
    pieces: Vec<Piece>,
}

struct Piece {
    positions: Range<usize>,
    counts: Vec<usize>,
}

impl<'a> Suffixes<'a> {
    pub fn of(text: &'a Text) -> io::Result<Self> {
        // Buckets of 4,000 to 16,000 suffixes, while there are few enough to deal into.
        let bucket_bases = text.len.ilog(4).saturating_sub(6).clamp(2, MAX_BUCKET_BASES) as usize;
        let piece_len = text.len.div_ceil(PIECES);
        let piece = |start: usize| {
            let positions = start..text.len.min(start + piece_len);
            let mut counts = vec![0; 1 << (2 * bucket_bases)];
            for position in positions.clone() {
                counts[prefix(text.word(position), bucket_bases)] += 1;
            }
            Piece { positions, counts }
        };
        let pieces = (0..text.len).into_par_iter().step_by(piece_len).map(piece).collect();
        Ok(Self { text, sorter: Sorter::new(text)?, bucket_bases, pieces })
    }

    pub fn layout(&self) -> Layout {
        self.sorter.layout
    }

    /// The most suffixes that are held at once.
    pub fn largest_pass(&self) -> usize {
        (0..PASSES).map(|pass| self.in_pass(pass)).fold(0, usize::max)
    }

    /// The row of the whole text. Row 0 is the empty suffix.
    pub fn whole_row(&self) -> usize {
        let pass = prefix(self.text.word(0), 2);
        let before = |piece: &Piece| {
            let mut count = 0;
            self.text.find(pass, &piece.positions, |position| {
                count += usize::from(self.sorter.compare(position, 0, 0).is_lt());
            });
            count
        };
        let in_earlier_passes: usize = (0..pass).map(|pass| self.in_pass(pass)).sum();
        1 + in_earlier_passes + self.pieces.par_iter().map(before).sum::<usize>()
    }

    /// Calls `take` with the [entries](Layout) of all rows in order, a multiple of `multiple` at a
    /// time but for the last.
    pub fn sort(
        self,
        multiple: usize,
        mut take: impl FnMut(&[u64]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut rows = Pages::try_zeroed(multiple + self.largest_pass())?;
        rows[0] = self.layout().entry(0, self.text.len, self.text.word_before(self.text.len) >> 62);
        let mut left_over = 1;
        for pass in 0..PASSES {
            let end = left_over + self.in_pass(pass);
            self.deal(pass, &mut rows[left_over..end]);
            self.sort_buckets(pass, &mut rows[left_over..end]);
            left_over = end % multiple;
            take(&rows[..end - left_over])?;
            rows.copy_within(end - left_over..end, 0);
        }
        take(&rows[..left_over])
    }

    fn deal(&self, pass: usize, mut entries: &mut [u64]) {
        let (buckets, layout) = (self.buckets(pass), self.layout());
        let mut places = Vec::from_iter(self.pieces.iter().map(|_| Vec::new()));
        for bucket in buckets.clone() {
            for (piece, places) in self.pieces.iter().zip(&mut places) {
                places.push(split_off(&mut entries, piece.counts[bucket]).iter_mut());
            }
        }
        self.pieces.par_iter().zip(places).for_each(|(piece, mut places)| {
            self.text.find(pass, &piece.positions, |position| {
                let word = self.text.word_before(position);
                let (before, bases) = (word >> 62, word << 2);
                let place = places[prefix(bases, self.bucket_bases) - buckets.start].next();
                let key = bases << (2 * self.bucket_bases);
                *place.expect("it was counted") = layout.entry(key, position, before);
            });
        });
    }

    fn sort_buckets(&self, pass: usize, mut entries: &mut [u64]) {
        let buckets =
            self.buckets(pass).map(|bucket| split_off(&mut entries, self.in_bucket(bucket)));
        Vec::from_iter(buckets)
            .into_par_iter()
            .for_each(|bucket| self.sorter.sort(bucket, self.bucket_bases));
    }

    fn buckets(&self, pass: usize) -> Range<usize> {
        let count = (1 << (2 * self.bucket_bases)) / PASSES;
        pass * count..(pass + 1) * count
    }

    fn in_bucket(&self, bucket: usize) -> usize {
        self.pieces.iter().map(|piece| piece.counts[bucket]).sum()
    }

    fn in_pass(&self, pass: usize) -> usize {
        self.buckets(pass).map(|bucket| self.in_bucket(bucket)).sum()
    }
}

#[inline(always)]
fn prefix(word: u64, bases: usize) -> usize {
    (word >> (64 - 2 * bases)) as usize
}

fn split_off<'a>(entries: &mut &'a mut [u64], count: usize) -> &'a mut [u64] {
    entries.split_off_mut(..count).expect("they were counted")
}
