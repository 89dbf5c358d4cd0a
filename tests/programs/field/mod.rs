//! Input as people really bring it, and the faults that users of similar tools report.
//!
//! A test runs every command that its kind of input can reach. `{}` in a command stands for that input.

mod alignments;
mod databases;
mod formats;
mod layouts;
mod machines;
mod mates;
mod radseq;
mod samples;
mod saved;
mod streams;
mod tables;

use crate::shell::{Shell, fasta, fastq, rows};

/// Those that take FASTA or FASTQ. The filter passes its input's form on, so a table is made of that.
const OF_READS: &[&str] = &[
    "sketch {} --name x",
    "ddl-search g.ddl {} --name x",
    "kmer-blacklist build {}",
    "kmer-blacklist common --min-groups 1 --buckets 64 {}",
    "kmer-blacklist show -k 31 {}",
    "kmer-blacklist filter -b g.kbl {} | marker-table build",
    "marker-table build {} | sed 2d",
    "marker-map align g.fmi {}",
];

const OF_GENOMES: &[&str] = &[
    "sketch {} --per record",
    "ddl-search --all-pairs {} --per record --unfiltered",
    "ddl-search {} g.fa | cut -f 3-",
    "kmer-blacklist build {}",
    "kmer-blacklist common --min-groups 1 --buckets 64 {}",
    "kmer-blacklist filter -b {} -k 31 r.fq",
    "marker-map index {}",
];

/// Those that compare two groups. They take a table and `-p`.
const TESTS: &[&str] = &[
    "assoc-signif",
    "assoc-triage",
    "marker-table distrib",
    "marker-table subset",
    "marker-map align g.fmi",
];

const OF_TABLES: &[&str] = &[
    "assoc-signif {} -p p.tsv -C",
    "assoc-triage {} -p p.tsv",
    "marker-table distrib {} -p p.tsv",
    "marker-table subset {} -p p.tsv",
    "marker-map align g.fmi {} -p p.tsv",
    "marker-table merge {}",
    "marker-table freq {}",
    "marker-table depth {} -f 0.4",
    "gram-pca {}",
];

/// Each kind of command, and a clean input of it.
const ALL: [(&[&str], &str); 3] = [(OF_READS, "r.fq"), (OF_GENOMES, "g.fa"), (OF_TABLES, "t.tsv")];

/// Has a study; `g.fa`, one of whose two records holds the markers, and its `.ddl`, `.kbl` and
/// `.fmi`; and `r.fq`, of which half is from that genome.
fn with_everything() -> Shell {
    let mut shell = Shell::with_study(12, 100, 1.0);
    let table = shell.text("cat t.tsv");
    let markers = String::from_iter(rows(&table).iter().map(|row| row["sequence"]));
    let (second, foreign) = (shell.bases(4000), shell.bases(4000));
    shell.write("g.fa", fasta("one", &markers) + &fasta("two", &second));
    shell.write("r.fq", fastq("r", "", &(second + &foreign)));
    shell.run(
        "sketch g.fa -o g.ddl; kmer-blacklist build g.fa -o g.kbl; marker-map index g.fa -o g.fmi",
    );
    shell
}

/// Each command prints for the output of each script in `saved` what it does for the file `clean`.
/// A script finds that file's name in `$f`.
#[track_caller]
fn assert_read_alike(shell: &Shell, commands: &[impl AsRef<str>], clean: &str, saved: &[&str]) {
    let results = |script: &str| {
        shell.run(&format!("f={clean}; ({script}) > input"));
        Vec::from_iter(commands.iter().map(|command| {
            shell.run(&format!("{} # after {script}", command.as_ref().replace("{}", "input"))).0
        }))
    };
    let expected = results("cat $f");
    for script in saved {
        for ((command, result), expected) in commands.iter().zip(results(script)).zip(&expected) {
            let command = command.as_ref();
            assert!(!expected.is_empty() && result == *expected, "`{command}` after `{script}`");
        }
    }
}

/// Each command fails on the output of `script`, naming the file and the `cause`.
#[track_caller]
fn assert_refused(shell: &Shell, commands: &[impl AsRef<str>], script: &str, cause: &str) {
    shell.run(&format!("set +o pipefail; ({script}) > input"));
    for command in commands {
        let command = command.as_ref().replace("{}", "input");
        let output = shell.command(&command).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_worded = |line: &str| line.contains("error: input") && line.contains(cause);
        assert!(
            output.status.code() == Some(1) && stderr.lines().any(is_worded),
            "`{command}` after `{script}`: {stderr}"
        );
    }
}
