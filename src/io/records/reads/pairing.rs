//! Where the mates of some files are.

use anyhow::{Result, bail, ensure};

use super::chunk::Mates;
use crate::UsageError;
use crate::io::input::{InputFile, label};
use crate::summary::count;

/// Where a read's mate is.
#[derive(Clone, Copy)]
pub enum Pairing<'a> {
    /// Every read stands alone.
    Single,
    /// Next to it, where the flags of SAM or BAM or the reads' names say so. Other reads stand alone.
    Flagged,
    /// Every second record is the mate of the one before.
    Interleaved,
    /// In these files, one for each file of first mates.
    Files(&'a [InputFile]),
}

impl<'a> Pairing<'a> {
    /// What `-2`, `--interleaved` and `--single` say of `files`.
    pub(crate) fn of_flags(
        files: &[InputFile],
        mates: &'a [InputFile],
        interleaved: bool,
        single: bool,
    ) -> Result<Self> {
        if single {
            let refusal = "--single cannot go with -2 or --interleaved";
            ensure!(mates.is_empty() && !interleaved, UsageError(refusal.into()));
            return Ok(Self::Single);
        }
        if mates.is_empty() {
            return Ok(if interleaved { Self::Interleaved } else { Self::Flagged });
        }
        let seconds = count(mates.len() as u64, "file", "files");
        ensure!(
            mates.len() == files.len(),
            UsageError(format!("-2 names {seconds}, but READS {}", files.len()))
        );
        if let Some((file, _)) =
            files.iter().zip(mates).find(|(file, mates)| file.is_same_as(mates))
        {
            bail!(UsageError(format!("{} is given as its own mates", label(&file.path))));
        }
        Ok(Self::Files(mates))
    }

    pub(crate) fn mate_files(self) -> &'a [InputFile] {
        if let Self::Files(mates) = self { mates } else { &[] }
    }

    /// A file of first or single reads, and then any files of mates.
    pub(crate) fn files_with(self, file: &'a InputFile) -> impl Iterator<Item = &'a InputFile> {
        [file].into_iter().chain(self.mate_files())
    }

    /// The mates within each file.
    pub(super) fn mates(self) -> Mates {
        match self {
            Self::Single | Self::Files(_) => Mates::None,
            Self::Flagged => Mates::Found,
            Self::Interleaved => Mates::Alternate,
        }
    }
}
