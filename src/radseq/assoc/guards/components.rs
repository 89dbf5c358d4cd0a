//! Finds populations, families and lanes, as principal components of the sampled markers.
//!
//! They are sought within the groups, so a sex chromosome cannot become one however large it is. How
//! far a component also lies between the groups then follows from the markers that make it.

use anyhow::Result;
use faer::linalg::solvers::Solve;
use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::members::Members;
use crate::radseq::eigen;

const MAX_COMPONENTS: usize = 10;
/// Each component needs this many individuals.
const INDIVIDUALS_EACH: usize = 6;
/// All components together have at most this many scores, since a filtered table's first line carries them.
const MAX_SCORES: usize = 20_000;
const MIN_MARKERS: usize = 50;
/// A component has to stand this far above the largest that noise gives (Marchenko and Pastur 1967).
const MARGIN: f64 = 1.25;
/// One whose chi-squared against the groups is under this confounds nothing, and would only cost power.
const MIN_RELEVANCE: f64 = 1.0;
/// Scores are kept as whole numbers, with this spread within the groups.
const SPREAD: f64 = 100.0;
/// Markers outside these frequencies say little.
const FREQUENCIES: std::ops::Range<f64> = 0.1..0.95;

/// A sampled marker.
pub struct Marker {
    /// Of each member, once thinned.
    pub presence: Vec<f64>,
    pub frequency: f64,
    /// Of its test.
    pub ln_p: f64,
}

/// Each member's score on each component that has to do with the groups.
pub fn find<'a>(
    members: &Members,
    markers: impl Iterator<Item = &'a Marker>,
) -> Result<Vec<Vec<i16>>> {
    // Mislabelled individuals would make a component of the markers that may be linked.
    let (unlinked, linked): (Vec<_>, Vec<_>) = markers
        .filter(|marker| FREQUENCIES.contains(&marker.frequency))
        .partition(|marker| marker.ln_p > libm::log(1e-3));
    let (n, m) = (members.len(), unlinked.len());
    let count = MAX_COMPONENTS.min(n / INDIVIDUALS_EACH).min(MAX_SCORES / n);
    if count == 0 || m < MIN_MARKERS {
        return Ok(Vec::new());
    }
    let all = [unlinked, linked].concat();
    let mut within = vec![0.0; n * all.len()];
    let split = |(within, marker): (&mut [f64], &&Marker)| split(members, marker, within);
    let between = Vec::from_par_iter(within.par_chunks_mut(n).zip(&all).map(split));
    let within = MatRef::from_column_major_slice(&within, n, all.len());

    let (values, vectors) = leading(within.subcols(0, m), count)?;
    let total = within.subcols(0, m).squared_norm_l2();
    let edge = total / (n - 2) as f64 * (1.0 + (n as f64 / m as f64).sqrt()).powi(2);
    let clear = &values[..values.partition_point(|&value| value > MARGIN * edge)];
    let noise = (total - clear.iter().sum::<f64>()) / (n - 2 - clear.len()) as f64
        * all.len() as f64
        / m as f64;

    let lengths = Vec::from_iter(vectors.col_iter().map(|vector| vector.norm_l2()));
    let vectors =
        Mat::from_fn(n, clear.len(), |member, index| vectors[(member, index)] / lengths[index]);
    // The gaps between the groups' mean scores are fitted together, since the linked markers make the loadings overlap.
    let loadings = within.transpose() * &vectors;
    let mut overlaps = loadings.transpose() * &loadings;
    (0..clear.len()).for_each(|index| overlaps[(index, index)] -= noise);
    let gaps = overlaps.partial_piv_lu().solve(loadings.transpose() * ColRef::from_slice(&between));

    let [n1, n2] = members.counts.map(|count| count as f64);
    let scores = vectors.col_iter().zip(gaps.iter()).filter_map(|(vector, gap)| {
        let spread = gap * gap * n1 * n2 / (n1 + n2);
        let score = |(score, &side): (&f64, &usize)| {
            let score =
                score * gap.signum() + if side == members.sides[0] { gap.abs() } else { 0.0 };
            (score * (n as f64).sqrt() * SPREAD).round() as i16
        };
        (n as f64 * spread / (1.0 + spread) > MIN_RELEVANCE)
            .then(|| vector.iter().zip(&members.sides).map(score).collect())
    });
    Ok(scores.collect())
}

/// Standardises a marker. Puts what varies within the groups into `within`, and returns the gap between them.
fn split(members: &Members, marker: &Marker, within: &mut [f64]) -> f64 {
    let scale = (marker.frequency * (1.0 - marker.frequency)).sqrt().recip();
    let means = members.means(marker.presence.iter().copied());
    for ((within, presence), &side) in within.iter_mut().zip(&marker.presence).zip(&members.sides) {
        *within = (presence - means[side]) * scale;
    }
    (means[members.sides[0]] - means[1 - members.sides[0]]) * scale
}

/// The leading squared singular values of `matrix`, and its left vectors at any length.
fn leading(matrix: MatRef<f64>, count: usize) -> Result<(Vec<f64>, Mat<f64>)> {
    let is_tall = matrix.nrows() > matrix.ncols();
    let wide = if is_tall { matrix.transpose() } else { matrix };
    let eigen = eigen::largest(products(wide).as_ref(), count)?;
    Ok((eigen.values, if is_tall { matrix * eigen.vectors } else { eigen.vectors }))
}

/// `matrix` times its transpose, in a fixed number of parts so that threads change no digit.
fn products(matrix: MatRef<f64>) -> Mat<f64> {
    const PARTS: usize = 8;
    let step = matrix.ncols().div_ceil(PARTS);
    let part = |first: usize| {
        let part = matrix.subcols(first, step.min(matrix.ncols() - first));
        part * part.transpose()
    };
    let parts = Vec::from_par_iter((0..matrix.ncols()).into_par_iter().step_by(step).map(part));
    parts.into_iter().reduce(|sum, part| sum + part).expect("there are markers")
}
