//! Holds both back ends to the plain alignment, and that to what was simulated.

use std::num::NonZero;

use fastrand::Rng;

use super::batch::{Batch, Pair};
use super::cpu::CpuAligner;
use super::cuda::CudaAligner;
use super::rules::Pass;
use super::*;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::simulate::{assembly, bases};

fn turned(letters: &[u8]) -> Vec<u8> {
    let complement = |letter: &u8| b"TGCAN"[b"ACGTN".iter().position(|own| own == letter).unwrap()];
    letters.iter().rev().map(complement).collect()
}

fn substitute(letter: &mut u8) {
    *letter = if *letter == b'A' { b'C' } else { b'A' };
}

/// Has dispersed repeats of few and of many copies, and tandem ones.
fn repetitive(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut letters = bases(rng, length);
    for copies in [2, 4, 8, 9, 30] {
        let (period, repeat) = (rng.usize(1..400), bases(rng, 400));
        for _ in 0..copies.min(length / 1000) {
            let copy = Vec::from_iter(repeat[..period].iter().copied().cycle().take(400));
            letters[rng.usize(..length - 400)..][..400].copy_from_slice(&if rng.bool() {
                turned(&copy)
            } else {
                copy
            });
        }
    }
    letters
}

/// A draft with substitutions at this `rate`, a tenth as many gaps, and contigs in any order and strand.
fn relative(rng: &mut Rng, ancestor: &[u8], rate: f64, contigs: usize) -> Vec<u8> {
    let (mut letters, mut place) = (Vec::new(), 0);
    while place < ancestor.len() {
        let (chance, gap) = (rng.f64() / rate, 1 + (rng.usize(..24) >> rng.usize(..4)));
        match chance {
            ..0.05 => letters.extend(bases(rng, gap)),
            ..0.1 => place += gap,
            _ => {
                letters.push(ancestor[place]);
                letters.last_mut().filter(|_| chance < 1.1).map(substitute);
                place += 1;
            }
        }
    }
    let mut cuts =
        Vec::from_iter((1..contigs).map(|_| rng.usize(..=letters.len())).chain([0, letters.len()]));
    cuts.sort_unstable();
    let contig = |cuts: &[usize]| {
        if rng.bool() {
            turned(&letters[cuts[0]..cuts[1]])
        } else {
            letters[cuts[0]..cuts[1]].into()
        }
    };
    let mut contigs = Vec::from_iter(cuts.windows(2).map(contig));
    rng.shuffle(&mut contigs);
    contigs.join(&b'N')
}

/// The length of an ancestor, and the most contigs of its descendants.
const SMALL: [(usize, usize); 6] = [(0, 1), (1, 1), (64, 1), (95, 2), (2000, 3), (9000, 40)];
const LARGE: [(usize, usize); 3] = [(33_000, 1), (70_000, 1100), (130_000, 33)];

fn assert_aligns_as_plain(
    shapes: &[(usize, usize)],
    mut align: impl FnMut(&mut Batch) -> Vec<Vec<rules::Totals>>,
) {
    let (mut rng, mut batch) = (Rng::with_seed(31), Batch::new(100, Memory::Heap).unwrap());
    for &(length, contigs) in shapes {
        let ancestor = repetitive(&mut rng, length);
        let genomes = [
            relative(&mut rng, &ancestor, 0.01, contigs),
            relative(&mut rng, &ancestor[..length / 2], 0.15, 1),
            relative(&mut rng, &ancestor, 0.04, contigs.div_ceil(3)),
            ancestor,
        ];
        let assemblies = genomes.map(|letters| assembly(&letters));
        batch.load(&assemblies).unwrap();
        let (strict, lenient) = (Pass::STRICT, Pass::LENIENT);
        let pairs = [
            (0, 3, strict),
            (1, 0, lenient),
            (3, 1, strict),
            (2, 0, strict),
            (1, 3, strict),
            (3, 3, strict),
        ];
        batch.pairs = pairs.map(|(walked, indexed, pass)| Pair { walked, indexed, pass }).into();
        let stretches = assemblies.map(|assembly| assembly.stretches().unwrap());
        let expected = pairs.map(|(walked, indexed, pass)| {
            plain::totals(&stretches[walked as usize], &stretches[indexed as usize], pass)
        });
        assert!(length < 2000 || expected.iter().all(|totals| *totals != rules::Totals::default()));
        for totals in align(&mut batch) {
            assert_eq!(totals, expected, "{length} bases");
        }
    }
}

#[test]
fn every_instruction_set_aligns_as_the_plain_version() {
    let mut aligners = Vec::from_iter(Simd::available().into_iter().map(CpuAligner::new));
    assert_aligns_as_plain(&[&SMALL[..], &LARGE, &SMALL].concat(), |batch| {
        let totals = |aligner: &mut CpuAligner| {
            aligner.align(batch);
            std::mem::take(&mut batch.totals)
        };
        aligners.iter_mut().map(totals).collect()
    });
}

fn assert_gpu_aligns_as_plain(shapes: &[(usize, usize)]) {
    let mut aligners = CudaAligner::for_streams(&Gpu::open(0).unwrap(), 1).unwrap();
    assert_aligns_as_plain(shapes, |batch| {
        aligners[0].align(batch).unwrap();
        vec![std::mem::take(&mut batch.totals)]
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_aligns_small_cases_as_the_plain_version() {
    assert_gpu_aligns_as_plain(&SMALL);
}

/// The genome in 1,100 contigs has more segments than there is room for at first.
#[test]
#[ignore = "needs a GPU"]
fn gpu_aligns_large_cases_as_the_plain_version() {
    assert_gpu_aligns_as_plain(&[&LARGE[1..2], &LARGE, &SMALL].concat());
}

/// Also checks that the result is the same from either side.
fn align_on(backend: Backend, query: &[u8], reference: &[u8]) -> Alignment {
    let (engine, [a, b]) =
        (Engine::new(backend, NonZero::new(2).unwrap()), [query, reference].map(assembly));
    let mut aligner = Aligner::new(&engine, (0.0, 0.0));
    let alignment = aligner.align(&[[&a, &b]]).unwrap()[0];
    assert_eq!(aligner.align(&[[&b, &a], [&a, &b]]).unwrap(), [alignment.swapped(), alignment]);
    assert_eq!(aligner.aligned_pairs, 2);
    alignment
}

fn align(query: &[u8], reference: &[u8]) -> Alignment {
    align_on(Backend::Cpu, query, reference)
}

#[test]
fn twenty_substitutions_in_five_megabases_are_twenty_differences() {
    let mut rng = Rng::with_seed(32);
    let genome = repetitive(&mut rng, 5_000_000);
    let mut mutant = genome.clone();
    // The ends of the genome and of a chunk are among them.
    let edges = [0, 4_999_999, 5_000_000 / 153 - 1, 2 * 5_000_000 / 153];
    (0..16)
        .map(|_| rng.usize(..5_000_000))
        .chain(edges)
        .for_each(|place| substitute(&mut mutant[place]));
    for mutant in [turned(&mutant), mutant] {
        let alignment = align(&genome, &mutant);
        assert_eq!((alignment.differences, alignment.aligned), (20, [5_000_000; 2]));
    }
}

#[test]
fn a_gap_counts_its_bases() {
    let mut rng = Rng::with_seed(33);
    let genome = bases(&mut rng, 20_000);
    let mut mutant = genome.clone();
    for gap in 1..=16 {
        mutant.drain(19_000 - 1000 * gap..19_000 - 999 * gap);
        mutant.splice(18_500 - 1000 * gap..18_500 - 1000 * gap, bases(&mut rng, gap));
    }
    let alignment = align(&genome, &mutant);
    assert_eq!(
        (alignment.differences, alignment.aligned),
        (2 * (1..=16).sum::<u64>(), [20_000; 2])
    );
}

#[test]
fn identity_is_what_was_simulated_down_to_eighty_percent_and_for_small_genomes() {
    let mut rng = Rng::with_seed(34);
    for (length, percent) in [2000, 300_000]
        .into_iter()
        .flat_map(|length| [1, 5, 10, 15, 20].map(|percent| (length, percent)))
    {
        let genome = bases(&mut rng, length);
        let mut mutant = genome.clone();
        rng.choose_multiple(0..length, length * percent / 100)
            .into_iter()
            .for_each(|place| substitute(&mut mutant[place]));
        let alignment = align(&genome, &turned(&mutant));
        let error = 100.0 * alignment.ani() - (100 - percent) as f32;
        assert!(
            error.abs() < 0.15 && alignment.aligned_shares()[0] > 0.99,
            "{percent}%: {alignment:?}"
        );
    }
}

#[test]
fn a_record_as_short_as_a_primer_aligns_with_itself() {
    let mut rng = Rng::with_seed(38);
    for length in [50, 79, 100, 150] {
        let record = bases(&mut rng, length);
        assert_eq!(align(&record, &record).aligned, [length as u64; 2]);
    }
}

#[test]
fn probes_find_the_plasmids_that_lie_in_a_genome_at_95_percent_and_few_others() {
    let mut rng = Rng::with_seed(39);
    let host = bases(&mut rng, 5_000_000);
    let mut plasmid = |number: usize| {
        let length = [2000, 20_000][number % 2];
        let mut letters = if number < 400 {
            host[number * 10_001..][..length].into()
        } else {
            bases(&mut rng, length)
        };
        rng.choose_multiple(0..length, length / 20)
            .into_iter()
            .for_each(|place| substitute(&mut letters[place]));
        probes(&assembly(&if rng.bool() { turned(&letters) } else { letters }), Simd::best())
            .unwrap()
    };
    let (index, host) =
        (ProbeIndex::new(&Vec::from_iter((0..800).map(&mut plasmid))), assembly(&host));
    let found = index.find_in(&host, Simd::best()).unwrap();
    assert!(found[..400].iter().copied().eq(0..400) && found.len() < 410, "{}", found.len());
    assert!(Simd::available().into_iter().all(|simd| index.find_in(&host, simd).unwrap() == found));
}

#[test]
fn a_part_of_the_other_genome_is_used_once() {
    let mut rng = Rng::with_seed(35);
    let (shared, own) = (bases(&mut rng, 10_000), bases(&mut rng, 30_000));
    let alignment = align(
        &[&shared[..], b"N", &shared, b"N", &turned(&shared)].concat(),
        &[shared, own].concat(),
    );
    assert_eq!(alignment.aligned, [10_000; 2]);
}

#[test]
fn unrelated_genomes_and_pure_repeats_do_not_align() {
    let mut rng = Rng::with_seed(36);
    assert_eq!(align(&bases(&mut rng, 1_000_000), &bases(&mut rng, 1_000_000)).aligned, [0; 2]);
    let satellite = b"CTGACTGGAATT".repeat(100_000);
    assert_eq!(align(&satellite, &satellite[120..]).ani(), 0.0);
}

/// Larger than a batch, and with the longest seeds.
fn assert_aligns_a_eukaryote(backend: Backend) -> Alignment {
    let mut rng = Rng::with_seed(37);
    let genome = repetitive(&mut rng, 70_000_000);
    let mut draft = genome[..66_000_000].to_vec();
    (500..draft.len()).step_by(100).for_each(|place| substitute(&mut draft[place]));
    (0..100_000).for_each(|_| draft[rng.usize(..66_000_000)] = b'N');
    let alignment = align_on(backend, &draft, &genome);
    assert!(
        (alignment.ani() - 0.99).abs() < 0.0002 && alignment.aligned_shares()[0] > 0.97,
        "{alignment:?}"
    );
    alignment
}

#[test]
fn a_eukaryote_in_a_hundred_thousand_contigs_aligns() {
    assert_aligns_a_eukaryote(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_aligns_a_eukaryote_as_the_cpu_does() {
    assert_eq!(assert_aligns_a_eukaryote(Backend::Cuda), assert_aligns_a_eukaryote(Backend::Cpu));
}
