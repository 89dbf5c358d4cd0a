//! Holds both back ends' tables to a plain map, and the statistics to simulated truth.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use fastrand::Rng;

use super::job::Reading;
use super::lookup::{Lookup, Registers};
use super::sample::{Sample, Size};
use super::screening::{Hit, screen};
use super::sighting::{FLANK, PLACES, Sighting};
use super::survey::Survey;
use super::table::{MAX_SLOTS, Table};
use crate::engine::pipeline::Backend;
use crate::engine::simd::Simd;
use crate::genomes::search::{Criteria, Database, DatabaseOptions};
use crate::genomes::sketch::collect::SHARDS;
use crate::genomes::sketch::simulate::{mutated, reads, runs, write};
use crate::genomes::sketch::{Grouping, Settings, Sketch};
use crate::sequence::{canonical_kmers, code, hash};
use crate::simulate::{bases, messy_letters};

/// The count, the places and the flank of each hash.
type PlainTable = BTreeMap<u64, (u16, u32, u32)>;

/// The table of all the k-mers of `records`.
fn plain_table(records: &[Vec<u8>], Settings { k, seed, .. }: &Settings) -> PlainTable {
    let mut table = PlainTable::new();
    for letters in records {
        for (offset, window) in letters.windows((*k).into()).enumerate() {
            let Some(kmer) = canonical_kmers(window, *k).next() else { continue };
            let codes = |letters: &[u8]| Vec::from_iter(letters.iter().map(|&letter| code(letter)));
            let is_forward =
                codes(window).into_iter().flatten().fold(0, |all, own| all << 2 | u64::from(own))
                    == kmer;
            let after = match is_forward {
                true => codes(
                    &letters
                        [offset + window.len()..letters.len().min(offset + window.len() + FLANK)],
                ),
                false => {
                    let before = codes(&letters[offset.saturating_sub(FLANK)..offset]);
                    before.into_iter().rev().map(|own| Some(own? ^ 2)).collect()
                }
            };
            let (count, places, flank) = table.entry(hash(kmer, *seed)).or_default();
            *count = count.saturating_add(1);
            *places |= 1 << (offset % PLACES + if is_forward { 0 } else { PLACES });
            (0..)
                .zip(after.into_iter().map_while(|own| own))
                .for_each(|(base, own)| *flank |= 1 << (4 * base + own));
        }
    }
    table
}

/// The counts of what a look-up has found, in order.
fn counts(lookup: &Lookup) -> Vec<u16> {
    lookup.found.iter().map(|found| found.count).collect()
}

/// The buckets and the slots of a shard. The first case has too few, so that its limit falls.
const CASES: [(usize, usize); 3] = [(64, 256), (2048, 1 << 14), (8192, 1024)];

fn assert_tables_as_plain(backend: Backend, cases: &[(usize, usize)]) {
    let (mut rng, folder, references) =
        (Rng::with_seed(30), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (genome, poly_a) = (bases(&mut rng, 4000), vec![b'A'; 34_000]);
    let mut mate = |others| {
        [reads(&mut rng, &genome, 4.0), vec![messy_letters(&mut rng, others), poly_a.clone()]]
            .concat()
    };
    let mates = [mate(60_000), mate(40_000)];
    write(&folder.path().join("x_R1.fq"), &mates[0]);
    write(&folder.path().join("x_R2.fq"), &mates[1]);
    let relative = [mutated(&mut rng, &genome[..3000], 0.02), genome[..300].into()];
    write(&references.path().join("relative.fa"), &relative);

    for &(buckets, max_slots) in cases {
        let settings = Settings { k: 15, buckets, ..Settings::default() };
        let mut expected = plain_table(&mates.concat(), &settings);
        let fits = |&halvings: &u32| {
            let mut lengths = [0; SHARDS];
            expected
                .range(..=u64::MAX >> halvings)
                .for_each(|(&hash, _)| lengths[hash as usize % SHARDS] += 1);
            lengths.iter().all(|length| 4 * length <= 3 * max_slots)
        };
        let halvings = (0..).find(fits).unwrap();
        assert_eq!(halvings == 0, max_slots > 1024);
        expected.retain(|&hash, _| hash <= u64::MAX >> halvings);

        let (engine, inputs) =
            runs(references.path(), &Grouping::default(), Backend::Cpu).remove(1);
        let mut database =
            Database::load(&engine, inputs, &settings.clone().into(), &DatabaseOptions::default())
                .unwrap();
        let registers = database.row(0).to_vec();
        database.push(Sketch { registers: registers.clone(), ..Sketch::default() }).unwrap();
        let database = std::sync::Arc::new(database);
        // A stretch gives up its last base.
        let own = plain_table(
            &relative.each_ref().map(|letters| letters[..letters.len() - 1].to_vec()),
            &settings,
        );
        let unique =
            own.iter().filter(|(_, own)| own.0 == 1).filter_map(|(hash, _)| expected.get(hash));
        let mut of_sequence = Vec::from_iter(unique.map(|found| found.0));
        of_sequence.sort();
        let mut by_cell = BTreeMap::new();
        for (&hash, &(count, ..)) in &expected {
            let cell = by_cell
                .entry((hash as usize % buckets, settings.scoring().score(hash)))
                .or_insert(0);
            *cell = count.max(*cell);
        }
        let of_registers = Vec::from_iter(
            registers.iter().copied().enumerate().filter_map(|cell| by_cell.get(&cell).copied()),
        );

        for ((engine, inputs), text_bytes) in
            runs(folder.path(), &Grouping::default(), backend).into_iter().zip([3000, 1 << 20, 700])
        {
            let mut reading = Reading::new(&database);
            (reading.halvings, reading.max_slots, reading.text_bytes) = (0, max_slots, text_bytes);
            let (hashes, database) = (Vec::from_iter(expected.keys().copied()), database.clone());
            let settle = move |sample: &Sample| {
                let slots = hashes
                    .iter()
                    .filter_map(|&hash| Some((hash, sample.kmers.slot(sample.kmers.find(hash)?))));
                let table = PlainTable::from_iter(
                    slots.map(|(hash, slot)| (hash, (slot.count(), slot.places, slot.flank))),
                );
                let all = (0..SHARDS).flat_map(|shard| sample.kmers.of_shard(shard)).count();
                let mut of_sequence = counts(&Lookup::of_sequence(sample, &database, 0)?.unwrap());
                of_sequence.sort();
                let bare = Registers::new(sample, &database, 1);
                let (lookup, tallies) = (bare.look_up(1, |_| true), bare.tallies());
                assert_eq!(
                    tallies.iter().map(|tally| tally.found as usize).sum::<usize>(),
                    lookup.found.len()
                );
                Ok((table, all, of_sequence, counts(&lookup)))
            };
            let mut found = Vec::new();
            let sink = |_: &str, own| {
                found.push(own);
                Ok(())
            };
            reading.run(&engine, "", inputs.into_read_sets().unwrap().0, settle, sink).unwrap();
            assert!(of_sequence.len() > 50 && of_registers.len() > 20);
            assert!(
                found
                    == [(
                        expected.clone(),
                        expected.len(),
                        of_sequence.clone(),
                        of_registers.clone()
                    )],
                "{buckets}"
            );
        }
    }
}

#[test]
fn tables_and_look_ups_are_the_plain_ones_whatever_the_batches_and_threads() {
    assert_tables_as_plain(Backend::Cpu, &CASES);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fills_the_tables_of_small_cases() {
    assert_tables_as_plain(Backend::Cuda, &CASES[..1]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fills_the_tables_of_large_cases() {
    assert_tables_as_plain(Backend::Cuda, &CASES);
}

/// A reference's k-mers, the identity of its relative in the sample, and that one's k-mer depth.
type Member = (f64, f64, f64);

/// Screens for bare references, with a table of one k-mer in 2^`halvings`. An exponent of 8 makes cells eight
/// times the default, and so as full with an eighth of the k-mers. A tenth of the `others` are seen 20 times.
fn screen_simulated(
    members: &[Member],
    others: f64,
    halvings: u32,
    criteria: &Criteria,
) -> (Vec<Hit>, u64) {
    let mut rng = Rng::with_seed(31);
    let settings = Settings { exponent: 8, ..Settings::default() };
    let (mut database, mut hashes) = (Database::new(&settings), Vec::new());
    for &(kmers, identity, depth) in members {
        let mut sketch = Sketch::empty(String::new(), settings.buckets);
        for (bucket, register) in (0..).zip(&mut sketch.registers) {
            // The bucket's hashes in rising order: that of the register, and any more that the table keeps.
            let mut fraction = 0.0;
            while *register == 0 || (identity > 0.0 && fraction < 0.5f64.powi(halvings as i32)) {
                fraction -= (1.0 - rng.f64()).ln() * settings.buckets as f64 / kmers;
                if fraction >= 1.0 {
                    break;
                }
                let hash =
                    (fraction * u64::MAX as f64) as u64 >> 13 << 13 | rng.u64(..4) << 11 | bucket;
                // A k-mer that is one base off is read as this one once in 300 times.
                let (same, draw) = (identity.powi(25), rng.f64());
                let one_off = 25.0 * (1.0 - identity) * identity.powi(24);
                let mean = if draw < same {
                    depth
                } else {
                    f64::from(draw < same + one_off) * depth / 300.0
                };
                *register = settings.scoring().score(hash).max(*register);
                hashes.extend(repeat_n(hash, poisson(&mut rng, mean)));
            }
        }
        database.push(sketch).unwrap();
    }
    for other in 0..others as u64 >> halvings {
        hashes.extend(repeat_n(rng.u64(..) >> halvings, if other % 10 == 0 { 20 } else { 1 }));
    }
    let table = Table::new(settings.buckets, halvings, MAX_SLOTS, Simd::best());
    let mut sighting =
        |&hash: &u64| Sighting { hash, places: 1 << rng.u32(..32), flank: 0x1111_1111 };
    hashes
        .chunks(1 << 16)
        .for_each(|hashes| table.add(&Vec::from_iter(hashes.iter().map(&mut sighting))));
    let sample = Sample::new(
        table,
        &settings,
        Size { records: 1, bases: 1, windows: 1 },
        true,
        Simd::best(),
    );
    assert!(sample.kmers.halvings() == halvings);
    let survey = Survey::new(&sample, &database, criteria);
    (screen(&survey, criteria).unwrap(), survey.too_small)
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
    const REPEATS: usize = 12;
    let depths = [0.2, 0.65, 2.0, 6.0, 10.0, 20.0, 60.0];
    let kinds = Vec::from_iter(
        [1.0, 0.97, 0.95].iter().flat_map(|&ani| depths.map(|depth| (4e6, ani, depth))),
    );
    // The cells are about as full as the default ones are with 5 billion k-mers.
    let hits = screen_simulated(&kinds.repeat(REPEATS), 2e8, 10, &Criteria::default()).0;
    let mut covered = 0;
    for (kind, &(_, identity, depth)) in kinds.iter().enumerate() {
        let own = Vec::from_iter(hits.iter().filter(|hit| hit.reference % kinds.len() == kind));
        let mean =
            |of: fn(&Hit) -> f64| own.iter().map(|hit| of(hit)).sum::<f64>() / own.len() as f64;
        let (ani, found_depth) = (mean(|hit| hit.measure.ani[0]), mean(|hit| hit.measure.depth));
        covered += own
            .iter()
            .filter(|hit| (hit.measure.ani[1]..=hit.measure.ani[2]).contains(&identity))
            .count();
        // At less depth, so much other sequence hides many of the relatives.
        if depth > 0.5 {
            assert!(own.len() >= REPEATS * 3 / 4, "{identity} at {depth}: {} found", own.len());
            assert!(
                (ani - identity).abs() < if depth < 1.0 { 0.008 } else { 0.004 },
                "{identity} at {depth}: {ani}"
            );
            assert!(
                (found_depth / depth - 1.0).abs() < 0.2,
                "{identity} at {depth}: {found_depth}"
            );
        }
    }
    assert!(
        (0.91..0.99).contains(&(covered as f64 / hits.len() as f64)),
        "{covered} of {}",
        hits.len()
    );
}

#[test]
fn chance_hits_are_no_more_than_the_evalue_says() {
    let absent = [1e5, 1e6, 4e6, 1e8].map(|kmers| (kmers, 0.0, 0.0)).repeat(1000);
    let criteria = Criteria { min_matches: 1, max_evalue: 1000.0, ..Criteria::default() };
    let hits = screen_simulated(&absent, 1e8, 7, &criteria).0;
    for evalue in [0.01, 10.0, 100.0, 1000.0] {
        let count = hits.iter().filter(|hit| hit.log10_evalue <= f64::log10(evalue)).count() as f64;
        assert!(
            count <= evalue && (evalue < 100.0 || count > evalue / 20.0),
            "{count} at {evalue}"
        );
    }
}

#[test]
fn a_reference_with_too_few_kmers_in_the_table_gets_no_call() {
    let members = [(300.0, 1.0, 5.0), (300.0, 0.0, 0.0), (1e6, 1.0, 5.0), (1e6, 0.0, 0.0)];
    let (hits, too_small) = screen_simulated(&members, 1e9, 10, &Criteria::default());
    assert_eq!((Vec::from_iter(hits.iter().map(|hit| hit.reference)), too_small), (vec![2], 2));
}
