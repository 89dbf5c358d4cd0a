//! Filtering as a job for the pipeline: from files to batches, and from verdicts to records.

use std::iter;
use std::num::NonZero;
use std::ops::{AddAssign, Range};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Rule;
use super::batch::{Batch, EachList, words_for};
use super::cpu::CpuFilter;
use super::cuda::CudaFilter;
use super::numbers::{self, Blank};
use super::passing::Passing;
use crate::UsageError;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Workload, boxed};
use crate::engine::simd::Simd;
use crate::io::records::reads::{Pairing, ReadFormat, ReadSource, TextFormat};
use crate::io::samples::paths::InputFile;
use crate::io::samples::{self, Joining};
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
    rule: Rule,
    passing: Passing,
    /// That of the reads which are dropped, if those are wanted.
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
    blanks: [Vec<Blank>; 2],
    fragments: u64,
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
    /// Reads that had no window for any list, and nor had their mates.
    pub reads_too_short: u64,
    /// Secondary and supplementary records, which are not judged but go where their reads do.
    pub repeats: u64,
}

impl Filter {
    /// A filter that leaves mates next to each other.
    pub fn new(set: KmerSet, rule: Rule) -> Self {
        let (simd, max_device_bytes) = (Simd::best(), usize::MAX);
        Self {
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
        let sources = engine.install(|| match pairing {
            Pairing::Flagged => with_mates_found(files, section_bytes),
            _ => ReadSource::of_files(files, pairing, section_bytes),
        })?;
        let (job, mut counts) = (Arc::new(Self { simd: engine.simd(), ..self }), Counts::default());
        let mut fragments = 0;
        engine.run(&job, Workload { activity: "filtering", sources, total }, |passed| {
            if let Some(format) = passed.format.as_ref().filter(|_| job.renames) {
                for (records, blanks) in passed.records.iter_mut().zip(&passed.blanks) {
                    numbers::fill(format, records, blanks, fragments);
                }
            }
            fragments += passed.fragments;
            counts += passed.counts;
            sink(passed)
        })?;
        Ok(counts)
    }

    fn cpu_filter(&self, list: usize) -> CpuFilter<'_> {
        CpuFilter::new(&self.sets[list], list, self.rule, self.simd)
    }

    /// Makes `mask` a bit for each letter of the read at `words` that lies in a window of one of these `lists`.
    fn mask(&self, hits: &[Vec<u32>], lists: u32, words: Range<usize>, mask: &mut Vec<u32>) {
        mask.resize(words.len(), 0);
        for list in each(lists) {
            let (k, mut letters) = (self.sets[list].k(), 0);
            for (&windows, mask) in hits[list][words.clone()].iter().zip(&mut *mask) {
                letters = letters >> 32 | spread(windows.into(), k, |bits, reach| bits << reach);
                *mask |= letters as u32;
            }
        }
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
        ensure!(
            !batch.reads.begins_with_copies(),
            "{} and the file of its mates begin with the same record, so one is a copy of the other",
            batch.reads.label()
        );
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
        let Passed {
            records,
            label,
            format,
            dropped,
            dropped_format,
            blanks,
            fragments: kept,
            counts,
        } = passed;
        records.iter_mut().chain(&mut *dropped).for_each(Vec::clear);
        blanks.iter_mut().for_each(Vec::clear);
        reads.label().clone_into(label);
        (*format, *dropped_format) =
            (self.passing.format_of(reads), self.dropping.and_then(|own| own.format_of(reads)));
        (*kept, *counts) = (0, Counts { repeats: reads.repeats(), ..Counts::default() });
        let shortest_k = self.sets.iter().map(|set| usize::from(set.k())).min().unwrap_or(0);
        let mut masks = [Vec::new(), Vec::new()];
        for fragment in fragments {
            let (count, mut bases, mut longest, mut word) =
                (fragment.reads.len() as u64, 0, 0, fragment.words.start);
            for (index, mask) in fragment.reads.clone().zip(&mut masks) {
                let letters = reads.get(index).letters();
                (bases, longest) = (bases + letters.len() as u64, letters.len().max(longest));
                mask.clear();
                if self.rule.mask && fragment.matches != 0 {
                    self.mask(
                        hits_by_list,
                        fragment.matches,
                        word..word + words_for(letters),
                        mask,
                    );
                    counts.bases_masked +=
                        mask.iter().map(|bits| u64::from(bits.count_ones())).sum::<u64>();
                    word += mask.len();
                }
            }
            each(fragment.matches).for_each(|list| counts.reads_matching[list] += count);
            counts.pairs += count - 1;
            counts.reads += count;
            counts.bases += bases;
            counts.reads_too_short += if longest < shortest_k { count } else { 0 };
            if self.rule.keeps(fragment.matches != 0) {
                self.passing.append(
                    reads,
                    fragment,
                    &masks,
                    records,
                    #[inline(always)]
                    |output, side, mate, start| {
                        if let Some(format) = format.as_ref().filter(|_| self.renames) {
                            let is_second =
                                (mate == 1) != reads.get(fragment.reads.start).is_flagged_second();
                            let suffix: &[u8] = if count == 1 {
                                b""
                            } else {
                                [b"/1", b"/2"][usize::from(is_second)]
                            };
                            blanks[side].push(Blank {
                                at: numbers::cut_name(format, output, start, suffix),
                                fragment: *kept,
                            });
                        }
                    },
                )?;
                *kept += 1;
                counts.reads_kept += count;
                counts.bases_kept += bases;
            } else {
                self.passing.sides(reads, fragment)?;
                self.dropping.map_or(Ok(()), |own| {
                    own.append(reads, fragment, &masks, dropped, |_, _, _, _| {})
                })?;
            }
        }
        Ok(records.iter().chain(&*dropped).map(Vec::len).sum())
    }
}

/// The sources of `files`, of which two that hold mates make one.
fn with_mates_found(files: &[InputFile], section_bytes: u64) -> Result<Vec<ReadSource>> {
    let in_doubt = "give the second with -2 if they are mates, and --single if not";
    let mut sources = Vec::new();
    for library in samples::libraries(files, Joining::Found(in_doubt))? {
        let one = |file: usize| &files[file..=file];
        let pairing = library.second.map_or(Pairing::Flagged, |second| Pairing::Files(one(second)));
        sources.extend(ReadSource::of_files(one(library.first), pairing, section_bytes)?);
        for &barcodes in &library.barcodes {
            sources.extend(ReadSource::of_files(one(barcodes), Pairing::Single, section_bytes)?);
        }
    }
    Ok(sources)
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
        self.reads_too_short += other.reads_too_short;
        self.repeats += other.repeats;
    }
}
