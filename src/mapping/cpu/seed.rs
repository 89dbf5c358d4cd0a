//! Seeding. Every strand of many reads takes a step in turn, so that their cache misses overlap.
//!
//! The index is searched from a seed's last base to its first. That is the order of the opposite
//! strand, which a walk therefore reads, complementing it.

use std::mem;
use std::ops::Range;

use super::reads::Reads;
use crate::mapping::codes::{self, COMPLEMENT, EACH, PER_WORD, UNKNOWN};
use crate::mapping::deque::Hit;
use crate::mapping::index::Fm;
use crate::mapping::pass::Pass;

/// A seed that is growing.
#[derive(Clone)]
struct Walk {
    /// Before its prefix is looked up, that prefix.
    rows: Range<u64>,
    read: u32,
    /// The first word of the opposite strand.
    first_word: u32,
    /// The seed, on the opposite strand.
    start: u16,
    end: u16,
    len: u16,
    strand: u16,
}

/// Reused queues of walks.
#[derive(Default)]
pub struct Seeder {
    starting: Vec<Walk>,
    growing: Vec<Walk>,
    current: Vec<Walk>,
}

impl Seeder {
    /// Starts `pass` for the `active` reads, and fills their deques.
    #[inline(always)]
    pub fn seed(&mut self, fm: &Fm, pass: &Pass, active: &[u32], reads: &mut Reads) {
        for &index in active {
            reads.searches[index as usize].start_pass();
            let (read, end) = (&reads.reads[index as usize], pass.skipped_bases as u16);
            for strand in 0..2 {
                let first_word = read.first_word_of(1 - strand);
                let walk = Walk {
                    rows: 0..0,
                    read: index,
                    first_word,
                    start: 0,
                    end,
                    len: read.len,
                    strand,
                };
                self.start(fm, reads, walk);
            }
        }
        let mut current = mem::take(&mut self.current);
        while !self.starting.is_empty() || !self.growing.is_empty() {
            mem::swap(&mut current, &mut self.starting);
            for mut walk in current.drain(..) {
                walk.rows = fm.rows_of(walk.rows.start as usize);
                if walk.rows.is_empty() {
                    reads.searches[walk.read as usize].clear_seed(walk.strand);
                    self.start(fm, reads, walk);
                } else {
                    self.grow_or_end(fm, pass, reads, walk);
                }
            }
            mem::swap(&mut current, &mut self.growing);
            for mut walk in current.drain(..) {
                let rows = fm.extend(&walk.rows, walk.next_code(reads) ^ COMPLEMENT);
                if rows.is_empty() {
                    walk.add_hit(pass, reads, false);
                    reads.searches[walk.read as usize].clear_seed(walk.strand);
                    walk.end += 1;
                    self.start(fm, reads, walk);
                } else {
                    if rows.end - rows.start <= u64::from(pass.narrow_rows)
                        && pass.is_repeat(walk.bases(), walk.rows.end - walk.rows.start)
                    {
                        walk.add_hit(pass, reads, false);
                    }
                    (walk.rows, walk.end) = (rows, walk.end + 1);
                    self.grow_or_end(fm, pass, reads, walk);
                }
            }
        }
        self.current = current;
        for &index in active {
            let (search, hits) = reads.search_and_hits(index);
            search.deque.open(hits);
        }
    }

    /// Starts the next seed at the first prefix without an N, if there is one.
    #[inline(always)]
    fn start(&mut self, fm: &Fm, reads: &Reads, mut walk: Walk) {
        let bases = fm.shape.prefix_bases as u16;
        while walk.end + bases <= walk.len {
            let word = codes::from(&reads.words[walk.first_word as usize..], walk.end.into());
            let prefix = (word ^ (EACH * u64::from(COMPLEMENT))) & codes::first(bases.into());
            if prefix & (EACH * u64::from(UNKNOWN)) == 0 {
                (walk.start, walk.end) = (walk.end, walk.end + bases);
                walk.rows.start = codes::squeeze(prefix);
                fm.prefixes.prefetch(walk.rows.start as usize);
                return self.starting.push(walk);
            }
            walk.end += 1;
        }
    }

    #[inline(always)]
    fn grow_or_end(&mut self, fm: &Fm, pass: &Pass, reads: &mut Reads, walk: Walk) {
        let is_narrow = walk.rows.end - walk.rows.start <= u64::from(pass.narrow_rows);
        if (is_narrow & walk.is_long(pass))
            | (walk.end == walk.len)
            | (walk.next_code(reads) & UNKNOWN != 0)
        {
            walk.add_hit(pass, reads, true);
            self.start(fm, reads, walk);
        } else {
            fm.prefetch_extension(&walk.rows);
            self.growing.push(walk);
        }
    }
}

impl Walk {
    #[inline(always)]
    fn next_code(&self, reads: &Reads) -> u8 {
        codes::at(&reads.words[self.first_word as usize..], self.end.into())
    }

    #[inline(always)]
    fn bases(&self) -> usize {
        usize::from(self.end - self.start)
    }

    #[inline(always)]
    fn is_long(&self, pass: &Pass) -> bool {
        self.bases() >= pass.seed_bases as usize
    }

    /// How many of its bases differ from the next but one.
    #[inline(always)]
    fn breaks(&self, reads: &Reads) -> usize {
        let (words, last) = (&reads.words[self.first_word as usize..], usize::from(self.end) - 2);
        let count = |base: usize| {
            let unequal = codes::from(words, base) ^ codes::from(words, base + 2);
            ((unequal | unequal >> 1) & EACH & codes::first(last - base)).count_ones() as usize
        };
        (self.start.into()..last).step_by(PER_WORD).map(count).sum()
    }

    #[inline(always)]
    fn add_hit(&self, pass: &Pass, reads: &mut Reads, is_uncleared: bool) {
        if self.is_long(pass) {
            let rows = self.rows.end - self.rows.start;
            let is_simple = Hit::is_simple(rows, self.bases(), || self.breaks(reads));
            let (search, hits) = reads.search_and_hits(self.read);
            hits[usize::from(search.deque.len)] = Hit {
                first_row: self.rows.start,
                rows: rows.min(u32::MAX.into()) as u32,
                offset: self.len - self.end,
                strand: self.strand,
                is_uncleared: is_uncleared.into(),
                is_simple: is_simple.into(),
                ..Hit::default()
            };
            search.deque.len += 1;
        }
    }
}
