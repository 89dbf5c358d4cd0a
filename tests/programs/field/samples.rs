//! Which files make which sample.

use super::with_everything;
use crate::shell::{Shell, fastq};

/// What each tool that names samples calls those of `files`, and how many reads it counts.
pub fn samples(shell: &Shell, files: &str) -> String {
    let sketched = shell.columns(&format!("sketch {files} --format info"), "name:records");
    let counted =
        format!("marker-table build {files} --classic --mates both | marker-table depth -f 0");
    assert_eq!(shell.columns(&counted, "Sample:Reads"), sketched, "{files}");
    sketched
}

#[test]
fn lists_and_folders_take_more_files_than_a_command_line() {
    let shell = Shell::new();
    // Together the paths pass Linux's usual 2 MiB for arguments.
    let folder = vec!["f".repeat(240); 8].join("/");
    for number in 0..1200 {
        shell.write(&format!("{folder}/{number}.fa"), format!(">r\n{}\n", "ACGTTGCAGG".repeat(4)));
    }
    for (command, count) in [
        ("sketch --buckets 64 -l -", "sketches"),
        ("kmer-blacklist build -l -", "records"),
        ("kmer-blacklist common --buckets 64 --min-groups 2 -l -", "genomes"),
        ("marker-table build -l -", "individuals"),
        ("ddl-search --all-pairs --buckets 64 --top 1 --min-matches 64 f*", "references"),
    ] {
        shell.run(&format!(
            "ulimit -n 64; {command} -T 4 -o out --metrics m.json < <(find f* -type f)"
        ));
        assert_eq!(shell.json("m.json")[count], 1200, "{command}");
    }
}

#[test]
fn info_describes_each_file_record_or_all() {
    let shell = Shell::new();
    shell.write("x.fa", ">one first\nACGTNNGG\n>two\nAAAU\n");
    shell.write("y.fq", "@r\nCCCC\n+\nIIII\n");
    let info = |flags: &str| {
        shell.columns(
            &format!("sketch x.fa y.fq -k 3 --format info {flags}"),
            "name:bases:records:gc:k",
        )
    };
    assert_eq!(info(""), "x:12:2:0.4000:3 y:4:1:1.0000:3");
    assert_eq!(info("--per record"), "one:8:1:0.6667:3 two:4:1:0.0000:3 r:4:1:1.0000:3");
    assert_eq!(info("--per all"), "all:16:3:0.5714:3");
    assert_eq!(info("--per all --name $'my\\tpool'"), "my\\tpool:16:3:0.5714:3");
    assert_eq!(
        shell.columns("sketch --format info < x.fa", "name:k:buckets:exponent:seed:blacklist"),
        "stdin:25:2048:5:12345:none"
    );
}

#[test]
fn folders_give_their_sequence_files_distinct_names() {
    let shell = Shell::with_genomes();
    shell.run(
        "mkdir -p g/x g/y; cp a.fa g/x/bin.1.fa; cp b.fa g/y/bin.1.fa; gzip < a.fa > g/z.FNA.gz",
    );
    shell.run("echo notes > g/README; echo junk > g/._z.fa; sketch g -o g/all.ddl");
    assert_eq!(
        shell.columns("sketch g --format info", "name:bases"),
        "x/bin.1:30000 y/bin.1:20000 z:30000"
    );
    shell.assert_same("mkdir stored; cp g/all.ddl stored; sketch stored", "sketch g");
}

#[test]
fn stray_files_in_a_folder_are_passed_over_but_a_lost_sample_is_not() {
    let shell = with_everything();
    shell.run(
        "mkdir -p in/.snakemake in/logs; cp r.fq in; cd in; cp r.fq .snakemake; ln -s gone link",
    );
    shell.run("cd in; for stray in r.fq.md5 r.fq.fai Thumbs.db logs/r.log ._r.fq r.fq~; do echo x > $stray; done");
    let commands = [
        "sketch",
        "ddl-search g.ddl",
        "kmer-blacklist build",
        "kmer-blacklist filter -b g.kbl",
        "marker-table build",
        "marker-map align g.fmi",
    ];
    commands.iter().for_each(|command| {
        shell.assert_same(&format!("{command} in"), &format!("{command} r.fq"))
    });
    shell.run("ln -s gone in/lost.fq");
    commands.iter().for_each(|command| {
        shell.assert_fails(&format!("{command} in"), 1, "cannot open in/lost.fq")
    });
}

#[test]
fn no_file_is_counted_twice_for_an_individual() {
    let shell = with_everything();
    shell.run("mkdir in; cp r.fq in; gzip -k in/r.fq");
    shell.assert_fails("marker-table build in", 1, "in/r.fq and in/r.fq.gz look like one file");
    shell.assert_fails("marker-table build r.fq ./r.fq", 1, "which r would count twice");
}

#[test]
fn mate_files_are_one_sample_only_if_their_reads_agree() {
    let mut shell = Shell::new();
    for (file, prefix, suffix) in [
        ("gut_R1.fq", "r", "/1"),
        ("gut_R2.fq", "r", "/2"),
        ("soil_1.fq", "s", " 1:N:0"),
        ("soil_2.fq", "s", " 2:N:0"),
        ("fish_1.fq", "one", ""),
        ("fish_2.fq", "two", ""),
    ] {
        let reads = fastq(prefix, suffix, &shell.bases(1000));
        shell.write(file, reads);
    }
    shell.run("for n in 1 2; do printf '>chr1\\nACGT\\n' > bin.$n.fa; done");
    let script = "sketch *1.f? *2.f? --format info";
    assert_eq!(
        shell.columns(script, "name:records"),
        "bin.1:1 bin.2:1 fish_1:10 fish_2:10 gut:20 soil:20"
    );
    assert!(shell.run(script).1.contains("2 pairs of mate files were read as one sample each"));
    shell.assert_same("sketch gut_R?.fq --name x", "cat gut_R?.fq | sketch --name x");
    shell.assert_same("mkfifo p_1.fq p_2.fq; cat gut_R1.fq > p_1.fq & cat gut_R2.fq > p_2.fq & sketch p_?.fq --name gut", "sketch gut_R?.fq");
    shell.assert_fails("sketch fish_?.fq --name x -o out", 2, "--per all merges them");
}

#[test]
fn mates_are_found_as_sequencers_and_trimmers_name_them() {
    let mut shell = Shell::new();
    let mates = ["/1", "/2"].map(|suffix| fastq("M1:7:", suffix, &shell.bases(500)));
    for (number, (first, second, sample)) in [
        ("x_S1_L001_R1_001.fastq", "x_S1_L001_R2_001.fastq", "x"),
        ("x-1.fq", "x-2.fq", "x"),
        ("x_2_R1.trimmed.fq", "x_2_R2.trimmed.fq", "x_2.trimmed"),
        ("x_R1_val_1.fq", "x_R2_val_2.fq", "x"),
        ("x_1P.fq", "x_2P.fq", "x"),
        ("x.read1.fq", "x.read2.fq", "x"),
        ("x_F.fq", "x_R.fq", "x"),
        ("x_forward_paired.fq", "x_reverse_paired.fq", "x_paired"),
        ("x/R1.fq", "x/R2.fq", "x"),
    ]
    .into_iter()
    .enumerate()
    {
        shell.write(&format!("{number}/{first}"), &mates[0]);
        shell.write(&format!("{number}/{second}"), &mates[1]);
        assert_eq!(samples(&shell, &number.to_string()), format!("{sample}:10"));
        shell.assert_same(
            &format!("marker-table build {number} | sed 2d"),
            &format!("marker-table build {number}/{first} | sed 2d"),
        );
    }
}

#[test]
fn mates_out_of_step_are_an_error_and_not_two_samples() {
    let mut shell = with_everything();
    let mates = [" 1:N:0", " 2:N:0"].map(|comment| fastq("M1:7:", comment, &shell.bases(5000)));
    shell.write("a_1.fq", &mates[0]);
    shell.write("whole.fq", &mates[1]);
    for (edit, record, reads) in [("101,$d", 26, 25), ("9,12d", 3, 49), ("9s/M1/M2/", 3, 50)] {
        shell.run(&format!("sed '{edit}' whole.fq > a_2.fq"));
        let filter = "kmer-blacklist filter -b g.kbl a_1.fq -2 a_2.fq -o out";
        shell.assert_fails(filter, 1, &format!("out of step at record {record}"));
        for command in ["sketch", "ddl-search g.ddl", "marker-table build --mates both"] {
            let cause = format!("a_1 and a_2 are mates out of step: of their 50 and {reads} reads");
            shell.assert_fails(&format!("{command} a_?.fq -o out"), 1, &cause);
        }
        assert_eq!(samples(&shell, "-l <(echo a a_?.fq)"), format!("a:{}", 50 + reads));
    }
    // Reads that are only numbered show nothing by sharing names.
    shell.run("cp r.fq fish_1.fq; head -n 100 r.fq > fish_2.fq");
    assert_eq!(samples(&shell, "fish_?.fq"), "fish_1:80 fish_2:25");
}
