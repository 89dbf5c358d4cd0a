//! SAM and BAM as samtools, aligners and basecallers leave them.

use noodles_sam::alignment::io::Write;

use super::{OF_READS, assert_read_alike, assert_refused, with_everything};
use crate::shell::Shell;

const FILTER: &str = "kmer-blacklist filter -b g.kbl";
const HEADER: &str = "@HD\tVN:1.6\n@SQ\tSN:c\tLN:9000\n";

/// Writes `x.sam` and `x.bam`, from lines of `name flags cigar letters tags...`.
fn write(shell: &Shell, records: &[String]) -> Vec<String> {
    let line = |record: &String| {
        let [name, flags, cigar, letters, ref tags @ ..] = Vec::from_iter(record.split(' '))[..]
        else {
            panic!()
        };
        let qualities = String::from_iter("5?I".chars().cycle().take(letters.len()));
        let (contig, position) = if cigar == "*" { ("*", "0") } else { ("c", "1") };
        [&[name, flags, contig, position, "0", cigar, "*", "0", "0", letters, &qualities], tags]
            .concat()
            .join("\t")
            + "\n"
    };
    let lines = Vec::from_iter(records.iter().map(line));
    let sam = HEADER.to_owned() + &lines.concat();
    let (mut reader, mut writer) =
        (noodles_sam::io::Reader::new(sam.as_bytes()), noodles_bam::io::Writer::new(Vec::new()));
    let header = reader.read_header().unwrap();
    writer.write_header(&header).unwrap();
    for record in reader.records() {
        writer.write_alignment_record(&header, &record.unwrap()).unwrap();
    }
    shell.write("x.bam", writer.into_inner().finish().unwrap());
    shell.write("x.sam", sam);
    lines
}

/// The records that the filter makes of both files, which have to be the same.
#[track_caller]
fn filtered(shell: &Shell, flags: &str) -> String {
    let bam = shell.run(&format!("{FILTER} {flags} x.bam")).0;
    let (mut reader, mut writer) =
        (noodles_bam::io::Reader::new(&bam[..]), noodles_sam::io::Writer::new(Vec::new()));
    let header = reader.read_header().unwrap();
    writer.write_header(&header).unwrap();
    for record in reader.records() {
        writer.write_alignment_record(&header, &record.unwrap()).unwrap();
    }
    let sam = shell.text(&format!("{FILTER} {flags} x.sam"));
    assert_eq!(String::from_utf8(writer.into_inner()).unwrap(), sam);
    sam.strip_prefix(HEADER).unwrap().into()
}

/// 100 bases of the genome, and 100 others.
fn host_and_other(shell: &mut Shell) -> (String, String) {
    (shell.text("sed -n 2p r.fq").trim().into(), shell.bases(100))
}

fn reversed(letters: &str) -> String {
    String::from_utf8(needletail::Sequence::reverse_complement(letters.as_bytes())).unwrap()
}

#[test]
fn sam_is_read_as_bam_is_with_or_without_its_header() {
    let mut shell = with_everything();
    let (host, other) = host_and_other(&mut shell);
    write(
        &shell,
        &[
            format!("a 16 100M {}", reversed(&host)),
            format!("a 256 100M {other}"),
            format!("b 4 * {other}"),
        ],
    );
    let commands = Vec::from_iter(OF_READS.iter().filter(|command| !command.contains("filter")));
    let saved = [
        "cat x.sam",
        "grep -v ^@ x.sam",
        r"sed 's/$/\r/; /^@/!G' x.sam | gzip",
        "head -c -1 x.sam",
    ];
    assert_read_alike(&shell, &commands, "x.bam", &saved);
    assert_refused(
        &shell,
        OF_READS,
        "head -c -9 x.sam",
        "line 5: the record has 100 bases but 92 qualities",
    );
    assert_refused(&shell, OF_READS, "head -c -120 x.sam", "line 5: a SAM record is cut short");
    assert_refused(&shell, &["marker-map index {}"], "cat x.sam", "holds reads (SAM)");
    shell.assert_same("marker-map align g.fmi r.fq | sketch --name x", "sketch r.fq --name x");
}

#[test]
fn orphans_are_judged_alone_and_secondary_records_follow_their_reads() {
    let mut shell = with_everything();
    let (host, other) = host_and_other(&mut shell);
    let lines = write(
        &shell,
        &[
            format!("orphan 69 * {other}"),
            format!("clean 2113 100M {host}"),
            format!("clean 65 100M {other}"),
            format!("clean 129 100M {other}"),
            format!("clean 321 100M {other}"),
            format!("mixed 65 100M {other}"),
            format!("mixed 129 100M {host}"),
            format!("mixed 2113 100M {other}"),
            format!("host_orphan 133 * {host}"),
            format!("single 0 100M {other}"),
            format!("single 2048 100M {other}"),
        ],
    );
    let only = |kept: &[usize]| String::from_iter(kept.iter().map(|&line| &*lines[line]));
    assert_eq!(filtered(&shell, ""), only(&[0, 1, 2, 3, 4, 9, 10]));
    assert_eq!(filtered(&shell, "--invert"), only(&[5, 6, 7, 8]));
    assert_eq!(filtered(&shell, "--single --invert"), only(&[6, 8]));
    let counted = "marker-table build x.bam | marker-table depth -f 0";
    assert_eq!(shell.columns(counted, "Reads"), "4");
}

#[test]
fn records_of_one_read_that_are_apart_are_refused_with_the_remedy() {
    let mut shell = with_everything();
    let other = shell.bases(100);
    for (last_flags, cause) in [
        (129, "the mates called a are not next to each other"),
        (2113, "record of a is not next to its read"),
    ] {
        write(
            &shell,
            &[
                format!("a 65 100M {other}"),
                format!("b 0 100M {other}"),
                format!("a {last_flags} 100M {other}"),
            ],
        );
        for file in ["x.sam", "x.bam"] {
            shell.assert_fails(&format!("{FILTER} {file} -o out"), 1, cause);
            shell.assert_fails(&format!("{FILTER} {file} -o out"), 1, "samtools collate");
        }
    }
}

#[test]
fn masking_reaches_supplementary_records_and_removes_the_tags_that_it_makes_false() {
    let mut shell = with_everything();
    let (host, other) = host_and_other(&mut shell);
    let (tags, hidden) = ("MM:Z:C+m,3; ML:B:C,200 NM:i:0 MD:Z:100", "N".repeat(100));
    let records = |host: &str, tags: &str, whole_tags: &str| {
        let words = |record: String| Vec::from_iter(record.split_whitespace()).join(" ");
        [
            format!("a 0 200M {host}{other} RG:Z:x {tags} XB:B:s,1,2 XF:f:1.5"),
            format!(
                "a 2064 60H120M20H {} {tags}",
                reversed(&format!("{}{}", &host[20..], &other[..40]))
            ),
            format!("a 2048 150H50M {} {whole_tags}", &other[50..]),
            format!("b 0 100M {other} {whole_tags}"),
        ]
        .map(words)
    };
    let expected = write(&shell, &records(&hidden, "", tags)).concat();
    write(&shell, &records(&host, tags, tags));
    assert_eq!(filtered(&shell, "--mask"), expected);

    let fastq = |letters: &str, tags: &str| {
        format!("@a\tRG:Z:x{tags}\n{letters}\n+\n{}\n", "I".repeat(100))
    };
    shell.write("tagged.fq", fastq(&host, "\tMM:Z:C+m,3;\tML:B:C,200"));
    assert_eq!(shell.text(&format!("{FILTER} --mask tagged.fq")), fastq(&hidden, ""));
}

#[test]
fn alignments_become_the_fastq_or_fasta_that_the_output_is_named_as() {
    let mut shell = with_everything();
    let (first, second) = (shell.bases(6), shell.bases(4));
    write(
        &shell,
        &[
            format!("a 145 4M {}", reversed(&second)),
            format!("a 2113 4M {second}"),
            format!("a 65 6M {first}"),
        ],
    );
    for file in ["x.sam", "x.bam"] {
        let parted =
            format!("{FILTER} {file} -o 1.fastq.gz -O 2.fq; gzip -dc 1.fastq.gz; cat 2.fq");
        assert_eq!(
            shell.text(&parted),
            format!("@a/1\n{first}\n+\n5?I5?I\n@a/2\n{second}\n+\n5I?5\n")
        );
        assert_eq!(
            shell.text(&format!("{FILTER} {file} -o out.fa; cat out.fa")),
            format!(">a/2\n{second}\n>a/1\n{first}\n")
        );
    }
    shell.assert_fails(
        &format!("{FILTER} x.bam -o out.sam"),
        2,
        "out.sam is named as SAM, but would hold BAM",
    );
}
