//! `marker-map`.

use seqsluice::simd::Simd;

use crate::mapped_pairs::with_pairs;
use crate::shell::{Shell, fasta, rows};

pub fn reverse_complement(letters: &str) -> String {
    let complement = |letter| "ACGT".find(letter).map_or('N', |code| b"TGCA"[code].into());
    letters.chars().rev().map(complement).collect()
}

/// Has `g.fa` and its `g.fmi`, with the contigs `one` and `two`, which are returned. Bases 1,000 to
/// 1,200 of `one` are also the last of `two`.
pub fn with_genome() -> (Shell, String, String) {
    let mut shell = Shell::new();
    let one = shell.bases(3000);
    let two = shell.bases(1500) + &one[1000..1200];
    shell.write("g.fa", fasta("one of two", &one) + &fasta("two", &two));
    shell.run("marker-map index g.fa -o g.fmi");
    (shell, one, two)
}

/// The same, and `r.fq` with `count` reads of all kinds.
pub fn with_reads(count: usize) -> Shell {
    let (mut shell, one, two) = with_genome();
    let (joined, mut fastq) = (one + &two, String::new());
    for number in 0..count {
        let start = number * 37 % (joined.len() - 130);
        let mut read =
            shell.mutate(&joined[start..start + 25 + number % 100], 0.01 * (number % 4) as f64);
        match number % 7 {
            0 => read.replace_range(18..21, ""),
            1 => read.insert_str(20, "GN"),
            2 => read += "AGATCGGAAGAGC",
            _ => {}
        }
        let read = if number % 2 == 0 { read } else { reverse_complement(&read) };
        let qualities = String::from_iter(('!'..='~').cycle().skip(number % 90).take(read.len()));
        fastq += &format!("@r{number}\n{read}\n+\n{qualities}\n");
    }
    shell.write("r.fq", fastq);
    shell
}

/// A table of 12 males and 12 females, whose markers from id 3 on tile `g.fa`. Marker 20 has a
/// second copy, and those up to 7 are the males'.
fn with_table() -> Shell {
    let shell = Shell::with_study(12, 300, 1.0);
    let table = String::from_utf8(shell.read("t.tsv")).unwrap();
    let markers = rows(&table);
    let genome = String::from_iter(markers[3..].iter().map(|row| format!("{}NN", row["sequence"])));
    shell.write("g.fa", fasta("<chr&1>", &genome) + &fasta("copy", markers[20]["sequence"]));
    shell.run("marker-map index g.fa -o g.fmi");
    shell
}

#[test]
fn sam_records_say_where_and_how_each_read_lies() {
    let (mut shell, one, two) = with_genome();
    // Where a gap lies is ambiguous if the bases at its two ends are equal.
    let gap = (250..).find(|&at| one[at - 1..at] != one[at + 2..at + 3]).unwrap();
    let foreign = |letters: &str| letters.replace(['C', 'G', 'T'], "a").replace('A', "c");
    let reads = [
        ("plain", one[100..160].to_lowercase().replace('t', "u")),
        ("reverse", reverse_complement(&format!("{}N{}", &two[..30], &two[31..70]))),
        ("deleted", format!("{}{}", &one[200..gap], &one[gap + 3..gap + 43])),
        ("overhang", format!("{}{}", &one[2940..], &two[..25])),
        ("adapter", format!("{}{}", foreign(&one[490..500]), &one[500..560])),
        ("foreign", shell.bases(60)),
        ("short", one[..29].into()),
        ("long", one[..1001].into()),
    ];
    shell.write("r.fa", String::from_iter(reads.iter().map(|(name, read)| fasta(name, read))));
    let (sam, messages) = shell.run(
        "marker-map align g.fmi r.fa --read-group 'fish 1' --metrics m.json | cut -f 1-6,13,14",
    );
    let (before, edits) = (gap - 200, |count| format!("NM:i:{count}\tAS:i"));
    let expected = [
        "@HD\tVN:1.6\tSO:unsorted".into(),
        "@SQ\tSN:one\tLN:3000".into(),
        "@SQ\tSN:two\tLN:1700".into(),
        "@RG\tID:fish 1\tSM:fish 1".into(),
        format!(
            "@PG\tID:marker-map\tPN:marker-map\tVN:{}\tDS:select:random;seed:1",
            env!("CARGO_PKG_VERSION")
        ),
        format!("plain\t0\tone\t101\t60\t60M\t{}:60", edits(0)),
        format!("reverse\t16\ttwo\t1\t60\t70M\t{}:68", edits(1)),
        format!("deleted\t0\tone\t201\t60\t{before}M3D40M\t{}:{}", edits(3), before + 31),
        format!("overhang\t0\tone\t2941\t60\t60M25S\t{}:55", edits(0)),
        format!("adapter\t0\tone\t501\t60\t10S60M\t{}:55", edits(0)),
        "foreign\t4\t*\t0\t0\t*".into(),
        "short\t4\t*\t0\t0\t*".into(),
        "long\t4\t*\t0\t0\t*".into(),
    ];
    assert_eq!(Vec::from_iter(str::from_utf8(&sam).unwrap().lines()), expected);
    assert!(
        messages.contains("1 read of under 30 bases")
            && messages.contains("1 read of over 1,000 bases"),
        "{messages}"
    );
    let metrics = shell.json("m.json");
    assert_eq!(
        ["records", "mapped", "too_short", "too_long"].map(|name| metrics[name].clone()),
        [8, 5, 1, 1]
    );
    let letters =
        shell.text("marker-map align g.fmi r.fa | grep -E '^(plain|reverse)' | cut -f 10,11");
    assert_eq!(letters, format!("{}\t*\n{}N{}\t*\n", &one[100..160], &two[..30], &two[31..70]));
}

#[test]
fn bam_holds_the_reads_as_they_were_sequenced() {
    let shell = with_reads(200);
    shell.run("marker-map align g.fmi r.fq -o r.bam");
    shell.assert_same("marker-map align g.fmi r.fq --format bam", "cat r.bam");
    shell.assert_same("marker-map align g.fmi r.bam", "marker-map align g.fmi r.fq");
}

#[test]
fn a_read_is_placed_by_its_bases_and_the_seed_alone() {
    let shell = with_reads(300);
    let places = |reads: &str, flags: &str| {
        format!("{reads} | marker-map align g.fmi {flags} | grep -v ^@ | cut -f 2-10 | sort")
    };
    let shuffled = "paste - - - - < r.fq | sort -k 2 | awk '{ print \">x\" NR; print $2 }' | gzip";
    shell.assert_same(&places(shuffled, ""), &places("cat r.fq", ""));
    assert_ne!(shell.text(&places("cat r.fq", "--seed 2")), shell.text(&places("cat r.fq", "")));
}

fn assert_same_as_one_portable_thread(settings: &[String]) {
    let (reads, pairs, table) = (with_reads(1500), with_pairs(300), with_table());
    for (shell, script) in [
        (
            &reads,
            "marker-map index g.fa $ON --sampling 4 | marker-map align - r.fq $ON --format bam",
        ),
        (&reads, "head -n 800 r.fq | marker-map align g.fmi $ON --select ordered"),
        (
            &pairs,
            "marker-map align g.fmi r_1.fq r_2.fq $ON; marker-map align g.fmi r.fq $ON --end-to-end",
        ),
        (&table, "marker-map align g.fmi t.tsv -p p.tsv -d 3 $ON --plot m.svg; cat m.svg"),
    ] {
        let expected = shell
            .run(&format!("export SEQSLUICE_SIMD=portable; ON='--backend cpu -T 1'; {script}"))
            .0;
        for setting in settings {
            assert!(
                shell.run(&format!("{setting}; {script}")).0 == expected,
                "{setting}; {script}"
            );
        }
    }
}

#[test]
fn threads_and_instruction_sets_change_nothing() {
    let setting =
        |simd: Simd| format!("export SEQSLUICE_SIMD={}; ON='--backend cpu -T 3'", simd.name());
    assert_same_as_one_portable_thread(&Vec::from_iter(Simd::available().into_iter().map(setting)));
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_changes_nothing() {
    assert_same_as_one_portable_thread(&["ON='--backend cuda'".into()]);
}

#[test]
fn a_genome_indexes_alike_however_it_was_saved() {
    let (shell, one, two) = with_genome();
    let saved =
        format!("\u{feff}>one\tx\r\n{}\r\n\r\n>empty\r\n>two\r\n{}", one.to_lowercase(), two);
    shell.write("saved.fa", saved);
    let (index, messages) = shell.run("gzip < saved.fa | marker-map index");
    assert!(index == shell.read("g.fmi"));
    assert!(messages.contains("left out, as they have no letters: empty"), "{messages}");
    shell.write("r.fa", fasta("r", &two[7..99]));
    shell.assert_same(
        "marker-map index g.fa --sampling 64 -o s.fmi.zst; marker-map align s.fmi.zst r.fa",
        "marker-map align g.fmi r.fa",
    );
}

#[test]
fn version_1_files_still_open() {
    let shell = Shell::new();
    shell.write("v1.fmi", include_bytes!("../stored/v1.fmi"));
    let forward = "TTGGTAAAACGCCTGCTGGAGCGCTGTCGGTCTTGTTGGATTCGGGATG";
    let reverse = "TGATTAGCACTTCCGGGGAGTTTTTCCGCTAGCCAGATGTGTGGTAGGTT";
    shell.write("r.fa", fasta("a", forward) + &fasta("b", reverse));
    let places = shell.text("marker-map align v1.fmi r.fa | grep -v ^@ | cut -f 1-4,6,12");
    assert_eq!(places, "a\t0\tfirst\t155\t9S40M\tNM:i:0\nb\t16\tsecond\t151\t50M\tNM:i:0\n");
}

#[test]
fn the_map_table_has_the_common_markers_with_one_place() {
    let shell = with_table();
    let (table, messages) =
        shell.run("marker-map align g.fmi t.tsv -p p.tsv -d 3 -Q 0 --plot m.svg");
    let placed = rows(str::from_utf8(&table).unwrap());
    let significant = shell.text("assoc-signif t.tsv -p p.tsv -d 3");
    let significant = Vec::from_iter(rows(&significant).into_iter().map(|row| row["id"]));
    for row in &placed {
        let id: usize = row["Marker_id"].parse().unwrap();
        assert!(id >= 3 && id != 20);
        assert_eq!(row["Signif"] == "True", significant.contains(&row["Marker_id"]));
        assert_eq!(
            [row["Contig"], row["Position"], row["Length"]],
            ["<chr&1>", &(32 * (id - 3)).to_string(), "9760"]
        );
    }
    assert!(
        placed.len() > 250
            && messages.contains(&format!("5 of {} significant markers placed", significant.len())),
        "{messages}"
    );
    assert!(shell.text("cat m.svg").contains("&lt;chr&amp;1&gt;"));
    let messages = shell.run("marker-map align g.fmi t.tsv -p p.tsv -d 3 -Q 0.9 --classic").1;
    assert!(messages.contains("; 0 of "), "{messages}");

    let ids = |script: &str| {
        shell.text(&format!("{script} | awk 'NR > 2 && $1 >= 3 && $1 != 20 {{ print $1 }}'"))
    };
    let common = ids(
        "marker-map align g.fmi -t t.tsv -p p.tsv -d 3 -Q 0.5 --min-quality 0 --classic | cut -f 4",
    );
    assert_eq!(common, ids("marker-table subset t.tsv -p p.tsv -d 3 -i 12"));
    assert!(rows(&shell.text("marker-map align g.fmi t.tsv -p p.tsv --min-quality 60")).is_empty());
}

#[test]
fn a_pipe_from_assoc_signif_has_the_p_values_of_the_whole_table() {
    let shell = with_table();
    let signif = "assoc-signif t.tsv -p p.tsv -d 3";
    let piped = format!("{signif} | marker-map align g.fmi -p p.tsv");
    shell.assert_same(&piped, "marker-map align g.fmi t.tsv -p p.tsv -d 3 | grep -v False");
    assert_eq!(rows(&shell.text(&piped)).len(), 5);
    let otherwise = format!("{piped} -G F,M --test gtest");
    let warning = "with groups F,M in place of M,F, correction bonferroni in place of tarone, test gtest in place of fisher\n";
    assert!(shell.run(&otherwise).1.contains(warning));
    assert!(!shell.run(&piped).1.contains("warning"));
    shell.assert_fails(
        &format!("{piped} --plot m.svg"),
        1,
        "a Manhattan plot needs the whole table",
    );
    shell.assert_fails(&format!("{piped} -d 4"), 1, "was filtered at -d 3");
    assert!(!shell.path("m.svg").exists());
}

#[test]
fn faults_are_named() {
    let shell = with_reads(3);
    shell.write("cut.fmi", &shell.read("g.fmi")[..5000]);
    shell.write("t.tsv", "id\tsequence\ta\tb\n0\tACGT\t1\t2\n");
    for (script, status, message) in [
        ("marker-map align cut.fmi r.fq", 1, "cut.fmi is cut short"),
        (
            "(head -c 5000 g.fmi; echo; tail -c +5002 g.fmi) | marker-map align - r.fq",
            1,
            "stdin is corrupt",
        ),
        ("marker-map align g.fa r.fq", 1, "g.fa is not an index of `marker-map index`"),
        ("marker-map align /dev/null r.fq", 1, "is empty"),
        ("marker-map align g.fmi t.tsv", 2, "t.tsv is a marker table, which needs -p"),
        ("marker-map align g.fmi < t.tsv", 2, "stdin is a marker table, which needs -p"),
        ("marker-map align g.fmi r.fq --plot m.svg", 2, "--popmap"),
        ("marker-map align g.fmi r.fq -C", 2, "--popmap"),
        ("marker-map align g.fmi t.tsv t.tsv -p p.tsv", 2, "-p takes one table"),
        ("marker-map align g.fmi r.fq --read-group $'a\\tb'", 2, "only printable ASCII"),
        ("marker-map align g.fmi r.fq --read-group '@RG\\tSM:a'", 2, "with one ID"),
        ("marker-map align g.fmi r.fq --alternatives 6", 2, "--alternatives"),
        ("marker-map align g.fmi t.tsv -p p.tsv --single", 2, "cannot be used with"),
        ("marker-map align g.fmi r.fq -2 r.fq", 2, "r.fq is given as its own mates"),
        ("marker-map align g.fmi r.fq --interleaved", 1, "has no mate"),
        ("head -n 6 r.fq | marker-map align g.fmi", 1, "stdin"),
        (
            "printf '>a@b\\nACGT\\n' | marker-map align g.fmi",
            1,
            "stdin: read a@b: SAM allows only names",
        ),
        (
            "sed 's/>two/>t(2)/' g.fa | marker-map index | marker-map align - r.fq",
            1,
            "SAM does not allow the name t(2)",
        ),
        ("cat g.fa g.fa | marker-map index", 1, "two sequences are called \"one\""),
        ("marker-map index r.fq", 1, "r.fq holds reads"),
        ("marker-map index /dev/null", 1, "it has no sequence"),
        ("marker-map index g.fa --memory 8K -o big.fmi", 1, "too large to index in the 8.00 KiB"),
        (
            "{ echo '>a'; yes AAAAAAAAAA | head -n 9000; } | marker-map index --memory 500K -o big.fmi",
            1,
            "up to 9 if one pair of bases is very common",
        ),
        ("marker-map index g.fa --sampling 3", 2, "a power of two"),
    ] {
        shell.assert_fails(script, status, message);
    }
    assert!(!shell.path("big.fmi").exists());
    assert_eq!(
        shell.text("marker-map align g.fmi /dev/null | cut -c 1-3 | uniq"),
        "@HD\n@SQ\n@PG\n"
    );
}
