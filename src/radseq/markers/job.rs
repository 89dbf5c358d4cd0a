//! The job for a tool that wants every depth on the host.

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::Result;

use super::{CpuParser, CudaParser, Header, Rows, Table};
use crate::engine::gpu::{Gpu, Memory, lend};
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, boxed};
use crate::engine::simd::Simd;
use crate::io::lines::LineSource;

/// The rows, and their depths one row after the other.
type Batch = (Rows, Vec<u32>);

impl Table {
    /// Parses large batches on either back end. On the workers, `map` turns each into an output and
    /// says how many bytes that holds; `sink` gets the outputs in order. Fails at the end if the table
    /// was cut short.
    pub fn map_depths<Output: Default + Send + 'static>(
        self,
        engine: &Engine,
        map: impl Fn(&Rows, &[u32], &mut Output) -> Result<usize> + Send + Sync + 'static,
        mut sink: impl FnMut(&mut Output) -> Result<()>,
    ) -> Result<()> {
        let (header, mut rows) = (Arc::clone(&self.header), 0);
        let job = DepthsJob { header, simd: engine.simd(), map, output: PhantomData };
        engine.run(&Arc::new(job), self.workload, |(count, output)| {
            rows += *count;
            sink(output)
        })?;
        self.header.ensure_complete(rows)
    }
}

struct DepthsJob<Map, Output> {
    header: Arc<Header>,
    simd: Simd,
    map: Map,
    output: PhantomData<fn() -> Output>,
}

impl<Map, Output> Job for DepthsJob<Map, Output>
where
    Map: Fn(&Rows, &[u32], &mut Output) -> Result<usize> + Send + Sync + 'static,
    Output: Default + Send + 'static,
{
    type Source = LineSource;
    type Batch = Batch;
    /// The number of rows, and what they were mapped to.
    type Output = (u64, Output);

    fn new_batch(&self, memory: Memory) -> Result<Batch> {
        Ok((Rows::large(&self.header, memory)?, Vec::new()))
    }

    fn read(&self, source: &mut LineSource, (rows, _): &mut Batch) -> Result<Filled> {
        rows.read(source)
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(CpuParser::new(self.simd))
    }

    fn pinned_text_bytes(&self, (rows, _): &Batch) -> usize {
        rows.text().len()
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Batch>>> {
        CudaParser::for_streams(gpu, streams).map(boxed)
    }

    fn finish(
        &self,
        (rows, depths): &mut Batch,
        (count, output): &mut Self::Output,
    ) -> Result<usize> {
        *count = rows.len() as u64;
        (self.map)(rows, depths, output)
    }
}

impl Stage<Batch> for CpuParser {
    fn process(&mut self, (rows, depths): &mut Batch) -> Result<()> {
        depths.clear();
        self.parse(rows, |_, row| depths.extend(row))
    }
}

impl Stage<Batch> for CudaParser {
    fn process(&mut self, (rows, depths): &mut Batch) -> Result<()> {
        lend(|loan| {
            self.parse(loan, rows)?;
            self.stream.fetch(&mut self.depths, rows.len() * rows.columns())?;
            self.wait(rows).map(drop)
        })?;
        self.depths.host().clone_into(depths);
        Ok(())
    }
}
