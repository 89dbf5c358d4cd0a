//! Every command under each fault: nothing hangs, no partial output looks whole, no temporary file
//! stays, and older outputs survive.

mod disk;
mod driver;
mod files;
mod gpu;
mod limits;
mod pipes;
mod signals;
mod threads;
mod usage;

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::shell::{Shell, fasta, fastq};

/// A command that takes its input last.
struct Tool {
    command: &'static str,
    input: &'static str,
    /// The flags of its side outputs, apart from `--metrics`.
    sides: &'static [&'static str],
}

const fn tool(command: &'static str, input: &'static str, sides: &'static [&'static str]) -> Tool {
    Tool { command, input, sides }
}

const TOOLS: &[Tool] = &[
    tool("sketch", "a.fa", &[]),
    tool("sketch --format a48", "a.fq", &[]),
    tool("ddl-search ab.ddl", "a.fa", &[]),
    tool("ddl-search ab.ddl --screen", "a.fq", &[]),
    tool("ddl-search ab.ddl --shard 1/2", "ab.ddl", &[]),
    tool("ddl-search --all-pairs", "ab.ddl", &[]),
    tool("ddl-search --all-pairs --format phylip", "ab.ddl", &[]),
    tool("ddl-search --all-pairs --format clusters", "ab.ddl", &[]),
    tool("kmer-blacklist build", "a.fa", &[]),
    tool("kmer-blacklist common --min-groups 1", "a.fa", &[]),
    tool("kmer-blacklist filter -b b.kbl", "a.fq", &[]),
    tool("kmer-blacklist filter -b b.kbl -2 mates.fq", "a.fq", &["-O"]),
    tool("kmer-blacklist show", "b.kbl", &[]),
    tool("marker-table build", "a.fq", &[]),
    tool("marker-table merge", "t.tsv", &[]),
    tool("marker-table distrib -p p.tsv", "t.tsv", &["--plot"]),
    tool("marker-table freq", "t.tsv", &[]),
    tool("marker-table depth", "t.tsv", &[]),
    tool("marker-table subset -p p.tsv", "t.tsv", &[]),
    tool("assoc-signif -p p.tsv --correction permutation", "t.tsv", &["--individuals"]),
    tool("assoc-triage -p p.tsv", "t.tsv", &[]),
    tool("gram-pca", "t.tsv", &["--eigenvalues", "--gram", "--plot"]),
    tool("marker-map index", "a.fa", &[]),
    tool("marker-map align a.fmi", "a.fq", &[]),
    tool("marker-map align a.fmi --format bam", "a.fq", &[]),
    tool("marker-map align a.fmi -p p.tsv", "t.tsv", &["--plot"]),
];

/// Ends a command that hangs, which fails its test. No sound run comes near this.
const GUARD: &str = "timeout 120";

impl Tool {
    /// The flags of all its outputs.
    fn outputs(&self) -> Vec<&'static str> {
        [&["-o", "--metrics"], self.sides].concat()
    }

    /// The command and its input.
    fn line(&self) -> String {
        format!("{} {}", self.command, self.input)
    }

    /// Sends each output but that of the flag `except` to a file in `out/`, named after its flag.
    fn to_files(&self, except: &str) -> String {
        let flags = self.outputs().into_iter().filter(|&flag| flag != except);
        flags.map(|flag| format!(" {flag} {}", file_of(flag))).collect()
    }
}

fn file_of(flag: &str) -> String {
    format!("out/{}", flag.trim_start_matches('-').replace('O', "mates"))
}

/// Has the inputs of [`TOOLS`], and an older file in `out/` for each of their outputs.
fn bench() -> Shell {
    let mut shell = Shell::with_study(8, 200, 1.0);
    let (a, b) = (shell.bases(9000), shell.bases(3000));
    shell.write("a.fa", fasta("a", &a));
    shell.write("b.fa", fasta("b", &b));
    shell.write("a.fq", fastq("r", "/1", &a));
    shell.write("mates.fq", fastq("r", "/2", &a));
    shell.run("sketch a.fa b.fa -o ab.ddl; kmer-blacklist build b.fa -o b.kbl");
    shell.run("marker-map index a.fa -o a.fmi");
    TOOLS.iter().flat_map(Tool::outputs).for_each(|flag| shell.write(&file_of(flag), "old"));
    shell
}

/// What is in `out/`.
fn outputs(shell: &Shell) -> BTreeMap<String, Vec<u8>> {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap_or_default())
    };
    fs::read_dir(shell.path("out")).unwrap().map(|entry| read(entry.unwrap())).collect()
}

/// The script has to fail in this way, and leave `out/` as it was.
#[track_caller]
fn assert_spares(shell: &Shell, script: &str, status: i32, message: &str) {
    let before = outputs(shell);
    shell.assert_fails(script, status, message);
    assert!(outputs(shell) == before, "`{script}` changed out/");
}

/// A command whose process is the tool's own.
fn process(shell: &Shell, line: &str) -> Command {
    shell.command(&format!("exec {line}"))
}

/// Starts a tool that reads the pipe `silent`, and returns once it has opened that, which is after
/// its outputs.
fn start(shell: &Shell, mut command: Command) -> (Child, File) {
    let (child, mut options, mut pipe) = (command.spawn().unwrap(), File::options(), None);
    options.write(true).custom_flags(libc::O_NONBLOCK);
    wait_until(|| {
        pipe = options.open(shell.path("silent")).ok();
        pipe.is_some()
    });
    (child, pipe.unwrap())
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came about");
        thread::sleep(Duration::from_millis(2));
    }
}

/// Waits until every thread of a tool is blocked, several times in a row.
fn wait_until_blocked(child: &Child) {
    let is_asleep = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("stat")).is_ok_and(|stat| stat.contains(") S "))
    };
    let mut streak = 0;
    wait_until(|| {
        let threads = Vec::from_iter(fs::read_dir(format!("/proc/{}/task", child.id())).unwrap());
        let is_blocked = threads.len() > 1 && threads.into_iter().flatten().all(is_asleep);
        streak = if is_blocked { streak + 1 } else { 0 };
        streak == 20
    });
}
