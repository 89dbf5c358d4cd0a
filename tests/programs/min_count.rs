//! Sketches of reads, and lists of the k-mers that genomes have in common.

use fastrand::Rng;

use crate::shell::{Shell, fasta, rows};

/// FASTQ of 150 bases a read, from both strands, with 1% errors.
pub fn sequenced(seed: u64, genome: &str, depth: f64) -> String {
    with_errors(seed, genome, depth, 0.01)
}

fn with_errors(seed: u64, genome: &str, depth: f64, error_rate: f64) -> String {
    let mut rng = Rng::with_seed(seed);
    let read = |number: usize| {
        let (start, is_reverse) = (rng.usize(..=genome.len() - 150), rng.bool());
        let mut call = |base: &u8| {
            let code = b"ACGT".iter().position(|known| known == base).unwrap_or(0);
            let code = if rng.f64() < error_rate { code ^ rng.usize(1..4) } else { code };
            ['A', 'C', 'G', 'T'][if is_reverse { 3 - code } else { code }]
        };
        let mut bases = Vec::from_iter(genome.as_bytes()[start..start + 150].iter().map(&mut call));
        if is_reverse {
            bases.reverse();
        }
        format!("@r{number}\n{}\n+\n{}\n", String::from_iter(bases), "I".repeat(150))
    };
    (0..(depth * genome.len() as f64 / 150.0) as usize).map(read).collect()
}

/// Has `g.fa`, and returns its bases.
fn with_genome(length: usize) -> (Shell, String) {
    let mut shell = Shell::new();
    let genome = shell.bases(length);
    shell.write("g.fa", fasta("g", &genome));
    (shell, genome)
}

#[test]
fn two_read_sets_of_one_genome_are_alike_at_any_depth() {
    let (shell, genome) = with_genome(80_000);
    for depth in [10.0, 30.0, 100.0] {
        shell.write("a.fq", sequenced(1, &genome, depth));
        shell.write("b.fq", sequenced(2, &genome, depth));
        let ani = |flags| -> f64 {
            let script = format!("ddl-search --all-pairs a.fq b.fq {flags}");
            shell.columns(&script, "ani").parse().unwrap()
        };
        assert!(ani("") >= 99.5 && ani("--min-count 1") < 97.0, "{depth}x: {}", ani(""));
        let info = shell.text("sketch a.fq --format info");
        let number = |column: &str| rows(&info)[0][column].parse::<f64>().unwrap();
        assert!((number("cardinality") / 80_000.0 - 1.0).abs() < 0.07, "{info}");
        assert!((number("dropped") - (1.0 - 0.99f64.powi(25))).abs() < 0.01, "{info}");
    }
}

#[test]
fn the_cut_is_reported_and_stays_with_the_sketch() {
    let (shell, genome) = with_genome(20_000);
    shell.write("a.fq", sequenced(1, &genome, 30.0));
    let summary = shell.run("sketch a.fq g.fa -o both.ddl --metrics m.json").1;
    assert!(
        summary.contains("a minimum count of 4 dropped 22.") && summary.contains("in 1 of them"),
        "{summary}"
    );
    assert_eq!(shell.json("m.json")["cut_samples"], 1);
    let cuts = |script: &str| shell.columns(&format!("{script} --format info"), "min_count");
    assert_eq!(cuts("sketch both.ddl"), "4 1");
    assert_eq!(cuts("sketch both.ddl --per all"), "mixed");
    assert_eq!(cuts("sketch a.fq --min-count 7"), "7");
    assert_eq!(cuts("head -n 8 a.fq | sketch --per record"), "1 1");
    shell.assert_same(
        "sketch both.ddl --format a48 | sketch --format info",
        "sketch a.fq g.fa --bare --format info",
    );
    shell.assert_same("sketch a.fq", "sketch a.fq --min-count 4");
    shell.assert_same("sketch a.fq --buckets 256", "sketch a.fq | sketch --buckets 256");
}

#[test]
fn uneven_or_noisy_reads_and_reads_in_fasta_are_cut_too() {
    let (shell, genome) = with_genome(60_000);
    let uneven = |seed| {
        let depths = [3.0, 7.0, 12.0, 17.0, 22.0, 28.0, 36.0, 45.0, 60.0, 80.0];
        let part = |(part, depth)| {
            sequenced(10 * seed + part as u64, &genome[6000 * part..][..6000], depth)
        };
        String::from_iter(depths.into_iter().enumerate().map(part))
    };
    for seed in [1, 2] {
        shell.write(&format!("uneven/{seed}.fq"), uneven(seed));
        shell.write(&format!("noisy/{seed}.fq"), with_errors(seed, &genome, 30.0, 0.04));
        shell.write("x.fq", sequenced(seed, &genome, 30.0));
        shell.run(&format!("mkdir -p fasta; sed -n '1~4s/@/>/p; 2~4p' x.fq > fasta/{seed}.fa"));
    }
    for folder in ["uneven", "noisy", "fasta"] {
        let ani = shell.columns(&format!("ddl-search --all-pairs {folder} --single"), "ani");
        assert!(ani.parse::<f64>().unwrap() > 99.4, "{folder}: {ani}");
    }
    // Nothing in the head of this file says that it is reads.
    shell.run("awk 'NR % 2 { print; next } { print substr($0, 1, 100 + NR % 47) }' fasta/1.fa > trimmed.fa");
    shell.assert_fails("sketch trimmed.fa -o out", 1, "trimmed seems to be reads in FASTA");
    assert_eq!(shell.columns("sketch trimmed.fa --min-count 3 --format info", "min_count"), "3");
}

#[test]
fn reads_whose_errors_cannot_be_told_are_refused_unless_they_are_few() {
    let (mut shell, genome) = with_genome(200_000);
    let others = [3.0, 1.0].map(|depth| sequenced(3, &shell.bases(60_000), depth));
    shell.write("shallow.fq", sequenced(1, &genome, 2.0));
    shell.write("mixture.fq", sequenced(2, &genome[..20_000], 50.0) + &others.concat());
    for name in ["shallow", "mixture"] {
        let message = format!("the errors in {name} cannot be told from its genome");
        shell.assert_fails(&format!("sketch {name}.fq -o out"), 1, &message);
        assert_eq!(
            shell.columns(&format!("sketch {name}.fq --min-count 1 --format info"), "min_count"),
            "1"
        );
    }
    let summary = shell.run("head -n 2000 shallow.fq | sketch --name few").1;
    assert!(summary.contains("no k-mers were dropped from few"), "{summary}");
}

#[test]
fn mates_pools_and_stdin_are_counted_as_one_sample() {
    let (shell, genome) = with_genome(20_000);
    shell.write("x_R1.fq", sequenced(1, &genome, 6.0));
    shell.write("x_R2.fq", sequenced(2, &genome, 6.0));
    for script in [
        "cat x_R2.fq x_R1.fq | gzip | sketch --name x -T 3",
        "sketch x_R1.fq <(cat x_R2.fq) --per all --name x -T 1",
        "printf 'x\\tx_R1.fq\\ng.fa\\nx\\tx_R2.fq\\n' | sketch -l - | sketch --format a48 | sed '/^#id\\t1/,$d' | sketch",
    ] {
        shell
            .assert_same(&format!("{script} | sketch --format a48"), "sketch x_R?.fq --format a48");
    }
    // An assembly has each k-mer once, and is not cut with the reads beside it.
    let pooled = "sketch x_R1.fq g.fa --per all | ddl-search g.fa";
    assert_eq!(shell.columns(pooled, "reference_containment:lower"), "1.000000:0");
}

#[test]
fn a_fixed_count_applies_to_fasta_and_to_queries_only() {
    let (mut shell, genome) = with_genome(5000);
    let unique = shell.bases(5000);
    shell.write("twice.fa", fasta("x", &format!("{genome}N{unique}N{genome}")));
    let search = "ddl-search g.fa twice.fa --min-count 2";
    assert_eq!(shell.columns(search, "lower:higher"), "0:0");
    assert!(shell.run("sketch g.fa --min-count 2").1.contains("no usable k-mers in g"));
    shell.assert_fails(
        "sketch g.fa | sketch --min-count 2 -o out",
        1,
        "stdin holds sketches, which have no counts",
    );
    shell.assert_fails("sketch g.fa --min-count 0", 2, "expected `auto`, or a count from 1");
}

#[test]
fn buckets_that_counting_cannot_settle_are_warned_of() {
    let (shell, _) = with_genome(1_500_000);
    let (a48, warning) = shell.run("sketch g.fa --min-count 2 --format a48 --quiet");
    assert!(warning.contains("so rare in g that some buckets found none"), "{warning}");
    assert!(String::from_utf8(a48).unwrap().contains("#unsettled_buckets\t2048\n"));
}

#[test]
fn a_list_of_common_kmers_removes_false_matches_and_keeps_true_ones() {
    let mut shell = Shell::new();
    let insert = shell.bases(3000);
    for species in 0..6 {
        let own = shell.bases(100_000);
        for (strain, own) in [shell.mutate(&own, 0.02), own].iter().enumerate() {
            shell.write(&format!("g/{species}{strain}.fa"), fasta("x", &format!("{own}{insert}")));
        }
    }
    shell.run("kmer-blacklist common --min-groups 5 g -o common.kbl");
    let pairs = |flags| {
        shell.columns(
            &format!("sketch g --bare {flags} | ddl-search --all-pairs"),
            "query:reference",
        )
    };
    assert_eq!(pairs("").split(' ').count(), 66);
    assert_eq!(pairs("-b common.kbl"), "00:01 10:11 20:21 30:31 40:41 50:51");
}
