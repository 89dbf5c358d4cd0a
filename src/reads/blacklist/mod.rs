//! Exact sets of k-mers: those of any size in which reads are looked up, and short ones for sketches to ignore.

mod cpu;
mod cuda;
mod identity;
mod letters;
mod lines;
mod run;
pub(crate) mod set;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::engine::threads;
use crate::io::Input;

pub use cpu::Lookup;
pub(crate) use cpu::LookupShape;
pub(crate) use cuda::BlacklistView;
pub use cuda::DeviceBlacklist;
pub use identity::Identity;
#[doc(hidden)]
pub use letters::{Allowance, Letters};
pub use run::{BuildOptions, Format, show};
pub(crate) use run::{build_with, count_kmers};
pub(crate) use set::DeviceKmerSet;
pub use set::KmerSet;
#[doc(hidden)]
pub use set::{Builder, Built};

/// A [`Blacklist`] of this many k-mers takes about 6 GB to look up.
const MAX_KMERS: u64 = 1 << 28;

/// A set of canonical k-mers.
#[derive(Debug)]
pub struct Blacklist {
    k: u8,
    kmers: Vec<u64>,
    identity: Identity,
    /// About the sequences that it was just made from.
    pub(crate) warning: Option<String>,
}

impl Blacklist {
    /// The set of these canonical k-mers, which may repeat and come in any order.
    pub fn new(k: u8, mut kmers: Vec<u64>) -> Self {
        threads::install(|| kmers.par_sort_unstable());
        kmers.dedup();
        Self { k, identity: Identity::of(k, kmers.iter().copied()), kmers, warning: None }
    }

    /// Reads a `.kbl` file, or lists every unbroken window of sequences. A list that is made of
    /// k-mers has to have this `k`.
    pub fn read(input: Input, k: u8) -> Result<Self> {
        set::check_k(k)?;
        let label = input.label().to_owned();
        let agree = |own: u8| {
            ensure!(own == k, "{label} lists {own}-mers, but the sketches have k={k}");
            Ok(())
        };
        let too_long = format!(
            "a sketch's blacklist is limited to {MAX_KMERS} k-mers or letters; `kmer-blacklist filter` takes more"
        );
        let mut warning = None;
        let kmers: Vec<_> = if KmerSet::recognises(&input) {
            let list = set::Stored::open(input)?;
            agree(list.k())?;
            ensure!(list.facts.kmers <= MAX_KMERS, "{label}: {too_long}");
            Letters::of_list(list).kmers(k).collect()
        } else {
            // Letters are counted with the few that each chunk repeats.
            let letters = Letters::read(input, &Allowance::new(MAX_KMERS / 64 * 65, too_long))?;
            letters.own_k().map_or(Ok(()), agree)?;
            warning = letters.warning(&label, k);
            letters.kmers(k).collect()
        };
        ensure!(!kmers.is_empty(), "{label}: the blacklist holds no {k}-mers");
        Ok(Self { warning, ..Self::new(k, kmers) })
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
