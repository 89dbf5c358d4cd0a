//! Whether one genome may stand for another.

use crate::genomes::search::criteria::{MIN_ALIGNED, aligns};
use crate::genomes::search::quality::Quality;
use crate::genomes::search::{Alignment, Criteria, Database, Hit};

/// The percent of the shorter genome that has to align, unless contigs are missing. Plasmids that only
/// share a backbone or a transposon have less.
const MIN_ALIGNED_IF_WHOLE: f64 = 50.0;
/// Alignments that run into the ends of contigs this often show that what does not align may be merely
/// missing. Those of two finished plasmids do so four times at most.
const MIN_OPEN_ENDS: u64 = 10;
/// The same for small drafts, which may be plasmids with all their contigs. Half-complete ones share about 50.
const MIN_ALIGNED_IF_SMALL: f64 = 40.0;
/// A draft of this size is taken for a bin. Few plasmids are as long, and few half-complete genomes shorter.
const MIN_BIN_BASES: u64 = 500_000;
/// No genome is taken to be less complete than this, since the estimate would grow past all meaning.
const MIN_COMPLETENESS: f64 = 0.3;

pub struct Membership {
    pub criteria: Criteria,
    min_size_ratio: f64,
    /// That of each genome, from 0 to 1. Only the sketches' estimate needs it.
    completeness: Vec<f64>,
}

impl Membership {
    /// `qualities` are in the order of the database.
    pub fn new(
        criteria: &Criteria,
        min_size_ratio: f64,
        qualities: impl Iterator<Item = Option<Quality>>,
    ) -> Self {
        let stated = Vec::from_iter(
            qualities.map(|quality| quality?.completeness.filter(|_| criteria.no_align)),
        );
        let whole = if stated.iter().flatten().all(|&value| value <= 1.0) { 1.0 } else { 100.0 };
        let share = |value: &Option<f64>| {
            value.map_or(1.0, |value| (value / whole).clamp(MIN_COMPLETENESS, 1.0))
        };
        Self {
            criteria: criteria.clone(),
            min_size_ratio,
            completeness: stated.iter().map(share).collect(),
        }
    }

    /// What a pair's sketches have to meet if either genome is to have a chance of joining the other.
    pub fn of_candidates(&self, k: u8) -> Criteria {
        let least = self.completeness.iter().copied().fold(1.0, f64::min);
        // A little lower still, since the thresholds hold for rounded numbers.
        let lower = |ani: f64| {
            if least < 1.0 { ani * libm::pow(least, 1.0 / f64::from(k)) - 0.001 } else { ani }
        };
        Criteria { min_ani: self.criteria.min_ani.map(lower), ..self.criteria }
    }

    pub fn has_like_size(&self, database: &Database, genome: usize, hit: &Hit) -> bool {
        let [own, other] = [genome, hit.reference as usize].map(|genome| database.size(genome));
        own.min(other) as f64 >= self.min_size_ratio * own.max(other) as f64
    }

    /// The ANI of `genome` and its `hit`, if they belong together.
    pub fn ani(
        &self,
        database: &Database,
        genome: usize,
        hit: &Hit,
        alignment: Option<Alignment>,
    ) -> Option<f32> {
        let Some(alignment) = alignment else {
            // The smaller genome's k-mers are looked for in the larger, which lacks some if it is incomplete.
            let larger =
                if hit.counts.higher >= hit.counts.lower { genome } else { hit.reference as usize };
            let ani =
                hit.counts.ani_of_incomplete(database.settings().k, self.completeness[larger]);
            return self.criteria.admits_ani(ani).then_some(ani);
        };
        let is_enough =
            self.criteria.min_aligned.is_some() || aligns(&alignment, min_aligned(&alignment));
        (is_enough && self.criteria.admits(&alignment)).then(|| alignment.ani())
    }

    /// The thresholds, in words.
    pub fn describe(&self) -> String {
        let aligned = match self.criteria {
            Criteria { no_align: false, min_aligned: None, .. } => {
                format!(", aligned >= {MIN_ALIGNED_IF_WHOLE}, or less of drafts")
            }
            _ => String::new(),
        };
        let thresholds = self.criteria.describe(self.criteria.min_aligned.is_some());
        format!("{thresholds}{aligned}, size ratio >= {}", self.min_size_ratio)
    }
}

/// The percent of the shorter genome that has to align. It is lower the more of the rest may be merely missing.
fn min_aligned(alignment: &Alignment) -> f64 {
    match alignment.bases[0].max(alignment.bases[1]) {
        _ if alignment.open_ends < MIN_OPEN_ENDS => MIN_ALIGNED_IF_WHOLE,
        ..MIN_BIN_BASES => MIN_ALIGNED_IF_SMALL,
        _ => MIN_ALIGNED,
    }
}
