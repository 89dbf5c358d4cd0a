//! The marks, names and letters of FASTA and FASTQ.

use super::letters::is_blank;

/// The rest of a longer header, such as a nanopore read's tags, is passed over.
pub const MAX_HEADER_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextFormat {
    Fasta,
    Fastq,
}

impl TextFormat {
    pub fn starting_with(byte: u8) -> Option<Self> {
        match byte {
            b'>' => Some(Self::Fasta),
            b'@' => Some(Self::Fastq),
            _ => None,
        }
    }
}

/// Whether a sequence may hold this. Gaps and stops stand like any letter that is not a base.
#[inline]
pub fn is_symbol(byte: u8) -> bool {
    byte.is_ascii_alphabetic() | matches!(byte, b'-' | b'.' | b'*')
}

/// A header's first word.
#[inline]
pub fn name_in(header: &[u8]) -> &[u8] {
    let header = without_indent(header);
    &header[..memchr::memchr2(b' ', b'\t', header).unwrap_or(header.len())]
}

/// Whether a header's name ends within the part that is kept.
#[inline]
pub fn name_fits(header: &[u8]) -> bool {
    let kept = header.get(..MAX_HEADER_BYTES).map(without_indent);
    kept.is_none_or(|kept| name_in(kept).len() < kept.len())
}

#[inline]
pub fn without_indent(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|&&byte| is_blank(byte)).count()..]
}
