//! What a sketching job reads, and what it tells its sink of that.

use std::sync::Arc;

use anyhow::Result;
use crossbeam_channel::Receiver;

use super::Sketch;
use super::collect::Method;
use super::format::SketchReader;
use super::pending::{Pending, Settled};
use crate::io::Input;
use crate::io::records::likeness;
use crate::io::records::sequence::Section;
use crate::io::samples::names;
use crate::io::samples::paths::InputFile;

/// A file, or a section of one.
pub(super) struct Part<M: Method> {
    pub file: usize,
    pub section: Option<Section>,
    /// For a section: whether its file holds reads, which only that file's head shows.
    pub is_of_reads: bool,
    pub ends_file: bool,
    /// Set if the file had to be looked into early, since a pipe cannot be opened twice.
    pub content: Option<Content>,
    pub sample: Arc<Pending<M>>,
}

pub(super) enum Content {
    /// Nothing of it has been read.
    Sequences(Box<Input>),
    Sketches(Box<SketchReader>),
}

/// What the sink is told, in input order.
pub(super) enum Entry<Outcome> {
    /// The sketch of a stretch of one file. It has a name only where it begins a record's sample.
    Piece(Sketch),
    Stored(Box<SketchReader>),
    /// Comes after some piece of its sample, and before the sample's end.
    Settled(Settled<Outcome>),
    /// All the entries of one file.
    Promised(Promise<Outcome>),
    EndOfFile,
}

/// The entries of a file that a lane of the GPU has taken.
pub(super) type Promise<Outcome> = Receiver<Result<Vec<Entry<Outcome>>>>;

impl Content {
    pub fn open(file: &InputFile) -> Result<Self> {
        let input = file.open()?;
        if SketchReader::recognises(&input)
            || input.head().is_empty() && names::has_sketch_suffix(&file.path)
        {
            return Ok(Self::Sketches(SketchReader::of_file(input, &file.path)?.into()));
        }
        Ok(Self::Sequences(input.into()))
    }

    pub fn holds_reads(&self) -> bool {
        matches!(self, Self::Sequences(input) if likeness::holds_reads(input.head()))
    }
}
