//! Sifting out the hashes that collectors want, with `kernels/genomes/count.cu`.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::sequence::{DeviceSequence, THREADS, tiles_of};
use crate::engine::gpu::{
    DeviceBuffer, Gpu, Memory, Mirror, Staging, Stream, assert_size, kernels, lend,
};
use crate::engine::threads;
use crate::genomes::sketch::batch::CollectedPiece;
use crate::genomes::sketch::collect::{Band, RUN_HASHES};

/// The hashes that come back at a time.
const STAGED_HASHES: usize = 1 << 20;

/// `Tile` in the kernel: its words, its piece and that one's first word, and the band.
type Tile = [u32; 6];
assert_size!(Tile, 24);

/// The kernel, which the first stream to need it loads, since most runs never do.
#[derive(Clone)]
pub struct LazyKernel {
    gpu: Gpu,
    function: Arc<Mutex<Option<CudaFunction>>>,
}

/// One stream's buffers.
pub struct Sifter {
    kernel: CudaFunction,
    tiles: DeviceBuffer<Tile>,
    lengths: Mirror<u32>,
    hashes: DeviceBuffer<u64>,
    staged: Staging<u64>,
}

impl LazyKernel {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), function: Arc::default() }
    }

    pub fn sifter(&self, stream: &Stream) -> Result<Sifter> {
        let kernel = match &mut *self.function.lock() {
            Some(kernel) => kernel.clone(),
            none => {
                none.insert(self.gpu.load_function(kernels!("count"), "collect_hashes")?).clone()
            }
        };
        Ok(Sifter {
            kernel,
            tiles: stream.allocate(0)?,
            lengths: stream.mirror()?,
            hashes: stream.allocate(0)?,
            staged: Memory::Pinned(&self.gpu).allocate(STAGED_HASHES)?,
        })
    }
}

impl Sifter {
    /// Gives each piece's collector its hashes. The first pass is the largest, so nothing is
    /// allocated once a collector has been given any.
    pub fn collect(
        &mut self,
        stream: &mut Stream,
        sequence: &DeviceSequence,
        pieces: &[CollectedPiece],
    ) -> Result<()> {
        let end_word = pieces.last().map_or(0, |piece| piece.words.end);
        stream.reserve(&mut self.hashes, 32 * end_word)?;
        let mut passes = Vec::from_iter(pieces.iter().map(|piece| (piece, piece.first_band())));
        while !passes.is_empty() {
            self.sift(stream, sequence, &passes)?;
            self.hand_over(stream, &passes)?;
            passes.retain_mut(|(piece, band)| {
                band.next(&*piece.collector).map(|next| *band = next).is_some()
            });
        }
        Ok(())
    }

    fn sift(
        &mut self,
        stream: &mut Stream,
        sequence: &DeviceSequence,
        passes: &[(&CollectedPiece, Band)],
    ) -> Result<()> {
        let mut tiles = Vec::new();
        for (index, (piece, band)) in (0..).zip(passes) {
            let start = piece.words.start as u32;
            let tile =
                |[first, end]: [u32; 2]| [first, end, index, start, band.lowest, band.highest];
            tiles.extend(tiles_of(&piece.words).map(tile));
        }
        stream.upload(&tiles, &mut self.tiles)?;
        stream.zero(&mut self.lengths.device, passes.len())?;

        let DeviceSequence { codes, breaks, settings, blacklist } = sequence;
        let (k, buckets) = (u32::from(settings.k), settings.buckets as u32);
        let mut launch = stream.kernel(&self.kernel)?;
        launch.arg(codes).arg(breaks).arg(&self.tiles);
        launch.arg(&settings.seed).arg(&k).arg(&buckets).arg(blacklist);
        launch.arg(&mut self.lengths.device).arg(&mut self.hashes);
        // SAFETY: the arguments are the kernel's. Tiles lie within the uploaded words, of which
        // there is one to spare, and `hashes` has a place for each window of those.
        unsafe { launch.launch(Stream::shape((tiles.len(), 1), THREADS, 0)) }?;

        stream.fetch(&mut self.lengths, passes.len())?;
        stream.wait()
    }

    fn hand_over(&mut self, stream: &mut Stream, passes: &[(&CollectedPiece, Band)]) -> Result<()> {
        let mut runs = Vec::new();
        for (&(piece, _), &length) in passes.iter().zip(self.lengths.host()) {
            let (start, length) = (32 * piece.words.start, length as usize);
            let run = |done: usize| (piece, start + done, RUN_HASHES.min(length - done));
            runs.extend((0..length).step_by(RUN_HASHES).map(run));
        }
        for runs in runs.chunks(STAGED_HASHES / RUN_HASHES) {
            let slots = runs.iter().zip(self.staged.chunks_mut(RUN_HASHES));
            lend(|loan| {
                for (&(_, first, length), slot) in slots {
                    stream.download_lent(loan, &self.hashes, first, &mut slot[..length])?;
                }
                stream.wait()
            })?;
            // The workers wait while the GPU is behind, so their cores are free.
            let slots = runs.par_iter().zip(self.staged.par_chunks(RUN_HASHES));
            threads::install(|| {
                slots.for_each(|(&(piece, _, length), slot)| piece.collector.add(&slot[..length]))
            });
        }
        Ok(())
    }
}
