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
use crate::io::records::reads::ReadFormat;
use crate::io::records::reads::cuda::{DeviceReads, Gatherer};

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

/// The last gives the reads back.
type Batch = (Passed, Option<Box<DeviceReads>>);

/// Calls `sink` with what is kept of `reads`, whose files have so many `bytes`, as far as the device
/// gets. Then it gives them back.
pub fn run(
    filter: &Arc<Filter>,
    engine: &Engine,
    reads: Box<DeviceReads>,
    bytes: Option<u64>,
    mut sink: impl FnMut(&mut Passed) -> Result<()>,
) -> Result<Box<DeviceReads>> {
    let source = engine.pool()?.enter(|| engine.timed_setup(|| Source::new(filter, reads.gpu())));
    let mut reads = Some(reads);
    if let Some(source) = unless_out_of_memory(source)?.flatten() {
        let sources = vec![Source { reads: reads.take(), ..source }];
        let workload = Workload { activity: "filtering", sources, total: bytes };
        engine.without_gpu().run(
            &Arc::new(DeviceJob(Arc::clone(filter))),
            workload,
            |(passed, left)| {
                reads = left.take();
                sink(passed)
            },
        )?;
    }
    Ok(reads.expect("the last batch has given them back"))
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
            self.gatherer.records(&mut self.stream, fragments, &self.judge.matches, matches)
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

    fn read(&self, source: &mut Source, (passed, left): &mut Batch) -> Result<Filled> {
        let mut reads = source.reads.take().expect("the last batch is still to come");
        passed.start(reads.label());
        let more = unless_out_of_memory(source.filter(&self.0, &mut reads, passed))? == Some(true);
        let work = reads.take_progress();
        *if more { &mut source.reads } else { left } = Some(reads);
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
