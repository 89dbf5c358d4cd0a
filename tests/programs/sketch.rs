use std::io::Write;

use crate::shell::{Shell, fasta};

#[test]
fn bam_gives_the_sketch_of_its_primary_reads() {
    let mut shell = Shell::new();
    let reads = [shell.bases(101), shell.bases(40_000), shell.bases(90)];
    let mut bam = noodles_bgzf::io::Writer::new(Vec::new());
    bam.write_all(b"BAM\x01\0\0\0\0\0\0\0\0").unwrap();
    for (read, flags) in reads.iter().zip([4, 4, 256]) {
        let code = |base: Option<&u8>| {
            base.map_or(0, |base| 1 << b"ACGT".iter().position(|b| b == base).unwrap())
        };
        let codes: Vec<u8> = read
            .as_bytes()
            .chunks(2)
            .map(|pair| code(pair.first()) << 4 | code(pair.get(1)))
            .collect();
        // Unplaced, with a name of two bytes and no CIGAR.
        let fixed = [-1, -1, 2, flags << 16, read.len() as i32, -1, -1, 0].map(i32::to_le_bytes);
        let record = [fixed.as_flattened(), b"r\0", &codes, &vec![30; read.len()]].concat();
        bam.write_all(&[&(record.len() as u32).to_le_bytes()[..], &record].concat()).unwrap();
    }
    shell.write("reads.bam", bam.finish().unwrap());
    shell.write("reads.fa", fasta("r", &reads[0]) + &fasta("r", &reads[1]));
    shell.assert_same("sketch reads.bam", "sketch reads.fa --bare");
    shell.assert_same("sketch reads.bam --per record", "sketch reads.fa --per record --bare");
    shell.assert_fails("head -c -28 reads.bam | sketch -o out", 1, "its end marker is missing");
    shell.assert_fails(
        "gzip -dc < reads.bam | head -c -9 | sketch -o out",
        1,
        "stdin: BAM record 3",
    );
}

#[test]
fn output_is_compressed_by_its_name() {
    let shell = Shell::with_genomes();
    shell
        .assert_same("sketch a.fa --format a48 -o a.gz; gzip -dc a.gz", "sketch a.fa --format a48");
    shell.assert_same("sketch a.fa -o a.zst; sketch a.zst", "sketch a.fa");
    assert_eq!(zstd::decode_all(&shell.read("a.zst")[..]).unwrap(), shell.run("sketch a.fa").0);
}

#[test]
fn links_and_descriptors_are_written_through() {
    let shell = Shell::with_genomes();
    shell.assert_same("touch real; ln -s real link; sketch a.fa -o link; cat real", "sketch a.fa");
    shell.assert_same(
        "echo old > log; sketch a.fa -o /dev/stdout >> log; cat log",
        "echo old; sketch a.fa",
    );
}

#[test]
fn listed_kmers_are_as_if_absent() {
    let mut shell = Shell::new();
    let (own, insert) = (shell.bases(5000), shell.bases(5000));
    shell.write("own.fa", fasta("own", &own));
    shell.write("insert.fa", fasta("insert", &insert));
    let registers = |script| shell.text(script).lines().last().unwrap().to_owned();
    let filtered = registers("cat own.fa insert.fa | sketch -b insert.fa --format a48");
    assert_eq!(filtered, registers("sketch own.fa --format a48"));
    assert_ne!(filtered, registers("cat own.fa insert.fa | sketch --format a48"));
}

#[test]
fn an_output_named_a48_is_a48() {
    let shell = Shell::with_genomes();
    shell.assert_same("sketch a.fa -o a.A48.gz; gzip -dc a.A48.gz", "sketch a.fa --format a48");
}

#[test]
fn version_1_files_still_open() {
    let shell = Shell::new();
    shell.write("v1.ddl", include_bytes!("../stored/v1.ddl"));
    shell.write("v1.a48", include_bytes!("../stored/v1.a48"));
    shell.assert_same("sketch v1.ddl --format a48", "cat v1.a48");
}
