//! A reference's identity and depth in a sample, from the counts of its k-mers and from their flanks.
//!
//! The counts see the whole genome, but need reads that overlap. The flanks need only a few dozen reads, but
//! lie in what is conserved. So each is weighed by how far it can be trusted, and the counts set the bounds.

use super::calibration::Calibration;
use super::estimate::{Estimate, Z};
use super::evidence::{Mean, square};
use super::lookup::Lookup;
use super::presence::bisect;
use super::sample::Sample;
use super::sighting::FLANK;

/// Flanks are used only if this many regions of the reference have reads.
const MIN_REGIONS: usize = 8;
/// They also have to lie in half as many of this many parts as reads that fall at random would. Otherwise
/// they are those of a gene or a plasmid that some other genome has.
const PARTS: u32 = 32;
/// How far the divergence of a genome may be from that of its flanks, as a share of that.
const FLANK_DOUBT: f64 = 0.5;
/// The most that it is taken to be, as a multiple.
const WORST_FLANKS: f64 = 3.0;
/// If the flanks are more alike than the counts allow, the identity is at most this far under what is given.
const CONFLICT_DOUBT: f64 = 0.015;
/// The depth of k-mers from which a block that has none was not merely missed.
const MIN_BLOCK_DEPTH: f64 = 0.4;
/// At least this much of a reference counts, so that a genome which has only some of its genes is no match.
const MIN_CORE: f64 = 0.7;
/// A genome's divergence is taken to exceed that of its flanks by at most this many times.
const MAX_CLUSTERING: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure {
    /// From 0 to 1: the estimate, and the ends of its interval.
    pub ani: [f64; 3],
    /// That of the flanks alone, if there are enough and they lie all over the reference.
    pub flank_ani: Option<f64>,
    /// The share of the reference's k-mers that were read.
    pub containment: f64,
    /// How often each base was read, with errors or without: first without duplicates, then with them.
    pub depth: f64,
    pub raw_depth: f64,
}

/// What all the references of one sample are measured by.
#[derive(Clone, Copy)]
pub struct Gauge<'a> {
    pub sample: &'a Sample,
    pub calibration: Calibration,
    pub k: u8,
}

impl Gauge<'_> {
    pub fn measure(&self, lookup: &Lookup, estimate: &Estimate) -> Measure {
        let flanks = self.of_flanks(lookup, estimate);
        let ani = self.identity(estimate, flanks);
        let own = (libm::pow(ani[0], self.k.into()) - estimate.outliers).max(estimate.usual);
        let scale = match own > 0.0 {
            true => self.sample.size.bases_per_window() / self.calibration.intact(self.k) / own,
            false => 0.0,
        };
        let fragments = estimate.fragments.filter(|_| self.sample.are_reads);
        let fragments = fragments.unwrap_or(estimate.reads / self.calibration.redundancy);
        let (containment, flank_ani) = (estimate.containment, flanks.map(|flanks| flanks.value));
        Measure {
            ani: flanks
                .and_then(|flanks| self.as_if_aligned(lookup, estimate, ani, flanks))
                .unwrap_or(ani),
            flank_ani,
            containment,
            depth: scale * fragments,
            raw_depth: scale * estimate.reads,
        }
    }

    fn identity(&self, estimate: &Estimate, flanks: Option<Mean>) -> [f64; 3] {
        let [low, high] = estimate.interval;
        let by_counts = [estimate.shared, low, high].map(|share| identity_of(share, self.k));
        let Some(flanks) = flanks else { return by_counts };
        // The flanks have to be well outside the counts' interval to be overruled.
        let [ani, low, high] = by_counts;
        let high = (high + (high - ani) / 2.0).min(1.0);
        let weight = match estimate.is_measured {
            true => flanks.variance / (flanks.variance + square((ani - low) / Z)),
            false => 0.0,
        };
        let mean = weight * ani + (1.0 - weight) * flanks.value;
        let reach = Z * ((1.0 - weight) * flanks.variance).sqrt();
        // Under uneven coverage the counts give too little, so the flanks decide, though taken at their worst.
        let if_uneven =
            identity_of(estimate.if_uneven, self.k).min(1.0 - WORST_FLANKS * (1.0 - flanks.value));
        match mean {
            _ if if_uneven > mean.min(high) => {
                [if_uneven, low.max(if_uneven - CONFLICT_DOUBT).min(if_uneven), flanks.value]
            }
            _ if mean > high => [high, low.max(high - CONFLICT_DOUBT), high],
            _ if mean < low => [low, mean, ani],
            _ => [mean, (mean - reach).max(low), (mean + reach).min(high)],
        }
    }

    /// What an alignment would give, if the reads are deep enough to show which blocks the genome lacks.
    ///
    /// K-mers take those blocks for divergence, and they survive where differences cluster. If the rate of
    /// difference along the rest has a gamma distribution with mean d and scale x / k, the flanks' is
    /// d / (1 + x), and the share of its k-mers that survive has the logarithm -k d ln(1 + x) / x.
    fn as_if_aligned(
        &self,
        lookup: &Lookup,
        estimate: &Estimate,
        ani: [f64; 3],
        flanks: Mean,
    ) -> Option<[f64; 3]> {
        // Chance must not pass for clustering, so the flanks are taken to be a standard error less alike.
        let by_chance = flanks.variance - square(FLANK_DOUBT * (1.0 - flanks.value));
        let flank_ani = flanks.value - by_chance.max(0.0).sqrt();
        let core = lookup.core.filter(|_| {
            estimate.is_measured && estimate.reads >= MIN_BLOCK_DEPTH * estimate.shared
        })?;
        let (of_kmers, of_flanks) =
            ((1.0 - ani[0] / identity_of(core.max(MIN_CORE), self.k)).max(0.0), 1.0 - flank_ani);
        let x = bisect([0.0, MAX_CLUSTERING], |x| {
            of_flanks * libm::log1p(x) * (1.0 + x) < of_kmers * x
        });
        let own = 1.0 - (of_flanks.min(of_kmers) * (1.0 + x)).max(of_kmers);
        let doubt = (own - ani[0]).abs().max(flank_ani - own) / 2.0;
        Some([
            own,
            own - (ani[0] - ani[1]).max(doubt),
            (own + (ani[2] - ani[0]).max(doubt)).min(1.0),
        ])
    }

    /// The identity of the flanks, up to each one's first difference, since that may be a gap.
    fn of_flanks(&self, lookup: &Lookup, estimate: &Estimate) -> Option<Mean> {
        if !lookup.is_of_sequence() || !self.sample.are_reads {
            return None;
        }
        let [mut bases, mut read_once, mut differences] = [0u32; 3];
        let (mut regions, mut last_region, mut parts) = (0, None, 0u32);
        for found in lookup.found.iter().filter(|found| estimate.counts.contains(&found.count)) {
            let run = found.matches();
            let compared = u32::from(run.length) + u32::from(run.is_cut);
            bases += compared;
            read_once += if found.count == 1 { compared } else { 0 };
            differences += u32::from(run.is_cut);
            regions += usize::from(last_region.replace(found.region) != Some(found.region));
            parts |= 1 << (u32::from(found.region) * PARTS / lookup.regions);
        }
        let all_parts = f64::from(PARTS.min(lookup.regions));
        let expected = all_parts * (1.0 - libm::pow(1.0 - all_parts.recip(), regions as f64));
        if regions < MIN_REGIONS || bases == 0 || f64::from(2 * parts.count_ones()) < expected {
            return None;
        }
        // An error passes for a difference unless another read has the right base.
        let [bases, read_once, differences] = [bases, read_once, differences].map(f64::from);
        let Calibration { error_rate, error_variance, .. } = self.calibration;
        let divergence = ((differences - error_rate * read_once) / bases).max(0.0);
        let overlap = 1.0 + FLANK as f64 * lookup.density;
        let variance = overlap * differences.max(1.0) / square(bases)
            + error_variance * square(read_once / bases);
        Some(Mean {
            value: 1.0 - divergence,
            variance: variance + square(FLANK_DOUBT * divergence),
        })
    }
}

/// The identity at which a genome has this share of another's k-mers.
pub fn identity_of(share: f64, k: u8) -> f64 {
    libm::pow(share.min(1.0), f64::from(k).recip())
}
