//! The slow, obvious Gram matrix, which tests hold the fast ones to.

use super::{Values, corrected};

/// The products of each two columns of `rows` and of a last column of ones.
pub fn products(rows: &[Vec<u32>], values: Values, min_depth: u32) -> Vec<Vec<u128>> {
    let size = rows.first().map_or(0, Vec::len) + 1;
    let mut totals = vec![vec![0; size]; size];
    for row in rows.iter().filter(|row| row.iter().any(|&depth| depth >= min_depth)) {
        let row: Vec<u128> = match (values, corrected::values(row, min_depth)) {
            (Values::Depth, _) => row.iter().map(|&depth| depth.into()).collect(),
            (Values::Presence, _) => row.iter().map(|&depth| (depth >= min_depth).into()).collect(),
            (Values::Corrected, Some(values)) => values.map(|value| value as u128).collect(),
            (Values::Corrected, None) => continue,
        };
        let row = [row, vec![1]].concat();
        for (totals, a) in totals.iter_mut().zip(&row) {
            totals.iter_mut().zip(&row).for_each(|(total, b)| *total += a * b);
        }
    }
    totals
}
