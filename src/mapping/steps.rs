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

/// Places every read of `batch`.
pub fn align(
    steps: &mut impl Steps,
    passes: &[Pass; 4],
    contigs: &Contigs,
    batch: &mut Batch,
) -> Result<()> {
    let mut results = mem::take(&mut batch.results);
    results.clear(batch.len());
    if !batch.is_empty() {
        let (pair, active) =
            (Pair::new(&batch.inserts, contigs), Vec::from_iter(0..batch.len() as u32));
        let mut run =
            Run { batch, results: &mut results, pair, open: batch.fragments().collect(), active };
        steps.start(batch)?;
        run.stage(steps, &passes[..1], GoOn::Unsettled(passes[1].enough_lead))?;
        run.stage(steps, &passes[1..3], GoOn::PairsInDoubt(passes[3].enough_lead))?;
        run.stage(steps, &passes[3..], GoOn::None)?;
        if !results.tracings.is_empty() {
            steps.trace(batch, &mut results.tracings, &mut results.gaps)?;
        }
        results.finish(contigs);
    }
    batch.results = results;
    Ok(())
}

/// Which reads the next stage searches.
#[derive(Clone, Copy)]
enum GoOn {
    /// Those that lack this lead over the places not yet found, both alone and as a pair.
    Unsettled(i32),
    /// Of those, the mates of pairs that have no sure place.
    PairsInDoubt(i32),
    None,
}

struct Run<'a> {
    batch: &'a Batch,
    results: &'a mut Results,
    pair: Pair<'a>,
    /// The single reads and the pairs that have no result yet,
    open: Vec<Range<usize>>,
    /// and those of their reads that need more search.
    active: Vec<u32>,
}

impl Run<'_> {
    /// Searches, seeks mates beside what has been found, and closes what need not `go_on`.
    fn stage(&mut self, steps: &mut impl Steps, passes: &[Pass], go_on: GoOn) -> Result<()> {
        if self.active.is_empty() {
            return Ok(());
        }
        steps.search(self.batch, &mem::take(&mut self.active), passes)?;
        let (all, mut windows, mut waiting) = (&self.batch.reads, Vec::new(), Vec::new());
        for reads in mem::take(&mut self.open) {
            let first_window = windows.len();
            if reads.len() == 2 {
                self.pair.load(reads.start, all, steps.searches(), &[]);
                self.pair.add_windows(&mut windows);
            }
            match windows.len() > first_window {
                true => waiting.push((reads, first_window..windows.len())),
                false => self.judge(reads, steps.searches(), go_on),
            }
        }
        if !windows.is_empty() {
            steps.rescue(self.batch, &mut windows)?;
        }
        for (reads, own) in waiting {
            self.pair.load(reads.start, all, steps.searches(), &windows[own]);
            self.judge(reads, steps.searches(), go_on);
        }
        self.active.sort_unstable();
        Ok(())
    }

    /// Gives `reads` their results, or keeps them open. Mates have to be loaded.
    fn judge(&mut self, reads: Range<usize>, searches: &[Search], go_on: GoOn) {
        let (all, pair, is_pair) = (&self.batch.reads, &mut self.pair, reads.len() == 2);
        let unsettled =
            |lead| reads.clone().filter(move |&read| !searches[read].is_settled(&all[read], lead));
        let lead = match go_on {
            GoOn::Unsettled(lead) if !(is_pair && pair.is_settled(lead)) => Some(lead),
            GoOn::PairsInDoubt(lead) if is_pair && !pair.is_settled(lead) && pair.is_in_doubt() => {
                Some(lead)
            }
            _ => None,
        };
        if let Some(lead) = lead.filter(|&lead| unsettled(lead).next().is_some()) {
            self.active.extend(unsettled(lead).map(|read| read as u32));
            return self.open.push(reads);
        }
        for (mate, index) in reads.enumerate() {
            let (read, search, max) = (&all[index], &searches[index], self.batch.max_alternatives);
            let [best, others @ ..] = &search.kept;
            match is_pair {
                true => {
                    let chosen = (pair.placement(mate), pair.place(mate));
                    self.results.set(index, read, chosen, pair.other_places(mate), max)
                }
                false => self.results.set(
                    index,
                    read,
                    (quality::single(search, read), best),
                    others.iter(),
                    max,
                ),
            }
        }
    }
}
