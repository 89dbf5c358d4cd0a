//! What every job that aligns shares: the stages, and the count of outcomes.

use std::ops::AddAssign;

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::{
    Batch, CpuAligner, CudaAligner, FEWEST_BASES, Index, MOST_BASES, MOST_QUALITY, Placement,
    Settings,
};
use crate::UsageError;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Stage, boxed};
use crate::engine::simd::Simd;
use crate::summary::{Summary, count};

/// The text of a batch for the GPU, whose rounds take nearly as long for few reads as for many.
pub(crate) const LARGE_BATCH_BYTES: usize = 16 << 20;
const SMALL_BATCH_BYTES: usize = 256 << 10;

/// An index, and how to align to it.
pub struct Mapper {
    /// The index.
    pub index: Index,
    /// How to search it.
    pub settings: Settings,
    /// Enters every random choice.
    pub seed: u64,
    /// For the CPU.
    pub simd: Simd,
}

/// The reads of a batch, beside the records that they came from.
pub(crate) struct Records<T> {
    pub records: T,
    pub batch: Batch,
    /// How much text to read into it.
    pub bytes: usize,
}

impl Mapper {
    pub(crate) fn new_batch<T: Default>(&self, memory: Memory) -> Records<T> {
        let bytes = match memory {
            Memory::Heap => SMALL_BATCH_BYTES,
            Memory::Pinned(_) => LARGE_BATCH_BYTES,
        };
        Records { records: T::default(), batch: Batch::new(self.seed, self.simd), bytes }
    }

    pub(crate) fn cpu_stage<T>(&self) -> BoxedStage<'_, Records<T>> {
        Box::new(CpuAligner::new(&self.index, self.settings, self.simd))
    }

    pub(crate) fn cuda_stages<T>(
        &self,
        gpu: &Gpu,
        streams: usize,
    ) -> Result<Vec<BoxedStage<'_, Records<T>>>> {
        CudaAligner::for_streams(gpu, &self.index, self.settings, streams).map(boxed)
    }
}

impl<T> Stage<Records<T>> for CpuAligner<'_> {
    fn process(&mut self, records: &mut Records<T>) -> Result<()> {
        self.align(&mut records.batch);
        Ok(())
    }
}

impl<T> Stage<Records<T>> for CudaAligner {
    fn process(&mut self, records: &mut Records<T>) -> Result<()> {
        self.align(&mut records.batch)
    }
}

/// Refuses a minimum mapping quality that no read can reach.
pub(crate) fn check_min_quality(quality: u8) -> Result<()> {
    let refusal = format!("min_quality is {quality}, but mapping qualities end at {MOST_QUALITY}");
    ensure!(quality <= MOST_QUALITY, UsageError(refusal));
    Ok(())
}

/// What became of the sequences that were searched.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcomes {
    reads: u64,
    mapped: u64,
    /// Those with one best place, and the mapping quality that was asked for.
    confident: u64,
    too_short: u64,
    too_long: u64,
}

impl Outcomes {
    /// Counts a read, and returns whether it is confident.
    pub fn add(&mut self, len: usize, placement: &Placement, min_quality: u8) -> bool {
        let is_confident =
            placement.is_mapped() && !placement.is_tied() && placement.quality() >= min_quality;
        self.reads += 1;
        self.mapped += u64::from(placement.is_mapped());
        self.confident += u64::from(is_confident);
        self.too_short += u64::from(len < FEWEST_BASES);
        self.too_long += u64::from(len > MOST_BASES);
        is_confident
    }

    /// Calls a read `one`, and more of them `several`.
    pub fn summary(self, [one, several]: [&str; 2], min_quality: u8) -> Summary {
        let Self { reads, mapped, confident, too_short, too_long } = self;
        let unmapped = |reads, side, limit: usize| {
            let (some, limit) = (count(reads, one, several), HumanCount(limit as u64));
            (reads > 0).then(|| format!("{some} of {side} {limit} bases left unmapped"))
        };
        let warnings =
            [unmapped(too_short, "under", FEWEST_BASES), unmapped(too_long, "over", MOST_BASES)];
        Summary {
            line: format!(
                "{} of {} mapped, {} at quality {min_quality} or more",
                HumanCount(mapped),
                count(reads, one, several),
                HumanCount(confident)
            ),
            records: reads,
            counts: vec![
                ("searched", reads),
                ("mapped", mapped),
                ("placed", confident),
                ("too_short", too_short),
                ("too_long", too_long),
            ],
            warnings: warnings.into_iter().flatten().collect(),
            ..Summary::default()
        }
    }
}

impl AddAssign for Outcomes {
    fn add_assign(&mut self, other: Self) {
        self.reads += other.reads;
        self.mapped += other.mapped;
        self.confident += other.confident;
        self.too_short += other.too_short;
        self.too_long += other.too_long;
    }
}
