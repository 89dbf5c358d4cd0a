//! From arguments, folders and lists to the files that they stand for.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{folder, list};

pub use crate::io::input::{InputFile, is_standard, label};

/// The files that some arguments stand for.
#[derive(Default)]
pub(crate) struct Found {
    pub files: Vec<InputFile>,
    /// The other files of their folders.
    pub passed_over: Vec<PathBuf>,
}

/// Checks that each argument exists, and replaces folders by the files in them.
pub fn expand(arguments: &[PathBuf]) -> Result<Vec<InputFile>> {
    Ok(share_threads(find_each(arguments)?.files))
}

/// Expands `arguments`, and then a list whose lines are `path` or `name<TAB>path`. With neither,
/// the input is stdin.
pub fn expand_with_list(arguments: &[PathBuf], list: Option<&Path>) -> Result<Vec<InputFile>> {
    Ok(find(arguments, list)?.files)
}

/// The same, with what was passed over.
pub(crate) fn find(arguments: &[PathBuf], list: Option<&Path>) -> Result<Found> {
    let found = match list {
        Some(list) => join(vec![find_each(arguments), find_listed(list)])?,
        None if arguments.is_empty() => find_each(&["-".into()])?,
        None => find_each(arguments)?,
    };
    Ok(Found { files: share_threads(found.files), ..found })
}

fn share_threads(mut files: Vec<InputFile>) -> Vec<InputFile> {
    let total = files.iter().filter_map(|file| file.size).sum::<u64>().max(1);
    // Dividing a file is more work in all, which pays only on threads that have a CPU.
    let threads = rayon::current_num_threads().min(available_parallelism().map_or(1, usize::from));
    for file in &mut files {
        let share = (threads as u64 * file.size.unwrap_or(total) + total / 2) / total;
        file.threads = share.max(1) as usize;
    }
    files
}

fn find_each(arguments: &[PathBuf]) -> Result<Found> {
    join(arguments.par_iter().map(|path| files_at(path, None)).collect())
}

fn find_listed(path: &Path) -> Result<Found> {
    let find_entry = |entry: &list::Entry| {
        files_at(&entry.path, entry.name.as_deref()).with_context(|| list::place(path, entry.line))
    };
    join(list::read(path)?.par_iter().map(find_entry).collect())
}

/// Fails with the first error in order, which rayon's own collection does not promise.
fn join(parts: Vec<Result<Found>>) -> Result<Found> {
    let mut all = Found::default();
    for part in parts {
        let Found { files, passed_over } = part?;
        all.files.extend(files);
        all.passed_over.extend(passed_over);
    }
    Ok(all)
}

fn files_at(path: &Path, name: Option<&str>) -> Result<Found> {
    let file = |size| {
        let file = InputFile {
            path: path.into(),
            size,
            name: name.map(String::from),
            threads: 1,
            handover: None,
        };
        Ok(Found { files: vec![file], passed_over: Vec::new() })
    };
    if is_standard(path) {
        return file(None);
    }
    let found = fs::metadata(path).with_context(|| format!("cannot open {}", label(path)))?;
    if !found.is_dir() {
        return file(found.is_file().then_some(found.len()));
    }
    let (members, passed_over) = folder::members(path).with_context(|| label(path))?;
    let found = join(members.par_iter().map(|member| files_at(member, name)).collect())?;
    Ok(Found { passed_over, ..found })
}
