//! Each individual's reads and markers, and its depth at the markers that most individuals have.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::histogram::Histogram;
use super::{Popmap, Rows, Table};
use crate::engine::pipeline::Engine;
use crate::io::number::{General, check, share};
use crate::summary::{Summary, count};

/// Whose depths are described, and where.
#[derive(Clone, Debug, clap::Args)]
pub struct DepthOptions {
    /// A file with an individual and its group on each line
    #[arg(short, long, value_name = "FILE")]
    pub popmap: Option<PathBuf>,
    /// Describe depths at the markers that this share of the individuals have
    #[arg(short = 'f', long, value_name = "SHARE", default_value_t = Self::default().min_frequency, value_parser = share)]
    pub min_frequency: f64,
}

impl Default for DepthOptions {
    fn default() -> Self {
        Self { popmap: None, min_frequency: 0.75 }
    }
}

/// Writes RADSex's depth table.
pub fn depths(
    engine: &Engine,
    table: Table,
    options: &DepthOptions,
    output: &mut impl Write,
) -> Result<Summary> {
    check("min_frequency", options.min_frequency, share)?;
    let (header, min_frequency) = (Arc::clone(&table.header), options.min_frequency);
    let popmap = options.popmap.as_ref().map(|path| Popmap::read(path, &header)).transpose()?;
    let columns = header.individuals.len();
    // A product such as 0.29 x 100 falls just short of the whole number that it stands for.
    let min_individuals = (min_frequency * columns as f64 + 1e-9) as usize;
    let simd = engine.simd();
    let summarise = move |rows: &Rows, depths: &[u32], part: &mut Part| {
        Ok(simd.specialise(
            #[inline(always)]
            || part.fill(rows, depths, min_individuals),
        ))
    };
    let (mut individuals, mut rows, mut retained) = (vec![Individual::default(); columns], 0, 0);
    table.map_depths(engine, summarise, |part| {
        rows += part.rows;
        for (individual, [reads, markers]) in individuals.iter_mut().zip(&part.sums) {
            individual.reads += reads;
            individual.markers += markers;
        }
        for depths in part.retained.chunks(columns) {
            retained += 1;
            individuals
                .iter_mut()
                .zip(depths)
                .for_each(|(individual, &depth)| individual.retained.add(depth));
        }
        Ok(())
    })?;
    ensure!(
        retained > 0,
        "{}: no marker is in {min_individuals} of the {columns} individuals, so there is no depth to describe; try a lower -f than {}",
        header.label,
        General(min_frequency)
    );

    writeln!(
        output,
        "Sample\tGroup\tReads\tMarkers\tRetained\tMin_depth\tMax_depth\tMedian_depth\tAverage_depth"
    )?;
    for (column, (name, individual)) in header.individuals.iter().zip(individuals).enumerate() {
        let group =
            popmap.as_ref().and_then(|popmap| popmap.group_name(column)).unwrap_or_default();
        let (reads, markers) = (individual.reads, individual.markers);
        let counts = individual.retained.into_counts();
        let [min, low, high, max] =
            [0, (retained - 1) / 2, retained / 2, retained - 1].map(|rank| depth_at(&counts, rank));
        let median = (f64::from(low) + f64::from(high)) / 2.0;
        let mean =
            counts.iter().map(|&(depth, count)| u64::from(depth) * count).sum::<u64>() / retained;
        writeln!(
            output,
            "{name}\t{group}\t{reads}\t{markers}\t{retained}\t{min}\t{max}\t{median}\t{mean}"
        )?;
    }

    let kept = count(retained, "marker", "markers");
    let warnings = popmap.into_iter().flat_map(|popmap| popmap.warnings);
    Ok(Summary {
        line: format!("{kept} retained of {}", count(rows, "row", "rows")),
        records: rows,
        counts: vec![("markers_retained", retained)],
        warnings: warnings.chain(header.miscount(rows)).collect(),
        ..Summary::default()
    })
}

#[derive(Clone, Default)]
struct Individual {
    reads: u64,
    markers: u64,
    /// Its depths in the retained rows.
    retained: Histogram,
}

/// The depth with this rank, from the lowest.
fn depth_at(counts: &[(u32, u64)], rank: u64) -> u32 {
    let mut seen = 0;
    let reaches_rank = |&&(_, count): &&(u32, u64)| {
        seen += count;
        seen > rank
    };
    counts.iter().find(reaches_rank).map_or(0, |&(depth, _)| depth)
}

/// What some rows add.
#[derive(Default)]
struct Part {
    rows: u64,
    /// For each individual, its reads and its markers.
    sums: Vec<[u64; 2]>,
    retained: Vec<u32>,
}

impl Part {
    #[inline(always)]
    fn fill(&mut self, rows: &Rows, depths: &[u32], min_individuals: usize) -> usize {
        (self.rows, self.sums) = (rows.len() as u64, vec![[0; 2]; rows.columns()]);
        self.retained.clear();
        for row in depths.chunks(rows.columns()) {
            for ([reads, markers], &depth) in self.sums.iter_mut().zip(row) {
                *reads += u64::from(depth);
                *markers += u64::from(depth > 0);
            }
            if row.iter().filter(|&&depth| depth > 0).count() >= min_individuals {
                self.retained.extend(row);
            }
        }
        size_of_val(&*self.retained) + size_of_val(&*self.sums)
    }
}
