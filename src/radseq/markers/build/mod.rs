//! Building a table from reads, or from other tables.
//!
//! Both are an external sort. Each batch of input becomes a sorted *run* of sequences with their
//! counts, kept in memory or spilled to disk. Ranges of sequence are then merged side by side.

mod individuals;
mod merge;
mod pool;
mod reads;
mod runs;
mod sources;
mod tables;
mod thin;

use std::collections::BTreeSet;
use std::io::Write;
use std::mem;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Header, Table};
use crate::engine::pipeline::Engine;
use crate::io::number::{byte_size, counting};
use crate::io::samples::paths::InputFile;
use crate::summary::{Summary, count};
use individuals::Individuals;
use merge::Merger;
use runs::Store;

pub use sources::Mates;

/// How reads are counted.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Reads")]
pub struct ReadOptions {
    /// Which reads of a pair are counted
    #[arg(long, value_enum, default_value_t)]
    pub mates: Mates,
    /// Take each file for an individual and count every read, even if they have mates or lanes
    #[arg(long, conflicts_with = "mates")]
    pub single: bool,
    /// Trim reads to N bases, and leave out shorter ones
    #[arg(long, value_name = "N", value_parser = counting::<NonZero<u16>>)]
    pub length: Option<NonZero<u16>>,
    /// Thin each individual to N reads, chosen at random
    #[arg(long, value_name = "N", value_parser = counting::<NonZero<u64>>)]
    pub downsample: Option<NonZero<u64>>,
    /// Seed for --downsample
    #[arg(long, value_name = "N", default_value_t = Self::default().seed)]
    pub seed: u64,
    /// Leave out individuals with fewer than N reads
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub min_reads: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            mates: Mates::First,
            single: false,
            length: None,
            downsample: None,
            seed: 1,
            min_reads: 0,
        }
    }
}

/// Which rows are kept, and what sorting them may use.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Table")]
pub struct TableOptions {
    /// Keep a marker if some individual has it this deep
    #[arg(short = 'd', long, value_name = "N", default_value = "1", value_parser = counting::<NonZero<u32>>)]
    pub min_depth: NonZero<u32>,
    /// Memory for counted sequences, such as 500M or 8G. The rest goes to a file in TMPDIR
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = byte_size)]
    pub memory: u64,
    /// Sum the files, or the columns, that have one name
    #[arg(long)]
    pub pool: bool,
}

/// What went into a table.
#[derive(Clone, Debug, Default)]
struct Report {
    /// Reads, or rows of tables.
    records: u64,
    individuals: u64,
    markers: u64,
    /// Bytes that went through a temporary file.
    spilled_bytes: u64,
    /// Clauses for the summary line.
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Report {
    /// Calls a record `one`, and more of them `several`.
    fn summary(self, one: &str, several: &str) -> Summary {
        let Self { records, individuals, markers, spilled_bytes, notes, warnings } = self;
        let line = format!(
            "{} of {} from {}",
            count(markers, "marker", "markers"),
            count(individuals, "individual", "individuals"),
            count(records, one, several)
        );
        let counts = vec![
            ("markers", markers),
            ("individuals", individuals),
            ("spilled_bytes", spilled_bytes),
        ];
        Summary { line: [vec![line], notes].concat().join("; "), records, counts, warnings }
    }
}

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
        let thin = || thin::Thinning::new(&merger, &individuals.reads, target, reading.seed);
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
