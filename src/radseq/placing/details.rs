//! A row for each significant marker, with what it takes to design a test for sex from it.

use std::io::Write;

use anyhow::Result;
use needletail::Sequence;

use super::job::{Marker, Place};
use super::partners::{self, Partner};
use super::regions::{self, Region};
use crate::io::Output;
use crate::io::number::Exp;
use crate::mapping::Index;
use crate::radseq::assoc::{Findings, Held};

/// The bases of the genome on either side of a marker, which is room for primers.
const FLANK: u64 = 150;

type Cells<const N: usize> = [Vec<u8>; N];

/// Writes the names of the columns and then the rows, from the least p up.
pub fn write(
    markers: &[Marker],
    regions: &[Region],
    findings: &Findings,
    held: &Held,
    index: &Index,
    mut file: Output,
) -> Result<()> {
    let ([first, second], [n1, n2]) = (&findings.comparison.names, findings.sizes());
    writeln!(
        file,
        "id\tsequence\tdirection\t{first}_carriers\t{first}_total\t{second}_carriers\t{second}_total\tp\tcorrected_p\t\
         contig\tposition\tstrand\tquality\tregion\tleft_flank\tright_flank\t\
         partner_id\tpartner_sequence\tpartner_edits\tpartner_{first}_carriers\tpartner_{second}_carriers"
    )?;
    let partners = match findings.header.first_tested {
        Some(_) => vec![None; markers.len()],
        None => partners::find(markers, held, findings.sizes())?,
    };
    let mut rows = Vec::from_iter(markers.iter().zip(partners));
    rows.sort_by(|a, b| a.0.verdict.ln_p.total_cmp(&b.0.verdict.ln_p));
    for (Marker { id, sequence, cell, verdict, place }, partner) in rows {
        let (direction, p, corrected) =
            (findings.direction(*cell), Exp(verdict.ln_p), Exp(verdict.ln_corrected_p));
        let test = format!("{direction}\t{}\t{n1}\t{}\t{n2}\t{p}\t{corrected}", cell.a, cell.b);
        let mut cells = vec![id.to_vec(), sequence.to_vec(), test.into()];
        cells.extend(
            place.as_ref().map(|place| place_cells(place, regions, index)).unwrap_or_default(),
        );
        cells.extend(partner.map(partner_cells).unwrap_or_default());
        cells.iter_mut().filter(|cell| cell.is_empty()).for_each(|cell| cell.extend(b"NA"));
        file.write_all(&cells.join(&b'\t'))?;
        writeln!(file)?;
    }
    file.commit()
}

fn place_cells(place: &Place, regions: &[Region], index: &Index) -> Cells<7> {
    let Place { contig, ref span, clipped, is_reverse, quality, is_sure } = *place;
    let holds =
        |region: &Region| is_sure && region.contig == contig && region.span.contains(&span.start);
    let (start, end) = (span.start.saturating_sub(clipped[0]), span.end + clipped[1]);
    let [before, after] = [start.saturating_sub(FLANK)..start, end..end + FLANK]
        .map(|range| index.letters(contig, range));
    let [left, right] = if is_reverse {
        [after.reverse_complement(), before.reverse_complement()]
    } else {
        [before, after]
    };
    [
        index.contigs().all()[contig].name.to_vec(),
        span.start.to_string().into(),
        if is_reverse { "-" } else { "+" }.into(),
        quality.to_string().into(),
        regions.iter().position(holds).map(regions::name).unwrap_or_default().into(),
        left,
        right,
    ]
}

fn partner_cells(Partner { id, sequence, cell, edits }: Partner) -> Cells<5> {
    [
        id.into(),
        sequence.into(),
        edits.to_string().into(),
        cell.a.to_string().into(),
        cell.b.to_string().into(),
    ]
}
