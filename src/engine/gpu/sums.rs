//! Turning sizes into places on the device, with `kernels/engine/sums.cu`.

use anyhow::Result;
use cudarc::driver::CudaFunction;

use super::device::Gpu;
use super::stream::{DeviceBuffer, Mirror, Stream};
use super::{kernels, launch};

/// Numbers that a kernel writes, and then their prefix sums.
pub(crate) struct Sums {
    kernel: CudaFunction,
    numbers: Mirror<u32>,
    count: usize,
}

impl Sums {
    pub fn new(gpu: &Gpu, stream: &Stream) -> Result<Self> {
        let kernel = gpu.load_function(kernels!("sums"), "sum_earlier")?;
        Ok(Self { kernel, numbers: stream.mirror()?, count: 0 })
    }

    /// Room for `count` numbers.
    pub fn start(&mut self, stream: &Stream, count: usize) -> Result<&mut DeviceBuffer<u32>> {
        self.count = count;
        stream.reserve(&mut self.numbers.device, count + 1)?;
        Ok(&mut self.numbers.device)
    }

    /// Replaces each number by the sum of those before it, puts the sum of all after them, and waits
    /// to return that.
    pub fn add_up(&mut self, stream: &mut Stream) -> Result<usize> {
        let (count, shape) = (self.count as u32, Stream::shape((1, 1), 1024, 0));
        // SAFETY: the arguments are the kernel's, and `start` has made room for one more.
        unsafe { launch!(stream, &self.kernel, shape, &mut self.numbers.device, &count) }?;
        stream.fetch_range(&mut self.numbers, self.count..self.count + 1)?;
        stream.wait()?;
        Ok(self.numbers.host()[0] as usize)
    }

    /// What [`add_up`](Self::add_up) has left.
    pub fn places(&self) -> &DeviceBuffer<u32> {
        &self.numbers.device
    }
}
