//! Settles one set of settings for a run, and holds every stored sketch to it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};

use super::{Filter, Settings};
use crate::UsageError;
use crate::io::Input;
use crate::io::samples::paths;
use crate::reads::blacklist::Blacklist;

/// The settings that were asked for. The rest come from stored sketches, or are the defaults.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Sketching (what is not given is taken from input sketches, if any)")]
pub struct Options {
    /// K-mer length, up to 31 [default: 25]
    #[arg(short)]
    pub k: Option<u8>,
    /// Registers in a sketch: a power of two from 64 to 131072. Larger sketches are folded [default: 2048]
    #[arg(long, value_name = "N")]
    pub buckets: Option<usize>,
    /// Bits of a score for the hash's leading zeros; 6 past 10^11 distinct k-mers [default: 5]
    #[arg(long, value_name = "BITS")]
    pub exponent: Option<u8>,
    /// Seed of the hash [default: 12345]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// K-mers to ignore: .kbl, FASTA, or one k-mer a line
    #[arg(short, long, value_name = "FILE")]
    pub blacklist: Option<PathBuf>,
}

/// The settings of a run, and where they came from.
#[derive(Clone, Debug)]
pub struct Basis {
    settings: Settings,
    options: Options,
    /// The file that supplied what the options left open.
    origin: String,
    /// The name by which A48 files know the list given with `-b`.
    list_alias: Arc<OnceLock<String>>,
}

impl From<Settings> for Basis {
    /// For a run whose settings are settled already.
    fn from(settings: Settings) -> Self {
        let (options, origin) = (Options::default(), "the run".into());
        Self { settings, options, origin, list_alias: Arc::default() }
    }
}

impl Basis {
    /// Completes `options` from the label and settings of a sketch file, or from the defaults.
    pub fn new(options: &Options, stored: Option<(String, Settings)>) -> Result<Self> {
        let (origin, fallback) =
            stored.clone().unwrap_or_else(|| ("the default".into(), Settings::default()));
        let settings = Settings {
            k: options.k.unwrap_or(fallback.k),
            buckets: options.buckets.unwrap_or(fallback.buckets),
            exponent: options.exponent.unwrap_or(fallback.exponent),
            seed: options.seed.unwrap_or(fallback.seed),
            filter: fallback.filter,
        };
        let mut basis =
            Self { settings, options: options.clone(), origin, list_alias: Arc::default() };
        basis.check()?;
        if let Some(path) = &options.blacklist {
            let list = Blacklist::read(Input::open(path)?, basis.settings.k)?;
            basis.settings.filter = Filter::List(Arc::new(list));
        }
        if let Some((label, settings)) = stored {
            basis.admit(&label, &settings)?;
        }
        Ok(basis)
    }

    /// Refuses settings outside the limits, which [`from`](Self::from) cannot.
    pub(crate) fn check(&self) -> Result<(), UsageError> {
        self.settings.validate().map_err(|error| UsageError(error.to_string()))
    }

    /// The settings with which sequences are sketched.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of buckets that stored sketches are folded to, if one was asked for.
    pub(super) fn fold_to(&self) -> Option<usize> {
        self.options.buckets
    }

    /// Fails, naming both sides, unless sketches of the file `label` fit this run.
    pub fn admit(&self, label: &str, stored: &Settings) -> Result<()> {
        let (own, options) = (&self.settings, &self.options);
        let source = |is_option: bool| if is_option { "the command line" } else { &self.origin };
        for (setting, theirs, ours, is_option) in [
            ("k", u64::from(stored.k), u64::from(own.k), options.k.is_some()),
            ("exponent", stored.exponent.into(), own.exponent.into(), options.exponent.is_some()),
            ("seed", stored.seed, own.seed, options.seed.is_some()),
        ] {
            ensure!(
                theirs == ours,
                "{label} has {setting}={theirs}, but {} has {setting}={ours}",
                source(is_option)
            );
        }
        if let Some(buckets) = options.buckets.filter(|&buckets| buckets > stored.buckets) {
            bail!(
                "{label} has {} buckets, which cannot be unfolded to --buckets {buckets}",
                stored.buckets
            );
        }
        if !self.has_same_filter(&stored.filter) {
            let source = options
                .blacklist
                .as_deref()
                .map_or(self.origin.clone(), |path| format!("-b {}", paths::label(path)));
            let hint = match (&stored.filter, &own.filter) {
                (Filter::None, _) | (_, Filter::None) => "",
                (Filter::Named(_), _) | (_, Filter::Named(_)) => {
                    "; if they are one list, give it with -b"
                }
                _ => "",
            };
            let [theirs, ours] = [&stored.filter, &own.filter].map(|filter| match filter {
                Filter::None => "no blacklist".into(),
                _ => format!("blacklist {filter}"),
            });
            bail!("{label} has {theirs}, but {source} has {ours}{hint}");
        }
        Ok(())
    }

    /// Fails unless the sequences of the file `label` can be sketched.
    pub(super) fn admit_sequences(&self, label: &str) -> Result<()> {
        let filter = &self.settings.filter;
        ensure!(
            matches!(filter, Filter::None | Filter::List(_)),
            "{} was made with the blacklist {filter} but does not hold it; give it with -b to sketch {label}",
            self.origin
        );
        Ok(())
    }

    fn has_same_filter(&self, stored: &Filter) -> bool {
        match (stored, &self.settings.filter, &self.options.blacklist) {
            (Filter::None, Filter::None, _) => true,
            (Filter::Named(theirs), Filter::Named(ours), _) => theirs == ours,
            // A name cannot be checked, so the user's word is taken; but for one other name only.
            (Filter::Named(name), _, Some(path)) => {
                path.file_name() == Path::new(name).file_name()
                    || self.list_alias.get_or_init(|| name.clone()) == name
            }
            (_, ours, _) => ours.identity().is_some() && stored.identity() == ours.identity(),
        }
    }
}
