//! A plain file read through mapped windows, which spares the kernel's copy of it.

use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::{Advice, Mmap, MmapOptions, UncheckedAdvice};

use crate::engine::os;

const WINDOW_BYTES: u64 = 8 << 20;
/// A smaller file is copied in the time that it takes to map it.
pub const MIN_BYTES: u64 = 512 << 10;
/// Threads queue for the lock on the address space. With this many, little of the gain is left.
const MAX_THREADS: usize = 16;

pub struct Windows {
    file: Arc<File>,
    /// What comes after the window.
    rest: Range<u64>,
    window: Option<Window>,
    consumed: usize,
    stored_bytes: Arc<AtomicU64>,
}

struct Window(Mmap);

impl Windows {
    /// For what is left of `file`, unless reading that would be as fast.
    pub fn worthwhile(
        file: &Arc<File>,
        threads: usize,
        stored_bytes: &Arc<AtomicU64>,
    ) -> io::Result<Option<Self>> {
        if threads > MAX_THREADS {
            return Ok(None);
        }
        let rest = (&**file).stream_position()?..file.metadata()?.len();
        // Network and cluster file systems serve page faults far more slowly than reads.
        Ok(os::is_local(file).then(|| Self {
            file: Arc::clone(file),
            rest,
            window: None,
            consumed: 0,
            stored_bytes: Arc::clone(stored_bytes),
        }))
    }

    #[inline]
    pub fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread().is_empty() && !self.rest.is_empty() {
            self.map_next()?;
        }
        Ok(self.unread())
    }

    #[inline]
    pub fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }

    #[inline]
    fn unread(&self) -> &[u8] {
        self.window.as_ref().map_or(&[], |window| &window.0[self.consumed..])
    }

    fn map_next(&mut self) -> io::Result<()> {
        let len = WINDOW_BYTES.min(self.rest.end - self.rest.start);
        let mut options = MmapOptions::new();
        options.offset(self.rest.start).len(len as usize);
        // SAFETY: inputs are not to be written while they are read. One that is cut ends the
        // process, and the parsers bound every access by the window's length.
        let map = unsafe { options.map(&*self.file) }?;
        map.advise(Advice::Sequential)?;
        (self.window, self.consumed) = (Some(Window(map)), 0);
        self.rest.start += len;
        self.stored_bytes.fetch_add(len, Relaxed);
        Ok(())
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // Unmapping would release the pages too, but under a lock that the other threads wait for.
        // SAFETY: nothing borrows the window any more, and nothing was written to it.
        drop(unsafe { self.0.unchecked_advise(UncheckedAdvice::DontNeed) });
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::io::Input;

    #[test]
    fn windows_give_the_bytes_of_the_file_and_count_them() {
        let file = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        let mut text = vec![b'>'; 2 * WINDOW_BYTES as usize + 5000];
        fastrand::Rng::with_seed(1).fill(&mut text[1..]);
        // The head has been read before the first window, so that the second case ends with one.
        for length in [MIN_BYTES as usize, WINDOW_BYTES as usize + 2048, text.len()] {
            std::fs::write(&file, &text[..length]).unwrap();
            let opened = Arc::new(file.reopen().unwrap());
            assert!(Windows::worthwhile(&opened, 1, &Arc::default()).unwrap().is_some());

            let (mut input, mut read) = (Input::open(file.path()).unwrap(), Vec::new());
            input.prefer_mapping(1).unwrap();
            input.read_to_end(&mut read).unwrap();
            assert!(read == text[..length]);
            assert_eq!(input.take_progress(), length as u64);
        }
    }
}
