use crate::shell::{Row, Shell, fasta, rows};

const PAIR: &str = "query:reference";

#[test]
fn the_table_has_every_column_and_an_interval_around_the_true_identity() {
    let table = Shell::with_genomes().text("sketch a.fa b.fa near.fa | ddl-search --all-pairs");
    let header = "query reference ani ani_low ani_high wkid query_containment reference_containment evalue \
        lower equal higher both_empty query_cardinality reference_cardinality \
        query_aligned reference_aligned differences sketch_ani";
    assert_eq!(table.lines().next().unwrap(), header.replace(' ', "\t"));
    let [row] = &rows(&table)[..] else { panic!("{table}") };
    let number = |column| row[column].parse::<f64>().unwrap();
    assert_eq!((row["query"], row["reference"], row["evalue"]), ("a", "near", "0"));
    assert!(
        number("ani_low") < 98.0
            && 98.0 < number("ani_high")
            && number("ani_high") - number("ani_low") < 0.7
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
    assert_eq!(
        pairs("a.fa --min-matches 0 --max-evalue inf --min-aligned 0"),
        pairs("a.fa --unfiltered")
    );
    assert_eq!(pairs("--all-pairs"), "near:twin near:a twin:a");
    assert_eq!(pairs("--all-pairs --top 1"), "near:twin twin:a a:twin");
    assert_eq!(pairs("--all-pairs --unfiltered").split(' ').count(), 6);
    let printed = shell.columns("ddl-search near.fa a.fa", "ani");
    assert_eq!(pairs(&format!("a.fa --min-ani {printed}")), "a:twin a:a a:near");
    assert_eq!(pairs(&format!("a.fa --min-ani {printed}1")), "a:twin a:a");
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

/// `all.ddl`: 120 genomes of 3 kb. The first `crowd` are one species, and the others come in threes.
fn collection(crowd: usize) -> Shell {
    let mut shell = Shell::new();
    let (mut genomes, mut ancestor) = (String::new(), shell.bases(3000));
    for index in 0..120 {
        if index >= crowd && index % 3 == 0 {
            ancestor = shell.bases(3000);
        }
        genomes +=
            &fasta(&format!("g{index}"), &shell.mutate(&ancestor, 0.01 * (index % 7) as f64));
    }
    shell.write("all.fa", genomes);
    shell.run("sketch all.fa --per record --buckets 256 -o all.ddl");
    shell
}

fn assert_strategies_and_shards_agree(backends: &[&str]) {
    let searches = [
        "--all-pairs",
        "--all-pairs --top 2",
        "all.ddl --min-ani 96",
        "--all-pairs --format phylip",
        "--all-pairs --top 2 --no-align",
        "all.ddl --min-ani 96 --no-align",
    ];
    for shell in [collection(0), collection(60)] {
        let clusters = "--all-pairs --format clusters";
        for (search, backend) in
            searches.iter().chain([&clusters]).flat_map(|a| backends.iter().map(move |b| (a, b)))
        {
            let plain = format!("ddl-search all.ddl {search} --strategy scan --backend cpu");
            let command = format!("ddl-search all.ddl {search} --backend {backend}");
            for strategy in ["scan", "dense", "sparse"] {
                shell.assert_same(&format!("{command} --strategy {strategy}"), &plain);
            }
            if *search != clusters {
                shell.assert_same(
                    &format!("for i in 1 2 3; do {command} --shard $i/3; done"),
                    &plain,
                );
            }
        }
    }
}

#[test]
fn strategies_and_shards_give_the_same_bytes() {
    assert_strategies_and_shards_agree(&["cpu"]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_named_twice_gives_the_same_bytes_with_any_strategy_or_shard() {
    assert_strategies_and_shards_agree(&["cuda --device 0,0"]);
}

#[test]
fn shards_have_equal_work_and_may_be_empty() {
    let shell = collection(0);
    for shard in 1..=4 {
        shell.run(&format!("ddl-search --all-pairs all.ddl --shard {shard}/4 --metrics m.json"));
        assert!(shell.json("m.json")["pairs"].as_u64().unwrap().abs_diff(120 * 119 / 8) < 120);
    }
    let piped = "for i in 1 2 3; do head -n 44 all.fa | ddl-search all.ddl --shard $i/3; done";
    shell.assert_same(piped, "head -n 44 all.fa | ddl-search all.ddl");
    for shard in ["0/2", "3/2", "2", "1/0"] {
        shell.assert_fails(
            &format!("ddl-search all.ddl all.ddl --shard {shard}"),
            2,
            "I from 1 to N",
        );
    }
}

#[test]
fn a_shard_of_sequence_files_reads_only_its_own() {
    let shell = Shell::with_genomes();
    let search = "ddl-search a.fa near.fa b.fa a.fa";
    shell.assert_same(&format!("for i in 1 2 3 4; do {search} --shard $i/4; done"), search);
    shell.write("bad.fa", ">bad\n12345\n");
    assert_eq!(shell.columns("ddl-search a.fa near.fa bad.fa --shard 1/2", PAIR), "near:a");
    shell.assert_fails("ddl-search a.fa near.fa bad.fa --shard 2/2", 1, "bad.fa: line 2");
}

#[test]
fn hits_come_out_while_the_queries_are_still_arriving() {
    let shell = Shell::with_genomes();
    // The second query is held back until the first one's hit has been seen.
    let script = "sketch a.fa b.fa -o refs.ddl; mkfifo seen
        { sketch near.fa; cat seen; sketch b.fa; } | timeout 60 ddl-search refs.ddl -T 1 |
            { read -r header; read -r hit; : > seen; echo \"$header\"; echo \"$hit\"; cat; }";
    assert_eq!(shell.columns(script, PAIR), "near:a b:b");
}

#[test]
fn clusters_are_led_by_the_best_or_the_largest_and_never_by_a_fragment() {
    let mut shell = Shell::new();
    let genome = shell.bases(40_000);
    let (draft, far) =
        (shell.mutate(&genome[..32_000], 0.01), shell.mutate(&genome[..36_000], 0.12));
    for (name, letters) in
        [("plasmid", &genome[..8000]), ("draft", &draft), ("whole", &genome), ("far", &far)]
    {
        shell.write(&format!("{name}.fa"), fasta(name, letters));
    }
    let command = "ddl-search --all-pairs plasmid.fa draft.fa whole.fa far.fa --format clusters";
    let leaders = |flags: &str| shell.columns(&format!("{command} {flags}"), "representative");
    assert_eq!(shell.columns(command, "name"), "plasmid draft whole far");
    assert_eq!(leaders(""), "plasmid whole whole far");
    assert_eq!(leaders("--min-ani 85"), "plasmid whole whole whole");
    assert_eq!(leaders("--min-size-ratio 0"), "whole whole whole far");
    let ani = shell.columns("ddl-search whole.fa draft.fa", "ani");
    assert_eq!(shell.columns(command, "ani"), format!("100.0000 {ani} 100.0000 100.0000"));
    assert!(
        shell
            .run(command)
            .1
            .contains("4 sketches in 3 clusters (matches >= 5, E <= 0.01, ANI >= 95")
    );

    shell.write("q.tsv", "plasmid\t99\ndraft\t80.5\nwhole\t80\n");
    assert_eq!(leaders("--quality q.tsv"), "plasmid draft draft far");
    assert!(shell.run(&format!("{command} --quality q.tsv")).1.contains("no quality for far"));
}

#[test]
fn clusters_are_those_of_a_greedy_walk_over_the_table() {
    let shell = collection(60);
    // Scores that put the genomes in reverse order.
    shell.run("for i in {0..119}; do echo g$i $i; done > q.txt");
    let table = shell.text("ddl-search all.ddl all.ddl --min-ani 96");
    let (hits, mut leaders, mut expected) = (rows(&table), Vec::new(), Vec::new());
    for name in (0..120).rev().map(|index| format!("g{index}")) {
        let hit_of = |leader: &String| {
            hits.iter().find(|hit| hit["query"] == name && hit["reference"] == leader)
        };
        let ani = |hit: &&Row| hit["ani"].parse::<f64>().unwrap();
        let closest =
            leaders.iter().rev().filter_map(hit_of).max_by(|a, b| ani(a).total_cmp(&ani(b)));
        expected.insert(0, closest.map_or(name.clone(), |hit| hit["reference"].into()));
        leaders.extend(closest.is_none().then_some(name));
    }
    let script = "ddl-search --all-pairs all.ddl --format clusters --min-ani 96 --quality q.txt";
    assert_eq!(shell.columns(script, "representative"), expected.join(" "));
    assert!((30..100).contains(&leaders.len()));
}

#[test]
fn flags_that_do_not_fit_the_format_are_refused() {
    let shell = Shell::with_genomes();
    for (flags, message) in [
        ("b.fa --format phylip", "needs --all-pairs"),
        ("--all-pairs --format phylip --top 1", "--top needs"),
        ("--all-pairs --format phylip --labels a.fa", "no column for --labels"),
        ("--all-pairs --format clusters --shard 1/2", "cannot take --shard"),
        ("--all-pairs --format clusters --unfiltered", "cannot be --unfiltered"),
        ("--all-pairs --format newick --shard 1/2", "cannot take --shard"),
        ("--all-pairs --format newick --labels a.fa", "no place for --labels"),
        ("--all-pairs --min-aligned 0.5", "did you mean 50?"),
        ("--all-pairs --min-aligned 50 --no-align", "cannot be used with"),
        ("--all-pairs --quality a.fa", "need --format clusters"),
        ("--all-pairs --format clusters --min-size-ratio 50", "from 0 to 1"),
    ] {
        shell.assert_fails(&format!("ddl-search a.fa {flags} -o out"), 2, message);
    }
}

#[test]
fn the_interval_holds_the_true_identity_for_small_genomes_and_for_parts_of_large_ones() {
    const TRIALS: usize = 300;
    let (mut shell, mut rng) = (Shell::new(), fastrand::Rng::with_seed(2));
    let large = shell.bases(1_500_000);
    shell.write("large.fa", fasta("large", &large));
    for (length, identity, references) in
        [(2000, 95.0, "pieces.ddl"), (5000, 99.0, "pieces.ddl"), (30_000, 96.0, "large.fa")]
    {
        let (mut pieces, mut mutants) = (String::new(), String::new());
        for trial in 0..TRIALS {
            let piece = &large[trial * (large.len() - length) / TRIALS..][..length];
            let mut mutant = piece.as_bytes().to_vec();
            for place in rng.choose_multiple(0..length, length * (100 - identity as usize) / 100) {
                mutant[place] = if mutant[place] == b'A' { b'C' } else { b'A' };
            }
            pieces += &fasta(&trial.to_string(), piece);
            mutants += &fasta(&trial.to_string(), str::from_utf8(&mutant).unwrap());
        }
        shell.write("pieces.fa", pieces);
        shell.write("mutants.fa", mutants);
        shell.run("sketch pieces.fa --per record -o pieces.ddl");
        for flags in ["", "--no-align"] {
            let table = shell
                .text(&format!("ddl-search {references} mutants.fa --per record --top 1 {flags}"));
            let holds = |row: &&Row| {
                (row["ani_low"].parse().unwrap()..=row["ani_high"].parse().unwrap())
                    .contains(&identity)
            };
            let rows = rows(&table);
            let share = rows.iter().filter(holds).count() as f64 / rows.len() as f64;
            assert!(
                share > 0.95 && rows.len() > TRIALS * 9 / 10,
                "{length} bases at {identity}% {flags}: {share}"
            );
        }
    }
}
