//! The one rule by which a table's cell is matched to a known name.
//!
//! The first of these steps that finds anything decides, and more than one find is a doubt.
//!
//! 1. The same text.
//! 2. The same text in another Unicode form, and then in another case.
//! 3. The path of a sequence file that the name ends: `bins/s1/bin.1.fa` for `s1/bin.1`.
//! 4. The same for any other path; or the end of a name that is a path.
//! 5. The same accession of an assembly: `RS_GCF_000005845.2` for `GCF_000005845.2_genomic`.
//! 6. The same sample, less the marks of lanes and mates: `f1_S1_L001_R1_001` for `f1`.
//!
//! The last three only infer the name, and give way to a cell that states it.

use std::borrow::Cow;
use std::cell::OnceCell;

use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::{cells, titles};
use crate::io::samples::layout::sample_name;
use crate::io::samples::names::{has_sequence_suffix, stem};

/// Known names, indexed. One that is there more than once is found at its last place.
pub struct Names<'a> {
    names: Vec<&'a str>,
    exact: HashMap<&'a str, usize>,
    /// These two are built only once a cell needs them.
    by_folded: OnceCell<Index>,
    aliases: OnceCell<Aliases>,
}

/// The names that a cell may stand for. There is at least one.
#[derive(Clone, Copy)]
pub struct Match<'a> {
    /// Their indexes, ascending.
    pub candidates: &'a [usize],
    /// Whether the cell only implies them.
    pub is_inferred: bool,
}

#[derive(Default)]
struct Index(HashMap<String, Vec<usize>>);

/// The names by what else they may be called.
#[derive(Default)]
struct Aliases {
    tails: Index,
    accessions: Index,
    samples: Index,
}

impl<'a> Names<'a> {
    /// Indexes `names`.
    pub fn new(names: &'a [impl AsRef<str>]) -> Self {
        let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
        let exact = names.iter().copied().zip(0..).collect();
        Self { names, exact, by_folded: OnceCell::new(), aliases: OnceCell::new() }
    }

    /// The index of the one name that is `text`, but for Unicode form or case.
    pub fn find_text(&self, text: &str) -> Option<usize> {
        self.by_text(text).filter(|found| found.len() == 1).map(|found| found[0])
    }

    /// All six steps.
    pub(super) fn matches(&self, cell: &str) -> Option<Match<'_>> {
        self.stated(cell).or_else(|| self.inferred(cell))
    }

    /// Steps 1 to 3.
    pub(super) fn stated(&self, cell: &str) -> Option<Match<'_>> {
        // A record that was split at the wrong separator may end in a path too.
        let is_file = || has_sequence_suffix(cell.as_ref()) && !cell.contains(cells::is_separator);
        let candidates = self.by_text(cell).or_else(|| is_file().then(|| self.by_path(cell))?)?;
        Some(Match { candidates, is_inferred: false })
    }

    /// Steps 4 to 6.
    pub(super) fn inferred(&self, cell: &str) -> Option<Match<'_>> {
        let is_number = !cell.contains(|c: char| c.is_alphabetic() || c == '_');
        if cell.contains(['\t', ';', ',']) || (is_number && !self.is_alias(cell)) {
            return None;
        }
        let aliases = self.aliases();
        let is_path = cell.contains(['/', '\\', '.']);
        let by_path = || is_path.then(|| self.by_path(cell))?;
        let by_tail = || aliases.tails.get(cell).or_else(|| aliases.tails.get(&leaf_stem(cell)?));
        let by_accession =
            || aliases.accessions.get(accession(cell).filter(|_| !cell.contains(' '))?);
        let candidates =
            by_path().or_else(by_tail).or_else(by_accession).or_else(|| self.by_sample(cell))?;
        // The header's `sample` is not short for `a/sample`.
        let is_title = titles::rank_as_name(&titles::normal(cell)).is_some();
        (!is_title).then_some(Match { candidates, is_inferred: true })
    }

    fn is_alias(&self, cell: &str) -> bool {
        let Aliases { tails, samples, .. } = self.aliases();
        tails.get(cell).or_else(|| samples.get(cell)).is_some()
    }

    fn by_text(&self, text: &str) -> Option<&[usize]> {
        if let Some(index) = self.exact.get(text) {
            return Some(std::slice::from_ref(index));
        }
        let by_folded = self.by_folded.get_or_init(|| {
            let mut index = Index::default();
            self.distinct().for_each(|(place, name)| index.add(name, place));
            index
        });
        let (alike, text) = (by_folded.get(text)?, composed(text));
        let same_case = alike.iter().find(|&&index| composed(self.names[index]) == text);
        Some(same_case.map_or(alike, std::slice::from_ref))
    }

    /// The longest end of `path` that is a name, with or without the file's suffixes.
    fn by_path(&self, path: &str) -> Option<&[usize]> {
        let path = path.replace('\\', "/");
        let bare = leaf_stem(&path);
        let mut bare_tails = bare.iter().flat_map(|bare| tails(bare));
        tails(&path).find_map(|tail| {
            let by_stem = bare_tails.next().and_then(|bare| self.by_text(bare));
            self.by_text(tail).or(by_stem)
        })
    }

    fn by_sample(&self, cell: &str) -> Option<&[usize]> {
        let (samples, file) = (&self.aliases().samples, tails(cell).last()?);
        let of_file = || {
            let sample = file.contains(['_', '.', '-']).then(|| sample_name(file))??;
            // Without a suffix, `liver_R1` and `liver_R2` are more likely two replicates.
            let is_file = has_sequence_suffix(file.as_ref());
            self.by_text(&sample).or_else(|| samples.get(&sample).filter(|_| is_file))
        };
        samples.get(cell).or_else(of_file)
    }

    fn aliases(&self) -> &Aliases {
        self.aliases.get_or_init(|| {
            let mut aliases = Aliases::default();
            for (index, name) in self.distinct() {
                let bare = leaf_stem(name);
                let ends = tails(name).skip(1).chain(bare.iter().flat_map(|bare| tails(bare)));
                ends.for_each(|tail| aliases.tails.add(tail, index));
                if let Some(accession) = accession(name) {
                    aliases.accessions.add(accession, index);
                    aliases.accessions.add(&accession[..UNVERSIONED_LENGTH], index);
                } else if let Some(sample) = marked_sample(name) {
                    aliases.samples.add(&sample, index);
                }
            }
            aliases
        })
    }

    fn distinct(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.names.iter().copied().enumerate().filter(|&(index, name)| self.exact[name] == index)
    }
}

impl Index {
    fn add(&mut self, key: &str, index: usize) {
        let indexes = self.0.entry(folded(key).into_owned()).or_default();
        indexes.extend((indexes.last() != Some(&index)).then_some(index));
    }

    fn get(&self, key: &str) -> Option<&[usize]> {
        (!self.0.is_empty()).then(|| self.0.get(&*folded(key)))?.map(Vec::as_slice)
    }
}

/// In Unicode's form NFC. macOS stores an accent apart from its letter, and keyboards do not.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// [`composed`], and in lower case.
pub fn folded(text: &str) -> Cow<'_, str> {
    match text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        true => text.into(),
        false => composed(text).to_lowercase().into(),
    }
}

/// `path`, and then what follows each of its folders.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
}

/// `path` less its sequence and compression suffixes, if it has any.
fn leaf_stem(path: &str) -> Option<String> {
    let file = tails(path).last().filter(|file| file.contains('.'))?;
    let stem = Some(stem(file.as_ref())).filter(|stem| !stem.is_empty() && stem != file)?;
    Some(format!("{}{stem}", &path[..path.len() - file.len()]))
}

/// The sample of a name that still has its lane's or its mate's mark. A lone digit is not enough,
/// since it tells individuals apart as often as mates: `fish_1`, `bin.2`.
fn marked_sample(name: &str) -> Option<String> {
    let file = stem(tails(name).last().filter(|file| file.contains(['_', '.', '-']))?.as_ref());
    let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
    sample_name(&file).filter(|sample| letters(sample) < letters(&file))
}

/// The length of `GCF_000005845`.
const UNVERSIONED_LENGTH: usize = 13;

/// The last accession of an NCBI assembly in `text`, with its version if it has one.
fn accession(text: &str) -> Option<&str> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    text.rmatch_indices('_').find_map(|(at, _)| {
        let (before, rest) = text.split_at_checked(at.checked_sub(3)?)?;
        let is_assembly = ["GCA_", "GCF_"].contains(&rest.get(..4)?)
            && digits(&rest[4..]) == UNVERSIONED_LENGTH - 4
            && !before.ends_with(char::is_alphanumeric);
        let after = is_assembly.then(|| &rest[UNVERSIONED_LENGTH..])?;
        let version = after.strip_prefix('.').map(digits).filter(|&digits| digits > 0);
        Some(&rest[..UNVERSIONED_LENGTH + version.map_or(0, |digits| 1 + digits)])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_finds_the_names_that_it_may_stand_for() {
        for (names, cell, expected) in [
            ("ab AB", "AB", "AB"),
            ("ab AB", "Ab", "ab AB"),
            ("é É", "e\u{301}", "é"),
            ("e\u{301}", "É", "e\u{301}"),
            ("bin.1 s1/bin.1 s2/bin.1", "/data/s1/bin.1.fa.gz", "s1/bin.1"),
            ("s1/bin.1 s2/bin.1", "C:\\bins\\s2\\bin.1", "s2/bin.1"),
            ("s1/bin.1 s2/bin.1", "s3/bin.1.fa", ""),
            ("s1/bin.1 s2/bin.1", "bin.1", "s1/bin.1 s2/bin.1"),
            ("r/s1/x r/s2/x", "s1/x.fa", "r/s1/x"),
            ("x.fa x.fq", "in/x.fq", "x.fq"),
            ("in/x.fa.gz", "x", "in/x.fa.gz"),
            ("a/sample", "Sample", ""),
            (
                "GCF_000005845.2_ASM584v2_genomic",
                "RS_GCF_000005845.2",
                "GCF_000005845.2_ASM584v2_genomic",
            ),
            ("GB_GCA_000005845.2", "GCA_000005845", "GB_GCA_000005845.2"),
            ("GCF_000005845.21 GCA_000005845.2", "RS_GCF_000005845.2", ""),
            ("f1 f2", "run/f1_S1_L001_R2_001.fastq.gz", "f1"),
            ("f1 f2", "f1_S1_L001_001", "f1"),
            ("x y", "x_R1", "x"),
            ("f1_S1_L001_001 f10_S2_L001_001", "f1", "f1_S1_L001_001"),
            ("17_S1_L001_001", "17", "17_S1_L001_001"),
            ("f1_S1_L001_001", "f1_S1_L001_R1_001.fastq.gz", "f1_S1_L001_001"),
            ("fish_1", "fish_2.fq", ""),
            ("fish_1", "fish", ""),
            ("liver_R1", "liver_R2", ""),
        ] {
            let names = Vec::from_iter(names.split(' '));
            let known = Names::new(&names);
            let found = known.matches(cell).map_or(&[][..], |found| found.candidates);
            let found = Vec::from_iter(found.iter().map(|&index| names[index]));
            assert_eq!(found.join(" "), expected, "{cell} among {names:?}");
        }
    }
}
