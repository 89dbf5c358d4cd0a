//! Holds both aligners to the plain one, and that to what an alignment has to be.

use std::io::Cursor;
use std::num::NonZero;

use fastrand::Rng;

use super::plain::PlainAligner;
use super::*;
use crate::engine::gpu::Gpu;
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::simulate::{bases, messy_letters};

const SELECTIONS: [Selection; 2] = [Selection::Random, Selection::Ordered];
const ROWS_PER_ROUND: [usize; 5] = [0, 1, 2, 7, 400];

fn genome(contigs: &[Vec<u8>]) -> Genome {
    let record = |(number, letters): (usize, &Vec<u8>)| {
        [format!(">c{number}\n").as_bytes(), letters, b"\n"].concat()
    };
    let fasta = Vec::from_iter(contigs.iter().enumerate().flat_map(record));
    Genome::read(Input::new("genome", Cursor::new(fasta)).unwrap(), u64::MAX, Simd::best()).unwrap()
}

fn index(contigs: &[Vec<u8>]) -> Index {
    Index::new(genome(contigs), 0).unwrap()
}

fn reverse_complement(letters: &[u8]) -> Vec<u8> {
    let complement = |&letter: &u8| {
        crate::sequence::code(letter).map_or(b'N', |code| b"TGAC"[usize::from(code)])
    };
    letters.iter().rev().map(complement).collect()
}

/// Substitutions at `rate`, and a fifth as many each of insertions, deletions and Ns.
fn mutate(rng: &mut Rng, letters: &[u8], rate: f64) -> Vec<u8> {
    let (mut mutant, mut place) = (Vec::new(), 0);
    while place < letters.len() {
        let len = if rng.bool() { 1 } else { rng.usize(1..20) };
        match (rng.f64() < rate).then(|| rng.u8(..8)) {
            None => mutant.push(letters[place]),
            Some(0) => mutant.extend(bases(rng, len + 1)),
            Some(1) => place += len - 1,
            Some(2) => mutant.push(b'N'),
            Some(_) => mutant.extend(bases(rng, 1)),
        }
        place += 1;
    }
    mutant
}

/// Has a family of repeats, exact copies, tandem repeats, Ns, and contigs shorter than a read.
fn hard_genome(rng: &mut Rng, copies: usize) -> Vec<Vec<u8>> {
    let (family, twin) = (bases(rng, 1100), bases(rng, 300));
    let mut contigs =
        vec![bases(rng, 2000), messy_letters(rng, 1500), b"A".to_vec(), bases(rng, 45)];
    for copy in 0..copies {
        let mut contig =
            mutate(rng, &family[..if copy % 8 == 0 { 1100 } else { 200 }], [0.003, 0.03][copy % 2]);
        match copy % 16 {
            0 => contig.extend(&twin),
            1 => contig.extend(bases(rng, 1 + copy % 23).repeat(30)),
            2 => contig.extend([b'N'; 70]),
            _ => {}
        }
        contig.extend(bases(rng, copy % 50));
        contigs.push(if rng.bool() { contig } else { reverse_complement(&contig) });
    }
    contigs
}

/// Of every length, some across the ends of contigs, and some from nowhere.
fn hard_reads(rng: &mut Rng, contigs: &[Vec<u8>], count: usize) -> Vec<Vec<u8>> {
    let joined = [bases(rng, 200), contigs.concat(), bases(rng, 1100)].concat();
    let read = |number: usize| {
        let len = if number % 16 == 5 { rng.usize(..1010) } else { rng.usize(28..130) };
        let start = rng.usize(..joined.len() - 1010);
        let read = mutate(rng, &joined[start..start + len], [0.0, 0.01, 0.06][number % 3]);
        if rng.bool() { read } else { reverse_complement(&read) }
    };
    let odd = [
        vec![],
        vec![b'N'; 50],
        vec![b'A'; 1000],
        joined[200..1200].to_vec(),
        joined[..1000].to_vec(),
    ];
    (0..count).map(read).chain(odd).collect()
}

type Aligned = (Placement, Vec<Gap>);

/// Aligns `reads` in one reused batch, `at_once` at a time.
fn results(
    reads: &[Vec<u8>],
    at_once: usize,
    simd: Simd,
    mut align: impl FnMut(&mut Batch),
) -> Vec<Aligned> {
    let (mut batch, mut results) = (Batch::new(1, simd), Vec::new());
    for some in reads.chunks(at_once) {
        batch.clear();
        some.iter().for_each(|read| batch.push(read));
        align(&mut batch);
        results.extend(
            (0..some.len()).map(|read| (batch.placements()[read], batch.gaps(read).collect())),
        );
    }
    results
}

fn on_cpu(index: &Index, reads: &[Vec<u8>], settings: Settings) -> Vec<Aligned> {
    let mut aligner = CpuAligner::new(index, settings, Simd::best());
    results(reads, usize::MAX, Simd::best(), |batch| aligner.align(batch))
}

fn plainly(index: &Index, reads: &[Vec<u8>], selection: Selection) -> Vec<Aligned> {
    let plain = PlainAligner::new(index);
    results(reads, usize::MAX, Simd::best(), |batch| plain.align(batch, selection))
}

#[track_caller]
fn assert_same(found: &[Aligned], expected: &[Aligned], case: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len());
    for (read, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "read {read}, {case:?}");
    }
}

#[test]
fn every_row_is_located_at_any_sampling() {
    let mut rng = Rng::with_seed(1);
    // Ends a row before, at and after the end of a block.
    for (len, shift) in [(1, 0), (126, 1), (127, 3), (128, 6), (3000, 2)] {
        let contigs = [bases(&mut rng, len)];
        let index = Index::new(genome(&contigs), shift).unwrap();
        let located =
            Vec::from_iter((0..index.fm().shape.rows).map(|row| index.fm().locate(row) as usize));
        assert_eq!(located, PlainAligner::new(&index).suffixes);
    }
}

#[test]
fn the_cpu_agrees_with_the_plain_loop_however_it_is_run() {
    let mut rng = Rng::with_seed(2);
    let contigs = hard_genome(&mut rng, 90);
    let reads = hard_reads(&mut rng, &contigs, 300);
    let indexes = [0, 3].map(|shift| Index::new(genome(&contigs), shift).unwrap());
    let expected = SELECTIONS.map(|selection| plainly(&indexes[0], &reads, selection));
    assert!(expected[0] != expected[1]);
    // Small rounds and batches leave most lanes empty, and so get few reads.
    let sizes = [(305, 305), (20, 20), (40, 40), (4, 1), (305, 100)];
    for (selection, expected) in SELECTIONS.into_iter().zip(&expected) {
        for (case, (rows, (count, at_once))) in ROWS_PER_ROUND.into_iter().zip(sizes).enumerate() {
            let simd = Simd::available()[case % Simd::available().len()];
            let settings = Settings { selection, rows_per_round: NonZero::new(rows) };
            let mut aligner = CpuAligner::new(&indexes[case % 2], settings, simd);
            let found = results(&reads[..count], at_once, simd, |batch| aligner.align(batch));
            assert_same(&found, &expected[..count], (settings, simd));
        }
    }
}

#[test]
fn an_alignment_lies_in_one_contig_and_has_its_score_and_edits() {
    let mut rng = Rng::with_seed(3);
    let contigs = hard_genome(&mut rng, 60);
    let (index, reads) = (index(&contigs), hard_reads(&mut rng, &contigs, 700));
    let (mut gapped, mut clipped) = (0, 0);
    for (read, (placement, gaps)) in reads.iter().zip(on_cpu(&index, &reads, Settings::default())) {
        if !placement.is_mapped() {
            continue;
        }
        let Trace { position, first_base, last_base, edits, .. } = placement.trace;
        let strand = if placement.is_reverse() { reverse_complement(read) } else { read.clone() };
        let (contig, offset) = index.contigs().find(position);
        let (mut base, mut place) = (usize::from(first_base), offset as usize);
        let clips = i32::from(first_base > 0) + i32::from(usize::from(last_base) + 1 < read.len());
        let (mut score, mut differences, mut gaps) = (-5 * clips, 0, gaps.iter().peekable());
        while base <= last_base.into() {
            if let Some(gap) = gaps.next_if(|gap| gap.bases_before() == base) {
                *if gap.is_insertion() { &mut base } else { &mut place } += gap.bases();
                (score, differences) = (score - 6 - gap.bases() as i32, differences + gap.bases());
                gapped += 1;
            }
            let points = match [strand[base], contigs[contig][place]].map(crate::sequence::code) {
                [None, _] => -1,
                [own, other] => {
                    if own == other {
                        1
                    } else {
                        -4
                    }
                }
            };
            (score, differences) = (score + points, differences + usize::from(points < 0));
            (base, place) = (base + 1, place + 1);
        }
        assert_eq!(
            (score, differences, gaps.next()),
            (placement.score().into(), edits.into(), None)
        );
        clipped += clips;
    }
    assert!(gapped > 100 && clipped > 100, "{gapped} {clipped}");
}

#[test]
fn reads_of_each_length_come_home_and_others_do_not() {
    let mut rng = Rng::with_seed(4);
    let contigs = [bases(&mut rng, 3000), bases(&mut rng, 1001)];
    let index = index(&contigs);
    let reads = Vec::from_iter((0..=1001).map(|len| contigs[1][1001 - len..].to_vec()));
    for (len, (placement, _)) in on_cpu(&index, &reads, Settings::default()).into_iter().enumerate()
    {
        assert_eq!(placement.is_mapped(), (FEWEST_BASES..=MOST_BASES).contains(&len));
        if placement.is_mapped() {
            assert_eq!(index.contigs().find(placement.trace.position), (1, 1001 - len as u64));
            assert!(usize::from(placement.score()) == len && placement.quality() >= 30);
        }
    }
    let foreign = Vec::from_iter((30..500).map(|len| bases(&mut rng, len)));
    assert!(
        on_cpu(&index, &foreign, Settings::default())
            .iter()
            .all(|(placement, _)| !placement.is_mapped())
    );
}

#[test]
fn quality_follows_the_rival_and_ties_spread_over_the_copies() {
    let mut rng = Rng::with_seed(5);
    let (repeat, unique) = (bases(&mut rng, 600), bases(&mut rng, 600));
    let mut paralog = unique.clone();
    [50, 230, 250, 270]
        .into_iter()
        .for_each(|place| paralog[place] = reverse_complement(&[unique[place]])[0]);
    let index = index(&[
        repeat.clone(),
        repeat.clone(),
        reverse_complement(&repeat),
        unique.clone(),
        paralog,
    ]);
    let place = |reads: &[Vec<u8>]| {
        Vec::from_iter(
            on_cpu(&index, reads, Settings::default()).into_iter().map(|(placement, _)| placement),
        )
    };

    let mut per_copy = [0; 3];
    for placement in place(&Vec::from_iter(repeat.windows(100).map(Vec::from))) {
        assert!(placement.is_tied() && placement.quality() == 0);
        per_copy[index.contigs().find(placement.trace.position).0] += 1;
    }
    assert!(per_copy.iter().all(|&reads| reads > 120), "{per_copy:?}");
    let near = place(&[unique[..100].to_vec(), unique[200..300].to_vec()]);
    assert_eq!([near[0].quality(), near[1].quality()], [15, 45]);
}

#[test]
fn gaps_lie_leftmost_and_a_long_one_is_no_rival() {
    let mut rng = Rng::with_seed(6);
    let (left, middle, right) = (bases(&mut rng, 60), bases(&mut rng, 80), bases(&mut rng, 60));
    let with = |inner: &[u8]| [&left, &b"G"[..], inner, b"G", &right].concat();
    let (reads, index) = ([with(b"CACA"), with(b"CACACACA")], index(&[with(b"CACACA")]));
    let gaps = on_cpu(&index, &reads, Settings::default()).into_iter().flat_map(|(_, gaps)| gaps);
    assert_eq!(Vec::from_iter(gaps), [Gap::deletion(61, 2), Gap::insertion(61, 2)]);
    let [(split, _)] =
        &on_cpu(&self::index(&[with(&middle)]), &[with(b"")], Settings::default())[..]
    else {
        panic!()
    };
    assert!(split.quality() >= 20);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_the_plain_loop_in_small_cases() {
    let (gpu, mut rng) = (Gpu::open(0).unwrap(), Rng::with_seed(7));
    let contigs = hard_genome(&mut rng, 40);
    let (index, reads) = (index(&contigs), hard_reads(&mut rng, &contigs, 60));
    for (selection, rows) in [(Selection::Random, 0), (Selection::Ordered, 7)] {
        let settings = Settings { selection, rows_per_round: NonZero::new(rows) };
        let aligner = &mut CudaAligner::for_streams(&gpu, &index, settings, 1).unwrap()[0];
        aligner.align(&mut Batch::new(1, Simd::best())).unwrap();
        let found = results(&reads, 64, Simd::best(), |batch| aligner.align(batch).unwrap());
        assert_same(&found, &plainly(&index, &reads, selection), settings);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_the_cpu_in_large_cases_and_little_memory() {
    let (gpu, mut rng) = (Gpu::open(0).unwrap(), Rng::with_seed(8));
    let contigs = hard_genome(&mut rng, 400);
    let (index, reads) = (index(&contigs), hard_reads(&mut rng, &contigs, 3000));
    let whole = size_of_val(index.fm().samples.words);
    for selection in SELECTIONS {
        let expected = on_cpu(&index, &reads, Settings { selection, rows_per_round: None });
        for (case, rows) in ROWS_PER_ROUND.into_iter().enumerate() {
            let settings = Settings { selection, rows_per_round: NonZero::new(rows) };
            let aligner =
                &mut CudaAligner::within(&gpu, &index, settings, 1, [usize::MAX, whole][case % 2])
                    .unwrap()[0];
            let found = results(&reads, [1100, 9999][case % 2], Simd::best(), |batch| {
                aligner.align(batch).unwrap()
            });
            assert_same(&found, &expected, settings);
        }
    }
    let refusal = CudaAligner::within(&gpu, &index, Settings::default(), 1, 1000).err().unwrap();
    assert!(refusal.to_string().starts_with("the index does not fit"), "{refusal}");
}
