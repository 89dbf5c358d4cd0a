//! DynamicDemiLog sketches: making them, storing them, and folding and merging them.
//!
//! A k-mer's hash picks a bucket and gives a 16-bit score, and each bucket's register keeps the
//! highest score that it has seen. The method is Brian Bushnell's, and the registers are bit-equal
//! to those of his BBTools. The sketch of an assembly also carries its sequence, for alignment.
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
pub(crate) mod listing;
mod min_count;
mod offload;
mod only;
mod part;
mod pending;
mod pieces;
#[cfg(test)]
pub(crate) mod plain;
pub(crate) mod read_set;
mod report;
mod samples;
mod score;
mod settings;
#[cfg(test)]
pub(crate) mod simulate;
#[cfg(test)]
mod tests;

use std::iter::zip;
use std::ops::AddAssign;

use crate::sequence::Composition;

pub use crate::sequence::assembly::Assembly;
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
    /// The sequence, unless the sketch is *bare*.
    pub assembly: Option<Assembly>,
    /// For each register, the 16 bits of its hash that follow the score's. They tell its k-mer from
    /// those of a large sample that score the same by chance. A bare sketch has none.
    pub extra_bits: Vec<u16>,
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

    /// Takes the sequence, and the extra bits from its `row` of wide scores.
    fn carry(&mut self, assembly: Assembly, row: &[u32]) {
        self.assembly = Some(assembly);
        self.extra_bits = row.iter().map(|&wide| wide as u16).collect();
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
            let registers = self.registers.split_off(buckets);
            let extra_bits = self.extra_bits.split_off(buckets.min(self.extra_bits.len()));
            self.raise(&registers, &extra_bits);
        }
    }

    /// Drops the sequence and the extra bits.
    pub fn strip(&mut self) {
        (self.assembly, self.extra_bits) = (None, Vec::new());
    }

    /// Becomes the sketch of both samples, with the smaller number of buckets. It is bare if either is.
    pub fn merge(&mut self, other: &Self) {
        let both = self.assembly.take().zip(other.assembly.as_ref());
        match both.and_then(|(own, theirs)| own.join(theirs)) {
            None => self.strip(),
            joined => self.assembly = joined,
        }
        self.fold(other.registers.len());
        self.raise(&other.registers, &other.extra_bits);
        self.census += other.census;
        // A cut is not forgotten for being another than that of the other sample.
        let key = MIN_COUNT_TAG;
        let is_mixed = self.tag(key) != other.tag(key);
        self.tags.retain(|tag| other.tags.contains(tag));
        self.tags.extend(is_mixed.then(|| (key.into(), "mixed".into())));
    }

    fn raise(&mut self, registers: &[u16], extra_bits: &[u16]) {
        let buckets = self.registers.len();
        if self.extra_bits.len() != buckets || extra_bits.len() != registers.len() {
            self.extra_bits.clear();
            return raise(&mut self.registers, registers);
        }
        for (registers, extra_bits) in zip(registers.chunks(buckets), extra_bits.chunks(buckets)) {
            let own = zip(&mut self.registers, &mut self.extra_bits);
            for ((register, extra), (&other, &other_extra)) in zip(own, zip(registers, extra_bits))
            {
                (*register, *extra) = (other, other_extra).max((*register, *extra));
            }
        }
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

/// The same for a row of [wide scores](Scoring::wide_score), which a k-mer with this score can change.
#[inline(always)]
fn lowest_of_wide(row: &[u32]) -> u16 {
    (row.iter().fold(u32::MAX, |lowest, &wide| lowest.min(wide)) >> 16) as u16
}

/// The registers of a row of wide scores.
fn scores(row: &[u32]) -> impl Iterator<Item = u16> {
    row.iter().map(|&wide| (wide >> 16) as u16)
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
