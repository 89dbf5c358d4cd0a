//! A stretch of one file, and where its records lie.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Error;

use crate::io::records::format::ReadFormat;
use crate::io::records::mates::Naming;
use crate::io::records::record::{Record, Span};

#[derive(Default)]
pub struct Chunk {
    pub label: Arc<str>,
    pub format: Option<ReadFormat>,
    /// The stored bytes, and around them whatever an earlier use left.
    pub text: Vec<u8>,
    /// The letters and qualities that the text does not hold in one piece.
    pub decoded: Vec<u8>,
    pub records: Vec<Record>,
    /// In order of their owners, those without one first.
    pub secondaries: Vec<Secondary>,
    /// Found ahead of the others, and moved among them if they turn out to be records.
    pub likely_records: Vec<Record>,
    /// Where those then lie, and their lines.
    pub counted: (Range<usize>, usize),
    pub records_before: usize,
    /// The bytes that were taken from the file for it.
    pub stored_bytes: u64,
    pub is_last: bool,
}

/// A secondary or supplementary record of SAM or BAM.
pub struct Secondary {
    pub whole: Span,
    pub name: Span,
    pub mate_number: Option<u8>,
    /// The index of its read's primary record, if that is next to it.
    pub owner: Option<usize>,
}

/// Which of an input's records are followed by their mates.
#[derive(Clone, Copy, PartialEq)]
pub enum Mates {
    None,
    /// Those that the flags or the names show to be. Text is looked into when it is opened, and becomes
    /// `None` or `Named`.
    Found,
    Named(Naming),
    /// Every second one.
    Alternate,
}

/// Where the whole reads and pairs in a chunk's text end, or what is wrong with it.
pub type Split = Result<usize, Fault>;

pub struct Fault {
    pub error: Error,
    /// The start of the record, and the lines from there to the fault.
    pub at: usize,
    pub lines: usize,
}
