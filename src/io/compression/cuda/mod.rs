//! Inflating gzip on the GPU: many small files at once, or one long stream.
//!
//! The device reports no errors. Whatever it does not take, or finds wrong, is read by the host.

mod chain;
mod files;
mod handover;
mod inflater;
mod reader;
mod rounds;
#[cfg(test)]
mod tests;

pub use files::{FileInflater, MAX_FILE_BYTES};
pub use handover::{Handover, HandoverReader, Replay};
pub use reader::DeviceReader;
pub use rounds::{Rounds, Size, Stored};
