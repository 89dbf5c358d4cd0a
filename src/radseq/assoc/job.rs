//! The one pass over a table that every test makes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::guards::{SampledRow, Sampler};
use super::held::Held;
use super::permutation::{Null, Relabellings};
use super::scan::{Batch, Hold, Request, Scan, Screen};
use super::stages::{CpuStage, CudaStage};
use super::tarone::Margins;
use super::totals::{Counts, Totals};
use super::{Cell, Evidence};
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, boxed};
use crate::io::lines::LineSource;
use crate::radseq::markers::{Rows, Table};

/// The GPU's logarithms are inexact, so rows this near a cut-off are held too. The host then decides.
const SLACK: f64 = 1e-6;

/// What a pass has found.
pub struct Scanned {
    pub rows: u64,
    /// The number of markers to correct by: the rows that anybody has, or those first tested.
    pub markers: u64,
    /// Each individual's reads.
    pub reads: Vec<u64>,
    /// The rows in each number of individuals.
    pub frequencies: Vec<u64>,
    /// The rows that [`Hold::Matching`] has taken.
    pub matching: u64,
    pub null: Option<Null>,
    pub sample: Vec<SampledRow>,
    rows_by_cell: BTreeMap<Cell, u64>,
}

impl Scanned {
    pub fn rows_in(&self, cell: Cell) -> u64 {
        self.rows_by_cell.get(&cell).copied().unwrap_or(0)
    }

    pub fn margins(&self) -> Margins {
        let mut margins = Margins::default();
        self.cells().for_each(|(cell, rows)| margins.add(cell, rows));
        margins
    }

    /// The cells that have tested rows, in order, and how many.
    pub fn cells(&self) -> impl Iterator<Item = (Cell, u64)> {
        self.rows_by_cell.iter().map(|(&cell, &rows)| (cell, rows))
    }
}

/// Reads `table` once.
pub fn scan(engine: &Engine, table: Table, request: Request) -> Result<(Scanned, Held)> {
    let Request { min_depth, side_of, evaluator, relabellings, hold, samples } = request;
    let members = |sides: &[Option<usize>]| {
        [0, 1].map(|side| {
            sides.iter().rfold(0, |bits, &own| bits << 1 | u32::from(own == Some(side)))
        })
    };
    if let (Some(relabellings), Some(bytes)) = (&relabellings, table.workload.total) {
        engine.expect(relabellings.core_seconds(bytes));
    }
    let job = Arc::new(Scan {
        header: table.header,
        min_depth,
        groups: side_of.chunks(32).map(members).collect(),
        sampler: samples.then(|| Sampler::new(side_of.len(), evaluator.sizes())),
        evaluator,
        relabellings,
        hold,
        simd: engine.simd(),
        tests: AtomicU64::new(0),
        running_tests: Mutex::default(),
        matching: AtomicU64::new(0),
        totals: Mutex::new(Totals::new(side_of.len())),
    });
    let held = Held::gather(|sink| engine.run(&job, table.workload, |rows| sink(rows)))?;

    let Totals { rows_by_cell, frequencies, reads } = std::mem::take(&mut *job.totals.lock());
    let (rows, tested) = (frequencies.iter().sum(), frequencies[1..].iter().sum());
    job.header.ensure_complete(rows)?;
    let (label, markers) = (&job.header.label, job.header.first_tested.unwrap_or(tested));
    ensure!(markers >= tested, "{label} has {tested} markers, more than its n_markers");
    let null = job.relabellings.as_ref().map(Relabellings::null);
    let rows_by_cell = rows_by_cell.into_iter().collect();
    let matching = job.matching.load(Relaxed);
    let sample = job
        .sampler
        .as_ref()
        .map_or(Ok(Vec::new()), |sampler| engine.install(|| Ok(sampler.take())))?;
    Ok((Scanned { rows, markers, reads, frequencies, matching, null, sample, rows_by_cell }, held))
}

/// Orders by posterior, then Bayes factor, then p, with the strongest evidence least.
pub fn strongest_first(a: Evidence, b: Evidence) -> std::cmp::Ordering {
    let key = |evidence: Evidence| [-evidence.log_odds, -evidence.ln_bayes_factor, evidence.ln_p];
    key(a).partial_cmp(&key(b)).expect("evidence is never NaN")
}

impl Job for Scan {
    type Source = LineSource;
    type Batch = Batch;
    /// The rows to hold.
    type Output = Vec<u8>;

    fn new_batch(&self, memory: Memory) -> Result<Batch> {
        // Rows with equal numbers of carriers are relabelled together, so large batches cost less a row.
        let rows = if self.relabellings.is_some() {
            Rows::large(&self.header, memory)
        } else {
            Rows::new(&self.header, memory)
        };
        Ok(Batch { rows: rows?, evidence: Vec::new(), counts: Counts::default() })
    }

    fn read(&self, source: &mut LineSource, batch: &mut Batch) -> Result<Filled> {
        batch.rows.read(source)
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(CpuStage::new(self))
    }

    fn pinned_text_bytes(&self, batch: &Batch) -> usize {
        batch.rows.text().len()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Batch>>> {
        CudaStage::for_streams(self, gpu, streams).map(boxed)
    }

    fn finish(
        &self,
        Batch { rows, evidence, counts }: &mut Batch,
        held: &mut Vec<u8>,
    ) -> Result<usize> {
        let Counts { cells, carriers, .. } = &*counts;
        let tested = (0..rows.len()).filter(|&row| carriers[row] > 0);
        self.sampler.iter().for_each(|sampler| sampler.offer(rows, cells));
        held.clear();
        let mut hold = |row: usize, text| Held::encode(cells[row], carriers[row], text, held);
        let promising = |screen| self.promising(screen, tested.clone(), cells, evidence);
        match &self.hold {
            Hold::Nothing => {}
            Hold::Matching(matches) => {
                let mut count = 0;
                for row in tested.filter(|&row| matches(cells[row], carriers[row])) {
                    hold(row, rows.line(row));
                    count += 1;
                }
                self.matching.fetch_add(count, Relaxed);
            }
            Hold::Sequences(screen, min_carriers) => {
                let is_promising = promising(screen);
                for (row, line) in tested.clone().map(|row| (row, rows.line(row))) {
                    if is_promising(row) {
                        hold(row, line);
                    } else if carriers[row] >= *min_carriers {
                        let [id, sequence, _] = Rows::fields(line);
                        hold(row, &line[..id.len() + 1 + sequence.len()]);
                    }
                }
            }
            Hold::Promising(screen) => {
                let is_promising = promising(screen);
                tested
                    .clone()
                    .filter(|&row| is_promising(row))
                    .for_each(|row| hold(row, rows.line(row)));
            }
        }
        Ok(held.len())
    }
}

impl Scan {
    /// Tells which of a batch's `tested` rows could pass `screen`.
    fn promising(
        &self,
        screen: &Screen,
        tested: impl Iterator<Item = usize> + Clone,
        cells: &[Cell],
        evidence: &[Evidence],
    ) -> impl Fn(usize) -> bool {
        let ln_cutoff = self.ln_cutoff(screen, tested.clone().map(|row| cells[row]));
        let exact = |row: usize| (row, self.evaluator.evidence(cells[row]));
        let best =
            screen.holds_best.then(|| tested.map(exact).min_by(|a, b| strongest_first(a.1, b.1)));
        let best = best.flatten().map(|(row, _)| row);
        move |row| {
            evidence[row].ln_p < ln_cutoff + SLACK
                || evidence[row].log_odds > screen.log_odds - SLACK
                || evidence[row].ln_bayes_factor > screen.ln_bayes_factor - SLACK
                || Some(row) == best
        }
    }
}
