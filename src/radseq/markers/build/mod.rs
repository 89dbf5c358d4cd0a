//! Building a table from reads, or from other tables.
//!
//! Both are an external sort. Each batch of input becomes a sorted *run* of sequences with their
//! counts, kept in memory or spilled to disk. Ranges of sequence are then merged side by side.

mod cutoffs;
mod individuals;
mod lengths;
mod merge;
mod options;
mod pool;
mod reads;
mod report;
mod runs;
mod sources;
mod starts;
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
    let (store, mut report) = (Store::shared(options.memory, options.order()), Report::default());
    let sources = sources::plan(files, reading, options.pool, &mut report)?;
    if reading.min_reads == 0 {
        let names = BTreeSet::from_iter(sources.iter().map(|source| source.individual.clone()));
        Header::check_width(&Vec::from_iter(names))?;
    }
    let counted = reads::count(engine, &sources, reading.length, options, &store)?;
    let individuals = Individuals::new(&sources, &counted, reading, options.classic, &mut report)?;
    Header::check_width(&individuals.names)?;
    store.lock().length = individuals.length;
    let mut merger = engine.install(|| {
        Ok(Merger::new(
            mem::take(&mut store.lock()),
            individuals.names,
            individuals.column_of_file,
            options.min_depth,
        ))
    })?;
    merger.needs_cut_sites = !options.classic;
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
    let (store, mut report) = (Store::shared(options.memory, options.order()), Report::default());
    tables::check_headers(paths, options.pool)?;
    let (mut names, mut lengths) = (Vec::new(), Vec::new());
    for path in paths {
        let table = Table::open(path)?;
        table.ensure_whole("merging")?;
        let header = Arc::clone(&table.header);
        let columns = tables::add_columns(&mut names, &header, options.pool, &mut report)?;
        let sorted = tables::sort(engine, table, columns.clone(), options.clone(), &store)?;
        if paths.len() > 1 && !options.classic {
            sorted.ensure_unfiltered(&header.label)?;
        }
        lengths.resize_with(names.len(), Default::default);
        sorted.add_lengths(&columns, &mut lengths);
        report.records += sorted.rows;
        report.warnings.extend(header.miscount(sorted.rows));
    }
    let identity = (0..names.len() as u32).map(Some).collect();
    let mut store = mem::take(&mut *store.lock());
    let named = Vec::from_iter(names.iter().map(String::as_str).zip(&lengths));
    store.length = lengths::settle(options.classic, &named, None, &mut report)?;
    let merger = engine.install(|| Ok(Merger::new(store, names, identity, options.min_depth)))?;
    Ok(Arc::new(merger).write(&engine.without_gpu(), output, report)?.summary("row", "rows"))
}
