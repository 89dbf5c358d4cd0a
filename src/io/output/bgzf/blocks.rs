//! A chunk of text as BGZF blocks, each deflated by libdeflate or, where that loses little, quickly.

use libdeflater::{CompressionLvl, Compressor};

use super::matches::Layout;
use super::quick::{QuickDeflater, Target};
use crate::engine::simd::Simd;
use crate::io::compression::gzip::ending::{FULL_BLOCK_BYTES, OWN_TIME_STAMP};
use crate::io::records::alignment::BAM_MAGIC;

pub const TEXT_BYTES: usize = FULL_BLOCK_BYTES;
pub const CHUNK_BLOCKS: usize = 32;
/// Enough blocks that fitting a code to them costs little beside using it.
pub const CHUNK_BYTES: usize = CHUNK_BLOCKS * TEXT_BYTES;
/// A block of no text.
pub const END_MARKER: [u8; 28] =
    *b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
/// What every block starts with: all of its header but its size.
const HEADER_BYTES: usize = 16;
/// That, the size, the checksum and the length of the text.
pub const FRAME_BYTES: usize = HEADER_BYTES + 2 + 4 + 4;
const MAX_DEFLATED_BYTES: usize = (64 << 10) - FRAME_BYTES;
/// Trials are made of the first chunks more often, since a header may be unlike the rest.
const CHUNKS_PER_TRIAL: usize = 16;

/// What the start of a text says of all its blocks.
#[derive(Clone, Copy)]
pub struct Content {
    /// Whether it is FASTQ, whose blocks need our stamp for a cut between them to show.
    is_stamped: bool,
    pub layout: Layout,
}

impl Content {
    pub fn of(start: &[u8]) -> Self {
        let layout = if start.starts_with(BAM_MAGIC) { Layout::Bam } else { Layout::Lines };
        Self { is_stamped: start.starts_with(b"@"), layout }
    }

    pub fn header(self) -> [u8; HEADER_BYTES] {
        let mut header = *END_MARKER.first_chunk().expect("it is a block");
        if self.is_stamped {
            header[4..8].copy_from_slice(&OWN_TIME_STAMP.to_le_bytes());
        }
        header
    }
}

/// How the blocks of a chunk are deflated.
#[derive(Clone, Copy)]
pub struct Method {
    pub content: Content,
    /// The longest stream that is taken from the quick deflater, if that is tried.
    max_quick_bytes: Option<usize>,
}

impl Method {
    /// Deflates a chunk's first block both ways, if there are more.
    fn by_trial(chunk: &[u8], content: Content) -> Self {
        let max_quick_bytes = chunk.get(..=TEXT_BYTES).and_then(|start| {
            let (block, target) = (&start[..TEXT_BYTES], &mut *Box::new([0; _]));
            let usual = by_library()(block, target);
            let mut quick = QuickDeflater::fitted_to(block, content.layout, Simd::best());
            // BAM is allowed more, since it is nearly always sorted, and so written anew.
            let slack = usual / if content.layout == Layout::Bam { 6 } else { 8 };
            // A later block that does much worse is unlike this one.
            let most = (usual + usual / 2).min(MAX_DEFLATED_BYTES);
            (quick.deflate(block, target) <= usual + slack).then_some(most)
        });
        Self { content, max_quick_bytes }
    }

    pub fn is_quick(&self) -> bool {
        self.max_quick_bytes.is_some()
    }

    /// Whether a block keeps the quick deflater's stream, of so many bytes.
    pub fn accepts(&self, bytes: usize) -> bool {
        self.max_quick_bytes.is_some_and(|most| bytes <= most)
    }
}

/// Chooses the method of each chunk in turn.
#[derive(Default)]
pub struct Trials {
    chunks: usize,
    last: Option<Method>,
}

impl Trials {
    /// How much of the next chunk [`next`](Self::next) looks at.
    pub fn wanted_bytes(&self) -> usize {
        let is_due = self.chunks.is_power_of_two() || self.chunks.is_multiple_of(CHUNKS_PER_TRIAL);
        if is_due { TEXT_BYTES + 1 } else { 0 }
    }

    pub fn next(&mut self, chunk: &[u8]) -> Method {
        let content = self.last.map_or_else(|| Content::of(chunk), |method| method.content);
        let method = self.last.filter(|_| self.wanted_bytes() == 0);
        self.chunks += 1;
        *self.last.insert(method.unwrap_or_else(|| Method::by_trial(chunk, content)))
    }
}

/// Replaces the contents of `packed`.
pub fn compress(text: &[u8], method: Method, packed: &mut Vec<u8>) {
    packed.clear();
    let (header, target) = (method.content.header(), &mut *Box::new([0; _]));
    let (first, mut deflate) = (&text[..text.len().min(TEXT_BYTES)], by_library());
    let fit = || QuickDeflater::fitted_to(first, method.content.layout, Simd::best());
    let mut quick = method.is_quick().then(fit);
    for block in text.chunks(TEXT_BYTES) {
        let len = quick.as_mut().map(|quick| quick.deflate(block, target));
        let len = len.filter(|&len| method.accepts(len)).unwrap_or_else(|| deflate(block, target));
        frame(&header, block, &target[..len], packed);
    }
}

fn by_library() -> impl FnMut(&[u8], &mut Target) -> usize {
    // The default level takes five times as long on FASTQ, to save a twentieth of the bytes.
    let mut library = Compressor::new(CompressionLvl::new(1).expect("it is a level"));
    move |block, target| {
        library.deflate_compress(block, &mut target[..MAX_DEFLATED_BYTES]).expect("a block fits")
    }
}

fn frame(header: &[u8], text: &[u8], deflated: &[u8], packed: &mut Vec<u8>) {
    packed.extend(header);
    packed.extend(((deflated.len() + FRAME_BYTES - 1) as u16).to_le_bytes());
    packed.extend(deflated);
    packed.extend(crc32fast::hash(text).to_le_bytes());
    packed.extend((text.len() as u32).to_le_bytes());
}
