//! Which of many short genomes may lie in a long one, at the cost of one pass over that.
//!
//! A short genome is stood for by *probes*: a few of its seeds, evenly spread. If it lies in the long one
//! at 95% identity, a quarter of those are among that one's seeds.

use anyhow::Result;

use super::filter::Filter;
use super::table::Seeds;
use crate::engine::simd::Simd;
use crate::genomes::identity::seeds::{NO_SEED, Seeding};
use crate::sequence::assembly::Assembly;
use crate::sequence::planes::Strands;

const MAX_PROBES: usize = 96;
/// A genome with this many has to show two, since a bacterium has one of them by chance for one in 50.
const PROBES_FOR_TWO: usize = 48;

/// The keys of a genome's probes.
pub fn probes(genome: &Assembly, simd: Simd) -> Result<Vec<u32>> {
    let mut keys = Vec::new();
    for_each_strand(genome, 1, simd, |all| keys.extend(all.iter().filter(|&&key| key != NO_SEED)))?;
    let count = keys.len().min(MAX_PROBES);
    let mut probes = Vec::from_iter((0..count).map(|probe| keys[probe * keys.len() / count]));
    probes.sort_unstable();
    probes.dedup();
    Ok(probes)
}

/// The probes of some genomes, which go by their order.
pub struct ProbeIndex {
    /// Each key and its genome, ascending.
    entries: Vec<(u32, u32)>,
    filter: Filter,
    /// How many of its probes each genome has to show.
    needs: Vec<u8>,
}

impl ProbeIndex {
    pub fn new(genomes: &[Vec<u32>]) -> Self {
        let owned = genomes
            .iter()
            .zip(0..)
            .flat_map(|(keys, genome)| keys.iter().map(move |&key| (key, genome)));
        let (mut entries, mut filter) = (Vec::from_iter(owned), Filter::default());
        entries.sort_unstable();
        filter.set([&genomes.concat(), &[]]);
        let needs = genomes.iter().map(|keys| 1 + u8::from(keys.len() >= PROBES_FOR_TWO)).collect();
        Self { entries, filter, needs }
    }

    /// The genomes that may lie in `long`, ascending.
    pub fn find_in(&self, long: &Assembly, simd: Simd) -> Result<Vec<usize>> {
        let mut passed = Vec::new();
        for_each_strand(long, 2, simd, |mut keys| {
            while let Some(hit) = self.filter.first_hit(keys, simd) {
                passed.push(keys[hit]);
                keys = &keys[hit + 1..];
            }
        })?;
        passed.sort_unstable();
        passed.dedup();
        let (mut shown, mut rest) = (Vec::new(), &self.entries[..]);
        for key in passed {
            rest = &rest[rest.partition_point(|entry| entry.0 < key)..];
            shown.extend(
                rest.iter().take_while(|entry| entry.0 == key).map(|entry| entry.1 as usize),
            );
        }
        shown.sort_unstable();
        let has_enough = |own: &&[usize]| own.len() >= self.needs[own[0]].into();
        Ok(shown.chunk_by(usize::eq).filter(has_enough).map(|own| own[0]).collect())
    }
}

/// Calls `visit` with the key of each cell, for the first `count` strands.
fn for_each_strand(
    genome: &Assembly,
    count: usize,
    simd: Simd,
    mut visit: impl FnMut(&[u32]),
) -> Result<()> {
    let (mut codes, mut ends) = (vec![0; genome.shape().words()], Vec::new());
    genome.load(&mut codes, &mut ends)?;
    let (mut strands, mut seeds) = (Strands::default(), Seeds::default());
    simd.specialise(
        #[inline(always)]
        || {
            strands.set(&codes, &ends);
            for strand in &strands.0[..count] {
                seeds.forget();
                seeds.find_once(strand, Seeding::OF_PROBES);
                visit(&seeds.keys);
            }
        },
    );
    Ok(())
}
