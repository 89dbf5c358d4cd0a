//! The slow, obvious Gram matrix, which tests hold the fast ones to.

use super::Values;

/// The products of each two columns of `rows` and of a last column of ones.
pub fn products(rows: &[Vec<u32>], values: Values, min_depth: u32) -> Vec<Vec<u128>> {
    let size = rows.first().map_or(0, Vec::len) + 1;
    let mut totals = vec![vec![0; size]; size];
    for row in rows.iter().filter(|row| row.iter().any(|&depth| depth >= min_depth)) {
        let value = |&depth: &u32| {
            if values == Values::Presence { u128::from(depth >= min_depth) } else { depth.into() }
        };
        let row: Vec<u128> = row.iter().map(value).chain([1]).collect();
        for (totals, a) in totals.iter_mut().zip(&row) {
            totals.iter_mut().zip(&row).for_each(|(total, b)| *total += a * b);
        }
    }
    totals
}
