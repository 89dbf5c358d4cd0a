//! The second stage of a search that aligns: from each query's candidates to its ranked hits.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::candidates::{Candidates, Feed, Gatherer, could_align, group_pairs};
use super::clusters::{SIZE_RATIO, SPECIES_ANI};
use super::criteria::{MIN_ALIGNED, aligns};
use super::job::{Query, Reporter, SearchJob, Source};
use super::lopsided::Lopsided;
use super::row::ten_thousandths;
use super::{Alignment, Counts, Criteria, Hit, Report, counting};
use crate::engine::pipeline::Engine;
use crate::genomes::identity::Aligner;

/// About how many rows are held as output at a time.
const OUTPUT_ROWS: usize = 1 << 13;

/// A search whose candidates are aligned.
pub(super) struct AlignedSearch<'a> {
    engine: &'a Engine,
    job: &'a Arc<SearchJob<Gatherer>>,
    criteria: &'a Criteria,
    aligner: Aligner,
}

/// A query on its way through.
struct Entry<'a> {
    query: Query<'a>,
    /// Best first, by their sketches.
    candidates: Vec<Hit>,
    /// Best first.
    hits: Vec<(Rank, Hit, Option<Alignment>)>,
}

/// The higher, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    class: Class,
    /// The bits of an ANI, which sort as it does.
    ani: u32,
    /// Both genomes' aligned shares, so that a draft ranks itself above its finished genome.
    aligned: u64,
    reference: Reverse<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// So little aligns that the ANI says nothing of the genomes.
    Trace,
    Relative,
    /// Of one species, and neither is a small part of the other, as a plasmid is of its host.
    Species,
}

impl<'a> AlignedSearch<'a> {
    pub fn new(
        engine: &'a Engine,
        job: &'a Arc<SearchJob<Gatherer>>,
        criteria: &'a Criteria,
    ) -> Self {
        Self { engine, job, criteria, aligner: Aligner::new(engine, criteria.of_alignment()) }
    }

    /// Calls `sink` with the output of each query of `source` in order, and adds to the counts of `report`.
    pub fn run<R: Reporter>(
        mut self,
        source: Source,
        reporter: &R,
        report: &mut Report,
        sink: &mut dyn FnMut(&[R::Item]) -> Result<()>,
    ) -> Result<()> {
        let (plan, mut feed) = (&self.job.plan, Feed::start(self.job, source)?);
        let mut lopsided = Lopsided::new(plan, self.criteria, self.engine.simd());
        let pairs_of = |own: &Candidates| {
            Some(own.hits.len() + reporter.bytes_per_query() / size_of::<Alignment>())
        };
        while let group = feed.next_group(group_pairs(self.engine), pairs_of)?
            && !group.is_empty()
        {
            let queries = Vec::from_iter(group.iter().map(|own| own.query(plan)));
            let more = self.engine.install(|| lopsided.candidates(&queries))?;
            let all = queries.into_iter().zip(&group).zip(more);
            let mut entries =
                Vec::from_iter(all.map(|((query, own), more)| Entry::new(query, &own.hits, more)));
            self.judge(&mut entries)?;
            let mut entries = &entries[..];
            while !entries.is_empty() {
                let mut rows = 0;
                let fits = |entry: &&Entry| {
                    rows += entry.hits.len();
                    rows - entry.hits.len() < OUTPUT_ROWS
                };
                let next = entries.split_off(..entries.iter().take_while(fits).count());
                sink(&self.output(next.unwrap_or_default(), reporter, report)?)?;
            }
        }
        report.aligned_pairs += self.aligner.aligned_pairs;
        Ok(())
    }

    fn output<R: Reporter>(
        &self,
        entries: &[Entry],
        reporter: &R,
        report: &mut Report,
    ) -> Result<Vec<R::Item>> {
        let output = |Entry { query, hits, .. }: &Entry| {
            let (hits, alignments): (Vec<_>, Vec<_>) =
                hits.iter().map(|&(_, hit, alignment)| (hit, alignment)).unzip();
            let (mut items, mut counted) = (Vec::new(), Report::default());
            self.job.count(query.index, &hits, &mut counted);
            reporter.add(Query { alignments: &alignments, ..*query }, &hits, &mut items);
            (items, counted)
        };
        let outputs: Vec<_> =
            self.engine.install(|| Ok(entries.par_iter().map(output).collect()))?;
        let mut all = Vec::new();
        for (mut items, counted) in outputs {
            report.add(&counted);
            all.append(&mut items);
        }
        Ok(all)
    }

    /// Turns all candidates into hits. With a limit, the likeliest go first, and rule out those
    /// that could not beat them.
    fn judge(&mut self, entries: &mut [Entry]) -> Result<()> {
        let top = self.criteria.top.map_or(usize::MAX, usize::from);
        self.judge_first(entries, top)?;
        for Entry { query, candidates, hits } in &mut *entries {
            if let Some(bar) = hits.get(top - 1).and_then(|(last, ..)| last.bar()) {
                let k = query.database.settings().k;
                candidates.retain(|hit| {
                    query.assemblies(hit).is_none() || could_align(hit.counts, k, bar)
                });
            }
        }
        self.judge_first(entries, usize::MAX)?;
        entries.iter_mut().for_each(|entry| entry.hits.truncate(top));
        Ok(())
    }

    /// Takes up to `count` candidates of each entry, and adds those that pass to its hits.
    fn judge_first(&mut self, entries: &mut [Entry], count: usize) -> Result<()> {
        let mut pairs = Vec::new();
        for Entry { query, candidates, .. } in &*entries {
            pairs.extend(candidates.iter().take(count).filter_map(|hit| query.assemblies(hit)));
        }
        let mut alignments = self.aligner.align(&pairs)?.into_iter();
        for Entry { query, candidates, hits } in entries {
            for hit in candidates.drain(..count.min(candidates.len())) {
                let alignment = query.assemblies(&hit).and_then(|_| alignments.next());
                if alignment.is_none_or(|alignment| self.criteria.admits(&alignment)) {
                    hits.push((Rank::of(query, &hit, alignment), hit, alignment));
                }
            }
            // The hits of a bare query are in the order of their sketches already.
            if query.assembly.is_some() {
                hits.sort_unstable_by_key(|&(rank, ..)| Reverse(rank));
            }
        }
        Ok(())
    }
}

impl<'a> Entry<'a> {
    /// Its candidates are those that its sketch has `found`, and then any `more` references.
    fn new(query: Query<'a>, found: &[Hit], mut more: Vec<usize>) -> Self {
        if !more.is_empty() {
            let known = HashSet::<_>::from_iter(found.iter().map(|hit| hit.reference as usize));
            more.retain(|reference| !known.contains(reference));
        }
        let hit = |reference| Hit {
            query: 0,
            reference: reference as u32,
            counts: counting::count(query.registers, query.database.row(reference)),
        };
        let candidates = found.iter().copied().chain(more.into_iter().map(hit)).collect();
        Self { query, candidates, hits: Vec::new() }
    }
}

impl Rank {
    /// A pair that is not aligned counts for the least ANI that its sketches allow.
    fn of(query: &Query, hit: &Hit, alignment: Option<Alignment>) -> Self {
        let (ani, [own, other], is_trace) = match &alignment {
            Some(alignment) => (alignment.ani(), alignment.bases, !aligns(alignment, MIN_ALIGNED)),
            None => {
                let Counts { lower, equal, higher, .. } = hit.counts;
                let sizes = [higher, lower].map(|won| u64::from(won + equal));
                (hit.counts.ani_interval(query.database.settings().k, u64::MAX)[0], sizes, false)
            }
        };
        let is_whole = own.min(other) as f64 >= SIZE_RATIO * own.max(other) as f64;
        let class = match is_whole && f64::from(ani) >= SPECIES_ANI / 100.0 {
            _ if is_trace => Class::Trace,
            true => Class::Species,
            false => Class::Relative,
        };
        let aligned = alignment.map_or(0, |own| ten_thousandths(own.aligned_shares().iter().sum()));
        Self { class, ani: ani.to_bits(), aligned, reference: Reverse(hit.reference) }
    }

    /// The identity and the aligned share that a pair needs to rank higher, if it needs any.
    fn bar(&self) -> Option<(f64, f64)> {
        let ani = f64::from(f32::from_bits(self.ani));
        match self.class {
            Class::Trace => None,
            Class::Relative => Some((ani.min(SPECIES_ANI / 100.0), MIN_ALIGNED / 100.0)),
            Class::Species => Some((ani, MIN_ALIGNED / 100.0)),
        }
    }
}
