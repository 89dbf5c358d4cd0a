//! Telling which read files are the two mates of one sample.
//!
//! File names only suggest a pair, since `fish_1.fq` and `fish_2.fq` may be two fish. The names of
//! the reads settle it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::names;

/// The words that sequencers and trimmers put in the names of first and second mates' files.
const MARKS: [[&str; 2]; 10] = [
    ["1", "2"],
    ["r1", "r2"],
    ["read1", "read2"],
    ["mate1", "mate2"],
    ["pair1", "pair2"],
    ["1p", "2p"],
    ["f", "r"],
    ["fw", "rv"],
    ["fwd", "rev"],
    ["forward", "reverse"],
];
const BETWEEN_WORDS: [char; 3] = ['_', '.', '-'];
/// Of the 16 in [`ReadNames::least`]. Unrelated files share a few names where those give only a
/// place on the flow cell, as Stacks' do.
const SHARED_BY_MATES: usize = 4;

/// Two files whose paths differ only in a mate's mark.
#[derive(Debug, PartialEq)]
pub struct Candidate {
    /// Their indices, in ascending order.
    pub files: [usize; 2],
    /// Their path less the mark.
    pub path: PathBuf,
}

/// Where a file's name says which mate it holds.
struct Mark {
    /// In [`MARKS`].
    kind: usize,
    side: usize,
    /// Its place in the name.
    at: usize,
    unmarked: PathBuf,
}

/// The pairs among `paths`, in order of their first file.
pub fn candidates(paths: &[&Path]) -> Vec<Candidate> {
    let (mut unpaired, mut pairs) = (HashMap::new(), Vec::new());
    for (index, path) in paths.iter().enumerate() {
        let Some(Mark { kind, side, at, unmarked }) = Mark::of(path) else { continue };
        match unpaired.remove(&(unmarked.clone(), kind, at, 1 - side)) {
            Some(other) => pairs.push(Candidate { files: [other, index], path: unmarked }),
            None => drop(unpaired.insert((unmarked, kind, at, side), index)),
        }
    }
    pairs.sort_by_key(|pair| pair.files);
    pairs
}

/// Whether the pair's files are only numbered, like `fish_1` and `fish_2`, and if so whether
/// `paths` go on with `fish_3`.
pub fn numbering_goes_on(pair: &Candidate, paths: &[&Path]) -> Option<bool> {
    let path = paths[pair.files[0]];
    let mark = Mark::of(path).filter(|mark| mark.kind == 0)?;
    let mut name = path.file_name()?.to_string_lossy().into_owned();
    name.replace_range(mark.at..=mark.at, "3");
    Some(paths.contains(&&*path.with_file_name(name)))
}

/// Whether the file's mark, if it has one, says that it holds second mates.
pub fn is_second(path: &Path) -> bool {
    Mark::of(path).is_some_and(|mark| mark.side == 1)
}

impl Mark {
    /// The last word of the name that is a mark. If it is the only word, the folder names the sample.
    fn of(path: &Path) -> Option<Self> {
        let (stem, file_name) = (names::stem(path), path.file_name()?.to_string_lossy());
        let suffixes = file_name.strip_prefix(&stem)?;
        // Trim Galore repeats the mark.
        let stem =
            ["_val_1", "_val_2"].iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(&stem);
        let mut end = stem.len();
        for word in stem.rsplit(BETWEEN_WORDS) {
            let start = end - word.len();
            let side_of =
                |marks: &[&str; 2]| marks.iter().position(|mark| mark.eq_ignore_ascii_case(word));
            let found =
                MARKS.iter().enumerate().find_map(|(kind, marks)| Some((kind, side_of(marks)?)));
            let unmarked = match found {
                Some(_) if start > 1 => {
                    path.with_file_name([&stem[..start - 1], &stem[end..], suffixes].concat())
                }
                Some(_) if word == stem && word.len() > 1 => match path.parent()?.file_name() {
                    Some(folder) => {
                        path.with_file_name([&folder.to_string_lossy(), suffixes].concat())
                    }
                    None => path.with_file_name(["reads", suffixes].concat()),
                },
                _ => {
                    end = start.saturating_sub(1);
                    continue;
                }
            };
            return found.map(|(kind, side)| Self { kind, side, at: start, unmarked });
        }
        None
    }
}

/// Whether these are the names of two mates: equal, but for a last `/1`, `.2` or the like.
pub fn are_named_alike(first: &[u8], second: &[u8]) -> bool {
    fragment_name(first) == fragment_name(second)
}

fn fragment_name(name: &[u8]) -> &[u8] {
    match name {
        [fragment @ .., b'/' | b'.' | b'_', b'1' | b'2'] => fragment,
        _ => name,
    }
}

/// A digest of a file's read names, which can be made in pieces and in any order.
#[derive(Clone, Copy, Debug)]
pub struct ReadNames {
    count: u64,
    sum: u64,
    /// The least hash in each of some classes. Files share as many of these as of their names.
    least: [u64; 16],
    /// Whether any name says which mate it is, or is more than a serial number.
    is_telling: bool,
}

impl Default for ReadNames {
    fn default() -> Self {
        Self { count: 0, sum: 0, least: [u64::MAX; _], is_telling: false }
    }
}

impl ReadNames {
    /// Adds the first word of a read's header.
    pub fn add(&mut self, name: &[u8]) {
        self.is_telling = self.is_telling || !is_serial(name);
        let name = fragment_name(name);
        let hash = xxh3_64(name);
        (self.count, self.sum) = (self.count + 1, self.sum.wrapping_add(hash));
        let least = &mut self.least[hash as usize % 16];
        if hash < *least && !is_serial(name) {
            *least = hash;
        }
    }

    /// Adds the names of another piece of the file.
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.is_telling |= other.is_telling;
        self.sum = self.sum.wrapping_add(other.sum);
        self.least = std::array::from_fn(|class| self.least[class].min(other.least[class]));
    }

    /// Whether no name has been added.
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Whether both files have reads, and the same ones.
    pub fn agree(self, other: Self) -> bool {
        !self.is_empty() && (self.count, self.sum) == (other.count, other.sum)
    }

    /// Whether both files only number their reads, and have as many.
    pub fn agree_by_numbering(self, other: Self) -> bool {
        self.agree(other) && !self.is_telling
    }

    /// Fails if the files of these `samples` share many reads but not all, as mates do when one has
    /// been cut short or filtered alone. They would pass for two samples.
    pub fn ensure_in_step(self, other: Self, samples: [&str; 2]) -> Result<()> {
        let is_shared = |&(own, other): &(u64, u64)| own == other && own != u64::MAX;
        let shared = self.least.into_iter().zip(other.least).filter(is_shared).count();
        ensure!(
            self.agree(other) || shared < SHARED_BY_MATES,
            "{} and {} are mates out of step: of their {} and {} reads only some have the same names; \
            pair them again, or name them in a list (-l)",
            samples[0],
            samples[1],
            self.count,
            other.count
        );
        Ok(())
    }
}

/// Whether a name has one number at most, like `read17`, so that unrelated files may share it.
fn is_serial(name: &[u8]) -> bool {
    name.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty()).nth(1).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_pair_only_when_the_mark_is_all_that_differs() {
        let paths = "a_1.fq b.2.fq.gz c_R1_001.fq d/a_2.fq a_2.fq b.1.fq.gz c_R2_001.fq e1.fq e2.fq f_1.fq f_R2.fq 1.fq 2.fq g_1_x.fq g_x_2.fq";
        let paths: Vec<_> = paths.split(' ').map(Path::new).collect();
        let pair = |files, path: &str| Candidate { files, path: path.into() };
        assert_eq!(
            candidates(&paths),
            [pair([0, 4], "a.fq"), pair([1, 5], "b.fq.gz"), pair([2, 6], "c_001.fq")]
        );
    }

    #[test]
    fn read_names_agree_apart_from_the_mate_number() {
        let digest = |names: &str| {
            let mut digest = ReadNames::default();
            names.split_whitespace().for_each(|name| digest.add(name.as_bytes()));
            digest
        };
        assert!(digest("a/1 SRR7.9.1 c").agree(digest("a/2 SRR7.9.2 c")));
        assert!(!digest("a/1 b/1").agree(digest("a/2 c/2")));
        assert!(!digest("a b").agree(digest("a")));
        assert!(!digest("").agree(digest("")));
    }

    #[test]
    fn a_mate_cut_short_is_out_of_step_but_names_shared_by_chance_are_not() {
        for lane in 0..50 {
            let digest = |places: std::ops::Range<u32>| {
                let mut digest = ReadNames::default();
                places.for_each(|place| digest.add(format!("{lane}_1101_{place}/1").as_bytes()));
                digest
            };
            let in_step = |other| digest(0..1000).ensure_in_step(digest(other), ["a", "b"]).is_ok();
            assert!(!in_step(0..700) && in_step(980..1980), "{lane}");
        }
    }
}
