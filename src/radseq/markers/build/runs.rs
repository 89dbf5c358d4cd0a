//! Sorted runs of sequences with their counts, in memory or in a temporary file.
//!
//! An entry is a u16 length, a u16 number of counts whose top bit says that the letters are packed
//! four to a byte, the letters, and each count as a u32 source and a u32 depth.

use std::cmp::Ordering;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::simd::gather_pairs;
use crate::engine::spill::Spill;

/// The longest sequence.
pub const MAX_LETTERS: usize = u16::MAX as usize;
/// A run can be entered at every this many entries.
const BLOCK_ENTRIES: usize = 64;
const PACKED: u16 = 1 << 15;
/// Ranges are stretched once for each so many runs, up to a limit that bounds their memory.
const RUNS_PER_RANGE: usize = 256;
const MAX_STRETCH: usize = 8;

/// The letters of each packed byte, first lowest.
const UNPACKED: [[u8; 4]; 256] = {
    let mut table = [[0; 4]; 256];
    let mut index = 0;
    while index < 1024 {
        table[index / 4][index % 4] = b"ACTG"[(index / 4) >> (2 * (index % 4)) & 3];
        index += 1;
    }
    table
};

/// A file or a column, and a sequence's depth in it.
pub type Count = [u32; 2];

/// How sequences are sorted. Those of one length come out alike in both.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    /// Trimming keeps this order, so the length can be chosen after sorting.
    #[default]
    Alphabetical,
    /// rsx's: by length modulo 4, then alphabetical.
    Classic,
}

impl Order {
    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        (self.class(a), a).cmp(&(self.class(b), b))
    }

    /// Most comparisons are settled by a prefix that is kept beside each item, without a look at
    /// letters that are elsewhere in memory.
    pub fn sorted<T>(
        self,
        items: impl Iterator<Item = T>,
        sequence: impl Fn(&T) -> &[u8],
    ) -> impl Iterator<Item = T> {
        let with_prefix = |item| {
            let (letters, mut prefix) = (sequence(&item), [0; 16]);
            let shared = letters.len().min(15);
            prefix[0] = self.class(letters);
            prefix[1..=shared].copy_from_slice(&letters[..shared]);
            (u128::from_be_bytes(prefix), item)
        };
        let mut items: Vec<_> = items.map(with_prefix).collect();
        items.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| sequence(&a.1).cmp(sequence(&b.1)))
        });
        items.into_iter().map(|(_, item)| item)
    }

    fn class(self, sequence: &[u8]) -> u8 {
        if self == Self::Classic { (sequence.len() % 4) as u8 } else { 0 }
    }
}

/// Whether it has no letter but A, C, G and T.
pub fn is_plain(sequence: &[u8]) -> bool {
    let is_other = |letter| b"ACGT".iter().fold(true, |all, &base| all & (letter != base));
    sequence.iter().fold(0, |others, &letter| others | u8::from(is_other(letter))) == 0
}

#[derive(Default)]
pub struct Run {
    bytes: Vec<u8>,
    entries: usize,
    counts: usize,
    /// The first sequence and the first byte of each block.
    blocks: Vec<(Box<[u8]>, usize)>,
    /// Where the bytes are in the store's spill, if they were moved there.
    spilled: Option<Range<u64>>,
}

impl Run {
    /// Adds an entry, which must not come before the last.
    pub fn push(&mut self, sequence: &[u8], counts: &[Count]) {
        if self.entries.is_multiple_of(BLOCK_ENTRIES) {
            self.blocks.push((sequence.into(), self.bytes.len()));
        }
        self.entries += 1;
        self.counts += counts.len();
        let is_plain = is_plain(sequence);
        self.bytes.extend((sequence.len() as u16).to_le_bytes());
        self.bytes.extend((counts.len() as u16 | if is_plain { PACKED } else { 0 }).to_le_bytes());
        if is_plain {
            let (eights, rest) = sequence.as_chunks::<8>();
            let mut last = [0; 8];
            last[..rest.len()].copy_from_slice(rest);
            let pack = |letters: [u8; 8]| {
                (gather_pairs(u64::from_le_bytes(letters) >> 1) as u16).to_le_bytes()
            };
            self.bytes.extend(eights.iter().flat_map(|&letters| pack(letters)));
            self.bytes.extend(&pack(last)[..rest.len().div_ceil(4)]);
        } else {
            self.bytes.extend(sequence);
        }
        self.bytes.extend(counts.as_flattened().iter().flat_map(|number| number.to_le_bytes()));
    }

    fn byte_len(&self) -> usize {
        self.spilled.as_ref().map_or(self.bytes.len(), |bytes| (bytes.end - bytes.start) as usize)
    }

    /// The bytes of the blocks that can hold sequences of `range`.
    fn bytes_around(&self, range: &SequenceRange, order: Order) -> Range<usize> {
        let blocks_before = |bound: &[u8]| {
            self.blocks.partition_point(|(first, _)| order.compare(first, bound).is_lt())
        };
        let first = blocks_before(range.start).saturating_sub(1);
        let end = range.end.map_or(self.blocks.len(), blocks_before);
        let offset = |block: usize| self.blocks.get(block).map_or(self.byte_len(), |block| block.1);
        offset(first)..offset(end)
    }
}

/// Sequences from `start`, up to but not including `end`.
#[derive(Clone, Copy)]
pub struct SequenceRange<'a> {
    pub start: &'a [u8],
    pub end: Option<&'a [u8]>,
}

/// An entry, as a run holds it.
pub struct Entry<'a> {
    length: usize,
    is_packed: bool,
    letters: &'a [u8],
    counts: &'a [u8],
}

impl<'a> Entry<'a> {
    /// Those of some whole blocks.
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        iter::from_fn(move || {
            let [length, flagged]: [u16; 2] =
                bytemuck::cast(*bytes.split_off(..4)?.first_chunk::<4>()?);
            let [length, counts] = [length, flagged & !PACKED].map(usize::from);
            let is_packed = flagged & PACKED != 0;
            let letters = bytes.split_off(..if is_packed { length.div_ceil(4) } else { length })?;
            let counts = bytes.split_off(..counts * size_of::<Count>())?;
            Some(Self { length, is_packed, letters, counts })
        })
    }

    /// Adds its sequence to `letters`, and returns that.
    pub fn spell<'b>(&self, letters: &'b mut Vec<u8>) -> &'b [u8] {
        let start = letters.len();
        if self.is_packed {
            letters.extend(self.letters.iter().flat_map(|&byte| UNPACKED[usize::from(byte)]));
            letters.truncate(start + self.length);
        } else {
            letters.extend(self.letters);
        }
        &letters[start..]
    }

    /// The entry with only its first `length` letters, if it has so many.
    pub fn trimmed(&self, length: usize) -> Option<Self> {
        (self.length >= length).then_some(Self { length, ..*self })
    }

    /// Leaves out a last byte that is not full, since that can hold letters which were trimmed.
    pub fn hash(&self) -> u64 {
        xxh3_64(&self.letters[..if self.is_packed { self.length / 4 } else { self.length }])
    }

    pub fn counts(&self) -> impl Iterator<Item = Count> {
        self.counts.chunks_exact(size_of::<Count>()).map(bytemuck::pod_read_unaligned)
    }
}

/// All the runs of a table, in no particular order.
#[derive(Default)]
pub struct Store {
    runs: Vec<Run>,
    free_memory: u64,
    pub order: Order,
    /// What all sequences are trimmed to as they are read. Shorter ones are left out.
    pub length: Option<usize>,
    /// The runs for which there was no memory.
    pub spill: Spill,
}

impl Store {
    /// A store for workers to add to. Going through the pipeline's sink would make runs wait for
    /// those of earlier files.
    pub fn shared(memory: u64, order: Order) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { free_memory: memory, order, ..Self::default() }))
    }

    pub fn add(&mut self, mut run: Run) -> Result<()> {
        let length = run.bytes.len() as u64;
        if length <= self.free_memory {
            self.free_memory -= length;
            run.bytes.shrink_to_fit();
        } else {
            let start = self.spill.len();
            self.spill.push(&run.bytes).context("the counts exceed --memory")?;
            (run.bytes, run.spilled) = (Vec::new(), Some(start..start + length));
        }
        self.runs.push(run);
        Ok(())
    }

    /// The first sequences of ranges that have about `bytes` of letters and counts each.
    pub fn boundaries(&self, bytes: usize) -> Vec<Box<[u8]>> {
        let mut blocks = Vec::from_iter(self.runs.iter().flat_map(|run| {
            let counts = run.counts * size_of::<Count>() / run.blocks.len().max(1);
            run.blocks.iter().map(move |(first, _)| (first, BLOCK_ENTRIES * first.len() + counts))
        }));
        blocks.par_sort_unstable_by(|a, b| self.order.compare(a.0, b.0));
        // A range costs a search of every run, so more runs need longer ranges.
        let bytes = bytes * self.runs.len().div_ceil(RUNS_PER_RANGE).min(MAX_STRETCH);
        let (mut boundaries, mut held) = (vec![Box::<[u8]>::default()], 0);
        for (first, block_bytes) in blocks {
            let first = &first[..first.len().min(self.length.unwrap_or(MAX_LETTERS))];
            if held >= bytes && boundaries.last().map(AsRef::as_ref) != Some(first) {
                boundaries.push(first.into());
                held = 0;
            }
            held += block_bytes;
        }
        boundaries
    }

    /// Calls `visit` with each run's blocks that can hold sequences of `range`.
    pub fn for_each_run(&self, range: &SequenceRange, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut spilled = Vec::new();
        for run in &self.runs {
            let bytes = run.bytes_around(range, self.order);
            let Some(place) = &run.spilled else {
                visit(&run.bytes[bytes]);
                continue;
            };
            spilled.resize(bytes.len(), 0);
            self.spill.read_at(place.start + bytes.start as u64, &mut spilled)?;
            visit(&spilled);
        }
        Ok(())
    }
}
