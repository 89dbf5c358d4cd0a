//! What an output's name promises: its compression and its format.

use std::fmt;
use std::path::Path;

use crate::UsageError;
use crate::io::samples::names;

/// Compression that is not written.
const OTHER_PACKINGS: [&str; 8] = ["bz2", "xz", "lzma", "lz4", "zip", "7z", "tar", "tgz"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

/// A format that a suffix stands for. Tables have no one suffix, and go by any other.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum FileFormat {
    Fasta,
    Fastq,
    Sam,
    Bam,
    Cram,
    Ddl,
    A48,
    Kbl,
    Fmi,
    Excel,
}

impl Compression {
    pub fn named_by(path: &Path) -> Result<Self, UsageError> {
        let suffix = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match &*suffix {
            "gz" | "bgz" | "bgzf" => Ok(Self::Gzip),
            "zst" | "zstd" => Ok(Self::Zstd),
            other if OTHER_PACKINGS.contains(&other) => Err(UsageError(format!(
                "{} is named as .{other}, which is not written; end the name in .gz or .zst, or use a pipe",
                path.display()
            ))),
            _ => Ok(Self::None),
        }
    }
}

impl FileFormat {
    /// The one that a path's suffixes stand for.
    pub fn named_by(path: &Path) -> Option<Self> {
        Some(match &*names::format_suffix(path)? {
            _ if names::is_named_fasta(path) => Self::Fasta,
            "fq" | "fastq" => Self::Fastq,
            "sam" => Self::Sam,
            "bam" | "ubam" => Self::Bam,
            "cram" => Self::Cram,
            "ddl" => Self::Ddl,
            "a48" => Self::A48,
            "kbl" => Self::Kbl,
            "fmi" => Self::Fmi,
            "xls" | "xlsx" => Self::Excel,
            _ => return None,
        })
    }

    /// Fails if `path` is named as a format other than the `written` ones. With none, it holds a
    /// table or the like.
    pub(super) fn ensure_among(path: &Path, written: &[Self]) -> Result<(), UsageError> {
        let Some(named) = Self::named_by(path).filter(|named| !written.contains(named)) else {
            return Ok(());
        };
        let formats = Vec::from_iter(written.iter().map(Self::to_string));
        let held = if formats.is_empty() { "other text".into() } else { formats.join(" or ") };
        Err(UsageError(format!(
            "{} is named as {named}, but would hold {held}; give it another suffix",
            path.display()
        )))
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Fasta => "FASTA",
            Self::Fastq => "FASTQ",
            Self::Sam => "SAM",
            Self::Bam => "BAM",
            Self::Cram => "CRAM",
            Self::Ddl => "a .ddl file",
            Self::A48 => "A48",
            Self::Kbl => "a .kbl file",
            Self::Fmi => "a .fmi file",
            Self::Excel => "an Excel file",
        })
    }
}
