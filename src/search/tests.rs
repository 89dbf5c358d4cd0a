//! Holds both back ends to the plain search.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::gpu::{Gpu, Memory};
use crate::simd::Simd;
use crate::sketch::{Settings, Sketch};

/// Sketches that share anything from no buckets to all with one ancestor. Others differ from it
/// in a single bit, which the filter may not look at, and some have many buckets empty.
fn family(rng: &mut Rng, ancestor: &[u16], count: usize, has_empties: bool) -> Vec<Vec<u16>> {
    let member = |_| {
        let shared = [0, 0, 0, 3, 5, 7, ancestor.len() / 2, ancestor.len()][rng.usize(..8)];
        let empty_in_eight = if has_empties { [0, 0, 1, 7, 8][rng.usize(..5)] } else { 0 };
        let register = |(bucket, &inherited): (usize, &u16)| match rng.u8(..8) {
            chance if chance < empty_in_eight => 0,
            _ if bucket < shared => inherited,
            7 if shared == 3 => (inherited ^ 1 << rng.u32(..16)).max(1),
            _ => rng.u16(1..),
        };
        ancestor.iter().enumerate().map(register).collect()
    };
    (0..count).map(member).collect()
}

/// Buckets, references, queries, and whether some buckets are empty.
type Shape = (usize, usize, usize, bool);

const SMALL: [Shape; 4] =
    [(64, 0, 3, true), (64, 5, 0, true), (64, 1, 1, true), (128, 65, 67, true)];
const LARGE: [Shape; 6] = [
    (64, 330, 260, true),
    (128, 63, 65, false),
    (2048, 65, 17, true),
    (2048, 129, 11, false),
    (4096, 16, 64, true),
    (131_072, 3, 13, true),
];

fn assert_searches_as_plain<Searcher>(
    shapes: &[Shape],
    prepare: impl Fn(&Arc<Database>) -> Searcher,
    search: impl Fn(&Searcher, &mut Tile),
) {
    let mut rng = Rng::with_seed(14);
    for &(buckets, references, queries, has_empties) in shapes {
        let ancestor: Vec<u16> = (0..buckets).map(|_| rng.u16(1..)).collect();
        let mut database = Database::new(&Settings { buckets, ..Settings::default() });
        for registers in family(&mut rng, &ancestor, references, has_empties) {
            database.push(Sketch { registers, ..Sketch::default() }).unwrap();
        }
        let database = Arc::new(database);
        let searcher = prepare(&database);
        let mut tile = Tile::new(queries, buckets, 0, Memory::Heap).unwrap();
        family(&mut rng, &ancestor, queries, has_empties)
            .iter()
            .for_each(|registers| tile.push(registers));
        for min_equal in [0, 1, 5, buckets as u32, u32::MAX] {
            for own_index in [None, Some(0), Some(references / 2), Some(references)] {
                (tile.min_equal, tile.own_index) = (min_equal, own_index);
                search(&searcher, &mut tile);
                tile.hits.sort_by_key(|hit| (hit.query, hit.reference));
                let is_right = tile.hits == plain::hits(&tile, &database);
                assert!(
                    is_right,
                    "{queries} x {references} x {buckets}, {min_equal} equal, from {own_index:?}"
                );
            }
        }
    }
}

#[test]
fn every_instruction_set_searches_as_the_plain_version() {
    for simd in Simd::available() {
        let search = |database: &Arc<Database>, tile: &mut Tile| {
            CpuSearcher::new(database, simd).search(tile)
        };
        assert_searches_as_plain(&[&SMALL[..], &LARGE].concat(), Arc::clone, search);
    }
}

fn assert_gpu_searches_as_plain(shapes: &[Shape]) {
    let gpu = Gpu::open(0).unwrap();
    assert_searches_as_plain(
        shapes,
        |database| Arc::new(DeviceDatabase::upload(&gpu, database).unwrap()),
        // A new searcher takes hits to be sparse, and so filters.
        |database, tile| CudaSearcher::new(Arc::clone(database)).unwrap().search(tile).unwrap(),
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_searches_small_cases_as_the_plain_version() {
    assert_gpu_searches_as_plain(&SMALL);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_searches_large_cases_as_the_plain_version() {
    assert_gpu_searches_as_plain(&LARGE);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_loses_no_hit_when_its_buffer_overflows() {
    let mut database = Database::new(&Settings::default());
    let mut tile = Tile::new(400, 64, 5, Memory::Heap).unwrap();
    for _ in 0..400 {
        database.push(Sketch { registers: vec![7; 64], ..Sketch::default() }).unwrap();
        tile.push(&[7; 64]);
    }
    let uploaded = DeviceDatabase::upload(&Gpu::open(0).unwrap(), &database).unwrap();
    CudaSearcher::new(Arc::new(uploaded)).unwrap().search(&mut tile).unwrap();
    tile.hits.sort_by_key(|hit| (hit.query, hit.reference));
    assert!(tile.hits == plain::hits(&tile, &database));
}

#[test]
fn unrelated_sketches_match_by_chance_as_often_as_the_evalue_says() {
    let mut rng = Rng::with_seed(15);
    let settings = Settings::default();
    for (query_kmers, reference_kmers) in [(100.0, 100.0), (10.0, 200.0)] {
        // The least of n uniform hashes is exponential, with n k-mers to a bucket.
        let mut sketch = |kmers: f64| {
            let register =
                |_| settings.scoring().score((-rng.f64().ln() / kmers * u64::MAX as f64) as u64);
            Vec::from_iter((0..settings.buckets).map(register))
        };
        let queries: Vec<_> = (0..100).map(|_| sketch(query_kmers)).collect();
        let references: Vec<_> = (0..100).map(|_| sketch(reference_kmers)).collect();
        let (mut seen, mut expected) = (0.0, 0.0);
        for (query, reference) in
            queries.iter().flat_map(|query| references.iter().map(move |other| (query, other)))
        {
            let counts = plain::counts(query, reference);
            seen += f64::from(counts.equal.min(1));
            expected +=
                10f64.powf(Counts { equal: 1, ..counts }.log10_evalue(settings.scoring(), 1));
        }
        assert!((seen - expected).abs() < 4.0 * expected.sqrt(), "{seen} against {expected}");
    }
}
