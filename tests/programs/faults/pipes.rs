//! Readers that leave, stall or go in lock step, and writers that die.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Stdio;

use super::{
    GUARD, TOOLS, assert_spares, bench, file_of, outputs, process, wait_until, wait_until_blocked,
};
use crate::shell::Shell;

/// Commands that write while they read, and what reads them.
const CHAINS: &[(&str, &str, &[&str])] = &[
    ("kmer-blacklist filter -b b.kbl", "a.fq", READERS),
    ("kmer-blacklist filter -b b.kbl", "a.fa", READERS),
    ("marker-map align a.fmi --format bam", "a.fq", READERS),
    ("sketch --per record", "a.fa", &["ddl-search --all-pairs", "ddl-search ab.ddl"]),
    ("sketch --per record --format a48", "a.fa", &["sketch", "ddl-search ab.ddl"]),
    ("marker-map align a.fmi", "a.fq", &[EQUAL_ROWS]),
];
const READERS: &[&str] =
    &["sketch", "kmer-blacklist filter -b b.kbl", "marker-table build", "marker-map align a.fmi"];
/// Stands for any program that reads a table.
const EQUAL_ROWS: &str =
    "awk -F'\\t' 'NF < n && NF < 11 {print \"cut short\" > \"/dev/stderr\"; exit 1} {n = NF}'";

/// A pipe whose reader has left.
fn closed_pipe() -> Stdio {
    io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_stdout_ends_a_run_quietly_with_its_side_outputs_whole() {
    let shell = bench();
    for tool in TOOLS.iter().filter(|tool| tool.sides != ["-O"]) {
        let line = format!("{} {}", tool.line(), tool.to_files("-o"));
        shell.run(&line);
        let mut expected = outputs(&shell);
        expected.insert("metrics".into(), b"old".into());
        tool.outputs().into_iter().for_each(|flag| shell.write(&file_of(flag), "old"));
        let ended = shell.command(&line).stdout(closed_pipe()).output().unwrap();
        assert!(ended.status.success() && ended.stderr.is_empty(), "{line}: {ended:?}");
        assert!(outputs(&shell) == expected, "{line}");
    }
}

#[test]
fn a_closed_stdout_ends_an_endless_run() {
    let shell = bench();
    let search = ("ddl-search ab.ddl --per record", "a.fa");
    for (command, input) in CHAINS.iter().map(|chain| (chain.0, chain.1)).chain([search]) {
        let script = format!("{GUARD} {command} < <(yes \"$(cat {input})\") | head -c 1");
        let (stdout, stderr) = shell.run(&script);
        assert_eq!((stdout.len(), &*stderr), (1, ""), "{script}");
    }
}

#[test]
fn a_closed_pipe_is_an_error_if_it_costs_another_output() {
    let shell = bench();
    let filter =
        format!("{GUARD} kmer-blacklist filter -b b.kbl --interleaved < <(yes $'>r\\nACGTT')");
    for (outputs, message) in [
        ("-O out/mates | head -c 1", "stdout was closed before out/mates was whole"),
        ("-o out/o -O >(head -c 1)", "Broken pipe"),
        ("-o >(head -c 1) -O out/mates", "Broken pipe"),
    ] {
        assert_spares(&shell, &format!("{filter} {outputs}"), 1, message);
    }
}

#[test]
fn of_several_bad_records_the_first_is_reported() {
    let shell = bench();
    let spoil =
        |line: &str| format!("awk '{{print}} NR > 20000 && NR % 4000 == 0 {{print \"{line}\"}}'");
    shell.run(&format!("for n in {{1..200}}; do cat a.fq; done | {} > bad.fq", spoil("1")));
    shell.run(&format!(
        "(cat t.tsv; for n in {{1..300}}; do tail -n +3 t.tsv; done) | {} > bad.tsv",
        spoil("1")
    ));
    for tool in TOOLS.iter().filter(|tool| tool.sides != ["-O"]) {
        let Some(bad) =
            [("a.fq", "bad.fq"), ("t.tsv", "bad.tsv")].iter().find(|(good, _)| *good == tool.input)
        else {
            continue;
        };
        let script = format!("{} {} -T 8 > /dev/null", tool.command, bad.1);
        shell.assert_fails(&script, 1, &format!("{}: line 24001", bad.1));
    }
}

#[test]
fn an_error_does_not_wait_for_a_silent_pipe() {
    let shell = Shell::new();
    shell.run("mkfifo silent.fa; echo junk > bad.fa");
    let script = format!("{GUARD} sketch -T 2 silent.fa bad.fa");
    shell.assert_fails(&script, 1, "bad.fa: line 1: this is not FASTA");
}

#[test]
fn what_a_failed_tool_has_written_fails_the_next() {
    let shell = bench();
    for (writer, input, readers) in CHAINS {
        let copies = if *input == "a.fa" { 600 } else { 300 };
        shell
            .run(&format!("for n in {{1..{copies}}}; do cat {input}; done > long; echo 1 >> long"));
        shell.run(&format!("! {writer} -T 1 long > part; test $(wc -c < part) -gt 1000"));
        for reader in *readers {
            shell.assert_fails(&format!("{reader} < part"), 1, "cut short");
        }
    }
}

#[test]
fn a_failed_tool_never_leaves_what_passes_for_no_reads() {
    let shell = bench();
    shell.run("marker-map align a.fmi a.fq -o a.bam");
    for writer in [
        "kmer-blacklist filter -b absent.kbl a.fq",
        "kmer-blacklist filter -b b.kbl <(head -c -9 a.fq)",
        "kmer-blacklist filter -b b.kbl a.bam a.fq",
        "assoc-signif absent.tsv -p p.tsv -a",
        "marker-table subset absent.tsv -p p.tsv -a",
    ] {
        for reader in READERS {
            let script = format!("set +o pipefail; {writer} 2> /dev/null | {reader}");
            shell.assert_fails(&script, 1, "error: stdin");
        }
    }
    for reader in ["ddl-search --all-pairs", "ddl-search ab.ddl", "gram-pca", "kmer-blacklist show"]
    {
        let script = format!("set +o pipefail; sketch absent.fa 2> /dev/null | {reader}");
        shell.assert_fails(&script, 1, "error: stdin");
    }
}

#[test]
fn a_run_that_fails_before_any_output_adds_nothing_to_a_file_of_the_shell() {
    let shell = bench();
    for (flags, status) in [("-b absent.kbl", 1), ("-b b.kbl -O mates", 2)] {
        assert_spares(&shell, &format!("kmer-blacklist filter a.fq {flags} >> out/o"), status, "");
    }
}

#[test]
fn what_a_killed_tool_has_written_fails_the_next() {
    let shell = bench();
    for (writer, input, readers) in CHAINS {
        let mut command = process(&shell, &format!("{writer} -T 1"));
        let part = File::create(shell.path("part")).unwrap();
        let mut child = command.stdin(Stdio::piped()).stdout(part).spawn().unwrap();
        let text = shell.read(input);
        wait_until(|| {
            child.stdin.as_ref().unwrap().write_all(&text.repeat(20)).unwrap();
            fs::metadata(shell.path("part")).unwrap().len() > 1000
        });
        wait_until_blocked(&child);
        child.kill().unwrap();
        child.wait().unwrap();
        for reader in *readers {
            shell.assert_fails(&format!("{reader} < part"), 1, "cut short");
        }
    }
}

#[test]
fn the_reader_of_a_named_pipe_learns_of_a_failure() {
    let shell = bench();
    shell.run("mkfifo pipe pipe.gz pipe.zst");
    let late = "<(yes \"$(cat a.fq)\" | head -n 200001)";
    for pipe in ["pipe", "pipe.gz", "pipe.zst"] {
        for fault in [late, "absent.fq", "a.fq --backend cuda --device 99"] {
            let filter = format!("kmer-blacklist filter -b b.kbl {fault} -o {pipe}");
            let script = format!("{GUARD} sketch {pipe} & ({filter} 2> /dev/null) || wait $!");
            shell.assert_fails(&script, 1, "cut short");
        }
    }
}

#[test]
fn a_stalled_reader_bounds_the_memory_and_then_gets_everything() {
    const MAX_KIB: u64 = 320 << 10;
    let mut shell = bench();
    let (name, genome) = ("n".repeat(2000), shell.bases(200));
    let copies = |count| format!("<(yes $'>{name}\\n{genome}' | head -n {})", 2 * count);
    let reads = format!("<(yes $'>r\\n{name}' | head -n 400000)");
    let sketches = "sketch --format info | wc -l";
    // Each writes about 400 MB.
    for (line, counter, lines) in [
        (format!("kmer-blacklist filter -b b.kbl {reads} -o >(cat)"), "wc -l", 400_000),
        (format!("marker-map align a.fmi {reads}"), "tail -n +4 | wc -l", 200_000),
        (format!("sketch --per record --buckets 131072 {}", copies(1500)), sketches, 1501),
        (
            format!("ddl-search --all-pairs --per record --buckets 64 {}", copies(450)),
            "wc -l",
            101_026,
        ),
    ] {
        let mut command = process(&shell, &format!("{line} -q -T 2 --backend cpu"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        wait_until_blocked(&child);
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let resident = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(resident.parse::<u64>().unwrap() < MAX_KIB, "{resident} KiB: {line:.60}");
        let counted = shell.command(counter).stdin(child.stdout.take().unwrap()).output().unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(
            String::from_utf8(counted.stdout).unwrap().trim(),
            lines.to_string(),
            "{line:.60}"
        );
    }
}

/// Has `first.fq` and `second.fq`, whose reads are long in turns.
fn uneven_mates() -> Shell {
    let mut shell = bench();
    let bases = shell.bases(400_000);
    for (mate, file) in ["first.fq", "second.fq"].into_iter().enumerate() {
        let read = |number: usize| {
            let length = if number / 300 % 2 == mate { 600 } else { 20 };
            let letters = &bases[number * 991 % 399_000..][..length];
            format!("@SRR1.{number}\n{letters}\n+\n{}\n", "I".repeat(length))
        };
        shell.write(file, String::from_iter((0..3000).map(read)));
    }
    shell
}

#[test]
fn one_program_can_read_both_mates_in_lock_step() {
    let shell = uneven_mates();
    shell.run("mkfifo 1 2 1.gz 2.gz");
    let filter = format!("{GUARD} kmer-blacklist filter -b b.kbl first.fq -2 second.fq");
    for script in [
        format!("{filter} -o 1 -O 2 & paste 2 1; wait $!"),
        format!("{filter} -O 2 | paste 2 -"),
        format!("{filter} -o 1.gz -O 2.gz & paste <(gzip -d < 2.gz) <(gzip -d < 1.gz); wait $!"),
    ] {
        shell.assert_same("paste second.fq first.fq", &script);
    }
    let one_by_one = format!("{GUARD} gram-pca t.tsv -o 1 --gram 2 & cat 1 2; wait $!");
    shell.assert_same("gram-pca t.tsv --gram g; cat g", &one_by_one);
}

#[test]
fn one_program_can_write_both_mates_in_lock_step() {
    let shell = uneven_mates();
    shell
        .run("mkdir files; cp first.fq files/x_1.fq; cp second.fq files/x_2.fq; mkfifo x_{1,2}.fq");
    let deal = r#"paste first.fq second.fq | awk '
        BEGIN { printf "" > "x_1.fq"; printf "" > "x_2.fq" }
        { print $2 > "x_2.fq"; print $1 > "x_1.fq" }'"#;
    for command in [
        "kmer-blacklist filter -b b.kbl x_1.fq -2 x_2.fq",
        "kmer-blacklist build x_1.fq x_2.fq",
        "sketch x_1.fq x_2.fq",
        "ddl-search ab.ddl x_1.fq x_2.fq --unfiltered",
        "marker-table build --classic x_1.fq x_2.fq",
    ] {
        let from_files = command.replace("x_", "files/x_");
        shell.assert_same(&from_files, &format!("{deal} & {GUARD} {command} -T 1"));
    }
}
