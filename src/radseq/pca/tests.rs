//! Holds both back ends to the plain Gram matrix, and Lanczos's method to the whole decomposition.

use std::num::NonZero;

use faer::Mat;
use fastrand::Rng;

use super::*;
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::radseq::eigen;
use crate::simulate;

/// Rows and columns, on either side of a fragment, a tile, a band and a panel.
const SMALL: [(usize, usize); 4] = [(1, 1), (15, 31), (17, 32), (40, 65)];
const LARGE: [(usize, usize); 4] = [(300, 127), (50, 128), (90, 300), (9000, 9)];

fn assert_sums_as_plain(engine: &Engine, shapes: &[(usize, usize)]) {
    let mut rng = Rng::with_seed(18);
    for &(rows, columns) in shapes {
        let row = |_| {
            let deepest =
                [2, 127, 127, 127, 128, 255, 256, 65_535, 65_536, u32::MAX][rng.usize(..10)];
            // Full rows of the deepest values are what would overflow.
            Vec::from_iter((0..columns).map(|column| {
                if column < 3 { deepest } else { rng.u32(..=deepest) * rng.u32(..2) }
            }))
        };
        let depths: Vec<_> = (0..rows).map(row).collect();
        for (values, min_depth) in [
            (Values::Depth, 1),
            (Values::Depth, 70_000),
            (Values::Presence, 3),
            (Values::Corrected, 1),
            (Values::Corrected, 200),
        ] {
            let (_file, table) = simulate::table_of(&depths);
            let summed = sum_table(engine, table, values, min_depth).unwrap();
            let found = Vec::from_iter(
                (0..=columns)
                    .map(|a| Vec::from_iter((0..=columns).map(|b| summed.matrix.product(a, b)))),
            );
            assert!(
                found == plain::products(&depths, values, min_depth),
                "{rows} x {columns}, {values:?} from {min_depth}"
            );
            assert_eq!(
                summed.reads[columns - 1],
                depths.iter().map(|row| u64::from(row[columns - 1])).sum::<u64>()
            );
        }
    }
}

fn engine(backend: Backend) -> Engine {
    Engine::new(backend, NonZero::new(2).unwrap())
}

#[test]
fn every_instruction_set_sums_as_the_plain_version() {
    for simd in Simd::available() {
        assert_sums_as_plain(&engine(Backend::Cpu).with_simd(simd), &[SMALL, LARGE].concat());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_sums_small_cases_as_the_plain_version() {
    assert_sums_as_plain(&engine(Backend::Cuda), &SMALL);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_sums_large_cases_as_the_plain_version() {
    assert_sums_as_plain(&engine(Backend::Cuda), &LARGE);
}

#[test]
fn lanczos_finds_what_the_whole_decomposition_does() {
    let mut rng = Rng::with_seed(19);
    for markers in [400, 20, 3] {
        let data = Mat::from_fn(markers, 400, |_, column| rng.f64() + f64::from(column < 50));
        let matrix = data.transpose() * &data;
        let fast = eigen::lanczos(matrix.as_ref(), 6, 1).unwrap().unwrap();
        let slow = eigen::whole(matrix.as_ref(), 6).unwrap();
        for index in 0..6 {
            assert!((fast.values[index] - slow.values[index]).abs() <= 1e-11 * slow.values[index]);
            let cosine = fast.vectors.col(index).transpose() * slow.vectors.col(index);
            assert!(index >= markers || cosine.abs() > 1.0 - 1e-12, "{markers} markers");
        }
    }
}

/// Without structure the largest eigenvalues lie close, and converge out of order.
#[test]
fn lanczos_ends_on_tables_of_noise() {
    let mut rng = Rng::with_seed(21);
    for count in 10..40 {
        let data = Mat::from_fn(300, 500, |_, _| rng.f64() - 0.5);
        let matrix = data.transpose() * &data;
        let fast = eigen::lanczos(matrix.as_ref(), count, 1).unwrap().unwrap();
        let slow = eigen::whole(matrix.as_ref(), count).unwrap();
        for (fast, slow) in fast.values.iter().zip(slow.values) {
            assert!((fast - slow).abs() <= 1e-11 * slow, "{count} components: {fast} {slow}");
        }
    }
}

#[test]
fn repeated_eigenvalues_and_low_rank_are_not_missed() {
    let diagonal = |value: fn(usize) -> f64| {
        Mat::from_fn(601, 601, |row, column| if row == column { value(row) } else { 0.0 })
    };
    let repeated = diagonal(|row| if row < 2 { 900.0 } else { 1000.0 / row as f64 });
    let low_rank = diagonal(|row| f64::from(row == 7));
    for (matrix, expected) in [(repeated, [900.0, 900.0, 500.0]), (low_rank, [1.0, 0.0, 0.0])] {
        let found = eigen::largest(matrix.as_ref(), 3).unwrap().values;
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9),
            "{found:?}"
        );
    }
}

#[test]
fn lanczos_ends_on_tables_of_one_or_two_markers() {
    let mut rng = Rng::with_seed(20);
    for round in 0..60 {
        let (markers, size, carriers) = (1 + round % 2, rng.usize(200..300), rng.usize(1..200));
        let data =
            Mat::from_fn(markers, size, |marker, column| f64::from(column < carriers >> marker));
        let matrix = data.transpose() * &data;
        let (fast, slow) = (
            eigen::lanczos(matrix.as_ref(), 4, 1).unwrap().unwrap(),
            eigen::whole(matrix.as_ref(), 4).unwrap(),
        );
        for (fast, slow) in fast.values.iter().zip(slow.values) {
            assert!((fast - slow).abs() <= 1e-11 * slow, "{carriers} of {size}: {fast} {slow}");
        }
    }
}
