//! The FASTQ record that nearly all files consist of. Both parsers try it before their full rules.

use std::ops::Range;

use super::name_fits;

/// The places of a record's parts, without their marks and line ends.
pub struct FourLines {
    pub header: Range<usize>,
    pub letters: Range<usize>,
    pub qualities: Range<usize>,
    pub end: usize,
}

impl FourLines {
    /// The record at `start`, if it is whole, unwrapped and free of blanks. It may be missed if it is
    /// very short and ends the text.
    #[inline(always)]
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        let after = |line: &Range<usize>| match text.get(line.end..)? {
            [b'\n', ..] => Some(line.end + 1),
            [b'\r', b'\n', ..] => Some(line.end + 2),
            _ => None,
        };
        let header =
            marked_line(text, start, b'@').filter(|header| name_fits(&text[header.clone()]))?;
        let letters = run(text, after(&header)?, |byte| (byte | 0x20).wrapping_sub(b'a') < 26)?;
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
            run(text, start + 1, |byte| (byte != b'\n') & (byte != b'\r'))
        }
        _ => None,
    }
}

/// From `start` to the first byte that fails. It looks at whole vectors only.
#[inline(always)]
fn run(text: &[u8], start: usize, holds: impl Fn(u8) -> bool) -> Option<Range<usize>> {
    let mut end = start;
    for vector in text[start..].as_chunks::<16>().0 {
        let fails = vector.map(|byte| if holds(byte) { 0 } else { u8::MAX });
        if fails.iter().fold(0, |any, fails| any | fails) != 0 {
            return Some(start..end + u128::from_le_bytes(fails).trailing_zeros() as usize / 8);
        }
        end += 16;
    }
    None
}

/// [`Iterator::all`] in whole vectors, the last of which overlaps the one before.
#[inline(always)]
pub fn all(bytes: &[u8], holds: impl Fn(u8) -> bool) -> bool {
    let vector_holds = |vector: &[u8; 32]| vector.iter().fold(true, |all, &byte| all & holds(byte));
    match bytes.last_chunk() {
        Some(last) => {
            bytes.as_chunks().0.iter().fold(vector_holds(last), |all, one| all & vector_holds(one))
        }
        None => bytes.iter().all(|&byte| holds(byte)),
    }
}
