//! The one grammar of FASTA and FASTQ: wrapped or not, with any line ends. It words every error.

use std::io::{self, BufRead};

use anyhow::{Result, bail, ensure};

use super::four_lines;
use super::letters::{self, is_blank};
use super::syntax::{MAX_HEADER_BYTES, TextFormat, is_symbol, name_fits};
use crate::engine::simd::Simd;
use crate::io::records::record::Record;

/// Qualities are counted this far past the bases, since their line may never end.
const MAX_SURPLUS_QUALITIES: usize = 1 << 20;

/// Call [`read_header`](Self::read_header), then [`read_letters`](Self::read_letters) until that gives none.
pub struct Parser<Text> {
    pub text: Text,
    /// Set by the first record.
    pub format: Option<TextFormat>,
    /// Up to the place that has been reached, or that an error is about.
    pub newlines: usize,
    /// That of the latest record, without its mark.
    pub header: Vec<u8>,
    /// If this is set, the qualities are added to it.
    pub qualities: Option<Vec<u8>>,
    simd: Simd,
    last_byte: u8,
    /// While inside a sequence, its letters so far.
    letters: Option<usize>,
    /// Stands in for `letters` in a record that has been checked whole.
    checked: Option<Rest>,
}

/// Where the bytes of a line go.
#[derive(Clone, Copy)]
enum Keep {
    Nothing,
    Header,
    Qualities,
}

/// The part of a record that is still in the input's buffer: letters, and then what is not needed.
struct Rest {
    letters: usize,
    bytes: usize,
}

impl<Text: BufRead> Parser<Text> {
    pub fn new(text: Text, format: Option<TextFormat>, simd: Simd) -> Self {
        Self {
            text,
            format,
            newlines: 0,
            header: Vec::new(),
            qualities: None,
            simd,
            last_byte: b'\n',
            letters: None,
            checked: None,
        }
    }

    /// For text that begins among the letters of a FASTA record.
    pub fn inside_sequence(self) -> Self {
        Self { letters: Some(0), ..self }
    }

    /// Shows `take` some of the text that follows the letters read so far, if the record has any. It
    /// returns the bytes that it has taken, and how many were letters. The others must be line feeds.
    pub fn take_lines(&mut self, take: impl FnOnce(&[u8]) -> (usize, usize)) -> Result<()> {
        let Some(earlier) = self.letters else { return Ok(()) };
        let text = self.text.fill_buf()?;
        let (consumed, letters) = take(text);
        self.last_byte = text[..consumed].last().copied().unwrap_or(self.last_byte);
        self.text.consume(consumed);
        self.newlines += consumed - letters;
        self.letters = Some(earlier + letters);
        Ok(())
    }

    pub fn is_fastq(&self) -> bool {
        self.format == Some(TextFormat::Fastq)
    }

    /// Begins the next record if it is of the usual kind, and whole in the buffer.
    fn begin_four_lines(&mut self) -> io::Result<bool> {
        let text = self.text.fill_buf()?;
        let Some(Record { whole, header, letters, .. }) = four_lines::record_at(text, 0) else {
            return Ok(false);
        };
        self.header.clear();
        self.header.extend_from_slice(header.of(text));
        let [start, letters_end, end] =
            [letters.start, letters.end, whole.end].map(|at| at as usize);
        self.text.consume(start);
        self.checked = Some(Rest { letters: letters_end - start, bytes: end - start });
        self.newlines += 4;
        Ok(true)
    }

    /// Begins the next record. False at the end of the text.
    pub fn read_header(&mut self) -> Result<bool> {
        let Some(mark) = self.skip_blanks()? else {
            return Ok(false);
        };
        if self.is_fastq() && self.qualities.is_none() && self.begin_four_lines()? {
            return Ok(true);
        }
        let found = TextFormat::starting_with(mark);
        match self.format {
            None if found.is_none() => {
                bail!("this is not FASTA, FASTQ, SAM or BAM: {}", self.quote()?)
            }
            Some(_) if found != self.format => {
                bail!("expected the `@` of a FASTQ record: {}", self.quote()?)
            }
            _ => self.format = found,
        }
        self.text.consume(1);
        self.header.clear();
        self.read_line(Keep::Header, MAX_HEADER_BYTES)?;
        if self.header.len() == MAX_HEADER_BYTES {
            let limit = MAX_HEADER_BYTES - 1;
            ensure!(name_fits(&self.header), "a record's name is limited to {limit} bytes");
            self.read_line(Keep::Nothing, usize::MAX)?;
        }
        ensure!(self.peek()?.is_some(), "the input is cut short inside a header");
        self.letters = Some(0);
        Ok(true)
    }

    /// Puts the next letters into `target`, and returns how many: none once the record has ended.
    pub fn read_letters(&mut self, target: &mut [u8]) -> Result<usize> {
        if let Some(Rest { letters, bytes }) = self.checked.take() {
            let count = letters.min(target.len());
            target[..count].copy_from_slice(&self.text.fill_buf()?[..count]);
            let rest = Rest { letters: letters - count, bytes: bytes - count };
            self.checked = (count < letters).then_some(rest);
            self.text.consume(if count < letters { count } else { bytes });
            return Ok(count);
        }
        let Some(earlier) = self.letters else {
            return Ok(0);
        };
        let mut count = 0;
        while count < target.len() {
            let text = self.text.fill_buf()?;
            match text.first().copied() {
                Some(byte) if byte.is_ascii_alphabetic() || is_blank(byte) => {
                    let copied = letters::copy(self.simd, text, &mut target[count..]);
                    self.last_byte = text[copied.consumed - 1];
                    self.text.consume(copied.consumed);
                    self.newlines += copied.newlines;
                    count += copied.letters;
                }
                Some(byte) if is_symbol(byte) => {
                    (target[count], self.last_byte) = (byte, byte);
                    self.text.consume(1);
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
            (true, Some(b'+')) if starts_line => self.read_qualities(length),
            (true, Some(b'@')) if starts_line => bail!("the record before has no `+` line"),
            _ => bail!("a sequence holds something other than letters: {}", self.quote()?),
        }
    }

    /// Qualities may be wrapped and may start with `@`, so only their number shows where they end.
    fn read_qualities(&mut self, bases: usize) -> Result<()> {
        self.read_line(Keep::Nothing, usize::MAX)?;
        let (mut count, limit) = (0, bases + MAX_SURPLUS_QUALITIES);
        // The qualities and newlines up to the latest line's end, and up to the last `@` after a line.
        let (mut latest, mut before) = (None, None);
        while count < bases && self.skip_blanks()?.is_some() {
            let may_be_header = self.peek()? == Some(b'@');
            count += self.read_line(Keep::Qualities, limit)?;
            before = latest.filter(|_| may_be_header).or(before);
            latest = Some((count, self.newlines));
        }
        if count == bases {
            return Ok(());
        }
        // Too few qualities would have drawn in the next record.
        (count, self.newlines) = before.or(latest).unwrap_or((count, self.newlines));
        ensure!(count > bases || before.is_some(), "the input is cut short inside a record");
        ensure!(count < limit, "the record has {bases} bases but far more qualities");
        bail!("the record has {bases} bases but {count} qualities")
    }

    /// Reads up to the line's end and returns the length, less any blanks that trail. It may stop
    /// anywhere once that is `enough`.
    fn read_line(&mut self, keep: Keep, enough: usize) -> io::Result<usize> {
        let (mut read, mut length) = (0, 0);
        loop {
            let text = self.text.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', text);
            let part = &text[..end.unwrap_or(text.len())];
            if let Some(last) = part.iter().rposition(|&byte| !is_blank(byte)) {
                length = read + last + 1;
            }
            read += part.len();
            let is_done = end.is_some() || text.is_empty() || length >= enough;
            match (keep, &mut self.qualities) {
                (Keep::Header, _) => {
                    let room = MAX_HEADER_BYTES - self.header.len();
                    self.header.extend(&part[..part.len().min(room)]);
                }
                (Keep::Qualities, Some(qualities)) => {
                    qualities.extend(part);
                    qualities.truncate(qualities.len() - if is_done { read - length } else { 0 });
                }
                _ => {}
            }
            let consumed = part.len();
            self.text.consume(consumed);
            if is_done {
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
            self.text.consume(1);
        }
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.text.fill_buf()?.first().copied())
    }

    /// Describes the text at which parsing stopped.
    fn quote(&mut self) -> io::Result<String> {
        Ok(match self.text.fill_buf()? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16; save it as UTF-8".into(),
            text => {
                let line = text.split(|&byte| byte == b'\n').next().unwrap_or(text);
                format!("found \"{}\"", line[..line.len().min(20)].escape_ascii())
            }
        })
    }
}
