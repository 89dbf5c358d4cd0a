//! Principal components of a marker table's individuals, from an exact integer Gram matrix.
//!
//! The matrix is summed in one pass and in any order. Every centring follows from it. [`Analysis`] does
//! that for a table, and [`analyse`] writes the result. By hand, it is:
//!
//! ```
//! use seqsluice::pca::{Centre, Components, CpuAccumulator, Gram, Values};
//! use seqsluice::simd::Simd;
//!
//! let gram = Gram::new(3, Values::Depth, 1)?;
//! let mut accumulator = CpuAccumulator::new(&gram, Simd::best());
//! accumulator.add(&[9, 8, 0]);
//! accumulator.add(&[0, 1, 4_000_000_000]);
//! accumulator.flush();
//!
//! let matrix = gram.take();
//! assert_eq!((matrix.markers(), matrix.product(0, 1)), (2, 72));
//! assert_eq!(matrix.product(2, 2), 16_000_000_000_000_000_000);
//! assert!(Components::new(&matrix, Centre::Markers, 1)?.scores[0][2] > 0.0);
//! # anyhow::Ok(())
//! ```

mod analysis;
mod components;
mod corrected;
mod cpu;
mod cuda;
mod gram;
mod job;
#[cfg(test)]
mod plain;
mod plot;
mod report;
mod run;
#[cfg(test)]
mod tests;

pub use analysis::{Analysis, Options};
pub use components::{Centre, Components};
pub use cpu::CpuAccumulator;
pub use cuda::CudaAccumulator;
pub use gram::{Gram, MOST_INDIVIDUALS, Matrix, Values};
pub use job::{Summed, sum_table};
pub use run::{Extras, analyse};
