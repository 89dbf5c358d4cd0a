//! Telling which read files are the two mates of one sample.
//!
//! File names only suggest a pair, since `fish_1.fq` and `fish_2.fq` may be two fish. The names of
//! the reads settle it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::names;

/// Two files whose paths differ only in a mate suffix.
#[derive(Debug, PartialEq)]
pub struct Candidate {
    /// Their indices, in ascending order.
    pub files: [usize; 2],
    /// Their path less the mate suffix.
    pub path: PathBuf,
}

/// The pairs among `paths`, in order of their first file.
pub fn candidates(paths: &[&Path]) -> Vec<Candidate> {
    let mut unpaired = HashMap::new();
    let mut pairs = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let stem = names::stem(path);
        let Some((sample, digit_at)) = mate_suffix(&stem) else {
            continue;
        };
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let (before, digit, after) =
            (&stem[..digit_at], &stem[digit_at..=digit_at], &file_name[digit_at + 1..]);
        let other_digit = if digit == "1" { "2" } else { "1" };
        match unpaired.remove(&path.with_file_name([before, other_digit, after].concat())) {
            Some(other) => pairs.push(Candidate {
                files: [other, index],
                path: path.with_file_name([sample, after].concat()),
            }),
            None => drop(unpaired.insert(path.to_path_buf(), index)),
        }
    }
    pairs.sort_by_key(|pair| pair.files);
    pairs
}

/// Whether the file's mate suffix, if it has one, says that it holds second mates.
pub fn is_second(path: &Path) -> bool {
    let stem = names::stem(path);
    mate_suffix(&stem).is_some_and(|(_, digit_at)| stem[digit_at..].starts_with('2'))
}

/// For `x_1`, `x.2`, `x_R1` or Illumina's `x_R2_001`: `x`, and where the mate's digit is.
fn mate_suffix(stem: &str) -> Option<(&str, usize)> {
    let before_digit = stem.strip_suffix("_001").unwrap_or(stem).strip_suffix(['1', '2'])?;
    let before_letter = before_digit.strip_suffix(['R', 'r']).unwrap_or(before_digit);
    let sample = before_letter.strip_suffix(['_', '.'])?;
    (!sample.is_empty()).then_some((sample, before_digit.len()))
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
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadNames {
    count: u64,
    sum: u64,
}

impl ReadNames {
    /// Adds the first word of a read's header.
    pub fn add(&mut self, name: &[u8]) {
        self.merge(Self { count: 1, sum: xxh3_64(fragment_name(name)) });
    }

    /// Adds the names of another piece of the file.
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum = self.sum.wrapping_add(other.sum);
    }

    /// Whether both files have reads, and the same ones.
    pub fn agree(self, other: Self) -> bool {
        self.count > 0 && (self.count, self.sum) == (other.count, other.sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_pair_only_when_the_mate_digit_is_all_that_differs() {
        let paths = "a_1.fq b.2.fq.gz c_R1_001.fq d/a_2.fq a_2.fq b.1.fq.gz c_R2_001.fq e1.fq e2.fq f_1.fq f_R2.fq";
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
}
