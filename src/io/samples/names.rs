//! Names for samples, made from their paths.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use crate::io::input::is_standard;

/// Those of FASTA, and then those of reads.
pub(super) const SEQUENCE_SUFFIXES: &[&str] =
    &["fa", "fasta", "fna", "fas", "fsa", "ffn", "mfa", "fq", "fastq", "bam", "ubam", "sam"];
const FASTA_SUFFIXES: &[&str] = SEQUENCE_SUFFIXES.split_at(7).0;
const SKETCH_SUFFIXES: &[&str] = &["ddl", "a48"];
const COMPRESSION_SUFFIXES: &[&str] = &["gz", "bgz", "bgzf", "zst", "zstd", "bz2", "xz"];

/// Whether the name says FASTA, FASTQ, SAM or BAM, compressed or not.
pub fn has_sequence_suffix(path: &Path) -> bool {
    strip(uncompressed(&file_name(path)), SEQUENCE_SUFFIXES).is_some()
}

/// Whether the name is that of sequences, but not of reads.
pub fn is_named_fasta(path: &Path) -> bool {
    strip(uncompressed(&file_name(path)), FASTA_SUFFIXES).is_some()
}

/// Whether the name says neither FASTA nor sketches.
pub fn may_name_reads(path: &Path) -> bool {
    let file_name = file_name(path);
    let name = uncompressed(&file_name);
    strip(name, FASTA_SUFFIXES).or_else(|| strip(name, SKETCH_SUFFIXES)).is_none()
}

/// Whether the name is that of SAM.
pub fn is_named_sam(path: &Path) -> bool {
    strip(uncompressed(&file_name(path)), &["sam"]).is_some()
}

/// The suffix before that of any compression, in small letters.
pub fn format_suffix(path: &Path) -> Option<String> {
    let file_name = file_name(path);
    let (rest, suffix) = uncompressed(&file_name).rsplit_once('.')?;
    (!rest.is_empty()).then(|| suffix.to_ascii_lowercase())
}

/// Whether the name says that the file holds sketches.
pub fn has_sketch_suffix(path: &Path) -> bool {
    strip(uncompressed(&file_name(path)), SKETCH_SUFFIXES).is_some()
}

/// The file's name, less its sequence and compression suffixes.
pub fn stem(path: &Path) -> String {
    let file_name = file_name(path);
    let name = uncompressed(&file_name);
    strip(name, SEQUENCE_SUFFIXES).unwrap_or(name).into()
}

/// The path that the file would have once unpacked.
pub fn without_compression(path: &Path) -> PathBuf {
    path.with_file_name(uncompressed(&file_name(path)))
}

/// Spells out tabs, line breaks and other control characters, which would break a table.
pub fn printable(name: &str) -> Cow<'_, str> {
    if !name.contains(char::is_control) {
        return name.into();
    }
    let spell = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    name.chars().map(spell).collect()
}

/// Names each path by its [`stem`]. Where that clashes with another file's name, or with one that
/// is `taken`, as much of the path is kept as tells them apart.
pub fn distinct(paths: &[&Path], taken: &HashSet<&str>) -> Vec<String> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| normal(path)).collect();
    let stems: Vec<String> = paths.iter().map(|path| stem(path)).collect();
    // Folders cannot tell `x.fa` from `x.fq` beside it.
    let siblings = paths.iter().zip(&stems).map(|(path, stem)| (path.parent(), stem));
    let has_twin = clashes(&paths, siblings.collect());
    let leaves: Vec<String> = (paths.iter().zip(stems).zip(has_twin))
        .map(|((path, stem), has_twin)| if has_twin { file_name(path).into() } else { stem })
        .collect();

    let mut names = leaves.clone();
    let mut depths = vec![0; paths.len()];
    loop {
        let mut has_changed = false;
        let clashing = clashes(&paths, names.iter().collect());
        for (index, path) in paths.iter().enumerate() {
            let is_wanting = clashing[index] || taken.contains(names[index].as_str());
            if is_wanting && depths[index] < path.iter().count() {
                depths[index] += 1;
                names[index] = with_folders(path, &leaves[index], depths[index]);
                has_changed = true;
            }
        }
        if !has_changed {
            return names;
        }
    }
}

/// For each path, whether another path has the same key.
fn clashes<Key: std::hash::Hash + Eq>(paths: &[PathBuf], keys: Vec<Key>) -> Vec<bool> {
    let mut owners = HashMap::with_capacity(keys.len());
    for (key, path) in keys.iter().zip(paths) {
        let (first, is_shared) = owners.entry(key).or_insert((path, false));
        *is_shared |= *first != path;
    }
    keys.iter().map(|key| owners[key].1).collect()
}

/// `leaf` under the last `depth` folders of `path`; the whole path once those run out.
fn with_folders(path: &Path, leaf: &str, depth: usize) -> String {
    let parts: Vec<_> = path.iter().collect();
    let name = match parts.len().checked_sub(depth + 1) {
        Some(first) => PathBuf::from_iter(&parts[first..]).with_file_name(leaf),
        None => path.into(),
    };
    name.to_string_lossy().into()
}

fn normal(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

fn file_name(path: &Path) -> Cow<'_, str> {
    match is_standard(path) {
        true => "stdin".into(),
        false => path.file_name().unwrap_or_default().to_string_lossy(),
    }
}

fn uncompressed(name: &str) -> &str {
    strip(name, COMPRESSION_SUFFIXES).unwrap_or(name)
}

fn strip<'a>(name: &'a str, suffixes: &[&str]) -> Option<&'a str> {
    let (rest, suffix) = name.rsplit_once('.')?;
    let is_known = suffixes.iter().any(|known| known.eq_ignore_ascii_case(suffix));
    (is_known && !rest.is_empty()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(paths: &str, taken: &[&str]) -> String {
        let paths: Vec<_> = paths.split(' ').map(Path::new).collect();
        distinct(&paths, &taken.iter().copied().collect()).join(" ")
    }

    #[test]
    fn only_known_suffixes_are_dropped() {
        assert_eq!(
            names("d/GCF_1.2.fna.gz bin.1.FA x.txt.zst .fa -", &[]),
            "GCF_1.2 bin.1 x.txt .fa stdin"
        );
    }

    #[test]
    fn clashes_keep_as_much_of_the_path_as_is_needed() {
        assert_eq!(names("r/a/bin.fa r/b/bin.fa r/c.fa", &[]), "a/bin b/bin c");
        assert_eq!(names("1/o/x.fa 2/o/x.fa 2/p/x.fa", &[]), "1/o/x 2/o/x p/x");
        assert_eq!(names("d/x.fa d/x.fq.gz", &[]), "x.fa x.fq.gz");
        assert_eq!(names("x.fa a/x.fa /x.fa", &[]), "x.fa a/x /x");
        assert_eq!(names("./d/x.fa d/x.fa", &[]), "x x");
        assert_eq!(names("d/x.fa y.fa", &["x", "y"]), "d/x y.fa");
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\tb\r\né \"c\""), "a\\tb\\r\\né \"c\"");
    }
}
