//! Small streaming genomics filters that use an NVIDIA GPU where it pays.
//!
//! | Module | Does | Keeps on a GPU |
//! |---|---|---|
//! | [`sketch`] | Sketches genomes and reads | [`DeviceBlacklist`](blacklist::DeviceBlacklist) |
//! | [`search`], [`screen`], [`profile`] | Compare sketches, find them in reads, and tell how much of each there is | [`DeviceDatabase`](search::DeviceDatabase) |
//! | [`blacklist`], [`filter`] | Make exact sets of k-mers, and drop the reads that hold them | |
//! | [`markers`] | Builds and reads RAD-seq marker tables | |
//! | [`assoc`] | Tests markers for association with a group | [`CudaEvaluator`](assoc::CudaEvaluator) |
//! | [`pca`] | Finds the principal components of a table | [`CudaAccumulator`](pca::CudaAccumulator) |
//! | [`align`] | Places markers and reads on a genome | [`CudaAligner`](align::CudaAligner) |
//!
//! What a program does is a function of its module. That takes an [`Engine`](pipeline::Engine), the
//! input, options whose fields are the program's flags, and a writer, and returns a [`Summary`]. The
//! engine chooses between CPU and GPU, so the types of the last column are only for those who bring
//! their own batches.
//!
//! Results never depend on the back end, the number of threads, the size of batches or the
//! instruction set. Each module has an example, which runs in a clone of the repository.

#![warn(unnameable_types)]

#[doc(hidden)]
pub mod cli;
mod engine;
mod error;
mod genomes;
pub mod io;
#[cfg(test)]
mod layers;
mod mapping;
mod radseq;
mod reads;
mod sequence;
#[cfg(test)]
mod simulate;
mod summary;

pub use engine::{gpu, pipeline, simd};
pub use error::UsageError;
pub use genomes::{profile, screen, search, sketch};
pub use radseq::{assoc, markers, pca};
pub use reads::filter;
pub use summary::Summary;

/// Places reads and markers on a genome: seeds from an FM-index, nvBowtie's selection among their
/// hits, and banded alignment with BWA-MEM's costs.
///
/// ```
/// use seqsluice::align::{Batch, CpuAligner, Genome, Index, Settings};
/// use seqsluice::{io::Input, simd::Simd};
///
/// let fasta = b">phage\nGGGCGGCGACCTCGCGGGTTTTCGCTATTTATGAAAATTTTCCGGTTTAAGGCGTTTCCG\n";
/// let genome = Genome::read(Input::new("phage.fa", &fasta[..])?, u64::MAX, Simd::best())?;
/// let index = Index::new(genome, 0)?;
///
/// let mut batch = Batch::new(1, Simd::best());
/// batch.push(b"CTCGCGGGTTTTCGCTATTTATGAAAATTTTCCGGTTTAA");
/// CpuAligner::new(&index, Settings::default(), Simd::best()).align(&mut batch);
/// assert_eq!(index.contigs().find(batch.placements()[0].trace.position), (0, 10));
/// # anyhow::Ok(())
/// ```
pub mod align {
    pub use crate::mapping::*;
    pub use crate::radseq::placing::{MarkerExtras, MarkerFilters, markers};
}

/// Exact sets of k-mers.
///
/// A [`KmerSet`](blacklist::KmerSet) is a `.kbl` file of any size, in which reads are looked up. A [`Blacklist`](blacklist::Blacklist) is a
/// short list for sketches to ignore, and a [`Lookup`](blacklist::Lookup) arranges it by their buckets.
///
/// ```
/// use seqsluice::blacklist::KmerSet;
/// use seqsluice::{io::Input, kmer, simd::Simd};
///
/// let set = KmerSet::read(Input::new("list", &b"GATTACA\nCCCCCCC\n"[..])?, None, Simd::best())?;
/// let is_listed = |letters| kmer::canonical_kmers(letters, set.k()).all(|kmer| set.contains(kmer));
/// assert!(is_listed(b"TGTAATC") && !is_listed(b"GATTACC"));
/// # anyhow::Ok(())
/// ```
pub mod blacklist {
    pub use crate::genomes::sketch::listing::build_list as build;
    pub use crate::reads::blacklist::*;
}

/// K-mers and their hash, as BBTools defines them.
///
/// A k-mer has two bits for each base, the first highest: A=0, C=1, T=U=2, G=3, in either case. Its
/// canonical form is the larger of the two strands. Any other letter breaks the window.
///
/// ```
/// use seqsluice::kmer::{canonical_kmers, spell};
///
/// let kmers = canonical_kmers(b"aacNGTT", 3).map(|kmer| Vec::from_iter(spell(kmer, 3)));
/// assert_eq!(Vec::from_iter(kmers), [b"GTT", b"GTT"]);
/// ```
pub mod kmer {
    pub use crate::sequence::*;
}
