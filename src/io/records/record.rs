//! Where the parts of a record lie in a stretch of input.

use std::ops::Range;

#[derive(Default)]
pub struct Record {
    pub whole: Span,
    pub header: Span,
    pub letters: Span,
    pub qualities: Span,
    /// Whether the last two lie in a buffer of decoded bytes, as the input does not hold them in one piece.
    pub is_decoded: bool,
    /// Whether the next record is its mate.
    pub is_first_mate: bool,
    /// 1 or 2, if the flags of SAM or BAM say which read of a pair it is.
    pub mate_number: Option<u8>,
}

/// A range of bytes, in half the room.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The part of `bytes` that `append` adds.
    pub fn appended(bytes: &mut Vec<u8>, append: impl FnOnce(&mut Vec<u8>)) -> Self {
        let start = bytes.len();
        append(bytes);
        (start..bytes.len()).into()
    }

    #[inline]
    pub fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }
}

impl From<Range<usize>> for Span {
    #[inline]
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}
