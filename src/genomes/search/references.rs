//! From the files of references to a [`Database`].

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::annotations::Annotations;
use super::costs::{Costs, Overlap, Work};
use super::{Database, Pairing, Shard, Strategy};
use crate::engine::pipeline::Engine;
use crate::genomes::sketch::{Basis, Inputs};

/// CUDA starts while the references load, and so pays for a search that is this much smaller.
const WORTH_OF_EARLY_START: f64 = 1.3;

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
        basis.check()?;
        let stored = references.stored_bytes() as usize / (2 * basis.settings().buckets);
        Self::load_watching(engine, references, basis, options, |database| {
            let core_seconds = database.all_pairs_core_seconds(stored.max(database.len()));
            engine.expect(core_seconds * WORTH_OF_EARLY_START / shard.count() as f64);
        })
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
        watch: impl Fn(&Self),
    ) -> Result<Self> {
        let (mut database, label) = (Self::new(basis.settings()), references.label());
        database.strategy = options.strategy;
        let report = references.sketch(engine, basis, |sketch| {
            watch(&database);
            database.push(sketch)
        })?;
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
