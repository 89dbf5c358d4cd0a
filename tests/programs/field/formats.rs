//! Files that are not what a tool reads, and outputs that are not what their names say.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use super::{ALL, OF_GENOMES, OF_READS, assert_read_alike, assert_refused, with_everything};
use crate::shell::fasta;

const FILTER: &str = "kmer-blacklist filter -b g.kbl";

#[test]
fn other_formats_are_refused_by_name() {
    let shell = with_everything();
    for (commands, clean) in ALL {
        for (script, cause) in [
            (r"printf '##gff-version 3\n##FASTA\n'; cat g.fa", "GFF"),
            ("echo 'LOCUS       X  4000 bp    DNA     linear   BCT'", "GenBank"),
            (r"printf 'CRAM\3\0'", "CRAM"),
            (&format!("tar -c {clean}"), "tar archive"),
            (&format!("tar -cz {clean}"), "tar archive"),
            (&format!("gzip < {clean} | gzip"), "compressed twice"),
        ] {
            assert_refused(&shell, commands, script, cause);
        }
    }
}

#[test]
fn protein_is_refused_and_ambiguous_bases_are_not() {
    let shell = with_everything();
    shell.write("p.faa", fasta("p", &"MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ".repeat(4)));
    for commands in [OF_READS, OF_GENOMES] {
        assert_refused(&shell, commands, "cat p.faa", "this is protein");
    }
    shell.run("sed '2,9s/./N/g' g.fa > n.fa");
    let ambiguous = ["sed '2,9s/NNNNNNNNNN/RYKMSWBDHV/g; 1s/$/ Flippie pipeline file/' $f"];
    assert_read_alike(&shell, OF_GENOMES, "n.fa", &ambiguous);
}

#[test]
fn an_output_is_compressed_as_its_name_says_or_refused() {
    let shell = with_everything();
    for command in [&format!("{FILTER} r.fq"), "sketch g.fa", "marker-table freq t.tsv"] {
        let plain = shell.run(command).0;
        shell.run(&format!("for end in bgz bgzf GZ zstd; do {command} -o x.$end; done"));
        assert_eq!(shell.run("cat x.bgz x.bgzf x.GZ | gzip -dc").0, plain.repeat(3));
        assert_eq!(zstd::decode_all(&shell.read("x.zstd")[..]).unwrap(), plain);
        for end in ["xz", "bz2", "zip"] {
            shell.assert_fails(&format!("{command} -o x.{end}"), 2, "which is not written");
        }
    }
}

#[test]
fn an_output_holds_the_format_that_its_name_says_or_is_refused() {
    let shell = with_everything();
    shell.assert_same(
        &format!("{FILTER} r.fq -o x.fa; cat x.fa"),
        r"tail -n 160 r.fq | sed -n '1~4s/@/>/p; 2~4p'",
    );
    shell.assert_fails(&format!("{FILTER} x.fa -o x.fq"), 1, "has no qualities");
    shell.assert_fails(
        &format!("{FILTER} r.fq -o x.bam"),
        2,
        "x.bam is named as BAM, but would hold FASTQ",
    );
    for (command, name) in [
        (&*format!("{FILTER} r.fq"), "x.cram"),
        ("marker-map align g.fmi r.fq", "x.fastq.gz"),
        ("marker-map align g.fmi r.fq --format sam", "x.bam"),
        ("marker-map align g.fmi t.tsv -p p.tsv", "x.sam"),
        ("kmer-blacklist build g.fa", "y.fa"),
        ("sketch g.fa", "x.kbl"),
        ("sketch g.fa --format info", "x.ddl"),
        ("assoc-signif t.tsv -p p.tsv", "y.fasta"),
        ("gram-pca t.tsv", "x.xlsx"),
    ] {
        shell.assert_fails(&format!("{command} -o {name}"), 2, &format!("{name} is named as"));
    }
    shell.assert_same(
        "assoc-signif t.tsv -p p.tsv -a -o y.fa; cat y.fa",
        "assoc-signif t.tsv -p p.tsv -a",
    );
}

#[test]
fn entries_of_a_list_that_are_shorter_than_k_are_counted() {
    let mut shell = with_everything();
    let entries = [60, 22, 24, 25].map(|length| fasta("entry", &shell.bases(length)));
    shell.write("list.fa", entries.concat());
    for command in [
        "kmer-blacklist filter -k 25 -b list.fa r.fq",
        "kmer-blacklist build -k 25 list.fa",
        "kmer-blacklist show -k 25 list.fa",
        "kmer-blacklist common --min-groups 1 -b list.fa g.fa",
        "sketch -b list.fa g.fa",
        "ddl-search -b list.fa g.fa g.fa",
    ] {
        let said = shell.run(&format!("{command} -o out")).1;
        assert_eq!(
            said.matches("warning: list.fa: 2 entries are shorter than k=25").count(),
            1,
            "{command}: {said}"
        );
    }
}

/// Each command has seen the file whole, and waits at a pipe while that is cut between two records.
#[test]
fn a_plain_file_that_is_cut_while_it_is_read_is_an_error() {
    let shell = with_everything();
    let reads = shell.read("r.fq");
    for command in
        [FILTER, "sketch", "kmer-blacklist build", "marker-table build", "marker-map align g.fmi"]
    {
        shell.write("big.fq", reads.repeat(2));
        shell.run("rm -f gate.fq; mkfifo gate.fq");
        let script = format!("{command} gate.fq big.fq -T 1 -o out");
        let child = shell.command(&script).stderr(Stdio::piped()).spawn().unwrap();
        let mut gate = File::create(shell.path("gate.fq")).unwrap();
        File::options()
            .write(true)
            .open(shell.path("big.fq"))
            .unwrap()
            .set_len(reads.len() as u64)
            .unwrap();
        gate.write_all(&reads).unwrap();
        drop(gate);
        let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(
            said.contains("big.fq") && said.contains("cut short while it was read"),
            "{command}: {said}"
        );
    }
}
