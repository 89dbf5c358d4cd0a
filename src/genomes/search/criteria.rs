//! Which pairs are reported.

use super::row::{millionths, ten_thousandths};
use super::{Alignment, Database, Shard};
use crate::UsageError;
use crate::io::number::{check, positive};

/// The percent of the shorter genome that has to align, unless another is given. An identity over less
/// is that of a few conserved or transferred genes.
pub(super) const MIN_ALIGNED: f64 = 15.0;

const NEEDS_SEQUENCE: &str = "--min-aligned needs an alignment, and the references are bare sketches; sketch their sequences again";

/// Thresholds for a hit, and a limit on each query's hits.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Hits")]
pub struct Criteria {
    /// Equal buckets that a hit needs
    #[arg(long, value_name = "N", default_value_t = Self::default().min_matches)]
    pub min_matches: u32,
    /// The most references that may be expected to match as well by chance
    #[arg(long, value_name = "E", default_value_t = Self::default().max_evalue, value_parser = positive)]
    pub max_evalue: f64,
    /// ANI that a hit needs, such as 95
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub min_ani: Option<f64>,
    /// How much of the shorter genome has to align [default: 15; for clusters 50, and less of drafts]
    #[arg(long, value_name = "PERCENT", value_parser = aligned_percent, conflicts_with = "no_align")]
    pub min_aligned: Option<f64>,
    /// Estimate ANI from the sketches alone, even where they carry their sequence
    #[arg(long)]
    pub no_align: bool,
    /// Report only each query's N best hits. With --all-pairs, each genome then ranks all the others
    #[arg(long, value_name = "N")]
    pub top: Option<std::num::NonZero<usize>>,
    /// Apply no threshold
    #[arg(long, conflicts_with_all = ["min_matches", "max_evalue", "min_ani", "min_aligned"])]
    pub unfiltered: bool,
    /// Search only the Ith of N runs of queries. Joined in order, the outputs are the whole one
    #[arg(long, value_name = "I/N", default_value = "1/1", hide_default_value = true)]
    pub shard: Shard,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            min_matches: 5,
            max_evalue: 0.01,
            min_ani: None,
            min_aligned: None,
            no_align: false,
            top: None,
            unfiltered: false,
            shard: Shard::WHOLE,
        }
    }
}

impl Criteria {
    /// Refuses what the flags would: of these criteria, and of the settings of `database`.
    pub(crate) fn check(&self, database: &Database) -> Result<(), UsageError> {
        database.settings().validate().map_err(|error| UsageError(error.to_string()))?;
        check("max_evalue", self.max_evalue, positive)?;
        if let Some(min_aligned) = self.min_aligned {
            check("min_aligned", min_aligned, aligned_percent)?;
            if self.no_align || !(database.is_empty() || database.has_sequence()) {
                return Err(UsageError(NEEDS_SEQUENCE.into()));
            }
        }
        self.min_ani.map_or(Ok(()), |ani| check("min_ani", ani, percent))
    }

    /// [Checks](Self::check) them, and drops the sequence of `database` if nothing is to be aligned.
    pub(crate) fn prepare(&self, database: &mut Database) -> Result<(), UsageError> {
        self.check(database)?;
        if self.no_align {
            database.strip();
        }
        Ok(())
    }

    /// Whether an ANI, from 0 to 1, is high enough. The printed digits decide, so that a table never
    /// contradicts its threshold.
    pub(crate) fn admits_ani(&self, ani: f32) -> bool {
        self.unfiltered || self.min_ani.is_none_or(|min| millionths(ani) as f64 / 1e4 >= min)
    }

    /// The thresholds that an alignment has to meet: an ANI, and a share of the shorter genome.
    pub(super) fn of_alignment(&self) -> (f64, f64) {
        match self.unfiltered {
            true => (0.0, 0.0),
            false => (
                self.min_ani.unwrap_or(0.0) / 100.0,
                self.min_aligned.unwrap_or(MIN_ALIGNED) / 100.0,
            ),
        }
    }

    pub(super) fn admits(&self, alignment: &Alignment) -> bool {
        self.admits_ani(alignment.ani())
            && (self.unfiltered || aligns(alignment, self.min_aligned.unwrap_or(MIN_ALIGNED)))
    }

    /// The thresholds, in words, for a search that `has_aligned` or not.
    pub(super) fn describe(&self, has_aligned: bool) -> String {
        if self.unfiltered {
            return "unfiltered".into();
        }
        let ani = self.min_ani.map(|ani| format!(", ANI >= {ani}")).unwrap_or_default();
        let aligned = has_aligned
            .then(|| format!(", aligned >= {}", self.min_aligned.unwrap_or(MIN_ALIGNED)));
        format!(
            "matches >= {}, E <= {:?}{ani}{}",
            self.min_matches,
            self.max_evalue,
            aligned.unwrap_or_default()
        )
    }
}

/// Whether this `percent` of either genome aligns, as printed.
pub(super) fn aligns(alignment: &Alignment, percent: f64) -> bool {
    alignment.aligned_shares().iter().any(|&share| ten_thousandths(share) as f64 / 100.0 >= percent)
}

fn aligned_percent(text: &str) -> Result<f64, String> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(0.0) => Ok(0.0),
        _ => percent(text).map_err(|error| error.replace("ANI", "this")),
    }
}

fn percent(text: &str) -> Result<f64, String> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if percent > 1.0 && percent <= 100.0 => Ok(percent),
        Ok(fraction) if fraction > 0.0 && fraction <= 1.0 => {
            Err(format!("ANI is in percent; did you mean {}?", (fraction * 1e6).round() / 1e4))
        }
        _ => Err("expected a percentage above 1, up to 100".into()),
    }
}
