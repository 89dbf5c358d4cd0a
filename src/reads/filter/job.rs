//! Filtering as a job for the pipeline: from files to batches, and from verdicts to records.

use std::iter;
use std::num::NonZero;
use std::ops::{AddAssign, Range};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Rule;
use super::batch::{Batch, EachList, words_for};
use super::cpu::CpuFilter;
use super::cuda::CudaFilter;
use crate::UsageError;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Workload, boxed};
use crate::engine::simd::Simd;
use crate::io::records::reads::{Pairing, ReadFormat, ReadSource};
use crate::io::samples::mates;
use crate::io::samples::paths::InputFile;
use crate::reads::blacklist::{DeviceKmerSet, KmerSet};

/// A batch of this much text stays in a core's own cache from its reading to its copying out.
const TEXT_BYTES: usize = 512 << 10;
/// The GPU takes this many times more, so that a launch costs little beside its batch.
const GPU_SCALE: usize = 8;
/// Left free on the device for the batches.
const SPARE_DEVICE_BYTES: usize = 256 << 20;
/// A fragment has a bit for each.
const MAX_LISTS: usize = u32::BITS as usize;

/// Lists, and what to do with the reads that match any of them.
pub struct Filter {
    sets: Vec<KmerSet>,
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
    /// Reads that match each list, in order. One may match several.
    pub reads_matching: [u64; MAX_LISTS],
    /// Reads that were written.
    pub reads_kept: u64,
    /// Their letters.
    pub bases_kept: u64,
    /// Letters under listed windows, with [`Rule::mask`].
    pub bases_masked: u64,
    /// Secondary and supplementary BAM records, which are neither judged nor written.
    pub repeats: u64,
    /// Whether reads that were judged singly are named like mates, two by two.
    pub(super) look_interleaved: bool,
}

impl Filter {
    /// A filter that leaves mates next to each other.
    pub fn new(set: KmerSet, rule: Rule) -> Self {
        let (simd, most_device_bytes) = (Simd::best(), usize::MAX);
        Self {
            sets: vec![set],
            rule,
            parts_mates: false,
            simd,
            text_bytes: TEXT_BYTES,
            most_device_bytes,
        }
    }

    /// Adds a list, against which reads are judged apart. Its k may differ.
    pub fn or(mut self, set: KmerSet) -> Result<Self> {
        ensure!(
            self.sets.len() < MAX_LISTS,
            UsageError(format!("a filter is limited to {MAX_LISTS} lists"))
        );
        self.sets.push(set);
        Ok(self)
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
        let sources = engine.install(|| ReadSource::of_files(files, pairing, section_bytes))?;
        let (job, mut counts) = (Arc::new(Self { simd: engine.simd(), ..self }), Counts::default());
        engine.run(&job, Workload { activity: "filtering", sources, total }, |passed| {
            counts += passed.counts;
            sink(passed)
        })?;
        Ok(counts)
    }

    fn cpu_filter(&self, list: usize) -> CpuFilter<'_> {
        CpuFilter::new(self.sets[list].tables(), list, self.rule, self.simd)
    }

    /// A bit for each letter of the read at `words` that lies in a window of one of these `lists`.
    fn masked(&self, hits: &[Vec<u32>], lists: u32, words: Range<usize>) -> Vec<u32> {
        let mut masked = vec![0; words.len()];
        for list in each(lists) {
            let (k, mut letters) = (self.sets[list].k(), 0);
            for (&windows, masked) in hits[list][words.clone()].iter().zip(&mut masked) {
                letters = (0..k)
                    .fold(letters >> 32, |letters, shift| letters | u64::from(windows) << shift);
                *masked |= letters as u32;
            }
        }
        masked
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
        Box::new(EachList((0..self.sets.len()).map(|list| self.cpu_filter(list)).collect()))
    }

    fn upload_bytes(&self) -> u64 {
        self.sets.iter().map(KmerSet::bytes).sum()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Batch>>> {
        let mut stages = Vec::from_iter((0..streams).map(|_| EachList(Vec::new())));
        for (list, set) in self.sets.iter().enumerate() {
            let room = gpu.free_bytes()?.saturating_sub(SPARE_DEVICE_BYTES);
            let set = DeviceKmerSet::upload(gpu, set, room.min(self.most_device_bytes))?;
            let filters =
                CudaFilter::beside(gpu, set, (0..streams).map(|_| self.cpu_filter(list)))?;
            stages.iter_mut().zip(filters).for_each(|(stage, filter)| stage.0.push(filter));
        }
        Ok(boxed(stages))
    }

    fn finish(&self, batch: &mut Batch, passed: &mut Passed) -> Result<usize> {
        let Batch { reads, fragments, hits_by_list, .. } = batch;
        passed.records.iter_mut().for_each(Vec::clear);
        reads.label().clone_into(&mut passed.label);
        passed.format = reads.format().cloned();
        let mut counts = Counts { repeats: reads.repeats(), ..Counts::default() };
        if fragments.len() >= 4 && fragments[3].reads.end == 4 {
            let is_alike =
                |read| mates::are_named_alike(reads.get(read).name(), reads.get(read + 1).name());
            counts.look_interleaved = [0, 1, 2].map(is_alike) == [true, false, true];
        }
        for fragment in fragments {
            let (is_kept, mut word) =
                (self.rule.keeps(fragment.matches != 0), fragment.words.start);
            each(fragment.matches)
                .for_each(|list| counts.reads_matching[list] += fragment.reads.len() as u64);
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
                if self.rule.mask && fragment.matches != 0 {
                    let masked = self.masked(
                        hits_by_list,
                        fragment.matches,
                        word..word + words_for(letters),
                    );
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

/// The numbers of the bits that are set.
fn each(mut bits: u32) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lowest = NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.reads += other.reads;
        self.bases += other.bases;
        self.pairs += other.pairs;
        self.reads_matching
            .iter_mut()
            .zip(other.reads_matching)
            .for_each(|(sum, reads)| *sum += reads);
        self.reads_kept += other.reads_kept;
        self.bases_kept += other.bases_kept;
        self.bases_masked += other.bases_masked;
        self.repeats += other.repeats;
        self.look_interleaved |= other.look_interleaved;
    }
}
