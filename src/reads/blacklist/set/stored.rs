//! A `.kbl` file of either version, checked, and the sequence that it holds.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};

use super::lookup::Tables;
use super::scheme::Scheme;
use super::version_1;
use crate::io::Input;
use crate::io::container::{Container, Kind};
use crate::sequence::MAX_K;

pub const KBL: Kind = Kind { magic: *b"\x89KBL\r\n\x1a\n", version: 2, name: "a .kbl list" };

pub struct Stored {
    pub file: Container,
    pub facts: Facts,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Facts {
    pub k: u64,
    pub kmers: u64,
    /// The low half first.
    pub digest: [u64; 2],
}

impl Stored {
    pub fn recognises(input: &Input) -> bool {
        input.head().starts_with(&KBL.magic)
    }

    pub fn open(input: Input) -> Result<Self> {
        Self::checked(Container::open(input, &KBL)?)
    }

    /// A checksum shows that a file is as it was written, but not that we wrote it.
    pub fn checked(file: Container) -> Result<Self> {
        let facts: &[Facts] = file.section(3)?;
        // No k-mer takes under a bit.
        let are_possible =
            |facts: Facts| (1..=MAX_K.into()).contains(&facts.k) && facts.kmers <= 8 * file.bytes();
        ensure!(facts.len() == 1 && are_possible(facts[0]), corrupt(&file));
        let stored = Self { facts: facts[0], file };
        let fit = if stored.is_current() {
            stored.tables()?.fit()
        } else {
            version_1::Tables::of(&stored.file, stored.k())?.fit()
        };
        ensure!(fit, corrupt(&stored.file));
        Ok(stored)
    }

    pub fn k(&self) -> u8 {
        self.facts.k as u8
    }

    pub fn is_current(&self) -> bool {
        self.file.version() == KBL.version
    }

    /// Those of a current file.
    pub fn tables(&self) -> Result<Tables<'_>> {
        let file = &self.file;
        let places = file.section(2)?.try_into().with_context(|| corrupt(file))?;
        Ok(Tables {
            scheme: Scheme::new(self.k()),
            records: file.section(0)?,
            directories: file.section(1)?,
            places,
        })
    }

    /// Calls `visit` with each stretch of sequence in these `slices`: its letters, the first highest, and how many.
    pub fn spell(&self, slices: Range<usize>, mut visit: impl FnMut(u128, u32)) {
        const CHECKED: &str = "they were checked on opening";
        if self.is_current() {
            let tables = self.tables().expect(CHECKED);
            let spelled = slices
                .flat_map(|index| tables.pieces_of(index))
                .map(|piece| piece.spelled(tables.scheme));
            spelled.for_each(|([letters, _], len)| visit(letters, len));
        } else {
            let tables = version_1::Tables::of(&self.file, self.k()).expect(CHECKED);
            slices
                .flat_map(|index| tables.kmers_of(index))
                .for_each(|kmer| visit(kmer.into(), self.k().into()));
        }
    }
}

fn corrupt(file: &Container) -> String {
    format!("{} is corrupt: its tables do not fit together", file.label())
}
