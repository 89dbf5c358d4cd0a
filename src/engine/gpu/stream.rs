//! A queue of copies and kernels, timed with events.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytemuck::Pod;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaEvent, CudaFunction, CudaSlice, CudaStream, DevicePtr, DeviceRepr, LaunchArgs,
    LaunchConfig, ValidAsZeroBits,
};
use rayon::prelude::*;

use super::{Gpu, Memory, Staging};
use crate::engine::threads;

/// A large upload goes through a pinned buffer of this size, which threads fill in shares.
const RELAY_BYTES: usize = 32 << 20;
const RELAY_SHARE_BYTES: usize = 1 << 20;

/// Memory on the device.
pub(crate) type DeviceBuffer<T> = CudaSlice<T>;

/// Results on the device, and a pinned buffer for them on the host. Both grow as needed, and are
/// reused from batch to batch.
pub(crate) struct Mirror<T> {
    /// What kernels write.
    pub device: DeviceBuffer<T>,
    host: Staging<T>,
    fetched: usize,
}

impl<T> Mirror<T> {
    /// What the last [`Stream::fetch`] brought, once the stream has been waited for.
    pub fn host(&self) -> &[T] {
        &self.host[..self.fetched]
    }
}

/// A buffer's place on the device, for a kernel argument that holds several.
pub(crate) fn address<T>(buffer: &DeviceBuffer<T>) -> u64 {
    buffer.device_ptr(buffer.stream()).0
}

/// Work for the GPU that runs in order, and beside that of other streams.
///
/// Calls return at once. Leave the host buffers that they name alone until [`wait`](Self::wait).
pub struct Stream {
    gpu: Gpu,
    inner: Arc<CudaStream>,
    /// Reused. Event `i` marks the start of `phases[i]`, and the end of the phase before.
    events: Vec<CudaEvent>,
    phases: Vec<Phase>,
    /// For [`upload_large`](Self::upload_large).
    relay: Option<Staging<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Upload,
    Kernel,
    Download,
}

impl Stream {
    /// Makes a new stream on `gpu`.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            inner: gpu.context.new_stream()?,
            events: Vec::new(),
            phases: Vec::new(),
            relay: None,
        })
    }

    /// Allocates `len` zeroed items on the device, or fails with [`OutOfMemory`](super::OutOfMemory).
    pub(crate) fn allocate<T: DeviceRepr + ValidAsZeroBits>(
        &self,
        len: usize,
    ) -> Result<DeviceBuffer<T>> {
        self.inner.alloc_zeros(len.max(1)).or_else(|error| {
            // No queued copy may touch a batch that the CPU is about to take over.
            self.inner.synchronize().context("the GPU failed")?;
            let megabytes = (len * size_of::<T>()).max(1).div_ceil(1_000_000);
            Err(self.gpu.explain(error, format_args!("allocate {megabytes} MB")))
        })
    }

    /// Makes `buffer` hold at least `len` items. Its contents are lost if it has to grow.
    pub(crate) fn reserve<T>(&self, buffer: &mut DeviceBuffer<T>, len: usize) -> Result<()>
    where
        T: DeviceRepr + ValidAsZeroBits,
    {
        if buffer.len() < len {
            *buffer = self.allocate(len + len / 4)?;
        }
        Ok(())
    }

    /// Zeroes the first `len` items of `buffer`, which grows as needed.
    pub(crate) fn zero<T>(&mut self, buffer: &mut DeviceBuffer<T>, len: usize) -> Result<()>
    where
        T: DeviceRepr + ValidAsZeroBits,
    {
        self.reserve(buffer, len)?;
        Ok(self.inner.memset_zeros(&mut buffer.slice_mut(..len))?)
    }

    /// Copies `source` to the start of `target`, which grows as needed.
    pub(crate) fn upload<T>(&mut self, source: &[T], target: &mut DeviceBuffer<T>) -> Result<()>
    where
        T: DeviceRepr + ValidAsZeroBits,
    {
        self.reserve(target, source.len())?;
        self.upload_at(source, target, 0)
    }

    /// Copies `source` into `target`, starting at item `first`. Panics if it does not fit.
    pub(crate) fn upload_at<T: DeviceRepr>(
        &mut self,
        source: &[T],
        target: &mut DeviceBuffer<T>,
        first: usize,
    ) -> Result<()> {
        self.enter(Phase::Upload)?;
        self.gpu.usage.lock().host_to_device_bytes += size_of_val(source) as u64;
        Ok(self.inner.memcpy_htod(source, &mut target.slice_mut(first..first + source.len()))?)
    }

    /// Like [`upload`](Self::upload), for ordinary memory that may run to gigabytes. All threads copy
    /// it through a pinned buffer, which the driver would do on one. It may wait for the stream.
    pub(crate) fn upload_large<T>(
        &mut self,
        source: &[T],
        target: &mut DeviceBuffer<T>,
    ) -> Result<()>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        if size_of_val(source) <= 2 * RELAY_BYTES {
            return self.upload(source, target);
        }
        self.reserve(target, source.len())?;
        let mut relay = match self.relay.take() {
            Some(relay) => relay,
            None => Memory::Pinned(&self.gpu).allocate(RELAY_BYTES)?,
        };
        let piece_len = RELAY_BYTES / 2 / size_of::<T>();
        for (number, piece) in source.chunks(piece_len).enumerate() {
            // One half is filled while the other is on its way.
            let bytes: &[u8] = bytemuck::cast_slice(piece);
            let half = &mut relay[number % 2 * RELAY_BYTES / 2..][..bytes.len()];
            let shares =
                half.par_chunks_mut(RELAY_SHARE_BYTES).zip(bytes.par_chunks(RELAY_SHARE_BYTES));
            threads::install(|| shares.for_each(|(relayed, bytes)| relayed.copy_from_slice(bytes)));
            self.wait()?;
            self.upload_at(bytemuck::cast_slice(half), target, number * piece_len)?;
        }
        self.wait()?;
        self.relay = Some(relay);
        Ok(())
    }

    /// Copies `source`, of any size, to a new buffer.
    pub(crate) fn upload_new<T>(&mut self, source: &[T]) -> Result<DeviceBuffer<T>>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        let mut target = self.allocate(source.len())?;
        self.upload_large(source, &mut target)?;
        self.relay = None;
        Ok(target)
    }

    /// Fills `target` from `source`, starting at item `first`.
    pub(crate) fn download<T: DeviceRepr>(
        &mut self,
        source: &DeviceBuffer<T>,
        first: usize,
        target: &mut [T],
    ) -> Result<()> {
        self.enter(Phase::Download)?;
        self.gpu.usage.lock().device_to_host_bytes += size_of_val(target) as u64;
        let source = source.slice(first..first + target.len());
        Ok(self.inner.memcpy_dtoh(&source, target)?)
    }

    /// Makes an empty mirror.
    pub(crate) fn mirror<T: Pod + DeviceRepr + ValidAsZeroBits>(&self) -> Result<Mirror<T>> {
        Ok(Mirror { device: self.allocate(0)?, host: Memory::Heap.allocate(0)?, fetched: 0 })
    }

    /// Copies the first `len` items of `mirror` to its host side.
    pub(crate) fn fetch<T: Pod + DeviceRepr>(
        &mut self,
        mirror: &mut Mirror<T>,
        len: usize,
    ) -> Result<()> {
        if mirror.host.len() < len {
            // By now a kernel may have added to totals, so the CPU could not take the batch over.
            let pinned = Memory::Pinned(&self.gpu).allocate(len + len / 4);
            mirror.host = pinned.or_else(|_| Memory::Heap.allocate(len + len / 4))?;
        }
        mirror.fetched = len;
        self.download(&mirror.device, 0, &mut mirror.host[..len])
    }

    /// Starts a kernel launch: add the arguments, then launch it with a [`shape`](Self::shape).
    pub(crate) fn kernel<'a>(&'a mut self, function: &'a CudaFunction) -> Result<LaunchArgs<'a>> {
        self.enter(Phase::Kernel)?;
        Ok(self.inner.launch_builder(function))
    }

    pub(crate) fn shape(blocks: (usize, usize), threads: u32, shared_bytes: usize) -> LaunchConfig {
        LaunchConfig {
            grid_dim: (blocks.0 as u32, blocks.1 as u32, 1),
            block_dim: (threads, 1, 1),
            shared_mem_bytes: shared_bytes as u32,
        }
    }

    /// Blocks of 256 threads, enough for `threads` in all.
    pub(crate) fn shape_for(threads: usize) -> LaunchConfig {
        Self::shape((threads.div_ceil(256).max(1), 1), 256, 0)
    }

    /// Sleeps until everything queued has run.
    pub fn wait(&mut self) -> Result<()> {
        self.mark()?.synchronize().context("the GPU failed")?;
        for (phase, events) in self.phases.drain(..).zip(self.events.windows(2)) {
            let seconds = f64::from(events[0].elapsed_ms(&events[1])?) / 1e3;
            let mut usage = self.gpu.usage.lock();
            match phase {
                Phase::Upload => usage.host_to_device_seconds += seconds,
                Phase::Kernel => usage.kernel_seconds += seconds,
                Phase::Download => usage.device_to_host_seconds += seconds,
            }
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase) -> Result<()> {
        if self.phases.last() != Some(&phase) {
            self.mark()?;
            self.phases.push(phase);
        }
        Ok(())
    }

    fn mark(&mut self) -> Result<&CudaEvent> {
        if self.events.len() == self.phases.len() {
            // The default is to spin, on a core that the readers need.
            let sleeping = CUevent_flags::CU_EVENT_BLOCKING_SYNC;
            self.events.push(self.gpu.context.new_event(Some(sleeping))?);
        }
        let event = &self.events[self.phases.len()];
        event.record(&self.inner)?;
        Ok(event)
    }
}
