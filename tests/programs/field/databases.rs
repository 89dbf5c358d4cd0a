//! Sketches, lists and indices: their settings, and what is reported from them.

use super::{assert_refused, with_everything};
use crate::shell::{Shell, fasta, fastq, rows};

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
        "a.ddl has no blacklist, but -b b.fa has blacklist 19976-kmers:",
    );
    shell.run("kmer-blacklist build a.fa -k 21 -o a.kbl");
    for (command, status, message) in [
        ("sketch a.fa -b a.kbl", 1, "a.kbl lists 21-mers, but the sketches have k=25"),
        ("ddl-search a.fa b.fa -b a.kbl", 1, "a.kbl lists 21-mers, but the sketches have k=25"),
        ("kmer-blacklist filter -b a.kbl -k 31 a.fa", 2, "a.kbl lists 21-mers, but -k is 31"),
        ("kmer-blacklist build a.kbl b.fa", 1, "a.kbl has no 31-mers"),
    ] {
        shell.assert_fails(&format!("{command} -o out"), status, message);
    }
    shell.assert_fails("sketch a.ddl --buckets 4096", 1, "cannot be unfolded");
    shell.assert_fails(
        "sketch a.fa -b <(echo ACGTACGT)",
        1,
        "lists 8-mers, but the sketches have k=25",
    );
}

#[test]
fn sequences_are_sketched_with_the_other_sides_settings_and_blacklist() {
    let shell = Shell::with_genomes();
    let settings = "-k 19 --seed 3 --exponent 6 --buckets 512 -b list.fa";
    shell.run(&format!(
        "head -n 100 a.fa > list.fa; for g in a near; do sketch $g.fa {settings} -o $g.ddl; done"
    ));
    shell.run("sketch a.ddl --format a48 -o a.tsv; sed 's|^#blacklist.*|#blacklist\\t/old/list.fa.gz|' a.tsv > bbtools.tsv");
    for script in [
        "ddl-search a.ddl near.fa",
        "ddl-search a.fa near.ddl",
        "ddl-search a.tsv near.ddl",
        "ddl-search a.tsv near.fa -b list.fa",
        "ddl-search bbtools.tsv near.fa -b list.fa",
        "ddl-search bbtools.tsv near.ddl -b list.fa",
        &format!("ddl-search a.fa near.fa {settings}"),
    ] {
        shell
            .assert_same(&format!("{script} --no-align"), "ddl-search a.ddl --no-align < near.ddl");
    }
    shell.assert_fails(
        "ddl-search a.tsv near.fa -o out",
        1,
        "but does not hold it; give it with -b to sketch near.fa",
    );
    shell.assert_fails(
        "ddl-search bbtools.tsv near.ddl -o out",
        1,
        "if they are one list, give it with -b",
    );
    shell.assert_fails(
        "ddl-search a.tsv near.fa -b b.fa -o out",
        1,
        ", but -b b.fa has blacklist 19982-kmers:",
    );
}

#[test]
fn a_lists_k_is_not_asked_for_again() {
    let shell = with_everything();
    shell.run("kmer-blacklist build g.fa -k 19 -o 19.kbl");
    shell.assert_same("kmer-blacklist filter -b 19.kbl r.fq", "tail -n 160 r.fq");
    shell.assert_same("kmer-blacklist build 19.kbl 19.kbl", "cat 19.kbl");
}

#[test]
fn a_file_of_a_later_format_or_another_kind_says_so() {
    let shell = with_everything();
    let of_sketches = ["sketch {}", "ddl-search {} g.fa", "ddl-search g.ddl {}"];
    let of_lists =
        ["kmer-blacklist filter -b {} r.fq", "kmer-blacklist show {}", "sketch g.fa -b {}"];
    let of_indices = ["marker-map align {} r.fq"];
    for (commands, file) in
        [(&of_sketches[..], "g.ddl"), (&of_lists, "g.kbl"), (&of_indices, "g.fmi")]
    {
        let mut later = shell.read(file);
        later[8] = 9;
        // Lists and indices end in a checksum and a marker.
        let (checked, end) = later.split_last_chunk_mut::<8>().unwrap();
        end[..4].copy_from_slice(&crc32fast::hash(checked).to_le_bytes());
        shell.write("later", later);
        assert_refused(&shell, commands, "cat later", "version 9");
        assert_refused(&shell, commands, "cat later", "upgrade");
    }
    assert_refused(&shell, &of_sketches, "cat g.kbl", "not the start of a .ddl");
    assert_refused(&shell, &of_lists, "cat g.fmi", " is not ");
    assert_refused(&shell, &of_indices, "cat g.ddl", "is not an index of `marker-map index`");
}

#[test]
fn all_pairs_need_no_memory_for_each_pair() {
    let mut shell = Shell::new();
    let genome = fasta("g", &shell.bases(500));
    shell.write("all.fa", genome.repeat(3000));
    shell.run("sketch all.fa --per record --buckets 64 -o all.ddl");
    // Each of the 9 million ordered pairs is a hit, and there are 8 bytes for it.
    let search = "ulimit -d 70000; ddl-search --all-pairs all.ddl -T 1 --backend cpu";
    for flags in [
        "--top 1 --no-align",
        "--top 1 --no-align --strategy sparse",
        "--format clusters --no-align",
        "--format clusters",
    ] {
        assert_eq!(shell.text(&format!("{search} {flags} | wc -l")), "3001\n", "{flags}");
    }
    // Half a million of them are aligned.
    assert_eq!(shell.text(&format!("{search} --top 1 --shard 1/20 | wc -l")), "151\n");
}

#[test]
fn stored_sketches_join_merge_fold_and_convert() {
    let shell = Shell::with_genomes();
    shell.run("for g in a b; do sketch $g.fa -k 21 --buckets 4096 -o $g.ddl; done");
    let afresh = |flags| format!("sketch a.fa b.fa -k 21 --buckets 4096 {flags}");
    shell.assert_same("sketch a.ddl b.ddl", &afresh(""));
    shell.assert_same("cat a.ddl b.ddl | sketch", &afresh(""));
    shell.assert_same("sketch a.fa b.ddl", &afresh(""));
    shell.assert_same("sketch a.ddl b.ddl --per all", &afresh("--per all"));
    shell.assert_same("sketch a.ddl b.ddl --buckets 256", "sketch a.fa b.fa -k 21 --buckets 256");
    shell.assert_same(
        "sketch a.ddl b.ddl --format a48 | sketch --format info",
        &afresh("--bare --format info"),
    );
    assert_eq!(shell.columns("sketch a.ddl --name z --format info", "name"), "z");
    shell.assert_same("sketch a.ddl b.ddl -o a.ddl; cat a.ddl", &afresh(""));
}

#[test]
fn the_phylip_matrix_is_square_and_has_the_tables_distances() {
    let shell = Shell::with_genomes();
    shell.run("cp b.fa 'E. coli (K-12).fa'");
    let ani: f64 = shell.columns("ddl-search a.fa near.fa", "ani").parse().unwrap();
    let near = format!("{:.6}", 1.0 - ani / 100.0);
    assert_eq!(
        shell.text("ddl-search --all-pairs a.fa E.*.fa near.fa --format phylip"),
        format!(
            "3\na          0.000000 0.250000 {near}\n\
            E._coli__K-12_ 0.250000 0.000000 0.250000\n\
            near       {near} 0.250000 0.000000\n"
        )
    );
}

#[test]
fn the_summary_and_the_metrics_count_queries_without_hits() {
    let shell = Shell::with_genomes();
    let (_, summary) = shell.run("ddl-search --all-pairs . --metrics m.json");
    assert!(summary.starts_with(
        "ddl-search: 3 pairs of 3 sketches: 1 hit (matches >= 5, E <= 0.01, aligned >= 15); 1 has no hit [cpu, "
    ));
    assert_eq!(shell.run("ddl-search a.fa . --metrics m.json --quiet").1, "");
    let metrics = shell.json("m.json");
    assert_eq!(
        ["queries", "pairs", "hits", "queries_without_hits", "aligned_pairs"]
            .map(|key| metrics[key].as_u64().unwrap()),
        [3, 3, 2, 1, 2]
    );
}

#[test]
fn the_evalue_removes_chance_matches_that_the_count_lets_through() {
    let mut shell = Shell::new();
    let genomes: String =
        (0..12).map(|index| fasta(&format!("g{index}"), &shell.bases(300_000))).collect();
    shell.write("unrelated.fa", genomes);
    let hits = |flags| {
        rows(&shell.text(&format!(
            "ddl-search --all-pairs unrelated.fa --per record --buckets 65536 --no-align {flags}"
        )))
        .len()
    };
    assert!(hits("--max-evalue inf") > 20);
    assert_eq!(hits(""), 0);
}

fn assert_each_list_is_counted(backend: &str) {
    let mut shell = Shell::new();
    let (host, phage, own) = (shell.bases(3000), shell.bases(1000), shell.bases(2000));
    shell.write("host.fa", fasta("host", &host));
    shell.write("phage.fa", fasta("phage", &phage));
    let chimera = [&host[..40], "-", &own[..18], "-", &phage[..40]].concat();
    shell.write("r.fq", fastq("r", "", &[host, phage, chimera, own].concat()));
    shell.run("kmer-blacklist build host.fa -o host.kbl; kmer-blacklist build phage.fa -k 21 -o phage.kbl");
    let filter = |flags: &str| format!("kmer-blacklist filter --backend {backend} {flags}");
    let both = filter("-b host.kbl -b phage.kbl r.fq");
    let summary = shell.run(&both).1;
    assert!(
        summary.contains("41 dropped; matching host.kbl 31 (50.82%), phage.kbl 11 (18.03%)"),
        "{summary}"
    );
    shell.assert_same(&both, "tail -n 80 r.fq");
    shell.assert_same(&format!("{both} --invert"), "head -n -80 r.fq");
    let in_turn = [filter("-b host.kbl --mask r.fq"), filter("-b phage.kbl --mask")].join(" | ");
    shell.assert_same(&format!("{both} --mask"), &in_turn);
    shell.assert_fails(&filter(&"-b host.kbl ".repeat(33)), 2, "limited to 32 lists");
}

#[test]
fn the_filter_says_which_list_matched() {
    assert_each_list_is_counted("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_filter_says_which_list_matched() {
    assert_each_list_is_counted("cuda");
}
