//! Which files are one sample: mates with their orphans and their other lanes, or whatever a list names alike.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::kinship::{FirstReads, Heads, Kinship};
use super::layout::{Lane, Name};
use super::pairs::{self, Joining, Library, MateCheck};
use crate::io::input::{InputFile, label};

pub struct Sample {
    /// What it is named after: its one file, or the path of its files less their marks and lanes.
    pub path: PathBuf,
    /// In the order in which they were given.
    pub members: Vec<Member>,
}

pub struct Member {
    pub file: InputFile,
    pub role: Role,
    /// If it has a mate file. Whoever reads it adds its read names to this.
    pub check: Option<Arc<MateCheck>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Its reads are not known to have mates in another file.
    Single,
    First,
    Second,
    /// Its reads have lost their mates. They `are_second` if they are known to be, and the sample has first mates.
    Orphans {
        are_second: bool,
    },
    /// Barcodes or UMIs, which are not the sample's sequence.
    Barcodes,
}

/// A sample while it grows. Its files go by their indices.
struct Draft {
    path: PathBuf,
    members: Vec<(usize, Role, Option<Arc<MateCheck>>)>,
}

/// The samples of `files`, in order of their first files.
pub fn group(files: Vec<InputFile>, joining: Joining) -> Result<Vec<Sample>> {
    let heads = Heads::new(&files);
    let (libraries, places) = pairs::find(&heads, joining)?;
    let mut drafts =
        Vec::from_iter(libraries.into_iter().map(|library| Draft::new(library, &files)));
    if !matches!(joining, Joining::Never) {
        join_orphans(&mut drafts, &heads);
        join_lanes(&mut drafts, &heads)?;
    }
    join_listed(&mut drafts, &files);
    drafts.retain(|draft| !draft.members.is_empty());
    drafts.iter_mut().for_each(|draft| draft.members.sort_by_key(|member| member.0));
    drafts.sort_by_key(|draft| (places[draft.first_file()], draft.first_file()));

    let mut files = Vec::from_iter(files.into_iter().map(Some));
    let mut member = |(file, role, check): (usize, _, _)| Member {
        file: files[file].take().expect("it is in one sample"),
        role,
        check,
    };
    let sample = |Draft { path, members }| Sample {
        path,
        members: members.into_iter().map(&mut member).collect(),
    };
    Ok(drafts.into_iter().map(sample).collect())
}

impl Sample {
    /// The name that a list gave it.
    pub fn listed_name(&self) -> Option<&str> {
        self.members[0].file.name.as_deref()
    }

    /// Whether it is one file under that file's own name.
    pub fn is_one_file(&self) -> bool {
        matches!(&self.members[..], [only] if only.file.name.is_none() && only.file.path.as_os_str() == self.path.as_os_str())
    }
}

impl Draft {
    fn new(Library { first, second, barcodes, path, check }: Library, files: &[InputFile]) -> Self {
        let (path, check) =
            (path.unwrap_or_else(|| files[first].path.clone()), check.map(Arc::new));
        let mut members = match second {
            Some(second) => {
                vec![(first, Role::First, check.clone()), (second, Role::Second, check)]
            }
            None => vec![(first, Role::Single, None)],
        };
        members.extend(barcodes.into_iter().map(|file| (file, Role::Barcodes, None)));
        Self { path, members }
    }

    fn first_file(&self) -> usize {
        self.members[0].0
    }

    fn is_lone(&self) -> bool {
        self.members.len() == 1
    }
}

/// Each draft that has files which may be reads, with its first file and that file's name.
fn of_reads<'a>(drafts: &[Draft], heads: &Heads<'a>) -> Vec<(usize, &'a InputFile, Name)> {
    let named = |(index, draft): (usize, &Draft)| {
        let &(file, ..) = draft.members.first().filter(|member| heads.may_be_reads[member.0])?;
        Some((index, &heads.files[file], Name::of(&heads.files[file].path)))
    };
    drafts.iter().enumerate().filter_map(named).collect()
}

/// Moves the files of one draft into another.
fn absorb(drafts: &mut [Draft], into: usize, from: usize) {
    let members = std::mem::take(&mut drafts[from].members);
    drafts[into].members.extend(members);
}

/// Whether two files hold some of the same reads, which a sample would then count twice.
fn overlap(one: &FirstReads, other: &FirstReads) -> bool {
    matches!(one.kinship(other), Kinship::Same | Kinship::Overlapping)
}

fn join_orphans(drafts: &mut [Draft], heads: &Heads) {
    let reads = of_reads(drafts, heads);
    // The pairs, or failing those one mate's file, by their path before trimming.
    let mut owners = HashMap::new();
    for (index, file, name) in
        reads.iter().filter(|(_, _, name)| name.mate().is_some() && !name.holds_orphans())
    {
        let owner = owners.entry((name.before_trimming(name.mate()), &file.name)).or_insert(*index);
        if drafts[*owner].is_lone() && !drafts[*index].is_lone() {
            *owner = *index;
        }
    }
    for (index, file, name) in &reads {
        if !drafts[*index].is_lone() {
            continue;
        }
        // SRA's orphans have only the name of their run.
        let is_marked = name.holds_orphans();
        let mate = name.mate().filter(|_| is_marked);
        let paths = [name.before_trimming(None), name.before_trimming(mate)];
        let Some((path, owner)) = paths
            .into_iter()
            .find_map(|path| Some((path.clone(), *owners.get(&(path, &file.name))?)))
        else {
            continue;
        };
        let own = heads.of(drafts[*index].first_file());
        let belongs = match own.zip(heads.of(drafts[owner].first_file())) {
            Some((own, pairs)) if overlap(own, pairs) => false,
            Some((own, pairs)) if !is_marked => !drafts[owner].is_lone() && own.share_run(pairs),
            _ => is_marked,
        };
        if belongs && owner != *index {
            let said = own.and_then(|own| own.mate_number).map(u16::from);
            let marked = mate.filter(|_| path != name.before_trimming(None));
            let (first_file, first_role, _) = drafts[owner].members[0];
            let has_first_mates = first_role == Role::First
                || Name::of(&heads.files[first_file].path).mate() == Some(1);
            let are_second = has_first_mates && said.or(marked) == Some(2);
            drafts[*index].members[0].1 = Role::Orphans { are_second };
            drafts[owner].path = path;
            absorb(drafts, owner, *index);
        }
    }
}

fn join_lanes(drafts: &mut [Draft], heads: &Heads) -> Result<()> {
    let mut samples = HashMap::<_, Vec<(usize, Name, Lane)>>::new();
    for (index, file, name) in of_reads(drafts, heads) {
        // What is left of the name once the mark and the trimmer's words have gone.
        let Some((lane, rest)) = name.lane().zip(Name::of(&drafts[index].path).lane()) else {
            continue;
        };
        let key = (rest.sample, lane.sample_number, lane.is_illumina, &file.name);
        samples.entry(key).or_default().push((index, name, lane));
    }
    let mut samples = Vec::from_iter(samples);
    samples.sort_by_key(|(_, lanes)| lanes[0].0);
    for ((path, _, is_illumina, _), lanes) in samples {
        let first_reads = |index: usize| heads.of(drafts[index].first_file());
        // `worm_L1` and `worm_L2` may be two larvae.
        let is_in_its_lane = |(index, _, lane): &(usize, Name, Lane)| {
            first_reads(*index).is_some_and(|first| first.lane == lane.number)
        };
        if !(is_illumina || lanes.len() > 1 && lanes.iter().all(is_in_its_lane)) {
            continue;
        }
        let (indexes, reads): (Vec<_>, Vec<_>) =
            lanes.iter().partition(|(_, name, _)| name.holds_indexes());
        let Some(&&(owner, ..)) = reads.first() else { continue };
        for pair in reads.windows(2) {
            let [one, other] = [pair[0].0, pair[1].0];
            let [own_path, other_path] =
                [one, other].map(|index| label(&heads.files[drafts[index].first_file()].path));
            ensure!(
                !first_reads(one)
                    .zip(first_reads(other))
                    .is_some_and(|(one, other)| overlap(one, other)),
                "{own_path} and {other_path} hold the same reads, which one sample would count twice; leave one out, or give --single"
            );
        }
        let has_first_mates = reads
            .iter()
            .any(|(index, name, _)| !drafts[*index].is_lone() || name.mate() == Some(1));
        for (index, name, _) in &reads {
            if drafts[*index].is_lone() && name.mate() == Some(2) && has_first_mates && is_illumina
            {
                drafts[*index].members[0].1 = Role::Orphans { are_second: true };
            }
        }
        indexes.iter().for_each(|(index, ..)| drafts[*index].members[0].1 = Role::Barcodes);
        drafts[owner].path = path;
        lanes.iter().filter(|lane| lane.0 != owner).for_each(|lane| absorb(drafts, owner, lane.0));
    }
    Ok(())
}

fn join_listed(drafts: &mut [Draft], files: &[InputFile]) {
    let mut owners = HashMap::new();
    for index in 0..drafts.len() {
        let Some(name) =
            drafts[index].members.first().and_then(|member| files[member.0].name.as_ref())
        else {
            continue;
        };
        let owner = *owners.entry(name).or_insert(index);
        if owner != index {
            absorb(drafts, owner, index);
        }
    }
}
