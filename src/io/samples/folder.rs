//! Which files a folder stands for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::names;

/// How NCBI ends the names of the genes and transcripts that it puts beside a genome.
const NCBI_EXTRACTS: [&str; 5] = ["cds_from_genomic", "rna_from_genomic", "rna", "cds", "gene"];

/// The files below `folder` that are read, and those that are passed over, each in order of path.
///
/// SAM and sketches count only where there is nothing else: they are mostly results, which would
/// double the samples beside them.
pub fn members(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (files, mut passed_over) = walk(folder)?;
    let kinds: [fn(&Path) -> bool; 3] = [
        |path| names::has_sequence_suffix(path) && !names::is_named_sam(path),
        names::is_named_sam,
        names::has_sketch_suffix,
    ];
    let Some(is_wanted) =
        kinds.into_iter().find(|is_wanted| files.iter().any(|path| is_wanted(path)))
    else {
        bail!(
            "no file in this folder ends in .{}; name other files one by one",
            names::SEQUENCE_SUFFIXES.join(", .")
        );
    };
    let extracts = extracts(&files);
    let (mut members, others): (Vec<_>, Vec<_>) =
        files.into_par_iter().partition(|path| is_wanted(path) && !extracts.contains(path));
    passed_over.extend(others);
    members.par_sort();
    passed_over.par_sort();
    Ok((members, passed_over))
}

/// The visible files, and the hidden files and folders.
fn walk(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut files, mut hidden) = (Vec::new(), Vec::new());
    let is_visible = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        hidden.extend(is_hidden.then(|| entry.path().to_owned()));
        !is_hidden
    };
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
    Ok((files, hidden))
}

/// The files that repeat parts of a genome which is beside them: NCBI's, and the `.ffn` and `.fsa`
/// of Prokka and Bakta.
fn extracts(files: &[PathBuf]) -> HashSet<PathBuf> {
    let is_ncbi_extract = |path: &Path| {
        let stem = names::stem(path);
        let is_accession = |start: &str| {
            start.ends_with('_') && ["GCA_", "GCF_"].iter().any(|kind| start.starts_with(kind))
        };
        NCBI_EXTRACTS
            .iter()
            .filter_map(|end| stem.strip_suffix(end))
            .any(|start| start.is_empty() || is_accession(start))
    };
    let has_suffix =
        |path: &Path, suffix: &str| names::format_suffix(path).is_some_and(|own| own == suffix);
    let is_suspect = |path: &&PathBuf| {
        has_suffix(path, "ffn")
            || has_suffix(path, "fsa")
            || has_suffix(path, "fna") && is_ncbi_extract(path)
    };
    let suspects: Vec<&PathBuf> = files.par_iter().filter(is_suspect).collect();
    if suspects.is_empty() {
        return HashSet::new();
    }
    let genomes = Vec::from_iter(
        files.iter().filter(|path| has_suffix(path, "fna") && !is_ncbi_extract(path)),
    );
    let ncbi_genomes = genomes.iter().filter(|path| names::stem(path).ends_with("genomic"));
    let ncbi_folders: HashSet<_> = ncbi_genomes.map(|path| path.parent()).collect();
    let stems: HashSet<_> = genomes.iter().map(|path| (path.parent(), names::stem(path))).collect();
    let has_genome = |path: &&PathBuf| match has_suffix(path, "fna") {
        true => ncbi_folders.contains(&path.parent()),
        false => stems.contains(&(path.parent(), names::stem(path))),
    };
    suspects.into_iter().filter(has_genome).cloned().collect()
}
