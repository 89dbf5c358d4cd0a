//! Finding the driver, and telling a machine without a GPU from one whose driver fails.

use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, IntoRawFd, RawFd};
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
fn add_alias() -> Option<Library> {
    // SAFETY: the name is a C string. glibc has no function for this call before 2.27.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_memfd_create, LINKER_NAME.as_ptr(), libc::MFD_CLOEXEC) };
    // SAFETY: a descriptor that is not negative is open, and has no other owner.
    let mut file = (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor as RawFd) })?;
    file.write_all(&alias_image()?).ok()?;
    // It stays open, because the loader would take a later file of the same path for this one.
    Library::open(&CString::new(format!("/proc/self/fd/{}", file.into_raw_fd())).ok()?)
}

/// A 64-bit little-endian ELF library that has a name and a dependency, and nothing else.
fn alias_image() -> Option<Vec<u8>> {
    const DYNAMIC: u64 = 64 + 3 * 56;
    const SYMBOLS: u64 = DYNAMIC + 5 * 16;
    const STRINGS: u64 = SYMBOLS + 24;
    let machine: u64 = match std::env::consts::ARCH {
        "x86_64" => libc::EM_X86_64.into(),
        "aarch64" => libc::EM_AARCH64.into(),
        _ => return None,
    };
    let strings = [b"\0", DRIVER.to_bytes_with_nul(), LINKER_NAME.to_bytes_with_nul()].concat();
    let segment = |kind: u32, start: u64, bytes: u64, alignment: u64| {
        let flags = u64::from(libc::PF_R | libc::PF_W);
        [flags << 32 | u64::from(kind), start, start, start, bytes, bytes, alignment]
    };
    let words: [&[u64]; 7] = [
        // The header: its identity, and then type, machine and version.
        &[u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0, 1 << 32 | machine << 16 | 3],
        // No entry point and no sections. After these 64 bytes come 3 segments of 56.
        &[0, 64, 0, 56 << 48 | 64 << 32, 3],
        &segment(libc::PT_LOAD, 0, STRINGS + strings.len() as u64, 1 << 16),
        &segment(libc::PT_DYNAMIC, DYNAMIC, SYMBOLS - DYNAMIC, 8),
        // Without this the loader would make every stack executable.
        &segment(libc::PT_GNU_STACK, 0, 0, 16),
        // DT_NEEDED, DT_SONAME, DT_STRTAB, DT_SYMTAB and DT_NULL, each with its value.
        &[1, 1, 14, 2 + DRIVER.count_bytes() as u64, 5, STRINGS, 6, SYMBOLS, 0, 0],
        // The null symbol.
        &[0; 3],
    ];
    Some(words.concat().into_iter().flat_map(u64::to_le_bytes).chain(strings).collect())
}
