//! BAM, as section 4.2 of the SAM specification lays it out. noodles reads the fields in place.
//!
//! The header and the records' lengths are read here, since noodles' reader gives no stored bytes back,
//! which a filter has to pass on, and allocates whatever length a record claims.

use std::io::{self, Read};
use std::iter;

use anyhow::{Context, Result, ensure};
use noodles_bam::RecordRef;
use noodles_sam::alignment::record::cigar::op::Kind;
use noodles_sam::alignment::record::data::field::{Value, value::Array};

use super::fields::{Fields, MAX_BYTES, describes_bases, range_in};

pub const MAGIC: &[u8] = b"BAM\x01";
/// The header's text follows its length.
pub const TEXT_START: usize = MAGIC.len() + 4;
/// A record's length and its fields of fixed size.
const FIXED_BYTES: usize = 36;
/// The two letters of each byte of a sequence.
const LETTER_PAIRS: [[u8; 2]; 256] = {
    let (letters, mut pairs, mut byte) = (b"=ACMGRSVTWYHKDBN", [[0; 2]; 256], 0);
    while byte < 256 {
        pairs[byte] = [letters[byte >> 4], letters[byte & 15]];
        byte += 1;
    }
    pairs
};

pub fn read_header(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut header = Vec::new();
    // Every part is followed by a number, which is returned.
    let mut number_after = |bytes: usize| -> Result<usize> {
        let end = header.len() + bytes + 4;
        ensure!(end <= MAX_BYTES, "a BAM header is limited to {MAX_BYTES} bytes");
        io::copy(&mut input.take(bytes as u64 + 4), &mut header)?;
        ensure!(header.len() == end, "the BAM header is cut short");
        Ok(number(&header[end - 4..]))
    };
    let text_bytes = number_after(4)?;
    for _reference in 0..number_after(text_bytes)? {
        let name_bytes = number_after(0)?;
        number_after(name_bytes)?;
    }
    Ok(header)
}

/// The part of a `header` that is text, as in SAM.
pub fn text(header: &[u8]) -> &[u8] {
    &header[TEXT_START..][..number(&header[MAGIC.len()..TEXT_START])]
}

/// A record that claims too much ends with its length, and is then found corrupt.
pub fn record_len(text: &[u8]) -> Option<usize> {
    text.get(..4).map(number).map(|rest| if rest < MAX_BYTES { 4 + rest } else { 4 })
}

/// Where a record and its parts start in some text, and where it ends.
pub struct Parts {
    pub start: usize,
    pub sequence: usize,
    pub qualities: usize,
    pub tags: usize,
    end: usize,
}

/// What seem to be whole, short records in a `text` that may begin inside one. This is only a guess.
pub fn likely_records(text: &[u8]) -> impl Iterator<Item = Parts> {
    const SHORT_BYTES: usize = 4096;
    let at = |start: usize| {
        let fixed: &[u8; FIXED_BYTES] = text.get(start..)?.first_chunk()?;
        let [sequence, qualities, tags] = offsets(fixed).map(|offset| start + offset);
        let end = start + 4 + number(&fixed[..4]);
        (tags <= end && end <= text.len().min(start + SHORT_BYTES)).then_some(Parts {
            start,
            sequence,
            qualities,
            tags,
            end,
        })
    };
    let from = move |start| iter::successors(at(start), move |record| at(record.end));
    from((0..SHORT_BYTES).find(|&start| from(start).nth(3).is_some()).unwrap_or(text.len()))
}

/// Where the sequence, the qualities and the tags start in a record.
#[inline]
fn offsets(fixed: &[u8; FIXED_BYTES]) -> [usize; 3] {
    let [name, operations, bases] = [12..13, 16..18, 20..24].map(|field| number(&fixed[field]));
    let sequence = FIXED_BYTES + name + 4 * operations;
    [sequence, sequence + bases.div_ceil(2), sequence + bases.div_ceil(2) + bases]
}

#[inline]
pub fn fields(record: &[u8]) -> Result<Fields> {
    let view = view(record).context("it is cut short or corrupt")?;
    let (sequence, qualities) = (view.sequence(), view.quality_scores().as_bytes());
    Ok(Fields {
        name: view.name().map_or(0..0, |name| range_in(record, name)),
        flags: view.flags(),
        bases: sequence.len(),
        sequence: range_in(record, sequence.as_bytes()),
        qualities: if qualities.is_empty() { 0..0 } else { range_in(record, qualities) },
        tags_start: record.len() - view.data().as_bytes().len(),
    })
}

/// noodles panics unless the fields fit in the record, so their lengths are checked first.
#[inline]
pub fn view(record: &[u8]) -> Option<RecordRef<'_>> {
    let [.., needed] = offsets(record.first_chunk()?);
    let fits = needed <= record.len() && record_len(record) == Some(record.len());
    RecordRef::new(&record[4..]).filter(|_| fits)
}

pub fn append_letters(codes: &[u8], bases: usize, letters: &mut Vec<u8>) {
    let end = letters.len() + bases;
    letters.extend(codes.iter().flat_map(|&byte| LETTER_PAIRS[usize::from(byte)]));
    letters.truncate(end);
}

pub fn mask(codes: &mut [u8], index: usize) {
    codes[index / 2] |= if index.is_multiple_of(2) { 0xf0 } else { 0x0f };
}

/// At the left and the right.
pub fn hard_clips(record: &[u8]) -> [usize; 2] {
    let Some(view) = view(record) else { return [0; 2] };
    let cigar = view.cigar();
    [cigar.iter().next(), cigar.iter().last()].map(|operation| {
        let clip = operation.and_then(Result::ok).filter(|clip| clip.kind() == Kind::HardClip);
        clip.map_or(0, |clip| clip.len())
    })
}

/// Appends the record's tags that masking leaves true, to the copy of it that starts at `start`.
pub fn retain_true_tags(record: &[u8], target: &mut Vec<u8>, start: usize) -> Result<()> {
    let tags = view(record).context("it is corrupt")?.data();
    let mut rest = tags.as_bytes();
    for field in tags.iter() {
        let (tag, value) = field.context("its tags are corrupt")?;
        let stored = rest.split_off(..3 + value_bytes(&value)).context("its tags are corrupt")?;
        if !describes_bases(tag.as_ref()) {
            target.extend(stored);
        }
    }
    let length = (target.len() - start - 4) as u32;
    target[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::Character(_) | Value::Int8(_) | Value::UInt8(_) => 1,
        Value::Int16(_) | Value::UInt16(_) => 2,
        Value::Int32(_) | Value::UInt32(_) | Value::Float(_) => 4,
        Value::String(text) | Value::Hex(text) => text.len() + 1,
        // An array starts with its type and its length.
        Value::Array(array) => {
            5 + match array {
                Array::Int8(items) => items.len(),
                Array::UInt8(items) => items.len(),
                Array::Int16(items) => 2 * items.len(),
                Array::UInt16(items) => 2 * items.len(),
                Array::Int32(items) => 4 * items.len(),
                Array::UInt32(items) => 4 * items.len(),
                Array::Float(items) => 4 * items.len(),
            }
        }
    }
}

#[inline]
fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
