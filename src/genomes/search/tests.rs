//! Holds both back ends to the plain search.

use std::io::Write;
use std::num::NonZero;
use std::sync::Arc;

use fastrand::Rng;

use super::arrivals::Arrivals;
use super::costs::{Costs, Overlap, Work};
use super::job::{SearchJob, Source};
use super::plan::Plan;
use super::table::Table;
use super::*;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::genomes::sketch::{Settings, Sketch};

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
    [(64, 0, 3, true), (64, 5, 0, true), (64, 1, 1, true), (128, 65, 19, true)];
const LARGE: [Shape; 6] = [
    (64, 330, 140, true),
    (128, 63, 65, false),
    (2048, 65, 17, true),
    (2048, 129, 11, false),
    (4096, 16, 64, true),
    (131_072, 3, 3, true),
];

/// Each threshold on its own, the extremes, and a limit that cuts through ties.
fn all_criteria(buckets: usize) -> Vec<Criteria> {
    let (defaults, top) = (Criteria::default(), NonZero::new(3));
    let counted = |min_matches| Criteria { min_matches, max_evalue: f64::INFINITY, ..defaults };
    vec![
        Criteria { unfiltered: true, ..defaults },
        Criteria { unfiltered: true, top, ..defaults },
        counted(1),
        counted(buckets as u32),
        counted(u32::MAX),
        Criteria { min_matches: 0, max_evalue: 1e-6, ..defaults },
        Criteria { min_ani: Some(90.0), top, ..defaults },
        defaults,
    ]
}

fn database_of(buckets: usize, rows: Vec<Vec<u16>>) -> Arc<Database> {
    let mut database = Database::new(&Settings { buckets, ..Settings::default() });
    for registers in rows {
        database.push(Sketch { registers, ..Sketch::default() }).unwrap();
    }
    database.into()
}

/// No index, and each kind. With very many buckets the dense one gets fewer cells, to save memory.
fn indexes(database: &Database) -> [Option<Layout>; 3] {
    let buckets = database.settings().buckets;
    let dense = if buckets > 4096 { 64 } else { buckets };
    [None, Some(Layout::dense(dense)), Some(Layout::sparse(buckets, database.len()))]
}

/// `search` tries each of the ways that `prepare` has made, and says whether that one applies.
fn assert_searches_as_plain<Prepared>(
    shapes: &[Shape],
    prepare: impl Fn(&Arc<Database>) -> Vec<Prepared>,
    search: impl Fn(&Prepared, &Selection, &mut Tile) -> bool,
) {
    let mut rng = Rng::with_seed(14);
    for (number, &(buckets, references, queries, has_empties)) in shapes.iter().enumerate() {
        let ancestor: Vec<u16> = (0..buckets).map(|_| rng.u16(1..)).collect();
        let database = database_of(buckets, family(&mut rng, &ancestor, references, has_empties));
        let prepared = prepare(&database);
        let mut tile = Tile::new(queries, buckets, Memory::Heap).unwrap();
        family(&mut rng, &ancestor, queries, has_empties).iter().for_each(|row| tile.push(row));
        let (middle, later) = (references / 2, Pairing::Later);
        let places = [
            (Pairing::All, 0),
            (later, 0),
            (later, middle),
            (later, references),
            (Pairing::Others, middle),
        ];
        let all_criteria = all_criteria(buckets);
        let cases = all_criteria.iter().flat_map(|criteria| places.map(|place| (criteria, place)));
        for (criteria, place) in cases.skip(number % 3).step_by(3) {
            (tile.pairing, tile.first_query) = place;
            let selection =
                Selection::new(criteria, database.settings(), tile.pairing.candidates(references));
            let expected = plain::hits(&tile, &database, criteria);
            for (way, prepared) in prepared.iter().enumerate() {
                if search(prepared, &selection, &mut tile) {
                    tile.rank(criteria.top);
                    let case =
                        format!("{queries} x {references} x {buckets}, {place:?}, {criteria:?}");
                    assert!(tile.hits == expected, "way {way}: {case}");
                }
            }
        }
    }
}

#[test]
fn every_method_and_instruction_set_searches_as_the_plain_version() {
    let prepare = |database: &Arc<Database>| {
        let methods = indexes(database).map(|index| index.map_or(Method::Planes, Method::Index));
        let ways = methods.into_iter().chain([Method::Rows]);
        let ways =
            ways.flat_map(|method| Simd::available().into_iter().map(move |simd| (method, simd)));
        Vec::from_iter(ways.enumerate().map(|(way, (method, simd))| {
            let mut host = HostDatabase::new(Arc::clone(database));
            host.part_references = [50, 1000][way % 2];
            (host, method, simd)
        }))
    };
    assert_searches_as_plain(
        &[&SMALL[..], &LARGE].concat(),
        prepare,
        |(host, method, simd), selection, tile| {
            CpuSearcher::new(host, selection, *simd).search(tile, *method);
            true
        },
    );
}

/// With plenty of memory, and with so little that references visit and tiles take several passes.
fn assert_gpu_searches_as_plain(shapes: &[Shape]) {
    let gpu = Gpu::open(0).unwrap();
    let prepare = |database: &Arc<Database>| {
        let ways = indexes(database).map(|index| {
            [1 << 30, 3 * database.rows().len()].map(|bytes| {
                let device = DeviceDatabase::upload(&gpu, Arc::clone(database), index, bytes, 1);
                (Arc::new(device.unwrap()), bytes == 1 << 30)
            })
        });
        ways.concat()
    };
    assert_searches_as_plain(shapes, prepare, |(device, is_resident), selection, tile| {
        if device.has_index && selection.min_equal == 0 {
            return false;
        }
        // A new searcher expects few pairs, and so filters.
        CudaSearcher::new(Arc::clone(device), selection).unwrap().search(tile).unwrap();
        let downloaded = tile.hits.len();
        tile.rank(selection.top);
        assert!(!is_resident || tile.hits.len() == downloaded, "the device applies the limit");
        true
    });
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

/// More references than a part of either index holds, in which every counter and list overflows.
fn assert_searches_a_crowd(search: impl Fn(&Arc<Database>, Option<Layout>, &Selection, &mut Tile)) {
    let mut rng = Rng::with_seed(16);
    let twin = vec![7; 512];
    let row = |index| {
        if index % 1500 < 1400 { twin.clone() } else { (0..512).map(|_| rng.u16(..)).collect() }
    };
    let database = database_of(512, (0..66_000).map(row).collect());
    let mut tile = Tile::new(4, 512, Memory::Heap).unwrap();
    [0, 65_999, 1, 32_999].into_iter().for_each(|index| tile.push(database.row(index)));
    let criteria = Criteria { min_matches: 300, ..Criteria::default() };
    let selection = Selection::new(&criteria, database.settings(), database.len());
    for place in [(Pairing::All, 0), (Pairing::Later, 32_766), (Pairing::Later, 33_000)] {
        (tile.pairing, tile.first_query) = place;
        let expected = plain::hits(&tile, &database, &criteria);
        for index in indexes(&database) {
            search(&database, index, &selection, &mut tile);
            tile.rank(None);
            assert!(tile.hits == expected, "{place:?}, {index:?}");
        }
    }
}

#[test]
fn no_hit_is_lost_in_a_crowd() {
    assert_searches_a_crowd(|database, index, selection, tile| {
        let (host, method) =
            (HostDatabase::new(Arc::clone(database)), index.map_or(Method::Planes, Method::Index));
        CpuSearcher::new(&host, selection, Simd::best()).search(tile, method);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_loses_no_hit_when_its_buffer_overflows() {
    let gpu = Gpu::open(0).unwrap();
    assert_searches_a_crowd(|database, index, selection, tile| {
        let device = DeviceDatabase::upload(&gpu, Arc::clone(database), index, 1 << 30, 1).unwrap();
        CudaSearcher::new(Arc::new(device), selection).unwrap().search(tile).unwrap();
    });
}

/// `count` sketches of which the first `related` are one species.
fn collection(count: usize, related: usize, buckets: usize) -> Arc<Database> {
    let mut rng = Rng::with_seed(17);
    let ancestor: Vec<u16> = (0..buckets).map(|_| rng.u16(1..)).collect();
    let row = |index| {
        let register =
            |&inherited| if index < related && rng.bool() { inherited } else { rng.u16(1..) };
        ancestor.iter().map(register).collect()
    };
    database_of(buckets, (0..count).map(row).collect())
}

#[test]
fn auto_indexes_a_diverse_collection_for_many_queries_and_scans_a_redundant_one() {
    let method = |database: &Arc<Database>, pairing, queries, skips_hits| {
        Plan::new(Arc::clone(database), &Criteria::default(), pairing, skips_hits)
            .cpu_method(queries)
    };
    let (diverse, redundant) = (collection(12_000, 20, 256), collection(12_000, 6000, 256));
    let index = Method::Index(Layout::dense(256));
    assert_eq!(
        [1, 100, 10_000].map(|queries| method(&diverse, Pairing::All, queries, false)),
        [Method::Rows, Method::Planes, index]
    );
    assert_eq!(method(&diverse, Pairing::Later, 12_000, false), index);
    assert_eq!(method(&redundant, Pairing::Later, 12_000, false), Method::Planes);
    assert_eq!(method(&redundant, Pairing::Later, 12_000, true), index);

    assert_eq!(method(&collection(500, 500, 256), Pairing::Later, 500, false), Method::Rows);

    let strains = Criteria { min_ani: Some(99.0), ..Criteria::default() };
    let unclustered = Plan::new(redundant, &strains, Pairing::Later, true);
    assert_eq!(unclustered.cpu_method(12_000), Method::Planes);
}

#[test]
fn auto_takes_the_sparse_index_only_where_the_dense_one_is_far_larger() {
    let index = |buckets| {
        let (references, overlap) = (4000, Overlap::by_chance(buckets));
        let work = Work { references, buckets, queries: 100_000, pairs: 400_000_000, overlap };
        Costs::CPU.choose(Strategy::Auto, work, 5)
    };
    assert_eq!(index(2048), Some(Layout::dense(2048)));
    assert_eq!(index(65_536), Some(Layout::sparse(65_536, 4000)));
}

/// Tiles that are given up and searched again yield what any others do.
fn assert_overfull_tiles_lose_nothing(backend: Backend) {
    let engine = Engine::new(backend, NonZero::new(2).unwrap());
    let database = collection(200, 30, 64);
    for (pairing, top) in
        [(Pairing::All, None), (Pairing::Later, None), (Pairing::Others, NonZero::new(4))]
    {
        let table = |max_tile_hits| {
            let plan = Plan::new(
                Arc::clone(&database),
                &Criteria { top, ..Criteria::default() },
                pairing,
                false,
            );
            let mut job = SearchJob::new(&engine, plan, Table);
            job.max_tile_hits = max_tile_hits;
            let sketch = |index| Sketch {
                name: format!("q{index}"),
                registers: database.row(index).into(),
                ..Sketch::default()
            };
            let source = match pairing {
                Pairing::All => {
                    Source::stream(Arc::new(Arrivals::of((0..200).map(sketch).collect()).into()))
                }
                _ => Source::references(0..200),
            };
            let (mut text, mut report, mut tiles) = (Vec::new(), Report::default(), 0);
            let mut sink = |rows: &[u8]| {
                tiles += 1;
                Ok(text.write_all(rows)?)
            };
            Arc::new(job).run(source, &mut report, &mut sink).unwrap();
            assert_eq!(report.queries, 200);
            (text, tiles)
        };
        let ((whole, few_tiles), (pieced, many_tiles)) = (table(1 << 20), table(20));
        assert!(whole.len() > 1000 && whole == pieced && few_tiles < many_tiles, "{pairing:?}");
    }
}

#[test]
fn overfull_tiles_lose_nothing() {
    assert_overfull_tiles_lose_nothing(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_loses_nothing_when_a_tile_overflows() {
    assert_overfull_tiles_lose_nothing(Backend::Cuda);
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
