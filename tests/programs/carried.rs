//! The sequence that sketches carry: storing it, leaving it out, and reading it only when it is needed.

use crate::shell::{Shell, fasta, fastq};

fn carried(shell: &Shell, script: &str) -> String {
    shell.columns(&format!("{script} | sketch --format info"), "name:carried_bases")
}

#[test]
fn assemblies_carry_their_bases_and_reads_do_not() {
    let mut shell = Shell::with_genomes();
    let genome = shell.bases(5000);
    shell.write("gapped.fa", fasta("x", &format!("NN{genome}NNRN{genome}")));
    shell.write("reads.fq", fastq("r", "", &genome));
    shell.write(
        "deep.fa",
        String::from_iter(
            (0..4900).step_by(10).map(|start| fasta("r", &genome[start..start + 100])),
        ),
    );
    assert_eq!(
        carried(&shell, "sketch a.fa gapped.fa deep.fa reads.fq"),
        "a:30000 gapped:10000 deep:NA reads:NA"
    );
    shell.run("{ echo '>long'; head -n 60 deep.fa | grep -v '>'; cat deep.fa; } > mixed.fa");
    assert!(shell.run("sketch mixed.fa --min-count 1").1.contains("no sequence is kept of mixed"));
    assert_eq!(carried(&shell, "sketch a.fa gapped.fa --per all"), "all:40000");
    assert_eq!(carried(&shell, "sketch a.fa --format a48"), "a:NA");
    shell.assert_same("sketch a.fa b.fa | sketch --bare", "sketch a.fa b.fa --bare");
    let [bare, whole] =
        ["--bare", ""].map(|flag| shell.run(&format!("sketch a.fa {flag}")).0.len());
    assert!(bare < 4250 && whole - bare < 30_000 / 4 + 4150);
}

#[test]
fn a_search_is_the_same_from_sequences_files_pipes_and_compressed_files() {
    let shell = Shell::with_genomes();
    shell.run("sketch a.fa -o a.ddl; sketch b.fa near.fa -o rest.ddl; cat a.ddl rest.ddl > all.ddl; gzip -k all.ddl");
    for input in
        ["all.ddl", "a.ddl rest.ddl", "all.ddl.gz", "< all.ddl", "<(cat a.ddl) b.fa near.fa"]
    {
        shell.assert_same(
            &format!("ddl-search --all-pairs {input}"),
            "ddl-search --all-pairs a.fa b.fa near.fa",
        );
    }
    shell.assert_same(
        "ddl-search --all-pairs all.ddl --no-align",
        "sketch all.ddl --bare | ddl-search --all-pairs",
    );
}

#[test]
fn bare_sketches_mix_with_the_others() {
    let shell = Shell::with_genomes();
    shell.run("sketch a.fa --name whole -o w.ddl; sketch a.fa --name bare --bare -o b.ddl; cat b.ddl w.ddl > all.ddl");
    assert_eq!(
        shell.columns("ddl-search all.ddl a.fa", "reference:ani:differences"),
        "whole:100.0000:0 bare:100.0000:NA"
    );
    assert_eq!(
        shell.columns("ddl-search all.ddl b.ddl", "reference:differences"),
        "bare:NA whole:NA"
    );
    assert_eq!(shell.columns("ddl-search all.ddl near.fa --min-ani 99", "reference"), "");
}

#[test]
fn damaged_sequence_is_an_error_to_whatever_reads_it() {
    let shell = Shell::with_genomes();
    let mut bytes = shell.run("sketch a.fa b.fa").0;
    bytes[12_000] ^= 4;
    shell.write("bad.ddl", &bytes);
    shell.assert_fails(
        "ddl-search bad.ddl near.fa -o out",
        1,
        "bad.ddl: a sketch's sequence is corrupt",
    );
    shell.assert_fails(
        "echo a | sketch bad.ddl --only - -o out",
        1,
        "bad.ddl: a sketch's sequence is corrupt",
    );
    for script in
        ["sketch bad.ddl --bare", "sketch bad.ddl --format info", "cat bad.ddl | ddl-search - b.fa"]
    {
        shell.assert_fails(&format!("{script} -o out"), 1, "a checksum is wrong");
    }
    assert_eq!(
        shell.columns("ddl-search bad.ddl b.fa", "reference"),
        "b",
        "only candidates are read"
    );
    shell.write("cut.ddl", &bytes[..12_000]);
    shell.assert_fails("ddl-search cut.ddl b.fa -o out", 1, "cut short");
}

#[test]
fn memory_follows_the_references_and_not_their_bases() {
    let mut shell = Shell::new();
    let (large, small) = (shell.bases(8_000_000), shell.bases(1_000_000));
    shell.write("large.fa", fasta("large", &large));
    shell.write("small.fa", fasta("small", &small));
    // 600 MB of references.
    shell.run("sketch large.fa -o one.ddl; { for i in {1..300}; do cat one.ddl; done; sketch small.fa; } > all.ddl");
    let search = "small.fa -T 1 --backend cpu";
    assert_eq!(
        shell.columns(&format!("ulimit -d 100000; ddl-search all.ddl {search}"), "differences"),
        "0"
    );
    assert_eq!(
        shell.columns(
            &format!("ulimit -d 400000; cat all.ddl | ddl-search - {search}"),
            "differences"
        ),
        "0"
    );
    shell.assert_fails(
        &format!("TMPDIR=absent ddl-search - {search} -o out < all.ddl"),
        1,
        "cannot write a temporary file in absent (TMPDIR)",
    );
}

#[test]
fn only_keeps_the_sketches_of_a_list_or_a_table() {
    let shell = Shell::with_genomes();
    shell.run("sketch a.fa b.fa near.fa -o all.ddl");
    let kept = |names: &str, input: &str| {
        shell.columns(&format!("{names} | sketch {input} --only - | sketch --format info"), "name")
    };
    for input in ["all.ddl", "a.fa b.fa near.fa"] {
        assert_eq!(
            kept(r"printf '\xef\xbb\xbfname\r\nnear\r\n\r\ngenomes/a.fa.gz\r\n'", input),
            "a near"
        );
        assert_eq!(kept("ddl-search all.ddl b.fa", input), "b");
        assert_eq!(
            kept("ddl-search --all-pairs all.ddl --format clusters | tr '\\t' ,", input),
            "a b"
        );
        assert_eq!(kept("ddl-search a.fa b.fa", input), "");
    }
    shell.assert_same(
        "printf 'a\\nb' | sketch all.ddl --only - --per all",
        "sketch a.fa b.fa --per all",
    );
    assert!(
        shell
            .run("echo absent | sketch all.ddl --only -")
            .1
            .contains("no sketch has these names of stdin: absent")
    );
    shell.assert_fails(
        "echo a | sketch a.fa --only - --per all -o out",
        2,
        "takes stored sketches",
    );
    shell.assert_fails("true | sketch all.ddl --only - -o out", 1, "stdin is empty, where names");
    let status = "echo a | sketch all.ddl --only - -o all.ddl || echo $?";
    assert_eq!(shell.text(status), "2\n", "only a file that grows may be its own input");
}
