//! Aligning on the GPU, with `kernels/genomes/identity.cu`.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use cudarc::driver::{CudaFunction, DeviceRepr, PushKernelArg, ValidAsZeroBits};

use super::batch::Batch;
use super::rules::{CHUNK_BASES, SITE_SPACING, Totals};
use super::seeds::Seeding;
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, address, assert_size, kernels, lend};

/// `SPARE_WORDS` in the kernel: the zeros after each strand.
const SPARE_WORDS: usize = 36;
/// Room is made for this many segments in a chunk, which is several times the usual, until more are met.
const SEGMENTS_PER_CHUNK: usize = 64;
/// The warps that go through the segments.
const TALLY_WARPS: usize = 1 << 14;

/// `Genome` in the kernel.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Genome {
    first_slot: u64,
    /// Its forward strand, and then its reverse one.
    first_plane_word: u32,
    first_code_word: u32,
    first_end: u32,
    stretches: u32,
    bases: u32,
    /// 0 unless it is indexed.
    slots: u32,
    cell_bases: u32,
    key_mask: u32,
}

/// `Pair` in the kernel: the walked and the indexed genome, the cost of a mismatch, its first chunk and
/// its first site.
type Pair = [u32; 5];
/// `Segment` in the kernel.
type Segment = [u32; 6];

/// `Batch` in the kernel.
#[repr(C)]
struct View {
    genomes: u64,
    ends: u64,
    planes: u64,
    slots: u64,
    pairs: u64,
    sites: u64,
    segments: u64,
    segment_count: u64,
    genome_count: u32,
    pair_count: u32,
    plane_words: u32,
    chunks: u32,
    max_segments: u64,
}

// SAFETY: all three are plain integers, in the kernel's order.
unsafe impl DeviceRepr for Genome {}
// SAFETY: as above.
unsafe impl DeviceRepr for View {}
// SAFETY: as above.
unsafe impl DeviceRepr for Totals {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Genome {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Totals {}
assert_size!(Genome, 40);
assert_size!(Pair, 20);
assert_size!(Segment, 24);
assert_size!(Totals, 80);
assert_size!(View, 88);

#[derive(Clone)]
struct Kernels {
    split_planes: CudaFunction,
    index_seeds: CudaFunction,
    walk_chunks: CudaFunction,
    tally_segments: CudaFunction,
}

/// Aligns batches on one stream.
pub struct CudaAligner {
    stream: Stream,
    kernels: Kernels,
    codes: DeviceBuffer<u64>,
    ends: DeviceBuffer<u32>,
    genomes: DeviceBuffer<Genome>,
    pairs: DeviceBuffer<Pair>,
    planes: DeviceBuffer<u64>,
    slots: DeviceBuffer<u64>,
    sites: DeviceBuffer<u32>,
    segments: DeviceBuffer<Segment>,
    segment_count: Mirror<u32>,
    totals: Mirror<Totals>,
}

/// Where a batch's genomes and pairs go on the device, and what they take in all.
#[derive(Default)]
struct Layout {
    genomes: Vec<Genome>,
    pairs: Vec<Pair>,
    plane_words: usize,
    slots: usize,
    chunks: usize,
    sites: usize,
}

impl CudaAligner {
    pub fn for_streams(gpu: &Gpu, streams: usize) -> Result<Vec<Self>> {
        let [split_planes, index_seeds, walk_chunks, tally_segments] = gpu.load_functions(
            kernels!("identity"),
            ["split_planes", "index_seeds", "walk_chunks", "tally_segments"],
        )?;
        let kernels = Kernels { split_planes, index_seeds, walk_chunks, tally_segments };
        let new = |_| {
            let stream = Stream::new(gpu)?;
            Ok(Self {
                kernels: kernels.clone(),
                codes: stream.allocate(0)?,
                ends: stream.allocate(0)?,
                genomes: stream.allocate(0)?,
                pairs: stream.allocate(0)?,
                planes: stream.allocate(0)?,
                slots: stream.allocate(0)?,
                sites: stream.allocate(0)?,
                segments: stream.allocate(0)?,
                segment_count: stream.mirror()?,
                totals: stream.mirror()?,
                stream,
            })
        };
        (0..streams).map(new).collect()
    }

    /// Fills the totals of `batch`, and waits for them.
    pub fn align(&mut self, batch: &mut Batch) -> Result<()> {
        let layout = Layout::of(batch);
        lend(|loan| -> Result<()> {
            self.stream.upload_lent(loan, batch.codes(), &mut self.codes)?;
            self.stream.upload_lent(loan, &batch.ends, &mut self.ends)?;
            self.stream.upload(&layout.genomes, &mut self.genomes)?;
            self.stream.upload(&layout.pairs, &mut self.pairs)?;
            self.index(&layout)?;
            let mut segments = SEGMENTS_PER_CHUNK * layout.chunks;
            loop {
                self.stream.reserve(&mut self.segments, segments)?;
                segments = self.walk(&layout)?;
                if segments <= self.segments.len() {
                    return Ok(());
                }
            }
        })?;
        batch.totals = self.totals.host().into();
        Ok(())
    }

    fn index(&mut self, layout: &Layout) -> Result<()> {
        self.stream.reserve(&mut self.planes, layout.plane_words)?;
        self.stream.zero(&mut self.slots, layout.slots)?;
        let (view, shape) = (self.view(layout), Stream::shape_for(layout.plane_words));
        let mut launch = self.stream.kernel(&self.kernels.split_planes)?;
        // SAFETY: the arguments are the kernel's, and each buffer is as large as the layout says.
        unsafe { launch.arg(&view).arg(&self.codes).launch(shape) }?;
        // SAFETY: as above. A table has more slots than its genome has seeds.
        unsafe { self.stream.kernel(&self.kernels.index_seeds)?.arg(&view).launch(shape) }?;
        Ok(())
    }

    /// Returns the number of segments. The totals are right if there was room for those.
    fn walk(&mut self, layout: &Layout) -> Result<usize> {
        self.stream.zero(&mut self.sites, layout.sites)?;
        self.stream.zero(&mut self.segment_count.device, 1)?;
        self.stream.zero(&mut self.totals.device, layout.pairs.len())?;
        let view = self.view(layout);
        let mut launch = self.stream.kernel(&self.kernels.walk_chunks)?;
        // SAFETY: as in `index`. Each genome's stretches were checked to add up to its bases, and
        // segments past the room are only counted.
        unsafe { launch.arg(&view).launch(Stream::shape((layout.chunks.max(1), 1), 32, 0)) }?;
        let mut launch = self.stream.kernel(&self.kernels.tally_segments)?;
        // SAFETY: as above, and there are totals for each pair.
        unsafe {
            launch
                .arg(&view)
                .arg(&mut self.totals.device)
                .launch(Stream::shape_for(32 * TALLY_WARPS))
        }?;
        self.stream.fetch(&mut self.segment_count, 1)?;
        self.stream.fetch(&mut self.totals, layout.pairs.len())?;
        self.stream.wait()?;
        Ok(self.segment_count.host()[0] as usize)
    }

    fn view(&self, layout: &Layout) -> View {
        View {
            genomes: address(&self.genomes),
            ends: address(&self.ends),
            planes: address(&self.planes),
            slots: address(&self.slots),
            pairs: address(&self.pairs),
            sites: address(&self.sites),
            segments: address(&self.segments),
            segment_count: address(&self.segment_count.device),
            genome_count: layout.genomes.len() as u32,
            pair_count: layout.pairs.len() as u32,
            plane_words: layout.plane_words as u32,
            chunks: layout.chunks as u32,
            max_segments: self.segments.len() as u64,
        }
    }
}

impl Layout {
    fn of(batch: &Batch) -> Self {
        let mut layout = Self::default();
        for genome in &batch.genomes {
            let Seeding { cell_bases, key_mask } = Seeding::of(genome.bases);
            layout.genomes.push(Genome {
                first_slot: 0,
                first_plane_word: layout.plane_words as u32,
                first_code_word: genome.words.start as u32,
                first_end: genome.ends.start as u32,
                stretches: genome.ends.len() as u32,
                bases: genome.bases,
                slots: 0,
                cell_bases,
                key_mask,
            });
            layout.plane_words += 2 * (genome.words.len() + SPARE_WORDS);
        }
        for pair in &batch.pairs {
            let cost = pair.pass.mismatch_cost as u32;
            layout.pairs.push([
                pair.walked,
                pair.indexed,
                cost,
                layout.chunks as u32,
                layout.sites as u32,
            ]);
            layout.chunks +=
                layout.genomes[pair.walked as usize].bases.div_ceil(CHUNK_BASES) as usize;
            let indexed = &mut layout.genomes[pair.indexed as usize];
            layout.sites += indexed.bases.div_ceil(SITE_SPACING) as usize;
            if indexed.slots == 0 {
                indexed.first_slot = layout.slots as u64;
                // A third stay empty even if each cell of both strands has a seed.
                indexed.slots = 3 * indexed.bases.div_ceil(indexed.cell_bases) + 1;
                layout.slots += indexed.slots as usize;
            }
        }
        layout
    }
}
