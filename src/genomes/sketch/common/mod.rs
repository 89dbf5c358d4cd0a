//! The k-mers that win a bucket in many genomes, and so say little about any one of them.

mod groups;
#[cfg(test)]
mod tests;
mod winners;

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Basis, Inputs, Report};
use crate::engine::pipeline::Engine;
use crate::engine::spill::Spill;
use crate::io::number::counting;
use crate::reads::blacklist::{Builder, Letters, count_kmers};
use crate::sequence::unhash;
use crate::summary::{Summary, count};
use groups::Groups;
use winners::Winning;

/// The winners are sorted in this many parts.
const PARTS: usize = 128;
/// A larger part goes to a temporary file.
const PART_BYTES_IN_MEMORY: usize = 2 << 20;
/// Parts are sorted side by side as far as they fit in this.
const SORTED_BYTES: usize = 512 << 20;

/// What makes a k-mer common.
#[derive(Clone, Debug, clap::Args)]
pub struct CommonOptions {
    /// List a k-mer that wins in this many genomes, or groups
    #[arg(long, value_name = "N", value_parser = counting::<NonZero<usize>>)]
    pub min_groups: NonZero<usize>,
    /// Each genome's group, such as its genus, as lines of a name, a tab and a group
    #[arg(long, value_name = "FILE")]
    pub groups: Option<PathBuf>,
}

/// Writes the `.kbl` file of the k-mers that win a bucket in many `genomes`. Of tied winners the
/// smaller hash wins.
///
/// Once a winner is listed the runner-up takes its place, so `basis` should have many more buckets
/// than the sketches that are to use the list. Each winner takes 12 bytes, in the temporary folder
/// past 256 MiB in all. Sorting them takes 512 MiB more, or a 128th of them if that is larger.
pub fn common(
    engine: &Engine,
    genomes: Inputs,
    basis: &Basis,
    options: &CommonOptions,
    output: &mut (impl Write + Send),
) -> Result<Summary> {
    basis.check()?;
    let (k, min_groups) = (basis.settings().k, options.min_groups);
    let Common { kmers, groups, report } =
        common_kmers(engine, genomes, basis, options.groups.as_deref(), min_groups)?;
    let (listed, mut among) = (kmers.len() as u64, count(report.sketches, "genome", "genomes"));
    if options.groups.is_some() {
        among = format!("{} of {among}", count(groups, "group", "groups"));
    }
    ensure!(
        listed > 0,
        "no k-mer wins in {min_groups} of the {among}, so there is nothing to list"
    );
    let builder = Builder { simd: engine.simd(), ..Builder::default() };
    engine.install(|| builder.write(&Letters::of_kmers(kmers.into_iter(), k)?, "", k, output))?;
    Ok(Summary {
        line: format!("{} common to at least {min_groups} of {among}", count_kmers(listed, k)),
        records: report.records,
        counts: vec![
            ("bases", report.bases),
            ("genomes", report.sketches),
            ("groups", groups),
            ("kmers", listed),
        ],
        warnings: report.remarks().warnings,
        ..Summary::default()
    })
}

struct Common {
    /// Canonical, and in ascending order.
    kmers: Vec<u64>,
    /// The groups that had a genome or, without groups, the genomes.
    groups: u64,
    report: Report,
}

fn common_kmers(
    engine: &Engine,
    genomes: Inputs,
    basis: &Basis,
    groups: Option<&Path>,
    min_groups: NonZero<usize>,
) -> Result<Common> {
    let mut parts = Vec::from_iter((0..PARTS).map(|_| Part::new()));
    let groups = groups.map(|path| Groups::read(path, genomes.kinds())).transpose()?;
    let mut groups_met = HashSet::new();
    let method = Winning(basis.settings().clone());
    let report = genomes.bare().gather(engine, basis, method, |genome, winners, report| {
        let own_number = report.sketches as u32;
        let group = groups.as_ref().map_or(Ok(own_number), |groups| groups.of(&genome.name))?;
        groups_met.insert(group);
        let add = |&hash: &u64| parts[hash as usize % PARTS].add(hash, group);
        winners.iter().flatten().try_for_each(add)
    })?;

    let mut kmers = Vec::new();
    let side_by_side = (SORTED_BYTES / (parts[0].0.len() as usize + 1)).max(1);
    for parts in parts.chunks(side_by_side) {
        let common = parts.par_iter().map(|part| part.hashes_in(min_groups.get()));
        let hashes = engine.install(|| common.collect::<Result<Vec<_>>>())?;
        kmers.extend(hashes.iter().flatten().map(|&hash| unhash(hash, basis.settings().seed)));
    }
    engine.pool()?.install(|| kmers.par_sort_unstable());
    Ok(Common { kmers, groups: groups_met.len() as u64, report })
}

/// A hash, high half first, and a group in which it won.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
struct Win([u32; 3]);

impl Win {
    fn hash(self) -> u64 {
        u64::from(self.0[0]) << 32 | u64::from(self.0[1])
    }
}

/// The wins of some of the hashes.
struct Part(Spill);

impl Part {
    fn new() -> Self {
        Self(Spill::new(PART_BYTES_IN_MEMORY))
    }

    fn add(&mut self, hash: u64, group: u32) -> Result<()> {
        self.0.push(bytemuck::bytes_of(&Win([(hash >> 32) as u32, hash as u32, group])))
    }

    /// The hashes that won in at least this many groups, in ascending order.
    fn hashes_in(&self, groups: usize) -> Result<Vec<u64>> {
        let mut wins: Vec<Win> = bytemuck::zeroed_vec(self.0.len() as usize / size_of::<Win>());
        self.0.read_at(0, bytemuck::cast_slice_mut(&mut wins))?;
        wins.par_sort_unstable_by_key(|win| (win.hash(), win.0[2]));
        wins.dedup();
        let common = wins.chunk_by(|a, b| a.hash() == b.hash()).filter(|wins| wins.len() >= groups);
        Ok(common.map(|wins| wins[0].hash()).collect())
    }
}
