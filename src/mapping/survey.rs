//! What the first reads of a library say of all: how its mates lie, and how its qualities are written.
//!
//! Reads are counted and not bytes, so the answer is the same however the input is stored or cut.

use std::ops::RangeInclusive;

use super::inserts::{Inserts, ReadStart};
use super::{Batch, CpuAligner, Mapper, Placement};
use crate::io::records::reads::{ReadFormat, Reads};

/// These show the qualities, and whether there are pairs at all.
const FIRST_READS: usize = 1000;
/// Inserts are learned from this many pairs whose mates both have a sure place,
const SURE_PAIRS: usize = 2048;
/// or from those that there are among this many reads.
const MAX_READS: usize = 1 << 17;
const MIN_QUALITY: u8 = 20;
/// Phred+64 has no letter under this, Solexa's included,
const LOWEST_OF_64: u8 = b';';
/// and its highest is one of these. In Phred+33 they stand for 58 to 73, at which no sequencer ends.
const HIGHEST_OF_64: RangeInclusive<u8> = b'['..=b'j';

/// What holds for all reads of a file, or of two mate files.
#[derive(Debug, Default, PartialEq)]
pub struct Library {
    pub inserts: Inserts,
    pub has_pairs: bool,
    pub is_phred_64: bool,
}

pub struct Survey<'a> {
    mapper: &'a Mapper,
    reads: usize,
    has_pairs: bool,
    /// The lowest and the highest letter.
    qualities: (u8, u8),
    sure_pairs: Vec<[ReadStart; 2]>,
}

impl<'a> Survey<'a> {
    pub fn new(mapper: &'a Mapper) -> Self {
        Self { mapper, reads: 0, has_pairs: false, qualities: (u8::MAX, 0), sure_pairs: Vec::new() }
    }

    /// Whether further reads would change nothing.
    pub fn is_complete(&self) -> bool {
        let has_enough = self.sure_pairs.len() >= SURE_PAIRS || self.reads >= MAX_READS;
        has_enough || (self.reads >= FIRST_READS && !self.has_pairs)
    }

    /// Takes in the next reads.
    pub fn add(&mut self, reads: &Reads) {
        for read in reads.iter().take(FIRST_READS.saturating_sub(self.reads)) {
            self.has_pairs |= read.is_first_mate;
            if reads.format() == Some(&ReadFormat::Fastq) {
                let widen = |(low, high): (u8, u8), &letter| (low.min(letter), high.max(letter));
                self.qualities = read.qualities().iter().fold(self.qualities, widen);
            }
        }
        if self.has_pairs {
            self.add_pairs(reads);
        }
        self.reads += reads.len();
    }

    pub fn finish(mut self) -> Library {
        let (lowest, highest) = self.qualities;
        self.sure_pairs.truncate(SURE_PAIRS);
        Library {
            inserts: Inserts::learn(&self.sure_pairs),
            has_pairs: self.has_pairs,
            is_phred_64: lowest >= LOWEST_OF_64 && HIGHEST_OF_64.contains(&highest),
        }
    }

    /// Places each mate alone.
    fn add_pairs(&mut self, reads: &Reads) {
        let Mapper { index, settings, seed, simd } = self.mapper;
        let mut batch = Batch::new(*seed, *simd);
        let wanted = reads.fragments().take_while(|own| self.reads + own.first < MAX_READS);
        let pairs = Vec::from_iter(wanted.filter(|fragment| fragment.len() == 2));
        pairs.iter().flat_map(|pair| pair.iter()).for_each(|read| batch.push(read.letters()));
        CpuAligner::new(index, *settings, *simd).align(&mut batch);
        for (pair, placements) in pairs.iter().zip(batch.placements().as_chunks::<2>().0) {
            let contig = |own: &Placement| index.contigs().find(own.trace.position).0;
            let is_sure = placements.iter().all(|own| own.quality() >= MIN_QUALITY);
            if is_sure && contig(&placements[0]) == contig(&placements[1]) {
                self.sure_pairs.push([0, 1].map(|mate| {
                    let own = &placements[mate];
                    let left = own.trace.position.saturating_sub(own.trace.first_base.into());
                    ReadStart::of(left, pair[mate].letters().len(), own.is_reverse())
                }));
            }
        }
    }
}
