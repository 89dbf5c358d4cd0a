//! The passes of a search, each with shorter or more common seeds than the last.

use bytemuck::{Pod, Zeroable};

/// How one pass seeds, and how long it tries.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Pass {
    /// Counted from 0.
    pub number: u32,
    /// The bases before the first seed.
    pub skipped_bases: u32,
    /// The shortest seed that is looked at.
    pub seed_bases: u32,
    /// A seed grows until it has no more rows than this. One that cannot is *wide*.
    pub narrow_rows: u32,
    /// The pass ends after this many rows of wide seeds with no gain in between.
    pub tries: u32,
    /// Or after this many rows of any seeds.
    pub max_draws: u32,
    /// A read that already leads every place not yet found by this much skips the pass. It never
    /// rises from one pass to the next.
    pub enough_lead: i32,
}

impl Pass {
    /// The passes for a text of `rows`. Each takes more rows than the last, for fewer reads. The
    /// fourth is only for pairs that are still in doubt.
    pub fn all(rows: u64) -> [Self; 4] {
        // At this length a seed occurs by chance once in 30 times or less.
        let bases = (rows.ilog2().div_ceil(2) + 3).max(14);
        let pass = |number, skipped_bases, seed_bases, narrow_rows, tries, enough_lead| Self {
            number,
            skipped_bases,
            seed_bases,
            narrow_rows,
            tries,
            max_draws: 200 << number,
            enough_lead,
        };
        [
            pass(0, 0, bases, 3, 2, 10),
            pass(1, 8, bases, 16, 6, 10),
            pass(2, 4, bases - 2, 64, 16, 5),
            pass(3, 0, bases - 4, 256, 64, 5),
        ]
    }

    /// Whether a seed of so many `bases` and `rows` is a hit of its own, although one more base makes it
    /// narrow. That base may be an error which one copy of a repeat happens to share, and the other copies
    /// are then the read's rivals.
    #[inline(always)]
    pub fn is_repeat(&self, bases: usize, rows: u64) -> bool {
        bases >= 2 * self.seed_bases as usize && rows > 4 * u64::from(self.narrow_rows)
    }
}
