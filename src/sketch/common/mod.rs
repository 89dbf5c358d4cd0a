//! The k-mers that win a bucket in many genomes, and so say little about any one of them.

mod groups;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use rayon::prelude::*;
use tempfile::SpooledTempFile;

use super::collect::{Collector, Method};
use super::score::{Rank, kmers_to_fill};
use super::{Basis, Inputs, Report, Scoring, Settings};
use crate::kmer::unhash;
use crate::pipeline::Engine;
use crate::simd::Simd;
use groups::Groups;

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

/// The k-mers that win a bucket in at least `min_groups` genomes or, given a file of
/// `name<TAB>group` for every genome, in that many `groups`. Of tied winners the smaller hash wins.
///
/// Once a winner is listed the runner-up takes its place, so `basis` should have many more buckets
/// than the sketches that are to use the list. Each winner takes 12 bytes, in the temporary folder
/// past 256 MiB in all, and 1 in 128 of them is in memory while they are sorted.
pub fn common_kmers(
    engine: &Engine,
    genomes: Inputs,
    basis: &Basis,
    groups: Option<&Path>,
    min_groups: NonZero<usize>,
) -> Result<Common> {
    let spill_failure = "cannot keep the winners in the temporary folder; TMPDIR names another";
    let mut parts = Vec::from_iter((0..PARTS).map(|_| Part::new()));
    let groups = groups.map(|path| Groups::read(path, genomes.kinds())).transpose()?;
    let mut groups_met = HashSet::new();
    let method = Winning(basis.settings().clone());
    let report = genomes.gather(engine, basis, method, |genome, winners, report| {
        let own_number = report.sketches as u32;
        let group = groups.as_ref().map_or(Ok(own_number), |groups| groups.of(&genome.name))?;
        groups_met.insert(group);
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
    Ok(Common { kmers, groups: groups_met.len() as u64, report })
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

    fn new_collector(&self, _: Simd) -> Winners {
        let Self(settings) = self;
        Winners {
            scoring: settings.scoring(),
            appetite: kmers_to_fill(settings.buckets) as usize,
            ranks: Mutex::new(vec![Rank::NONE; settings.buckets]),
        }
    }

    fn settle(&self, winners: &Winners, _: bool) -> (Vec<u64>, usize) {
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
