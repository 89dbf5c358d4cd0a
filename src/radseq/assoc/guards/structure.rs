//! The guard against structure: do the groups still differ among individuals that are otherwise alike?
//!
//! This is a score test given strata and principal components (Price et al. 2006). A difference that
//! all markers still show is then divided out (Devlin and Roeder 1999).

use rayon::prelude::*;

use super::components::Marker;
use super::members::Members;
use crate::radseq::assoc::bisection::bisect;

/// Linkage and a sex chromosome inflate an ordinary study by up to this much.
const MAX_USUAL_INFLATION: f64 = 1.4;
/// Markers under this may be linked, and do not count toward that.
const LINKED_P: f64 = 1e-5;
/// The mean of min(x, 1), for chi-squared with one degree of freedom.
const CAPPED_MEAN: f64 = 0.516;
/// Only markers with these frequencies have a statistic that is near chi-squared.
const FREQUENCIES: std::ops::Range<f64> = 0.2..0.8;
/// A component counts if the strata and the earlier ones leave this share of its variance.
const MIN_NEW_SHARE: f64 = 0.1;
/// No individual is taken to be less likely than this to be in either group.
const MIN_CHANCE: f64 = 0.01;
/// Taken off a marker's score, in individuals, since thinning alone leaves a slightly positive one.
const SLACK: f64 = 0.1;
/// What rounding leaves of 0.
const NEGLIGIBLE: f64 = 1e-12;

/// What the members are compared within, or given.
#[derive(Clone, Default)]
pub struct Covariates {
    /// Of each member, or empty.
    pub strata: Vec<u16>,
    pub components: Vec<Vec<i16>>,
}

pub struct Structure {
    pub covariates: Covariates,
    /// What statistics are divided by, in percent.
    pub inflation: u32,
    /// The members of each stratum.
    strata: Vec<Vec<usize>>,
    /// What the components add to the strata, orthonormal.
    basis: Vec<Vec<f64>>,
    /// What the covariates leave of being in the first group, and its sum of squares.
    labels: Vec<f64>,
    label_squares: f64,
}

impl Structure {
    pub fn new(members: &Members, covariates: Covariates) -> Self {
        let mut order = Vec::from_iter(0..members.len());
        order.sort_by_key(|&member| covariates.strata.get(member));
        let alike = order.chunk_by(|&a, &b| covariates.strata.get(a) == covariates.strata.get(b));
        let strata = alike.map(Vec::from).collect();
        let mut own = Self {
            covariates,
            inflation: 100,
            strata,
            basis: Vec::new(),
            labels: Vec::new(),
            label_squares: 0.0,
        };
        for scores in &own.covariates.components {
            let scores = Vec::from_iter(scores.iter().map(|&score| f64::from(score)));
            let squares =
                dot(&scores, &scores) - scores.iter().sum::<f64>().powi(2) / scores.len() as f64;
            let left = own.residuals(scores);
            let length = dot(&left, &left).sqrt();
            if length * length > (MIN_NEW_SHARE * squares).max(1.0) {
                own.basis.push(left.iter().map(|value| value / length).collect());
            }
        }
        own.labels =
            own.residuals(members.sides.iter().map(|&side| f64::from(side == 0)).collect());
        own.label_squares = dot(&own.labels, &own.labels);
        own
    }

    /// Raises the inflation to that of `markers`, if it is unusual.
    pub fn allow_for(&mut self, markers: &[Marker]) {
        let ln_cutoff = libm::log(LINKED_P);
        let usual = markers
            .par_iter()
            .filter(|marker| FREQUENCIES.contains(&marker.frequency) && marker.ln_p >= ln_cutoff);
        let statistics =
            Vec::from_par_iter(usual.map(|marker| self.score(marker.presence.clone()).abs()));
        let count = statistics.len() as f64;
        // Capped, so that a minority of linked markers counts for little.
        let refine = |factor: f64, _| {
            statistics.iter().map(|own| own.min(factor)).sum::<f64>() / count / CAPPED_MEAN
        };
        let inflation = (0..40).fold(1.0, refine);
        if inflation > MAX_USUAL_INFLATION.max(1.0 + 10.0 / count.sqrt()) {
            self.inflation = self.inflation.max((100.0 * inflation) as u32);
        }
    }

    /// Whether there is anything to allow for.
    pub fn matters(&self) -> bool {
        self.strata.len() > 1 || !self.basis.is_empty() || self.inflation > 100
    }

    /// The share of the difference between the groups that the covariates account for.
    pub fn confounding(&self, members: &Members) -> f64 {
        1.0 - self.label_squares * members.len() as f64
            / (members.counts[0] * members.counts[1]) as f64
    }

    /// Chi-squared for more `presence` in the group on `side`.
    pub fn statistic(&self, members: &Members, presence: Vec<f64>, side: usize) -> f64 {
        let sign = if side == 0 { 1.0 } else { -1.0 };
        let left = self.residuals(presence.iter().map(|own| own * sign).collect());
        let least = self.saddlepoint(members, &left).min(self.score(left));
        least.max(0.0) * 100.0 / f64::from(self.inflation)
    }

    /// Chi-squared from the chance that the members fall into the groups so as to agree this well with what is
    /// `left` of a marker. The score overstates that where it rests on a few individuals (Dey et al. 2017).
    fn saddlepoint(&self, members: &Members, left: &[f64]) -> f64 {
        let is_first = || members.sides.iter().map(|&side| f64::from(side == 0));
        let chance =
            |(is_first, label): (f64, &f64)| (is_first - label).clamp(MIN_CHANCE, 1.0 - MIN_CHANCE);
        let each = Vec::from_iter(is_first().zip(&self.labels).map(chance).zip(left));
        let seen =
            is_first().zip(left).map(|(is_first, left)| is_first * left).sum::<f64>() - SLACK;
        let tilted = |tilt: f64| {
            each.iter()
                .map(move |&(chance, &left)| (left, chance * libm::exp(tilt * left), 1.0 - chance))
        };
        let mean = |tilt| {
            tilted(tilt).map(|(left, first, second)| left * first / (first + second)).sum::<f64>()
        };
        let tilt = bisect(0.0..32.0, 0.02, |tilt| mean(tilt) < seen).start;
        2.0 * (tilt * seen
            - tilted(tilt).map(|(_, first, second)| libm::log(first + second)).sum::<f64>())
    }

    /// By how much the first group's `values` exceed the second's, all else alike, and the variance of that.
    pub fn gap(&self, values: Vec<f64>) -> (f64, f64) {
        let left = self.residuals(values);
        let freedom = (left.len() + 1).saturating_sub(self.strata.len() + self.basis.len());
        let squares = self.label_squares.max(NEGLIGIBLE);
        (dot(&left, &self.labels) / squares, dot(&left, &left) / (squares * freedom.max(1) as f64))
    }

    /// Chi-squared, which is negative if the second group has more.
    fn score(&self, presence: Vec<f64>) -> f64 {
        let (gap, variance) = self.gap(presence);
        if variance > NEGLIGIBLE { gap * gap.abs() / variance } else { 0.0 }
    }

    fn residuals(&self, mut values: Vec<f64>) -> Vec<f64> {
        for stratum in &self.strata {
            let mean =
                stratum.iter().map(|&member| values[member]).sum::<f64>() / stratum.len() as f64;
            stratum.iter().for_each(|&member| values[member] -= mean);
        }
        for direction in &self.basis {
            let along = dot(&values, direction);
            values.iter_mut().zip(direction).for_each(|(value, part)| *value -= along * part);
        }
        values
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
