//! What the first reads of two files say of each other.

use std::collections::HashSet;
use std::sync::OnceLock;

use anyhow::Result;

use super::names;
use crate::engine::simd::Simd;
use crate::io::input::{Input, InputFile};
use crate::io::records::head::Head;
use crate::io::records::mates::{fragment_hash, is_serial};
use crate::io::records::sequence::SequenceReader;

/// The first reads of each of some files, which are looked into once, when they are first needed.
pub struct Heads<'a> {
    pub files: &'a [InputFile],
    /// Whether each one's name says neither FASTA nor sketches.
    pub may_be_reads: Vec<bool>,
    firsts: Vec<OnceLock<Option<Box<FirstReads>>>>,
}

pub struct FirstReads {
    /// A hash of each one's name, less the number of its mate.
    fragments: Vec<u64>,
    is_whole: bool,
    /// Whether the names only count the reads, so that unrelated files may share them.
    is_numbered: bool,
    /// The start of the first name, which is the run's or the instrument's.
    run: Option<Vec<u8>>,
    pub lane: Option<u16>,
    pub mate_number: Option<u8>,
    pub longest: usize,
    pub is_fasta: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kinship {
    /// The same fragments.
    Same,
    /// The same names, which only count the reads. Two empty files are like this too.
    NumberedAlike,
    /// Many of the same fragments, as when mates have been filtered or sorted apart.
    Overlapping,
    Unrelated,
}

impl<'a> Heads<'a> {
    pub fn new(files: &'a [InputFile]) -> Self {
        let may_be_reads = files.iter().map(|file| names::may_name_reads(&file.path)).collect();
        Self { files, may_be_reads, firsts: files.iter().map(|_| OnceLock::new()).collect() }
    }

    /// None for a pipe, which cannot be opened twice, and for anything but FASTA or FASTQ. A file that
    /// cannot be read fails when its turn comes.
    pub fn of(&self, file: usize) -> Option<&FirstReads> {
        let look = || {
            let InputFile { path, size: Some(_), .. } = &self.files[file] else { return None };
            let head = Head::of(&mut Input::open(path).ok()?).ok()?;
            (head.is_whole || !head.headers.is_empty()).then(|| FirstReads::new(&head).into())
        };
        self.firsts[file].get_or_init(look).as_deref()
    }

    /// Reads all of a file, unless its first reads are all that it has.
    pub fn count_reads(&self, file: usize) -> Result<usize> {
        if let Some(first) = self.of(file).filter(|first| first.is_whole) {
            return Ok(first.fragments.len());
        }
        let (mut reader, mut count) =
            (SequenceReader::new(self.files[file].open()?, Simd::best())?, 0);
        let mut letters = [0; 4096];
        while reader.next_record()? {
            while reader.read_letters(&mut letters)? > 0 {}
            count += 1;
        }
        Ok(count)
    }
}

impl FirstReads {
    fn new(head: &Head) -> Self {
        let first_name = head.names().next().unwrap_or_default();
        let run_end = first_name.iter().position(|byte| b".:/".contains(byte));
        Self {
            fragments: head.names().map(fragment_hash).collect(),
            is_whole: head.is_whole,
            is_numbered: are_numbered(head),
            run: run_end.map(|end| first_name[..end].into()),
            lane: lane_in(first_name),
            mate_number: head.mate_number(),
            longest: head.longest,
            is_fasta: head.is_fasta,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    /// Whether they say that they are different mates.
    pub fn are_other_mates(&self, other: &Self) -> bool {
        self.mate_number.zip(other.mate_number).is_some_and(|(own, other)| own != other)
    }

    /// Whether neither is whole, so that reads which they share could lie further on.
    pub fn are_partial(&self, other: &Self) -> bool {
        !self.is_whole && !other.is_whole
    }

    pub fn share_run(&self, other: &Self) -> bool {
        self.run.is_some() && self.run == other.run
    }

    pub fn kinship(&self, other: &Self) -> Kinship {
        let (own, others) = (&self.fragments, &other.fragments);
        let has_ended_early = |one: &Self, longer: &Self| {
            one.is_whole && one.fragments.len() < longer.fragments.len()
        };
        let agree = own.iter().zip(others).all(|(own, other)| own == other)
            && !has_ended_early(self, other)
            && !has_ended_early(other, self);
        if self.is_numbered && other.is_numbered && !self.are_other_mates(other) {
            let are_same_mates = self.mate_number.is_some() && other.mate_number.is_some();
            return if agree && !are_same_mates {
                Kinship::NumberedAlike
            } else {
                Kinship::Unrelated
            };
        }
        // Unrelated files share a few names where those give only a place on the flow cell, as Stacks' do.
        let own: HashSet<_> = own.iter().collect();
        let shared = others.iter().filter(|&fragment| own.contains(fragment)).count();
        match shared > 0 && 4 * shared >= own.len().min(others.len()) {
            _ if agree => Kinship::Same,
            true => Kinship::Overlapping,
            false => Kinship::Unrelated,
        }
    }
}

/// Whether the names have one number at most, or count up from the start after a prefix that is no
/// accession of the read archives and no place on a flow cell.
fn are_numbered(head: &Head) -> bool {
    fn unmarked(name: &[u8]) -> &[u8] {
        name.strip_suffix(b"/1").or(name.strip_suffix(b"/2")).unwrap_or(name)
    }
    let names = || head.names().map(unmarked);
    let first = names().next().unwrap_or_default();
    let prefix =
        &first[..first.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1)];
    let number =
        |name: &[u8]| str::from_utf8(name.strip_prefix(prefix)?).ok()?.parse::<usize>().ok();
    let is_accession = matches!(prefix, [b'S' | b'E' | b'D' | b'C', b'R', b'R', b'0'..=b'9', ..]);
    let counts_up =
        |start| names().zip(start..).all(|(name, expected)| number(name) == Some(expected));
    names().all(is_serial)
        || !is_accession
            && !prefix.contains(&b':')
            && head.headers.len() > 1
            && (counts_up(0) || counts_up(1))
}

/// From Illumina's `instrument:run:cell:lane:tile:x:y` or older `instrument:lane:tile:x:y`, or
/// MGI's `V35L1C001R001`.
fn lane_in(name: &[u8]) -> Option<u16> {
    let lane = match Vec::from_iter(name.split(|&byte| byte == b':'))[..] {
        [_, _, _, lane, _, _, _, ..] | [_, lane, _, _, _] => lane,
        _ => &name.windows(4).find(|part| matches!(part, [b'L', _, b'C', b'0']))?[1..2],
    };
    str::from_utf8(lane).ok()?.parse().ok()
}
