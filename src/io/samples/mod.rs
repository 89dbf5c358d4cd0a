//! From arguments to files, and from files to samples.

mod list;
pub mod mates;
pub mod names;
pub mod paths;
