//! Holds both back ends' tables to a plain map, and the statistics to simulated truth.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;

use super::counts::Cell;
use super::layout::Layout;
use super::screening::{Hit, Screened, Screening};
use super::table::Table;
use crate::engine::pipeline::Backend;
use crate::engine::simd::Simd;
use crate::genomes::search::{Criteria, Database};
use crate::genomes::sketch::collect::{Collector, Method};
use crate::genomes::sketch::simulate::{reads, runs, write};
use crate::genomes::sketch::{Grouping, Settings, Sketch, plain};
use crate::sequence::hash;
use crate::simulate::{bases, messy_letters};

/// Gives the histogram of each level that is counted, and the cells of some registers in those.
struct Probe(Layout, Vec<u16>);

type Probed = (Vec<Option<Vec<u64>>>, Vec<Cell>);

impl Method for Probe {
    type Collector = Table;
    type Outcome = Probed;

    const ACTIVITY: &'static str = "";
    const COLLECTORS_PER_BATCH: usize = 1;

    fn collects(&self, _: bool) -> bool {
        true
    }

    fn admit_sketches(&self, _: &str) -> Result<()> {
        unreachable!("the samples are reads")
    }

    fn new_collector(&self, simd: Simd) -> Table {
        Table::new(self.0, 0, simd)
    }

    fn settle(&self, table: &Table, _: bool) -> (Probed, usize) {
        let (histograms, cells, tallies) = table.read(|counts| {
            let histograms =
                Vec::from_iter((0..self.0.levels).map(|level| counts.histogram(level)));
            (histograms, counts.cells(&self.1), counts.tally(&self.1))
        });
        for (level, tally) in (0..).zip(tallies) {
            let counts = cells.iter().filter(|cell| cell.level == level).map(|cell| cell.count);
            let found = counts.clone().filter(|&count| count > 0).count();
            assert_eq!(tally, [counts.count() - found, found].map(|cells| cells as u32));
        }
        ((histograms, cells), 0)
    }
}

fn plain_probed(letters: &[u8], settings: &Settings, Probe(layout, registers): &Probe) -> Probed {
    let mantissas = 1 << settings.scoring().mantissa_bits();
    let key = |bucket: usize, score: u16| (layout.level(score), bucket, score % mantissas);
    let mut table = HashMap::<_, u16>::new();
    for hash in plain::unlisted_kmers(letters, settings).map(|kmer| hash(kmer, settings.seed)) {
        let cell = table.entry(key(hash as usize % settings.buckets, layout.scoring.score(hash)));
        let count = cell.or_default();
        *count = count.saturating_add(1);
    }
    let cells = settings.buckets as u64 * u64::from(mantissas);
    let mut histograms = vec![vec![cells]; layout.levels];
    for (&(level, ..), &count) in &table {
        let (histogram, count) = (&mut histograms[level], usize::from(count));
        histogram.resize(histogram.len().max(count + 1), 0);
        (histogram[0], histogram[count]) = (histogram[0] - 1, histogram[count] + 1);
    }
    let histograms =
        Vec::from_iter(histograms.into_iter().map(|all| (20 * all[0] > cells).then_some(all)));
    let cell = |(bucket, &score): (usize, &u16)| {
        let (level, count) = (layout.level(score), table.get(&key(bucket, score)));
        let cell = Cell { level: level as u8, count: count.copied().unwrap_or(0) };
        (score > 0 && histograms[level].is_some()).then_some(cell)
    };
    let cells = registers.iter().enumerate().filter_map(cell).collect();
    (histograms, cells)
}

/// Buckets and exponent. The first case fills some levels.
fn assert_tables_as_plain(backend: Backend, cases: &[(usize, u8)]) {
    let (mut rng, folder) = (Rng::with_seed(30), tempfile::tempdir().unwrap());
    let (genome, poly_a) = (bases(&mut rng, 4000), vec![b'A'; 34_000]);
    let mut mate = |others| {
        [reads(&mut rng, &genome, 4.0), vec![messy_letters(&mut rng, others), poly_a.clone()]]
            .concat()
    };
    let mates = [mate(250_000), mate(150_000)];
    write(&folder.path().join("x_R1.fq"), &mates[0]);
    write(&folder.path().join("x_R2.fq"), &mates[1]);
    for (case, &(buckets, exponent)) in cases.iter().enumerate() {
        let settings = Settings { k: 15, buckets, exponent, ..Settings::default() };
        let registers = plain::registers(&[&genome[..300], &poly_a[..20]].concat(), &settings);
        let probe = || Probe(Layout::new(&settings), registers.clone());
        let expected = plain_probed(&mates.concat().join(&b'N'), &settings, &probe());
        assert_eq!(expected.0[1].is_none(), case == 0);
        for (engine, inputs) in runs(folder.path(), &Grouping::default(), backend) {
            let mut found = Vec::new();
            let gathered =
                inputs.gather(&engine, &settings.clone().into(), probe(), |_, probed, _| {
                    found.extend(probed);
                    Ok(())
                });
            assert!(gathered.is_ok() && found == [expected.clone()], "{buckets}, {exponent}");
        }
    }
}

const LARGE: [(usize, u8); 4] = [(64, 8), (128, 5), (64, 2), (512, 6)];

#[test]
fn tables_are_the_plain_ones_whatever_the_batches_and_threads() {
    assert_tables_as_plain(Backend::Cpu, &LARGE);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fills_the_tables_of_small_cases() {
    assert_tables_as_plain(Backend::Cuda, &LARGE[..1]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fills_the_tables_of_large_cases() {
    assert_tables_as_plain(Backend::Cuda, &LARGE);
}

/// A reference's k-mers, the identity of its relative in the sample, and that one's k-mer depth.
type Member = (f64, f64, f64);

/// An exponent of 8 makes the table an eighth of the default, and so as full with an eighth of the
/// k-mers. Only the hashes that can matter are drawn. A tenth of the `others` are seen 20 times.
fn screen_simulated(members: &[Member], others: f64, criteria: &Criteria) -> Screened {
    let mut rng = Rng::with_seed(31);
    let settings = Settings { exponent: 8, ..Settings::default() };
    let (mut database, mut hashes) = (Database::new(&settings), Vec::new());
    for &(kmers, identity, depth) in members {
        let mut sketch = Sketch::empty(String::new(), settings.buckets);
        for (bucket, register) in (0..).zip(&mut sketch.registers) {
            let fraction = -(1.0 - rng.f64()).ln() * settings.buckets as f64 / kmers;
            let hash = (fraction * u64::MAX as f64) as u64 >> 11 << 11 | bucket;
            // A k-mer that is one base off is read as this one once in 300 times.
            let (same, draw) = (identity.powi(25), rng.f64());
            let one_off = 25.0 * (1.0 - identity) * identity.powi(24);
            let mean =
                if draw < same { depth } else { f64::from(draw < same + one_off) * depth / 300.0 };
            if fraction < 1.0 {
                *register = settings.scoring().score(hash);
                hashes.extend(std::iter::repeat_n(hash, poisson(&mut rng, mean)));
            }
        }
        database.push(sketch).unwrap();
    }
    let screening = Screening::new(Arc::new(database), criteria);
    let table = screening.new_collector(Simd::best());
    table.add(&hashes);
    for level in 0..40 {
        let count = (others / 2f64.powi(level + 1)).min(2e6) as usize;
        let mut hashes = Vec::from_iter((0..count).map(|_| rng.u64(1 << 63..) >> level));
        hashes.extend(hashes[..count / 10].repeat(19));
        hashes.chunks(1 << 16).for_each(|hashes| table.add(hashes));
    }
    screening.settle(&table, true).0
}

fn poisson(rng: &mut Rng, mean: f64) -> usize {
    let mut time = 0.0;
    (0..)
        .take_while(|_| {
            time -= (1.0 - rng.f64()).ln();
            time < mean
        })
        .count()
}

#[test]
fn identity_and_depth_are_recovered_and_the_interval_holds_the_truth() {
    const REPEATS: usize = 60;
    let depths = [0.2, 0.65, 2.0, 6.0, 10.0, 30.0, 100.0];
    let kinds = Vec::from_iter(
        [1.0, 0.97, 0.95].iter().flat_map(|&ani| depths.map(|depth| (4e6, ani, depth))),
    );
    // As full as the default table is with 9 billion k-mers.
    let hits = screen_simulated(&kinds.repeat(REPEATS), 9e9 / 8.0, &Criteria::default()).hits;
    let mut covered = 0;
    for (kind, &(_, identity, depth)) in kinds.iter().enumerate() {
        let own = Vec::from_iter(hits.iter().filter(|hit| hit.reference % kinds.len() == kind));
        let mean =
            |of: fn(&Hit) -> f64| own.iter().map(|hit| of(hit)).sum::<f64>() / own.len() as f64;
        let (ani, found_depth) = (mean(|hit| hit.ani[0].into()), mean(|hit| hit.kmer_depth));
        let holds = |hit: &&&Hit| (hit.ani[1]..=hit.ani[2]).contains(&(identity as f32));
        covered += own.iter().filter(holds).count();
        // At less depth, so much other sequence hides many of the relatives.
        if depth > 0.5 {
            assert!(own.len() > REPEATS * 9 / 10, "{identity} at {depth}: {} found", own.len());
            assert!((ani - identity).abs() < 0.004, "{identity} at {depth}: {ani}");
            assert!(
                (found_depth / depth - 1.0).abs() < 0.15,
                "{identity} at {depth}: {found_depth}"
            );
        }
    }
    assert!(
        (0.92..0.98).contains(&(covered as f64 / hits.len() as f64)),
        "{covered} of {}",
        hits.len()
    );
}

#[test]
fn chance_hits_are_no_more_than_the_evalue_says() {
    let absent = [3e3, 1e5, 4e6, 1e8].map(|kmers| (kmers, 0.0, 0.0)).repeat(1000);
    let criteria = Criteria { min_matches: 1, max_evalue: 1000.0, ..Criteria::default() };
    let hits = screen_simulated(&absent, 1e8, &criteria).hits;
    for evalue in [0.01, 10.0, 100.0, 1000.0] {
        let count = hits.iter().filter(|hit| hit.log10_evalue <= f64::log10(evalue)).count() as f64;
        assert!(
            count <= evalue && (evalue < 100.0 || count > evalue / 20.0),
            "{count} at {evalue}"
        );
    }
}

#[test]
fn a_reference_whose_cells_are_full_gets_no_call() {
    let members = [(300.0, 1.0, 5.0), (300.0, 0.0, 0.0), (1e6, 1.0, 5.0), (1e6, 0.0, 0.0)];
    let Screened { hits, too_small, .. } = screen_simulated(&members, 1e9, &Criteria::default());
    assert_eq!((Vec::from_iter(hits.iter().map(|hit| hit.reference)), too_small), (vec![2], 2));
}
