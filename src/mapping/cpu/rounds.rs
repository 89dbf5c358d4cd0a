//! The search in the same rounds as on the GPU: each step runs over many reads, and prefetches for the next.

use super::band::Bands;
use super::reads::Reads;
use super::seed::Seeder;
use crate::engine::simd::Simd;
use crate::mapping::codes::PER_WORD;
use crate::mapping::deque::Draw;
use crate::mapping::index::{Fm, prefetch};
use crate::mapping::pass::Pass;
use crate::mapping::scoring::{BAND, HALF_BAND, MAX_GAPLESS_EDITS};
use crate::mapping::search::{Locus, Search};
use crate::mapping::{LOOK_BACK, Settings, trace};

/// The rows that each read takes in the first round of a pass. Each further round doubles them.
const FIRST_ROUND_ROWS: usize = 4;

pub struct Rounds<'a> {
    fm: Fm<'a>,
    settings: Settings,
    simd: Simd,
    seeder: Seeder,
    candidates: Vec<Candidate>,
    /// The candidates that need their band filled in.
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

impl<'a> Rounds<'a> {
    pub fn new(fm: Fm<'a>, settings: Settings, simd: Simd) -> Self {
        let (seeder, candidates, banded) = Default::default();
        Self {
            fm,
            settings,
            simd,
            seeder,
            candidates,
            banded,
            bands: Bands::new(settings.end_to_end),
        }
    }

    pub fn run_pass(&mut self, pass: &Pass, active: &[u32], reads: &mut Reads) {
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
        bands.score(fm.genome, candidates, banded, |Candidate { locus, read, .. }| {
            (reads.strand(*read, locus), locus)
        });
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
}
