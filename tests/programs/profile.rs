//! Profiles of metagenomes, and their reports.

use fastrand::Rng;

use crate::min_count::sequenced;
use crate::shell::{Shell, fasta, rows};

const TAXONOMY: &str = "\
RS_GCF_000000001.1\td__Bacteria;p__P;c__C;o__O;f__F;g__Alpha;s__Alpha one
RS_GCF_000000002.1\td__Bacteria;p__P;c__C;o__O;f__F;g__Alpha;s__Alpha two
GB_GCA_000000003.1\td__Bacteria;p__P;c__C;o__O;f__F;g__Beta-1;s__Beta-1 <three>
GB_GCA_000000004.1\td__Archaea;p__Q;c__D;o__R;f__G;g__Gamma;s__Gamma four
";

/// Checks the references in order, and each one's depth to within a sixth.
#[track_caller]
fn assert_depths(table: &str, members: &[(&str, f64)]) {
    let rows = rows(table);
    assert!(rows.iter().map(|row| row["reference"]).eq(members.iter().map(|own| own.0)), "{table}");
    for (row, (_, depth)) in rows.iter().zip(members) {
        assert!((row["depth"].parse::<f64>().unwrap() / depth - 1.0).abs() < 1.0 / 6.0, "{table}");
    }
}

pub fn number(table: &str, row: usize, column: &str) -> f64 {
    rows(table)[row][column].parse().unwrap()
}

/// Interleaved pairs with 0.5% errors. A share of the fragments is read again.
fn pairs(genome: &str, depth: f64, insert: usize, duplicates: f64) -> String {
    let (mut rng, mut text) = (Rng::with_seed(5), String::new());
    for number in 0..(depth * genome.len() as f64 / 300.0) as usize {
        let fragment = &genome.as_bytes()[rng.usize(..genome.len() - insert)..][..insert];
        let codes = Vec::from_iter(
            fragment.iter().map(|base| b"ACGT".iter().position(|own| own == base).unwrap()),
        );
        let mates =
            [codes[..150].to_vec(), codes.iter().rev().take(150).map(|code| 3 - code).collect()];
        for copy in 0..1 + usize::from(rng.f64() < duplicates) {
            for (mate, codes) in (1..).zip(&mates) {
                let mut call = |&code: &usize| {
                    ['A', 'C', 'G', 'T']
                        [if rng.f64() < 0.005 { code ^ rng.usize(1..4) } else { code }]
                };
                let bases = String::from_iter(codes.iter().map(&mut call));
                text += &format!("@r{number}:{copy}/{mate}\n{bases}\n+\n{}\n", "I".repeat(150));
            }
        }
    }
    text
}

#[test]
fn each_member_has_one_row_among_its_relatives_with_sequence_or_without() {
    let (mut shell, mut reads) = (Shell::new(), String::new());
    for (seed, (name, length, depth)) in
        (1..).zip([("a", 60_000, 30.0), ("b", 120_000, 5.0), ("c", 60_000, 2.0)])
    {
        let ancestor = shell.bases(length);
        for (strain, rate) in [0.002, 0.01, 0.015, 0.06].into_iter().enumerate() {
            let relative = shell.mutate(&ancestor, rate);
            shell.write(&format!("refs/{name}{strain}.fa"), fasta("x", &relative));
        }
        shell.write(&format!("refs/{name}_plasmid.fa"), fasta("x", &ancestor[..4000]));
        reads += &sequenced(seed, &shell.mutate(&ancestor, 0.005), depth);
    }
    reads += &sequenced(4, &shell.bases(840_000), 1.0);
    shell.write("gut.fq", reads);
    for flags in ["", "--bare"] {
        let (table, summary) = shell.run(&format!("sketch -q refs {flags} | ddl-search - gut.fq"));
        let table = String::from_utf8(table).unwrap();
        assert_depths(&table, &[("a0", 30.0), ("b0", 5.0), ("c0", 2.0)]);
        for (column, truth) in [
            ("ani", [99.3; 3]),
            ("abundance", [81.1, 13.5, 5.4]),
            ("sequence_abundance", [53.6, 17.9, 3.6]),
        ] {
            let tolerance = if column == "ani" { 0.4 } else { 1.5 };
            assert!(
                (0..3).all(|row| (number(&table, row, column) - truth[row]).abs() < tolerance),
                "{table}"
            );
        }
        let unexplained = number(&table, 0, "unexplained");
        assert!(
            (unexplained - 25.0).abs() < 2.0
                && summary.contains(&format!("{unexplained:.1}% of the bases are unexplained")),
            "{table}"
        );
    }
}

#[test]
fn two_strains_get_a_row_each_but_one_between_two_references_does_not() {
    let mut shell = Shell::new();
    let ancestor = shell.bases(100_000);
    let [one, other] = [0.01; 2].map(|rate| shell.mutate(&ancestor, rate));
    shell.write("refs/one.fa", fasta("x", &one));
    shell.write("refs/other.fa", fasta("x", &other));
    // This has some of the own k-mers of each, and must not be taken for a third.
    let cousin = shell.mutate(&format!("{}{}", &one[..15_000], &other[15_000..]), 0.001);
    shell.write("refs/cousin.fa", fasta("x", &cousin));
    shell.write("halves/first.fa", fasta("x", &one[..70_000]));
    shell.write("halves/second.fa", fasta("x", &one[35_000..]));
    shell.write("both.fq", sequenced(1, &one, 4.0) + &sequenced(2, &other, 12.0));
    shell.write("between.fq", sequenced(3, &ancestor, 10.0));
    shell.write("deep.fq", sequenced(4, &one, 150.0));
    for flags in ["", "--no-align"] {
        let profile = |arguments| shell.text(&format!("ddl-search {arguments} {flags}"));
        assert_depths(&profile("refs both.fq"), &[("other", 12.0), ("one", 4.0)]);
        assert!(number(&profile("refs both.fq"), 1, "ani") > 99.7);
        assert_eq!(rows(&profile("refs between.fq")).len(), 1);
        assert_depths(&profile("refs deep.fq"), &[("one", 150.0)]);
        assert_depths(&profile("halves deep.fq"), &[("first", 150.0)]);
    }
}

#[test]
fn a_fragment_counts_once_and_a_few_dozen_are_enough() {
    let mut shell = Shell::new();
    let genome = shell.bases(1_000_000);
    let (relative, other) = (shell.mutate(&genome, 0.08), shell.bases(1_000_000));
    shell.write("g.fa", fasta("g", &genome));
    shell.write("relative.fa", fasta("x", &relative));
    shell.write("borrower.fa", fasta("x", &format!("{}{other}", &genome[..100_000])));
    for (depth, insert, duplicates) in
        [(0.3, 400, 0.3), (0.3, 200, 0.0), (0.1, 200, 0.3), (0.015, 220, 0.15)]
    {
        shell.write("x.fq", pairs(&genome, depth, insert, duplicates));
        for mode in ["--profile", "--screen"] {
            let table = shell.text(&format!("ddl-search g.fa x.fq {mode}"));
            assert!(number(&table, 0, "ani") > 99.0, "{table}");
            assert!((number(&table, 0, "depth") / depth - 1.0).abs() < 0.25, "{table}");
        }
        for stranger in ["relative", "borrower"] {
            assert_eq!(
                shell.columns(&format!("ddl-search {stranger}.fa x.fq"), "ani"),
                "",
                "{depth}x"
            );
        }
    }
    shell.assert_same(
        "sed -n '1~4s/@/>/p; 2~4p' x.fq | ddl-search g.fa --name x",
        "ddl-search g.fa x.fq",
    );
}

#[test]
fn genes_that_are_scattered_over_a_reference_do_not_make_it_a_member() {
    let mut shell = Shell::new();
    let donor = shell.bases(100_000);
    let islands = (0..30).map(|island| shell.bases(27_000) + &donor[3000 * island..][..3000]);
    let reference = String::from_iter(islands);
    shell.write("g.fa", fasta("g", &reference));
    shell.write("x.fq", sequenced(1, &donor, 5.0));
    shell.write("taxonomy.tsv", "g\td__Bacteria;p__P");
    assert_eq!(shell.columns("ddl-search g.fa x.fq --taxonomy taxonomy.tsv", "ani"), "");
    assert!(number(&shell.text("ddl-search g.fa x.fq --screen"), 0, "ani") < 93.0);
}

#[test]
fn long_noisy_reads_get_their_true_depth() {
    let (mut shell, mut rng) = (Shell::new(), Rng::with_seed(6));
    let genome = shell.bases(200_000);
    shell.write("g.fa", fasta("g", &genome));
    let mut read = |_| {
        let start = rng.usize(..197_000);
        fasta("read", &shell.mutate(&genome[start..start + 3000], 0.08))
    };
    let reads = String::from_iter((0..1000).map(&mut read));
    shell.write("long.fa", reads);
    let table = shell.text("ddl-search g.fa long.fa --profile");
    assert_depths(&table, &[("g", 15.0)]);
    assert!(number(&table, 0, "ani") > 99.5, "{table}");
}

/// Has `refs.ddl` from GTDB's layout, `taxonomy.tsv`, and the samples `a` and `b`. Sample `a` has the first
/// species at 6x, a 91% relative of the third at 3x, and the fourth at 1x.
fn with_gtdb() -> Shell {
    let mut shell = Shell::new();
    let [first, third, fourth] = [50_000; 3].map(|length| shell.bases(length));
    let second = shell.mutate(&first, 0.07);
    for (number, genome) in (1..).zip([&first, &second, &third, &fourth]) {
        let kind = if number < 3 { "GCF" } else { "GCA" };
        shell.write(
            &format!("database/{kind}/000/000/00{number}/{kind}_00000000{number}.1_genomic.fna"),
            fasta("x", genome),
        );
    }
    let novel = shell.mutate(&third, 0.09);
    shell.write(
        "a.fq",
        sequenced(1, &first, 6.0) + &sequenced(2, &novel, 3.0) + &sequenced(3, &fourth, 1.0),
    );
    shell.write("b.fq", sequenced(4, &second, 2.0) + &sequenced(5, &fourth, 2.0));
    shell.write("taxonomy.tsv", TAXONOMY);
    shell.run("gzip -r database; sketch database -o refs.ddl");
    shell
}

#[test]
fn a_taxonomy_adds_lineages_and_puts_a_relative_at_its_genus() {
    let shell = with_gtdb();
    let ends = |script: &str| {
        let table = shell.text(script);
        Vec::from_iter(
            rows(&table).iter().map(|row| row["lineage"].rsplit(';').next().unwrap().to_owned()),
        )
        .join(", ")
    };
    let script = "ddl-search refs.ddl a.fq --taxonomy";
    assert_eq!(ends(&format!("{script} taxonomy.tsv")), "s__Alpha one, g__Beta-1, s__Gamma four");
    assert_eq!(ends(&format!("{script} taxonomy.tsv --min-ani 95")), "s__Alpha one, s__Gamma four");
    assert_eq!(ends(&format!("{script} <(head -n 3 taxonomy.tsv)")), "s__Alpha one, g__Beta-1, NA");
    assert_eq!(rows(&shell.text("ddl-search refs.ddl a.fq")).len(), 2);
    for saved in [
        "gzip < taxonomy.tsv",
        "printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' taxonomy.tsv",
        "echo accession,lineage; echo; tr '\\t' , < taxonomy.tsv",
        "tr '\\t' ';' < taxonomy.tsv",
        "printf 'accession\\tgtdb_taxonomy\\tsize\\n'; sed 's/$/\\t5/' taxonomy.tsv",
    ] {
        shell.assert_same(&format!("{script} <({saved})"), &format!("{script} taxonomy.tsv"));
    }
    shell.run("sed '2s/d__//' taxonomy.tsv > odd.tsv");
    for (arguments, status, message) in [
        ("a.fq --taxonomy odd.tsv", 1, "line 2: `Bacteria` has no rank"),
        ("a.fq --format cami", 2, "needs --taxonomy"),
        ("a.fq b.fq --taxonomy taxonomy.tsv --format kraken", 2, "is of one sample"),
        ("a.fq --taxonomy taxonomy.tsv --screen", 2, "cannot be used with"),
        ("database --plot x.svg", 2, "give --profile"),
        ("a.fq --profile --unfiltered", 2, "--screen judges every reference"),
    ] {
        shell.assert_fails(&format!("ddl-search refs.ddl {arguments} -o out"), status, message);
    }
}

#[test]
fn reports_sum_a_profile_by_rank() {
    let shell = with_gtdb();
    let report = |arguments: &str| {
        let text = shell.text(&format!("ddl-search refs.ddl --taxonomy taxonomy.tsv {arguments}"));
        let rows = text.lines().filter(|line| !line.is_empty() && !line.starts_with(['#', '@']));
        Vec::from_iter(rows.map(|line| Vec::from_iter(line.split('\t').map(String::from))))
    };
    let value = |cell: &str| cell.trim().parse::<f64>().unwrap();
    let assert_near =
        |cell: &str, truth: f64| assert!((value(cell) - truth).abs() < 5.0, "{cell} for {truth}");

    let kraken = report("a.fq --format kraken");
    assert_eq!(String::from_iter(kraken.iter().map(|row| &*row[3])), "URDPCOFGSGDPCOFGS");
    assert_eq!(kraken.iter().map(|row| value(&row[2])).sum::<f64>(), 3333.0);
    assert_eq!(kraken[9][5], "            Beta-1");
    [(2, 90.0), (8, 60.0), (9, 30.0), (16, 10.0)]
        .into_iter()
        .for_each(|(row, truth)| assert_near(&kraken[row][0], truth));

    let metaphlan = report("a.fq --format metaphlan");
    for rank in 1..=7 {
        let own = metaphlan.iter().filter(|row| row[0].split('|').count() == rank);
        assert!((own.map(|row| value(&row[2])).sum::<f64>() - 100.0).abs() < 1e-3);
    }
    assert!(metaphlan[metaphlan.len() - 2][0].ends_with("|g__Beta_1|s__Beta_1_unclassified"));
    let merged = report("a.fq b.fq --format metaphlan");
    assert_eq!(
        (&merged[0][..], &*merged[2][0]),
        (&["clade_name", "a", "b"].map(String::from)[..], "k__Archaea")
    );
    [(1, 10.0), (2, 50.0)]
        .into_iter()
        .for_each(|(column, truth)| assert_near(&merged[2][column], truth));

    let cami = report("a.fq --format cami");
    let species = Vec::from_iter(cami.iter().filter(|row| row[1] == "species"));
    assert_eq!(
        (species.len(), &*species[0][3], &species[0][0]),
        (2, "Bacteria|P|C|O|F|Alpha|Alpha one", &kraken[8][4])
    );
    assert_near(&species[0][4], 60.0);
    let script = "ddl-search refs.ddl a.fq b.fq --taxonomy taxonomy.tsv --format cami";
    shell.assert_same(script, &format!("{script} --shard 1/2; {script} --shard 2/2"));
}

#[test]
fn the_plot_names_samples_and_members_as_text() {
    let shell = with_gtdb();
    shell.run("sed -i 's/Gamma four/Gamma <\\&>/' taxonomy.tsv; mv b.fq 'b<1>.fq'");
    let script = "ddl-search refs.ddl *.fq --taxonomy taxonomy.tsv";
    shell.assert_same(&format!("{script} --plot p.svg"), script);
    let svg = String::from_utf8(shell.read("p.svg")).unwrap();
    for text in ["b&lt;1&gt;", "Gamma &lt;&amp;&gt;", "Alpha two", "Beta-1 sp.", "unexplained"] {
        assert!(svg.contains(text), "{text} in {svg}");
    }
}

#[test]
fn a_profile_picks_out_the_reads_of_one_member_or_of_none() {
    let shell = with_gtdb();
    let list = "sketch refs.ddl --only - | kmer-blacklist build -o list.kbl";
    let count = |script: String| {
        shell.text(&format!("{script} | wc -l")).trim().parse::<f64>().unwrap() / 4.0
    };
    let first = count(format!(
        "ddl-search refs.ddl a.fq --top 1 | {list}; kmer-blacklist filter -b list.kbl --invert a.fq"
    ));
    let rest =
        count(format!("ddl-search refs.ddl a.fq | {list}; kmer-blacklist filter -b list.kbl a.fq"));
    assert!(
        (1990.0..=2000.0).contains(&first) && (1000.0..1012.0).contains(&rest),
        "{first}, {rest}"
    );
}
