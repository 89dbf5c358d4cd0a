//! Greedy dereplication.
//!
//! The genomes are put in order of merit, and each meets those after it. One that nobody has claimed
//! by its turn is a representative, and claims its hits unless they have a closer one. So only the
//! candidates of representatives are aligned, and those of members are not needed at all.

mod greedy;
mod membership;

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use super::annotations::Annotations;
use super::candidates::Gatherer;
use super::quality::Quality;
use super::row::{Row, millionths};
use super::{Criteria, Database, Pairing, Shard};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::io::number::{check, share};
use crate::summary::{Summary, count, some_of};
use membership::Membership;

/// The ANI of a species, for clusters that are given none.
pub const SPECIES_ANI: f64 = 95.0;
/// ANI says nothing of size, so without a minimum ratio a plasmid would join its host's cluster. A bin
/// that is half complete can have 40% of the bases of a whole one.
pub const SIZE_RATIO: f64 = 0.35;

/// How representatives are chosen, and what they may stand for.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Clusters")]
pub struct Clustering {
    /// Prefer representatives by CheckM2's table, or by lines of a name, a tab and a score [default: by size]
    #[arg(long, value_name = "FILE")]
    pub quality: Option<PathBuf>,
    /// The least ratio of the smaller genome to the larger, for one to represent the other [default: 0.35]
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

/// Writes each genome's representative. Of `criteria`, only the thresholds count, and ANI has 95 for a
/// default. Bare sketches need [`Criteria::no_align`].
pub fn clusters(
    engine: &Engine,
    database: Database,
    criteria: &Criteria,
    clustering: &Clustering,
    output: &mut impl Write,
) -> Result<Summary> {
    let label_column = database.label_column();
    let (members, summary) = find_clusters(engine, database, criteria, clustering)?;
    write_members(&members, label_column, output).map(|()| summary)
}

/// The rows of [`clusters`](fn@clusters), as values.
pub fn find_clusters(
    engine: &Engine,
    mut database: Database,
    criteria: &Criteria,
    clustering: &Clustering,
) -> Result<(Vec<Member>, Summary)> {
    criteria.prepare(&mut database)?;
    clustering.min_size_ratio.map_or(Ok(()), |ratio| check("min_size_ratio", ratio, share))?;
    if !criteria.no_align {
        refuse_bare(&database)?;
    }
    let mut qualities = vec![None; database.len()];
    if let Some(path) = &clustering.quality {
        let Annotations { values, warning } = Annotations::qualities(path, &database)?;
        database.remarks.warnings.extend(warning.map(|warning| warning + "; those rank last"));
        qualities = values;
    }
    let order = engine.install(|| Ok(by_merit(&database, &qualities)))?;
    let places = database.reorder(&order);

    let min_ani = criteria.min_ani.or(Some(SPECIES_ANI));
    let criteria =
        Criteria { min_ani, top: None, unfiltered: false, shard: Shard::WHOLE, ..*criteria };
    let ratio = clustering.min_size_ratio.unwrap_or(SIZE_RATIO);
    let membership =
        Membership::new(&criteria, ratio, order.iter().map(|&genome| qualities[genome]));
    let of_candidates = membership.of_candidates(database.settings().k);
    let job = Gatherer::job(engine, database.into(), &of_candidates, Pairing::Later, true);
    let (claims, aligned_pairs) = greedy::claims(engine, &job, &membership)?;

    let database = &job.plan.database;
    let member = |&genome: &usize| {
        let (representative, ani) =
            claims[genome].map_or((genome, 1.0), |claim| (claim.representative, claim.ani));
        Member {
            name: database.name(genome).into(),
            representative: database.name(representative).into(),
            ani,
            label: database.label(representative).map(Into::into),
        }
    };
    let (genomes, clusters) =
        (places.len() as u64, claims.iter().filter(|claim| claim.is_none()).count() as u64);
    let Summary { line: clauses, warnings, .. } = database.remarks.clone();
    let line = format!(
        "{} in {} ({}){clauses}",
        count(genomes, "sketch", "sketches"),
        count(clusters, "cluster", "clusters"),
        membership.describe()
    );
    let counts =
        vec![("references", genomes), ("clusters", clusters), ("aligned_pairs", aligned_pairs)];
    Ok((
        places.iter().map(member).collect(),
        Summary { line, records: genomes, counts, warnings, ..Summary::default() },
    ))
}

fn refuse_bare(database: &Database) -> Result<(), UsageError> {
    let is_bare = |&genome: &usize| {
        database.assembly(genome).is_none()
            && database.row(genome).iter().any(|&register| register > 0)
    };
    let bare =
        Vec::from_iter((0..database.len()).filter(is_bare).map(|genome| database.name(genome)));
    match bare.is_empty() {
        true => Ok(()),
        false => Err(UsageError(format!(
            "these sketches are bare, with no sequence to align: {}. Their ANI can be a point or two out, \
             which merges close species and splits incomplete genomes; sketch the assemblies again, or \
             give --no-align to cluster by that estimate",
            some_of(&bare)
        ))),
    }
}

/// The genomes' indexes by their scores, where those are known, and then by size. Ties keep their order.
fn by_merit(database: &Database, qualities: &[Option<Quality>]) -> Vec<usize> {
    let genomes = (0..database.len()).into_par_iter();
    let sizes: Vec<_> = genomes.map(|genome| Reverse(database.size(genome))).collect();
    let score = |genome: usize| qualities[genome].map_or(f64::MIN, |quality| quality.score);
    let mut order = Vec::from_iter(0..database.len());
    order.par_sort_by(|&a, &b| score(b).total_cmp(&score(a)).then(sizes[a].cmp(&sizes[b])));
    order
}

/// Writes a row for each of `members`. `label_column` is the [database's](Database::label_column).
fn write_members(members: &[Member], label_column: &str, output: &mut impl Write) -> Result<()> {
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
