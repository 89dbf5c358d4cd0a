//! How the records of a read or a pair are written: where, masked, or in another format.

use anyhow::{Result, bail};

use super::batch::Fragment;
use super::numbers::Blanks;
use crate::UsageError;
use crate::io::records::reads::{Read, ReadFormat, Reads, TextFormat};

/// For each mate a bit for each letter, or nothing.
pub type Masks = [Vec<u32>; 2];

#[derive(Clone, Copy, Default)]
pub struct Passing {
    /// Whether second mates have an output of their own.
    pub parts_mates: bool,
    /// What the output's name asks for.
    pub format: Option<TextFormat>,
}

impl Passing {
    /// The format in which these are written.
    pub fn format_of(self, reads: &Reads) -> Option<ReadFormat> {
        reads.format().map(|own| self.format.map_or_else(|| own.clone(), Into::into))
    }

    /// The format that these have to be converted to, if it is not their own.
    #[inline(always)]
    fn conversion(self, reads: &Reads) -> Option<TextFormat> {
        self.format.filter(|&format| reads.format().is_some_and(|own| *own != format.into()))
    }

    /// The output of each read of `fragment`.
    #[inline(always)]
    pub fn sides(self, reads: &Reads, fragment: &Fragment) -> Result<[usize; 2]> {
        if !self.parts_mates {
            return Ok([0, 0]);
        }
        let first = reads.get(fragment.reads.start);
        if fragment.reads.len() == 1 {
            bail!(UsageError(format!(
                "-O is for mates, and {} has none beside it; give -2, or leave -O out",
                first.describe()
            )));
        }
        Ok(if first.is_flagged_second() && !reads.has_two_files() { [1, 0] } else { [0, 1] })
    }

    /// Appends the records of a fragment's reads. With `blanks`, their names are cut out.
    #[inline(always)]
    pub fn append(
        self,
        reads: &Reads,
        fragment: &Fragment,
        masks: &Masks,
        outputs: &mut [Vec<u8>; 2],
        mut blanks: Option<(&ReadFormat, &mut Blanks)>,
    ) -> Result<()> {
        let (sides, conversion) = (self.sides(reads, fragment)?, self.conversion(reads));
        let is_unchanged =
            conversion.is_none() && blanks.is_none() && masks.iter().all(Vec::is_empty);
        if is_unchanged && !reads.has_secondaries() {
            for (read, side) in fragment.reads.clone().zip(sides) {
                outputs[side].extend_from_slice(reads.get(read).stored());
            }
            return Ok(());
        }
        blanks.iter_mut().for_each(|(_, blanks)| blanks.next_fragment());
        let mut append = |record: &[u8], read: Read, mate: usize| {
            let (output, mask) = (&mut outputs[sides[mate]], &masks[mate][..]);
            let start = output.len();
            let is_masked =
                |at: usize| mask.get(at / 32).is_some_and(|bits| bits >> (at % 32) & 1 == 1);
            match conversion {
                Some(format) => read.append_as(format, output, is_masked)?,
                None if mask.is_empty() => output.extend_from_slice(record),
                None => read.append_masked(record, output, is_masked)?,
            }
            if let Some((format, blanks)) = &mut blanks {
                let is_second = (mate == 1) != reads.get(fragment.reads.start).is_flagged_second();
                let suffix: &[u8] = if fragment.reads.len() == 1 {
                    b""
                } else {
                    [b"/1", b"/2"][usize::from(is_second)]
                };
                blanks.cut(format, sides[mate], output, start, suffix);
            }
            Ok(())
        };
        let mut mates = fragment.reads.clone().map(|index| reads.get(index)).enumerate();
        if conversion.is_some() || !reads.has_secondaries() {
            return mates.try_for_each(|(mate, read)| append(read.stored(), read, mate));
        }
        let mut records = Vec::new();
        for (mate, read) in mates {
            let own = [read.stored()].into_iter().chain(read.secondaries());
            records.extend(own.map(|record| (record, read, mate)));
        }
        // Some programs need a pair's records in the order in which they were stored.
        records.sort_by_key(|&(record, _, mate)| {
            (reads.has_two_files() && mate == 1, record.as_ptr())
        });
        records.into_iter().try_for_each(|(record, read, mate)| append(record, read, mate))
    }
}
