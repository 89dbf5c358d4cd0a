//! A file's bits, from any place on.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Read at a time, which stays in a core's own cache.
const BUFFER_BYTES: usize = 128 << 10;
/// Enough for the longest header of a block, and for the bytes that [`peek`] reads past it.
pub const LOOK_AHEAD_BYTES: usize = 1 << 10;

/// At least 57 bits from bit `at` on, the first lowest.
#[inline(always)]
pub fn peek(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at / 8..at / 8 + 8].try_into().expect("there are eight")) >> (at % 8)
}

#[inline(always)]
pub fn lowest(bits: u64, count: u8) -> u64 {
    bits & !(u64::MAX << count)
}

pub struct Bits {
    file: Arc<File>,
    file_bytes: u64,
    /// The file from byte `start` on, and zeros past its end.
    pub buffer: Vec<u8>,
    start: u64,
    /// The next bit, within the buffer.
    pub at: usize,
}

impl Bits {
    pub fn new(file: &Arc<File>, file_bytes: u64) -> Self {
        Self { file: Arc::clone(file), file_bytes, buffer: Vec::new(), start: 0, at: 0 }
    }

    pub fn place(&self) -> u64 {
        8 * self.start + self.at as u64
    }

    /// The whole bytes from here to the end of the file.
    pub fn bytes_left(&self) -> u64 {
        self.file_bytes.saturating_sub(self.place().div_ceil(8))
    }

    /// Moves to this bit, with [`LOOK_AHEAD_BYTES`] ready. Fails past the end of the file.
    pub fn seek(&mut self, bit: u64) -> Option<()> {
        let left = self.file_bytes.checked_sub(bit / 8)?;
        let ready = self.buffer.len().saturating_sub(LOOK_AHEAD_BYTES) as u64;
        if !(self.start..self.start + ready).contains(&(bit / 8)) {
            self.start = bit / 8;
            self.buffer.resize(left.min(BUFFER_BYTES as u64) as usize, 0);
            self.file.read_exact_at(&mut self.buffer, self.start).ok()?;
            self.buffer.resize(BUFFER_BYTES, 0);
        }
        self.at = (bit - 8 * self.start) as usize;
        Some(())
    }

    pub fn look_ahead(&mut self) -> Option<()> {
        self.seek(self.place())
    }

    #[inline]
    pub fn peek(&self) -> u64 {
        peek(&self.buffer, self.at)
    }

    #[inline]
    pub fn take(&mut self, count: u8) -> usize {
        let value = lowest(self.peek(), count);
        self.at += usize::from(count);
        value as usize
    }

    /// Moves on to a whole byte, and returns those that are ready.
    pub fn bytes(&mut self) -> Option<&[u8]> {
        self.seek(self.place().next_multiple_of(8))?;
        let ready = &self.buffer[self.at / 8..];
        Some(&ready[..self.bytes_left().min(ready.len() as u64) as usize])
    }

    pub fn take_bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.bytes()?.first_chunk()?;
        self.at += 8 * N;
        Some(bytes)
    }
}
