//! The FASTQ record that nearly all files consist of. It is tried before the general grammar.

use std::iter;
use std::ops::Range;

use super::letters::{all, run};
use super::syntax::name_fits;
use crate::io::records::record::Record;

/// The record at `start`, if it is whole, unwrapped and free of blanks.
#[inline(always)]
pub fn record_at(text: &[u8], start: usize) -> Option<Record> {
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
    has_no_blanks.then(|| Record {
        whole: (start..end).into(),
        header: header.into(),
        letters: letters.into(),
        qualities: qualities.into(),
        ..Record::default()
    })
}

/// Such records, one after the other, from the first that seems to start in one of the lines after
/// `start`. Qualities can look like a header, so only reading up to there can show that it does.
pub fn likely_records(text: &[u8], start: usize) -> Vec<Record> {
    let lines = memchr::memchr_iter(b'\n', &text[start..]).take(4);
    let first = lines.map(|end| start + end + 1).find_map(|line| record_at(text, line));
    iter::successors(first, |last| record_at(text, last.whole.end as usize)).collect()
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
