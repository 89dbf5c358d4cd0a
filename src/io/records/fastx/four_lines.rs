//! The FASTQ record that nearly all files consist of. It is tried before the general grammar.

use std::ops::Range;

use super::letters::{all, run};
use super::syntax::name_fits;

/// The places of a record's parts, without their marks and line ends.
pub struct FourLines {
    pub header: Range<usize>,
    pub letters: Range<usize>,
    pub qualities: Range<usize>,
    pub end: usize,
}

impl FourLines {
    /// The record at `start`, if it is whole, unwrapped and free of blanks.
    #[inline(always)]
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        let after = |line: &Range<usize>| match text.get(line.end..)? {
            [b'\n', ..] => Some(line.end + 1),
            [b'\r', b'\n', ..] => Some(line.end + 2),
            _ => None,
        };
        let header =
            marked_line(text, start, b'@').filter(|header| name_fits(&text[header.clone()]))?;
        let letters = run(text, after(&header)?, |byte| byte.is_ascii_alphabetic());
        let first_quality = after(&marked_line(text, after(&letters)?, b'+')?)?;
        let qualities = first_quality..first_quality + letters.len();
        let end = after(&qualities)?;
        let has_no_blanks = all(&text[qualities.clone()], |byte| byte > b' ');
        has_no_blanks.then_some(Self { header, letters, qualities, end })
    }
}

#[inline(always)]
fn marked_line(text: &[u8], start: usize, mark: u8) -> Option<Range<usize>> {
    match text.get(start..)? {
        [first, b'\n', ..] if *first == mark => Some(start + 1..start + 1),
        [first, ..] if *first == mark => {
            Some(run(text, start + 1, |byte| (byte != b'\n') & (byte != b'\r')))
        }
        _ => None,
    }
}
