//! The reads of a BAM file, aligned or not.

use anyhow::{Context, Result};
use noodles_bam::Record;

use crate::io::Input;

pub const MAGIC: &[u8] = b"BAM\x01";
/// The letter of each 4-bit code, from section 4.2.3 of the SAM specification.
pub const LETTERS: &[u8; 16] = b"=ACMGRSVTWYHKDBN";

pub struct BamReader {
    reader: noodles_bam::io::Reader<Input>,
    record: Record,
    records_read: u64,
    letters_read: usize,
}

impl BamReader {
    pub fn new(input: Input) -> Result<Self> {
        let mut reader = noodles_bam::io::Reader::from(input);
        let header = reader.read_header();
        header.with_context(|| format!("{}: BAM header", reader.get_ref().label()))?;
        Ok(Self { reader, record: Record::default(), records_read: 0, letters_read: 0 })
    }

    pub fn next_record(&mut self) -> Result<bool> {
        self.letters_read = 0;
        loop {
            self.records_read += 1;
            let length = self.reader.read_record(&mut self.record);
            let place = || format!("{}: BAM record {}", self.input().label(), self.records_read);
            if length.with_context(place)? == 0 {
                self.record = Record::default();
                return Ok(false);
            }
            // These repeat a read that has a primary record too.
            let flags = self.record.flags();
            if !flags.is_secondary() && !flags.is_supplementary() {
                return Ok(true);
            }
        }
    }

    pub fn name(&self) -> &[u8] {
        self.record.name().map_or(b"*", |name| name)
    }

    pub fn read_letters(&mut self, letters: &mut [u8]) -> usize {
        let sequence = self.record.sequence();
        let codes = sequence.as_bytes();
        let count = letters.len().min(sequence.len() - self.letters_read);
        for (letter, index) in letters[..count].iter_mut().zip(self.letters_read..) {
            let shift = if index % 2 == 0 { 4 } else { 0 };
            *letter = LETTERS[usize::from(codes[index / 2] >> shift & 15)];
        }
        self.letters_read += count;
        count
    }

    pub fn input(&self) -> &Input {
        self.reader.get_ref()
    }
}
