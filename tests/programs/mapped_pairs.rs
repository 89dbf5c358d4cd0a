//! `marker-map align` on pairs, and on what SAM and BAM bring with them.

use noodles_sam::alignment::io::Write;

use crate::marker_map::{reverse_complement, with_genome, with_reads};
use crate::shell::{Shell, fasta};

const ALIGN: &str = "marker-map align g.fmi";

/// A genome, and `count` pairs with inserts of 300 to 399 bases: in `r_1.fq` and `r_2.fq`, and in `r.fq`.
pub fn with_pairs(count: usize) -> Shell {
    let (mut shell, one, _) = with_genome();
    let mut files = [const { String::new() }; 3];
    for number in 0..count {
        let insert = &one[number * 37 % 2600..][..300 + number % 100];
        let mut strands = [insert.into(), reverse_complement(insert)];
        strands.rotate_left(number % 2);
        for (mate, strand) in strands.iter().enumerate() {
            let read = shell.mutate(&strand[..80], 0.015 * (number % 3) as f64);
            let qualities = String::from_iter(('#'..='J').cycle().skip(number % 40).take(80));
            let record = format!("@M1:7:{number}/{}\n{read}\n+\n{qualities}\n", mate + 1);
            [mate, 2].into_iter().for_each(|file| files[file] += &record);
        }
    }
    ["r_1.fq", "r_2.fq", "r.fq"].iter().zip(files).for_each(|(name, text)| shell.write(name, text));
    shell
}

#[test]
fn mates_tell_of_each_other() {
    let (mut shell, one, two) = with_genome();
    let pairs = [
        ("proper", reverse_complement(&one[400..460]), one[100..170].into()),
        ("repeat", one[800..860].into(), reverse_complement(&one[1100..1160])),
        ("apart", one[100..160].into(), reverse_complement(&one[2100..2160])),
        ("contigs", one[100..160].into(), two[200..260].into()),
        ("half", shell.bases(60), reverse_complement(&two[200..260])),
        ("none", shell.bases(60), "ACGT".to_owned()),
    ];
    let records = |(name, first, second): &(&str, String, String)| {
        fasta(&format!("{name}/1"), first) + &fasta(&format!("{name}/2"), second)
    };
    shell.write("r.fa", String::from_iter(pairs.iter().map(records)));
    let fields = "grep -v ^@ | cut -f 1-9,15- | tr '\\t' ' '";
    let expected = "\
proper 83 one 401 60 60M = 101 -360 MC:Z:70M MQ:i:60
proper 163 one 101 60 70M = 401 360 MC:Z:60M MQ:i:60
repeat 99 one 801 60 60M = 1101 360 MC:Z:60M MQ:i:60
repeat 147 one 1101 60 60M = 801 -360 MC:Z:60M MQ:i:60 XA:Z:two,-1601,60M,0;
apart 97 one 101 60 60M = 2101 2060 MC:Z:60M MQ:i:60
apart 145 one 2101 60 60M = 101 -2060 MC:Z:60M MQ:i:60
contigs 65 one 101 60 60M two 201 0 MC:Z:60M MQ:i:60
contigs 129 two 201 60 60M one 101 0 MC:Z:60M MQ:i:60
half 101 two 201 0 * = 201 0
half 153 two 201 60 60M = 201 0
none 77 * 0 0 * * 0 0
none 141 * 0 0 * * 0 0
";
    assert_eq!(shell.text(&format!("{ALIGN} r.fa | {fields}")), expected);
    assert!(!shell.text(&format!("{ALIGN} r.fa --alternatives 0")).contains("XA:"));
    let messages = shell.run(&format!("{ALIGN} r.fa")).1;
    assert!(
        messages.contains("2 of 6 pairs proper, with assumed inserts of 1 to 1,000"),
        "{messages}"
    );
}

#[test]
fn pairs_come_out_alike_however_they_came_in() {
    let shell = with_pairs(3000);
    shell.run(&format!("{ALIGN} r.fq -o r.bam --metrics m.json; {ALIGN} r.fq > r.sam"));
    let metrics = shell.json("m.json");
    assert_eq!(["pairs", "proper_pairs"].map(|name| metrics[name].clone()), [3000, 3000]);
    assert!(metrics["median_insert"].as_u64().unwrap().abs_diff(350) < 5);
    for script in [
        format!("{ALIGN} r_1.fq r_2.fq -T 1"),
        format!("{ALIGN} <(gzip -1 < r_1.fq) -2 <(cat r_2.fq)"),
        format!("{ALIGN} --interleaved < r.fq"),
        format!("{ALIGN} r.bam"),
        format!(
            "(grep ^@ r.sam; grep -v ^@ r.sam | tac | paste - - | tac | sed 's/\\tM1/\\nM1/') | {ALIGN}"
        ),
    ] {
        shell.assert_same(&script, "cat r.sam");
    }
}

#[test]
fn noodles_reads_the_bam_and_writes_the_same_bytes_in_both_formats() {
    let mut shell = with_reads(300);
    // Long enough for reads in bins of several levels, and for a score that needs two bytes.
    let long = shell.bases(140_000);
    let pair = |start: usize| {
        let name = format!("p{start}");
        fasta(&format!("{name}/1"), &long[start..start + 301])
            + &fasta(&format!("{name}/2"), &long[start + 500..start + start % 11 * 9 + 500])
    };
    let starts = [0, 1, 16_083, 16_084, 16_385, 131_000];
    shell.write("long.fa", fasta("long", &long));
    shell.write("p.fa", String::from_iter(starts.map(pair)) + &fasta("", "ACGTA"));
    let script =
        "cat g.fa long.fa | marker-map index | marker-map align - r.fq p.fa --read-group g";
    let (sam, bam) =
        (shell.run(script).0, shell.run(&format!("{script} --format bam | gzip -d")).0);

    let mut reader = noodles_bam::io::Reader::from(&bam[..]);
    let header = reader.read_header().unwrap();
    let (mut text, mut binary) =
        (noodles_sam::io::Writer::new(Vec::new()), noodles_bam::io::Writer::from(Vec::new()));
    let records = Vec::from_iter(reader.record_bufs(&header).map(Result::unwrap));
    for writer in [&mut text as &mut dyn Write, &mut binary] {
        writer.write_alignment_header(&header).unwrap();
        records.iter().for_each(|record| writer.write_alignment_record(&header, record).unwrap());
    }
    assert_eq!(records.len(), 313);
    assert!(text.into_inner() == sam && binary.into_inner() == bam);
}

#[test]
fn mates_are_found_in_a_file_that_is_sorted_by_position() {
    let shell = with_pairs(200);
    shell.run(&format!("{ALIGN} r.fq > r.sam; grep -v ^@ r.sam | sort -k 4n > records"));
    let sorted = format!("(grep ^@ r.sam | sed s/unsorted/coordinate/; cat records) | {ALIGN}");
    shell.assert_same(&format!("{sorted} | sort"), "sort r.sam");
    shell.assert_fails(&format!("{ALIGN} records"), 1, "`samtools collate` brings them together");
    let alone = "--single | grep -v ^@ | sort";
    shell.assert_same(&format!("{sorted} {alone}"), &format!("{ALIGN} r.fq {alone}"));
}

#[test]
fn each_library_has_its_own_inserts() {
    let shell = with_pairs(100);
    let outward = "awk 'NR % 4 == 2' r.fq | rev | tr ACGT TGCA | awk '{ print \">x:1:\" int((NR + 1) / 2) \"/\" 2 - NR % 2; print }' > out.fa";
    let messages = shell.run(&format!("{outward}; {ALIGN} out.fa")).1;
    assert!(
        messages.contains("100 of 100 pairs proper") && messages.contains("outward"),
        "{messages}"
    );
    shell.assert_same(
        &format!("{ALIGN} r.fq out.fa"),
        &format!("{ALIGN} r.fq; {ALIGN} out.fa | grep -v ^@"),
    );
}

#[test]
fn phred_64_is_converted_and_high_qualities_are_not() {
    let shell = with_pairs(20);
    let with = |letters: &str| {
        let fastq = String::from_utf8(shell.read("r.fq")).unwrap();
        let shift = letters.as_bytes()[0] - b'#';
        let line = |(index, line): (usize, &str)| match index % 4 {
            3 => line.bytes().map(|letter| char::from(letter + shift)).collect(),
            _ => line.to_owned(),
        } + "\n";
        shell.write("shifted.fq", String::from_iter(fastq.lines().enumerate().map(line)));
        shell.run(&format!("{ALIGN} shifted.fq"))
    };
    let (sam, messages) = with("B");
    assert!(sam == shell.run(&format!("{ALIGN} r.fq")).0);
    assert!(messages.contains("the qualities of shifted.fq are Phred+64"), "{messages}");
    for phred_33 in ["1", "W"] {
        assert!(!with(phred_33).1.contains("Phred"));
    }
}

#[test]
fn read_groups_and_tags_are_kept_where_they_stay_true() {
    let (shell, one, _) = with_genome();
    let (read, qualities) = (reverse_complement(&one[100..140]), "5".repeat(39) + "I");
    let record =
        |name, flags, tags| format!("{name}\t{flags}\t*\t0\t0\t*\t*\t0\t0\t{read}\t*\t{tags}\n");
    let unaligned =
        record("u", 516, format!("RG:Z:a\tRX:Z:ACG\tXT:i:30\tOQ:Z:{qualities}\tML:B:C,1,2"));
    let aligned = record("a", 0, "RG:Z:a\tNM:i:9\tMD:Z:40\tXT:A:U\tms:i:3\tBC:Z:GG".into());
    shell.write("a.sam", format!("@RG\tID:a\tSM:fish\n{unaligned}{aligned}"));
    shell.write("b.sam", "@RG\tID:b\n");
    shell.write("other.sam", "@RG\tID:a\tSM:frog\n");
    let shown = "grep -Ev '^@(HD|SQ|PG)' | cut -f 1-3,12,15- | tr '\\t' ' '";
    let reversed = String::from_iter(qualities.chars().rev());
    let expected = format!(
        "@RG ID:a SM:fish\n@RG ID:b\nu 528 one NM:i:0 RG:Z:a RX:Z:ACG XT:i:30 OQ:Z:{reversed} ML:B:C,1,2\n\
         a 16 one NM:i:0 RG:Z:a BC:Z:GG\n"
    );
    assert_eq!(shell.text(&format!("{ALIGN} - b.sam < a.sam | {shown}")), expected);
    let again = shell.text(&format!("{ALIGN} a.sam b.sam --format bam | {ALIGN} | {shown}"));
    assert_eq!(again, expected.replace(" XT:i:30", ""));

    let replaced = shell.text(&format!(r"{ALIGN} a.sam other.sam --read-group '@RG\tID:x\tLB:y'"));
    assert!(replaced.contains("\n@RG\tID:x\tLB:y\n") && replaced.matches("RG:Z:x").count() == 2);
    assert!(!replaced.contains("ID:a") && !replaced.contains("RG:Z:a"));
    shell.assert_fails(
        &format!("{ALIGN} a.sam other.sam"),
        1,
        "other.sam: the read group a is described otherwise",
    );
    shell.assert_fails(
        &format!("{ALIGN} a.sam - < b.sam"),
        1,
        "stdin: the read group b comes too late",
    );
}

#[test]
fn end_to_end_clips_nothing() {
    let (shell, one, _) = with_genome();
    let tail = one[560..564].replace(['C', 'G', 'T'], "a").replace('A', "c");
    shell.write(
        "r.fa",
        fasta("tail", &(one[500..560].to_owned() + &tail))
            + &fasta("off", &(one[2940..].to_owned() + "ACGT")),
    );
    let cigars = |flags| shell.text(&format!("{ALIGN} r.fa {flags} | grep -v ^@ | cut -f 6"));
    assert_eq!(cigars(""), "60M4S\n60M4S\n");
    let whole = cigars("--end-to-end");
    assert!(!whole.contains('S') && !whole.starts_with('*'), "{whole}");
}
