use crate::shell::{Shell, fasta, rows};

const PAIR: &str = "query:reference";

#[test]
fn the_table_has_every_column_and_an_interval_around_the_true_identity() {
    let table = Shell::with_genomes().text("sketch a.fa b.fa near.fa | ddl-search --all-pairs");
    let header = "query reference ani ani_low ani_high wkid query_containment reference_containment evalue \
        lower equal higher both_empty query_cardinality reference_cardinality";
    assert_eq!(table.lines().next().unwrap(), header.replace(' ', "\t"));
    let [row] = &rows(&table)[..] else { panic!("{table}") };
    let number = |column| row[column].parse::<f64>().unwrap();
    assert_eq!((row["query"], row["reference"], row["evalue"]), ("a", "near", "0"));
    assert!(
        number("ani_low") < 98.0
            && 98.0 < number("ani_high")
            && number("ani_high") - number("ani_low") < 0.5
    );
    assert_eq!(["lower", "equal", "higher", "both_empty"].map(number).iter().sum::<f64>(), 2048.0);
    assert!((number("query_cardinality") / 30_000.0 - 1.0).abs() < 0.07);
}

#[test]
fn containment_tells_a_part_from_the_whole() {
    let shell = Shell::with_genomes();
    let table = shell.text("cat a.fa b.fa | ddl-search a.fa");
    let row = &rows(&table)[0];
    assert_eq!(
        (row["ani"], row["reference_containment"], row["lower"]),
        ("100.0000", "1.000000", "0")
    );
    assert!((row["query_containment"].parse::<f64>().unwrap() - 0.6).abs() < 0.04);
}

#[test]
fn queries_keep_their_order_and_hits_are_ranked_and_cut() {
    let shell = Shell::with_genomes();
    shell.run("cp a.fa twin.fa; sketch b.fa near.fa twin.fa a.fa -o refs.ddl");
    let pairs = |flags: &str| shell.columns(&format!("ddl-search refs.ddl {flags}"), PAIR);
    assert_eq!(pairs("a.fa b.fa"), "a:twin a:a a:near b:b");
    assert_eq!(pairs("a.fa b.fa --top 1"), "a:twin b:b");
    assert_eq!(pairs("a.fa --min-ani 99"), "a:twin a:a");
    assert_eq!(pairs("a.fa --min-matches 2000"), "a:twin a:a");
    assert_eq!(pairs("a.fa --unfiltered"), "a:twin a:a a:near a:b");
    assert_eq!(pairs("a.fa --min-matches 0"), "a:twin a:a a:near");
    assert_eq!(pairs("a.fa --min-matches 0 --max-evalue inf"), pairs("a.fa --unfiltered"));
    assert_eq!(pairs("--all-pairs"), "near:twin near:a twin:a");
    assert_eq!(pairs("--all-pairs --top 1"), "near:twin twin:a a:twin");
    assert_eq!(pairs("--all-pairs --unfiltered").split(' ').count(), 6);
    let printed = shell.columns("ddl-search near.fa a.fa", "ani");
    assert_eq!(pairs(&format!("a.fa --min-ani {printed}")), "a:twin a:a a:near");
    assert_eq!(pairs(&format!("a.fa --min-ani {printed}1")), "a:twin a:a");
}

#[test]
fn the_evalue_removes_chance_matches_that_the_count_lets_through() {
    let mut shell = Shell::new();
    let genomes: String =
        (0..12).map(|index| fasta(&format!("g{index}"), &shell.bases(300_000))).collect();
    shell.write("unrelated.fa", genomes);
    let hits = |flags| {
        rows(&shell.text(&format!(
            "ddl-search --all-pairs unrelated.fa --per record --buckets 65536 {flags}"
        )))
        .len()
    };
    assert!(hits("--max-evalue inf") > 20);
    assert_eq!(hits(""), 0);
}

#[test]
fn the_summary_and_the_metrics_count_queries_without_hits() {
    let shell = Shell::with_genomes();
    let (_, summary) = shell.run("ddl-search --all-pairs . --metrics m.json");
    assert!(summary.starts_with(
        "ddl-search: 3 pairs of 3 sketches: 1 hit (matches >= 5, E <= 0.01); 1 has no hit [cpu, "
    ));
    assert_eq!(shell.run("ddl-search a.fa . --metrics m.json --quiet").1, "");
    let metrics = shell.json("m.json");
    assert_eq!(
        ["queries", "pairs", "hits", "queries_without_hits"]
            .map(|key| metrics[key].as_u64().unwrap()),
        [3, 3, 2, 1]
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
        shell.assert_same(script, "ddl-search a.ddl < near.ddl");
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
        ", but -b b.fa has 19982-kmers:",
    );
}

#[test]
fn unequal_bucket_counts_are_folded_pair_by_pair() {
    let shell = Shell::with_genomes();
    shell.run("for n in 256 1024 4096; do sketch near.fa --buckets $n -o $n.ddl; done; sketch a.fa --buckets 1024 -o a.ddl");
    let afresh =
        "for n in 1024 256 1024 256; do ddl-search a.fa near.fa --buckets $n | tail -n +2; done";
    shell.assert_same("ddl-search a.ddl 4096.ddl 256.ddl 1024.ddl 256.ddl | tail -n +2", afresh);
    shell.assert_same(
        "cat a.ddl 256.ddl 4096.ddl | ddl-search --all-pairs",
        "ddl-search --all-pairs a.fa near.fa near.fa --buckets 256",
    );
}

#[test]
fn empty_sketches_match_nothing_and_give_no_nan() {
    let shell = Shell::with_genomes();
    shell.run("touch none.fq");
    assert_eq!(shell.columns("ddl-search a.fa none.fq", PAIR), "");
    assert_eq!(shell.columns("ddl-search a.fa --name filtered", PAIR), "");
    assert_eq!(shell.columns("sketch none.fq --per record | ddl-search --all-pairs", PAIR), "");
    assert_eq!(shell.columns("sketch none.fq --per record | ddl-search - a.fa", PAIR), "");
    let table = shell.text("sketch none.fq none.fq | ddl-search --all-pairs --unfiltered");
    let row = "none none 0.0000 0.0000 100.0000 0.000000 0.000000 0.000000 1.00e0 0 0 0 2048 0 0";
    assert_eq!(table.lines().nth(1).unwrap(), row.replace(' ', "\t"));
}
