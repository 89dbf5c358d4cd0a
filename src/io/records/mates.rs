//! What the names of reads say of their mates.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::fastx::{name_in, without_indent};

/// How the reads of an interleaved file show that they are mates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    /// By equal names, or by numbers that can mean nothing else, such as `/1` and `/2`.
    Plain,
    /// By a last `.1` and `.2` or `_1` and `_2` as well. Single reads are numbered in that way too.
    Suffixed,
}

impl Naming {
    /// Whether records with these headers are a read and its mate.
    pub fn links(self, first: &[u8], second: &[u8]) -> bool {
        let names = [first, second].map(name_in);
        if names[0].is_empty() || !are_named_alike(names[0], names[1]) {
            return false;
        }
        match (number_in(first, names[0]), number_in(second, names[1])) {
            (Some(own), Some(other)) => own != other,
            _ => names[0] == names[1] || self == Self::Suffixed,
        }
    }
}

/// Whether these are the names of two mates: equal, but for the numbers of the mates.
#[inline]
pub fn are_named_alike(first: &[u8], second: &[u8]) -> bool {
    // The first test settles nearly all.
    without_suffix(first) == without_suffix(second) || unnumbered(first).eq(unnumbered(second))
}

/// The number in `/1`, or in Illumina's `1:N:0`, which can only be a mate's.
pub fn mate_number(header: &[u8]) -> Option<u8> {
    number_in(header, name_in(header))
}

#[inline]
fn number_in(header: &[u8], name: &[u8]) -> Option<u8> {
    let in_comment = || match without_indent(&without_indent(header)[name.len()..]) {
        [digit @ b'1'..=b'4', b':', b'N' | b'Y', b':', ..] => Some(*digit),
        _ => None,
    };
    let digit = match name {
        [.., b'/', digit @ b'1'..=b'4'] => Some(*digit),
        _ => in_comment().or_else(|| places_of_numbers(name).next().map(|at| name[at])),
    };
    digit.map(|digit| digit - b'0')
}

/// The same for both mates, and all but surely for no other read.
pub fn fragment_hash(name: &[u8]) -> u64 {
    let mut parts = unnumbered(name);
    let first = xxh3_64(parts.next().unwrap_or_default());
    parts.fold(first, |hash, part| xxh3_64_with_seed(part, hash))
}

/// The one name that SAM gives two mates.
pub fn shared_name<'a>(first: &'a [u8], second: &[u8]) -> &'a [u8] {
    if first == second { first } else { without_suffix(first) }
}

/// A name without its last `/1`, `.2`, `_1` or the like.
fn without_suffix(name: &[u8]) -> &[u8] {
    match name {
        [fragment @ .., b'/' | b'.' | b'_', b'1'..=b'4'] => fragment,
        _ => name,
    }
}

/// The parts of a name between the numbers of its mate.
#[inline]
fn unnumbered(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (name, mut start) = (without_suffix(name), 0);
    let ends = places_of_numbers(name).chain([name.len()]);
    ends.map(move |end| &name[std::mem::replace(&mut start, end + 1)..end])
}

/// Tools that add a UMI, or join the comment to the name, leave the mate's number in its middle.
#[inline]
fn places_of_numbers(name: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr3_iter(b'/', b'N', b'Y', name).filter_map(|at| match name.split_at(at) {
        // PacBio's `movie/1/ccs` is the number of a well.
        (
            _,
            [b'/', b'1'..=b'4'] | [b'/', b'1'..=b'4', b':' | b'_' | b'#' | b'|' | b';' | b'-', ..],
        ) => Some(at + 1),
        ([.., b'.' | b'_' | b':' | b'#', b'1'..=b'4', b':'], [b'N' | b'Y', b':', ..]) => {
            Some(at - 2)
        }
        _ => None,
    })
}

/// Whether a name has one number at most, like `read17`, so that unrelated files may share it.
pub fn is_serial(name: &[u8]) -> bool {
    name.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty()).nth(1).is_none()
}

/// A digest of a file's read names, which can be made in pieces and in any order.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadNames {
    pub count: u64,
    sum: u64,
    /// Whether any read has more than a serial number to go by.
    pub is_telling: bool,
}

impl ReadNames {
    pub fn add(&mut self, header: &[u8]) {
        let name = name_in(header);
        (self.count, self.sum) = (self.count + 1, self.sum.wrapping_add(fragment_hash(name)));
        self.is_telling = self.is_telling || !is_serial(name) || mate_number(header).is_some();
    }

    /// Of whole header lines, with their marks and ends.
    pub fn of_lines(lines: &[u8]) -> Self {
        let (mut names, mut start) = (Self::default(), 0);
        for end in memchr::memchr_iter(b'\n', lines) {
            let line = &lines[std::mem::replace(&mut start, end + 1) + 1..end];
            names.add(line.strip_suffix(b"\r").unwrap_or(line));
        }
        names
    }

    /// Adds the names of another piece of the file.
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum = self.sum.wrapping_add(other.sum);
        self.is_telling |= other.is_telling;
    }

    /// Whether both files have the same reads.
    pub fn agree(self, other: Self) -> bool {
        (self.count, self.sum) == (other.count, other.sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mates_differ_only_in_their_numbers() {
        for (first, second, are_mates) in [
            ("a", "a", true),
            ("a/1", "a/2", true),
            ("SRR7.9.1", "SRR7.9.3", true),
            ("V35L1C001R001/1:UMI_ACGT", "V35L1C001R001/2:UMI_ACGT", true),
            ("M1:7:1101:2:9.1:N:0:15#0/1", "M1:7:1101:2:9.2:N:0:15#0/2", true),
            ("M1:7:1101:2:9_1:Y:0:ACGT", "M1:7:1101:2:9_2:Y:0:ACGT", true),
            ("a/1:UMI_ACGT", "a/2:UMI_ACGA", false),
            ("M1:7:1101:1:9", "M1:7:1101:2:9", false),
            ("movie/1/ccs", "movie/2/ccs", false),
            ("a/11", "a/12", false),
            ("read1", "read2", false),
        ] {
            let [first, second] = [first, second].map(str::as_bytes);
            assert_eq!(are_named_alike(first, second), are_mates, "{}", first.escape_ascii());
            assert_eq!(fragment_hash(first) == fragment_hash(second), are_mates);
        }
    }

    #[test]
    fn only_some_numbers_are_surely_those_of_mates() {
        let headers = ["a/2 x", "a 1:N:0:ACGT", "a/2:UMI", "a.2:N:0", "SRR7.2 2", "a_1", "m/1/ccs"];
        let numbers = headers.map(|header| mate_number(header.as_bytes()));
        assert_eq!(numbers, [Some(2), Some(1), Some(2), Some(2), None, None, None]);
    }

    #[test]
    fn digests_agree_on_the_same_reads_in_any_order() {
        let digest = |names: &str| {
            let mut digest = ReadNames::default();
            names.split_whitespace().for_each(|name| digest.add(name.as_bytes()));
            digest
        };
        assert!(digest("a/1 SRR7.9.1 c").agree(digest("c a/2 SRR7.9.2")));
        assert!(!digest("a/1 b/1").agree(digest("a/2 c/2")));
        assert!(!digest("a b").agree(digest("a")));
    }
}
