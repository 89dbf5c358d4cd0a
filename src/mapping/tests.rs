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

const MODES: [Settings; 2] = [
    Settings { selection: Selection::Random, end_to_end: false, rows_per_round: None },
    Settings { selection: Selection::Ordered, end_to_end: true, rows_per_round: None },
];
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

/// Single reads and pairs in turn. Some pairs are too far apart, or have a mate from elsewhere.
fn hard_fragments(rng: &mut Rng, contigs: &[Vec<u8>], count: usize) -> Vec<Vec<Vec<u8>>> {
    let (joined, singles) = (contigs.concat(), hard_reads(rng, contigs, count / 2));
    let mut fragments = Vec::new();
    for (number, single) in singles.into_iter().enumerate() {
        let insert =
            &joined[rng.usize(..joined.len() - 1100)..][..rng.usize(40..[400, 1100][number % 2])];
        let mut pair = Vec::from([insert, &reverse_complement(insert)].map(|strand| {
            let len = rng.usize(40..if number % 9 == 0 { 300 } else { 100 }).min(strand.len());
            let rate = rng.choice([0.0, 0.03, 0.12]).unwrap();
            mutate(rng, &strand[..len], rate)
        }));
        if number % 5 == 0 {
            pair[1] = single.clone();
        }
        rng.shuffle(&mut pair);
        fragments.extend([vec![single], pair]);
    }
    fragments
}

/// A read's place and then its further ones, each with its gaps.
type Aligned = Vec<(Placement, Vec<Gap>)>;

/// Aligns `fragments` in one reused batch, `at_once` at a time.
fn results(
    fragments: &[Vec<Vec<u8>>],
    at_once: usize,
    simd: Simd,
    mut align: impl FnMut(&mut Batch),
) -> Vec<Aligned> {
    let (mut batch, mut results) = (Batch::new(1, simd), Vec::new());
    batch.max_alternatives = MAX_ALTERNATIVES;
    for some in fragments.chunks(at_once) {
        batch.clear();
        for reads in some {
            match &reads[..] {
                [first, second] => batch.push_pair(first, second),
                _ => batch.push(&reads[0]),
            }
        }
        align(&mut batch);
        for (read, placement) in batch.placements().iter().enumerate() {
            let mut places = vec![(*placement, batch.gaps(read).collect())];
            places.extend(batch.alternatives(read).map(|(other, gaps)| (*other, gaps.collect())));
            results.push(places);
        }
    }
    results
}

fn on_cpu(index: &Index, fragments: &[Vec<Vec<u8>>], settings: Settings) -> Vec<Aligned> {
    let mut aligner = CpuAligner::new(index, settings, Simd::best());
    results(fragments, usize::MAX, Simd::best(), |batch| aligner.align(batch))
}

/// The best place of each read, when `each` of them make a fragment.
fn place(index: &Index, reads: &[Vec<u8>], each: usize) -> Vec<(Placement, Vec<Gap>)> {
    let fragments = Vec::from_iter(reads.chunks(each).map(Vec::from));
    on_cpu(index, &fragments, Settings::default())
        .into_iter()
        .map(|mut places| places.remove(0))
        .collect()
}

fn plainly(index: &Index, fragments: &[Vec<Vec<u8>>], settings: Settings) -> Vec<Aligned> {
    let mut plain = PlainAligner::new(index, settings);
    results(fragments, usize::MAX, Simd::best(), |batch| plain.align(batch))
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
        assert_eq!(located, PlainAligner::new(&index, Settings::default()).suffixes);
    }
}

#[test]
fn the_cpu_agrees_with_the_plain_loop_however_it_is_run() {
    let mut rng = Rng::with_seed(2);
    let contigs = hard_genome(&mut rng, 90);
    let fragments = hard_fragments(&mut rng, &contigs, 200);
    let indexes = [0, 3].map(|shift| Index::new(genome(&contigs), shift).unwrap());
    // Small rounds and batches leave most lanes empty, and so get few reads.
    let sizes = [(210, 210), (14, 14), (26, 26), (4, 1), (210, 70)];
    for mode in MODES {
        let expected = plainly(&indexes[0], &fragments, mode);
        assert!(expected.iter().filter(|places| places[0].0.is_proper()).count() > 50);
        for (case, (rows, (count, at_once))) in ROWS_PER_ROUND.into_iter().zip(sizes).enumerate() {
            let simd = Simd::available()[case % Simd::available().len()];
            let settings = Settings { rows_per_round: NonZero::new(rows), ..mode };
            let mut aligner = CpuAligner::new(&indexes[case % 2], settings, simd);
            let found = results(&fragments[..count], at_once, simd, |batch| aligner.align(batch));
            assert_same(&found, &expected[..count / 2 * 3], (settings, simd));
        }
    }
}

/// Recounts the score and the edits of an alignment from its contig, and returns its clipped ends.
fn recount(read: &[u8], contig: &[u8], offset: u64, placement: &Placement, gaps: &[Gap]) -> i32 {
    let Trace { first_base, last_base, edits, .. } = placement.trace;
    let strand = if placement.is_reverse() { reverse_complement(read) } else { read.into() };
    let (mut base, mut place) = (usize::from(first_base), offset as usize);
    let clips = i32::from(first_base > 0) + i32::from(usize::from(last_base) + 1 < read.len());
    let (mut score, mut differences, mut gaps) = (-5 * clips, 0, gaps.iter().peekable());
    while base <= last_base.into() {
        if let Some(gap) = gaps.next_if(|gap| gap.bases_before() == base) {
            *if gap.is_insertion() { &mut base } else { &mut place } += gap.bases();
            (score, differences) = (score - 6 - gap.bases() as i32, differences + gap.bases());
        }
        let points = match [strand[base], contig[place]].map(crate::sequence::code) {
            [None, _] => -1,
            [own, other] if own == other => 1,
            _ => -4,
        };
        (score, differences) = (score + points, differences + usize::from(points < 0));
        (base, place) = (base + 1, place + 1);
    }
    assert_eq!((score, differences, gaps.next()), (placement.score().into(), edits.into(), None));
    clips
}

#[test]
fn an_alignment_lies_in_one_contig_and_has_its_score_and_edits() {
    let mut rng = Rng::with_seed(3);
    let contigs = hard_genome(&mut rng, 60);
    let (index, fragments) = (index(&contigs), hard_fragments(&mut rng, &contigs, 500));
    for mode in MODES {
        let (mut gapped, mut clipped, mut further) = (0, 0, 0);
        for (read, places) in fragments.iter().flatten().zip(on_cpu(&index, &fragments, mode)) {
            further += places.len() - 1;
            for (placement, gaps) in places.iter().filter(|(placement, _)| placement.is_mapped()) {
                let (contig, offset) = index.contigs().find(placement.trace.position);
                clipped += recount(read, &contigs[contig], offset, placement, gaps);
                gapped += gaps.len();
            }
        }
        assert!(gapped > 100 && further > 100, "{gapped} {further}");
        assert!(if mode.end_to_end { clipped == 0 } else { clipped > 100 }, "{clipped}");
    }
}

#[test]
fn reads_of_each_length_come_home_and_others_do_not() {
    let mut rng = Rng::with_seed(4);
    let contigs = [bases(&mut rng, 3000), bases(&mut rng, 1001)];
    let index = index(&contigs);
    let reads = Vec::from_iter((0..=1001).map(|len| contigs[1][1001 - len..].to_vec()));
    for (len, (placement, _)) in place(&index, &reads, 1).into_iter().enumerate() {
        assert_eq!(placement.is_mapped(), (FEWEST_BASES..=MOST_BASES).contains(&len));
        if placement.is_mapped() {
            assert_eq!(index.contigs().find(placement.trace.position), (1, 1001 - len as u64));
            assert!(usize::from(placement.score()) == len && placement.quality() >= 30);
        }
    }
    let foreign = Vec::from_iter((30..500).map(|len| bases(&mut rng, len)));
    assert!(place(&index, &foreign, 1).iter().all(|(placement, _)| !placement.is_mapped()));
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
        Vec::from_iter(place(&index, reads, 1).into_iter().map(|(placement, _)| placement))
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
    let gaps = place(&index, &reads, 1).into_iter().flat_map(|(_, gaps)| gaps);
    assert_eq!(Vec::from_iter(gaps), [Gap::deletion(61, 2), Gap::insertion(61, 2)]);
    let [(split, _)] = &place(&self::index(&[with(&middle)]), &[with(b"")], 1)[..] else {
        panic!()
    };
    assert!(split.quality() >= 20);
}

fn substitute(rng: &mut Rng, letters: &[u8], rate: f64) -> Vec<u8> {
    letters.iter().map(|&letter| if rng.f64() < rate { bases(rng, 1)[0] } else { letter }).collect()
}

#[test]
fn reads_in_tandem_arrays_are_not_placed_surely_and_wrongly() {
    let mut rng = Rng::with_seed(9);
    let unit = bases(&mut rng, 171);
    for array in
        [vec![b'A'; 1000], b"CA".repeat(1000), substitute(&mut rng, &unit.repeat(600), 0.003)]
    {
        let index =
            index(&[[bases(&mut rng, 2000), array.clone(), bases(&mut rng, 2000)].concat()]);
        let starts = Vec::from_iter((0..100).map(|_| rng.usize(..array.len() - 400)));
        let starts = Vec::from_iter(starts.iter().flat_map(|&start| [start, start + 250]));
        let read = |(number, &start): (usize, &usize)| {
            let read = substitute(&mut rng, &array[start..start + 150], 0.005);
            if number % 2 == 0 { read } else { reverse_complement(&read) }
        };
        let reads = Vec::from_iter(starts.iter().enumerate().map(read));
        for each in [1, 2] {
            for (start, (placement, _)) in starts.iter().zip(place(&index, &reads, each)) {
                let offset = index.contigs().find(placement.trace.position).1 as usize;
                assert!(placement.is_mapped());
                assert!(
                    placement.quality() < 20 || offset == 2000 + start,
                    "{start} {placement:?}"
                );
            }
        }
    }
}

#[test]
fn a_sure_mate_places_one_in_a_repeat_or_without_a_seed_but_not_one_from_elsewhere() {
    let mut rng = Rng::with_seed(10);
    let (repeat, unique, far) = (bases(&mut rng, 100), bases(&mut rng, 600), bases(&mut rng, 100));
    let copies =
        Vec::from_iter((0..300).flat_map(|_| [repeat.clone(), bases(&mut rng, 20)].concat()));
    let index = index(&[[&unique[..], &repeat].concat(), copies, far.clone()]);
    let mut seedless = unique[500..600].to_vec();
    (5..100).step_by(9).for_each(|base| seedless[base] = reverse_complement(&[seedless[base]])[0]);
    let mates = [repeat, seedless, far, bases(&mut rng, 100)].map(|mate| reverse_complement(&mate));
    let reads =
        Vec::from_iter(mates.into_iter().flat_map(|mate| [unique[200..300].to_vec(), mate]));
    let outcome = |each| {
        let mates = place(&index, &reads, each).into_iter().skip(1).step_by(2);
        Vec::from_iter(mates.map(|(own, _)| {
            (own.quality() >= 20)
                .then(|| (index.contigs().find(own.trace.position), own.is_proper()))
        }))
    };
    assert_eq!(outcome(1), [None, None, Some(((2, 0), false)), None]);
    assert_eq!(
        outcome(2),
        [Some(((0, 600), true)), Some(((0, 500), true)), Some(((2, 0), false)), None]
    );
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_the_plain_loop_in_small_cases() {
    let (gpu, mut rng) = (Gpu::open(0).unwrap(), Rng::with_seed(7));
    let contigs = hard_genome(&mut rng, 40);
    let (index, reads) = (index(&contigs), hard_fragments(&mut rng, &contigs, 50));
    for (mode, rows) in MODES.into_iter().zip([0, 7]) {
        let settings = Settings { rows_per_round: NonZero::new(rows), ..mode };
        let aligner = &mut CudaAligner::for_streams(&gpu, &index, settings, 1).unwrap()[0];
        aligner.align(&mut Batch::new(1, Simd::best())).unwrap();
        let found = results(&reads, 59, Simd::best(), |batch| aligner.align(batch).unwrap());
        assert_same(&found, &plainly(&index, &reads, mode), settings);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_the_cpu_in_large_cases_and_little_memory() {
    let (gpu, mut rng) = (Gpu::open(0).unwrap(), Rng::with_seed(8));
    let contigs = hard_genome(&mut rng, 400);
    let (index, reads) = (index(&contigs), hard_fragments(&mut rng, &contigs, 3000));
    let whole = size_of_val(index.fm().samples.words);
    for mode in MODES {
        let expected = on_cpu(&index, &reads, mode);
        for (case, rows) in ROWS_PER_ROUND.into_iter().enumerate() {
            let settings = Settings { rows_per_round: NonZero::new(rows), ..mode };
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
