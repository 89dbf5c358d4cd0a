//! ANI by alignment, and the clusters and trees that follow from it.

use fastrand::Rng;

use crate::shell::{Shell, fasta, rows};

const PAIR: &str = "query:reference";

fn turned(letters: &str) -> String {
    letters
        .bytes()
        .rev()
        .map(|letter| b"TGCA"[b"ACGT".iter().position(|&own| own == letter).unwrap()] as char)
        .collect()
}

/// A random `share` of the genome, in contigs of 2 to 6 kb, in any order and strand.
fn bin(rng: &mut Rng, mut genome: &str, share: f64) -> String {
    let mut contigs = Vec::new();
    while !genome.is_empty() {
        let contig;
        (contig, genome) = genome.split_at(rng.usize(2000..6000).min(genome.len()));
        contigs.push(fasta("contig", &if rng.bool() { turned(contig) } else { contig.into() }));
    }
    rng.shuffle(&mut contigs);
    contigs[..(share * contigs.len() as f64).round() as usize].concat()
}

fn number(shell: &Shell, script: &str, column: &str) -> f64 {
    shell.columns(script, column).parse().unwrap()
}

#[test]
fn ani_is_that_of_the_shared_sequence_however_differences_cluster_and_whatever_is_missing() {
    let (mut shell, mut rng) = (Shell::new(), Rng::with_seed(1));
    let genome = shell.bases(600_000);
    // Every other kilobase has all the differences.
    let parts = genome.as_bytes().chunks(1000).zip([0.0, 0.11].into_iter().cycle());
    let relative = String::from_iter(
        parts.map(|(part, rate)| shell.mutate(str::from_utf8(part).unwrap(), rate)),
    );
    let differences = genome.bytes().zip(relative.bytes()).filter(|(a, b)| a != b).count() as f64;
    let truth = 100.0 * (1.0 - differences / 600_000.0);
    for (name, letters) in [("a", &genome), ("b", &relative)] {
        shell.write(&format!("{name}.fa"), fasta(name, letters));
        shell.write(&format!("half_{name}.fa"), bin(&mut rng, letters, 0.5));
    }
    let whole = "ddl-search a.fa b.fa";
    assert!((number(&shell, whole, "differences") - differences).abs() < 0.001 * differences);
    assert!(
        (number(&shell, whole, "ani") - truth).abs() < 0.01
            && number(&shell, whole, "sketch_ani") > truth + 2.0
    );
    assert_eq!(shell.columns(whole, "query_aligned:reference_aligned"), "100.00:100.00");
    let halves = "ddl-search half_a.fa half_b.fa";
    assert!((number(&shell, halves, "ani") - truth).abs() < 0.15);
    assert!((40.0..60.0).contains(&number(&shell, halves, "query_aligned")));
    assert_eq!(
        shell.columns(halves, "ani:differences:query_aligned:reference_aligned"),
        shell.columns(
            "ddl-search half_b.fa half_a.fa",
            "ani:differences:reference_aligned:query_aligned"
        )
    );
}

#[test]
fn thresholds_and_limits_go_by_the_alignment_and_lose_no_pair_to_the_sketch() {
    let (mut shell, mut rng) = (Shell::new(), Rng::with_seed(2));
    let genome = shell.bases(300_000);
    shell.write("query.fa", bin(&mut rng, &genome, 0.5));
    shell.write("refs/same_strain.fa", bin(&mut rng, &genome, 0.5));
    for (name, rate) in [("close", 0.005), ("middling", 0.02), ("far", 0.15)] {
        let relative = shell.mutate(&genome, rate);
        shell.write(&format!("refs/{name}.fa"), fasta(name, &relative));
    }
    let own = shell.bases(290_000);
    let query = String::from_iter(
        String::from_utf8(shell.read("query.fa"))
            .unwrap()
            .lines()
            .filter(|line| !line.starts_with('>')),
    );
    shell.write("refs/transposon.fa", fasta("t", &(own + &query[..10_000])));

    let found =
        |flags: &str| shell.columns(&format!("ddl-search refs query.fa {flags}"), "reference");
    assert_eq!(found(""), "same_strain close middling far");
    assert_eq!(found("--top 1"), "same_strain");
    assert_eq!(found("--top 1 --no-align"), "close");
    assert_eq!(found("--min-ani 99.9"), "same_strain");
    assert_eq!(found("--min-aligned 80"), "close middling far");
    assert_eq!(found("--min-aligned 0"), "same_strain close middling far transposon");
    shell.run("ddl-search refs query.fa --top 1 --metrics m.json");
    assert!(shell.json("m.json")["aligned_pairs"].as_u64().unwrap() < 5, "the far one is spared");
}

#[test]
fn a_draft_ranks_itself_above_its_finished_genome() {
    let shell = Shell::with_genomes();
    shell.run("head -n 300 a.fa > draft.fa; sketch a.fa draft.fa -o refs.ddl");
    assert_eq!(
        shell.columns("ddl-search refs.ddl draft.fa", "reference:ani"),
        "draft:100.0000 a:100.0000"
    );
}

fn assert_plasmids_are_found_in_hosts(backend: &str) {
    let mut shell = Shell::new();
    let (host, other) = (shell.bases(3_000_000), shell.bases(2000));
    let plasmids = Vec::from_iter((0..20).map(|_| shell.bases(2000)));
    let contigs = String::from_iter(
        plasmids.iter().map(|plasmid| fasta("p", &turned(&shell.mutate(plasmid, 0.03)))),
    );
    shell.write("host.fa", fasta("host", &host) + &contigs);
    shell.write(
        "plasmids.fa",
        String::from_iter(plasmids.iter().chain([&other]).map(|plasmid| fasta("plasmid", plasmid))),
    );
    shell.run("sketch plasmids.fa --per record -o plasmids.ddl");
    for search in [
        "plasmids.ddl host.fa",
        "host.fa plasmids.ddl",
        "--all-pairs host.fa plasmids.ddl",
        "--all-pairs plasmids.ddl host.fa",
    ] {
        let table = shell.text(&format!(
            "ddl-search {search} --min-aligned 99 --min-ani 95 --backend {backend}"
        ));
        assert_eq!(rows(&table).len(), 20, "{search}");
    }
    assert_eq!(shell.columns("ddl-search host.fa plasmids.ddl --min-matches 9", PAIR), "");
}

#[test]
fn a_plasmid_is_found_in_its_host_although_their_sketches_hardly_meet() {
    assert_plasmids_are_found_in_hosts("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_finds_a_plasmid_in_its_host() {
    assert_plasmids_are_found_in_hosts("cuda");
}

/// `bins/`: for each of two strains at 97% of each of two species, a whole genome and four half ones.
fn with_bins() -> Shell {
    let (mut shell, mut rng, mut qualities) =
        (Shell::new(), Rng::with_seed(3), "Name\tCompleteness\n".to_owned());
    for species in ["a", "b"] {
        let genome = shell.bases(400_000);
        for (strain, genome) in [shell.mutate(&genome[..390_000], 0.03), genome].iter().enumerate()
        {
            for (number, share) in [0.5, 0.5, 1.0, 0.5, 0.5].into_iter().enumerate() {
                shell.write(
                    &format!("bins/{species}{strain}{number}.fa"),
                    bin(&mut rng, genome, share),
                );
                qualities += &format!("{species}{strain}{number}\t{}\n", 100.0 * share);
            }
        }
    }
    shell.write("quality.tsv", qualities);
    shell
}

fn leaders(shell: &Shell, arguments: &str) -> String {
    let all = shell.columns(
        &format!("ddl-search --all-pairs --format clusters {arguments}"),
        "representative",
    );
    let mut leaders = Vec::from_iter(all.split(' '));
    leaders.dedup();
    leaders.join(" ")
}

#[test]
fn half_complete_bins_join_their_strain_and_the_most_complete_represents() {
    let shell = with_bins();
    assert_eq!(leaders(&shell, "bins --metrics m.json"), "a12 b12");
    assert_eq!(shell.json("m.json")["aligned_pairs"], 18, "only those of the representatives");
    assert_eq!(leaders(&shell, "bins --min-ani 99"), "a02 a12 b02 b12");
    assert_eq!(leaders(&shell, "bins/a1[0134].fa --min-ani 99").split(' ').count(), 1);
}

#[test]
fn bare_sketches_cluster_only_when_asked_to_and_by_their_completeness() {
    let shell = with_bins();
    shell.run("sketch bins/a1[0134].fa --bare -o bare.ddl");
    shell.assert_fails(
        "ddl-search --all-pairs bare.ddl bins/b12.fa --format clusters -o out",
        2,
        "bare, with no sequence to align: a10, a11, a13, a14. Their ANI",
    );
    assert_eq!(leaders(&shell, "bare.ddl --no-align --min-ani 99").split(' ').count(), 4);
    assert_eq!(
        leaders(&shell, "bare.ddl --no-align --min-ani 99 --quality quality.tsv")
            .split(' ')
            .count(),
        1
    );
    shell.assert_fails(
        "ddl-search --all-pairs bare.ddl --min-aligned 50 -o out",
        2,
        "the references are bare sketches",
    );
}

#[test]
fn plasmids_that_share_a_third_stay_apart() {
    let mut shell = Shell::new();
    let (shared, own, other) = (shell.bases(20_000), shell.bases(40_000), shell.bases(41_000));
    // The second record starts inside what they share, as a circle may.
    let second = format!("{}{other}{}", &shared[9000..], &shared[..9000]);
    shell.write("p.fa", fasta("first", &(shared + &own)) + &fasta("second", &second));
    assert_eq!(
        shell.columns("ddl-search --all-pairs p.fa --per record", "ani:query_aligned")[..13],
        *"100.0000:33.3"
    );
    assert_eq!(leaders(&shell, "p.fa --per record"), "first second");
    assert_eq!(leaders(&shell, "p.fa --per record --min-aligned 30"), "second");
}

#[test]
fn drafts_of_plasmids_that_share_a_third_stay_apart() {
    let (mut shell, mut rng) = (Shell::new(), Rng::with_seed(1));
    let shared = shell.bases(30_000);
    for name in ["first", "second"] {
        let plasmid = shell.bases(60_000) + &shared;
        shell.write(&format!("p/{name}.fa"), bin(&mut rng, &plasmid, 1.0));
    }
    assert_eq!(leaders(&shell, "p"), "first second");
    assert_eq!(leaders(&shell, "p --min-aligned 30"), "first");
}

#[test]
fn a_tree_has_the_distances_of_the_matrix() {
    let shell = Shell::with_genomes();
    let distance = 1.0 - number(&shell, "ddl-search a.fa near.fa", "ani") / 100.0;
    let (half, rest) = (distance / 2.0, 0.25 - distance / 2.0);
    shell.run("cp b.fa 'b (2).fa'");
    assert_eq!(
        shell.text("ddl-search --all-pairs a.fa b\\ *.fa near.fa --format newick"),
        format!("(a:{half:.7},b__2_:{rest:.7},near:{half:.7});\n")
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_aligns_clusters_and_joins_to_the_same_bytes() {
    let shell = with_bins();
    for search in [
        "--all-pairs",
        "bins --top 3",
        "--all-pairs --format clusters --min-ani 99",
        "--all-pairs --format newick",
    ] {
        let on = |backend| format!("ddl-search bins {search} --backend {backend}");
        shell.assert_same(&on("cuda"), &on("cpu"));
        shell.assert_same(&on("cuda --device 0,0"), &on("cpu"));
    }
}
