//! Filtering as a job for the pipeline: from files to batches, and from verdicts to records.

use std::ops::AddAssign;
use std::sync::Arc;

use anyhow::Result;

use super::Rule;
use super::batch::{Batch, words_for};
use super::cpu::CpuFilter;
use super::cuda::CudaFilter;
use crate::blacklist::{DeviceKmerSet, KmerSet};
use crate::gpu::{Gpu, Memory};
use crate::io::paths::InputFile;
use crate::io::reads::{Pairing, ReadFormat, ReadSource};
use crate::pipeline::{BoxedStage, Engine, Filled, Job, Workload, boxed};
use crate::simd::Simd;

/// A batch of this much text stays in a core's own cache from its reading to its copying out.
const TEXT_BYTES: usize = 512 << 10;
/// The GPU takes this many times more, so that a launch costs little beside its batch.
const GPU_SCALE: usize = 8;
/// Left free on the device for the batches.
const SPARE_DEVICE_BYTES: usize = 256 << 20;

/// A list, and what to do with the reads that match it.
pub struct Filter {
    set: KmerSet,
    rule: Rule,
    parts_mates: bool,
    simd: Simd,
    pub(super) text_bytes: usize,
    pub(super) most_device_bytes: usize,
}

/// The records that a batch has passed on.
#[derive(Default)]
pub struct Passed {
    /// As they were stored. The second has the second mates, if those are parted from the first.
    pub records: [Vec<u8>; 2],
    /// What messages call their file.
    pub label: String,
    /// How they are stored, unless the file has shown nothing yet.
    pub format: Option<ReadFormat>,
    counts: Counts,
}

/// What a run has read and kept. Mates count singly.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Reads that were read.
    pub reads: u64,
    /// Their letters.
    pub bases: u64,
    /// Pairs among them.
    pub pairs: u64,
    /// Reads that were written.
    pub reads_kept: u64,
    /// Their letters.
    pub bases_kept: u64,
    /// Letters under listed windows, with [`Rule::mask`].
    pub bases_masked: u64,
    /// Secondary and supplementary BAM records, which are neither judged nor written.
    pub repeats: u64,
}

impl Filter {
    /// A filter that leaves mates next to each other.
    pub fn new(set: KmerSet, rule: Rule) -> Self {
        let (simd, most_device_bytes) = (Simd::best(), usize::MAX);
        Self { set, rule, parts_mates: false, simd, text_bytes: TEXT_BYTES, most_device_bytes }
    }

    /// Whether second mates go to the second of [`Passed::records`].
    pub fn parting_mates(self, parts_mates: bool) -> Self {
        Self { parts_mates, ..self }
    }

    /// Calls `sink` with what is kept of `files`, in order.
    pub fn run(
        self,
        engine: &Engine,
        files: &[InputFile],
        pairing: Pairing,
        mut sink: impl FnMut(&Passed) -> Result<()>,
    ) -> Result<Counts> {
        let mates = if let Pairing::Files(mates) = pairing { mates } else { &[] };
        let total = files.iter().chain(mates).map(|file| file.size).sum();
        // A little under a batch of the GPU's, since a cut is made some way past its mark.
        let section_bytes = (self.text_bytes * GPU_SCALE / 16 * 15) as u64;
        let sources = ReadSource::of_files(files, pairing, section_bytes)?;
        let (job, mut counts) = (Arc::new(Self { simd: engine.simd(), ..self }), Counts::default());
        engine.run(&job, Workload { activity: "filtering", sources, total }, |passed| {
            counts += passed.counts;
            sink(passed)
        })?;
        Ok(counts)
    }

    fn cpu_filter(&self) -> CpuFilter<'_> {
        CpuFilter::new(self.set.tables(), self.rule, self.simd)
    }
}

impl Job for Filter {
    type Source = ReadSource;
    type Batch = Batch;
    type Output = Passed;

    fn new_batch(&self, memory: Memory) -> Result<Batch> {
        let scale = if matches!(memory, Memory::Heap) { 1 } else { GPU_SCALE };
        Batch::new(scale * self.text_bytes, memory, self.simd)
    }

    fn read(&self, source: &mut ReadSource, batch: &mut Batch) -> Result<Filled> {
        let progress = source.read(&mut batch.reads, batch.text_bytes)?;
        Ok(Filled { work: progress.stored_bytes, more: progress.more })
    }

    fn prepare(&self, batch: &mut Batch) -> Result<()> {
        batch.pack()
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(self.cpu_filter())
    }

    fn upload_bytes(&self) -> u64 {
        self.set.bytes()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Batch>>> {
        let room = gpu.free_bytes()?.saturating_sub(SPARE_DEVICE_BYTES).min(self.most_device_bytes);
        let set = DeviceKmerSet::upload(gpu, &self.set, room)?;
        CudaFilter::beside(gpu, set, (0..streams).map(|_| self.cpu_filter())).map(boxed)
    }

    fn finish(&self, batch: &mut Batch, passed: &mut Passed) -> Result<usize> {
        let Batch { reads, fragments, hits, .. } = batch;
        passed.records.iter_mut().for_each(Vec::clear);
        reads.label().clone_into(&mut passed.label);
        passed.format = reads.format().cloned();
        let mut counts = Counts { repeats: reads.repeats(), ..Counts::default() };
        for fragment in fragments {
            let (is_kept, mut word) = (self.rule.keeps(fragment.matches), fragment.words.start);
            counts.pairs += fragment.reads.len() as u64 - 1;
            for (mate, read) in fragment.reads.clone().map(|index| reads.get(index)).enumerate() {
                let (letters, stored) = (read.letters(), read.stored());
                counts.reads += 1;
                counts.bases += letters.len() as u64;
                if !is_kept {
                    continue;
                }
                counts.reads_kept += 1;
                counts.bases_kept += letters.len() as u64;
                let records = &mut passed.records[if self.parts_mates { mate } else { 0 }];
                records.extend_from_slice(stored);
                if self.rule.mask && fragment.matches {
                    let masked = covered(&hits[word..word + words_for(letters)], self.set.k());
                    counts.bases_masked +=
                        masked.iter().map(|bits| u64::from(bits.count_ones())).sum::<u64>();
                    let start = records.len() - stored.len();
                    read.mask(&mut records[start..], |at| masked[at / 32] >> (at % 32) & 1 == 1);
                }
                word += words_for(letters);
            }
        }
        passed.counts = counts;
        Ok(passed.records.iter().map(Vec::len).sum())
    }
}

/// A bit for each letter that lies in one of `windows`.
fn covered(windows: &[u32], k: u8) -> Vec<u32> {
    let mut letters = 0;
    let cover = |&windows: &u32| {
        letters =
            (0..k).fold(letters >> 32, |letters, shift| letters | u64::from(windows) << shift);
        letters as u32
    };
    windows.iter().map(cover).collect()
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.reads += other.reads;
        self.bases += other.bases;
        self.pairs += other.pairs;
        self.reads_kept += other.reads_kept;
        self.bases_kept += other.bases_kept;
        self.bases_masked += other.bases_masked;
        self.repeats += other.repeats;
    }
}
