//! Writes what a filter passes, in one format.

use std::io::Write;

use anyhow::{Context, Result, bail};

use crate::engine::gpu::DeviceText;
use crate::engine::pipeline::Engine;
use crate::engine::threads::side_by_side;
use crate::io::records::reads::ReadFormat;
use crate::io::{FileFormat, Output};

/// One output, or one for each mate.
pub struct ReadWriter<'a> {
    outputs: Vec<&'a mut Output>,
    engine: &'a Engine,
    /// The first file that had a format, and that format.
    first: Option<(String, ReadFormat)>,
}

impl<'a> ReadWriter<'a> {
    /// `engine` deflates.
    pub fn new(output: &'a mut Output, mates: Option<&'a mut Output>, engine: &'a Engine) -> Self {
        Self { outputs: [output].into_iter().chain(mates).collect(), engine, first: None }
    }

    pub fn suits_gpu(&self) -> bool {
        self.outputs.iter().all(|output| output.suits_gpu())
    }

    /// Writes the records for each output, which are on the host or else `on_device`. Fails if they
    /// cannot follow the earlier ones in one file.
    pub fn write(
        &mut self,
        label: &str,
        format: Option<&ReadFormat>,
        records: &[Vec<u8>; 2],
        on_device: &[DeviceText],
    ) -> Result<()> {
        let Some(format) = format else { return Ok(()) };
        match &self.first {
            None => self.begin(label, format)?,
            Some((_, earlier)) if earlier == format => {}
            Some((first, earlier)) if earlier.name() == format.name() => {
                bail!(
                    "{label} has another {} header than {first}; filter them one by one",
                    format.name()
                )
            }
            Some((first, earlier)) => bail!(
                "{label} is {}, and cannot share an output with the {} of {first}",
                format.name(),
                earlier.name()
            ),
        }
        side_by_side(self.outputs.iter_mut().zip(on_device), |(output, text)| {
            Ok(output.write_from(self.engine.gpu()?, text)?)
        })?;
        // One program may be reading both, a pair at a time. The second mates go first, since only
        // the first can be on stdout, which makes us wait for that program.
        for (output, records) in self.outputs.iter_mut().zip(records).rev() {
            output.deflate_on(self.engine.open_gpus());
            output.write_all(records)?;
            output.pass_on()?;
        }
        Ok(())
    }

    fn begin(&mut self, label: &str, format: &ReadFormat) -> Result<()> {
        let written = match format {
            ReadFormat::Fasta => FileFormat::Fasta,
            ReadFormat::Fastq => FileFormat::Fastq,
            ReadFormat::Sam(_) => FileFormat::Sam,
            ReadFormat::Bam(_) => FileFormat::Bam,
        };
        for output in &mut self.outputs {
            output
                .ensure_named_for(&[written])
                .with_context(|| format!("{label} is {}", format.name()))?;
            if written == FileFormat::Bam {
                output.compress_as_bam(self.engine.threads())?;
            }
            output.write_all(format.header())?;
        }
        self.first = Some((label.into(), format.clone()));
        Ok(())
    }
}
