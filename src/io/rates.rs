//! Times inflating and deflating on a GPU, for `benches/kernels.rs`.

use std::io::Cursor;
use std::mem;

use anyhow::{Result, ensure};

use super::compression::cuda::{Rounds, Size};
use super::output::bgzf::{CHUNK_BYTES, Content, CudaDeflater};
use crate::engine::gpu::Gpu;

/// The bytes of text a second that the kernels inflate of gzipped reads, and that they deflate.
pub fn of_gzip(gpu: &Gpu, stored: Vec<u8>) -> Result<[f64; 2]> {
    let mut rounds = Rounds::new(gpu, Size::LARGE)?.reading(Box::new(Cursor::new(stored)));
    let (mut deflater, mut bytes, mut seconds) = (CudaDeflater::new(gpu)?, [0; 2], [0.0; 2]);
    let mut last = gpu.usage().kernel_seconds;
    let mut lap = || {
        let now = gpu.usage().kernel_seconds;
        now - mem::replace(&mut last, now)
    };
    while let Some(mut text) = rounds.next_text()? {
        (bytes[0], seconds[0]) = (bytes[0] + text.len(), seconds[0] + lap());
        let chunks = text.take(text.len() / CHUNK_BYTES * CHUNK_BYTES);
        if !chunks.is_empty() {
            deflater.deflate(&chunks, Content::of(b"@"))?;
            (bytes[1], seconds[1]) = (bytes[1] + chunks.len(), seconds[1] + lap());
        }
    }
    ensure!(rounds.into_rest()?.is_none(), "the device has left some of it to the host");
    Ok([0, 1].map(|step| bytes[step] as f64 / seconds[step]))
}
