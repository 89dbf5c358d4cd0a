//! The largest eigenvalues of a positive semi-definite matrix, with their vectors.
//!
//! faer decomposes a small matrix whole. For a large one it uses Lanczos's method, since only a few
//! vectors are wanted. No sum is split by thread, so the number of threads changes no digit.

use anyhow::{Result, anyhow};
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::matrix_free::LinOp;
use faer::matrix_free::eigen::{
    PartialEigenParams, partial_self_adjoint_eigen, partial_self_adjoint_eigen_scratch,
};
use faer::{Col, ColRef, Mat, MatMut, MatRef, Par, Side};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Up to this size the whole decomposition takes a fraction of a second.
const SMALL: usize = 600;
/// With fewer, two runs of Lanczos's method are more work than the whole decomposition.
const MIN_ROWS_PER_VECTOR: usize = 32;
/// The residual allowed, as a share of the matrix's norm. It is a few roundings.
const TOLERANCE: f64 = 2e-15;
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
        if let (Some(first), Some(second)) = (first, second) {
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
    let values = without_rounding(descending.iter().take(count).copied().collect());
    Ok(Eigen { values, vectors: ascending.U().reverse_cols().subcols(0, count).to_owned() })
}

/// Gives up once the whole decomposition would have been as fast.
pub fn lanczos(matrix: MatRef<f64>, count: usize, seed: u64) -> Option<Eigen> {
    let (size, tolerance) = (matrix.nrows(), TOLERANCE * matrix.norm_l2());
    let start = Col::from_fn(size, |row| {
        xxh3_64_with_seed(&(row as u64).to_le_bytes(), seed) as i64 as f64 / i64::MAX as f64
    });
    let operator = Jittered { matrix, jitter: &start * (tolerance / 2.0) };
    let params = PartialEigenParams { max_restarts: size / count.max(32), ..Default::default() };
    let mut scratch =
        MemBuffer::new(partial_self_adjoint_eigen_scratch(&operator, count, Par::Seq, params));
    let (mut values, mut vectors) = (vec![0.0; count], Mat::zeros(size, count));
    let outcome = partial_self_adjoint_eigen(
        vectors.as_mut(),
        &mut values,
        &operator,
        start.as_ref(),
        tolerance,
        Par::Seq,
        MemStack::new(&mut scratch),
        params,
    );
    (outcome.n_converged_eigen == count)
        .then(|| Eigen { values: without_rounding(values), vectors })
}

fn without_rounding(descending: Vec<f64>) -> Vec<f64> {
    descending
        .iter()
        .map(|&value| if value > NEGLIGIBLE * descending[0] { value } else { 0.0 })
        .collect()
}

/// A matrix with a little noise on its diagonal, within the tolerance. faer never returns once the Krylov
/// subspace stops growing, as it would for a table of one or two markers.
#[derive(Debug)]
struct Jittered<'a> {
    matrix: MatRef<'a, f64>,
    jitter: Col<f64>,
}

impl LinOp<f64> for Jittered<'_> {
    fn apply_scratch(&self, _columns: usize, _: Par) -> StackReq {
        StackReq::EMPTY
    }

    fn nrows(&self) -> usize {
        self.matrix.nrows()
    }

    fn ncols(&self) -> usize {
        self.matrix.ncols()
    }

    fn apply(&self, products: MatMut<f64>, vectors: MatRef<f64>, _: Par, _: &mut MemStack) {
        for (mut product, vector) in products.col_iter_mut().zip(vectors.col_iter()) {
            let entry = |row: usize| {
                self.matrix.col(row).transpose() * vector + self.jitter[row] * vector[row]
            };
            let entries: Vec<f64> =
                (0..self.nrows()).into_par_iter().with_min_len(32).map(entry).collect();
            product.copy_from(ColRef::from_slice(&entries));
        }
    }

    fn conj_apply(
        &self,
        products: MatMut<f64>,
        vectors: MatRef<f64>,
        par: Par,
        stack: &mut MemStack,
    ) {
        self.apply(products, vectors, par, stack);
    }
}
