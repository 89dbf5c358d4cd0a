//! From arguments to files, and from files to samples.

pub mod layout;
mod list;
pub mod mates;
pub mod names;
pub mod paths;
