//! Alignment on the GPU, with `kernels/mapping/align.cu`.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytemuck::{cast_slice, cast_slice_mut};
use cudarc::driver::{CudaFunction, PushKernelArg};
use indicatif::HumanBytes;

use super::deque::{Deque, Hit};
use super::index::{Block, MAX_SAMPLING_SHIFT, Numbers, Shape};
use super::pass::Pass;
use super::placement::{Gap, Trace};
use super::results::Tracing;
use super::scoring::{BAND, head_start};
use super::search::{Locus, Search};
use super::steps::{self, Steps};
use super::strand::Read;
use super::window::Window;
use super::{Batch, Contigs, Index, Settings};
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, address, assert_size, kernels, lend};

/// A round has room for this many rows for each read of the batch. As the queue shrinks, the reads
/// that are left share them.
const ROWS_PER_READ: usize = 8;
/// A stream's room for the bands that are being traced back.
const TRACE_BYTES: usize = 48 << 20;
/// What a stream needs for a large batch.
const STREAM_BYTES: usize = 256 << 20;
/// Small blocks spread a short queue over all multiprocessors.
const BLOCK_THREADS: usize = 64;
const WARP: usize = 32;
/// `Candidate` in the kernels.
type Candidate = [u64; 4];
/// `Fm` in the kernels: the addresses of four sections, and their shape.
type FmView = [u64; 9];
/// `Work` in the kernels: the addresses of a batch's buffers, and an alignment's head start.
type WorkView = [u64; 13];

assert_size!(FmView, 72);
assert_size!(WorkView, 104);
assert_size!(Block, 64);
assert_size!(Locus, 16);
assert_size!(Trace, 16);
assert_size!(Read, 16);
assert_size!(Pass, 28);
assert_size!(Hit, 32);
assert_size!(Deque, 16);
assert_size!(Search, 128);
assert_size!(Candidate, 32);
assert_size!(Window, 56);
assert_size!(Tracing, 40);

/// An index on the device, and the kernels.
struct DeviceIndex {
    fm: FmView,
    _sections: [DeviceBuffer<u64>; 4],
    contigs: Contigs,
    passes: [Pass; 4],
    seed: CudaFunction,
    select: CudaFunction,
    locate: CudaFunction,
    sift: CudaFunction,
    score: CudaFunction,
    reduce: CudaFunction,
    scan: CudaFunction,
    score_windows: CudaFunction,
    trace_gapless: CudaFunction,
    trace: CudaFunction,
}

impl DeviceIndex {
    /// Leaves out as much of the suffix array as it takes to fit into `room` bytes.
    fn upload(gpu: &Gpu, index: &Index, room: usize) -> Result<Self> {
        let (module, fm) = (gpu.load(kernels!("align"))?, index.fm());
        let fixed =
            size_of_val(fm.genome) + size_of_val(fm.blocks) + size_of_val(fm.prefixes.words);
        let stored = fm.shape.sampling_shift;
        let shapes = (stored..=MAX_SAMPLING_SHIFT)
            .map(|sampling_shift| Shape { sampling_shift, ..fm.shape });
        let bytes = |shape: Shape| fixed + shape.sample_words() * size_of::<u64>();
        let shape = shapes.clone().find(|&shape| bytes(shape) <= room).with_context(|| {
            format!(
                "the index does not fit on {}: it needs {}, beside {} for each stream's batches",
                gpu.name(),
                HumanBytes(shapes.map(bytes).min().unwrap_or(fixed) as u64),
                HumanBytes(STREAM_BYTES as u64)
            )
        })?;
        let thinned = (shape != fm.shape).then(|| {
            let kept = |sample| fm.samples.get(sample << (shape.sampling_shift - stored));
            Numbers::pack(shape.samples(), shape.bits(), kept)
        });

        let mut stream = Stream::new(gpu)?;
        let sections = [
            stream.upload_new(fm.genome)?,
            stream.upload_new(cast_slice(fm.blocks))?,
            stream.upload_new(fm.prefixes.words)?,
            stream.upload_new(thinned.as_deref().unwrap_or(fm.samples.words))?,
        ];
        let [genome, blocks, prefixes, samples] = sections.each_ref().map(address);
        let fm = [
            genome,
            blocks,
            prefixes,
            samples,
            shape.whole_row,
            shape.bits() as u64,
            shape.prefix_bases.into(),
            shape.sampling_shift.into(),
            shape.rows,
        ];
        Ok(Self {
            fm,
            _sections: sections,
            contigs: index.contigs().clone(),
            passes: Pass::all(shape.rows),
            seed: module.load_function("seed")?,
            select: module.load_function("select_rows")?,
            locate: module.load_function("locate")?,
            sift: module.load_function("sift")?,
            score: module.load_function("score")?,
            reduce: module.load_function("reduce")?,
            scan: module.load_function("scan")?,
            score_windows: module.load_function("score_windows")?,
            trace_gapless: module.load_function("trace_gapless")?,
            trace: module.load_function("trace")?,
        })
    }
}

/// Aligns batches on one stream.
pub struct CudaAligner {
    index: Arc<DeviceIndex>,
    settings: Settings,
    stream: Stream,
    reads: DeviceBuffer<u8>,
    words: DeviceBuffer<u64>,
    searches: Mirror<u64>,
    active: DeviceBuffer<u32>,
    hits: DeviceBuffer<u8>,
    candidates: DeviceBuffer<Candidate>,
    taken: DeviceBuffer<u32>,
    twins: DeviceBuffer<u8>,
    banded: DeviceBuffer<u32>,
    banded_len: DeviceBuffer<u32>,
    /// This round's, and the next's.
    queues: [DeviceBuffer<u32>; 2],
    next_len: Mirror<u32>,
    cells: DeviceBuffer<u16>,
    /// Windows, or tracings.
    requests: Mirror<u64>,
    gaps: Mirror<u16>,
}

/// Queues a kernel of the index for some threads.
macro_rules! launch {
    ($aligner:ident.$kernel:ident, $threads:expr, $($argument:expr),+) => {{
        let shape = Stream::shape((usize::div_ceil($threads, BLOCK_THREADS), 1), BLOCK_THREADS as u32, 0);
        // SAFETY: the arguments are the kernel's, `start` and each step have sized every buffer for the batch,
        // and every band of the index's text lies within its codes.
        unsafe { $aligner.stream.kernel(&$aligner.index.$kernel)?$(.arg($argument))+.launch(shape) }?;
    }};
}

impl CudaAligner {
    /// Uploads `index`, and makes an aligner for each of `streams` streams.
    pub fn for_streams(
        gpu: &Gpu,
        index: &Index,
        settings: Settings,
        streams: usize,
    ) -> Result<Vec<Self>> {
        let room = gpu.free_bytes()?.saturating_sub(streams * STREAM_BYTES);
        Self::within(gpu, index, settings, streams, room)
    }

    pub(super) fn within(
        gpu: &Gpu,
        index: &Index,
        settings: Settings,
        streams: usize,
        room: usize,
    ) -> Result<Vec<Self>> {
        let index = Arc::new(DeviceIndex::upload(gpu, index, room)?);
        let new = |_| {
            let stream = Stream::new(gpu)?;
            Ok(Self {
                index: Arc::clone(&index),
                settings,
                reads: stream.allocate(0)?,
                words: stream.allocate(0)?,
                searches: stream.mirror()?,
                active: stream.allocate(0)?,
                hits: stream.allocate(0)?,
                candidates: stream.allocate(0)?,
                taken: stream.allocate(0)?,
                twins: stream.allocate(0)?,
                banded: stream.allocate(0)?,
                banded_len: stream.allocate(1)?,
                queues: [stream.allocate(0)?, stream.allocate(0)?],
                next_len: stream.mirror()?,
                cells: stream.allocate(0)?,
                requests: stream.mirror()?,
                gaps: stream.mirror()?,
                stream,
            })
        };
        (0..streams).map(new).collect()
    }

    /// Places every read of `batch`.
    pub fn align(&mut self, batch: &mut Batch) -> Result<()> {
        let index = Arc::clone(&self.index);
        steps::align(self, &index.passes, &index.contigs, batch)
    }

    /// The candidates that a round has room for.
    fn room(&self, batch: &Batch) -> usize {
        batch.len() * self.settings.rows_per_round.map_or(ROWS_PER_READ, Into::into)
    }

    fn work(&self) -> WorkView {
        [
            address(&self.reads),
            address(&self.words),
            address(&self.searches.device),
            address(&self.hits),
            address(&self.candidates),
            address(&self.taken),
            address(&self.twins),
            address(&self.banded),
            address(&self.banded_len),
            address(&self.queues[0]),
            address(&self.queues[1]),
            address(&self.next_len.device),
            head_start(self.settings.end_to_end).into(),
        ]
    }

    /// For the first `reads` of those that are active.
    fn run_pass(&mut self, pass: &Pass, reads: usize, room: usize) -> Result<()> {
        let (fm, rules) = (self.index.fm, bytemuck::cast::<Pass, [u32; 7]>(*pass));
        let order = self.settings.selection as u32;
        self.stream.zero(&mut self.next_len.device, 1)?;
        let work = self.work();
        launch!(self.seed, 2 * reads, &fm, &work, &rules, &self.active, &(reads as u32));
        while let active @ 1.. = self.next_round()? {
            let share = (room / active).min(pass.max_draws as usize);
            let rows = self.settings.rows_per_round.map_or(share, Into::into);
            let (work, count, each) = (self.work(), active as u32, rows as u32);
            launch!(self.select, active, &work, &rules, &order, &count, &each);
            launch!(self.locate, active * rows, &fm, &work, &count, &each);
            launch!(self.sift, active * rows, &fm, &work, &count, &each);
            launch!(self.score, active * rows, &fm, &work, &each);
            launch!(self.reduce, active, &work, &rules, &count, &each);
        }
        Ok(())
    }

    /// Waits for the next queue, makes it the current one, and returns its length.
    fn next_round(&mut self) -> Result<usize> {
        self.stream.fetch(&mut self.next_len, 1)?;
        self.stream.wait()?;
        self.queues.swap(0, 1);
        Ok(self.next_len.host()[0] as usize)
    }
}

impl Steps for CudaAligner {
    fn start(&mut self, batch: &Batch) -> Result<()> {
        let (room, reads, stream) = (self.room(batch), batch.len(), &mut self.stream);
        stream.zero(&mut self.searches.device, reads * size_of::<Search>() / size_of::<u64>())?;
        stream.reserve(&mut self.hits, batch.slots() * size_of::<Hit>())?;
        stream.reserve(&mut self.candidates, room)?;
        stream.reserve(&mut self.taken, reads)?;
        stream.reserve(&mut self.twins, room)?;
        stream.reserve(&mut self.banded, room)?;
        self.queues.iter_mut().try_for_each(|queue| stream.reserve(queue, reads))?;
        lend(|loan| {
            stream.upload_lent(loan, cast_slice(&batch.reads), &mut self.reads)?;
            stream.upload_lent(loan, &batch.words, &mut self.words)?;
            stream.wait()
        })
    }

    fn search(&mut self, batch: &Batch, active: &[u32], passes: &[Pass]) -> Result<()> {
        self.stream.upload(active, &mut self.active)?;
        passes.iter().try_for_each(|pass| self.run_pass(pass, active.len(), self.room(batch)))?;
        self.stream
            .fetch(&mut self.searches, batch.len() * size_of::<Search>() / size_of::<u64>())?;
        self.stream.wait()
    }

    fn searches(&self) -> &[Search] {
        cast_slice(self.searches.host())
    }

    fn rescue(&mut self, _: &Batch, windows: &mut [Window]) -> Result<()> {
        let (fm, work, count) = (self.index.fm, self.work(), windows.len());
        let words: &mut [u64] = cast_slice_mut(windows);
        self.stream.upload(words, &mut self.requests.device)?;
        launch!(self.scan, WARP * count, &fm, &work, &mut self.requests.device, &(count as u32));
        launch!(
            self.score_windows,
            2 * count,
            &fm,
            &work,
            &mut self.requests.device,
            &(count as u32)
        );
        self.stream.fetch(&mut self.requests, words.len())?;
        self.stream.wait()?;
        words.copy_from_slice(self.requests.host());
        Ok(())
    }

    fn trace(&mut self, batch: &Batch, tracings: &mut [Tracing], gaps: &mut [Gap]) -> Result<()> {
        let (count, band) =
            (tracings.len(), BAND * batch.reads.iter().map(Read::len).fold(1, usize::max));
        let threads =
            (TRACE_BYTES / size_of::<u16>() / band).min(count).next_multiple_of(BLOCK_THREADS);
        let words: &mut [u64] = cast_slice_mut(tracings);
        self.stream.reserve(&mut self.cells, threads * band)?;
        self.stream.reserve(&mut self.banded, count)?;
        self.stream.zero(&mut self.banded_len, 1)?;
        self.stream.zero(&mut self.gaps.device, gaps.len())?;
        self.stream.upload(words, &mut self.requests.device)?;
        let (fm, work) = (self.index.fm, self.work());
        launch!(self.trace_gapless, count, &fm, &work, &mut self.requests.device, &(count as u32));
        launch!(
            self.trace,
            threads,
            &fm,
            &work,
            &mut self.cells,
            &mut self.requests.device,
            &mut self.gaps.device
        );
        self.stream.fetch(&mut self.requests, words.len())?;
        self.stream.fetch(&mut self.gaps, gaps.len())?;
        self.stream.wait()?;
        words.copy_from_slice(self.requests.host());
        cast_slice_mut(gaps).copy_from_slice(self.gaps.host());
        Ok(())
    }
}
