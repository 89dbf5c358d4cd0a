//! The header and the records of BAM, as section 4.2 of the SAM specification lays them out.
//!
//! noodles gives no record's bytes back, which a filter has to pass on, and it allocates whatever
//! length a record claims.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::{Result, ensure};

pub const MAGIC: &[u8] = b"BAM\x01";
/// A record's length and its fields of fixed size.
pub const FIXED_BYTES: usize = 36;

const MAX_BYTES: usize = 1 << 30;
/// The letter of each 4-bit code.
const LETTERS: &[u8; 16] = b"=ACMGRSVTWYHKDBN";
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

/// Where a record's fields lie in it. Bases are numbered in the order in which they were sequenced.
#[derive(Default)]
pub struct Layout {
    pub bytes: usize,
    pub name: Range<usize>,
    flags: usize,
    codes_start: usize,
    qualities: Range<usize>,
}

impl Layout {
    /// From the first [`FIXED_BYTES`] of a record, if its fields fit in its length.
    pub fn of(fixed: &[u8]) -> Option<Self> {
        let (name_bytes, length) = (number(&fixed[12..13]), number(&fixed[20..24]));
        let codes_start = FIXED_BYTES + name_bytes + 4 * number(&fixed[16..18]);
        let codes_end = codes_start + length.div_ceil(2);
        let layout = Self {
            bytes: 4 + number(&fixed[..4]),
            name: FIXED_BYTES..FIXED_BYTES + name_bytes.saturating_sub(1),
            flags: number(&fixed[18..20]),
            codes_start,
            qualities: codes_end..codes_end + length,
        };
        (layout.qualities.end..=MAX_BYTES).contains(&layout.bytes).then_some(layout)
    }

    pub fn bases(&self) -> usize {
        self.qualities.len()
    }

    pub fn has_mate(&self) -> bool {
        self.flags & PAIRED != 0
    }

    /// Whether its read has a primary record too.
    pub fn is_repeat(&self) -> bool {
        self.flags & SECONDARY_OR_SUPPLEMENTARY != 0
    }

    pub fn letter(&self, record: &[u8], base: usize) -> u8 {
        let (at, shift) = self.code_place(base);
        let code = record[at] >> shift & 15;
        // Reversing a code's four bits complements it.
        LETTERS[usize::from(if self.is_reversed() { code.reverse_bits() >> 4 } else { code })]
    }

    /// As FASTQ has them, or none.
    pub fn qualities(&self, record: &[u8]) -> impl Iterator<Item = u8> {
        let scores = &record[self.qualities.clone()];
        let known = if scores.first() == Some(&MISSING_QUALITY) { 0 } else { scores.len() };
        (0..known).map(|base| scores[self.stored_index(base)].min(93) + 33)
    }

    /// Makes a base N.
    pub fn mask(&self, record: &mut [u8], base: usize) {
        let (at, shift) = self.code_place(base);
        record[at] |= 15 << shift;
    }

    fn is_reversed(&self) -> bool {
        self.flags & REVERSED != 0
    }

    fn stored_index(&self, base: usize) -> usize {
        if self.is_reversed() { self.bases() - 1 - base } else { base }
    }

    /// The byte and the shift of a base's code.
    fn code_place(&self, base: usize) -> (usize, u8) {
        let index = self.stored_index(base);
        (self.codes_start + index / 2, if index.is_multiple_of(2) { 4 } else { 0 })
    }
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
