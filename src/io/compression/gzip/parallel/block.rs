//! One block of BGZF.

use sirocco::inflate::Decoder;

use crate::io::compression::gzip::{Header, Trailer};

/// The limit on a block, both stored and inflated.
pub const MAX_BYTES: usize = 64 << 10;

pub struct Block<'a> {
    pub stored: &'a [u8],
    pub time_stamp: u32,
    pub text_len: usize,
}

impl<'a> Block<'a> {
    /// Returns nothing unless `bytes` start with a whole block.
    pub fn starting(bytes: &'a [u8]) -> Option<Self> {
        let Header { time_stamp, block_bytes, .. } = Header::of(bytes)?;
        let stored = bytes.get(..block_bytes?)?;
        let text_len = Trailer::new(*stored.last_chunk()?).text_len as usize;
        (text_len <= MAX_BYTES).then_some(Self { stored, time_stamp, text_len })
    }

    /// Appends its text, or returns nothing if it is corrupt.
    pub fn inflate(&self, decoder: &mut Decoder, text: &mut Vec<u8>) -> Option<()> {
        let start = text.len();
        text.resize(start + self.text_len, 0);
        decoder.reset();
        let progress = decoder.decompress(self.stored, &mut text[start..], true).ok()?;
        (progress.done && progress.consumed == self.stored.len()).then_some(())
    }
}
