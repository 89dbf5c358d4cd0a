//! Filtering a library of gzipped FASTQ that never leaves the GPU as text.
//!
//! Such a batch is whole once it has been read, so the pipeline only keeps the order, and lets the
//! next be read while the last is written.

use std::mem;
use std::sync::Arc;

use anyhow::Result;

use super::job::Filter;
use super::judge::Judge;
use super::passed::Passed;
use crate::engine::gpu::{Downloader, Gpu, Memory, Stream, unless_out_of_memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload};
use crate::io::records::reads::cuda::{DeviceReads, Gatherer, Opened};
use crate::io::records::reads::{Pairing, ReadFormat, ReadSource};
use crate::io::samples::paths::InputFile;

/// The text of each file in a batch that goes to the host. The reader of two named pipes can be this
/// far ahead in one.
const DOWNLOADED_BYTES: usize = 16 << 20;

struct DeviceJob(Arc<Filter>);

struct Source {
    /// Gone after the last batch.
    reads: Option<Box<DeviceReads>>,
    stream: Stream,
    judge: Judge,
    gatherer: Gatherer,
    /// Unless the records stay on the device.
    downloader: Option<Downloader>,
}

/// The last has what is left for the host, if anything is.
type Batch = (Passed, Option<ReadSource>);

/// Calls `sink` with what is kept of a library, as far as the device gets. Returns the rest.
pub fn run(
    filter: &Arc<Filter>,
    engine: &Engine,
    gpu: &Gpu,
    (file, pairing): (&InputFile, Pairing),
    mut sink: impl FnMut(&mut Passed) -> Result<()>,
) -> Result<Option<ReadSource>> {
    let reads = match engine.install(|| DeviceReads::open(gpu, file, pairing))? {
        Opened::Device(reads) => reads,
        Opened::Host(source) => return Ok(Some(source)),
    };
    let source = engine.pool()?.enter(|| engine.timed_setup(|| Source::new(filter, gpu)));
    let Some(mut source) = unless_out_of_memory(source)?.flatten() else {
        return reads.into_source().map(Some);
    };
    source.reads = Some(reads);
    let total = pairing.files_with(file).map(|file| file.size).sum();
    let (workload, mut rest) =
        (Workload { activity: "filtering", sources: vec![source], total }, None);
    let job = Arc::new(DeviceJob(Arc::clone(filter)));
    engine.without_gpu().run(&job, workload, |(passed, left)| {
        rest = left.take();
        sink(passed)
    })?;
    Ok(rest)
}

impl Source {
    /// There is none unless the device holds all of each list.
    fn new(filter: &Filter, gpu: &Gpu) -> Result<Option<Self>> {
        let (sets, stream) = (filter.device_sets(gpu)?, Stream::new(gpu)?);
        if !sets.iter().all(|set| set.is_whole()) {
            return Ok(None);
        }
        Ok(Some(Self {
            reads: None,
            judge: Judge::new(gpu, &stream, &filter.sets, sets, filter.rule)?,
            gatherer: Gatherer::new(gpu, &stream)?,
            downloader: (!filter.leaves_text_on_device)
                .then(|| Downloader::new(gpu))
                .transpose()?,
            stream,
        }))
    }

    /// Fills `passed` with the next of `reads`. Returns false if the device has none.
    fn filter(
        &mut self,
        filter: &Filter,
        reads: &mut DeviceReads,
        passed: &mut Passed,
    ) -> Result<bool> {
        let bytes = if self.downloader.is_some() { DOWNLOADED_BYTES } else { usize::MAX };
        let Some(fragments) = reads.next_fragments(bytes)? else { return Ok(false) };
        let counts = self.judge.judge(&mut self.stream, fragments)?;
        let mut gather = |fragments, is_kept: bool| {
            let matches = filter.rule.keeps(true) == is_kept;
            self.gatherer.gather(&mut self.stream, fragments, &self.judge.matches, matches)
        };
        let kept = match filter.passing.parts_mates {
            true => [0, 1].map(|mate| gather(fragments.of_mate(mate), true)).into(),
            false => vec![gather(fragments, true)],
        };
        let kept = kept.into_iter().collect::<Result<_>>()?;
        let dropped = filter.dropping.map(|_| gather(fragments, false)).transpose()?;
        reads.take(fragments);
        (passed.records_on_device, passed.dropped_on_device) = (kept, Vec::from_iter(dropped));
        (passed.counts, passed.format) = (counts, Some(ReadFormat::Fastq));
        passed.dropped_format = filter.dropping.and(Some(ReadFormat::Fastq));
        if let Some(downloader) = &mut self.downloader {
            passed.download(downloader)?;
        }
        Ok(true)
    }
}

impl Job for DeviceJob {
    type Source = Source;
    type Batch = Batch;
    type Output = Batch;

    const READS_ON_GPU: bool = true;

    fn new_batch(&self, _: Memory) -> Result<Batch> {
        Ok(Batch::default())
    }

    fn read(&self, source: &mut Source, (passed, rest): &mut Batch) -> Result<Filled> {
        let mut reads = source.reads.take().expect("the last batch is still to come");
        passed.start(reads.label());
        let more = unless_out_of_memory(source.filter(&self.0, &mut reads, passed))? == Some(true);
        let work = reads.take_progress();
        if more {
            source.reads = Some(reads);
        } else if !reads.has_ended() {
            *rest = Some(reads.into_source()?);
        }
        Ok(Filled { work, more })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(Nothing)
    }

    fn finish(&self, batch: &mut Batch, output: &mut Batch) -> Result<usize> {
        mem::swap(batch, output);
        Ok(output.0.bytes())
    }
}

struct Nothing;

impl Stage<Batch> for Nothing {
    fn process(&mut self, _: &mut Batch) -> Result<()> {
        Ok(())
    }
}
