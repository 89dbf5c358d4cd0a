//! Searching on the CPU.
//!
//! An [index](super::index), or bit planes that take 256 pairs at a time, bound the equal buckets.
//! The pairs that could be hits are then counted exactly from their registers.

use std::sync::{Arc, OnceLock};

use super::counting::count;
use super::index::{self, Layout, Part, Scratch};
use super::planes::{LANES, Planes};
use super::survivors::survivors;
use super::{Database, Hit, Selection, Tile};
use crate::engine::simd::Simd;
use crate::engine::threads;

/// How the pairs that could be hits are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Count every pair in full, which needs nothing built.
    Rows,
    /// Scan bit planes.
    Planes,
    /// Probe an index. It keeps the layout that it was first asked for.
    Index(Layout),
}

/// A [`Database`] with its planes and its index, each built when first needed. Threads share it.
pub struct HostDatabase {
    database: Arc<Database>,
    planes: OnceLock<Planes>,
    index: OnceLock<Vec<Part>>,
    pub(super) part_references: usize,
}

impl HostDatabase {
    /// Builds nothing yet.
    pub fn new(database: Arc<Database>) -> Self {
        let part_references = index::PART_REFERENCES;
        Self { database, planes: OnceLock::new(), index: OnceLock::new(), part_references }
    }

    /// Builds what `method` needs, on all threads, unless it is there.
    pub fn prepare(&self, method: Method) {
        match method {
            Method::Rows => {}
            Method::Planes => _ = self.planes(),
            Method::Index(layout) => _ = self.index(layout),
        }
    }

    fn planes(&self) -> &Planes {
        let database = &self.database;
        let build = || Planes::of_many(database.rows(), database.settings().buckets);
        self.planes.get_or_init(|| threads::install(build))
    }

    fn index(&self, layout: Layout) -> &[Part] {
        let (rows, buckets) = (self.database.rows(), self.database.settings().buckets);
        let build = || index::build(rows, buckets, layout, self.part_references);
        self.index.get_or_init(|| threads::install(build))
    }
}

/// Searches tiles on one thread.
pub struct CpuSearcher<'a> {
    host: &'a HostDatabase,
    selection: &'a Selection,
    simd: Simd,
    scratch: Option<Scratch>,
}

impl<'a> CpuSearcher<'a> {
    /// A searcher for the pairs that pass `selection`.
    pub fn new(host: &'a HostDatabase, selection: &'a Selection, simd: Simd) -> Self {
        Self { host, selection, simd, scratch: None }
    }

    /// Fills the hits of `tile`.
    pub fn search(&mut self, tile: &mut Tile, method: Method) {
        tile.clear_hits();
        let min_equal = self.selection.min_equal as usize;
        match method {
            _ if tile.is_empty() || min_equal > self.host.database.settings().buckets => {}
            Method::Index(layout) if min_equal > 0 => self.probe(tile, self.host.index(layout)),
            Method::Planes if min_equal > 0 => self.scan(tile, Some(self.host.planes())),
            _ => self.scan(tile, None),
        }
    }

    fn probe(&mut self, tile: &mut Tile, index: &[Part]) {
        let Selection { min_equal, top, .. } = *self.selection;
        let buckets = self.host.database.settings().buckets;
        let mut found = Vec::new();
        for part in index {
            for query in 0..tile.len() {
                if tile.first_reference(query) >= part.references.end || !tile.make_room(top) {
                    break;
                }
                let scratch = self.scratch.get_or_insert_with(|| Scratch::new(buckets));
                self.simd.specialise(
                    #[inline(always)]
                    || {
                        part.probe(
                            tile.row(query),
                            tile.first_reference(query),
                            min_equal,
                            scratch,
                            &mut found,
                        )
                    },
                );
                found.drain(..).for_each(|reference| self.recount(tile, query, reference));
            }
        }
    }

    fn scan(&self, tile: &mut Tile, planes: Option<&Planes>) {
        let database = &self.host.database;
        let buckets = database.settings().buckets;
        let max_unequal = buckets as u32 - self.selection.min_equal;
        let planes = planes.map(|theirs| (Planes::of(tile.rows(0..tile.len()), buckets), theirs));
        for references in tile.first_reference(0) / LANES..database.len().div_ceil(LANES) {
            if !tile.make_room(self.selection.top) {
                return;
            }
            for queries in 0..tile.len().div_ceil(LANES) {
                let survivors = planes.as_ref().map_or([u16::MAX; LANES], |(own, theirs)| {
                    let blocks = (own.block(queries), theirs.block(references));
                    survivors(self.simd, blocks.0, blocks.1, buckets, max_unequal)
                });
                for (query, mut lanes) in (queries * LANES..tile.len()).zip(survivors) {
                    while lanes != 0 {
                        self.recount(
                            tile,
                            query,
                            references * LANES + lanes.trailing_zeros() as usize,
                        );
                        lanes &= lanes - 1;
                    }
                }
            }
        }
    }

    /// Adds a pair to the hits, if it is one.
    fn recount(&self, tile: &mut Tile, query: usize, reference: usize) {
        let database = &self.host.database;
        if reference < database.len() && tile.meets(query, reference) {
            let rows = (tile.row(query), database.row(reference));
            let counts = self.simd.specialise(
                #[inline(always)]
                || count(rows.0, rows.1),
            );
            if self.selection.passes(counts) {
                tile.hits.push(Hit { query: query as u32, reference: reference as u32, counts });
            }
        }
    }
}
