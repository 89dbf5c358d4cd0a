//! A queue of copies and kernels, timed with events.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytemuck::Pod;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaEvent, CudaFunction, CudaSlice, CudaStream, DevicePtr, DeviceRepr, LaunchArgs,
    LaunchConfig, ValidAsZeroBits, result,
};
use rayon::prelude::*;

use super::device::Gpu;
use super::loan::{Fence, Loan, Progress, lend};
use super::staging::{Memory, Staging};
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
    /// For the last fetch. It comes before `host`, so that it is dropped first.
    fence: Option<Fence>,
    host: Staging<T>,
    fetched: usize,
}

impl<T> Mirror<T> {
    /// What the last [`Stream::fetch`] brought. This waits for it, if the stream has not been waited for.
    pub fn host(&self) -> &[T] {
        self.fence.iter().for_each(Fence::wait);
        &self.host[..self.fetched]
    }
}

/// A buffer's place on the device, for a kernel argument that holds several.
pub(crate) fn address<T>(buffer: &DeviceBuffer<T>) -> u64 {
    buffer.device_ptr(buffer.stream()).0
}

/// Work for the GPU that runs in order, and beside that of other streams.
///
/// Calls return at once, unless they say otherwise. The host memory of a copy that is under way
/// belongs to the stream, to a mirror or to a loan, and none lets go of it before the copy has ended.
pub struct Stream {
    gpu: Gpu,
    inner: Arc<CudaStream>,
    progress: Arc<Progress>,
    /// What [`upload`](Self::upload) has copied. Each fence is dropped before its memory.
    held: Vec<(Fence, Vec<u8>)>,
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
        let inner = gpu.context.new_stream()?;
        Ok(Self {
            gpu: gpu.clone(),
            progress: Progress::new(&inner),
            inner,
            held: Vec::new(),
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
        self.inner.alloc_zeros(len.max(1)).map_err(|error| {
            let megabytes = (len * size_of::<T>()).max(1).div_ceil(1_000_000);
            self.gpu.explain(error, format_args!("allocate {megabytes} MB"))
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

    /// Copies `source` to the start of `target`, which grows as needed. It is first copied on the
    /// host, so this is for small tables.
    pub(crate) fn upload<T>(&mut self, source: &[T], target: &mut DeviceBuffer<T>) -> Result<()>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        self.reserve(target, source.len())?;
        let copy: Vec<u8> = bytemuck::cast_slice(source).into();
        // SAFETY: the bytes are those of valid items, and `held` keeps them until the copy has ended.
        let outcome = unsafe { self.start_upload(&copy, target, 0) };
        self.held.push((self.progress.fence(), copy));
        outcome
    }

    /// Like [`upload`](Self::upload), straight from `source`.
    pub(crate) fn upload_lent<'env, T>(
        &mut self,
        loan: &Loan<'env>,
        source: &'env [T],
        target: &mut DeviceBuffer<T>,
    ) -> Result<()>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        self.reserve(target, source.len())?;
        self.upload_at(loan, source, target, 0)
    }

    /// Copies `source` into `target`, starting at item `first`. Panics if it does not fit.
    pub(crate) fn upload_at<'env, T: Pod>(
        &mut self,
        loan: &Loan<'env>,
        source: &'env [T],
        target: &mut DeviceBuffer<T>,
        first: usize,
    ) -> Result<()> {
        loan.hold(self.progress.fence());
        // SAFETY: `source` is borrowed for longer than the loan, which outlasts the copy.
        unsafe { self.start_upload(bytemuck::cast_slice(source), target, first) }
    }

    /// Copies any number of `bytes` to the start of a buffer of words. Panics if they do not fit.
    pub(crate) fn upload_bytes<'env>(
        &mut self,
        loan: &Loan<'env>,
        bytes: &'env [u8],
        target: &mut DeviceBuffer<u32>,
    ) -> Result<()> {
        loan.hold(self.progress.fence());
        // SAFETY: `bytes` are borrowed for longer than the loan, which outlasts the copy.
        unsafe { self.start_upload(bytes, target, 0) }
    }

    /// Copies a `range` of `source` to the start of `target`. Panics if it does not fit.
    pub(crate) fn copy<T>(
        &mut self,
        source: &DeviceBuffer<T>,
        range: Range<usize>,
        target: &mut DeviceBuffer<T>,
    ) -> Result<()> {
        Ok(self.inner.memcpy_dtod(&source.slice(range), target)?)
    }

    /// Like [`upload_lent`](Self::upload_lent), for ordinary memory that may run to gigabytes. All
    /// threads copy it through a pinned buffer, which the driver would do on one. It may wait for
    /// the stream.
    pub(crate) fn upload_large<'env, T>(
        &mut self,
        loan: &Loan<'env>,
        source: &'env [T],
        target: &mut DeviceBuffer<T>,
    ) -> Result<()>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        if size_of_val(source) <= 2 * RELAY_BYTES {
            return self.upload_lent(loan, source, target);
        }
        self.reserve(target, source.len())?;
        let mut relay = match self.relay.take() {
            Some(relay) => relay,
            None => Memory::Pinned(&self.gpu).allocate(RELAY_BYTES)?,
        };
        let (mut full, mut spare) = relay.split_at_mut(RELAY_BYTES / 2);
        let piece_len = full.len() / size_of::<T>();
        let pieces = source.chunks(piece_len).map(bytemuck::cast_slice::<T, u8>);
        let mut later = pieces.clone();
        copy_in_parallel(later.next().unwrap_or_default(), full);
        for (number, piece) in pieces.enumerate() {
            // One half is filled while the other is on its way.
            let items = bytemuck::cast_slice(&full[..piece.len()]);
            lend(|loan| {
                self.upload_at(loan, items, target, number * piece_len)?;
                copy_in_parallel(later.next().unwrap_or_default(), spare);
                self.wait()
            })?;
            mem::swap(&mut full, &mut spare);
        }
        self.relay = Some(relay);
        Ok(())
    }

    /// Copies `source`, of any size, to a new buffer, and waits for the stream.
    pub(crate) fn upload_new<T>(&mut self, source: &[T]) -> Result<DeviceBuffer<T>>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        let mut target = self.allocate(source.len())?;
        lend(|loan| self.upload_large(loan, source, &mut target).and_then(|()| self.wait()))?;
        self.relay = None;
        Ok(target)
    }

    /// Fills `target` from `source`, starting at item `first`, and waits for the stream.
    pub(crate) fn download<T: Pod>(
        &mut self,
        source: &DeviceBuffer<T>,
        first: usize,
        target: &mut [T],
    ) -> Result<()> {
        lend(|loan| self.download_lent(loan, source, first, target).and_then(|()| self.wait()))
    }

    /// The same without the wait. `target` is filled by the end of the loan.
    pub(crate) fn download_lent<'env, T: Pod>(
        &mut self,
        loan: &Loan<'env>,
        source: &DeviceBuffer<T>,
        first: usize,
        target: &'env mut [T],
    ) -> Result<()> {
        loan.hold(self.progress.fence());
        // SAFETY: `target` is borrowed for longer than the loan, which outlasts the copy.
        unsafe { self.start_download(source, first, target) }
    }

    /// Makes an empty mirror.
    pub(crate) fn mirror<T: Pod + DeviceRepr + ValidAsZeroBits>(&self) -> Result<Mirror<T>> {
        let (device, host) = (self.allocate(0)?, Memory::Heap.allocate(0)?);
        Ok(Mirror { device, fence: None, host, fetched: 0 })
    }

    /// Copies the first `len` items of `mirror` to its host side.
    pub(crate) fn fetch<T: Pod>(&mut self, mirror: &mut Mirror<T>, len: usize) -> Result<()> {
        self.fetch_range(mirror, 0..len)
    }

    /// The same for any `range` of its items.
    pub(crate) fn fetch_range<T: Pod>(
        &mut self,
        mirror: &mut Mirror<T>,
        range: Range<usize>,
    ) -> Result<()> {
        let len = range.len();
        // Dropping the old fence waits for an earlier fetch, if that is still under way.
        mirror.fence = Some(self.progress.fence());
        if mirror.host.len() < len {
            // By now a kernel may have added to totals, so the CPU could not take the batch over.
            let pinned = Memory::Pinned(&self.gpu).allocate(len + len / 4);
            mirror.host = pinned.or_else(|_| Memory::Heap.allocate(len + len / 4))?;
        }
        mirror.fetched = len;
        // SAFETY: the mirror waits for its fence before it shows, replaces or frees its host side.
        unsafe { self.start_download(&mirror.device, range.start, &mut mirror.host[..len]) }
    }

    /// # Safety
    ///
    /// `bytes` must stay where they are, unchanged, until the stream has run the copy.
    unsafe fn start_upload<T: Pod>(
        &mut self,
        bytes: &[u8],
        target: &mut DeviceBuffer<T>,
        first: usize,
    ) -> Result<()> {
        let start = self.begin_copy(Phase::Upload, target, first, bytes.len())?;
        // SAFETY: the range lies in `target`, and the caller answers for `bytes`.
        Ok(unsafe { result::memcpy_htod_async(start, bytes, self.inner.cu_stream()) }?)
    }

    /// # Safety
    ///
    /// `target` must stay where it is, and not be used, until the stream has run the copy.
    unsafe fn start_download<T: Pod>(
        &mut self,
        source: &DeviceBuffer<T>,
        first: usize,
        target: &mut [T],
    ) -> Result<()> {
        let start = self.begin_copy(Phase::Download, source, first, size_of_val(target))?;
        // SAFETY: the range lies in `source`, any bits are valid items, and the caller answers for
        // `target`.
        Ok(unsafe { result::memcpy_dtoh_async(target, start, self.inner.cu_stream()) }?)
    }

    /// Returns the address of item `first`. Panics unless `buffer` has so many `bytes` from there.
    fn begin_copy<T>(
        &mut self,
        phase: Phase,
        buffer: &DeviceBuffer<T>,
        first: usize,
        bytes: usize,
    ) -> Result<u64> {
        assert!(first <= buffer.len() && bytes <= (buffer.len() - first) * size_of::<T>());
        self.gpu.context.bind_to_thread()?;
        self.enter(phase)?;
        let mut usage = self.gpu.usage.lock();
        match phase {
            Phase::Upload => usage.host_to_device_bytes += bytes as u64,
            _ => usage.device_to_host_bytes += bytes as u64,
        }
        Ok(address(buffer) + (first * size_of::<T>()) as u64)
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

    /// So many blocks, of one warp each.
    pub(crate) fn shape_for_warps(warps: usize) -> LaunchConfig {
        Self::shape((warps, 1), 32, 0)
    }

    /// Sleeps until everything queued has run.
    pub fn wait(&mut self) -> Result<()> {
        self.mark()?.synchronize().context("the GPU failed")?;
        self.progress.advance();
        self.held.clear();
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

/// Copies `source` to the start of `target`.
fn copy_in_parallel(source: &[u8], target: &mut [u8]) {
    let shares = target[..source.len()].par_chunks_mut(RELAY_SHARE_BYTES);
    let shares = shares.zip(source.par_chunks(RELAY_SHARE_BYTES));
    threads::install(|| shares.for_each(|(target, source)| target.copy_from_slice(source)));
}
