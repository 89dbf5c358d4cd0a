//! Many small gzip files, inflated at once.

use std::ops::Range;

use anyhow::Result;

use super::chain::{Chain, Place, Stop};
use super::inflater::{Inflater, MAX_RUN_BYTES, MAX_STORED_BYTES};
use crate::engine::gpu::{DeviceBuffer, Gpu, Memory, Staging, Stream};
use crate::io::compression::gzip::Checksum;
use crate::io::compression::gzip::deflate::WINDOW;

/// The largest file.
pub const MAX_FILE_BYTES: usize = MAX_RUN_BYTES;
/// The text of one batch is limited to this many times the maximum size of a batch.
const EXPANSION: usize = 5;

/// Inflates batches of files on one stream: [`add`](Self::add) each, then [`inflate`](Self::inflate).
pub struct FileInflater {
    inflater: Inflater,
    stored: Staging<u8>,
    /// The place of each file in that, which is empty if it could not be read.
    files: Vec<Range<usize>>,
    /// The text of all files.
    pub texts: DeviceBuffer<u8>,
}

impl FileInflater {
    /// An inflater for batches of up to `batch_bytes`.
    pub fn new(gpu: &Gpu, stream: &Stream, batch_bytes: usize) -> Result<Self> {
        assert!(batch_bytes <= MAX_STORED_BYTES);
        Ok(Self {
            inflater: Inflater::new(gpu, stream)?,
            stored: Memory::Pinned(gpu).allocate(batch_bytes)?,
            files: Vec::new(),
            texts: stream.allocate(0)?,
        })
    }

    /// Adds a file of `bytes`, which `read` puts in place if it can.
    pub fn add(&mut self, bytes: usize, read: impl FnOnce(&mut [u8]) -> bool) {
        let start = self.files.last().map_or(0, |file| file.end);
        let is_read = read(&mut self.stored[start..][..bytes]);
        self.files.push(start..if is_read { start + bytes } else { start });
    }

    /// For each file, its place in [`texts`](Self::texts) if it was inflated whole.
    pub fn inflate(&mut self, stream: &mut Stream) -> Result<Vec<Option<Range<usize>>>> {
        let files = std::mem::take(&mut self.files);
        let stored = &self.stored[..files.last().map_or(0, |file| file.end)];
        let measured = self.inflater.measure(stream, stored, None)?;
        let mut chain = Chain::new(EXPANSION * self.stored.len());
        let follow = |file: Range<usize>| {
            let (first_run, text_start) = (chain.runs.len(), chain.text_len());
            let mut place = Place { bit: 8 * file.start as u32, history: None };
            let stop = chain.follow(measured, &stored[..file.end], true, &mut place);
            let text = WINDOW + text_start..WINDOW + chain.text_len();
            (stop == Stop::EndOfFile && !file.is_empty())
                .then_some((first_run..chain.runs.len(), text))
        };
        let files = Vec::from_iter(files.into_iter().map(follow));

        stream.reserve(&mut self.texts, WINDOW + Inflater::room_for(chain.text_len()))?;
        let checks = self.inflater.inflate(stream, &chain.runs, &mut self.texts, WINDOW)?;
        let if_sound =
            |(runs, text)| chain.check(runs, checks, Checksum::default()).and(Some(text));
        Ok(files.into_iter().map(|file| file.and_then(if_sound)).collect())
    }
}
