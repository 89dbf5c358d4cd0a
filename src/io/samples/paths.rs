//! From arguments, folders and lists to the files that they stand for.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::available_parallelism;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{list, names};
use crate::io::Input;

/// A file or pipe that was found to exist.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// `-` for stdin.
    pub path: PathBuf,
    /// The length of a regular file. A pipe has none.
    pub size: Option<u64>,
    /// The name that a list gave it.
    pub name: Option<String>,
    /// Its share of rayon's threads, by its share of the bytes of the files that were named with it.
    pub(in crate::io) threads: usize,
}

impl InputFile {
    /// Opens it, to be read to the end. A large gzip file is inflated on its share of the threads.
    pub fn open(&self) -> Result<Input> {
        Input::open_with(&self.path, self.threads)
    }
}

/// Whether this is `-`, which stands for stdin or stdout.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub fn label(path: &Path) -> String {
    match is_standard(path) {
        true => "stdin".into(),
        false => path.display().to_string(),
    }
}

/// Checks that each argument exists, and replaces folders by the files in them.
pub fn expand(arguments: &[PathBuf]) -> Result<Vec<InputFile>> {
    flatten(arguments.par_iter().map(|path| files_at(path, None)).collect()).map(share_threads)
}

/// Expands `arguments`, and then a list whose lines are `path` or `name<TAB>path`. With neither,
/// the input is stdin.
pub fn expand_with_list(arguments: &[PathBuf], list: Option<&Path>) -> Result<Vec<InputFile>> {
    match list {
        Some(list) => Ok(share_threads([expand(arguments)?, expand_list(list)?].concat())),
        None if arguments.is_empty() => expand(&["-".into()]),
        None => expand(arguments),
    }
}

fn share_threads(mut files: Vec<InputFile>) -> Vec<InputFile> {
    let total: u64 = files.iter().filter_map(|file| file.size).sum();
    // Dividing a file is more work in all, which pays only on threads that have a CPU.
    let threads = rayon::current_num_threads().min(available_parallelism().map_or(1, usize::from));
    for file in &mut files {
        let share = threads as u64 * file.size.unwrap_or(0) / total.max(1);
        file.threads = share.max(1) as usize;
    }
    files
}

fn expand_list(path: &Path) -> Result<Vec<InputFile>> {
    let expand_entry = |entry: &list::Entry| {
        files_at(&entry.path, entry.name.as_deref()).with_context(|| list::place(path, entry.line))
    };
    flatten(list::read(path)?.par_iter().map(expand_entry).collect())
}

/// Fails with the first error in order, which rayon's own collection does not promise.
fn flatten(groups: Vec<Result<Vec<InputFile>>>) -> Result<Vec<InputFile>> {
    let groups = groups.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(groups.into_iter().flatten().collect())
}

fn files_at(path: &Path, name: Option<&str>) -> Result<Vec<InputFile>> {
    let file = |path: &Path, size| InputFile {
        path: path.into(),
        size,
        name: name.map(String::from),
        threads: 1,
    };
    if is_standard(path) {
        return Ok(vec![file(path, None)]);
    }
    let found = fs::metadata(path).with_context(|| format!("cannot open {}", label(path)))?;
    if !found.is_dir() {
        return Ok(vec![file(path, found.is_file().then_some(found.len()))]);
    }
    let members = folder_members(path).with_context(|| label(path))?;
    flatten(members.par_iter().map(|member| files_at(member, name)).collect())
}

/// The sequence files below a folder, in order of name. Sketch files count only where there are
/// none, or a database saved beside its genomes would double them.
fn folder_members(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            // A broken link matters only if its name says that it is wanted.
            Err(error) => match error.path().filter(|path| path.is_symlink() && !path.exists()) {
                Some(link) => files.push(link.into()),
                None => bail!("{error}"),
            },
        }
    }
    if files.iter().any(|path| names::has_sequence_suffix(path)) {
        files.retain(|path| names::has_sequence_suffix(path));
    } else {
        files.retain(|path| names::has_sketch_suffix(path));
    }
    ensure!(
        !files.is_empty(),
        "no file in this folder ends in .{}; name other files one by one",
        names::SEQUENCE_SUFFIXES.join(", .")
    );
    files.par_sort();
    Ok(files)
}
