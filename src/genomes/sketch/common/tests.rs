//! Holds the common k-mers to those of the plain winners.

use std::collections::HashMap;

use fastrand::Rng;

use super::*;
use crate::engine::pipeline::Backend;
use crate::genomes::sketch::simulate::{runs, write};
use crate::genomes::sketch::{Grouping, Options, Per, plain};
use crate::simulate::{bases, messy_letters};

/// Buckets, exponent, whether each record is a genome, and whether there are groups.
fn assert_common_as_plain(backend: Backend, cases: &[(usize, u8, bool, bool)]) {
    let (mut rng, folder) = (Rng::with_seed(21), tempfile::tempdir().unwrap());
    let pool = [30_000, 9000, 2000, 300, 10].map(|length| messy_letters(&mut rng, length));
    let mut record = || [pool[rng.usize(..5)].repeat(2), bases(&mut rng, 500)].concat();
    let files = [(); 6].map(|()| Vec::from_iter((0..3).map(|_| record())));
    for (number, records) in files.iter().enumerate() {
        write(&folder.path().join(format!("{number}.fa")), records);
    }
    let halves = folder.path().join("groups.csv");
    std::fs::write(
        &halves,
        "genome,genus\r\n0,a\r\n1.fa,A\r\n2,b\r\n3,b\r\n4,c\r\n5,c\r\nunread,d",
    )
    .unwrap();

    for &(buckets, exponent, is_per_record, has_groups) in cases {
        let options =
            Options { buckets: Some(buckets), exponent: Some(exponent), ..Options::default() };
        let basis = Basis::new(&options, None).unwrap();
        let (per, genomes) = match is_per_record {
            true => (Per::Record, files.concat()),
            false => (Per::File, files.iter().map(|records| records.join(&b'N')).collect()),
        };
        let mut wins = HashMap::<u64, HashSet<usize>>::new();
        for (number, letters) in genomes.iter().enumerate() {
            let kmers = plain::unlisted_kmers(letters, basis.settings());
            for (_, kmer) in plain::winners(kmers, basis.settings()).into_iter().flatten() {
                wins.entry(kmer).or_default().insert(number >> u8::from(has_groups));
            }
        }
        let mut expected = Vec::from_iter(wins.keys().copied().filter(|kmer| wins[kmer].len() > 2));
        expected.sort();
        assert!(!expected.is_empty() && expected.len() < wins.len());

        let (groups, three) = (has_groups.then_some(&*halves), NonZero::new(3).unwrap());
        for (engine, inputs) in
            runs(folder.path(), &Grouping { per, ..Grouping::default() }, backend)
        {
            let common = common_kmers(&engine, inputs, &basis, groups, three).unwrap();
            assert!(common.kmers == expected, "{buckets} buckets, {per:?}");
            assert_eq!(common.groups as usize, genomes.len() >> u8::from(has_groups));
        }
    }
}

/// With an exponent of 1 the smallest hash seldom wins, and one of 8 gives many ties.
const LARGE: [(usize, u8, bool, bool); 4] = [
    (64, 1, false, false),
    (2048, 5, false, true),
    (2048, 8, true, false),
    (65_536, 5, true, false),
];

#[test]
fn common_kmers_are_the_plain_ones() {
    assert_common_as_plain(Backend::Cpu, &LARGE);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_finds_common_kmers_of_small_cases() {
    assert_common_as_plain(Backend::Cuda, &[(128, 5, true, false)]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_finds_common_kmers_of_large_cases() {
    assert_common_as_plain(Backend::Cuda, &LARGE);
}

#[test]
fn every_genome_needs_one_group() {
    let folder = tempfile::tempdir().unwrap();
    let (record, table) = (bases(&mut Rng::with_seed(22), 100), folder.path().join("g.tsv"));
    write(&folder.path().join("x.fa"), &[record.clone(), record]);
    let basis = Basis::new(&Options::default(), None).unwrap();
    let common = |per, text: &str| {
        std::fs::write(&table, text).unwrap();
        let grouping = Grouping { per, ..Grouping::default() };
        let (engine, inputs) = runs(folder.path(), &grouping, Backend::Cpu).remove(0);
        let common = common_kmers(&engine, inputs, &basis, Some(&table), NonZero::new(2).unwrap());
        common.map_or_else(|error| error.to_string(), |common| common.groups.to_string())
    };
    assert_eq!(common(Per::Record, "0\ta\n1\tb"), "2");
    assert!(
        common(Per::File, "0\ta\n1\tb").ends_with("no group for x. Its lines start with: 0, 1")
    );
    assert!(common(Per::Record, "0\ta").ends_with("g.tsv gives no group for 1"));
    assert!(common(Per::Record, "0\ta\n0\tb").ends_with("g.tsv: 0 is in two groups"));
}

#[test]
fn a_part_that_outgrows_memory_comes_back_whole() {
    let (mut part, distinct) = (Part::new(), PART_BYTES_IN_MEMORY as u64 / 12);
    (0..2 * distinct).for_each(|win| part.add((win % distinct) << 20, win as u32).unwrap());
    assert!(part.0.len() > PART_BYTES_IN_MEMORY as u64);
    let hashes = part.hashes_in(2).unwrap().into_iter();
    assert!(hashes.eq((0..distinct).map(|win| win << 20)));
}
