//! From a Gram matrix to each individual's scores.

use anyhow::{Result, ensure};
use faer::MatRef;
use rayon::prelude::*;

use super::{Matrix, Values};
use crate::UsageError;
use crate::radseq::eigen::{self, Eigen};

/// Whose means are subtracted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Centre {
    /// Each marker's: the usual PCA of samples
    #[default]
    Markers,
    /// Each individual's, as rsx does. PC1 is then the mean depth profile
    Individuals,
}

/// The leading principal components.
pub struct Components {
    /// The sum of squares along each.
    pub eigenvalues: Vec<f64>,
    /// The sum of squares along all there are.
    pub total: f64,
    /// For each component, each individual's score. With markers centred that is the eigenvector
    /// times the root of its eigenvalue; with individuals, as in rsx, the eigenvector itself.
    pub scores: Vec<Vec<f64>>,
}

impl Components {
    /// The first `count` components, or all if there are fewer individuals.
    pub fn new(matrix: &Matrix, centre: Centre, count: usize) -> Result<Self> {
        let size = matrix.individuals();
        ensure!(count > 0, UsageError("at least one component has to be asked for".into()));
        let is_corrected = matrix.values == Values::Corrected;
        let carriers = if is_corrected { "three individuals" } else { "any individual" };
        ensure!(matrix.markers() > 0, "no marker reaches the minimum depth in {carriers}");
        let centred = if is_corrected { without_size(matrix) } else { centred(matrix, centre) };
        let total: f64 = centred.iter().step_by(size + 1).sum();
        ensure!(
            total > 0.0,
            "nothing varies once the means are subtracted, so there are no components"
        );
        let Eigen { values: eigenvalues, vectors } =
            eigen::largest(MatRef::from_column_major_slice(&centred, size, size), count.min(size))?;

        let scores = vectors.col_iter().zip(&eigenvalues).map(|(vector, &value)| {
            // Of entries that are equal but for rounding, the first decides.
            let largest = vector.norm_max() * (1.0 - 1e-9);
            let sign = vector
                .iter()
                .find(|entry| entry.abs() >= largest)
                .map_or(1.0, |entry| entry.signum());
            let scale =
                if centre == Centre::Markers { value.sqrt() } else { f64::from(value > 0.0) };
            vector.iter().map(|entry| entry * sign * scale).collect()
        });
        Ok(Self { scores: scores.collect(), eigenvalues, total })
    }
}

/// Each entry is an exact integer until it is divided.
fn centred(matrix: &Matrix, centre: Centre) -> Vec<f64> {
    let size = matrix.individuals();
    let (n, markers) = (size as u128, u128::from(matrix.markers()));
    let row_sums = row_sums(matrix);
    let all: u128 = row_sums.iter().sum();
    // The terms may overflow and wrap, but the result fits.
    let entry = |a: usize, b: usize| match centre {
        Centre::Markers => {
            (n * n * matrix.product(a, b) + all).wrapping_sub(n * (row_sums[a] + row_sums[b]))
                as i128 as f64
                / (n * n) as f64
        }
        Centre::Individuals => {
            markers
                .wrapping_mul(matrix.product(a, b))
                .wrapping_sub(matrix.sum(a).wrapping_mul(matrix.sum(b))) as i128 as f64
                / markers as f64
        }
    };
    square(size, entry)
}

/// Regresses each individual on the sum of all, which is what its size alone would give, and scales
/// what is left to unit length. Markers are then centred.
fn without_size(matrix: &Matrix) -> Vec<f64> {
    let (size, row_sums) = (matrix.individuals(), row_sums(matrix));
    let all: u128 = row_sums.iter().sum();
    let residual = |a: usize, b: usize| {
        ((all * matrix.product(a, b)) as i128 - (row_sums[a] * row_sums[b]) as i128) as f64
    };
    let scale = |a| Some(residual(a, a).sqrt().recip()).filter(|scale| scale.is_finite());
    let scales = Vec::from_iter((0..size).map(|a| scale(a).unwrap_or(0.0)));
    let mut entries = square(size, |a, b| residual(a, b) * (scales[a] * scales[b]));
    let mean = |values: &[f64]| values.iter().sum::<f64>() / size as f64;
    let means = Vec::from_iter(entries.chunks(size).map(mean));
    let grand_mean = mean(&means);
    for (row, own) in entries.chunks_mut(size).zip(&means) {
        row.iter_mut().zip(&means).for_each(|(entry, other)| *entry += grand_mean - (own + other));
    }
    entries
}

fn row_sums(matrix: &Matrix) -> Vec<u128> {
    let size = matrix.individuals();
    (0..size).into_par_iter().map(|a| (0..size).map(|b| matrix.product(a, b)).sum()).collect()
}

fn square(size: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Vec<f64> {
    let mut entries = vec![0.0; size * size];
    entries.par_chunks_mut(size).enumerate().for_each(|(a, row)| {
        row.iter_mut().enumerate().for_each(|(b, value)| *value = entry(a, b))
    });
    entries
}
