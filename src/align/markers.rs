//! Maps the markers of a table, and writes RADSex's map table.

use std::collections::HashMap;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use tempfile::SpooledTempFile;

use super::manhattan::Manhattan;
use super::mapper::Records;
use super::{Mapper, Outcomes};
use crate::assoc::tested::{HeldRows, Tested, Verdict};
use crate::assoc::{Cell, Report, Study, TestOptions};
use crate::gpu::{Gpu, Memory};
use crate::io::Output;
use crate::io::number::{Exp, General};
use crate::io::text::bare;
use crate::markers::{Rows, Table};
use crate::pipeline::{BoxedStage, Engine, Filled, Job, Workload};

const COLUMNS: &str = "Contig\tPosition\tLength\tMarker_id\tBias\tP\tCorrectedP\tSignif";
const TEXT_IN_MEMORY_BYTES: usize = 32 << 20;

/// Which markers get a row.
#[derive(Clone, Copy, Debug)]
pub struct Filters {
    /// The least mapping quality.
    pub min_quality: u8,
    /// The least share of the popmap's individuals that have the marker.
    pub min_frequency: f32,
}

/// Writes a row for each marker that passes `filters` and has one best place, and draws them in
/// `plot`. The report has a line and counts for the markers that are significant.
pub fn map(
    engine: &Engine,
    mapper: Mapper,
    (study, table): (Study, Table),
    (options, filters): (&TestOptions, Filters),
    plot: Option<Output>,
    output: &mut impl Write,
) -> Result<(Outcomes, Report)> {
    if plot.is_some() {
        table.ensure_whole("a Manhattan plot")?;
    }
    let Tested { rows, verdicts, ln_threshold, markers, first_line, mut report } =
        Tested::read(engine, (study, table), options, filters.min_frequency, "marker-map")?;
    let first_line = first_line
        .with("min_qual", filters.min_quality)
        .with("min_freq", filters.min_frequency)
        .with_choice("select", mapper.settings.selection)
        .with("select_seed", mapper.seed);
    let first_line =
        options.record(first_line, options.signif_threshold).with("n_markers", markers);

    let verdicts =
        verdicts.into_iter().map(|(cell, verdict)| (cell, (verdict, cells(&verdict)))).collect();
    let job = Arc::new(MarkersJob { mapper, verdicts, min_quality: filters.min_quality });
    let contigs = job.mapper.index.contigs();
    let (mut outcomes, mut manhattan) = (Outcomes::default(), Manhattan::new(contigs));
    let (mut significant, mut significant_placed) = (0, 0);
    // A reader that closes stdout ends the run, so the rows wait for the plot.
    let mut text = SpooledTempFile::new(TEXT_IN_MEMORY_BYTES);
    writeln!(text, "{first_line}\n{COLUMNS}")?;
    let workload = Workload { activity: "mapping", total: Some(rows.left()), sources: vec![rows] };
    engine.run(&job, workload, |mapped| {
        outcomes += mapped.outcomes;
        significant += mapped.significant;
        for (contig, offset, verdict) in &mapped.placed {
            significant_placed += u64::from(verdict.is_significant);
            if plot.is_some() {
                manhattan.add(*contig, *offset, verdict);
            }
        }
        text.write_all(&mapped.text).context("cannot write a temporary file; set TMPDIR")
    })?;
    if let Some(file) = plot {
        manhattan.draw(contigs, ln_threshold, file)?;
    }
    text.rewind()?;
    io::copy(&mut text, output)?;
    report.line = format!(
        "{} of {} significant markers placed",
        HumanCount(significant_placed),
        HumanCount(significant)
    );
    report
        .counts
        .extend([("markers_significant", significant), ("significant_placed", significant_placed)]);
    Ok((outcomes, report))
}

/// The end of a row.
fn cells(verdict: &Verdict) -> String {
    let (p, corrected) = (Exp(verdict.ln_p), Exp(verdict.ln_corrected_p));
    let is_significant = if verdict.is_significant { "True" } else { "False" };
    format!("\t{}\t{p}\t{corrected}\t{is_significant}\n", General(verdict.bias))
}

/// R writes text in quotes, which would be aligned as Ns and shift the position.
fn unquoted(cell: &[u8]) -> &[u8] {
    str::from_utf8(cell).map_or(cell, |cell| bare(cell).as_bytes())
}

struct MarkersJob {
    mapper: Mapper,
    /// With their [`cells`].
    verdicts: HashMap<Cell, (Verdict, String)>,
    min_quality: u8,
}

#[derive(Default)]
struct Markers {
    ids: Vec<u8>,
    /// Each one's cell, id and length.
    each: Vec<(Cell, Range<usize>, usize)>,
}

#[derive(Default)]
struct Mapped {
    text: Vec<u8>,
    /// The contig and the position of each row.
    placed: Vec<(usize, u64, Verdict)>,
    outcomes: Outcomes,
    significant: u64,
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
        records.ids.clear();
        records.each.clear();
        batch.clear();
        while rows.left() > before.saturating_sub(*bytes as u64) {
            let cell = rows.read(&mut line)?;
            let ([id, sequence, _], start) = (Rows::fields(&line).map(unquoted), records.ids.len());
            records.ids.extend(id);
            records.each.push((cell, start..records.ids.len(), sequence.len()));
            batch.push(sequence);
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
        let Mapped { text, placed, outcomes, significant } = mapped;
        text.clear();
        placed.clear();
        (*outcomes, *significant) = Default::default();
        let contigs = self.mapper.index.contigs();
        for ((cell, id, len), placement) in records.each.iter().zip(batch.placements()) {
            let (verdict, cells) = &self.verdicts[cell];
            *significant += u64::from(verdict.is_significant);
            if outcomes.add(*len, placement, self.min_quality) {
                let (number, offset) = contigs.find(placement.trace.position);
                let contig = &contigs.all()[number];
                text.extend(&contig.name);
                write!(text, "\t{offset}\t{}\t", contig.len)?;
                text.extend(&records.ids[id.clone()]);
                text.extend(cells.as_bytes());
                placed.push((number, offset, *verdict));
            }
        }
        Ok(text.len() + size_of_val(&placed[..]))
    }
}
