//! The first records of FASTA or FASTQ, whose names show how files and reads are paired.

use anyhow::{Context, Result};

use super::fastx::{Found, TextFormat, WholeRecords, name_in};
use super::format::{ReadFormat, text_format};
use super::mates::{Naming, mate_number};
use crate::io::Input;

/// Some two hundred short reads.
const HEAD_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Head {
    pub headers: Vec<Vec<u8>>,
    /// The letters of the longest read.
    pub longest: usize,
    /// Whether the input has no further records.
    pub is_whole: bool,
    pub is_fasta: bool,
}

impl Head {
    /// Leaves `input` unread. Other formats have no records here, and nor has whatever follows a fault.
    pub fn of(input: &mut Input) -> Result<Self> {
        let label = input.label().to_owned();
        if ReadFormat::is_alignment(input.head()) {
            return Ok(Self::default());
        }
        let text = input.peek(HEAD_BYTES).context(label)?;
        let (format, is_whole) = (text_format(text), text.len() < HEAD_BYTES);
        let mut head =
            Self { is_whole, is_fasta: format == Some(TextFormat::Fasta), ..Self::default() };
        let (mut records, mut decoded, mut start) =
            (WholeRecords::new(text, format, is_whole), Vec::new(), 0);
        while start < text.len() {
            start = match records.at(start, &mut decoded) {
                Found::Record(record) => {
                    head.headers.push(record.header.of(text).into());
                    head.longest =
                        head.longest.max((record.letters.end - record.letters.start) as usize);
                    record.whole.end as usize
                }
                Found::Blank => start + 1,
                Found::Incomplete | Found::Fault(..) => {
                    return Ok(Self { is_whole: false, ..head });
                }
            };
        }
        Ok(head)
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.headers.iter().map(|header| name_in(header))
    }

    /// The number that all its reads have as mates.
    pub fn mate_number(&self) -> Option<u8> {
        let mut numbers = self.headers.iter().map(|header| mate_number(header));
        let first = numbers.next()??;
        numbers.all(|number| number == Some(first)).then_some(first)
    }

    /// How mates are named, if they follow each other in this input.
    pub fn interleaving(&self) -> Option<Naming> {
        // A longer run of one name is a sign of careless naming, and not of mates.
        let pairs = |naming: Naming| {
            let runs = self.headers.chunk_by(move |first, second| naming.links(first, second));
            runs.filter(|run| run.len() == 2)
        };
        let mostly_pairs =
            |naming| !self.is_fasta && 4 * pairs(naming).count() > self.headers.len();
        let has_numbered_pair = || {
            let is_numbered_pair = |pair: &[Vec<u8>]| {
                pair.iter().all(|header| mate_number(header).is_some())
                    && Naming::Plain.links(&pair[0], &pair[1])
            };
            self.headers.windows(2).any(is_numbered_pair)
        };
        if mostly_pairs(Naming::Plain) || has_numbered_pair() {
            return Some(Naming::Plain);
        }
        // The first two of any numbered reads look like one such pair.
        (mostly_pairs(Naming::Suffixed) && pairs(Naming::Suffixed).count() > 1)
            .then_some(Naming::Suffixed)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn interleaving_is_told_from_numbering() {
        for (headers, expected) in [
            ("a/1,a/2", Some(Naming::Plain)),
            ("o/1,p/2,q/2,r/1,s/1,a 1:N:0,a 2:N:0", Some(Naming::Plain)),
            ("SRR9.1,SRR9.1,SRR9.2,SRR9.2", Some(Naming::Plain)),
            ("SRR9.1.1,SRR9.1.2,SRR9.2.1,SRR9.2.2", Some(Naming::Suffixed)),
            ("SRR9.1,SRR9.2", None),
            ("SRR9.1,SRR9.2,SRR9.3,SRR9.4,SRR9.5", None),
            ("read,read,read,read", None),
            ("a/1,a/1", None),
            (",,", None),
        ] {
            let text =
                String::from_iter(headers.split(',').map(|header| format!("@{header}\nA\n+\nI\n")));
            let head = Head::of(&mut Input::new("x", Cursor::new(text)).unwrap()).unwrap();
            assert_eq!(head.interleaving(), expected, "{headers}");
        }
    }
}
