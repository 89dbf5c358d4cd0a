//! The references of a search, in memory.

use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::planes::Planes;
use crate::sketch::{Settings, Sketch, raise};

/// The kernels number sketches in 31 bits.
const MOST_SKETCHES: usize = 1 << 30;
const BUCKETS_PER_CORE_SECOND: f64 = 2e11;

/// Sketches with the same settings, side by side. They have as many buckets as the smallest had.
pub struct Database {
    settings: Settings,
    names: Vec<String>,
    rows: Vec<u16>,
    /// Only those of references that are reported are ever needed.
    cardinalities: Vec<OnceLock<u64>>,
    /// Only the CPU needs these, and only for more than a few queries.
    planes: OnceLock<Planes>,
}

impl Database {
    /// An empty database for sketches made with `settings`.
    pub fn new(settings: &Settings) -> Self {
        let settings = settings.clone();
        Self {
            settings,
            names: Vec::new(),
            rows: Vec::new(),
            cardinalities: Vec::new(),
            planes: OnceLock::new(),
        }
    }

    /// Adds a sketch, and folds either it or the database if their numbers of buckets differ.
    pub fn push(&mut self, mut sketch: Sketch) -> Result<()> {
        ensure!(self.len() < MOST_SKETCHES, "a search is limited to {MOST_SKETCHES} references");
        if self.is_empty() {
            self.settings.buckets = sketch.registers.len();
        } else if sketch.registers.len() < self.settings.buckets {
            *self = self.folded(sketch.registers.len());
        }
        sketch.fold(self.settings.buckets);
        self.names.push(sketch.name);
        self.rows.extend(sketch.registers);
        self.cardinalities.push(OnceLock::new());
        self.planes.take();
        Ok(())
    }

    /// A copy with fewer buckets.
    pub fn folded(&self, buckets: usize) -> Self {
        let mut rows = vec![0; self.len() * buckets];
        for (index, row) in rows.chunks_mut(buckets).enumerate() {
            raise(row, self.row(index));
        }
        let empty = Self::new(&Settings { buckets, ..self.settings.clone() });
        Self {
            names: self.names.clone(),
            rows,
            cardinalities: vec![OnceLock::new(); self.len()],
            ..empty
        }
    }

    /// How the sketches were made.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of sketches.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are no sketches.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// A sketch's name.
    pub fn name(&self, index: usize) -> &str {
        &self.names[index]
    }

    /// A sketch's registers.
    pub fn row(&self, index: usize) -> &[u16] {
        &self.rows[index * self.settings.buckets..][..self.settings.buckets]
    }

    /// A sketch's estimated number of distinct k-mers.
    pub fn cardinality(&self, index: usize) -> u64 {
        *self.cardinalities[index]
            .get_or_init(|| self.settings.scoring().cardinality(self.row(index)))
    }

    /// About how long one core takes to compare all pairs, if it has AVX-512.
    pub fn all_pairs_core_seconds(&self) -> f64 {
        self.len() as f64 * self.rows.len() as f64 / 2.0 / BUCKETS_PER_CORE_SECOND
    }

    pub(super) fn rows(&self) -> &[u16] {
        &self.rows
    }

    pub(super) fn planes(&self) -> &Planes {
        self.planes.get_or_init(|| Planes::of_many(&self.rows, self.settings.buckets))
    }
}
