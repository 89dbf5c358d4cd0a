//! The k-mers that win a bucket in many genomes, and so say little about any one of them.

use std::collections::HashMap;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::num::NonZero;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use rayon::prelude::*;
use tempfile::SpooledTempFile;

use super::collect::{Collector, Method};
use super::score::{Rank, kmers_to_fill};
use super::{Basis, Inputs, Report, Scoring, Settings};
use crate::kmer::unhash;
use crate::pipeline::Engine;

/// The winners are sorted in this many parts, one after the other.
const PARTS: usize = 128;
/// A larger part goes to a temporary file.
const PART_BYTES_IN_MEMORY: usize = 2 << 20;

/// What [`common_kmers`] found.
#[derive(Clone, Debug)]
pub struct Common {
    /// Canonical, and in ascending order.
    pub kmers: Vec<u64>,
    /// The groups that had a genome or, without groups, the genomes.
    pub groups: u64,
    /// What was read. `sketches` counts the genomes.
    pub report: Report,
}

/// The k-mers that win a bucket in at least `min_groups` genomes or, if `groups` gives each
/// genome's name a group, in at least that many groups. Of tied winners the smaller hash wins.
///
/// Once a winner is listed the runner-up takes its place, so `basis` should have many more buckets
/// than the sketches that are to use the list. Each winner takes 12 bytes, in the temporary folder
/// past 256 MiB in all, and 1 in 128 of them is in memory while they are sorted.
pub fn common_kmers(
    engine: &Engine,
    genomes: Inputs,
    basis: &Basis,
    groups: Option<&HashMap<String, String>>,
    min_groups: NonZero<usize>,
) -> Result<Common> {
    let spill_failure = "cannot keep the winners in the temporary folder; TMPDIR names another";
    let mut parts = Vec::from_iter((0..PARTS).map(|_| Part::new()));
    let mut numbers = HashMap::new();
    let method = Winning(basis.settings().clone());
    let report = genomes.gather(engine, basis, method, |genome, winners, report| {
        let next = numbers.len() as u32;
        let group = match groups.map(|groups| groups.get(&genome.name)) {
            None => report.sketches as u32,
            Some(Some(group)) => *numbers.entry(group).or_insert(next),
            Some(None) => bail!("the genome {} is in none of the groups", genome.name),
        };
        let add = |&hash: &u64| parts[hash as usize % PARTS].add(hash, group);
        winners.iter().flatten().try_for_each(add).context(spill_failure)
    })?;

    let mut kmers = Vec::new();
    for part in parts {
        let wins = part.into_distinct().context(spill_failure)?;
        let by_hash = wins.chunk_by(|a, b| a.hash() == b.hash());
        let common = by_hash.filter(|wins| wins.len() >= min_groups.get());
        kmers.extend(common.map(|wins| unhash(wins[0].hash(), basis.settings().seed)));
    }
    kmers.par_sort_unstable();
    let groups = groups.map_or(report.sketches, |_| numbers.len() as u64);
    Ok(Common { kmers, groups, report })
}

/// A hash, high half first, and a group in which it won.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
struct Win([u32; 3]);

impl Win {
    fn hash(self) -> u64 {
        u64::from(self.0[0]) << 32 | u64::from(self.0[1])
    }
}

struct Part {
    file: BufWriter<SpooledTempFile>,
    wins: usize,
}

impl Part {
    fn new() -> Self {
        Self { file: BufWriter::new(SpooledTempFile::new(PART_BYTES_IN_MEMORY)), wins: 0 }
    }

    fn add(&mut self, hash: u64, group: u32) -> io::Result<()> {
        self.wins += 1;
        self.file.write_all(bytemuck::bytes_of(&Win([(hash >> 32) as u32, hash as u32, group])))
    }

    fn into_distinct(self) -> io::Result<Vec<Win>> {
        let (mut file, mut wins) = (self.file.into_inner()?, bytemuck::zeroed_vec(self.wins));
        file.rewind()?;
        file.read_exact(bytemuck::cast_slice_mut(&mut wins))?;
        wins.par_sort_unstable();
        wins.dedup();
        Ok(wins)
    }
}

struct Winning(Settings);

/// The first k-mer of each bucket.
struct Winners {
    scoring: Scoring,
    appetite: usize,
    ranks: Mutex<Vec<Rank>>,
}

impl Method for Winning {
    type Collector = Winners;
    type Outcome = Vec<u64>;

    const ACTIVITY: &'static str = "sketching";
    const COLLECTORS_PER_BATCH: usize = usize::MAX;

    fn collects(&self, _: bool) -> bool {
        true
    }

    fn admit_sketches(&self, label: &str) -> Result<()> {
        bail!("{label} holds sketches, which do not keep their k-mers; give the genomes")
    }

    fn new_collector(&self) -> Winners {
        let Self(settings) = self;
        Winners {
            scoring: settings.scoring(),
            appetite: kmers_to_fill(settings.buckets) as usize,
            ranks: Mutex::new(vec![Rank::NONE; settings.buckets]),
        }
    }

    fn settle(&self, winners: &Winners) -> (Vec<u64>, usize) {
        let hashes = winners.hashes();
        let bytes = size_of_val(&*hashes);
        (hashes, bytes)
    }
}

impl Winners {
    fn hashes(&self) -> Vec<u64> {
        let ranks = self.ranks.lock();
        ranks.iter().filter(|&&rank| rank != Rank::NONE).map(|rank| rank.hash()).collect()
    }
}

impl Collector for Winners {
    fn limit(&self) -> u64 {
        let lowest = self.ranks.lock().iter().map(|rank| rank.score()).min();
        self.scoring.hash_limit_to_reach(lowest.unwrap_or(0))
    }

    fn appetite(&self) -> usize {
        self.appetite
    }

    fn add(&self, hashes: &[u64]) {
        let mut ranks = self.ranks.lock();
        let last_bucket = ranks.len() - 1;
        for &hash in hashes {
            let winner = &mut ranks[hash as usize & last_bucket];
            *winner = self.scoring.rank(hash).min(*winner);
        }
    }

    fn absorb(&self, other: &Self) {
        self.add(&other.hashes());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use fastrand::Rng;

    use super::*;
    use crate::io::paths;
    use crate::pipeline::Backend;
    use crate::simulate::{bases, messy_letters};
    use crate::sketch::simulate::{runs, write};
    use crate::sketch::{Grouping, Options, Per, plain};

    /// Buckets, exponent, whether each record is a genome, and whether there are groups.
    fn assert_common_as_plain(backend: Backend, cases: &[(usize, u8, bool, bool)]) {
        let (mut rng, folder) = (Rng::with_seed(21), tempfile::tempdir().unwrap());
        let pool = [30_000, 9000, 2000, 300, 10].map(|length| messy_letters(&mut rng, length));
        let mut record = || [pool[rng.usize(..5)].repeat(2), bases(&mut rng, 500)].concat();
        let files = [(); 6].map(|()| Vec::from_iter((0..3).map(|_| record())));
        for (number, records) in files.iter().enumerate() {
            write(&folder.path().join(format!("{number}.fa")), records);
        }
        let halves = HashMap::from_iter((0..6).map(|n| (n.to_string(), (n / 2).to_string())));

        for &(buckets, exponent, is_per_record, has_groups) in cases {
            let options =
                Options { buckets: Some(buckets), exponent: Some(exponent), ..Options::default() };
            let basis = Basis::new(&options, None).unwrap();
            let (per, genomes) = match is_per_record {
                true => (Per::Record, files.concat()),
                false => (Per::File, files.iter().map(|records| records.join(&b'N')).collect()),
            };
            let mut wins = HashMap::<u64, HashSet<usize>>::new();
            for (number, letters) in genomes.iter().enumerate() {
                let kmers = plain::unlisted_kmers(letters, basis.settings());
                for (_, kmer) in plain::winners(kmers, basis.settings()).into_iter().flatten() {
                    wins.entry(kmer).or_default().insert(number >> u8::from(has_groups));
                }
            }
            let mut expected =
                Vec::from_iter(wins.keys().copied().filter(|kmer| wins[kmer].len() > 2));
            expected.sort();
            assert!(!expected.is_empty() && expected.len() < wins.len());

            let (groups, three) = (has_groups.then_some(&halves), NonZero::new(3).unwrap());
            for (engine, inputs) in
                runs(folder.path(), &Grouping { per, ..Grouping::default() }, backend)
            {
                let common = common_kmers(&engine, inputs, &basis, groups, three).unwrap();
                assert!(common.kmers == expected, "{buckets} buckets, {per:?}");
                assert_eq!(common.groups as usize, genomes.len() >> u8::from(has_groups));
            }
        }
    }

    /// With an exponent of 1 the smallest hash seldom wins, and one of 8 gives many ties.
    const LARGE: [(usize, u8, bool, bool); 4] = [
        (64, 1, false, false),
        (2048, 5, false, true),
        (2048, 8, true, false),
        (65_536, 5, true, false),
    ];

    #[test]
    fn common_kmers_are_the_plain_ones() {
        assert_common_as_plain(Backend::Cpu, &LARGE);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_finds_common_kmers_of_small_cases() {
        assert_common_as_plain(Backend::Cuda, &[(128, 5, true, false)]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_finds_common_kmers_of_large_cases() {
        assert_common_as_plain(Backend::Cuda, &LARGE);
    }

    #[test]
    fn a_genome_that_is_in_no_group_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("x.fa"), &[bases(&mut Rng::with_seed(22), 100)]);
        let files = paths::expand(&[folder.path().into()]).unwrap();
        let (inputs, one) =
            (Inputs::new(files, Grouping::default()).unwrap(), NonZero::<usize>::MIN);
        let (engine, basis) =
            (Engine::new(Backend::Cpu, one), Basis::new(&Options::default(), None));
        let refusal = common_kmers(&engine, inputs, &basis.unwrap(), Some(&HashMap::new()), one);
        assert_eq!(refusal.unwrap_err().to_string(), "the genome x is in none of the groups");
    }

    #[test]
    fn a_part_that_outgrows_memory_comes_back_whole() {
        let (mut part, distinct) = (Part::new(), PART_BYTES_IN_MEMORY as u64 / 12);
        (0..2 * distinct).for_each(|win| part.add((win % distinct) << 20, 7).unwrap());
        assert!(part.file.get_ref().is_rolled());
        let hashes = part.into_distinct().unwrap().into_iter().map(Win::hash);
        assert!(hashes.eq((0..distinct).map(|win| win << 20)));
    }
}
