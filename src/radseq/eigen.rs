//! The largest eigenvalues of a positive semi-definite matrix, with their vectors.
//!
//! faer decomposes a small matrix whole. A large one is first projected on a Krylov subspace by
//! Lanczos's method, since only a few vectors are wanted. faer 0.24 has that method too, but it can loop
//! for ever. No sum is split by thread, so the number of threads changes no digit.

use anyhow::{Result, anyhow};
use faer::{Col, ColRef, Mat, MatRef, Side};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Up to this size the whole decomposition takes a fraction of a second.
const SMALL: usize = 600;
/// With fewer, two runs of Lanczos's method are more work than the whole decomposition.
const MIN_ROWS_PER_VECTOR: usize = 32;
/// The least steps between two tests for convergence.
const MIN_STRIDE: usize = 25;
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
    if matrix.nrows() > SMALL && count < matrix.nrows() / MIN_ROWS_PER_VECTOR {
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
    let (mut krylov, mut next_test) = (Krylov::new(matrix, seed), count + MIN_STRIDE);
    for steps in 1..=matrix.nrows() / 2 {
        let outside = krylov.grow();
        if outside <= TOLERANCE * krylov.diagonal.iter().copied().fold(0.0, f64::max) {
            // The subspace has stopped growing. If it holds the whole trace, the other eigenvalues are 0.
            let trace = matrix.diagonal().column_vector().sum();
            if trace - krylov.diagonal.iter().sum::<f64>() > 10.0 * TOLERANCE * trace {
                break;
            }
            let Eigen { mut values, mut vectors } = krylov.decompose(count.min(steps))?;
            values.resize(count, 0.0);
            vectors.resize_with(steps, count, |_, _| 0.0);
            return Ok(Some(Eigen { values, vectors: krylov.basis * vectors }));
        }
        if steps == next_test {
            let Eigen { values, vectors } = krylov.decompose(count)?;
            let residuals = vectors.row(steps - 1).iter().map(|last| outside * last.abs());
            if residuals.zip(&values).all(|(residual, value)| residual <= TOLERANCE * value) {
                return Ok(Some(Eigen { values, vectors: krylov.basis * vectors }));
            }
            // A test's time grows with the cube of the steps, so later tests are further apart.
            next_test += MIN_STRIDE.max(steps / 8);
        }
    }
    Ok(None)
}

/// An orthonormal basis of a Krylov subspace, in which the matrix is tridiagonal.
struct Krylov<'a> {
    matrix: MatRef<'a, f64>,
    basis: Mat<f64>,
    diagonal: Vec<f64>,
    off_diagonal: Vec<f64>,
    next: Col<f64>,
}

impl<'a> Krylov<'a> {
    fn new(matrix: MatRef<'a, f64>, seed: u64) -> Self {
        let next = Col::from_fn(matrix.nrows(), |row| {
            xxh3_64_with_seed(&(row as u64).to_le_bytes(), seed) as i64 as f64
        });
        let basis = Mat::zeros(matrix.nrows(), 0);
        Self { matrix, basis, diagonal: Vec::new(), off_diagonal: Vec::new(), next }
    }

    /// Adds a vector, and returns the length of that part of its image which lies outside the subspace.
    fn grow(&mut self) -> f64 {
        let latest = &self.next / self.next.norm_l2();
        self.basis.push_col(latest.as_ref());
        let image: Vec<f64> = (0..self.matrix.nrows())
            .into_par_iter()
            .with_min_len(32)
            .map(|row| self.matrix.col(row).transpose() * &latest)
            .collect();
        self.next.copy_from(ColRef::from_slice(&image));
        self.diagonal.push(latest.transpose() * &self.next);
        // Rounding lets earlier directions back in, and removing them twice is enough.
        for _ in 0..2 {
            self.next -= &self.basis * (self.basis.transpose() * &self.next);
        }
        let outside = self.next.norm_l2();
        self.off_diagonal.push(outside);
        outside
    }

    /// The vectors are in terms of the basis.
    fn decompose(&self, count: usize) -> Result<Eigen> {
        let entry = |row: usize, column: usize| match row.abs_diff(column) {
            0 => self.diagonal[row],
            1 => self.off_diagonal[row.min(column)],
            _ => 0.0,
        };
        whole(Mat::from_fn(self.diagonal.len(), self.diagonal.len(), entry).as_ref(), count)
    }
}
