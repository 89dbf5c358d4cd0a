//! The sizes of libraries, and which have failed.
//!
//! A size is a library's depth at the markers that most of each group have. Its number of reads will
//! not do, since junk adds to that.

use anyhow::Result;

use super::members::Members;
use crate::engine::simd::Simd;
use crate::radseq::markers::Table;

/// A library has failed if it is under this share of its group's median.
const FAILED: f64 = 0.1;
/// Fewer common markers say nothing of size.
const MIN_MARKERS: usize = 20;
/// A depth counts for at most this many times its row's mean, so that one adapter cannot make a size.
const MAX_RATIO: f64 = 16.0;
/// Failed libraries are found among the first common markers, so that the one pass can leave them out.
const HEAD_MARKERS: usize = 500;
const MAX_HEAD_BYTES: usize = 512 << 20;

pub struct Sizes<'a> {
    members: &'a Members,
    /// For each column.
    sums: Vec<f64>,
    markers: usize,
}

impl<'a> Sizes<'a> {
    pub fn new(members: &'a Members, columns: usize) -> Self {
        Self { members, sums: vec![0.0; columns], markers: 0 }
    }

    #[inline(always)]
    pub fn add(&mut self, depths: &[u32]) {
        let Members { counts, sides, .. } = self.members;
        if 2 * depths.iter().filter(|&&depth| depth > 0).count() <= sides.len() {
            return;
        }
        let (mut carriers, mut reads) = ([0; 2], 0);
        for (depth, &side) in self.members.pick(depths).zip(sides) {
            carriers[side] += usize::from(depth > 0);
            reads += u64::from(depth);
        }
        if (0..2).all(|side| 2 * carriers[side] > counts[side]) {
            let scale = sides.len() as f64 / reads as f64;
            for (sum, &depth) in self.sums.iter_mut().zip(depths) {
                *sum += (f64::from(depth) * scale).min(MAX_RATIO);
            }
            self.markers += 1;
        }
    }

    /// Each column's size, in percent of the members' mean, if enough markers were common.
    pub fn percents(&self) -> Option<Vec<u16>> {
        let percent = |sum: &f64| (100.0 * sum / self.markers as f64).round() as u16;
        (self.markers >= MIN_MARKERS).then(|| self.sums.iter().map(percent).collect())
    }
}

/// The columns of the `members` whose libraries have failed. At least half of each group stay.
pub fn failed(table: &mut Table, members: &Members, simd: Simd) -> Result<Vec<usize>> {
    let (mut sizes, mut bytes) = (Sizes::new(members, table.header.individuals.len()), 0);
    table.look_ahead(simd, |length, depths| {
        sizes.add(depths);
        bytes += length;
        sizes.markers < HEAD_MARKERS && bytes < MAX_HEAD_BYTES
    })?;
    let medians = members.medians(members.pick(&sizes.sums));
    let sided = members.columns.iter().copied().zip(&members.sides);
    let failed = sided.filter(|&(column, &side)| sizes.sums[column] < FAILED * medians[side]);
    Ok(failed.map(|(column, _)| column).filter(|_| sizes.markers >= MIN_MARKERS).collect())
}
