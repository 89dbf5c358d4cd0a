//! An inverted index, from a bucket and a score to the references that have it.
//!
//! The references are cut into *parts*, so that 16 bits number those of one, and a query's counters
//! for them stay in the nearest cache. In each bucket of a part, the low bits of a score pick a
//! *cell*, which lists its references. A query counts how often each reference turns up in its own
//! cells. That is never less than their equal buckets, so no hit is lost.
//!
//! `kernels/genomes/index.cu` builds and probes the same arrays on the GPU.

use std::ops::Range;

use rayon::prelude::*;

use crate::engine::pages::Pages;
use crate::engine::simd::prefetch;

/// One number is left over, for [`NOBODY`].
pub const PART_REFERENCES: usize = u16::MAX as usize;
const NOBODY: u16 = u16::MAX;
/// The cells of a bucket have to fit in a GPU block's shared memory.
const MAX_CELL_BITS: u32 = 14;
/// The buckets in a cache line, which are indexed together.
const LINE: usize = 32;
/// Lists up to this long are copied with one vector, and so without a branch to mispredict.
const SHORT_LIST: usize = 16;
/// A cell is fetched this many buckets before it is read.
const BUCKETS_AHEAD: usize = 32;

/// The shape of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    cell_bits: u32,
    /// Whether each entry has its score beside it, to tell it from the others in its cell.
    pub(super) has_keys: bool,
}

impl Layout {
    /// So many cells that unrelated sketches share one in about a quarter of a bucket.
    pub fn dense(buckets: usize) -> Self {
        Self { cell_bits: (buckets.ilog2() + 2).min(MAX_CELL_BITS), has_keys: false }
    }

    /// A cell for every two to four `references`, and the keys.
    pub fn sparse(buckets: usize, references: usize) -> Self {
        let cell_bits = (references / 2).max(2).ilog2().min(Self::dense(buckets).cell_bits);
        Self { cell_bits, has_keys: true }
    }

    pub(super) fn cells(self) -> usize {
        1 << self.cell_bits
    }

    /// The size of one bucket's lists and cells.
    pub(super) fn bytes(self, references: usize, parts: usize) -> usize {
        2 * (references + self.keys(references) + parts * (self.cells() + 1))
    }

    pub(super) fn keys(self, entries: usize) -> usize {
        if self.has_keys { entries } else { 0 }
    }

    fn cell(self, score: u16) -> usize {
        usize::from(score) & (self.cells() - 1)
    }
}

/// The index of some consecutive references.
pub(super) struct Part {
    pub references: Range<usize>,
    layout: Layout,
    /// For each bucket, where each cell's list starts, and where the last ends.
    starts: Pages<u16>,
    /// For each bucket, its lists, each in ascending order, with room for every reference.
    members: Pages<u16>,
    keys: Pages<u16>,
}

/// What a thread reuses from one query to the next.
pub(super) struct Scratch {
    counters: Box<[u8; 1 << 16]>,
    lists: Vec<(usize, usize)>,
    gathered: Vec<u16>,
}

impl Scratch {
    pub fn new(buckets: usize) -> Self {
        Self {
            counters: bytemuck::zeroed_box(),
            lists: vec![(0, 0); buckets],
            gathered: vec![0; buckets * SHORT_LIST],
        }
    }
}

/// Indexes `rows` in parts of equal size, on all threads.
pub(super) fn build(rows: &[u16], buckets: usize, layout: Layout, most: usize) -> Vec<Part> {
    let count = rows.len() / buckets;
    let size = count.div_ceil(count.div_ceil(most).max(1)).max(1);
    let parts = rows.par_chunks(size * buckets).enumerate();
    parts.map(|(number, rows)| Part::build(number * size, rows, buckets, layout)).collect()
}

impl Part {
    fn build(first: usize, rows: &[u16], buckets: usize, layout: Layout) -> Self {
        let (count, stride) = (rows.len() / buckets, layout.cells() + 1);
        let mut starts = Pages::zeroed(buckets * stride);
        let mut members = Pages::zeroed(rows.len() + SHORT_LIST);
        let mut keys = Pages::zeroed(layout.keys(members.len()));
        let mut key_lines = keys.chunks_mut(LINE * count);
        let lines = starts.chunks_mut(LINE * stride).zip(members.chunks_mut(LINE * count));
        let lines = Vec::from_iter(lines.map(|line| (line, key_lines.next().unwrap_or_default())));
        lines.into_par_iter().enumerate().for_each(|(line, ((starts, members), keys))| {
            // Each bucket's scores are first stored in the space that its lists will take.
            transpose(rows, buckets, line * LINE, members);
            let (mut scores, mut keys) = (vec![0; count], keys.chunks_mut(count));
            for (starts, members) in starts.chunks_mut(stride).zip(members.chunks_mut(count)) {
                scores.copy_from_slice(members);
                sort(&scores, layout, starts, members, keys.next().unwrap_or_default());
            }
        });
        Self { references: first..first + count, layout, starts, members, keys }
    }

    /// Adds to `found` each reference that may have `min_equal` buckets equal to the query's. Those
    /// before `first_wanted` may be left out.
    #[inline(always)]
    pub fn probe(
        &self,
        query: &[u16],
        first_wanted: usize,
        min_equal: u32,
        scratch: &mut Scratch,
        found: &mut Vec<usize>,
    ) {
        let unwanted = first_wanted.saturating_sub(self.references.start);
        match self.layout.has_keys {
            true => self.tally::<true>(query, unwanted, scratch),
            false => self.tally::<false>(query, unwanted, scratch),
        }
        let least = min_equal.min(u8::MAX.into()) as u8;
        let runs = scratch.counters.as_chunks_mut::<64>().0.iter_mut();
        for (first, run) in self.references.clone().step_by(64).zip(runs) {
            if run.iter().fold(0, |most, &count| count.max(most)) >= least {
                let references = (first..self.references.end).zip(*run);
                found.extend(
                    references.filter(|&(_, count)| count >= least).map(|(index, _)| index),
                );
            }
            *run = [0; 64];
        }
    }

    /// Finds each bucket's list, and has it fetched. Both are cache misses, which have to overlap.
    #[inline(always)]
    fn locate<const HAS_KEYS: bool>(&self, query: &[u16], lists: &mut [(usize, usize)]) {
        let (starts, arrays) = (&*self.starts, [self.members.as_ptr(), self.keys.as_ptr()]);
        let (layout, count, last) = (self.layout, self.references.len(), query.len() - 1);
        let cell = |bucket: usize| bucket * (layout.cells() + 1) + layout.cell(query[bucket]);
        for (bucket, list) in lists.iter_mut().enumerate() {
            prefetch(starts.as_ptr().wrapping_add(cell(last.min(bucket + BUCKETS_AHEAD))));
            let [start, end] = [0, 1].map(|side| usize::from(starts[cell(bucket) + side]));
            *list = (bucket * count + start, (end - start) * usize::from(query[bucket] != 0));
            for array in &arrays[..1 + usize::from(HAS_KEYS)] {
                prefetch(array.wrapping_add(list.0));
                prefetch(array.wrapping_add(list.0 + SHORT_LIST - 1));
            }
        }
    }

    #[inline(always)]
    fn tally<const HAS_KEYS: bool>(&self, query: &[u16], unwanted: usize, scratch: &mut Scratch) {
        let Scratch { counters, lists, gathered } = scratch;
        self.locate::<HAS_KEYS>(query, lists);
        let (members, keys) = (&*self.members, &*self.keys);
        let mut count = |member: u16| {
            let counter = &mut counters[usize::from(member)];
            *counter = counter.saturating_add(1);
        };
        let mut filled = 0;
        for (&(start, len), &score) in lists.iter().zip(query) {
            let list = |start: usize, len| {
                let keys = if HAS_KEYS { keys } else { members };
                let entries = members[start..][..len].iter().zip(&keys[start..][..len]);
                entries
                    .map(|(&member, &key)| if !HAS_KEYS || key == score { member } else { NOBODY })
            };
            if len <= SHORT_LIST {
                let places = gathered[filled..][..SHORT_LIST].iter_mut();
                places.zip(list(start, SHORT_LIST)).for_each(|(place, member)| *place = member);
                filled += len;
            } else {
                let skipped = members[start..][..len]
                    .partition_point(|&member| usize::from(member) < unwanted);
                list(start + skipped, len - skipped).for_each(&mut count);
            }
        }
        gathered[..filled].iter().copied().for_each(count);
    }
}

/// Fills `columns` with the scores of all `rows` in each of the [`LINE`] buckets from `first`.
fn transpose(rows: &[u16], buckets: usize, first: usize, columns: &mut [u16]) {
    let count = rows.len() / buckets;
    let mut block = [[0; LINE]; LINE];
    for (number, rows) in rows.chunks(LINE * buckets).enumerate() {
        for (line, row) in block.iter_mut().zip(rows.chunks(buckets)) {
            prefetch(row.as_ptr().wrapping_add(LINE * buckets + first));
            line.copy_from_slice(&row[first..][..LINE]);
        }
        for (bucket, column) in columns.chunks_mut(count).enumerate() {
            for (score, line) in column[number * LINE..].iter_mut().zip(&block) {
                *score = line[bucket % LINE];
            }
        }
    }
}

/// A counting sort of one bucket's references by cell. Empty registers are left out.
fn sort(scores: &[u16], layout: Layout, starts: &mut [u16], members: &mut [u16], keys: &mut [u16]) {
    // A cell's cursor moves from its start to its end, which is where the next one starts.
    let cursors = &mut starts[1..][..layout.cells()];
    let entries = || scores.iter().enumerate().filter(|&(_, &score)| score != 0);
    entries().for_each(|(_, &score)| cursors[layout.cell(score)] += 1);
    cursors.iter_mut().fold(0, |start, cursor| start + std::mem::replace(cursor, start));
    for (member, &score) in entries() {
        let cursor = &mut cursors[layout.cell(score)];
        members[usize::from(*cursor)] = member as u16;
        if layout.has_keys {
            keys[usize::from(*cursor)] = score;
        }
        *cursor += 1;
    }
}
