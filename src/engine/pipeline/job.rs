//! What a tool gives the pipeline.
//!
//! ```text
//! sources -> read -> CPU stage              -> finish -> sink (input order)
//!                 \> pinned batch -> GPU stream /
//! ```
//!
//! A tool describes its work as a [`Job`] and hands it to `Engine::run`. Reading, the CPU stage
//! and finishing are one task on the engine's threads, the *workers*, so a batch is computed where
//! it was read. Each GPU stream has a thread that sleeps while its copies and kernels overlap those
//! of the others. The calling thread is the writer.
//!
//! A *source* is read by one worker at a time, and different sources side by side:
//!
//! | Input | Sources |
//! |---|---|
//! | Many small files | One for each run of files that fills a batch |
//! | A huge plain file | One for each byte range |
//! | A pipe or a compressed file | One, which workers take turns to read |
//! | Mate files | One that holds both readers |
//!
//! A job reduces either in the sink, which sees every output in order, or in its stages, which
//! keep totals and hand them over in [`Stage::close`].

use anyhow::{Result, bail};

use crate::engine::gpu::{Gpu, Memory};

/// What reading a batch did.
#[derive(Clone, Copy, Debug)]
pub struct Filled {
    /// The work in the batch, in the unit of [`Workload::total`].
    pub work: u64,
    /// Whether the source has to be read again.
    pub more: bool,
}

/// The input of one run.
pub struct Workload<Source> {
    /// A word for the progress bar, such as `sketching`.
    pub activity: &'static str,
    /// In the order of the output.
    pub sources: Vec<Source>,
    /// All the work, in any unit, if that is known.
    pub total: Option<u64>,
}

/// How a tool cuts its input into batches, computes them, and turns them into output.
pub trait Job: Send + Sync + 'static {
    /// A stretch of the input that has to be read in order.
    type Source: Send;
    /// A reused buffer for some input and its results.
    type Batch: Send;
    /// A reused buffer for what the sink receives of a batch.
    type Output: Default + Send;

    /// Whether [`read`](Self::read) has a GPU compute each batch, and leaves the stage nothing to do.
    const READS_ON_GPU: bool = false;

    /// Allocates a batch. One in pinned memory always goes to the GPU, and may be sized for it.
    fn new_batch(&self, memory: Memory) -> Result<Self::Batch>;

    /// Replaces the contents of `batch` with the next input of `source`.
    fn read(&self, source: &mut Self::Source, batch: &mut Self::Batch) -> Result<Filled>;

    /// Whether `source` has to [`wait`](Self::wait) before it is read again.
    fn needs_wait(&self, _source: &Self::Source) -> bool {
        false
    }

    /// Sleeps until `source` is worth reading. This has a thread of its own, since the input may
    /// come from another run, which needs the workers.
    fn wait(&self, _source: &mut Self::Source) -> Result<()> {
        Ok(())
    }

    /// Does the host's work on a batch that needs no hold on its source, before either stage.
    fn prepare(&self, _batch: &mut Self::Batch) -> Result<()> {
        Ok(())
    }

    /// Makes one worker's stage.
    fn cpu_stage(&self) -> BoxedStage<'_, Self::Batch>;

    /// Whether the CPU stage is so slow, to set up or to run, that `auto` had better leave the workers
    /// idle until the GPU is ready, if it has chosen that before the run.
    fn waits_for_gpu(&self) -> bool {
        false
    }

    /// What [`cuda_stages`](Self::cuda_stages) and their first batches would upload or set aside,
    /// which `auto` weighs against the CPU's time.
    fn upload_bytes(&self) -> u64 {
        0
    }

    /// The text of a CPU's batch that a GPU's would have had to read into pinned memory. That is
    /// slower than reading into a core's cache, and `auto` counts it against the GPU.
    fn pinned_text_bytes(&self, _batch: &Self::Batch) -> usize {
        0
    }

    /// Uploads what all batches need, and makes a stage for each of `streams` streams. With several
    /// GPUs this is called for each, side by side, and any batch may go to any of them.
    fn cuda_stages(&self, _gpu: &Gpu, _streams: usize) -> Result<Vec<BoxedStage<'_, Self::Batch>>> {
        bail!("this job runs only on the CPU")
    }

    /// Replaces the contents of `output` with the results of `batch`. Returns how many bytes that
    /// holds, so that reading can pause while too much waits for the sink.
    fn finish(&self, batch: &mut Self::Batch, output: &mut Self::Output) -> Result<usize>;
}

/// Computes batches, one at a time, on the CPU or on one GPU stream.
pub trait Stage<Batch>: Send {
    /// Leaves the results in `batch`.
    ///
    /// If a CUDA stage fails with [`OutOfMemory`](crate::engine::gpu::OutOfMemory), `auto` closes it and gives
    /// the batch to a CPU stage. So a stage allocates before it adds anything to its totals.
    fn process(&mut self, batch: &mut Batch) -> Result<()>;

    /// Called after the last batch of a run that has not failed.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A stage that may borrow from its job.
pub type BoxedStage<'a, Batch> = Box<dyn Stage<Batch> + 'a>;

/// Stages of one type, as [`Job::cuda_stages`] returns them.
pub fn boxed<'a, Batch>(stages: Vec<impl Stage<Batch> + 'a>) -> Vec<BoxedStage<'a, Batch>> {
    stages.into_iter().map(|stage| Box::new(stage) as _).collect()
}
