//! Which files are read, for which individual, and which of their reads are counted.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::{Mates, ReadOptions, Report};
use crate::io::samples::paths::{InputFile, label};
use crate::io::samples::{self, Joining, Joins, Member, Role, names};

const IN_DOUBT: &str = "name them in a list (-l), or give --single if they are two individuals";

/// A file that has to be read.
pub struct Source {
    pub member: Member,
    pub individual: String,
    pub counting: Counting,
}

impl Source {
    /// Whether any of its reads go into the table.
    pub fn is_used(&self) -> bool {
        self.counting != Counting::Nothing
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Counting {
    All,
    /// All but those that the file itself shows to be second mates.
    FirstMates,
    /// It is read to prove that it holds second mates, or because a pipe has to be.
    Nothing,
}

pub fn plan(
    files: Vec<InputFile>,
    options: &ReadOptions,
    pools: bool,
    report: &mut Report,
) -> Result<Vec<Source>> {
    let joining = if options.single { Joining::Never } else { Joining::Found(IN_DOUBT) };
    let counts_all = options.single || options.mates == Mates::Both;
    let (mut sources, mut first_files, mut clash) = (Vec::new(), HashMap::new(), None);
    let samples = samples::group(files, joining)?;
    let (joins, mut has_mates) = (Joins::of(&samples), false);
    for sample in samples {
        let name = sample.listed_name().map_or_else(|| names::stem(&sample.path), String::from);
        let (individual, path) =
            (names::printable(&name).into_owned(), &sample.members[0].file.path);
        if let Some(earlier) = first_files.insert(individual.clone(), path.clone()) {
            clash.get_or_insert((label(&earlier), label(path), individual.clone()));
        }
        for mut member in sample.members {
            has_mates |= member.role == Role::Second;
            let counting = match member.role {
                Role::Barcodes => Counting::Nothing,
                _ if counts_all => Counting::All,
                Role::Second | Role::Orphans { are_second: true } => Counting::Nothing,
                Role::Single => Counting::FirstMates,
                Role::First | Role::Orphans { .. } => Counting::All,
            };
            member.check.take_if(|check| check.is_proven && !counts_all);
            if counting != Counting::Nothing || member.check.is_some() || member.file.size.is_none()
            {
                sources.push(Source { member, individual: individual.clone(), counting });
            }
        }
    }
    refuse_repeats(&sources)?;
    if let Some((first, second, name)) = clash {
        ensure!(
            pools,
            "{first} and {second} would both be called {name}; name them apart in a list (-l), or give --pool to sum them"
        );
        report.notes.push("files of one name were summed".into());
    }
    if has_mates {
        let counted = if counts_all { "both mates were" } else { "only the first mates were" };
        report.notes.push(format!("mate files were joined, and {counted} counted"));
    }
    report.notes.extend(joins.clauses("individual", "individuals"));
    Ok(sources)
}

/// Fails if a file would be counted twice, as `x.fq` beside `x.fq.gz` would, since that doubles every depth.
fn refuse_repeats(sources: &[Source]) -> Result<()> {
    let mut seen = HashMap::<(&str, PathBuf), _>::new();
    for Source { member: Member { file, .. }, individual, .. } in
        sources.iter().filter(|source| source.member.file.size.is_some())
    {
        let place =
            names::without_compression(&file.path.canonicalize().unwrap_or(file.path.clone()));
        if let Some(first) = seen.insert((individual, place), &file.path) {
            bail!(
                "{} and {} look like one file, which {individual} would count twice",
                label(first),
                label(&file.path)
            );
        }
    }
    Ok(())
}
