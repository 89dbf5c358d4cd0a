//! Lists with a k-mer, or a longer sequence, on each line.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

use crate::io::Input;
use crate::io::tables::cells::SEPARATORS;

const MAX_LINE_BYTES: u64 = 1 << 28;
const MAX_TITLES: usize = 3;

/// Calls `add` with each entry. Passes over comments, and over a few titles above the first entry.
pub fn read(mut input: Input, mut add: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (label, mut has_entry) = (input.label().to_owned(), false);
    let (mut line, mut titles) = (Vec::new(), Vec::new());
    for number in 1.. {
        line.clear();
        let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
        match read.with_context(|| label.clone())? as u64 {
            0 => break,
            MAX_LINE_BYTES => bail!("{label}: line {number}: a line is limited to 256 MiB"),
            _ => {}
        }
        for text in line.split(|&byte| byte == b'\r').map(<[u8]>::trim_ascii) {
            if let Some(entry) = lone_sequence(text) {
                add(entry)?;
                has_entry = true;
            } else if words(text).next().is_some_and(|word| !word.starts_with(b"#")) {
                let refusal = format!(
                    "{label}: line {number}: expected FASTA or one k-mer a line, found \"{}\"",
                    text[..text.len().min(40)].escape_ascii()
                );
                ensure!(!has_entry && may_be_title(text), refusal);
                titles.push(refusal);
                ensure!(titles.len() <= MAX_TITLES, titles.remove(0));
            }
        }
    }
    ensure!(has_entry || titles.is_empty(), titles.remove(0));
    Ok(())
}

/// The sequence of a line, which numbers may stand beside: a row's, or a count.
fn lone_sequence(line: &[u8]) -> Option<&[u8]> {
    let mut words = words(line).filter(|word| !word.iter().all(u8::is_ascii_digit));
    words.next().filter(|word| word.iter().all(is_base) && words.next().is_none())
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| *byte == b'"' || SEPARATORS.contains(byte)).filter(|word| !word.is_empty())
}

/// No record's header is one, and nor is a mistyped k-mer.
fn may_be_title(line: &[u8]) -> bool {
    !line.starts_with(b">") && line.split(|letter| !is_base(letter)).all(|bases| bases.len() < 6)
}

fn is_base(letter: &u8) -> bool {
    matches!(letter.to_ascii_uppercase(), b'A' | b'C' | b'G' | b'T' | b'U' | b'N')
}
