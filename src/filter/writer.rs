//! Writes what a filter passes, in the format that it came in.

use std::io::Write;
use std::num::NonZero;

use anyhow::{Result, bail};

use super::Passed;

use crate::io::Output;
use crate::io::reads::ReadFormat;

/// One output, or one for each mate.
pub struct ReadWriter<'a> {
    outputs: Vec<&'a mut Output>,
    threads: NonZero<usize>,
    /// The first file that had a format, and that format.
    first: Option<(String, ReadFormat)>,
}

impl<'a> ReadWriter<'a> {
    /// `threads` compress BAM.
    pub fn new(
        output: &'a mut Output,
        mates: Option<&'a mut Output>,
        threads: NonZero<usize>,
    ) -> Self {
        Self { outputs: [output].into_iter().chain(mates).collect(), threads, first: None }
    }

    /// Fails if the records cannot follow the earlier ones in one file.
    pub fn write(&mut self, passed: &Passed) -> Result<()> {
        let Passed { label, format: Some(format), .. } = passed else { return Ok(()) };
        match &self.first {
            None => self.begin(label, format)?,
            Some((_, earlier)) if earlier == format => {}
            Some((first, earlier)) if earlier.name() == format.name() => {
                bail!("{label} has another BAM header than {first}; filter them one by one")
            }
            Some((first, earlier)) => bail!(
                "{label} is {}, and cannot share an output with the {} of {first}",
                format.name(),
                earlier.name()
            ),
        }
        match &mut self.outputs[..] {
            [first, second] => write_in_turns([first, second], &passed.records),
            outputs => Ok(outputs[0].write_all(&passed.records[0])?),
        }
    }

    fn begin(&mut self, label: &str, format: &ReadFormat) -> Result<()> {
        if let ReadFormat::Bam(header) = format {
            for output in &mut self.outputs {
                output.compress_as_bam(self.threads)?;
                output.write_all(header)?;
            }
        }
        self.first = Some((label.into(), format.clone()));
        Ok(())
    }
}

/// One process may be reading both outputs from pipes, a pair at a time. It would wait for ever if
/// either got further ahead than a pipe holds.
fn write_in_turns(mut outputs: [&mut Output; 2], records: &[Vec<u8>; 2]) -> Result<()> {
    const TURN_BYTES: usize = 32 << 10;
    let turns = records[0].len().max(records[1].len()).div_ceil(TURN_BYTES);
    for turn in 0..turns {
        for (output, records) in outputs.iter_mut().zip(records) {
            let [start, end] = [turn, turn + 1].map(|turn| records.len() * turn / turns);
            output.write_all(&records[start..end])?;
            output.flush()?;
        }
    }
    Ok(())
}
