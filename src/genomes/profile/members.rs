//! Which references stand for a genome of the sample, and which only share k-mers with one that does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;
use rayon::prelude::*;

use crate::engine::pages::Zeroed;
use crate::genomes::screen::estimate::Estimate;
use crate::genomes::screen::lookup::Lookup;
use crate::genomes::screen::measure::{Gauge, Measure, identity_of};
use crate::genomes::screen::screening::Hit;
use crate::genomes::screen::survey::{Examined, Survey};

/// The identity within a species,
pub const SPECIES_ANI: f64 = 0.95;
/// and the least that its interval may allow.
const MIN_SPECIES_ANI_LOW: f64 = 0.93;
/// References that are this alike may stand for one genome.
const MIN_STRAIN_ANI: f64 = 0.94;
/// The low end of a relative's interval may be this far under the identity that is asked of it.
const RELATIVE_DOUBT: f64 = 0.02;
/// A relative's flanks differ too. If they are this alike, it has only been given some genes.
const MAX_RELATIVE_FLANK_ANI: f64 = 0.985;
/// A relative needs this many times the k-mers that a member could account for.
const RELATIVE_MARGIN: f64 = 4.0;
/// Of the strains that explain the same k-mers, this many have their sequences compared.
const MAX_ALIKE: u8 = 8;
/// By registers, allowing for a member costs half of them. So it has to have this much.
const MIN_OVERLAP_OF_REGISTERS: f64 = 0.05;
/// The k-mers that two strains share are read as often as both together, and the first is the deeper. So the
/// second's own k-mers have at most half that depth, and some room is left for chance.
const MAX_SECOND_DEPTH: f64 = 0.75;
/// A reference's own k-mers have to be read this many times more than the errors of a member's reads explain.
const ERROR_MARGIN: f64 = 5.0;

/// A genome of the sample.
pub struct Choice {
    pub hit: Hit,
    pub is_same_species: bool,
    has_sequence: bool,
}

struct Chooser<'a> {
    survey: &'a Survey<'a>,
    gauge: Gauge<'a>,
    members: Vec<Choice>,
    /// For each slot of the sample, the number from 1 of the first member that has its k-mer, or 0.
    owners: Zeroed<u16>,
}

/// A member, and the share of a candidate's k-mers that it has.
type Overlap = (usize, f64);

/// A candidate's k-mers, divided into its own and those that members have.
struct Division<'a> {
    own: Lookup,
    /// Looks up those of the second kind: all, or those of the strains. Few candidates get that far.
    shared: Box<dyn Fn(bool) -> Lookup + 'a>,
    /// The share of the second kind.
    overlap: f64,
}

/// The members of known species and then, if `min_relative_ani` is lower, those that only have a relative.
pub fn choose(survey: &Survey, min_relative_ani: f64) -> Result<Vec<Choice>> {
    let (candidates, gauge) = survey.examine_best(min_relative_ani.min(SPECIES_ANI), MAX_ALIKE)?;
    let owners = Zeroed::new(survey.sample.kmers.numbers());
    let mut chooser = Chooser { survey, gauge, members: Vec::new(), owners };
    let first_turn =
        |(rank, own): (usize, &Examined)| turn(survey.merit(own.reference, &own.estimate), rank);
    let (mut turns, mut others) =
        (BinaryHeap::from_iter(candidates.iter().enumerate().map(first_turn)), Vec::new());
    while let Some((_, Reverse(rank))) = turns.pop() {
        let candidate = &candidates[rank];
        let overlaps = chooser.overlaps(candidate.reference);
        match chooser.as_species(candidate, &overlaps) {
            None => others.push(candidate),
            // Another may explain more of what the members have left.
            Some((_, merit)) if turns.peek() > Some(&turn(merit, rank)) => {
                turns.push(turn(merit, rank))
            }
            Some((measure, _)) => chooser.add_species(candidate, measure, &overlaps),
        }
    }
    if min_relative_ani < SPECIES_ANI {
        others.into_iter().for_each(|candidate| chooser.try_relative(candidate, min_relative_ani));
    }
    Ok(chooser.members)
}

impl Chooser<'_> {
    /// If the candidate stands for a further genome of its species: the measure and the merit of its own k-mers.
    fn as_species(&self, candidate: &Examined, overlaps: &[Overlap]) -> Option<(Measure, f64)> {
        let Examined { reference, lookup, estimate, .. } = candidate;
        let Some(division) = self.divide(candidate, overlaps) else {
            let measure = Some(self.gauge.measure(lookup, estimate)).filter(is_species)?;
            return Some((measure, self.survey.merit(*reference, estimate)));
        };
        let own = Estimate::new(&division.own, self.gauge.sample);
        let merit = (1.0 - division.overlap).max(0.0) * self.survey.merit(*reference, &own);
        Some((self.beside_members(&division, &own)?, merit))
    }

    fn add_species(&mut self, candidate: &Examined, measure: Measure, overlaps: &[Overlap]) {
        // The members were measured as if all that they share with this one were theirs.
        for &(member, _) in overlaps {
            let Hit { reference, measure: theirs, .. } = &mut self.members[member].hit;
            let shared = self.survey.database.containment(
                *reference,
                candidate.reference,
                self.gauge.sample.simd,
            );
            if shared >= MIN_OVERLAP_OF_REGISTERS {
                let left = (1.0 - shared * measure.raw_depth / theirs.raw_depth)
                    .max(1.0 - shared)
                    .max(0.5);
                (theirs.depth, theirs.raw_depth) = (left * theirs.depth, left * theirs.raw_depth);
            }
        }
        self.add(candidate, measure, true);
    }

    fn try_relative(&mut self, candidate: &Examined, min_ani: f64) {
        let Examined { reference, lookup, estimate, .. } = candidate;
        let measure @ Measure { ani: [ani, low, _], .. } = self.gauge.measure(lookup, estimate);
        let overlap = self.overlaps(*reference).iter().map(|&(_, share)| share).fold(0.0, f64::max);
        let is_claimed = |slot| self.is_claimed(slot);
        let claimed = lookup.found.iter().filter(|found| is_claimed(found.slot)).count();
        let is_apart = identity_of(RELATIVE_MARGIN * overlap, self.gauge.k) <= ani
            && RELATIVE_MARGIN * claimed as f64 <= lookup.found.len() as f64;
        let is_whole = !lookup.is_of_sequence()
            || measure
                .flank_ani
                .is_some_and(|own| own < MAX_RELATIVE_FLANK_ANI || ani >= SPECIES_ANI);
        if ani >= min_ani && low >= min_ani - RELATIVE_DOUBT && is_apart && is_whole {
            self.add(candidate, measure, false);
        }
    }

    /// The measure of a candidate that shares k-mers with members, if it stands for a further genome.
    fn beside_members(
        &self,
        Division { own, shared, overlap }: &Division,
        estimate: &Estimate,
    ) -> Option<Measure> {
        let Gauge { sample, calibration, k } = self.gauge;
        let mut measure = Some(self.gauge.measure(own, estimate)).filter(is_species)?;
        let theirs = Estimate::new(&shared(false), sample);
        // If a share c of the k-mers is the same, about -c ln c are one base off.
        let one_off = -overlap * libm::log(*overlap) / (1.0 - overlap);
        let errors = one_off * theirs.reads * calibration.error_rate / 3.0;
        if estimate.reads < ERROR_MARGIN * errors {
            return None;
        }
        if identity_of(*overlap, k) >= MIN_STRAIN_ANI {
            // One genome that lies between two references has some of the own k-mers of each, at one depth.
            let highest_own = estimate.reads / estimate.interval[0];
            let theirs = Estimate::new(&shared(true), sample);
            let shared = if theirs.is_measured { theirs.shared.min(1.0) } else { 1.0 };
            if highest_own * shared >= MAX_SECOND_DEPTH * theirs.reads {
                return None;
            }
            let of_all =
                |ani: f64| identity_of(overlap + (1.0 - overlap) * libm::pow(ani, k.into()), k);
            measure.ani = measure.ani.map(of_all);
        }
        Some(measure)
    }

    fn overlaps(&self, reference: usize) -> Vec<Overlap> {
        let overlap = |(index, member): (usize, &Choice)| {
            let share = self.survey.database.containment(
                reference,
                member.hit.reference,
                self.gauge.sample.simd,
            );
            (share > 0.0).then_some((index, share))
        };
        self.members.par_iter().enumerate().with_min_len(256).filter_map(overlap).collect()
    }

    /// None if there is nothing to divide.
    fn divide<'a>(&'a self, candidate: &'a Examined, overlaps: &[Overlap]) -> Option<Division<'a>> {
        let Examined { reference, lookup, .. } = candidate;
        let overlap = overlaps.iter().map(|&(_, share)| share).fold(0.0, f64::max);
        let from = |least: f64| overlaps.iter().filter(move |own| own.1 >= least).map(|own| own.0);
        if from(MIN_OVERLAP_OF_REGISTERS).all(|member| self.members[member].has_sequence)
            && lookup.is_of_sequence()
        {
            let own = lookup.part(1.0 - overlap, |found| !self.is_claimed(found.slot));
            let claimed = lookup.found.len() - own.found.len();
            let overlap = overlap.max(claimed as f64 / f64::from(lookup.cells[0].max(1)));
            let strains = Vec::from_iter(
                from(libm::pow(MIN_STRAIN_ANI, self.gauge.k.into())).map(owner_number),
            );
            let shared = move |are_of_strains: bool| {
                lookup.part(overlap, |found| match are_of_strains && !strains.is_empty() {
                    true => strains.contains(&self.owners[found.slot as usize]),
                    false => self.is_claimed(found.slot),
                })
            };
            return (claimed > 0).then(|| Division { own, shared: Box::new(shared), overlap });
        }
        // A member lacks a register's k-mer if its own register is lower. If that is higher, nothing is known.
        let row = |reference| self.survey.database.row(reference);
        let (ours, theirs) = (
            row(*reference),
            from(MIN_OVERLAP_OF_REGISTERS).map(|own| row(self.members[own].hit.reference)),
        );
        let theirs = Some(Vec::from_iter(theirs)).filter(|rows| !rows.is_empty())?;
        let own = self
            .survey
            .registers(*reference, |bucket| theirs.iter().all(|row| row[bucket] < ours[bucket]));
        let shared = move |_| {
            self.survey.registers(*reference, |bucket| {
                theirs.iter().any(|row| row[bucket] == ours[bucket])
            })
        };
        Some(Division { own, shared: Box::new(shared), overlap })
    }

    fn add(&mut self, candidate: &Examined, measure: Measure, is_same_species: bool) {
        let &Examined { reference, log10_evalue, ref lookup, ref estimate } = candidate;
        for slot in
            lookup.found.iter().map(|found| found.slot).chain(lookup.repeats.iter().copied())
        {
            let owner = &mut self.owners[slot as usize];
            *owner = if *owner == 0 { owner_number(self.members.len()) } else { *owner };
        }
        let measure = Measure { containment: estimate.containment, ..measure };
        let (hit, has_sequence) =
            (Hit { reference, measure, log10_evalue }, lookup.is_of_sequence());
        self.members.push(Choice { hit, is_same_species, has_sequence });
    }

    fn is_claimed(&self, slot: u32) -> bool {
        self.owners[slot as usize] > 0
    }
}

/// The higher merit goes first, and then the earlier rank. The bits of a positive float sort as it does.
fn turn(merit: f64, rank: usize) -> (u64, Reverse<usize>) {
    (merit.abs().to_bits(), Reverse(rank))
}

fn owner_number(member: usize) -> u16 {
    u16::try_from(member + 1).unwrap_or(u16::MAX)
}

fn is_species(&Measure { ani: [ani, low, _], depth, .. }: &Measure) -> bool {
    ani >= SPECIES_ANI && low >= MIN_SPECIES_ANI_LOW && depth > 0.0
}
