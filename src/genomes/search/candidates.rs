//! The first stage of a search that aligns: the sketches rule out the pairs that alignment could not pass.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

use super::job::{Query, Reporter, SearchJob, Source};
use super::plan::Plan;
use super::{Counts, Criteria, Database, Hit, Pairing, Report};
use crate::engine::pipeline::Engine;
use crate::error::{NO_THREAD, THREAD_PANICKED};
use crate::genomes::sketch::{Assembly, Sketch};

/// Candidates are taken in groups of about this many for each thread. The larger a group, the more often
/// a genome that has been read is used.
const GROUP_PAIRS_PER_THREAD: usize = 1 << 13;
/// Candidates count this many times their size in the pipeline's backlog, which keeps the search from
/// running further ahead of the alignment than is of use.
const BACKLOG_WEIGHT: usize = 16;
/// What a query counts for in a group, which bounds the memory of queries without a candidate.
const PAIRS_PER_QUERY: usize = 16;
/// A group of queries from a stream waits no longer than this to fill.
const PATIENCE: Duration = Duration::from_millis(20);
/// Contig ends and repeats cost aligned sequence some of its distinct k-mers. This share is counted on.
const MIN_KMER_YIELD: f64 = 0.5;

/// A query, and the references that may be its hits.
#[derive(Clone)]
pub struct Candidates {
    pub index: usize,
    pub hits: Vec<Hit>,
    /// The query, unless it is a reference.
    arrived: Option<Arc<Sketch>>,
}

impl Candidates {
    /// It has no alignments yet.
    pub fn query<'a>(&'a self, Plan { database, pairing, .. }: &'a Plan) -> Query<'a> {
        let index = self.index;
        let (name, registers, assembly) = match self.arrived.as_deref() {
            Some(Sketch { name, registers, assembly, .. }) => {
                (&**name, &**registers, assembly.as_ref())
            }
            None => (database.name(index), database.row(index), database.assembly(index)),
        };
        let candidates = pairing.candidates(database.len());
        Query { database, candidates, index, name, registers, assembly, alignments: &[] }
    }
}

impl<'a> Query<'a> {
    /// The two genomes, if both carry their sequence.
    pub fn assemblies(&self, hit: &Hit) -> Option<[&'a Assembly; 2]> {
        Some([self.assembly?, self.database.assembly(hit.reference as usize)?])
    }
}

/// Whether a pair with these `counts` could align at an identity of `ani` over a `share` of the shorter
/// genome. Differences that cluster only leave more k-mers whole, so scattered ones are assumed.
pub fn could_align(counts: Counts, k: u8, (ani, share): (f64, f64)) -> bool {
    counts.max_wkid() >= MIN_KMER_YIELD * share * libm::pow(ani, k.into())
}

/// The pairs of a full group.
pub fn group_pairs(engine: &Engine) -> usize {
    GROUP_PAIRS_PER_THREAD * engine.threads().get().clamp(2, 32)
}

/// Reports each query's [`Candidates`].
pub struct Gatherer {
    criteria: Criteria,
    is_stream: bool,
    /// The references that are not needed as queries. Workers may see one late, which only costs time.
    pub is_skipped: Vec<AtomicBool>,
}

impl Gatherer {
    /// If the search `skips_hits`, those are going to be [skipped](Self::is_skipped) as queries.
    pub fn job(
        engine: &Engine,
        database: Arc<Database>,
        criteria: &Criteria,
        pairing: Pairing,
        skips_hits: bool,
    ) -> Arc<SearchJob<Self>> {
        // The sketches can judge neither of these for a pair that is going to be aligned.
        let min_ani = criteria.min_ani.filter(|_| !database.has_sequence());
        let loose = Criteria { min_ani, top: None, ..criteria.clone() };
        let is_skipped = (0..database.len()).map(|_| false.into()).collect();
        let gatherer =
            Self { criteria: criteria.clone(), is_stream: pairing == Pairing::All, is_skipped };
        SearchJob::new(engine, Plan::new(database, &loose, pairing, skips_hits), gatherer).into()
    }
}

impl Reporter for Gatherer {
    type Item = Candidates;
    const COUNTS_HITS: bool = false;

    fn bytes(items: &[Candidates]) -> usize {
        let arrived = |item: &Candidates| {
            item.arrived.as_ref().map_or(0, |sketch| size_of_val(&*sketch.registers))
        };
        let held = |item: &Candidates| size_of_val(&*item.hits) + arrived(item);
        BACKLOG_WEIGHT * (size_of_val(items) + items.iter().map(held).sum::<usize>())
    }

    fn needs(&self, query: usize) -> bool {
        !self.is_skipped[query].load(Relaxed)
    }

    fn add(&self, query: Query, hits: &[Hit], items: &mut Vec<Candidates>) {
        let k = query.database.settings().k;
        let is_candidate = |hit: &&Hit| match query.assemblies(hit) {
            Some(_) => could_align(hit.counts, k, self.criteria.of_alignment()),
            None => self.criteria.admits_ani(hit.counts.ani(k)),
        };
        let arrived = self.is_stream.then(|| {
            let (name, registers) = (query.name.into(), query.registers.into());
            Sketch { name, registers, assembly: query.assembly.cloned(), ..Sketch::default() }
                .into()
        });
        items.push(Candidates {
            index: query.index,
            hits: hits.iter().filter(is_candidate).copied().collect(),
            arrived,
        });
    }
}

/// The candidates of a search that runs ahead on a thread of its own.
pub struct Feed {
    /// Each tile's, and then how the search ended.
    tiles: Receiver<Result<Option<Vec<Candidates>>>>,
    waiting: VecDeque<Candidates>,
    has_ended: bool,
    error: Option<Error>,
    is_stream: bool,
}

impl Feed {
    pub fn start(job: &Arc<SearchJob<Gatherer>>, source: Source) -> Result<Self> {
        let ((sender, tiles), own) = (bounded(1), Arc::clone(job));
        let search = move || {
            let mut send = |tile: &[Candidates]| Ok(sender.send(Ok(Some(tile.into())))?);
            let outcome = own.run(source, &mut Report::default(), &mut send);
            // If nobody is listening, the alignment has an error of its own.
            drop(sender.send(outcome.map(|()| None)));
        };
        thread::Builder::new().name("candidates".into()).spawn(search).context(NO_THREAD)?;
        Ok(Self {
            tiles,
            waiting: VecDeque::new(),
            has_ended: false,
            error: None,
            is_stream: job.plan.pairing == Pairing::All,
        })
    }

    /// The next queries, up to so many `pairs` in all. One without a number of pairs is dropped.
    /// If any pairs are allowed, the group is empty only at the end.
    pub fn next_group(
        &mut self,
        pairs: usize,
        pairs_of: impl Fn(&Candidates) -> Option<usize>,
    ) -> Result<Vec<Candidates>> {
        let (mut group, mut taken, mut deadline) = (Vec::new(), 0, None);
        while taken < pairs {
            if let Some(next) = self.waiting.pop_front() {
                let Some(own) = pairs_of(&next) else { continue };
                taken += own + PAIRS_PER_QUERY;
                group.push(next);
                deadline = deadline.or(self.is_stream.then(|| Instant::now() + PATIENCE));
                continue;
            }
            // The queries before an error still get their hits.
            if group.is_empty()
                && let Some(error) = self.error.take()
            {
                return Err(error);
            }
            if self.has_ended {
                break;
            }
            let message = match deadline {
                Some(deadline) => self.tiles.recv_deadline(deadline),
                None => self.tiles.recv().map_err(Into::into),
            };
            match message {
                Ok(Ok(Some(tile))) => self.waiting = tile.into(),
                Ok(end) => (self.has_ended, self.error) = (true, end.err()),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => bail!(THREAD_PANICKED),
            }
        }
        Ok(group)
    }
}
