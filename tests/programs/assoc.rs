use crate::shell::Shell;

const PLANTED: &str = "0 1 2 3 4 5 6 7";

#[test]
fn every_test_and_correction_finds_the_planted_markers() {
    let shell = Shell::with_study(20, 2000, 1.0);
    for flags in [
        "",
        "--test chisq",
        "--classic",
        "--test gtest -S 0.001",
        "--correction fdr -S 0.01",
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
    let first_line = "#source:assoc-signif;min_depth:3;groups:M,F;guards:on;signif_threshold:0.05;correction:tarone;test:fisher;n_tests:";
    assert!(table.starts_with(first_line.as_bytes()));
    assert!(
        summary.contains("8 M-biased and 0 F-biased; system XY") && !summary.contains("warning"),
        "{summary}"
    );
}

#[test]
fn a_group_with_a_control_character_in_its_name_is_one_group() {
    let shell = Shell::with_study(12, 300, 1.0);
    let rows = |popmap| format!("assoc-signif t.tsv -p {popmap} | tail -n +2");
    shell.assert_same(&rows("<(sed 's/M$/M\\x01a/' p.tsv)"), &rows("p.tsv"));
}

#[test]
fn unusable_settings_are_refused() {
    let shell = Shell::with_study(12, 30, 1.0);
    for (flags, status, message) in [
        ("--classic --strata p.tsv", 2, "--strata needs --correction permutation"),
        ("--correction permutation --strata p.tsv", 1, "nothing to compare"),
        ("--correction permutation --strata <(tail -n +2 p.tsv)", 1, "gives no stratum for m0"),
        ("--correction permutation --permutations 19", 2, "cannot give a p below 0.05"),
        ("--bayes --prior-probability 1", 2, "strictly between 0 and 1"),
        ("--bayes --null-prevalence 0.4 --posterior-null-alpha 2", 2, "both fixed and Beta"),
    ] {
        shell.assert_fails(&format!("assoc-signif t.tsv -o out -p p.tsv {flags}"), status, message);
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
        summary.contains("warning: more like the other group than their own: m4 (at 8 of 8 markers), f7 (at 8 of 8 markers)\n"),
        "{summary}"
    );
    let columns = "individual:group:resembles:suspect";
    assert_eq!(
        shell.columns("grep -E '^(indiv|m9|f0)|true' i.tsv", columns),
        "m4:F:M:true m9:NA:M:false f0:F:F:false f7:M:F:true"
    );
    assert_eq!(shell.columns("grep -E '^(indiv|f[07])' i.tsv", "markers:agreement"), "8:1 8:0");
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
