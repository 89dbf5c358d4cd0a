//! `--threads` is the number of threads that compute, and few others are started.

use std::fs;
use std::process::{Child, Stdio};

use super::{GUARD, bench, process, wait_until_blocked};

/// The sorted names of all threads but the main one.
fn thread_names(child: &Child) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
    let others = threads.filter(|thread| thread.file_name() != *child.id().to_string());
    let name = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("comm")).unwrap();
    let mut names = Vec::from_iter(others.map(|thread| name(thread).trim_end().to_owned()));
    names.sort();
    names
}

#[test]
fn beside_the_workers_there_are_only_threads_that_write_or_sleep() {
    let shell = bench();
    shell.run("for f in a mates; do for n in {1..600}; do cat $f.fq; done | gzip -1 > $f.gz; done");
    let (filter, endless) = ("kmer-blacklist filter -b b.kbl", "<(yes \"$(cat a.fq)\")");
    for (line, others) in [
        (format!("{filter} a.gz"), &[][..]),
        (format!("{filter} a.gz -2 mates.gz -O out/mates.gz"), &["bgzf"]),
        (
            format!("{filter} {endless} -2 {}", endless.replace("a.fq", "mates.fq")),
            &["pipe", "pipe"],
        ),
        ("marker-map align a.fmi a.gz --format bam".into(), &["bgzf"]),
        ("sketch --per record --min-count 1 a.gz".into(), &[]),
    ] {
        for threads in [1, 6] {
            // Nobody reads its output, so it comes to rest in the middle of its work.
            let mut command = process(&shell, &format!("{line} -T {threads} --backend cpu"));
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            wait_until_blocked(&child);
            let names = thread_names(&child);
            child.kill().and_then(|()| child.wait()).unwrap();
            assert_eq!(names, [others, &["signals"], &vec!["worker"; threads]].concat(), "{line}");
        }
    }
}

#[test]
fn compressed_mates_can_be_written_to_pipes_in_turns_for_any_number_of_threads() {
    let mut shell = bench();
    // The second mates are longer, and each file has many chunks.
    let letters = shell.bases(300_000);
    for (file, length) in [("first.fa", 50), ("second.fa", 400)] {
        let read = |number: usize| format!(">r{number}\n{}\n", &letters[number * 7..][..length]);
        shell.write(file, String::from_iter((0..40_000).map(read)));
    }
    shell.run(
        "mkfifo one two; split -dl 2000 first.fa 1.; split -dl 2000 second.fa 2.; gzip 1.* 2.*",
    );
    let deal = "for n in {00..39}; do cat 2.$n.gz >&4; cat 1.$n.gz >&3; done 4> two 3> one";
    let filter = format!("{GUARD} kmer-blacklist filter -b b.kbl");
    for threads in 1..=6 {
        shell.assert_same(
            &format!("{filter} first.fa -2 second.fa | cksum"),
            &format!("{deal} & {filter} one -2 two -T {threads} | cksum"),
        );
    }
}

#[test]
fn a_failure_does_not_wait_for_workers_that_sleep_on_silent_pipes() {
    let shell = bench();
    // The one worker has gone on to the pipe by the time that the second format is refused.
    shell.run("mkfifo silent; for n in {1..600}; do cat a.fq; done > long.fq");
    let line = format!("{GUARD} kmer-blacklist filter -b b.kbl -T 1 -o o.gz long.fq a.fa silent");
    shell.assert_fails(&line, 1, "cannot share an output");
}
