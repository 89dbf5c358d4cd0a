//! A set from a list in any form.

use anyhow::{Result, ensure};

use super::{Builder, KBL, KmerSet};
use crate::UsageError;
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::container::Container;
use crate::reads::blacklist::Letters;

impl KmerSet {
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
        if Self::recognises(&input) {
            let set = Self::open(input)?;
            agree(set.k())?;
            return Ok(set);
        }
        let builder = Builder { simd, ..Builder::default() };
        let refusal = "so long a list has to be made a .kbl file first, by `kmer-blacklist build`";
        let letters = Letters::read(input, &builder.allowance(refusal))?;
        ensure!(letters.letters > 0, "{label}: the list holds no k-mers");
        let k = letters.own_k().map(agree).transpose()?.or(k).ok_or_else(|| {
            UsageError(format!(
                "{label} holds sequences and not k-mers of one length; give -k, such as -k 31"
            ))
        })?;
        let write = |file: &mut _| builder.write(&letters, &label, k, file).map(drop);
        let set = Self::checked(Container::in_memory(&label, &KBL, write)?)?;
        Ok(Self { warning: letters.warning(&label, k), ..set })
    }
}
