//! The records of a single read, or of two mates.

use std::ops::Range;

use anyhow::{Context, Result};
use noodles_sam::alignment::record::Flags;

use super::encode::Encoder;
use super::record::{Cigar, Place, Record, append_number};
use super::{Sam, tags};
use crate::io::records::mates;
use crate::io::records::reads::Read;
use crate::mapping::{Batch, Contigs, Placement};

/// Appends the records of a batch.
pub struct Writer<'a> {
    sam: &'a Sam,
    contigs: &'a Contigs,
    batch: &'a Batch,
    /// The letter that stands for a quality of 0.
    pub quality_offset: u8,
    /// Whether a mate that is written as a single read gets its number after its name.
    pub numbers_mates: bool,
    records: [Record; 2],
}

impl<'a> Writer<'a> {
    pub fn new(sam: &'a Sam, contigs: &'a Contigs, batch: &'a Batch) -> Self {
        Self {
            sam,
            contigs,
            batch,
            quality_offset: b'!',
            numbers_mates: false,
            records: Default::default(),
        }
    }

    /// Appends a single read or two mates, which have these `indices` in the batch.
    #[inline(always)]
    pub fn write(
        &mut self,
        reads: &[Read],
        indices: Range<usize>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let name = match reads {
            [first, second] => mates::shared_name(first.name(), second.name()),
            _ => reads[0].name(),
        };
        for (mate, (read, index)) in reads.iter().zip(indices.clone()).enumerate() {
            self.fill(mate, name, read, index);
        }
        match reads {
            [_, _] => self.link(&self.batch.placements()[indices.clone()]),
            [read] if self.numbers_mates => number_mate(read, &mut self.records[0].name),
            _ => {}
        }
        for (mate, (read, index)) in reads.iter().zip(indices).enumerate() {
            self.append(mate, read, index, bytes).with_context(|| read.describe())?;
        }
        Ok(())
    }

    /// Gives record 0 or 1 all that depends on its own read and place alone.
    #[inline(always)]
    fn fill(&mut self, mate: usize, name: &[u8], read: &Read, index: usize) {
        let (placement, gaps) = (&self.batch.placements()[index], self.batch.gaps(index));
        let (record, is_mapped) = (&mut self.records[mate], placement.is_mapped());
        if name.is_empty() { b"*" } else { name }.clone_into(&mut record.name);
        record.flags = read.flags().unwrap_or_default() & Flags::QC_FAIL;
        record.flags.set(Flags::UNMAPPED, !is_mapped);
        record.flags.set(Flags::REVERSE_COMPLEMENTED, is_mapped && placement.is_reverse());
        record.place = is_mapped.then(|| place(self.contigs, placement));
        record.span = if is_mapped { placement.span(gaps.clone()) as u32 } else { 0 };
        record.quality = placement.quality();
        record.cigar.set(placement, gaps, read.letters().len());
        (record.mate_place, record.template_length) = (None, 0);
        record.set_read(read, self.quality_offset);
    }

    /// Tells two mates of each other, as `samtools fixmate` does.
    #[inline(always)]
    fn link(&mut self, placements: &[Placement]) {
        let is_proper = placements.iter().all(Placement::is_proper);
        let flags = self.records.each_ref().map(|record| record.flags);
        let places = self.records.each_ref().map(|record| record.place);
        // The length of a template runs between the bases that were sequenced first.
        let ends = self.records.each_ref().map(|Record { place, span, flags, .. }| {
            place.map(|(contig, start)| {
                (contig, start + span * u32::from(flags.is_reverse_complemented()))
            })
        });
        for (own, segment) in [Flags::FIRST_SEGMENT, Flags::LAST_SEGMENT].into_iter().enumerate() {
            let (record, other) = (&mut self.records[own], 1 - own);
            record.flags |= Flags::SEGMENTED | segment;
            record.flags.set(Flags::PROPERLY_SEGMENTED, is_proper);
            record.flags.set(Flags::MATE_UNMAPPED, flags[other].is_unmapped());
            record
                .flags
                .set(Flags::MATE_REVERSE_COMPLEMENTED, flags[other].is_reverse_complemented());
            // An unmapped read is sorted beside its mate.
            record.place = places[own].or(places[other]);
            record.mate_place = places[other].or(places[own]);
            if let Some((from, to)) = ends[own].zip(ends[other]).filter(|(from, to)| from.0 == to.0)
            {
                record.template_length = to.1 as i32 - from.1 as i32;
            }
        }
    }

    #[inline(always)]
    fn append(&self, mate: usize, read: &Read, index: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let (record, placement) = (&self.records[mate], &self.batch.placements()[index]);
        record.check()?;
        let mut encoder = Encoder::begin(self.sam.format, record, self.contigs, bytes);
        if let Some(name) = &self.sam.read_group {
            encoder.text(*b"RG", |text| text.extend(name));
        }
        if placement.is_mapped() {
            encoder.number(*b"NM", placement.trace.edits);
            encoder.number(*b"AS", placement.score());
            encoder.number(*b"XS", placement.rival_score());
        }
        if record.flags.is_segmented() && !record.flags.is_mate_unmapped() {
            let other = &self.records[1 - mate];
            encoder.text(*b"MC", |text| other.cigar.append_text(text));
            encoder.number(*b"MQ", other.quality.into());
        }
        if self.batch.alternatives(index).next().is_some() {
            encoder
                .text(*b"XA", |text| self.append_alternatives(index, record.letters.len(), text));
        }
        if let Some(former) = read.flags() {
            let keeps_group = self.sam.read_group.is_none();
            encoder.tags(tags::still_true(read, former, record.flags, keeps_group)?)?;
        }
        encoder.end();
        Ok(())
    }

    /// `contig,±position,CIGAR,edits;` for each, as BWA has it.
    fn append_alternatives(&self, index: usize, len: usize, text: &mut Vec<u8>) {
        let mut cigar = Cigar::default();
        for (placement, gaps) in self.batch.alternatives(index) {
            let (contig, position) = place(self.contigs, placement);
            text.extend(&self.contigs.all()[contig].name[..]);
            text.extend(if placement.is_reverse() { b",-" } else { b",+" });
            append_number(position + 1, text);
            text.push(b',');
            cigar.set(placement, gaps, len);
            cigar.append_text(text);
            text.push(b',');
            append_number(placement.trace.edits, text);
            text.push(b';');
        }
    }
}

fn place(contigs: &Contigs, placement: &Placement) -> Place {
    let (contig, position) = contigs.find(placement.trace.position);
    (contig, position as u32)
}

fn number_mate(read: &Read, name: &mut Vec<u8>) {
    if let Some(number) = read.mate_number().filter(|_| mates::mate_number(name).is_none()) {
        name.extend([b'/', b'0' + number]);
    }
}
