//! Aligning lists of pairs: which genome is walked, in what order, and how often.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::Result;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::Alignment;
use super::batch::Pair;
use super::job::{AlignJob, Source, work};
use super::rules::{Pass, STRICT_ANI, Totals};
use crate::engine::pipeline::{Engine, Workload};
use crate::sequence::assembly::Assembly;

/// What a core walks in a second, of drafts of one species.
const BASES_PER_CORE_SECOND: f64 = 3e9;
/// The codes of a group of indexed genomes: a third or a quarter of a batch.
const GROUP_WORDS: usize = 1 << 20;
/// With this many batches for each thread, all are busy nearly to the end.
const BATCHES_PER_THREAD: u64 = 4;

/// About how long one core takes for pairs whose shorter genomes have so many `bases` in all.
pub fn core_seconds(bases: f64) -> f64 {
    bases / BASES_PER_CORE_SECOND
}

/// Aligns one list of pairs after another.
pub struct Aligner {
    engine: Engine,
    job: Arc<AlignJob>,
    /// The least identity and aligned share that are of interest.
    thresholds: (f64, f64),
    work: u64,
    /// How many distinct pairs its lists have had.
    pub aligned_pairs: u64,
}

impl Aligner {
    /// A pair that clearly misses the `thresholds`, an identity and a share of its shorter genome, may
    /// get a rougher alignment, which misses them too.
    pub fn new(engine: &Engine, thresholds: (f64, f64)) -> Self {
        let job = AlignJob::new(engine.simd()).into();
        Self { engine: engine.clone(), job, thresholds, work: 0, aligned_pairs: 0 }
    }

    /// The alignment of each query and reference. Pairs that share a query should be together.
    pub fn align(&mut self, pairs: &[[&Assembly; 2]]) -> Result<Vec<Alignment>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let (genomes, numbers) = number_genomes(pairs);
        let orient = |&[query, reference]: &[u32; 2]| {
            let order = compare(&genomes[query as usize], &genomes[reference as usize])?;
            // Equal sequences align alike either way, so their numbers only make two pairs one.
            let is_query_walked = order.then(query.cmp(&reference)).is_le();
            let (walked, indexed) =
                if is_query_walked { (query, reference) } else { (reference, query) };
            Ok((Pair { indexed, walked, pass: Pass::STRICT }, order.is_gt()))
        };
        let oriented: Vec<_> = self.engine.install(|| numbers.par_iter().map(orient).collect())?;

        // The indexed genomes of a group stay for several batches, and the others come to them in turn.
        let starts = genomes.iter().scan(0, |words, genome| {
            Some(std::mem::replace(words, *words + genome.shape().words()))
        });
        let groups = Vec::from_iter(starts.map(|start| start / GROUP_WORDS));
        let order = |pair: &Pair| (groups[pair.indexed as usize], pair.walked, pair.indexed);
        let mut distinct = Vec::from_iter(oriented.iter().map(|&(pair, _)| pair));
        self.engine.pool()?.install(|| distinct.par_sort_unstable_by_key(order));
        distinct.dedup();
        self.aligned_pairs += distinct.len() as u64;

        let alignments = self.align_distinct(&genomes, &distinct)?;
        let result = |(pair, is_swapped): &(Pair, bool)| {
            let alignment =
                alignments[distinct.partition_point(|other| order(other) < order(pair))];
            if *is_swapped { alignment.swapped() } else { alignment }
        };
        self.engine.install(|| Ok(oriented.par_iter().map(result).collect()))
    }

    /// Each alignment has the walked genome as its query.
    fn align_distinct(
        &mut self,
        genomes: &Arc<[Assembly]>,
        pairs: &[Pair],
    ) -> Result<Vec<Alignment>> {
        let bases = |pair: &Pair| {
            [pair.walked, pair.indexed].map(|genome| genomes[genome as usize].bases())
        };
        let (mut alignments, mut indexes, mut distant) = (Vec::new(), Vec::new(), Vec::new());
        for (pair, totals) in pairs.iter().zip(self.run(genomes, pairs.into())?) {
            let whole = totals.alignment(bases(pair));
            let next_pass = Pass::after(&whole);
            if let Some(pass) = next_pass.filter(|_| self.may_pass(&whole)) {
                indexes.push(alignments.len());
                distant.push(Pair { pass, ..*pair });
            }
            alignments.push(if next_pass.is_some() {
                whole
            } else {
                totals.close_alignment(bases(pair))
            });
        }
        for (index, totals) in indexes.into_iter().zip(self.run(genomes, distant)?) {
            alignments[index] = totals.alignment(bases(&pairs[index]));
        }
        Ok(alignments)
    }

    /// Whether a distant pair could meet the thresholds. Its second pass only lowers its identity.
    fn may_pass(&self, first: &Alignment) -> bool {
        const MAX_GROWTH: f64 = 4.0;
        let (min_ani, min_share) = self.thresholds;
        min_ani as f32 <= STRICT_ANI && first.aligned_shares()[0] * MAX_GROWTH >= min_share
    }

    fn run(&mut self, genomes: &Arc<[Assembly]>, pairs: Vec<Pair>) -> Result<Vec<Totals>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let total = pairs.iter().map(|pair| work(genomes, pair)).sum();
        // After many short lists, more are likely.
        self.work += total;
        self.engine.expect(core_seconds(self.work as f64));

        let mut totals = Vec::new();
        let cpu_batch_work = total / (BATCHES_PER_THREAD * self.engine.threads().get() as u64);
        let source = Source {
            genomes: Arc::clone(genomes),
            pairs: pairs.into_iter().peekable(),
            cpu_batch_work,
        };
        let workload = Workload { activity: "aligning", sources: vec![source], total: Some(total) };
        self.engine.run(&self.job, workload, |batch| {
            totals.append(batch);
            Ok(())
        })?;
        Ok(totals)
    }
}

/// The distinct genomes, and each pair by their numbers. Those that one query brings in are numbered
/// together, since they are likely to meet each other, and by length, which decides who is indexed.
fn number_genomes(pairs: &[[&Assembly; 2]]) -> (Arc<[Assembly]>, Vec<[u32; 2]>) {
    let (mut genomes, mut numbers) = (Vec::<&Assembly>::new(), HashMap::new());
    for run in pairs.chunk_by(|a, b| a[0].identity() == b[0].identity()) {
        let first_new = genomes.len();
        genomes.extend(
            run.as_flattened()
                .iter()
                .filter(|genome| numbers.insert(genome.identity(), 0).is_none()),
        );
        genomes[first_new..].sort_by_key(|genome| genome.bases());
    }
    numbers.extend(genomes.iter().map(|genome| genome.identity()).zip(0..));
    let pairs = pairs.iter().map(|pair| pair.map(|genome| numbers[&genome.identity()]));
    (genomes.into_iter().cloned().collect(), pairs.collect())
}

/// The lesser is walked. Only the sequences decide, so that it does not matter which is the query.
fn compare(a: &Assembly, b: &Assembly) -> Result<Ordering> {
    Ok(match a.bases().cmp(&b.bases()) {
        Ordering::Equal => a.checksum()?.cmp(&b.checksum()?),
        unequal => unequal,
    })
}
