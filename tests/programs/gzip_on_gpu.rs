//! Gzipped reads that the GPU inflates give the CPU's bytes, and its errors.

use std::io::Write;

use crate::shell::{Shell, fasta};

const PAIRS: usize = 120_000;

/// Has `r_1.fq.gz` and `r_2.fq.gz`, each large enough for the GPU, of a genome whose start is `host.fa`.
fn workload() -> Shell {
    let (mut shell, mut rng) = (Shell::new(), fastrand::Rng::with_seed(2));
    let genome = shell.bases(600_000);
    shell.write("genome.fa", fasta("genome", &genome));
    shell.write("host.fa", fasta("host", &genome[..100_000]));
    let mut mates = [Vec::new(), Vec::new()];
    for pair in 0..PAIRS {
        let insert = &genome.as_bytes()[rng.usize(..genome.len() - 300)..][..300];
        let complement = |&letter: &u8| b"TGAC"[usize::from(letter >> 1 & 3)];
        let strands = [insert.into(), Vec::from_iter(insert.iter().rev().map(complement))];
        for ((number, text), strand) in (1..).zip(&mut mates).zip(strands) {
            let length = rng.usize(100..=150);
            writeln!(text, "@M1:7:FC:1:1101:{pair} {number}:N:0:ACGT").unwrap();
            text.extend(strand[..length].iter().chain(b"\n+\n"));
            text.extend((0..length).map(|_| rng.u8(b'5'..=b'I')).chain(*b"\n"));
        }
    }
    shell.write("r_1.fq", &mates[0]);
    shell.write("r_2.fq", &mates[1]);
    shell.run(
        "gzip -1 -k r_1.fq & gzip -1 -k r_2.fq; wait; kmer-blacklist build host.fa -o host.kbl",
    );
    shell.run("sketch genome.fa -o genome.ddl; marker-map index genome.fa -o genome.fmi");
    shell
}

/// Returns the metrics of `cuda`.
#[track_caller]
fn assert_same_as_cpu(shell: &Shell, script: &str) -> serde_json::Value {
    let on =
        |backend| format!("ON='--backend {backend} --metrics m.json'; {{ {script}; }} | cksum");
    shell.assert_same(&on("cpu"), &on("cuda"));
    shell.json("m.json")
}

#[test]
#[ignore = "needs a GPU"]
fn only_compressed_bytes_cross_the_bus_when_gzip_is_filtered_to_gzip() {
    let shell = workload();
    let stored = 2.0 * shell.read("r_1.fq.gz").len() as f64;
    for reads in ["r_1.fq.gz -2 r_2.fq.gz", "r_?.fq.gz", "<(cat r_1.fq.gz) -2 <(cat r_2.fq.gz)"] {
        let script = format!(
            "kmer-blacklist filter $ON -b host.kbl {reads} -o 1.fq.gz -O 2.fq.gz; cat ?.fq.gz"
        );
        let metrics = assert_same_as_cpu(&shell, &script);
        let share = |way: &str| metrics[way].as_f64().unwrap() / stored;
        assert!((1.0..1.2).contains(&share("host_to_device_bytes")), "{reads}: {metrics}");
        assert!((0.5..1.0).contains(&share("device_to_host_bytes")), "{reads}: {metrics}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_tool_that_reads_gzip_on_the_gpu_gives_the_bytes_of_the_cpu() {
    let shell = workload();
    // Halfway through, the host has to take over from a record that is wrapped.
    shell.run("sed -E '240002s/^(.{20})/\\1\\n/' r_2.fq | gzip -1 > odd_2.fq.gz; ln -s r_1.fq.gz odd_1.fq.gz");
    let stored = shell.read("r_1.fq.gz").len() as u64;
    for script in [
        "kmer-blacklist filter $ON -b host.kbl r_?.fq.gz --matches x.fq.gz; cat x.fq.gz",
        "kmer-blacklist filter $ON -b host.kbl odd_?.fq.gz r_?.fq.gz -o x.fq.gz; cat x.fq.gz",
        "kmer-blacklist filter $ON -b host.kbl r_?.fq.gz --mask --rename -o x.fq.gz; cat x.fq.gz",
        "cat r_1.fq.gz r_2.fq.gz | gzip -d | paste - - - - | sort -s -k 1,1 | tr '\\t' '\\n' | gzip -1 > both.gz
         kmer-blacklist filter $ON -b host.kbl both.gz r_1.fq.gz both.gz",
        "cat r_1.fq.gz | kmer-blacklist filter $ON -b host.kbl --invert -T 1",
        "sketch $ON r_?.fq.gz odd_?.fq.gz",
        "cat r_1.fq.gz | sketch $ON --min-count 1",
        "ddl-search $ON genome.ddl r_?.fq.gz odd_?.fq.gz",
        "cat r_1.fq.gz | ddl-search $ON genome.ddl --screen -T 1",
        "marker-map align $ON genome.fmi r_?.fq.gz -o x.bam; gzip -dc x.bam | tail -c 9000000",
    ] {
        let metrics = assert_same_as_cpu(&shell, script);
        assert!(metrics["host_to_device_bytes"].as_u64().unwrap() > stored, "{script}: {metrics}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn damaged_gzip_gets_the_same_error_on_the_gpu() {
    let shell = workload();
    let whole = shell.read("r_2.fq.gz");
    let mut wrong_sum = whole.clone();
    wrong_sum[whole.len() - 6] ^= 1;
    shell.write("cut_2.fq.gz", &whole[..whole.len() - 100_000]);
    shell.write("sum_2.fq.gz", wrong_sum);
    shell.run(
        "sed 400004d r_2.fq | gzip -1 > line_2.fq.gz & sed 400001,400004d r_2.fq | gzip -1 > step_2.fq.gz
         wait; for name in cut sum line step; do ln -s r_1.fq.gz ${name}_1.fq.gz; done",
    );
    for name in ["cut", "sum", "line", "step"] {
        for tool in ["kmer-blacklist filter -b host.kbl", "sketch", "ddl-search genome.ddl"] {
            let on =
                |backend| format!("! {tool} {name}_?.fq.gz --backend {backend} 2>&1 > /dev/null");
            assert_eq!(shell.text(&on("cuda")), shell.text(&on("cpu")), "{tool}, {name}");
        }
    }
}
