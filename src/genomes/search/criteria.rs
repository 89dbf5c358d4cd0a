//! Which pairs are reported.

use super::row::millionths;
use super::{Database, Shard};
use crate::UsageError;
use crate::io::number::{check, positive};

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
    /// Report only each query's N best hits. With --all-pairs, each genome then ranks all the others
    #[arg(long, value_name = "N")]
    pub top: Option<std::num::NonZero<usize>>,
    /// Apply no threshold
    #[arg(long, conflicts_with_all = ["min_matches", "max_evalue", "min_ani"])]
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
        self.min_ani.map_or(Ok(()), |ani| check("min_ani", ani, percent))
    }

    /// Whether an ANI, from 0 to 1, is high enough. The printed digits decide, so that a table never
    /// contradicts its threshold.
    pub(crate) fn admits_ani(&self, ani: f32) -> bool {
        self.unfiltered || self.min_ani.is_none_or(|min| millionths(ani) as f64 / 1e4 >= min)
    }

    /// The thresholds, in words.
    pub(super) fn describe(&self) -> String {
        if self.unfiltered {
            return "unfiltered".into();
        }
        let ani = self.min_ani.map(|ani| format!(", ANI >= {ani}")).unwrap_or_default();
        format!("matches >= {}, E <= {:?}{ani}", self.min_matches, self.max_evalue)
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
