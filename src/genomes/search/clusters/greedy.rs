//! The greedy walk, in waves.
//!
//! An unclaimed genome is sure to be a representative once no undecided one before it has it as a
//! candidate. A wave aligns the candidates of all such genomes at once, as of one from each species.
//!
//! Where a species has many representatives, each wave would read all its genomes for one pair each. So the
//! waves first settle a *front* of the next few genomes among themselves, and its representatives then meet
//! the rest together.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::membership::Membership;
use crate::engine::pipeline::Engine;
use crate::genomes::identity::Aligner;
use crate::genomes::search::Hit;
use crate::genomes::search::candidates::{Candidates, Feed, Gatherer, group_pairs};
use crate::genomes::search::job::SearchJob;

const FRONT_WAVES: u8 = 12;

/// A representative that a genome would join.
#[derive(Clone, Copy)]
pub struct Claim {
    pub representative: usize,
    pub ani: f32,
}

/// Each genome's best claim, unless it is a representative, and the number of pairs that were aligned.
pub fn claims(
    engine: &Engine,
    job: &Arc<SearchJob<Gatherer>>,
    membership: &Membership,
) -> Result<(Vec<Option<Claim>>, u64)> {
    let (database, mut feed) = (&*job.plan.database, Feed::start(job, job.source(None))?);
    let aligner = Aligner::new(engine, membership.criteria.of_alignment());
    let mut walk = Walk { job, membership, aligner, claims: vec![None; database.len()] };
    let mut undecided: Vec<Candidates> = Vec::new();
    loop {
        let room =
            group_pairs(engine).saturating_sub(undecided.iter().map(|own| own.hits.len()).sum());
        let group =
            feed.next_group(room, |own| walk.is_unclaimed(own).then_some(own.hits.len()))?;
        if group.is_empty() && undecided.is_empty() {
            return Ok((walk.claims, walk.aligner.aligned_pairs));
        }
        for mut own in group {
            own.hits.retain(|hit| membership.has_like_size(database, own.index, hit));
            undecided.push(own);
        }
        walk.settle(take_front(&mut undecided, FRONT_WAVES))?;
        undecided.retain(|own| walk.is_unclaimed(own));
    }
}

struct Walk<'a> {
    job: &'a SearchJob<Gatherer>,
    membership: &'a Membership,
    aligner: Aligner,
    claims: Vec<Option<Claim>>,
}

impl Walk<'_> {
    fn is_unclaimed(&self, genome: &Candidates) -> bool {
        self.claims[genome.index].is_none()
    }

    fn settle(&mut self, mut front: Vec<Candidates>) -> Result<()> {
        let mut later = Vec::new();
        while !front.is_empty() {
            let (wave, mut now) = (take_front(&mut front, 1), Vec::new());
            for Candidates { index, hits, .. } in wave {
                for hit in hits {
                    let is_in_front = front
                        .binary_search_by_key(&(hit.reference as usize), |own| own.index)
                        .is_ok();
                    if is_in_front { &mut now } else { &mut later }.push((index, hit));
                }
            }
            self.claim(&now)?;
            front.retain(|own| self.is_unclaimed(own));
        }
        self.claim(&later)
    }

    /// Has each representative claim its candidate, if they belong together.
    fn claim(&mut self, pairs: &[(usize, Hit)]) -> Result<()> {
        let database = &*self.job.plan.database;
        let assemblies = |&(genome, hit): &(usize, Hit)| {
            Some([database.assembly(genome)?, database.assembly(hit.reference as usize)?])
        };
        let mut alignments =
            self.aligner.align(&Vec::from_iter(pairs.iter().filter_map(assemblies)))?.into_iter();
        for pair @ &(representative, hit) in pairs {
            let (member, alignment) =
                (hit.reference as usize, assemblies(pair).and_then(|_| alignments.next()));
            // Of equals, the earlier wins, in whichever wave it came.
            if let Some(ani) = self.membership.ani(database, representative, &hit, alignment)
                && self.claims[member]
                    .is_none_or(|best| (ani, best.representative) > (best.ani, representative))
            {
                self.claims[member] = Some(Claim { representative, ani });
                self.job.reporter.is_skipped[member].store(true, Relaxed);
            }
        }
        Ok(())
    }
}

/// Removes those that so many `waves` are sure to decide. The first is always among them.
fn take_front(undecided: &mut Vec<Candidates>, waves: u8) -> Vec<Candidates> {
    let first = undecided.first().map_or(0, |own| own.index);
    // The longest chain of earlier genomes that each has to wait for.
    let mut waits = vec![0u8; undecided.last().map_or(0, |own| own.index + 1 - first)];
    let is_near = |own: &mut Candidates| {
        let wait = waits[own.index - first];
        for hit in &own.hits {
            if let Some(other) = waits.get_mut(hit.reference as usize - first) {
                *other = wait.saturating_add(1).max(*other);
            }
        }
        wait < waves
    };
    undecided.extract_if(.., is_near).collect()
}
