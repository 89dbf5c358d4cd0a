//! Maps files of reads to SAM or BAM.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::mapper::{LARGE_BATCH_BYTES, Outcomes, Records};
use super::sam::{Sam, SamOptions};
use super::{Format, Mapper};
use crate::Summary;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Workload};
use crate::io::Output;
use crate::io::records::reads::{Pairing, ReadSource, Reads};
use crate::io::samples::paths::InputFile;

/// A plain file is divided so that a source nearly always fits in one large batch.
const SOURCE_BYTES: usize = LARGE_BATCH_BYTES - (64 << 10);
/// Plain FASTQ of short reads on a human chromosome, with every core of a server busy.
const BYTES_PER_CORE_SECOND: f64 = 25e6;

/// Lets `engine` open the GPU while the index is checked, if `files` are large enough for that.
pub fn expect_reads(engine: &Engine, files: &[InputFile]) {
    let bytes: u64 = files.iter().filter_map(|file| file.size).sum();
    engine.expect(bytes as f64 / BYTES_PER_CORE_SECOND);
}

/// Writes a record for each read of `files`, in order. Mates are mapped as single reads.
pub fn reads(
    engine: &Engine,
    mapper: Mapper,
    files: &[InputFile],
    options: &SamOptions,
    output: &mut Output,
) -> Result<Summary> {
    super::check_min_quality(options.min_quality)?;
    ensure!(!files.is_empty(), "there is no input");
    if options.format == Format::Bam {
        output.compress_as_bam(engine.threads())?;
    }
    let sam = Sam::new(&mapper, options)?;
    // Held back, so that input which is no reads at all leaves no output.
    let mut header = sam.header()?;
    let workload = Workload {
        activity: "mapping",
        sources: engine
            .install(|| ReadSource::of_files(files, Pairing::Single, SOURCE_BYTES as u64))?,
        total: files.iter().map(|file| file.size).sum(),
    };
    let (job, mut total) =
        (ReadsJob { mapper, sam, min_quality: options.min_quality }, Outcomes::default());
    engine.run(&Arc::new(job), workload, |(records, outcomes)| {
        total += *outcomes;
        output.write_all(&std::mem::take(&mut header))?;
        Ok(output.write_all(records)?)
    })?;
    Ok(total.summary(["read", "reads"], options.min_quality))
}

struct ReadsJob {
    mapper: Mapper,
    sam: Sam,
    min_quality: u8,
}

impl Job for ReadsJob {
    type Source = ReadSource;
    type Batch = Records<Reads>;
    type Output = (Vec<u8>, Outcomes);

    fn new_batch(&self, memory: Memory) -> Result<Self::Batch> {
        Ok(self.mapper.new_batch(memory))
    }

    fn read(
        &self,
        source: &mut ReadSource,
        Records { records, bytes, .. }: &mut Self::Batch,
    ) -> Result<Filled> {
        let progress = source.read(records, *bytes)?;
        Ok(Filled { work: progress.stored_bytes, more: progress.more })
    }

    fn prepare(&self, Records { records, batch, .. }: &mut Self::Batch) -> Result<()> {
        batch.clear();
        (0..records.len()).for_each(|index| batch.push(records.get(index).letters()));
        Ok(())
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Self::Batch> {
        self.mapper.cpu_stage()
    }

    fn waits_for_gpu(&self) -> bool {
        true
    }

    fn upload_bytes(&self) -> u64 {
        self.mapper.index.bytes()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Self::Batch>>> {
        self.mapper.cuda_stages(gpu, streams)
    }

    fn finish(
        &self,
        Records { records, batch, .. }: &mut Self::Batch,
        (bytes, outcomes): &mut Self::Output,
    ) -> Result<usize> {
        bytes.clear();
        *outcomes = Outcomes::default();
        let mut writer = self.sam.writer(self.mapper.index.contigs(), bytes);
        for (index, placement) in batch.placements().iter().enumerate() {
            let read = records.get(index);
            outcomes.add(read.letters().len(), placement, self.min_quality);
            let written = writer.write(&read, placement, batch.gaps(index));
            written.with_context(|| {
                format!("{}: read {}", records.label(), read.name().escape_ascii())
            })?;
        }
        drop(writer);
        Ok(bytes.len())
    }
}
