//! A record as a line of SAM, or as section 4.2 of the SAM specification lays it out for BAM.
//!
//! noodles takes several times as long, and `tests/programs/mapped_pairs.rs` holds these bytes to its own.

use anyhow::{Context, Result};
use noodles_sam::Header;
use noodles_sam::alignment::RecordBuf;
use noodles_sam::alignment::record_buf::Data;

use super::Format;
use super::record::{Place, Record, append_number};
use crate::mapping::Contigs;

/// The bin of a read without a place.
const NO_BIN: u16 = 4680;

/// A record that is being appended: first its fields, and then its tags.
pub struct Encoder<'a> {
    format: Format,
    bytes: &'a mut Vec<u8>,
    start: usize,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    pub fn begin(
        format: Format,
        record: &Record,
        contigs: &Contigs,
        bytes: &'a mut Vec<u8>,
    ) -> Self {
        let start = bytes.len();
        match format {
            Format::Sam => append_text(record, contigs, bytes),
            Format::Bam => append_binary(record, bytes),
        }
        Self { format, bytes, start }
    }

    #[inline(always)]
    pub fn number(&mut self, [a, b]: [u8; 2], number: u16) {
        match (self.format, number.to_le_bytes()) {
            (Format::Sam, _) => {
                self.bytes.extend_from_slice(&[b'\t', a, b, b':', b'i', b':']);
                append_number(number, self.bytes);
            }
            (Format::Bam, [low, 0]) => self.bytes.extend_from_slice(&[a, b, b'C', low]),
            (Format::Bam, [low, high]) => self.bytes.extend_from_slice(&[a, b, b'S', low, high]),
        }
    }

    #[inline(always)]
    pub fn text(&mut self, [a, b]: [u8; 2], append: impl FnOnce(&mut Vec<u8>)) {
        match self.format {
            Format::Sam => self.bytes.extend_from_slice(&[b'\t', a, b, b':', b'Z', b':']),
            Format::Bam => self.bytes.extend_from_slice(&[a, b, b'Z']),
        }
        append(self.bytes);
        if self.format == Format::Bam {
            self.bytes.push(0);
        }
    }

    /// Tags of any type are left to noodles, which writes them only as the end of a record.
    pub fn tags(&mut self, tags: Data) -> Result<()> {
        let encode = |tags| {
            let (record, mut bytes) = (RecordBuf::builder().set_data(tags).build(), Vec::new());
            let written =
                self.format.noodles(&mut bytes).write_alignment_record(&Header::default(), &record);
            written.map(|()| bytes).context("SAM does not allow one of its tags")
        };
        let (bare, tagged) = (encode(Data::default())?, encode(tags)?);
        let line_end = usize::from(self.format == Format::Sam);
        self.bytes.extend(&tagged[bare.len() - line_end..tagged.len() - line_end]);
        Ok(())
    }

    #[inline(always)]
    pub fn end(self) {
        match self.format {
            Format::Sam => self.bytes.push(b'\n'),
            Format::Bam => {
                let (size, rest) = self.bytes[self.start..].split_at_mut(size_of::<u32>());
                size.copy_from_slice(&(rest.len() as u32).to_le_bytes());
            }
        }
    }
}

#[inline(always)]
fn append_text(record: &Record, contigs: &Contigs, text: &mut Vec<u8>) {
    macro_rules! field {
        ($append:expr) => {{
            text.push(b'\t');
            let start = text.len();
            $append;
            if text.len() == start {
                text.push(b'*');
            }
        }};
    }
    let name =
        |place: Option<Place>| place.map_or(&[][..], |(contig, _)| &contigs.all()[contig].name);
    let position = |place: Option<Place>| place.map_or(0, |(_, position)| position + 1);
    let is_beside_mate =
        record.place.zip(record.mate_place).is_some_and(|(own, other)| own.0 == other.0);
    text.extend_from_slice(&record.name);
    field!(append_number(record.flags.bits(), text));
    field!(text.extend_from_slice(name(record.place)));
    field!(append_number(position(record.place), text));
    field!(append_number(record.quality, text));
    field!(record.cigar.append_text(text));
    field!(text.extend_from_slice(if is_beside_mate { b"=" } else { name(record.mate_place) }));
    field!(append_number(position(record.mate_place), text));
    field!(append_number(record.template_length, text));
    field!(text.extend_from_slice(&record.letters));
    field!(text.extend(record.scores.iter().map(|score| score + b'!')));
}

/// Its size is left at 0.
#[inline(always)]
fn append_binary(record: &Record, bytes: &mut Vec<u8>) {
    let Record { name, cigar, letters, scores, .. } = record;
    let [[contig, position], [mate_contig, mate_position]] = [record.place, record.mate_place]
        .map(|place| place.map_or([u32::MAX; 2], |(contig, position)| [contig as u32, position]));
    let bin = record.place.map_or(NO_BIN, |_| bin(position, position + record.span.max(1) - 1));
    let fixed = [
        0,
        contig,
        position,
        u32::from(bin) << 16 | u32::from(record.quality) << 8 | (name.len() as u32 + 1),
        u32::from(record.flags.bits()) << 16 | cigar.0.len() as u32,
        letters.len() as u32,
        mate_contig,
        mate_position,
        record.template_length as u32,
    ];
    bytes.extend_from_slice(fixed.map(u32::to_le_bytes).as_flattened());
    bytes.extend_from_slice(name);
    bytes.push(0);
    cigar.0.iter().for_each(|operation| bytes.extend_from_slice(&operation.to_le_bytes()));

    let (pairs, last) = letters.as_chunks::<2>();
    bytes.extend(pairs.iter().map(|&[first, second]| code(first) << 4 | code(second)));
    bytes.extend(last.iter().map(|&letter| code(letter) << 4));
    match scores.is_empty() {
        true => bytes.resize(bytes.len() + letters.len(), u8::MAX),
        false => bytes.extend_from_slice(scores),
    }
}

#[inline(always)]
fn code(letter: u8) -> u8 {
    let codes = [(b'A', 1), (b'C', 2), (b'G', 4), (b'T', 8)];
    codes.into_iter().fold(15, |other, (own, code)| if letter == own { code } else { other })
}

/// The smallest bin of a BAI index that holds both positions. Past 2^29, where BAI ends, it means nothing.
#[inline(always)]
fn bin(first: u32, last: u32) -> u16 {
    let levels = [(14, 4681), (17, 585), (20, 73), (23, 9), (26, 1)];
    let level = levels.into_iter().find(|&(shift, _)| first >> shift == last >> shift);
    level.map_or(0, |(shift, first_bin)| (first_bin + (first >> shift)) as u16)
}
