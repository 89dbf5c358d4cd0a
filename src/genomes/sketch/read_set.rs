//! One sample's files, as sources of whole reads.

use std::slice;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::part::Content;
use crate::io::records::reads::{Pairing, ReadSource};
use crate::io::samples::paths::InputFile;
use crate::io::samples::{MateCheck, names};

/// What takes the names of a file's reads, and whether they are second mates.
pub(crate) type Check = (Arc<MateCheck>, bool);
type CheckedSource = (ReadSource, Option<Check>);

pub(crate) struct ReadSet {
    pub name: String,
    /// Whether FASTA is taken for reads, whatever it looks like.
    pub are_reads: bool,
    pub(super) files: Vec<ReadFile>,
}

pub(super) struct ReadFile {
    pub file: InputFile,
    /// Set if it had to be looked into early, since a pipe cannot be opened twice.
    pub content: Option<Content>,
    pub check: Option<Check>,
}

impl ReadSet {
    /// The size of its files, unless one is a pipe.
    pub fn bytes(&self) -> Option<u64> {
        self.files.iter().map(|own| own.file.size).sum()
    }

    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut InputFile> {
        self.files.iter_mut().map(|own| &mut own.file)
    }

    pub fn checks(&self) -> Vec<Check> {
        self.files.iter().filter_map(|own| own.check.clone()).collect()
    }

    /// At least one source, and whether any file is known to hold reads. Plain files are cut every
    /// `section_bytes` or so.
    pub fn into_sources(self, section_bytes: u64) -> Result<(Vec<CheckedSource>, bool)> {
        let (mut sources, mut are_reads) = (Vec::new(), self.are_reads);
        for ReadFile { file, content, check } in self.files {
            let is_plain_from_name = names::has_sequence_suffix(&file.path)
                && (are_reads || !names::is_named_fasta(&file.path));
            let look =
                || (file.size.is_some() && !is_plain_from_name).then(|| Content::open(&file));
            let content = content.map(Ok).or_else(look).transpose()?;
            are_reads |= content.as_ref().is_some_and(Content::holds_reads);
            let own = match content {
                Some(Content::Sketches(reader)) => bail!(
                    "{} holds sketches, which cannot be screened or profiled; give the reads themselves",
                    reader.label()
                ),
                Some(Content::Sequences(input)) if file.size.is_none() => {
                    vec![ReadSource::of_input(file.adopt(*input))]
                }
                _ => ReadSource::of_files(slice::from_ref(&file), Pairing::Single, section_bytes)?,
            };
            sources.extend(own.into_iter().map(|source| (source, check.clone())));
        }
        Ok((sources, are_reads))
    }
}
