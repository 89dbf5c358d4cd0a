//! From tables to runs.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::individuals::Tally;
use super::lengths::Length;
use super::runs::{MAX_LETTERS, Run, Store};
use super::{Report, TableOptions};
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

/// What some rows of a table held.
#[derive(Default)]
pub struct Sorted {
    pub rows: u64,
    /// The least of the rows' greatest depths, and how many rows have that.
    shallowest: Option<(u32, u64)>,
    /// For each length that occurs, the reads of each column. Those too short to count have none.
    reads: BTreeMap<Option<Length>, Vec<u64>>,
}

impl Sorted {
    /// Fails if rows of low depth were removed. Another table's markers would count as absent from
    /// these individuals, though they may have had reads.
    pub fn ensure_unfiltered(&self, label: &str) -> Result<()> {
        /// Depths thin out toward the least one, unless they were cut off there.
        const ROWS_AT_A_CUT: u64 = 10;
        let (depth, rows) = self.shallowest.unwrap_or_default();
        ensure!(
            depth <= 1 || rows < ROWS_AT_A_CUT,
            "{label} seems to have been built with -d {depth}, since its rows stop short at that depth. Merging would \
             give its individuals 0 where they had a few reads; build it without -d, and give -d to merge. --classic merges it as it is"
        );
        Ok(())
    }

    /// Adds each column's reads to the tally of the individual that `columns` gives it.
    pub fn add_tallies(&self, columns: &[u32], tallies: &mut [Tally]) {
        for (&length, reads) in &self.reads {
            for (&column, &reads) in columns.iter().zip(reads).filter(|(_, reads)| **reads > 0) {
                let tally = &mut tallies[column as usize];
                match length {
                    Some(length) => tally.lengths.add(length, reads),
                    None => tally.short += reads,
                }
            }
        }
    }

    fn add(&mut self, length: Option<Length>, reads: impl ExactSizeIterator<Item = u64>) {
        let sums = self.reads.entry(length).or_insert_with(|| vec![0; reads.len()]);
        sums.iter_mut().zip(reads).for_each(|(sum, reads)| *sum += reads);
    }

    fn note_depth(&mut self, deepest: u32, rows: u64) {
        match &mut self.shallowest {
            Some((least, count)) if *least == deepest => *count += rows,
            Some((least, _)) if *least < deepest => {}
            other => *other = Some((deepest, rows)),
        }
    }

    fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        other.shallowest.into_iter().for_each(|(depth, rows)| self.note_depth(depth, rows));
        other.reads.iter().for_each(|(&length, reads)| self.add(length, reads.iter().copied()));
    }
}

/// Adds the rows of `table` to `store`, with `columns` as their sources.
pub fn sort(
    engine: &Engine,
    table: Table,
    columns: Vec<u32>,
    options: TableOptions,
    store: &Arc<Mutex<Store>>,
) -> Result<Sorted> {
    let store = Arc::clone(store);
    let add_run = move |rows: &Rows, depths: &[u32], sorted: &mut Sorted| {
        let run;
        (run, *sorted) = sorted_run(rows, depths, &columns, &options)?;
        store.lock().add(run).map(|()| sorted.reads.len() * columns.len() * size_of::<u64>())
    };
    let mut total = Sorted::default();
    table.map_depths(engine, add_run, |sorted| {
        total.merge(sorted);
        Ok(())
    })?;
    Ok(total)
}

fn sorted_run(
    rows: &Rows,
    depths: &[u32],
    columns: &[u32],
    options: &TableOptions,
) -> Result<(Run, Sorted)> {
    let mut sorted = Sorted { rows: rows.len() as u64, ..Sorted::default() };
    let mut markers = Vec::with_capacity(rows.len());
    for (row, depths) in depths.chunks(rows.columns()).enumerate() {
        let [_, sequence, _] = Rows::fields(rows.line(row));
        ensure!(
            (1..=MAX_LETTERS).contains(&sequence.len())
                && sequence.iter().all(|&c| c.is_ascii_alphabetic() || b"-.*=".contains(&c)),
            "{}, column 2: a sequence has to be from 1 to {MAX_LETTERS} letters",
            rows.locate(row)
        );
        let counted = sequence.get(..options.asked_length().unwrap_or(sequence.len()));
        let length = counted.map(|counted| {
            let mut sequence = counted.to_ascii_uppercase();
            let length = Length::of(&sequence, options.classic);
            sequence.truncate(length.letters);
            markers.push((sequence, depths));
            length
        });
        sorted.note_depth(depths.iter().fold(0, |a, &b| b.max(a)), 1);
        sorted.add(length, depths.iter().map(|&depth| depth.into()));
    }

    let (mut run, mut counts) = (Run::default(), Vec::new());
    for (sequence, depths) in options.order().sorted(markers.into_iter(), |(sequence, _)| sequence)
    {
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
    Ok((run, sorted))
}
