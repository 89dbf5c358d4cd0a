//! Finding the driver, and telling a machine without a GPU from one whose driver fails.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaContext, DriverError};

/// What NVIDIA's driver installs.
const DRIVER: &CStr = c"libcuda.so.1";
/// What cudarc asks for first. A toolkit has a stub of this name, for linking, in which every call fails.
const LINKER_NAME: &CStr = c"libcuda.so";

enum Status {
    Devices(usize),
    /// The machine has no GPU for us, which is no fault.
    Absent(&'static str),
    Failed(String),
}

/// The driver is started once in a process, and gives the same answer ever after.
static STATUS: LazyLock<Status> = LazyLock::new(|| {
    let Some(driver) = Library::open(DRIVER) else {
        return Status::Absent(
            "no NVIDIA driver (libcuda.so.1) was found; a container needs `--gpus all` or `--nv`",
        );
    };
    if is_hidden(&driver) {
        #[cfg(target_os = "linux")]
        add_alias();
        if is_hidden(&driver) {
            let remedy = "take the toolkit's stubs off LD_LIBRARY_PATH";
            return Status::Failed(format!("another libcuda.so hides the NVIDIA driver; {remedy}"));
        }
    }
    match CudaContext::device_count() {
        Ok(count @ 1..) => Status::Devices(count as usize),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            Status::Absent("the NVIDIA driver found no usable GPU")
        }
        Err(error) => {
            let text =
                error.error_string().map_or(format!("{:?}", error.0).into(), CStr::to_string_lossy);
            Status::Failed(format!(
                "the NVIDIA driver failed with error {}: {text}",
                error.0 as u32
            ))
        }
    }
});

/// Starts the driver, and returns how many devices it shows, which is at least one.
pub(super) fn device_count() -> Result<usize> {
    match &*STATUS {
        Status::Devices(count) => Ok(*count),
        Status::Absent(reason) => bail!("{reason}"),
        Status::Failed(reason) => bail!("{reason}"),
    }
}

/// Whether one is installed. This does not start it.
pub(crate) fn has_driver() -> bool {
    Library::open(DRIVER).is_some()
}

/// Whether there is no driver, or one that works and shows no device.
pub(crate) fn is_absent() -> bool {
    matches!(*STATUS, Status::Absent(_))
}

/// A library that stays loaded unless it is closed.
struct Library(NonNull<c_void>);

impl Library {
    fn open(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string. This runs the initialisers of the system's libcuda, as any
        // CUDA program does.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }).map(Self)
    }

    fn entry_point(&self) -> *mut c_void {
        // SAFETY: the handle is open, and the name is a C string.
        unsafe { libc::dlsym(self.0.as_ptr(), c"cuInit".as_ptr()) }
    }

    fn close(self) {
        // SAFETY: the handle is open, and nothing that was found through it is ever called.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// Whether cudarc would find another library than `driver`.
fn is_hidden(driver: &Library) -> bool {
    Library::open(LINKER_NAME).is_some_and(|found| {
        let is_other = found.entry_point() != driver.entry_point();
        found.close();
        is_other
    })
}

/// Makes [`LINKER_NAME`] lead to the driver, since cudarc cannot be given a path or a handle.
///
/// The loader prefers a loaded library of the right name to any file, and looks for symbols in a
/// library's dependencies too. So an empty one of that name, which depends on the driver, is an alias.
#[cfg(target_os = "linux")]
fn add_alias() -> Option<Library> {
    use std::ffi::CString;
    use std::io::Write;
    use std::os::fd::IntoRawFd;

    let mut file = crate::engine::os::memory_file(LINKER_NAME).ok()?;
    file.write_all(&super::alias::image(LINKER_NAME, DRIVER)?).ok()?;
    // It stays open, because the loader would take a later file of the same path for this one.
    Library::open(&CString::new(format!("/proc/self/fd/{}", file.into_raw_fd())).ok()?)
}
