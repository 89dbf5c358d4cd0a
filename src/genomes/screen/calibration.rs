//! What the reads of the references that were found show of all the reads: their errors, and their duplicates.
//!
//! Qualities play no part, since FASTA has none and those of long reads are seldom true.

use super::estimate::Estimate;
use super::evidence::square;
use super::lookup::Lookup;
use super::presence::bisect;
use super::sample::Sample;
use super::sighting::Run;

/// With more reads, nearly every base of a flank has an error in one of them.
const MAX_COUNT: usize = 2000;
/// Of each reference. More would add nothing but time.
const MAX_FLANKS: usize = 8192;
/// What is assumed without evidence: half an error in this many bases.
const PRIOR_BASES: f64 = 150.0;
const MAX_ERROR_RATE: f64 = 0.25;

/// The sums from which a [`Calibration`] is made.
#[derive(Default)]
pub struct Tally {
    /// The bases of flanks that were read before any disagreement.
    agreeing_bases: f64,
    /// The flanks with a disagreement, by the count of their k-mer.
    disagreements: Vec<u32>,
    /// The k-mers that were read, with duplicates and without.
    occurrences: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The chance that a base is wrong, where those before it are right.
    pub error_rate: f64,
    pub error_variance: f64,
    /// The reads for each that is no duplicate.
    pub redundancy: f64,
}

impl Tally {
    pub fn new(lookup: &Lookup, estimate: &Estimate, sample: &Sample) -> Self {
        let cells = f64::from(lookup.cells.iter().sum::<u32>());
        let both =
            estimate.fragments.map(|fragments| [estimate.reads, fragments].map(|own| own * cells));
        let mut tally = Self { occurrences: both.unwrap_or_default(), ..Self::default() };
        let recurring = lookup.found.iter().filter(|found| {
            let is_usual =
                estimate.counts.contains(&found.count) && usize::from(found.count) <= MAX_COUNT;
            is_usual && found.fragments.iter().sum::<u8>() > 1
        });
        for found in recurring.take(MAX_FLANKS) {
            let Run { length, is_cut } = Run::of_agreement(sample.kmers.slot(found.slot).flank);
            // Some of the reads end inside the flank.
            let ended = (f64::from(length + 1) / 2.0 / sample.size.windows_per_record()).min(0.5);
            tally.agreeing_bases += f64::from(found.count) * f64::from(length) * (1.0 - ended);
            if is_cut {
                tally.disagreements.resize(MAX_COUNT + 1, 0);
                tally.disagreements[usize::from(found.count)] += 1;
            }
        }
        tally
    }
}

impl Calibration {
    /// The error rate is the likeliest, if n reads agree on a base with the chance (1 - rate)^n.
    pub fn new<'a>(tallies: impl Iterator<Item = &'a Tally>, sample: &Sample) -> Self {
        let (mut bases, mut disagreements) = (PRIOR_BASES, vec![0.0; MAX_COUNT + 1]);
        let [mut reads, mut fragments] = [1.0; 2];
        disagreements[1] = 0.5;
        for tally in tallies {
            bases += tally.agreeing_bases;
            disagreements
                .iter_mut()
                .zip(&tally.disagreements)
                .for_each(|(sum, &own)| *sum += f64::from(own));
            (reads, fragments) = (reads + tally.occurrences[0], fragments + tally.occurrences[1]);
        }
        let is_rising = |rate: f64| {
            let gain = |(n, &flanks): (u32, &f64)| {
                flanks * f64::from(n) / libm::expm1(-f64::from(n) * libm::log1p(-rate))
            };
            (0..).zip(&disagreements).filter(|(_, flanks)| **flanks > 0.0).map(gain).sum::<f64>()
                > bases
        };
        let error_rate =
            if sample.are_reads { bisect([0.0, MAX_ERROR_RATE], is_rising) } else { 0.0 };
        let error_variance = square(error_rate) / disagreements.iter().sum::<f64>();
        Self { error_rate, error_variance, redundancy: (reads / fragments).max(1.0) }
    }

    /// The share of the k-mers that are read without an error.
    pub fn intact(&self, k: u8) -> f64 {
        libm::pow(1.0 - self.error_rate, k.into())
    }
}
