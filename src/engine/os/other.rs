//! The functions of `linux.rs` for other systems. They cost more time or disk, and change no result.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::CStr;
use std::fs::File;
use std::io;

use memmap2::MmapMut;

pub fn memory_file(_name: &CStr) -> io::Result<File> {
    tempfile::tempfile()
}

/// The disk is freed when the file is closed.
pub fn punch_hole(_file: &File, _start: u64, _len: u64) {}

pub fn is_local(_file: &File) -> bool {
    false
}

pub fn prefer_huge_pages(_map: &MmapMut, _bytes: usize) {}

/// # Safety
///
/// Only Linux asks anything of the caller.
pub unsafe fn grow(map: &mut MmapMut, bytes: usize) -> io::Result<()> {
    let mut longer = MmapMut::map_anon(bytes)?;
    longer[..map.len()].copy_from_slice(map);
    *map = longer;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_that_grows_keeps_its_bytes_and_gains_zeros() {
        let mut map = MmapMut::map_anon(100_000).unwrap();
        map.fill(7);
        // SAFETY: the map is anonymous.
        unsafe { grow(&mut map, 300_000) }.unwrap();
        assert!(*map == [vec![7; 100_000], vec![0; 200_000]].concat());
    }
}
