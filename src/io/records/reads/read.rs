//! One read of a batch, and the ways of writing it out again.

use anyhow::{Context, Result, ensure};
use needletail::parser::{LineEnding, write_fasta, write_fastq};

use noodles_sam::alignment::record::Flags;
use noodles_sam::alignment::record::data::field::Tag;
use noodles_sam::alignment::record_buf::data::field::Value;

use super::chunk::Chunk;
use crate::io::records::alignment::{Alignment, retain_true_tags};
use crate::io::records::fastx::{self, TextFormat, name_in};
use crate::io::records::format::ReadFormat;
use crate::io::records::mates;
use crate::io::records::record::Record;

/// One read of a batch.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    chunk: &'a Chunk,
    record: &'a Record,
    index: usize,
    /// Whether the next read is its mate.
    pub is_first_mate: bool,
}

impl<'a> Read<'a> {
    #[inline]
    pub(super) fn of(chunk: &'a Chunk, index: usize) -> Self {
        let record = &chunk.records[index];
        Self { chunk, record, index, is_first_mate: record.is_first_mate }
    }

    /// The first word of its header.
    pub fn name(&self) -> &'a [u8] {
        name_in(self.header())
    }

    /// Its letters, unwrapped, in the case in which they were stored and as they were sequenced.
    #[inline]
    pub fn letters(&self) -> &'a [u8] {
        self.record.letters.of(self.decoded())
    }

    /// Its qualities as FASTQ has them, one for each letter; or none.
    pub fn qualities(&self) -> &'a [u8] {
        self.record.qualities.of(self.decoded())
    }

    /// Its whole record. A text's last line gets a line end if it had none.
    #[inline]
    pub fn stored(&self) -> &'a [u8] {
        self.record.whole.of(&self.chunk.text)
    }

    /// Puts N for the letters whose index `is_masked`, in a copy of [`stored`](Self::stored).
    pub fn mask(&self, copy: &mut [u8], is_masked: impl Fn(usize) -> bool) {
        match self.alignment(self.stored()) {
            Some(alignment) => _ = alignment.mask(copy, is_masked),
            None => fastx::mask(copy, self.letters().len(), is_masked),
        }
    }

    /// 1 or 2, if its flags or its header say which mate it is.
    pub(crate) fn mate_number(&self) -> Option<u8> {
        self.record.mate_number.or_else(|| mates::mate_number(self.header()))
    }

    /// Whether its flags say that it is the second read of a pair.
    #[inline]
    pub(crate) fn is_flagged_second(&self) -> bool {
        self.record.mate_number == Some(2)
    }

    /// Its flags, if it is from SAM or BAM.
    pub(crate) fn flags(&self) -> Option<Flags> {
        self.alignment(self.stored()).map(|alignment| alignment.flags())
    }

    /// Its tags, which only SAM and BAM have.
    pub(crate) fn tags(&self) -> Result<Vec<(Tag, Value)>> {
        self.alignment(self.stored()).map_or(Ok(Vec::new()), |alignment| alignment.tags())
    }

    /// Its secondary and supplementary records, as they are stored.
    pub(crate) fn secondaries(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (Chunk { secondaries, text, .. }, own) = (self.chunk, Some(self.index));
        let first = secondaries.partition_point(|secondary| secondary.owner < own);
        let owned = secondaries[first..].iter().take_while(move |secondary| secondary.owner == own);
        owned.map(|secondary| secondary.whole.of(text))
    }

    /// Appends `record`, which is its own or one of its secondaries, with N for the letters whose index
    /// `is_masked`. Tags that would then be false, such as those of methylation, are left out.
    pub(crate) fn append_masked(
        &self,
        record: &[u8],
        target: &mut Vec<u8>,
        is_masked: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let length = self.letters().len();
        let Some((own, other)) = self.alignment(self.stored()).zip(self.alignment(record)) else {
            let header_end = 1 + self.header().len();
            match (0..length).any(&is_masked) {
                true => retain_true_tags(&record[..header_end], target),
                false => target.extend(&record[..header_end]),
            }
            let start = target.len();
            target.extend(&record[header_end..]);
            fastx::mask(&mut target[start..], length, is_masked);
            return Ok(());
        };
        let (own_clip, other_clip) = (own.hard_clip(), other.hard_clip());
        let own_index = |base: usize| {
            other_clip.saturating_add(base).checked_sub(own_clip).filter(|&index| index < length)
        };
        other
            .append_masked(target, |base| own_index(base).is_some_and(&is_masked))
            .with_context(|| self.describe())
    }

    /// Appends it in another format, likewise masked. Mates from SAM or BAM get `/1` and `/2`.
    pub(crate) fn append_as(
        &self,
        format: TextFormat,
        target: &mut Vec<u8>,
        is_masked: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let mask = |(index, &letter)| if is_masked(index) { b'N' } else { letter };
        let (letters, mut header) =
            (Vec::from_iter(self.letters().iter().enumerate().map(mask)), Vec::new());
        match letters == self.letters() {
            true => header.extend(self.header()),
            false => retain_true_tags(self.header(), &mut header),
        }
        if let Some(number) =
            self.record.mate_number.filter(|_| mates::mate_number(&header).is_none())
        {
            header.extend([b'/', b'0' + number]);
        }
        match format {
            TextFormat::Fasta => write_fasta(&header, &letters, target, LineEnding::Unix)?,
            TextFormat::Fastq => {
                ensure!(
                    self.qualities().len() == letters.len(),
                    "{} has no qualities, which FASTQ needs; end the output's name in .fa",
                    self.describe()
                );
                write_fastq(&header, &letters, Some(self.qualities()), target, LineEnding::Unix)?
            }
        }
        Ok(())
    }

    /// `FILE: read NAME`.
    pub(crate) fn describe(&self) -> String {
        format!("{}: read {}", self.chunk.label, self.name().escape_ascii())
    }

    /// Its name, and any comment.
    pub(crate) fn header(&self) -> &'a [u8] {
        self.record.header.of(&self.chunk.text)
    }

    #[inline]
    fn decoded(&self) -> &'a [u8] {
        if self.record.is_decoded { &self.chunk.decoded } else { &self.chunk.text }
    }

    /// One of the chunk's records, if those are SAM or BAM.
    fn alignment<'r>(&self, record: &'r [u8]) -> Option<Alignment<'r>> {
        let encoding = self.chunk.format.as_ref().and_then(ReadFormat::encoding)?;
        encoding.parse(record).expect("the record was parsed when it was found")
    }
}
