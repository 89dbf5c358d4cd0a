//! The references of a search, in memory.

use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::counting::count;
use super::{Counts, Strategy};
use crate::Summary;
use crate::engine::pages::Pages;
use crate::engine::simd::Simd;
use crate::genomes::sketch::{Assembly, Settings, Sketch};

/// The kernels number sketches in 31 bits.
const MAX_SKETCHES: usize = 1 << 30;

/// Sketches with the same settings, side by side. They have as many buckets as the smallest had.
///
/// [`load`](Self::load) makes one from files, and this from sketches:
///
/// ```
/// use std::num::NonZero;
/// use seqsluice::pipeline::{Backend, Engine};
/// use seqsluice::search::{self, Criteria, Database};
/// use seqsluice::sketch::{Settings, Sketch};
///
/// let sketch = |name: &str, scores: std::ops::Range<u16>| {
///     Sketch { name: name.into(), registers: scores.collect(), ..Sketch::default() }
/// };
/// let mut database = Database::new(&Settings::default());
/// database.push(sketch("same", 1..2049))?;
/// database.push(sketch("other", 3001..5049))?;
///
/// let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
/// let (queries, mut table) = ([Ok(sketch("query", 1..2049))].into_iter(), Vec::new());
/// search::queries(&engine, database, queries, &Criteria::default(), &mut table)?;
/// assert!(String::from_utf8(table)?.lines().last().unwrap().starts_with("query\tsame\t100.0000"));
/// # anyhow::Ok(())
/// ```
pub struct Database {
    /// How it is searched.
    pub strategy: Strategy,
    settings: Settings,
    entries: Vec<Entry>,
    rows: Pages<u16>,
    has_labels: bool,
    /// What a search has to say of how it was loaded.
    pub(crate) remarks: Summary,
}

#[derive(Clone, Default)]
struct Entry {
    name: Box<str>,
    label: Option<Box<str>>,
    assembly: Option<Assembly>,
    extra_bits: Box<[u16]>,
    /// Only those of references that are reported are ever needed.
    cardinality: OnceLock<u64>,
}

impl Database {
    /// An empty database for sketches made with `settings`.
    pub fn new(settings: &Settings) -> Self {
        Self {
            strategy: Strategy::Auto,
            settings: settings.clone(),
            entries: Vec::new(),
            rows: Pages::zeroed(0),
            has_labels: false,
            remarks: Summary::default(),
        }
    }

    /// Adds a sketch, and folds either it or the database if their numbers of buckets differ.
    pub fn push(&mut self, mut sketch: Sketch) -> Result<()> {
        ensure!(self.len() < MAX_SKETCHES, "a search is limited to {MAX_SKETCHES} references");
        sketch.check_buckets()?;
        if self.is_empty() {
            self.settings.buckets = sketch.registers.len();
        } else if sketch.registers.len() < self.settings.buckets {
            *self = self.folded(sketch.registers.len());
        }
        sketch.fold(self.settings.buckets);
        self.entries.push(Entry {
            name: sketch.name.into(),
            assembly: sketch.assembly,
            extra_bits: sketch.extra_bits.into(),
            ..Entry::default()
        });
        self.rows.extend(&sketch.registers);
        Ok(())
    }

    /// A copy with fewer buckets.
    pub(crate) fn folded(&self, buckets: usize) -> Self {
        let mut rows = Pages::zeroed(self.len() * buckets);
        let fold = |(index, (row, entry)): (usize, (&mut [u16], &Entry))| {
            let (registers, extra_bits) = (self.row(index).into(), entry.extra_bits.to_vec());
            let mut sketch = Sketch { registers, extra_bits, ..Sketch::default() };
            sketch.fold(buckets);
            row.copy_from_slice(&sketch.registers);
            let extra_bits = sketch.extra_bits.into();
            Entry { cardinality: OnceLock::new(), extra_bits, ..entry.clone() }
        };
        let entries = rows.chunks_mut(buckets).zip(&self.entries).enumerate().map(fold).collect();
        Self {
            settings: Settings { buckets, ..self.settings.clone() },
            entries,
            rows,
            remarks: self.remarks.clone(),
            ..*self
        }
    }

    /// Gives each sketch, in order, the text of a last column. It must be fit for a cell.
    pub(crate) fn set_labels<'a>(&mut self, labels: impl IntoIterator<Item = Option<&'a str>>) {
        self.has_labels = true;
        for (entry, label) in self.entries.iter_mut().zip(labels) {
            entry.label = label.map(Into::into);
        }
    }

    /// How the sketches were made.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of sketches.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no sketches.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A sketch's name.
    pub fn name(&self, index: usize) -> &str {
        &self.entries[index].name
    }

    /// The names of all the sketches.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.name)
    }

    /// A sketch's label, if it has one.
    pub fn label(&self, index: usize) -> Option<&str> {
        self.entries[index].label.as_deref()
    }

    /// If there are labels: a sketch's own, or `NA`.
    pub(crate) fn label_cell(&self, index: usize) -> Option<&str> {
        self.has_labels.then(|| self.label(index).unwrap_or("NA"))
    }

    /// What a table's header ends with: a tab and `label` if there are labels.
    pub(crate) fn label_column(&self) -> &'static str {
        if self.has_labels { "\tlabel" } else { "" }
    }

    /// A sketch's sequence, unless it is bare.
    pub fn assembly(&self, index: usize) -> Option<&Assembly> {
        self.entries[index].assembly.as_ref()
    }

    /// A sketch's extra bits for each register, unless it is bare.
    pub(crate) fn extra_bits(&self, index: usize) -> Option<&[u16]> {
        Some(&*self.entries[index].extra_bits).filter(|bits| bits.len() == self.settings.buckets)
    }

    /// The share of one sketch's k-mers that another has, by their registers.
    pub(crate) fn containment(&self, index: usize, other: usize, simd: Simd) -> f64 {
        let Counts { equal, higher, .. } = simd.specialise(
            #[inline(always)]
            || count(self.row(index), self.row(other)),
        );
        f64::from(equal) / f64::from(equal + higher).max(1.0)
    }

    /// Makes all the sketches bare.
    pub(super) fn strip(&mut self) {
        for entry in &mut self.entries {
            (entry.assembly, entry.extra_bits) = Default::default();
        }
    }

    /// Whether any sketch carries its sequence.
    pub(super) fn has_sequence(&self) -> bool {
        self.entries.iter().any(|entry| entry.assembly.is_some())
    }

    /// A sketch's registers.
    pub fn row(&self, index: usize) -> &[u16] {
        &self.rows[index * self.settings.buckets..][..self.settings.buckets]
    }

    /// The registers of all sketches, one after another.
    pub(crate) fn rows(&self) -> &[u16] {
        &self.rows
    }

    /// A sketch's estimated number of distinct k-mers.
    pub fn cardinality(&self, index: usize) -> u64 {
        let estimate = || self.settings.scoring().cardinality(self.row(index));
        *self.entries[index].cardinality.get_or_init(estimate)
    }

    /// A genome's bases or, if its sketch is bare, its distinct k-mers.
    pub(crate) fn size(&self, index: usize) -> u64 {
        self.assembly(index).map_or_else(|| self.cardinality(index), Assembly::bases)
    }

    /// Puts the sketches with these indexes in this `order`, and returns each one's new place.
    pub(super) fn reorder(&mut self, order: &[usize]) -> Vec<usize> {
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
        let (buckets, mut targets) = (self.settings.buckets, places.clone());
        for place in 0..targets.len() {
            // Each swap moves one sketch to its final place, which is after this one.
            while targets[place] != place {
                let target = targets[place];
                let (before, from_target) = self.rows.split_at_mut(target * buckets);
                before[place * buckets..][..buckets].swap_with_slice(&mut from_target[..buckets]);
                self.entries.swap(place, target);
                targets.swap(place, target);
            }
        }
        places
    }
}
