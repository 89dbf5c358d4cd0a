//! How a sketch was made.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Scoring;
use crate::reads::blacklist::{Blacklist, Identity, Lookup, LookupShape};
use crate::sequence::MAX_K;

/// The numbers of buckets, of which the powers of two are allowed.
pub const BUCKETS: RangeInclusive<usize> = 64..=131_072;
/// The allowed numbers of exponent bits.
pub const EXPONENTS: RangeInclusive<u8> = 1..=8;

/// Sketches can be compared only if they agree in all of this but `buckets`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The k-mer length.
    pub k: u8,
    /// The number of registers.
    pub buckets: usize,
    /// The bits of a score that count leading zeros.
    pub exponent: u8,
    /// The seed of the hash.
    pub seed: u64,
    /// The k-mers that were left out.
    pub filter: Filter,
}

/// What is known of a sketch's blacklist.
#[derive(Clone, Debug)]
pub enum Filter {
    /// There was none.
    None,
    /// The list itself.
    List(Arc<Blacklist>),
    /// Enough to recognise the list.
    Identified(Identity),
    /// Only the name of its file, which is all that BBTools records.
    Named(String),
}

impl Default for Settings {
    fn default() -> Self {
        Self { k: 25, buckets: 2048, exponent: 5, seed: 12345, filter: Filter::None }
    }
}

impl Settings {
    /// Refuses values outside the limits.
    pub fn validate(&self) -> Result<()> {
        let Self { k, buckets, exponent, .. } = self;
        ensure!((1..=MAX_K).contains(k), "k is {k}, but has to be from 1 to {MAX_K}");
        ensure!(
            buckets.is_power_of_two() && BUCKETS.contains(buckets),
            "there are {buckets} buckets, but there has to be a power of two from {} to {}",
            BUCKETS.start(),
            BUCKETS.end()
        );
        ensure!(
            EXPONENTS.contains(exponent),
            "the exponent is {exponent}, but has to be from {} to {}",
            EXPONENTS.start(),
            EXPONENTS.end()
        );
        Ok(())
    }

    /// The layout of the scores.
    pub fn scoring(&self) -> Scoring {
        Scoring::new(self.exponent)
    }

    /// The blacklist, if it is at hand, arranged for these settings.
    pub fn lookup(&self) -> Option<Lookup> {
        self.filter.list().map(|list| Lookup::new(list, self.seed, self.buckets))
    }

    pub(super) fn lookup_shape(&self) -> LookupShape {
        LookupShape { k: self.k, seed: self.seed, buckets: self.buckets }
    }
}

impl Filter {
    /// The list, if it is at hand.
    pub fn list(&self) -> Option<&Blacklist> {
        match self {
            Self::List(list) => Some(list),
            _ => None,
        }
    }

    /// The list's identity, if that is known.
    pub fn identity(&self) -> Option<Identity> {
        match self {
            Self::List(list) => Some(list.identity()),
            Self::Identified(identity) => Some(*identity),
            Self::None | Self::Named(_) => None,
        }
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.identity()) {
            (_, Some(identity)) => identity.fmt(formatter),
            (Self::Named(name), _) => name.fmt(formatter),
            _ => formatter.write_str("none"),
        }
    }
}
