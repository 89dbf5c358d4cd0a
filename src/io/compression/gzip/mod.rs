//! gzip with any number of members, BGZF included, checked to its very end.

pub mod deflate;
pub mod ending;
mod member;
mod midstream;
mod parallel;
mod reader;
mod resumed;

pub use member::{Checksum, Header, Trailer};
pub use parallel::{ParallelReader, PipedReader};
pub use reader::GzipReader;
#[cfg(test)]
use reader::tests;
pub use resumed::ResumedReader;

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];
