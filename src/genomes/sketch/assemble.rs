//! Puts pieces together into each sample's sketch, and passes those on in order.

use std::mem;

use anyhow::{Context, Result};

use super::format::SketchReader;
use super::part::Entry;
use super::samples::{Kind, Samples};
use super::{Basis, Grouping, Report, Sketch};
use crate::error::THREAD_PANICKED;
use crate::io::samples::names::printable;

pub(super) struct Assembler<'a, Outcome, Sink> {
    samples: &'a Samples,
    basis: &'a Basis,
    name: Option<&'a str>,
    sink: Sink,
    report: Report,
    file: usize,
    /// This sample so far or, with `--per record`, the latest record.
    sketch: Option<Sketch>,
    outcome: Option<Outcome>,
    file_holds_sketches: bool,
}

impl<'a, Outcome, Sink> Assembler<'a, Outcome, Sink>
where
    Sink: FnMut(Sketch, Option<Outcome>, &mut Report) -> Result<()>,
{
    pub fn new(samples: &'a Samples, basis: &'a Basis, name: Option<&'a str>, sink: Sink) -> Self {
        Self {
            samples,
            basis,
            name,
            sink,
            report: Report::new(samples, basis),
            file: 0,
            sketch: None,
            outcome: None,
            file_holds_sketches: false,
        }
    }

    pub fn add(&mut self, entry: Entry<Outcome>) -> Result<()> {
        match entry {
            Entry::Piece(piece) => self.add_piece(piece)?,
            Entry::Stored(reader) => self.add_stored(*reader)?,
            Entry::Settled(settled) => self.outcome = Some(settled.outcome),
            Entry::Promised(promise) => {
                let entries = promise.recv().context(THREAD_PANICKED)?;
                entries?.into_iter().try_for_each(|entry| self.add(entry))?
            }
            Entry::EndOfFile => self.end_file()?,
        }
        Ok(())
    }

    pub fn into_report(self) -> Report {
        self.report
    }

    fn add_piece(&mut self, piece: Sketch) -> Result<()> {
        self.report.records += piece.census.records;
        self.report.bases += piece.census.bases;
        if matches!(self.samples.kind_of(self.file), Kind::Records) && piece.census.records > 0 {
            self.end_sample()?;
        }
        self.merge(piece);
        Ok(())
    }

    fn add_stored(&mut self, mut reader: SketchReader) -> Result<()> {
        self.report.sketch_files += 1;
        self.file_holds_sketches = true;
        while let Some(mut sketch) = reader.next_sketch()? {
            self.basis.admit(reader.label(), reader.settings())?;
            sketch.fold(self.basis.fold_to().unwrap_or(usize::MAX));
            match self.samples.kind_of(self.file) {
                Kind::Pool(_) => self.merge(sketch),
                _ => self.pass_on(sketch, None)?,
            }
        }
        Ok(())
    }

    fn merge(&mut self, sketch: Sketch) {
        match &mut self.sketch {
            Some(earlier) => earlier.merge(&sketch),
            none => *none = Some(sketch),
        }
    }

    fn end_file(&mut self) -> Result<()> {
        let is_last = self.samples.ends_sample(self.file);
        let holds_sketches = mem::take(&mut self.file_holds_sketches);
        let needs_sketch = match self.samples.kind_of(self.file) {
            Kind::Records => false,
            Kind::Pool(_) => is_last,
            Kind::File(_) => !holds_sketches,
        };
        if needs_sketch {
            let empty = || Sketch::empty(String::new(), self.basis.settings().buckets);
            self.sketch.get_or_insert_with(empty);
        }
        if is_last {
            self.samples.check_mates(self.file)?;
            self.end_sample()?;
        }
        self.file += 1;
        Ok(())
    }

    fn end_sample(&mut self) -> Result<()> {
        let outcome = self.outcome.take();
        let Some(mut sketch) = self.sketch.take() else { return Ok(()) };
        if let Some(name) = self.samples.kind_of(self.file).name() {
            sketch.name = name.into();
        }
        self.pass_on(sketch, outcome)
    }

    fn pass_on(&mut self, mut sketch: Sketch, outcome: Option<Outcome>) -> Result<()> {
        if self.name.is_some() && self.report.sketches > 0 {
            Err(Grouping::not_one_sketch())?;
        }
        sketch.name = printable(self.name.unwrap_or(&sketch.name)).into();
        self.report.sketches += 1;
        (self.sink)(sketch, outcome, &mut self.report)
    }
}
