//! DynamicDemiLog sketches: making them, storing them, and folding and merging them.
//!
//! A k-mer's hash picks a bucket and gives a 16-bit score, and each bucket's register keeps the
//! highest score that it has seen. The method is Brian Bushnell's, and the registers are bit-equal
//! to those of his BBTools.
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::io::paths;
//! use seqsluice::pipeline::{Backend, Engine};
//! use seqsluice::sketch::{Basis, Grouping, Inputs, Options};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
//! let mut inputs = Inputs::new(paths::expand(&["examples/genomes".into()])?, Grouping::default())?;
//! let basis = Basis::new(&Options::default(), inputs.stored_settings()?)?;
//! let mut names = Vec::new();
//! inputs.sketch(&engine, &basis, |sketch| Ok(names.push(sketch.name)))?;
//! assert_eq!(names, ["alpha", "alpha_draft", "alpha_strain", "beta", "beta_strain"]);
//! # anyhow::Ok(())
//! ```

mod assemble;
mod basis;
mod batch;
pub(crate) mod collect;
mod common;
mod cpu;
mod cuda;
pub mod format;
mod inputs;
mod job;
mod min_count;
mod offload;
mod part;
mod pending;
#[cfg(test)]
pub(crate) mod plain;
mod report;
mod samples;
mod score;
mod settings;
#[cfg(test)]
pub(crate) mod simulate;
#[cfg(test)]
mod tests;

use std::ops::AddAssign;

use crate::sequence::Composition;

pub use basis::{Basis, Options};
pub use batch::Batch;
pub use common::{CommonOptions, common};
pub use cpu::CpuSketcher;
pub use cuda::CudaSketcher;
pub use inputs::Inputs;
pub use min_count::MinCount;
#[doc(hidden)]
pub use offload::gpu_queues;
pub use report::Report;
pub use samples::{Grouping, Per};
pub use score::Scoring;
pub use settings::{BUCKETS, EXPONENTS, Filter, Settings};

/// The tag that says how a sample's rare k-mers were cut.
const MIN_COUNT_TAG: &str = "min_count";

/// The sketch of one sample. Its [`Settings`] are kept by whatever holds it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sketch {
    /// Free of tabs and line breaks.
    pub name: String,
    /// What went into it.
    pub census: Census,
    /// Further facts as keys and values, such as the `tid` and `lineage` of an A48 record.
    pub tags: Vec<(String, String)>,
    /// The highest score in each bucket, or 0.
    pub registers: Vec<u16>,
}

/// How much sequence a sketch stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// All letters, N included.
    pub bases: u64,
    /// Contigs or reads.
    pub records: u64,
    /// The letters that are bases.
    pub composition: Composition,
}

impl Sketch {
    /// The sketch of no sequence.
    pub fn empty(name: String, buckets: usize) -> Self {
        Self { name, registers: vec![0; buckets], ..Self::default() }
    }

    /// Fails if a caller's sketch has a number of registers that cannot be folded.
    pub(crate) fn check_buckets(&self) -> anyhow::Result<()> {
        let settings = Settings { buckets: self.registers.len(), ..Settings::default() };
        settings.validate().map_err(|error| error.context(self.name.clone()))
    }

    /// Whether no k-mer went into it.
    pub fn is_empty(&self) -> bool {
        self.registers.iter().all(|&register| register == 0)
    }

    /// Becomes exactly the sketch made with `buckets`, if that is fewer than it has.
    pub fn fold(&mut self, buckets: usize) {
        if buckets < self.registers.len() {
            let rest = self.registers.split_off(buckets);
            raise(&mut self.registers, &rest);
        }
    }

    /// Becomes the sketch of both samples, with the smaller number of buckets.
    pub fn merge(&mut self, other: &Self) {
        self.fold(other.registers.len());
        raise(&mut self.registers, &other.registers);
        self.census += other.census;
        // A cut is not forgotten for being another than that of the other sample.
        let key = MIN_COUNT_TAG;
        let is_mixed = self.tag(key) != other.tag(key);
        self.tags.retain(|tag| other.tags.contains(tag));
        self.tags.extend(is_mixed.then(|| (key.into(), "mixed".into())));
    }

    /// The value of one of its tags.
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.iter().find(|tag| tag.0 == key).map(|tag| &*tag.1)
    }
}

/// Raises `registers` to those of a sketch with as many buckets or more.
pub(crate) fn raise(registers: &mut [u16], others: &[u16]) {
    for others in others.chunks(registers.len()) {
        for (register, &other) in registers.iter_mut().zip(others) {
            *register = other.max(*register);
        }
    }
}

/// The floor of a sketch: no k-mer with a score up to this can change it.
#[inline(always)]
fn lowest(registers: &[u16]) -> u16 {
    registers.iter().fold(u16::MAX, |lowest, &register| lowest.min(register))
}

impl Census {
    /// The share of G and C among the bases, if there are any.
    pub fn gc(&self) -> Option<f64> {
        let Composition { acgt, gc } = self.composition;
        (acgt > 0).then(|| gc as f64 / acgt as f64)
    }
}

impl AddAssign for Census {
    /// Saturates, since a stored sketch can claim any counts.
    fn add_assign(&mut self, other: Self) {
        let (own, theirs) = (&mut self.composition, other.composition);
        self.bases = self.bases.saturating_add(other.bases);
        self.records = self.records.saturating_add(other.records);
        own.acgt = own.acgt.saturating_add(theirs.acgt);
        own.gc = own.gc.saturating_add(theirs.gc);
    }
}
