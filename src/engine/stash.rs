//! Blocks of bytes that are kept for later: in memory while all of them together are few, and in
//! temporary files past that.
//!
//! Unlike a [`Spill`](super::spill::Spill), a block is freed on its own, and threads write side by side.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};

use super::os;
use super::spill::write_failure;

/// What the blocks of a process may take of memory. It exceeds the pipeline's backlog, so that blocks
/// which only pass through need no file.
const MAX_MEMORY_BYTES: u64 = 256 << 20;

static MEMORY_BYTES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// A file for each thread, since Linux lets only one at a time write to a file.
    static FILE: RefCell<Weak<File>> = const { RefCell::new(Weak::new()) };
}

/// A block of bytes.
pub struct Stashed {
    place: Place,
    len: u64,
}

enum Place {
    Memory(Vec<u8>),
    File(Arc<File>, u64),
}

impl Stashed {
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let len = bytes.len() as u64;
        if reserve_memory(len) {
            return Ok(Self { place: Place::Memory(bytes), len });
        }
        let (file, start) = end_of_file().with_context(write_failure)?;
        (&*file).write_all(&bytes).with_context(write_failure)?;
        Ok(Self { place: Place::File(file, start), len })
    }

    /// The bytes, if they are in memory.
    pub fn as_slice(&self) -> Option<&[u8]> {
        match &self.place {
            Place::Memory(bytes) => Some(bytes),
            Place::File(..) => None,
        }
    }

    /// Fills `target` with the bytes from `place` on. Panics if there are too few.
    pub fn read_at(&self, place: u64, target: &mut [u8]) -> Result<()> {
        assert!(place + target.len() as u64 <= self.len);
        match &self.place {
            Place::Memory(bytes) => {
                target.copy_from_slice(&bytes[place as usize..][..target.len()])
            }
            Place::File(file, start) => {
                file.read_exact_at(target, start + place).context("cannot read a temporary file")?
            }
        }
        Ok(())
    }
}

impl Drop for Stashed {
    fn drop(&mut self) {
        match &self.place {
            Place::Memory(_) => _ = MEMORY_BYTES.fetch_sub(self.len, Relaxed),
            // Without holes, an endless stream of blocks would fill the disk.
            Place::File(file, start) => os::punch_hole(file, *start, self.len),
        }
    }
}

fn reserve_memory(bytes: u64) -> bool {
    let add = |held| Some(held + bytes).filter(|&all| all <= MAX_MEMORY_BYTES);
    MEMORY_BYTES.fetch_update(Relaxed, Relaxed, add).is_ok()
}

/// This thread's file, and its length.
fn end_of_file() -> io::Result<(Arc<File>, u64)> {
    let file = match FILE.with_borrow(Weak::upgrade) {
        Some(file) => file,
        None => Arc::new(tempfile::tempfile()?),
    };
    FILE.set(Arc::downgrade(&file));
    let end = (&*file).stream_position()?;
    Ok((file, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_past_the_limit_go_to_a_file_and_outlive_their_neighbours() {
        let len = MAX_MEMORY_BYTES as usize / 8 + 1;
        let mut blocks = Vec::from_iter((0..10).map(|n| Stashed::new(vec![n; len]).unwrap()));
        assert!(blocks[7..].iter().all(|block| block.as_slice().is_none()));
        blocks.remove(8);
        for (block, expected) in blocks.iter().zip([0, 1, 2, 3, 4, 5, 6, 7, 9]) {
            for place in [0, len - 9] {
                let mut bytes = [99; 9];
                block.read_at(place as u64, &mut bytes).unwrap();
                assert_eq!(bytes, [expected; 9]);
            }
        }
    }
}
