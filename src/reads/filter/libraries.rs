//! Takes the libraries of a run in order, each on the device or through the host.

use std::sync::Arc;
use std::{mem, slice};

use anyhow::Result;

use super::counts::Counts;
use super::job::{Filter, GPU_SCALE};
use super::on_device;
use super::passed::Passed;
use crate::engine::pipeline::{Engine, Job, Workload};
use crate::io::compression::cuda::Handover;
use crate::io::records::reads::{Pairing, ReadSource};
use crate::io::samples;
use crate::io::samples::paths::InputFile;

/// What a core takes to inflate, filter and deflate a byte of gzip.
pub const SECONDS_PER_GZIP_BYTE: f64 = 25e-9;

impl Filter {
    /// Calls `sink` with what is kept of `files`, in order. With [`Pairing::Flagged`], two of them that
    /// hold mates are read together.
    pub fn run(
        self,
        engine: &Engine,
        files: &[InputFile],
        pairing: Pairing,
        sink: impl FnMut(&Passed) -> Result<()>,
    ) -> Result<Counts> {
        let handover = Handover::new(engine, self.upload_bytes());
        self.run_with(engine, handover, files, pairing, sink)
    }

    /// The same, with any terms on which the GPU inflates.
    pub(super) fn run_with(
        mut self,
        engine: &Engine,
        handover: Option<Handover>,
        files: &[InputFile],
        pairing: Pairing,
        mut sink: impl FnMut(&Passed) -> Result<()>,
    ) -> Result<Counts> {
        self.rule.check()?;
        self.simd = engine.simd();
        let (mut files, mut mates) = (files.to_vec(), pairing.mate_files().to_vec());
        let offers = files.iter_mut().chain(&mut mates).map(|file| file.offer(handover.as_ref()));
        let core_seconds = offers.sum::<u64>() as f64 * SECONDS_PER_GZIP_BYTE;
        engine.expect_after_upload(core_seconds, self.upload_bytes());
        let pairing = if mates.is_empty() { pairing } else { Pairing::Files(&mates) };
        let libraries = engine.install(|| samples::read_libraries(&files, pairing))?;

        let (filter, mut counts, mut fragments) = (Arc::new(self), Counts::default(), 0);
        let mut pass = |passed: &mut Passed| {
            if let Some(format) = passed.format.as_ref().filter(|_| filter.renames) {
                fragments += passed.blanks.fill(format, &mut passed.records, fragments);
            }
            counts += passed.counts;
            sink(passed).map(|()| passed.free_device())
        };
        // A little under a batch of the GPU's, since a cut is made some way past its mark.
        let section_bytes = (filter.text_bytes * GPU_SCALE / 16 * 15) as u64;
        let mut for_host = ForHost::default();
        for &(file, pairing) in &libraries {
            let cut = || ReadSource::of_files(slice::from_ref(file), pairing, section_bytes);
            let (mut sources, files) = (engine.install(cut)?, || pairing.files_with(file));
            let bytes: Option<u64> = files().map(|file| file.size).sum();
            let is_due = || match bytes {
                Some(_) => engine.is_gpu_paid_for() && engine.gpu().is_ok(),
                // The pipes of several libraries may have one writer, and so are read side by side.
                None => libraries.len() == 1,
            };
            if files().all(InputFile::is_offered)
                && filter.suits_device(files().count())
                && is_due()
            {
                let scale = if engine.is_gpu_paid_for() { GPU_SCALE } else { 1 };
                match engine.install(|| sources[0].move_to_device(scale * filter.text_bytes))? {
                    Some(reads) => {
                        for_host.run(engine, &filter, &mut pass)?;
                        let reads = on_device::run(&filter, engine, reads, bytes, &mut pass)?;
                        if !sources[0].take_back(*reads)? {
                            continue;
                        }
                    }
                    // There may be too many files to keep open until their turn.
                    None if bytes.is_some() => sources = engine.install(cut)?,
                    None => {}
                }
            }
            for_host.sources.append(&mut sources);
            for_host.bytes.push(bytes);
        }
        for_host.run(engine, &filter, &mut pass)?;
        Ok(counts)
    }
}

/// Sources that wait to be read side by side.
#[derive(Default)]
struct ForHost {
    sources: Vec<ReadSource>,
    /// The size of each of their libraries.
    bytes: Vec<Option<u64>>,
}

impl ForHost {
    fn run(
        &mut self,
        engine: &Engine,
        filter: &Arc<Filter>,
        sink: impl FnMut(&mut Passed) -> Result<()>,
    ) -> Result<()> {
        let (sources, total) = (mem::take(&mut self.sources), self.bytes.drain(..).sum());
        if sources.is_empty() {
            return Ok(());
        }
        engine.run(filter, Workload { activity: "filtering", sources, total }, sink)
    }
}
