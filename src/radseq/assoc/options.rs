//! The choice of test, of its correction for the number of markers, and of the guards.

use std::num::NonZero;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};

use super::Test;
use crate::UsageError;
use crate::io::number::{General, check, counting};
use crate::radseq::markers::{FirstLine, Header};

/// A correction for testing many markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Correction {
    /// Multiply p by the number of markers that could be significant at all
    #[default]
    Tarone,
    /// Multiply p by the number of markers
    Bonferroni,
    /// Benjamini and Hochberg's false discovery rate
    Fdr,
    /// Westfall and Young's minimum p over relabellings of the individuals
    Permutation,
    /// Leave p as it is
    None,
}

/// A test, its correction and its threshold. Where one of those is left at its default, a filtered
/// table's own takes its place.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Test")]
pub struct TestOptions {
    /// The settings that hold even where they are the defaults.
    // This comes first, since clap takes each later field's flag out of its matches.
    #[command(flatten)]
    pub given: Given,
    /// The test of association
    #[arg(long, value_enum, default_value_t)]
    pub test: Test,
    /// The correction for testing many markers
    #[arg(
        long,
        value_enum,
        default_value_t,
        default_value_if("disable_correction", "true", "none")
    )]
    pub correction: Correction,
    /// The same as --correction none
    #[arg(short = 'C', long, conflicts_with = "correction")]
    #[doc(hidden)]
    pub disable_correction: bool,
    /// A marker is significant if its corrected p is below this
    #[arg(short = 'S', long, value_name = "P", default_value_t = Self::default().signif_threshold, value_parser = level)]
    pub signif_threshold: f64,
    /// Relabellings, for --correction permutation
    #[arg(long, value_name = "N", default_value_t = Self::default().permutations, value_parser = counting::<NonZero<u32>>)]
    pub permutations: NonZero<u32>,
    /// Compare individuals only within the strata, such as populations, families or lanes, of this second popmap
    #[arg(long, value_name = "FILE")]
    pub strata: Option<PathBuf>,
    /// Seed of the relabellings
    #[arg(long, value_name = "N", default_value_t = Self::default().seed)]
    pub seed: u64,
    /// No guards, and by default chisq with bonferroni: the numbers of RADSex and rsx
    #[arg(long)]
    pub classic: bool,
}

/// Which settings of [`TestOptions`] were asked for by name.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "they are the settings' names")]
pub struct Given {
    pub test: bool,
    pub correction: bool,
    pub signif_threshold: bool,
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
        let [test, correction, signif_threshold] =
            ["test", "correction", "signif_threshold"].map(is_given);
        Ok(Self { test, correction, signif_threshold })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Default for TestOptions {
    fn default() -> Self {
        Self {
            given: Given::default(),
            test: Test::default(),
            correction: Correction::default(),
            disable_correction: false,
            signif_threshold: 0.05,
            permutations: NonZero::new(10_000).expect("it is not 0"),
            strata: None,
            seed: 1,
            classic: false,
        }
    }
}

/// Parses a probability above 0.
pub(super) fn level(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&level| level > 0.0 && level <= 1.0)
        .ok_or("expected a number above 0, up to 1")
}

impl TestOptions {
    /// Refuses what the flags would, and fills in what was not asked for: from `table` if that was
    /// filtered, and otherwise by [`classic`](Self::classic).
    pub(super) fn settled(&self, table: &Header) -> Result<Self, UsageError> {
        if self.disable_correction && self.correction != Correction::None {
            return Err(UsageError("disable_correction needs Correction::None".into()));
        }
        check("signif_threshold", self.signif_threshold, level)?;
        let (mut own, default) = (self.clone(), Self::default());
        let is_filtered = table.first_tested.is_some();
        own.classic |= is_filtered && table.setting("guards").is_none_or(|guards| guards != "on");
        let inherited = |key| table.setting(key).filter(|_| is_filtered && !self.classic);
        if !self.given.test && self.test == default.test {
            let usual = if own.classic { Test::Chisq } else { default.test };
            own.test = choice(inherited("test")).unwrap_or(usual);
        }
        if !self.given.signif_threshold && self.signif_threshold == default.signif_threshold {
            let inherited = inherited("signif_threshold").and_then(|text| level(&text).ok());
            own.signif_threshold = inherited.unwrap_or(default.signif_threshold);
        }
        if !self.given.correction && self.correction == default.correction {
            let usual = if own.classic { Correction::Bonferroni } else { default.correction };
            own.correction = choice(inherited("correction")).unwrap_or(usual);
            if is_filtered && !own.can_correct(table) {
                own.correction = Correction::Bonferroni;
            }
        }
        if is_filtered && own.correction == Correction::Permutation {
            own.permutations = number(table, "permutations").unwrap_or(own.permutations);
            own.seed = number(table, "seed").unwrap_or(own.seed);
        }
        Ok(own)
    }

    /// Whether a filtered `table` carries what the correction needs of the rows that it has lost.
    pub(super) fn can_correct(&self, table: &Header) -> bool {
        let is_same_test = choice(table.setting("test")) == Some(self.test)
            && choice(table.setting("correction")) == Some(self.correction)
            && table.setting("signif_threshold")
                == Some(General(self.signif_threshold).to_string())
            && !(self.classic && table.setting("failed").is_some());
        match self.correction {
            Correction::Bonferroni | Correction::None => true,
            Correction::Tarone => is_same_test && table.setting("n_tests").is_some(),
            Correction::Fdr | Correction::Permutation => {
                is_same_test && table.setting("ln_cutoff").is_some()
            }
        }
    }

    /// Adds the settings to `line`, with `threshold` in place of the level.
    pub(super) fn record(&self, line: FirstLine, threshold: f64, has_strata: bool) -> FirstLine {
        let line = line.with("signif_threshold", General(threshold));
        let line = line.with_choice("correction", self.correction).with_choice("test", self.test);
        match self.correction {
            Correction::Permutation => line
                .with("permutations", self.permutations)
                .with("seed", self.seed)
                .with("stratified", has_strata),
            _ => line,
        }
    }

    pub(super) fn describe(&self) -> String {
        let Self { test, correction, signif_threshold, .. } = self;
        format!("{test:?}, correction {correction:?}, p < {}", General(*signif_threshold))
            .to_lowercase()
    }
}

fn choice<T: ValueEnum>(name: Option<String>) -> Option<T> {
    T::from_str(&name?, true).ok()
}

fn number<T: std::str::FromStr>(table: &Header, key: &str) -> Option<T> {
    table.setting(key)?.parse().ok()
}
