//! The records of SAM and BAM, aligned or not, as reads in the direction in which they were sequenced.

mod bam;
mod fields;
mod sam;

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};
use needletail::sequence::complement;
use noodles_sam::alignment::record::data::field::Tag;
use noodles_sam::alignment::record::{Data, Flags};
use noodles_sam::alignment::record_buf::data::field::Value;
use noodles_sam::header::{Parser, ReadGroups};

use fields::{Fields, MAX_BYTES};

pub use bam::{MAGIC as BAM_MAGIC, likely_records};
pub use sam::{is_sam, retain_true_tags};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Sam,
    Bam,
}

/// A record whose fields have been checked.
pub struct Alignment<'a> {
    encoding: Encoding,
    record: &'a [u8],
    fields: Fields,
}

impl Encoding {
    /// Reads everything up to the first record.
    pub fn read_header(self, input: &mut impl BufRead) -> Result<Vec<u8>> {
        match self {
            Self::Sam => sam::read_header(input),
            Self::Bam => bam::read_header(input),
        }
    }

    /// Whether a header that starts with `head` says that the records are sorted by position.
    pub fn is_sorted(self, head: &[u8]) -> bool {
        let text =
            if self == Self::Sam { head } else { head.get(bam::TEXT_START..).unwrap_or_default() };
        let first_line = text.split(|byte| b"\r\n\0".contains(byte)).next().unwrap_or_default();
        first_line.split(|&byte| byte == b'\t').any(|field| field == b"SO:coordinate")
    }

    /// Those that a `header` describes.
    pub fn read_groups(self, header: &[u8]) -> Result<ReadGroups> {
        let (text, mut parser) =
            (if self == Self::Sam { header } else { bam::text(header) }, Parser::default());
        for line in
            text.split(|byte| b"\r\n\0".contains(byte)).filter(|line| line.starts_with(b"@RG\t"))
        {
            parser
                .parse_partial(line)
                .with_context(|| format!("the header has {}", line.escape_ascii()))?;
        }
        Ok(parser.finish().read_groups().clone())
    }

    /// Errors count the lines of SAM, and the records of BAM. This many come before the first record.
    pub fn position_after(self, header: &[u8]) -> usize {
        if self == Self::Sam { memchr::memchr_iter(b'\n', header).count() } else { 0 }
    }

    /// What an error about the record at `position` starts with.
    pub fn place(self, label: &str, position: usize) -> String {
        format!("{label}: {} {position}", if self == Self::Sam { "line" } else { "BAM record" })
    }

    /// The length of the record that starts `text`, if all of it is there.
    pub fn record_len(self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Sam => memchr::memchr(b'\n', text).map(|end| end + 1),
            Self::Bam => bam::record_len(text).filter(|&len| len <= text.len()),
        }
    }

    /// Replaces `record` with what the input has of the next one.
    pub fn read_record(self, input: &mut impl BufRead, record: &mut Vec<u8>) -> Result<()> {
        record.clear();
        let mut input = input.take(MAX_BYTES as u64);
        match self {
            Self::Sam => input.read_until(b'\n', record)?,
            Self::Bam => {
                input.by_ref().take(4).read_to_end(record)?;
                let rest = bam::record_len(record).map_or(0, |len| len - 4);
                input.by_ref().take(rest as u64).read_to_end(record)?
            }
        };
        ensure!(input.limit() > 0, "a record is limited to {MAX_BYTES} bytes");
        Ok(())
    }

    /// None for a blank line.
    #[inline]
    pub fn parse(self, record: &[u8]) -> Result<Option<Alignment<'_>>> {
        let fields = match self {
            Self::Sam if record.trim_ascii().is_empty() => return Ok(None),
            Self::Sam => sam::fields(record)?,
            Self::Bam => bam::fields(record)?,
        };
        Ok(Some(Alignment { encoding: self, record, fields }))
    }
}

impl Alignment<'_> {
    /// Where its name is in the record.
    pub fn name(&self) -> std::ops::Range<usize> {
        self.fields.name.clone()
    }

    pub fn flags(&self) -> Flags {
        self.fields.flags
    }

    pub fn tags(&self) -> Result<Vec<(Tag, Value)>> {
        fn owned<'a>(tags: impl Data<'a>) -> std::io::Result<Vec<(Tag, Value)>> {
            tags.iter()
                .map(|field| field.and_then(|(tag, value)| Ok((tag, value.try_into()?))))
                .collect()
        }
        let tags = match self.encoding {
            Encoding::Sam => {
                noodles_sam::Record::try_from(self.record).and_then(|record| owned(record.data()))
            }
            Encoding::Bam => owned(bam::view(self.record).expect("it was parsed").data()),
        };
        tags.context("its tags are corrupt")
    }

    pub fn is_paired(&self) -> bool {
        self.fields.flags.is_segmented()
    }

    /// 1 or 2, if it is the first or the last read of a pair.
    pub fn mate_number(&self) -> Option<u8> {
        let flags = self.fields.flags;
        let is_known = flags.is_segmented() && flags.is_first_segment() != flags.is_last_segment();
        is_known.then_some(1 + u8::from(flags.is_last_segment()))
    }

    /// Whether it is a secondary or a supplementary record, whose read has a primary one too.
    pub fn is_secondary(&self) -> bool {
        self.fields.flags.intersects(Flags::SECONDARY | Flags::SUPPLEMENTARY)
    }

    pub fn append_letters(&self, letters: &mut Vec<u8>) {
        let (start, stored) = (letters.len(), &self.record[self.fields.sequence.clone()]);
        match self.encoding {
            Encoding::Sam => letters.extend(stored),
            Encoding::Bam => bam::append_letters(stored, self.fields.bases, letters),
        }
        if self.is_reversed() {
            letters[start..].reverse();
            letters[start..].iter_mut().for_each(|letter| *letter = complement(*letter));
        }
    }

    /// As FASTQ has them, or none.
    pub fn append_qualities(&self, qualities: &mut Vec<u8>) {
        let (start, stored) = (qualities.len(), &self.record[self.fields.qualities.clone()]);
        match self.encoding {
            Encoding::Sam => qualities.extend(stored),
            Encoding::Bam => qualities.extend(stored.iter().map(|&score| score.min(93) + 33)),
        }
        if self.is_reversed() {
            qualities[start..].reverse();
        }
    }

    /// How many bases of its read were sequenced before the first that it holds.
    pub fn hard_clip(&self) -> usize {
        let [left, right] = match self.encoding {
            Encoding::Sam => sam::hard_clips(self.record),
            Encoding::Bam => bam::hard_clips(self.record),
        };
        if self.is_reversed() { right } else { left }
    }

    /// Puts N for the bases whose index `is_masked`, in a copy of the record. Returns whether there were any.
    pub fn mask(&self, copy: &mut [u8], is_masked: impl Fn(usize) -> bool) -> bool {
        let (sequence, bases) = (&mut copy[self.fields.sequence.clone()], self.fields.bases);
        let mut has_changed = false;
        for base in (0..bases).filter(|&base| is_masked(base)) {
            let index = if self.is_reversed() { bases - 1 - base } else { base };
            match self.encoding {
                Encoding::Sam => sequence[index] = b'N',
                Encoding::Bam => bam::mask(sequence, index),
            }
            has_changed = true;
        }
        has_changed
    }

    /// Appends the record with N for the bases that are masked, and without the tags that this makes false.
    pub fn append_masked(
        &self,
        target: &mut Vec<u8>,
        is_masked: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let start = target.len();
        target.extend(self.record);
        if self.mask(&mut target[start..], is_masked) {
            target.truncate(start + self.fields.tags_start);
            match self.encoding {
                Encoding::Sam => retain_true_tags(&self.record[self.fields.tags_start..], target),
                Encoding::Bam => bam::retain_true_tags(self.record, target, start)?,
            }
        }
        Ok(())
    }

    fn is_reversed(&self) -> bool {
        self.fields.flags.is_reverse_complemented()
    }
}
