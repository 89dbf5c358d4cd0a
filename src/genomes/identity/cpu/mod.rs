//! Aligning on the CPU.

mod extend;
mod filter;
mod lanes;
mod probes;
mod table;
mod walk;

use super::batch::Batch;
use super::rules::{SITE_SPACING, Segment, Totals};
use super::seeds::Seeding;
use crate::engine::simd::Simd;
use crate::sequence::planes::Strands;
use table::{SeedTable, Seeds};
use walk::Walk;

pub use probes::{ProbeIndex, probes};

/// Aligns batches on one thread.
pub struct CpuAligner {
    simd: Simd,
    /// Those of the batch, with their forward seeds once they have been walked.
    genomes: Vec<(Strands, Seeds)>,
    table: SeedTable,
    segments: Vec<Segment>,
    /// The highest priority at each site. All are 0 between pairs.
    sites: Vec<u32>,
}

impl CpuAligner {
    pub fn new(simd: Simd) -> Self {
        let (genomes, table, segments, sites) = Default::default();
        Self { simd, genomes, table, segments, sites }
    }

    /// Fills the totals of `batch`.
    pub fn align(&mut self, batch: &mut Batch) {
        self.simd.specialise(
            #[inline(always)]
            || self.align_batch(batch),
        )
    }

    #[inline(always)]
    fn align_batch(&mut self, batch: &mut Batch) {
        self.genomes.resize_with(batch.genomes.len(), Default::default);
        for ((strands, seeds), genome) in self.genomes.iter_mut().zip(&batch.genomes) {
            strands.set(&batch.codes()[genome.words.clone()], &batch.ends[genome.ends.clone()]);
            seeds.forget();
        }
        let mut order = Vec::from_iter(0..batch.pairs.len());
        order.sort_unstable_by_key(|&pair| batch.pairs[pair]);
        batch.totals.resize(order.len(), Totals::default());
        for run in order.chunk_by(|&a, &b| batch.pairs[a].indexed == batch.pairs[b].indexed) {
            let indexed = batch.pairs[run[0]].indexed as usize;
            let bases = batch.genomes[indexed].bases;
            let seeding = Seeding::of(bases);
            self.table.set(&self.genomes[indexed].0, seeding);
            self.sites.resize(bases.div_ceil(SITE_SPACING) as usize, 0);
            for &pair in run {
                let (walked, pass) = (batch.pairs[pair].walked as usize, batch.pairs[pair].pass);
                let (strands, seeds) = &mut self.genomes[walked];
                seeds.find_once(&strands.0[0], seeding);
                let (walked, seeds) = &self.genomes[walked];
                let indexed = &self.genomes[indexed].0;
                let walk =
                    Walk { walked, seeds, indexed, table: &self.table, pass, simd: self.simd };
                walk.run(&mut self.segments);
                batch.totals[pair] = self.tally();
            }
        }
    }

    /// Takes the segments, and sums those that win their sites.
    #[inline(always)]
    fn tally(&mut self) -> Totals {
        let mut totals = Totals::default();
        for segment in &self.segments {
            let priority = segment.priority();
            for site in &mut self.sites[segment.sites()] {
                *site = priority.max(*site);
            }
        }
        for segment in &self.segments {
            let (priority, mut won) = (segment.priority(), 0u32);
            for &site in &self.sites[segment.sites()] {
                won += u32::from(site == priority);
            }
            totals.add(segment, won as usize);
        }
        self.segments.drain(..).for_each(|segment| self.sites[segment.sites()].fill(0));
        totals
    }
}
