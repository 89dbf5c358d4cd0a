//! Where RADSex or rsx give a wrong result.

use super::{OF_TABLES, TESTS, assert_read_alike, assert_refused, with_everything};
use crate::shell::{Shell, fasta, rows};

/// Has `t.tsv` and `p.tsv` with groups `M` and `F` of these `sizes`, and a marker for each pair of
/// `carriers`. The markers lie end to end in `g.fmi`, with 40 bases each.
fn with_carriers(sizes: [usize; 2], carriers: &[[usize; 2]]) -> Shell {
    let mut shell = Shell::new();
    let members = || (0..2).flat_map(|side| (0..sizes[side]).map(move |number| (side, number)));
    let name = |(side, number): (usize, usize)| format!("{}{number}", ["m", "f"][side]);
    let genome = shell.bases(40 * carriers.len());
    let mut table = format!("id\tsequence\t{}\n", Vec::from_iter(members().map(name)).join("\t"));
    for (id, carriers) in carriers.iter().enumerate() {
        let depths =
            members().map(|(side, number)| if number < carriers[side] { "\t9" } else { "\t0" });
        table += &format!("{id}\t{}{}\n", &genome[40 * id..][..40], String::from_iter(depths));
    }
    shell.write("t.tsv", table);
    let line = |member: (usize, usize)| format!("{}\t{}\n", name(member), ["M", "F"][member.0]);
    shell.write("p.tsv", String::from_iter(members().map(line)));
    shell.write("g.fa", fasta("g", &genome));
    shell.run("marker-map index g.fa -o g.fmi");
    shell
}

/// The p-value that each test prints for the one marker.
#[track_caller]
fn assert_p(sizes: [usize; 2], carriers: [usize; 2], p: &str) {
    let shell = with_carriers(sizes, &[carriers]);
    for test in ["assoc-triage --all-classes", "marker-map align g.fmi"] {
        assert_eq!(shell.columns(&format!("{test} t.tsv -p p.tsv --classic"), "P"), p, "{test}");
    }
    let cells = shell.columns("marker-table distrib t.tsv -p p.tsv --classic", "Markers:P");
    assert!(cells.split(' ').any(|cell| cell == format!("1:{p}")));
    for test in ["marker-table subset", "assoc-signif"].iter().take(if p == "1" { 1 } else { 2 }) {
        assert!(
            shell
                .text(&format!("{test} t.tsv -p p.tsv -a --classic"))
                .contains(&format!("_p:{p}_")),
            "{test}"
        );
    }
}

#[test]
fn unequal_groups_make_no_rare_or_universal_marker_sex_linked() {
    let shell = with_carriers([20, 76], &[[20, 76], [1, 0], [20, 0]]);
    let calls = |flags| {
        shell.columns(&format!("assoc-triage t.tsv -p p.tsv {flags}"), "id:Candidate_Class")
    };
    assert_eq!(calls(""), "2:strict+posterior");
    assert_eq!(
        calls("--classic --posterior-null-family fixed"),
        "0:posterior_only 1:posterior_only 2:strict+posterior"
    );
    let posteriors =
        shell.columns("marker-table subset t.tsv -p p.tsv --bayes", "Posterior_SexLinked");
    assert_eq!(posteriors, "0.0000 0.0000 1.0000");
}

// These p-values are erfc(sqrt(X / 2)) of Yates's statistic, from Python's math module.
#[test]
fn yates_correction_is_exact_for_an_odd_number_of_individuals() {
    assert_p([31, 30], [25, 3], "1.30263e-07");
    assert_p([31, 30], [31, 0], "4.21743e-14");
}

#[test]
fn p_has_no_floor_and_is_1_for_a_marker_in_everybody() {
    assert_p([60, 60], [60, 0], "4.67375e-27");
    assert_p([60, 60], [60, 60], "1");
}

#[test]
fn extreme_evidence_keeps_its_digits_and_its_rank() {
    let shell = Shell::new();
    let each = |sex: &str, text: &dyn Fn(usize) -> String| {
        String::from_iter((0..1500).map(|n| text(n).replace('%', sex)))
    };
    let row = |males: usize, females: usize| {
        each("", &|n| format!("\t{}", 70_000 * u32::from(n < males)))
            + &each("", &|n| format!("\t{}", u32::from(n < females) << 16))
    };
    let names = ["m", "f"].map(|sex| each(sex, &|n| format!("\t%{n}"))).concat();
    shell.write(
        "t.tsv",
        format!(
            "id\tsequence{names}\nall\tA{}\ngood\tC{}\nbest\tG{}\n",
            row(1500, 1500),
            row(1499, 0),
            row(1500, 0)
        ),
    );
    shell.write("p.tsv", ["m", "f"].map(|sex| each(sex, &|n| format!("%{n}\t%\n"))).concat());
    let ranked = shell.columns(
        "assoc-triage t.tsv -p p.tsv -d 65536 --rank --classic",
        "id:P:Bayes_Factor:Posterior_SexLinked",
    );
    // From mpmath, at 30 digits.
    assert_eq!(ranked, "best:3.89135e-653:2.3869e+898:1 good:2.8696e-652:1.59021e+895:1");
}

#[test]
fn a_sheet_is_a_popmap_whatever_its_files_are_called() {
    let shell = with_everything();
    let expected = shell.text("marker-table depth t.tsv -p p.tsv");
    for columns in ["$1, $2, $3", "$3, $1, $2", "$2, $3, $1"] {
        // Each individual has the file that is named after one of the other sex.
        shell.run(&format!(
            r#"(echo sample sex fastq_1; awk '{{ file = $1; sub(/^./, $1 ~ /^m/ ? "f" : "m", file); print $0, file ".fq" }}' p.tsv) |
               awk -v OFS=, '{{ print {columns} }}' >sheet.csv"#
        ));
        let (depths, messages) = shell.run("marker-table depth t.tsv -q -p sheet.csv");
        assert_eq!((String::from_utf8(depths).unwrap(), &*messages), (expected.clone(), ""));
    }
}

#[test]
fn names_on_one_side_only_are_reported_and_not_counted() {
    let shell = with_everything();
    shell.run(r"sed 3d p.tsv > fewer.tsv; (cat fewer.tsv; printf 'm%s\tM\n' {50..80}) > more.tsv");
    for command in TESTS.iter().chain(&["gram-pca", "marker-table depth"]) {
        let (result, messages) = shell.run(&format!("{command} t.tsv -q -p more.tsv"));
        assert!(result == shell.run(&format!("{command} t.tsv -p fewer.tsv")).0, "{command}");
        for warning in [
            "in more.tsv but not in the table, and ignored: m50, m51",
            "in no group of more.tsv: m2\n",
        ] {
            assert!(messages.contains(warning), "{command}: {messages}");
        }
    }
    let sizes =
        shell.columns("assoc-triage t.tsv -p more.tsv | sed -n 1,3p", "Group1_Total:Group2_Total");
    assert_eq!(sizes, "11:12");
}

#[test]
fn unusable_groups_are_refused_with_their_names() {
    let shell = with_everything();
    for (edit, flags, status, message) in [
        ("s/F$/M/", "", 1, "has one group, M,"),
        ("1s/M/U/", "", 2, "has the groups U, M, F; choose two with -G"),
        ("1s/M/m/", "-G M,F", 1, "the groups M and m, which differ only in case"),
        ("1s/M/m/", "", 1, "the groups m and M, which differ only in case"),
        ("", "-G M,X", 2, "-G names X, but the table's individuals are in the groups M, F"),
        ("", "-G M,M", 2, "names one group twice"),
        ("", "-G M", 2, "two groups"),
    ] {
        for test in TESTS {
            let script = format!("{test} t.tsv -o out -p <(sed '{edit}' p.tsv) {flags}");
            shell.assert_fails(&script, status, message);
        }
    }
    let (_, messages) = shell.run("gram-pca t.tsv -p <(sed 1s/M/m/ p.tsv)");
    assert!(messages.contains("m and M, which differ only in case"), "{messages}");
}

#[test]
fn the_first_group_is_the_popmaps_first_whatever_it_is_called() {
    let shell = with_carriers([12, 12], &[[12, 0]]);
    shell.run("tac p.tsv > turned.tsv; sed 's/M$/worker/; s/F$/queen/' p.tsv > castes.tsv");
    for (flags, bias) in
        [("p.tsv", "1"), ("castes.tsv", "1"), ("turned.tsv", "-1"), ("turned.tsv -G m,f", "1")]
    {
        for test in ["assoc-triage", "marker-map align g.fmi"] {
            assert_eq!(
                shell.columns(&format!("{test} t.tsv -p {flags}"), "Bias"),
                bias,
                "{test} {flags}"
            );
        }
        let cells =
            shell.columns(&format!("marker-table distrib t.tsv -p {flags}"), "Markers:Bias");
        assert!(cells.split(' ').any(|cell| cell == format!("1:{bias}")), "{flags}");
    }
}

#[test]
fn a_bad_table_is_an_error_with_its_line_and_column() {
    let shell = Shell::with_study(20, 40_000, 1.0);
    shell.run("printf '>g\\nACGT\\n' | marker-map index -o g.fmi");
    for (edit, message) in [
        ("39000s/\\t[0-9]*$/\\tNA/", "line 39000, column 42 (f19): \"NA\" is not a depth"),
        ("5s/\\t[0-9]*$/\\t0.5/", "line 5, column 42 (f19): \"0.5\" is not a depth"),
        ("5s/\\t[0-9]*$/\\t4294967296/", "line 5, column 42 (f19): \"4294967296\" is not"),
        ("5s/\\t[0-9]*\\t/\\t\\t/", "line 5, column 3 (m0): \"\" is not a depth"),
        (
            "20000s/\\t[0-9]*$//",
            "line 20000, column 42: the row has 39 depths, but the table has 40",
        ),
        ("7s/$/\\t1/", "line 7, column 43: the row has 41 depths"),
        ("7s/\\t.*//", "line 7, column 3: the row has 0 depths"),
        ("$s/^[0-9]*\\t[ACGT]*/Total\\t/", "line 40010, column 2: the row has no sequence"),
        ("2s/m3/m1/", "line 2: column 6 repeats the name \"m1\" of column 4"),
    ] {
        assert_refused(&shell, OF_TABLES, &format!("sed '{edit}' t.tsv"), message);
    }
    shell.assert_fails(
        "(head -n 2 t.tsv; head -c 600000 /dev/zero) | gram-pca",
        1,
        "line 3: a line is limited",
    );
}

#[test]
fn when_nothing_passes_a_filter_prints_its_header_and_a_summary_says_why_it_cannot() {
    let shell = with_carriers([3, 3], &[[3, 0], [1, 1]]);
    for flags in ["t.tsv -d 10", "<(head -n 1 t.tsv)"] {
        for test in [
            "assoc-signif",
            "assoc-signif --correction permutation",
            "assoc-triage",
            "marker-table subset",
            "marker-map align g.fmi",
        ] {
            assert!(
                rows(&shell.text(&format!("{test} -p p.tsv {flags}"))).is_empty(),
                "{test} {flags}"
            );
        }
        assert_eq!(shell.columns(&format!("marker-table freq {flags}"), "Count"), "0 0 0 0 0 0");
        assert!(
            !shell
                .columns(&format!("marker-table distrib -p p.tsv {flags}"), "Signif")
                .contains("True")
        );
        assert_eq!(shell.columns(&format!("marker-table merge {flags}"), "id"), "");
        shell.assert_fails(&format!("gram-pca {flags}"), 1, "no marker reaches the minimum depth");
    }
    shell.assert_fails("marker-table depth t.tsv", 1, "no marker is in 4 of the 6 individuals");
    assert_eq!(shell.columns("assoc-signif t.tsv -p p.tsv", "id"), "");
    assert_eq!(
        shell.columns("sed 2d t.tsv | assoc-triage -p p.tsv --all-classes", "id:Candidate_Class"),
        "1:exploratory"
    );
}

#[test]
fn the_first_component_is_not_the_mean_depth() {
    let shell = Shell::new();
    shell.write(
        "t.tsv",
        "id\tsequence\ta\tb\tc\td\n0\tA\t90\t90\t90\t90\n1\tC\t2\t2\t2\t2\n2\tG\t6\t6\t0\t0\n",
    );
    let scores = |flags| shell.columns(&format!("gram-pca t.tsv --classic {flags}"), "reads:PC1");
    assert_eq!(scores(""), "98:3.000000 98:3.000000 92:-3.000000 92:-3.000000");
    assert_eq!(scores("--values presence"), "98:0.500000 98:0.500000 92:-0.500000 92:-0.500000");
    assert!(!scores("--center individuals").contains('-'));
}

#[test]
fn depths_pass_16_bits() {
    let shell = Shell::new();
    shell.write("a.fa", ">r\nACGT\n".repeat(70_000));
    shell.write("b.fa", ">r\nACGT\n".repeat(65_536));
    shell.run("marker-table build . -o t.tsv; printf 'a M\\nb F\\n' > p.tsv");
    for (command, columns, expected) in [
        ("marker-table merge t.tsv t.tsv --pool", "a:b", "140000:131072"),
        ("marker-table depth t.tsv", "Max_depth", "70000 65536"),
        ("marker-table freq t.tsv -d 65537", "Count", "1 0"),
        ("marker-table subset t.tsv -p p.tsv -d 65536 -n 1", "a:b", "70000:65536"),
        ("gram-pca t.tsv --classic -o /dev/null --gram -", "a", "4900000000 4587520000"),
    ] {
        assert_eq!(shell.columns(command, columns), expected, "{command}");
    }
}

#[test]
fn no_base_is_changed_and_no_allele_is_merged_or_dropped() {
    let mut shell = Shell::new();
    let locus = shell.bases(59);
    let reads = ["A", "a", "C", "N", "n", "n"].map(|last| fasta("r", &format!("{locus}{last}")));
    shell.write("x.fa", reads.concat());
    let expected = format!("{locus}A:2 {locus}C:1 {locus}N:3");
    assert_eq!(shell.columns("marker-table build x.fa --classic", "sequence:x"), expected);
    let merged =
        r"marker-table build x.fa --classic | sed '3,$s/.*/\L&/' | marker-table merge - --classic";
    assert_eq!(shell.columns(merged, "sequence:x"), expected);
}

#[test]
fn files_of_one_name_are_summed_in_a_stated_order_under_a_true_count() {
    let shell = Shell::new();
    shell.write("z.fa", ">r\nTTTT\n>r\nTTTT\n>r\nGGGG\n");
    shell.write("lane1/a.fa", ">r\nCCCC\n");
    shell.write("lane2/a.fa", ">r\nCCCC\n");
    shell.write("failed.fa", "");
    for files in ["z.fa lane1 failed.fa lane2", "."] {
        let table =
            shell.text(&format!("marker-table build {files} -d 2 --pool")).replace('\t', " ");
        assert_eq!(
            table,
            "#Number of markers : 2 \nid sequence a failed z\n0 CCCC 2 0 0\n1 TTTT 0 0 2\n"
        );
    }
}

#[test]
fn merge_sums_individuals_of_one_name() {
    let shell = Shell::new();
    shell.write("1.tsv", "id\tsequence\tz\ta\n0\tACGN\t1\t70000\n");
    shell.write("2.tsv", "id\tsequence\tb\ta\n0\tacgn\t2\t3\n1\tACGA\t4\t0\n");
    assert_eq!(
        shell.text("marker-table merge 1.tsv 2.tsv --pool --classic | tail -n +2"),
        "id\tsequence\tz\ta\tb\n0\tACGA\t0\t0\t4\n1\tACGN\t1\t70003\t2\n"
    );
    shell.assert_fails(
        "marker-table merge 1.tsv <(sed s/70000/4294967295/ 1.tsv) --pool -o out",
        1,
        "a depth of a would exceed",
    );
}

#[test]
fn a_table_needs_no_count_and_one_cut_between_rows_is_warned_of() {
    let shell = with_everything();
    assert_read_alike(
        &shell,
        OF_TABLES,
        "t.tsv",
        &["sed 1d $f", "echo '#one'; echo '#two'; cat $f"],
    );
    for command in OF_TABLES {
        let (_, messages) =
            shell.run(&format!("head -n 99 t.tsv | {}", command.replace("{}", "-")));
        assert!(
            messages.contains("stdin announces 108 markers but has 97"),
            "{command}: {messages}"
        );
    }
}

#[test]
fn every_tool_reads_the_significant_markers_and_takes_no_statistic_for_an_individual() {
    let shell = with_everything();
    shell.run("assoc-signif t.tsv -p p.tsv -o kept.tsv");
    let of_filtered = OF_TABLES
        .iter()
        .filter(|command| !command.contains("triage") && !command.contains("merge"));
    assert_read_alike(
        &shell,
        &Vec::from_iter(of_filtered),
        "kept.tsv",
        &["assoc-signif t.tsv -p p.tsv --bayes"],
    );
    let places =
        "assoc-signif t.tsv -p p.tsv -a | marker-map align g.fmi | grep -v ^@ | cut -f 4 | xargs";
    assert_eq!(shell.text(places), "1 31 61 91 121 151 181 211\n");
}

#[test]
fn the_map_has_the_uncorrected_threshold_and_exact_starts_on_either_strand() {
    let shell = with_carriers([12, 12], &[[12, 0], [5, 5], [9, 9]]);
    shell.run("(echo '>g'; sed 1d g.fa | tr -d '\\n' | rev | tr ACGT TGCA) | marker-map index -o back.fmi");
    for (index, starts) in [("g.fmi", "0 40 80"), ("back.fmi", "80 40 0")] {
        let map = format!("marker-map align {index} t.tsv -p p.tsv");
        assert_eq!(shell.columns(&map, "Position"), starts);
        let first_line = shell.text(&format!("{map} | sed -n 1p"));
        assert!(
            first_line.contains(";signif_threshold:0.05;") && first_line.contains(";n_markers:3")
        );
    }
}

#[test]
fn rows_of_a_third_group_count_in_every_false_discovery_rate() {
    // Ten rows are left to `m0`, which is in neither group. With them, the second marker fails.
    let shell = with_carriers([11, 10], &[&[[11, 0], [7, 0]][..], &[[1, 0]; 10]].concat());
    let flags = "t.tsv -p <(sed 1s/M/U/ p.tsv) -G M,F --correction fdr --classic";
    assert_eq!(shell.columns(&format!("assoc-signif {flags}"), "id"), "0");
    assert_eq!(
        shell.columns(&format!("marker-map align g.fmi -Q 0.3 {flags}"), "Signif"),
        "True False"
    );
    let occupied = format!("marker-table distrib {flags} | awk '$3 != \"0\"'");
    assert_eq!(shell.columns(&occupied, "M:F:Signif"), "6:0:False 10:0:True");
}

#[test]
fn the_first_line_records_every_setting_and_all_of_them_combine() {
    let shell = with_everything();
    let model = [
        "--prior-probability 0.2",
        "--group1-linked-weight 0.3",
        "--linked-probability 0.8",
        "--null-prevalence 0.4",
        "--posterior-linked-family beta --posterior-linked-alpha 9",
        "--posterior-linked-family beta --posterior-linked-beta 9",
        "--posterior-null-alpha 2",
        "--posterior-null-beta 2",
        "--bf-group1-alpha 2",
        "--bf-group1-beta 2",
        "--bf-group2-alpha 2",
        "--bf-group2-beta 2",
        "--bf-null-alpha 2",
        "--bf-null-beta 2",
        "-d 2",
        "-S 0.01",
        "-G F,M",
        "",
    ];
    for test in ["assoc-triage", "assoc-signif --bayes", "marker-table distrib --bayes"] {
        let first_line = |flags| shell.text(&format!("{test} t.tsv -p p.tsv {flags} | sed -n 1p"));
        assert_eq!(
            std::collections::HashSet::from(model.map(first_line)).len(),
            model.len(),
            "{test}"
        );
    }
    for test in ["chisq", "fisher", "gtest"] {
        for correction in ["bonferroni", "fdr", "none", "permutation --permutations 99"] {
            let script = format!(
                "assoc-signif t.tsv -p p.tsv -a --bayes --test {test} --correction {correction}"
            );
            assert!(shell.text(&script).starts_with(">0_M:"), "{script}");
        }
    }
}
