//! The primary records of SAM or BAM, one at a time.

use std::io::Read;

use anyhow::{Context, Result};

use crate::io::Input;
use crate::io::records::alignment::Encoding;

pub struct AlignmentReader {
    pub input: Input,
    pub encoding: Encoding,
    /// Of the latest record.
    pub name: Vec<u8>,
    pub mate_number: Option<u8>,
    stored: Vec<u8>,
    letters: Vec<u8>,
    letters_read: usize,
    /// The records so far or, in SAM, the lines.
    position: usize,
}

impl AlignmentReader {
    /// `input` stands after `header`.
    pub fn new(input: Input, encoding: Encoding, header: &[u8]) -> Self {
        let (name, stored, letters) = Default::default();
        let position = encoding.position_after(header);
        Self {
            input,
            encoding,
            name,
            mate_number: None,
            stored,
            letters,
            letters_read: 0,
            position,
        }
    }

    pub fn next_record(&mut self) -> Result<bool> {
        self.letters.clear();
        self.letters_read = 0;
        self.read_primary().with_context(|| self.encoding.place(self.input.label(), self.position))
    }

    pub fn read_letters(&mut self, letters: &mut [u8]) -> Result<usize> {
        let count = (&self.letters[self.letters_read..]).read(letters)?;
        self.letters_read += count;
        Ok(count)
    }

    fn read_primary(&mut self) -> Result<bool> {
        loop {
            self.position += 1;
            self.encoding.read_record(&mut self.input, &mut self.stored)?;
            if self.stored.is_empty() {
                return Ok(false);
            }
            if let Some(record) =
                self.encoding.parse(&self.stored)?.filter(|record| !record.is_secondary())
            {
                self.stored[record.name()].clone_into(&mut self.name);
                self.mate_number = record.mate_number();
                record.append_letters(&mut self.letters);
                return Ok(true);
            }
        }
    }
}
