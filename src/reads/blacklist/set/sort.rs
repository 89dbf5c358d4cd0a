//! Sorting pieces, whose keys are spread evenly, at a cost for each that is the same in any set.

use std::iter::once;

use super::piece::Piece;
use super::scheme::KEY_BITS;
use super::slice::{SLICE_BITS, refill};

/// About the pieces that are sorted at once within a core's own cache, and by comparing them.
const CACHED_PIECES: usize = 1 << 11;
const COMPARED_PIECES: usize = 3;

/// Pieces, in groups that follow each other.
#[derive(Default)]
pub struct Grouped {
    pieces: Vec<Piece>,
    starts: Vec<usize>,
}

#[derive(Default)]
pub struct Sorter {
    coarse: Grouped,
    fine: Grouped,
}

impl Grouped {
    /// Takes the pieces of all `parts`, by a counting sort.
    pub fn fill<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Piece]> + Clone,
        groups: usize,
        group_of: impl Fn(u64) -> usize,
    ) {
        refill(&mut self.starts, groups + 1);
        let starts = &mut self.starts[..];
        parts.clone().flatten().for_each(|piece| starts[group_of(piece.key)] += 1);
        (1..=groups).for_each(|group| starts[group] += starts[group - 1]);
        refill(&mut self.pieces, starts[groups]);
        // Each group fills from its end, which leaves its start.
        let pieces = &mut self.pieces[..];
        parts.flatten().for_each(|&piece| {
            let start = &mut starts[group_of(piece.key)];
            *start -= 1;
            pieces[*start] = piece;
        });
    }

    pub fn group(&self, group: usize) -> &[Piece] {
        &self.pieces[self.starts[group]..self.starts[group + 1]]
    }

    /// Groups pieces whose keys share their top bits by the next few, into groups of at least about `size`.
    /// Returns the bits that those share.
    fn divide<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Piece]> + Clone,
        shared_bits: u32,
        size: usize,
    ) -> u32 {
        let bits = (parts.clone().map(<[Piece]>::len).sum::<usize>() / size).max(2).ilog2();
        self.fill(parts, 1 << bits, |key| {
            (key << (64 - KEY_BITS + shared_bits) >> (64 - bits)) as usize
        });
        shared_bits + bits
    }

    fn for_each_group(&mut self, mut change: impl FnMut(&mut [Piece])) {
        self.starts.windows(2).for_each(|group| change(&mut self.pieces[group[0]..group[1]]));
    }
}

impl Sorter {
    /// The pieces of one slice, ascending and without repeats.
    pub fn distinct<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Piece]> + Clone,
    ) -> &mut Vec<Piece> {
        let shared_bits = self.coarse.divide(parts, SLICE_BITS, CACHED_PIECES);
        self.coarse.for_each_group(|pieces| {
            self.fine.divide(once(&*pieces), shared_bits, COMPARED_PIECES);
            self.fine.for_each_group(<[Piece]>::sort_unstable);
            pieces.copy_from_slice(&self.fine.pieces);
        });
        self.coarse.pieces.dedup();
        &mut self.coarse.pieces
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn keys_come_sorted_however_many_and_however_spread() {
        let (mut rng, mut sorter) = (fastrand::Rng::with_seed(1), Sorter::default());
        for count in [200_000, 0, 1, 30, 5000, 70_000] {
            for spread in [u64::MAX, 0xff << 50, 0] {
                let key = |_| Piece {
                    key: (5 << (64 - SLICE_BITS) | (rng.u64(..) & spread) >> SLICE_BITS)
                        >> (64 - KEY_BITS),
                    ..Piece::default()
                };
                let keys = Vec::from_iter((0..count).map(key));
                assert!(sorter.distinct(keys.chunks(999)).iter().eq(BTreeSet::from_iter(&keys)));
            }
        }
    }
}
