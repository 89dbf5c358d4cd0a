//! Puts pieces together into each sample's sketch, and passes those on in order.

use std::mem;

use anyhow::{Context, Result};

use super::format::SketchReader;
use super::job::Entry;
use super::pending::Settled;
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
    /// Each side of this sample so far or, with `--per record`, the latest record.
    sides: [Option<Sketch>; 2],
    settled: Settled<Outcome>,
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
            report: Report::default(),
            file: 0,
            sides: [None, None],
            settled: Settled::default(),
            file_holds_sketches: false,
        }
    }

    pub fn add(&mut self, entry: Entry<Outcome>) -> Result<()> {
        match entry {
            Entry::Piece(piece) => self.add_piece(piece)?,
            Entry::Stored(reader) => self.add_stored(*reader)?,
            Entry::Settled(settled) => self.settled = settled,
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
        match &mut self.sides[self.samples.side_of(self.file)] {
            Some(earlier) => earlier.merge(&sketch),
            side => *side = Some(sketch),
        }
    }

    fn end_file(&mut self) -> Result<()> {
        let is_last = self.samples.ends_sample(self.file);
        let holds_sketches = mem::take(&mut self.file_holds_sketches);
        let needs_sketch = match self.samples.kind_of(self.file) {
            Kind::Records => false,
            Kind::Pool(_) => is_last,
            Kind::File(_) | Kind::Mates { .. } => !holds_sketches,
        };
        if needs_sketch {
            let empty = || Sketch::empty(String::new(), self.basis.settings().buckets);
            self.sides[self.samples.side_of(self.file)].get_or_insert_with(empty);
        }
        if is_last {
            self.end_sample()?;
        }
        self.file += 1;
        Ok(())
    }

    fn end_sample(&mut self) -> Result<()> {
        let Settled { read_names, outcomes, .. } = mem::take(&mut self.settled);
        let mut are_mates = false;
        if let (Some([first, second]), Kind::Mates { apart, .. }) =
            (read_names.as_deref(), self.samples.kind_of(self.file))
        {
            first.ensure_in_step(*second, [&apart[0], &apart[1]])?;
            are_mates = first.agree(*second);
        }
        let [mut first, mut second] = mem::take(&mut self.sides);
        if let (Some(first), Some(second)) = (&mut first, second.take_if(|_| are_mates)) {
            self.report.paired_samples += 1;
            first.merge(&second);
        }
        for (side, (sketch, outcome)) in [first, second].into_iter().zip(outcomes).enumerate() {
            let Some(mut sketch) = sketch else { continue };
            match self.samples.kind_of(self.file) {
                Kind::Records => {}
                Kind::File(name) | Kind::Pool(name) => sketch.name.clone_from(name),
                Kind::Mates { together, .. } if are_mates => sketch.name.clone_from(together),
                Kind::Mates { apart, .. } => sketch.name.clone_from(&apart[side]),
            }
            self.pass_on(sketch, outcome)?;
        }
        Ok(())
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
