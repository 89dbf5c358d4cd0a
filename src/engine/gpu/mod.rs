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

pub use device::{Gpu, OutOfMemory, Usage};
pub(crate) use driver::is_absent;
pub(crate) use loan::{Loan, lend};
pub use staging::Memory;
pub(crate) use staging::Staging;
pub use stream::Stream;
pub(crate) use stream::{DeviceBuffer, Mirror, address};

/// The compiled form of `kernels/NAME.cu`, for [`Gpu::load`].
macro_rules! kernels {
    ($name:literal) => {{
        #[cfg(feature = "native-kernels")]
        let image = cudarc::nvrtc::Ptx::from_binary(
            include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".fatbin")).to_vec(),
        );
        #[cfg(not(feature = "native-kernels"))]
        let image = cudarc::nvrtc::Ptx::from_src(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/kernels/ptx/",
            $name,
            ".ptx"
        )));
        image
    }};
}
pub(crate) use kernels;

/// Fails the build unless a type that kernels read or write has this size in bytes. The kernel has a
/// `static_assert` of the same number.
macro_rules! assert_size {
    ($type:ty, $bytes:literal) => {
        const _: () = assert!(size_of::<$type>() == $bytes, "the kernels expect another size");
    };
}
pub(crate) use assert_size;
