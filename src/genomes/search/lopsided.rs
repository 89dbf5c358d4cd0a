//! Pairs whose genomes differ so much in length that their sketches say little, as for a plasmid and
//! its host. Nearly every bucket goes to the longer, so probes of the shorter find these candidates.

use anyhow::Result;
use rayon::prelude::*;

use super::job::Query;
use super::plan::Plan;
use super::{Criteria, Pairing};
use crate::engine::simd::Simd;
use crate::genomes::identity::{ProbeIndex, probes};
use crate::genomes::sketch::Assembly;

/// With this many buckets for the shorter genome, one that lies in the longer at 95% identity is all but
/// sure of the default number of equal ones.
const ENOUGH_BUCKETS: u64 = 64;
/// Sketches with few buckets would otherwise leave every pair to the probes.
const MIN_LENGTH_RATIO: u64 = 4;

pub struct Lopsided<'a> {
    pairing: Pairing,
    min_ratio: u64,
    simd: Simd,
    /// Each reference with any sequence and its index, shortest first.
    references: Vec<(&'a Assembly, usize)>,
    /// Those of the first references, as far as a query has needed them.
    probes: Vec<Vec<u32>>,
    index: ProbeIndex,
}

impl<'a> Lopsided<'a> {
    /// Finds nothing if every pair is a candidate anyway, or the sketches' thresholds were made stricter.
    pub fn new(Plan { database, pairing, .. }: &'a Plan, criteria: &Criteria, simd: Simd) -> Self {
        let defaults = Criteria::default();
        let applies = !criteria.unfiltered
            && criteria.min_matches <= defaults.min_matches
            && criteria.max_evalue >= defaults.max_evalue;
        let reference = |index| {
            Some((database.assembly(index).filter(|own| applies && own.bases() > 0)?, index))
        };
        let mut references = Vec::from_iter((0..database.len()).filter_map(reference));
        references.sort_by_key(|(assembly, _)| assembly.bases());
        let min_ratio = (database.settings().buckets as u64 / ENOUGH_BUCKETS).max(MIN_LENGTH_RATIO);
        Self {
            pairing: *pairing,
            min_ratio,
            simd,
            references,
            probes: Vec::new(),
            index: ProbeIndex::new(&[]),
        }
    }

    /// For each of `queries`, the references that may lie in it, or that it may lie in.
    pub fn candidates(&mut self, queries: &[Query]) -> Result<Vec<Vec<usize>>> {
        let mut found = self.references_in(queries)?;
        self.references_around(queries)?
            .into_iter()
            .for_each(|(query, reference)| found[query].push(reference));
        for (query, references) in queries.iter().zip(&mut found) {
            references.retain(|&reference| self.pairing.meets(query.index, reference));
        }
        Ok(found)
    }

    fn references_in(&mut self, queries: &[Query]) -> Result<Vec<Vec<usize>>> {
        let longest =
            queries.iter().filter_map(|query| query.assembly).max_by_key(|own| own.bases());
        let needed = longest.map_or(0, |longest| self.count_far_shorter(longest));
        if needed > self.probes.len() {
            let new = self.references[self.probes.len()..needed]
                .par_iter()
                .map(|(own, _)| probes(own, self.simd));
            self.probes.extend(new.collect::<Result<Vec<_>>>()?);
            self.index = ProbeIndex::new(&self.probes);
        }
        let find = |query: &Query| {
            let Some((own, count @ 1..)) =
                query.assembly.map(|own| (own, self.count_far_shorter(own)))
            else {
                return Ok(Vec::new());
            };
            let found =
                self.index.find_in(own, self.simd)?.into_iter().filter(|&place| place < count);
            Ok(found.map(|place| self.references[place].1).collect())
        };
        queries.par_iter().map(find).collect()
    }

    /// Pairs of a place among `queries` and a reference.
    fn references_around(&self, queries: &[Query]) -> Result<Vec<(usize, usize)>> {
        let Some(&(longest, _)) = self.references.last() else { return Ok(Vec::new()) };
        let short = |(place, query): (usize, &Query<'_>)| {
            Some((place, query.assembly.filter(|own| self.is_far_shorter(own, longest))?.clone()))
        };
        let shorts = Vec::from_iter(queries.iter().enumerate().filter_map(short));
        let Some((_, shortest)) = shorts.iter().min_by_key(|(_, own)| own.bases()) else {
            return Ok(Vec::new());
        };
        let index = ProbeIndex::new(
            &shorts
                .par_iter()
                .map(|(_, own)| probes(own, self.simd))
                .collect::<Result<Vec<_>>>()?,
        );
        let find = |&(long, reference): &(&Assembly, usize)| {
            let found = index.find_in(long, self.simd)?.into_iter().map(|place| &shorts[place]);
            Ok(Vec::from_iter(
                found
                    .filter(|(_, own)| self.is_far_shorter(own, long))
                    .map(|&(query, _)| (query, reference)),
            ))
        };
        let is_met = |&&(long, reference): &&(&Assembly, usize)| {
            self.is_far_shorter(shortest, long)
                && (self.pairing != Pairing::Later || reference > queries[0].index)
        };
        Ok(self
            .references
            .par_iter()
            .filter(is_met)
            .map(find)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn count_far_shorter(&self, long: &Assembly) -> usize {
        self.references.partition_point(|(own, _)| self.is_far_shorter(own, long))
    }

    fn is_far_shorter(&self, short: &Assembly, long: &Assembly) -> bool {
        short.bases() > 0 && short.bases() * self.min_ratio < long.bases()
    }
}
