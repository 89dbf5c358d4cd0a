//! A chunk of text as BGZF blocks, each deflated by libdeflate or, where that loses little, quickly.

use libdeflater::{CompressionLvl, Compressor};

use super::matches::Layout;
use super::quick::{QuickDeflater, Target};
use crate::engine::simd::Simd;
use crate::io::compression::gzip::ending::{FULL_BLOCK_BYTES, OWN_TIME_STAMP};
use crate::io::records::alignment::BAM_MAGIC;

pub const TEXT_BYTES: usize = FULL_BLOCK_BYTES;
/// A block of no text.
pub const END_MARKER: [u8; 28] =
    *b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
/// What every block starts with: all of its header but its size.
const HEADER_BYTES: usize = 16;
/// That, the size, the checksum and the length of the text.
const FRAME_BYTES: usize = HEADER_BYTES + 2 + 4 + 4;
const MAX_DEFLATED_BYTES: usize = (64 << 10) - FRAME_BYTES;

/// What the start of a text says of all its blocks.
#[derive(Clone, Copy)]
pub struct Content {
    /// Whether it is FASTQ, whose blocks need our stamp for a cut between them to show.
    is_stamped: bool,
    layout: Layout,
}

impl Content {
    pub fn of(start: &[u8]) -> Self {
        let layout = if start.starts_with(BAM_MAGIC) { Layout::Bam } else { Layout::Lines };
        Self { is_stamped: start.starts_with(b"@"), layout }
    }
}

/// Replaces the contents of `packed`.
pub fn compress(text: &[u8], content: Content, packed: &mut Vec<u8>) {
    packed.clear();
    let mut header = *END_MARKER.first_chunk::<HEADER_BYTES>().expect("it is a block");
    if content.is_stamped {
        header[4..8].copy_from_slice(&OWN_TIME_STAMP.to_le_bytes());
    }
    // The default level takes five times as long on FASTQ, to save a twentieth of the bytes.
    let mut library = Compressor::new(CompressionLvl::new(1).expect("it is a level"));
    let mut deflate = |block: &[u8], target: &mut Target| {
        library.deflate_compress(block, &mut target[..MAX_DEFLATED_BYTES]).expect("a block fits")
    };
    let (mut blocks, target) = (text.chunks(TEXT_BYTES), &mut *Box::new([0; _]));
    let Some(first) = blocks.next() else { return };
    let usual = deflate(first, target);
    frame(&header, first, &target[..usual], packed);

    // The first block is the trial, and a later one that does much worse is unlike it.
    let mut quick = QuickDeflater::fitted_to(first, content.layout, Simd::best());
    // BAM is allowed more, since it is nearly always sorted, and so written anew.
    let slack = usual / if content.layout == Layout::Bam { 6 } else { 8 };
    let is_suited = quick.deflate(first, target) <= usual + slack;
    let most = (usual + usual / 2).min(MAX_DEFLATED_BYTES);
    for block in blocks {
        let len = is_suited.then(|| quick.deflate(block, target)).filter(|&len| len <= most);
        let len = len.unwrap_or_else(|| deflate(block, target));
        frame(&header, block, &target[..len], packed);
    }
}

fn frame(header: &[u8], text: &[u8], deflated: &[u8], packed: &mut Vec<u8>) {
    packed.extend(header);
    packed.extend(((deflated.len() + FRAME_BYTES - 1) as u16).to_le_bytes());
    packed.extend(deflated);
    packed.extend(crc32fast::hash(text).to_le_bytes());
    packed.extend((text.len() as u32).to_le_bytes());
}
