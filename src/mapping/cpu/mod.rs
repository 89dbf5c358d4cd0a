//! Alignment on one core, in the same rounds as on the GPU: each step runs over many reads, and
//! prefetches for the next.

mod band;
mod reads;
mod seed;

use std::mem;
use std::ops::Range;

use super::batch::Batch;
use super::codes::PER_WORD;
use super::deque::{Draw, Hit};
use super::index::{Fm, prefetch};
use super::pass::Pass;
use super::placement::{Gap, Placement, Trace};
use super::scoring::{BAND, HALF_BAND, MAX_GAPLESS_EDITS};
use super::search::{Locus, Search};
use super::strand::Read;
use super::trace;
use super::{Index, LOOK_BACK, Settings};
use crate::engine::simd::Simd;
use band::{Bands, LANES};
use reads::Reads;
use seed::Seeder;

/// Enough reads to fill the lanes of late rounds, and few enough for the cache.
const READS_AT_ONCE: usize = 512;
/// The rows that each read takes in the first round of a pass. Each further round doubles them.
const FIRST_ROUND_ROWS: usize = 4;

/// Aligns batches on the calling thread.
pub struct CpuAligner<'a> {
    fm: Fm<'a>,
    settings: Settings,
    simd: Simd,
    searches: Vec<Search>,
    hits: Vec<Hit>,
    seeder: Seeder,
    candidates: Vec<Candidate>,
    /// The candidates, or the reads, that need their band filled in.
    banded: Vec<u32>,
    bands: Bands,
}

struct Candidate {
    draw: Draw,
    locus: Locus,
    read: u32,
    /// The candidate that holds this one's alignment: itself, or an earlier one with its band.
    twin: u32,
}

impl<'a> CpuAligner<'a> {
    /// An aligner for `index`.
    pub fn new(index: &'a Index, settings: Settings, simd: Simd) -> Self {
        let fm = index.fm();
        Self {
            fm,
            settings,
            simd,
            searches: Vec::new(),
            hits: Vec::new(),
            seeder: Seeder::default(),
            candidates: Vec::new(),
            banded: Vec::new(),
            bands: Bands::new(),
        }
    }

    /// Places every read of `batch`.
    pub fn align(&mut self, batch: &mut Batch) {
        batch.make_room_for_results();
        for first in (0..batch.len()).step_by(READS_AT_ONCE) {
            self.align_some(batch, first..batch.len().min(first + READS_AT_ONCE));
        }
    }

    fn align_some(&mut self, batch: &mut Batch, some: Range<usize>) {
        let (mut searches, mut hits) = (mem::take(&mut self.searches), mem::take(&mut self.hits));
        let end_slot = batch.reads.get(some.end).map_or(batch.slots(), Read::first_slot);
        let slots = end_slot - batch.reads[some.start].first_slot();
        hits.resize(hits.len().max(slots), Hit::default());
        searches.clear();
        searches.resize(some.len(), Search::default());
        let reads = &mut Reads {
            reads: &batch.reads[some.clone()],
            words: &batch.words,
            searches: &mut searches,
            hits: &mut hits,
        };
        let mut active = Vec::from_iter(0..some.len() as u32);
        for pass in &Pass::all(self.fm.shape.rows) {
            active.retain(|&index| {
                let read = &reads.reads[index as usize];
                !reads.searches[index as usize].is_settled(read, pass.enough_lead)
            });
            self.run_pass(pass, &active, reads);
        }
        self.simd.specialise(
            #[inline(always)]
            || self.trace(reads, &mut batch.placements[some], &mut batch.gaps),
        );
        (self.searches, self.hits) = (searches, hits);
    }

    fn run_pass(&mut self, pass: &Pass, active: &[u32], reads: &mut Reads) {
        self.simd.specialise(
            #[inline(always)]
            || self.seeder.seed(&self.fm, pass, active, reads),
        );
        let (mut queue, mut rows) = (active.to_vec(), FIRST_ROUND_ROWS);
        while !queue.is_empty() {
            let each = self.settings.rows_per_round.map_or(rows, Into::into);
            self.select(pass, &queue, each, reads);
            self.simd.specialise(
                #[inline(always)]
                || self.locate(reads),
            );
            self.simd.specialise(
                #[inline(always)]
                || self.score(reads),
            );
            self.reduce(pass, &mut queue, reads);
            rows = rows.saturating_mul(2);
        }
    }

    /// Takes up to `rows` rows of each read in `queue`, but no more of wide seeds than it has tries.
    fn select(&mut self, pass: &Pass, queue: &[u32], rows: usize, reads: &mut Reads) {
        self.candidates.clear();
        for &read in queue {
            let key = reads.reads[read as usize].key;
            let (Search { deque, failures, .. }, hits) = reads.search_and_hits(read);
            let (first, mut tries) = (self.candidates.len(), u32::from(*failures));
            while self.candidates.len() - first < rows && tries < pass.tries && deque.has_more(pass)
            {
                let draw = deque.select(hits, key, pass, self.settings.selection);
                tries += u32::from(draw.is_wide);
                self.fm.prefetch_location(draw.row);
                let twin = self.candidates.len() as u32;
                self.candidates.push(Candidate { draw, locus: Locus::default(), read, twin });
            }
        }
    }

    /// Finds each candidate's band, and lists those whose alignment is not known already.
    #[inline(always)]
    fn locate(&mut self, reads: &Reads) {
        self.banded.clear();
        for index in 0..self.candidates.len() {
            let (earlier, [candidate, ..]) = self.candidates.split_at_mut(index) else { break };
            let locus = Locus::at(self.fm.locate(candidate.draw.row), &candidate.draw);
            candidate.locus = locus;
            let kept = &reads.searches[candidate.read as usize].kept;
            let is_own = |other: &&Candidate| other.read == candidate.read;
            let mut recent = earlier.iter().rev().take(LOOK_BACK).take_while(is_own);
            if let Some(known) = kept.iter().find(|kept| kept.has_band_of(&locus)) {
                candidate.locus = *known;
            } else if let Some(other) = recent.find(|other| other.locus.has_band_of(&locus)) {
                candidate.twin = other.twin;
            } else {
                let first = trace::position(&locus, 0, 0);
                let end = first + reads.strand(candidate.read, &locus).len + BAND;
                prefetch(self.fm.genome, first / PER_WORD);
                prefetch(self.fm.genome, end / PER_WORD + 1);
                self.banded.push(index as u32);
            }
        }
    }

    /// Aligns the listed candidates: on their diagonal if that will do, else in their band.
    #[inline(always)]
    fn score(&mut self, reads: &Reads) {
        let Self { fm, candidates, banded, bands, .. } = self;
        let mut left = 0;
        for slot in 0..banded.len() {
            let Candidate { locus, read, .. } = &mut candidates[banded[slot] as usize];
            let strand = reads.strand(*read, locus);
            let (points, edits) = trace::gapless(strand, fm.genome, locus.start as usize);
            let (last_base, last_cell) = (strand.len as u16 - 1, HALF_BAND as u16);
            *locus = Locus { points: points as u16, last_base, last_cell, ..*locus };
            banded[left] = banded[slot];
            left += usize::from(edits > MAX_GAPLESS_EDITS || points == 0);
        }
        banded.truncate(left);
        // A group takes as long as its longest read.
        banded.sort_by_key(|&index| reads.reads[candidates[index as usize].read as usize].len);
        for group in banded.chunks(LANES) {
            for (lane, &index) in group.iter().enumerate() {
                let Candidate { locus, read, .. } = &candidates[index as usize];
                bands.load(lane, reads.strand(*read, locus), fm.genome, locus);
            }
            bands.align::<false>(group.len());
            for (lane, &index) in group.iter().enumerate() {
                bands.report(lane, &mut candidates[index as usize].locus);
            }
        }
    }

    /// Hands each read its candidates in order, and leaves in `queue` the reads that want more.
    fn reduce(&self, pass: &Pass, queue: &mut Vec<u32>, reads: &mut Reads) {
        queue.clear();
        for own in self.candidates.chunk_by(|a, b| a.read == b.read) {
            let index = own[0].read as usize;
            let (read, search) = (&reads.reads[index], &mut reads.searches[index]);
            let goes_on = own.iter().all(|Candidate { draw, twin, .. }| {
                search.reduce(read, pass, draw, &self.candidates[*twin as usize].locus)
            });
            if goes_on && search.deque.has_more(pass) {
                queue.push(index as u32);
            }
        }
    }

    /// Writes each read's result. Only one with a gap or a clipped end needs its band again.
    #[inline(always)]
    fn trace(&mut self, reads: &Reads, placements: &mut [Placement], gaps: &mut [Gap]) {
        let Self { fm, banded, bands, .. } = self;
        let best = |index: u32| {
            let locus = &reads.searches[index as usize].kept[0];
            (reads.strand(index, locus), locus)
        };
        banded.clear();
        for (index, placement) in placements.iter_mut().enumerate() {
            *placement = Placement::of(&reads.searches[index], &reads.reads[index]);
            if placement.is_mapped() {
                let (strand, locus) = best(index as u32);
                let start = trace::position(locus, 0, locus.last_cell.into());
                match trace::gapless(strand, fm.genome, start) {
                    (points, edits) if points == i32::from(locus.points) => {
                        placement.trace = Trace::gapless(start, strand.len, edits);
                    }
                    _ => banded.push(index as u32),
                }
            }
        }
        banded.sort_by_key(|&index| reads.reads[index as usize].len);
        for group in banded.chunks(LANES) {
            for (lane, &index) in group.iter().enumerate() {
                let (strand, locus) = best(index);
                bands.load(lane, strand, fm.genome, locus);
            }
            bands.align::<true>(group.len());
            for (lane, &index) in group.iter().enumerate() {
                let (strand, locus) = best(index);
                let aligned = |base, cell| bands.aligned(lane, base, cell);
                let gaps = &mut gaps[reads.reads[index as usize].first_slot()..];
                placements[index as usize].trace =
                    trace::trace_back(strand, fm.genome, locus, aligned, gaps);
            }
        }
    }
}
