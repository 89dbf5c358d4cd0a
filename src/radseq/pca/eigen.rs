//! The largest eigenvalues of a positive semi-definite matrix, with their vectors.
//!
//! faer decomposes a small matrix whole. A large one is first projected on a Krylov subspace by
//! Lanczos's method, since only a few vectors are wanted. No sum is split by thread, so the number
//! of threads changes no digit.

use anyhow::{Result, anyhow};
use faer::{Col, ColRef, Mat, MatRef, Side};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Up to this size the whole decomposition takes a fraction of a second.
const SMALL: usize = 600;
/// Convergence is looked at after every this many steps.
const STRIDE: usize = 25;
/// The residual allowed, as a share of the eigenvalue.
const TOLERANCE: f64 = 1e-13;
/// The cosine above which two vectors are the same but for rounding, even beside an eigenvalue
/// that is a billion times theirs.
const SAME_DIRECTION: f64 = 1.0 - 1e-7;

/// An eigenvalue under this share of the largest is rounding.
const NEGLIGIBLE: f64 = 1e-13;

/// Eigenvalues, descending, and a column for each: of unit length, or arbitrary if that is 0.
pub struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Mat<f64>,
}

pub fn largest(matrix: MatRef<f64>, count: usize) -> Result<Eigen> {
    if matrix.nrows() > SMALL && count < matrix.nrows() / 16 {
        // One starting vector cannot detect a repeated eigenvalue. Two then give different eigenvectors.
        let (first, second) =
            rayon::join(|| lanczos(matrix, count, 1), || lanczos(matrix, count, 2));
        if let (Some(first), Some(second)) = (first?, second?) {
            let agrees = |index: usize| {
                let cosine = first.vectors.col(index).transpose() * second.vectors.col(index);
                first.values[index] == 0.0 || cosine.abs() > SAME_DIRECTION
            };
            if (0..count).all(agrees) {
                return Ok(first);
            }
        }
    }
    whole(matrix, count)
}

pub fn whole(matrix: MatRef<f64>, count: usize) -> Result<Eigen> {
    let ascending = matrix
        .self_adjoint_eigen(Side::Lower)
        .map_err(|error| anyhow!("the eigenvectors were not found: {error:?}"))?;
    let descending = ascending.S().column_vector().reverse_rows();
    let settle = |&value: &f64| if value > NEGLIGIBLE * descending[0] { value } else { 0.0 };
    let values = descending.iter().take(count).map(settle).collect();
    Ok(Eigen { values, vectors: ascending.U().reverse_cols().subcols(0, count).to_owned() })
}

/// Gives up if the subspace stops growing while some variance is outside it, or grows too large to
/// save any time.
pub fn lanczos(matrix: MatRef<f64>, count: usize, seed: u64) -> Result<Option<Eigen>> {
    let size = matrix.nrows();
    let mut next = Col::from_fn(size, |row| {
        xxh3_64_with_seed(&(row as u64).to_le_bytes(), seed) as i64 as f64
    });
    let mut basis = Mat::<f64>::zeros(size, 0);
    let (mut diagonal, mut beside) = (Vec::new(), Vec::<f64>::new());
    for steps in 1..=size / 2 {
        basis.push_col((&next / next.norm_l2()).as_ref());
        let latest = basis.col(steps - 1);
        let product: Vec<f64> = (0..size)
            .into_par_iter()
            .with_min_len(32)
            .map(|row| matrix.col(row).transpose() * latest)
            .collect();
        next = ColRef::from_slice(&product).to_owned();
        diagonal.push(latest.transpose() * &next);
        // Rounding lets earlier directions back in, and removing them twice is enough.
        for _ in 0..2 {
            next -= &basis * (basis.transpose() * &next);
        }
        beside.push(next.norm_l2());

        let entry = |row: usize, column: usize| match row.abs_diff(column) {
            0 => diagonal[row],
            1 => beside[row.min(column)],
            _ => 0.0,
        };
        let projected = || whole(Mat::from_fn(steps, steps, entry).as_ref(), count.min(steps));
        if beside[steps - 1] <= TOLERANCE * diagonal.iter().copied().fold(0.0, f64::max) {
            // This happens with a table of few markers, whose other eigenvalues are 0.
            let trace = matrix.diagonal().column_vector().sum();
            if trace - diagonal.iter().sum::<f64>() > 10.0 * TOLERANCE * trace {
                break;
            }
            let Eigen { mut values, mut vectors } = projected()?;
            values.resize(count, 0.0);
            vectors.resize_with(steps, count, |_, _| 0.0);
            return Ok(Some(Eigen { values, vectors: &basis * vectors }));
        }
        if steps > count && steps % STRIDE == 0 {
            let Eigen { values, vectors } = projected()?;
            let residuals =
                vectors.row(steps - 1).iter().map(|last| beside[steps - 1] * last.abs());
            if residuals.zip(&values).all(|(residual, value)| residual <= TOLERANCE * value) {
                return Ok(Some(Eigen { values, vectors: &basis * vectors }));
            }
        }
    }
    Ok(None)
}
