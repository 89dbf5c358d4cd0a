//! Which files suit the lanes, and whether a run will need work queues for them.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::engine::pipeline::STREAMS;
use crate::io::compression::cuda::MAX_FILE_BYTES;
use crate::io::samples::names;
use crate::io::samples::paths::InputFile;

/// While some lanes read their files, the others' kernels run.
pub const LANES: usize = 4;
/// How much of the input's names [`gpu_queues`] looks at.
const SAMPLED_FILES: usize = 256;
const SAMPLED_LIST_BYTES: u64 = 64 << 10;

/// The name is only a guess, which the device checks.
pub fn is_small_gzip_fasta(InputFile { path, size, .. }: &InputFile) -> bool {
    size.is_some_and(|size| size <= MAX_FILE_BYTES as u64) && is_named_gzip_fasta(path)
}

fn is_named_gzip_fasta(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix == "gz" || suffix == "bgz")
        && names::is_named_fasta(path)
}

/// The work queues that a GPU needs to sketch these files, folders and list. Short launches can share
/// one, but a lane's would block it.
///
/// This is needed before a program has threads to find all the files with, so it goes by the first
/// of them. A wrong guess costs only time.
pub fn gpu_queues<'a>(
    arguments: impl IntoIterator<Item = &'a PathBuf>,
    list: Option<&Path>,
) -> usize {
    let files_of = |argument: &PathBuf| -> Vec<PathBuf> {
        if names::has_sequence_suffix(argument) {
            return vec![argument.clone()];
        }
        let entries = WalkDir::new(argument).follow_links(true).into_iter().take(SAMPLED_FILES);
        entries.flatten().map(walkdir::DirEntry::into_path).collect()
    };
    let suits = |path: PathBuf| {
        is_named_gzip_fasta(&path)
            && fs::metadata(path).is_ok_and(|file| file.len() <= MAX_FILE_BYTES as u64)
    };
    let mut files = arguments.into_iter().flat_map(files_of).take(SAMPLED_FILES);
    match files.any(suits) || list.is_some_and(may_name_gzip_fasta) {
        true => STREAMS + LANES,
        false => STREAMS / 2,
    }
}

/// Any list may that shows no sequence file: a pipe, or one that is compressed or names folders.
fn may_name_gzip_fasta(list: &Path) -> bool {
    let mut head = Vec::new();
    if list.is_file() {
        drop(
            File::open(list).and_then(|file| file.take(SAMPLED_LIST_BYTES).read_to_end(&mut head)),
        );
    }
    let head = String::from_utf8_lossy(&head);
    let mut words = head.split(['\n', '\r', '\t', ' ', ',', ';', '"']).map(Path::new);
    !words.clone().any(names::has_sequence_suffix) || words.any(is_named_gzip_fasta)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queues_for_lanes_are_asked_for_unless_the_names_rule_them_out() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for (name, text) in [
            ("plain/a.fa", ""),
            ("plain/reads.fq.gz", ""),
            ("packed/deep/a.fna.gz", ""),
            ("plain.txt", "a.fa\nb\treads.fq.gz\n"),
            ("packed.txt", "a.fa\r\nb\tb.fa.gz\r\n"),
        ] {
            fs::create_dir_all(path(name).parent().unwrap()).unwrap();
            fs::write(path(name), text).unwrap();
        }
        File::create(path("large.fa.gz")).unwrap().set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
        let of_argument = |name| gpu_queues([&path(name)], None);
        assert_eq!(
            ["plain", "large.fa.gz", "packed", "packed/deep/a.fna.gz"].map(of_argument),
            [2, 2, 8, 8]
        );
        let of_list = |name| gpu_queues([], Some(&path(name)));
        assert_eq!(["plain.txt", "packed.txt", "-"].map(of_list), [2, 8, 8]);
    }
}
