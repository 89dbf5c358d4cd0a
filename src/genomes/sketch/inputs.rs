//! The way in: files of sequences or of sketches, turned into a stream of sketches.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::mem;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::assemble::Assembler;
use super::collect::Method;
use super::format::{Carrying, SketchReader};
use super::job::{SketchJob, Source};
use super::min_count::Counting;
use super::offload::{Offload, is_small_gzip_fasta, lanes_pay};
use super::only::Only;
use super::part::{Content, Entry, Part};
use super::pending::Pending;
use super::read_set::{ReadFile, ReadSet};
use super::samples::{Kind, Samples};
use super::{Basis, Grouping, MinCount, Per, Report, Settings, Sketch};
use crate::UsageError;
use crate::engine::pipeline::{Engine, Workload};
use crate::io::records::sequence::sections;
use crate::io::samples::names;
use crate::io::samples::paths::{self, InputFile};

/// Enough that a launch costs little beside its batch, and that the CPU's floor gets high.
const BATCH_LETTERS: usize = 1 << 24;
/// With this many sources for each thread, small jobs still keep every thread busy to the end.
const SOURCES_PER_THREAD: u64 = 4;

/// What a fast core sketches of FASTA in a second, and of gzip FASTA that the GPU could inflate.
const BYTES_PER_CORE_SECOND: f64 = 2.5e9;
const GZIP_BYTES_PER_CORE_SECOND: f64 = 0.3e9;

/// The files of one side of a command, and how they are divided into samples.
pub struct Inputs {
    files: Vec<InputFile>,
    samples: Samples,
    grouping: Grouping,
    batch_letters: usize,
    carrying: Carrying,
    only: Option<Only>,
    /// The files that had to be looked into early, by their numbers.
    opened: HashMap<usize, Content>,
}

impl Inputs {
    /// Names the samples. Only files whose names suggest that they belong together are looked into.
    pub fn new(mut files: Vec<InputFile>, grouping: Grouping) -> Result<Self> {
        let samples = Samples::new(&mut files, &grouping)?;
        let (carrying, only, opened) = Default::default();
        Ok(Self { files, samples, grouping, batch_letters: BATCH_LETTERS, carrying, only, opened })
    }

    /// Gives bare sketches: none carries its sequence, not even a stored one that did.
    pub fn bare(mut self) -> Self {
        self.carrying.keeps_sequence = false;
        self
    }

    /// Gives only the sketches that this file names: a list of names, or a table of `ddl-search`.
    pub fn only(self, names: &Path) -> Result<Self> {
        Ok(Self { only: Some(Only::read(names)?), ..self.lazy() })
    }

    /// Leaves the sequence of stored sketches in their files, unread until it is needed.
    pub(crate) fn lazy(mut self) -> Self {
        self.carrying.is_lazy = true;
        self
    }

    pub(super) fn kinds(&self) -> &[Kind] {
        &self.samples.kinds
    }

    #[cfg(test)]
    pub(super) fn with_batch_letters(self, batch_letters: usize) -> Self {
        Self { batch_letters, ..self }
    }

    /// How the files are divided into samples.
    pub(crate) fn grouping(&self) -> &Grouping {
        &self.grouping
    }

    /// The label of a file that holds reads, and that of one which does not.
    ///
    /// Past the first of those, of which there may be a million, files go by their names. So do pipes
    /// but for a first one, since their writer may be waiting for that to be read.
    pub(crate) fn reads_and_other(&mut self) -> Result<[Option<String>; 2]> {
        let are_reads = |content: &Content, path: &Path| match content {
            Content::Sequences(input) if input.head().is_empty() => !names::is_named_fasta(path),
            _ => content.holds_reads(),
        };
        match &self.files[..] {
            [] => {}
            // The writer of two mates opens both before it writes to either.
            [first @ InputFile { size: None, .. }, InputFile { size: None, .. }, ..]
                if names::has_sequence_suffix(&first.path) => {}
            _ => _ = self.open(0)?,
        }
        let (mut reads, mut other) = (None, None);
        for (index, file @ InputFile { path, .. }) in self.files.iter().enumerate() {
            let holds_reads = match self.opened.get(&index) {
                Some(content) => are_reads(content, path),
                None if other.is_some() => {
                    names::has_sequence_suffix(path) && !names::is_named_fasta(path)
                }
                None if file.size.is_none() => !names::is_named_fasta(path),
                None => are_reads(&Content::open(file)?, path),
            };
            if holds_reads { &mut reads } else { &mut other }.get_or_insert(path);
        }
        Ok([reads, other].map(|path| path.map(|path| paths::label(path))))
    }

    /// What messages call the first file.
    pub(crate) fn label(&self) -> String {
        self.files.first().map_or("the input".into(), |file| paths::label(&file.path))
    }

    /// The size of the files that are named as sketches.
    pub(crate) fn stored_bytes(&self) -> u64 {
        let stored = self.files.iter().filter(|file| names::has_sketch_suffix(&file.path));
        stored.filter_map(|file| file.size).sum()
    }

    /// The number of samples, if the files' names promise about a sketch for each.
    pub(crate) fn known_samples(&self) -> Option<usize> {
        let are_known = self.grouping.per != Per::Record && self.first_unknown().is_none();
        are_known.then_some(self.samples.kinds.len())
    }

    /// The bytes before each sample, and then those of all. A pipe counts as one.
    pub(crate) fn sample_starts(&self) -> Vec<u64> {
        let (mut starts, mut bytes) = (vec![0], 0);
        for (index, file) in self.files.iter().enumerate() {
            bytes += file.size.unwrap_or(1);
            starts.extend(self.samples.ends_sample(index).then_some(bytes));
        }
        starts
    }

    /// Leaves out all other samples. These keep their names.
    pub(crate) fn keep_samples(&mut self, samples: Range<usize>) {
        let files = self.samples.keep(samples);
        let opened = self.opened.drain().filter(|(file, _)| files.contains(file));
        self.opened = opened.map(|(file, content)| (file - files.start, content)).collect();
        self.files = self.files[files].into();
    }

    /// If the first file that is not named like sequences holds sketches: its label and settings.
    pub fn stored_settings(&mut self) -> Result<Option<(String, Settings)>> {
        Ok(match self.first_unknown().map(|file| self.open(file)).transpose()? {
            Some(Content::Sketches(reader)) => {
                Some((reader.label().into(), reader.settings().clone()))
            }
            _ => None,
        })
    }

    /// Fails if that same file has no bytes, as when the command before it in a pipe has failed,
    /// and no name was given to say that it is a query.
    pub(crate) fn refuse_void(&mut self) -> Result<()> {
        let Some(file) = self.first_unknown() else { return Ok(()) };
        let is_named = self.grouping.name.is_some() || self.files[file].name.is_some();
        let Content::Sequences(input) = self.open(file)? else { return Ok(()) };
        ensure!(
            is_named || !input.head().is_empty(),
            "{} is empty, where queries were expected; if it is a sample with no reads, give it a --name",
            input.label()
        );
        Ok(())
    }

    /// Calls `sink` with each sample's sketch, in input order. Stored sketches have to fit `basis`.
    pub fn sketch(
        self,
        engine: &Engine,
        basis: &Basis,
        mut sink: impl FnMut(Sketch) -> Result<()>,
    ) -> Result<Report> {
        basis.check()?;
        let min_count = match self.grouping {
            // One read has no depth.
            Grouping { per: Per::Record, min_count: MinCount::Auto, .. } => MinCount::ONE,
            Grouping { min_count, .. } => min_count,
        };
        let counting = Counting::new(min_count, basis.settings());
        self.gather(engine, basis, counting, |mut sketch, counted, report| {
            counted.iter().try_for_each(|counted| counted.complete(&mut sketch))?;
            report.note(&sketch, counted.as_ref());
            sink(sketch)
        })
    }

    /// Calls `sink` for each sample, in input order: with the outcome of the sequence that `method`
    /// collected, if there was any, and a sketch that has the census of all and the rest's registers.
    pub(crate) fn gather<M: Method>(
        mut self,
        engine: &Engine,
        basis: &Basis,
        method: M,
        sink: impl FnMut(Sketch, Option<M::Outcome>, &mut Report) -> Result<()>,
    ) -> Result<Report> {
        let may_use_lanes = lanes_pay(self.carrying.keeps_sequence, engine.threads());
        engine.expect(self.genome_core_seconds(may_use_lanes));
        InputFile::offer_all(self.files.iter_mut(), engine, 0);
        let mut workload = engine.install(|| self.workload(engine, &method))?;
        let lookup = engine.install(|| Ok(basis.settings().lookup()))?;
        let job = Arc::new_cyclic(|job| SketchJob {
            offload: Offload::new(job.clone()),
            method,
            files: self.files,
            samples: self.samples,
            basis: basis.clone(),
            lookup,
            simd: engine.simd(),
            batch_letters: self.batch_letters,
            carrying: self.carrying,
            may_use_lanes,
        });
        let mut assembler = Assembler::new(&job.samples, basis, &self.grouping, self.only, sink);
        if let Some(mut reader) = lone_sketch_file(&mut workload) {
            reader.set_carrying(job.carrying);
            job.method.admit_sketches(reader.label())?;
            assembler.add(Entry::Stored(reader))?;
            assembler.add(Entry::EndOfFile)?;
            return Ok(assembler.into_report());
        }
        let outcome = engine.run(&job, workload, |entries| {
            entries.drain(..).try_for_each(|entry| assembler.add(entry))
        });
        let (inflated_on_gpu, mut report) = (job.offload.close(), assembler.into_report());
        report.inflated_on_gpu = inflated_on_gpu;
        outcome.map(|()| report)
    }

    /// Each sample's files, to be read as whole reads and not sketched.
    pub(crate) fn into_read_sets(mut self) -> Result<(Vec<ReadSet>, Report)> {
        let (mut sets, mut files) = (Vec::new(), Vec::new());
        for (index, file) in self.files.into_iter().enumerate() {
            let (content, check) = (self.opened.remove(&index), self.samples.checks[index].take());
            files.push(ReadFile { file, content, check });
            if self.samples.ends_sample(index) {
                let name = self.grouping.name.as_deref().or(self.samples.kind_of(index).name());
                let whole = || {
                    UsageError("--screen and --profile take whole samples, not --per record".into())
                };
                let name = names::printable(name.ok_or_else(whole)?).into();
                sets.push(ReadSet { name, are_reads: false, files: mem::take(&mut files) });
            }
        }
        Ok((sets, Report::of_samples(&self.samples)))
    }

    /// The least time for the files that are named as FASTA. Reads gain too little to be counted.
    fn genome_core_seconds(&self, may_use_lanes: bool) -> f64 {
        let rate = |file: &InputFile| match may_use_lanes && is_small_gzip_fasta(file) {
            true => GZIP_BYTES_PER_CORE_SECOND,
            false => BYTES_PER_CORE_SECOND,
        };
        let seconds = |file: &InputFile| file.size.unwrap_or(0) as f64 / rate(file);
        self.files.iter().filter(|file| names::is_named_fasta(&file.path)).map(seconds).sum()
    }

    /// The first file whose name does not say that it holds sequences.
    fn first_unknown(&self) -> Option<usize> {
        self.files.iter().position(|file| !names::has_sequence_suffix(&file.path))
    }

    fn open(&mut self, file: usize) -> Result<&Content> {
        Ok(match self.opened.entry(file) {
            Occupied(entry) => entry.into_mut(),
            Vacant(entry) => entry.insert(Content::open(&self.files[file])?),
        })
    }

    /// Cuts large files and gathers small ones, so that a source is about one batch.
    fn workload<M: Method>(&mut self, engine: &Engine, method: &M) -> Result<Workload<Source<M>>> {
        let total: Option<u64> = self.files.iter().map(|file| file.size).sum();
        // A little under a batch, since a cut is made some way past its mark.
        let section_bytes = self.batch_letters as u64 / 16 * 15;
        let fair_share =
            total.unwrap_or(u64::MAX) / (SOURCES_PER_THREAD * engine.threads().get() as u64);
        let source_bytes = fair_share.min(self.batch_letters as u64);

        // The sections of a file could not share the collector of a record.
        let may_cut = self.grouping.per != Per::Record || !method.collects(true);

        let mut sources: Vec<Source<M>> = Vec::new();
        let (mut room, mut sample) = (0, Pending::new());
        for (index, file) in self.files.iter().enumerate() {
            let cut = match file.size {
                Some(size) if may_cut && size > 2 * section_bytes => {
                    sections(&file.path, size, section_bytes)?
                }
                _ => None,
            };
            let is_of_reads = cut.is_some() && Content::open(file)?.holds_reads();
            let sections: Vec<_> =
                cut.map_or(vec![None], |cut| cut.into_iter().map(Some).collect());
            // A pipe gets a source of its own, so that one writer can feed several.
            let bytes = file.size.unwrap_or(u64::MAX);
            let last = sections.len() - 1;
            for (number, section) in sections.into_iter().enumerate() {
                if bytes >= room {
                    sources.push(Source::new());
                    room = source_bytes;
                }
                room = room.saturating_sub(bytes);
                let content = self.opened.remove(&index);
                let (ends_file, sample) = (number == last, Arc::clone(&sample));
                let part = Part { file: index, section, is_of_reads, ends_file, content, sample };
                sources.last_mut().expect("one was pushed").parts.push_back(part);
            }
            if self.samples.ends_sample(index) {
                sample = Pending::new();
            }
        }
        Ok(Workload { activity: M::ACTIVITY, sources, total })
    }
}

/// One file of sketches has nothing to compute, and is read without starting threads or streams.
fn lone_sketch_file<M: Method>(workload: &mut Workload<Source<M>>) -> Option<Box<SketchReader>> {
    let [source] = &mut workload.sources[..] else { return None };
    let [part] = source.parts.make_contiguous() else { return None };
    match part.content.take_if(|content| matches!(content, Content::Sketches(_)))? {
        Content::Sketches(reader) => Some(reader),
        Content::Sequences(_) => None,
    }
}
