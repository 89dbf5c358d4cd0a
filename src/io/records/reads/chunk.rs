//! A stretch of one file, and where its records lie.

use std::ops::Range;
use std::sync::Arc;

use super::ReadFormat;

#[derive(Default)]
pub struct Chunk {
    pub label: Arc<str>,
    pub format: Option<ReadFormat>,
    /// The stored bytes, and around them whatever an earlier use left.
    pub text: Vec<u8>,
    /// The letters and qualities that the text does not hold in one piece.
    pub spelled: Vec<u8>,
    pub records: Vec<Record>,
    pub records_before: usize,
    pub repeats: u64,
    /// The bytes that were taken from the file for it.
    pub stored_bytes: u64,
    pub is_last: bool,
}

#[derive(Default)]
pub struct Record {
    pub whole: Span,
    pub header: Span,
    pub letters: Span,
    pub qualities: Span,
    /// Whether the last two lie in [`Chunk::spelled`].
    pub is_spelled: bool,
    pub is_first_mate: bool,
}

/// What a parser finds at a place in the text.
pub enum Found {
    Record(Record),
    /// Bytes up to this place that are no read.
    Blanks(usize),
    /// A BAM record, up to this place, that repeats another's read.
    Repeat(usize),
    /// The start of something whose end has not been read.
    Incomplete,
    Fault,
}

/// A range of bytes, in half the room.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Chunk {
    #[inline]
    pub fn spelling_of(&self, record: &Record) -> &[u8] {
        if record.is_spelled { &self.spelled } else { &self.text }
    }
}

impl Span {
    /// Adds `bytes` to `spelled`, and says where.
    pub fn spell(spelled: &mut Vec<u8>, bytes: impl Iterator<Item = u8>) -> Self {
        let start = spelled.len();
        spelled.extend(bytes);
        (start..spelled.len()).into()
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
