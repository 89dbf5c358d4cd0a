//! The definition of a read's result: one row at a time, on sorted suffixes and whole matrices.

use std::ops::Range;

use super::batch::Batch;
use super::codes::{self, COMPLEMENT, UNKNOWN, VOID};
use super::deque::{Hit, MAX_HITS, random_weight};
use super::index::{Fm, fill_with_bases};
use super::pass::Pass;
use super::scoring::{self, BAND, END_POINTS, GAP_OPEN_COST, HALF_BAND, MAX_GAPLESS_EDITS};
use super::search::{Locus, Search};
use super::strand::Read;
use super::trace;
use super::{Index, Placement, Selection, Trace};

pub struct PlainAligner<'a> {
    fm: Fm<'a>,
    genome: Vec<u8>,
    /// The genome with bases for its Ns and its void.
    text: Vec<u8>,
    pub suffixes: Vec<usize>,
}

impl<'a> PlainAligner<'a> {
    /// Takes from `index` only the genome and the length of prefixes.
    pub fn new(index: &'a Index) -> Self {
        let fm = index.fm();
        let genome = unpack(fm.genome, fm.genome.len() * codes::PER_WORD);
        let mut text = genome[..fm.shape.rows as usize - 1].to_vec();
        fill_with_bases(&mut text);
        let mut suffixes = Vec::from_iter(0..=text.len());
        suffixes.sort_by_key(|&start| &text[start..]);
        Self { fm, genome, text, suffixes }
    }

    pub fn align(&self, batch: &mut Batch, selection: Selection) {
        batch.make_room_for_results();
        for (read, placement) in batch.reads.iter().zip(&mut batch.placements) {
            let forward = unpack(read.strand(&batch.words, 0).words, read.len());
            let reverse = Vec::from_iter(forward.iter().rev().map(|code| code ^ COMPLEMENT));
            let (strands, mut search) = ([forward, reverse], Search::default());
            for pass in Pass::all(self.fm.shape.rows) {
                if !search.is_settled(read, pass.enough_lead) {
                    self.run_pass(&pass, read, &strands, selection, &mut search);
                }
            }
            *placement = Placement::of(&search, read);
            if !placement.is_mapped() {
                continue;
            }
            let best = &search.kept[0];
            let strand = &strands[usize::from(best.strand)];
            let start = trace::position(best, 0, best.last_cell.into());
            placement.trace = match self.gapless(strand, start) {
                Some((points, edits)) if points == i32::from(best.points) => {
                    Trace::gapless(start, read.len(), edits)
                }
                _ => {
                    let (band, gaps) =
                        (self.band(strand, best), &mut batch.gaps[read.first_slot()..]);
                    let aligned = |base: usize, cell: usize| band[base][cell] as u16;
                    trace::trace_back(
                        read.strand(&batch.words, best.strand),
                        self.fm.genome,
                        best,
                        aligned,
                        gaps,
                    )
                }
            };
        }
    }

    fn run_pass(
        &self,
        pass: &Pass,
        read: &Read,
        strands: &[Vec<u8>; 2],
        selection: Selection,
        search: &mut Search,
    ) {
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
            let target = match selection {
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
            if is_long(first) {
                let (first_row, rows) = (rows(first).start as u64, rows(first).len() as u32);
                hits.push(Hit {
                    first_row,
                    rows,
                    offset: first as u16,
                    strand,
                    is_uncleared: occurs.into(),
                    ..Hit::default()
                });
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
        let last = strand.len() - 1;
        let (points, base, cell) = match self.gapless(strand, locus.start as usize) {
            Some((points, edits)) if edits <= MAX_GAPLESS_EDITS => (points, last, HALF_BAND),
            _ => {
                let band = self.band(strand, &locus);
                let cells = (0..=last).flat_map(|base| (0..BAND).map(move |cell| (base, cell)));
                let ended = |(base, cell): (usize, usize)| {
                    (band[base][cell] + i32::from(base == last) * i32::from(END_POINTS), base, cell)
                };
                let preference = |&(points, base, cell): &(i32, usize, usize)| {
                    (points, base, BAND - cell.abs_diff(HALF_BAND), BAND - cell)
                };
                cells.map(ended).max_by_key(preference).unwrap()
            }
        };
        Locus { points: points as u16, last_base: base as u16, last_cell: cell as u16, ..locus }
    }

    /// Gotoh's matrices. Returns the one for alignments that end by aligning a base.
    fn band(&self, strand: &[u8], locus: &Locus) -> Vec<[i32; BAND]> {
        let [mut aligned, mut inserted, mut deleted] =
            [(); 3].map(|()| vec![[0; BAND]; strand.len()]);
        let gap = |aligned: i32, open: i32| (aligned - i32::from(GAP_OPEN_COST)).max(open) - 1;
        for (base, &code) in strand.iter().enumerate() {
            for cell in 0..BAND {
                let before = base.checked_sub(1).map_or(END_POINTS.into(), |above| {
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

fn unpack(words: &[u64], len: usize) -> Vec<u8> {
    (0..len).map(|place| codes::at(words, place)).collect()
}
