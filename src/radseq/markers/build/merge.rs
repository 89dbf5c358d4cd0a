//! From runs to the rows of a table, a range of sequences at a time.

use std::io::Write;
use std::num::NonZero;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::Report;
use super::pool::Pool;
use super::runs::{Count, SequenceRange, Store};
use super::starts::Starts;
use super::thin::Thinning;
use crate::engine::gpu::Memory;
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload};
use crate::radseq::markers::Header;

/// About the letters and counts of a range.
const RANGE_BYTES: usize = 2 << 20;
/// About the most text that is made at once. A range of a wide table is written in several parts.
const PART_BYTES: usize = 8 << 20;

pub struct Merger {
    store: Store,
    pub names: Vec<String>,
    /// The column of each source of counts, unless it is left out.
    column_of: Vec<Option<u32>>,
    min_depth: u32,
    pub thinning: Option<Thinning>,
    /// Whether to refuse reads that are not RAD-seq.
    pub needs_cut_sites: bool,
    /// The first sequence of each range.
    boundaries: Vec<Box<[u8]>>,
}

impl Merger {
    pub fn new(
        store: Store,
        names: Vec<String>,
        column_of: Vec<Option<u32>>,
        min_depth: NonZero<u32>,
    ) -> Self {
        let boundaries = store.boundaries(RANGE_BYTES);
        Self {
            store,
            names,
            column_of,
            min_depth: min_depth.get(),
            thinning: None,
            needs_cut_sites: false,
            boundaries,
        }
    }

    /// Writes the table, and completes `report`.
    pub fn write(
        self: Arc<Self>,
        engine: &Engine,
        output: &mut impl Write,
        report: Report,
    ) -> Result<Report> {
        // The number of rows comes first, and ids run on from part to part, so rows are counted first.
        let (mut sources, mut starts) = (Vec::new(), Starts::default());
        for range in engine.install(|| self.parts())? {
            sources.extend(range.0);
            starts.merge(&range.1);
        }
        if self.needs_cut_sites {
            starts.ensure_cut_sites()?;
        }
        let (mut markers, mut end) = (0, None);
        for part in &mut sources {
            (part.first_id, markers) = (markers, markers + part.rows);
        }
        for part in sources.iter_mut().rev() {
            part.end = end.replace(part.start.clone());
        }
        writeln!(output, "{}\n{}", Header::count_line(markers), Header::column_line(&self.names))?;
        let workload = Workload { activity: "writing", total: Some(sources.len() as u64), sources };
        engine.run(&self, workload, |text| Ok(output.write_all(text)?))?;
        Ok(Report {
            individuals: self.names.len() as u64,
            markers,
            spilled_bytes: self.store.spill.len(),
            ..report
        })
    }

    /// For each range, its parts, and how its reads start.
    fn parts(&self) -> Result<Vec<(Vec<Part>, Starts)>> {
        self.fold_ranges(<(Vec<Part>, Starts)>::default, |(parts, starts), sequence, counts| {
            starts.add(sequence, counts);
            let row_bytes = (sequence.len() + 2 * self.names.len()) as u64;
            let rows = u64::from(self.keeps(counts));
            match parts.last_mut().filter(|part| part.rows * row_bytes < PART_BYTES as u64) {
                Some(part) => part.rows += rows,
                None => parts.push(Part { start: sequence.into(), rows, ..Part::default() }),
            }
        })
    }

    /// For each range, what `visit` makes of its sequences and their counts by column.
    pub fn fold_ranges<T: Send>(
        &self,
        new: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &[u8], &[Count]) + Sync,
    ) -> Result<Vec<T>> {
        let fold = |pool: &mut Pool, index: usize| {
            let end = self.boundaries.get(index + 1).map(|end| &**end);
            let range = SequenceRange { start: &self.boundaries[index], end };
            let mut folded = new();
            self.for_each_marker(range, pool, |sequence, counts| {
                visit(&mut folded, sequence, counts)
            })?;
            Ok(folded)
        };
        // Long stretches, so that the buffers are reused.
        let stretch = self.boundaries.len().div_ceil(2 * rayon::current_num_threads());
        (0..self.boundaries.len())
            .into_par_iter()
            .with_min_len(stretch)
            .map_init(Pool::default, fold)
            .collect()
    }

    fn for_each_marker(
        &self,
        range: SequenceRange,
        pool: &mut Pool,
        mut visit: impl FnMut(&[u8], &[Count]),
    ) -> Result<()> {
        pool.load(&self.store, range)?;
        let (mut shares, mut counts) = (Vec::<Count>::new(), Vec::new());
        for (sequence, sources) in pool.by_sequence() {
            shares.clear();
            shares.extend(
                sources
                    .filter_map(|[source, depth]| Some([self.column_of[source as usize]?, depth])),
            );
            shares.sort_unstable();
            counts.clear();
            for same in shares.chunk_by(|a, b| a[0] == b[0]) {
                let (column, depth) = (
                    same[0][0],
                    same.iter().try_fold(0u32, |sum, share| sum.checked_add(share[1])),
                );
                let depth = depth.with_context(|| {
                    format!("a depth of {} would exceed {}", self.names[column as usize], u32::MAX)
                })?;
                counts.push([
                    column,
                    self.thinning
                        .as_ref()
                        .map_or(depth, |thinning| thinning.thin(sequence, column, depth)),
                ]);
            }
            visit(sequence, &counts);
        }
        Ok(())
    }

    fn keeps(&self, counts: &[Count]) -> bool {
        counts.iter().any(|&[_, depth]| depth >= self.min_depth)
    }
}

/// Rows that are written at once.
#[derive(Default)]
pub struct Part {
    start: Box<[u8]>,
    end: Option<Box<[u8]>>,
    rows: u64,
    first_id: u64,
}

#[derive(Default)]
pub struct Batch {
    part: Part,
    text: Vec<u8>,
}

impl Job for Merger {
    type Source = Part;
    type Batch = Batch;
    type Output = Vec<u8>;

    fn new_batch(&self, _: Memory) -> Result<Batch> {
        Ok(Batch::default())
    }

    fn read(&self, source: &mut Part, batch: &mut Batch) -> Result<Filled> {
        batch.part = std::mem::take(source);
        Ok(Filled { work: 1, more: false })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(Formatter {
            merger: self,
            pool: Pool::default(),
            zeros: b"\t0".repeat(self.names.len()),
        })
    }

    fn finish(&self, batch: &mut Batch, text: &mut Vec<u8>) -> Result<usize> {
        std::mem::swap(&mut batch.text, text);
        Ok(text.len())
    }
}

struct Formatter<'a> {
    merger: &'a Merger,
    pool: Pool,
    /// A row of empty cells, from which the gaps between counts are copied.
    zeros: Vec<u8>,
}

impl Stage<Batch> for Formatter<'_> {
    fn process(&mut self, Batch { part, text }: &mut Batch) -> Result<()> {
        let (mut id, mut number) = (part.first_id, itoa::Buffer::new());
        text.clear();
        let range = SequenceRange { start: &part.start, end: part.end.as_deref() };
        self.merger.for_each_marker(range, &mut self.pool, |sequence, counts| {
            if !self.merger.keeps(counts) {
                return;
            }
            text.extend(number.format(id).as_bytes());
            text.push(b'\t');
            text.extend(sequence);
            let mut written = 0;
            for &[column, depth] in counts {
                text.extend(&self.zeros[2 * written..=2 * column as usize]);
                text.extend(number.format(depth).as_bytes());
                written = column as usize + 1;
            }
            text.extend(&self.zeros[2 * written..]);
            text.push(b'\n');
            id += 1;
        })
    }
}
