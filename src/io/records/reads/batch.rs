//! A batch of reads, which are records of one chunk or of two.

use std::iter;
use std::ops::{Deref, Range};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::chunk::Chunk;
use super::read::Read;
use crate::io::records::format::ReadFormat;
use crate::io::records::mates;

/// Consecutive reads of one source. Mates are next to each other, and never in two batches.
#[derive(Default)]
pub struct Reads {
    pub(super) first: Run,
    /// If the mates have a file of their own: one for each of `first`.
    pub(super) second: Option<Run>,
    /// Whether mates were paired by their places alone.
    pub(super) has_mates_on_trust: bool,
}

/// Some records of a chunk.
#[derive(Clone, Default)]
pub(super) struct Run {
    pub chunk: Arc<Chunk>,
    pub records: Range<usize>,
}

/// A single read, or two mates in their order.
pub(crate) struct Fragment<'a> {
    reads: [Read<'a>; 2],
    len: usize,
    /// Where it begins among its [`Reads`].
    pub first: usize,
}

impl<'a> Deref for Fragment<'a> {
    type Target = [Read<'a>];

    fn deref(&self) -> &Self::Target {
        &self.reads[..self.len]
    }
}

impl Reads {
    /// The number of reads, mates counted singly.
    pub fn len(&self) -> usize {
        self.first.records.len() << usize::from(self.second.is_some())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The read with this index, which is under [`len`](Self::len).
    #[inline(always)]
    pub fn get(&self, index: usize) -> Read<'_> {
        match &self.second {
            None => self.first.get(index),
            Some(second) if index % 2 == 1 => second.get(index / 2),
            Some(_) => {
                let mut read = self.first.get(index / 2);
                read.is_first_mate = true;
                read
            }
        }
    }

    /// The reads, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Read<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The single reads and the pairs, in order.
    pub(crate) fn fragments(&self) -> impl Iterator<Item = Fragment<'_>> {
        let mut end = 0;
        iter::from_fn(move || {
            let (first, own) = (end, (end < self.len()).then(|| self.get(end))?);
            end += 1 + usize::from(own.is_first_mate);
            let other = self.get(end - 1);
            let is_swapped = own.is_flagged_second() && !other.is_flagged_second();
            let reads = if is_swapped { [other, own] } else { [own, other] };
            Some(Fragment { reads, len: end - first, first })
        })
    }

    /// The bytes of their records, uncompressed.
    pub(crate) fn text_bytes(&self) -> usize {
        let bytes = |Run { chunk, records }: &Run| {
            let own = &chunk.records[records.clone()];
            Some(own.last()?.whole.end - own.first()?.whole.start)
        };
        self.runs().filter_map(bytes).sum::<u32>() as usize
    }

    /// What messages call their file; the first, if there are two.
    pub fn label(&self) -> &str {
        &self.first.chunk.label
    }

    /// Known once the source has shown anything but blanks.
    pub fn format(&self) -> Option<&ReadFormat> {
        self.first.chunk.format.as_ref()
    }

    /// The secondary and supplementary records of SAM or BAM, which are not counted as reads.
    pub fn repeats(&self) -> u64 {
        let fresh = self.runs().filter(|run| run.records.start == 0);
        fresh.map(|run| run.chunk.secondaries.len() as u64).sum()
    }

    pub(crate) fn has_secondaries(&self) -> bool {
        self.runs().any(|run| !run.chunk.secondaries.is_empty())
    }

    /// Whether the mates have a file of their own.
    pub(crate) fn has_two_files(&self) -> bool {
        self.second.is_some()
    }

    /// The file and the name of a secondary record that is not next to its read's primary record.
    pub(crate) fn stray_secondary(&self) -> Option<(&str, &[u8])> {
        self.runs().find_map(|Run { chunk, .. }| {
            let stray = chunk.secondaries.first().filter(|secondary| secondary.owner.is_none())?;
            Some((&*chunk.label, stray.name.of(&chunk.text)))
        })
    }

    /// Fails if mates are out of step, or come from two copies of one file.
    pub(crate) fn check_mates(&self) -> Result<()> {
        self.check_names().and_then(|()| self.refuse_copies())
    }

    /// Fails if two files begin with the very same record, although that says which mate it is.
    fn refuse_copies(&self) -> Result<()> {
        let begins_files =
            self.second.is_some() && !self.is_empty() && self.first.records_before() == 0;
        let are_copies = begins_files
            && self.get(0).mate_number().is_some()
            && self.get(0).stored() == self.get(1).stored();
        ensure!(
            !are_copies,
            "{} and the file of its mates begin with the same record, so one is a copy of the other",
            self.label()
        );
        Ok(())
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        [&self.first].into_iter().chain(&self.second)
    }

    /// Fails, with the record's number, unless all mates have one name.
    pub(super) fn check_names(&self) -> Result<()> {
        if !self.has_mates_on_trust {
            return Ok(());
        }
        let is_astray = |&index: &usize| {
            let read = self.get(index);
            read.is_first_mate && !mates::are_named_alike(read.name(), self.get(index + 1).name())
        };
        let Some(index) = (0..self.len()).find(is_astray) else { return Ok(()) };
        let [own, other] = [index, index + 1].map(|index| self.get(index).name().escape_ascii());
        let (label, earlier) = (self.label(), self.first.records_before());
        match &self.second {
            Some(second) => bail!(
                "the mates are out of step at record {}: {label} has {own}, and {} has {other}",
                earlier + index / 2 + 1,
                second.chunk.label
            ),
            None => bail!(
                "{label}: the mates are out of step at record {}: {own} is followed by {other}",
                earlier + index + 1
            ),
        }
    }
}

impl Run {
    pub fn whole(chunk: Arc<Chunk>) -> Self {
        Self { records: 0..chunk.records.len(), chunk }
    }

    #[inline]
    fn get(&self, index: usize) -> Read<'_> {
        Read::of(&self.chunk, self.records.start + index)
    }

    pub fn records_before(&self) -> usize {
        self.chunk.records_before + self.records.start
    }
}
