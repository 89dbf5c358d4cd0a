//! Finds whole FASTA and FASTQ records in text. It only says that there is a fault, and the
//! streaming parser then words the error.

use std::ops::Range;

use super::chunk::{Found, Record, Span};
use crate::io::records::sequence::{
    FourLines, all, is_blank, is_symbol, may_wrap, name_fits, without_indent,
};

/// Some text, which ends with a line end if it is the end of the input.
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub is_last: bool,
}

/// The bytes of a line, and the start of the next.
struct Line(Range<usize>, usize);

impl Text<'_> {
    pub fn fasta_at(&self, start: usize, spelled: &mut Vec<u8>) -> Found {
        self.record_at(start, b'>', |header, first| {
            let is_header = |&mark: &usize| matches!(self.bytes[mark - 1], b'\n' | b'\r');
            let mut marks = memchr::memchr_iter(b'>', &self.bytes[first..]).map(|at| first + at);
            let end = marks.find(is_header).or(self.is_last.then_some(self.bytes.len()))?;
            Some(self.record(start..end, header, first..end, None, spelled))
        })
    }

    #[inline]
    pub fn fastq_at(&self, start: usize, spelled: &mut Vec<u8>) -> Found {
        let Some(FourLines { header, letters, qualities, end }) = FourLines::at(self.bytes, start)
        else {
            let rest = |header, first| self.any_fastq(start, header, first, spelled);
            return self.record_at(start, b'@', rest);
        };
        Found::Record(Record {
            whole: (start..end).into(),
            header: header.into(),
            letters: letters.into(),
            qualities: qualities.into(),
            ..Record::default()
        })
    }

    /// `rest` is given the header and the start of the line after it.
    #[inline(always)]
    fn record_at(
        &self,
        start: usize,
        mark: u8,
        rest: impl FnOnce(Range<usize>, usize) -> Option<Found>,
    ) -> Found {
        match self.bytes[start] {
            byte if byte == mark => match self.line_at(start + 1) {
                Some(Line(header, _)) if !name_fits(&self.bytes[header.clone()]) => Found::Fault,
                Some(Line(header, next)) => rest(header, next).unwrap_or(Found::Incomplete),
                None => Found::Incomplete,
            },
            byte if is_blank(byte) => Found::Blanks(start + 1),
            _ => Found::Fault,
        }
    }

    #[inline(never)]
    fn any_fastq(
        &self,
        start: usize,
        header: Range<usize>,
        first: usize,
        spelled: &mut Vec<u8>,
    ) -> Option<Found> {
        let (mut plus, mut length) = (first, 0);
        while *self.bytes.get(plus)? != b'+' {
            let Line(letters, next) = self.line_at(plus)?;
            if !self.is_sequence(letters.clone()) {
                return Some(Found::Fault);
            }
            length += self.bytes[letters].iter().filter(|&&byte| !is_blank(byte)).count();
            plus = next;
        }
        let newlines = memchr::memchr_iter(b'\n', &self.bytes[header.end..plus]).count();
        let is_wrapped = may_wrap(newlines, self.bytes[plus - 1]);
        let second = self.line_at(plus)?.1;
        let (mut end, mut qualities) = (second, 0);
        while qualities < length && (is_wrapped || qualities == 0) {
            let Line(line, next) = self.line_at(end)?;
            (end, qualities) = (next, qualities + trimmed(&self.bytes[line]).len());
        }
        // An empty read has an empty line of qualities, unless the file ends.
        if length == 0 && !(self.is_last && end == self.bytes.len()) {
            let Line(line, next) = self.line_at(end)?;
            end = if trimmed(&self.bytes[line]).is_empty() { next } else { end };
        }
        Some(match qualities == length {
            true => self.record(start..end, header, first..plus, Some(second..end), spelled),
            false => Found::Fault,
        })
    }

    fn record(
        &self,
        whole: Range<usize>,
        header: Range<usize>,
        letters: Range<usize>,
        qualities: Option<Range<usize>>,
        spelled: &mut Vec<u8>,
    ) -> Found {
        if !self.is_sequence(letters.clone()) {
            return Found::Fault;
        }
        // A blank between two qualities counts as one, as it does in the streaming parser.
        let mut unwrap = |lines: Range<usize>, are_qualities: bool| {
            let (start, lines) = (spelled.len(), &self.bytes[lines]);
            let mut first = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', lines) {
                match &lines[std::mem::replace(&mut first, end + 1)..end] {
                    line if all(line, |byte| byte > b' ') => spelled.extend(line),
                    line if are_qualities => spelled.extend(trimmed(line)),
                    line => spelled.extend(line.iter().filter(|&&byte| !is_blank(byte))),
                }
            }
            Span::from(start..spelled.len())
        };
        Found::Record(Record {
            whole: whole.into(),
            header: header.into(),
            letters: unwrap(letters, false),
            qualities: qualities.map(|lines| unwrap(lines, true)).unwrap_or_default(),
            is_spelled: true,
            is_first_mate: false,
        })
    }

    fn is_sequence(&self, lines: Range<usize>) -> bool {
        all(&self.bytes[lines], |byte| is_symbol(byte) | is_blank(byte))
    }

    #[inline(always)]
    fn line_at(&self, start: usize) -> Option<Line> {
        let end = start + memchr::memchr2(b'\n', b'\r', &self.bytes[start..])?;
        let next = match self.bytes[end..] {
            [b'\r', b'\n', ..] => end + 2,
            [b'\r'] if !self.is_last => return None,
            _ => end + 1,
        };
        Some(Line(start..end, next))
    }
}

fn trimmed(line: &[u8]) -> &[u8] {
    without_indent(
        &line[..line.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)],
    )
}

pub fn mask(record: &mut [u8], length: usize, is_masked: impl Fn(usize) -> bool) {
    let header_end = memchr::memchr2(b'\n', b'\r', record).unwrap_or_default();
    let letters = record[header_end..].iter_mut().filter(|byte| !is_blank(**byte));
    for (_, letter) in (0..length).zip(letters).filter(|&(index, _)| is_masked(index)) {
        *letter = b'N';
    }
}
