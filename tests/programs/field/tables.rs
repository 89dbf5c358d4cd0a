//! Tables and lists as other programs write them, and marker tables that have lost rows.

use super::{OF_TABLES, TESTS, assert_read_alike, assert_refused, with_everything};
use crate::shell::{Shell, fasta, fastq};

const OF_LISTS: [&str; 4] = [
    "sketch -l {}",
    "marker-table build -l {}",
    "kmer-blacklist build -l {}",
    "kmer-blacklist common --min-groups 1 --buckets 64 -l {}",
];

/// Has the mates `a_1.fq`, `a_2.fq`, `b_1.fq` and `b_2.fq`; and `list.tsv`, which calls all four
/// `s1`, and `c.fa` `s2`.
fn with_reads() -> Shell {
    let mut shell = Shell::new();
    for (run, mate) in [("a", 1), ("a", 2), ("b", 1), ("b", 2)] {
        let reads = fastq(run, &format!("/{mate}"), &shell.bases(1000));
        shell.write(&format!("{run}_{mate}.fq"), reads);
    }
    let genome = fasta("c", &shell.bases(100));
    shell.write("c.fa", genome);
    shell.write("list.tsv", "s1\ta_1.fq\ta_2.fq\tb_1.fq\tb_2.fq\ns2\tc.fa\n");
    shell
}

fn of_popmaps() -> Vec<String> {
    let commands = TESTS.iter().chain(&["gram-pca", "marker-table depth"]);
    commands.map(|command| format!("{command} t.tsv -p {{}}")).collect()
}

#[test]
fn a_line_of_a_list_may_mix_separators() {
    let shell = with_reads();
    let lists = [
        "echo 's1: a_1.fq; a_2.fq; b_1.fq; b_2.fq'; echo 's2: c.fa'",
        "echo 's1: a_1.fq, a_2.fq; b_1.fq, b_2.fq'; echo 's2 : c.fa'",
        "echo 's1 : a_1.fq ; a_2.fq ; b_1.fq ; b_2.fq'; echo s2:c.fa",
        "echo 's1 a_1.fq,a_2.fq b_1.fq,b_2.fq'; echo 's2, c.fa'",
        "echo 's1;a_1.fq,a_2.fq'; echo 's1,b_1.fq b_2.fq'; echo s2 c.fa",
        r"printf 's1\ta_1.fq,a_2.fq\ns1 b_1.fq\tb_2.fq\ns2:\tc.fa\n'",
    ];
    assert_read_alike(&shell, &OF_LISTS, "list.tsv", &lists);
    for (script, cause) in [
        ("echo 's1: typo.fq; a_2.fq'", "cannot open typo.fq"),
        (r"printf 's1\ta_1.fq,typo.fq\n'", "cannot open typo.fq"),
        ("echo a_1.fq a_2.fq,b_1.fq", "a_1.fq is a file, where a name was expected"),
    ] {
        assert_refused(&shell, &OF_LISTS, script, cause);
    }
    let names = "printf 'my fish, 2\\tc.fa\\nmy eel a_1.fq,a_2.fq\\n' | sketch -l - --format info";
    assert_eq!(shell.columns(names, "name:records"), "my fish, 2:1 my eel:20");
}

#[test]
fn a_sample_sheet_is_a_list() {
    let shell = with_reads();
    shell.run("mkdir M fasta; cp c.fa host.fa");
    let rows = "s1,,a_1.fq,a_2.fq,M\ns1,NA,b_1.fq,b_2.fq,M\ns2,c.fa,,,\n";
    shell.write("sheet.csv", format!("sample,fasta,fastq_1,fastq_2,group\n{rows}"));
    let sheets = [
        "cat sheet.csv",
        r"echo 'Run of 2026'; sed '1s/.*/\U&/; 1s/_/ /g; s/,/\t/g; s/$/\r/' sheet.csv",
        "sed '1s/^/Conc. ng,host,/; 2,$s/^/1.5,host.fa,/' sheet.csv",
        r#"sed '1s/$/,note/; 2s/$/,"two\nlines"/' sheet.csv"#,
        // R's write.csv and write.table.
        r#"awk '{ print (NR > 1 ? NR - 1 : "\"\"") "," $0 }' sheet.csv"#,
        r#"sed 's/,,/,NA,/g; s/,,/,NA,/; s/,$/,NA/; s/,/ /g' sheet.csv | awk '{ print (NR > 1 ? NR - 1 : ""), $0 }'"#,
        "sed '1s/.*/Sample_ID,assembly,R1,R2,sex/' sheet.csv | sed 1s/assembly/path/",
    ];
    assert_read_alike(&shell, &OF_LISTS, "list.tsv", &sheets);
    assert_refused(&shell, &OF_LISTS, "cat sheet.csv; echo s3,,,,F", "s3 has no file");
    assert_refused(&shell, &OF_LISTS, "sed s/b_2/typo/ sheet.csv", "cannot open typo.fq");

    let bases = |script: &str| shell.columns(&format!("{script} --format info"), "name:bases");
    shell.run("cp c.fa fasta; printf 'sample,fasta\\nx,fasta/c.fa\\n' > genomes.csv");
    assert_eq!(bases("sketch -l genomes.csv"), "x:100");
    // Paths start from the sheet's folder, or else from the working folder.
    assert_eq!(bases("cd M; sketch -l ../sheet.csv"), "s1:4000 s2:100");
    assert_eq!(bases("cp sheet.csv M; sketch -l M/sheet.csv"), "s1:4000 s2:100");
    shell.assert_fails(
        "cp a_1.fq M; sketch -l M/sheet.csv",
        1,
        "both in the working folder and in M",
    );

    let depth = "marker-table build -l sheet.csv | marker-table depth -f 0 -p sheet.csv";
    assert_eq!(shell.columns(depth, "Sample:Group"), "s1:M s2:");
}

#[test]
fn genomes_are_matched_by_accession_and_by_path() {
    let shell = Shell::with_genomes();
    shell.run(
        "mkdir -p refs bins/s{1,2}; cp a.fa refs/GCF_000000001.1_ASM1v1_genomic.fna
         cp near.fa refs/GCA_000000002.3_genomic.fna; cp a.fa bins/s1/bin.1.fa; cp near.fa bins/s2/bin.1.fa",
    );
    for (folder, first, second) in [
        ("refs", "RS_GCF_000000001.1", "GB_GCA_000000002.3"),
        ("refs", "GCF_000000001", "/db/GCA_000000002.3_ASM2v3_genomic.fna.gz"),
        ("bins", "bins/s1/bin.1.fa", "/data/bins/s2/bin.1.fa.gz"),
        ("bins", "s1/bin.1.fa", "bins/s2/bin.1"),
    ] {
        shell.write("values.tsv", format!("{first}\t1\n{second}\t2\n"));
        let clusters = format!(
            "ddl-search --all-pairs {folder} --format clusters --labels values.tsv --quality values.tsv"
        );
        assert_eq!(shell.columns(&clusters, "label"), "2 2", "{first}");
        let common = format!("kmer-blacklist common {folder} --buckets 64 --min-groups 2");
        shell.assert_same(&format!("{common} --groups values.tsv"), &common);
    }
    let commands = [
        "ddl-search --all-pairs bins --labels {}",
        "ddl-search --all-pairs bins --format clusters --quality {}",
        "kmer-blacklist common bins --min-groups 2 --groups {}",
    ];
    assert_refused(&shell, &commands, "echo bin.1 7", "bin.1 could be any of s1/bin.1, s2/bin.1");
    for cause in ["for s1/bin.1, s2/bin.1", "start with: s3/bin.1.fa"] {
        assert_refused(&shell, &commands, "echo s3/bin.1.fa 7", cause);
    }
}

#[test]
fn individuals_are_matched_by_their_files_and_by_longer_names() {
    let shell = with_everything();
    let popmaps = [
        r"sed 's|^\w*|run/&_S1_L001_R1_001.fastq.gz|' $f",
        r"sed 's/^\w*/&_S1_L001_001/' $f",
        r"sed -E 's/(\w*)(.*)/\1_R1.fq\2\n\1_R2.fq\2/' $f",
    ];
    assert_read_alike(&shell, &of_popmaps(), "p.tsv", &popmaps);
    shell.run(r"sed -E '2s/\t([mf][0-9]+)/\t\1_S7_L001_001/g' t.tsv > long.tsv");
    shell.assert_same("assoc-triage long.tsv -p p.tsv", "assoc-triage t.tsv -p p.tsv");
    let lanes = "sed 2s/m1_S7_L001/m0_S7_L002/ long.tsv | assoc-signif -p p.tsv";
    shell.assert_fails(lanes, 1, "m0 could be any of m0_S7_L001_001, m0_S7_L002_001");
}

#[test]
fn qualities_are_found_under_the_titles_of_other_programs() {
    let shell = Shell::with_genomes();
    let rule = "-".repeat(60);
    for table in [
        &format!(
            "[2026-01-01 10:00:00] INFO: CheckM v1.2.2\n{rule}\n  Bin Id   Marker lineage   # genomes   \
             Completeness   Contamination   Strain heterogeneity\n{rule}\n  a     k__Bacteria (UID203)   \
             5449   99.00   9.00   0.00\n  near   root (UID1)   5656   80.00   0.00   0.00\n{rule}\n"
        ),
        "Genome\tContamination\na\t12\nnear\t0\n",
        "genome,size,Completeness (%)\na,9,80%\nnear,1,99%\n",
        "accession\tcheckm_completeness\tcheckm_contamination\tcheckm2_completeness\tcheckm2_contamination\n\
         a\t99\t0\t99\t9\nnear\t80\t9\t80\t0\n",
        "Name\tCompleteness_Model_Used\tCompleteness_Specific\tContamination\tCompleteness_General\n\
         a\tNeural Network\t99\t0\t70\nnear\tGradient Boost\t70\t0\t99\n",
        "bins\tpercent_completion\tpercent_redundancy\na\t99\t9\nnear\t80\t0\n",
    ] {
        shell.write("quality.txt", table);
        // Whichever the sizes would prefer, the table decides.
        for (edit, best) in [("", "near near"), (r"s/\ba\b/@/; s/near/a/; s/@/near/", "a a")] {
            let clusters = format!(
                "ddl-search --all-pairs a.fa near.fa --format clusters --quality <(sed '{edit}' quality.txt)"
            );
            assert_eq!(shell.columns(&clusters, "representative"), best, "{table}");
        }
    }
}

#[test]
fn na_is_an_empty_cell_unless_it_is_asked_for() {
    let shell = with_everything();
    shell.run("sed 3s/M$// p.tsv > gap.tsv");
    let gaps = ["sed 3s/$/NA/ $f", "sed '3s|$|#N/A|' $f", "sed 3s/$/nan/ $f"];
    assert_read_alike(&shell, &of_popmaps(), "gap.tsv", &gaps);
    let tests = Vec::from_iter(TESTS.iter().map(|test| format!("{test} t.tsv -p {{}}")));
    assert_refused(&shell, &tests, "sed s/F$/NA/ p.tsv", "has one group, M,");
    let asked = "assoc-triage t.tsv -p <(sed s/F$/NA/ p.tsv) -G M,NA | sed -n 1,3p";
    assert_eq!(shell.columns(asked, "Group2:Group2_Total"), "NA:12");

    let strata = ["assoc-signif t.tsv -p p.tsv --correction permutation --strata {}"];
    assert_refused(&shell, &strata, "sed 's/.$/lake/; 3s/lake/NA/' p.tsv", "no stratum for m2");
    let common = ["kmer-blacklist common g.fa r.fq --min-groups 1 --groups {}"];
    assert_refused(&shell, &common, "echo g x; echo r NA", "gives no group for r");
}

#[test]
fn individuals_of_other_groups_are_counted_and_their_groups_named() {
    let shell = with_everything();
    shell.run("sed '1,2s/M$/Male/; $s/F$/?/' p.tsv > typed.tsv");
    for test in TESTS {
        let (_, messages) = shell.run(&format!("{test} t.tsv -q -p typed.tsv -G M,F"));
        let warning = "-G leaves out 3 individuals of typed.tsv: Male (2), ? (1)\n";
        assert!(messages.contains(warning), "{test}: {messages}");
    }
}

#[test]
fn the_header_names_the_column_of_numbered_individuals() {
    let shell = with_everything();
    // The rows are numbered one way, and the individuals the other.
    shell.run(
        r#"sed -i "2s/\tm0.*/\t$(seq -s '\t' 24 -1 1)/" t.tsv
           awk '{ print 25 - NR "\t" $2 }' p.tsv > numbers.tsv"#,
    );
    let popmaps = [
        r#"echo '"","sample","sex"'; awk '{ printf "\"%d\",%d,\"%s\"\n", NR, $1, $2 }' $f"#,
        r#"echo '"fish" "sex"'; awk '{ print NR, $1, $2 }' $f"#,
        r#"echo 'ID;tank;sex'; awk -v OFS=';' '{ print $1, NR, $2 }' $f"#,
    ];
    assert_read_alike(&shell, &of_popmaps(), "numbers.tsv", &popmaps);
}

#[test]
fn a_quoted_cell_may_hold_line_breaks() {
    let shell = with_everything();
    shell.write("labels.tsv", "g\t\"Genus species\r\nstrain 7\"\r\n");
    for queries in ["g.fa", "r.fq"] {
        let search = format!("ddl-search g.fa {queries} --labels labels.tsv");
        assert_eq!(shell.columns(&search, "label"), r"Genus species\nstrain 7");
    }
    let notes = [r#"echo name,note,sex; sed 's/\t/,"caught in\nMay, 2026",/' $f"#];
    assert_read_alike(&shell, &of_popmaps(), "p.tsv", &notes);
}

#[test]
fn the_two_forms_of_an_accent_are_equal() {
    let shell = with_everything();
    let decompose = |lines: &str| format!("sed '{lines}s/é/e\u{301}/g' $f");
    shell.run("sed -i '2s/\tm/\tmé/g' t.tsv; sed 's/^m/mé/; s/F$/fé/' p.tsv > accents.tsv");
    assert_read_alike(&shell, &of_popmaps(), "accents.tsv", &[&decompose("2~2")]);
    shell.run("assoc-signif t.tsv -p accents.tsv -G M,fe\u{301}");

    shell.run("cp g.fa é.fa; printf 'g\tIsoétes\né\tIsoétes\n' > groups.tsv");
    shell.write("list.tsv", "é\tg.fa\né\tr.fq\n");
    assert_read_alike(&shell, &OF_LISTS, "list.tsv", &[&decompose("2")]);
    let common = format!(
        "f=groups.tsv; kmer-blacklist common g.fa é.fa --min-groups 2 --groups <({})",
        decompose("2")
    );
    shell.assert_fails(&common, 1, "of the 1 group of 2 genomes");
}

/// Ways to write the depths of a table whose row 5 has `100000` in its last cell.
const REALS: [&str; 3] = [
    "sed s/100000$/1e+05/ $f",
    r"sed -E '3,$s/\t([0-9]+)/\t\1.0/g' $f",
    r#"awk -v OFS=, 'NR > 2 { for (i = 3; i <= NF; i++) $i = sprintf("%.8E", $i) } { $1 = $1 } NR > 1' $f"#,
];

fn with_a_deep_row() -> Shell {
    let shell = with_everything();
    shell.run(r"sed -i '5s/\t[0-9]*$/\t100000/' t.tsv");
    shell
}

#[test]
fn whole_numbers_may_be_written_as_reals() {
    let shell = with_a_deep_row();
    assert_read_alike(&shell, OF_TABLES, "t.tsv", &REALS);
    for cell in ["1.5", "1e-01", "1e+10", "-0.0", "1e", "."] {
        let script = format!(r"sed 's/100000$/1e5/; 9s/\t[0-9]*$/\t{cell}/' t.tsv");
        let cause = format!("line 9, column 26 (f11): \"{cell}\" is not a depth");
        assert_refused(&shell, OF_TABLES, &script, &cause);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_reads_whole_numbers_that_are_written_as_reals() {
    let commands = ["assoc-signif {} -p p.tsv -C", "marker-table depth {}", "gram-pca {}"];
    let commands = commands.map(|command| format!("{command} --backend cuda"));
    assert_read_alike(&with_a_deep_row(), &commands, "t.tsv", &REALS);
}

#[test]
fn a_table_of_ours_that_lacks_rows_is_refused_until_its_count_is_deleted() {
    let shell = with_everything();
    shell.run(
        "marker-table merge t.tsv -o ours.tsv; assoc-signif t.tsv -p p.tsv --bayes -o kept.tsv",
    );
    let cause = "announces 108 markers but has 107, so it was cut short. If you removed rows on \
                 purpose, delete its first line";
    for script in ["sed '$d' ours.tsv", r"sed '$d; s/\t/,/g; s/$/,,\r/' ours.tsv | gzip"] {
        assert_refused(&shell, OF_TABLES, script, cause);
    }
    assert_refused(&shell, OF_TABLES, "head -n 2 ours.tsv", "announces 108 markers but has 0, so");
    assert_read_alike(&shell, OF_TABLES, "ours.tsv", &["sed 1d $f"]);

    let of_filtered =
        OF_TABLES.iter().filter(|line| !line.contains("triage") && !line.contains("merge"));
    let of_filtered = Vec::from_iter(of_filtered);
    assert_refused(&shell, &of_filtered, "sed '$d' kept.tsv", "delete `;n_rows:8` from its first");
    let subset = "marker-table subset t.tsv -p p.tsv -m 9 -N 0";
    assert_refused(&shell, &of_filtered, &format!("{subset} | sed 3d"), "8 markers but has 7, so");
    let edited = "sed '1s/;n_rows:8//; $d' kept.tsv | assoc-signif -p p.tsv -a";
    shell.assert_same(edited, "assoc-signif t.tsv -p p.tsv -a | head -n -2");
}
