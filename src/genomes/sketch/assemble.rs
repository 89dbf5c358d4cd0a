//! Puts pieces together into each sample's sketch, and passes those on in order.

use std::mem;

use anyhow::{Context, Result, ensure};

use super::format::SketchReader;
use super::only::Only;
use super::part::Entry;
use super::samples::{Kind, Samples};
use super::{Basis, Census, Grouping, MinCount, Per, Report, Settings, Sketch};
use crate::UsageError;
use crate::error::THREAD_PANICKED;
use crate::io::records::likeness::MAX_SHORT_RECORD;
use crate::io::samples::names::printable;

pub(super) struct Assembler<'a, Outcome, Sink> {
    samples: &'a Samples,
    basis: &'a Basis,
    grouping: &'a Grouping,
    only: Option<Only>,
    sink: Sink,
    report: Report,
    file: usize,
    /// This sample so far or, with `--per record`, the latest record.
    sketch: Option<Sketch>,
    outcome: Option<Outcome>,
    file_holds_sketches: bool,
    /// Whether any of this sample was sketched here, and not stored.
    has_pieces: bool,
    /// Whether this sample has more bases than a sketch can carry.
    is_too_long: bool,
}

impl<'a, Outcome, Sink> Assembler<'a, Outcome, Sink>
where
    Sink: FnMut(Sketch, Option<Outcome>, &mut Report) -> Result<()>,
{
    pub fn new(
        samples: &'a Samples,
        basis: &'a Basis,
        grouping: &'a Grouping,
        only: Option<Only>,
        sink: Sink,
    ) -> Self {
        Self {
            samples,
            basis,
            grouping,
            only,
            sink,
            report: Report::new(samples, basis),
            file: 0,
            sketch: None,
            outcome: None,
            file_holds_sketches: false,
            has_pieces: false,
            is_too_long: false,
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

    pub fn into_report(mut self) -> Report {
        self.report.unmatched = self.only.and_then(|only| only.warning());
        self.report
    }

    fn add_piece(&mut self, piece: Sketch) -> Result<()> {
        if self.only.is_some() && self.grouping.per == Per::All {
            Err(UsageError("--only with --per all takes stored sketches, not sequences".into()))?;
        }
        self.report.records += piece.census.records;
        self.report.bases += piece.census.bases;
        if matches!(self.samples.kind_of(self.file), Kind::Records) && piece.census.records > 0 {
            self.end_sample()?;
        }
        self.has_pieces = true;
        self.merge(piece);
        Ok(())
    }

    fn add_stored(&mut self, mut reader: SketchReader) -> Result<()> {
        self.report.sketch_files += 1;
        self.file_holds_sketches = true;
        while let Some(mut sketch) = reader.next_sketch()? {
            self.basis.admit(reader.label(), reader.settings())?;
            if !self.is_wanted(&sketch.name) {
                continue;
            }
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
            Some(earlier) => {
                let could_carry = earlier.assembly.is_some() && sketch.assembly.is_some();
                earlier.merge(&sketch);
                self.is_too_long |= could_carry && earlier.assembly.is_none();
            }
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
        if needs_sketch && self.sketch.is_none() {
            self.sketch = Some(Sketch::empty(String::new(), self.basis.settings().buckets));
            self.has_pieces = true;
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
        let (has_pieces, is_too_long) =
            (mem::take(&mut self.has_pieces), mem::take(&mut self.is_too_long));
        if has_pieces && !self.is_wanted(self.grouping.name.as_ref().unwrap_or(&sketch.name)) {
            return Ok(());
        }
        if sketch.assembly.is_some() && is_redundant(&sketch, self.basis.settings()) {
            let Census { bases, records, .. } = sketch.census;
            let may_have_errors = self.grouping.min_count == MinCount::Auto && has_pieces;
            ensure!(
                !may_have_errors || bases > records.saturating_mul(MAX_SHORT_RECORD),
                "{} seems to be reads in FASTA, whose errors would give too low an ANI; \
                give them as FASTQ, or set --min-count (3 suits 30x, and 1 keeps all)",
                sketch.name
            );
            self.report.redundant.add_if(true, &sketch.name);
            sketch.strip();
        }
        self.report.too_long.add_if(is_too_long, &sketch.name);
        self.pass_on(sketch, outcome)
    }

    fn is_wanted(&mut self, name: &str) -> bool {
        self.only.as_mut().is_none_or(|only| only.admits(name))
    }

    fn pass_on(&mut self, mut sketch: Sketch, outcome: Option<Outcome>) -> Result<()> {
        let name = self.grouping.name.as_deref();
        if name.is_some() && self.report.sketches > 0 {
            Err(Grouping::not_one_sketch())?;
        }
        sketch.name = printable(name.unwrap_or(&sketch.name)).into();
        self.report.sketches += 1;
        (self.sink)(sketch, outcome, &mut self.report)
    }
}

/// Whether FASTA holds its k-mers so often that it is reads, or many genomes, and not one assembly.
fn is_redundant(sketch: &Sketch, settings: &Settings) -> bool {
    const MIN_RECORDS: u64 = 100;
    /// Errors give short reads many k-mers of their own, and repeats give a plant few.
    const MAX_BASES_PER_KMER: [u64; 2] = [2, 4];

    let (bases, records) = (sketch.census.composition.acgt, sketch.census.records);
    let has_room_for_all = bases < 1 << (2 * settings.k - 1);
    let max_bases_per_kmer =
        MAX_BASES_PER_KMER[usize::from(bases > records.saturating_mul(MAX_SHORT_RECORD))];
    records >= MIN_RECORDS
        && has_room_for_all
        && bases / max_bases_per_kmer > settings.scoring().cardinality(&sketch.registers)
}
