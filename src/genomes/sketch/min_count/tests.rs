//! Holds counting to a plain map, and `auto` to the spectra that samples are expected to have.

use std::collections::HashMap;

use fastrand::Rng;

use super::*;
use crate::engine::pipeline::Backend;
use crate::genomes::sketch::simulate::{reads, runs, write};
use crate::genomes::sketch::{Basis, Grouping, Options, Per, plain};
use crate::sequence::hash;
use crate::simulate::{bases, messy_letters};

fn fixed(count: u32) -> MinCount {
    MinCount::Fixed(NonZero::new(count).unwrap())
}

/// Counts everything, and then keeps what fits the capacity.
fn plain_counted(records: &[Vec<u8>], counting: &Counting) -> Counted {
    let Counting { settings, capacity, min_count } = counting;
    let all = plain::kmer_counts(&records.join(&b'N'), settings);
    let rank = |kmer: u64| settings.scoring().rank(hash(kmer, settings.seed));
    let mut shards = vec![Vec::new(); SHARDS];
    all.keys().for_each(|&kmer| shards[hash(kmer, settings.seed) as usize % SHARDS].push(kmer));
    let is_partial = Vec::from_iter(shards.iter().map(|shard| shard.len() > capacity / SHARDS));
    let mut kept = HashMap::new();
    for mut shard in shards {
        shard.sort_by_key(|&kmer| rank(kmer));
        kept.extend(shard.into_iter().take(capacity / SHARDS).map(|kmer| (kmer, all[&kmer])));
    }
    let mut spectrum = Spectrum::default();
    kept.values().for_each(|&count| spectrum.add(count));
    let cut = match min_count {
        MinCount::Auto => spectrum.cut(settings.k),
        MinCount::Fixed(count) => Some(count.get()),
    };
    let winners_from = |counts: &HashMap<u64, u32>, least: u32| {
        plain::winners(counts.keys().copied().filter(|kmer| counts[kmer] >= least), settings)
    };
    let least = cut.unwrap_or(1);
    let (exact, stand_ins) = (winners_from(&all, least), (1..least).rev());
    let stand_ins = Vec::from_iter(stand_ins.map(|least| winners_from(&kept, least)));
    let (mut registers, mut unsettled_buckets) = (Vec::new(), 0);
    for (bucket, mut winner) in winners_from(&kept, least).into_iter().enumerate() {
        if winner.is_none() && is_partial[bucket % SHARDS] {
            unsettled_buckets += 1;
            let stand_in = stand_ins.iter().find_map(|winners| winners[bucket]);
            winner = stand_in.filter(|_| *min_count == MinCount::Auto);
        } else {
            assert_eq!(winner, exact[bucket], "a settled bucket is that of unbounded counting");
        }
        registers.push(winner.map_or(0, |(score, _)| score));
    }
    let dropped = kept.values().filter(|&&count| count < least).sum::<u32>();
    let dropped = f64::from(dropped) / f64::from(kept.values().sum::<u32>().max(1));
    Counted {
        registers,
        min_count: least,
        dropped,
        unsettled_buckets,
        is_unexplained: cut.is_none(),
        is_refused: cut.is_none() && spectrum.is_telling(),
    }
}

/// The minimum count, what a sketch covers, the capacity, the exponent and whether there is a list.
type Case = (MinCount, Per, usize, u8, bool);

fn assert_counts_as_plain(backend: Backend, cases: &[Case]) {
    let mut rng = Rng::with_seed(20);
    let (folder, list) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let genome = bases(&mut rng, 3000);
    write(list.path(), &[genome[..1000].to_vec()]);
    let mut files = vec![
        ("mates_R1.fq", reads(&mut rng, &genome, 15.0)),
        ("mates_R2.fq", reads(&mut rng, &genome, 15.0)),
        ("others_1.fq", reads(&mut rng, &genome, 40.0)),
        ("others_2.fq", reads(&mut rng, &genome, 1.0)),
    ];
    let repeats = [messy_letters(&mut rng, 9000).repeat(3), genome, vec![b'A'; 40_000]];
    files.push(("repeats.fa", repeats.into()));
    files.iter().for_each(|(name, records)| write(&folder.path().join(name), records));
    let records = Vec::from_iter(files.into_iter().map(|(_, records)| records));

    let mut unsettled_buckets = 0;
    for &(min_count, per, capacity, exponent, is_filtered) in cases {
        let blacklist = is_filtered.then(|| list.path().into());
        let options = Options {
            buckets: Some(128),
            exponent: Some(exponent),
            blacklist,
            ..Options::default()
        };
        let basis = Basis::new(&options, None).unwrap();
        let counting = || Counting { capacity, ..Counting::new(min_count, basis.settings()) };
        let collected = &records[..if min_count == MinCount::Auto { 4 } else { 5 }];
        let samples = match per {
            Per::File => [&[collected[..2].concat()], &collected[2..]].concat(),
            Per::Record => collected.concat().into_iter().map(|record| vec![record]).collect(),
            Per::All => vec![collected.concat()],
        };
        let expected =
            Vec::from_iter(samples.iter().map(|sample| plain_counted(sample, &counting())));
        unsettled_buckets += expected[0].unsettled_buckets;
        for (engine, inputs) in
            runs(folder.path(), &Grouping { per, ..Grouping::default() }, backend)
        {
            let mut found = Vec::new();
            let report = inputs.gather(&engine, &basis, counting(), |_, counted, _| {
                found.extend(counted);
                Ok(())
            });
            assert_eq!(report.unwrap().joins.paired, u64::from(per == Per::File));
            assert!(found == expected, "{min_count:?}, {per:?}, {capacity} k-mers");
        }
    }
    assert!(unsettled_buckets > 0, "the capacity is reached");
}

fn large_cases() -> [Case; 6] {
    [
        (MinCount::Auto, Per::File, 1 << 20, 5, false),
        (MinCount::Auto, Per::File, 2048, 5, false),
        (MinCount::Auto, Per::All, 8192, 2, true),
        (fixed(3), Per::File, 1024, 5, true),
        (fixed(2), Per::All, 8192, 8, false),
        (fixed(2), Per::Record, 4096, 5, false),
    ]
}

#[test]
fn counts_are_the_plain_ones_whatever_the_batches_and_threads() {
    assert_counts_as_plain(Backend::Cpu, &large_cases());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_counts_small_cases_as_the_plain_version() {
    assert_counts_as_plain(Backend::Cuda, &[(MinCount::Auto, Per::File, 2048, 5, true)]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_counts_large_cases_as_the_plain_version() {
    assert_counts_as_plain(Backend::Cuda, &large_cases());
}

/// The cut of the expected spectrum of genomes with these sizes and depths, in reads of 150 bases.
fn cut_of(genomes: &[(f64, f64)], error_rate: f64) -> Option<u32> {
    let mut kmers_at = [0.0; 1500];
    for &(size, depth) in genomes {
        let (windows, intact) = (depth * 126.0 / 150.0, (1.0 - error_rate).powi(25));
        let each_variant = windows * intact / (1.0 - error_rate) * error_rate / 3.0;
        kmers_at[1] += size * (windows * (1.0 - intact) - 75.0 * each_variant);
        for (kmers, mean) in [(size, windows * intact), (75.0 * size, each_variant)] {
            for (count, at) in (1..).zip(&mut kmers_at[1..]) {
                let count = f64::from(count);
                *at += kmers * (count * mean.ln() - mean - libm::lgamma(count + 1.0)).exp();
            }
        }
    }
    let mut spectrum = Spectrum::default();
    for (count, kmers) in (0..).zip(kmers_at) {
        (0..(10_000.0 * kmers) as u64).for_each(|_| spectrum.add(count));
    }
    spectrum.cut(25)
}

#[test]
fn auto_cuts_one_genome_between_its_errors_and_its_coverage() {
    for error_rate in [0.001, 0.01, 0.02, 0.04] {
        let least = if error_rate > 0.03 { 15 } else { 8 };
        for depth in (least..40).chain([50, 70, 100, 150, 300, 500]).map(f64::from) {
            let cut = cut_of(&[(1.0, depth)], error_rate);
            let is_between = |cut: u32| cut > 1 && f64::from(cut) < 0.4 * depth;
            assert!(cut.is_some_and(is_between), "{depth}x, {error_rate}: {cut:?}");
        }
    }
    assert!(cut_of(&[(1.0, 30.0), (0.02, 300.0)], 0.01).is_some(), "a plasmid is no mixture");
    assert_eq!(cut_of(&[(1.0, 30.0)], 0.0), Some(1));
}

#[test]
fn auto_cuts_uneven_coverage_low() {
    for depth in [30.0, 100.0] {
        let parts =
            [0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.2, 1.5, 1.8, 2.2].map(|own| (0.1, own * depth));
        let cut = cut_of(&parts, 0.01);
        assert!(
            cut.is_some_and(|cut| cut > 2 && f64::from(cut) < 0.15 * depth),
            "{depth}x: {cut:?}"
        );
    }
}

#[test]
fn auto_finds_no_cut_where_a_genome_is_as_rare_as_errors() {
    for genomes in [
        &[(1.0, 0.1)][..],
        &[(1.0, 1.0)],
        &[(1.0, 3.0)],
        &[(1.0, 50.0), (3.0, 3.0), (3.0, 1.0)],
        &[(1.0, 20.0), (2.0, 3.0)],
        &[(1.0, 10.0), (2.0, 3.0)],
        &[(0.1, 30.0), (500.0, 0.1)],
    ] {
        assert_eq!(cut_of(genomes, 0.01), None, "{genomes:?}");
    }
}
