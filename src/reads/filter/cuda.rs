//! Filtering on the GPU, with `kernels/reads/filter.cu`.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use super::batch::Batch;
use super::cpu::CpuFilter;
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, kernels, lend};
use crate::engine::pipeline::Stage;
use crate::reads::blacklist::DeviceKmerSet;

pub struct CudaFilter<'a> {
    stream: Stream,
    kernel: CudaFunction,
    set: Arc<DeviceKmerSet>,
    /// Judges each fragment's listed windows, and looks up what the device does not hold.
    host: CpuFilter<'a>,
    codes: DeviceBuffer<u64>,
    breaks: DeviceBuffer<u32>,
    marks: Mirror<u32>,
}

impl<'a> CudaFilter<'a> {
    /// Makes a stage of each of `hosts`, which have to look in the same set.
    pub fn beside(
        gpu: &Gpu,
        set: Arc<DeviceKmerSet>,
        hosts: impl Iterator<Item = CpuFilter<'a>>,
    ) -> Result<Vec<Self>> {
        let kernel = gpu.load_function(kernels!("filter"), "mark_windows")?;
        let new = |host| {
            let stream = Stream::new(gpu)?;
            Ok(Self {
                kernel: kernel.clone(),
                set: Arc::clone(&set),
                host,
                codes: stream.allocate(0)?,
                breaks: stream.allocate(0)?,
                marks: stream.mirror()?,
                stream,
            })
        };
        hosts.map(new).collect()
    }

    /// Brings the marks of a packed sequence to the host.
    fn mark(&mut self, codes: &[u64], breaks: &[u32]) -> Result<()> {
        let words = codes.len() - 1;
        lend(|loan| {
            self.stream.upload_lent(loan, codes, &mut self.codes)?;
            self.stream.upload_lent(loan, breaks, &mut self.breaks)?;
            self.stream.reserve(&mut self.marks.device, 2 * words)?;

            let (count, set) = (words as u32, self.set.view());
            let mut launch = self.stream.kernel(&self.kernel)?;
            launch.arg(&self.codes).arg(&self.breaks).arg(&count);
            launch.arg(&set).arg(&mut self.marks.device);
            // SAFETY: the arguments are the kernel's. One word more than `count` was uploaded, the
            // marks have room for twice as many, and the set's tables were checked on opening.
            unsafe { launch.launch(Stream::shape_for(32 * words)) }?;

            self.stream
                .fetch(&mut self.marks, if self.set.is_whole() { words } else { 2 * words })?;
            self.stream.wait()
        })
    }
}

impl Stage<Batch> for CudaFilter<'_> {
    fn process(&mut self, batch: &mut Batch) -> Result<()> {
        let (codes, breaks) = batch.sequence.words();
        let words = codes.len() - 1;
        self.mark(codes, breaks)?;
        let (hits, unsettled) = self.marks.host().split_at(words);
        hits.clone_into(&mut batch.hits);
        self.host.conclude(batch, Some(unsettled));
        Ok(())
    }
}
