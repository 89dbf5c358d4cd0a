//! Copies the records of some fragments into a text of their own.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::CudaFunction;

use super::Fragments;
use crate::engine::gpu::{DeviceBuffer, DeviceText, Gpu, Stream, Sums, address, kernels, launch};

pub struct Gatherer {
    kernels: [CudaFunction; 2],
    sizes: Sums,
}

impl Gatherer {
    pub fn new(gpu: &Gpu, stream: &Stream) -> Result<Self> {
        let names = ["size_fragments", "gather_fragments"];
        let kernels = gpu.load_functions(kernels!("records"), names)?;
        Ok(Self { kernels, sizes: Sums::new(gpu, stream)? })
    }

    /// The records of the fragments whose `marks` are not 0, if it `takes_marked`, or else of the others.
    pub fn records(
        &mut self,
        stream: &mut Stream,
        fragments: Fragments,
        marks: &DeviceBuffer<u32>,
        takes_marked: bool,
    ) -> Result<DeviceText> {
        assert!(marks.len() >= fragments.count());
        self.gather(stream, fragments, 4, address(marks), takes_marked.into())
    }

    /// The header lines of all, with their marks and ends.
    pub fn headers(&mut self, stream: &mut Stream, fragments: Fragments) -> Result<DeviceText> {
        self.gather(stream, fragments, 1, 0, 0)
    }

    fn gather(
        &mut self,
        stream: &mut Stream,
        fragments: Fragments,
        lines: u32,
        marks: u64,
        wanted: u32,
    ) -> Result<DeviceText> {
        let ([size, gather], count) = (&self.kernels, fragments.count());
        let (shape, sizes) = (Stream::shape_for(count), self.sizes.start(stream, count)?);
        // SAFETY: the arguments are the kernel's. Each fragment has room for its size, and a mark
        // unless there are none.
        unsafe { launch!(stream, size, shape, &fragments, &lines, &marks, &wanted, sizes) }?;
        let len = self.sizes.add_up(stream)?;

        let mut text = stream.allocate(len + DeviceText::PADDING)?;
        let (shape, places) = (Stream::shape_for(32 * count), self.sizes.places());
        // SAFETY: the arguments are the kernel's, and the text has room for the sum of the sizes.
        unsafe { launch!(stream, gather, shape, &fragments, &lines, places, &mut text) }?;
        stream.wait()?;
        Ok(DeviceText { buffer: Arc::new(text), range: 0..len })
    }
}
