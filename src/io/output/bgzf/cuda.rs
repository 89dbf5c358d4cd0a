//! Deflating whole chunks on the GPU, with `kernels/io/deflate.cu`. The bytes are those of the host.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::CudaFunction;

use super::blocks::{CHUNK_BLOCKS, CHUNK_BYTES, Content, FRAME_BYTES};
use super::huffman::Bits;
use super::quick::{Code, Counts, SYMBOLS};
use crate::engine::gpu::{
    DeviceBuffer, DeviceText, Gpu, Mirror, Stream, Sums, assert_size, kernels, launch,
};

// As in the kernels.
const SLOT_WORDS: usize = (64 << 10) / 4;
const HEAD_PARTS: usize = 384;

/// `ChunkCode` in the kernels: the word of each symbol, and then the bits with which a member starts.
type ChunkCode = [u32; SYMBOLS + HEAD_PARTS];
assert_size!(ChunkCode, 2800);

pub struct CudaDeflater {
    stream: Stream,
    kernels: [CudaFunction; 3],
    counts: Mirror<u32>,
    codes: DeviceBuffer<u32>,
    slots: DeviceBuffer<u32>,
    sizes: Sums,
}

/// The members of some chunks, end to end.
pub struct Deflated {
    pub members: Arc<DeviceBuffer<u8>>,
    /// The place of each chunk among them, and the length of its longest deflate stream.
    pub chunks: Vec<(Range<usize>, usize)>,
}

impl CudaDeflater {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (stream, names) =
            (Stream::new(gpu)?, ["count_symbols", "deflate_blocks", "join_blocks"]);
        Ok(Self {
            kernels: gpu.load_functions(kernels!("deflate"), names)?,
            counts: stream.mirror()?,
            codes: stream.allocate(0)?,
            slots: stream.allocate(0)?,
            sizes: Sums::new(gpu, &stream)?,
            stream,
        })
    }

    pub fn stream(&mut self) -> &mut Stream {
        &mut self.stream
    }

    /// Gives every block of `text`, which is one or more whole chunks, to the quick deflater. A chunk
    /// with a member of over 64 KiB is of no use.
    pub fn deflate(&mut self, text: &DeviceText, content: Content) -> Result<Deflated> {
        assert!(!text.is_empty() && text.len().is_multiple_of(CHUNK_BYTES));
        let (chunks, start, layout) =
            (text.len() / CHUNK_BYTES, text.address(), content.layout as u32);
        let Self { stream, kernels: [count, deflate, join], counts, codes, slots, sizes } = self;
        stream.reserve(&mut counts.device, chunks * SYMBOLS)?;
        let shape = Stream::shape_for_warps(chunks);
        // SAFETY: the arguments are the kernel's, the text has its padding, and each chunk its counts.
        unsafe { launch!(stream, count, shape, &start, &layout, &mut counts.device) }?;
        stream.fetch(counts, chunks * SYMBOLS)?;
        stream.wait()?;
        let fitted = counts.host().as_chunks().0.iter().flat_map(|own| chunk_code(own, content));
        stream.upload(&Vec::from_iter(fitted), codes)?;

        let blocks = chunks * CHUNK_BLOCKS;
        stream.reserve(slots, blocks * SLOT_WORDS)?;
        let (shape, numbers) = (Stream::shape_for_warps(blocks), sizes.start(stream, blocks)?);
        // SAFETY: as above, and each block has a size, and a slot that it writes no further than.
        unsafe { launch!(stream, deflate, shape, &start, &layout, &*codes, &mut *slots, numbers) }?;
        let len = sizes.add_up(stream)?;
        let mut places = vec![0; blocks + 1];
        stream.download(sizes.places(), 0, &mut places)?;

        let (mut members, shape) = (stream.allocate(len)?, Stream::shape((blocks, 1), 256, 0));
        // SAFETY: the arguments are the kernel's, and there is room for the sum of the sizes.
        unsafe { launch!(stream, join, shape, &*slots, sizes.places(), &mut members) }?;
        stream.wait()?;
        let chunk = |places: &[u32]| {
            let longest = places.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
            (places[0] as usize..places[CHUNK_BLOCKS] as usize, longest as usize - FRAME_BYTES)
        };
        let chunks = places.windows(CHUNK_BLOCKS + 1).step_by(CHUNK_BLOCKS).map(chunk).collect();
        Ok(Deflated { members: Arc::new(members), chunks })
    }
}

fn chunk_code(counts: &Counts, content: Content) -> ChunkCode {
    let Code { words, header } = Code::fitted_to(counts);
    // The member's size, which the kernel fills in, comes last.
    let member_header = content.header().into_iter().chain([0; 2]);
    let bytes = member_header.map(|byte| Bits { value: byte.into(), count: 8 });
    let head = bytes.chain(header.into_iter().filter(|bits| bits.count > 0));
    let mut all = words.into_iter().take(SYMBOLS).chain(head);
    let code = std::array::from_fn(|_| all.next().map_or(0, |bits| bits.count << 16 | bits.value));
    assert!(all.next().is_none(), "a header has at most a part for each symbol, and 42 more");
    code
}
