//! Sketching as a job for the pipeline: from files to pieces, and from pieces to registers.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::format::SketchReader;
use super::samples::{Kind, Samples};
use super::{Basis, Batch, Census, CpuSketcher, CudaSketcher, Sketch};
use crate::blacklist::{DeviceBlacklist, Lookup};
use crate::gpu::{Gpu, Memory};
use crate::io::mates::ReadNames;
use crate::io::paths::InputFile;
use crate::io::sequence::{LEAD_IN_LETTERS, Section, SequenceReader};
use crate::io::{Input, names};
use crate::kmer::Composition;
use crate::pipeline::{BoxedStage, Filled, Job, Stage, boxed};
use crate::simd::Simd;

/// A piece starts only where its lead-in and at least some new letters fit.
const LEAST_PIECE_LETTERS: usize = 2 * LEAD_IN_LETTERS;
/// What an open sketch file counts for in the pipeline's backlog, to bound how many there are.
const OPEN_FILE_BYTES: usize = 4 << 20;

pub(super) struct SketchJob {
    pub files: Vec<InputFile>,
    pub samples: Samples,
    pub basis: Basis,
    pub lookup: Option<Lookup>,
    pub simd: Simd,
    pub batch_letters: usize,
}

/// A file, or a section of one.
pub(super) struct Part {
    pub file: usize,
    pub section: Option<Section>,
    pub ends_file: bool,
    /// Set if the file had to be looked into early, since a pipe cannot be opened twice.
    pub content: Option<Content>,
}

pub(super) enum Content {
    Sequences(Box<SequenceReader>),
    Sketches(Box<SketchReader>),
}

/// Consecutive parts, and how far the first has been read.
#[derive(Default)]
pub(super) struct Source {
    pub parts: VecDeque<Part>,
    cursor: Option<Cursor>,
}

struct Cursor {
    reader: Box<SequenceReader>,
    /// If the last piece ended inside a record, the letters that windows still need of it.
    lead_in: Option<Vec<u8>>,
}

/// What the sink is told, in input order.
pub(super) enum Entry {
    Piece(Piece),
    Stored(Box<SketchReader>),
    EndOfFile,
}

/// The sketch of a stretch of one file.
pub(super) struct Piece {
    /// Has a name only with `--per record`, where it begins a record.
    pub sketch: Sketch,
    pub read_names: ReadNames,
}

pub(super) struct JobBatch {
    batch: Batch,
    entries: Vec<Entry>,
}

impl Content {
    pub fn open(file: &InputFile, simd: Simd) -> Result<Self> {
        let input = Input::open(&file.path)?;
        Ok(
            match SketchReader::recognises(&input)
                || (input.head().is_empty() && names::has_sketch_suffix(&file.path))
            {
                true => Self::Sketches(SketchReader::new(input)?.into()),
                false => Self::Sequences(SequenceReader::new(input, simd)?.into()),
            },
        )
    }
}

impl SketchJob {
    fn open(&self, part: &mut Part) -> Result<Content> {
        let file = &self.files[part.file];
        match (part.content.take(), &part.section) {
            (_, Some(section)) => Ok(Content::Sequences(
                SequenceReader::section(&file.path, section, self.simd)?.into(),
            )),
            (Some(content), None) => Ok(content),
            (None, None) => Content::open(file, self.simd),
        }
    }

    fn cursor(&self, reader: Box<SequenceReader>, part: &Part) -> Result<Cursor> {
        self.basis.admit_sequences(reader.input().label())?;
        let lead_in = part.section.as_ref().and_then(|section| section.lead_in);
        let lead_in = lead_in.map(|letters| letters[LEAD_IN_LETTERS - self.overlap()..].to_vec());
        Ok(Cursor { reader, lead_in })
    }

    /// The letters that two pieces of a record share.
    fn overlap(&self) -> usize {
        usize::from(self.basis.settings().k) - 1
    }

    /// Reads until the batch is full, or the part ends or, for [`Kind::Records`], a record does.
    /// Returns no piece if the part has ended.
    fn read_piece(
        &self,
        cursor: &mut Cursor,
        kind: &Kind,
        batch: &mut Batch,
    ) -> Result<Option<Piece>> {
        let Cursor { reader, lead_in, .. } = cursor;
        let mut piece = Piece { sketch: Sketch::default(), read_names: ReadNames::default() };
        let mut begin_record = |reader: &mut SequenceReader| -> Result<bool> {
            let has_record = reader.next_record()?;
            match kind {
                _ if !has_record => return Ok(false),
                Kind::Records => piece.sketch.name = String::from_utf8_lossy(reader.name()).into(),
                Kind::Mates { .. } if reader.is_fastq() => piece.read_names.add(reader.name()),
                _ => {}
            }
            piece.sketch.census.records += 1;
            Ok(true)
        };
        let repeated = lead_in.take();
        match &repeated {
            Some(letters) => batch.sequence.append(letters),
            None if begin_record(reader)? => {}
            None => return Ok(None),
        }

        let mut bases = 0;
        loop {
            if batch.sequence.room() == 0 {
                *lead_in = Some(batch.sequence.tail(self.overlap()).to_vec());
                break;
            }
            let count = batch.sequence.append_with(|letters| reader.read_letters(letters))?;
            bases += count as u64;
            if count == 0 {
                if matches!(kind, Kind::Records) || !begin_record(reader)? {
                    break;
                }
                batch.sequence.append(b"N");
            }
        }

        let (all, repeated) = (batch.end_piece(), Composition::of(&repeated.unwrap_or_default()));
        let composition = Composition { acgt: all.acgt - repeated.acgt, gc: all.gc - repeated.gc };
        piece.sketch.census += Census { bases, records: 0, composition };
        Ok(Some(piece))
    }
}

impl Job for SketchJob {
    type Source = Source;
    type Batch = JobBatch;
    type Output = Vec<Entry>;

    fn new_batch(&self, memory: Memory) -> Result<JobBatch> {
        let batch =
            Batch::new(self.batch_letters, self.basis.settings().buckets, memory, self.simd)?;
        Ok(JobBatch { batch, entries: Vec::new() })
    }

    fn read(
        &self,
        source: &mut Source,
        JobBatch { batch, entries }: &mut JobBatch,
    ) -> Result<Filled> {
        batch.clear();
        let (mut work, mut holds_open_file) = (0, false);
        while let Some(part) = source.parts.front_mut()
            && batch.has_room_for(LEAST_PIECE_LETTERS)
            && !holds_open_file
        {
            if let Some(cursor) = &mut source.cursor {
                let piece = self.read_piece(cursor, self.samples.kind_of(part.file), batch)?;
                work += cursor.reader.input().take_progress();
                if let Some(piece) = piece {
                    entries.push(Entry::Piece(piece));
                    continue;
                }
            } else {
                match self.open(part)? {
                    Content::Sequences(reader) => {
                        source.cursor = Some(self.cursor(reader, part)?);
                        continue;
                    }
                    Content::Sketches(reader) => entries.push(Entry::Stored(reader)),
                }
                work += self.files[part.file].size.unwrap_or(0);
                holds_open_file = true;
            }
            entries.extend(part.ends_file.then_some(Entry::EndOfFile));
            source.cursor = None;
            source.parts.pop_front();
        }
        Ok(Filled { work, more: !source.parts.is_empty() })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, JobBatch> {
        Box::new(CpuSketcher::new(self.basis.settings(), self.lookup.as_ref(), self.simd))
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, JobBatch>>> {
        let blacklist =
            self.lookup.as_ref().map(|lookup| DeviceBlacklist::upload(gpu, lookup)).transpose()?;
        let sketchers = CudaSketcher::for_streams(
            gpu,
            self.basis.settings(),
            blacklist.map(Arc::new),
            streams,
        )?;
        Ok(boxed(sketchers))
    }

    fn finish(
        &self,
        JobBatch { batch, entries }: &mut JobBatch,
        output: &mut Vec<Entry>,
    ) -> Result<usize> {
        output.clear();
        output.append(entries);
        let (mut rows, mut bytes) = (batch.rows(), 0);
        for entry in output {
            match entry {
                Entry::Piece(piece) => {
                    piece.sketch.registers = rows.next().expect("a row for each piece").to_vec();
                    bytes += size_of_val(&*piece.sketch.registers) + piece.sketch.name.len();
                }
                Entry::Stored(_) => bytes += OPEN_FILE_BYTES,
                Entry::EndOfFile => {}
            }
        }
        Ok(bytes)
    }
}

impl Stage<JobBatch> for CpuSketcher<'_> {
    fn process(&mut self, batch: &mut JobBatch) -> Result<()> {
        self.sketch(&mut batch.batch);
        Ok(())
    }
}

impl Stage<JobBatch> for CudaSketcher {
    fn process(&mut self, batch: &mut JobBatch) -> Result<()> {
        self.sketch(&mut batch.batch)
    }
}
