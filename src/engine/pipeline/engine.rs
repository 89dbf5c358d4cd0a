//! The resources that a program's runs share, and the choice between CPU and GPU.

use std::num::NonZero;
use std::sync::{Arc, Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crossbeam_channel::{RecvTimeoutError, bounded};
use indicatif::ProgressBar;
use parking_lot::Mutex;

use super::forecast::Outlook;
use crate::engine::gpu::Gpu;
use crate::engine::simd::Simd;
use crate::engine::threads::{Pool, side_by_side};

/// How often a spinner moves.
const TICK: Duration = Duration::from_millis(100);

/// Where batches are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// Start on the CPU, and move to the GPU if there is one and enough work is left
    #[default]
    Auto,
    /// Never touch the GPU
    Cpu,
    /// Compute on the GPU, or fail
    Cuda,
}

/// What the runs of an engine have done so far.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Batches computed on the CPU.
    pub cpu_batches: u64,
    /// Batches computed on the GPU.
    pub cuda_batches: u64,
    /// Whether any batch was written into the output buffer of an earlier one.
    pub output_buffer_reused: bool,
    /// Time spent opening the GPU, loading kernels and uploading reference data.
    pub setup: Duration,
    /// Why `auto` could not use a GPU that it had opened, or had to leave it.
    pub gpu_refusal: Option<String>,
}

type NewProgressBar = dyn Fn(&'static str, Option<u64>) -> ProgressBar + Send + Sync;

/// The threads and GPUs that runs use. Clones share the threads, the GPUs and the tally.
#[derive(Clone)]
pub struct Engine {
    backend: Backend,
    threads: NonZero<usize>,
    devices: Arc<[usize]>,
    simd: Simd,
    new_progress_bar: Arc<NewProgressBar>,
    shared: Arc<Shared>,
}

struct Shared {
    pool: OnceLock<Result<Pool>>,
    warming_up: Once,
    gpus: OnceLock<Result<Vec<Gpu>>>,
    tally: Mutex<Tally>,
}

impl Engine {
    /// An engine for GPU 0 and the best instruction set, which shows no progress.
    ///
    /// All that it computes, from reading and inflating to deflating, is done on one set of `threads`
    /// threads, which start when they are first needed. The thread that calls a run writes its output.
    /// If a run fails while one of them is reading a silent pipe, that one is lost to later runs
    /// until the read returns.
    pub fn new(backend: Backend, threads: NonZero<usize>) -> Self {
        Self {
            backend,
            threads,
            devices: [0].into(),
            simd: Simd::best(),
            new_progress_bar: Arc::new(|_, _| ProgressBar::hidden()),
            shared: Arc::new(Shared {
                pool: OnceLock::new(),
                warming_up: Once::new(),
                gpus: OnceLock::new(),
                tally: Mutex::default(),
            }),
        }
    }

    /// Starts the threads now, as rayon's global pool, so that they also serve the functions that
    /// take no engine. Only a program can do this, and only once.
    pub(crate) fn with_global_pool(self) -> Result<Self> {
        self.shared.pool.get_or_init(|| Pool::global(self.threads));
        self.pool()?;
        Ok(self)
    }

    /// Uses these GPUs, which take batches from one queue. Panics if there are none.
    pub fn with_devices(self, devices: &[usize]) -> Self {
        assert!(!devices.is_empty());
        Self { devices: devices.into(), ..self }
    }

    /// The same engine, for a job that has no CUDA stage.
    pub(crate) fn without_gpu(&self) -> Self {
        Self { backend: Backend::Cpu, ..self.clone() }
    }

    /// Uses this instruction set.
    pub fn with_simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// Shows each run on a bar made from its activity and its total work.
    pub(crate) fn with_progress(
        self,
        new_bar: impl Fn(&'static str, Option<u64>) -> ProgressBar + Send + Sync + 'static,
    ) -> Self {
        Self { new_progress_bar: Arc::new(new_bar), ..self }
    }

    /// Calls `body` on one of the engine's threads, and keeps its parallel work on them.
    ///
    /// Functions that take no engine, such as `paths::expand`, use
    /// rayon's global pool unless they are called in this way. Those that take one need no such
    /// call, and fail if they start a run inside it.
    pub fn install<T: Send>(&self, body: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.pool()?.install(body)
    }

    /// Like [`install`](Self::install), while showing that `body`, which cannot tell its progress,
    /// goes on.
    pub(crate) fn show<T: Send>(
        &self,
        activity: &'static str,
        body: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        self.show_progress(activity, None, |_| body())
    }

    /// The same for a `body` that counts its own progress, up to any `total`.
    pub(crate) fn show_progress<T: Send>(
        &self,
        activity: &'static str,
        total: Option<u64>,
        body: impl FnOnce(&ProgressBar) -> Result<T> + Send,
    ) -> Result<T> {
        let spinner = self.progress_bar(activity, total);
        let result = thread::scope(|scope| {
            let (_running, ended) = bounded::<()>(0);
            let spinner = &spinner;
            let spin = move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    spinner.tick();
                }
            };
            if !spinner.is_hidden() {
                // If there is no thread for it, it stands still.
                drop(thread::Builder::new().name("spinner".into()).spawn_scoped(scope, spin));
            }
            self.install(|| body(spinner))
        });
        spinner.finish_and_clear();
        result
    }

    /// Announces work that would take one core this long, so that the GPU can be opened in the
    /// background before the run begins, if it is going to be used.
    pub(crate) fn expect(&self, core_seconds: f64) {
        self.expect_after_upload(core_seconds, 0);
    }

    /// The same, if the GPU would first need so many bytes.
    pub(crate) fn expect_after_upload(&self, core_seconds: f64, upload_bytes: u64) {
        if self.wants_gpu(Outlook::of_stage(core_seconds, self.threads), upload_bytes) {
            self.shared.warming_up.call_once(|| {
                let engine = self.clone();
                // Whoever needs the GPU meets any error again.
                let open = move || engine.gpus().is_ok();
                drop(thread::Builder::new().name("gpu".into()).spawn(open));
            });
        }
    }

    /// The GPUs, which the first call opens.
    pub fn gpus(&self) -> Result<&[Gpu]> {
        let open =
            || self.timed_setup(|| side_by_side(&*self.devices, |&device| Gpu::open(device)));
        let gpus = self.shared.gpus.get_or_init(open).as_deref();
        gpus.map_err(|error| anyhow!("cannot use CUDA: {error:#}"))
    }

    /// The first of the [`gpus`](Self::gpus).
    pub fn gpu(&self) -> Result<&Gpu> {
        Ok(&self.gpus()?[0])
    }

    /// The GPUs, if they are open already.
    pub fn open_gpus(&self) -> &[Gpu] {
        self.shared.gpus.get().and_then(|gpus| gpus.as_deref().ok()).unwrap_or_default()
    }

    /// The back end that was asked for.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The number of threads that compute.
    pub fn threads(&self) -> NonZero<usize> {
        self.threads
    }

    /// The instruction set for CPU code.
    pub fn simd(&self) -> Simd {
        self.simd
    }

    /// What has been done so far.
    pub fn tally(&self) -> Tally {
        self.shared.tally.lock().clone()
    }

    pub(crate) fn pool(&self) -> Result<&Pool> {
        let pool = self.shared.pool.get_or_init(|| Pool::new(self.threads));
        pool.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub(super) fn progress_bar(&self, activity: &'static str, total: Option<u64>) -> ProgressBar {
        (self.new_progress_bar)(activity, total)
    }

    pub(super) fn device_count(&self) -> usize {
        self.devices.len()
    }

    pub(super) fn count(&self, update: impl FnOnce(&mut Tally)) {
        update(&mut self.shared.tally.lock());
    }

    pub(crate) fn timed_setup<T>(&self, step: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = step();
        self.count(|tally| tally.setup += start.elapsed());
        result
    }

    /// Whether a run should go for the GPU at once, without first timing the CPU.
    pub(crate) fn is_gpu_paid_for(&self) -> bool {
        match self.backend {
            Backend::Auto => self.shared.warming_up.is_completed() || !self.open_gpus().is_empty(),
            Backend::Cpu => false,
            Backend::Cuda => true,
        }
    }

    pub(super) fn wants_gpu(&self, outlook: Outlook, upload_bytes: u64) -> bool {
        match self.backend {
            Backend::Auto => outlook.favours_gpu(upload_bytes),
            Backend::Cpu => false,
            Backend::Cuda => true,
        }
    }
}
