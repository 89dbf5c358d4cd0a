//! One of several runs that share a search.

use std::io::Read;
use std::ops::Range;
use std::str::FromStr;

use anyhow::Result;

use super::arrivals::Sink;
use crate::engine::spill::Spill;
use crate::genomes::sketch::Sketch;

/// A run of consecutive queries. The outputs of all shards, joined in order, are the whole output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    index: u32,
    count: u32,
}

impl Shard {
    /// The one shard of a search that is not divided.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The number of shards.
    pub(super) fn count(self) -> usize {
        self.count as usize
    }

    /// Whether this one writes the header.
    pub(crate) fn is_first(self) -> bool {
        self.index == 0
    }

    /// Its share of `queries` that take equal work.
    pub(super) fn range(self, queries: usize) -> Range<usize> {
        self.weighed_range(queries, |first| first as u64)
    }

    /// Its share of `queries`, given the work of all those before each.
    pub(crate) fn weighed_range(
        self,
        queries: usize,
        work_before: impl Fn(usize) -> u64,
    ) -> Range<usize> {
        let start = |index: u32| {
            let share = u128::from(work_before(queries)) * u128::from(index);
            let has_share = |&query: &usize| {
                index < self.count
                    && u128::from(work_before(query)) * u128::from(self.count) >= share
            };
            (0..queries).find(has_share).unwrap_or(queries)
        };
        start(self.index)..start(self.index + 1)
    }

    /// Passes its share of what `feed` gives on to `sink`. The queries have to be counted first, and
    /// wait in a file meanwhile.
    pub(super) fn take<T>(self, feed: impl FnOnce(Sink) -> Result<T>, sink: Sink) -> Result<T> {
        if self == Self::WHOLE {
            return feed(sink);
        }
        let mut spill = Spill::default();
        let mut entries = Vec::new();
        let outcome = feed(&mut |Sketch { name, registers, assembly, .. }| {
            entries.push((name, registers.len(), assembly));
            spill.push(bytemuck::cast_slice(&registers))
        })?;
        let range = self.range(entries.len());
        let skipped: usize = entries[..range.start].iter().map(|(_, buckets, _)| 2 * buckets).sum();
        let mut reader = Spill::reader(spill, skipped as u64);
        for (name, buckets, assembly) in entries.drain(range) {
            let mut sketch = Sketch { assembly, ..Sketch::empty(name, buckets) };
            let registers = bytemuck::cast_slice_mut(&mut sketch.registers);
            reader.read_exact(registers)?;
            sink(sketch)?;
        }
        Ok(outcome)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            let (index, count) = (number.parse::<u32>().ok()?.checked_sub(1)?, count.parse().ok()?);
            (index < count).then_some(Self { index, count })
        };
        parse().ok_or("expected I/N, with I from 1 to N, such as 1/8")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::genomes::search::Pairing;

    #[test]
    fn shards_cover_the_queries_in_order_with_equal_work() {
        for pairing in [Pairing::All, Pairing::Later] {
            for (queries, count) in [(0, 3), (1, 3), (2, 5), (1000, 1), (1000, 7)] {
                let work = |range| pairing.pairs(range, queries);
                let mut next = 0;
                for index in 0..count {
                    let range = Shard { index, count }.weighed_range(queries, |end| work(0..end));
                    assert_eq!(std::mem::replace(&mut next, range.end), range.start);
                    assert!(work(range) <= work(0..queries) / u64::from(count) + queries as u64);
                }
                assert_eq!(next, queries);
            }
        }
    }
}
