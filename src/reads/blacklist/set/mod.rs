//! The `.kbl` file: an exact set of k-mers that is searched where it lies.
//!
//! As in SSHash (Pibiri 2022), the sequence that spells the k-mers is stored at two bits a base and indexed
//! by minimizers. Each piece of it lies in the index itself, which saves a look at memory.
//! `kernels/reads/kmer_set.cuh` searches the same bytes.

mod build;
mod cuda;
mod encode;
mod join;
mod lookup;
mod minimizers;
mod piece;
mod read;
mod scheme;
mod sieve;
mod slice;
mod sort;
mod stored;
#[cfg(test)]
mod tests;
mod version_1;

use std::io::Write;

use anyhow::Result;
use needletail::parser::{LineEnding, write_fasta};
use rayon::prelude::*;

use super::Identity;
use crate::io::Input;
use crate::sequence::spell;
use piece::Piece;
use slice::Record;

pub(crate) use build::check_k;
pub use build::{Builder, Built};
pub use cuda::DeviceKmerSet;
pub(crate) use lookup::{Searcher, Tables};
pub(crate) use minimizers::Minimizer;
pub(crate) use sieve::{LazySieve, Sieve};
pub(super) use slice::SLICES;
pub(super) use stored::Stored;

/// An exact set of canonical k-mers, up to those of a human genome and beyond.
pub struct KmerSet {
    /// Of the current version.
    stored: Stored,
    /// About what it was just made from.
    pub(crate) warning: Option<String>,
}

impl KmerSet {
    /// Whether `input` is a `.kbl` file.
    pub fn recognises(input: &Input) -> bool {
        Stored::recognises(input)
    }

    /// The length of the k-mers.
    pub fn k(&self) -> u8 {
        self.stored.k()
    }

    /// What tells this set from any other.
    pub fn identity(&self) -> Identity {
        Identity {
            kmers: self.stored.facts.kmers,
            digest: bytemuck::cast(self.stored.facts.digest),
        }
    }

    /// The size of its file.
    pub fn bytes(&self) -> u64 {
        self.stored.file.bytes()
    }

    /// Whether this canonical k-mer is listed.
    pub fn contains(&self, kmer: u64) -> bool {
        let (tables, mut is_listed) = (self.tables(), false);
        let wanted = Record { piece: Piece::of_kmer(tables.scheme, kmer), is_scattered: false };
        tables.find(&mut vec![(wanted, ())], |(), windows| is_listed |= windows != 0);
        is_listed
    }

    /// The k-mers, in an order that depends on nothing but the set.
    pub fn kmers(&self) -> impl Iterator<Item = u64> {
        (0..SLICES).flat_map(|index| self.kmers_of(index))
    }

    /// Writes a record for each k-mer, named as BBTools names it.
    pub fn write_fasta(&self, output: &mut impl Write) -> Result<()> {
        let records = |index| {
            let (mut text, mut name, mut letters) = (Vec::new(), Vec::new(), Vec::new());
            for kmer in self.kmers_of(index) {
                name.clear();
                letters.clear();
                write!(name, "kmer_{kmer:x}").expect("a vector takes any text");
                letters.extend(spell(kmer, self.k()));
                write_fasta(&name, &letters, &mut text, LineEnding::Unix)
                    .expect("a vector takes any text");
            }
            text
        };
        for indices in Vec::from_iter(0..SLICES).chunks(rayon::current_num_threads()) {
            let texts: Vec<_> = indices.par_iter().copied().map(records).collect();
            texts.iter().try_for_each(|text| output.write_all(text))?;
        }
        Ok(())
    }

    pub(crate) fn tables(&self) -> Tables<'_> {
        self.stored.tables().expect("they were checked on opening")
    }

    /// None for a set that would not gain by one.
    pub(crate) fn sieve(&self) -> Option<Sieve> {
        Sieve::new(self.tables(), self.stored.facts.kmers)
    }

    fn kmers_of(&self, slice: usize) -> impl Iterator<Item = u64> {
        let tables = self.tables();
        tables.pieces_of(slice).flat_map(move |piece| piece.kmers(tables.scheme))
    }
}
