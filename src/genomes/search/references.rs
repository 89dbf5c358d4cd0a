//! From the files of references to a [`Database`].

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::annotations::Annotations;
use super::costs::{Costs, Overlap, Work};
use super::{Criteria, Database, Pairing, Shard, Strategy, counting};
use crate::engine::pipeline::Engine;
use crate::genomes::identity;
use crate::genomes::sketch::{Basis, Inputs};

/// CUDA starts while the references load, and so pays for a search that is this much smaller.
const WORTH_OF_EARLY_START: f64 = 1.3;
/// Each sketch that is loaded is compared with this many, to foresee how many pairs will be aligned.
const SAMPLED_PAIRS: usize = 2;

/// What a [`Database`] has besides its sketches.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct DatabaseOptions {
    /// Add a last column with each reference's text, from lines of a name, a tab and the text
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// How pairs are found. The output is the same
    #[arg(long, value_enum, default_value_t)]
    pub strategy: Strategy,
}

impl Database {
    /// Reads the stored sketches of `references`, and sketches their sequences.
    pub fn load(
        engine: &Engine,
        references: Inputs,
        basis: &Basis,
        options: &DatabaseOptions,
    ) -> Result<Self> {
        Self::load_watching(engine, references, basis, options, |_| {})
    }

    /// The same, while the GPU starts if this `shard` of all their pairs is going to need it.
    pub fn load_for_all_pairs(
        engine: &Engine,
        references: Inputs,
        basis: &Basis,
        options: &DatabaseOptions,
        shard: Shard,
    ) -> Result<Self> {
        let expected = references.known_samples().unwrap_or(0);
        let mut sampled_bases = 0;
        Self::load_foreseeing(engine, references, basis, options, shard, |database| {
            sampled_bases += database.sample_aligned_bases();
            let (loaded, count) = (database.len() as f64, expected.max(database.len()) as f64);
            // Files often come by species, so the work is taken to grow only as their number does.
            identity::core_seconds(sampled_bases as f64 * count / loaded)
        })
    }

    /// The same for clusters, which align few pairs.
    pub fn load_for_clusters(
        engine: &Engine,
        references: Inputs,
        basis: &Basis,
        options: &DatabaseOptions,
    ) -> Result<Self> {
        Self::load_foreseeing(engine, references, basis, options, Shard::WHOLE, |_| 0.0)
    }

    /// `aligning` says after each sketch how long one core will take to align.
    fn load_foreseeing(
        engine: &Engine,
        references: Inputs,
        basis: &Basis,
        options: &DatabaseOptions,
        shard: Shard,
        mut aligning: impl FnMut(&Self) -> f64,
    ) -> Result<Self> {
        basis.check()?;
        let stored = references.stored_bytes() as usize / (2 * basis.settings().buckets);
        let mut are_bare = true;
        Self::load_watching(engine, references, basis, options, |database| {
            are_bare &= database.assembly(database.len() - 1).is_none();
            let count = if are_bare { stored.max(database.len()) } else { database.len() };
            let core_seconds = database.all_pairs_core_seconds(count) + aligning(database);
            engine.expect(core_seconds * WORTH_OF_EARLY_START / shard.count() as f64);
        })
    }

    /// An estimate, from a few random pairs, of the bases that are walked to align the last sketch with
    /// all the earlier ones.
    fn sample_aligned_bases(&self) -> u64 {
        let last = self.len() - 1;
        let Some(own) = self.assembly(last).filter(|_| last > 0) else { return 0 };
        let walked = |number: usize| {
            let other = xxh3_64(&(SAMPLED_PAIRS * last + number).to_le_bytes()) as usize % last;
            let is_related = counting::count(self.row(last), self.row(other)).equal
                >= Criteria::default().min_matches;
            self.assembly(other)
                .filter(|_| is_related)
                .map_or(0, |other| other.bases().min(own.bases()))
        };
        (0..SAMPLED_PAIRS).map(walked).sum::<u64>() * last as u64 / SAMPLED_PAIRS as u64
    }

    /// About how long one core takes to compare all pairs of `count` sketches such as these, if few
    /// are related.
    fn all_pairs_core_seconds(&self, count: usize) -> f64 {
        let (buckets, overlap) =
            (self.settings().buckets, Overlap::by_chance(self.settings().buckets));
        let pairs = Pairing::Later.pairs(0..count, count);
        let work = Work { references: count, buckets, queries: count, pairs, overlap };
        let index = Costs::CPU.choose(self.strategy, work, 1);
        Costs::CPU.seconds(work, index.is_some())
    }

    fn load_watching(
        engine: &Engine,
        references: Inputs,
        basis: &Basis,
        options: &DatabaseOptions,
        mut watch: impl FnMut(&Self),
    ) -> Result<Self> {
        let (mut database, label) = (Self::new(basis.settings()), references.label());
        database.strategy = options.strategy;
        let report = references
            .lazy()
            .sketch(engine, basis, |sketch| database.push(sketch).map(|()| watch(&database)))?;
        ensure!(
            report.records + report.sketch_files > 0,
            "{label} is empty, where references were expected"
        );
        database.remarks = report.remarks();
        if let Some(path) = &options.labels {
            let labels = Annotations::labels(path, &database)?;
            database.set_labels(labels.values.iter().map(Option::as_deref));
            database.remarks.warnings.extend(labels.warning);
        }
        Ok(database)
    }
}
