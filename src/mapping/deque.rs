//! A read's seed hits, and the order in which their rows are taken: nvBowtie's selection, in
//! integers. `kernels/mapping/align_search.cuh` has the same rules.
//!
//! Selection never looks at a score, so taking several rows a round is only speculation.

use bytemuck::{Pod, Zeroable};

use super::Selection;
use super::pass::Pass;
use crate::sequence::hash;

/// The narrowest of a read's hits are kept.
pub const MAX_HITS: usize = 100;
/// A seed with no more rows is worth trying, whatever it spells.
const MAX_RARE_ROWS: u64 = 3;
/// A prime, so that steps of this size visit every row of a hit.
const STRIDE: u64 = 0xffff_fffb;

/// The rows at which a seed occurs.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Hit {
    pub first_row: u64,
    /// This hit's node of the probability tree, a Fenwick tree over the weights.
    pub weight_sum: u64,
    pub rows: u32,
    pub taken: u32,
    /// Of the seed's first base in its strand.
    pub offset: u16,
    pub strand: u16,
    /// 0 if taking all its rows clears no seed: one more base has made it rare or made it occur nowhere.
    pub is_uncleared: u16,
    /// 1 if the seed is [simple](Self::is_simple). Its rows say little, so they come last and count as wide.
    pub is_simple: u16,
}

impl Hit {
    /// Whether a seed repeats one or two bases, as a poly-A tail does, but for an error or so.
    /// `breaks` counts its bases that differ from the next but one.
    #[inline(always)]
    pub fn is_simple(rows: u64, bases: usize, breaks: impl FnOnce() -> usize) -> bool {
        rows > MAX_RARE_ROWS && breaks() <= 2 + bases / 16
    }

    /// Narrowest first. No two hits of a read are equal in this.
    pub fn order(&self) -> (u16, u32, u16, u16) {
        (self.is_simple, self.rows, self.strand, self.offset)
    }

    /// In proportion to 1 / rows². A simple seed counts for 256 times its rows.
    pub fn weight(&self) -> u64 {
        (1 << 48) / (u64::from(self.rows) << (8 * self.is_simple)).min(1 << 24).pow(2)
    }

    /// Takes the next row. They start at a hashed one and go in long steps, so that a few are a fair sample:
    /// in a tandem array, neighbouring rows are neighbouring places.
    #[inline]
    pub fn take(&mut self, key: u64, pass: &Pass) -> Draw {
        let (first, steps) = (hash(self.first_row, key) >> 32, u64::from(self.taken) * STRIDE);
        self.taken += 1;
        Draw {
            row: self.first_row
                + if self.rows > 1 { (first + steps) % u64::from(self.rows) } else { 0 },
            offset: self.offset,
            strand: self.strand,
            clears_seed: self.taken == self.rows && self.is_uncleared != 0,
            is_wide: self.rows > pass.narrow_rows || self.is_simple != 0,
            doublings: (self.rows.ilog2().saturating_sub(pass.tries.ilog2())) as u8,
        }
    }
}

/// A row that has been selected.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    pub row: u64,
    pub offset: u16,
    pub strand: u16,
    /// Whether the seed is cleared once this row is scored.
    pub clears_seed: bool,
    pub is_wide: bool,
    /// If so, only some of the seed's rows are tried, and this one stands for 2^this of them.
    pub doublings: u8,
}

/// How far selection has come through a read's hits, which lie in a buffer of their own.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Deque {
    /// Of the hits that have rows left.
    total_weight: u64,
    pub len: u16,
    /// The first hit that has rows left.
    top: u16,
    draws: u32,
}

impl Deque {
    /// Puts the first [`len`](Self::len) of `hits` in order, and builds their tree.
    pub fn open(&mut self, hits: &mut [Hit]) {
        hits[..usize::from(self.len)].sort_unstable_by_key(Hit::order);
        self.len = self.len.min(MAX_HITS as u16);
        let hits = &mut hits[..usize::from(self.len)];
        for node in 0..hits.len() {
            let weight = hits[node].weight();
            self.total_weight += weight;
            hits[node].weight_sum += weight;
            if let Some(parent) = Some(node | (node + 1)).filter(|&parent| parent < hits.len()) {
                hits[parent].weight_sum += hits[node].weight_sum;
            }
        }
    }

    /// Whether the pass may take another row.
    #[inline]
    pub fn has_more(&self, pass: &Pass) -> bool {
        self.total_weight > 0 && self.draws < pass.max_draws
    }

    /// Takes a row, which there has to be.
    #[inline]
    pub fn select(&mut self, hits: &mut [Hit], key: u64, pass: &Pass, order: Selection) -> Draw {
        let hits = &mut hits[..usize::from(self.len)];
        let chosen = match order {
            Selection::Ordered => usize::from(self.top),
            Selection::Random => {
                descend(hits, random_weight(key, pass, self.draws, self.total_weight))
            }
        };
        self.draws += 1;
        let draw = hits[chosen].take(key, pass);
        if hits[chosen].taken == hits[chosen].rows {
            let (weight, mut node) = (hits[chosen].weight(), chosen);
            (self.total_weight, self.top) = (self.total_weight - weight, self.top + 1);
            while node < hits.len() {
                hits[node].weight_sum -= weight;
                node |= node + 1;
            }
        }
        draw
    }
}

/// A random number under `total` that depends only on the read's bases, the pass and the draw.
#[inline]
pub fn random_weight(key: u64, pass: &Pass, draw: u32, total: u64) -> u64 {
    below(hash(u64::from(pass.number) << 32 | u64::from(draw), !key), total)
}

#[inline]
fn below(random: u64, limit: u64) -> u64 {
    ((u128::from(random) * u128::from(limit)) >> 64) as u64
}

/// The first hit at which the running sum of weights exceeds `target`.
#[inline]
fn descend(hits: &[Hit], mut target: u64) -> usize {
    let mut passed = 0;
    for level in (0..=hits.len().ilog2()).rev() {
        let sum = hits.get(passed + (1 << level) - 1).map_or(u64::MAX, |node| node.weight_sum);
        let is_passed = u64::from(sum <= target);
        target -= is_passed * sum;
        passed += (is_passed as usize) << level;
    }
    passed
}
