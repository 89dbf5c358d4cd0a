//! Lists as text: FASTA, with a k-mer or a longer sequence in each record, or one k-mer a line.

use std::collections::BTreeSet;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

use super::Blacklist;
use crate::io::Input;
use crate::io::sequence::SequenceReader;
use crate::kmer::{MAX_K, canonical_kmers};
use crate::simd::Simd;

/// A list of this many letters takes about 6 GB to look up.
const MOST_LETTERS: usize = 1 << 28;
const SEPARATOR: u8 = b' ';

impl Blacklist {
    /// Lists every unbroken window of `k` letters. Entries that all have one length, of at most
    /// [`MAX_K`], are k-mers already, and that length has to be `k`.
    pub fn read(input: Input, k: u8) -> Result<Self> {
        let label = input.label().to_owned();
        let entries = match input.head().trim_ascii_start().first() {
            Some(letter) if letter.is_ascii_alphabetic() && !input.head().starts_with(b"BAM") => {
                read_lines(input)?
            }
            _ => read_records(input)?,
        };
        ensure!(
            entries.len() <= MOST_LETTERS,
            "{label}: a blacklist is limited to {MOST_LETTERS} letters"
        );
        let lengths =
            entries.split(|&byte| byte == SEPARATOR).map(<[u8]>::len).filter(|&length| length > 0);
        if let [length] = Vec::from_iter(BTreeSet::from_iter(lengths))[..] {
            let is_of_kmers = length <= MAX_K.into();
            ensure!(
                !is_of_kmers || length == usize::from(k),
                "{label} lists {length}-mers, but the sketches have k={k}"
            );
        }
        let list = Self::new(k, canonical_kmers(&entries, k).collect());
        ensure!(!list.kmers.is_empty(), "{label}: the blacklist holds no {k}-mers");
        Ok(list)
    }
}

/// The sequences with a separator after each, until there are too many letters.
fn read_records(input: Input) -> Result<Vec<u8>> {
    let mut reader = SequenceReader::new(input, Simd::best())?;
    let (mut entries, mut letters) = (Vec::new(), [0; 4096]);
    while reader.next_record()? {
        while let count @ 1.. = reader.read_letters(&mut letters)? {
            entries.extend(&letters[..count]);
            if entries.len() > MOST_LETTERS {
                return Ok(entries);
            }
        }
        entries.push(SEPARATOR);
    }
    Ok(entries)
}

/// The lines with a separator after each, until there are too many letters.
fn read_lines(mut input: Input) -> Result<Vec<u8>> {
    let label = input.label().to_owned();
    let (mut entries, mut line) = (Vec::new(), Vec::new());
    for number in 1.. {
        line.clear();
        let read = input.by_ref().take(MOST_LETTERS as u64).read_until(b'\n', &mut line);
        if read.with_context(|| label.clone())? == 0 || entries.len() > MOST_LETTERS {
            break;
        }
        for entry in line.split(|&byte| byte == b'\r').map(<[u8]>::trim_ascii) {
            // A title row would make the entries unequal, and so hide a wrong k.
            if !entry.iter().all(|letter| b"ACGTUN".contains(&letter.to_ascii_uppercase())) {
                let start = entry[..entry.len().min(40)].escape_ascii();
                bail!(
                    "{label}: line {number}: expected FASTA or one k-mer a line, found \"{start}\""
                );
            }
            entries.extend(entry);
            entries.push(SEPARATOR);
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &'static str, k: u8) -> Result<Blacklist> {
        Blacklist::read(Input::new("list", text.as_bytes())?, k)
    }

    #[test]
    fn identity_ignores_format_order_strand_and_repeats() {
        let identity = read("AACGT\nACGTC\nGGGGG\n", 5).unwrap().identity();
        assert_eq!(identity.kmers, 3);
        assert_eq!(identity.to_string().parse::<super::super::Identity>().unwrap(), identity);
        for text in [
            "\u{feff}\r\nccccc \r\n\r\nACGTC\r\nACGTT\r\nGGGGG",
            "AACGT\rACGTC\rGGGGG\r",
            ">1\nAACGT\n>2\nGACGT\n>3\nGGGGG\n",
            ">fused\nAACG\nTCNGGGGGGG\n>short\nAC\n",
        ] {
            assert_eq!(read(text, 5).unwrap().identity(), identity, "{text:?}");
        }
        assert_ne!(read("AACGT\nACGTC\nGGGGA\n", 5).unwrap().identity(), identity);
    }

    #[test]
    fn useless_lists_are_refused() {
        for (text, expected) in [
            (">1\nAACGTA\n>2\nGACGTA\n", "list lists 6-mers, but the sketches have k=5"),
            ("ACG\n", "list lists 3-mers, but the sketches have k=5"),
            ("", "list: the blacklist holds no 5-mers"),
            ("ACNGT\n", "list: the blacklist holds no 5-mers"),
            ("kmer\nAACGT\n", "list: line 1: expected FASTA or one k-mer a line, found \"kmer\""),
        ] {
            assert_eq!(read(text, 5).unwrap_err().to_string(), expected);
        }
    }
}
