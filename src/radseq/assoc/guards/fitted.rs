//! The guards of one study, and what they say of a marker.

use anyhow::Result;
use rayon::prelude::*;

use super::components::{self, Marker};
use super::sizes::Sizes;
use super::structure::{Covariates, Structure};
use super::thinning::{self, Thinning};
use super::{Members, SampledRow, yields};
use crate::radseq::assoc::Evaluator;
use crate::radseq::assoc::plain::ln_chi_squared_tail;

/// Where lanes are sought, if markers are tested from a single read.
const LANE_DEPTH: u32 = 5;
/// From this share of the groups' difference, structure is worth a warning.
const MUCH_CONFOUNDING: f64 = 0.25;

pub struct Guards {
    pub(super) members: Members,
    /// Of each column, in percent of the mean, unless too few markers were common.
    pub sizes: Option<Vec<u16>>,
    pub(super) thinning: Thinning,
    is_deeper: [bool; 2],
    pub(super) structure: Structure,
    /// The standard deviation in percent that [`yields::scatter`] gives.
    pub(super) scatter: u16,
}

/// What else could explain a marker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guard {
    Depth,
    Structure,
}

/// Why a marker is not called, and the greatest p that a guard gives it.
#[derive(Clone, Copy)]
pub struct Doubt {
    pub guard: Guard,
    pub ln_p: f64,
}

impl Guards {
    pub(super) fn new(
        members: Members,
        sizes: Option<Vec<u16>>,
        thinning: Thinning,
        structure: Structure,
        scatter: u16,
    ) -> Self {
        Self {
            is_deeper: thinning.is_deeper(&members),
            members,
            sizes,
            thinning,
            structure,
            scatter,
        }
    }

    /// `strata` are those of the members, if any were given.
    pub fn fit(
        members: Members,
        strata: Vec<u16>,
        sample: &[SampledRow],
        min_depth: u32,
        evaluator: &Evaluator,
    ) -> Result<Self> {
        let mut sizes = Sizes::new(&members, sample.first().map_or(0, |row| row.depths.len()));
        sample.iter().for_each(|row| sizes.add(&row.depths));
        let sizes = sizes.percents();
        let thinning_at = |depth| Thinning::fit(&members, sizes.as_deref(), sample, depth);
        let view = |thinning: &Thinning| {
            Vec::from_par_iter(sample.par_iter().map(|row| {
                let presence = thinning.presence(&members, &row.depths);
                let frequency = presence.iter().sum::<f64>() / members.len() as f64;
                Marker { presence, frequency, ln_p: evaluator.evidence(row.cell).ln_p }
            }))
        };
        // Populations show best from a single read, and lanes at a depth that not every marker reaches.
        let thinning = thinning_at(min_depth);
        let views =
            [view(&thinning), view(&thinning_at(if min_depth > 1 { 1 } else { LANE_DEPTH }))];

        let components = components::find(&members, views.iter().flatten())?;
        let mut structure = Structure::new(&members, Covariates { strata, components });
        // A difference at a greater depth than is tested is left to the guard for yields.
        let tested = if min_depth > 1 { &views[..] } else { &views[..1] };
        tested.iter().for_each(|markers| structure.allow_for(markers));
        let scatter =
            sizes.as_ref().map_or(0, |sizes| yields::scatter(&members, sizes, &structure, sample));
        Ok(Self::new(members, sizes, thinning, structure, scatter))
    }

    /// Whether any marker that favours the group on `side` could be doubted.
    pub fn apply_to(&self, side: usize) -> bool {
        self.is_deeper[side] || self.structure.matters() || self.scatter > 0
    }

    /// Tests a marker that favours the group on `side`. It stands if each p is under `ln_cutoff`.
    pub fn doubt(&self, depths: &[u32], side: usize, ln_cutoff: f64) -> Option<Doubt> {
        let presence =
            self.apply_to(side).then(|| self.thinning.presence(&self.members, depths))?;
        let by_depth =
            self.is_deeper[side].then(|| thinning::statistic(&self.members, &presence, side));
        let by_structure = self
            .structure
            .matters()
            .then(|| self.structure.statistic(&self.members, presence, side));
        let sizes = self.sizes.as_ref().filter(|_| self.scatter > 0);
        let by_yield =
            sizes.map(|sizes| yields::statistic(&self.members, sizes, self.scatter, depths, side));
        let [by_depth, by_structure, by_yield] = [by_depth, by_structure, by_yield]
            .map(|own| own.map_or(f64::NEG_INFINITY, ln_chi_squared_tail));
        let guard = if by_depth >= ln_cutoff { Guard::Depth } else { Guard::Structure };
        Some(Doubt { guard, ln_p: by_depth.max(by_structure).max(by_yield) })
            .filter(|doubt| doubt.ln_p >= ln_cutoff)
    }

    pub fn has_strata(&self) -> bool {
        !self.structure.covariates.strata.is_empty()
    }

    /// A warning, if the groups differ all over the genome.
    pub fn warning(&self, [first, second]: &[String; 2]) -> Option<String> {
        let (inflation, share) =
            (self.structure.inflation, self.structure.confounding(&self.members));
        let how = if inflation > 100 {
            format!(
                "ordinary markers differ {:.1} times as much as chance makes them, as if the groups were of other \
                 populations, families or lanes. A call has to stand out from that, so linked markers may be missed",
                f64::from(inflation) / 100.0
            )
        } else if self.scatter > 0 {
            format!(
                "a marker's depth typically differs {:.1}-fold between them, as if each had a lane or a library \
                 preparation of its own. Markers that this could explain were removed",
                libm::exp(f64::from(self.scatter) / 100.0)
            )
        } else {
            (share >= MUCH_CONFOUNDING).then(|| format!(
                "populations, families or lanes account for {:.0}% of who is in which group. Markers that those explain were removed",
                100.0 * share
            ))?
        };
        Some(format!(
            "{first} and {second} differ genome-wide: {how}; `gram-pca --plot` shows the individuals"
        ))
    }
}

impl Guard {
    pub fn name(self) -> &'static str {
        match self {
            Self::Depth => "depth",
            Self::Structure => "structure",
        }
    }
}
