//! How the records of a read or a pair that is kept are written: where, masked, or in another format.

use anyhow::{Result, bail};

use super::batch::Fragment;
use crate::UsageError;
use crate::io::records::reads::{ReadFormat, Reads, TextFormat};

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

    /// Whether a read that is not masked is written as its one record is stored.
    pub fn is_verbatim(self, reads: &Reads) -> bool {
        !reads.has_secondaries() && self.conversion(reads).is_none()
    }

    /// The format that these have to be converted to, if it is not their own.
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

    /// Appends the records of a fragment's reads. A read's mask has a bit for each letter, or is empty.
    pub fn rewrite(
        self,
        reads: &Reads,
        fragment: &Fragment,
        sides: [usize; 2],
        masks: &[Vec<u32>; 2],
        outputs: &mut [Vec<u8>; 2],
    ) -> Result<()> {
        let is_masked = |mate: usize| {
            move |at: usize| masks[mate].get(at / 32).is_some_and(|bits| bits >> (at % 32) & 1 == 1)
        };
        let mut mates = fragment.reads.clone().map(|index| reads.get(index)).enumerate();
        if let Some(format) = self.conversion(reads) {
            return mates.try_for_each(|(mate, read)| {
                read.append_as(format, &mut outputs[sides[mate]], is_masked(mate))
            });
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
        for (record, read, mate) in records {
            match masks[mate].is_empty() {
                true => outputs[sides[mate]].extend_from_slice(record),
                false => read.append_masked(record, &mut outputs[sides[mate]], is_masked(mate))?,
            }
        }
        Ok(())
    }
}
