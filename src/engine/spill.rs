//! Bytes that wait in memory and, past a limit, in a temporary file.
//!
//! The file has no name, so it cannot be left behind.

use std::borrow::Borrow;
use std::env;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

const WRITE_BYTES: usize = 64 << 10;
const READ_BYTES: usize = 256 << 10;

/// Bytes are added at the end, and read from any place by any number of threads. The default goes
/// to a file at once.
#[derive(Default)]
pub struct Spill {
    file: Option<File>,
    file_bytes: u64,
    /// What comes after the bytes of the file.
    tail: Vec<u8>,
    max_tail_bytes: usize,
}

/// Reads a spill, borrowed or owned, in order.
pub struct Reader<S> {
    spill: S,
    place: u64,
}

impl Spill {
    /// Moves to a file once it holds more than `memory_bytes`.
    pub fn new(memory_bytes: usize) -> Self {
        Self { max_tail_bytes: memory_bytes, ..Self::default() }
    }

    pub fn len(&self) -> u64 {
        self.file_bytes + self.tail.len() as u64
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.tail.len() + bytes.len() <= self.max_tail_bytes {
            self.tail.extend_from_slice(bytes);
            return Ok(());
        }
        self.write_out(bytes).with_context(write_failure)
    }

    /// Fills `target` with the bytes from `place` on. Panics if there are too few.
    pub fn read_at(&self, place: u64, target: &mut [u8]) -> io::Result<()> {
        let in_file = self.file_bytes.saturating_sub(place).min(target.len() as u64);
        let (from_file, from_tail) = target.split_at_mut(in_file as usize);
        let start = place.saturating_sub(self.file_bytes) as usize;
        from_tail.copy_from_slice(&self.tail[start..][..from_tail.len()]);
        let read = self.file.as_ref().map_or(Ok(()), |file| file.read_exact_at(from_file, place));
        read.map_err(|error| io::Error::other(format!("cannot read a temporary file: {error}")))
    }

    /// Reads from `place` to the end.
    pub fn reader<S: Borrow<Self>>(spill: S, place: u64) -> BufReader<Reader<S>> {
        BufReader::with_capacity(READ_BYTES, Reader::new(spill, place))
    }

    fn write_out(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.write_all(&self.tail)?;
        file.write_all(bytes)?;
        self.file_bytes = self.len() + bytes.len() as u64;
        // From now on the tail only gathers small writes.
        self.tail.clear();
        self.tail.shrink_to(WRITE_BYTES);
        self.max_tail_bytes = WRITE_BYTES;
        Ok(())
    }
}

pub(super) fn write_failure() -> String {
    format!("cannot write a temporary file in {} (TMPDIR)", env::temp_dir().display())
}

impl<S> Reader<S> {
    /// Has no buffer, unlike [`Spill::reader`].
    pub fn new(spill: S, place: u64) -> Self {
        Self { spill, place }
    }
}

impl<S: Borrow<Spill>> Read for Reader<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let spill = self.spill.borrow();
        let count = (spill.len() - self.place).min(buffer.len() as u64);
        spill.read_at(self.place, &mut buffer[..count as usize])?;
        self.place += count;
        Ok(count as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_comes_back_from_memory_from_the_file_or_from_both() {
        let mut rng = fastrand::Rng::with_seed(1);
        for memory_bytes in [0, 1000, 200_000, usize::MAX] {
            let (mut spill, mut all) = (Spill::new(memory_bytes), Vec::new());
            for _ in 0..200 {
                let mut bytes = vec![0; rng.usize(..100_000) >> rng.usize(..17)];
                rng.fill(&mut bytes);
                spill.push(&bytes).unwrap();
                all.extend(bytes);
                assert_eq!(spill.file.is_some(), all.len() > memory_bytes);
                assert!(spill.file.is_none() || spill.tail.len() <= WRITE_BYTES);

                let start = rng.usize(..=all.len());
                let mut part = vec![0; rng.usize(..=all.len() - start)];
                spill.read_at(start as u64, &mut part).unwrap();
                assert!(all[start..].starts_with(&part));
            }
            let mut rest = Vec::new();
            Spill::reader(&spill, 7).read_to_end(&mut rest).unwrap();
            assert!(rest == all[7..]);
        }
    }
}
