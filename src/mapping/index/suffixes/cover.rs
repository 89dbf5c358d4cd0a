//! The ranks of a sample of the suffixes, by which any two are ordered within a period of bases,
//! however long a repeat they lie in (Burkhardt and Kärkkäinen 2003).
//!
//! The sample is a *difference cover*: of each period, the first `ROOT` positions and every
//! `ROOT`-th. Whatever the distance of two positions, one shift takes both into it.

use std::cmp::Ordering;
use std::io;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::text::{PERIOD, Text, WORD_BASES};
use crate::engine::pages::Pages;

const ROOT: usize = PERIOD.isqrt();
const SAMPLES_PER_PERIOD: usize = 2 * ROOT - 1;

pub struct Cover {
    ranks: Pages<u64>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Sample {
    key: u64,
    position: usize,
}

impl Cover {
    pub fn rank(text: &Text) -> io::Result<Self> {
        let count = (0..).find(|&index| position_of(index) >= text.len).expect("positions grow");
        let mut samples = Pages::<Sample>::try_zeroed(count)?;
        samples.par_iter_mut().enumerate().for_each(|(index, sample)| {
            let position = position_of(index);
            *sample = Sample { key: text.word(position) >> (64 - 2 * WORD_BASES), position };
        });
        let by_period = |a: &Sample, b: &Sample| {
            a.key.cmp(&b.key).then_with(|| text.compare(a.position, b.position, 0..PERIOD))
        };
        samples.par_sort_unstable_by(by_period);

        // Samples that are tied share the first of their ranks.
        let mut ranks = Pages::try_zeroed(count)?;
        let mut ties = Vec::new();
        let mut first = 0;
        for equal in samples.chunk_by_mut(|a, b| by_period(a, b).is_eq()) {
            equal.iter().for_each(|sample| ranks[index_of(sample.position)] = first);
            first += equal.len() as u64;
            ties.extend((equal.len() > 1).then_some(equal));
        }
        let mut cover = Self { ranks };
        let mut depth = PERIOD;
        while !ties.is_empty() {
            ties = cover.double(ties, depth);
            depth *= 2;
        }
        Ok(cover)
    }

    /// Ranks the samples that are tied over `depth` bases by twice as many, and returns those still tied.
    fn double<'a>(
        &mut self,
        mut ties: Vec<&'a mut [Sample]>,
        depth: usize,
    ) -> Vec<&'a mut [Sample]> {
        ties.par_iter_mut().for_each(|tied| {
            tied.iter_mut().for_each(|sample| sample.key = self.rank_of(sample.position + depth));
            tied.sort_unstable_by_key(|sample| sample.key);
        });
        let mut left = Vec::new();
        for tied in ties {
            let mut first = self.rank_of(tied[0].position);
            for equal in tied.chunk_by_mut(|a, b| a.key == b.key) {
                equal.iter().for_each(|sample| self.ranks[index_of(sample.position)] = first);
                first += equal.len() as u64;
                left.extend((equal.len() > 1).then_some(equal));
            }
        }
        left
    }

    /// The order of two suffixes that agree in `depth` bases.
    #[inline(always)]
    pub fn compare(&self, text: &Text, a: usize, b: usize, depth: usize) -> Ordering {
        // With `a` shifted to here in its period, `b` is at a multiple of `ROOT`.
        let target = a.wrapping_sub(b) % ROOT;
        let shift = target.wrapping_sub(a) % PERIOD;
        text.compare(a, b, depth..shift)
            .then_with(|| self.rank_of(a + shift).cmp(&self.rank_of(b + shift)))
    }

    #[inline(always)]
    fn rank_of(&self, position: usize) -> u64 {
        self.ranks[index_of(position)]
    }
}

fn position_of(index: usize) -> usize {
    let place = index % SAMPLES_PER_PERIOD;
    let offset = if place < ROOT { place } else { (place + 1 - ROOT) * ROOT };
    index / SAMPLES_PER_PERIOD * PERIOD + offset
}

#[inline(always)]
fn index_of(position: usize) -> usize {
    let offset = position % PERIOD;
    let place = if offset < ROOT { offset } else { offset / ROOT + ROOT - 1 };
    position / PERIOD * SAMPLES_PER_PERIOD + place
}
