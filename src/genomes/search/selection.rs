//! [`Criteria`] in a form that both back ends apply alike.
//!
//! ANI and E-values take logarithms, whose last bits differ between processors. So the host turns
//! each threshold into a bound on a ratio of counts, which IEEE arithmetic gives exactly everywhere.

use std::num::NonZero;

use super::statistics::{identity, log10_evalue};
use super::{Counts, Criteria};
use crate::genomes::sketch::Settings;

/// Which pairs are hits.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// No pair with fewer equal buckets is a hit. Planes and indexes rule pairs out by this alone.
    pub(super) min_equal: u32,
    pub(super) min_wkid: f32,
    /// For each number of equal buckets, the least [`exposure`](Counts::exposure) at which chance
    /// explains them. It explains no higher number.
    pub(super) chance_exposures: Vec<f64>,
    pub(super) top: Option<NonZero<usize>>,
}

impl Selection {
    /// For sketches with these `settings`, and queries that each meet so many `candidates`.
    pub fn new(criteria: &Criteria, settings: &Settings, candidates: usize) -> Self {
        let Criteria { min_matches, max_evalue, min_ani, top, unfiltered, .. } = *criteria;
        if unfiltered {
            return Self { top, ..Self::default() };
        }
        let is_close = |wkid| criteria.admits_ani(identity((wkid as f32).into(), settings.k));
        let min_wkid = lowest_where(1.0, is_close) as f32;
        let is_chance = |equal, exposure| {
            log10_evalue(equal, exposure, settings.scoring(), candidates) > libm::log10(max_evalue)
        };
        let max_exposure = settings.buckets as f64 / 4.0;
        let chance_exposures = (0..=settings.buckets as u32)
            .take_while(|&equal| is_chance(equal, max_exposure))
            .map(|equal| lowest_where(max_exposure, |exposure| is_chance(equal, exposure)))
            .collect();
        // With no equal bucket, the ANI is 0 and every reference matches as well.
        let needs_one = min_ani.is_some() || is_chance(0, 0.0);
        Self { min_equal: min_matches.max(needs_one.into()), min_wkid, chance_exposures, top }
    }

    /// Whether a pair meets the thresholds. This is `passes` in `kernels/genomes/select.cu`.
    pub(super) fn passes(&self, counts: Counts) -> bool {
        let by_chance = self.chance_exposures.get(counts.equal as usize);
        counts.equal >= self.min_equal
            && counts.wkid() >= self.min_wkid
            && by_chance.is_none_or(|&exposure| counts.exposure() < exposure)
    }

    /// Whether every pair with [`min_equal`](Self::min_equal) is a hit.
    pub(super) fn needs_only_equal_buckets(&self) -> bool {
        self.min_wkid == 0.0
            && self.chance_exposures.len() <= self.min_equal as usize
            && self.top.is_none()
    }
}

/// The lowest number from 0 to `limit` for which `holds` is true. It must be true for all higher ones.
fn lowest_where(limit: f64, holds: impl Fn(f64) -> bool) -> f64 {
    // The bits of a positive float sort as it does.
    let (mut low, mut high) = (0, limit.to_bits());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) =
            if holds(f64::from_bits(middle)) { (low, middle) } else { (middle + 1, high) };
    }
    f64::from_bits(low)
}
