//! The slow, obvious search, which tests hold the fast ones to.

use std::cmp::Ordering;

use super::{Counts, Database, Hit, Tile};

/// The hits of `tile`, in order of query and then of reference.
pub fn hits(tile: &Tile, database: &Database) -> Vec<Hit> {
    let mut hits = Vec::new();
    for query in 0..tile.len() {
        for reference in tile.first_reference(query)..database.len() {
            let counts = counts(tile.row(query), database.row(reference));
            if counts.equal >= tile.min_equal {
                hits.push(Hit { query: query as u32, reference: reference as u32, counts });
            }
        }
    }
    hits
}

/// Compares one bucket at a time.
pub fn counts(query: &[u16], reference: &[u16]) -> Counts {
    let mut counts = Counts::default();
    for (a, b) in query.iter().zip(reference) {
        match a.cmp(b) {
            Ordering::Less => counts.lower += 1,
            Ordering::Equal if *a == 0 => counts.both_empty += 1,
            Ordering::Equal => counts.equal += 1,
            Ordering::Greater => counts.higher += 1,
        }
    }
    counts
}
