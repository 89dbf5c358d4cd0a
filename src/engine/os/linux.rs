//! Linux's own calls.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};

use memmap2::{Advice, MmapMut, RemapOptions};

/// A file that is in no folder. `name` shows among the process's descriptors.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string. glibc has no function for this call before 2.27.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is open, and has no other owner.
    Ok(unsafe { File::from_raw_fd(descriptor as RawFd) })
}

/// Frees the disk under some bytes of `file`, if its file system can.
pub fn punch_hole(file: &File, start: u64, len: u64) {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: the descriptor is open, and no memory is passed.
    unsafe { libc::fallocate(file.as_raw_fd(), mode, start as _, len as _) };
}

/// Whether `file` is known to be on no network or cluster file system.
pub fn is_local(file: &File) -> bool {
    use libc::{BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC};
    let mut system = MaybeUninit::uninit();
    // SAFETY: the descriptor is open, and a call that succeeds fills in `system`.
    unsafe {
        libc::fstatfs(file.as_raw_fd(), system.as_mut_ptr()) == 0
            && [TMPFS_MAGIC, EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC]
                .contains(&(system.assume_init().f_type as _))
    }
}

/// Asks for huge pages under the first `bytes` of `map`.
pub fn prefer_huge_pages(map: &MmapMut, bytes: usize) {
    // A kernel without huge pages refuses, and small ones do.
    let _ = map.advise_range(Advice::HugePage, 0, bytes);
}

/// Lengthens `map` to `bytes`, with zeros.
///
/// # Safety
///
/// It has to be anonymous, so that all of it is backed.
pub unsafe fn grow(map: &mut MmapMut, bytes: usize) -> io::Result<()> {
    // SAFETY: the caller's promise. Nothing borrows the map, so it may move.
    unsafe { map.remap(bytes, RemapOptions::new().may_move(true)) }
}
