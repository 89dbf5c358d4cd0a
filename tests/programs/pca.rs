use crate::shell::{Shell, rows};

#[test]
fn a_small_table_gives_the_components_worked_out_by_hand() {
    let shell = Shell::new();
    // Less their means, the markers are (2, -1, -1) and (0, 1, -1). The third is in nobody at -d 2.
    shell.write("t.tsv", "id\tsequence\ta\tb\tc\n0\tA\t4\t1\t1\n1\tC\t1\t2\t0\n2\tG\t0\t1\t1\n");
    shell.write("p.tsv", "a\tM\nb\tF\n");
    let scores = shell.columns(
        "gram-pca t.tsv -d 2 -p p.tsv --classic --eigenvalues e.tsv --gram g.tsv",
        "individual:group:reads:PC1:PC2:PC3",
    );
    assert_eq!(
        scores,
        "a:M:5:2.000000:0.000000:0.000000 b:F:4:-1.000000:1.000000:0.000000 c:NA:2:-1.000000:-1.000000:0.000000"
    );
    let eigenvalues = shell.columns(
        "cat e.tsv",
        "component:eigenvalue:variance_fraction:cumulative:r2_with_log_reads",
    );
    assert_eq!(
        eigenvalues,
        "PC1:6.000000:0.750000:0.750000:0.473893 PC2:2.000000:0.250000:1.000000:0.526107 PC3:0.000000:0.000000:1.000000:NA"
    );
    assert_eq!(shell.columns("cat g.tsv", "a:b:c"), "17:6:4 6:5:1 4:1:1");
    assert_eq!(
        shell.columns("gram-pca t.tsv -d 2 --values presence --gram - -o scores.tsv", "a:b:c"),
        "1:0:0 0:1:0 0:0:0"
    );
}

#[test]
fn a_wide_table_separates_its_groups_alike_on_any_threads() {
    let shell = Shell::with_study(350, 400, 1.0);
    let table = shell.text("gram-pca t.tsv -p <(sed 's/F$/<F>/' p.tsv) -T 1 --plot pca.svg");
    let is_positive = |sex| {
        Vec::from_iter(
            rows(&table)
                .iter()
                .filter(|row| row["group"] == sex)
                .map(|row| !row["PC1"].starts_with('-')),
        )
    };
    let (males, females) = (is_positive("M"), is_positive("<F>"));
    assert!(
        males.iter().all(|&sign| sign == males[0]) && females.iter().all(|&sign| sign != males[0])
    );
    shell.assert_same("gram-pca t.tsv -T 1", "gram-pca t.tsv -T 5");
    let svg = String::from_utf8(shell.read("pca.svg")).unwrap();
    assert!(
        svg.matches("<circle").count() == 702
            && svg.contains("&lt;F&gt;")
            && svg.contains("% of variance")
    );
}

#[test]
fn unequal_libraries_are_pointed_out_unless_the_table_was_filtered() {
    let shell = Shell::with_study(12, 300, 0.2);
    let warns = |script| shell.run(script).1.contains("PC1 follows the number of reads");
    assert!(
        warns("gram-pca t.tsv --classic")
            && !warns("gram-pca t.tsv")
            && !warns("assoc-signif t.tsv -p p.tsv | gram-pca")
    );
}

#[test]
fn tables_without_components_say_why() {
    let shell = Shell::new();
    shell.write("t.tsv", "id\tsequence\ta\tb\n0\tA\t4\t4\n");
    shell.assert_fails(
        "gram-pca t.tsv -d 5 -o out --plot p.svg",
        1,
        "t.tsv: no marker reaches the minimum depth",
    );
    shell.assert_fails("gram-pca t.tsv -o out", 1, "nothing varies");
    shell.assert_fails(
        "(printf 'id\\tsequence'; printf '\\t%s' {0..10000}) | gram-pca",
        1,
        "a PCA is limited to 10000",
    );
}
