//! Evidence on the GPU, with `kernels/radseq/assoc.cu`. It meets the CPU's to 1e-10.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, CudaModule, DeviceRepr, PushKernelArg, ValidAsZeroBits};

use super::{Cell, Evaluator, Evidence, Test, cpu};
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, address, assert_size, kernels};

// SAFETY: both types are `Pod`, and laid out as the kernels' are.
unsafe impl DeviceRepr for Cell {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Cell {}
// SAFETY: as above.
unsafe impl DeviceRepr for Evidence {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Evidence {}

/// `Model` in the kernels.
#[repr(C)]
struct ModelView {
    tables: [u64; 6],
    sizes: [u32; 2],
}

// SAFETY: plain integers, in the kernels' order, with 64 bits for each pointer.
unsafe impl DeviceRepr for ModelView {}
assert_size!(Cell, 8);
assert_size!(Evidence, 24);
assert_size!(ModelView, 56);

/// An [`Evaluator`]'s checked model on the device: uploaded once, then shared by every stream.
pub struct DeviceEvaluator {
    pub(super) module: Arc<CudaModule>,
    evaluate: CudaFunction,
    sizes: [u32; 2],
    tables: Vec<DeviceBuffer<f64>>,
}

impl DeviceEvaluator {
    /// Loads the kernels and copies the logarithms.
    pub fn upload(gpu: &Gpu, evaluator: &Evaluator) -> Result<Self> {
        let module = gpu.load(kernels!("assoc"))?;
        let model = &evaluator.likelihoods;
        let [first_group, second_group] = &model.separate;
        let tables = [
            first_group,
            second_group,
            &model.shared,
            &model.linked,
            &model.null,
            &evaluator.ln_factorials,
        ];
        let mut stream = Stream::new(gpu)?;
        let tables = tables.iter().map(|table| stream.upload_new(table)).collect::<Result<_>>()?;
        Ok(Self {
            evaluate: module.load_function("evaluate")?,
            module,
            sizes: evaluator.sizes(),
            tables,
        })
    }
}

/// Evaluates batches of cells on one stream. [`Gpu::usage`] has the bytes and the times.
///
/// ```no_run
/// use std::sync::Arc;
/// use seqsluice::assoc::{Cell, CudaEvaluator, DeviceEvaluator, Evaluator, Model, Test};
/// use seqsluice::gpu::{Gpu, Stream};
///
/// let gpu = Gpu::open(0)?;
/// let model = DeviceEvaluator::upload(&gpu, &Evaluator::new([16, 14], Test::Chisq, &Model::default())?)?;
/// let mut stream = Stream::new(&gpu)?;
/// let mut evaluator = CudaEvaluator::new(Arc::new(model), &stream)?;
/// evaluator.stage(&mut stream, &[Cell { a: 15, b: 0 }])?;
/// for test in [Test::Chisq, Test::Fisher, Test::Gtest] {
///     evaluator.evaluate(&mut stream, test)?;
///     stream.wait()?;
///     assert!(evaluator.evidence()[0].ln_p.exp() < 1e-5);
/// }
/// # anyhow::Ok(())
/// ```
pub struct CudaEvaluator {
    model: Arc<DeviceEvaluator>,
    /// The first `staged` have to fit the model's groups.
    pub(super) cells: Mirror<Cell>,
    pub(super) staged: usize,
    evidence: Mirror<Evidence>,
}

impl CudaEvaluator {
    /// Makes the buffers for work on `stream`.
    pub fn new(model: Arc<DeviceEvaluator>, stream: &Stream) -> Result<Self> {
        Ok(Self { model, cells: stream.mirror()?, staged: 0, evidence: stream.mirror()? })
    }

    /// Queues the upload of `cells`, which stay on the device for any number of evaluations.
    pub fn stage(&mut self, stream: &mut Stream, cells: &[Cell]) -> Result<()> {
        cpu::check(cells, self.model.sizes)?;
        self.staged = u32::try_from(cells.len())? as usize;
        stream.upload(cells, &mut self.cells.device)
    }

    /// Queues `test`, the Bayes factor and the posterior for the staged cells, and their download.
    pub fn evaluate(&mut self, stream: &mut Stream, test: Test) -> Result<()> {
        let tables = std::array::from_fn(|table| address(&self.model.tables[table]));
        let (model, count, test) =
            (ModelView { tables, sizes: self.model.sizes }, self.staged as u32, test as u32);
        stream.reserve(&mut self.evidence.device, self.staged)?;
        let mut launch = stream.kernel(&self.model.evaluate)?;
        launch
            .arg(&self.cells.device)
            .arg(&count)
            .arg(&test)
            .arg(&model)
            .arg(&mut self.evidence.device);
        // SAFETY: the arguments are the kernel's, and every cell lies within the model's tables.
        unsafe { launch.launch(Stream::shape_for(self.staged)) }?;
        stream.fetch(&mut self.evidence, self.staged)
    }

    /// The last evaluation's results, in a pinned buffer that the next reuses. This waits for them,
    /// but only [`Stream::wait`] reports a failure.
    pub fn evidence(&self) -> &[Evidence] {
        self.evidence.host()
    }
}
