//! The pairs that a kernel has found or kept.

use anyhow::Result;
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

use crate::engine::gpu::{DeviceBuffer, Mirror, Stream, assert_size};
use crate::genomes::search::{Counts, Hit};

assert_size!(Counts, 16);
assert_size!(Hit, 24);

// SAFETY: `Hit` is `Pod`, and laid out as the kernels' is.
unsafe impl DeviceRepr for Hit {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Hit {}

/// Pairs on the device, numbered within their pass and their slab.
pub(super) struct Hits {
    pub hits: DeviceBuffer<Hit>,
    pub count: Mirror<u64>,
}

impl Hits {
    pub fn new(stream: &Stream, capacity: usize) -> Result<Self> {
        Ok(Self { hits: stream.allocate(capacity)?, count: stream.mirror()? })
    }

    pub fn wait(&mut self, stream: &mut Stream) -> Result<()> {
        stream.fetch(&mut self.count, 1)?;
        stream.wait()
    }

    /// How many there were at the last [`wait`](Self::wait), whether or not they fit.
    pub fn count(&self) -> usize {
        self.count.host()[0] as usize
    }
}
