//! Placements as SAM or BAM records, which noodles encodes.

use std::num::NonZero;

use anyhow::{Context, Result, anyhow, ensure};
use noodles_core::Position;
use noodles_sam::Header;
use noodles_sam::alignment::record::cigar::{Op, op::Kind};
use noodles_sam::alignment::record::data::field::Tag;
use noodles_sam::alignment::record::{Flags, MappingQuality};
use noodles_sam::alignment::record_buf::data::field::Value;
use noodles_sam::alignment::{RecordBuf, io::Write};
use noodles_sam::header::record::value::map::{self, Map, header, program, read_group};

use super::{Contigs, Gap, Mapper, Placement};
use crate::UsageError;
use crate::engine::simd::Simd;
use crate::io::records::reads::Read;

/// BWA's tag for the score of the next best place.
const RIVAL_SCORE: Tag = Tag::new(b'X', b'S');

/// How alignments are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Text
    #[default]
    Sam,
    /// Binary and compressed
    Bam,
}

impl Format {
    /// BAM comes out uncompressed.
    fn encoder(self, bytes: &mut Vec<u8>) -> Box<dyn Write + '_> {
        match self {
            Self::Sam => Box::new(noodles_sam::io::Writer::new(bytes)),
            Self::Bam => Box::new(noodles_bam::io::Writer::from(bytes)),
        }
    }
}

/// What is written.
#[derive(Clone, Debug)]
pub struct SamOptions {
    /// Text or binary.
    pub format: Format,
    /// The name of the reads' group and sample.
    pub read_group: Option<String>,
    /// Reads from this mapping quality count as confident. All are written.
    pub min_quality: u8,
}

impl Default for SamOptions {
    fn default() -> Self {
        Self { format: Format::default(), read_group: None, min_quality: 20 }
    }
}

/// What all the records of a file share.
pub struct Sam {
    format: Format,
    header: Header,
    read_group: Option<String>,
    simd: Simd,
}

impl Sam {
    pub fn new(mapper: &Mapper, options: &SamOptions) -> Result<Self> {
        let mut first_line = Map::<map::Header>::default();
        first_line
            .other_fields_mut()
            .insert(header::tag::SORT_ORDER, header::sort_order::UNSORTED.into());
        let selection = format!("{:?}", mapper.settings.selection).to_lowercase();
        let program = Map::<map::Program>::builder()
            .insert(program::tag::NAME, "marker-map")
            .insert(program::tag::VERSION, env!("CARGO_PKG_VERSION"))
            .insert(program::tag::DESCRIPTION, format!("select:{selection};seed:{}", mapper.seed));
        let mut header =
            Header::builder().set_header(first_line).add_program("marker-map", program.build()?);
        for contig in mapper.index.contigs().all() {
            let name = contig.name.escape_ascii();
            let len =
                NonZero::new(contig.len as usize).filter(|len| i32::try_from(len.get()).is_ok());
            let len = len.with_context(|| {
                format!("{name} has more than the 2,147,483,647 bases that SAM allows; split it")
            })?;
            ensure!(
                is_contig_name(&contig.name),
                "SAM does not allow the name {name}: it may hold no comma, quote, bracket, backslash or letter \
                 beyond ASCII, and not start with * or =. Rename the sequence, and index again"
            );
            header = header
                .add_reference_sequence(&contig.name[..], Map::<map::ReferenceSequence>::new(len));
        }
        if let Some(name) = &options.read_group {
            let is_valid =
                !name.is_empty() && name.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            ensure!(
                is_valid,
                UsageError(format!(
                    "SAM allows only printable ASCII in a read group, not {name:?}"
                ))
            );
            let group =
                Map::<map::ReadGroup>::builder().insert(read_group::tag::SAMPLE, name.as_str());
            header = header.add_read_group(name.as_str(), group.build()?);
        }
        Ok(Self {
            format: options.format,
            header: header.build(),
            read_group: options.read_group.clone(),
            simd: mapper.simd,
        })
    }

    pub fn header(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.format.encoder(&mut bytes).write_alignment_header(&self.header)?;
        Ok(bytes)
    }

    /// Appends records to `bytes`.
    pub fn writer<'a>(&'a self, contigs: &'a Contigs, bytes: &'a mut Vec<u8>) -> Writer<'a> {
        let mut records: [RecordBuf; 2] = Default::default();
        for record in &mut records {
            *record.mapping_quality_mut() = Some(MappingQuality::MIN);
            if let Some(name) = &self.read_group {
                record.data_mut().insert(Tag::READ_GROUP, name.as_str().into());
            }
        }
        let [unmapped, mapped] = records;
        Writer { sam: self, contigs, encoder: self.format.encoder(bytes), unmapped, mapped }
    }
}

fn is_contig_name(name: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_graphic() && !br#"\,"`'()[]{}<>"#.contains(byte);
    name.iter().all(is_allowed) && !matches!(name, [] | [b'*' | b'=', ..])
}

pub struct Writer<'a> {
    sam: &'a Sam,
    contigs: &'a Contigs,
    encoder: Box<dyn Write + 'a>,
    /// Reused. They differ in the fields that they have.
    unmapped: RecordBuf,
    mapped: RecordBuf,
}

impl Writer<'_> {
    pub fn write(
        &mut self,
        read: &Read,
        placement: &Placement,
        gaps: impl Iterator<Item = Gap>,
    ) -> Result<()> {
        let record = if placement.is_mapped() { &mut self.mapped } else { &mut self.unmapped };
        let is_reverse = placement.is_mapped() && placement.is_reverse();
        self.sam.simd.specialise(
            #[inline(always)]
            || copy_read(read, is_reverse, record),
        );
        if placement.is_mapped() {
            let (contig, offset) = self.contigs.find(placement.trace.position);
            *record.flags_mut() =
                if is_reverse { Flags::REVERSE_COMPLEMENTED } else { Flags::empty() };
            *record.reference_sequence_id_mut() = Some(contig);
            *record.alignment_start_mut() = Position::new(offset as usize + 1);
            *record.mapping_quality_mut() = MappingQuality::new(placement.quality());
            write_cigar(placement, gaps, read.letters().len(), record.cigar_mut().as_mut());
            let data = record.data_mut();
            data.insert(Tag::EDIT_DISTANCE, Value::UInt16(placement.trace.edits));
            data.insert(Tag::ALIGNMENT_SCORE, Value::UInt16(placement.score()));
            data.insert(RIVAL_SCORE, Value::UInt16(placement.rival_score()));
        }
        // noodles does not say which field it refuses, and the others are ours.
        self.encoder.write_alignment_record(&self.sam.header, record).map_err(|_| {
            anyhow!("SAM allows only names of up to 254 printable ASCII letters without @, and qualities from ! to ~")
        })
    }
}

/// The letters become A, C, G, T or N, as they were aligned.
#[inline(always)]
fn copy_read(read: &Read, is_reverse: bool, record: &mut RecordBuf) {
    match read.name() {
        b"" | b"*" => *record.name_mut() = None,
        name => name.clone_into(record.name_mut().get_or_insert_default()),
    }
    let [a, c, g, t] = if is_reverse { *b"TGCA" } else { *b"ACGT" };
    let spell = |letter: u8| {
        let spellings = [(b'A', a), (b'C', c), (b'G', g), (b'T', t), (b'U', t)];
        spellings
            .into_iter()
            .fold(b'N', |other, (own, spelt)| if letter & !0x20 == own { spelt } else { other })
    };
    copy(read.letters(), is_reverse, spell, record.sequence_mut().as_mut());
    copy(
        read.qualities(),
        is_reverse,
        |quality| quality.wrapping_sub(b'!'),
        record.quality_scores_mut().as_mut(),
    );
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

fn write_cigar(
    placement: &Placement,
    gaps: impl Iterator<Item = Gap>,
    len: usize,
    cigar: &mut Vec<Op>,
) {
    let (mut done, end) =
        (usize::from(placement.trace.first_base), usize::from(placement.trace.last_base) + 1);
    cigar.clear();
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
