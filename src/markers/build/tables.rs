//! From tables to runs.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::Report;
use super::runs::{self, MOST_LETTERS, Run, Store};
use crate::gpu::{Gpu, Memory};
use crate::io::lines::LineSource;
use crate::io::text::some_of;
use crate::markers::{CpuParser, CudaParser, Header, MOST_INDIVIDUALS, Rows, Table};
use crate::pipeline::{BoxedStage, Engine, Filled, Job};
use crate::simd::Simd;

/// Adds the table's individuals to `names` unless they are there, and returns where each is.
pub fn add_columns(
    names: &mut Vec<String>,
    table: &Header,
    report: &mut Report,
) -> Result<Vec<u32>> {
    let known: HashMap<String, u32> = names.iter().cloned().zip(0..).collect();
    let shared: Vec<_> =
        table.individuals.iter().filter(|&name| known.contains_key(name)).collect();
    if !shared.is_empty() {
        report.warnings.push(format!(
            "in {} and in an earlier table, and summed: {}",
            table.label,
            some_of(&shared)
        ));
    }
    let column = |name: &String| {
        known.get(name).copied().unwrap_or_else(|| {
            names.push(name.clone());
            names.len() as u32 - 1
        })
    };
    let columns = table.individuals.iter().map(column).collect();
    ensure!(
        names.len() <= MOST_INDIVIDUALS,
        "a table is limited to {MOST_INDIVIDUALS} individuals"
    );
    Ok(columns)
}

/// Adds the rows of `table` to `store`, with `columns` as their sources. Returns how many.
pub fn sort(
    engine: &Engine,
    table: Table,
    columns: Vec<u32>,
    store: &Arc<Mutex<Store>>,
) -> Result<u64> {
    let job = Arc::new(TableJob {
        header: table.header,
        columns,
        simd: engine.simd(),
        store: Arc::clone(store),
    });
    let mut total = 0;
    engine.run(&job, table.workload, |rows| {
        total += *rows;
        Ok(())
    })?;
    Ok(total)
}

struct TableJob {
    header: Arc<Header>,
    columns: Vec<u32>,
    simd: Simd,
    store: Arc<Mutex<Store>>,
}

impl Job for TableJob {
    type Source = LineSource;
    /// The rows, and their depths.
    type Batch = (Rows, Vec<u32>);
    /// The number of rows.
    type Output = u64;

    fn new_batch(&self, memory: Memory) -> Result<Self::Batch> {
        Ok((Rows::large(&self.header, memory)?, Vec::new()))
    }

    fn read(&self, source: &mut LineSource, (rows, _): &mut Self::Batch) -> Result<Filled> {
        rows.read(source)
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Self::Batch> {
        Box::new(CpuParser::new(self.simd))
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Self::Batch>>> {
        Ok(CudaParser::for_streams(gpu, streams)?
            .into_iter()
            .map(|parser| Box::new(parser) as _)
            .collect())
    }

    fn finish(&self, (rows, depths): &mut Self::Batch, count: &mut u64) -> Result<usize> {
        let mut markers = Vec::with_capacity(rows.len());
        for (row, depths) in depths.chunks(rows.columns()).enumerate() {
            let [_, sequence, _] = Rows::fields(rows.line(row));
            ensure!(
                (1..=MOST_LETTERS).contains(&sequence.len())
                    && sequence.iter().all(|&c| c.is_ascii_alphabetic() || b"-.*=".contains(&c)),
                "{}, column 2: a sequence has to be from 1 to {MOST_LETTERS} letters",
                rows.locate(row)
            );
            markers.push((sequence.to_ascii_uppercase(), depths));
        }

        *count = rows.len() as u64;
        let (mut run, mut counts) = (Run::default(), Vec::new());
        for (sequence, depths) in runs::sorted(markers.into_iter(), |(sequence, _)| sequence) {
            counts.clear();
            counts.extend(
                self.columns
                    .iter()
                    .zip(depths)
                    .filter(|(_, depth)| **depth > 0)
                    .map(|(&column, &depth)| [column, depth]),
            );
            run.push(&sequence, &counts);
        }
        self.store.lock().add(run).map(|()| 0)
    }
}
