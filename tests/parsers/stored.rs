//! The files of `tests/stored`, which earlier releases wrote and every later one has to open. Those here
//! are of `genome.fa`, and the programs' tests have one more of each format.

use std::collections::BTreeSet;

use seqsluice::align::{Batch, CpuAligner, Index, Settings};
use seqsluice::blacklist::{Blacklist, KmerSet};
use seqsluice::filter::{Filter, Rule};
use seqsluice::io::reads::Pairing;
use seqsluice::kmer::canonical_kmers;
use seqsluice::simd::Simd;
use seqsluice::sketch::format::SketchReader;
use seqsluice::sketch::{self, Basis, Grouping, Inputs};

use crate::targets::{cpu_engines, file, input};

const GENOME: &str = include_str!("../stored/genome.fa");

/// Each contig's name and letters.
fn contigs() -> impl Iterator<Item = (&'static str, String)> {
    GENOME
        .split('>')
        .skip(1)
        .map(|record| (record.split_whitespace().next().unwrap(), record.lines().skip(1).collect()))
}

/// The file has segments of other settings, of each kind of blacklist, and of no sketch.
#[test]
fn sketches_have_their_settings_and_the_registers_that_are_made_today() {
    let stored = input(include_bytes!("../stored/v1-joined.ddl")).unwrap();
    let (mut reader, mut found) = (SketchReader::new(stored).unwrap(), Vec::new());
    let (_file, genome) = file(GENOME.as_bytes());
    while let Some(stored) = reader.next_sketch().unwrap() {
        let sketch::Settings { k, buckets, exponent, seed, filter } = reader.settings().clone();
        let (name, census, tags) = (&stored.name, stored.census, &stored.tags);
        let (bases, records, gc) = (census.bases, census.records, census.gc().unwrap());
        found.push(format!(
            "{k} {buckets} {exponent} {seed} {filter} | {name} {bases} {records} {gc:.4} {tags:?}"
        ));

        // The lists that it only names have no k-mer of the genome.
        let filter = if filter.list().is_some() { filter } else { sketch::Filter::None };
        let basis = Basis::from(sketch::Settings { k, buckets, exponent, seed, filter });
        let (inputs, mut fresh) =
            (Inputs::new(genome.clone(), Grouping::default()).unwrap(), Vec::new());
        let keep = |sketch: sketch::Sketch| {
            fresh = sketch.registers;
            Ok(())
        };
        inputs.sketch(&cpu_engines()[0], &basis, keep).unwrap();
        assert_eq!(stored.registers, fresh);
    }
    let expected = r#"25 64 5 12345 none | genome 1646 3 0.5156 []
31 128 6 18446744073709551615 none | gén ome 1646 3 0.5156 []
25 64 5 12345 16-kmers:85828e7a3a2154469a75d5711f052ea6 | genome 1646 3 0.5156 []
25 64 5 12345 109976-kmers:1a41686cdbb9091774c993656267c7b4 | genome 1646 3 0.5156 []
25 64 5 12345 refseq.fa.gz | genome 1646 3 0.5156 [("tid", "562"), ("lineage", "k__Bacteria")]
25 64 5 12345 none | twice 3292 6 0.5156 [("min_count", "2"), ("dropped", "0.0000")]"#;
    assert_eq!(found.join("\n"), expected);
}

#[test]
fn a_sketch_of_version_2_has_the_genomes_stretches_and_equals_the_one_that_is_made_today() {
    let mut reader = SketchReader::new(input(include_bytes!("../stored/v2.ddl")).unwrap()).unwrap();
    let [whole, bare] = [(); 2].map(|()| reader.next_sketch().unwrap().unwrap());
    assert!(reader.next_sketch().unwrap().is_none());
    assert!(bare.assembly.is_none() && bare.registers == whole.registers);

    let letters = String::from_iter(contigs().map(|(_, letters)| letters.to_uppercase() + "N"));
    let stretches = letters.split(|letter| !"ACGT".contains(letter)).filter(|own| !own.is_empty());
    assert!(
        whole
            .assembly
            .as_ref()
            .unwrap()
            .stretches()
            .unwrap()
            .iter()
            .eq(stretches.map(str::as_bytes))
    );

    let (_file, genome) = file(GENOME.as_bytes());
    let grouping = Grouping { name: Some("genome".into()), ..Grouping::default() };
    let compare = |fresh| {
        assert_eq!(whole, fresh);
        Ok(())
    };
    let basis = Basis::from(reader.settings().clone());
    assert_eq!(
        Inputs::new(genome, grouping)
            .unwrap()
            .sketch(&cpu_engines()[0], &basis, compare)
            .unwrap()
            .sketches,
        1
    );
}

/// Each k has another kind of presence map, and at 31 a slice has several buckets.
#[test]
fn lists_hold_their_k_mers_and_find_every_window() {
    let lists: [(u8, &[u8]); 7] = [
        (7, include_bytes!("../stored/v1-k7.kbl.gz")),
        (19, include_bytes!("../stored/v1-k19.kbl.gz")),
        (21, include_bytes!("../stored/v1-k21.kbl.gz")),
        (31, include_bytes!("../stored/v1-k31.kbl.gz")),
        (7, include_bytes!("../stored/v2-k7.kbl.gz")),
        (21, include_bytes!("../stored/v2-k21.kbl.gz")),
        (31, include_bytes!("../stored/v2-k31.kbl.gz")),
    ];
    let letters = Vec::from_iter(contigs().map(|(_, letters)| letters)).join("N");
    for (k, list) in lists {
        let set = KmerSet::open(input(list).unwrap()).unwrap();
        let fresh = Blacklist::read(input(GENOME.as_bytes()).unwrap(), k).unwrap();
        assert_eq!((set.k(), set.identity()), (k, fresh.identity()));
        assert_eq!(
            BTreeSet::from_iter(set.kmers()),
            canonical_kmers(letters.as_bytes(), k).collect()
        );

        let windows = Vec::from_iter(
            letters.as_bytes().windows(k.into()).filter(|window| !window.contains(&b'N')),
        );
        // Each read has one window, at some place in its word.
        let read = |(number, window): (usize, &&[u8])| {
            [b">\n", &b"NNNNNNNN"[number % 8..], window, b"\n"].concat()
        };
        let (_file, reads) = file(&Vec::from_iter(windows.iter().enumerate().flat_map(read)));
        let rule = Rule { min_hits: Some(1), min_entropy: 0.0, ..Rule::default() };
        let counts = Filter::new(set, rule)
            .run(&cpu_engines()[0], &reads, Pairing::Single, |_| Ok(()))
            .unwrap();
        assert_eq!((counts.reads, counts.reads_kept), (windows.len() as u64, 0));
    }
}

#[test]
fn an_index_of_every_position_places_reads_from_all_over() {
    let index =
        Index::open(file(include_bytes!("../stored/v1-unsampled.fmi.gz")).0.path()).unwrap();
    let (mut batch, mut expected) = (Batch::new(1, Simd::best()), Vec::new());
    for (number, (name, letters)) in contigs().enumerate() {
        let contig = &index.contigs().all()[number];
        assert_eq!((&*contig.name, contig.len), (name.as_bytes(), letters.len() as u64));
        for (offset, read) in (0..).zip(letters.as_bytes().windows(70)) {
            batch.push(read);
            expected.push((number, offset));
        }
    }
    CpuAligner::new(&index, Settings::default(), Simd::best()).align(&mut batch);
    let places =
        batch.placements().iter().map(|placement| index.contigs().find(placement.trace.position));
    assert_eq!(Vec::from_iter(places), expected);
}
