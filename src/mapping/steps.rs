//! The order in which a batch is aligned, which is the same on every back end.
//!
//! A back end does the heavy steps for many reads at once. Between them, the host decides what is still needed.

use std::mem;
use std::ops::Range;

use anyhow::Result;

use super::batch::Batch;
use super::index::Contigs;
use super::pair::Pair;
use super::pass::Pass;
use super::placement::Gap;
use super::quality;
use super::results::{Results, Tracing};
use super::search::Search;
use super::window::Window;

/// What a back end does.
pub trait Steps {
    /// Starts an empty search for each read.
    fn start(&mut self, batch: &Batch) -> Result<()>;

    /// Takes the `active` reads, which are in order, through `passes`. One that is settled skips a pass.
    fn search(&mut self, batch: &Batch, active: &[u32], passes: &[Pass]) -> Result<()>;

    /// How far each read's search has come.
    fn searches(&self) -> &[Search];

    /// Seeks reads in `windows`.
    fn rescue(&mut self, batch: &Batch, windows: &mut [Window]) -> Result<()>;

    /// Finds the course of each alignment.
    fn trace(&mut self, batch: &Batch, tracings: &mut [Tracing], gaps: &mut [Gap]) -> Result<()>;
}

/// A single read, or two mates.
struct Fragment {
    reads: Range<usize>,
    /// Those of its last rescue.
    windows: Range<usize>,
    needs_search: bool,
}

/// Places every read of `batch`.
pub fn align(
    steps: &mut impl Steps,
    passes: &[Pass; 4],
    contigs: &Contigs,
    batch: &mut Batch,
) -> Result<()> {
    let mut results = mem::take(&mut batch.results);
    results.clear();
    if !batch.is_empty() {
        let mut run = Run::new(batch, contigs);
        steps.start(batch)?;
        run.search(steps, &Vec::from_iter(0..batch.len() as u32), &passes[..1])?;
        // A mate in a repeat needs no further pass if the other has placed it.
        let active = run.unsettled(steps.searches(), passes[1].enough_lead, |_| true);
        run.search(steps, &active, &passes[1..3])?;
        let active = run.unsettled(steps.searches(), passes[3].enough_lead, |pair| {
            pair.is_some_and(Pair::is_in_doubt)
        });
        run.search(steps, &active, &passes[3..])?;
        run.place(steps.searches(), &mut results);
        if !results.tracings.is_empty() {
            steps.trace(batch, &mut results.tracings, &mut results.gaps)?;
        }
        results.finish(contigs);
    }
    batch.results = results;
    Ok(())
}

struct Run<'a> {
    batch: &'a Batch,
    fragments: Vec<Fragment>,
    windows: Vec<Window>,
    pair: Pair<'a>,
}

impl<'a> Run<'a> {
    fn new(batch: &'a Batch, contigs: &'a Contigs) -> Self {
        let fragment = |reads| Fragment { reads, windows: 0..0, needs_search: true };
        let fragments = batch.fragments().map(fragment).collect();
        Self { batch, fragments, windows: Vec::new(), pair: Pair::new(&batch.inserts, contigs) }
    }

    /// Searches, and then seeks mates beside what has been found.
    fn search(&mut self, steps: &mut impl Steps, active: &[u32], passes: &[Pass]) -> Result<()> {
        if active.is_empty() {
            return Ok(());
        }
        steps.search(self.batch, active, passes)?;
        let (searches, first_new) = (steps.searches(), self.windows.len());
        for Fragment { reads, windows, needs_search } in &mut self.fragments {
            if *needs_search && reads.len() == 2 {
                windows.start = self.windows.len();
                self.pair.load(reads.start, &self.batch.reads, searches, &[]);
                self.pair.add_windows(&mut self.windows);
                windows.end = self.windows.len();
            }
        }
        match &mut self.windows[first_new..] {
            [] => Ok(()),
            windows => steps.rescue(self.batch, windows),
        }
    }

    /// The reads that lack this `lead` over the places not yet found, both alone and as a pair, and
    /// whose pair, or lack of one, `is_wanted`.
    fn unsettled(
        &mut self,
        searches: &[Search],
        lead: i32,
        is_wanted: impl Fn(Option<&mut Pair<'a>>) -> bool,
    ) -> Vec<u32> {
        let (mut active, all) = (Vec::new(), &self.batch.reads);
        for Fragment { reads, windows, needs_search } in
            self.fragments.iter_mut().filter(|own| own.needs_search)
        {
            let open = reads.clone().filter(|&read| !searches[read].is_settled(&all[read], lead));
            *needs_search = match reads.len() {
                _ if open.clone().next().is_none() => false,
                1 => is_wanted(None),
                _ => {
                    self.pair.load(reads.start, all, searches, &self.windows[windows.clone()]);
                    !self.pair.is_settled(lead) && is_wanted(Some(&mut self.pair))
                }
            };
            active.extend(open.filter(|_| *needs_search).map(|read| read as u32));
        }
        active
    }

    fn place(&mut self, searches: &[Search], results: &mut Results) {
        let (all, max) = (&self.batch.reads, self.batch.max_alternatives);
        for Fragment { reads, windows, .. } in &self.fragments {
            let (read, search) = (&all[reads.start], &searches[reads.start]);
            if reads.len() == 1 {
                let [best, others @ ..] = &search.kept;
                results.add(read, (quality::single(search, read), best), others.iter(), max);
                continue;
            }
            self.pair.load(reads.start, all, searches, &self.windows[windows.clone()]);
            for (mate, read) in all[reads.clone()].iter().enumerate() {
                let placement = self.pair.placement(mate);
                results.add(
                    read,
                    (placement, self.pair.place(mate)),
                    self.pair.other_places(mate),
                    max,
                );
            }
        }
    }
}
