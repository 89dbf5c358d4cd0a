//! Screening samples of reads.

use crate::min_count::sequenced;
use crate::shell::{Shell, fasta, fastq, rows};

/// Has `gut.fq`, with `deep`, `middle` and `shallow` at 50x, 3x and 1x, and `refs.ddl`, with those
/// and five strangers.
fn with_mixture() -> Shell {
    let (mut shell, mut reads) = (Shell::new(), String::new());
    for (name, depth) in [("shallow", 1.0), ("deep", 50.0), ("middle", 3.0)] {
        let genome = shell.bases(40_000);
        shell.write(&format!("refs/{name}.fa"), fasta(name, &genome));
        reads += &sequenced(1, &genome, depth);
    }
    for length in [30, 500, 5000, 40_000, 200_000] {
        let genome = shell.bases(length);
        shell.write(&format!("refs/stranger{length}.fa"), fasta("x", &genome));
    }
    shell.write("gut.fq", reads);
    shell.run("sketch refs -o refs.ddl");
    shell
}

/// Checks that the table has exactly these references, identities and depths, in this order.
#[track_caller]
pub fn assert_members(table: &str, members: &[(&str, f64, f64)]) {
    let rows = rows(table);
    assert!(
        rows.iter().map(|row| row["reference"]).eq(members.iter().map(|member| member.0)),
        "{table}"
    );
    for (row, &(_, ani, depth)) in rows.iter().zip(members) {
        let number = |column: &str| row[column].parse::<f64>().unwrap();
        assert!((number("ani") - ani).abs() < 0.6, "{table}");
        assert!(
            number("ani_low") <= number("ani") && number("ani") <= number("ani_high"),
            "{table}"
        );
        assert!((number("depth") / depth - 1.0).abs() < 0.2, "{table}");
    }
}

#[test]
fn a_mixture_shows_its_members_with_their_depths_and_no_others() {
    let shell = with_mixture();
    let (table, summary) = shell.run("ddl-search refs.ddl gut.fq --screen --metrics m.json");
    let table = String::from_utf8(table).unwrap();
    assert!(table.starts_with(
        "query\treference\tani\tani_low\tani_high\treference_containment\tdepth\tevalue\n"
    ));
    assert_members(
        &table,
        &[("deep", 100.0, 50.0), ("middle", 100.0, 3.0), ("shallow", 100.0, 1.0)],
    );
    assert!(summary.contains("1 sample screened for 8 references: 3 hits"), "{summary}");
    assert_eq!(shell.json("m.json")["bases"], 2_159_850);
}

#[test]
fn relatives_get_their_identity_at_any_depth() {
    let mut shell = Shell::new();
    let genome = shell.bases(60_000);
    for (name, rate) in [("100", 0.0), ("97", 0.03), ("95", 0.05)] {
        let relative = shell.mutate(&genome, rate);
        shell.write(&format!("refs/{name}.fa"), fasta("x", &relative));
    }
    for depth in [2.0, 12.0, 200.0] {
        shell.write("x.fq", sequenced(2, &genome, depth));
        let expected = [("100", 100.0, depth), ("97", 97.0, depth), ("95", 95.0, depth)];
        assert_members(&shell.text("ddl-search refs x.fq --screen"), &expected);
    }
    // What does not fall at random has missed nothing, though each k-mer is there once.
    shell.write("tiled.fq", fastq("r", "", &genome));
    let near = |script| shell.columns(script, "ani").parse::<f64>().unwrap();
    assert!((near("ddl-search refs/95.fa refs/100.fa --screen") - 95.0).abs() < 0.6);
    assert!((near("ddl-search refs/95.fa tiled.fq --screen") - 95.0).abs() < 0.6);
}

#[test]
fn a_genome_that_is_a_five_hundredth_of_the_sample_is_found() {
    let mut shell = Shell::new();
    let (genome, others) = (shell.bases(20_000), shell.bases(12_000_000));
    let stranger = shell.bases(20_000);
    shell.write("refs.fa", fasta("rare", &genome) + &fasta("stranger", &stranger));
    shell.write("x.fq", sequenced(3, &genome, 1.1) + &fastq("r", "", &others));
    let table = shell.text("sketch refs.fa --per record | ddl-search - x.fq --screen");
    assert_members(&table, &[("rare", 100.0, 1.2)]);
}

#[test]
fn references_too_small_to_tell_get_no_call_and_are_counted() {
    let mut shell = Shell::new();
    let tiny = String::from_iter((0..200).map(|_| fasta("tiny", &shell.bases(40))));
    let sample = shell.bases(3_000_000);
    shell.write("refs.fa", tiny);
    shell.write("x.fq", fastq("r", "", &sample));
    // Few cells, so that few k-mers fill them.
    let (table, summary) = shell.run(
        "sketch refs.fa --per record --bare --buckets 64 --exponent 8 | ddl-search - x.fq --screen",
    );
    assert!(rows(&String::from_utf8(table).unwrap()).is_empty());
    assert!(
        summary.contains("too small to tell from chance in so much sequence: 200 of"),
        "{summary}"
    );
}

#[test]
fn reads_are_screened_unless_told_otherwise_and_nothing_else_is() {
    let shell = with_mixture();
    shell.run(
        "touch none.fq none.fa; sketch gut.fq --min-count 1 -o gut.ddl; head -n 8 gut.fq > two.fq",
    );
    for (arguments, is_screened) in [
        ("gut.fq none.fq", true),
        ("<(gzip -1 < gut.fq) --min-count 1", true),
        ("--name none < /dev/null", true),
        ("refs/deep.fa --screen", true),
        ("gut.fq --no-screen --min-count 2", false),
        ("two.fq refs/deep.fa --no-screen", false),
        ("gut.fq gut.ddl --min-count 1", false),
        ("two.fq --per record", false),
        ("none.fa", false),
    ] {
        let table = shell.text(&format!("ddl-search refs.ddl {arguments}"));
        assert_eq!(table.contains("\tdepth\t"), is_screened, "{arguments}");
    }
    assert!(shell.run("ddl-search refs.ddl none.fq").1.contains("no usable k-mers in none"));
    for (arguments, status, message) in [
        ("gut.ddl --screen", 1, "gut.ddl holds sketches, which cannot be screened"),
        ("gut.fq --min-count 2", 2, "sketch the reads with --no-screen"),
        ("gut.fq gut.ddl", 2, "gut.fq holds reads, which are profiled, and gut.ddl does not"),
        ("refs/deep.fa gut.fq", 2, "gut.fq holds reads, which are profiled, and refs/deep.fa"),
        ("gut.fq --screen --per record", 2, "not --per record"),
        ("gut.fq --screen --all-pairs", 2, "--screen cannot be used with --all-pairs"),
        ("<(head -c -9 gut.fq)", 1, "cut short"),
    ] {
        shell.assert_fails(&format!("ddl-search refs.ddl {arguments} -o out"), status, message);
    }
}

#[test]
fn thresholds_top_and_labels_apply() {
    let shell = with_mixture();
    let column = |flags: &str, name| {
        shell.columns(&format!("ddl-search refs.ddl gut.fq --screen {flags}"), name)
    };
    assert_eq!(column("--top 2", "reference"), "deep middle");
    assert_eq!(column("--min-matches 1500", "reference"), "deep middle");
    assert_eq!(column("--unfiltered", "reference").split(' ').count(), 8);
    assert!(!column("--unfiltered", "ani:ani_high:depth").contains("NaN"));
    assert_eq!(column("--top 1 --labels <(printf 'deep\\tE. coli\\n')", "label"), "E. coli");
    assert_eq!(
        shell.columns(
            "ddl-search refs/deep.fa <(head -n 1080 gut.fq | tail -n 16) --screen --min-ani 99.9 --min-matches 500",
            "ani"
        ),
        ""
    );
    assert_eq!(
        shell.columns(
            "ddl-search refs/deep.fa <(head -n 1080 gut.fq) --screen --top 1",
            "reference"
        ),
        "deep"
    );
    assert_eq!(
        shell.columns(
            "ddl-search refs/deep.fa <(head -n 1080 gut.fq) --screen --max-evalue 1e-200",
            "reference"
        ),
        ""
    );
}

#[test]
fn samples_are_those_of_sketch_and_shards_join_to_the_whole() {
    let shell = with_mixture();
    shell.run(
        "mkdir in; head -n 20000 gut.fq > in/a_R1.fq; cp in/a_R1.fq in/a_R2.fq; cp gut.fq in/b_1.fq",
    );
    shell.run("tail -n 4000 gut.fq | gzip > in/c.fq.gz; head -n 1000 gut.fq > in/b_2.fq");
    assert_eq!(
        shell.columns("ddl-search refs.ddl in --top 1", "query:reference"),
        "a:deep b_1:deep b_2:shallow c:middle"
    );
    shell.assert_same(
        "ddl-search refs.ddl in/a_R?.fq",
        "cat in/a_R?.fq | ddl-search refs.ddl --name a",
    );
    for count in [2, 7] {
        let shards =
            format!("for i in $(seq {count}); do ddl-search refs.ddl in --shard $i/{count}; done");
        shell.assert_same(&shards, "ddl-search refs.ddl in");
    }
}

#[test]
fn any_references_serve_and_their_blacklist_is_not_needed() {
    let shell = with_mixture();
    shell.run("head -n 99 refs/middle.fa > list.fa");
    for flags in
        ["-b list.fa --format a48", "--buckets 65536", "-k 19 --exponent 6 --seed 7 --buckets 512"]
    {
        let script = format!("sketch refs {flags} | ddl-search - gut.fq --min-ani 99");
        assert_eq!(shell.columns(&script, "reference"), "deep middle shallow", "{flags}");
    }
}

#[test]
fn host_reads_are_filtered_and_the_rest_screened_in_one_pipe() {
    let shell = with_mixture();
    shell.run("kmer-blacklist build refs/deep.fa -o host.kbl; gzip -1 < gut.fq > gut_1.fq.gz; cp gut_1.fq.gz gut_2.fq.gz");
    let pipe = "kmer-blacklist filter -b host.kbl gut_1.fq.gz -2 gut_2.fq.gz | ddl-search refs.ddl --name gut --min-matches 500";
    assert_eq!(shell.columns(pipe, "query:reference"), "gut:middle gut:shallow");
}

fn assert_same_as_one_portable_thread(settings: &[&str]) {
    let shell = with_mixture();
    let script = "ddl-search $ON refs.ddl gut.fq <(head -n 40000 gut.fq) --unfiltered | cut -f 2-
        ddl-search $ON refs.ddl gut.fq; sketch refs.ddl --bare | ddl-search $ON - gut.fq
        head -n 40000 gut.fq | sketch $ON - refs --format a48; sketch $ON gut.fq --min-count 3";
    for setting in settings {
        let plain = format!("export SEQSLUICE_SIMD=portable; ON='--backend cpu -T 1'; {script}");
        shell.assert_same(&format!("ON='{setting}'; {script}"), &plain);
    }
}

#[test]
fn a_sample_with_a_cut_file_gets_that_error_and_no_rows() {
    let mut shell = Shell::new();
    let genome = shell.bases(2_000_000);
    shell.write("g.fa", fasta("g", &genome[..50_000]));
    shell.write("r_1.fq", fastq("M1:7:", "/1", &genome));
    shell.write("all.fq", fastq("M1:7:", "/2", &genome));
    shell.run("sketch g.fa -o g.ddl; gzip -1 r_1.fq; gzip -1 < all.fq | head -c -5000 > r_2.fq.gz");
    // The batches before the cut race with the one that finds it.
    for threads in [2, 3, 4, 8].repeat(4) {
        let (rows, message) = shell.run(&format!("! ddl-search g.ddl r_?.fq.gz -T {threads}"));
        assert!(
            rows.is_empty() && message.contains("r_2.fq.gz: the gzip data is cut short"),
            "{message}"
        );
    }
}

#[test]
fn threads_give_the_same_screens_and_cuts() {
    assert_same_as_one_portable_thread(&["-T 5"]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_same_screens_and_cuts() {
    assert_same_as_one_portable_thread(&["--backend cuda -T 1", "--backend cuda -T 5"]);
}
