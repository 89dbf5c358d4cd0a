//! Which reads match a list, and what becomes of them.

use std::num::NonZero;

use crate::UsageError;
use crate::io::number::{check, counting, share};

/// Fractions are taken to this many parts, so that 7 of 700 windows are exactly 0.01.
const PARTS: f64 = 1e9;
/// A list is specific if at most this share of all k-mers is in it. Otherwise chance gives long reads many hits.
const SPECIFIC: f64 = 1e-5;
/// Of a read with up to this many windows, one is much of it, and too rare a chance to matter.
const FEW_WINDOWS: u32 = 8;

/// The flags that decide what is kept.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Matching (of a read, or of a pair as a whole)")]
pub struct Rule {
    /// The listed windows that a match needs [default: 2; 1 of a very short read, or with --mask]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub min_hits: Option<u32>,
    /// The share of its windows that those have to be [default: 0.0002; 0.01 if k is too small for the list, or 0 with --mask]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub min_fraction: Option<f64>,
    /// Windows whose 3-mers have less entropy than this, from 0 to 1, or that are mostly a microsatellite, count only in a read that is a repeat throughout. With 0, all count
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

    /// That for a list of so many `kmers`.
    pub(super) fn threshold(&self, k: u8, kmers: u64) -> Threshold {
        let (hits, fraction) = match 2.0 * kmers as f64 / 4f64.powi(k.into()) {
            _ if self.mask => ([1, 1], 0.0),
            ..=SPECIFIC => ([1, 2], 0.0002),
            _ => ([2, 2], 0.01),
        };
        let parts = (self.min_fraction.unwrap_or(fraction) * PARTS).round() as u32;
        Threshold { hits: self.min_hits.map_or(hits, |hits| [hits; 2]), parts }
    }

    /// Whether a read that matches, or does not, is written.
    pub(super) fn keeps(&self, matches: bool) -> bool {
        self.mask || matches == self.invert
    }
}

/// How many hits make a match. Laid out as in `kernels/reads/judge.cu`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    /// Of few windows, and of more.
    hits: [u32; 2],
    parts: u32,
}

impl Threshold {
    /// For a read or pair with so many unbroken `windows`.
    #[inline(always)]
    pub fn hits_needed(self, windows: u32) -> u32 {
        let by_share = (u64::from(windows) * u64::from(self.parts)).div_ceil(PARTS as u64) as u32;
        by_share.max(self.hits[usize::from(windows > FEW_WINDOWS)])
    }
}
