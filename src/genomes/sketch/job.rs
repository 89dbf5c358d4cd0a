//! Sketching as a job for the pipeline: from files to pieces, and from pieces to registers.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::collect::Method;
use super::format::Carrying;
use super::offload::{self, LANES, LaneWork, Offload, is_small_gzip_fasta};
use super::part::{Content, Entry, Part};
use super::pieces::{Cursor, Draft, JobBatch, Opened, PieceReader};
use super::samples::{Kind, Samples};
use super::{Basis, Batch, CpuSketcher, CudaSketcher, Sketch};
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Filled, Job, STREAMS, Stage, boxed};
use crate::engine::simd::Simd;
use crate::io::records::format::MIN_PROTEIN_LETTERS;
use crate::io::records::mates::ReadNames;
use crate::io::records::sequence::{LEAD_IN_LETTERS, SequenceReader};
use crate::io::samples::names;
use crate::io::samples::paths::InputFile;
use crate::reads::blacklist::{DeviceBlacklist, Lookup};
use crate::sequence::assembly::{Assembly, PieceBuilder};
use crate::sequence::cuda::DevicePacker;

/// A piece starts only where its lead-in and at least some new letters fit.
const MIN_PIECE_LETTERS: usize = 2 * LEAD_IN_LETTERS;
/// What an open sketch file counts for in the pipeline's backlog, to bound how many there are.
const OPEN_FILE_BYTES: usize = 4 << 20;

pub(super) struct SketchJob<M: Method> {
    pub method: M,
    pub files: Vec<InputFile>,
    pub samples: Samples,
    pub basis: Basis,
    pub lookup: Option<Lookup>,
    pub simd: Simd,
    pub batch_letters: usize,
    pub carrying: Carrying,
    pub may_use_lanes: bool,
    pub offload: Offload<M>,
}

/// Consecutive parts, and how far the first has been read.
pub(super) struct Source<M: Method> {
    pub parts: VecDeque<Part<M>>,
    cursor: Option<Cursor<M>>,
    /// In its place, for as long as the GPU takes the part's reads.
    packer: Option<DevicePacker>,
}

impl<M: Method> Source<M> {
    pub fn new() -> Self {
        // Most have one part, and there may be a million of them.
        Self { parts: VecDeque::with_capacity(1), cursor: None, packer: None }
    }
}

impl<M: Method> SketchJob<M> {
    fn pieces(&self) -> PieceReader<'_, M> {
        let Self { method, files, samples, basis, simd, .. } = self;
        PieceReader { method, files, samples, basis, simd: *simd, carries: self.carries() }
    }

    fn lane_bytes(&self) -> u64 {
        let suitable = (0..self.files.len()).filter(|&file| self.suits_lanes(file));
        offload::bytes_in_flight(
            suitable.filter_map(|file| self.files[file].size).sum(),
            self.batch_letters,
        )
    }

    fn suits_lanes(&self, file: usize) -> bool {
        self.may_use_lanes
            && is_small_gzip_fasta(&self.files[file])
            && !matches!(self.samples.kind_of(file), Kind::Records)
            && self.samples.check_of(file).is_none()
            && !self.method.collects(false)
            && self.basis.admit_sequences("").is_ok()
    }
}

impl<M: Method> LaneWork<M> for SketchJob<M> {
    fn file(&self, part: &Part<M>) -> &InputFile {
        &self.files[part.file]
    }

    fn carries(&self) -> bool {
        self.carrying.keeps_sequence
    }

    fn entries_of(&self, part: Part<M>, sketch: Option<Sketch>) -> Result<Vec<Entry<M::Outcome>>> {
        let file = &self.files[part.file];
        if let Some(sketch) = sketch {
            // The device takes any letters, and only the host can tell that they are protein.
            if sketch.census.bases - sketch.census.composition.acgt >= MIN_PROTEIN_LETTERS as u64 {
                SequenceReader::new(file.open()?, self.simd)?;
            }
            let settled = part.sample.release(&self.method).map(Entry::Settled);
            return Ok([Entry::Piece(sketch)]
                .into_iter()
                .chain(settled)
                .chain([Entry::EndOfFile])
                .collect());
        }
        let content = Some(Content::open(file)?);
        let mut source = Source { parts: [Part { content, ..part }].into(), ..Source::new() };
        let (mut stage, mut batch) = (self.cpu_stage(), self.new_batch(Memory::Heap)?);
        let (mut entries, mut output) = (Vec::new(), Vec::new());
        while !source.parts.is_empty() {
            self.read(&mut source, &mut batch)?;
            stage.process(&mut batch)?;
            self.finish(&mut batch, &mut output)?;
            entries.append(&mut output);
        }
        Ok(entries)
    }
}

impl<M: Method> Job for SketchJob<M> {
    type Source = Source<M>;
    type Batch = JobBatch<M>;
    type Output = Vec<Entry<M::Outcome>>;

    fn new_batch(&self, memory: Memory) -> Result<JobBatch<M>> {
        let batch =
            Batch::new(self.batch_letters, self.basis.settings().buckets, memory, self.simd)?;
        Ok(JobBatch { batch, drafts: Vec::new(), headers: Vec::new(), checked_file: None })
    }

    fn read(&self, source: &mut Source<M>, target: &mut JobBatch<M>) -> Result<Filled> {
        target.batch.clear();
        let (mut work, mut holds_open_file) = (0, false);
        while let Some(part) = source.parts.front_mut() {
            let is_full = !target.batch.has_room_for(MIN_PIECE_LETTERS) || holds_open_file;
            let has_all_collectors = target.batch.collected.len() >= M::COLLECTORS_PER_BATCH;
            // A part that is being read either ends now or goes on with the same collector.
            let is_between_samples =
                source.cursor.is_none() || matches!(self.samples.kind_of(part.file), Kind::Records);
            if is_full || (has_all_collectors && is_between_samples) {
                break;
            }
            if let Some(mut packer) = source.packer.take() {
                let goes_on = target.batch.sequence.len() > 0
                    || self.pieces().pack_piece(&mut packer, part, target)?;
                work += packer.reads.take_progress();
                if goes_on {
                    source.packer = Some(packer);
                    break;
                }
                if let Some(left) = packer.reads.into_rest()? {
                    source.cursor = Some(self.pieces().on_host(left, true, part)?);
                    continue;
                }
            } else if let Some(cursor) = &mut source.cursor {
                let has_piece = self.pieces().read_piece(cursor, part, target)?;
                work += cursor.reader.input().take_progress();
                if has_piece {
                    continue;
                }
            } else {
                let (file, unread) =
                    (part.file, source.parts.pop_front().expect("it is the first"));
                let is_genome =
                    || Content::open(&self.files[file]).is_ok_and(|own| !own.holds_reads());
                match self.offload.offer(unread, || self.suits_lanes(file) && is_genome()) {
                    Ok(promise) => {
                        target.drafts.push(Draft::Promised(promise));
                        work += self.files[file].size.unwrap_or(0);
                        continue;
                    }
                    Err(unread) => source.parts.push_front(unread),
                }
                let part = &mut source.parts[0];
                match self.pieces().open(part)? {
                    Opened::Sequences(cursor) => {
                        source.cursor = Some(cursor);
                        continue;
                    }
                    Opened::OnDevice(packer) => {
                        source.packer = Some(packer);
                        continue;
                    }
                    Opened::Sketches(mut reader) => {
                        reader.set_carrying(self.carrying);
                        self.method.admit_sketches(reader.label())?;
                        target.drafts.push(Draft::Stored(reader));
                    }
                }
                work += self.files[part.file].size.unwrap_or(0);
                holds_open_file = true;
            }
            source.cursor = None;
            let Part { sample, ends_file, .. } = source.parts.pop_front().expect("it was read");
            target.drafts.push(Draft::Share(sample));
            target.drafts.extend(ends_file.then_some(Draft::EndOfFile));
        }
        Ok(Filled { work, more: !source.parts.is_empty() })
    }

    fn prepare(&self, JobBatch { headers, checked_file, .. }: &mut JobBatch<M>) -> Result<()> {
        if let Some((check, is_second)) =
            checked_file.take().and_then(|file| self.samples.check_of(file))
        {
            check.add(is_second, ReadNames::of_lines(headers));
        }
        headers.clear();
        Ok(())
    }

    fn cpu_stage(&self) -> BoxedStage<'_, JobBatch<M>> {
        Box::new(CpuSketcher::new(self.basis.settings(), self.lookup.as_ref(), self.simd))
    }

    fn upload_bytes(&self) -> u64 {
        let collects = |file: &InputFile| self.method.collects(!names::is_named_fasta(&file.path));
        // A stream that collects needs room for a hash of each letter.
        let hashes = if self.files.iter().any(collects) { STREAMS * self.batch_letters } else { 0 };
        self.lane_bytes() + (hashes * size_of::<u64>()) as u64
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, JobBatch<M>>>> {
        let blacklist =
            self.lookup.as_ref().map(|lookup| DeviceBlacklist::upload(gpu, lookup)).transpose()?;
        let lanes = if self.lane_bytes() > 0 { LANES } else { 0 };
        let mut sketchers = CudaSketcher::for_streams(
            gpu,
            self.basis.settings(),
            blacklist.map(Arc::new),
            streams + lanes,
        )?;
        self.offload.start_lanes(
            gpu,
            sketchers.split_off(streams),
            self.basis.settings().buckets,
        )?;
        Ok(boxed(sketchers))
    }

    fn finish(
        &self,
        JobBatch { batch, drafts, .. }: &mut JobBatch<M>,
        output: &mut Self::Output,
    ) -> Result<usize> {
        output.clear();
        // A batch that lies idle would keep its collectors alive.
        batch.collected.clear();
        let buckets = self.basis.settings().buckets;
        let (mut rows, mut bytes) = (batch.rows().zip(batch.wide_rows.chunks(buckets)), 0);
        for draft in drafts.drain(..) {
            match draft {
                Draft::Piece { mut sketch, has_row, carried } => {
                    let row = has_row.then(|| rows.next().expect("a row for each piece"));
                    sketch.registers = row.map_or_else(|| vec![0; buckets], |row| row.0.into());
                    if let Some((carried, (_, wide_row))) = carried.zip(row) {
                        let mut builder = PieceBuilder::default();
                        bytes += carried.letters.len() / 4 + 2 * buckets;
                        builder.extend(batch.sequence.words(), carried.letters);
                        sketch.carry(
                            Assembly::build(builder, carried.starts_inside_record)?,
                            wide_row,
                        );
                    }
                    bytes += size_of_val(&*sketch.registers) + sketch.name.len();
                    output.push(Entry::Piece(sketch));
                }
                Draft::Stored(reader) => {
                    bytes += OPEN_FILE_BYTES;
                    output.push(Entry::Stored(reader));
                }
                Draft::Share(sample) => {
                    let settled = sample.release(&self.method);
                    bytes += settled.as_ref().map_or(0, |settled| settled.bytes);
                    output.extend(settled.map(Entry::Settled));
                }
                Draft::Promised(promise) => {
                    bytes += size_of::<u16>() * buckets;
                    output.push(Entry::Promised(promise));
                }
                Draft::EndOfFile => output.push(Entry::EndOfFile),
            }
        }
        Ok(bytes)
    }
}

impl<M: Method> Stage<JobBatch<M>> for CpuSketcher<'_> {
    fn process(&mut self, batch: &mut JobBatch<M>) -> Result<()> {
        self.sketch(&mut batch.batch);
        Ok(())
    }
}

impl<M: Method> Stage<JobBatch<M>> for CudaSketcher {
    fn process(&mut self, batch: &mut JobBatch<M>) -> Result<()> {
        self.sketch(&mut batch.batch)
    }
}
