//! Finds whole BAM records, as section 4.2 of the SAM specification lays them out.
//!
//! noodles gives no record's bytes back, and those are what a filter has to pass on.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::{Result, ensure};

use super::MOST_RECORD_BYTES;
use super::chunk::{Found, Record, Span};
use crate::io::sequence::BAM_LETTERS;

/// A record's length and its fields of fixed size.
const FIXED_BYTES: usize = 36;
const PAIRED: usize = 0x1;
const REVERSED: usize = 0x10;
const SECONDARY_OR_SUPPLEMENTARY: usize = 0x900;
const MISSING_QUALITY: u8 = 0xff;

/// Reads everything up to the first record.
pub fn read_header(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut header = Vec::new();
    // Every part is followed by a number, which is returned.
    let mut number_after = |bytes: usize| -> Result<usize> {
        let end = header.len() + bytes + 4;
        ensure!(end <= MOST_RECORD_BYTES, "a BAM header is limited to {MOST_RECORD_BYTES} bytes");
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

/// The record at `start`. It is marked as a first mate if it has any mate.
pub fn record_at(text: &[u8], start: usize, spelled: &mut Vec<u8>) -> Found {
    let Some(fixed) = text.get(start..start + FIXED_BYTES) else { return Found::Incomplete };
    let layout = Layout::of(fixed);
    if layout.bytes > MOST_RECORD_BYTES || layout.qualities.end > layout.bytes {
        return Found::Fault;
    }
    let Some(record) = text.get(start..start + layout.bytes) else { return Found::Incomplete };
    if layout.flags & SECONDARY_OR_SUPPLEMENTARY != 0 {
        return Found::Repeat(start + layout.bytes);
    }
    let (codes, scores) = (&record[layout.codes.clone()], &record[layout.qualities.clone()]);
    let letter = |(at, shift): (usize, u8)| match codes[at] >> shift & 15 {
        // Reversing a code's four bits complements it.
        code if layout.is_reversed() => BAM_LETTERS[usize::from(code.reverse_bits() >> 4)],
        code => BAM_LETTERS[usize::from(code)],
    };
    let known = if scores.first() == Some(&MISSING_QUALITY) { 0 } else { scores.len() };
    let quality = |index| scores[layout.stored_index(index)].min(93) + 33;
    Found::Record(Record {
        whole: (start..start + layout.bytes).into(),
        header: (start + layout.name.start..start + layout.name.end).into(),
        letters: Span::spell(spelled, layout.code_places().map(letter)),
        qualities: Span::spell(spelled, (0..known).map(quality)),
        is_spelled: true,
        is_first_mate: layout.flags & PAIRED != 0,
    })
}

pub fn mask(record: &mut [u8], is_masked: impl Fn(usize) -> bool) {
    let layout = Layout::of(record);
    for (_, (at, shift)) in layout.code_places().enumerate().filter(|&(index, _)| is_masked(index))
    {
        record[layout.codes.start + at] |= 15 << shift;
    }
}

/// Where a record's fields lie in it.
struct Layout {
    bytes: usize,
    flags: usize,
    name: Range<usize>,
    codes: Range<usize>,
    qualities: Range<usize>,
}

impl Layout {
    fn of(fixed: &[u8]) -> Self {
        let (name_bytes, length) = (number(&fixed[12..13]), number(&fixed[20..24]));
        let codes_start = FIXED_BYTES + name_bytes + 4 * number(&fixed[16..18]);
        let codes_end = codes_start + length.div_ceil(2);
        Self {
            bytes: 4 + number(&fixed[..4]),
            flags: number(&fixed[18..20]),
            name: FIXED_BYTES..FIXED_BYTES + name_bytes.saturating_sub(1),
            codes: codes_start..codes_end,
            qualities: codes_end..codes_end + length,
        }
    }

    fn is_reversed(&self) -> bool {
        self.flags & REVERSED != 0
    }

    /// Where the base that was sequenced at `index` is stored.
    fn stored_index(&self, index: usize) -> usize {
        if self.is_reversed() { self.qualities.len() - 1 - index } else { index }
    }

    /// The byte and the shift of each base's code, in the order of sequencing.
    fn code_places(&self) -> impl Iterator<Item = (usize, u8)> {
        let stored = (0..self.qualities.len()).map(|index| self.stored_index(index));
        stored.map(|index| (index / 2, if index % 2 == 0 { 4 } else { 0 }))
    }
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
