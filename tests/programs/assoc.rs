use crate::shell::{Shell, rows};

const PLANTED: &str = "0 1 2 3 4 5 6 7";

#[test]
fn every_test_and_correction_finds_the_planted_markers() {
    let shell = Shell::with_study(20, 2000, 1.0);
    for flags in [
        "",
        "--test fisher",
        "--test gtest -S 0.001",
        "--correction fdr",
        "--correction permutation",
        "-C -S 1e-6",
    ] {
        assert_eq!(
            shell.columns(&format!("assoc-signif t.tsv -p p.tsv -d 3 {flags}"), "id"),
            PLANTED,
            "{flags}"
        );
    }
    assert_eq!(shell.columns("assoc-triage -t t.tsv -p p.tsv -d 3", "id"), PLANTED);
    let (table, summary) = shell.run("assoc-signif t.tsv -p p.tsv -d 3");
    let first_line = "#source:assoc-signif;min_depth:3;groups:M,F;signif_threshold:0.05;correction:bonferroni;test:chisq;n_markers:";
    assert!(table.starts_with(first_line.as_bytes()));
    assert!(
        summary.contains("8 M-biased and 0 F-biased; median reads ")
            && !summary.contains("warning"),
        "{summary}"
    );
}

#[test]
fn tables_read_alike_however_they_were_saved() {
    let shell = Shell::with_study(12, 300, 1.0);
    for saved in [
        "gzip < t.tsv",
        "printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' t.tsv",
        "tail -n +2 t.tsv | head -c -1",
        "echo '# a note'; echo; sed '2s/id\\tsequence/ID\\t\"Sequence\"/; 9s/^/\\n\\t\\t\\n#more\\n/; s/$/\\t/' t.tsv",
    ] {
        shell.assert_same(
            &format!("({saved}) | assoc-signif -p p.tsv -C"),
            "assoc-signif t.tsv -p p.tsv -C",
        );
    }
    assert!(
        shell
            .run("head -n 99 t.tsv | assoc-signif -p p.tsv")
            .1
            .contains("announces 308 markers but has 97")
    );
}

#[test]
fn a_bad_table_is_an_error_with_its_line_and_column() {
    let shell = Shell::with_study(20, 40_000, 1.0);
    for (edit, message) in [
        ("39000s/\\t[0-9]*$/\\tNA/", "line 39000, column 42 (f19): \"NA\" is not a depth"),
        ("5s/\\t[0-9]*$/\\t0.0/", "line 5, column 42 (f19): \"0.0\" is not a depth"),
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
        ("s/\\t/,/g", "line 2: expected `id`, `sequence` and the individuals, with tabs"),
        ("d", "it is empty"),
    ] {
        shell.run(&format!("sed '{edit}' t.tsv > bad.tsv"));
        for command in [
            "assoc-signif -p p.tsv bad.tsv",
            "gram-pca < bad.tsv",
            "marker-table depth bad.tsv",
            "marker-table merge bad.tsv",
        ] {
            shell.assert_fails(&format!("{command} -o out"), 1, message);
        }
    }
    shell.assert_fails(
        "gzip -1 < t.tsv | head -c 99999 | assoc-triage -p p.tsv -o out",
        1,
        "the gzip data is cut short",
    );
    shell.assert_fails(
        "(head -n 2 t.tsv; head -c 600000 /dev/zero) | gram-pca",
        1,
        "line 3: a line is limited",
    );
    shell.assert_fails("assoc-signif t.tsv -p p.tsv > /dev/full", 1, "No space left");
}

#[test]
fn a_group_with_a_control_character_in_its_name_is_one_group() {
    let shell = Shell::with_study(12, 300, 1.0);
    let rows = |popmap| format!("assoc-signif t.tsv -p {popmap} | tail -n +2");
    shell.assert_same(&rows("<(sed 's/M$/M\\x01a/' p.tsv)"), &rows("p.tsv"));
}

#[test]
fn popmaps_read_alike_however_they_were_saved() {
    let shell = Shell::with_study(12, 300, 1.0);
    for saved in [
        "printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' p.tsv",
        "echo 'My fish, 2026'; echo; echo sample,sex; tr '\\t' , < p.tsv; echo ,",
        "sed 's/\\(.*\\)\\t\\(.*\\)/\"\\1\";\"\\2\";;/' p.tsv",
        "sed 's/\\t/   /; s/^/ /' p.tsv | tr mf MF | tr '\\n' '\\r'",
        "iconv -t UTF-16 p.tsv",
        // Names that the table lacks must not count as individuals without the marker.
        "cat p.tsv; for n in {50..80}; do printf 'm%s\\tM\\n' $n; done",
    ] {
        shell.assert_same(
            &format!("assoc-signif t.tsv -C -a -p <({saved})"),
            "assoc-signif t.tsv -p p.tsv -C -a",
        );
    }
    let warnings = shell.run("sed 's/^m3/x3/' p.tsv > q.tsv; assoc-signif t.tsv -p q.tsv -q").1;
    assert!(
        warnings.contains("in q.tsv but not in the table, and ignored: x3")
            && warnings.contains("in no group of q.tsv: m3")
    );
}

#[test]
fn unusable_groups_are_refused_with_their_names() {
    let shell = Shell::with_study(12, 30, 1.0);
    for (edit, flags, status, message) in [
        ("$p", "", 1, "line 25: f11 is on line 24 already"),
        ("s/^/x/", "", 1, "Its lines start with: xm0, xm1"),
        ("s/F$/M/", "", 1, "has one group, M,"),
        ("1s/M/U/", "", 2, "has the groups U, M, F; choose two with -G"),
        ("1s/M/m/", "-G M,F", 1, "the groups M and m, which differ only in case"),
        ("1s/M/m/", "", 1, "the groups m and M, which differ only in case"),
        ("s/$/\\tlake/", "", 1, "line 1: m0 has 2 values"),
        ("", "-G M,X", 2, "-G names X, but the table's individuals are in the groups M, F"),
        ("", "-G M,M", 2, "names one group twice"),
        ("", "-G M", 2, "two groups"),
        ("", "--strata p.tsv", 2, "--strata needs --correction permutation"),
        ("", "--correction permutation --strata p.tsv", 1, "nothing to permute"),
        ("", "--correction permutation --strata <(tail -n +2 p.tsv)", 1, "gives no stratum for m0"),
        ("", "--correction permutation --permutations 19", 2, "cannot give a p below 0.05"),
        ("", "--bayes --prior-probability 1", 2, "strictly between 0 and 1"),
        ("", "--bayes --null-prevalence 0.4 --posterior-null-alpha 2", 2, "both fixed and Beta"),
    ] {
        shell.assert_fails(
            &format!("assoc-signif t.tsv -o out -p <(sed '{edit}' p.tsv) {flags}"),
            status,
            message,
        );
    }
}

#[test]
fn a_filtered_table_keeps_the_whole_tables_p_values_and_refuses_what_it_cannot_know() {
    let shell = Shell::with_study(20, 2000, 1.0);
    shell.run("assoc-signif t.tsv -p p.tsv -d 3 --bayes -o kept.tsv");
    shell.assert_same("assoc-signif kept.tsv -p p.tsv -a", "assoc-signif t.tsv -p p.tsv -d 3 -a");
    shell.assert_same("assoc-signif kept.tsv -p p.tsv --bayes", "cat kept.tsv");
    shell.assert_same(
        "marker-table subset t.tsv -p p.tsv -d 3 -m 10 | assoc-signif -p p.tsv",
        "assoc-signif t.tsv -p p.tsv -d 3",
    );
    for (command, message) in [
        ("assoc-signif -p p.tsv -d 4", "was filtered at -d 3, so -d 4 needs the whole table"),
        (
            "assoc-signif -p p.tsv --correction fdr",
            "the false discovery rate needs the whole table",
        ),
        ("assoc-signif -p p.tsv --correction permutation", "permutation needs the whole table"),
        ("assoc-triage -p p.tsv", "triage needs the whole table"),
        ("marker-table merge", "merging needs the whole table"),
    ] {
        shell.assert_fails(&format!("{command} kept.tsv -o out"), 1, message);
    }
}

#[test]
fn two_swapped_animals_are_named() {
    let shell = Shell::with_study(30, 2000, 1.0);
    let (_, summary) = shell.run("sed 's/^m4\\tM/m4\\tF/; s/^f7\\tF/f7\\tM/; /^m9/d' p.tsv | assoc-signif t.tsv -p - -d 3 --individuals i.tsv");
    assert!(
        summary.contains("warning: more like the other group than their own: m4, f7\n"),
        "{summary}"
    );
    let columns = "individual:group:resembles:suspect";
    assert_eq!(
        shell.columns("grep -E '^(indiv|m9|f0)|true$' i.tsv", columns),
        "m4:F:M:true m9:NA:M:false f0:F:F:false f7:M:F:true"
    );
    assert_eq!(shell.columns("grep -E '^(indiv|f[07])' i.tsv", "markers:agreement"), "8:1 8:0");
}

#[test]
fn unequal_depth_is_blamed_only_for_the_calls_that_it_could_make() {
    let shell = Shell::with_study(40, 3000, 0.5);
    for tool in ["assoc-signif", "assoc-triage"] {
        let (table, summary) = shell.run(&format!("{tool} t.tsv -p p.tsv -d 6 --metrics m.json"));
        let false_calls = rows(&String::from_utf8(table).unwrap()).len() - 8;
        assert!(
            false_calls > 20
                && summary.contains("of the reads of M, which alone could explain")
                && summary.contains("--downsample")
        );
        assert_eq!(shell.json("m.json")["calls_that_depth_could_explain"], false_calls);
    }
    // At 30 reads, half the depth does not hide a marker.
    assert!(!shell.run("assoc-signif t.tsv -p p.tsv -d 1 -S 1e-6").1.contains("warning"));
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
        "assoc-triage t.tsv -p p.tsv -d 65536 --rank",
        "id:P:Bayes_Factor:Posterior_SexLinked",
    );
    // From mpmath, at 30 digits.
    assert_eq!(ranked, "best:3.89135e-653:2.3869e+898:1 good:2.8696e-652:1.59021e+895:1");
}

#[test]
fn when_nothing_passes_there_is_only_a_header() {
    let shell = Shell::with_study(3, 50, 1.0);
    assert_eq!(shell.columns("assoc-signif t.tsv -p p.tsv", "id"), "");
    assert_eq!(
        shell.columns("head -n 2 t.tsv | assoc-signif -p p.tsv --correction permutation", "id"),
        ""
    );
    assert_eq!(shell.columns("assoc-triage t.tsv -p p.tsv", "id"), "");
    assert_eq!(
        shell.columns("assoc-triage t.tsv -p p.tsv --all-classes", "id:Candidate_Class"),
        "0:exploratory"
    );
}

#[test]
fn held_rows_spill_to_a_temporary_file() {
    let shell = Shell::with_study(20, 1000, 1.0);
    let long = "(sed -n 2p t.tsv; for n in {1..300}; do tail -n +3 t.tsv; done)";
    assert_eq!(
        shell.text(&format!("{long} | marker-table subset -p p.tsv | tail -n +3 | cksum")),
        shell.text(&format!("{long} | tail -n +2 | grep -vP '^\\d+\\t\\w+(\\t0)+$' | cksum"))
    );
    shell.assert_fails(
        &format!("set +o pipefail; {long} | TMPDIR=/absent marker-table subset -p p.tsv -o out"),
        1,
        "cannot write a temporary file in /absent",
    );
}
