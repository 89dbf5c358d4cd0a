//! Maps held rows, and makes the rows of the map table.

use std::collections::HashMap;
use std::f64::consts::LN_10;
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Filled, Job};
use crate::io::number::General;
use crate::mapping::{Gap, Mapper, Outcomes, Placement, Records};
use crate::radseq::assoc::{Cell, Findings, HeldRows, Verdict};
use crate::radseq::markers::Rows;

pub(super) struct MarkersJob {
    pub mapper: Mapper,
    pub findings: Findings,
    /// Each cell's, with the end of its rows.
    verdicts: HashMap<Cell, (Verdict, String)>,
    min_quality: u8,
    min_carriers: u32,
}

/// A significant marker.
pub struct Marker {
    pub id: Box<[u8]>,
    pub sequence: Box<[u8]>,
    pub cell: Cell,
    pub verdict: Verdict,
    /// Its best place, however doubtful.
    pub place: Option<Place>,
}

pub struct Place {
    pub contig: usize,
    /// The bases of the contig that align.
    pub span: Range<u64>,
    /// The marker's bases that do not, before and after those.
    pub clipped: [u64; 2],
    pub is_reverse: bool,
    pub quality: u8,
    /// Whether it is good enough for the map table.
    pub is_sure: bool,
}

/// A row of the map table, for the Manhattan plot.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Point {
    pub offset: u64,
    /// -log10 p, which is negative if the marker favours the second group.
    pub height: f64,
    pub contig: u32,
    pub is_significant: u32,
}

#[derive(Default)]
pub struct Markers {
    /// Ids and sequences.
    text: Vec<u8>,
    each: Vec<Unplaced>,
}

struct Unplaced {
    cell: Cell,
    id: Range<usize>,
    sequence: Range<usize>,
    /// If a guard has changed that of its cell.
    verdict: Option<Verdict>,
}

#[derive(Default)]
pub struct Mapped {
    pub text: Vec<u8>,
    pub points: Vec<Point>,
    pub significant: Vec<Marker>,
    pub outcomes: Outcomes,
}

impl MarkersJob {
    pub fn new(mapper: Mapper, findings: Findings, min_quality: u8, min_carriers: u32) -> Self {
        let with_verdict = |(cell, _)| {
            let verdict = findings.verdict(cell);
            (cell, (verdict, row_end(&findings, &verdict)))
        };
        let verdicts = findings.scanned.cells().map(with_verdict).collect();
        Self { mapper, findings, verdicts, min_quality, min_carriers }
    }

    pub fn columns(&self) -> String {
        let added = if self.findings.options.classic { "" } else { "\tRemoved" };
        format!("Contig\tPosition\tLength\tMarker_id\tBias\tP\tCorrectedP\tSignif{added}")
    }

    fn place(
        &self,
        placement: &Placement,
        gaps: impl Iterator<Item = Gap>,
        length: usize,
        is_sure: bool,
    ) -> Place {
        let (contig, start) = self.mapper.index.contigs().find(placement.trace.position);
        let [first, last] = [placement.trace.first_base, placement.trace.last_base].map(u64::from);
        let end = start + placement.span(gaps);
        let (clipped, quality) = ([first, length as u64 - 1 - last], placement.quality());
        Place {
            contig,
            span: start..end,
            clipped,
            is_reverse: placement.is_reverse(),
            quality,
            is_sure,
        }
    }
}

/// A row of the map table from after its id.
fn row_end(findings: &Findings, verdict: &Verdict) -> String {
    let cells = format!("\t{}\t{}", General(verdict.bias), verdict.columns());
    match findings.options.classic {
        true => cells + "\n",
        false => format!("{cells}\t{}\n", verdict.removed_by.map_or("NA", |guard| guard.name())),
    }
}

impl Job for MarkersJob {
    type Source = HeldRows;
    type Batch = Records<Markers>;
    type Output = Mapped;

    fn new_batch(&self, memory: Memory) -> Result<Self::Batch> {
        Ok(self.mapper.new_batch(memory))
    }

    fn read(
        &self,
        rows: &mut HeldRows,
        Records { records, batch, bytes }: &mut Self::Batch,
    ) -> Result<Filled> {
        let (before, mut line) = (rows.left(), Vec::new());
        records.text.clear();
        records.each.clear();
        batch.clear();
        while rows.left() > before.saturating_sub(*bytes as u64) {
            let (cell, carriers) = rows.read(&mut line)?;
            let ([id, sequence, depths], start) = (Rows::fields(&line), records.text.len());
            // Only rows that could be significant were held with their depths.
            let verdict = (!depths.is_empty()).then(|| self.findings.verdict_on(cell, &line));
            let is_exempt = !self.findings.options.classic
                && verdict.is_some_and(|verdict| verdict.is_significant);
            if carriers >= self.min_carriers || is_exempt {
                records.text.extend(id);
                records.text.extend(sequence);
                let (middle, verdict) =
                    (start + id.len(), verdict.filter(|verdict| verdict.removed_by.is_some()));
                records.each.push(Unplaced {
                    cell,
                    id: start..middle,
                    sequence: middle..records.text.len(),
                    verdict,
                });
                batch.push(sequence);
            }
        }
        Ok(Filled { work: before - rows.left(), more: rows.left() > 0 })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Self::Batch> {
        self.mapper.cpu_stage()
    }

    fn upload_bytes(&self) -> u64 {
        self.mapper.index.bytes()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Self::Batch>>> {
        self.mapper.cuda_stages(gpu, streams)
    }

    fn finish(
        &self,
        Records { records, batch, .. }: &mut Self::Batch,
        mapped: &mut Mapped,
    ) -> Result<usize> {
        let Mapped { text, points, significant, outcomes } = mapped;
        text.clear();
        points.clear();
        *outcomes = Outcomes::default();
        let contigs = self.mapper.index.contigs();
        for (read, (marker, placement)) in records.each.iter().zip(batch.placements()).enumerate() {
            let [id, sequence] =
                [&marker.id, &marker.sequence].map(|range| &records.text[range.clone()]);
            let removed =
                marker.verdict.map(|verdict| (verdict, row_end(&self.findings, &verdict)));
            let (verdict, end) = removed.as_ref().unwrap_or(&self.verdicts[&marker.cell]);
            let is_sure = outcomes.add(sequence.len(), placement, self.min_quality);
            if is_sure {
                let (number, offset) = contigs.find(placement.trace.position);
                let contig = &contigs.all()[number];
                text.extend(&contig.name);
                write!(text, "\t{offset}\t{}\t", contig.len)?;
                text.extend(id);
                text.extend(end.as_bytes());
                let height = (verdict.ln_p / LN_10).copysign(verdict.bias);
                points.push(Point {
                    offset,
                    height,
                    contig: number as u32,
                    is_significant: verdict.is_significant.into(),
                });
            }
            if verdict.is_significant {
                let place = placement
                    .is_mapped()
                    .then(|| self.place(placement, batch.gaps(read), sequence.len(), is_sure));
                significant.push(Marker {
                    id: id.into(),
                    sequence: sequence.into(),
                    cell: marker.cell,
                    verdict: *verdict,
                    place,
                });
            }
        }
        Ok(text.len() + size_of_val(&points[..]) + size_of_val(&significant[..]))
    }
}
