//! The `.kbl` file: an exact set of k-mers that is searched where it lies.
//!
//! Its sections are the slices, a table of them, the presence map, and a few facts.
//! `kernels/reads/kmer_set.cuh` searches the same bytes.

mod build;
mod cuda;
mod presence;
mod read;
mod slice;
mod sort;
#[cfg(test)]
mod tests;

use std::io::Write;

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use needletail::parser::{LineEnding, write_fasta};
use rayon::prelude::*;

use super::Identity;
use crate::io::Input;
use crate::io::container::{Container, Kind};
use crate::sequence::{MAX_K, spell};
use presence::Shape;
use slice::{Bucket, PADDING, SLICES, Slice, Widths, key_of, kmer_of, slice_of};

pub(crate) use build::check_k;
pub use build::{Builder, Built};
pub use cuda::DeviceKmerSet;

const KBL: Kind = Kind { magic: *b"\x89KBL\r\n\x1a\n", version: 1, name: "a .kbl list" };

/// An exact set of canonical k-mers, up to those of a human genome and beyond.
pub struct KmerSet {
    file: Container,
    facts: Facts,
    /// About the sequences that it was just made from.
    pub(crate) warning: Option<String>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Facts {
    k: u64,
    kmers: u64,
    /// The low half first.
    digest: [u64; 2],
}

/// The tables of a [`KmerSet`], for looking up many k-mers.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub k: u8,
    slices: &'a [u8],
    /// Where each slice starts, above the 8 bits that hold its bucket bits; and where the last ends.
    places: &'a [u64],
    presence: &'a [u64],
}

impl KmerSet {
    /// Whether `input` is a `.kbl` file.
    pub fn recognises(input: &Input) -> bool {
        input.head().starts_with(&KBL.magic)
    }

    /// Opens a `.kbl` file.
    pub fn open(input: Input) -> Result<Self> {
        Self::checked(Container::open(input, &KBL)?)
    }

    /// The length of the k-mers.
    pub fn k(&self) -> u8 {
        self.facts.k as u8
    }

    /// What tells this set from any other.
    pub fn identity(&self) -> Identity {
        Identity { kmers: self.facts.kmers, digest: bytemuck::cast(self.facts.digest) }
    }

    /// The size of its file.
    pub fn bytes(&self) -> u64 {
        self.file.bytes()
    }

    /// Whether this canonical k-mer is listed.
    pub fn contains(&self, kmer: u64) -> bool {
        let mut is_listed = false;
        self.tables().find(&[kmer], |_| is_listed = true);
        is_listed
    }

    /// The k-mers, in an order that depends on nothing but the set.
    pub fn kmers(&self) -> impl Iterator<Item = u64> {
        let tables = self.tables();
        (0..SLICES).flat_map(move |index| tables.kmers_of(index))
    }

    /// Writes a record for each k-mer, named as BBTools names it.
    pub fn write_fasta(&self, output: &mut impl Write) -> Result<()> {
        let records = |index| {
            let (mut text, mut name, mut letters) = (Vec::new(), Vec::new(), Vec::new());
            for kmer in self.tables().kmers_of(index) {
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
        Tables::of(&self.file, self.k()).expect("they were checked on opening")
    }

    /// A checksum shows that a file is as it was written, but not that we wrote it.
    fn checked(file: Container) -> Result<Self> {
        let corrupt = format!("{} is corrupt: its tables do not fit together", file.label());
        let facts: &[Facts] = file.section(3)?;
        ensure!(facts.len() == 1 && (1..=MAX_K.into()).contains(&facts[0].k), corrupt);
        let facts = facts[0];
        ensure!(Tables::of(&file, facts.k as u8)?.fit(), corrupt);
        Ok(Self { file, facts, warning: None })
    }
}

impl<'a> Tables<'a> {
    /// Lookups that wait for memory together.
    const GROUP: usize = 32;

    fn of(file: &'a Container, k: u8) -> Result<Self> {
        Ok(Self {
            k,
            slices: file.section(0)?,
            places: file.section(1)?,
            presence: file.section(2)?,
        })
    }

    /// Clears the bits of `windows` that cannot be listed. `codes` has one word more.
    #[inline(always)]
    pub fn rule_out(self, codes: &[u64], windows: &mut [u32]) {
        self.shape().rule_out(codes, windows, self.presence);
    }

    /// Calls `found` with the index of each of `kmers` that is listed.
    #[inline(always)]
    pub fn find(self, kmers: &[u64], mut found: impl FnMut(usize)) {
        for (first, kmers) in (0..).step_by(Self::GROUP).zip(kmers.chunks(Self::GROUP)) {
            let keys = kmers.iter().map(|&kmer| key_of(kmer, self.k));
            keys.clone().for_each(|key| self.slice(slice_of(key)).prefetch(key));
            let mut searches = [(Bucket::default(), 0); Self::GROUP];
            for (search, key) in searches.iter_mut().zip(keys) {
                let slice = self.slice(slice_of(key));
                *search = (slice.bucket_of(key), slice.widths.remainder(key));
            }
            for (index, (bucket, remainder)) in searches[..kmers.len()].iter().enumerate() {
                if bucket.contains(*remainder) {
                    found(first + index);
                }
            }
        }
    }

    fn kmers_of(self, index: usize) -> impl Iterator<Item = u64> {
        self.slice(index).keys(index).map(move |key| kmer_of(key, self.k))
    }

    #[inline(always)]
    fn shape(self) -> Shape {
        Shape::new(self.k, self.presence.len() as u64)
    }

    #[inline(always)]
    fn start(self, index: usize) -> usize {
        (self.places[index] >> 8) as usize
    }

    #[inline(always)]
    fn slice(self, index: usize) -> Slice<'a> {
        let widths = Widths::new(self.k, u32::from(self.places[index] as u8));
        Slice { bytes: &self.slices[self.start(index)..], widths }
    }

    fn fit(self) -> bool {
        let is_place = |&place: &u64| (place >> 8).is_multiple_of(8) && (place as u8) < 32;
        let has_room = |index| self.slice(index).fits(self.start(index + 1) - self.start(index));
        self.places.len() == SLICES + 1
            && self.places.iter().all(is_place)
            && self.places.is_sorted()
            && self.start(SLICES) + PADDING.len() == self.slices.len()
            && (1..1 << 32).contains(&self.presence.len())
            && (0..SLICES).into_par_iter().all(has_room)
    }
}
