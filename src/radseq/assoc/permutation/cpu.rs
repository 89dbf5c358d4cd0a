//! Relabelling on the CPU.
//!
//! Among markers in the same number of individuals, the best has the fewest or the most of them in
//! the first group. So the inner loops only count bits, across relabellings, and keep both extremes.

use super::{Relabellings, best_surprise, surprise};
use crate::engine::simd::Simd;
use crate::radseq::assoc::{Cell, Evaluator};

/// The relabellings in one sweep: few enough that their counts stay in registers.
const LANES: usize = 64;

pub struct CpuRelabeller<'a> {
    relabellings: &'a Relabellings,
    evaluator: &'a Evaluator,
    simd: Simd,
    highest: Vec<u64>,
    /// The carriers and the index of each row that could matter.
    rows: Vec<(u32, usize)>,
    /// The labels of one sweep, by word.
    labels: Vec<[u32; LANES]>,
}

impl<'a> CpuRelabeller<'a> {
    pub fn new(relabellings: &'a Relabellings, evaluator: &'a Evaluator, simd: Simd) -> Self {
        let (highest, labels) = (vec![0; relabellings.count], vec![[0; LANES]; relabellings.words]);
        Self { relabellings, evaluator, simd, highest, rows: Vec::new(), labels }
    }

    /// Takes in rows, given as their presence bits and their cells.
    pub fn add(&mut self, presence: &[u32], cells: &[Cell]) {
        let Relabellings { count, labels, .. } = self.relabellings;
        let lowest = self.relabellings.lowest_so_far();
        let carriers = cells.iter().map(|cell| cell.a + cell.b).zip(0..);
        self.rows.clear();
        self.rows.extend(carriers.filter(|&(k, _)| best_surprise(self.evaluator, k) > lowest));
        self.rows.sort_unstable();
        let alike: Vec<_> = self
            .rows
            .chunk_by(|a, b| a.0 == b.0)
            .map(|rows| (self.evaluator.ln_p_by_a(rows[0].0), rows))
            .collect();

        for (first, highest) in (0..).step_by(LANES).zip(self.highest.chunks_mut(LANES)) {
            for (lanes, word) in self.labels.iter_mut().zip(labels.chunks(*count)) {
                lanes[..highest.len()].copy_from_slice(&word[first..first + highest.len()]);
            }
            for &((min_a, ln_p), rows) in &alike {
                let [fewest, most] = self.simd.specialise(
                    #[inline(always)]
                    || extremes(&self.labels, presence, rows),
                );
                for ((highest, fewest), most) in highest.iter_mut().zip(fewest).zip(most) {
                    let best = ln_p[(fewest - min_a) as usize].min(ln_p[(most - min_a) as usize]);
                    *highest = surprise(best).max(*highest);
                }
            }
        }
        self.relabellings.raise(&self.highest);
    }
}

/// For each relabelling, the fewest and the most carriers that any of `rows` has in the first group.
#[inline(always)]
fn extremes(labels: &[[u32; LANES]], presence: &[u32], rows: &[(u32, usize)]) -> [[u32; LANES]; 2] {
    let (mut fewest, mut most) = ([u32::MAX; LANES], [0; LANES]);
    for &(_, row) in rows {
        let mut a = [0; LANES];
        for (labels, bits) in labels.iter().zip(&presence[row * labels.len()..]) {
            for lane in 0..LANES {
                a[lane] += (labels[lane] & bits).count_ones();
            }
        }
        for lane in 0..LANES {
            (fewest[lane], most[lane]) = (fewest[lane].min(a[lane]), most[lane].max(a[lane]));
        }
    }
    [fewest, most]
}
