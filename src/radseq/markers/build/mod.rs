//! Building a table from reads, or from other tables.
//!
//! Both are an external sort. Each batch of input becomes a sorted *run* of sequences with their
//! counts, kept in memory or spilled to disk. Ranges of sequence are then merged side by side.

mod cutoffs;
mod individuals;
mod merge;
mod options;
mod pool;
mod reads;
mod report;
mod runs;
mod sources;
mod tables;
mod thin;

use std::collections::BTreeSet;
use std::io::Write;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Header, Table};
use crate::engine::pipeline::Engine;
use crate::io::samples::paths::InputFile;
use crate::summary::Summary;
use individuals::Individuals;
use merge::Merger;
use report::Report;
use runs::Store;

pub use options::{Mates, ReadOptions, TableOptions};

/// Writes the table of `files`. Mates, their orphans and their lanes make one individual.
pub fn from_reads(
    engine: &Engine,
    files: Vec<InputFile>,
    reading: &ReadOptions,
    options: &TableOptions,
    output: &mut impl Write,
) -> Result<Summary> {
    let engine = &engine.without_gpu();
    let (store, mut report) = (Store::shared(options.memory), Report::default());
    let sources = sources::plan(files, reading, options.pool, &mut report)?;
    if reading.min_reads == 0 {
        let names = BTreeSet::from_iter(sources.iter().map(|source| source.individual.clone()));
        Header::check_width(&Vec::from_iter(names))?;
    }
    let counted = reads::count(engine, &sources, reading.length, &store)?;
    let individuals = Individuals::new(&sources, &counted, reading, &mut report)?;
    Header::check_width(&individuals.names)?;
    let mut merger = engine.install(|| {
        Ok(Merger::new(
            mem::take(&mut store.lock()),
            individuals.names,
            individuals.column_of_file,
            options.min_depth,
        ))
    })?;
    if let Some(target) = reading.downsample {
        let thin = || cutoffs::find(&merger, &individuals.reads, target, reading.seed);
        merger.thinning = Some(engine.install(thin)?);
    }
    Ok(Arc::new(merger).write(engine, output, report)?.summary("read", "reads"))
}

/// Writes the tables at `paths` as one, joined on sequence.
pub fn from_tables(
    engine: &Engine,
    paths: &[PathBuf],
    options: &TableOptions,
    output: &mut impl Write,
) -> Result<Summary> {
    let (store, mut report) = (Store::shared(options.memory), Report::default());
    tables::check_headers(paths, options.pool)?;
    let mut names = Vec::new();
    for path in paths {
        let table = Table::open(path)?;
        table.ensure_whole("merging")?;
        let header = Arc::clone(&table.header);
        let columns = tables::add_columns(&mut names, &header, options.pool, &mut report)?;
        let rows = tables::sort(engine, table, columns, &store)?;
        report.records += rows;
        report.warnings.extend(header.miscount(rows));
    }
    let identity = (0..names.len() as u32).map(Some).collect();
    let store = mem::take(&mut *store.lock());
    let merger = engine.install(|| Ok(Merger::new(store, names, identity, options.min_depth)))?;
    Ok(Arc::new(merger).write(&engine.without_gpu(), output, report)?.summary("row", "rows"))
}
