//! A whole run, from a study to its outputs.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;

use super::job::MarkersJob;
use super::manhattan::Manhattan;
use super::{details, regions};
use crate::Summary;
use crate::engine::pipeline::{Engine, Workload};
use crate::engine::spill::Spill;
use crate::io::Output;
use crate::io::number::{check, share};
use crate::mapping::{Mapper, Outcomes, check_min_quality};
use crate::radseq::assoc::{Calls, Study, TestOptions};

const TEXT_IN_MEMORY_BYTES: usize = 32 << 20;

/// Which markers get a row.
#[derive(Clone, Copy, Debug)]
pub struct MarkerFilters {
    /// The least mapping quality.
    pub min_quality: u8,
    /// The least share of the popmap's individuals that have the marker, unless it is significant.
    pub min_frequency: f32,
}

/// What is written besides the map table.
#[derive(Default)]
pub struct MarkerExtras {
    /// The Manhattan plot, as SVG.
    pub plot: Option<Output>,
    /// The linked regions, as BED.
    pub regions: Option<Output>,
    /// A row for each significant marker.
    pub details: Option<Output>,
}

/// The plot alone.
impl From<Option<Output>> for MarkerExtras {
    fn from(plot: Option<Output>) -> Self {
        Self { plot, ..Self::default() }
    }
}

/// Writes a row for each marker that passes `filters` and has one best place.
pub fn markers(
    engine: &Engine,
    mapper: Mapper,
    study: Study,
    options: &TestOptions,
    MarkerFilters { min_quality, min_frequency }: MarkerFilters,
    extras: impl Into<MarkerExtras>,
    output: &mut impl Write,
) -> Result<Summary> {
    let extras = extras.into();
    check_min_quality(min_quality)?;
    check("min_frequency", min_frequency, share)?;
    if extras.plot.is_some() {
        study.table.ensure_whole("a Manhattan plot")?;
    }
    let (findings, held, min_carriers) = study.test_for_mapping(engine, options, min_frequency)?;
    let first_line = findings
        .first_line("marker-map")
        .with("min_qual", min_quality)
        .with("min_freq", min_frequency)
        .with_choice("select", mapper.settings.selection)
        .with("select_seed", mapper.seed);
    let first_line =
        findings.record_test(first_line, None).with("n_markers", findings.scanned.markers);
    let job = Arc::new(MarkersJob::new(mapper, findings, min_quality, min_carriers));
    let (findings, index) = (&job.findings, &job.mapper.index);

    // A reader that closes stdout ends the run, so the rows wait for any other output.
    let waits = extras.plot.is_some() || extras.regions.is_some() || extras.details.is_some();
    let mut waiting = Spill::new(TEXT_IN_MEMORY_BYTES);
    let mut write =
        |text: &[u8]| if waits { waiting.push(text) } else { Ok(output.write_all(text)?) };
    write(format!("{first_line}\n{}\n", job.columns()).as_bytes())?;
    let mut plot = extras.plot.map(|file| (file, Manhattan::new()));
    let (mut outcomes, mut significant, rows) = (Outcomes::default(), Vec::new(), held.rows());
    let workload = Workload { activity: "mapping", total: Some(rows.left()), sources: vec![rows] };
    engine.run(&job, workload, |mapped| {
        outcomes += mapped.outcomes;
        significant.append(&mut mapped.significant);
        plot.as_mut().map_or(Ok(()), |(_, manhattan)| manhattan.add(&mapped.points))?;
        write(&mapped.text)
    })?;

    let regions = regions::find(&significant);
    plot.map_or(Ok(()), |(file, manhattan)| {
        manhattan.draw(findings, index.contigs(), regions.first(), file)
    })?;
    extras
        .regions
        .map_or(Ok(()), |file| regions::write(&regions, findings, index.contigs(), file))?;
    let lacks_partners = extras.details.is_some() && findings.header.first_tested.is_some();
    if let Some(mut file) = extras.details {
        writeln!(file, "{first_line}")?;
        details::write(&significant, &regions, findings, &held, index, file)?;
    }
    io::copy(&mut Spill::reader(waiting, 0), output)?;

    let calls = Calls::significant(findings, &held)?;
    let placed = regions.iter().map(|region| region.markers()).sum();
    let mut clause = format!(
        "; {} of {} significant markers placed",
        HumanCount(placed),
        HumanCount(calls.count())
    );
    clause.extend(regions.first().map(|best| {
        format!(", {} of them in {}", HumanCount(best.markers()), best.describe(index.contigs()))
    }));
    let counts = [
        ("markers_significant", calls.count()),
        ("significant_placed", placed),
        ("regions", regions.len() as u64),
    ];
    let mut summary = outcomes.summary(["common marker", "common markers"], min_quality);
    summary.add(calls.summary(clause, &counts));
    summary.warnings.extend(findings.header.other_test(&first_line));
    summary.warnings.extend(lacks_partners.then(|| {
        format!(
            "{} has been filtered, so --details can name no partner alleles",
            findings.header.label
        )
    }));
    Ok(Summary { records: findings.scanned.rows, ..summary })
}
