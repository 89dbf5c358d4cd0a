//! Which reads match a list, and what becomes of them.

use std::num::NonZero;

use crate::UsageError;
use crate::io::number::{check, counting, share};

/// Fractions are taken to this many parts, so that 7 of 700 windows are exactly 0.01.
const PARTS: f64 = 1e9;

/// The flags that decide what is kept.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Matching (of a read, or of a pair as a whole)")]
pub struct Rule {
    /// The listed windows that a match needs [default: 2, or 1 with --mask]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub min_hits: Option<u32>,
    /// The share of its windows that those have to be [default: 0.01, or 0 with --mask]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub min_fraction: Option<f64>,
    /// Windows whose 3-mers have less entropy than this, from 0 to 1, never count; nor, unless it is 0, do those that are mostly a microsatellite
    #[arg(long, value_name = "ENTROPY", value_parser = share, default_value_t = Self::default().min_entropy)]
    pub min_entropy: f64,
    /// Keep what matches, and drop the rest
    #[arg(long)]
    pub invert: bool,
    /// Keep everything, with N over the listed windows of what matches
    #[arg(long, conflicts_with = "invert")]
    pub mask: bool,
}

impl Default for Rule {
    fn default() -> Self {
        Self { min_hits: None, min_fraction: None, min_entropy: 0.5, invert: false, mask: false }
    }
}

impl Rule {
    /// Refuses what the flags would.
    pub(super) fn check(&self) -> Result<(), UsageError> {
        if self.mask && self.invert {
            return Err(UsageError("a rule cannot both mask and invert".into()));
        }
        self.min_hits.map_or(Ok(()), |hits| check("min_hits", hits, counting::<NonZero<u32>>))?;
        self.min_fraction.map_or(Ok(()), |fraction| check("min_fraction", fraction, share))?;
        check("min_entropy", self.min_entropy, share)
    }

    /// A function from a read's or pair's unbroken windows to the hits that make it a match.
    pub(super) fn hits_needed(&self) -> impl Fn(u32) -> u32 + use<> {
        let (hits, fraction) = if self.mask { (1, 0.0) } else { (2, 0.01) };
        let hits = self.min_hits.unwrap_or(hits);
        let parts = (self.min_fraction.unwrap_or(fraction) * PARTS).round() as u64;
        move |windows| hits.max((u64::from(windows) * parts).div_ceil(PARTS as u64) as u32)
    }

    /// Whether a read that matches, or does not, is written.
    pub(super) fn keeps(&self, matches: bool) -> bool {
        self.mask || matches == self.invert
    }
}
