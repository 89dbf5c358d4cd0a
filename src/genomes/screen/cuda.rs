//! Sifting reads on the GPU, with `kernels/genomes/sift.cu`.

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use super::batch::Batch;
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, kernels, lend};
use crate::genomes::sketch::Settings;

pub struct CudaSifter {
    stream: Stream,
    kernel: CudaFunction,
    k: u32,
    seed: u64,
    codes: DeviceBuffer<u64>,
    breaks: DeviceBuffer<u32>,
    marks: Mirror<u32>,
}

impl CudaSifter {
    pub fn for_streams(gpu: &Gpu, settings: &Settings, streams: usize) -> Result<Vec<Self>> {
        let kernel = gpu.load_function(kernels!("sift"), "mark_small_hashes")?;
        let new = |_| {
            let stream = Stream::new(gpu)?;
            Ok(Self {
                kernel: kernel.clone(),
                k: settings.k.into(),
                seed: settings.seed,
                codes: stream.allocate(0)?,
                breaks: stream.allocate(0)?,
                marks: stream.mirror()?,
                stream,
            })
        };
        (0..streams).map(new).collect()
    }

    pub fn sift(&mut self, batch: &mut Batch) -> Result<()> {
        let (codes, breaks) = batch.sequence.words();
        let words = codes.len() - 1;
        lend(|loan| {
            self.stream.upload_lent(loan, codes, &mut self.codes)?;
            self.stream.upload_lent(loan, breaks, &mut self.breaks)?;
            self.stream.reserve(&mut self.marks.device, words)?;

            // A table's limit is all ones in its low half, or else the table drops the surplus.
            let (count, highest) = (words as u32, (batch.limit >> 32) as u32);
            let mut launch = self.stream.kernel(&self.kernel)?;
            launch.arg(&self.codes).arg(&self.breaks).arg(&count);
            launch.arg(&self.seed).arg(&self.k).arg(&highest).arg(&mut self.marks.device);
            // SAFETY: the arguments are the kernel's. One word more than `count` was uploaded, and the
            // marks have room for `count`.
            unsafe { launch.launch(Stream::shape_for(words)) }?;

            self.stream.fetch(&mut self.marks, words)?;
            self.stream.wait()
        })?;
        self.marks.host().clone_into(&mut batch.marks);
        Ok(())
    }
}
