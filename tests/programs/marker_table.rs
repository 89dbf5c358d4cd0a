use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::shell::{Shell, fastq, rows};

fn reads(sequences: &str, prefix: &str, suffix: &str) -> String {
    let record = |(number, read): (usize, &str)| {
        format!("@{prefix}{number}{suffix}\n{read}\n+\n{}\n", "I".repeat(read.len()))
    };
    sequences.split_whitespace().enumerate().map(record).collect()
}

#[test]
fn a_classic_build_counts_whole_reads_and_changes_no_base() {
    let shell = Shell::new();
    shell.write("r/b.fq", reads("ACGT acgt ACGN ACGA TTTTT", "r", ""));
    shell.write("r/a.fa", ">1\nAC\nGT\n>2\nAAAAA\n");
    shell.write("r/lane2/a.fq", reads("ACGT", "r", ""));
    shell.write("r/empty.fq", "");
    let (table, summary) = shell.run("marker-table build r --pool --classic");
    let expected = "#Number of markers : 5 \nid sequence a b empty\n0 ACGA 0 1 0\n1 ACGN 0 1 0\n2 ACGT 2 2 0\n3 AAAAA 1 0 0\n4 TTTTT 0 1 0\n";
    assert_eq!(String::from_utf8(table).unwrap().replace('\t', " "), expected);
    for note in [
        "files of one name were summed",
        "empty: no reads",
        "reads have the lengths 4 (75.0%), 5 (25.0%)",
    ] {
        assert!(summary.contains(note), "{summary}");
    }
    assert_eq!(
        shell.text("marker-table build r --pool -d 2 --min-reads 1 --classic"),
        "#Number of markers : 1 \nid\tsequence\ta\tb\n0\tACGT\t2\t2\n"
    );
    assert_eq!(
        shell.columns("marker-table build r --pool --length 3", "sequence:a:b"),
        "AAA:1:0 ACG:2:4 TTT:0:1"
    );
    assert_eq!(
        shell.columns("marker-table build r --pool --length 5", "sequence:a:b"),
        "AAAAA:1:0 TTTTT:0:1"
    );
    assert_eq!(
        shell
            .columns("printf 'x\\tr/%s\\n' a.fa b.fq | marker-table build -l - -d 3", "sequence:x"),
        "ACGT:3"
    );
    shell.assert_fails(
        "gzip < r/b.fq | head -c 40 | marker-table build -o out",
        1,
        "the gzip data is cut short",
    );
    shell.assert_fails(
        "marker-table build r --pool --min-reads 9 -o out",
        1,
        "no individual has the 9 reads",
    );
    shell.assert_fails(
        "printf '>long\\n%070000d\\n' | tr 0 A | marker-table build -o out",
        1,
        "record long: a read is limited to 65535",
    );
}

/// Two lanes of 20 individuals, in `r/`. The second has shorter reads, and both have trimmed reads and Ns.
fn with_lanes() -> (Shell, Vec<Vec<String>>) {
    let (mut shell, mut rng) = (Shell::new(), Rng::with_seed(1));
    let loci = Vec::from_iter((0..300).map(|_| shell.bases(70)));
    let library = |individual: usize| {
        let read = |_| {
            let mut read = shell.mutate(&loci[rng.usize(..300)][..[70, 61][individual % 2]], 0.004);
            let at = rng.usize(..read.len());
            match rng.u8(..20) {
                0 => read.truncate(at + 1),
                1 => read.replace_range(at..=at, "N"),
                _ => {}
            }
            read
        };
        let all = Vec::from_iter((0..3000).map(read));
        shell.write(&format!("r/i{individual:02}.fq"), reads(&all.join(" "), "r", ""));
        all
    };
    let libraries = (0..40).map(library).collect();
    (shell, libraries)
}

#[test]
fn build_and_merge_trim_to_one_length_and_leave_out_ns() {
    let (shell, libraries) = with_lanes();
    let mut depths = BTreeMap::<&str, [u32; 40]>::new();
    for (individual, library) in libraries.iter().enumerate() {
        for read in
            library.iter().filter_map(|read| read.get(..61)).filter(|read| !read.contains('N'))
        {
            depths.entry(read).or_insert([0; 40])[individual] += 1;
        }
    }
    let row = |(id, (read, depths)): (usize, (&&str, &[u32; 40]))| {
        format!("{id}\t{read}\t{}\n", depths.map(|depth| depth.to_string()).join("\t"))
    };
    let expected = String::from_iter(depths.iter().enumerate().map(row));
    for script in [
        "marker-table build r --metrics m.json",
        "marker-table build r --memory 100K -T 3",
        "marker-table build r --length 61",
        "marker-table build r --classic | marker-table merge -",
        "marker-table merge <(marker-table build --classic r/i[01]*) <(marker-table build r/i[23]*)",
    ] {
        assert!(shell.text(&format!("{script} | sed 1,2d")) == expected, "{script}");
    }
    let (metrics, kept) = (shell.json("m.json"), depths.values().flatten().sum::<u32>());
    assert_eq!([&metrics["length"], &metrics["reads_left_out"]], [61, 120_000 - kept]);
    let summary = shell.run("marker-table build r").1;
    for clause in
        ["were trimmed to 61 bases", "of under 61 bases were left out", "with an N were left out"]
    {
        assert!(summary.contains(clause) && !summary.contains("warning"), "{summary}");
    }
    shell.run(
        "marker-table build r/*[02468].fq -o 70.tsv; marker-table build r/*[13579].fq -o 61.tsv",
    );
    assert_eq!(
        shell.text("marker-table merge 70.tsv 61.tsv | awk 'NR > 2 { print length($2) }' | uniq"),
        "61\n"
    );
    shell.assert_fails(
        "marker-table build r/*[02468].fq -d 2 | marker-table merge - 61.tsv -o out",
        1,
        "stdin seems to have been built with -d 2",
    );
}

#[test]
fn merging_classic_parts_gives_the_table_of_all_the_reads() {
    let (shell, _) = with_lanes();
    shell.run(
        "head -400 r/i00.fq >r/i40.fq
         marker-table build --classic r/i[01]* -o a.tsv; marker-table build --classic r/i[2-4]* -o b.tsv",
    );
    let mut tables = BTreeSet::new();
    for flags in [
        "",
        "--classic",
        "-d 3",
        "--length 65",
        "--length 50 --classic",
        "--min-reads 500",
        "--downsample 1000",
        "--downsample 1000 --seed 2",
    ] {
        let whole = shell.text(&format!("marker-table build r {flags}"));
        assert!(shell.text(&format!("marker-table merge a.tsv b.tsv {flags}")) == whole, "{flags}");
        assert!(tables.insert(whole), "{flags} changed nothing");
    }
}

#[test]
fn reads_with_no_shared_starts_are_refused() {
    let mut shell = Shell::new();
    let genome = shell.bases(300_000);
    shell.write("shotgun.fq", fastq("r", "", &genome));
    for command in ["build shotgun.fq", "merge <(marker-table build --classic shotgun.fq)"] {
        shell.assert_fails(&format!("marker-table {command} -o out"), 1, "not look like RAD-seq");
    }
    // A library can be too shallow for any stack, but its reads still start at a cut site.
    let shallow = "sed '2~4s/^...../TGCAG/' shotgun.fq | marker-table build";
    assert_eq!(rows(&shell.text(shallow)).len(), 3000);
}

#[test]
fn mates_and_their_leftovers_are_one_individual() {
    let shell = Shell::new();
    shell.write("x.1.fq", reads("AAAA AAAA", "r", "/1"));
    shell.write("x.2.fq", reads("CCCC CCCC", "r", "/2"));
    shell.write("x.rem.1.fq", reads("AAAA", "s", "/1"));
    shell.write("x.rem.2.fq", reads("GGGG", "t", "/2"));
    shell.write("fish_1.fq", reads("AAAA", "one", ""));
    shell.write("fish_2.fq", reads("TTTT", "two", ""));
    let columns = "sequence:fish_1:fish_2:x";
    assert_eq!(shell.columns("marker-table build .", columns), "AAAA:1:0:3 TTTT:0:1:0");
    assert_eq!(
        shell.columns("marker-table build . --mates both", columns),
        "AAAA:1:0:3 CCCC:0:0:2 GGGG:0:0:1 TTTT:0:1:0"
    );
    assert!(shell.run("marker-table build .").1.contains("only the first mates were counted"));
}

/// Three individuals that share some loci, with enough distinct reads for several ranges.
fn libraries() -> (Shell, BTreeMap<String, [u32; 3]>) {
    let mut shell = Shell::new();
    let shared = shell.bases(200_000);
    let mut expected = BTreeMap::<String, [u32; 3]>::new();
    for individual in 0..3 {
        let genome = shell.bases(6_000_000) + &shared.repeat(3 + individual);
        for read in genome.as_bytes().chunks(100) {
            expected.entry(String::from_utf8_lossy(read).into()).or_default()[individual] += 1;
        }
        shell.write(&format!("r/{individual}.fq"), fastq("r", "", &genome));
    }
    (shell, expected)
}

#[test]
fn build_and_merge_give_the_plain_count_in_any_memory() {
    let (shell, expected) = libraries();
    let lines = expected
        .iter()
        .enumerate()
        .map(|(id, (sequence, [a, b, c]))| format!("{id}\t{sequence}\t{a}\t{b}\t{c}\n"));
    let expected = format!(
        "#Number of markers : {} \nid\tsequence\t0\t1\t2\n{}",
        expected.len(),
        String::from_iter(lines)
    );
    assert!(shell.text("marker-table build r") == expected);
    assert!(shell.text("marker-table build r --memory 3M --metrics m.json") == expected);
    assert!(shell.json("m.json")["spilled_bytes"].as_u64().unwrap() > 3_000_000);
    shell.run("marker-table build r/0.fq r/1.fq -o 01.tsv.zst; marker-table build r/2.fq | (sed -u 2q; tac) > 2.tsv");
    assert!(shell.text("marker-table merge 01.tsv.zst 2.tsv --memory 1M") == expected);
    shell.assert_fails(
        "TMPDIR=/absent marker-table build r --memory 1M -o out",
        1,
        "cannot write a temporary file in /absent",
    );
}

#[test]
fn a_wide_table_of_many_runs_is_written_in_parts_without_a_gap() {
    let mut shell = Shell::new();
    let (common, mut expected) = (shell.bases(30), BTreeMap::<String, Vec<u8>>::new());
    for individual in 0..1000 {
        let own = Vec::from_iter((0..20).map(|_| shell.bases(30)));
        let all = [&own[..], &own[..12], &vec![common.clone(); 3]].concat();
        for read in &all {
            expected.entry(read.clone()).or_insert_with(|| b"\t0".repeat(1000))
                [2 * individual + 1] += 1;
        }
        shell.write(&format!("r/i{individual:03}.fq"), reads(&all.join(" "), "r", ""));
    }
    let kept = expected.iter().filter(|(_, cells)| !cells.contains(&b'1')).enumerate();
    let rows =
        kept.map(|(id, (read, cells))| format!("{id}\t{read}{}\n", str::from_utf8(cells).unwrap()));
    let expected = format!("#Number of markers : 12001 \n{}", String::from_iter(rows));
    assert!(shell.text("marker-table build r -d 2 --memory 100K --classic | sed 2d") == expected);
}

#[test]
fn downsampling_is_exact_fair_and_blind_to_order() {
    let shell = Shell::new();
    shell.write("deep.fq", reads(&("AAAA CCCC CCCC CCCC ".repeat(10_000)), "r", ""));
    shell.write("shallow.fq", reads("AAAA GGGG", "r", ""));
    let script = "marker-table build deep.fq shallow.fq --downsample 4000";
    let table = shell.text(script);
    let depths =
        |name| Vec::from_iter(rows(&table).iter().map(|row| row[name].parse::<u32>().unwrap()));
    assert!(depths("deep").iter().sum::<u32>() == 4000 && depths("deep")[0].abs_diff(1000) < 100);
    assert_eq!(depths("shallow"), [1, 0, 1]);
    assert!(shell.run(script).1.contains("shallow: not thinned"));
    assert_ne!(shell.text(&format!("{script} --seed 2")), table);
    shell.write("deep.fq", reads(&("CCCC ".repeat(30_000) + &"AAAA ".repeat(10_000)), "r", ""));
    assert_eq!(shell.text(script), table);
}

#[test]
fn summaries_count_what_a_small_table_holds() {
    let shell = Shell::new();
    shell.write("t.tsv", "id\tsequence\ta\tb\tc\tother\nx\tAA\t300\t2\t1\t0\ny\tCC\t5\t0\t9\t4\nz\tGG\t0\t0\t0\t2\nw\tTT\t1\t0\t0\t0\n");
    shell.write("p.tsv", "a\tM\nb\tM\nc\tF\n");
    assert_eq!(shell.columns("marker-table freq t.tsv -d 2", "Frequency:Count"), "1:1 2:1 3:1 4:0");
    assert_eq!(
        shell.columns("marker-table distrib t.tsv -p p.tsv -d 2", "M:F:Markers:Bias"),
        "0:1:0:-1 1:0:0:0.5 1:1:1:-0.5 2:0:1:1 2:1:0:0"
    );
    assert_eq!(shell.columns("marker-table subset t.tsv -p p.tsv -d 2 -N 0", "id"), "x z");
    assert_eq!(shell.columns("marker-table subset t.tsv -p p.tsv -d 2 -i 2 -M 1", "id"), "y");
    let columns =
        "Sample:Group:Reads:Markers:Retained:Min_depth:Max_depth:Median_depth:Average_depth";
    let depths =
        "a:M:306:3:2:5:300:152.5:152 b:M:2:1:2:0:2:1:1 c:F:10:2:2:1:9:5:5 other::6:2:2:0:4:2:2";
    assert_eq!(shell.columns("marker-table depth t.tsv -p p.tsv", columns), depths);
    shell.assert_fails(
        "marker-table depth t.tsv -f 1",
        1,
        "no marker is in 4 of the 4 individuals",
    );
}

#[test]
fn the_tile_plot_marks_significant_cells_and_escapes_names() {
    let shell = Shell::with_study(20, 500, 1.0);
    let table = shell
        .text("marker-table distrib t.tsv -d 3 -p <(sed 's/M$/<a\\&b>/' p.tsv) --plot tiles.svg");
    let svg = String::from_utf8(shell.read("tiles.svg")).unwrap();
    let significant =
        rows(&table).iter().filter(|row| row["Signif"] == "True" && row["Markers"] != "0").count();
    assert_eq!(svg.matches("stroke=\"#D53E00\"").count(), significant + 1);
    assert!(significant > 0 && svg.contains("Carriers in &lt;a&amp;b&gt;"));
}

#[test]
fn build_pipes_into_each_of_the_others() {
    let shell = Shell::new();
    // Tests run in the root of the repository.
    let examples = std::fs::canonicalize("examples/radseq").unwrap();
    let after_build = |command: &str| {
        format!(
            "marker-table build {0}/reads | {command} -p {0}/popmap.tsv -d 3",
            examples.display()
        )
    };
    assert_eq!(rows(&shell.text(&after_build("assoc-signif"))).len(), 6);
    assert_eq!(rows(&shell.text(&after_build("assoc-triage"))).len(), 6);
    assert_eq!(rows(&shell.text(&after_build("gram-pca"))).len(), 32);
}
