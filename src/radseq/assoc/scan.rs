//! What the stages of a pass over a table share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::guards::Sampler;
use super::permutation::Relabellings;
use super::tarone::RunningTests;
use super::totals::{Counts, Totals};
use super::{Cell, Correction, Evaluator, Evidence, TestOptions};
use crate::engine::simd::Simd;
use crate::radseq::markers::{Header, Rows};

/// The rows to hold back, which have to include all that the tool may write.
pub enum Hold {
    Nothing,
    /// By a row's cell, and the individuals of any group or none that have it.
    Matching(Box<dyn Fn(Cell, u32) -> bool + Send + Sync>),
    Promising(Screen),
    /// The promising rows, and the id and the sequence of others that this many individuals have.
    Sequences(Screen, u32),
}

/// Holds a row that could pass any one of these.
pub struct Screen {
    pub level: f64,
    pub correction: Correction,
    pub log_odds: f64,
    pub ln_bayes_factor: f64,
    /// Whether to hold each batch's best row too.
    pub holds_best: bool,
}

impl Screen {
    /// Holds the rows that could be significant.
    pub fn of(options: &TestOptions) -> Self {
        Self {
            level: options.signif_threshold,
            correction: options.correction,
            log_odds: f64::INFINITY,
            ln_bayes_factor: f64::INFINITY,
            holds_best: false,
        }
    }
}

/// What a pass is asked for.
pub struct Request<'a> {
    pub min_depth: u32,
    /// The group of each column.
    pub side_of: &'a [Option<usize>],
    pub evaluator: Arc<Evaluator>,
    pub relabellings: Option<Relabellings>,
    pub hold: Hold,
    /// Whether to draw a sample for the guards.
    pub samples: bool,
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
    /// A lower bound on the number of tests that p will be corrected for.
    pub tests: AtomicU64,
    pub running_tests: Mutex<RunningTests>,
    pub sampler: Option<Sampler>,
    /// The rows that [`Hold::Matching`] has taken.
    pub matching: AtomicU64,
    pub totals: Mutex<Totals>,
}

pub struct Batch {
    pub rows: Rows,
    /// Only where there is a [`Screen`].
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
        matches!(self.hold, Hold::Promising(_) | Hold::Sequences(..))
    }

    /// The ln p that a row has to be under, now that markers with these `cells` are tested too. It only falls.
    pub fn ln_cutoff(&self, screen: &Screen, cells: impl Iterator<Item = Cell>) -> f64 {
        if let Some(relabellings) = &self.relabellings {
            return relabellings.ln_cutoff(screen.level);
        }
        let tests = match screen.correction {
            Correction::Bonferroni => {
                let new = cells.count() as u64;
                self.header.first_tested.unwrap_or(self.tests.fetch_add(new, Relaxed) + new)
            }
            // A batch that finds another at work is left out, which only keeps the bound lower.
            Correction::Tarone => {
                if let Some(mut running) = self.running_tests.try_lock() {
                    self.tests.store(running.add(cells, &self.evaluator, screen.level), Relaxed);
                }
                self.tests.load(Relaxed)
            }
            _ => 1,
        };
        libm::log(screen.level / tests.max(1) as f64)
    }
}
