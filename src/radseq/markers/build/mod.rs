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

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::{Header, Table};
use crate::engine::pipeline::Engine;
use crate::io::samples::paths::InputFile;
use crate::summary::Summary;
use individuals::{Individuals, Tally};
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
    if options.min_reads == 0 {
        let names = BTreeSet::from_iter(sources.iter().map(|source| source.individual.clone()));
        Header::check_width(&Vec::from_iter(names))?;
    }
    let of_files = reads::count(engine, &sources, options, &store, &mut report)?;
    let mut tallies = BTreeMap::<&str, Tally>::new();
    for (source, tally) in sources.iter().zip(&of_files).filter(|(source, _)| source.is_used()) {
        tallies.entry(&source.individual).or_default().merge(tally);
    }
    let individuals = Individuals::new(tallies.into_iter().collect(), options, &mut report)?;
    let owners = sources.iter().map(|source| source.is_used().then_some(&*source.individual));
    let merger = merger(engine, &store, &individuals, owners, options)?;
    Ok(merger.write(engine, output, report)?.summary("read", "reads"))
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
    let (mut names, mut tallies) = (Vec::new(), Vec::new());
    for path in paths {
        let table = Table::open(path)?;
        table.ensure_whole("merging")?;
        let header = Arc::clone(&table.header);
        let columns = tables::add_columns(&mut names, &header, options.pool, &mut report)?;
        let sorted = tables::sort(engine, table, columns.clone(), options.clone(), &store)?;
        if paths.len() > 1 && !options.classic {
            sorted.ensure_unfiltered(&header.label)?;
        }
        tallies.resize_with(names.len(), Tally::default);
        sorted.add_tallies(&columns, &mut tallies);
        report.records += sorted.rows;
        report.warnings.extend(header.miscount(sorted.rows));
    }
    let tallies = names.iter().map(String::as_str).zip(tallies).collect();
    let individuals = Individuals::new(tallies, options, &mut report)?;
    let owners = names.iter().map(|name| Some(&**name));
    let merger = merger(engine, &store, &individuals, owners, options)?;
    Ok(merger.write(&engine.without_gpu(), output, report)?.summary("row", "rows"))
}

/// `owners` names the individual of each source of the store's counts, unless the source is unused.
fn merger<'a>(
    engine: &Engine,
    store: &Mutex<Store>,
    individuals: &Individuals,
    owners: impl Iterator<Item = Option<&'a str>>,
    options: &TableOptions,
) -> Result<Arc<Merger>> {
    Header::check_width(&individuals.names)?;
    let columns = individuals.columns();
    let column_of = owners.map(|owner| columns.get(owner?).copied()).collect();
    let mut store = mem::take(&mut *store.lock());
    store.length = individuals.length;
    engine.install(|| {
        let mut merger =
            Merger::new(store, individuals.names.clone(), column_of, options.min_depth);
        merger.needs_cut_sites = !options.classic;
        if let Some(target) = options.downsample {
            merger.thinning =
                Some(cutoffs::find(&merger, &individuals.reads, target, options.seed)?);
        }
        Ok(Arc::new(merger))
    })
}
