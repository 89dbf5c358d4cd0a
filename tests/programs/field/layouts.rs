//! The files that sequencers, archives and trimmers make of one sample.

use super::samples::samples;
use super::with_everything;
use crate::shell::{Shell, fastq};

/// Writes `reads` reads of 100 bases for each `path prefix suffix reads`. `_` in the suffix is a space.
fn write(shell: &mut Shell, files: &str) {
    for file in files.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [path, prefix, suffix, reads] = Vec::from_iter(file.split(' '))[..] else {
            panic!("{file}")
        };
        let bases = shell.bases(100 * reads.parse::<usize>().unwrap());
        shell.write(path, fastq(prefix, &suffix.replace('_', " ").replace('-', ""), &bases));
    }
}

/// What `marker-table build` counts without `--mates`. These reads are not RAD-seq.
fn first_mates(shell: &Shell, files: &str) -> String {
    shell.columns(
        &format!("marker-table build {files} --classic | marker-table depth -f 0"),
        "Sample:Reads",
    )
}

#[test]
fn individuals_whose_reads_are_numbered_alike_are_not_taken_for_mates() {
    // The larger files go on past the reads that are looked at first.
    for (prefix, suffix, reads) in [("read", "-", 5), ("lane1_read", "-", 900), ("r", "/1", 5)] {
        let mut shell = with_everything();
        for name in ["in/fish_1", "in/fish_2", "in/fish_30", "reps/c_R1", "reps/c_R2", "reps/c_R3"]
        {
            write(&mut shell, &format!("{name}.fq {prefix} {suffix} {reads}"));
        }
        let expected = format!("fish_1:{reads} fish_2:{reads} fish_30:{reads}");
        assert_eq!([samples(&shell, "in"), first_mates(&shell, "in")], [&*expected; 2]);
        assert_eq!(first_mates(&shell, "reps"), format!("c_R1:{reads} c_R2:{reads} c_R3:{reads}"));
        shell.assert_same("kmer-blacklist filter -b g.kbl in", "cat in/*");
    }
}

#[test]
fn two_files_of_numbered_reads_are_a_doubt_that_the_user_settles() {
    let mut shell = with_everything();
    write(
        &mut shell,
        "a_1.fq read - 900 \n a_2.fq read - 900 \n b_1.fq read - 900 \n b_2.fq read - 899",
    );
    for command in
        ["sketch", "ddl-search g.ddl", "marker-table build", "kmer-blacklist filter -b g.kbl"]
    {
        let doubt = "a_1.fq and a_2.fq could be mates or two samples";
        shell.assert_fails(&format!("{command} a_?.fq -o out"), 1, doubt);
    }
    assert_eq!(first_mates(&shell, "a_?.fq --single"), "a_1:900 a_2:900");
    assert_eq!(shell.columns("sketch a_?.fq --single --format info", "name"), "a_1 a_2");
    assert_eq!(shell.columns("sketch a_?.fq --name a --format info", "name:records"), "a:1800");
    assert_eq!(first_mates(&shell, "-l <(echo a a_?.fq)"), "a:900");
    shell.run("kmer-blacklist common --min-groups 1 a_?.fq --single -o out --metrics m.json");
    assert_eq!(shell.json("m.json")["genomes"], 2);
    assert_eq!(samples(&shell, "b_?.fq"), "b_1:900 b_2:899");
    shell.run("mkdir p; mkfifo p/a_1.fq p/a_2.fq");
    let piped =
        "cat a_1.fq > p/a_1.fq & cat a_2.fq > p/a_2.fq & marker-table build --classic p/a_?.fq";
    shell.assert_fails(piped, 1, "could be mates or two samples");
}

#[test]
fn the_reads_names_decide_whatever_marks_the_files_have() {
    for (first, second, sample) in [
        ("ERR1_1.fastq", "ERR1_3.fastq", "ERR1"),
        ("s_R1.clean_1.fastq", "s_R2.clean_2.fastq", "s.clean"),
        ("x_R1_7.fq", "x_R2_7.fq", "x_7"),
        ("x_R1_1.fq", "x_R2_1.fq", "x_1"),
        ("x.left.fq", "x.right.fq", "x"),
        ("xR1.fq", "xR2.fq", "x"),
        ("R1_x.fq", "R2_x.fq", "x"),
        ("R1/x.fq", "R2/x.fq", "x"),
    ] {
        let mut shell = Shell::new();
        write(&mut shell, &format!("in/{first} M1:7: /1 3 \n in/{second} M1:7: /2 3"));
        assert_eq!(samples(&shell, "in"), format!("{sample}:6"), "{first}");
        shell.assert_same(
            "marker-table build in | sed 2d",
            &format!("marker-table build in/{first} | sed 2d"),
        );
        write(&mut shell, &format!("in/{second} M2:8: /1 3"));
        assert_eq!(shell.columns("sketch in --format info", "records"), "3 3", "{first}");
    }
}

#[test]
fn orphans_join_the_pairs_that_they_were_left_over_from() {
    for (names, sample, firsts) in [
        ("SRR9_1 SRR9_2 SRR9", "SRR9", 7),
        ("f.1 f.2 f.rem.1 f.rem.2", "f", 7),
        ("f_paired_1 f_paired_2 f_unmatched_1 f_unmatched_2", "f", 7),
        ("f_1P f_2P f_1U f_2U", "f", 7),
        ("f_1_R1_paired f_1_R2_paired f_1_R1_unpaired f_1_R2_unpaired", "f_1", 7),
        ("f_R1_val_1 f_R2_val_2 f_R1_unpaired_1 f_R2_unpaired_2", "f", 7),
        ("f_1_R1 f_1_R2 f_1_singletons", "f_1", 7),
        ("f_S1_L001_R1_001_paired f_S1_L001_R2_001_paired f_S1_L001_R1_001_unpaired", "f", 7),
    ] {
        let mut shell = Shell::new();
        let contents = [("SRR9.1", 5), ("SRR9.1", 5), ("SRR9.2", 2), ("SRR9.3", 1)];
        for (name, (prefix, reads)) in names.split(' ').zip(contents) {
            write(&mut shell, &format!("in/{name}.fastq {prefix} - {reads}"));
        }
        let all = 9 + names.split(' ').count();
        assert_eq!(samples(&shell, "in"), format!("{sample}:{all}"), "{names}");
        assert_eq!(first_mates(&shell, "in"), format!("{sample}:{firsts}"), "{names}");
    }
}

#[test]
fn a_file_named_as_the_pairs_is_no_orphans_if_it_repeats_them_or_is_of_another_run() {
    for prefix in ["SRR9.1", "SRR8.2"] {
        let mut shell = Shell::new();
        write(&mut shell, &format!("x_1.fq SRR9.1 - 5 \n x_2.fq SRR9.1 - 5 \n x.fq {prefix} - 4"));
        assert_eq!(shell.columns("sketch x.fq x_?.fq --format info", "records"), "4 10");
        shell.assert_fails("marker-table build x*.fq", 1, "would both be called x");
    }
}

#[test]
fn the_first_files_of_stacks_make_its_individuals() {
    let mut shell = Shell::new();
    for fish in ["f1", "f2"] {
        write(
            &mut shell,
            &format!(
                "{fish}.1.fq {fish}_1_ /1 3 \n {fish}.2.fq {fish}_1_ /2 3 \n {fish}.rem.1.fq {fish}_2_ /1 1 \n {fish}.rem.2.fq {fish}_3_ /2 2"
            ),
        );
    }
    assert_eq!(samples(&shell, "*.1.fq"), "f1:4 f2:4");
    shell.assert_same("marker-table build *.1.fq", "marker-table build .");
    assert_eq!(first_mates(&shell, "*.2.fq"), "f1:5 f2:5");
}

#[test]
fn lanes_are_one_sample_and_their_index_reads_are_left_out() {
    let mut shell = with_everything();
    for (lane, read) in
        [1, 2].into_iter().flat_map(|lane| ["R1", "R2", "I1"].map(|read| (lane, read)))
    {
        let reads = format!("A:7:FC:{lane}:1101:9: _{}:N:0 3", &read[1..]);
        write(&mut shell, &format!("in/f1_S1_L00{lane}_{read}_001.fastq {reads}"));
    }
    write(&mut shell, "in/f2_S2_L002_R1_001.fastq A:7:FC:2:1102:9: _1:N:0 4");
    assert_eq!(samples(&shell, "in"), "f1:12 f2:4");
    assert_eq!([first_mates(&shell, "in"), first_mates(&shell, "in/*_R1_*")], ["f1:6 f2:4"; 2]);
    assert!(shell.run("sketch in -o out").1.contains("2 files of index reads were left out"));
    assert_eq!(shell.text("kmer-blacklist filter -b g.kbl in | wc -l"), "88\n");

    shell.run("cp in/f2_S2_L00{2,3}_R1_001.fastq");
    shell.assert_fails("marker-table build in", 1, "hold the same reads");
}

#[test]
fn other_names_are_lanes_only_if_the_reads_are_from_those_lanes() {
    let mut shell = Shell::new();
    write(
        &mut shell,
        "
        x_L1_1.fq A:7:FC:1:1101:9: /1 2 \n x_L1_2.fq A:7:FC:1:1101:9: /2 2
        x_L4_1.fq A:7:FC:4:1101:9: /1 3 \n x_L4_2.fq A:7:FC:4:1101:9: /2 3
        y_L1.fq A:7:FC:1:1102:9: - 2 \n y_L2.fq A:7:FC:1:1103:9: - 3",
    );
    assert_eq!(samples(&shell, "."), "x:10 y_L1:2 y_L2:3");
}

#[test]
fn short_reads_of_the_same_fragments_are_barcodes_and_three_long_ones_are_a_doubt() {
    let mut shell = Shell::new();
    write(&mut shell, "SRR7_1.fq SRR7. - 3 \n SRR7_2.fq SRR7. - 3 \n SRR7_3.fq SRR7. - 3");
    shell.assert_fails("sketch . -o out", 1, "it is not clear which two are mates");
    shell.run("sed -Ei '2~2s/(.{8}).*/\\1/' SRR7_1.fq");
    assert_eq!(samples(&shell, "."), "SRR7:6");
    shell.assert_same("marker-table build . | sed 2d", "marker-table build SRR7_2.fq | sed 2d");
}

#[test]
fn genes_beside_a_genome_are_passed_over_and_counted() {
    let shell = Shell::with_genomes();
    shell.run(
        "mkdir -p d/GCF_1.1 d/GCF_2.1 d/prokka d/genes; cp a.fa d/GCF_1.1/GCF_1.1_ASM1_genomic.fna
         cp b.fa d/GCF_1.1/cds_from_genomic.fna; cp b.fa d/GCF_1.1/rna.fna; echo x > d/README.md
         gzip < a.fa > d/GCF_2.1/GCF_2.1_A_genomic.fna.gz; cp b.fa d/GCF_2.1/GCF_2.1_A_rna_from_genomic.fna
         for suffix in fna ffn fsa; do cp a.fa d/prokka/p.$suffix; done; cp b.fa d/genes/rna.fna",
    );
    let names = "GCF_1.1_ASM1_genomic GCF_2.1_A_genomic rna p";
    assert_eq!(shell.columns("sketch d --format info", "name"), names);
    for command in [
        "sketch",
        "ddl-search --all-pairs",
        "kmer-blacklist build",
        "kmer-blacklist filter -k 31 -b b.fa",
    ] {
        let said = shell.run(&format!("{command} d -o out --metrics m.json")).1;
        assert!(said.contains("6 files of folders were passed over: GCF_2.1_A_rna"), "{said}");
        assert_eq!(shell.json("m.json")["files_passed_over"], 6);
    }
}

#[test]
fn files_and_columns_of_one_name_are_summed_only_on_request() {
    let mut shell = Shell::new();
    write(&mut shell, "p1/A1.fq a - 2 \n p2/A1.fq b - 3");
    shell.assert_fails(
        "marker-table build p?/A1.fq",
        1,
        "p1/A1.fq and p2/A1.fq would both be called A1",
    );
    assert_eq!(first_mates(&shell, "p?/A1.fq --pool"), "A1:5");
    shell.assert_same(
        "marker-table build -l <(echo A1 p?/A1.fq)",
        "marker-table build p1 p2 --pool",
    );
    shell.run("for plate in p1 p2; do marker-table build $plate -o $plate.tsv; done");
    shell.assert_fails("marker-table merge p?.tsv", 1, "both have A1; give --pool");
    shell.assert_fails("marker-table merge p1.tsv <(cat p2.tsv)", 1, "give --pool");
    shell.assert_same("marker-table merge p?.tsv --pool", "marker-table build p1 p2 --pool");
}
