//! Summing a table as a job for the pipeline. The stages keep the totals, and hand them over at the end.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{CpuAccumulator, CudaAccumulator, Gram, Matrix, Values};
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, boxed};
use crate::engine::simd::Simd;
use crate::io::lines::LineSource;
use crate::radseq::markers::{CpuParser, Header, Rows, Table};

/// The work grows with bytes times columns. `auto` uses this, since the first batches' times vary too much.
const CORE_SECONDS_PER_BYTE_AND_COLUMN: f64 = 1e-11;

/// A table, reduced to what a PCA needs.
pub struct Summed {
    /// The products of the markers that anybody has.
    pub matrix: Matrix,
    /// Each individual's depths, summed over all rows.
    pub reads: Vec<u64>,
    /// The rows read.
    pub rows: u64,
}

/// Reads `table` once.
pub fn sum_table(engine: &Engine, table: Table, values: Values, min_depth: u32) -> Result<Summed> {
    let header = table.header;
    let (label, individuals) = (&header.label, header.individuals.len());
    let job = Arc::new(GramJob {
        gram: Gram::new(individuals, values, min_depth)?,
        header: Arc::clone(&header),
        simd: engine.simd(),
    });
    engine.expect(
        table.workload.total.unwrap_or(0) as f64
            * individuals as f64
            * CORE_SECONDS_PER_BYTE_AND_COLUMN,
    );
    let (mut reads, mut rows) = (vec![0; individuals], 0);
    engine.run(&job, table.workload, |(count, sums)| {
        reads.iter_mut().zip(sums).for_each(|(total, sum)| *total += *sum);
        rows += *count;
        ensure!(rows < 1 << 32, "{label}: a PCA is limited to 2^32 rows");
        Ok(())
    })?;
    header.ensure_complete(rows)?;
    Ok(Summed { matrix: job.gram.take(), reads, rows })
}

struct GramJob {
    header: Arc<Header>,
    gram: Gram,
    simd: Simd,
}

/// The rows, and the sums of their columns.
type Batch = (Rows, Vec<u64>);

impl Job for GramJob {
    type Source = LineSource;
    type Batch = Batch;
    /// The number of rows, and the sums of their columns.
    type Output = (u64, Vec<u64>);

    fn new_batch(&self, memory: Memory) -> Result<Batch> {
        Ok((Rows::new(&self.header, memory)?, Vec::new()))
    }

    fn read(&self, source: &mut LineSource, (rows, _): &mut Batch) -> Result<Filled> {
        rows.read(source)
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new((CpuParser::new(self.simd), CpuAccumulator::new(&self.gram, self.simd)))
    }

    fn pinned_text_bytes(&self, (rows, _): &Batch) -> usize {
        rows.text().len()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Batch>>> {
        CudaAccumulator::for_streams(gpu, &self.gram, streams).map(boxed)
    }

    fn finish(&self, (rows, sums): &mut Batch, output: &mut Self::Output) -> Result<usize> {
        *output = (rows.len() as u64, std::mem::take(sums));
        Ok(size_of_val(&*output.1))
    }
}

impl Stage<Batch> for (CpuParser, CpuAccumulator<'_>) {
    fn process(&mut self, (rows, sums): &mut Batch) -> Result<()> {
        *sums = vec![0; rows.columns()];
        self.0.parse(
            rows,
            #[inline(always)]
            |_, depths| {
                sums.iter_mut().zip(depths).for_each(|(sum, &depth)| *sum += u64::from(depth));
                self.1.add(depths);
            },
        )
    }

    fn close(&mut self) -> Result<()> {
        self.1.flush();
        Ok(())
    }
}

impl Stage<Batch> for CudaAccumulator<'_> {
    fn process(&mut self, (rows, sums): &mut Batch) -> Result<()> {
        self.add(rows).map(|reads| *sums = reads)
    }

    fn close(&mut self) -> Result<()> {
        CudaAccumulator::close(self)
    }
}
