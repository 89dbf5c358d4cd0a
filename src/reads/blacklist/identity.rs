//! What tells one set of k-mers from another.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// Stands for a set of k-mers, whatever the order, strand or format that it was given in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// The size of the set.
    pub kmers: u64,
    /// The wrapping sum of each k-mer's XXH3-128, seeded with k.
    pub digest: u128,
}

impl Identity {
    #[inline(always)]
    pub(super) fn of(k: u8, distinct: impl Iterator<Item = u64>) -> Self {
        let of_one = |kmer: u64| Self {
            kmers: 1,
            digest: xxh3_128_with_seed(&kmer.to_le_bytes(), k.into()),
        };
        distinct.map(of_one).fold(Self::default(), Self::add)
    }
}

/// The union of two sets that share no k-mer, so that a large set can be digested in parts.
impl Add for Identity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { kmers: self.kmers + other.kmers, digest: self.digest.wrapping_add(other.digest) }
    }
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
