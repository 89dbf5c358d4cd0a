//! What the stages of a pass over a table share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::permutation::Relabellings;
use super::totals::{Counts, Totals};
use super::{Cell, Evaluator, Evidence};
use crate::engine::simd::Simd;
use crate::radseq::markers::{Header, Rows};

/// The rows to hold back, which have to include all that the tool may write.
pub enum Hold {
    Nothing,
    /// By a row's cell, and the individuals of any group or none that have it.
    Matching(Box<dyn Fn(Cell, u32) -> bool + Send + Sync>),
    Promising(Screen),
    /// Only the id and the sequence, of rows that this many individuals have.
    Sequences(u32),
}

/// Holds a row that could pass any one of these.
pub struct Screen {
    pub level: f64,
    /// Whether `level` will be divided by the number of markers.
    pub is_bonferroni: bool,
    pub log_odds: f64,
    pub ln_bayes_factor: f64,
    /// Whether to hold each batch's best row too.
    pub holds_best: bool,
}

pub struct Scan {
    pub header: Arc<Header>,
    pub min_depth: u32,
    /// For each 32 columns, the members of either group.
    pub groups: Vec<[u32; 2]>,
    pub evaluator: Arc<Evaluator>,
    pub relabellings: Option<Relabellings>,
    pub hold: Hold,
    pub simd: Simd,
    /// The markers tested so far, in any order: a lower bound on their final number.
    pub tested: AtomicU64,
    /// The rows that [`Hold::Matching`] has taken.
    pub matching: AtomicU64,
    pub totals: Mutex<Totals>,
}

pub struct Batch {
    pub rows: Rows,
    /// Only for [`Hold::Promising`].
    pub evidence: Vec<Evidence>,
    pub counts: Counts,
}

impl Scan {
    /// Empty totals for a stage, which it hands over with [`collect`](Self::collect).
    pub fn new_totals(&self) -> Totals {
        Totals::new(self.header.individuals.len())
    }

    pub fn collect(&self, totals: &Totals) {
        self.totals.lock().merge(totals);
    }

    pub fn needs_evidence(&self) -> bool {
        matches!(self.hold, Hold::Promising(_))
    }

    /// The ln p that a row has to be under. It only falls as rows arrive.
    pub fn ln_cutoff(&self, screen: &Screen, newly_tested: u64) -> f64 {
        let tested = self
            .header
            .first_tested
            .unwrap_or(self.tested.fetch_add(newly_tested, Relaxed) + newly_tested);
        match &self.relabellings {
            Some(relabellings) => relabellings.ln_cutoff(screen.level),
            None if screen.is_bonferroni => libm::log(screen.level / tested as f64),
            None => libm::log(screen.level),
        }
    }
}
