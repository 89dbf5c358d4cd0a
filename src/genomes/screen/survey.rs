//! The references whose registers a sample holds, and a closer look at the best of them.

use std::f64::consts::LN_10;

use anyhow::Result;
use rayon::prelude::*;

use super::calibration::{self, Calibration};
use super::estimate::Estimate;
use super::lookup::{Lookup, Registers};
use super::measure::{Gauge, identity_of};
use super::presence::Presence;
use super::sample::Sample;
use crate::engine::pages::Zeroed;
use crate::genomes::search::{Criteria, Database};

/// A reference that may be less alike is no guide to the errors of the reads.
const MIN_GUIDE_ANI: f64 = 0.95;

/// A reference that passes the thresholds of its registers.
pub struct Candidate {
    pub reference: usize,
    pub log10_evalue: f64,
    /// By its registers.
    pub estimate: Estimate,
}

/// A candidate with its look-up: of its sequence, if it has any.
pub struct Examined {
    pub reference: usize,
    pub log10_evalue: f64,
    pub lookup: Lookup,
    pub estimate: Estimate,
}

pub struct Survey<'a> {
    pub sample: &'a Sample,
    pub database: &'a Database,
    criteria: &'a Criteria,
    /// In the order of the database.
    pub candidates: Vec<Candidate>,
    /// The references that could not have passed, since the sample is too large for them.
    pub too_small: u64,
}

enum Verdict {
    Passes(Candidate),
    TooSmall,
}

impl<'a> Survey<'a> {
    pub fn new(sample: &'a Sample, database: &'a Database, criteria: &'a Criteria) -> Self {
        let mut survey = Self { sample, database, criteria, candidates: Vec::new(), too_small: 0 };
        let verdicts: Vec<_> = (0..database.len())
            .into_par_iter()
            .filter_map(|reference| survey.judge(reference))
            .collect();
        for verdict in verdicts {
            match verdict {
                Verdict::Passes(candidate) => survey.candidates.push(candidate),
                Verdict::TooSmall => survey.too_small += 1,
            }
        }
        survey
    }

    /// Examines the candidates that could reach `min_ani`, and returns them best first, with what they show
    /// of the reads. Of many strains that explain the same k-mers, only about `max_alike` are taken.
    pub fn examine_best(&self, min_ani: f64, max_alike: u8) -> Result<(Vec<Examined>, Gauge<'a>)> {
        let (sample, k) = (self.sample, self.database.settings().k);
        let could_reach = |estimate: &Estimate, ani| identity_of(estimate.interval[1], k) >= ani;
        let mut ranked = Vec::from_iter(&self.candidates);
        ranked.sort_by(|a, b| {
            self.merit(b.reference, &b.estimate).total_cmp(&self.merit(a.reference, &a.estimate))
        });

        let (mut holders, mut best) = (Zeroed::<u8>::new(sample.kmers.numbers()), Vec::new());
        for candidates in ranked.chunks(1024) {
            let lookups: Vec<_> =
                candidates.par_iter().map(|own| self.registers(own.reference, |_| true)).collect();
            for (&candidate, Lookup { found, .. }) in candidates.iter().zip(lookups) {
                // The k-mers of a deeper relative can hide a shallow genome, whose own were seldom read.
                let max_count =
                    if could_reach(&candidate.estimate, min_ani) { u16::MAX } else { 1 };
                let open = found
                    .iter()
                    .filter(|own| holders[own.slot as usize] < max_alike && own.count <= max_count);
                if open.count() >= (self.criteria.min_matches as usize).clamp(1, found.len().max(1))
                {
                    for found in found {
                        holders[found.slot as usize] =
                            max_alike.min(holders[found.slot as usize] + 1);
                    }
                    best.push(candidate);
                }
            }
        }

        let examine = |candidate: &&Candidate| {
            let examined = self.examine(candidate)?;
            let is_guide = could_reach(&examined.estimate, MIN_GUIDE_ANI);
            let tally = is_guide
                .then(|| calibration::Tally::new(&examined.lookup, &examined.estimate, sample));
            Ok((examined, tally))
        };
        let outcomes: Vec<Result<_>> = best.par_iter().with_max_len(1).map(examine).collect();
        let (mut best, tallies): (Vec<_>, Vec<_>) = outcomes.into_iter().collect::<Result<_>>()?;
        best.sort_by(|a, b| {
            self.merit(b.reference, &b.estimate).total_cmp(&self.merit(a.reference, &a.estimate))
        });
        let calibration = Calibration::new(tallies.iter().flatten(), sample);
        Ok((best, Gauge { sample, calibration, k }))
    }

    pub fn examine(&self, candidate: &Candidate) -> Result<Examined> {
        let &Candidate { reference, log10_evalue, .. } = candidate;
        let lookup = Lookup::of_sequence(self.sample, self.database, reference)?;
        let lookup = lookup.unwrap_or_else(|| self.registers(reference, |_| true));
        let estimate = Estimate::new(&lookup, self.sample);
        Ok(Examined { reference, log10_evalue, lookup, estimate })
    }

    /// Looks up a reference's registers in the buckets that are wanted.
    pub fn registers(&self, reference: usize, is_wanted: impl Fn(usize) -> bool) -> Lookup {
        Registers::new(self.sample, self.database, reference)
            .look_up(self.database.size(reference), is_wanted)
    }

    /// The bases that a reference explains, times the share of it that they cover. So a whole genome comes
    /// before its plasmid, the deeper of two strains before the other, and the closest of several first.
    pub fn merit(&self, reference: usize, estimate: &Estimate) -> f64 {
        self.database.size(reference) as f64 * estimate.reads * estimate.usual
    }

    fn judge(&self, reference: usize) -> Option<Verdict> {
        let Self { sample, database, criteria, .. } = *self;
        let tallies = Registers::new(sample, database, reference).tallies();
        let log10_evalue = |evidence| libm::log10(database.len() as f64) - evidence / LN_10;
        let passes = |matches: u32, evidence| {
            let is_beyond_chance = log10_evalue(evidence) <= libm::log10(criteria.max_evalue);
            criteria.unfiltered || (matches >= criteria.min_matches && is_beyond_chance)
        };
        let evidence = Presence::new(&tallies).evidence;
        if !passes(tallies.iter().map(|tally| tally.found).sum(), evidence) {
            let usable = tallies.iter().map(|tally| tally.cells).sum();
            let is_too_small = !passes(usable, Presence::max_evidence(&tallies))
                && database.row(reference).iter().any(|&score| score > 0);
            return is_too_small.then_some(Verdict::TooSmall);
        }
        let estimate = Estimate::new(&self.registers(reference, |_| true), sample);
        Some(Verdict::Passes(Candidate {
            reference,
            log10_evalue: log10_evalue(evidence),
            estimate,
        }))
    }
}
