//! Lists of k-mers, and filtering reads by them.

pub mod blacklist;
pub mod filter;
