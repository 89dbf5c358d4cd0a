//! What the CPU and the GPU search with: some queries in, their hits out.

use std::cmp::Reverse;
use std::num::NonZero;
use std::ops::Range;

use anyhow::Result;

use super::Hit;
use crate::engine::gpu::{Memory, Staging};

/// Which references a query meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// All of them.
    All,
    /// It is a reference itself, and meets those after it.
    Later,
    /// It is a reference itself, and meets the others.
    Others,
}

impl Pairing {
    /// How many references could have been a query's match, which scales its E-values.
    pub fn candidates(self, references: usize) -> usize {
        references.saturating_sub((self != Self::All).into())
    }

    /// Whether the query with this index among all is compared with `reference`.
    pub(super) fn meets(self, query: usize, reference: usize) -> bool {
        match self {
            Self::All => true,
            Self::Later => reference > query,
            Self::Others => reference != query,
        }
    }

    /// The pairs that these `queries` are in.
    pub(super) fn pairs(self, queries: Range<usize>, references: usize) -> u64 {
        let before = |query: usize| {
            let earlier = if self == Self::Later { query * query.saturating_sub(1) / 2 } else { 0 };
            (query * self.candidates(references) - earlier) as u64
        };
        before(queries.end) - before(queries.start)
    }
}

/// Consecutive queries, each to be compared with the references.
pub struct Tile {
    /// Which references they meet.
    pub pairing: Pairing,
    /// The first one's index among all queries.
    pub first_query: usize,
    /// In no particular order, once a searcher has run. Those past a query's top may be among them.
    pub hits: Vec<Hit>,
    /// A searcher gives up on a tile of several queries that has many more hits than this.
    pub(super) max_hits: usize,
    is_overfull: bool,
    buckets: usize,
    len: usize,
    rows: Staging<u16>,
}

impl Tile {
    /// Allocates room for `capacity` queries, which meet all references and have any number of hits.
    pub fn new(capacity: usize, buckets: usize, memory: Memory) -> Result<Self> {
        Ok(Self {
            pairing: Pairing::All,
            first_query: 0,
            hits: Vec::new(),
            max_hits: usize::MAX,
            is_overfull: false,
            buckets,
            len: 0,
            rows: memory.allocate(capacity * buckets)?,
        })
    }

    /// Forgets the queries.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds a query. Panics past the capacity, or for another number of buckets.
    pub fn push(&mut self, registers: &[u16]) {
        self.next_row().copy_from_slice(registers);
    }

    /// The number of queries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no queries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The most queries that fit.
    pub(super) fn capacity(&self) -> usize {
        self.rows.len() / self.buckets
    }

    /// A query's registers.
    pub fn row(&self, query: usize) -> &[u16] {
        self.rows(query..query + 1)
    }

    /// Whether the searcher gave up, and the queries have to be searched in smaller tiles.
    pub(super) fn is_overfull(&self) -> bool {
        self.is_overfull
    }

    /// Sorts the hits by query, then best first, then by reference, and keeps the `top` of each query.
    pub fn rank(&mut self, top: Option<NonZero<usize>>) {
        // The bits of a positive float sort as it does.
        let key = |hit: &Hit| (hit.query, Reverse(hit.counts.rank().to_bits()), hit.reference);
        self.hits.sort_by_cached_key(key);
        let Some(top) = top else { return };
        let (mut query, mut place) = (0, 0);
        self.hits.retain(|hit| {
            (query, place) = (hit.query, if hit.query == query { place + 1 } else { 1 });
            place <= top.get()
        });
    }

    /// Adds a query that matches nothing.
    pub(super) fn push_blank(&mut self) {
        self.next_row().fill(0);
    }

    pub(super) fn rows(&self, queries: Range<usize>) -> &[u16] {
        &self.rows[..self.len * self.buckets]
            [queries.start * self.buckets..queries.end * self.buckets]
    }

    /// The first reference that a query meets.
    pub(super) fn first_reference(&self, query: usize) -> usize {
        if self.pairing == Pairing::Later { self.first_query + query + 1 } else { 0 }
    }

    pub(super) fn meets(&self, query: usize, reference: usize) -> bool {
        self.pairing.meets(self.first_query + query, reference)
    }

    pub(super) fn clear_hits(&mut self) {
        self.hits.clear();
        self.is_overfull = false;
    }

    /// Drops hits past the `top` if there are too many, and returns whether the search may go on.
    pub(super) fn make_room(&mut self, top: Option<NonZero<usize>>) -> bool {
        if self.hits.len() > self.max_hits && self.len > 1 {
            if top.is_some() {
                self.rank(top);
            }
            self.is_overfull = self.hits.len() > self.max_hits / 2;
        }
        !self.is_overfull
    }

    fn next_row(&mut self) -> &mut [u16] {
        self.len += 1;
        &mut self.rows[(self.len - 1) * self.buckets..][..self.buckets]
    }
}
