//! FASTA and FASTQ, wrapped or not, with any line ends.

use std::io::{self, BufRead};
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail, ensure};

use super::letters::{self, is_blank};
use super::{FourLines, Section};
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::lines::Place;

/// The rest of a longer header, such as a nanopore read's tags, is passed over.
const MAX_HEADER_BYTES: usize = 4096;
/// Qualities are counted this far past the bases, since their line may never end.
const MAX_SURPLUS_QUALITIES: usize = 1 << 20;

/// Whether a sequence may hold this. Gaps and stops stand like any letter that is not a base.
#[inline]
pub fn is_symbol(byte: u8) -> bool {
    byte.is_ascii_alphabetic() | matches!(byte, b'-' | b'.' | b'*')
}

/// A header's first word.
#[inline]
pub fn name_in(header: &[u8]) -> &[u8] {
    let header = without_indent(header);
    &header[..memchr::memchr2(b' ', b'\t', header).unwrap_or(header.len())]
}

/// Whether a header's name ends within the part that is kept.
#[inline]
pub fn name_fits(header: &[u8]) -> bool {
    let kept = header.get(..MAX_HEADER_BYTES).map(without_indent);
    kept.is_none_or(|kept| name_in(kept).len() < kept.len())
}

/// Whether a FASTQ record's qualities may take several lines. `newlines` lie between its header and
/// its `+`, and `last` is the byte before that. Bare carriage returns are not counted.
pub fn may_wrap(newlines: usize, last: u8) -> bool {
    newlines > 2 || last == b'\r'
}

#[inline]
pub fn without_indent(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|&&byte| is_blank(byte)).count()..]
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::io) enum Format {
    Fasta,
    Fastq,
}

impl Format {
    pub fn starting_with(byte: u8) -> Option<Self> {
        match byte {
            b'>' => Some(Self::Fasta),
            b'@' => Some(Self::Fastq),
            _ => None,
        }
    }
}

pub struct FastxReader {
    input: Input,
    simd: Simd,
    /// Set by the first record.
    format: Option<Format>,
    start: Place,
    newlines: usize,
    last_byte: u8,
    header: Vec<u8>,
    /// While inside a sequence, its letters so far.
    letters: Option<usize>,
    newlines_before_sequence: usize,
    /// Stands in for `letters` in a record that has been checked whole.
    checked: Option<Rest>,
}

/// The part of a record that is still in the input's buffer: letters, and then what is not needed.
struct Rest {
    letters: usize,
    bytes: usize,
}

impl FastxReader {
    pub fn new(input: Input, simd: Simd) -> Self {
        let start = Place::start_of(&input);
        Self::resume(input, None, start, simd)
    }

    /// Reads text that stands at `start` in a longer one.
    pub fn resume(input: Input, format: Option<Format>, start: Place, simd: Simd) -> Self {
        Self {
            start,
            input,
            simd,
            format,
            newlines: 0,
            last_byte: b'\n',
            header: Vec::new(),
            letters: None,
            newlines_before_sequence: 0,
            checked: None,
        }
    }

    pub fn section(path: &Path, section: &Section, simd: Simd) -> Result<Self> {
        let input = Input::range(path, section.bytes.clone())?;
        let start = Place::within(path, section.bytes.start);
        let reader = Self::resume(input, Some(section.format), start, simd);
        Ok(Self { letters: section.lead_in.map(|_| 0), ..reader })
    }

    pub fn next_record(&mut self) -> Result<bool> {
        self.read_header().map_err(|error| self.locate(error))
    }

    pub fn name(&self) -> &[u8] {
        name_in(&self.header)
    }

    pub fn read_letters(&mut self, target: &mut [u8]) -> Result<usize> {
        self.read_sequence(target).map_err(|error| self.locate(error))
    }

    pub fn take_lines(&mut self, take: impl FnOnce(&[u8]) -> (usize, usize)) -> Result<()> {
        let Some(earlier) = self.letters else { return Ok(()) };
        let text = match self.input.fill_buf() {
            Ok(text) => text,
            Err(error) => return Err(self.locate(error.into())),
        };
        let (consumed, letters) = take(text);
        self.last_byte = text[..consumed].last().copied().unwrap_or(self.last_byte);
        self.input.consume(consumed);
        self.newlines += consumed - letters;
        self.letters = Some(earlier + letters);
        Ok(())
    }

    pub fn is_fastq(&self) -> bool {
        self.format == Some(Format::Fastq)
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    /// Begins the next record if it is of the usual kind, and whole in the buffer.
    fn begin_four_lines(&mut self) -> io::Result<bool> {
        let text = self.input.fill_buf()?;
        let Some(FourLines { header, letters, end, .. }) = FourLines::at(text, 0) else {
            return Ok(false);
        };
        self.header.clear();
        self.header.extend_from_slice(&text[header]);
        self.input.consume(letters.start);
        self.checked = Some(Rest { letters: letters.len(), bytes: end - letters.start });
        self.newlines += 4;
        Ok(true)
    }

    fn read_header(&mut self) -> Result<bool> {
        let Some(mark) = self.skip_blanks()? else {
            return Ok(false);
        };
        if self.is_fastq() && self.begin_four_lines()? {
            return Ok(true);
        }
        let found = Format::starting_with(mark);
        match self.format {
            None if found.is_none() => bail!("this is not FASTA, FASTQ or BAM: {}", self.quote()?),
            Some(_) if found != self.format => {
                bail!("expected the `@` of a FASTQ record: {}", self.quote()?)
            }
            _ => self.format = found,
        }
        self.input.consume(1);
        self.header.clear();
        self.read_line(true, MAX_HEADER_BYTES)?;
        if self.header.len() == MAX_HEADER_BYTES {
            let most = MAX_HEADER_BYTES - 1;
            ensure!(name_fits(&self.header), "a record's name is limited to {most} bytes");
            self.read_line(false, usize::MAX)?;
        }
        ensure!(self.peek()?.is_some(), "the input is cut short inside a header");
        self.letters = Some(0);
        self.newlines_before_sequence = self.newlines;
        Ok(true)
    }

    fn read_sequence(&mut self, target: &mut [u8]) -> Result<usize> {
        if let Some(Rest { letters, bytes }) = self.checked.take() {
            let count = letters.min(target.len());
            target[..count].copy_from_slice(&self.input.fill_buf()?[..count]);
            let rest = Rest { letters: letters - count, bytes: bytes - count };
            self.checked = (count < letters).then_some(rest);
            self.input.consume(if count < letters { count } else { bytes });
            return Ok(count);
        }
        let Some(earlier) = self.letters else {
            return Ok(0);
        };
        let mut count = 0;
        while count < target.len() {
            let text = self.input.fill_buf()?;
            match text.first().copied() {
                Some(byte) if byte.is_ascii_alphabetic() || is_blank(byte) => {
                    let copied = letters::copy(self.simd, text, &mut target[count..]);
                    self.last_byte = text[copied.consumed - 1];
                    self.input.consume(copied.consumed);
                    self.newlines += copied.newlines;
                    count += copied.letters;
                }
                Some(byte) if is_symbol(byte) => {
                    (target[count], self.last_byte) = (byte, byte);
                    self.input.consume(1);
                    count += 1;
                }
                next => {
                    self.end_sequence(next, earlier + count)?;
                    self.letters = None;
                    return Ok(count);
                }
            }
        }
        self.letters = Some(earlier + count);
        Ok(count)
    }

    fn end_sequence(&mut self, next: Option<u8>, length: usize) -> Result<()> {
        let starts_line = matches!(self.last_byte, b'\n' | b'\r');
        match (self.is_fastq(), next) {
            (false, None) => Ok(()),
            (false, Some(b'>')) if starts_line => Ok(()),
            (false, Some(b'>')) => {
                bail!("`>` inside a line; were files joined that lack a last line break?")
            }
            (true, None) => bail!("the input is cut short inside a record"),
            (true, Some(b'+')) if starts_line => self.skip_qualities(length),
            (true, Some(b'@')) if starts_line => bail!("the record before has no `+` line"),
            _ => bail!("a sequence holds something other than letters: {}", self.quote()?),
        }
    }

    fn skip_qualities(&mut self, length: usize) -> Result<()> {
        let is_wrapped = may_wrap(self.newlines - self.newlines_before_sequence, self.last_byte);
        self.read_line(false, usize::MAX)?;
        let (mut qualities, most) = (0, length + MAX_SURPLUS_QUALITIES);
        while qualities < length && self.skip_blanks()?.is_some() {
            qualities += self.read_line(false, most)?;
            if !is_wrapped {
                break;
            }
        }
        if qualities < length {
            ensure!(self.peek()?.is_some(), "the input is cut short inside a record");
        }
        ensure!(qualities < most, "the record has {length} bases but far more qualities");
        ensure!(qualities == length, "the record has {length} bases but {qualities} qualities");
        Ok(())
    }

    /// Reads up to the line's end and returns the length, less any blanks that trail. It may stop
    /// anywhere once that is `enough`.
    fn read_line(&mut self, is_header: bool, enough: usize) -> io::Result<usize> {
        let (mut read, mut length) = (0, 0);
        loop {
            let text = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', text);
            let part = &text[..end.unwrap_or(text.len())];
            if is_header {
                self.header.extend(&part[..part.len().min(MAX_HEADER_BYTES - self.header.len())]);
            }
            if let Some(last) = part.iter().rposition(|&byte| !is_blank(byte)) {
                length = read + last + 1;
            }
            let (count, has_ended) = (part.len(), end.is_some() || text.is_empty());
            read += count;
            self.input.consume(count);
            if has_ended || length >= enough {
                return Ok(length);
            }
        }
    }

    /// Returns the next byte that is not blank, and leaves it unread.
    fn skip_blanks(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(byte) if is_blank(byte) => self.newlines += usize::from(byte == b'\n'),
                next => return Ok(next),
            }
            self.input.consume(1);
        }
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    /// Describes the text at which parsing stopped.
    fn quote(&mut self) -> io::Result<String> {
        Ok(match self.input.fill_buf()? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16; save it as UTF-8".into(),
            text => {
                let line = text.split(|&byte| byte == b'\n').next().unwrap_or(text);
                format!("found \"{}\"", line[..line.len().min(20)].escape_ascii())
            }
        })
    }

    #[cold]
    fn locate(&self, error: Error) -> Error {
        anyhow!("{}: {error:#}", self.start.describe(self.newlines))
    }
}
