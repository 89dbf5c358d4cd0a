//! Relabelling on the GPU, with `relabel` of `kernels/radseq/assoc.cu`.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};
use rayon::prelude::*;

use super::{Relabellings, best_surprise, surprise};
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, address, assert_size};
use crate::engine::threads;
use crate::radseq::assoc::{Cell, DeviceEvaluator, Evaluator};

const THREADS: usize = 256;
/// `ROWS_PER_BLOCK` in the kernel.
const ROWS_PER_BLOCK: usize = 256;

/// `Surprises` in the kernel: the addresses of three tables.
type SurprisesView = [u64; 3];
assert_size!(SurprisesView, 24);

/// The labels and the host's surprises on the device: uploaded once, then shared by every stream.
pub struct DeviceRelabellings {
    relabel: CudaFunction,
    labels: DeviceBuffer<u32>,
    surprises: DeviceBuffer<u64>,
    origin_by_k: DeviceBuffer<u32>,
    best_by_k: DeviceBuffer<u64>,
}

impl DeviceRelabellings {
    pub fn upload(
        gpu: &Gpu,
        relabellings: &Relabellings,
        evaluator: &Evaluator,
        model: &DeviceEvaluator,
    ) -> Result<Self> {
        let carriers = 0..=evaluator.sizes().iter().sum::<u32>();
        let best = carriers.clone().into_par_iter().map(|k| best_surprise(evaluator, k));
        let best_by_k: Vec<_> = threads::install(|| best.collect());
        let (mut surprises, mut origin_by_k) = (Vec::new(), Vec::new());
        for (min_a, ln_p) in carriers.map(|k| evaluator.ln_p_by_a(k)) {
            origin_by_k.push((surprises.len() as u32).wrapping_sub(min_a));
            surprises.extend(ln_p.iter().copied().map(surprise));
        }
        let mut stream = Stream::new(gpu)?;
        let uploaded = Self {
            relabel: model.module.load_function("relabel")?,
            labels: stream.upload_new(&relabellings.labels)?,
            surprises: stream.upload_new(&surprises)?,
            origin_by_k: stream.upload_new(&origin_by_k)?,
            best_by_k: stream.upload_new(&best_by_k)?,
        };
        Ok(uploaded)
    }
}

pub struct CudaRelabeller<'a> {
    relabellings: &'a Relabellings,
    device: Arc<DeviceRelabellings>,
    highest: Mirror<u64>,
}

impl<'a> CudaRelabeller<'a> {
    pub fn new(
        relabellings: &'a Relabellings,
        device: Arc<DeviceRelabellings>,
        stream: &Stream,
    ) -> Result<Self> {
        Ok(Self { relabellings, device, highest: stream.mirror()? })
    }

    /// Queues the first `rows` of `presence` and `cells`.
    pub fn add(
        &mut self,
        stream: &mut Stream,
        presence: &DeviceBuffer<u32>,
        cells: &DeviceBuffer<Cell>,
        rows: usize,
    ) -> Result<()> {
        let (Relabellings { count, words, .. }, device) = (self.relabellings, &*self.device);
        stream.zero(&mut self.highest.device, *count)?;
        let shape = Stream::shape(
            (count.div_ceil(THREADS), rows.div_ceil(ROWS_PER_BLOCK).max(1)),
            THREADS as u32,
            0,
        );
        let [rows, words, relabellings] = [rows, *words, *count].map(|number| number as u32);
        let surprises: SurprisesView =
            [address(&device.surprises), address(&device.origin_by_k), address(&device.best_by_k)];
        let lowest = self.relabellings.lowest_so_far();
        let mut launch = stream.kernel(&device.relabel)?;
        launch
            .arg(presence)
            .arg(cells)
            .arg(&rows)
            .arg(&words)
            .arg(&device.labels)
            .arg(&relabellings);
        launch.arg(&surprises).arg(&lowest).arg(&mut self.highest.device);
        // SAFETY: the arguments are the kernel's. A relabelling keeps the groups' sizes, so every
        // count that it gives is possible, and has a surprise.
        unsafe { launch.launch(shape) }?;
        stream.fetch(&mut self.highest, *count)
    }

    /// Takes in the results, once the stream has been waited for.
    pub fn collect(&self) {
        self.relabellings.raise(self.highest.host());
    }
}
