//! The counts of a search, and its summary.

use super::{Criteria, Database};
use crate::summary::{Summary, count};

/// What a search has counted.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub queries: u64,
    /// With each pair once, either side counts.
    pub queries_with_hits: u64,
    pub hits: u64,
    /// The pairs that were aligned.
    pub aligned_pairs: u64,
}

impl Report {
    pub(super) fn add(&mut self, tile: &Self) {
        self.queries += tile.queries;
        self.queries_with_hits += tile.queries_with_hits;
        self.hits += tile.hits;
    }

    /// `compared` says in words what the `pairs` were.
    pub fn summary(
        &self,
        compared: String,
        pairs: u64,
        database: &Database,
        criteria: &Criteria,
    ) -> Summary {
        let Self { queries, queries_with_hits, hits, aligned_pairs } = *self;
        let line = format!(
            "{compared}: {} ({}); {} no hit",
            count(hits, "hit", "hits"),
            criteria.describe(aligned_pairs > 0),
            count(queries - queries_with_hits, "has", "have")
        );
        let counts = vec![
            ("references", database.len() as u64),
            ("queries", queries),
            ("pairs", pairs),
            ("hits", hits),
            ("queries_without_hits", queries - queries_with_hits),
            ("aligned_pairs", aligned_pairs),
        ];
        let mut summary = Summary { line, records: queries, counts, ..Summary::default() };
        summary.add(database.remarks.clone());
        summary
    }
}
