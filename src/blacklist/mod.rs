//! Exact sets of k-mers for a sketch to ignore, and their lookup on the CPU and the GPU.

mod cpu;
mod cuda;
mod text;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128_with_seed;

pub use cpu::{Lookup, LookupShape};
pub(crate) use cuda::BlacklistView;
pub use cuda::DeviceBlacklist;

/// A set of canonical k-mers.
#[derive(Debug)]
pub struct Blacklist {
    k: u8,
    kmers: Vec<u64>,
    identity: Identity,
}

impl Blacklist {
    /// The set of these canonical k-mers, which may repeat and come in any order.
    pub fn new(k: u8, mut kmers: Vec<u64>) -> Self {
        kmers.par_sort_unstable();
        kmers.dedup();
        // A sum, so that a list too large for memory can be digested in parts.
        let digests = kmers.iter().map(|kmer| xxh3_128_with_seed(&kmer.to_le_bytes(), k.into()));
        let identity =
            Identity { kmers: kmers.len() as u64, digest: digests.fold(0, u128::wrapping_add) };
        Self { k, kmers, identity }
    }

    /// The length of the k-mers.
    pub fn k(&self) -> u8 {
        self.k
    }

    /// The k-mers, in ascending order.
    pub fn kmers(&self) -> &[u64] {
        &self.kmers
    }

    /// What tells this set from any other.
    pub fn identity(&self) -> Identity {
        self.identity
    }
}

/// Stands for a set of k-mers, whatever the order, strand or format that it was given in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The size of the set.
    pub kmers: u64,
    /// The wrapping sum of each k-mer's XXH3-128, seeded with k.
    pub digest: u128,
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-kmers:{:032x}", self.kmers, self.digest)
    }
}

impl FromStr for Identity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kmers, digest) = text.split_once("-kmers:").context("not a blacklist's identity")?;
        Ok(Self { kmers: kmers.parse()?, digest: u128::from_str_radix(digest, 16)? })
    }
}
