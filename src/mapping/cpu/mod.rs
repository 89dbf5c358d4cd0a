//! Alignment on one core.

mod band;
mod reads;
mod rounds;
mod scan;
mod seed;

use anyhow::Result;

use super::batch::Batch;
use super::codes::PER_WORD;
use super::deque::Hit;
use super::index::prefetch;
use super::pass::Pass;
use super::placement::{Gap, Trace};
use super::results::Tracing;
use super::search::Search;
use super::steps::{self, Steps};
use super::strand::Read;
use super::window::Window;
use super::{Index, Settings, trace};
use crate::engine::simd::Simd;
use band::{Bands, LANES};
use reads::Reads;
use rounds::Rounds;
use scan::Scanner;

/// Enough reads to fill the lanes of late rounds, and few enough for the cache.
const READS_AT_ONCE: usize = 512;
/// The alignments whose part of the genome is asked for before their turn.
const AHEAD: usize = 8;

/// Aligns batches on the calling thread.
pub struct CpuAligner<'a> {
    index: &'a Index,
    genome: &'a [u64],
    passes: [Pass; 4],
    simd: Simd,
    searches: Vec<Search>,
    hits: Vec<Hit>,
    rounds: Rounds<'a>,
    scanner: Scanner,
    bands: Bands,
}

impl<'a> CpuAligner<'a> {
    /// An aligner for `index`.
    pub fn new(index: &'a Index, settings: Settings, simd: Simd) -> Self {
        let fm = index.fm();
        Self {
            index,
            genome: fm.genome,
            passes: Pass::all(fm.shape.rows),
            simd,
            searches: Vec::new(),
            hits: Vec::new(),
            rounds: Rounds::new(fm, settings, simd),
            scanner: Scanner::default(),
            bands: Bands::new(settings.end_to_end),
        }
    }

    /// Places every read of `batch`.
    pub fn align(&mut self, batch: &mut Batch) {
        let (passes, contigs) = (self.passes, self.index.contigs());
        steps::align(self, &passes, contigs, batch).expect("no step fails on the CPU");
    }

    #[inline(always)]
    fn scan(&mut self, batch: &Batch, windows: &mut [Window]) {
        let mut bands = Vec::new();
        for (index, window) in windows.iter().enumerate() {
            let strand = batch.strand(window.read, window.strand as u16);
            let found = window.bands(self.scanner.scan(window, strand, self.genome), strand.len);
            let placed = found.into_iter().flatten().enumerate();
            bands.extend(placed.map(|(rank, locus)| (strand, locus, index, rank)));
        }
        // A group takes as long as its longest read.
        bands.sort_by_key(|band| band.0.len);
        let all = Vec::from_iter(0..bands.len() as u32);
        self.bands.score(self.genome, &mut bands, &all, |(strand, locus, ..)| (*strand, locus));
        for (_, locus, index, rank) in bands {
            windows[index].found[rank] = locus;
        }
    }

    /// Only an alignment with a gap or a clipped end needs its band again.
    #[inline(always)]
    fn trace_back(&mut self, batch: &Batch, tracings: &mut [Tracing], gaps: &mut [Gap]) {
        let (genome, bands, mut banded) = (self.genome, &mut self.bands, Vec::new());
        let strand_of = |tracing: &Tracing| batch.strand(tracing.read, tracing.locus.strand);
        for index in 0..tracings.len() {
            if let Some(Tracing { locus, .. }) = tracings.get(index + AHEAD) {
                prefetch(genome, locus.start as usize / PER_WORD);
                prefetch(genome, locus.end() as usize / PER_WORD);
            }
            let tracing = &mut tracings[index];
            let (strand, locus) = (strand_of(tracing), &tracing.locus);
            let start = trace::position(locus, 0, locus.last_cell.into());
            match trace::gapless(strand, genome, start) {
                (points, edits) if points == i32::from(locus.points) => {
                    tracing.trace = Trace::gapless(start, strand.len, edits);
                }
                _ => banded.push(index),
            }
        }
        banded.sort_by_key(|&index| strand_of(&tracings[index]).len);
        for group in banded.chunks(LANES) {
            for (lane, &index) in group.iter().enumerate() {
                bands.load(lane, strand_of(&tracings[index]), genome, &tracings[index].locus);
            }
            bands.align::<true>(group.len());
            for (lane, &index) in group.iter().enumerate() {
                let tracing = &mut tracings[index];
                let aligned = |base, cell| bands.aligned(lane, base, cell);
                let gaps = &mut gaps[tracing.first_gap as usize..];
                tracing.trace =
                    trace::trace_back(strand_of(tracing), genome, &tracing.locus, aligned, gaps);
            }
        }
    }
}

impl Steps for CpuAligner<'_> {
    fn start(&mut self, batch: &Batch) -> Result<()> {
        self.searches.clear();
        self.searches.resize(batch.len(), Search::default());
        Ok(())
    }

    fn search(&mut self, batch: &Batch, active: &[u32], passes: &[Pass]) -> Result<()> {
        for some in active.chunks(READS_AT_ONCE) {
            let (first, last) = (some[0], some[some.len() - 1]);
            let span = first as usize..last as usize + 1;
            let end_slot = batch.reads.get(span.end).map_or(batch.slots(), Read::first_slot);
            let slots = end_slot - batch.reads[span.start].first_slot();
            self.hits.resize(self.hits.len().max(slots), Hit::default());
            let reads = &mut Reads {
                reads: &batch.reads[span.clone()],
                words: &batch.words,
                searches: &mut self.searches[span],
                hits: &mut self.hits,
            };
            let mut active = Vec::from_iter(some.iter().map(|read| read - first));
            for pass in passes {
                active.retain(|&index| {
                    let read = &reads.reads[index as usize];
                    !reads.searches[index as usize].is_settled(read, pass.enough_lead)
                });
                self.rounds.run_pass(pass, &active, reads);
            }
        }
        Ok(())
    }

    fn searches(&self) -> &[Search] {
        &self.searches
    }

    fn rescue(&mut self, batch: &Batch, windows: &mut [Window]) -> Result<()> {
        self.simd.specialise(
            #[inline(always)]
            || self.scan(batch, windows),
        );
        Ok(())
    }

    fn trace(&mut self, batch: &Batch, tracings: &mut [Tracing], gaps: &mut [Gap]) -> Result<()> {
        self.simd.specialise(
            #[inline(always)]
            || self.trace_back(batch, tracings, gaps),
        );
        Ok(())
    }
}
