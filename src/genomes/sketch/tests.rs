//! Holds both back ends, and the cutting into batches, to the plain sketch.

use std::num::NonZero;
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::io::samples::paths;
use crate::reads::blacklist::{Blacklist, DeviceBlacklist};
use crate::sequence::canonical_kmers;
use crate::simulate;

/// Pieces on either side of every word, block and tile boundary; and long ones whose floor is as
/// guessed, or lower because they repeat themselves.
fn awkward_pieces(rng: &mut Rng) -> Vec<Vec<u8>> {
    let lengths = [
        0, 1, 24, 25, 31, 32, 33, 63, 64, 65, 255, 256, 2047, 2049, 32_767, 32_768, 32_800, 150_000,
    ];
    let mut pieces: Vec<_> = lengths.map(|length| simulate::messy_letters(rng, length)).into();
    pieces.extend([simulate::bases(rng, 90_000), simulate::bases(rng, 1500).repeat(50)]);
    pieces.extend([vec![b'N'; 40_000], vec![b'A'; 40_000]]);
    rng.shuffle(&mut pieces);
    pieces
}

/// K, buckets, exponent, and whether there is a blacklist.
type Case = (u8, usize, u8, bool);

const SMALL: [Case; 1] = [(31, 64, 6, true)];
const LARGE: [Case; 7] = [
    (25, 2048, 5, false),
    (25, 2048, 5, true),
    (1, 64, 5, false),
    (16, 128, 2, false),
    (17, 8192, 8, true),
    (9, 16_384, 4, true),
    (21, 131_072, 5, false),
];

fn assert_sketches_as_plain(cases: &[Case], mut sketch: impl FnMut(&Settings, &mut Batch)) {
    let mut rng = Rng::with_seed(10);
    for &(k, buckets, exponent, is_filtered) in cases {
        let mut pieces = awkward_pieces(&mut rng);
        let listed = pieces.iter().flat_map(|piece| canonical_kmers(piece, k).step_by(9));
        let list = Arc::new(Blacklist::new(k, listed.collect()));
        let filter = if is_filtered { Filter::List(list) } else { Filter::None };
        let settings = Settings { k, buckets, exponent, seed: rng.u64(..), filter };
        let mut batch = Batch::new(300_000, buckets, Memory::Heap, Simd::best()).unwrap();
        while !pieces.is_empty() {
            batch.clear();
            let (mut expected, mut extra_bits) = (Vec::new(), Vec::new());
            while let Some(piece) = pieces.pop_if(|piece| batch.has_room_for(piece.len())) {
                batch.sequence.append(&piece);
                assert_eq!(batch.end_piece(), Composition::of(&piece));
                expected.push(plain::registers(&piece, &settings));
                extra_bits.extend(plain::extra_bits(&piece, &settings));
            }
            sketch(&settings, &mut batch);
            assert!(batch.rows().eq(&expected), "k={k}, {buckets} buckets");
            assert!(batch.wide_rows.iter().map(|&wide| wide as u16).eq(extra_bits));
        }
    }
}

#[test]
fn every_instruction_set_sketches_as_the_plain_version() {
    for simd in Simd::available() {
        assert_sketches_as_plain(&[&SMALL[..], &LARGE].concat(), |settings, batch| {
            CpuSketcher::new(settings, settings.lookup().as_ref(), simd).sketch(batch)
        });
    }
}

fn upload(gpu: &Gpu, settings: &Settings) -> Option<Arc<DeviceBlacklist>> {
    settings.lookup().map(|lookup| Arc::new(DeviceBlacklist::upload(gpu, &lookup).unwrap()))
}

fn assert_gpu_sketches_as_plain(cases: &[Case]) {
    let gpu = Gpu::open(0).unwrap();
    assert_sketches_as_plain(cases, |settings, batch| {
        let mut sketchers =
            CudaSketcher::for_streams(&gpu, settings, upload(&gpu, settings), 1).unwrap();
        sketchers[0].sketch(batch).unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_sketches_small_cases_as_the_plain_version() {
    assert_gpu_sketches_as_plain(&SMALL);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_sketches_large_cases_as_the_plain_version() {
    assert_gpu_sketches_as_plain(&LARGE);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_refuses_a_blacklist_arranged_for_other_settings() {
    let gpu = Gpu::open(0).unwrap();
    let filter = Filter::List(Arc::new(Blacklist::new(25, vec![1, 2, 3])));
    let settings = Settings { filter, ..Settings::default() };
    let uploaded = upload(&gpu, &settings);
    for other in
        [Settings { k: 24, ..settings.clone() }, Settings { buckets: 4096, ..settings.clone() }]
    {
        let refusal = CudaSketcher::for_streams(&gpu, &other, uploaded.clone(), 1).err().unwrap();
        assert!(refusal.to_string().starts_with("the blacklist on the GPU has"));
    }
}

#[test]
fn folding_and_merging_give_the_sketch_made_afresh() {
    let mut rng = Rng::with_seed(11);
    let (a, b) = (simulate::bases(&mut rng, 5000), simulate::bases(&mut rng, 300));
    let sketch = |letters: &[u8], buckets| {
        let settings = Settings { buckets, ..Settings::default() };
        Sketch {
            census: Census::default(),
            ..expected_sketch("", &[letters.into(), Vec::new()], &settings, true)
        }
    };
    for (own, other) in [(256, 256), (4096, 64), (64, 4096)] {
        let mut merged = sketch(&a, own);
        merged.merge(&sketch(&b, other));
        assert_eq!(merged, sketch(&[&a[..], b"N", &b].concat(), own.min(other)));
    }
}

fn expected_sketch(name: &str, records: &[Vec<u8>], settings: &Settings, carries: bool) -> Sketch {
    let (bases, letters) = (records.concat(), records.join(&b'N'));
    let census = Census {
        bases: bases.len() as u64,
        records: records.len() as u64,
        composition: Composition::of(&bases),
    };
    Sketch {
        name: name.into(),
        census,
        tags: Vec::new(),
        registers: plain::registers(&letters, settings),
        assembly: carries.then(|| simulate::assembly(&letters)),
        extra_bits: if carries { plain::extra_bits(&letters, settings) } else { Vec::new() },
    }
}

fn assert_batches_do_not_show(backend: Backend) {
    let mut rng = Rng::with_seed(12);
    let folder = tempfile::tempdir().unwrap();
    let mut files = Vec::new();
    for (name, count, longest) in [
        ("a.fa", 3, 9000),
        ("b.fq", 90, 150),
        ("c.fa", 0, 0),
        ("d.fa", 70, 70),
        ("e.fa.gz", 2, 9000),
    ] {
        let lengths: Vec<_> = (0..count).map(|_| rng.usize(..longest)).collect();
        let records: Vec<_> =
            lengths.into_iter().map(|length| simulate::messy_letters(&mut rng, length)).collect();
        let mut text = Vec::new();
        for letters in &records {
            text.extend(match name.ends_with(".fq") {
                true => {
                    [b"@r1\n", &letters[..], b"\n+\n", &vec![b'@'; letters.len()], b"\n"].concat()
                }
                false => {
                    [b">r1\n", &Vec::from_iter(letters.chunks(60)).join(&b'\n')[..], b"\n"].concat()
                }
            });
        }
        if name.ends_with(".gz") {
            text =
                sirocco::compress(sirocco::Format::Gzip, sirocco::deflate::Level::DEFAULT, &text);
        }
        std::fs::write(folder.path().join(name), text).unwrap();
        files.push((&name[..1], records));
    }
    let all_records: Vec<_> = files.iter().flat_map(|(_, records)| records.clone()).collect();

    for (k, batch_letters, threads) in
        [(25, 64, 3), (31, 100, 1), (2, 257, 2), (25, 2000, 5), (25, 1 << 20, 2)]
    {
        let engine = Engine::new(backend, NonZero::new(threads).unwrap());
        // Enough buckets that a lost or invented window shows.
        let basis =
            Basis::new(&Options { k: Some(k), buckets: Some(16_384), ..Options::default() }, None)
                .unwrap();
        let expect = |name, records: &[Vec<u8>], carries| {
            expected_sketch(name, records, basis.settings(), carries)
        };
        let carries = |name: &str, records: &[Vec<u8>]| name != "b" && !records.is_empty();
        let each_record = files.iter().flat_map(|(name, records)| {
            records.chunks(1).map(|record| expect("r1", record, carries(name, record)))
        });
        for (per, expected) in [
            (
                Per::File,
                Vec::from_iter(
                    files
                        .iter()
                        .map(|(name, records)| expect(name, records, carries(name, records))),
                ),
            ),
            (Per::Record, each_record.collect()),
            (Per::All, vec![expect("all", &all_records, false)]),
        ] {
            let files = paths::expand(&[folder.path().into()]).unwrap();
            let inputs = Inputs::new(
                files,
                Grouping { per, min_count: MinCount::ONE, ..Grouping::default() },
            )
            .unwrap()
            .with_batch_letters(batch_letters);
            let mut sketches = Vec::new();
            let collect = |sketch| {
                sketches.push(sketch);
                Ok(())
            };
            inputs.sketch(&engine, &basis, collect).unwrap();
            assert!(sketches == expected, "{per:?}, k={k}, batches of {batch_letters}");
        }
    }
}

#[test]
fn sketches_do_not_depend_on_where_batches_and_sections_end() {
    assert_batches_do_not_show(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_sketches_do_not_depend_on_where_batches_and_sections_end() {
    assert_batches_do_not_show(Backend::Cuda);
}
