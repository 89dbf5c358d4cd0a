use std::collections::HashSet;
use std::io::Cursor;
use std::num::NonZero;

use fastrand::Rng;

use super::*;
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::compression::cuda::Handover;
use crate::io::records::reads::Pairing;
use crate::io::samples::paths;
use crate::reads::blacklist::KmerSet;
use crate::reads::blacklist::set::LazySieve;
use crate::sequence::canonical_kmers;
use crate::simulate;

/// Random letters, and repeats of every short period with a few errors.
fn host(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut host = simulate::messy_letters(rng, length);
    for period in 1..10 {
        let (start, unit) = (rng.usize(..length - 90), simulate::bases(rng, period));
        host[start..start + 90].copy_from_slice(&unit.repeat(90)[..90]);
        host[start + rng.usize(..90)] = b'G';
    }
    // Worn copies of one element give its minimizers too many pieces to file together.
    let element = simulate::bases(rng, 45);
    for _ in 0..200 {
        let wear = |(at, &letter): (usize, &u8)| {
            if !(12..33).contains(&at) && rng.bool() { b"ACGT"[rng.usize(..4)] } else { letter }
        };
        host.extend(Vec::from_iter(element.iter().enumerate().map(wear)));
    }
    host
}

/// Foreign letters around a piece of the host, which often has just about enough windows.
fn read(rng: &mut Rng, host: &[u8], k: usize, longest: usize) -> Vec<u8> {
    let length = [0, k, k + 1, k + 2, k + 3, rng.usize(..longest)][rng.usize(..6)];
    let (start, flanks) = (
        rng.usize(..host.len() - length),
        [(); 2].map(|()| rng.usize(..longest / 2) * rng.usize(..2)),
    );
    let [before, after] = flanks.map(|length| simulate::messy_letters(rng, length));
    let read = [&before, &host[start..start + length], &after].concat();
    let complement = |&letter: &u8| b"TGAC"[usize::from(letter >> 1 & 3)];
    if rng.bool() { read.iter().rev().map(complement).collect() } else { read }
}

fn fasta(reads: &[impl AsRef<[u8]>]) -> Vec<u8> {
    Vec::from_iter(reads.iter().map(|read| [b">r\n", read.as_ref(), b"\n"].concat())).concat()
}

/// Fragment `n` is called `rn`, and a file has each `step`th read from the `first`.
fn fastq(reads: &[Vec<u8>], mates: usize, first: usize, step: usize) -> Vec<u8> {
    let record = |(index, read): (usize, &Vec<u8>)| {
        let header = format!("@r{}/{} x\n", index / mates, 1 + index % mates);
        [header.as_bytes(), read, b"\n+\n", &vec![b'I'; read.len()], b"\n"].concat()
    };
    reads.iter().enumerate().skip(first).step_by(step).flat_map(record).collect()
}

/// What `filter` makes of gzip files with these texts, if the device reads them in rounds of `bytes`.
fn of_gzip(
    engine: &Engine,
    filter: Filter,
    texts: &[Vec<u8>],
    bytes: usize,
) -> Result<([Vec<u8>; 3], Counts), String> {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        Vec::from_iter((0..texts.len()).map(|mate| folder.path().join(format!("{mate}.gz"))));
    for (path, text) in paths.iter().zip(texts) {
        let member = |part| simulate::deflated(&mut Rng::with_seed(bytes as u64), part);
        std::fs::write(path, Vec::from_iter(text.chunks(bytes / 2).flat_map(member))).unwrap();
    }
    let (files, mut written) = (paths::expand(&paths).unwrap(), <[Vec<u8>; 3]>::default());
    let pairing = if texts.len() == 2 { Pairing::Files(&files[1..]) } else { Pairing::Flagged };
    let handover = Some(Handover::in_rounds_of(engine, bytes));
    let counts = filter.run_with(engine, handover, &files[..1], pairing, |passed| {
        let parts = passed.records.iter().chain(&passed.dropped);
        written.iter_mut().zip(parts).for_each(|(all, part)| all.extend(part));
        Ok(())
    });
    let worded = |error| format!("{error:#}").replace(folder.path().to_str().unwrap(), "");
    counts.map(|counts| (written, counts)).map_err(worded)
}

fn list(host: &[u8], k: u8) -> KmerSet {
    KmerSet::read(Input::new("host", Cursor::new(fasta(&[host]))).unwrap(), Some(k), Simd::best())
        .unwrap()
}

fn agrees_with_plain(engine: &Engine, rounds: usize, host_letters: usize, reads: usize) {
    let mut rng = Rng::with_seed(60);
    let file = tempfile::NamedTempFile::new().unwrap();
    for (round, k) in (0..rounds).zip([31, 25, 21, 19, 13, 31, 2, 28].into_iter().cycle()) {
        let (host, mates) = (host(&mut rng, host_letters), 1 + round % 2);
        let longest = if round % 5 == 4 { 1900 } else { 200 };
        let reads = Vec::from_iter((0..reads).map(|_| read(&mut rng, &host, k.into(), longest)));
        let rule = Rule {
            min_hits: rng.bool().then(|| rng.u32(1..5)),
            min_fraction: rng.bool().then(|| [0.0, 0.02, 0.3][rng.usize(..3)]),
            min_entropy: [0.5, 0.0, 0.7, 0.9][rng.usize(..4)],
            invert: round % 3 == 1,
            mask: round % 3 == 2,
        };
        let list = HashSet::from_iter(canonical_kmers(&host, k));
        let kept = reads.chunks(mates).filter_map(|mates| {
            plain::filter(&Vec::from_iter(mates.iter().map(Vec::as_slice)), &list, k, &rule)
        });
        let expected = Vec::from_iter(kept.flatten());

        let input = Input::new("host", Cursor::new(fasta(&[&host]))).unwrap();
        let set = KmerSet::read(input, Some(k), engine.simd()).unwrap();
        let device_bytes = [usize::MAX, set.bytes() as usize / 2, 0][round / 2 % 3];
        let mut filter = Filter::new(set, rule);
        filter.sieves = vec![LazySieve::after([u64::MAX, 0, 5000][round % 7 / 3])];
        (filter.text_bytes, filter.max_device_bytes) =
            (rng.usize(100..100 * reads.len()), device_bytes);
        std::fs::write(&file, fasta(&reads)).unwrap();
        let (files, mut written) = (paths::expand(&[file.path().into()]).unwrap(), Vec::new());
        let pairing = if mates == 2 { Pairing::Interleaved } else { Pairing::Single };
        let sink = |passed: &Passed| {
            written.extend_from_slice(&passed.records[0]);
            Ok(())
        };
        let counts = filter.run(engine, &files, pairing, sink).unwrap();
        assert!(written == fasta(&expected), "round {round}, k={k}, {rule:?}");
        let sizes = |reads: &[Vec<u8>]| (reads.len() as u64, reads.concat().len() as u64);
        assert_eq!((counts.reads, counts.bases), sizes(&reads));
        assert_eq!((counts.reads_kept, counts.bases_kept), sizes(&expected));
    }
}

fn engine(backend: Backend) -> Engine {
    Engine::new(backend, NonZero::new(3).unwrap())
}

#[test]
fn every_instruction_set_agrees_with_a_hash_set() {
    for simd in Simd::available() {
        agrees_with_plain(&engine(Backend::Cpu).with_simd(simd), 24, 3000, 200);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_a_hash_set_on_small_cases_whatever_it_can_hold() {
    agrees_with_plain(&engine(Backend::Cuda), 12, 3000, 100);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_a_hash_set_on_large_cases() {
    agrees_with_plain(&engine(Backend::Cuda), 6, 400_000, 6000);
}

/// The device's own path is held to the CPU's, which the tests above hold to a hash set.
fn gzip_agrees_with_the_cpu(rounds: usize, count: usize, bytes: usize) {
    let (mut rng, cpu) = (Rng::with_seed(61), engine(Backend::Cpu));
    for (round, k) in (0..rounds).zip([31, 25, 21, 13, 31, 2, 28].into_iter().cycle()) {
        let (hosts, mates) = ([(); 2].map(|()| host(&mut rng, 3000)), 1 + round % 2);
        let longest = if round % 5 == 4 { 1900 } else { 200 };
        let mut reads = Vec::from_iter(
            (0..count).map(|index| read(&mut rng, &hosts[index / 8 % 2], k.into(), longest)),
        );
        // A gap is no letter, so the device would stop at it.
        reads.iter_mut().flatten().filter(|letter| **letter == b'-').for_each(|gap| *gap = b'N');
        let mut texts = Vec::from_iter((0..mates).map(|mate| fastq(&reads, mates, mate, mates)));
        let text = &mut texts[rng.usize(..mates)];
        let from = rng.usize(text.len() / 2..text.len() * 3 / 4);
        let at = from + memchr::memmem::find(&text[from..], b"\n@r").unwrap();
        let is_usual = round / 2 % 3 == 0;
        match round / 2 % 12 {
            1 => text.insert(at, b'\n'),
            2 => text[at + 2] = b'q',
            3 | 9 => *text = String::from_utf8_lossy(text).replace('\n', "\r\n").into(),
            4 => text.truncate(at + 1),
            5 => text.truncate(text.len() - 1),
            7 => text.truncate(from),
            8 => text[from] = b' ',
            10 => text.insert(at + 3, b'\r'),
            11 => texts = vec![fastq(&reads, 2, 0, 1)],
            _ => {}
        }
        let rule = Rule {
            min_hits: rng.bool().then(|| rng.u32(1..5)),
            min_fraction: rng.bool().then(|| [0.0, 0.02, 0.3][rng.usize(..3)]),
            min_entropy: [0.5, 0.0, 0.7, 0.9][rng.usize(..4)],
            invert: round % 3 == 1,
            mask: false,
        };
        let (parts_mates, gpu) = (mates == 2 && rng.bool(), engine(Backend::Cuda));
        let [found, expected] = [&gpu, &cpu].map(|engine| {
            let filter =
                Filter::new(list(&hosts[0], k), rule).or(list(&hosts[1][..1500], 27)).unwrap();
            of_gzip(engine, filter.parting_mates(parts_mates).with_dropped(None), &texts, bytes)
        });
        assert!(
            found == expected,
            "round {round}: {:?}, not {:?}",
            found.map(|own| own.1),
            expected.map(|own| own.1)
        );
        // The host's path takes a few batches, and the device's one for each round.
        assert!(!is_usual || gpu.tally().cuda_batches > 4, "round {round}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_filters_gzip_as_the_cpu_does_in_small_cases() {
    gzip_agrees_with_the_cpu(6, 400, 3000);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_filters_gzip_as_the_cpu_does_in_large_cases() {
    gzip_agrees_with_the_cpu(48, 20_000, 100_000);
}

#[test]
fn the_fraction_is_exact() {
    let needed = |k, windows| Rule::default().threshold(k, 3_000_000_000).hits_needed(windows);
    assert_eq!([1, 200, 201, 700, 701].map(|windows| needed(21, windows)), [2, 2, 3, 7, 8]);
    assert_eq!([1, 8, 9, 10_000, 10_001].map(|windows| needed(31, windows)), [1, 1, 2, 2, 3]);
}
