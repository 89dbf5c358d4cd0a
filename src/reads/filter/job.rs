//! Filtering as a job for the pipeline: from files to batches, and from verdicts to records.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;

use super::Rule;
use super::batch::{Batch, EachList, Fragment, words_for};
use super::counts::{Counts, MAX_LISTS, each};
use super::cpu::CpuFilter;
use super::cuda::CudaFilter;
use super::passed::Passed;
use super::passing::{Masks, Passing};
use crate::UsageError;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Filled, Job, boxed};
use crate::engine::simd::Simd;
use crate::io::records::reads::{ReadSource, Reads, TextFormat};
use crate::reads::blacklist::set::LazySieve;
use crate::reads::blacklist::{DeviceKmerSet, KmerSet};
use crate::sequence::windows::spread;

/// A batch of this much text stays in a core's own cache from its reading to its copying out.
const TEXT_BYTES: usize = 512 << 10;
/// The GPU takes this many times more, so that a launch costs little beside its batch.
pub const GPU_SCALE: usize = 8;
/// Left free on the device for the batches.
const SPARE_DEVICE_BYTES: usize = 256 << 20;

/// Lists, and what to do with the reads that match any of them.
pub struct Filter {
    pub(super) sets: Vec<KmerSet>,
    /// One for each set.
    pub(super) sieves: Vec<LazySieve>,
    uploaded: Mutex<Vec<(Gpu, Vec<Arc<DeviceKmerSet>>)>>,
    pub(super) rule: Rule,
    pub(super) passing: Passing,
    /// How dropped reads are written, if they are wanted.
    pub(super) dropping: Option<Passing>,
    pub(super) renames: bool,
    /// Whether the sink takes records that are on the GPU.
    pub(super) leaves_text_on_device: bool,
    pub(super) simd: Simd,
    pub(super) text_bytes: usize,
    pub(super) max_device_bytes: usize,
}

impl Filter {
    /// A filter that leaves mates next to each other.
    pub fn new(set: KmerSet, rule: Rule) -> Self {
        let (simd, max_device_bytes) = (Simd::best(), usize::MAX);
        Self {
            sieves: vec![LazySieve::for_kmers(set.identity().kmers)],
            sets: vec![set],
            uploaded: Mutex::default(),
            rule,
            passing: Passing::default(),
            dropping: None,
            renames: false,
            leaves_text_on_device: false,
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
        self.sieves.push(LazySieve::for_kmers(set.identity().kmers));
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

    /// Whether the device can do all for a library of FASTQ with this many `files`.
    pub(super) fn suits_device(&self, files: usize) -> bool {
        let converts = |passing: Passing| passing.format == Some(TextFormat::Fasta);
        let is_unchanged = !(self.rule.mask
            || self.renames
            || self.dropping.into_iter().chain([self.passing]).any(converts));
        is_unchanged && (files == 2 || !self.passing.parts_mates)
    }

    /// The lists on `gpu`, as far as they fit. They are uploaded once.
    pub(super) fn device_sets(&self, gpu: &Gpu) -> Result<Vec<Arc<DeviceKmerSet>>> {
        if let Some((_, sets)) = self.uploaded.lock().iter().find(|(own, _)| own == gpu) {
            return Ok(sets.clone());
        }
        let upload = |set| {
            let room = gpu.free_bytes()?.saturating_sub(SPARE_DEVICE_BYTES);
            DeviceKmerSet::upload(gpu, set, room.min(self.max_device_bytes)).map(Arc::new)
        };
        let sets = self.sets.iter().map(upload).collect::<Result<Vec<_>>>()?;
        self.uploaded.lock().push((gpu.clone(), sets.clone()));
        Ok(sets)
    }

    fn cpu_filter(&self, list: usize) -> CpuFilter<'_> {
        CpuFilter::new(&self.sets[list], &self.sieves[list], list, self.rule, self.simd)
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
        let progress = source.read_unchecked(&mut batch.reads, batch.text_bytes)?;
        Ok(Filled { work: progress.stored_bytes, more: progress.more })
    }

    fn prepare(&self, batch: &mut Batch) -> Result<()> {
        batch.reads.check_mates()?;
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
        for (list, set) in self.device_sets(gpu)?.into_iter().enumerate() {
            let filters =
                CudaFilter::beside(gpu, set, (0..streams).map(|_| self.cpu_filter(list)))?;
            stages.iter_mut().zip(filters).for_each(|(stage, filter)| stage.0.push(filter));
        }
        Ok(boxed(stages))
    }

    fn finish(&self, batch: &mut Batch, passed: &mut Passed) -> Result<usize> {
        let Batch { reads, fragments, hits_by_list, .. } = batch;
        passed.start(reads.label());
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
        Ok(passed.bytes())
    }
}
