//! What SAM and BAM have in common.

use std::ops::Range;

use noodles_sam::alignment::record::Flags;

/// Of a header, and of a record.
pub const MAX_BYTES: usize = 1 << 30;

/// Where a record's fields lie in it.
pub struct Fields {
    pub name: Range<usize>,
    pub flags: Flags,
    pub bases: usize,
    pub sequence: Range<usize>,
    /// Empty if they are missing.
    pub qualities: Range<usize>,
    pub tags_start: usize,
}

/// Whether a tag counts or spells the read's bases, so that masking some makes it false: modified
/// bases, and differences from the reference.
pub fn describes_bases(tag: &[u8]) -> bool {
    matches!(tag, b"MM" | b"ML" | b"MN" | b"Mm" | b"Ml" | b"NM" | b"MD" | b"cs")
}

/// Where `part`, which was cut from `whole`, lies in it.
pub fn range_in(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}
