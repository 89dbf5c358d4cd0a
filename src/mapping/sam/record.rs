//! The records of a single read, or of two mates.

use std::io::Write as _;
use std::mem;
use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use noodles_core::Position;
use noodles_sam::alignment::record::cigar::{Op, op::Kind};
use noodles_sam::alignment::record::data::field::Tag;
use noodles_sam::alignment::record::{Flags, MappingQuality};
use noodles_sam::alignment::record_buf::data::field::Value;
use noodles_sam::alignment::{RecordBuf, io::Write};

use super::{Sam, tags};
use crate::io::records::mates;
use crate::io::records::reads::Read;
use crate::mapping::{Batch, Contigs, Gap, Placement};

/// BWA's tags for the score of the next best place,
const RIVAL_SCORE: Tag = Tag::new(b'X', b'S');
/// and for the list of further places.
const ALTERNATIVES: Tag = Tag::new(b'X', b'A');

/// Appends the records of a batch.
pub struct Writer<'a> {
    sam: &'a Sam,
    contigs: &'a Contigs,
    batch: &'a Batch,
    encoder: Box<dyn Write + 'a>,
    /// The letter that stands for a quality of 0.
    pub quality_offset: u8,
    /// Whether a mate that is written as a single read gets its number after its name.
    pub numbers_mates: bool,
    records: [RecordBuf; 2],
}

impl<'a> Writer<'a> {
    pub fn new(
        sam: &'a Sam,
        contigs: &'a Contigs,
        batch: &'a Batch,
        bytes: &'a mut Vec<u8>,
    ) -> Self {
        let (encoder, records) = (sam.format.encoder(bytes), Default::default());
        Self { sam, contigs, batch, encoder, quality_offset: b'!', numbers_mates: false, records }
    }

    /// Writes a single read or two mates, which have these `indices` in the batch.
    pub fn write(&mut self, reads: &[Read], indices: Range<usize>) -> Result<()> {
        let mut records = mem::take(&mut self.records);
        for ((read, index), record) in reads.iter().zip(indices.clone()).zip(&mut records) {
            self.fill(read, index, record);
        }
        match reads {
            [first, second] => {
                let name = mates::shared_name(first.name(), second.name());
                records.iter_mut().for_each(|record| set_name(record, name));
                self.link(&mut records, indices.start);
            }
            _ => self.name_alone(&reads[0], &mut records[0]),
        }
        for ((read, index), record) in reads.iter().zip(indices).zip(&mut records) {
            self.complete(read, index, record).with_context(|| read.describe())?;
        }
        self.records = records;
        Ok(())
    }

    /// Gives `record` all that depends on its own read and place alone.
    fn fill(&self, read: &Read, index: usize, record: &mut RecordBuf) {
        let placement = &self.batch.placements()[index];
        let is_reverse = placement.is_mapped() && placement.is_reverse();
        self.sam.simd.specialise(
            #[inline(always)]
            || copy_read(read, is_reverse, self.quality_offset, record),
        );
        let flags = record.flags_mut();
        *flags = Flags::empty();
        flags.set(Flags::UNMAPPED, !placement.is_mapped());
        flags.set(Flags::REVERSE_COMPLEMENTED, is_reverse);
        *record.mapping_quality_mut() = MappingQuality::new(placement.quality());
        set_place(record, placement.is_mapped().then(|| self.place(placement)));
        set_mate_place(record, None, 0);
        record.cigar_mut().as_mut().clear();
        record.data_mut().clear();
        if let Some(name) = &self.sam.read_group {
            record.data_mut().insert(Tag::READ_GROUP, Value::String(name.clone().into()));
        }
        if placement.is_mapped() {
            let cigar = record.cigar_mut().as_mut();
            add_cigar(placement, self.batch.gaps(index), read.letters().len(), cigar);
            let data = record.data_mut();
            data.insert(Tag::EDIT_DISTANCE, Value::UInt16(placement.trace.edits));
            data.insert(Tag::ALIGNMENT_SCORE, Value::UInt16(placement.score()));
            data.insert(RIVAL_SCORE, Value::UInt16(placement.rival_score()));
        }
    }

    fn name_alone(&self, read: &Read, record: &mut RecordBuf) {
        set_name(record, read.name());
        if self.numbers_mates
            && let Some((name, number)) = record.name_mut().as_mut().zip(read.mate_number())
            && mates::mate_number(name).is_none()
        {
            name.extend([b'/', b'0' + number]);
        }
    }

    /// Tells two mates, from `first` on in the batch, of each other, as `samtools fixmate` does.
    fn link(&self, records: &mut [RecordBuf; 2], first: usize) {
        let placements = [first, first + 1].map(|index| &self.batch.placements()[index]);
        let places =
            records.each_ref().map(|own| own.reference_sequence_id().zip(own.alignment_start()));
        // The length of a template runs between the bases that were sequenced first.
        let ends = [0, 1].map(|mate| {
            let own = placements[mate];
            let span = if own.is_reverse() { own.span(self.batch.gaps(first + mate)) } else { 0 };
            (own.trace.position + span) as i64
        });
        let is_one_contig = places[0].zip(places[1]).is_some_and(|(own, other)| own.0 == other.0);
        let cigars = records.each_ref().map(|record| cigar_text(record.cigar().as_ref()));
        let segments = [Flags::FIRST_SEGMENT, Flags::LAST_SEGMENT];
        for (own, cigar) in [1, 0].into_iter().zip(cigars) {
            let (record, other, mate) = (&mut records[own], 1 - own, placements[1 - own]);
            let flags = record.flags_mut();
            *flags |= Flags::SEGMENTED | segments[own];
            flags.set(Flags::PROPERLY_SEGMENTED, placements.iter().all(|own| own.is_proper()));
            flags.set(Flags::MATE_UNMAPPED, !mate.is_mapped());
            flags.set(Flags::MATE_REVERSE_COMPLEMENTED, mate.is_mapped() && mate.is_reverse());
            // An unmapped read is sorted beside its mate.
            set_place(record, places[own].or(places[other]));
            let length = if is_one_contig { ends[other] - ends[own] } else { 0 };
            set_mate_place(record, places[other].or(places[own]), length as i32);
            if mate.is_mapped() {
                record.data_mut().insert(Tag::MATE_CIGAR, Value::String(cigar.into()));
                record.data_mut().insert(Tag::MATE_MAPPING_QUALITY, Value::UInt8(mate.quality()));
            }
        }
    }

    /// Adds the last tags, and writes the record.
    fn complete(&mut self, read: &Read, index: usize, record: &mut RecordBuf) -> Result<()> {
        let alternatives = self.alternatives(index, read.letters().len())?;
        if !alternatives.is_empty() {
            record.data_mut().insert(ALTERNATIVES, Value::String(alternatives.into()));
        }
        if let Some(former) = read.flags() {
            *record.flags_mut() |= former & Flags::QC_FAIL;
            let is_reverse = record.flags().is_reverse_complemented();
            tags::add_true(read, former, is_reverse, record.data_mut())?;
        }
        // noodles does not say which field it refuses.
        self.encoder.write_alignment_record(&self.sam.header, record).map_err(|_| {
            anyhow!(
                "SAM allows only names of up to 254 printable ASCII letters without @, qualities from ! to ~, \
                 and printable ASCII in tags"
            )
        })
    }

    /// `contig,±position,CIGAR,edits;` for each.
    fn alternatives(&self, index: usize, len: usize) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for (placement, gaps) in self.batch.alternatives(index) {
            let ((contig, position), mut cigar) = (self.place(placement), Vec::new());
            add_cigar(placement, gaps, len, &mut cigar);
            text.extend(&self.contigs.all()[contig].name[..]);
            write!(text, ",{}{position},", if placement.is_reverse() { '-' } else { '+' })?;
            text.extend(cigar_text(&cigar));
            write!(text, ",{};", placement.trace.edits)?;
        }
        Ok(text)
    }

    fn place(&self, placement: &Placement) -> Place {
        let (contig, offset) = self.contigs.find(placement.trace.position);
        (contig, Position::new(offset as usize + 1).expect("it is not 0"))
    }
}

/// A contig, and a position in it.
type Place = (usize, Position);

fn set_place(record: &mut RecordBuf, place: Option<Place>) {
    (*record.reference_sequence_id_mut(), *record.alignment_start_mut()) = place.unzip();
}

fn set_mate_place(record: &mut RecordBuf, place: Option<Place>, template_length: i32) {
    (*record.mate_reference_sequence_id_mut(), *record.mate_alignment_start_mut()) = place.unzip();
    *record.template_length_mut() = template_length;
}

fn set_name(record: &mut RecordBuf, name: &[u8]) {
    match name {
        b"" | b"*" => *record.name_mut() = None,
        name => name.clone_into(record.name_mut().get_or_insert_default()),
    }
}

/// The letters become A, C, G, T or N, as they were aligned.
#[inline(always)]
fn copy_read(read: &Read, is_reverse: bool, quality_offset: u8, record: &mut RecordBuf) {
    let [a, c, g, t] = if is_reverse { *b"TGCA" } else { *b"ACGT" };
    let spell = |letter: u8| {
        let spellings = [(b'A', a), (b'C', c), (b'G', g), (b'T', t), (b'U', t)];
        spellings
            .into_iter()
            .fold(b'N', |other, (own, spelt)| if letter & !0x20 == own { spelt } else { other })
    };
    copy(read.letters(), is_reverse, spell, record.sequence_mut().as_mut());
    // Solexa's qualities reach 5 under their offset. Anything under `!` stays invalid.
    let score = |letter: u8| letter.wrapping_sub(b'!').saturating_sub(quality_offset - b'!');
    copy(read.qualities(), is_reverse, score, record.quality_scores_mut().as_mut());
}

/// In whole vectors, of which the last overlaps the one before, since reads are short.
#[inline(always)]
fn copy(source: &[u8], is_reverse: bool, convert: impl Fn(u8) -> u8, target: &mut Vec<u8>) {
    const VECTOR: usize = 32;
    target.resize(source.len(), 0);
    let Some(last) = source.len().checked_sub(VECTOR) else {
        target.iter_mut().zip(source).for_each(|(to, &from)| *to = convert(from));
        return if is_reverse {
            target.reverse()
        };
    };
    for start in (0..source.len()).step_by(VECTOR).map(|start| start.min(last)) {
        let mut vector: [u8; VECTOR] =
            std::array::from_fn(|place| convert(source[start..start + VECTOR][place]));
        if is_reverse {
            vector.reverse();
        }
        target[if is_reverse { last - start } else { start }..][..VECTOR].copy_from_slice(&vector);
    }
}

fn add_cigar(
    placement: &Placement,
    gaps: impl Iterator<Item = Gap>,
    len: usize,
    cigar: &mut Vec<Op>,
) {
    let (mut done, end) =
        (usize::from(placement.trace.first_base), usize::from(placement.trace.last_base) + 1);
    cigar.extend((done > 0).then_some(Op::new(Kind::SoftClip, done)));
    for gap in gaps {
        let (kind, inserted) =
            if gap.is_insertion() { (Kind::Insertion, gap.bases()) } else { (Kind::Deletion, 0) };
        cigar.extend([Op::new(Kind::Match, gap.bases_before() - done), Op::new(kind, gap.bases())]);
        done = gap.bases_before() + inserted;
    }
    cigar.push(Op::new(Kind::Match, end - done));
    cigar.extend((end < len).then(|| Op::new(Kind::SoftClip, len - end)));
}

fn cigar_text(cigar: &[Op]) -> Vec<u8> {
    let mut text = Vec::new();
    for operation in cigar {
        text.extend(itoa::Buffer::new().format(operation.len()).as_bytes());
        text.push(match operation.kind() {
            Kind::Insertion => b'I',
            Kind::Deletion => b'D',
            Kind::SoftClip => b'S',
            _ => b'M',
        });
    }
    text
}
