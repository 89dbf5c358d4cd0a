//! Reading samples as a job for the pipeline: from files to tables, and from those to whatever is asked.
//!
//! Every source of a sample and every batch in flight holds a share of it. Whoever returns the last one
//! settles the sample, so its table never waits for its turn in the output.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::batch::Batch;
use super::cuda::CudaSifter;
use super::sample::{Sample, Size};
use super::sighting::Sighting;
use super::table::{MAX_SLOTS, Table};
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload, boxed};
use crate::engine::simd::Simd;
use crate::engine::threads;
use crate::genomes::search::Database;
use crate::genomes::sketch::Settings;
use crate::genomes::sketch::read_set::{Check, ReadSet};
use crate::io::records::likeness::MAX_SHORT_RECORD;
use crate::io::records::mates::ReadNames;
use crate::io::records::reads::{Progress, ReadFormat, ReadSource, Reads};
use crate::io::samples::paths::InputFile;
use crate::sequence::Scanner;
use crate::sequence::cuda::{DevicePacker, PackedReads};

/// A batch of this much text stays in a core's own cache from its reading to its sifting.
const TEXT_BYTES: usize = 512 << 10;
/// The GPU takes this many times more, so that a launch costs little beside its batch.
const GPU_SCALE: usize = 8;
/// References with sequence are looked up by one k-mer in 64, or more: two of a short read.
const SEQUENCE_HALVINGS: u32 = 6;

/// How samples are read.
#[derive(Clone)]
pub struct Reading {
    settings: Settings,
    /// Those with which a table starts.
    pub halvings: u32,
    pub max_slots: usize,
    pub text_bytes: usize,
}

struct ReadingJob<Settle> {
    reading: Reading,
    simd: Simd,
    settle: Settle,
}

struct Pending {
    name: String,
    table: OnceLock<Table>,
    /// How much has been read, and whether any of it is known to be reads.
    so_far: Mutex<(Size, bool)>,
    checks: Vec<Check>,
    /// Those that have not been read to their end. One that fails gives up its share too.
    open_sources: AtomicUsize,
}

struct Source {
    reads: ReadSource,
    /// Has the reads for as long as the GPU takes them.
    packer: Option<DevicePacker>,
    check: Option<Check>,
    sample: Option<Arc<Pending>>,
}

struct JobBatch {
    batch: Batch,
    reads: Reads,
    /// In their place, if the GPU has packed them: their size, and their headers if those are checked.
    packed: Option<Size>,
    headers: Vec<u8>,
    text_bytes: usize,
    sightings: Vec<Sighting>,
    check: Option<Check>,
    sample: Option<Arc<Pending>>,
}

impl Reading {
    /// Keeps enough k-mers for nearly all the registers of the smallest reference.
    pub fn new(database: &Database) -> Self {
        let settings = database.settings().clone();
        let halvings = |reference: usize| {
            let size = Some(database.size(reference)).filter(|&size| size > 0)?;
            let own = (size / (2 * settings.buckets as u64)).max(1).ilog2();
            Some(if database.assembly(reference).is_some() {
                own.min(SEQUENCE_HALVINGS)
            } else {
                own
            })
        };
        let halvings = (0..database.len()).into_par_iter().filter_map(halvings).min();
        let halvings = halvings.unwrap_or(SEQUENCE_HALVINGS).min(u32::BITS);
        Self { settings, halvings, max_slots: MAX_SLOTS, text_bytes: TEXT_BYTES }
    }

    /// Calls `sink` with each sample's name and what `settle` makes of it, in input order.
    pub fn run<T: Send + 'static>(
        self,
        engine: &Engine,
        activity: &'static str,
        mut sets: Vec<ReadSet>,
        settle: impl Fn(&Sample) -> Result<T> + Send + Sync + 'static,
        mut sink: impl FnMut(&str, T) -> Result<()>,
    ) -> Result<()> {
        InputFile::offer_all(sets.iter_mut().flat_map(ReadSet::files_mut), engine, 0);
        let total = sets.iter().map(ReadSet::bytes).sum();
        // A little under a batch of the GPU's, since a cut is made some way past its mark.
        let section_bytes = (self.text_bytes * GPU_SCALE / 16 * 15) as u64;
        let sources_of = |set: ReadSet| {
            let (name, checks) = (set.name.clone(), set.checks());
            let (sources, are_reads) = set.into_sources(section_bytes)?;
            let so_far = Mutex::new((Size::default(), are_reads));
            let sample = Arc::new(Pending {
                name,
                table: OnceLock::new(),
                so_far,
                checks,
                open_sources: sources.len().into(),
            });
            let source = |(reads, check)| Source {
                reads,
                packer: None,
                check,
                sample: Some(Arc::clone(&sample)),
            };
            Ok(Vec::from_iter(sources.into_iter().map(source)))
        };
        let sources: Vec<Result<_>> =
            engine.install(|| Ok(sets.into_par_iter().map(sources_of).collect()))?;
        let sources =
            sources.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let job = Arc::new(ReadingJob { reading: self, simd: engine.simd(), settle });
        engine.run(&job, Workload { activity, sources, total }, |settled| {
            settled.take().map_or(Ok(()), |(name, outcome)| sink(&name, outcome))
        })
    }
}

impl Source {
    /// Has the GPU pack the next reads into `target`, unless they are for the host.
    fn read_on_device(&mut self, target: &mut JobBatch, k: u8) -> Result<Option<Progress>> {
        let JobBatch { batch: Batch { sequence, .. }, packed, headers, text_bytes, .. } = target;
        *packed = None;
        if self.packer.is_none() {
            self.packer = self.reads.move_to_device(*text_bytes)?.map(DevicePacker::new);
        }
        let Some(mut packer) = self.packer.take() else { return Ok(None) };
        sequence.clear();
        headers.clear();
        let own = packer.pack(sequence, k, self.check.as_ref().and(Some(headers)))?;
        sequence.end_piece();
        let size = |PackedReads { records, bases, windows }| Size { records, bases, windows };
        let (stored_bytes, is_packed) = (packer.reads.take_progress(), own.is_some());
        *packed = Some(own.map(size).unwrap_or_default());
        let more = if is_packed {
            self.packer = Some(packer);
            true
        } else {
            self.reads.take_back(*packer.reads)?
        };
        Ok(Some(Progress { stored_bytes, more }))
    }
}

impl<Settle> ReadingJob<Settle> {
    fn table<'a>(&self, sample: &'a Pending) -> &'a Table {
        let Reading { ref settings, halvings, max_slots, .. } = self.reading;
        sample.table.get_or_init(|| Table::new(settings.buckets, halvings, max_slots, self.simd))
    }

    fn complete(&self, Pending { table, so_far, checks, .. }: Pending) -> Result<Sample> {
        checks.iter().try_for_each(|(check, _)| check.finish())?;
        let ((size, are_reads), table) = (so_far.into_inner(), table.into_inner());
        let are_reads = are_reads || size.bases <= MAX_SHORT_RECORD * size.records;
        Ok(Sample::new(
            table.expect("it had a batch"),
            &self.reading.settings,
            size,
            are_reads,
            self.simd,
        ))
    }
}

impl<T: Send, Settle: Fn(&Sample) -> Result<T> + Send + Sync + 'static> Job for ReadingJob<Settle> {
    type Source = Source;
    type Batch = JobBatch;
    type Output = Option<(String, T)>;

    fn new_batch(&self, memory: Memory) -> Result<JobBatch> {
        let text_bytes =
            self.reading.text_bytes * if matches!(memory, Memory::Heap) { 1 } else { GPU_SCALE };
        let batch = Batch::new(text_bytes / 4 * 5, memory, self.simd)?;
        let (reads, packed, headers, sightings) = Default::default();
        Ok(JobBatch {
            batch,
            reads,
            packed,
            headers,
            text_bytes,
            sightings,
            check: None,
            sample: None,
        })
    }

    fn read(&self, source: &mut Source, target: &mut JobBatch) -> Result<Filled> {
        let progress = match source.read_on_device(target, self.reading.settings.k)? {
            Some(progress) => progress,
            None => source.reads.read(&mut target.reads, target.text_bytes)?,
        };
        target.check.clone_from(&source.check);
        target.sample = if progress.more { source.sample.clone() } else { source.sample.take() };
        if let Some(sample) = target.sample.as_ref().filter(|_| !progress.more) {
            sample.open_sources.fetch_sub(1, Relaxed);
        }
        Ok(Filled { work: progress.stored_bytes, more: progress.more })
    }

    fn prepare(&self, target: &mut JobBatch) -> Result<()> {
        let JobBatch { batch, reads, packed, headers, check, sample, .. } = target;
        if let Some((check, is_second)) = check {
            let mut names = ReadNames::default();
            match packed {
                Some(_) => names = ReadNames::of_lines(headers),
                None => reads.iter().for_each(|read| names.add(read.header())),
            }
            check.add(*is_second, names);
        }
        let size = packed.map_or_else(|| batch.pack(reads, self.reading.settings.k), Ok)?;
        let sample = sample.as_ref().expect("it was read");
        batch.limit = self.table(sample).limit();
        let mut so_far = sample.so_far.lock();
        so_far.0 += size;
        so_far.1 |=
            packed.is_some() || reads.format().is_some_and(|format| *format != ReadFormat::Fasta);
        Ok(())
    }

    fn cpu_stage(&self) -> BoxedStage<'_, JobBatch> {
        Box::new(Scanner::new(self.reading.settings.k, self.reading.settings.seed, self.simd))
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, JobBatch>>> {
        CudaSifter::for_streams(gpu, &self.reading.settings, streams).map(boxed)
    }

    fn finish(&self, target: &mut JobBatch, output: &mut Self::Output) -> Result<usize> {
        let JobBatch { batch, sightings, sample, .. } = target;
        let (sample, Settings { k, seed, .. }) =
            (sample.take().expect("it was read"), &self.reading.settings);
        sightings.clear();
        self.simd.specialise(
            #[inline(always)]
            || {
                Sighting::for_each(batch.sequence.words(), &batch.marks, (*k, *seed), |_, own| {
                    sightings.push(own)
                })
            },
        );
        self.table(&sample).add(sightings);
        let settle = |sample: Pending| {
            let name = sample.name.clone();
            let outcome = threads::install(|| (self.settle)(&self.complete(sample)?));
            outcome.map(|outcome| (name, outcome))
        };
        *output = Arc::into_inner(sample)
            .filter(|own| own.open_sources.load(Relaxed) == 0)
            .map(settle)
            .transpose()?;
        Ok(0)
    }
}

impl Stage<JobBatch> for Scanner {
    fn process(&mut self, JobBatch { batch, .. }: &mut JobBatch) -> Result<()> {
        self.mark_up_to(batch.sequence.words(), batch.limit, &mut batch.marks);
        Ok(())
    }
}

impl Stage<JobBatch> for CudaSifter {
    fn process(&mut self, batch: &mut JobBatch) -> Result<()> {
        self.sift(&mut batch.batch)
    }
}
