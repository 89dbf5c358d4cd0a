//! Host buffers that the GPU can copy from and to directly.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use anyhow::{Context, Result};
use bytemuck::Pod;
use cudarc::driver::sys::{CU_MEMHOSTREGISTER_PORTABLE, cuMemHostRegister_v2, cuMemHostUnregister};
use memmap2::MmapMut;

use super::device::Gpu;
use crate::engine::pages;

/// Where a batch lives.
#[derive(Clone, Copy)]
pub enum Memory<'a> {
    /// Ordinary memory, for work that stays on the CPU.
    Heap,
    /// Page-locked memory, which any GPU can use. Pinning is slow, so such buffers are few and reused.
    Pinned(&'a Gpu),
}

impl Memory<'_> {
    /// Allocates `len` zeroed items.
    pub(crate) fn allocate<T: Pod>(self, len: usize) -> Result<Staging<T>> {
        Ok(Staging(match self {
            Self::Heap => Storage::Heap(bytemuck::allocation::zeroed_vec(len)),
            Self::Pinned(gpu) => Storage::Pinned(Pinned::new(gpu, len)?),
        }))
    }
}

/// A buffer of fixed length, used as a slice.
pub(crate) struct Staging<T>(Storage<T>);

enum Storage<T> {
    Heap(Vec<T>),
    Pinned(Pinned<T>),
}

impl<T> Deref for Staging<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Heap(items) => items,
            // SAFETY: `items` is initialised, and lives as long as `pinned`.
            Storage::Pinned(pinned) => unsafe { pinned.items.as_ref() },
        }
    }
}

impl<T> DerefMut for Staging<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Heap(items) => items,
            // SAFETY: as in `deref`, and `&mut self` makes the access exclusive.
            Storage::Pinned(pinned) => unsafe { pinned.items.as_mut() },
        }
    }
}

/// Memory of our own, which the driver has locked. What it allocates itself is on small pages, which
/// are slower to lock, to fill and to release.
struct Pinned<T> {
    items: NonNull<[T]>,
    map: MmapMut,
    gpu: Gpu,
}

// SAFETY: `Pinned` owns its items as a `Box` does.
unsafe impl<T: Send> Send for Pinned<T> {}

impl<T: Pod> Pinned<T> {
    fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        let bytes = len * size_of::<T>();
        let step = || format!("pin {bytes} bytes for work");
        let mut map = pages::map(bytes).with_context(|| format!("cannot {}", step()))?;
        // Otherwise the pages would be faulted in under the driver's lock.
        map[..bytes].fill(0);
        gpu.context.bind_to_thread()?;
        let start = map.as_mut_ptr().cast();
        // SAFETY: a context is bound, and the range stays mapped until `drop` has unregistered it.
        let outcome =
            unsafe { cuMemHostRegister_v2(start, bytes.max(1), CU_MEMHOSTREGISTER_PORTABLE) };
        outcome.result().map_err(|error| gpu.explain(error, step()))?;
        gpu.usage.lock().host_staging_bytes += bytes as u64;
        let items = NonNull::from(bytemuck::cast_slice_mut(&mut map[..bytes]));
        Ok(Self { items, map, gpu: gpu.clone() })
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        let context = &self.gpu.context;
        context.record_err(context.synchronize());
        // SAFETY: `new` registered this address, and no copy is in flight any more.
        context.record_err(unsafe { cuMemHostUnregister(self.map.as_mut_ptr().cast()) }.result());
    }
}
