//! Maps files of reads to SAM or BAM.

use std::io::Write;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use rayon::prelude::*;

use super::mapper::{Outcomes, Records};
use super::sam::{Sam, Writer};
use super::search::KEPT;
use super::source::{Chunks, Source};
use super::survey::Library;
use super::{Batch, Format, Mapper};
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Workload};
use crate::io::records::reads::{Pairing, ReadFormat, Reads};
use crate::io::samples;
use crate::io::samples::paths::{self, InputFile};
use crate::io::{Input, Output};
use crate::summary::{count, some_of};
use crate::{Summary, UsageError};

/// The most further places that can be listed for a read.
pub const MAX_ALTERNATIVES: usize = KEPT - 1;
/// Plain FASTQ of short reads on a human chromosome, with every core of a server busy.
const BYTES_PER_CORE_SECOND: f64 = 25e6;

/// Where mates are, and what is written.
#[derive(Clone, Debug)]
pub struct SamOptions {
    /// Text or binary.
    pub format: Format,
    /// The name of the reads' group and sample, or a whole `@RG` line. It replaces the input's groups.
    pub read_group: Option<String>,
    /// Reads from this mapping quality count as confident. All are written.
    pub min_quality: u8,
    /// How many further places a read's `XA` tag lists, up to [`MAX_ALTERNATIVES`].
    pub alternatives: usize,
    /// The files of second mates, one for each input. Without them, mates are found.
    pub mates: Vec<PathBuf>,
    /// Whether each read has to be followed by its mate.
    pub interleaved: bool,
    /// Whether every read is placed alone.
    pub single: bool,
}

impl Default for SamOptions {
    fn default() -> Self {
        Self {
            format: Format::default(),
            read_group: None,
            min_quality: 20,
            alternatives: MAX_ALTERNATIVES,
            mates: Vec::new(),
            interleaved: false,
            single: false,
        }
    }
}

/// Lets `engine` open the GPU while the index is checked, if `files` are large enough for that.
pub fn expect_reads(engine: &Engine, files: &[InputFile]) {
    let bytes: u64 = files.iter().filter_map(|file| file.size).sum();
    engine.expect(bytes as f64 / BYTES_PER_CORE_SECOND);
}

/// Writes a record for each read of `files`, in order. Mates are placed together, and written next to each other.
pub fn reads(
    engine: &Engine,
    mapper: Mapper,
    files: &[InputFile],
    options: &SamOptions,
    output: &mut Output,
) -> Result<Summary> {
    super::check_min_quality(options.min_quality)?;
    ensure!(!files.is_empty(), "there is no input");
    ensure!(
        options.alternatives <= MAX_ALTERNATIVES,
        UsageError(format!("a read can have up to {MAX_ALTERNATIVES} alternatives"))
    );
    let (mut files, mut mates) =
        (files.to_vec(), engine.install(|| paths::expand(&options.mates))?);
    InputFile::offer_all(files.iter_mut().chain(&mut mates), engine, mapper.index.bytes());
    let files = &files;
    let pairing = Pairing::of_flags(files, &mates, options.interleaved, options.single)?;
    if options.format == Format::Bam {
        output.compress_as_bam(engine.threads())?;
    }
    let mut sam = Sam::new(&mapper, options.format, options.read_group.as_deref())?;
    let sources = engine.install(|| {
        let each = samples::read_libraries(files, pairing)?.into_par_iter();
        let each = each.map(|(file, pairing)| Source::all(file, pairing, &mapper));
        let mut sources = Vec::new();
        for own in each.collect::<Vec<_>>() {
            sources.extend(own?);
        }
        // The first input may be a pipe, whose read groups are known only once it is read.
        sources[0].survey(&mapper)?;
        if let Some((label, format)) = sources[0].surveyed() {
            sam.add_read_groups(format).with_context(|| label.to_owned())?;
        }
        add_read_groups(files.iter().chain(&mates), &mut sam)?;
        anyhow::Ok(sources)
    })?;
    let total = files.iter().chain(&mates).map(|file| file.size).sum();
    // Held back, so that input which is no reads at all leaves no output.
    let mut header = sam.header()?;
    let (job, mut totals) = (ReadsJob { mapper, sam, options: options.clone() }, Totals::default());
    engine.run(&Arc::new(job), Workload { activity: "mapping", sources, total }, |mapped| {
        totals.add(mapped);
        output.deflate_on(engine.open_gpus());
        output.write_all(&mem::take(&mut header))?;
        Ok(output.write_all(&mapped.records)?)
    })?;
    Ok(totals.summary(options.min_quality))
}

/// Those of the `files` that can be opened twice.
fn add_read_groups<'a>(files: impl Iterator<Item = &'a InputFile>, sam: &mut Sam) -> Result<()> {
    for file in files.filter(|file| file.size.is_some()) {
        let mut input = Input::open(&file.path)?;
        if let Some(format) = ReadFormat::read(&mut input)? {
            sam.add_read_groups(&format).with_context(|| input.label().to_owned())?;
        }
    }
    Ok(())
}

struct ReadsJob {
    mapper: Mapper,
    sam: Sam,
    options: SamOptions,
}

/// What became of a batch.
#[derive(Default)]
struct Mapped {
    records: Vec<u8>,
    outcomes: Outcomes,
    pairs: u64,
    proper_pairs: u64,
    library: Arc<Library>,
    label: String,
}

impl ReadsJob {
    #[inline(always)]
    fn write(&self, chunks: &Chunks, batch: &Batch, mapped: &mut Mapped) -> Result<()> {
        let mut writer = Writer::new(&self.sam, self.mapper.index.contigs(), batch);
        writer.quality_offset = if chunks.library.is_phred_64 { b'@' } else { b'!' };
        writer.numbers_mates = self.options.single;
        let mut before = 0;
        for reads in &chunks.reads {
            for fragment in reads.fragments() {
                let indices = before + fragment.first..before + fragment.first + fragment.len();
                let placements = &batch.placements()[indices.clone()];
                for (read, placement) in fragment.iter().zip(placements) {
                    mapped.outcomes.add(read.letters().len(), placement, self.options.min_quality);
                }
                mapped.pairs += u64::from(placements.len() == 2);
                mapped.proper_pairs += u64::from(placements.iter().all(|own| own.is_proper()));
                writer.write(&fragment, indices, &mut mapped.records)?;
            }
            before += reads.len();
        }
        Ok(())
    }
}

impl Job for ReadsJob {
    type Source = Source;
    type Batch = Records<Chunks>;
    type Output = Mapped;

    fn new_batch(&self, memory: Memory) -> Result<Self::Batch> {
        let mut records = self.mapper.new_batch(memory);
        records.batch.max_alternatives = self.options.alternatives;
        Ok(records)
    }

    fn read(
        &self,
        source: &mut Source,
        Records { records, bytes, .. }: &mut Self::Batch,
    ) -> Result<Filled> {
        records.library = source.survey(&self.mapper)?;
        if let Some((label, format)) = source.surveyed() {
            self.sam.check_read_groups(format).with_context(|| label.to_owned())?;
        }
        source.read(&mut records.reads, *bytes)
    }

    fn prepare(&self, Records { records, batch, .. }: &mut Self::Batch) -> Result<()> {
        records.reads.iter().try_for_each(Reads::check_mates)?;
        batch.clear();
        batch.inserts.clone_from(&records.library.inserts);
        for fragment in records.reads.iter().flat_map(Reads::fragments) {
            match &*fragment {
                [first, second] => batch.push_pair(first.letters(), second.letters()),
                reads => batch.push(reads[0].letters()),
            }
        }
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
        mapped: &mut Mapped,
    ) -> Result<usize> {
        let label = records.reads.first().map_or("", Reads::label).into();
        let (library, bytes) = (Arc::clone(&records.library), mem::take(&mut mapped.records));
        *mapped = Mapped { records: bytes, library, label, ..Mapped::default() };
        mapped.records.clear();
        self.mapper.simd.specialise(
            #[inline(always)]
            || self.write(records, batch, mapped),
        )?;
        Ok(mapped.records.len())
    }
}

#[derive(Default)]
struct Totals {
    outcomes: Outcomes,
    pairs: u64,
    proper_pairs: u64,
    /// With their labels.
    libraries: Vec<(String, Arc<Library>)>,
}

impl Totals {
    fn add(&mut self, mapped: &Mapped) {
        self.outcomes += mapped.outcomes;
        self.pairs += mapped.pairs;
        self.proper_pairs += mapped.proper_pairs;
        if self.libraries.last().is_none_or(|(_, last)| !Arc::ptr_eq(last, &mapped.library)) {
            self.libraries.push((mapped.label.clone(), Arc::clone(&mapped.library)));
        }
    }

    fn summary(self, min_quality: u8) -> Summary {
        let mut summary = self.outcomes.summary(["read", "reads"], min_quality);
        summary.counts.extend([("pairs", self.pairs), ("proper_pairs", self.proper_pairs)]);
        if self.pairs > 0 {
            let pairs = count(self.pairs, "pair", "pairs");
            summary.line += &format!("; {} of {pairs} proper", HumanCount(self.proper_pairs));
        }
        let paired = self.libraries.iter().filter(|(_, own)| own.has_pairs);
        if let [inserts] = Vec::from_iter(paired.map(|(_, own)| &own.inserts))[..] {
            let how = if inserts.median().is_some() { "" } else { "assumed " };
            summary.line += &format!(", with {how}inserts of {inserts}");
            summary.counts.extend(inserts.median().map(|median| ("median_insert", median)));
        }
        let converted = self.libraries.iter().filter(|(_, own)| own.is_phred_64);
        let converted = Vec::from_iter(converted.map(|(label, _)| label));
        if !converted.is_empty() {
            let files = some_of(&converted);
            summary
                .warnings
                .push(format!("the qualities of {files} are Phred+64, and were converted"));
        }
        summary
    }
}
