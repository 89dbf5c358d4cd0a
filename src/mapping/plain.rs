//! The definition of a read's result: one row at a time, on sorted suffixes and whole matrices.

use std::ops::Range;

use anyhow::Result;

use super::batch::Batch;
use super::codes::{self, UNKNOWN, VOID};
use super::deque::{Hit, MAX_HITS, random_weight};
use super::index::{Fm, fill_with_bases};
use super::pass::Pass;
use super::results::Tracing;
use super::scoring::{self, BAND, END_POINTS, GAP_OPEN_COST, HALF_BAND, MAX_GAPLESS_EDITS};
use super::search::{Locus, Search};
use super::steps::{self, Steps};
use super::strand::Read;
use super::window::Window;
use super::{Gap, Index, Selection, Settings, Trace, trace};

pub struct PlainAligner<'a> {
    index: &'a Index,
    fm: Fm<'a>,
    pub settings: Settings,
    searches: Vec<Search>,
    genome: Vec<u8>,
    /// The genome with bases for its Ns and its void.
    text: Vec<u8>,
    pub suffixes: Vec<usize>,
}

impl<'a> PlainAligner<'a> {
    /// Takes from `index` only the contigs, the genome and the length of prefixes.
    pub fn new(index: &'a Index, settings: Settings) -> Self {
        let fm = index.fm();
        let genome = unpack(fm.genome, fm.genome.len() * codes::PER_WORD);
        let mut text = genome[..fm.shape.rows as usize - 1].to_vec();
        fill_with_bases(&mut text);
        let mut suffixes = Vec::from_iter(0..=text.len());
        suffixes.sort_by_key(|&start| &text[start..]);
        Self { index, fm, settings, searches: Vec::new(), genome, text, suffixes }
    }

    pub fn align(&mut self, batch: &mut Batch) {
        let (passes, contigs) = (Pass::all(self.fm.shape.rows), self.index.contigs());
        steps::align(self, &passes, contigs, batch).unwrap();
    }

    fn run_pass(&self, pass: &Pass, read: &Read, strands: &[Vec<u8>; 2], search: &mut Search) {
        search.start_pass();
        let mut hits = Vec::new();
        for (strand, codes) in (0..).zip(strands) {
            hits.extend(self.seeds(pass, codes, strand, search));
        }
        hits.sort_by_key(Hit::order);
        hits.truncate(MAX_HITS);
        for number in 0..pass.max_draws {
            hits.retain(|hit| hit.taken < hit.rows);
            if hits.is_empty() {
                return;
            }
            let sums = Vec::from_iter(
                (1..=hits.len()).map(|len| hits[..len].iter().map(Hit::weight).sum::<u64>()),
            );
            let target = match self.settings.selection {
                Selection::Ordered => 0,
                Selection::Random => random_weight(read.key, pass, number, sums[sums.len() - 1]),
            };
            let draw = hits[sums.partition_point(|&sum| sum <= target)].take(read.key, pass);
            let locus = Locus::at(self.suffixes[draw.row as usize] as u64, &draw);
            if !search.reduce(
                read,
                pass,
                &draw,
                &self.score(&strands[usize::from(draw.strand)], locus),
            ) {
                return;
            }
        }
    }

    /// Cuts a strand into seeds, from its end.
    fn seeds(&self, pass: &Pass, codes: &[u8], strand: u16, search: &mut Search) -> Vec<Hit> {
        let (mut hits, mut end) =
            (Vec::new(), codes.len().saturating_sub(pass.skipped_bases as usize));
        let is_base = |code: &u8| code & UNKNOWN == 0;
        while let Some(mut start) = end.checked_sub(self.fm.shape.prefix_bases as usize) {
            if !codes[start..end].iter().all(is_base) {
                end -= 1;
                continue;
            }
            let rows = |start: usize| self.rows(&codes[start..end]);
            let is_long = |start: usize| end - start >= pass.seed_bases as usize;
            let is_narrow =
                |start| is_long(start) && rows(start).len() <= pass.narrow_rows as usize;
            while !rows(start).is_empty()
                && !is_narrow(start)
                && codes[..start].last().is_some_and(is_base)
            {
                start -= 1;
            }
            let occurs = !rows(start).is_empty();
            let first = start + usize::from(!occurs);
            if !occurs {
                search.clear_seed(strand);
            }
            let hit = |first: usize, is_uncleared: bool| Hit {
                first_row: rows(first).start as u64,
                rows: rows(first).len() as u32,
                offset: first as u16,
                strand,
                is_uncleared: is_uncleared.into(),
                is_simple: Hit::is_simple(rows(first).len() as u64, end - first, || {
                    codes[first..end].windows(3).filter(|three| three[0] != three[2]).count()
                })
                .into(),
                ..Hit::default()
            };
            if occurs
                && is_narrow(start)
                && pass.is_repeat(end - start - 1, rows(start + 1).len() as u64)
            {
                hits.push(hit(start + 1, false));
            }
            if is_long(first) {
                hits.push(hit(first, occurs));
            }
            end = start;
        }
        hits
    }

    fn rows(&self, seed: &[u8]) -> Range<usize> {
        let head = |start: usize| &self.text[start..self.text.len().min(start + seed.len())];
        self.suffixes.partition_point(|&start| head(start) < seed)
            ..self.suffixes.partition_point(|&start| head(start) <= seed)
    }

    fn gapless(&self, strand: &[u8], start: usize) -> Option<(i32, u32)> {
        let text = &self.genome[start..start + strand.len()];
        let costs =
            strand.iter().zip(text).map(|(&read, &text)| i32::from(scoring::cost(read, text)));
        let points = strand.len() as i32 + 2 * i32::from(END_POINTS) - costs.clone().sum::<i32>();
        (!text.contains(&VOID)).then(|| (points, costs.filter(|&cost| cost > 0).count() as u32))
    }

    fn score(&self, strand: &[u8], locus: Locus) -> Locus {
        match self.gapless(strand, locus.start as usize) {
            Some((points, edits)) if edits <= MAX_GAPLESS_EDITS => {
                let (last_base, last_cell) = (strand.len() as u16 - 1, HALF_BAND as u16);
                Locus { points: points as u16, last_base, last_cell, ..locus }
            }
            _ => self.score_band(strand, locus),
        }
    }

    fn score_band(&self, strand: &[u8], locus: Locus) -> Locus {
        let (band, last, end_to_end) =
            (self.band(strand, &locus), strand.len() - 1, self.settings.end_to_end);
        let bases = if end_to_end { last } else { 0 }..=last;
        let cells = bases.flat_map(|base| (0..BAND).map(move |cell| (base, cell)));
        let ended = |(base, cell): (usize, usize)| {
            (band[base][cell] + i32::from(base == last) * i32::from(END_POINTS), base, cell)
        };
        let preference = |&(points, base, cell): &(i32, usize, usize)| {
            (points, base, BAND - cell.abs_diff(HALF_BAND), BAND - cell)
        };
        let (points, base, cell) = cells.map(ended).max_by_key(preference).unwrap();
        let points = (points as u16).saturating_sub(scoring::head_start(end_to_end));
        Locus { points, last_base: base as u16, last_cell: cell as u16, ..locus }
    }

    /// Gotoh's matrices. Returns the one for alignments that end by aligning a base.
    fn band(&self, strand: &[u8], locus: &Locus) -> Vec<[i32; BAND]> {
        let [mut aligned, mut inserted, mut deleted] =
            [(); 3].map(|()| vec![[0; BAND]; strand.len()]);
        let gap = |aligned: i32, open: i32| (aligned - i32::from(GAP_OPEN_COST)).max(open) - 1;
        let start = END_POINTS + scoring::head_start(self.settings.end_to_end);
        for (base, &code) in strand.iter().enumerate() {
            for cell in 0..BAND {
                let before = base.checked_sub(1).map_or(start.into(), |above| {
                    aligned[above][cell].max(inserted[above][cell]).max(deleted[above][cell])
                });
                let cost = scoring::cost(code, self.genome[trace::position(locus, base, cell)]);
                aligned[base][cell] = (before + 1 - i32::from(cost)).max(0);
                if base > 0 && cell + 1 < BAND {
                    inserted[base][cell] =
                        gap(aligned[base - 1][cell + 1], inserted[base - 1][cell + 1]);
                }
                if cell > 0 {
                    deleted[base][cell] = gap(aligned[base][cell - 1], deleted[base][cell - 1]);
                }
            }
        }
        aligned
    }
}

impl Steps for PlainAligner<'_> {
    fn start(&mut self, batch: &Batch) -> Result<()> {
        self.searches = vec![Search::default(); batch.len()];
        Ok(())
    }

    fn search(&mut self, batch: &Batch, active: &[u32], passes: &[Pass]) -> Result<()> {
        for &index in active {
            let (read, mut search) = (&batch.reads[index as usize], self.searches[index as usize]);
            let forward = codes_of(batch, index, 0);
            let reverse = Vec::from_iter(forward.iter().rev().map(|code| code ^ codes::COMPLEMENT));
            let strands = [forward, reverse];
            for pass in passes {
                if !search.is_settled(read, pass.enough_lead) {
                    self.run_pass(pass, read, &strands, &mut search);
                }
            }
            self.searches[index as usize] = search;
        }
        Ok(())
    }

    fn searches(&self) -> &[Search] {
        &self.searches
    }

    fn rescue(&mut self, batch: &Batch, windows: &mut [Window]) -> Result<()> {
        for window in windows {
            let strand = codes_of(batch, window.read, window.strand as u16);
            let matches = |start: usize| {
                let text = &self.genome[window.first as usize + start..];
                window.scanned(strand.len()).filter(|&base| strand[base] == text[base]).count()
                    as u8
            };
            let bands = window
                .bands(&Vec::from_iter((0..window.starts as usize).map(matches)), strand.len());
            window.found = bands
                .map(|band| band.map(|band| self.score_band(&strand, band)).unwrap_or_default());
        }
        Ok(())
    }

    fn trace(&mut self, batch: &Batch, tracings: &mut [Tracing], gaps: &mut [Gap]) -> Result<()> {
        for Tracing { locus, trace, read, first_gap } in tracings {
            let strand = codes_of(batch, *read, locus.strand);
            let start = trace::position(locus, 0, locus.last_cell.into());
            *trace = match self.gapless(&strand, start) {
                Some((points, edits)) if points == i32::from(locus.points) => {
                    Trace::gapless(start, strand.len(), edits)
                }
                _ => {
                    let (band, packed) =
                        (self.band(&strand, locus), batch.strand(*read, locus.strand));
                    let aligned = |base: usize, cell: usize| band[base][cell] as u16;
                    trace::trace_back(
                        packed,
                        self.fm.genome,
                        locus,
                        aligned,
                        &mut gaps[*first_gap as usize..],
                    )
                }
            };
        }
        Ok(())
    }
}

fn codes_of(batch: &Batch, read: u32, strand: u16) -> Vec<u8> {
    let strand = batch.strand(read, strand);
    unpack(strand.words, strand.len)
}

fn unpack(words: &[u64], len: usize) -> Vec<u8> {
    (0..len).map(|place| codes::at(words, place)).collect()
}
