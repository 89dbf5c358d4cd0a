//! Screening: which references lie inside a sample, such as a metagenome.
//!
//! A sketch of a mixture has too few buckets for its lesser members. Instead the sample's k-mers with the
//! smallest hashes are kept in a table, and each reference's registers are looked up in it. Where those are
//! found and the reference carries its sequence, all its k-mers that the table could have are looked up too.
//!
//! Either back end hashes the sample, and the table and all that has a fraction in it are the host's.
//!
//! ```
//! use std::num::NonZero;
//! use seqsluice::io::paths;
//! use seqsluice::pipeline::{Backend, Engine};
//! use seqsluice::screen;
//! use seqsluice::search::{Criteria, Database, DatabaseOptions};
//! use seqsluice::sketch::{Basis, Grouping, Inputs, Settings};
//!
//! let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
//! let inputs = |path: &str| Inputs::new(paths::expand(&[path.into()])?, Grouping::default());
//! let (genomes, basis) = (inputs("examples/genomes")?, Basis::from(Settings::default()));
//! let database = Database::load(&engine, genomes, &basis, &DatabaseOptions::default())?;
//!
//! // `screen::samples` writes the same as a table.
//! let (sample, mut found) = (inputs("examples/genomes/beta.fa.gz")?, Vec::new());
//! screen::match_samples(&engine, database, sample, &Criteria::default(), |_, matches| {
//!     Ok(found.extend(matches))
//! })?;
//! assert_eq!((found.len(), &*found[0].reference), (2, "beta"));
//! assert!(found[0].ani > 0.999);
//! # anyhow::Ok(())
//! ```

mod batch;
mod calibration;
mod chance;
mod cuda;
pub(crate) mod estimate;
mod evidence;
mod job;
pub(crate) mod lookup;
pub(crate) mod measure;
mod presence;
pub(crate) mod run;
mod sample;
pub(crate) mod screening;
mod sighting;
pub(crate) mod survey;
mod table;
#[cfg(test)]
mod tests;

use anyhow::{Result, bail};

use crate::UsageError;
use crate::genomes::sketch::{Grouping, Inputs, MinCount, Per};

pub use run::{Match, match_samples, samples};

/// Whether queries are profiled, screened, or sketched and compared.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Metagenomes")]
pub struct Choice {
    /// Report each member of a sample once, with its abundance [default for reads]
    #[arg(long, overrides_with_all = ["screen", "no_screen"])]
    pub profile: bool,
    /// Report every reference that lies inside a query, each judged alone
    #[arg(long, overrides_with = "no_screen")]
    pub screen: bool,
    /// Sketch reads, and compare them as if they were one genome
    #[arg(long)]
    pub no_screen: bool,
}

impl Choice {
    /// Whether to screen or profile `queries`. Fails if their flags make no sense then, or if only some of them
    /// are reads: sketching a mixture would quietly give its members too low an ANI.
    pub fn screens(&self, queries: &mut Inputs) -> Result<bool> {
        let Grouping { per, min_count, .. } = *queries.grouping();
        if !self.screen && !self.profile {
            if self.no_screen || per == Per::Record {
                return Ok(false);
            }
            match queries.reads_and_other()? {
                [Some(reads), Some(other)] if min_count == MinCount::Auto => {
                    bail!(UsageError(format!(
                        "{reads} holds reads, which are profiled, and {other} does not; \
                     search them apart, or sketch both with --no-screen"
                    )))
                }
                [_, Some(_)] => return Ok(false),
                [_, None] => {}
            }
        }
        let fault = match (per, min_count) {
            (Per::Record, _) => "--screen and --profile take whole samples, not --per record",
            (_, MinCount::Auto | MinCount::ONE) => return Ok(true),
            _ => {
                "screens and profiles use rare k-mers too; for --min-count, sketch the reads with --no-screen"
            }
        };
        bail!(UsageError(fault.into()))
    }
}
