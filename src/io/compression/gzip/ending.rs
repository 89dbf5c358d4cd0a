//! Whether BGZF that lacks its end marker is whole.
//!
//! Illumina's bcl2fastq 2 never writes the marker, so FASTQ may lack it. In any other format, and in
//! FASTQ whose writer is known to write one, its absence shows a cut between two blocks.

use std::io::Read;

use flate2::bufread::GzDecoder;

/// The time stamp of the blocks that we write, where other programs write 0.
pub const OWN_TIME_STAMP: u32 = 1;
/// The text in a full block of ours or htslib's, so that it fits in 64 KiB even if it is stored.
pub const FULL_BLOCK_BYTES: usize = 0xff00;

/// What the first block of a file says about its end.
#[derive(Clone, Copy, Default)]
pub struct Ending {
    is_fastq: bool,
    first_block_is_full: bool,
}

impl Ending {
    /// Enough of the text to tell FASTQ from SAM.
    pub const HEAD_BYTES: usize = 4;

    /// From the start of the text, and the length of the first block's.
    pub fn new(head: &[u8], first_text_len: usize) -> Self {
        let is_sam = matches!(head, [b'@', b'A'..=b'Z', b'A'..=b'Z', b'\t', ..]);
        Self {
            is_fastq: head.starts_with(b"@") && !is_sam,
            first_block_is_full: first_text_len == FULL_BLOCK_BYTES,
        }
    }

    /// From the start of the file. Whoever reads on from there finds any fault in it.
    pub fn of(stored: &[u8]) -> Self {
        let mut text = Vec::new();
        drop(GzDecoder::new(stored).take(FULL_BLOCK_BYTES as u64 + 1).read_to_end(&mut text));
        Self::new(&text, text.len())
    }

    /// Whether the file may end with a block of this time stamp and this much text.
    pub fn allows(self, time_stamp: u32, text_len: usize) -> bool {
        let stops_at_full_block = self.first_block_is_full && text_len == FULL_BLOCK_BYTES;
        text_len == 0 || self.is_fastq && time_stamp != OWN_TIME_STAMP && !stops_at_full_block
    }
}
