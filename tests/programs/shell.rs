//! A scratch folder with the programs on its PATH, and seeded files to put in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use fastrand::Rng;
use tempfile::TempDir;

pub struct Shell {
    folder: TempDir,
    rng: Rng,
}

impl Shell {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), rng: Rng::with_seed(1) }
    }

    /// Has `a.fa`, `near.fa` (98% identical to it) and the unrelated `b.fa`.
    pub fn with_genomes() -> Self {
        let mut shell = Self::new();
        let (a, b) = (shell.bases(30_000), shell.bases(20_000));
        let near = shell.mutate(&a, 0.02);
        for (name, genome) in [("a", a), ("near", near), ("b", b)] {
            shell.write(&format!("{name}.fa"), fasta(name, &genome));
        }
        shell
    }

    /// Has `t.tsv` and `p.tsv`: `males` and as many females, 8 male markers among `markers` others.
    /// Group `F` has `female_depth` times the reads.
    pub fn with_study(males: usize, markers: usize, female_depth: f64) -> Self {
        let mut shell = Self::new();
        let names: Vec<_> = ["m", "f"]
            .iter()
            .flat_map(|sex| (0..males).map(move |number| format!("{sex}{number}")))
            .collect();
        let mut table =
            format!("#Number of markers : {}\nid\tsequence\t{}\n", markers + 8, names.join("\t"));
        for id in 0..markers + 8 {
            table += &format!("{id}\t{}", shell.bases(30));
            let rng = &mut shell.rng;
            let (frequency, reads) = (rng.f64().sqrt(), rng.usize(2..40));
            for is_male in names.iter().map(|name| name.starts_with('m')) {
                let depth = match id < 8 {
                    true => 30 * usize::from(is_male && rng.f64() < 0.97),
                    false if rng.f64() < frequency => (0..reads)
                        .filter(|_| rng.f64() < 0.5 * if is_male { 1.0 } else { female_depth })
                        .count(),
                    false => 0,
                };
                table += &format!("\t{depth}");
            }
            table += "\n";
        }
        shell.write("t.tsv", table);
        shell.write(
            "p.tsv",
            String::from_iter(
                names.iter().map(|name| format!("{name}\t{}\n", name[..1].to_uppercase())),
            ),
        );
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub fn bases(&mut self, length: usize) -> String {
        (0..length).map(|_| ['A', 'C', 'G', 'T'][self.rng.usize(..4)]).collect()
    }

    pub fn mutate(&mut self, genome: &str, rate: f64) -> String {
        let other = |base| if base == 'A' { 'C' } else { 'A' };
        genome.chars().map(|base| if self.rng.f64() < rate { other(base) } else { base }).collect()
    }

    /// `SEQSLUICE_BIN` says where the programs are when the tests were built on another machine.
    pub fn command(&self, script: &str) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_sketch")).parent().unwrap();
        let programs = env::var("SEQSLUICE_BIN").unwrap_or(built.display().to_string());
        let mut command = Command::new("bash");
        command
            .args(["-e", "-o", "pipefail", "-c", script])
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        command.env("PATH", format!("{programs}:{}", env::var("PATH").unwrap()));
        command
    }

    /// Stdout, and stderr, of a script that has to succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> (Vec<u8>, String) {
        let Output { status, stdout, stderr } = self.command(script).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "`{script}` ended with {status}: {stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn text(&self, script: &str) -> String {
        String::from_utf8(self.run(script).0).unwrap()
    }

    /// The named columns of the table that a script prints: cells joined by `:`, rows by a space.
    #[track_caller]
    pub fn columns(&self, script: &str, names: &str) -> String {
        let text = self.text(script);
        let pick = |row: Row| Vec::from_iter(names.split(':').map(|name| row[name])).join(":");
        Vec::from_iter(rows(&text).into_iter().map(pick)).join(" ")
    }

    #[track_caller]
    pub fn assert_same(&self, script: &str, other: &str) {
        let stdout = self.run(script).0;
        assert!(
            !stdout.is_empty() && stdout == self.run(other).0,
            "`{script}` and `{other}` differ"
        );
    }

    /// Also checks that the failure leaves no file behind.
    #[track_caller]
    pub fn assert_fails(&self, script: &str, status: i32, message: &str) {
        let files = || fs::read_dir(&self.folder).unwrap().count();
        let (files_before, output) = (files(), self.command(script).output().unwrap());
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "`{script}`: {stderr}");
        assert!(stderr.contains(message) && !stderr.contains("panic"), "`{script}`: {stderr}");
        assert_eq!(files(), files_before, "`{script}` left a file");
    }
}

pub type Row<'a> = HashMap<&'a str, &'a str>;

pub fn rows(table: &str) -> Vec<Row<'_>> {
    let mut lines = table
        .lines()
        .skip_while(|line| line.starts_with("#source") || line.starts_with("#Number"))
        .map(|line| Vec::from_iter(line.split('\t')));
    let header = lines.next().expect("a header");
    let row = |cells: Vec<_>| {
        assert_eq!(cells.len(), header.len(), "{cells:?}");
        header.iter().copied().zip(cells).collect()
    };
    lines.map(row).collect()
}

pub fn fasta(name: &str, letters: &str) -> String {
    let lines = letters.as_bytes().chunks(70).map(|line| format!("{}\n", line.escape_ascii()));
    format!(">{name} simulated\n{}", String::from_iter(lines))
}

/// Cuts `genome` into reads of 100 bases, called `{prefix}{number}{suffix}`.
pub fn fastq(prefix: &str, suffix: &str, genome: &str) -> String {
    let record = |(number, read): (usize, &[u8])| {
        format!(
            "@{prefix}{number}{suffix}\n{}\n+\n{}\n",
            read.escape_ascii(),
            "I".repeat(read.len())
        )
    };
    genome.as_bytes().chunks(100).enumerate().map(record).collect()
}
