//! The GPU: opening it, loading kernels, pinned memory, and streams that account for their work.
//!
//! The driver is loaded at run time, so nothing here is needed to build or to run on the CPU.

#[cfg(target_os = "linux")]
mod alias;
mod device;
mod driver;
mod loan;
mod staging;
mod stream;
mod sums;
mod text;

pub(crate) use device::Image;
pub use device::{Gpu, OutOfMemory, Usage};
pub(crate) use driver::{has_driver, is_absent};
pub(crate) use loan::{Loan, lend};
pub use staging::Memory;
pub(crate) use staging::Staging;
pub use stream::Stream;
pub(crate) use stream::{DeviceBuffer, Mirror, address};
pub(crate) use sums::Sums;
pub(crate) use text::{DeviceText, Downloader};

/// The compiled form of `kernels/NAME.cu`, for [`Gpu::load`].
macro_rules! kernels {
    ($name:literal) => {{
        #[cfg(feature = "native-kernels")]
        let code = || {
            cudarc::nvrtc::Ptx::from_binary(
                include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".fatbin")).to_vec(),
            )
        };
        #[cfg(not(feature = "native-kernels"))]
        let code = || {
            cudarc::nvrtc::Ptx::from_src(include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/kernels/ptx/",
                $name,
                ".ptx"
            )))
        };
        $crate::engine::gpu::Image { name: $name, code }
    }};
}
pub(crate) use kernels;

/// Queues a kernel on a [`Stream`], with a shape and its arguments. That is unsafe: they have to be
/// the kernel's, and the buffers as large as it takes them to be.
macro_rules! launch {
    ($stream:expr, $kernel:expr, $shape:expr, $($argument:expr),+) => {{
        use cudarc::driver::PushKernelArg;
        $stream.kernel($kernel)?$(.arg($argument))+.launch($shape)
    }};
}
pub(crate) use launch;

/// The outcome of a step that the host can take over, or nothing if the device had no room for it.
pub(crate) fn unless_out_of_memory<T>(outcome: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match outcome {
        Err(error) if error.is::<OutOfMemory>() => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Fails the build unless a type that kernels read or write has this size in bytes. The kernel has a
/// `static_assert` of the same number.
macro_rules! assert_size {
    ($type:ty, $bytes:literal) => {
        const _: () = assert!(size_of::<$type>() == $bytes, "the kernels expect another size");
    };
}
pub(crate) use assert_size;
