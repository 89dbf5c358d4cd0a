//! A set from a list in any form.

use anyhow::{Result, ensure};

use super::stored::{KBL, Stored};
use super::{Builder, KmerSet};
use crate::UsageError;
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::container::Container;
use crate::reads::blacklist::Letters;

/// A list of version 1 with this many k-mers takes long enough to convert that it is worth storing anew.
const SLOW_TO_CONVERT: u64 = 10_000_000;

impl KmerSet {
    /// Opens a `.kbl` file. One of version 1 is converted, in memory.
    pub fn open(input: Input) -> Result<Self> {
        Self::of_stored(Stored::open(input)?, Builder::default())
    }

    fn of_stored(stored: Stored, builder: Builder) -> Result<Self> {
        if stored.is_current() {
            return Ok(Self { stored, warning: None });
        }
        let (label, k) = (stored.file.label().to_owned(), stored.k());
        let warning = (stored.facts.kmers >= SLOW_TO_CONVERT).then(|| {
            format!("{label} has format version 1, and is converted on every run; `kmer-blacklist build OLD.kbl -o NEW.kbl` does that once")
        });
        Ok(Self { warning, ..Self::of_letters(&Letters::of_list(stored), &label, k, builder)? })
    }

    /// Opens a `.kbl` file, or makes a set in memory from a list in any other form. `k` is needed
    /// unless that list consists of k-mers.
    pub fn read(input: Input, k: Option<u8>, simd: Simd) -> Result<Self> {
        let label = input.label().to_owned();
        let agree = |own: u8| match k {
            Some(k) if k != own => {
                Err(UsageError(format!("{label} lists {own}-mers, but -k is {k}")))
            }
            _ => Ok(own),
        };
        let builder = Builder { simd, ..Builder::default() };
        if Self::recognises(&input) {
            let stored = Stored::open(input)?;
            agree(stored.k())?;
            return Self::of_stored(stored, builder);
        }
        let refusal = "so long a list has to be made a .kbl file first, by `kmer-blacklist build`";
        let letters = Letters::read(input, &builder.allowance(refusal))?;
        ensure!(letters.letters > 0, "{label}: the list holds no k-mers");
        let k = letters.own_k().map(agree).transpose()?.or(k).ok_or_else(|| {
            UsageError(format!(
                "{label} holds sequences and not k-mers of one length; give -k, such as -k 31"
            ))
        })?;
        Self::of_letters(&letters, &label, k, builder)
    }

    /// The set of `letters`, in memory.
    pub(crate) fn of_letters(
        letters: &Letters,
        label: &str,
        k: u8,
        builder: Builder,
    ) -> Result<Self> {
        let write = |file: &mut _| builder.write(letters, label, k, file).map(drop);
        let stored = Stored::checked(Container::in_memory(label, &KBL, write)?)?;
        Ok(Self { stored, warning: letters.warning(label, k) })
    }
}
