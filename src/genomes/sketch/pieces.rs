//! Reading the sequence of a part into the pieces of a batch, on the host or from the GPU.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::collect::Method;
use super::format::SketchReader;
use super::part::{Content, Part, Promise};
use super::pending::Pending;
use super::samples::{Kind, Samples};
use super::{Basis, Batch, Census, Sketch};
use crate::engine::simd::Simd;
use crate::io::records::begun::Begun;
use crate::io::records::mates::ReadNames;
use crate::io::records::reads::cuda::{self, DeviceReads};
use crate::io::records::sequence::{LEAD_IN_LETTERS, SequenceReader};
use crate::io::samples::paths::InputFile;
use crate::sequence::Composition;
use crate::sequence::cuda::{DevicePacker, PackedReads};

/// What reading needs of a job.
pub(super) struct PieceReader<'a, M> {
    pub method: &'a M,
    pub files: &'a [InputFile],
    pub samples: &'a Samples,
    pub basis: &'a Basis,
    pub simd: Simd,
    /// Whether sketches are to carry their sequence.
    pub carries: bool,
}

pub(super) enum Opened<M: Method> {
    Sequences(Cursor<M>),
    OnDevice(DevicePacker),
    Sketches(Box<SketchReader>),
}

pub(super) struct Cursor<M: Method> {
    pub reader: Box<SequenceReader>,
    /// Whether the head of its file shows reads.
    are_reads: bool,
    /// If the last piece ended inside a record, the letters that windows still need of it.
    lead_in: Option<Vec<u8>>,
    /// That record, if it is a sample of its own and has a collector.
    record: Option<Arc<Pending<M>>>,
}

/// An [`Entry`](super::part::Entry), before its batch has been computed.
pub(super) enum Draft<M: Method> {
    Piece { sketch: Sketch, has_row: bool, carried: Option<Carried> },
    Stored(Box<SketchReader>),
    Share(Arc<Pending<M>>),
    Promised(Promise<M::Outcome>),
    EndOfFile,
}

/// The letters of a batch that a piece's sketch carries.
pub(super) struct Carried {
    pub letters: Range<usize>,
    pub starts_inside_record: bool,
}

pub(super) struct JobBatch<M: Method> {
    pub batch: Batch,
    pub drafts: Vec<Draft<M>>,
    /// The header lines of the reads that the GPU has packed, and their file, if it is checked.
    pub headers: Vec<u8>,
    pub checked_file: Option<usize>,
}

impl<M: Method> PieceReader<'_, M> {
    pub(super) fn open(&self, part: &mut Part<M>) -> Result<Opened<M>> {
        let file = &self.files[part.file];
        if let Some(section) = &part.section {
            let reader = SequenceReader::section(&file.path, section, self.simd)?;
            return self.cursor(reader, part.is_of_reads, part).map(Opened::Sequences);
        }
        let content = part.content.take().map_or_else(|| Content::open(file), Ok)?;
        let are_reads = content.holds_reads();
        match content {
            Content::Sketches(reader) => Ok(Opened::Sketches(reader)),
            Content::Sequences(input) => {
                let input = file.adopt(*input);
                let opened = match self.samples.kind_of(part.file) {
                    Kind::Records => cuda::Opened::Host(vec![input.into()]),
                    _ => DeviceReads::of(vec![input], false)?,
                };
                match opened {
                    cuda::Opened::Device(reads) => {
                        self.basis.admit_sequences(reads.label())?;
                        Ok(Opened::OnDevice(DevicePacker::new(reads)))
                    }
                    cuda::Opened::Host(left) => {
                        self.on_host(left, are_reads, part).map(Opened::Sequences)
                    }
                }
            }
        }
    }

    /// A cursor for the one input that the GPU has `left`.
    pub(super) fn on_host(
        &self,
        mut left: Vec<Begun>,
        are_reads: bool,
        part: &Part<M>,
    ) -> Result<Cursor<M>> {
        let mut reader = SequenceReader::going_on(left.remove(0), self.simd)?;
        reader.prefer_mapping(rayon::current_num_threads())?;
        self.cursor(reader, are_reads, part)
    }

    /// Has the GPU fill an empty batch with a piece. Returns false if it can pack no more.
    pub(super) fn pack_piece(
        &self,
        packer: &mut DevicePacker,
        part: &Part<M>,
        target: &mut JobBatch<M>,
    ) -> Result<bool> {
        let JobBatch { batch, drafts, headers, checked_file } = target;
        *checked_file = self.samples.check_of(part.file).and(Some(part.file));
        let (k, headers) = (self.basis.settings().k, checked_file.and(Some(headers)));
        let Some(PackedReads { records, bases, .. }) =
            packer.pack(&mut batch.sequence, k, headers)?
        else {
            return Ok(false);
        };
        let sample = self.method.collects(true).then(|| Arc::clone(&part.sample));
        let census = Census { bases, records, composition: self.end_piece(batch, sample.as_ref()) };
        let sketch = Sketch { census, ..Sketch::default() };
        drafts.push(Draft::Piece { sketch, has_row: sample.is_none(), carried: None });
        drafts.extend(sample.map(Draft::Share));
        Ok(true)
    }

    /// Ends a piece that has a row, unless it goes to the collector of a `sample`.
    fn end_piece(&self, batch: &mut Batch, sample: Option<&Arc<Pending<M>>>) -> Composition {
        match sample {
            Some(sample) => {
                batch.end_collected_piece(sample.collector(|| self.method.new_collector(self.simd)))
            }
            None => batch.end_piece(),
        }
    }

    fn cursor(&self, reader: SequenceReader, are_reads: bool, part: &Part<M>) -> Result<Cursor<M>> {
        self.basis.admit_sequences(reader.input().label())?;
        let lead_in = part.section.as_ref().and_then(|section| section.lead_in);
        let lead_in = lead_in.map(|letters| letters[LEAD_IN_LETTERS - self.overlap()..].to_vec());
        // Records that are sketched one by one are wanted as sequences, whatever they look like.
        let are_reads = are_reads && !matches!(self.samples.kind_of(part.file), Kind::Records);
        Ok(Cursor { reader: reader.into(), are_reads, lead_in, record: None })
    }

    /// The letters that two pieces of a record share.
    fn overlap(&self) -> usize {
        usize::from(self.basis.settings().k) - 1
    }

    /// Reads until the batch is full, or the part ends or, for [`Kind::Records`], a record does.
    /// Returns false, and adds no piece, if the part has ended.
    pub(super) fn read_piece(
        &self,
        cursor: &mut Cursor<M>,
        part: &Part<M>,
        JobBatch { batch, drafts, .. }: &mut JobBatch<M>,
    ) -> Result<bool> {
        let Cursor { reader, are_reads, lead_in, record } = cursor;
        let (kind, check) = (self.samples.kind_of(part.file), self.samples.check_of(part.file));
        let (mut sketch, mut read_names) = (Sketch::default(), ReadNames::default());
        let mut begin_record = |reader: &mut SequenceReader| -> Result<bool> {
            let has_record = reader.next_record()?;
            match kind {
                _ if !has_record => return Ok(false),
                Kind::Records => sketch.name = String::from_utf8_lossy(reader.name()).into(),
                _ if check.is_some() => read_names.add(reader.header()),
                _ => {}
            }
            sketch.census.records += 1;
            Ok(true)
        };
        let repeated = lead_in.take();
        let first_letter = batch.sequence.len() + repeated.as_ref().map_or(0, Vec::len);
        match &repeated {
            Some(letters) => batch.sequence.append(letters),
            None if begin_record(reader)? => {}
            None => return Ok(false),
        }

        let mut bases = 0;
        loop {
            if batch.sequence.room() == 0 {
                *lead_in = Some(batch.sequence.tail(self.overlap()).to_vec());
                break;
            }
            let count = batch.sequence.append_from(reader)?;
            bases += count as u64;
            if count == 0 {
                if matches!(kind, Kind::Records) || !begin_record(reader)? {
                    break;
                }
                batch.sequence.append(b"N");
            }
        }

        if let Some((check, is_second)) = check {
            check.add(is_second, read_names);
        }

        let are_reads = *are_reads || reader.holds_reads();
        let sample = self.method.collects(are_reads).then(|| match kind {
            Kind::Records => {
                let sample = record.take().unwrap_or_else(Pending::new);
                *record = lead_in.is_some().then(|| Arc::clone(&sample));
                sample
            }
            _ => Arc::clone(&part.sample),
        });
        let carried = (self.carries && !are_reads && sample.is_none()).then(|| Carried {
            letters: first_letter..batch.sequence.len(),
            starts_inside_record: repeated.is_some(),
        });
        let all = self.end_piece(batch, sample.as_ref());
        let repeated = Composition::of(&repeated.unwrap_or_default());
        let composition = Composition { acgt: all.acgt - repeated.acgt, gc: all.gc - repeated.gc };
        sketch.census += Census { bases, records: 0, composition };
        drafts.push(Draft::Piece { sketch, has_row: sample.is_none(), carried });
        drafts.extend(sample.map(Draft::Share));
        Ok(true)
    }
}
