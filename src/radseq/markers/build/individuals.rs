//! Which files make which individual, settled once their reads have been seen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::reads::Counted;
use super::{ReadOptions, Report};
use crate::io::samples::paths::InputFile;
use crate::io::samples::{mates, names};
use crate::summary::some_of;

/// Which reads of a pair are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mates {
    /// Only the first, which starts at the cut site
    #[default]
    First,
    /// Both, as for double-digest libraries
    Both,
}

pub struct Individuals {
    /// In the table's order.
    pub names: Vec<String>,
    pub reads: Vec<u64>,
    /// None for a file that is left out.
    pub column_of_file: Vec<Option<u32>>,
}

/// A file's individual, and whether it holds second mates.
#[derive(Default)]
struct Role {
    name: String,
    is_mate: bool,
    is_second: bool,
    is_leftover: bool,
}

impl Individuals {
    /// Their names, if all files that may be mates are. Fails if a file would be
    /// counted twice, as `x.fq` beside `x.fq.gz` would, since that doubles every depth.
    pub fn fewest(files: &[InputFile]) -> Result<Vec<String>> {
        let roles = roles(files, &vec![Counted::default(); files.len()])?;
        let mut seen = HashMap::new();
        for (file, role) in files.iter().zip(&roles).filter(|(file, _)| file.size.is_some()) {
            let place =
                names::without_compression(&file.path.canonicalize().unwrap_or(file.path.clone()));
            if let Some(first) = seen.insert((&role.name, place), &file.path) {
                let (first, second) = (first.display(), file.path.display());
                bail!(
                    "{first} and {second} look like one file, which {} would count twice",
                    role.name
                );
            }
        }
        Ok(Vec::from_iter(BTreeSet::from_iter(roles.into_iter().map(|role| role.name))))
    }

    pub fn new(
        files: &[InputFile],
        counted: &[Counted],
        options: &ReadOptions,
        report: &mut Report,
    ) -> Result<Self> {
        let roles = roles(files, counted)?;
        let is_used = |role: &Role| !role.is_second || options.mates == Mates::Both;
        let mut totals: BTreeMap<&str, Counted> = BTreeMap::new();
        for (role, counted) in roles.iter().zip(counted).filter(|(role, _)| is_used(role)) {
            totals.entry(&role.name).or_default().merge(counted);
        }
        report.records = counted.iter().map(|file| file.reads() + file.short).sum();
        if roles.iter().any(|role| role.is_mate) {
            let used = if options.mates == Mates::Both {
                "both mates were"
            } else {
                "only the first mates were"
            };
            report.notes.push(format!("mate files were joined, and {used} counted"));
        }
        let mut seen = HashSet::new();
        let unlisted =
            files.iter().zip(&roles).filter(|(file, role)| file.name.is_none() && !role.is_second);
        let summed = unlisted.filter(|(_, role)| !role.is_leftover && !seen.insert(&role.name));
        let summed = BTreeSet::from_iter(summed.map(|(_, role)| role.name.as_str()));
        warn(
            report,
            "files of one name were summed; a list (-l) can name them apart",
            &Vec::from_iter(summed),
        );

        let failed: Vec<_> = totals
            .extract_if(.., |_, total| total.reads() < options.min_reads)
            .map(|(name, _)| name)
            .collect();
        ensure!(
            !totals.is_empty(),
            "no individual has the {} reads that --min-reads asks for",
            options.min_reads
        );
        warn(report, "left out, for having fewer reads than --min-reads", &failed);
        let with_fewer_than = |reads| {
            Vec::from_iter(
                totals.iter().filter(|(_, total)| total.reads() < reads).map(|(&name, _)| name),
            )
        };
        match options.downsample {
            Some(target) => warn(
                report,
                "not thinned, for having fewer reads than --downsample",
                &with_fewer_than(target.get()),
            ),
            None => warn(
                report,
                "no reads, so every marker will count as absent; see --min-reads",
                &with_fewer_than(1),
            ),
        }
        warn_of_lengths(report, totals.values());

        let columns: HashMap<&str, u32> = totals.keys().copied().zip(0..).collect();
        let column =
            |role: &Role| columns.get(role.name.as_str()).copied().filter(|_| is_used(role));
        Ok(Self {
            names: totals.keys().map(|&name| name.into()).collect(),
            reads: totals.values().map(Counted::reads).collect(),
            column_of_file: roles.iter().map(column).collect(),
        })
    }
}

fn roles(files: &[InputFile], counted: &[Counted]) -> Result<Vec<Role>> {
    let name = |file: &InputFile, path: &Path| {
        names::printable(&file.name.clone().unwrap_or_else(|| names::stem(path))).into()
    };
    let mut roles: Vec<_> =
        files.iter().map(|file| Role { name: name(file, &file.path), ..Role::default() }).collect();
    let paths: Vec<&Path> = files.iter().map(|file| &*file.path).collect();
    // Stacks puts a read whose mate it dropped in `x.rem.1.fq` or `x.rem.2.fq`, beside `x.1.fq`.
    let mut leftovers: HashMap<_, Vec<usize>> = HashMap::new();
    for (file, path) in paths.iter().enumerate() {
        let stem = names::stem(path);
        let sample = [".rem.1", ".rem.2"].iter().find_map(|suffix| stem.strip_suffix(suffix));
        sample.inspect(|sample| {
            leftovers.entry((path.parent(), sample.to_string())).or_default().push(file)
        });
    }
    for pair in mates::candidates(&paths) {
        let [one, other] = pair.files.map(|file| &counted[file]);
        let are_empty = one.reads() + one.short + other.reads() + other.short == 0;
        let sample = names::stem(&pair.path);
        let [own, its_mates] = pair.files.map(|file| &files[file].name);
        if own.is_none() && one.names.agree_by_numbering(other.names) {
            let [first, second] = pair.files.map(|file| paths[file].display());
            match mates::numbering_goes_on(&pair, &paths) {
                Some(true) => continue,
                Some(false) => bail!(
                    "{first} and {second} could be mates or two individuals, since their reads are \
                    only numbered; name them in a list (-l)"
                ),
                None => {}
            }
        }
        let in_step =
            one.names.ensure_in_step(other.names, pair.files.map(|file| &*roles[file].name));
        // A list's one name for both leaves no doubt that they are one individual.
        let are_mates = one.names.agree(other.names) || are_empty || in_step.is_err();
        if own.is_none() && its_mates.is_none() {
            in_step?;
        }
        if are_mates && own == its_mates && !sample.ends_with(".rem") {
            let joint_name: String = name(&files[pair.files[0]], &pair.path);
            let leftovers =
                leftovers.remove(&(paths[pair.files[0]].parent(), sample)).unwrap_or_default();
            for file in pair.files.into_iter().chain(leftovers) {
                roles[file] = Role {
                    name: joint_name.clone(),
                    is_mate: true,
                    is_second: mates::is_second(paths[file]),
                    is_leftover: !pair.files.contains(&file),
                };
            }
        }
    }
    Ok(roles)
}

fn warn(report: &mut Report, what: &str, names: &[&str]) {
    if !names.is_empty() {
        report.warnings.push(format!("{}: {what}", some_of(names)));
    }
}

fn warn_of_lengths<'a>(report: &mut Report, individuals: impl Iterator<Item = &'a Counted>) {
    let mut all = Counted::default();
    individuals.for_each(|individual| all.merge(individual));
    if all.short > 0 {
        report.notes.push(format!("{} reads were too short to count", all.short));
    }
    let mut lengths = Vec::from_iter(&all.lengths);
    lengths.sort_by_key(|&(_, &reads)| Reverse(reads));
    let shares: Vec<_> = lengths
        .iter()
        .map(|(length, reads)| {
            format!("{length} ({:.1}%)", 100.0 * **reads as f64 / all.reads() as f64)
        })
        .collect();
    if shares.len() > 1 {
        let shares = some_of(&shares);
        report.warnings.push(format!("reads have the lengths {shares}, which splits a locus into several markers; --length trims them alike"));
    }
}
