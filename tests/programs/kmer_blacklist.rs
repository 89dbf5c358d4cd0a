//! `kmer-blacklist`.

use std::io::{Read, Write};

use crate::shell::{Shell, fasta, fastq};

/// Has `host.fa` and its `host.kbl`, and reads of 100 bases: `host.fq`, `own.fq`, and both in `all.fq`.
fn with_host() -> (Shell, String, String) {
    let mut shell = Shell::new();
    let (host, own) = (shell.bases(20_000), shell.bases(30_000));
    shell.write("host.fa", fasta("host", &host));
    shell.write("host.fq", fastq("h", " a\ttag", &host));
    shell.write("own.fq", fastq("o", " a\ttag", &own));
    shell.run("kmer-blacklist build host.fa -o host.kbl; cat host.fq own.fq host.fq > all.fq");
    (shell, host, own)
}

#[test]
fn kept_reads_pass_byte_for_byte_from_any_kind_of_list_and_input() {
    let (shell, ..) = with_host();
    shell.run("kmer-blacklist show host.kbl > kmers.fa; grep -v '>' kmers.fa | sed 's/$/\\r/' > kmers.txt");
    for list in ["host.kbl", "<(gzip < host.kbl)", "host.fa -k 31", "kmers.fa", "kmers.txt -k 31"] {
        shell.assert_same(&format!("kmer-blacklist filter -b {list} all.fq"), "cat own.fq");
    }
    let filter = "kmer-blacklist filter -b host.kbl";
    shell.assert_same(&format!("gzip < all.fq | {filter} -o o.gz; zcat o.gz"), "cat own.fq");
    shell.assert_same(&format!("{filter} --invert all.fq own.fq"), "cat host.fq host.fq");
    shell.assert_same(&format!("sed 's/$/\\r/' all.fq | {filter}"), "sed 's/$/\\r/' own.fq");
    shell.assert_same(&format!("{filter} <(head -c -1 own.fq) own.fq"), "cat own.fq own.fq");
    assert_eq!(shell.text(&format!("{filter} < /dev/null")), "");

    let summary = shell.run(&format!("{filter} all.fq --metrics m.json")).1;
    assert!(summary.contains("700 reads: 300 (42.86%) kept, 400 dropped"), "{summary}");
    let metrics = shell.json("m.json");
    let counts =
        ["reads_in", "reads_kept", "reads_dropped", "bases_in", "bases_kept", "bases_dropped"];
    assert_eq!(
        counts.map(|name| metrics[name].as_u64().unwrap()),
        [700, 300, 400, 70_000, 30_000, 40_000]
    );
}

#[test]
fn a_match_needs_two_windows_or_one_of_few_and_more_of_a_contig() {
    let (mut shell, host, _) = with_host();
    // Letters of the host, which give 30 fewer windows, and letters in all.
    let cases = [
        (31, 100),
        (32, 100),
        (33, 20_000),
        (35, 20_000),
        (500, 3_000_000),
        (500, 1_500_000),
        (31, 32),
    ];
    let reads = cases.map(|(listed, length)| {
        let letters = format!("{}N{}", &host[..listed], shell.bases(length - listed - 1));
        fasta(&format!("{listed}"), &letters)
    });
    shell.write("reads.fa", reads.concat());
    let kept = |flags| shell.text(&format!("kmer-blacklist filter -b host.kbl reads.fa {flags}"));
    assert!(kept("") == [0, 2, 4].map(|read| &*reads[read]).concat());
    assert!(kept("--min-hits 1 --min-fraction 0").is_empty());
    assert!(
        kept("--min-hits 4 --min-fraction 0") == [0, 1, 2, 6].map(|read| &*reads[read]).concat()
    );
}

#[test]
fn reads_that_are_too_short_to_match_are_counted() {
    let (shell, host, _) = with_host();
    shell
        .write("r.fa", [fasta("a", &host[..30]), fasta("b", &host[..31]), fasta("c", "")].concat());
    let (kept, messages) =
        shell.run("kmer-blacklist filter -b host.kbl r.fa --metrics m.json | grep -c '>'");
    assert!(kept == b"2\n" && messages.contains("2 reads are under 31 bases"), "{messages}");
    assert_eq!(shell.json("m.json")["reads_too_short"], 2);
}

#[test]
fn a_read_that_is_nothing_but_the_hosts_satellite_is_dropped_unless_its_mate_is_foreign() {
    let (mut shell, _, own) = with_host();
    let (array, worn) = ("GGAAT".repeat(12), shell.mutate(&"GGAAT".repeat(18), 0.12));
    shell.write("satellite.fa", fasta("s", &array));
    let read = fasta("r", &(array + &worn));
    shell.write("r.fa", &read);
    shell.write("pair.fa", read + &fasta("r", &own[..150]));
    let filter = "kmer-blacklist filter -b satellite.fa -k 31";
    assert_eq!(shell.text(&format!("{filter} r.fa")), "");
    shell.assert_same(&format!("{filter} --interleaved pair.fa"), "cat pair.fa");
}

#[test]
fn matches_are_written_in_the_same_pass() {
    let (shell, ..) = with_host();
    let filter = "kmer-blacklist filter -b host.kbl all.fq";
    shell.assert_same(&format!("{filter} --matches m.fq.gz"), "cat own.fq");
    shell.assert_same("zcat m.fq.gz", "cat host.fq host.fq");
    shell.run(&format!("{filter} -2 <(cat all.fq) --matches m.fa -o 1.fq -O 2.fq; {filter} -2 <(cat all.fq) --invert -o i.fa"));
    shell.assert_same("cat m.fa", "cat i.fa");
    shell.assert_fails(&format!("{filter} --matches all.fq -o out"), 2, "all.fq");
}

#[test]
fn renamed_reads_are_numbered_in_order_and_keep_nothing_of_their_headers() {
    let (shell, ..) = with_host();
    shell.run("for n in {1..20}; do cat all.fq; done | sed '1~4h; 3~4{g; s/@/+/}' > many.fq");
    let numbered = |suffix: &str| {
        format!(
            "for n in {{1..20}}; do cat own.fq; done | awk 'NR % 4 == 1 {{ $0 = \"@\" ++n \"{suffix}\" }} 1'"
        )
    };
    let filter = "kmer-blacklist filter -b host.kbl --rename -T 3";
    shell.assert_same(&format!("{filter} many.fq --single"), &numbered(""));
    shell.assert_same(&format!("{filter} many.fq -2 <(cat many.fq) -O 2.fq"), &numbered("/1"));
    shell.assert_same("cat 2.fq", &numbered("/2"));

    shell.run("marker-map index host.fa -o host.fmi");
    let named = |format: &str, edit: &str| {
        format!(
            "marker-map align host.fmi all.fq --format {format} | {edit} -o out.{format}; kmer-blacklist filter -b host.kbl out.{format} -o out.fq; cat out.fq"
        )
    };
    for format in ["sam", "bam"] {
        shell.assert_same(&named(format, filter), &format!("{filter} own.fq"));
    }
}

#[test]
fn a_list_can_lack_anothers_k_mers_and_come_from_sketches() {
    let (shell, host, own) = with_host();
    shell.write("own.fa", fasta("own", &own));
    shell.write("middle.fa", fasta("m", &host[5000..5100]));
    shell.write("rest.fa", fasta("a", &host[..5030]) + &fasta("b", &host[5070..]));
    shell
        .run("kmer-blacklist build own.fa -o own.kbl; kmer-blacklist build own.fa -k 25 -o 25.kbl");
    shell.assert_same(
        "kmer-blacklist build host.kbl own.fa --minus own.kbl --minus middle.fa",
        "kmer-blacklist build rest.fa",
    );
    shell.assert_same(
        "sketch host.fa own.fa | kmer-blacklist build --minus <(sketch own.fa)",
        "cat host.kbl",
    );
    shell.assert_same("kmer-blacklist build own.kbl -k 25", "cat 25.kbl");
    for (script, status, cause) in [
        ("kmer-blacklist build own.fa --minus own.kbl", 1, "--minus leaves no k-mer"),
        ("kmer-blacklist build own.fa --minus 25.kbl", 2, "25.kbl lists 25-mers, but -k is 31"),
        ("sketch own.fa --bare | kmer-blacklist build", 1, "the sketch of own is bare"),
    ] {
        shell.assert_fails(&format!("{script} -o out"), status, cause);
    }
}

#[test]
fn tails_and_microsatellites_are_not_taken_for_host() {
    let mut shell = Shell::new();
    let units = ["A", "G", "CA", "CAG", "GATA", "TTCCA", "TTAGGG"];
    let mut among = |unit: &str| {
        fasta("x", &[shell.bases(50), unit.repeat(50)[..50].into(), shell.bases(50)].concat())
    };
    // So many that the host has most short flanks of each repeat, as a human genome does.
    let [host, reads] =
        [300, 20].map(|copies| String::from_iter(units.repeat(copies).into_iter().map(&mut among)));
    shell.write("host.fa", host);
    shell.write("reads.fa", reads);
    let filter = "kmer-blacklist filter -b host.fa -k 31";
    shell.assert_same(&format!("{filter} reads.fa host.fa"), "cat reads.fa");
    assert_eq!(shell.text(&format!("{filter} reads.fa --min-entropy 0")), "");
}

#[test]
fn masking_changes_only_the_listed_letters() {
    let (shell, host, own) = with_host();
    let read = |middle: &str| {
        fasta("r", &format!("{}-{middle}-{}", &own[..50], own[50..99].to_lowercase()))
    };
    shell.write("r.fa", [read(&host[..31]), read(&host[..30]), read(&host[100..200])].concat());
    let expected = [read(&"N".repeat(31)), read(&host[..30]), read(&"N".repeat(100))].concat();
    let (masked, summary) = shell.run("kmer-blacklist filter -b host.kbl --mask r.fa");
    assert_eq!(String::from_utf8(masked).unwrap(), expected);
    assert!(summary.contains("3 reads: 131 ("), "{summary}");
}

#[test]
fn mates_stay_or_go_together() {
    let (shell, host, own) = with_host();
    shell.write("a_1.fq", fastq("r", "/1", &[&own[..500], &host[..500], &own[500..1500]].concat()));
    shell.write("a_2.fq", fastq("r", "/2", &[&own[2000..3500], &host[..500]].concat()));
    let (filter, both) = ("kmer-blacklist filter -b host.kbl", "a_1.fq -2 a_2.fq");
    shell.run(&format!("{filter} {both} -o b_1.fq -O b_2.fq.gz; gunzip b_2.fq.gz"));
    for mate in [1, 2] {
        shell.assert_same(
            &format!("cat b_{mate}.fq"),
            &format!("sed -n '1,20p;41,60p' a_{mate}.fq"),
        );
    }
    let interleave = |name| {
        format!(
            "paste -d '\\n' <(paste - - - - < {name}_1.fq) <(paste - - - - < {name}_2.fq) | tr '\\t' '\\n'"
        )
    };
    shell.assert_same(&format!("{filter} {both}"), &interleave("b"));
    shell.assert_same(&format!("{} | {filter} --interleaved", interleave("a")), &interleave("b"));
    shell.assert_same(
        &format!("{} | {filter} --interleaved -o /dev/null -O -", interleave("a")),
        "cat b_2.fq",
    );

    shell.assert_same(&format!("{filter} a_1.fq a_2.fq"), &interleave("b"));
    for (mates, cause) in [
        (
            "<(sed 9,12d a_2.fq)",
            "out of step at record 3: a_1.fq has r2/1, and /dev/fd/63 has r3/2",
        ),
        (
            "<(head -n 76 a_2.fq)",
            "out of step at record 20: /dev/fd/63 has ended, but a_1.fq has not",
        ),
        ("host.fa", "a_1.fq is FASTQ, but its mates in host.fa are FASTA"),
    ] {
        shell.assert_fails(&format!("{filter} a_1.fq -2 {mates} -o 1.fq -O 2.fq"), 1, cause);
    }
    shell.assert_fails(
        &format!("{filter} a_1.fq --interleaved -o out"),
        1,
        "r0/1 is followed by r1/1",
    );
}

#[test]
fn one_process_can_feed_and_drain_both_mates_through_pipes() {
    let (shell, _, own) = with_host();
    shell.write("long.fq", fastq("r", "", &own.repeat(60)));
    let script = "mkfifo 1 2 3 4
        awk '{ print > \"1\"; print NR % 2 ? $0 : substr($0, 1, 40) > \"2\" }' long.fq &
        timeout 60 kmer-blacklist filter -T 1 -b host.kbl 1 -2 2 -o 3 -O 4 &
        paste 3 4 | cut -f 1; wait $!";
    shell.assert_same(script, "cat long.fq");
}

#[test]
fn bam_stays_bam_with_its_header_tags_and_pairs() {
    let (shell, host, own) = with_host();
    let record = |name: u8, flags: u16, letters: &str| {
        let code = |letter: &u8| 1 << b"ACGT".iter().position(|base| base == letter).unwrap();
        let mut record = [&[194, 0, 0, 0], &[255; 8][..], &[2, 0, 0, 0, 0, 0]].concat();
        record.extend(flags.to_le_bytes().into_iter().chain([100, 0, 0, 0]).chain([255; 8]));
        record.extend([0, 0, 0, 0, name, 0]);
        record.extend(
            letters.as_bytes()[..100].chunks(2).map(|two| code(&two[0]) << 4 | code(&two[1])),
        );
        [&record[..], &[30; 100], b"MMZC+m,1;\0"].concat()
    };
    let header = b"BAM\x01\x0b\0\0\0@HD\tVN:1.6\n\0\0\0\0".to_vec();
    let dropped =
        [record(b'a', 77, &own), record(b'a', 141, &host), record(b'b', 4, &host)].concat();
    let kept = [record(b'c', 77, &own), record(b'c', 141, &own), record(b'd', 4, &own)].concat();
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    writer.write_all(&[&header[..], &dropped, &kept].concat()).unwrap();
    shell.write("in.bam", writer.finish().unwrap());

    let (written, mut text) = (shell.run("kmer-blacklist filter -b host.kbl in.bam").0, Vec::new());
    noodles_bgzf::io::Reader::new(&written[..]).read_to_end(&mut text).unwrap();
    assert!(text == [header, kept].concat());
    shell.assert_fails(
        "kmer-blacklist filter -b host.kbl in.bam all.fq -o out",
        1,
        "all.fq is FASTQ, and cannot share an output with the BAM of in.bam",
    );
}

#[test]
fn a_list_is_the_same_however_it_was_made_and_sketch_takes_it() {
    let (shell, host, _) = with_host();
    shell.write("parts/b.fa", fasta("b", &host[..12_000].to_lowercase()));
    shell.write("parts/a.fa", fasta("a", &host[11_000..]).repeat(2));
    shell.assert_same("kmer-blacklist build parts --memory 100K", "cat host.kbl");
    shell.assert_same("kmer-blacklist show host.kbl | kmer-blacklist build", "cat host.kbl");
    assert_eq!(
        shell.columns("kmer-blacklist show --format info < host.kbl", "k:kmers"),
        "31:19970"
    );
    shell.assert_same(
        "sketch all.fq -b <(kmer-blacklist build -k 25 host.fa)",
        "sketch all.fq -b host.fa",
    );
}

#[test]
fn filtered_reads_find_their_genome_and_not_the_host_in_one_pipe() {
    let (shell, _, own) = with_host();
    shell.write("own.fa", fasta("own", &own));
    shell.run("sketch host.fa own.fa -o refs.ddl");
    let search = "sketch --name isolate | ddl-search refs.ddl";
    assert_eq!(shell.columns(&format!("< all.fq {search}"), "reference").len(), "own host".len());
    let pipe = format!("kmer-blacklist filter -b host.kbl all.fq | {search}");
    assert_eq!(shell.columns(&pipe, "query:reference:ani"), "isolate:own:100.0000");
}

#[test]
fn faults_are_named_and_leave_no_file() {
    let (shell, ..) = with_host();
    shell.run("head -c 59999 host.kbl > cut.kbl; sed '7s/+/-/' all.fq > bad.fq; touch empty.kbl");
    let mut flipped = shell.read("host.kbl");
    flipped[50_000] ^= 1;
    shell.write("flipped.kbl", flipped);
    for (arguments, status, cause) in [
        ("filter all.fq -b cut.kbl", 1, "cut.kbl is cut short"),
        ("filter all.fq -b flipped.kbl", 1, "flipped.kbl is corrupt"),
        ("filter all.fq -b empty.kbl", 1, "empty.kbl: the list holds no k-mers"),
        (
            "filter all.fq -b host.fa",
            2,
            "host.fa holds sequences and not k-mers of one length; give -k",
        ),
        ("filter all.fq -b host.kbl -k 25", 2, "host.kbl lists 31-mers, but -k is 25"),
        ("filter bad.fq -b host.kbl", 1, "bad.fq: line 9: the record before has no `+` line"),
        ("filter <(head -c -9 all.fq) -b host.kbl", 1, "line 2800: the input is cut short"),
        ("filter host.kbl -b host.kbl", 1, "this is not FASTA, FASTQ, SAM or BAM"),
        ("filter all.fq -b host.kbl -O mates", 2, "-O is for mates"),
        ("filter all.fq own.fq -2 all.fq -b host.kbl", 2, "-2 names 1 file, but READS 2"),
        ("filter all.fq -b host.kbl --min-fraction 5", 2, "expected a number from 0 to 1"),
        ("build <(printf '>a\\nACGT\\n>b\\nAC\\n')", 1, "the list holds no 31-mers"),
        ("build host.fa --memory 1K", 1, "does not fit in 1.00 KiB; raise --memory"),
        ("build host.fa -k 32", 2, "32 is not in 1..=31"),
    ] {
        shell.assert_fails(&format!("kmer-blacklist {arguments} -o out"), status, cause);
    }
    shell.assert_fails(
        "sketch host.fa -b host.kbl",
        1,
        "host.kbl lists 31-mers, but the sketches have k=25",
    );
}

#[test]
fn a_list_of_version_1_opens() {
    let shell = Shell::new();
    shell.write("v1.kbl.gz", include_bytes!("../stored/v1.kbl.gz"));
    shell.write("alpha.fa.gz", include_bytes!("../../examples/genomes/alpha.fa.gz"));
    shell.run("zcat alpha.fa.gz | sed -n 1,20p > start.fa");
    let kmers = |list| format!("kmer-blacklist show {list} -k 31 | sort");
    shell.assert_same(&kmers("v1.kbl.gz"), &kmers("start.fa"));
    shell.assert_same("kmer-blacklist build v1.kbl.gz", "kmer-blacklist build start.fa");
    shell.assert_same(
        "kmer-blacklist filter -b v1.kbl.gz --mask start.fa",
        "sed '2,$s/./N/g' start.fa",
    );
}
