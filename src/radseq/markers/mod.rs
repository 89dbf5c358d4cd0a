//! RAD-seq marker tables: building them from reads, and reading them on the CPU and the GPU.
//!
//! A table has a row for each marker: an id, a sequence, and its depth in each individual. The
//! format is RADSex's (Feron et al. 2021).
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::markers::Table;
//! use seqsluice::pipeline::{Backend, Engine};
//!
//! # let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, "id\tsequence\tm1\tf1\n0\tACGT\t7\t0\n1\tTTGA\t2\t31\n")?;
//! let table = Table::open(file.path())?;
//! assert_eq!(table.header.individuals, ["m1", "f1"]);
//!
//! let (engine, mut reads) = (Engine::new(Backend::Auto, NonZero::<usize>::MIN), 0);
//! let sum_batch = |_: &_, depths: &[u32], sum: &mut u32| {
//!     *sum = depths.iter().sum();
//!     Ok(size_of::<u32>())
//! };
//! table.map_depths(&engine, sum_batch, |sum| Ok(reads += *sum))?;
//! assert_eq!(reads, 40);
//! # anyhow::Ok(())
//! ```

pub mod build;
mod cpu;
mod cuda;
mod depth;
mod dialect;
mod first_line;
mod header;
mod histogram;
mod job;
mod plain;
mod popmap;
mod rows;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use cpu::CpuParser;
pub(crate) use cuda::CudaParser;
pub use depth::{DepthOptions, depths};
pub(crate) use first_line::FirstLine;
pub use header::{Header, MOST_INDIVIDUALS};
#[doc(hidden)]
pub use popmap::{Comparison, Popmap};
pub use rows::Rows;
pub use table::{Table, TableArgument};
