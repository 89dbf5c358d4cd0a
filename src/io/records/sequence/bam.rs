//! The reads of a BAM file, aligned or not, as they were sequenced.

use std::io::Read;

use anyhow::{Context, Result};

use crate::io::Input;
use crate::io::records::bam::{FIXED_BYTES, Layout, read_header};

pub struct BamReader {
    input: Input,
    record: Vec<u8>,
    layout: Layout,
    records_read: u64,
    letters_read: usize,
}

impl BamReader {
    pub fn new(mut input: Input) -> Result<Self> {
        read_header(&mut input).with_context(|| input.label().to_owned())?;
        let (record, layout) = Default::default();
        Ok(Self { input, record, layout, records_read: 0, letters_read: 0 })
    }

    pub fn next_record(&mut self) -> Result<bool> {
        self.letters_read = 0;
        loop {
            self.records_read += 1;
            let has_record = self.read_record();
            let place = || format!("{}: BAM record {}", self.input.label(), self.records_read);
            let has_record = has_record.with_context(place)?;
            if !self.layout.is_repeat() {
                return Ok(has_record);
            }
        }
    }

    pub fn name(&self) -> &[u8] {
        super::name_in(&self.record[self.layout.name.clone()])
    }

    pub fn read_letters(&mut self, letters: &mut [u8]) -> usize {
        let count = letters.len().min(self.layout.bases() - self.letters_read);
        for (letter, base) in letters[..count].iter_mut().zip(self.letters_read..) {
            *letter = self.layout.letter(&self.record, base);
        }
        self.letters_read += count;
        count
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    fn read_record(&mut self) -> Result<bool> {
        self.record.clear();
        self.layout = Layout::default();
        if self.input.by_ref().take(FIXED_BYTES as u64).read_to_end(&mut self.record)? == 0 {
            return Ok(false);
        }
        let layout = self.record.get(..FIXED_BYTES).and_then(Layout::of);
        let rest = layout.as_ref().map_or(0, |layout| layout.bytes - FIXED_BYTES);
        self.input.by_ref().take(rest as u64).read_to_end(&mut self.record)?;
        let whole = layout.filter(|layout| layout.bytes == self.record.len());
        self.layout = whole.context("it is cut short or corrupt")?;
        Ok(true)
    }
}
