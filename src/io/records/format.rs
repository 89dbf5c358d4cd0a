//! Which format an input holds, told from its content.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use noodles_sam::header::ReadGroups;

use super::alignment::{BAM_MAGIC, Encoding, is_sam};
use super::fastx::{TextFormat, all, is_blank};
use crate::io::Input;

/// FASTA is protein if its head has this many of the letters that only amino acids have, and those are a
/// tenth of all. They are a third of a protein.
pub const MIN_PROTEIN_LETTERS: usize = 4;

/// How reads are stored.
#[derive(Clone, Debug, PartialEq)]
pub enum ReadFormat {
    /// FASTA.
    Fasta,
    /// FASTQ.
    Fastq,
    /// BAM, with the bytes that come before its first record.
    Bam(Arc<[u8]>),
    /// SAM, with its header, which may be empty.
    Sam(Arc<[u8]>),
}

/// The error of giving a marker table where sequences are read. It has the input's label.
#[doc(hidden)]
#[derive(Debug)]
pub struct IsMarkerTable(pub String);

impl fmt::Display for IsMarkerTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is a marker table", self.0)
    }
}

impl std::error::Error for IsMarkerTable {}

impl ReadFormat {
    /// Such as `FASTQ`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Fasta => "FASTA",
            Self::Fastq => "FASTQ",
            Self::Bam(_) => "BAM",
            Self::Sam(_) => "SAM",
        }
    }

    /// Whether an input that starts so is meant as records, be they valid or not.
    pub(crate) fn recognises(head: &[u8]) -> bool {
        encoding(head).is_some()
            || matches!(head.trim_ascii_start(), [b'>' | b'@' | 0x80.., ..] | [])
    }

    /// Whether it starts as SAM or BAM does.
    pub(super) fn is_alignment(head: &[u8]) -> bool {
        encoding(head).is_some()
    }

    /// Reads the header of SAM or BAM, and refuses protein and marker tables.
    /// None if `input` starts with no record's mark.
    pub(crate) fn read(input: &mut Input) -> Result<Option<Self>> {
        let label = input.label().to_owned();
        let table_starts = [&b"#Number of markers"[..], b"#source:", b"id\tsequence"];
        ensure!(
            !table_starts.iter().any(|start| input.head().starts_with(start)),
            IsMarkerTable(label)
        );
        let mut read = || {
            if let Some(encoding) = encoding(input.head()) {
                let header = encoding.read_header(input)?.into();
                return Ok(Some(if encoding == Encoding::Bam {
                    Self::Bam(header)
                } else {
                    Self::Sam(header)
                }));
            }
            let format = text_format(input.head());
            if format == Some(TextFormat::Fasta) {
                ensure!(
                    !is_protein(input.head()),
                    "this is protein, and only DNA and RNA are read"
                );
            }
            Ok(format.map(Self::from))
        };
        read().context(label)
    }

    /// The bytes that come before the first record.
    pub(crate) fn header(&self) -> &[u8] {
        match self {
            Self::Bam(header) | Self::Sam(header) => header,
            Self::Fasta | Self::Fastq => &[],
        }
    }

    /// Those of the header of SAM or BAM.
    pub(crate) fn read_groups(&self) -> Result<ReadGroups> {
        self.encoding()
            .map_or(Ok(ReadGroups::default()), |encoding| encoding.read_groups(self.header()))
    }

    pub(super) fn encoding(&self) -> Option<Encoding> {
        match self {
            Self::Bam(_) => Some(Encoding::Bam),
            Self::Sam(_) => Some(Encoding::Sam),
            Self::Fasta | Self::Fastq => None,
        }
    }

    pub(super) fn text_format(&self) -> Option<TextFormat> {
        match self {
            Self::Fasta => Some(TextFormat::Fasta),
            Self::Fastq => Some(TextFormat::Fastq),
            Self::Bam(_) | Self::Sam(_) => None,
        }
    }
}

impl From<TextFormat> for ReadFormat {
    fn from(format: TextFormat) -> Self {
        match format {
            TextFormat::Fasta => Self::Fasta,
            TextFormat::Fastq => Self::Fastq,
        }
    }
}

/// By the first byte that is not blank.
pub(super) fn text_format(text: &[u8]) -> Option<TextFormat> {
    TextFormat::starting_with(*text.iter().find(|&&byte| !is_blank(byte))?)
}

pub(super) fn encoding(head: &[u8]) -> Option<Encoding> {
    match head.starts_with(BAM_MAGIC) {
        true => Some(Encoding::Bam),
        false => is_sam(head).then_some(Encoding::Sam),
    }
}

fn is_protein(fasta: &[u8]) -> bool {
    let is_amino_acid =
        |byte: u8| b"efilpq".iter().fold(false, |is, &own| is | (byte | 0x20 == own));
    let after_header = &fasta[memchr::memchr2(b'\n', b'\r', fasta).unwrap_or(0)..];
    if all(after_header, |byte| !is_amino_acid(byte)) {
        return false;
    }
    let (mut letters, mut of_protein, mut start) = (0, 0, 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', fasta).chain([fasta.len()]) {
        let line = fasta[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        if !line.starts_with(b">") {
            of_protein += line.iter().filter(|&&byte| is_amino_acid(byte)).count();
            letters += line.len();
        }
    }
    of_protein >= MIN_PROTEIN_LETTERS.max(letters / 10)
}
