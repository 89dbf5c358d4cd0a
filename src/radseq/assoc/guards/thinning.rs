//! The guard against unequal depth: would the groups still differ if they were sequenced alike?
//!
//! Each library is paired with the one of the same rank in the other group, and the deeper of the two
//! is thinned. No reads are drawn: presence becomes the chance that enough of them would stay.

use rayon::prelude::*;

use super::members::{Members, quantile};
use super::sample::SampledRow;
use crate::radseq::assoc::bisection::bisect;

/// Shares of reads are kept as whole numbers, in which this stands for all.
pub const ALL: u16 = 1000;
/// A group that keeps more of its reads than this, on average, is not the deeper one.
const ALIKE: f64 = 0.9;
/// A chance is less noisy than a presence, but never counts for more than this many individuals.
const MAX_WEIGHT: f64 = 3.0;
/// Chances are worked out for this many depths, and stay the same from there on.
const MAX_DEPTHS: usize = 4096;

pub struct Thinning {
    /// The share of its reads that each member keeps.
    pub kept: Vec<u16>,
    min_depth: u32,
    /// For each member, the chance of being present at each depth from `min_depth`.
    chances: Vec<Vec<f32>>,
}

impl Thinning {
    pub fn new(kept: Vec<u16>, min_depth: u32) -> Self {
        let table = |&kept: &u16| {
            chances(f64::from(kept) / f64::from(ALL), min_depth)
                .map(|chance| chance as f32)
                .collect()
        };
        Self { chances: kept.iter().map(table).collect(), kept, min_depth }
    }

    /// Thins each member until it has as many of the `sample`'s markers as its partner. The ratio of their
    /// `sizes` is only a start, since duplicate reads are lost together and not one by one.
    pub fn fit(
        members: &Members,
        sizes: Option<&[u16]>,
        sample: &[SampledRow],
        min_depth: u32,
    ) -> Self {
        let Some(sizes) = sizes else { return Self::new(vec![ALL; members.len()], min_depth) };
        let sorted_sizes = members.sorted(members.pick(sizes).map(f64::from));
        let histograms = Vec::from_par_iter(
            members.columns.par_iter().map(|&column| histogram(sample, column, min_depth)),
        );
        let sorted_markers = members.sorted(histograms.iter().map(|rows| rows.iter().sum()));

        let kept = |((&column, &side), rows): ((&usize, &usize), &Vec<f64>)| {
            let (size, own) = (f64::from(sizes[column]), &sorted_sizes[side]);
            let rank = own.partition_point(|&other| other < size)
                + own.partition_point(|&other| other <= size);
            let rank = rank as f64 / (2 * own.len()) as f64;
            let ratio = (quantile(&sorted_sizes[1 - side], rank) / size).min(1.0);
            let wanted = quantile(&sorted_markers[1 - side], rank);
            let markers = |share| {
                let mut chances = chances(share, min_depth);
                rows.iter().map(|rows| rows * chances.next().unwrap_or(1.0)).sum::<f64>()
            };
            // Deep libraries have nearly every marker, so their counts alone could give any share.
            let shares = ratio * ratio * ratio..ratio.sqrt();
            (bisect(shares, 0.002, |share| markers(share) <= wanted).end * f64::from(ALL)).ceil()
                as u16
        };
        let each = members.columns.par_iter().zip(&members.sides).zip(&histograms);
        Self::new(each.map(kept).collect(), min_depth)
    }

    /// Each member's chance of having a marker with these `depths`.
    pub fn presence(&self, members: &Members, depths: &[u32]) -> Vec<f64> {
        let chance = |(depth, chances): (u32, &Vec<f32>)| match depth.checked_sub(self.min_depth) {
            Some(surplus) => chances[(surplus as usize).min(chances.len() - 1)].into(),
            None => 0.0,
        };
        members.pick(depths).zip(&self.chances).map(chance).collect()
    }

    /// Whether each group has libraries enough that are deeper than the other's.
    pub fn is_deeper(&self, members: &Members) -> [bool; 2] {
        members
            .means(self.kept.iter().map(|&kept| kept.into()))
            .map(|mean| mean < ALIKE * f64::from(ALL))
    }
}

/// The G statistic, with Yates's correction, for more `presence` in the group on `side`.
pub fn statistic(members: &Members, presence: &[f64], side: usize) -> f64 {
    let means = members.means(presence.iter().copied());
    let spared = members.means(presence.iter().map(|chance| chance * (1.0 - chance)));
    let sizes = [0, 1].map(|side| {
        let variance = means[side] * (1.0 - means[side]);
        let weight = if variance > 0.0 {
            variance / (variance - spared[side]).max(variance / MAX_WEIGHT)
        } else {
            1.0
        };
        members.counts[side] as f64 * weight
    });
    let frequency = (means[0] * sizes[0] + means[1] * sizes[1]) / (sizes[0] + sizes[1]);
    let excess = ((means[side] - frequency) * sizes[side] - 0.5).max(0.0);
    let term = |expected: f64, excess: f64| {
        if excess == 0.0 { 0.0 } else { (expected + excess) * libm::log1p(excess / expected) }
    };
    let of_group = |size: f64, excess: f64| {
        term(size * frequency, excess) + term(size * (1.0 - frequency), -excess)
    };
    2.0 * (of_group(sizes[side], excess) + of_group(sizes[1 - side], -excess)).max(0.0)
}

/// How many rows a column has at each depth from `min_depth`.
fn histogram(sample: &[SampledRow], column: usize, min_depth: u32) -> Vec<f64> {
    let mut rows = Vec::new();
    for surplus in sample.iter().filter_map(|row| row.depths[column].checked_sub(min_depth)) {
        let surplus = (surplus as usize).min(MAX_DEPTHS - 1);
        rows.resize(rows.len().max(surplus + 1), 0.0);
        rows[surplus] += 1.0;
    }
    rows
}

/// P(Binomial(depth, `share`) >= `min_depth`) for each depth from `min_depth`, until that is nearly 1.
pub(super) fn chances(share: f64, min_depth: u32) -> impl Iterator<Item = f64> {
    // The chance that the read at this depth is the one which reaches `min_depth`.
    let mut ln_decides = f64::from(min_depth) * libm::log(share);
    let mut chance = 0.0;
    (0..MAX_DEPTHS).map_while(move |surplus| {
        if chance > 0.9999 {
            return None;
        }
        chance += libm::exp(ln_decides);
        let surplus = surplus as f64;
        ln_decides += libm::log((1.0 - share) * (surplus + f64::from(min_depth)) / (surplus + 1.0));
        Some(chance.min(1.0))
    })
}
