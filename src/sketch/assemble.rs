//! Puts pieces together into each sample's sketch, and passes those on in order.

use std::collections::HashMap;
use std::mem;

use anyhow::Result;

use super::format::SketchReader;
use super::job::{Entry, Piece};
use super::samples::{Kind, Samples};
use super::{Basis, Grouping, Sketch};
use crate::io::mates::ReadNames;
use crate::io::names::printable;
use crate::io::text::{SHOWN, some_of_many};

/// What a run has read and made.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Sketches passed on.
    pub sketches: u64,
    /// Sequence records read.
    pub records: u64,
    /// Letters read.
    pub bases: u64,
    /// Files that held sketches.
    pub sketch_files: u64,
    /// Samples made of two mate files.
    pub paired_samples: u64,
    /// Sketches that hold no k-mer.
    pub empty_sketches: u64,
    /// The names of the first few of those.
    empty_examples: Vec<String>,
}

impl Report {
    /// What to add to a summary line if mate files were joined.
    pub fn mates_clause(&self) -> String {
        match self.paired_samples {
            0 => String::new(),
            1 => "; two mate files were read as one sample".into(),
            pairs => format!("; {pairs} pairs of mate files were read as one sample each"),
        }
    }

    /// What to tell the user of the empty sketches, if there were any.
    pub fn warning(&self) -> Option<String> {
        let names = some_of_many(&self.empty_examples, self.empty_sketches);
        (self.empty_sketches > 0)
            .then(|| format!("no usable k-mers in {names}; an empty sketch matches nothing"))
    }
}

pub(super) struct Assembler<'a, Sink> {
    samples: &'a Samples,
    basis: &'a Basis,
    name: Option<&'a str>,
    sink: Sink,
    report: Report,
    file: usize,
    /// The sequence so far of this file or, with `--per record`, of its latest record.
    current: Option<Piece>,
    file_holds_sketches: bool,
    /// What the earlier files gave, for each sample with files to come.
    partial: HashMap<usize, Piece>,
    /// Finished sketches that have to wait for an earlier sample's last file.
    held: HashMap<usize, Vec<Sketch>>,
    first_open_sample: usize,
}

impl<'a, Sink: FnMut(Sketch) -> Result<()>> Assembler<'a, Sink> {
    pub fn new(samples: &'a Samples, basis: &'a Basis, name: Option<&'a str>, sink: Sink) -> Self {
        Self {
            samples,
            basis,
            name,
            sink,
            report: Report::default(),
            file: 0,
            current: None,
            file_holds_sketches: false,
            partial: HashMap::new(),
            held: HashMap::new(),
            first_open_sample: 0,
        }
    }

    pub fn add(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Piece(piece) => self.add_piece(piece),
            Entry::Stored(reader) => self.add_stored(*reader),
            Entry::EndOfFile => self.end_file(),
        }
    }

    pub fn into_report(self) -> Report {
        self.report
    }

    fn add_piece(&mut self, piece: Piece) -> Result<()> {
        let census = piece.sketch.census;
        self.report.records += census.records;
        self.report.bases += census.bases;
        if matches!(self.samples.kind_of(self.file), Kind::Records)
            && census.records > 0
            && let Some(record) = self.current.take()
        {
            self.emit(record.sketch)?;
        }
        self.current = Some(piece.after(self.current.take()));
        Ok(())
    }

    fn add_stored(&mut self, mut reader: SketchReader) -> Result<()> {
        self.report.sketch_files += 1;
        self.file_holds_sketches = true;
        while let Some(mut sketch) = reader.next_sketch()? {
            self.basis.admit(reader.label(), reader.settings())?;
            sketch.fold(self.basis.fold_to().unwrap_or(usize::MAX));
            match self.samples.kind_of(self.file) {
                Kind::Pool(_) => {
                    self.current = Some(Piece::from(sketch).after(self.current.take()))
                }
                _ => self.emit(sketch)?,
            }
        }
        Ok(())
    }

    fn end_file(&mut self) -> Result<()> {
        let sample = self.samples.sample_of_file[self.file];
        let is_last = self.file == self.samples.samples[sample].last_file;
        let holds_sketches = mem::take(&mut self.file_holds_sketches);
        let empty = || Piece::from(Sketch::empty(String::new(), self.basis.settings().buckets));
        let (own, earlier) = (self.current.take(), self.partial.remove(&sample));
        match self.samples.kind_of(self.file) {
            Kind::Records => own.map_or(Ok(()), |record| self.emit(record.sketch))?,
            Kind::File(_) if holds_sketches => {}
            Kind::File(name) => self.emit_as(name, own.unwrap_or_else(empty))?,
            Kind::Pool(name) => {
                let pool = match own {
                    Some(own) => Some(own.after(earlier)),
                    None => earlier,
                };
                match is_last {
                    true => self.emit_as(name, pool.unwrap_or_else(empty))?,
                    false => self.partial.extend(pool.map(|pool| (sample, pool))),
                }
            }
            Kind::Mates { together, apart } => {
                let own = own.or_else(|| (!holds_sketches).then(empty));
                match is_last {
                    true => self.emit_mates([earlier, own], together, apart)?,
                    false => self.partial.extend(own.map(|own| (sample, own))),
                }
            }
        }
        self.file += 1;
        self.release_held()
    }

    fn emit_mates(
        &mut self,
        files: [Option<Piece>; 2],
        together: &str,
        apart: &[String; 2],
    ) -> Result<()> {
        match files {
            [Some(first), Some(second)] if first.read_names.agree(second.read_names) => {
                self.report.paired_samples += 1;
                self.emit_as(together, second.after(Some(first)))
            }
            files => {
                let mut named =
                    apart.iter().zip(files).filter_map(|(name, file)| Some((name, file?)));
                named.try_for_each(|(name, file)| self.emit_as(name, file))
            }
        }
    }

    fn emit_as(&mut self, name: &str, piece: Piece) -> Result<()> {
        self.emit(Sketch { name: name.into(), ..piece.sketch })
    }

    fn emit(&mut self, sketch: Sketch) -> Result<()> {
        let sample = self.samples.sample_of_file[self.file];
        if sample == self.first_open_sample {
            return self.pass_on(sketch);
        }
        self.held.entry(sample).or_default().push(sketch);
        Ok(())
    }

    fn release_held(&mut self) -> Result<()> {
        let samples = &self.samples.samples;
        while samples.get(self.first_open_sample).is_some_and(|sample| sample.last_file < self.file)
        {
            self.first_open_sample += 1;
            let held = self.held.remove(&self.first_open_sample).unwrap_or_default();
            held.into_iter().try_for_each(|sketch| self.pass_on(sketch))?;
        }
        Ok(())
    }

    fn pass_on(&mut self, mut sketch: Sketch) -> Result<()> {
        if self.name.is_some() && self.report.sketches > 0 {
            Err(Grouping::not_one_sketch())?;
        }
        sketch.name = printable(self.name.unwrap_or(&sketch.name)).into();
        self.report.sketches += 1;
        if sketch.is_empty() {
            self.report.empty_sketches += 1;
            if self.report.empty_examples.len() < SHOWN {
                self.report.empty_examples.push(sketch.name.clone());
            }
        }
        (self.sink)(sketch)
    }
}

impl From<Sketch> for Piece {
    fn from(sketch: Sketch) -> Self {
        Self { sketch, read_names: ReadNames::default() }
    }
}

impl Piece {
    /// Merges this into what came before it, if anything did.
    fn after(self, earlier: Option<Self>) -> Self {
        let Some(mut both) = earlier else {
            return self;
        };
        both.sketch.merge(&self.sketch);
        both.read_names.merge(self.read_names);
        both
    }
}
