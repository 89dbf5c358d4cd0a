//! Applies a [`Selection`] on the device, with `kernels/genomes/select.cu`.
//!
//! A query's top hits are those whose key reaches its cutoff. That is found a digit at a time, so the
//! pairs need no sorting.

use anyhow::Result;
use cudarc::driver::{CudaFunction, DeviceRepr, PushKernelArg};

use super::hits::Hits;
use crate::engine::gpu::{DeviceBuffer, Gpu, Stream, address, assert_size, kernels};
use crate::genomes::search::Selection;

/// `DIGIT_BITS` in the kernels.
const DIGIT_BITS: usize = 8;

/// `Cutoff` in the kernels.
type Cutoff = [u64; 2];

/// `Selection` in the kernels.
#[repr(C)]
struct SelectionView {
    pairs: u64,
    count: u64,
    chance_exposures: u64,
    cutoffs: u64,
    chance_exposure_count: u32,
    min_wkid: f32,
    own_offset: i32,
}

// SAFETY: plain numbers, in the kernels' order, with 64 bits for each pointer.
unsafe impl DeviceRepr for SelectionView {}
assert_size!(Cutoff, 16);
assert_size!(SelectionView, 48);

pub(super) struct SelectKernels {
    tally_digits: CudaFunction,
    choose_digits: CudaFunction,
    keep_hits: CudaFunction,
}

impl SelectKernels {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let module = gpu.load(kernels!("select"))?;
        Ok(Self {
            tally_digits: module.load_function("tally_digits")?,
            choose_digits: module.load_function("choose_digits")?,
            keep_hits: module.load_function("keep_hits")?,
        })
    }
}

/// One stream's buffers.
pub(super) struct Selector {
    pub selection: Selection,
    pub kept: Hits,
    chance_exposures: DeviceBuffer<f64>,
    cutoffs: DeviceBuffer<Cutoff>,
    tallies: DeviceBuffer<u32>,
}

impl Selector {
    pub fn new(stream: &mut Stream, selection: &Selection) -> Result<Self> {
        let chance_exposures = stream.upload_new(&selection.chance_exposures)?;
        Ok(Self {
            selection: selection.clone(),
            kept: Hits::new(stream, 0)?,
            chance_exposures,
            cutoffs: stream.allocate(0)?,
            tallies: stream.allocate(0)?,
        })
    }

    /// Queues the selection of the `found` pairs of so many `queries`. A reference that is
    /// `own_offset` past its query is that query, and is left out.
    pub fn select(
        &mut self,
        stream: &mut Stream,
        kernels: &SelectKernels,
        found: &Hits,
        queries: usize,
        own_offset: Option<i32>,
    ) -> Result<()> {
        let count = found.count();
        stream.reserve(&mut self.kept.hits, count)?;
        stream.zero(&mut self.kept.count.device, 1)?;
        stream.zero(&mut self.cutoffs, queries)?;
        let view = SelectionView {
            pairs: address(&found.hits),
            count: count as u64,
            chance_exposures: address(&self.chance_exposures),
            cutoffs: address(&self.cutoffs),
            chance_exposure_count: self.selection.chance_exposures.len() as u32,
            min_wkid: self.selection.min_wkid,
            own_offset: own_offset.unwrap_or(i32::MIN),
        };
        if let Some(top) = self.selection.top.filter(|top| top.get() < count) {
            for shift in (0..u64::BITS).step_by(DIGIT_BITS).rev() {
                stream.zero(&mut self.tallies, queries << DIGIT_BITS)?;
                let mut launch = stream.kernel(&kernels.tally_digits)?;
                launch.arg(&view).arg(&shift).arg(&mut self.tallies);
                // SAFETY: the arguments are the kernel's, and each pair's query has its tallies.
                unsafe { launch.launch(Stream::shape_for(count)) }?;

                let (shape, queries, top) =
                    (Stream::shape_for(queries), queries as u32, top.get() as u64);
                let mut launch = stream.kernel(&kernels.choose_digits)?;
                launch
                    .arg(&self.tallies)
                    .arg(&queries)
                    .arg(&shift)
                    .arg(&top)
                    .arg(&mut self.cutoffs);
                // SAFETY: as above.
                unsafe { launch.launch(shape) }?;
            }
        }
        let mut launch = stream.kernel(&kernels.keep_hits)?;
        launch.arg(&view).arg(&mut self.kept.hits).arg(&mut self.kept.count.device);
        // SAFETY: the arguments are the kernel's, and there is room to keep every pair.
        unsafe { launch.launch(Stream::shape_for(count)) }?;
        Ok(())
    }
}
