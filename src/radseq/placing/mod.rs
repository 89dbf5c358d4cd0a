//! Maps the markers of a table, and writes RADSex's map table.

mod manhattan;

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;

use crate::Summary;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Workload};
use crate::engine::spill::Spill;
use crate::io::Output;
use crate::io::number::{General, check, share};
use crate::mapping::{Mapper, Outcomes, Records, check_min_quality};
use crate::radseq::assoc::{Cell, HeldRows, Study, TestOptions, Verdict};
use crate::radseq::markers::Rows;
use manhattan::Manhattan;

const COLUMNS: &str = "Contig\tPosition\tLength\tMarker_id\tBias\tP\tCorrectedP\tSignif";
const TEXT_IN_MEMORY_BYTES: usize = 32 << 20;

/// Which markers get a row.
#[derive(Clone, Copy, Debug)]
pub struct MarkerFilters {
    /// The least mapping quality.
    pub min_quality: u8,
    /// The least share of the popmap's individuals that have the marker.
    pub min_frequency: f32,
}

/// Writes a row for each marker that passes `filters` and has one best place, and draws them in
/// `plot`.
pub fn markers(
    engine: &Engine,
    mapper: Mapper,
    study: Study,
    options: &TestOptions,
    MarkerFilters { min_quality, min_frequency }: MarkerFilters,
    plot: Option<Output>,
    output: &mut impl Write,
) -> Result<Summary> {
    check_min_quality(min_quality)?;
    check("min_frequency", min_frequency, share)?;
    if plot.is_some() {
        study.table.ensure_whole("a Manhattan plot")?;
    }
    let (findings, rows) = study.test_for_mapping(engine, options, min_frequency)?;
    let markers = findings.scanned.markers;
    let first_line = findings
        .first_line("marker-map")
        .with("min_qual", min_quality)
        .with("min_freq", min_frequency)
        .with_choice("select", mapper.settings.selection)
        .with("select_seed", mapper.seed);
    let first_line =
        options.record(first_line, options.signif_threshold).with("n_markers", markers);

    let with_verdict = |(cell, _)| {
        let verdict = findings.verdict(cell);
        (cell, (verdict, format!("\t{}\t{}\n", General(verdict.bias), verdict.columns())))
    };
    let verdicts = findings.scanned.cells().map(with_verdict).collect();
    let job = Arc::new(MarkersJob { mapper, verdicts, min_quality });
    let contigs = job.mapper.index.contigs();

    // A reader that closes stdout ends the run, so the rows wait for a plot.
    let mut plot =
        plot.map(|file| (file, Manhattan::new(contigs), Spill::new(TEXT_IN_MEMORY_BYTES)));
    let (mut outcomes, mut placed) = (Outcomes::default(), 0);
    let header = format!("{first_line}\n{COLUMNS}\n");
    if plot.is_none() {
        output.write_all(header.as_bytes())?;
    }
    let workload = Workload { activity: "mapping", total: Some(rows.left()), sources: vec![rows] };
    engine.run(&job, workload, |mapped| {
        outcomes += mapped.outcomes;
        placed += mapped.placed.iter().filter(|place| place.2.is_significant).count() as u64;
        let Some((_, manhattan, text)) = &mut plot else {
            return Ok(output.write_all(&mapped.text)?);
        };
        for (contig, offset, verdict) in &mapped.placed {
            manhattan.add(*contig, *offset, verdict);
        }
        text.push(&mapped.text)
    })?;
    if let Some((file, manhattan, text)) = plot {
        manhattan.draw(contigs, options.threshold(markers).map(libm::log), file)?;
        output.write_all(header.as_bytes())?;
        io::copy(&mut Spill::reader(text, 0), output)?;
    }

    let significant = findings.significant_rows();
    let clause = format!(
        "; {} of {} significant markers placed",
        HumanCount(placed),
        HumanCount(significant)
    );
    let counts = [("markers_significant", significant), ("significant_placed", placed)];
    let mut summary = outcomes.summary(["common marker", "common markers"], min_quality);
    summary.add(findings.summary(clause, &counts));
    summary.warnings.extend(findings.header.other_test(&first_line));
    Ok(Summary { records: findings.scanned.rows, ..summary })
}

struct MarkersJob {
    mapper: Mapper,
    /// Each with the end of its rows.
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
            let ([id, sequence, _], start) = (Rows::fields(&line), records.ids.len());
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
        let Mapped { text, placed, outcomes } = mapped;
        text.clear();
        placed.clear();
        *outcomes = Outcomes::default();
        let contigs = self.mapper.index.contigs();
        for ((cell, id, len), placement) in records.each.iter().zip(batch.placements()) {
            let (verdict, cells) = &self.verdicts[cell];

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
