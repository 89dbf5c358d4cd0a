//! Filtering as a job for the pipeline: from files to batches, and from verdicts to records.

use std::num::NonZero;
use std::ops::AddAssign;
use std::sync::Arc;
use std::{iter, slice};

use anyhow::{Result, bail, ensure};

use super::Rule;
use super::batch::{Batch, EachList, Fragment, words_for};
use super::cpu::CpuFilter;
use super::cuda::CudaFilter;
use super::numbers::Blanks;
use super::passing::{Masks, Passing};
use crate::UsageError;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Workload, boxed};
use crate::engine::simd::Simd;
use crate::io::records::reads::{Pairing, ReadFormat, ReadSource, Reads, TextFormat};
use crate::io::samples;
use crate::io::samples::paths::InputFile;
use crate::reads::blacklist::set::Sieve;
use crate::reads::blacklist::{DeviceKmerSet, KmerSet};
use crate::sequence::windows::spread;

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
    /// One for each set.
    pub(super) sieves: Vec<Option<Sieve>>,
    rule: Rule,
    passing: Passing,
    /// How dropped reads are written, if they are wanted.
    dropping: Option<Passing>,
    renames: bool,
    simd: Simd,
    pub(super) text_bytes: usize,
    pub(super) max_device_bytes: usize,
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
    /// The reads that were dropped, if those are wanted, with mates together.
    pub(super) dropped: [Vec<u8>; 2],
    pub(super) dropped_format: Option<ReadFormat>,
    blanks: Blanks,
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
    /// Reads that are shorter than every list's k, as are their mates.
    pub reads_too_short: u64,
    /// Secondary and supplementary records, which are not judged but go where their reads do.
    pub repeats: u64,
}

impl Filter {
    /// A filter that leaves mates next to each other.
    pub fn new(set: KmerSet, rule: Rule) -> Self {
        let (simd, max_device_bytes) = (Simd::best(), usize::MAX);
        Self {
            sieves: vec![set.sieve()],
            sets: vec![set],
            rule,
            passing: Passing::default(),
            dropping: None,
            renames: false,
            simd,
            text_bytes: TEXT_BYTES,
            max_device_bytes,
        }
    }

    /// Adds a list, against which reads are judged apart. Its k may differ.
    pub fn or(mut self, set: KmerSet) -> Result<Self> {
        ensure!(
            self.sets.len() < MAX_LISTS,
            UsageError(format!("a filter is limited to {MAX_LISTS} lists"))
        );
        self.sieves.push(set.sieve());
        self.sets.push(set);
        Ok(self)
    }

    /// Whether second mates go to the second of [`Passed::records`].
    pub fn parting_mates(self, parts_mates: bool) -> Self {
        Self { passing: Passing { parts_mates, ..self.passing }, ..self }
    }

    /// Passes reads on in this format, whichever they were stored in.
    pub(super) fn converting(self, format: Option<TextFormat>) -> Self {
        Self { passing: Passing { format, ..self.passing }, ..self }
    }

    /// Passes on the dropped reads too, in this format or their own.
    pub(super) fn with_dropped(self, format: Option<TextFormat>) -> Self {
        Self { dropping: Some(Passing { parts_mates: false, format }), ..self }
    }

    /// Whether the reads that are kept get numbers from 1 in place of their names. Mates share one.
    pub fn renaming(self, renames: bool) -> Self {
        Self { renames, ..self }
    }

    /// Calls `sink` with what is kept of `files`, in order. With [`Pairing::Flagged`], two of them that
    /// hold mates are read together.
    pub fn run(
        self,
        engine: &Engine,
        files: &[InputFile],
        pairing: Pairing,
        mut sink: impl FnMut(&Passed) -> Result<()>,
    ) -> Result<Counts> {
        self.rule.check()?;
        let mates = if let Pairing::Files(mates) = pairing { mates } else { &[] };
        let total = files.iter().chain(mates).map(|file| file.size).sum();
        // A little under a batch of the GPU's, since a cut is made some way past its mark.
        let section_bytes = (self.text_bytes * GPU_SCALE / 16 * 15) as u64;
        let mut sources = Vec::new();
        engine.install(|| {
            for (file, pairing) in samples::read_libraries(files, pairing)? {
                sources.extend(ReadSource::of_files(
                    slice::from_ref(file),
                    pairing,
                    section_bytes,
                )?);
            }
            anyhow::Ok(())
        })?;
        let (job, mut counts) = (Arc::new(Self { simd: engine.simd(), ..self }), Counts::default());
        let mut fragments = 0;
        engine.run(&job, Workload { activity: "filtering", sources, total }, |passed| {
            if let Some(format) = passed.format.as_ref().filter(|_| job.renames) {
                fragments += passed.blanks.fill(format, &mut passed.records, fragments);
            }
            counts += passed.counts;
            sink(passed)
        })?;
        Ok(counts)
    }

    fn cpu_filter(&self, list: usize) -> CpuFilter<'_> {
        CpuFilter::new(&self.sets[list], self.sieves[list].as_ref(), list, self.rule, self.simd)
    }

    /// A shorter read has no window for any list.
    pub(super) fn min_k(&self) -> u8 {
        self.sets.iter().map(KmerSet::k).min().expect("there is a list")
    }

    /// Makes `masks` those of the windows that count for the lists that `fragment` matches. Returns their letters.
    fn mask(
        &self,
        reads: &Reads,
        fragment: &Fragment,
        hits: &[Vec<u32>],
        masks: &mut Masks,
    ) -> u64 {
        let mut word = fragment.words.start;
        masks.iter_mut().for_each(Vec::clear);
        for (read, mask) in
            fragment.reads.clone().zip(&mut *masks).filter(|_| fragment.matches != 0)
        {
            mask.resize(words_for(reads.get(read).letters()), 0);
            for list in each(fragment.matches) {
                let (k, mut letters) = (self.sets[list].k(), 0);
                for (mask, &windows) in mask.iter_mut().zip(&hits[list][word..]) {
                    letters =
                        letters >> 32 | spread(windows.into(), k, |bits, reach| bits << reach);
                    *mask |= letters as u32;
                }
            }
            word += mask.len();
        }
        masks.iter().flatten().map(|bits| u64::from(bits.count_ones())).sum()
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
        batch.reads.refuse_copies()?;
        if let Some((label, name)) = batch.reads.stray_secondary() {
            bail!(
                "{label}: a secondary or supplementary record of {} is not next to its read; \
                 `samtools collate` brings them together, and `samtools view -F 0x900` leaves such records out",
                name.escape_ascii()
            );
        }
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
            let set = DeviceKmerSet::upload(gpu, set, room.min(self.max_device_bytes))?;
            let filters =
                CudaFilter::beside(gpu, set, (0..streams).map(|_| self.cpu_filter(list)))?;
            stages.iter_mut().zip(filters).for_each(|(stage, filter)| stage.0.push(filter));
        }
        Ok(boxed(stages))
    }

    fn finish(&self, batch: &mut Batch, passed: &mut Passed) -> Result<usize> {
        let Batch { reads, fragments, hits_by_list, .. } = batch;
        passed.records.iter_mut().chain(&mut passed.dropped).for_each(Vec::clear);
        passed.blanks.clear();
        reads.label().clone_into(&mut passed.label);
        passed.format = self.passing.format_of(reads);
        passed.dropped_format = self.dropping.and_then(|dropping| dropping.format_of(reads));
        let renamed = passed.format.as_ref().filter(|_| self.renames);
        let (mut counts, mut masks) =
            (Counts { repeats: reads.repeats(), ..Counts::default() }, Masks::default());
        let min_k = self.min_k().into();
        for fragment in fragments {
            let is_kept = self.rule.keeps(fragment.matches != 0);
            counts.add(reads, fragment, is_kept, min_k);
            if self.rule.mask {
                counts.bases_masked += self.mask(reads, fragment, hits_by_list, &mut masks);
            }
            if is_kept {
                let blanks = renamed.map(|format| (format, &mut passed.blanks));
                self.passing.append(reads, fragment, &masks, &mut passed.records, blanks)?;
            } else {
                // A read without a mate is an error under -O, whether it is kept or not.
                self.passing.sides(reads, fragment)?;
                if let Some(dropping) = self.dropping {
                    dropping.append(reads, fragment, &masks, &mut passed.dropped, None)?;
                }
            }
        }
        passed.counts = counts;
        Ok(passed.records.iter().chain(&passed.dropped).map(Vec::len).sum())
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

impl Counts {
    #[inline(always)]
    fn add(&mut self, reads: &Reads, fragment: &Fragment, is_kept: bool, min_k: usize) {
        let lengths = fragment.reads.clone().map(|read| reads.get(read).letters().len());
        let (bases, longest) =
            lengths.fold((0, 0), |(bases, longest), own| (bases + own as u64, own.max(longest)));
        let count = fragment.reads.len() as u64;
        each(fragment.matches).for_each(|list| self.reads_matching[list] += count);
        self.pairs += count - 1;
        self.reads += count;
        self.bases += bases;
        self.reads_too_short += if longest < min_k { count } else { 0 };
        if is_kept {
            self.reads_kept += count;
            self.bases_kept += bases;
        }
    }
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
        self.reads_too_short += other.reads_too_short;
        self.repeats += other.repeats;
    }
}
