//! Each fault gives a clear error, the right status, and no output file.

use std::fs::File;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use crate::shell::{Shell, fasta, fastq};

#[test]
fn cut_or_corrupt_input_is_an_error() {
    let shell = Shell::with_genomes();
    shell.run("gzip -k a.fa; sketch a.fa b.fa -o ab.ddl; touch empty.ddl empty.fa");
    shell.run("head -c 5000 a.fa.gz > cut.fa.gz; head -c 5000 ab.ddl > cut.ddl");
    shell.write("cut.zst", &zstd::encode_all(&shell.read("a.fa")[..], 3).unwrap()[..5000]);
    for (whole, corrupt) in [("a.fa.gz", "bad.fa.gz"), ("ab.ddl", "bad.ddl")] {
        let mut bytes = shell.read(whole);
        let near_end = bytes.len() - 100;
        bytes[near_end] ^= 4;
        shell.write(corrupt, bytes);
    }
    for (file, cause) in [
        ("cut.fa.gz", "the gzip data is cut short"),
        ("bad.fa.gz", "the gzip data is corrupt"),
        ("cut.zst", "the zstd data is cut short"),
        ("cut.ddl", "cut.ddl: after 1 sketches: the .ddl data is cut short"),
        ("bad.ddl", "bad.ddl: after 1 sketches: the .ddl data is corrupt"),
        ("empty.ddl", "empty.ddl is empty, where sketches were expected"),
        ("absent.fa", "cannot open absent.fa: No such file"),
    ] {
        for command in ["sketch b.fa", "ddl-search --all-pairs", "ddl-search ab.ddl"] {
            shell.assert_fails(&format!("{command} {file} -o out --metrics m.json"), 1, cause);
        }
    }
    shell.assert_fails("sketch cut.fa.gz", 1, "sketch: error: cut.fa.gz: line ");
    shell.assert_fails(
        "ddl-search empty.fa a.fa",
        1,
        "empty.fa is empty, where references were expected",
    );
}

#[test]
fn a_failure_upstream_fails_the_next_command_too() {
    let shell = Shell::with_genomes();
    shell.write("bad.fa", ">x\nAC1T\n");
    for upstream in ["sketch absent.fa", "sketch bad.fa", "sketch -T 1 a.fa near.fa b.fa bad.fa"] {
        for downstream in ["ddl-search --all-pairs", "ddl-search a.fa"] {
            shell.assert_fails(
                &format!("set +o pipefail; {upstream} | {downstream} -o out"),
                1,
                "ddl-search: error: stdin",
            );
        }
    }
}

#[test]
fn mismatched_settings_name_both_sides() {
    let shell = Shell::with_genomes();
    shell.run("sketch a.fa -o a.ddl");
    for (flags, message) in [
        ("-k 31", "other.ddl has k=31, but a.ddl has k=25"),
        ("--seed 7", "other.ddl has seed=7, but a.ddl has seed=12345"),
        ("--exponent 6", "other.ddl has exponent=6, but a.ddl has exponent=5"),
        ("-b b.fa", "other.ddl has blacklist 19976-kmers:"),
    ] {
        shell.run(&format!("sketch near.fa {flags} -o other.ddl"));
        for command in ["sketch", "ddl-search", "ddl-search --all-pairs"] {
            shell.assert_fails(&format!("{command} a.ddl other.ddl -o out"), 1, message);
        }
        shell.assert_fails(
            "cat a.ddl other.ddl | ddl-search --all-pairs -o out",
            1,
            ", but stdin has ",
        );
    }
    shell.assert_fails(
        "ddl-search a.ddl a.fa -k 21",
        1,
        "a.ddl has k=25, but the command line has k=21",
    );
    shell.assert_fails(
        "sketch a.ddl -b b.fa",
        1,
        "a.ddl has blacklist none, but -b b.fa has 19976-kmers:",
    );
    shell.assert_fails("sketch a.ddl --buckets 4096", 1, "cannot be unfolded");
    shell.assert_fails(
        "sketch a.fa -b <(echo ACGTACGT)",
        1,
        "lists 8-mers, but the sketches have k=25",
    );
}

#[test]
fn a_full_disk_is_an_error_and_spares_the_old_file() {
    let shell = Shell::with_genomes();
    shell.assert_fails(
        "sketch a.fa > /dev/full",
        1,
        "cannot write stdout: No space left on device",
    );
    shell.assert_fails(
        "ddl-search a.fa a.fa -o /dev/full",
        1,
        "cannot write /dev/full: No space left on device",
    );
    shell.assert_fails("sketch a.fa -o absent/out", 1, "cannot write absent/out: No such file");
    for name in ["out.ddl", "out.ddl.gz", "out.ddl.zst"] {
        let script = format!("trap '' XFSZ; ulimit -f 1; sketch . -o {name}");
        shell.assert_fails(&script, 1, &format!("cannot write {name}: File too large"));
        shell.write(name, "old");
        shell.assert_fails(&script, 1, "File too large");
        assert_eq!(shell.read(name), b"old");
    }
}

#[test]
fn every_tool_spares_the_old_file_when_it_fails_or_is_killed() {
    let mut shell = Shell::with_study(8, 200, 1.0);
    let genome = shell.bases(9000);
    shell.write("a.fa", fasta("a", &genome));
    shell.write("a.fq", fastq("r", "", &genome));
    shell.run("marker-map index a.fa -o a.fmi; echo old > out; mkfifo stalled");
    for (command, input) in [
        ("kmer-blacklist build", "a.fa"),
        ("kmer-blacklist common --min-groups 1", "a.fa"),
        ("kmer-blacklist filter -b a.fa -k 31 --invert", "a.fq"),
        ("sketch", "a.fq"),
        ("ddl-search a.fa", "a.fq"),
        ("marker-table build", "a.fq"),
        ("assoc-signif -p p.tsv", "t.tsv"),
        ("assoc-triage -p p.tsv", "t.tsv"),
        ("gram-pca", "t.tsv"),
        ("marker-map index", "a.fa"),
        ("marker-map align a.fmi", "a.fq"),
    ] {
        shell.assert_fails(&format!("{command} {input} > /dev/full"), 1, "No space left on device");
        let cut = format!("{command} <(gzip < {input} | head -c -9) -o out");
        shell.assert_fails(&cut, 1, "the gzip data is cut short");
        // The pipe opens only once the tool has opened it, which is after its output.
        let killed = format!("{command} stalled -o out & exec 3> stalled; kill -9 $!; wait $!");
        shell.assert_fails(&killed, 137, "");
        assert_eq!(shell.read("out"), b"old\n", "{command}");
    }
}

#[test]
fn cuda_without_a_gpu_is_an_error() {
    let shell = Shell::with_genomes();
    for command in ["sketch a.fa", "ddl-search a.fa b.fa"] {
        let script = format!("CUDA_VISIBLE_DEVICES= {command} --backend cuda -o out");
        shell.assert_fails(&script, 1, "error: cannot use CUDA: ");
        shell.assert_fails(&script, 1, "NVIDIA driver");
    }
}

#[test]
fn bad_usage_has_status_2() {
    let shell = Shell::with_genomes();
    for (script, message) in [
        ("sketch a.fa -k 32", "has to be from 1 to 31"),
        ("sketch a.fa --buckets 1000", "a power of two from 64 to 131072"),
        ("sketch a.fa --exponent 9", "has to be from 1 to 8"),
        ("sketch a.fa -T 0", "expected a number from 1 to 1024"),
        ("sketch a.fa b.fa --name x", "--name is for one sketch"),
        ("sketch a.fa --per record --name x", "--name cannot be used with --per record"),
        ("sketch a.fa -o out --metrics out", "the same place"),
        ("SEQSLUICE_SIMD=mmx sketch a.fa", "this processor runs portable"),
        ("ddl-search", "<REFS>"),
        ("ddl-search -", "cannot both come from stdin"),
        ("ddl-search a.fa b.fa --min-ani 0.95", "ANI is in percent; did you mean 95?"),
        ("ddl-search a.fa b.fa --max-evalue nan", "expected a number above 0"),
        ("ddl-search a.fa b.fa --unfiltered --min-ani 90", "cannot be used with"),
    ] {
        shell.assert_fails(script, 2, message);
    }
}

#[test]
fn a_closed_pipe_ends_an_endless_run_quietly() {
    let shell = Shell::with_genomes();
    for command in [
        "sketch --per record",
        "ddl-search a.fa --unfiltered --per record",
        "kmer-blacklist filter -b a.fa -k 31",
    ] {
        let script = format!("timeout 60 {command} < <(yes $'>r\\nACGTT') | head -c 1");
        let (stdout, stderr) = shell.run(&script);
        assert_eq!((stdout.len(), &*stderr), (1, ""));
    }
}

#[test]
fn a_closed_pipe_other_than_stdout_is_a_failed_write() {
    let filter =
        "timeout 60 kmer-blacklist filter -b a.fa -k 31 --interleaved < <(yes $'>r\\nACGTT')";
    let script = format!("{filter} -o first.fa -O >(head -c 1)");
    Shell::with_genomes().assert_fails(&script, 1, "Broken pipe");
}

#[test]
fn an_error_does_not_wait_for_a_silent_pipe() {
    let shell = Shell::new();
    shell.run("mkfifo silent.fa; echo junk > bad.fa");
    shell.assert_fails(
        "timeout 60 sketch -T 2 silent.fa bad.fa",
        1,
        "bad.fa: line 1: this is not FASTA",
    );
}

/// The two ends of a new terminal: the one that a person would see, and the program's.
fn terminal() -> (File, OwnedFd) {
    let (mut screen, mut device) = (0, 0);
    // SAFETY: the call fills in two new descriptors, which nothing else owns.
    unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut device, null_mut(), null(), null()), 0);
        (File::from_raw_fd(screen), OwnedFd::from_raw_fd(device))
    }
}

#[test]
fn a_terminal_is_neither_waited_on_nor_sent_binary_but_shows_progress() {
    let shell = Shell::with_genomes();
    let (mut screen, device) = terminal();
    let device = || device.try_clone().unwrap();
    for script in
        ["sketch", "ddl-search a.fa", "ddl-search --all-pairs", "kmer-blacklist filter -b a.fa"]
    {
        let output = shell.command(script).stdin(device()).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains("Usage: "));
    }
    for script in ["sketch a.fa", "kmer-blacklist build a.fa", "marker-map index a.fa"] {
        let output = shell.command(script).stdout(device()).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains(" binary"));
    }

    assert!(
        shell
            .command("TERM=xterm sketch a.fa -o a.ddl")
            .stderr(device())
            .status()
            .unwrap()
            .success()
    );
    let mut shown = [0; 9];
    screen.read_exact(&mut shown).unwrap();
    assert_eq!(&shown, b"sketching");
}
