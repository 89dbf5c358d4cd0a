//! An open GPU, and the account of what it has done.

use std::collections::HashMap;
use std::fmt;
use std::iter::Sum;
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, DriverError, result, sys};
use cudarc::nvrtc::Ptx;
use parking_lot::Mutex;

use super::driver;

/// What the kernels are compiled for: see `scripts/build-ptx.sh`.
const OLDEST_ARCHITECTURE: (i32, i32) = (7, 5);
const LOADING: &str = "load the kernels";
/// The driver keeps this much freed memory for later buffers, since mapping it anew is slow.
const KEPT_BYTES: u64 = 4 << 30;

/// The kernels of one source file.
pub(crate) struct Image {
    pub name: &'static str,
    pub code: fn() -> Ptx,
}

/// An open CUDA device. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
    name: Arc<str>,
    modules: Arc<Mutex<HashMap<&'static str, Arc<CudaModule>>>>,
    pub(super) usage: Arc<Mutex<Usage>>,
}

/// What a device has been asked to do, summed over its streams. As streams overlap, the seconds
/// may add up to more than the time that has passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Bytes uploaded.
    pub host_to_device_bytes: u64,
    /// Bytes downloaded.
    pub device_to_host_bytes: u64,
    /// Bytes of host memory pinned.
    pub host_staging_bytes: u64,
    /// Time in uploads.
    pub host_to_device_seconds: f64,
    /// Time in kernels.
    pub kernel_seconds: f64,
    /// Time in downloads.
    pub device_to_host_seconds: f64,
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(devices: I) -> Self {
        devices.fold(Self::default(), |a, b| Self {
            host_to_device_bytes: a.host_to_device_bytes + b.host_to_device_bytes,
            device_to_host_bytes: a.device_to_host_bytes + b.device_to_host_bytes,
            host_staging_bytes: a.host_staging_bytes + b.host_staging_bytes,
            host_to_device_seconds: a.host_to_device_seconds + b.host_to_device_seconds,
            kernel_seconds: a.kernel_seconds + b.kernel_seconds,
            device_to_host_seconds: a.device_to_host_seconds + b.device_to_host_seconds,
        })
    }
}

/// The error of an allocation that a device has no room for. `auto` then goes on without the GPU.
#[derive(Debug)]
pub struct OutOfMemory(String);

impl fmt::Display for OutOfMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for OutOfMemory {}

/// A device that was opened twice counts as two.
impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.usage, &other.usage)
    }
}

impl Gpu {
    /// Opens the device with this number among those that `CUDA_VISIBLE_DEVICES` shows.
    pub fn open(ordinal: usize) -> Result<Self> {
        let count = driver::device_count()?;
        ensure!(
            ordinal < count,
            "there is no GPU {ordinal}: the driver shows {count}, numbered from 0"
        );
        let context =
            CudaContext::new(ordinal).with_context(|| format!("cannot open GPU {ordinal}"))?;
        // SAFETY: nothing is allocated yet. A buffer is written by one stream only, and other
        // streams read it only after that stream has been waited for.
        unsafe { context.disable_event_tracking() };
        let name = context.name()?;
        let (major, minor) = context.compute_capability()?;
        ensure!(
            (major, minor) >= OLDEST_ARCHITECTURE,
            "{name} has compute capability {major}.{minor}, and 7.5 (Turing) or later is needed"
        );
        let gpu =
            Self { context, name: name.into(), modules: Arc::default(), usage: Arc::default() };
        if let Some(pool) = gpu.memory_pool()? {
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            let mut bytes = KEPT_BYTES;
            // SAFETY: the pool is the device's own, and this attribute is a `u64`.
            unsafe { result::mem_pool::set_attribute(pool, threshold, (&raw mut bytes).cast()) }?;
        }
        Ok(gpu)
    }

    /// Where buffers come from, if the device has such a pool.
    fn memory_pool(&self) -> Result<Option<sys::CUmemoryPool>> {
        // SAFETY: the device is that of an open context.
        let pool = || unsafe { result::device::get_default_mem_pool(self.context.cu_device()) };
        Ok(self.context.has_async_alloc().then(pool).transpose()?)
    }

    /// The product name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The totals of all streams, up to each one's last [`wait`](super::Stream::wait).
    pub fn usage(&self) -> Usage {
        *self.usage.lock()
    }

    /// The bytes of its memory that nothing has allocated.
    pub fn free_bytes(&self) -> Result<usize> {
        self.context.bind_to_thread()?;
        if let Some(pool) = self.memory_pool()? {
            // SAFETY: the pool is the device's own, and only what is not in use is released.
            unsafe { result::mem_pool::trim_to(pool, 0) }?;
        }
        Ok(result::mem_get_info()?.0)
    }

    /// Loads an image, unless that has been done.
    pub(crate) fn load(&self, Image { name, code }: Image) -> Result<Arc<CudaModule>> {
        if let Some(module) = self.modules.lock().get(name) {
            return Ok(Arc::clone(module));
        }
        let module = self.context.load_module(code()).map_err(|error| {
            match self.explain(error, LOADING) {
                error if error.is::<OutOfMemory>() => error,
                error => error.context("the kernels need driver 525 (CUDA 12.0) or later"),
            }
        })?;
        Ok(Arc::clone(self.modules.lock().entry(name).or_insert(module)))
    }

    /// One kernel. The driver may put off finding room for it until it is asked for by name.
    pub(crate) fn load_function(&self, image: Image, name: &str) -> Result<CudaFunction> {
        self.load_functions(image, [name]).map(|[function]| function)
    }

    /// Several kernels of one image.
    pub(crate) fn load_functions<const N: usize>(
        &self,
        image: Image,
        names: [&str; N],
    ) -> Result<[CudaFunction; N]> {
        let module = self.load(image)?;
        let load =
            |name: &&str| module.load_function(name).map_err(|error| self.explain(error, LOADING));
        let functions = names.iter().map(load).collect::<Result<Vec<_>>>()?;
        Ok(functions.try_into().expect("there is one for each name"))
    }

    /// Words the failure of a `step` that has changed nothing, so that the CPU could take over.
    pub(super) fn explain(&self, error: DriverError, step: impl fmt::Display) -> Error {
        let failure = format!("cannot {step} on {}", self.name);
        match error.0 {
            sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                OutOfMemory(failure + ": out of memory").into()
            }
            _ => Error::new(error).context(failure),
        }
    }
}
