//! The slow, obvious alignment, a base at a time, which tests hold the fast ones to.

use std::collections::HashMap;
use std::ops::Range;

use super::rules::*;
use super::seeds::Seeding;
use crate::sequence::code;

/// One strand: its codes, and the stretch of each.
struct Strand {
    codes: Vec<u8>,
    stretches: Vec<Range<u32>>,
}

impl Strand {
    fn both(stretches: &[Vec<u8>]) -> [Self; 2] {
        let codes =
            |letters: &Vec<u8>| Vec::from_iter(letters.iter().filter_map(|&letter| code(letter)));
        let turned = |letters| codes(letters).iter().rev().map(|code| code ^ 2).collect();
        [Self::new(stretches.iter().map(codes)), Self::new(stretches.iter().rev().map(turned))]
    }

    fn new(stretches: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut strand = Self { codes: Vec::new(), stretches: Vec::new() };
        for codes in stretches {
            let range = strand.len()..strand.len() + codes.len() as u32;
            strand.stretches.extend(codes.iter().map(|_| range.clone()));
            strand.codes.extend(codes);
        }
        strand
    }

    fn len(&self) -> u32 {
        self.codes.len() as u32
    }

    fn at(&self, base: u32) -> u8 {
        self.codes.get(base as usize).copied().unwrap_or(0)
    }

    /// Each seed's base and key.
    fn seeds(&self, seeding: Seeding) -> impl Iterator<Item = (u32, u32)> {
        let is_pyrimidine = |base| matches!(self.at(base), 1 | 2);
        let is_seed = move |&base: &u32| {
            seeding.pattern().iter().all(|&(offset, is)| is_pyrimidine(base + offset) == is)
        };
        let plane = |base: u32, bit: u8| {
            (0..32).map(|at| u32::from(self.at(base + at) >> bit & 1) << at).sum()
        };
        let cells = (0..self.len()).step_by(seeding.cell_bases as usize);
        let bases = cells.filter_map(move |first| {
            (first..self.len().min(first + seeding.cell_bases)).find(is_seed)
        });
        bases.map(move |base| (base, seeding.key([plane(base, 0), plane(base, 1)])))
    }
}

/// The totals of a pair, each genome given as its stretches.
pub fn totals(walked: &[Vec<u8>], indexed: &[Vec<u8>], pass: Pass) -> Totals {
    let (walked, indexed) = (Strand::both(walked), Strand::both(indexed));
    let (lens, seeding) = ([walked[0].len(), indexed[0].len()], Seeding::of(indexed[0].len()));
    let mut places = HashMap::<_, Vec<_>>::new();
    for strand in [0, 1] {
        indexed[strand]
            .seeds(seeding)
            .for_each(|(base, key)| places.entry(key).or_default().push((strand, base)));
    }

    let (seeds, mut segments) = (Vec::from_iter(walked[0].seeds(seeding)), Vec::new());
    for mut rest in chunks(lens[0], |base| walked[0].stretches[base as usize].clone()) {
        for &(seed, key) in &seeds {
            let usable = places
                .get(&key)
                .filter(|places| rest.contains(&seed) && places.len() <= MAX_PLACES);
            let extend = |&(strand, base): &(usize, u32)| {
                let own = &walked[0].stretches[seed as usize];
                let other = &indexed[strand].stretches[base as usize];
                let ahead = Extension {
                    strands: [&walked[0], &indexed[strand]],
                    ends: [own.end.min(rest.end), other.end],
                    pass,
                }
                .run([seed, base]);
                let turn = |[own, other]: [u32; 2]| [lens[0] - own, lens[1] - other];
                let ends = turn([own.start.max(rest.start), other.start]);
                let behind = Extension { strands: [&walked[1], &indexed[1 - strand]], ends, pass }
                    .run(turn([seed, base]));
                let (start, end) = (turn(behind.at), ahead.at);
                let is_open = [
                    start[0] == own.start || start[1] == other.start,
                    end[0] == own.end || end[1] == other.end,
                ];
                Segment {
                    walked: start[0]..end[0],
                    indexed: if strand == 0 {
                        start[1]..end[1]
                    } else {
                        turn(end)[1]..behind.at[1]
                    },
                    differences: ahead.differences + behind.differences,
                    score: ahead.score + behind.score,
                    open_ends: is_open.map(u32::from).iter().sum(),
                }
            };
            let best =
                usable.into_iter().flatten().map(extend).min_by_key(|segment| -segment.score);
            if let Some(best) = best.filter(|best| best.score >= min_score(lens[0])) {
                rest.start = best.walked.end;
                segments.push(best);
            }
        }
    }

    let mut totals = Totals::default();
    for segment in &segments {
        let is_beaten = |site| {
            segments
                .iter()
                .any(|other| other.sites().contains(&site) && other.priority() > segment.priority())
        };
        totals.add(segment, segment.sites().filter(|&site| !is_beaten(site)).count());
    }
    totals
}

struct Extension<'a> {
    strands: [&'a Strand; 2],
    ends: [u32; 2],
    pass: Pass,
}

#[derive(Clone, Copy, Default)]
struct Reach {
    at: [u32; 2],
    differences: u32,
    score: i32,
    ungapped: u32,
}

impl Extension<'_> {
    fn run(&self, at: [u32; 2]) -> Reach {
        let mut reach = Reach { at, ..Reach::default() };
        let mut best = reach;
        while self.room(reach) >= 32 {
            let (next, is_suspect) =
                (self.go(reach, 32), self.count(reach.at, 32) >= SUSPECT_MISMATCHES);
            reach = is_suspect.then(|| self.cross_gap(reach)).flatten().unwrap_or(next);
            best = if reach.score > best.score { reach } else { best };
            if reach.score < best.score - X_DROP {
                return self.exact_end(best);
            }
        }
        let end = self.go(reach, self.room(reach) as i32);
        if end.score + END_BONUS >= best.score { end } else { self.exact_end(best) }
    }

    fn cross_gap(&self, reach: Reach) -> Option<Reach> {
        let ahead = (1..=32).find(|&bases| self.count(reach.at, bases) == SUSPECT_MISMATCHES)?;
        let past =
            Some(self.go(reach, ahead as i32)).filter(|&past| self.room(past) >= MAX_GAP + 32)?;
        let skip = |from: Reach, [own, other]: [u32; 2]| Reach {
            at: [from.at[0] + own, from.at[1] + other],
            differences: from.differences + own + other,
            score: from.score - GAP_OPEN_COST - GAP_BASE_COST * (own + other) as i32,
            ungapped: 0,
        };
        let left = |gap| self.count(skip(past, gap).at, 32);
        let gap =
            (1..=MAX_GAP).flat_map(|gap| [[0, gap], [gap, 0]]).min_by_key(|&gap| left(gap))?;
        if left(gap) > MAX_MISMATCHES_AFTER_GAP || left(gap) + MIN_SAVED_MISMATCHES > left([0, 0]) {
            return None;
        }
        let after_gap = |back: u32| skip(self.go(past, -(back as i32)), gap);
        let differences =
            |&back: &u32| after_gap(back).differences + self.count(after_gap(back).at, back);
        (1..=past.ungapped.min(32)).rev().min_by_key(differences).map(after_gap)
    }

    fn exact_end(&self, best: Reach) -> Reach {
        let start = self.go(best, -(best.ungapped.min(END_SEARCH_BASES) as i32));
        let ends = (0..=self.room(start).min(31)).map(|bases| self.go(start, bases as i32));
        ends.min_by_key(|end| -end.score).expect("it can stay")
    }

    /// Goes forward or back without a gap.
    fn go(&self, reach: Reach, bases: i32) -> Reach {
        let at = reach.at.map(|base| base.strict_add_signed(bases));
        let mismatches = bases.signum() * self.count(at.min(reach.at), bases.unsigned_abs()) as i32;
        Reach {
            at,
            differences: reach.differences.strict_add_signed(mismatches),
            score: reach.score + BASE_SCORE * bases - self.pass.mismatch_cost * mismatches,
            ungapped: reach.ungapped.strict_add_signed(bases),
        }
    }

    fn count(&self, at: [u32; 2], bases: u32) -> u32 {
        (0..bases)
            .filter(|base| self.strands[0].at(at[0] + base) != self.strands[1].at(at[1] + base))
            .count() as u32
    }

    fn room(&self, reach: Reach) -> u32 {
        (self.ends[0] - reach.at[0]).min(self.ends[1] - reach.at[1])
    }
}
