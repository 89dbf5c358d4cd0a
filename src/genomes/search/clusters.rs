//! Greedy dereplication.
//!
//! The genomes are put in order of merit, and each meets those after it. One that nobody has claimed
//! by its turn is a representative, and claims its hits unless they have a closer one. So hits are
//! used as they come, and those of members are not needed at all.

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;

use super::job::{Query, Reporter};
use super::row::{Row, millionths};
use super::{Database, Hit};
use crate::io::number::share;

/// The ANI of a species, for clusters that are given none.
pub const SPECIES_ANI: f64 = 95.0;
/// ANI says nothing of size, so without a minimum ratio a plasmid would join its host's cluster.
pub const SIZE_RATIO: f64 = 0.5;

/// How representatives are chosen, and what they may stand for.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Clusters")]
pub struct Clustering {
    /// Prefer representatives by CheckM2's table, or by lines of a name, a tab and a score [default: by size]
    #[arg(long, value_name = "FILE")]
    pub quality: Option<PathBuf>,
    /// The least ratio of the smaller genome to the larger, for one to represent the other [default: 0.5]
    #[arg(long, value_name = "RATIO", value_parser = share)]
    pub min_size_ratio: Option<f64>,
}

/// A genome, and the one that stands for its cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The genome's name.
    pub name: String,
    /// That of its representative, which may be itself.
    pub representative: String,
    /// The identity of the two, from 0 to 1.
    pub ani: f32,
    /// The representative's label, if it has one.
    pub label: Option<String>,
}

/// The genomes' indexes by their `scores`, where those are known, and then by size. Ties keep their
/// order.
pub(super) fn by_merit(database: &Database, scores: &[Option<f64>]) -> Vec<usize> {
    let genomes = (0..database.len()).into_par_iter();
    let sizes: Vec<_> = genomes.map(|genome| Reverse(database.cardinality(genome))).collect();
    let score = |genome| scores.get(genome).and_then(|&score| score).unwrap_or(f64::MIN);
    let mut order = Vec::from_iter(0..database.len());
    order.par_sort_by(|&a, &b| score(b).total_cmp(&score(a)).then(sizes[a].cmp(&sizes[b])));
    order
}

/// That `member` would join `representative`, if that turns out to be one.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    representative: u32,
    member: u32,
    ani: f32,
}

/// Turns hits into claims.
pub(super) struct Claimant {
    min_size_ratio: f64,
    /// Workers may see this late, which only costs them needless claims.
    is_member: Vec<AtomicBool>,
}

impl Claimant {
    pub fn new(min_size_ratio: f64, genomes: usize) -> Self {
        let is_member = (0..genomes).map(|_| false.into()).collect();
        Self { min_size_ratio, is_member }
    }
}

impl Reporter for Claimant {
    type Item = Claim;
    const SKIPS_HITS: bool = true;

    fn needs(&self, query: usize) -> bool {
        !self.is_member[query].load(Relaxed)
    }

    fn add(&self, Query { database, index, .. }: Query, hits: &[Hit], claims: &mut Vec<Claim>) {
        for hit in hits {
            let [a, b] = [index, hit.reference as usize].map(|genome| database.cardinality(genome));
            if a.min(b) as f64 >= self.min_size_ratio * a.max(b) as f64 {
                let ani = hit.counts.ani(database.settings().k);
                claims.push(Claim { representative: index as u32, member: hit.reference, ani });
            }
        }
    }
}

/// Each genome's best claim so far.
pub(super) struct Clusters(Vec<Option<Claim>>);

impl Clusters {
    pub fn new(genomes: usize) -> Self {
        Self(vec![None; genomes])
    }

    /// Takes claims in the order of their representatives.
    pub fn add(&mut self, claims: &[Claim], claimant: &Claimant) {
        for &claim in claims {
            let member = claim.member as usize;
            if self.0[claim.representative as usize].is_none()
                && self.0[member].is_none_or(|best| claim.ani > best.ani)
            {
                self.0[member] = Some(claim);
                claimant.is_member[member].store(true, Relaxed);
            }
        }
    }

    pub fn count(&self) -> usize {
        self.0.iter().filter(|claim| claim.is_none()).count()
    }

    /// Each genome's representative, given their `places` in `database`.
    pub fn members(&self, database: &Database, places: &[usize]) -> Vec<Member> {
        let member = |&genome: &usize| {
            let (representative, ani) = self.0[genome]
                .map_or((genome, 1.0), |claim| (claim.representative as usize, claim.ani));
            Member {
                name: database.name(genome).into(),
                representative: database.name(representative).into(),
                ani,
                label: database.label(representative).map(Into::into),
            }
        };
        places.iter().map(member).collect()
    }
}

/// Writes a row for each of `members`. `label_column` is the [database's](Database::label_column).
pub(super) fn write_members(
    members: &[Member],
    label_column: &str,
    output: &mut impl Write,
) -> Result<()> {
    writeln!(output, "name\trepresentative\tani{label_column}")?;
    let mut text = Vec::new();
    for Member { name, representative, ani, label } in members {
        text.clear();
        let mut row = Row(&mut text);
        row.text(name);
        row.text(representative);
        row.decimal::<4>(millionths(*ani));
        if !label_column.is_empty() {
            row.text(label.as_deref().unwrap_or("NA"));
        }
        row.end();
        output.write_all(&text)?;
    }
    Ok(())
}
