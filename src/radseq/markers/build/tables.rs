//! From tables to runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::Report;
use super::runs::{self, MAX_LETTERS, Run, Store};
use crate::engine::pipeline::Engine;
use crate::io::samples::paths;
use crate::radseq::markers::{Header, Rows, Table};
use crate::summary::some_of;

/// Fails, before any row is read, if a table is absent, or their individuals clash or are too many.
/// A pipe can be read only once, and has to wait for its turn.
pub fn check_headers(paths: &[PathBuf], pools: bool) -> Result<()> {
    let mut names = Vec::new();
    let is_pipe = |path: &Path| paths::is_standard(path) || path.exists() && !path.is_file();
    for path in paths.iter().filter(|path| !is_pipe(path)) {
        add_columns(&mut names, &Table::open(path)?.header, pools, &mut Report::default())?;
    }
    Ok(())
}

/// Adds the table's individuals to `names` unless they are there, and returns where each is.
pub fn add_columns(
    names: &mut Vec<String>,
    table: &Header,
    pools: bool,
    report: &mut Report,
) -> Result<Vec<u32>> {
    let known: HashMap<String, u32> = names.iter().cloned().zip(0..).collect();
    let shared: Vec<_> =
        table.individuals.iter().filter(|&name| known.contains_key(name)).collect();
    if !shared.is_empty() {
        let (label, shared) = (&table.label, some_of(&shared));
        ensure!(
            pools,
            "{label} and an earlier table both have {shared}; give --pool to sum them, or rename them"
        );
        report.notes.push(format!("summed from {label} and an earlier table: {shared}"));
    }
    let column = |name: &String| {
        known.get(name).copied().unwrap_or_else(|| {
            names.push(name.clone());
            names.len() as u32 - 1
        })
    };
    let columns = table.individuals.iter().map(column).collect();
    Header::check_width(names)?;
    Ok(columns)
}

/// Adds the rows of `table` to `store`, with `columns` as their sources. Returns how many.
pub fn sort(
    engine: &Engine,
    table: Table,
    columns: Vec<u32>,
    store: &Arc<Mutex<Store>>,
) -> Result<u64> {
    let store = Arc::clone(store);
    let add_run = move |rows: &Rows, depths: &[u32], count: &mut u64| {
        *count = rows.len() as u64;
        let run = sorted_run(rows, depths, &columns)?;
        store.lock().add(run).map(|()| 0)
    };
    let mut total = 0;
    table.map_depths(engine, add_run, |count| {
        total += *count;
        Ok(())
    })?;
    Ok(total)
}

fn sorted_run(rows: &Rows, depths: &[u32], columns: &[u32]) -> Result<Run> {
    let mut markers = Vec::with_capacity(rows.len());
    for (row, depths) in depths.chunks(rows.columns()).enumerate() {
        let [_, sequence, _] = Rows::fields(rows.line(row));
        ensure!(
            (1..=MAX_LETTERS).contains(&sequence.len())
                && sequence.iter().all(|&c| c.is_ascii_alphabetic() || b"-.*=".contains(&c)),
            "{}, column 2: a sequence has to be from 1 to {MAX_LETTERS} letters",
            rows.locate(row)
        );
        markers.push((sequence.to_ascii_uppercase(), depths));
    }

    let (mut run, mut counts) = (Run::default(), Vec::new());
    for (sequence, depths) in runs::sorted(markers.into_iter(), |(sequence, _)| sequence) {
        counts.clear();
        counts.extend(
            columns
                .iter()
                .zip(depths)
                .filter(|(_, depth)| **depth > 0)
                .map(|(&column, &depth)| [column, depth]),
        );
        run.push(&sequence, &counts);
    }
    Ok(run)
}
