//! The guard against a lane for each group: could a marker just have yielded more reads in one?
//!
//! Lanes and library preparations favour different markers. Where each group had its own, no component
//! shows that, but the ratio of the groups' depths scatters from marker to marker.

use rayon::prelude::*;

use super::structure::Structure;
use super::{Members, SampledRow};
use crate::radseq::assoc::bisection::bisect;

/// Under this standard deviation of the ratio's logarithm, the groups were sequenced alike.
const MIN_SCATTER: f64 = 0.25;
const MIN_MARKERS: usize = 50;
/// The median of chi-squared with one degree of freedom.
const MEDIAN: f64 = 0.455;

/// That standard deviation in percent, beyond what chance and `structure` explain, or 0.
pub fn scatter(
    members: &Members,
    sizes: &[u16],
    structure: &Structure,
    sample: &[SampledRow],
) -> u16 {
    // The scatter at which a marker would be the median one.
    let variance = |row: &SampledRow| {
        let carriers = members.pick(&row.depths).filter(|&depth| depth > 0).count();
        (4 * carriers > 3 * members.len()).then(|| {
            let each = members.pick(&row.depths).zip(members.pick(sizes));
            let depths =
                Vec::from_iter(each.map(|(depth, size)| f64::from(depth) / f64::from(size.max(1))));
            let mean = depths.iter().sum::<f64>() / members.len() as f64;
            let (gap, variance) = structure.gap(depths);
            (gap * gap / MEDIAN - variance) / (mean * mean)
        })
    };
    let mut variances = Vec::from_par_iter(sample.par_iter().filter_map(variance));
    let count = variances.len();
    if count < MIN_MARKERS {
        return 0;
    }
    let scatter = variances.select_nth_unstable_by(count / 2, f64::total_cmp).1.max(0.0).sqrt();
    if scatter < MIN_SCATTER { 0 } else { (100.0 * scatter) as u16 }
}

/// Chi-squared for more reads in the group on `side`: that of the likeliest ratio of yields, and of what it
/// leaves unexplained.
pub fn statistic(
    members: &Members,
    sizes: &[u16],
    scatter: u16,
    depths: &[u32],
    side: usize,
) -> f64 {
    let sums =
        |means: [f64; 2]| [side, 1 - side].map(|side| means[side] * members.counts[side] as f64);
    let reads = sums(members.means(members.pick(depths).map(f64::from)));
    let sizes = sums(members.means(members.pick(sizes).map(|size| size.max(1).into())));
    let variance = (f64::from(scatter) / 100.0).powi(2);
    let expected = |ln_ratio: f64| {
        let other = (reads[0] + reads[1]) / (1.0 + libm::exp(ln_ratio) * sizes[0] / sizes[1]);
        [reads[0] + reads[1] - other, other]
    };
    let ln_ratio =
        bisect(0.0..20.0, 1e-3, |own| reads[0] - expected(own)[0] > own / variance).start;
    let terms = reads.into_iter().zip(expected(ln_ratio)).filter(|&(seen, _)| seen > 0.0);
    let deviance: f64 = terms.map(|(seen, expected)| 2.0 * seen * libm::log(seen / expected)).sum();
    if ln_ratio > 0.0 { deviance + ln_ratio * ln_ratio / variance } else { 0.0 }
}
