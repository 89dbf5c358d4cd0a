//! Aligning as a job for the pipeline: from a list of pairs to batches of the genomes that they need.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anyhow::Result;
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::batch::{Batch, Pair};
use super::cpu::CpuAligner;
use super::cuda::CudaAligner;
use super::rules::Totals;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{BoxedStage, Filled, Job, Stage, boxed};
use crate::engine::simd::Simd;
use crate::sequence::assembly::Assembly;

/// The codes of a batch: about 15 bacteria against 30 on the CPU, and against 45 on a GPU.
const CPU_BATCH_WORDS: usize = 3 << 20;
const GPU_BATCH_WORDS: usize = 4 << 20;
/// These bound what a batch needs of a GPU's memory.
const MAX_BATCH_WORK: u64 = 1 << 31;
const MAX_BATCH_PAIRS: usize = 1 << 16;

/// The pairs that are still to be read, in an order that keeps those of a few genomes together.
pub struct Source {
    pub genomes: Arc<[Assembly]>,
    pub pairs: std::iter::Peekable<std::vec::IntoIter<Pair>>,
    /// Little enough that all threads get a share of a short list.
    pub cpu_batch_work: u64,
}

/// A pair's work, in bases walked.
pub fn work(genomes: &[Assembly], pair: &Pair) -> u64 {
    genomes[pair.walked as usize].bases() + genomes[pair.indexed as usize].bases() / 16
}

/// Outlives its runs, which may be many and short, and keeps their buffers.
pub struct AlignJob {
    simd: Simd,
    batches: Spares<JobBatch>,
    cpu_aligners: Spares<CpuAligner>,
    cuda_aligners: Spares<(Gpu, CudaAligner)>,
}

pub struct JobBatch {
    batch: Batch,
    is_for_gpu: bool,
    assemblies: Vec<Assembly>,
}

impl AlignJob {
    pub fn new(simd: Simd) -> Self {
        let (batches, cpu_aligners, cuda_aligners) = Default::default();
        Self { simd, batches, cpu_aligners, cuda_aligners }
    }
}

impl Job for AlignJob {
    type Source = Source;
    type Batch = Borrowed<JobBatch>;
    type Output = Vec<Totals>;

    fn new_batch(&self, memory: Memory) -> Result<Self::Batch> {
        let is_for_gpu = matches!(memory, Memory::Pinned(_));
        // One on the heap grows as it needs to.
        let batch = match take(&self.batches, |spare| spare.is_for_gpu == is_for_gpu) {
            Some(spare) => spare,
            None => JobBatch {
                batch: Batch::new(if is_for_gpu { GPU_BATCH_WORDS } else { 0 }, memory)?,
                is_for_gpu,
                assemblies: Vec::new(),
            },
        };
        Ok(Borrowed::new(batch, &self.batches))
    }

    fn read(&self, source: &mut Source, target: &mut Self::Batch) -> Result<Filled> {
        let JobBatch { batch, is_for_gpu, assemblies } = &mut **target;
        let (max_words, max_work) = match is_for_gpu {
            true => (GPU_BATCH_WORDS, MAX_BATCH_WORK),
            false => (CPU_BATCH_WORDS, source.cpu_batch_work.min(MAX_BATCH_WORK)),
        };
        let (mut numbers, mut words, mut all_work) = (HashMap::new(), 0, 0);
        batch.pairs.clear();
        while let Some(&pair) = source.pairs.peek() {
            let new = [pair.indexed, pair.walked]
                .into_iter()
                .filter(|genome| !numbers.contains_key(genome));
            words +=
                new.map(|genome| source.genomes[genome as usize].shape().words()).sum::<usize>();
            let is_full =
                words > max_words || all_work >= max_work || batch.pairs.len() == MAX_BATCH_PAIRS;
            if is_full && !batch.pairs.is_empty() {
                break;
            }
            let [indexed, walked] = [pair.indexed, pair.walked].map(|genome| {
                *numbers.entry(genome).or_insert_with(|| {
                    assemblies.push(source.genomes[genome as usize].clone());
                    assemblies.len() as u32 - 1
                })
            });
            batch.pairs.push(Pair { indexed, walked, ..pair });
            all_work += work(&source.genomes, &pair);
            source.pairs.next();
        }
        Ok(Filled { work: all_work, more: source.pairs.peek().is_some() })
    }

    fn prepare(&self, target: &mut Self::Batch) -> Result<()> {
        let assemblies = std::mem::take(&mut target.assemblies);
        target.batch.load(&assemblies)
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Self::Batch> {
        let aligner =
            take(&self.cpu_aligners, |_| true).unwrap_or_else(|| CpuAligner::new(self.simd));
        Box::new(Borrowed::new(aligner, &self.cpu_aligners))
    }

    /// The workers would get little done while the GPU starts, and their last batches would hold it up.
    fn waits_for_gpu(&self) -> bool {
        true
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, Self::Batch>>> {
        let spare = || take(&self.cuda_aligners, |spare| spare.0 == *gpu).map(|spare| spare.1);
        let mut aligners = Vec::from_iter(std::iter::from_fn(spare).take(streams));
        if aligners.len() < streams {
            aligners = CudaAligner::for_streams(gpu, streams)?;
        }
        let borrow = |aligner| Borrowed::new((gpu.clone(), aligner), &self.cuda_aligners);
        Ok(boxed(aligners.into_iter().map(borrow).collect()))
    }

    fn finish(&self, batch: &mut Self::Batch, output: &mut Vec<Totals>) -> Result<usize> {
        output.clone_from(&batch.batch.totals);
        Ok(size_of_val(&**output))
    }
}

impl Stage<Borrowed<JobBatch>> for Borrowed<CpuAligner> {
    fn process(&mut self, batch: &mut Borrowed<JobBatch>) -> Result<()> {
        self.align(&mut batch.batch);
        Ok(())
    }
}

impl Stage<Borrowed<JobBatch>> for Borrowed<(Gpu, CudaAligner)> {
    fn process(&mut self, batch: &mut Borrowed<JobBatch>) -> Result<()> {
        self.deref_mut().1.align(&mut batch.batch)
    }
}

type Spares<T> = Arc<Mutex<Vec<T>>>;

fn take<T>(spares: &Spares<T>, suits: impl Fn(&T) -> bool) -> Option<T> {
    spares.lock().extract_if(.., |spare| suits(spare)).next()
}

/// Goes back to the spares when its run drops it.
pub struct Borrowed<T> {
    item: Option<T>,
    home: Spares<T>,
}

impl<T> Borrowed<T> {
    fn new(item: T, home: &Spares<T>) -> Self {
        Self { item: Some(item), home: Arc::clone(home) }
    }
}

impl<T> Deref for Borrowed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("only `drop` takes it")
    }
}

impl<T> DerefMut for Borrowed<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("only `drop` takes it")
    }
}

impl<T> Drop for Borrowed<T> {
    fn drop(&mut self) {
        self.home.lock().extend(self.item.take());
    }
}
