//! The individuals that are compared, which are all that the guards look at.

use crate::radseq::markers::{Comparison, Header};

/// They are in the order of their names, so that the order of a table's columns makes no difference.
pub struct Members {
    pub columns: Vec<usize>,
    /// Which of the two groups each is in.
    pub sides: Vec<usize>,
    /// How many each group has.
    pub counts: [usize; 2],
}

impl Members {
    pub fn new(header: &Header, comparison: &Comparison) -> Self {
        let sided = |column: usize| Some((column, comparison.side_of[column]?));
        let (columns, sides) = by_name(header).into_iter().filter_map(sided).unzip();
        Self { columns, sides, counts: comparison.sizes().map(|size| size as usize) }
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Their values, out of one for each column.
    pub fn pick<'a, T: Copy>(&'a self, by_column: &'a [T]) -> impl Iterator<Item = T> + 'a {
        self.columns.iter().map(|&column| by_column[column])
    }

    /// The mean in each group, of a value for each member.
    pub fn means(&self, values: impl IntoIterator<Item = f64>) -> [f64; 2] {
        let mut sums = [0.0; 2];
        values.into_iter().zip(&self.sides).for_each(|(value, &side)| sums[side] += value);
        [0, 1].map(|side| sums[side] / self.counts[side] as f64)
    }

    /// The same, but all of each group's values, ascending.
    pub fn sorted(&self, values: impl IntoIterator<Item = f64>) -> [Vec<f64>; 2] {
        let mut sorted = [Vec::new(), Vec::new()];
        values.into_iter().zip(&self.sides).for_each(|(value, &side)| sorted[side].push(value));
        sorted.iter_mut().for_each(|values| values.sort_by(f64::total_cmp));
        sorted
    }

    pub fn medians(&self, values: impl IntoIterator<Item = f64>) -> [f64; 2] {
        self.sorted(values).map(|sorted| quantile(&sorted, 0.5))
    }
}

/// All columns, in the order of their names.
pub fn by_name(header: &Header) -> Vec<usize> {
    let mut columns = Vec::from_iter(0..header.individuals.len());
    columns.sort_by_key(|&column| &header.individuals[column]);
    columns
}

/// The value that `share` of `sorted` are under, interpolated.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = (share * sorted.len() as f64 - 0.5).clamp(0.0, (sorted.len() - 1) as f64);
    let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}
