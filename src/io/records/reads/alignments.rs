//! Finds the records of a chunk of SAM or BAM, and groups those of one fragment: a read, its mate, and
//! their secondary records.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::chunk::{Chunk, Fault, Mates, Secondary, Split};
use crate::io::records::alignment::{Alignment, Encoding};
use crate::io::records::mates::{are_named_alike, fragment_hash};
use crate::io::records::record::{Record, Span};

/// How many orphans are remembered.
const ORPHAN_SLOTS: usize = 1 << 20;

/// Reads that are flagged as paired but have no mate beside them, as after `samtools view -f 4`. If a
/// mate turns up later, the file is in another order, and its pairs would be broken.
#[derive(Default)]
pub struct Orphans(Vec<u64>);

/// The records of one fragment so far, which are the chunk's last.
struct Group {
    start: usize,
    name: Span,
    first_record: usize,
    first_secondary: usize,
    is_paired: bool,
}

/// The last group could go on in the next chunk, and is left to that.
pub fn split(
    chunk: &mut Chunk,
    range: Range<usize>,
    encoding: Encoding,
    mates: Mates,
    orphans: &mut Orphans,
) -> Split {
    let text = std::mem::take(&mut chunk.text);
    let mut grouper =
        Grouper { text: &text[..range.end], chunk, encoding, mates, orphans, group: None };
    let split = grouper.split(range.start);
    chunk.text = text;
    chunk.secondaries.sort_by_key(|secondary| secondary.owner);
    split
}

struct Grouper<'a> {
    text: &'a [u8],
    chunk: &'a mut Chunk,
    encoding: Encoding,
    mates: Mates,
    orphans: &'a mut Orphans,
    group: Option<Group>,
}

impl Grouper<'_> {
    fn split(&mut self, mut start: usize) -> Split {
        let (text, is_last) = (self.text, self.chunk.is_last);
        while start < text.len() {
            let rest = &text[start..];
            let Some(len) = self.encoding.record_len(rest).or(is_last.then_some(rest.len())) else {
                break;
            };
            let record = self.encoding.parse(&rest[..len]).map_err(|error| Fault {
                error,
                at: start,
                lines: 0,
            })?;
            if let Some(record) = record {
                self.add(&record, start..start + len)?;
            }
            start += len;
        }
        match self.group.take() {
            Some(group) if is_last => self.close(group).map(|()| start),
            Some(group) => {
                self.chunk.records.truncate(group.first_record);
                self.chunk.secondaries.truncate(group.first_secondary);
                Ok(group.start)
            }
            None => Ok(start),
        }
    }

    #[inline]
    fn add(&mut self, record: &Alignment, whole: Range<usize>) -> Result<(), Fault> {
        let name = Span::from(whole.start + record.name().start..whole.start + record.name().end);
        let is_paired = record.is_paired() || self.mates == Mates::Alternate;
        if !self.continues_group(record, name, is_paired) {
            self.group.take().map_or(Ok(()), |group| self.close(group))?;
            let (first_record, first_secondary) =
                (self.chunk.records.len(), self.chunk.secondaries.len());
            self.group =
                Some(Group { start: whole.start, name, first_record, first_secondary, is_paired });
        }
        let (whole, mate_number) = (whole.into(), record.mate_number());
        let Chunk { records, secondaries, decoded, .. } = &mut *self.chunk;
        match record.is_secondary() {
            true => secondaries.push(Secondary { whole, name, mate_number, owner: None }),
            false => records.push(Record {
                whole,
                header: name,
                letters: Span::appended(decoded, |letters| record.append_letters(letters)),
                qualities: Span::appended(decoded, |qualities| record.append_qualities(qualities)),
                is_decoded: true,
                is_first_mate: false,
                mate_number,
            }),
        }
        Ok(())
    }

    fn continues_group(&self, record: &Alignment, name: Span, is_paired: bool) -> bool {
        let Some(group) = &self.group else { return false };
        let names = [group.name, name].map(|name| name.of(self.text));
        let has_room = match &self.chunk.records[group.first_record..] {
            _ if record.is_secondary() => true,
            [] => true,
            [first] => {
                is_paired && first.mate_number.is_none_or(|own| Some(own) != record.mate_number())
            }
            _ => false,
        };
        let is_named_alike =
            if is_paired { are_named_alike(names[0], names[1]) } else { names[0] == names[1] };
        has_room && is_paired == group.is_paired && is_named_alike
    }

    fn close(&mut self, group: Group) -> Result<(), Fault> {
        let primaries = &mut self.chunk.records[group.first_record..];
        for secondary in &mut self.chunk.secondaries[group.first_secondary..] {
            let owner = primaries.iter().position(|read| read.mate_number == secondary.mate_number);
            secondary.owner = owner.map(|owner| group.first_record + owner);
        }
        match primaries {
            [first, _] => first.is_first_mate = self.mates != Mates::None,
            [_] if group.is_paired && self.mates != Mates::None => {
                let added = self.orphans.add(group.name.of(self.text), self.mates);
                added.map_err(|error| Fault { error, at: group.start, lines: 0 })?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Orphans {
    fn add(&mut self, name: &[u8], mates: Mates) -> Result<()> {
        let shown = name.escape_ascii();
        if mates == Mates::Alternate {
            bail!("the mates are out of step: {shown} is not followed by its mate");
        }
        if self.0.is_empty() {
            self.0 = vec![0; ORPHAN_SLOTS];
        }
        let hash = fragment_hash(name);
        let index = hash as usize % ORPHAN_SLOTS;
        ensure!(
            self.0[index] != hash,
            "the mates called {shown} are not next to each other; `samtools collate` brings them together, \
             and --single takes every read alone"
        );
        // Half of the slots keep the earliest orphans and half the latest, for mates that are far apart or near.
        if self.0[index] == 0 || index.is_multiple_of(2) {
            self.0[index] = hash;
        }
        Ok(())
    }
}
