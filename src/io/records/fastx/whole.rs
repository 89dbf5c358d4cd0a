//! Whole records in a stretch of text, with the places of their parts.

use anyhow::{Error, Result};

use super::four_lines;
use super::grammar::Parser;
use super::letters::is_blank;
use super::syntax::TextFormat;
use crate::engine::simd::Simd;
use crate::io::records::record::{Record, Span};

/// Letters are unwrapped this many at a time.
const PIECE_LETTERS: usize = 4096;

pub struct WholeRecords<'a> {
    text: &'a [u8],
    /// Whether the input ends with the text.
    is_last: bool,
    parser: Parser<&'a [u8]>,
    piece: [u8; PIECE_LETTERS],
}

/// What stands at a place in the text.
pub enum Found {
    Record(Record),
    /// A blank byte.
    Blank,
    /// The start of a record whose end has not been read.
    Incomplete,
    /// An error, and how many lines further on it is.
    Fault(Error, usize),
}

impl<'a> WholeRecords<'a> {
    pub fn new(text: &'a [u8], format: Option<TextFormat>, is_last: bool) -> Self {
        let mut parser = Parser::new(text, format, Simd::best());
        parser.qualities = Some(Vec::new());
        Self { text, is_last, parser, piece: [0; _] }
    }

    /// Letters and qualities that the text does not hold in one piece are added to `decoded`.
    #[inline(always)]
    pub fn at(&mut self, start: usize, decoded: &mut Vec<u8>) -> Found {
        match self.parser.is_fastq().then(|| four_lines::record_at(self.text, start)).flatten() {
            Some(record) => Found::Record(record),
            None if is_blank(self.text[start]) => Found::Blank,
            None => self.by_grammar(start, decoded),
        }
    }

    #[inline(never)]
    fn by_grammar(&mut self, start: usize, decoded: &mut Vec<u8>) -> Found {
        // A chromosome is not unwrapped before all of it is there.
        let is_fasta = self.parser.format == Some(TextFormat::Fasta);
        if is_fasta && !self.is_last && memchr::memchr(b'>', &self.text[start + 1..]).is_none() {
            return Found::Incomplete;
        }
        (self.parser.text, self.parser.newlines) = (&self.text[start..], 0);
        let first_letter = decoded.len();
        let parsed = self.parse(decoded);
        let bases = decoded.len() - first_letter;
        if parsed.is_ok() && self.parser.is_fastq() {
            self.finish_line();
            // An empty read has an empty line of qualities, or none.
            let rest = self.parser.text;
            let indent = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            if bases == 0 && rest.get(indent).is_none_or(|&byte| is_blank(byte)) {
                self.parser.text = &rest[indent..];
                self.finish_line();
            }
        }
        if self.parser.text.is_empty() && !self.is_last {
            return Found::Incomplete;
        }
        if let Err(error) = parsed {
            return Found::Fault(error, self.parser.newlines);
        }
        let header_bytes = memchr::memchr2(b'\n', b'\r', &self.text[start..]).unwrap_or(1);
        let qualities = self.parser.qualities.get_or_insert_default();
        Found::Record(Record {
            whole: (start..self.text.len() - self.parser.text.len()).into(),
            header: (start + 1..start + header_bytes).into(),
            letters: (first_letter..first_letter + bases).into(),
            qualities: Span::appended(decoded, |decoded| decoded.append(qualities)),
            is_decoded: true,
            ..Record::default()
        })
    }

    fn parse(&mut self, letters: &mut Vec<u8>) -> Result<()> {
        self.parser.read_header()?;
        while let count @ 1.. = self.parser.read_letters(&mut self.piece)? {
            letters.extend(&self.piece[..count]);
        }
        Ok(())
    }

    /// Passes over the line end at which the parser has stopped.
    fn finish_line(&mut self) {
        if let [b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..] = self.parser.text {
            self.parser.text = rest;
        }
    }
}

/// Puts N for the letters whose index `is_masked`, in a record that has `length` of them.
pub fn mask(record: &mut [u8], length: usize, is_masked: impl Fn(usize) -> bool) {
    let header_end = memchr::memchr2(b'\n', b'\r', record).unwrap_or_default();
    let (mut done, mut rest) = (0, &mut record[header_end..]);
    while done < length && !rest.is_empty() {
        // Up to the next blank. Most reads have none, and a look at all their bytes at once shows that.
        let len = rest.len().min(length - done).min(256);
        let has_blank = rest[..len].iter().fold(false, |any, &byte| any | is_blank(byte));
        let run =
            if has_blank { rest.iter().take_while(|&&byte| !is_blank(byte)).count() } else { len };
        for (index, letter) in (done..).zip(&mut rest[..run]) {
            *letter = if is_masked(index) { b'N' } else { *letter };
        }
        done += run;
        rest = rest.get_mut(run + usize::from(has_blank)..).unwrap_or_default();
    }
}
