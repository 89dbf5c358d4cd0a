//! Sketches in files: our own `.ddl`, BBTools' A48, and a table for people.

mod a48;
mod carrying;
mod ddl;
mod info;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Settings, Sketch};
use crate::io::Input;

pub(super) use carrying::Carrying;
pub(super) use ddl::recognises as is_ddl;

/// The formats that can be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Binary, with checksums. Files joined with `cat` are a valid file
    #[default]
    Ddl,
    /// BBTools' text format
    A48,
    /// A table that describes each sketch
    Info,
}

/// Reads `.ddl` or A48.
pub struct SketchReader {
    label: String,
    reader: Reader,
}

enum Reader {
    Ddl(ddl::Reader),
    A48(a48::Reader),
}

impl SketchReader {
    /// Whether `input` begins as a file of sketches does.
    pub fn recognises(input: &Input) -> bool {
        ddl::recognises(input.head()) || a48::recognises(input.head())
    }

    /// Reads as far as the settings.
    pub fn new(input: Input) -> Result<Self> {
        let label = input.label().to_owned();
        let reader = match input.head() {
            [] => bail!("{label} is empty, where sketches were expected"),
            head if a48::recognises(head) => a48::Reader::new(input).map(Reader::A48),
            _ => ddl::Reader::new(input).map(Reader::Ddl),
        };
        Ok(Self { reader: reader.with_context(|| label.clone())?, label })
    }

    /// The same, for the input at `path`.
    pub(super) fn of_file(input: Input, path: &Path) -> Result<Self> {
        let mut reader = Self::new(input)?;
        if let Reader::Ddl(reader) = &mut reader.reader {
            reader.path = Some(path.into());
        }
        Ok(reader)
    }

    pub(super) fn set_carrying(&mut self, carrying: Carrying) {
        if let Reader::Ddl(reader) = &mut self.reader {
            reader.carrying = carrying;
        }
    }

    /// The next sketch, or none at a proper end.
    pub fn next_sketch(&mut self) -> Result<Option<Sketch>> {
        let sketch = match &mut self.reader {
            Reader::Ddl(reader) => reader.next_sketch(),
            Reader::A48(reader) => reader.next_sketch(),
        };
        sketch.with_context(|| self.label.clone())
    }

    /// The settings of the latest sketch or, before any is read, of the first.
    pub fn settings(&self) -> &Settings {
        match &self.reader {
            Reader::Ddl(reader) => &reader.settings,
            Reader::A48(reader) => &reader.settings,
        }
    }

    /// What messages call the file.
    pub fn label(&self) -> &str {
        &self.label
    }
}

/// Writes sketches that share their settings, but may differ in their number of buckets.
pub struct SketchWriter<W> {
    output: W,
    settings: Settings,
    format: Format,
    written: u64,
    /// The `.ddl` segment that is open.
    segment: Option<ddl::Segment>,
}

impl<W: Write> SketchWriter<W> {
    /// Writes nothing yet.
    pub fn new(output: W, format: Format, settings: &Settings) -> Self {
        Self { output, settings: settings.clone(), format, written: 0, segment: None }
    }

    /// Adds a sketch.
    pub fn write(&mut self, sketch: &Sketch) -> Result<()> {
        let is_resized = sketch.registers.len() != self.settings.buckets;
        self.settings.buckets = sketch.registers.len();
        if self.written == 0 || (is_resized && self.format == Format::Ddl) {
            self.begin()?;
        }
        match &mut self.segment {
            Some(segment) => segment.write(&mut self.output, sketch)?,
            None if self.format == Format::A48 => {
                a48::write(&mut self.output, &self.settings, self.written, sketch)?
            }
            None => info::write(&mut self.output, &self.settings, sketch)?,
        }
        self.written += 1;
        Ok(())
    }

    /// Marks the end. A `.ddl` stream without this is refused by every reader.
    pub fn finish(mut self) -> Result<W> {
        if self.written == 0 {
            self.begin()?;
        }
        self.segment.map_or(Ok(()), |segment| segment.end(&mut self.output))?;
        Ok(self.output)
    }

    fn begin(&mut self) -> Result<()> {
        let (output, settings) = (&mut self.output, &self.settings);
        match self.format {
            Format::Ddl => {
                self.segment.take().map_or(Ok(()), |segment| segment.end(output))?;
                self.segment = Some(ddl::Segment::begin(output, settings)?);
            }
            Format::A48 => a48::write_header(output, settings)?,
            Format::Info => info::write_header(output)?,
        }
        Ok(())
    }
}
