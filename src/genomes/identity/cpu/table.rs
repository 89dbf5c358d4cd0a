//! The seeds of a strand, and the table that finds them in an indexed genome.

use std::mem;
use std::ops::Range;

use super::filter::Filter;
use crate::engine::simd::{Simd, prefetch};
use crate::genomes::identity::rules::MAX_PLACES;
use crate::genomes::identity::seeds::{NO_SEED, Seeding};
use crate::sequence::planes::{Strand, Strands};

/// Ends a chain.
const NO_CELL: u32 = u32::MAX;

/// A base of the indexed genome, counted on its strand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub strand: usize,
    pub base: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Seed {
    pub base: u32,
    pub key: u32,
}

/// For each cell of a strand, the key of its seed and that one's place within its word.
#[derive(Default)]
pub struct Seeds {
    seeding: Option<Seeding>,
    pub keys: Vec<u32>,
    offsets: Vec<u8>,
    cell_shift: u32,
}

impl Seeds {
    pub fn forget(&mut self) {
        self.seeding = None;
    }

    /// Finds them, unless that has been done with this `seeding`.
    #[inline(always)]
    pub fn find_once(&mut self, strand: &Strand, seeding: Seeding) {
        if self.seeding.replace(seeding) != Some(seeding) {
            self.cell_shift = seeding.cell_bases.ilog2();
            match seeding.cell_bases {
                32 => self.find::<1>(strand, seeding),
                _ => self.find::<4>(strand, seeding),
            }
        }
    }

    /// The loop is vectorised if the `CELLS` of a word are known when it is compiled.
    #[inline(always)]
    fn find<const CELLS: usize>(&mut self, strand: &Strand, seeding: Seeding) {
        let seeding = Seeding { cell_bases: 32 / CELLS as u32, ..seeding };
        let words = strand.len().div_ceil(32) as usize;
        self.keys.resize(words * CELLS, NO_SEED);
        self.offsets.resize(words * CELLS, 0);
        let keys = &mut self.keys.as_chunks_mut::<CELLS>().0[..words];
        let offsets = &mut self.offsets.as_chunks_mut::<CELLS>().0[..words];
        let (low, high) = (&strand.planes[0][..words + 1], &strand.planes[1][..words + 1]);
        for word in 0..words {
            let (own, next) = ([low[word], high[word]], [low[word + 1], high[word + 1]]);
            for cell in 0..CELLS {
                let (offset, key) = seeding.seed(own, next, cell as u32 * seeding.cell_bases);
                (offsets[word][cell], keys[word][cell]) = (offset as u8, key);
            }
        }
    }

    /// Asks for those from `base` on.
    #[inline(always)]
    pub fn prefetch(&self, base: u32) {
        for line in 0..3 {
            self.prefetch_cell((base >> self.cell_shift) as usize + 16 * line);
        }
    }

    #[inline(always)]
    fn prefetch_cell(&self, cell: usize) {
        prefetch(self.keys.as_ptr().wrapping_add(cell));
        prefetch(self.offsets.as_ptr().wrapping_add(cell));
    }

    #[inline(always)]
    fn base(&self, cell: usize) -> u32 {
        ((cell as u32) << self.cell_shift) / 32 * 32 + u32::from(self.offsets[cell])
    }
}

/// The places of a genome's seeds on both strands.
#[derive(Default)]
pub struct SeedTable {
    seeds: [Seeds; 2],
    /// Each bucket is a chain of cells, which are numbered through both strands, and starts at its lowest.
    heads: Vec<u32>,
    links: Vec<u32>,
    filter: Filter,
    bases: u32,
}

impl SeedTable {
    #[inline(always)]
    pub fn set(&mut self, genome: &Strands, seeding: Seeding) {
        self.bases = genome.0[0].len();
        for (seeds, strand) in self.seeds.iter_mut().zip(&genome.0) {
            seeds.forget();
            seeds.find_once(strand, seeding);
        }
        let cells = self.seeds[0].keys.len();
        self.heads.clear();
        self.heads.resize(2 * cells + 2, NO_CELL);
        self.links.resize(2 * cells, NO_CELL);
        self.filter.set([&self.seeds[0].keys, &self.seeds[1].keys]);
        let heads = &mut self.heads[..];
        for (strand, seeds) in self.seeds.iter().enumerate().rev() {
            let links = &mut self.links[strand * cells..][..cells];
            // Whether a cell has a seed is a toss-up, so those without one get a bucket too, and no branch.
            for (cell, (link, &key)) in links.iter_mut().zip(&seeds.keys).enumerate().rev() {
                *link = mem::replace(
                    &mut heads[bucket(key, heads.len())],
                    (strand * cells + cell) as u32,
                );
            }
        }
    }

    /// The first of `seeds` among these `bases` that gets past the filter.
    #[inline(always)]
    pub fn next_seed(&self, seeds: &Seeds, bases: Range<u32>, simd: Simd) -> Option<Seed> {
        let mut cell = (bases.start >> seeds.cell_shift) as usize;
        let keys = &seeds.keys[..bases.end.div_ceil(1 << seeds.cell_shift) as usize];
        loop {
            cell += self.filter.first_hit(&keys[cell..], simd)?;
            if bases.contains(&seeds.base(cell)) {
                prefetch(&self.heads[bucket(keys[cell], self.heads.len())]);
                return Some(Seed { base: seeds.base(cell), key: keys[cell] });
            }
            cell += 1;
        }
    }

    /// Asks for the first cell of the bucket of `key`.
    #[inline(always)]
    pub fn prefetch(&self, key: u32) {
        let first = self.heads[bucket(key, self.heads.len())] as usize;
        let (strand, cell) = self.split(first);
        self.seeds[strand].prefetch_cell(cell);
        prefetch(self.links.as_ptr().wrapping_add(first));
    }

    /// The strand of a cell, and its number there.
    #[inline(always)]
    fn split(&self, cell: usize) -> (usize, usize) {
        let strand = usize::from(cell >= self.seeds[0].keys.len());
        (strand, cell - strand * self.seeds[0].keys.len())
    }

    /// Finds the `places` of `key`, ascending, or none if there are too many.
    #[inline(always)]
    pub fn find(&self, key: u32, places: &mut Vec<Place>) {
        let mut next = self.heads[bucket(key, self.heads.len())];
        places.clear();
        while next != NO_CELL {
            let (strand, cell) = self.split(next as usize);
            let seeds = &self.seeds[strand];
            if seeds.keys[cell] == key && seeds.base(cell) < self.bases {
                if places.len() == MAX_PLACES {
                    return places.clear();
                }
                places.push(Place { strand, base: seeds.base(cell) });
            }
            next = self.links[next as usize];
        }
    }
}

/// Maps keys evenly to the numbers from 1 to under `count`, and [`NO_SEED`] to 0.
#[inline(always)]
fn bucket(key: u32, count: usize) -> usize {
    (key as usize * (count - 1) + u32::MAX as usize) >> 32
}
