//! Lists of k-mers: forged `.kbl` files, and text.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::LazyLock;

use seqsluice::blacklist::{Blacklist, Builder, KmerSet, Letters};
use seqsluice::filter::{Filter, Rule};
use seqsluice::io::reads::Pairing;
use seqsluice::kmer::canonical_kmers;
use seqsluice::pipeline::Engine;

use super::memory::bounded;
use super::{chooser, file, forgery, genome, input, outcome};

const TEXT_K: u8 = 5;

/// Their minimizers have 1, 5 and 12 windows. The last is of version 1.
static LISTS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut earlier = Vec::new();
    input(include_bytes!("../../stored/v1-k21.kbl.gz")).unwrap().read_to_end(&mut earlier).unwrap();
    let current = [7, 21, 31].map(|k| {
        let (builder, mut list) = (Builder::default(), Vec::new());
        let letters = Letters::read(input(genome().as_bytes()).unwrap(), &builder.allowance(""));
        builder.write(&letters.unwrap(), "genome", k, &mut list).unwrap();
        list
    });
    current.into_iter().chain([earlier]).collect()
});

pub fn check_kbl(script: &[u8], engines: &[Engine]) -> bool {
    let forged = forgery::forge(&LISTS, script);
    let open = || KmerSet::open(input(&forged)?);
    let Ok(set) = outcome(bounded(&forged, open)) else { return false };
    if let Ok(list) = outcome(bounded(&forged, || Blacklist::read(input(&forged)?, set.k()))) {
        assert!(list.kmers().iter().all(|kmer| kmer >> (2 * set.k()) == 0));
    }
    // The back ends need not agree, since each reads a malformed piece in its own way.
    let (fasta, engine) = (genome(), engines.last().unwrap());
    let ((_file, reads), mut written) = (file(fasta.as_bytes()), 0);
    let filter = Filter::new(set, Rule { mask: true, ..Rule::default() });
    let filtered = filter.run(engine, &reads, Pairing::Single, |passed| {
        written += passed.records[0].len();
        Ok(())
    });
    assert_eq!(outcome(filtered).map(|_| written), Ok(fasta.len()));
    true
}

pub fn text_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "AACGT\nACGTC\nGGGGG\nTTGCA\nCATNA\nUUGCU\n",
        "\u{feff}\r\nccccc \r\n\r\nACGTC\r\nACGTT\r\nGGGGG",
        "ACGTTGCAAGGCTTAACCGGTACGTTGCAAGGCTTAACCGGT\nGATTACA\n",
        ">1\nAACGT\n>2\nGACGT\n>3\nGGGGG\n",
        ">fused\nAACG\nTCNGGGGGGG\n>short\nAC\n",
    ];
    seeds.map(Vec::from).into()
}

pub fn check_text(text: &[u8], engines: &[Engine]) -> bool {
    let simd = chooser(text).choice(engines).unwrap().simd();
    let list = outcome(bounded(text, || Blacklist::read(input(text)?, TEXT_K)));
    let set = outcome(bounded(text, || KmerSet::read(input(text)?, Some(TEXT_K), simd)));
    let (Ok(list), Ok(set)) = (&list, &set) else {
        assert_eq!(list.is_ok(), set.is_ok());
        return false;
    };
    assert_eq!(set.identity(), list.identity());
    assert!(list.kmers().iter().all(|&kmer| set.contains(kmer)));
    if text.iter().all(|byte| b"ACGTUNacgtun\r\n".contains(byte)) {
        assert!(BTreeSet::from_iter(canonical_kmers(text, TEXT_K)).iter().eq(list.kmers()));
    }
    true
}
