//! What the CPU and the GPU search with: some queries in, their hits out.

use anyhow::Result;

use super::Hit;
use crate::gpu::{Memory, Staging};

/// Consecutive queries, each to be compared with the references.
pub struct Tile {
    /// A pair is a hit if it has this many equal buckets.
    pub min_equal: u32,
    /// If the queries are themselves the references from this index on, and each is to meet only
    /// those after it.
    pub own_index: Option<usize>,
    /// In no particular order, once a searcher has run.
    pub hits: Vec<Hit>,
    buckets: usize,
    len: usize,
    rows: Staging<u16>,
}

impl Tile {
    /// Allocates room for `capacity` queries.
    pub fn new(capacity: usize, buckets: usize, min_equal: u32, memory: Memory) -> Result<Self> {
        let rows = memory.allocate(capacity * buckets)?;
        Ok(Self { min_equal, own_index: None, hits: Vec::new(), buckets, len: 0, rows })
    }

    /// Forgets the queries.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds a query. Panics past the capacity, or for another number of buckets.
    pub fn push(&mut self, registers: &[u16]) {
        self.rows[self.len * self.buckets..][..self.buckets].copy_from_slice(registers);
        self.len += 1;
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
    pub fn capacity(&self) -> usize {
        self.rows.len() / self.buckets
    }

    /// A query's registers.
    pub fn row(&self, query: usize) -> &[u16] {
        &self.rows()[query * self.buckets..][..self.buckets]
    }

    pub(super) fn rows(&self) -> &[u16] {
        &self.rows[..self.len * self.buckets]
    }

    /// The first reference that a query meets.
    pub(super) fn first_reference(&self, query: usize) -> usize {
        self.own_index.map_or(0, |index| index + query + 1)
    }
}
