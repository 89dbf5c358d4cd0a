//! Which files hold the reads of the same fragments.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::kinship::{Heads, Kinship};
use super::layout::{self, Family, Name, Trust};
use super::names;
use crate::io::input::{InputFile, label};
use crate::io::records::mates::ReadNames;
use crate::io::records::reads::Pairing;

/// The most files with reads of one fragment: two mates, and two barcodes.
const MAX_READS_PER_FRAGMENT: u16 = 4;
/// Barcodes and UMIs are no longer than this.
const MAX_BARCODE_BASES: usize = 30;

/// What the user has said of the files.
#[derive(Clone, Copy)]
pub enum Joining {
    /// Each stands alone.
    Never,
    /// Nothing. A doubt is an error, which ends with this advice.
    Found(&'static str),
    /// They are one sample, which settles any doubt.
    OneSample,
}

/// One file, or the files with the reads of the same fragments. They go by their indices.
pub struct Library {
    pub first: usize,
    pub second: Option<usize>,
    pub barcodes: Vec<usize>,
    /// For two mates: their path less the mark.
    pub path: Option<PathBuf>,
    /// Checks the rest of their read names. Files that a list names are not checked.
    pub check: Option<MateCheck>,
}

/// Collects the names in two mate files as they are read.
pub struct MateCheck {
    /// Whether the first reads have shown them to be mates, so that the check is only for damage.
    pub is_proven: bool,
    samples: [String; 2],
    names: [Mutex<ReadNames>; 2],
    /// For pipes whose names could be those of two samples: what to advise if their reads are only numbered.
    doubt: Option<&'static str>,
}

/// A family's files, each with its number in it.
type Proposal = (Family, Vec<(u16, usize)>);

/// The file that each library of reads begins with, in order, and where its mates are. With
/// [`Pairing::Flagged`], two of `files` that hold mates make one library.
pub fn read_libraries<'a>(
    files: &'a [InputFile],
    pairing: Pairing<'a>,
) -> Result<Vec<(&'a InputFile, Pairing<'a>)>> {
    let in_file = |mates| Pairing::Files(std::slice::from_ref(mates));
    let in_doubt = "give the second with -2 if they are mates, and --single if not";
    let libraries = match pairing {
        Pairing::Flagged => find(&Heads::new(files), Joining::Found(in_doubt))?.0,
        Pairing::Files(mates) => return Ok(files.iter().zip(mates.iter().map(in_file)).collect()),
        _ => return Ok(files.iter().map(|file| (file, pairing)).collect()),
    };
    let mut found = Vec::new();
    for Library { first, second, barcodes, .. } in libraries {
        found.push((&files[first], second.map_or(pairing, |second| in_file(&files[second]))));
        found.extend(barcodes.into_iter().map(|file| (&files[file], Pairing::Single)));
    }
    Ok(found)
}

/// The libraries in order of their first files, and for each file a key by which to sort samples. Two files that are named like mates share
/// one, so that they stay next to each other even if they turn out to be two samples.
pub(super) fn find(heads: &Heads, joining: Joining) -> Result<(Vec<Library>, Vec<usize>)> {
    let mut places = Vec::from_iter(0..heads.files.len());
    let (mut libraries, mut is_taken) = (Vec::new(), vec![false; heads.files.len()]);
    let mut proposals = Vec::new();
    if heads.files.len() > 1 && !matches!(joining, Joining::Never) {
        proposals = propose(heads);
        let proposed = proposals.par_iter().flat_map_iter(|(_, members)| members);
        proposed.for_each(|&(_, file)| _ = heads.of(file));
    }
    for (family, mut members) in proposals {
        if let [(1, first), (2, second), ..] = members[..]
            && family.is_likely()
        {
            places[first.max(second)] = first.min(second);
        }
        let goes_on = members.iter().any(|&(number, _)| number > 2);
        members.retain(|&(number, file)| number <= MAX_READS_PER_FRAGMENT && !is_taken[file]);
        let judge = Judge { heads, family: &family, goes_on, joining };
        while let Some(library) = judge.take_library(&mut members)? {
            library.files().for_each(|file| is_taken[file] = true);
            libraries.push(library);
        }
    }
    let alone =
        |first| Library { first, second: None, barcodes: Vec::new(), path: None, check: None };
    libraries.extend((0..is_taken.len()).filter(|&file| !is_taken[file]).map(alone));
    libraries.sort_by_key(|library| library.files().min());
    Ok((libraries, places))
}

/// Whether two pipes among `paths` are named like mates, which one program may be writing in turns.
pub fn has_piped_mates(paths: &[PathBuf]) -> bool {
    let mut pipes = paths.iter().map(|path| (path, Name::of(path))).filter(|(path, name)| {
        name.mate().is_some() && path.metadata().is_ok_and(|found| !found.is_file())
    });
    let mut seen = HashSet::new();
    pipes.any(|(_, name)| !seen.insert(name.unmarked()))
}

/// The families that have several files, the most likely first.
fn propose(heads: &Heads) -> Vec<Proposal> {
    let files = heads.files;
    // Parsing a million genomes' names is slow, so only those are parsed whose path differs from
    // another just in a 1 and a 2.
    let twins: Vec<u64> = files.par_iter().map(|file| layout::twin_hash(&file.path)).collect();
    let mut sorted = twins.clone();
    sorted.par_sort_unstable();
    let repeated = HashSet::<u64>::from_iter(
        sorted.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]),
    );
    let families = |(index, file): (usize, &InputFile)| match heads.may_be_reads[index] {
        true => families_of_reads(file),
        false if repeated.contains(&twins[index]) => families_of_other(file),
        false => Vec::new(),
    };
    let each: Vec<_> = files.par_iter().enumerate().map(families).collect();
    let mut members = HashMap::<_, Vec<_>>::new();
    for (file, families) in each.into_iter().enumerate() {
        for (family, number) in families {
            members.entry((family, &files[file].name)).or_default().push((number, file));
        }
    }
    let several = members.into_iter().filter(|(_, members)| members.len() > 1);
    let mut proposals = Vec::from_iter(several.map(|((family, _), members)| (family, members)));
    proposals.iter_mut().for_each(|(_, members)| members.sort());
    proposals.sort();
    proposals
}

fn families_of_other(file: &InputFile) -> Vec<(Family, u16)> {
    let is_usual = |(family, number): &(Family, u16)| family.is_likely() && *number <= 2;
    Name::of(&file.path).families().into_iter().filter(is_usual).collect()
}

fn families_of_reads(InputFile { path, name: listed, .. }: &InputFile) -> Vec<(Family, u16)> {
    let name = Name::of(path);
    if name.holds_indexes() {
        return Vec::new();
    }
    let listed = listed.iter().map(|name| (Family::listed(name), 0));
    name.families().into_iter().chain(Family::by_any_digit(path)).chain(listed).collect()
}

struct Judge<'a> {
    heads: &'a Heads<'a>,
    family: &'a Family,
    /// Whether the files' numbers go past 2, as those of individuals or replicates do.
    goes_on: bool,
    joining: Joining,
}

impl Judge<'_> {
    /// Takes the next files that belong together out of `members`, and the lone ones before them.
    fn take_library(&self, members: &mut Vec<(u16, usize)>) -> Result<Option<Library>> {
        while !members.is_empty() {
            let mut kin = vec![members.remove(0)];
            let mut next = 0;
            while let Some(&other) = members.get(next) {
                // A library has one file of each number. Those of a list all have 0, and make pairs.
                let is_new =
                    kin.iter().all(|own| own.0 != other.0) || other.0 == 0 && kin.len() == 1;
                match is_new && self.are_kin(kin[0], other)? {
                    true => kin.push(members.remove(next)),
                    false => next += 1,
                }
            }
            if kin.len() > 1 {
                return self
                    .library(Vec::from_iter(kin.into_iter().map(|(_, file)| file)))
                    .map(Some);
            }
        }
        Ok(None)
    }

    fn are_kin(
        &self,
        (number, file): (u16, usize),
        (other_number, other): (u16, usize),
    ) -> Result<bool> {
        let is_usual = self.family.is_likely() && (number, other_number) == (1, 2);
        let name = || Name::of(self.path(file));
        let (Some(own), Some(others)) = (self.heads.of(file), self.heads.of(other)) else {
            let has_pipe = [file, other].iter().any(|&file| self.heads.files[file].size.is_none());
            let may_be_mates = || self.heads.may_be_reads[file] && !name().holds_orphans();
            return Ok(has_pipe && is_usual && !self.goes_on && may_be_mates());
        };
        // Two assemblies can share their contigs' names, and so can two versions of the same reads.
        let needs_numbers = own.is_fasta || self.family.trust == Trust::Loose;
        if needs_numbers && !own.are_other_mates(others) {
            return Ok(false);
        }
        Ok(match own.kinship(others) {
            Kinship::Same => true,
            Kinship::NumberedAlike if self.goes_on || (number, other_number) != (1, 2) => false,
            _ if name().holds_orphans() => false,
            Kinship::NumberedAlike if own.is_empty() => self.heads.may_be_reads[file],
            Kinship::NumberedAlike => self.are_numbered_mates(file, other)?,
            // Taken as mates, these fail their `MateCheck`, unless only their order differs.
            Kinship::Overlapping => self.family.trust != Trust::Loose,
            Kinship::Unrelated => {
                let is_illumina = || name().lane().is_some_and(|lane| lane.is_illumina);
                is_usual
                    && (own.are_other_mates(others) && own.are_partial(others) || is_illumina())
            }
        })
    }

    fn are_numbered_mates(&self, file: usize, other: usize) -> Result<bool> {
        let Some(advice) = self.doubt(file) else { return Ok(true) };
        if self.heads.count_reads(file)? != self.heads.count_reads(other)? {
            return Ok(false);
        }
        bail!(doubt_message(&[file, other].map(|file| label(self.path(file))), advice))
    }

    /// What to advise, if the files' names could be those of two samples and the user has not said.
    fn doubt(&self, file: usize) -> Option<&'static str> {
        let is_open = self.family.trust == Trust::Number && self.heads.files[file].name.is_none();
        match self.joining {
            Joining::Found(advice) if is_open => Some(advice),
            _ => None,
        }
    }

    fn library(&self, mut files: Vec<usize>) -> Result<Library> {
        let longest = |file: &usize| self.heads.of(*file).map_or(0, |first| first.longest);
        let mut lengths = Vec::from_iter(files.iter().map(longest));
        lengths.sort_by(|one, other| other.cmp(one));
        if let [_, second, third, ..] = lengths[..] {
            ensure!(
                third < second && third <= MAX_BARCODE_BASES,
                "{} have the same read names, and it is not clear which two are mates; leave the others out, or give --single",
                Vec::from_iter(files.iter().map(|&file| label(self.path(file)))).join(", ")
            );
        }
        let barcodes = Vec::from_iter(files.extract_if(.., |file| longest(file) < lengths[1]));
        let [mut first, mut second] = [files[0], files[1]];
        let number = |file| self.heads.of(file).and_then(|first| first.mate_number);
        if number(first).zip(number(second)).is_some_and(|(first, second)| first > second) {
            (first, second) = (second, first);
        }
        let has_pipe = [first, second].iter().any(|&file| self.heads.files[file].size.is_none());
        let firsts = self.heads.of(first).zip(self.heads.of(second));
        let check = self.heads.files[first].name.is_none().then(|| MateCheck {
            is_proven: firsts.is_some_and(|(first, second)| first.kinship(second) == Kinship::Same),
            samples: [first, second].map(|file| names::stem(self.path(file))),
            names: Default::default(),
            doubt: self.doubt(first).filter(|_| has_pipe),
        });
        Ok(Library {
            first,
            second: Some(second),
            barcodes,
            path: Some(self.family.path.clone()),
            check,
        })
    }

    fn path(&self, file: usize) -> &Path {
        &self.heads.files[file].path
    }
}

impl Library {
    pub fn files(&self) -> impl Iterator<Item = usize> {
        [self.first].into_iter().chain(self.second).chain(self.barcodes.iter().copied())
    }
}

impl MateCheck {
    /// Adds some names of the first mates, or of the second.
    pub fn add(&self, is_second: bool, names: ReadNames) {
        self.names[usize::from(is_second)].lock().merge(names);
    }

    /// Call this once both files have been read.
    pub fn finish(&self) -> Result<()> {
        let ([first, second], [one, other]) =
            (self.names.each_ref().map(|names| *names.lock()), &self.samples);
        ensure!(
            first.agree(second),
            "{one} and {other} are mates out of step: of their {} and {} reads not all have the same names; \
            pair them again, name them in a list (-l), or give --single if they are two samples",
            first.count,
            second.count
        );
        match self.doubt.filter(|_| first.count > 0 && !first.is_telling) {
            Some(advice) => bail!(doubt_message(&self.samples, advice)),
            None => Ok(()),
        }
    }
}

fn doubt_message([first, second]: &[String; 2], advice: &str) -> String {
    format!(
        "{first} and {second} could be mates or two samples, since their reads are only numbered; {advice}"
    )
}
