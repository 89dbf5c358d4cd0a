//! Judging fragments that are on the GPU, with `kernels/reads/judge.cu`.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, DeviceRepr};

use super::Rule;
use super::complexity::Complexity;
use super::counts::{Counts, MAX_LISTS};
use super::rule::Threshold;
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, assert_size, kernels, launch};
use crate::io::records::reads::cuda::Fragments;
use crate::reads::blacklist::{DeviceKmerSet, KmerSet};

/// `Rule` in the kernel.
#[repr(C)]
struct ListRule(Complexity, Threshold);

// SAFETY: both are plain integers, in the kernel's order.
unsafe impl DeviceRepr for ListRule {}
assert_size!(ListRule, 144);

/// `Tally` in the kernel: all bases, the fragments that match and their bases, those that are too
/// short, and those that match each list.
type Tally = [u32; 4 + MAX_LISTS];
assert_size!(Tally, 144);

pub struct Judge {
    kernels: [CudaFunction; 2],
    lists: Vec<(Arc<DeviceKmerSet>, ListRule)>,
    rule: Rule,
    min_k: u32,
    /// For each fragment, a bit for each list that it matches.
    pub matches: DeviceBuffer<u32>,
    tally: Mirror<Tally>,
}

impl Judge {
    /// For `sets`, all of which are `uploaded` whole.
    pub fn new(
        gpu: &Gpu,
        stream: &Stream,
        sets: &[KmerSet],
        uploaded: Vec<Arc<DeviceKmerSet>>,
        rule: Rule,
    ) -> Result<Self> {
        assert!(uploaded.iter().all(|set| set.is_whole()) && !rule.mask);
        let rule_of = |set: &KmerSet| {
            let threshold = rule.threshold(set.k(), set.identity().kmers);
            ListRule(Complexity::new(rule.min_entropy, set.k()), threshold)
        };
        Ok(Self {
            kernels: gpu
                .load_functions(kernels!("judge"), ["judge_fragments", "tally_fragments"])?,
            lists: uploaded.into_iter().zip(sets.iter().map(rule_of)).collect(),
            rule,
            min_k: sets.iter().map(KmerSet::k).min().unwrap_or(0).into(),
            matches: stream.allocate(0)?,
            tally: stream.mirror()?,
        })
    }

    /// Fills [`matches`](Self::matches), and counts what the rule then keeps.
    pub fn judge(&mut self, stream: &mut Stream, fragments: Fragments) -> Result<Counts> {
        let ([judge, tally], count) = (&self.kernels, fragments.count());
        stream.zero(&mut self.matches, count)?;
        stream.zero(&mut self.tally.device, 1)?;
        let (shape, lists) =
            (Stream::shape((count.div_ceil(4), 1), 128, 0), self.lists.len() as u32);
        for (list, (set, rule)) in (0u32..).zip(&self.lists) {
            // SAFETY: the arguments are the kernel's. The records have been checked, as have the set's
            // tables on opening, and each fragment has a word for its matches.
            unsafe {
                launch!(stream, judge, shape, &fragments, &set.view(), rule, &list, &self.matches)
            }?;
        }
        let (shape, sums) = (Stream::shape_for(count), &mut self.tally.device);
        // SAFETY: as above.
        unsafe {
            launch!(stream, tally, shape, &fragments, &self.matches, &lists, &self.min_k, sums)
        }?;
        stream.fetch(&mut self.tally, 1)?;
        stream.wait()?;

        let [bases, matching, bases_matching, too_short, by_list @ ..] =
            self.tally.host()[0].map(u64::from);
        let (count, mates) = (count as u64, fragments.mates() as u64);
        let (kept, bases_kept) = match self.rule.keeps(true) {
            true => (matching, bases_matching),
            false => (count - matching, bases - bases_matching),
        };
        Ok(Counts {
            reads: mates * count,
            bases,
            pairs: (mates - 1) * count,
            reads_matching: by_list.map(|matching| mates * matching),
            reads_kept: mates * kept,
            bases_kept,
            reads_too_short: mates * too_short,
            ..Counts::default()
        })
    }
}
