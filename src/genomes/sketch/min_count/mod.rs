//! Dropping rare k-mers, which in reads are mostly errors.
//!
//! The k-mers with the best scores are counted exactly. They are a random sample of all, so they show
//! the spectrum from which `auto` picks its cut, and they hold each bucket's winner under that cut.

mod counts;
mod spectrum;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::str::FromStr;

use anyhow::Result;

use super::collect::{Method, SHARDS};
use super::{Settings, Sketch, raise};
use crate::engine::simd::Simd;
use counts::KmerCounts;
use spectrum::Spectrum;

/// The tags that record a cut: its count, the share dropped, and any buckets that it left open.
pub(super) const TAGS: [&str; 3] = [super::MIN_COUNT_TAG, "dropped", "unsettled_buckets"];

/// With this many counted, every bucket is likely to be settled if 1 distinct k-mer in 40 is kept.
const COUNTED_PER_BUCKET: usize = 512;
/// Fewer buckets count as many, so that their sketches are those folded from the default.
const MIN_COUNTED: usize = 1 << 20;
const MAX_COUNTED: usize = 1 << 24;

/// How often a sample has to hold a k-mer for it to be sketched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MinCount {
    /// For reads, a count between their errors and their coverage, or an error if there is none. Otherwise 1.
    #[default]
    Auto,
    /// This count, for any sequence.
    Fixed(NonZero<u32>),
}

impl MinCount {
    /// Keeps every k-mer.
    pub const ONE: Self = Self::Fixed(NonZero::<u32>::MIN);
}

impl FromStr for MinCount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.eq_ignore_ascii_case("auto") {
            true => Ok(Self::Auto),
            false => text.parse().map(Self::Fixed).or(Err("expected `auto`, or a count from 1")),
        }
    }
}

/// Sketches under a [`MinCount`].
pub(super) struct Counting {
    min_count: MinCount,
    settings: Settings,
    /// How many distinct k-mers of a sample are counted.
    capacity: usize,
}

/// The sketch of the k-mers that reach a minimum count.
#[derive(Debug, PartialEq)]
pub(super) struct Counted {
    registers: Vec<u16>,
    pub min_count: u32,
    /// The share of the k-mers read, each as often as it was, that fell short.
    pub dropped: f64,
    /// Buckets in which no counted k-mer reaches the count, though one that was not counted may.
    pub unsettled_buckets: usize,
    /// Whether `auto` found no cut,
    pub is_unexplained: bool,
    /// and there were enough reads to be sure of that.
    pub is_refused: bool,
}

impl Counting {
    pub fn new(min_count: MinCount, settings: &Settings) -> Self {
        let capacity = (COUNTED_PER_BUCKET * settings.buckets).clamp(MIN_COUNTED, MAX_COUNTED);
        Self { min_count, settings: settings.clone(), capacity }
    }
}

impl Method for Counting {
    type Collector = KmerCounts;
    type Outcome = Counted;

    const ACTIVITY: &'static str = "sketching";
    const COLLECTORS_PER_BATCH: usize = 1;

    fn collects(&self, are_reads: bool) -> bool {
        match self.min_count {
            MinCount::Auto => are_reads,
            MinCount::Fixed(count) => count.get() > 1,
        }
    }

    fn admit_sketches(&self, label: &str) -> Result<()> {
        anyhow::ensure!(
            !self.collects(false),
            "{label} holds sketches, which have no counts for --min-count; give the reads"
        );
        Ok(())
    }

    fn new_collector(&self, simd: Simd) -> KmerCounts {
        KmerCounts::new(self.settings.scoring(), self.capacity, simd)
    }

    fn settle(&self, counts: &KmerCounts) -> (Counted, usize) {
        let Settings { k, buckets, .. } = self.settings;
        let is_partial = counts.trim();
        let mut spectrum = Spectrum::default();
        counts.for_each(|_, count| spectrum.add(count));
        let cut = match self.min_count {
            MinCount::Auto => spectrum.cut(k),
            MinCount::Fixed(count) => Some(count.get()),
        };
        let min_count = cut.unwrap_or(1);

        // Each bucket's best score among the k-mers that come closest to the count.
        let (mut best, scoring) = (vec![(0, 0); buckets], self.settings.scoring());
        counts.for_each(|hash, count| {
            let best = &mut best[hash as usize & (buckets - 1)];
            *best = (count.min(min_count), scoring.score(hash)).max(*best);
        });
        let (mut registers, mut unsettled_buckets) = (vec![0; buckets], 0);
        for (bucket, (count, score)) in best.into_iter().enumerate() {
            let is_unsettled = count < min_count && is_partial[bucket % SHARDS];
            unsettled_buckets += usize::from(is_unsettled);
            // The genome has k-mers in that bucket, and one empty register would halve its
            // cardinality. A count that was asked for is never undercut.
            if count == min_count || (is_unsettled && self.min_count == MinCount::Auto) {
                registers[bucket] = score;
            }
        }
        let (dropped, is_unexplained) = (spectrum.share_below(min_count), cut.is_none());
        let bytes = size_of_val(&*registers);
        let is_refused = is_unexplained && spectrum.is_telling();
        (
            Counted {
                registers,
                min_count,
                dropped,
                unsettled_buckets,
                is_unexplained,
                is_refused,
            },
            bytes,
        )
    }
}

impl Counted {
    /// Adds these k-mers to the sketch of the sample's other sequence, and records the cut.
    pub fn complete(&self, sketch: &mut Sketch) -> Result<()> {
        anyhow::ensure!(
            !self.is_refused,
            "the errors in {} cannot be told from its genome, so a sketch would give too low an ANI: the reads are \
            too shallow, too noisy or a mixture; give ddl-search the reads themselves, or set --min-count (1 keeps all)",
            sketch.name
        );
        raise(&mut sketch.registers, &self.registers);
        if self.min_count > 1 {
            let values = [
                Some(self.min_count.to_string()),
                Some(format!("{:.4}", self.dropped)),
                (self.unsettled_buckets > 0).then(|| self.unsettled_buckets.to_string()),
            ];
            sketch.tags.retain(|(key, _)| !TAGS.contains(&key.as_str()));
            let tags = TAGS.into_iter().zip(values);
            sketch.tags.extend(tags.filter_map(|(key, value)| Some((key.into(), value?))));
        }
        Ok(())
    }
}
