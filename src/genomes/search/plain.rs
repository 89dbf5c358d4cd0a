//! The slow, obvious search, which tests hold the fast ones to.

use std::cmp::Ordering;

use super::{Counts, Criteria, Database, Hit, Pairing, Tile};

/// The hits of `tile`, in order of query and then of rank.
pub fn hits(tile: &Tile, database: &Database, criteria: &Criteria) -> Vec<Hit> {
    let (k, scoring) = (database.settings().k, database.settings().scoring());
    let passes = |&Hit { counts, .. }: &Hit| {
        let log10_evalue = counts.log10_evalue(scoring, tile.pairing.candidates(database.len()));
        criteria.unfiltered
            || (counts.equal >= criteria.min_matches
                && log10_evalue <= libm::log10(criteria.max_evalue)
                && criteria.admits_ani(counts.ani(k)))
    };
    let mut all = Vec::new();
    for query in 0..tile.len() {
        let is_met = |&reference: &usize| match tile.pairing {
            Pairing::All => true,
            Pairing::Later => reference > tile.first_query + query,
            Pairing::Others => reference != tile.first_query + query,
        };
        let compare = |reference| Hit {
            query: query as u32,
            reference: reference as u32,
            counts: counts(tile.row(query), database.row(reference)),
        };
        let mut hits =
            Vec::from_iter((0..database.len()).filter(is_met).map(compare).filter(passes));
        hits.sort_by(|a, b| b.counts.rank().total_cmp(&a.counts.rank()));
        all.extend(hits.into_iter().take(criteria.top.map_or(usize::MAX, Into::into)));
    }
    all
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
