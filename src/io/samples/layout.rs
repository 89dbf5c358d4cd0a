//! What a file's name proposes: its mate's file, the pair that it was left over from, its other lanes.
//!
//! A name is only a proposal, since `fish_1.fq` and `fish_2.fq` may be two fish. Nothing here opens a file.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::names;

const SEPARATORS: [char; 3] = ['_', '.', '-'];
/// What stands before and after a mate's number. Trimmomatic writes `1P`, and `1U` for orphans.
const NUMBERED_MARKS: [(&str, &str); 8] = [
    ("", ""),
    ("r", ""),
    ("read", ""),
    ("mate", ""),
    ("pair", ""),
    ("end", ""),
    ("", "p"),
    ("", "u"),
];
const WORD_MARKS: [[&str; 2]; 5] =
    [["f", "r"], ["fw", "rv"], ["fwd", "rev"], ["forward", "reverse"], ["left", "right"]];
/// Trimmers and mergers put these in the names of the files that still hold pairs.
const PAIRED_WORDS: [&str; 5] = ["paired", "pe", "unmerged", "unassembled", "notcombined"];
/// They put these in the names of the files whose reads have lost their mates, or absorbed them.
const ORPHAN_WORDS: [&str; 14] = [
    "rem",
    "unpaired",
    "unmatched",
    "se",
    "single",
    "singles",
    "singleton",
    "singletons",
    "orphan",
    "orphans",
    "merged",
    "collapsed",
    "assembled",
    "extendedfrags",
];

/// A path, with the stem of its file's name split into words.
#[derive(Clone, Debug)]
pub struct Name {
    folder: PathBuf,
    /// Each with the separator before it, which the first lacks.
    words: Vec<(Option<char>, String)>,
    suffixes: String,
}

/// A word that says which read of a fragment a file holds.
#[derive(Clone, Copy)]
struct Mark {
    /// Marks of one style differ only in their number.
    style: usize,
    number: u16,
    is_explicit: bool,
}

/// How much is left for the reads' names to prove. The more trusted come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trust {
    /// A word such as `R1`.
    Explicit,
    /// A plain number at the end, which may as well count individuals.
    Number,
    /// Any other difference. The reads have to say which mates they are.
    Loose,
}

/// Files that propose the same family may hold the reads of the same fragments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family {
    /// Whether a later word is a mark too, and so more likely the mate's.
    is_inner: bool,
    pub trust: Trust,
    /// The path less the mark.
    pub path: PathBuf,
    /// The style of the mark, and its place.
    mark: (usize, usize),
}

/// The sample and the lane in a name.
pub struct Lane {
    /// The path less the lane, and less all else that Illumina adds.
    pub sample: PathBuf,
    /// Illumina's number of the sample within its run, as in `S7`.
    pub sample_number: Option<u16>,
    pub number: Option<u16>,
    /// Whether all of Illumina's pattern is there, which leaves no doubt.
    pub is_illumina: bool,
}

impl Name {
    pub fn of(path: &Path) -> Self {
        let whole_stem = names::stem(path);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let suffixes = file_name.strip_prefix(&whole_stem).unwrap_or_default().into();
        // Trim Galore repeats the mark.
        let stem = ["_val_1", "_val_2"].iter().find_map(|end| whole_stem.strip_suffix(end));
        let stem = stem.unwrap_or(&whole_stem);
        let separators =
            [None].into_iter().chain(stem.matches(SEPARATORS).map(|s| s.chars().next()));
        let words = separators.zip(stem.split(SEPARATORS).map(String::from)).collect();
        Self { folder: path.parent().unwrap_or(path).into(), words, suffixes }
    }

    /// The families that the file may belong to, each with its number in it.
    pub fn families(&self) -> Vec<(Family, u16)> {
        let last = self.last_mark().map_or(0, |(at, _)| at);
        let family = |(at, mark): (usize, Mark)| {
            let (is_inner, path) = (at < last, self.without(|word| word == at));
            let trust = match mark.is_explicit {
                true => Trust::Explicit,
                false if is_inner || at == 0 => Trust::Loose,
                false => Trust::Number,
            };
            (Family { is_inner, trust, path, mark: (mark.style, at) }, mark.number)
        };
        let mut families = Vec::from_iter(self.marks().map(family));
        // As in `s_R1.clean_1.fq`.
        if let Some((_, Mark { number, .. })) = self.last_mark()
            && let same @ [_, _, ..] = &self.places_of_marks(number)[..]
        {
            let (path, mark) = (self.without(|word| same.contains(&word)), (usize::MAX, 0));
            families.push((Family { is_inner: true, trust: Trust::Explicit, path, mark }, number));
        }
        families
    }

    /// The number in its last mark: 1 or 2.
    pub fn mate(&self) -> Option<u16> {
        self.last_mark().map(|(_, mark)| mark.number)
    }

    /// The path less its last mark, which is the one that a mate's file would have too.
    pub fn unmarked(&self) -> PathBuf {
        let last = self.last_mark().map(|(at, _)| at);
        self.without(|word| Some(word) == last)
    }

    /// Whether a word says that its reads have no mates.
    pub fn holds_orphans(&self) -> bool {
        let is_trimmomatic = |word: &str| is_among(word, &["1u", "2u"]);
        self.texts().skip(1).any(|word| is_among(word, &ORPHAN_WORDS) || is_trimmomatic(word))
    }

    /// What a file of pairs and a file of their orphans have in common. With a `mate`, that is less
    /// the marks that say so.
    pub fn before_trimming(&self, mate: Option<u16>) -> PathBuf {
        let mut marks = mate.map_or(Vec::new(), |number| self.places_of_marks(number));
        // A plain number before the last mark is the individual's.
        let last = marks.last().copied();
        marks.retain(|&at| Some(at) == last || self.text(at).parse::<u16>().is_err());
        self.without(|at| {
            let word = self.text(at);
            marks.contains(&at)
                || at > 0 && (is_among(word, &PAIRED_WORDS) || is_among(word, &ORPHAN_WORDS))
        })
    }

    /// Whether it is Illumina's name for index reads, as in `x_S1_L001_I1_001.fastq.gz`.
    pub fn holds_indexes(&self) -> bool {
        self.lane().is_some_and(|lane| lane.is_illumina)
            && self.texts().rev().take(2).any(|word| is_among(word, &["i1", "i2"]))
    }

    /// Finds `_S1_L001_R1_001`, which may lack the read and one of the first two; or else a word
    /// such as `L001`, `L1` or `lane1`.
    pub fn lane(&self) -> Option<Lane> {
        let number_after = |at: usize, prefix: &str| number_between(self.text(at), prefix, "");
        let illumina = |chunk: usize| {
            let has_read = ["r", "i"].iter().any(|read| number_after(chunk - 1, read).is_some());
            let mut first = chunk - usize::from(has_read);
            let mut take = |prefix: &str, digits: Option<usize>| {
                let at = first.checked_sub(1).filter(|&at| at > 0)?;
                let fits = digits.is_none_or(|digits| self.text(at).len() == 1 + digits);
                number_after(at, prefix).filter(|_| fits).inspect(|_| first = at)
            };
            let (number, sample_number) = (take("l", Some(3)), take("s", None));
            let sample = self.without(|at| (first..=chunk).contains(&at));
            number.or(sample_number).map(|_| Lane {
                sample,
                sample_number,
                number,
                is_illumina: has_read,
            })
        };
        let is_chunk = |&at: &usize| self.text(at).len() == 3 && self.text(at).starts_with('0');
        let other = |at: usize| {
            let number = Some(number_after(at, "l").or_else(|| number_after(at, "lane"))?);
            let sample = self.without(|word| word == at);
            Some(Lane { sample, sample_number: None, number, is_illumina: false })
        };
        let later_words = (1..self.words.len()).rev();
        later_words
            .clone()
            .filter(is_chunk)
            .find_map(illumina)
            .or_else(|| later_words.filter_map(other).next())
    }

    fn text(&self, at: usize) -> &str {
        &self.words[at].1
    }

    fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.words.iter().map(|(_, text)| text.as_str())
    }

    fn marks(&self) -> impl Iterator<Item = (usize, Mark)> {
        self.texts().enumerate().filter_map(|(at, word)| Some((at, Mark::of(word)?)))
    }

    fn last_mark(&self) -> Option<(usize, Mark)> {
        self.marks().filter(|(at, mark)| mark.number <= 2 && (*at > 0 || mark.is_explicit)).last()
    }

    fn places_of_marks(&self, number: u16) -> Vec<usize> {
        let is_wanted = |(at, mark): &(usize, Mark)| mark.number == number && *at > 0;
        self.marks().filter(is_wanted).map(|(at, _)| at).collect()
    }

    /// The path less the words at some places. If none is left, the folder names the sample.
    fn without(&self, is_left_out: impl Fn(usize) -> bool) -> PathBuf {
        let mut stem = String::new();
        let kept = self.words.iter().enumerate().filter(|(at, _)| !is_left_out(*at));
        for (index, (_, (separator, word))) in kept.enumerate() {
            stem.extend(separator.filter(|_| index > 0));
            stem += word;
        }
        if stem.is_empty() {
            stem = self
                .folder
                .file_name()
                .map_or("reads".into(), |name| name.to_string_lossy().into());
        }
        self.folder.join(stem + &self.suffixes)
    }
}

impl Mark {
    fn of(word: &str) -> Option<Self> {
        let numbered = NUMBERED_MARKS.iter().enumerate().find_map(|(style, (before, after))| {
            let number = number_between(word, before, after).filter(|&number| number > 0)?;
            let is_unpadded = !word[before.len()..].starts_with('0');
            is_unpadded.then_some(Self { style, number, is_explicit: style > 0 })
        });
        numbered.or_else(|| {
            WORD_MARKS.iter().zip(NUMBERED_MARKS.len()..).find_map(|(marks, style)| {
                let side = marks.iter().position(|mark| mark.eq_ignore_ascii_case(word))?;
                Some(Self { style, number: side as u16 + 1, is_explicit: word.len() > 1 })
            })
        })
    }
}

impl Family {
    /// The files that a list gives one name.
    pub fn listed(name: &str) -> Self {
        Self {
            is_inner: true,
            trust: Trust::Loose,
            path: name.into(),
            mark: (usize::MAX, usize::MAX),
        }
    }

    /// A family for each `1` or `2` in the name of the file or its folder, as in `x1.fq` or `R2/x.fq`.
    pub fn by_any_digit(path: &Path) -> Vec<(Self, u16)> {
        let text = path.to_string_lossy();
        let start = text.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at);
        let family = |(at, digit): (usize, &str)| {
            let (before, after) = text.split_at(start + at);
            let before = before.strip_suffix('R').unwrap_or(before);
            let path = [before, if before.is_empty() { "." } else { "" }, &after[1..]].concat();
            let mark = (usize::MAX, start + at);
            let family = Self { is_inner: true, trust: Trust::Loose, path: path.into(), mark };
            (family, if digit == "1" { 1 } else { 2 })
        };
        text[start..].match_indices(['1', '2']).map(family).collect()
    }

    /// Whether the mark is the last of its name, as a mate's nearly always is.
    pub fn is_likely(&self) -> bool {
        !self.is_inner && self.trust != Trust::Loose
    }
}

/// The sample that a file of reads, or an older name for it, would belong to. None if the name holds
/// neither a mate's mark nor Illumina's pattern.
pub fn sample_name(file_name: &str) -> Option<String> {
    let name = Name::of(file_name.as_ref());
    let path = match name.lane().filter(|lane| lane.is_illumina || lane.sample_number.is_some()) {
        Some(lane) => lane.sample,
        None => name.mate().map(|_| name.unmarked())?,
    };
    Some(names::stem(&path))
}

/// The same for paths that differ only where one has a lone `1` and the other a lone `2`.
pub fn twin_hash(path: &Path) -> u64 {
    let mut bytes = path.as_os_str().as_encoded_bytes().to_vec();
    for number in bytes.split_mut(|byte| !byte.is_ascii_digit()).filter(|number| number == b"2") {
        number[0] = b'1';
    }
    xxh3_64(&bytes)
}

/// The number in a word that is `before`, digits and `after`, in any case.
fn number_between(word: &str, before: &str, after: &str) -> Option<u16> {
    let (start, rest) = word.split_at_checked(before.len())?;
    let (digits, end) = rest.split_at_checked(rest.len().checked_sub(after.len())?)?;
    let fits = start.eq_ignore_ascii_case(before) && end.eq_ignore_ascii_case(after);
    (fits && !digits.starts_with('+')).then(|| digits.parse().ok())?
}

fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_named_without_its_mark_or_what_illumina_adds() {
        for (file, sample) in [
            ("f1_S1_L001_R1_001.fastq.gz", Some("f1")),
            ("f1_S1_L001_001", Some("f1")),
            ("f_2_S12_I2_001.trimmed.fq", Some("f_2.trimmed")),
            ("f_ACGT_L008_R2_002.fq", Some("f_ACGT")),
            ("S1_S1_L001_R1_001.fq", Some("S1")),
            ("c_R1_001.fq", Some("c_001")),
            ("x_2_R1_val_1.fq", Some("x_2")),
            ("x/R2.fq", Some("x")),
            ("S1_001.fq", None),
            ("plant_L001.fq", None),
            ("fish_3.fq", None),
            ("1.fq", None),
        ] {
            assert_eq!(sample_name(file).as_deref(), sample, "{file}");
        }
    }
}
