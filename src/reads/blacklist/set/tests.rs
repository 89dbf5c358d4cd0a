use std::collections::HashSet;
use std::io::Cursor;

use fastrand::Rng;

use super::stored::KBL;
use super::*;
use crate::engine::gpu::Memory;
use crate::engine::simd::Simd;
use crate::io::container::ContainerWriter;
use crate::reads::blacklist::Blacklist;
use crate::reads::blacklist::Letters;
use crate::sequence::MAX_K;
use crate::sequence::PackedSequence;
use crate::sequence::canonical_kmers;
use crate::sequence::windows::reverse_complement;
use crate::simulate;

fn input(bytes: impl Into<Vec<u8>>) -> Input {
    Input::new("list", Cursor::new(bytes.into())).unwrap()
}

fn build(sequences: &[&[u8]], k: u8, builder: Builder) -> (Vec<u8>, Built) {
    let text = Vec::from_iter(sequences.iter().map(|letters| [b">s\n", *letters, b"\n"].concat()));
    let letters = Letters::read(input(text.concat()), &Builder::default().allowance("")).unwrap();
    let mut file = Vec::new();
    let built = builder.write(&letters, "list", k, &mut file).unwrap();
    (file, built)
}

/// Tandem repeats and palindromes, whose minimizers tie; and worn copies of one element, whose pieces are scattered.
fn repeats(rng: &mut Rng) -> Vec<u8> {
    let mut letters = Vec::new();
    for unit in ["A", "AT", "CG", "CAG", "GAATTC", "GGAAT", "ACGTACGTACGA"].repeat(4) {
        letters
            .extend([unit.as_bytes().repeat(rng.usize(2..40)), simulate::bases(rng, 9)].concat());
    }
    let element = simulate::bases(rng, 24);
    (0..400).for_each(|_| letters.extend([element.clone(), simulate::bases(rng, 14)].concat()));
    letters
}

#[test]
fn a_pangenome_costs_little_more_than_one_genome() {
    let mut rng = Rng::with_seed(53);
    let genome = simulate::bases(&mut rng, 300_000);
    let variants = Vec::from_iter((0..600).map(|_| rng.usize(..genome.len())));
    let strain = |_| {
        let mut strain = genome.clone();
        variants.iter().filter(|_| rng.bool()).for_each(|&at| strain[at] = b'A');
        strain[rng.usize(..100)..].to_vec()
    };
    let strains = Vec::from_iter((0..50).map(strain));
    let bytes = |genomes: &[&[u8]]| build(genomes, 31, Builder::default()).0.len();
    let (one, all) = (bytes(&[&genome]), bytes(&Vec::from_iter(strains.iter().map(Vec::as_slice))));
    assert!(one < 2 * genome.len() && all < one * 11 / 10, "{one} {all}");
}

#[test]
fn a_sieve_leaves_every_listed_window_and_few_others() {
    let mut rng = Rng::with_seed(54);
    let letters = simulate::bases(&mut rng, 6432);
    let mut sequence = PackedSequence::new(2 * letters.len(), Memory::Heap, Simd::best()).unwrap();
    sequence.append(&letters);
    sequence.end_piece();
    let listed = &sequence.words().0[..letters.len() / 32];
    let foreign = Vec::from_iter((0..10_001).map(|_| rng.u64(..)));
    for k in 1..=MAX_K {
        let set = KmerSet::open(input(build(&[&letters], k, Builder::default()).0)).unwrap();
        assert_eq!(set.sieve().is_some(), k >= 15, "k={k}");
        let Some(sieve) = set.sieve() else { continue };
        let left = |codes: &[u64]| {
            let mut windows = vec![u32::MAX; codes.len() - 1];
            sieve.narrow(codes, &mut windows);
            windows.iter().map(|windows| windows.count_ones()).sum::<u32>()
        };
        assert_eq!(left(listed), 6400, "k={k}");
        assert!(left(&foreign) < 320_000 / 100, "k={k}");
    }
}

#[test]
fn a_set_holds_its_k_mers_and_no_others() {
    let mut rng = Rng::with_seed(50);
    for (k, length) in (1..=MAX_K).map(|k| (k, 3000)).chain([(9, 200_000), (31, 300_000)]) {
        let letters = [simulate::messy_letters(&mut rng, length), repeats(&mut rng)].concat();
        let expected = HashSet::<u64>::from_iter(canonical_kmers(&letters, k));
        let set = KmerSet::open(input(build(&[&letters], k, Builder::default()).0)).unwrap();
        let plain = Blacklist::new(k, expected.iter().copied().collect());
        assert_eq!(set.identity(), plain.identity());
        assert!(Blacklist::new(k, set.kmers().collect()).kmers() == plain.kmers(), "k={k}");
        for &kmer in plain.kmers().iter().step_by(1 + length / 10_000) {
            let other = kmer ^ 1 << rng.u8(..2 * k);
            for kmer in [kmer, other.max(reverse_complement(other, k.into()))] {
                assert_eq!(set.contains(kmer), expected.contains(&kmer), "k={k}");
            }
        }
    }
}

#[test]
fn the_file_depends_on_nothing_but_the_set() {
    let mut rng = Rng::with_seed(51);
    let (a, b) = (
        simulate::bases(&mut rng, 140_000),
        [simulate::messy_letters(&mut rng, 5000), repeats(&mut rng)].concat(),
    );
    let complement = |&letter: &u8| b"TGAC"[usize::from(letter >> 1 & 3)];
    let (reverse, repeat) = (Vec::from_iter(a.iter().rev().map(complement)), b"AC".repeat(100_000));
    let expected = build(&[&a, &b, &repeat[..40]], 27, Builder::default()).0;
    for simd in Simd::available() {
        let (file, built) =
            build(&[&b, &repeat, &reverse, &b], 27, Builder { memory: 400_000, simd });
        assert!(file == expected && built.passes > 10);
    }
    let mut kmers = Vec::new();
    KmerSet::open(input(expected.clone())).unwrap().write_fasta(&mut kmers).unwrap();
    for list in [kmers, expected.clone()] {
        let (letters, mut file) =
            (Letters::read(input(list), &Builder::default().allowance("")).unwrap(), Vec::new());
        Builder::default().write(&letters, "", letters.own_k().unwrap(), &mut file).unwrap();
        assert!(file == expected);
    }
}

#[test]
fn tables_that_do_not_fit_are_refused_even_under_a_right_checksum() {
    let mut rng = Rng::with_seed(52);
    let letters = simulate::bases(&mut rng, 100_000);
    let set = KmerSet::open(input(build(&[&letters], 31, Builder::default()).0)).unwrap();
    let mut refused = 0;
    for round in 0..100 {
        let mut writer = ContainerWriter::new(Vec::new(), &KBL).unwrap();
        for index in 0..4 {
            let mut section = set.stored.file.section::<u8>(index).unwrap().to_vec();
            if index == round % 4 {
                let at = rng.usize(..section.len().min(40));
                if round % 5 == 0 { section.truncate(at / 8 * 8) } else { section[at] = rng.u8(..) }
            }
            writer.section(&section).unwrap();
        }
        match KmerSet::open(input(writer.finish().unwrap())) {
            Ok(set) => {
                assert!(set.kmers_of(0).chain(set.kmers_of(1)).count() < 200)
            }
            Err(error) => refused += usize::from(error.to_string().contains("is corrupt")),
        }
    }
    assert!(refused > 30, "{refused}");
}
