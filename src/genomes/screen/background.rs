//! What chance puts into a cell of one level.

/// Counts up to this can be told apart into a k-mer's own and chance's.
pub const MAX_UNMIXED: usize = 12;

/// The distribution of a level's counts. Any one reference's k-mers are too few to bend it.
pub struct Background {
    /// The share of the cells with each count or less.
    up_to: Vec<f64>,
    /// The power series that is the inverse of the counts' generating function.
    inverse: [f64; MAX_UNMIXED + 1],
}

impl Background {
    /// From the number of cells with each count, of which some have to be empty.
    pub fn new(histogram: &[u64]) -> Self {
        let cells = histogram.iter().sum::<u64>() as f64;
        let share = |count: usize| histogram.get(count).map_or(0.0, |&some| some as f64 / cells);
        let mut inverse = [1.0 / share(0); _];
        for power in 1..inverse.len() {
            let rest: f64 = (1..=power).map(|count| share(count) * inverse[power - count]).sum();
            inverse[power] = -rest / share(0);
        }
        let mut so_far = 0;
        let up_to = histogram.iter().map(|some| {
            so_far += some;
            so_far as f64 / cells
        });
        Self { up_to: up_to.collect(), inverse }
    }

    /// The share of the cells that are empty.
    pub fn empty(&self) -> f64 {
        self.up_to[0]
    }

    /// The share of the cells that are not.
    pub fn occupied(&self) -> f64 {
        1.0 - self.empty()
    }

    /// Of a cell that holds `count`: a value whose mean is the chance that its register's k-mer was
    /// seen exactly `times` times, which is at most [`MAX_UNMIXED`].
    pub fn seen_exactly(&self, times: usize, count: u16) -> f64 {
        times.checked_sub(count.into()).map_or(0.0, |power| self.inverse[power])
    }

    /// The same for `times` or more. Past 1 it neglects that two small counts can add up to that.
    pub fn seen_at_least(&self, times: usize, count: u16) -> f64 {
        let chance_is_less = self.up_to.get(times - 1).unwrap_or(&1.0);
        1.0 - f64::from(usize::from(count) < times) / chance_is_less
    }
}
