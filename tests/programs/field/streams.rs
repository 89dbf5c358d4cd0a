//! How bytes arrive, and how sequences are written.

use std::io::Write;

use super::{ALL, OF_GENOMES, OF_READS, assert_read_alike, assert_refused, with_everything};
use crate::shell::{Shell, fasta};

const PAIR: &str = "query:reference";

/// Writes the halves of `file`, cut inside a line, as `1.bgz`, `1.zst`, `2.bgz` and `2.zst`.
fn compress_halves(shell: &Shell, file: &str) {
    let text = shell.read(file);
    for (number, half) in (1..).zip(text.chunks(text.len() / 2 + 1)) {
        let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
        writer.write_all(half).unwrap();
        shell.write(&format!("{number}.bgz"), writer.finish().unwrap());
        shell.write(&format!("{number}.zst"), zstd::encode_all(half, 3).unwrap());
    }
}

#[test]
fn joined_compressed_streams_are_read_to_the_end_or_refused_by_name() {
    let shell = with_everything();
    for (commands, clean) in ALL {
        compress_halves(&shell, clean);
        let members = "head -c 999 $f | gzip; gzip < /dev/null; tail -c +1000 $f | gzip";
        assert_read_alike(&shell, commands, clean, &[members, "cat ?.bgz", "cat ?.zst"]);
        assert_refused(&shell, commands, "printf 'BZh91AY&SY'", "bzip2 is not read");
        assert_refused(&shell, commands, r"printf '\xfd7zXZ\0'", "xz is not read");
    }
}

#[test]
fn truncated_input_is_an_error_that_names_the_file() {
    let shell = with_everything();
    for (commands, clean) in ALL {
        compress_halves(&shell, clean);
        for cut in ["5", "500", "-3"] {
            assert_refused(
                &shell,
                commands,
                &format!("gzip < {clean} | head -c {cut}"),
                "cut short",
            );
        }
        if commands != OF_READS {
            assert_refused(&shell, commands, "cat ?.bgz | head -c -28", "end marker is missing");
        }
        assert_refused(&shell, commands, "cat ?.zst | head -c -9", "cut short");
    }
    for cut in ["head -n 5", "head -n 6", "head -n 7", "head -c -9"] {
        assert_refused(&shell, OF_READS, &format!("{cut} r.fq"), "cut short");
    }
}

#[test]
fn fastq_may_lack_the_bgzf_end_marker_as_bcl2fastq_leaves_it_unless_we_wrote_it() {
    let mut shell = with_everything();
    compress_halves(&shell, "r.fq");
    assert_read_alike(&shell, OF_READS, "r.fq", &["head -c -28 1.bgz; head -c -28 2.bgz"]);
    for cut in ["head -c -28 1.bgz", "cat ?.bgz | head -c -40"] {
        assert_refused(&shell, OF_READS, cut, "cut short");
    }
    shell.run("kmer-blacklist filter -b g.kbl r.fq -o own.fq.gz");
    assert_refused(&shell, OF_READS, "head -c -28 own.fq.gz", "end marker is missing");

    // These records fill two blocks exactly, as where bgzip was stopped.
    let record = format!("@name_long1\n{}\n+\n{}\n", shell.bases(120), "I".repeat(120));
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    for _block in 0..2 {
        writer.write_all(record.repeat(0xff00 / record.len()).as_bytes()).unwrap();
        writer.flush().unwrap();
    }
    shell.write("two.bgz", writer.finish().unwrap());
    assert_refused(&shell, OF_READS, "head -c -28 two.bgz", "end marker is missing");
}

#[test]
fn empty_reads_are_no_records_but_an_empty_table_genome_or_list_is_an_error() {
    let shell = with_everything();
    for nothing in ["true", "gzip < /dev/null"] {
        shell.run(&format!("{nothing} > none.fq"));
        assert_eq!(shell.columns("sketch none.fq --format info", "name:records"), "none:0");
        assert_eq!(shell.columns("ddl-search g.ddl none.fq", PAIR), "");
        assert_eq!(shell.text("kmer-blacklist filter -b g.kbl none.fq -2 /dev/null"), "");
        assert_eq!(
            shell.text("marker-table build none.fq"),
            "#Number of markers : 0 \nid\tsequence\tnone\n"
        );
        assert_eq!(shell.text("marker-map align g.fmi none.fq | cut -c 1 | uniq"), "@\n");
        assert_refused(&shell, super::OF_TABLES, nothing, "it is empty");
        assert_refused(
            &shell,
            &["kmer-blacklist build {}", "kmer-blacklist show {}"],
            nothing,
            "holds no",
        );
        assert_refused(&shell, &["marker-map index {}"], nothing, "no sequence");
    }
}

#[test]
fn input_without_kmers_gives_an_empty_sketch_and_a_warning() {
    let shell = Shell::new();
    shell.run("touch none.fq; gzip < none.fq > zero.fq.gz; printf '>s\\nACGT\\n>n\\n%050d\\n' | tr 0 N > short.fa");
    let script = "sketch none.fq zero.fq.gz short.fa --format info --quiet";
    assert_eq!(shell.columns(script, "name:gc:cardinality"), "none:NA:0 zero:NA:0 short:0.5000:0");
    assert_eq!(
        shell.run(script).1,
        "sketch: warning: no usable k-mers in none, zero, short; an empty sketch matches nothing\n"
    );
}

#[test]
fn empty_sketches_match_nothing_and_give_no_nan() {
    let shell = Shell::with_genomes();
    shell.run("touch none.fq");
    assert_eq!(shell.columns("ddl-search a.fa none.fq", PAIR), "");
    assert_eq!(shell.columns("ddl-search a.fa --name filtered", PAIR), "");
    assert_eq!(shell.columns("sketch none.fq --per record | ddl-search --all-pairs", PAIR), "");
    assert_eq!(shell.columns("sketch none.fq --per record | ddl-search - a.fa", PAIR), "");
    let table = shell.text("sketch none.fq none.fq | ddl-search --all-pairs --unfiltered");
    let row = "none none 0.0000 0.0000 100.0000 0.000000 0.000000 0.000000 1.00e0 0 0 0 2048 0 0 NA NA NA 0.0000";
    assert_eq!(table.lines().nth(1).unwrap(), row.replace(' ', "\t"));
}

#[test]
fn reads_without_kmers_are_kept_unmapped_and_make_no_list() {
    let shell = with_everything();
    shell.write("short.fa", fasta("short", "ACGT") + &fasta("unknown", &"N".repeat(50)));
    shell.assert_same("kmer-blacklist filter -b g.kbl short.fa", "cat short.fa");
    assert_eq!(shell.text("marker-map align g.fmi short.fa | grep -v ^@ | cut -f 2"), "4\n4\n");
    shell.assert_fails("kmer-blacklist build short.fa", 1, "short.fa: the list holds no 31-mers");
    shell.assert_fails("kmer-blacklist common --min-groups 1 short.fa", 1, "nothing to list");
    for mode in ["", "--screen"] {
        let (table, messages) =
            shell.run(&format!("ddl-search g.ddl short.fa --unfiltered {mode}"));
        assert!(!String::from_utf8(table).unwrap().to_lowercase().contains("nan"));
        assert!(messages.contains("no usable k-mers in short"), "{messages}");
    }
}

#[test]
fn line_ends_marks_and_blank_lines_change_no_sequence() {
    let shell = with_everything();
    let saved =
        [r"sed 's/$/\r/' $f", r"printf '\xef\xbb\xbf\r\n'; sed 's/$/ /; 0~4G' $f", "head -c -1 $f"];
    assert_read_alike(&shell, OF_READS, "r.fq", &saved);
    assert_read_alike(&shell, OF_GENOMES, "g.fa", &saved);
}

#[test]
fn case_is_folded_and_other_letters_break_kmers_as_the_help_says() {
    let shell = with_everything();
    assert_read_alike(&shell, OF_READS, "r.fq", &["sed '2~4y/ACGT/acgt/' $f"]);
    assert_read_alike(&shell, OF_GENOMES, "g.fa", &["sed '/>/!y/ACGT/acgu/' $f"]);
    shell.run("sed '/>/!s/CAT/CNT/g' g.fa > n.fa");
    assert_read_alike(
        &shell,
        OF_GENOMES,
        "n.fa",
        &["sed '/>/!s/N/R/g' $f", "sed '/>/!s/N/y/g' $f"],
    );
    let kmers = shell.text(
        "printf '>x\\nAAAARCCCnAC\\n' | kmer-blacklist build -k 3 | kmer-blacklist show | grep -v '>' | tr TG AC | sort",
    );
    assert_eq!(kmers, "AAA\nCCC\n");
    for tool in ["sketch", "ddl-search", "kmer-blacklist"] {
        assert!(shell.text(&format!("{tool} --help")).contains("Case is folded"), "{tool}");
    }
}

#[test]
fn wrapped_fastq_is_parsed_even_if_its_qualities_look_like_headers() {
    let shell = with_everything();
    shell.run("sed -E '0~4s/I(I{39})I(I{39})I/@\\1+\\2@/' r.fq > odd.fq");
    assert_read_alike(
        &shell,
        OF_READS,
        "odd.fq",
        &["fold -w 40 $f", r"sed -E '0~4s/.{40}/&\n/g' $f"],
    );
    assert_refused(&shell, OF_READS, "sed '8s/I//' r.fq", "100 bases but 99 qualities");
}

#[test]
fn tabs_in_headers_and_file_names_shift_no_column_and_reads_keep_them() {
    let shell = with_everything();
    let tagged = r"sed '1~4s/$/\tRG:Z:a b\tMM:Z:C+m/' $f";
    assert_read_alike(&shell, OF_READS, "r.fq", &[tagged]);
    shell.assert_same("kmer-blacklist filter -b g.kbl input", "tail -n 160 input");
    assert_eq!(shell.columns("head -n 4 input | sketch --per record --format info", "name"), "r0");
    shell.run(r"cp g.fa $'a\tb\nc.fa'");
    for (command, column) in [
        ("sketch a*.fa --format info", "name"),
        ("ddl-search g.ddl a*.fa", "query"),
        ("ddl-search a*.fa r.fq", "reference"),
        ("ddl-search --all-pairs a*.fa --format clusters", "name"),
        ("marker-table build a*.fa | marker-table depth", "Sample"),
    ] {
        assert_eq!(shell.columns(command, column), r"a\tb\nc", "{command}");
    }
}

#[test]
fn pipes_serve_wherever_files_do() {
    let shell = with_everything();
    shell.run("echo g.fa > list.txt; echo g x > labels.tsv; cp r.fq copy.fq; mkfifo pipe");
    let others = [
        ("ddl-search {} g.fa", "g.ddl"),
        ("ddl-search g.ddl g.fa --labels {}", "labels.tsv"),
        ("sketch -l {}", "list.txt"),
        ("kmer-blacklist filter -b {} r.fq", "g.kbl"),
        ("kmer-blacklist filter -b g.kbl copy.fq -2 {}", "r.fq"),
        ("marker-map align {} r.fq", "g.fmi"),
        ("assoc-signif t.tsv -p {}", "p.tsv"),
    ];
    let usual =
        ALL.iter().flat_map(|(commands, file)| commands.iter().map(|command| (*command, *file)));
    for (command, file) in usual.chain(others) {
        let with = |input: &str| command.replace("{}", input);
        for piped in [
            with(&format!("<(gzip < {file})")),
            format!("gzip < {file} | {}", with("-")),
            format!("cat {file} > pipe & {}", with("pipe")),
        ] {
            shell.assert_same(&piped, &with(file));
        }
    }
}
