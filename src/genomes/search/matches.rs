//! Hits as values: all that a row of the table says, before it is rounded.

use super::job::{Query, Reporter};
use super::{Alignment, Counts, Hit};

/// A query and one of its hits.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// The query's name.
    pub query: String,
    /// The reference's name.
    pub reference: String,
    /// The reference's label, if it has one.
    pub label: Option<String>,
    /// How alike the two are.
    pub similarity: Similarity,
}

/// How alike two genomes are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Similarity {
    /// Average nucleotide identity, from 0 to 1: that of the alignment, or else the sketches' estimate.
    pub ani: f32,
    /// The ends of its 95% interval.
    pub ani_interval: [f32; 2],
    /// The base-10 logarithm of how many unrelated references would match as well.
    pub log10_evalue: f64,
    /// The buckets, from which the containments follow.
    pub counts: Counts,
    /// The estimated distinct k-mers of the query, and of the reference.
    pub cardinalities: [u64; 2],
    /// The sketches' estimate of the identity.
    pub sketch_ani: f32,
    /// There is none if either sketch is bare.
    pub alignment: Option<Alignment>,
}

/// Each hit's reference, and how alike it is to `query`.
pub(super) fn similarities<'a>(
    query: &'a Query,
    hits: &'a [Hit],
) -> impl Iterator<Item = (usize, Similarity)> {
    let Query { database, registers, candidates, .. } = *query;
    let (k, scoring) = (database.settings().k, database.settings().scoring());
    // The estimate is slow, and most queries have no hit.
    let cardinality = if hits.is_empty() { 0 } else { scoring.cardinality(registers) };
    query.with_alignments(hits).map(move |(&Hit { reference, counts, .. }, alignment)| {
        let cardinalities = [cardinality, database.cardinality(reference as usize)];
        let sketch_ani = counts.ani(k);
        let (ani, ani_interval) = match alignment {
            Some(alignment) => (alignment.ani(), alignment.ani_interval()),
            None => (sketch_ani, counts.ani_interval(k, cardinality.min(cardinalities[1]))),
        };
        let similarity = Similarity {
            ani,
            ani_interval,
            sketch_ani,
            alignment,
            log10_evalue: counts.log10_evalue(scoring, candidates),
            counts,
            cardinalities,
        };
        (reference as usize, similarity)
    })
}

/// Reports each hit as a [`Match`].
#[derive(Clone, Copy)]
pub(super) struct Matches;

impl Reporter for Matches {
    type Item = Match;

    fn add(&self, query: Query, hits: &[Hit], matches: &mut Vec<Match>) {
        matches.extend(similarities(&query, hits).map(|(reference, similarity)| Match {
            query: query.name.into(),
            reference: query.database.name(reference).into(),
            label: query.database.label(reference).map(Into::into),
            similarity,
        }));
    }
}
