//! Bytes that stay on the device between the steps of a run, and their way to the host.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::device::Gpu;
use super::staging::{Memory, Staging};
use super::stream::{DeviceBuffer, Stream, address};

/// Enough that a copy takes longer than waking its thread does.
const RELAY_BYTES: usize = 4 << 20;

/// Part of a buffer that has been written, so that any stream may read it. A stream has to be waited
/// for before the text that it reads is dropped.
#[derive(Clone)]
pub(crate) struct DeviceText {
    pub buffer: Arc<DeviceBuffer<u8>>,
    pub range: Range<usize>,
}

impl DeviceText {
    /// What a buffer has to have after its text, since kernels read whole words.
    pub const PADDING: usize = 16;

    pub fn len(&self) -> usize {
        self.range.len()
    }

    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Of its first byte.
    pub fn address(&self) -> u64 {
        address(&self.buffer) + self.range.start as u64
    }

    /// Adds it to `target`. This suits a few megabytes now and then, and a [`Downloader`] more.
    pub fn append_to(&self, target: &mut Vec<u8>) -> Result<()> {
        if !self.is_empty() {
            let (start, stream) = (target.len(), self.buffer.context().default_stream());
            target.resize(start + self.len(), 0);
            stream.memcpy_dtoh(&self.buffer.slice(self.range.clone()), &mut target[start..])?;
            stream.synchronize()?;
        }
        Ok(())
    }

    /// Removes its first `bytes`, or all of a shorter text, and returns them.
    pub fn take(&mut self, bytes: usize) -> Self {
        let start = self.range.start;
        self.range.start += bytes.min(self.len());
        Self { buffer: Arc::clone(&self.buffer), range: start..self.range.start }
    }
}

/// Brings text to the host through a small pinned buffer.
pub(crate) struct Downloader {
    stream: Stream,
    relay: Staging<u8>,
    len: usize,
}

impl Downloader {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let relay = Memory::Pinned(gpu).allocate(RELAY_BYTES)?;
        Ok(Self { stream: Stream::new(gpu)?, relay, len: 0 })
    }

    /// Downloads the start of `text`: all of it, or some megabytes.
    pub fn fetch(&mut self, text: &DeviceText) -> Result<&[u8]> {
        self.len = text.len().min(RELAY_BYTES);
        self.stream.download(&text.buffer, text.range.start, &mut self.relay[..self.len])?;
        Ok(self.fetched())
    }

    /// What the last [`fetch`](Self::fetch) brought.
    pub fn fetched(&self) -> &[u8] {
        &self.relay[..self.len]
    }

    /// Writes all of `text` to `target`.
    pub fn copy(&mut self, mut text: DeviceText, target: &mut impl Write) -> io::Result<()> {
        while !text.is_empty() {
            target.write_all(self.fetch(&text.take(RELAY_BYTES)).map_err(io::Error::other)?)?;
        }
        Ok(())
    }
}
