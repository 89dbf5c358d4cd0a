//! Sketching on the GPU, with `kernels/genomes/sketch.cu`.
//!
//! A block sees too little of a genome to learn a useful floor, so the floor is guessed from the
//! piece's length. If every register then reaches it, the guess lost nothing. A piece that falls
//! short, because it repeats itself, is run again with the floor that it has really reached.

mod collect;
mod gzip;
mod sequence;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaFunction, DeviceRepr, PushKernelArg};

use super::{Batch, Settings, lowest_of_wide};
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, assert_size, kernels, lend};
use crate::reads::blacklist::DeviceBlacklist;
use collect::{LazyKernel, Sifter};
use sequence::{DeviceSequence, THREADS, tiles_of};

pub(super) use gzip::GzipSketcher;

/// More registers than this do not fit in shared memory, and are updated in place.
const MAX_SHARED_BUCKETS: usize = 8192;

/// `Tile` in the kernel: the first word, the end word, the row and the limit.
type Tile = [u32; 4];

/// `Settings` in the kernel.
#[repr(C)]
struct KernelSettings {
    seed: u64,
    k: u32,
    exponent: u32,
    buckets: u32,
    has_shared_registers: u32,
}

// SAFETY: plain integers, in the kernel's order.
unsafe impl DeviceRepr for KernelSettings {}
assert_size!(Tile, 16);
assert_size!(KernelSettings, 24);

/// Sketches batches on one stream.
pub struct CudaSketcher {
    stream: Stream,
    kernel: CudaFunction,
    sequence: DeviceSequence,
    /// Keeps alive what the sequence's `blacklist` points to.
    _tables: Option<Arc<DeviceBlacklist>>,
    tiles: DeviceBuffer<Tile>,
    /// Wide scores.
    rows: Mirror<u32>,
    sifter_kernel: LazyKernel,
    sifter: Option<Sifter>,
}

impl CudaSketcher {
    /// Makes a sketcher for each of `streams` streams. `blacklist` has to be the list of
    /// `settings`, arranged for the same k, seed and buckets.
    pub fn for_streams(
        gpu: &Gpu,
        settings: &Settings,
        blacklist: Option<Arc<DeviceBlacklist>>,
        streams: usize,
    ) -> Result<Vec<Self>> {
        ensure!(
            blacklist.is_some() == settings.filter.list().is_some(),
            "the blacklist is not that of the settings"
        );
        let view =
            blacklist.as_ref().map(|tables| tables.view(settings.lookup_shape())).transpose()?;
        let kernel = gpu.load_function(kernels!("sketch"), "sketch_tiles")?;
        let sifter_kernel = LazyKernel::new(gpu);
        let new = |_| {
            let stream = Stream::new(gpu)?;
            Ok(Self {
                kernel: kernel.clone(),
                sequence: DeviceSequence {
                    codes: stream.allocate(0)?,
                    breaks: stream.allocate(0)?,
                    settings: settings.clone(),
                    blacklist: view.unwrap_or_default(),
                },
                _tables: blacklist.clone(),
                tiles: stream.allocate(0)?,
                rows: stream.mirror()?,
                sifter_kernel: sifter_kernel.clone(),
                sifter: None,
                stream,
            })
        };
        (0..streams).map(new).collect()
    }

    /// Fills the rows of `batch`, and waits for them.
    pub fn sketch(&mut self, batch: &mut Batch) -> Result<()> {
        batch.zero_rows();
        if !batch.pieces.is_empty() || !batch.collected.is_empty() {
            self.compute(batch)?;
        }
        batch.narrow_rows();
        Ok(())
    }

    fn compute(&mut self, batch: &mut Batch) -> Result<()> {
        let (codes, breaks) = batch.sequence.words();
        lend(|loan| {
            self.stream.upload_lent(loan, codes, &mut self.sequence.codes)?;
            self.stream.upload_lent(loan, breaks, &mut self.sequence.breaks)?;
            self.fill_rows(&batch.pieces, &mut batch.wide_rows)?;
            if !batch.collected.is_empty() {
                let sifter = match &mut self.sifter {
                    Some(sifter) => sifter,
                    none => none.insert(self.sifter_kernel.sifter(&self.stream)?),
                };
                sifter.collect(&mut self.stream, &self.sequence, &batch.collected)?;
            }
            Ok(())
        })
    }

    /// Sketches pieces of the sequence that is on the device.
    fn fill_rows(&mut self, pieces: &[Range<usize>], rows: &mut [u32]) -> Result<()> {
        if pieces.is_empty() {
            return Ok(());
        }
        let (scoring, buckets) = (self.sequence.settings.scoring(), self.sequence.settings.buckets);
        assert_eq!(rows.len(), pieces.len() * buckets);
        self.stream.zero(&mut self.rows.device, rows.len())?;

        let guess = |words: &Range<usize>| scoring.likely_floor(32 * words.len(), buckets);
        let guesses: Vec<_> = pieces.iter().map(guess).enumerate().collect();
        self.run(pieces, rows, &guesses)?;

        let reached = rows.chunks(buckets).map(lowest_of_wide);
        let short = guesses.iter().zip(reached).filter(|&(&(_, guess), floor)| floor < guess);
        let floors: Vec<_> = short.map(|(&(row, _), floor)| (row, floor)).collect();
        if floors.is_empty() { Ok(()) } else { self.run(pieces, rows, &floors) }
    }

    /// Raises each of the given rows by the k-mers that can reach the floor given with it.
    fn run(
        &mut self,
        pieces: &[Range<usize>],
        rows: &mut [u32],
        floors: &[(usize, u16)],
    ) -> Result<()> {
        let DeviceSequence { codes, breaks, settings, blacklist } = &self.sequence;
        let Settings { k, buckets, exponent, seed, .. } = *settings;
        let mut tiles = Vec::new();
        for &(row, floor) in floors {
            let limit = (settings.scoring().hash_limit_to_reach(floor) >> 32) as u32;
            let tile = |[first, end]: [u32; 2]| [first, end, row as u32, limit];
            tiles.extend(tiles_of(&pieces[row]).map(tile));
        }
        self.stream.upload(&tiles, &mut self.tiles)?;

        let shared_buckets = if buckets <= MAX_SHARED_BUCKETS { buckets } else { 0 };
        let settings = KernelSettings {
            seed,
            k: k.into(),
            exponent: exponent.into(),
            buckets: buckets as u32,
            has_shared_registers: (shared_buckets > 0).into(),
        };
        let shape = Stream::shape((tiles.len(), 1), THREADS, shared_buckets * size_of::<u32>());
        let mut launch = self.stream.kernel(&self.kernel)?;
        launch.arg(codes).arg(breaks).arg(&self.tiles);
        launch.arg(&settings).arg(blacklist).arg(&mut self.rows.device);
        // SAFETY: the arguments are the kernel's. Tiles lie within the uploaded words, of which
        // there is one to spare, and name rows that were zeroed.
        unsafe { launch.launch(shape) }?;

        self.stream.fetch(&mut self.rows, rows.len())?;
        self.stream.wait()?;
        rows.copy_from_slice(self.rows.host());
        Ok(())
    }
}
