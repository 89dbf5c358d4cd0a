//! What each [`Strategy`] costs, and the choice between them.

use std::hint::black_box;
use std::time::Instant;

use xxhash_rust::xxh3::xxh3_64;

use super::index::{self, Layout};
use super::{Database, Selection, Strategy, counting, cuda};
use crate::engine::simd::Simd;

/// The overlap is taken from so many buckets: 4,096 pairs of default sketches.
const SAMPLED_BUCKETS: usize = 1 << 23;

/// How much the references have in common, which is taken to hold for the queries too.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Overlap {
    /// The share of all buckets of all pairs that an index would touch.
    touched: f64,
    /// The share of pairs that would then be counted in full.
    pub recounted: f64,
    /// The same, with any hits that are not searched.
    pub related: f64,
    /// What a core has taken to count one such pair.
    pub count_seconds: f64,
}

impl Overlap {
    /// That of unrelated genomes of one size.
    pub fn by_chance(buckets: usize) -> Self {
        Self { touched: 1.0 / Layout::dense(buckets).cells() as f64, ..Self::default() }
    }

    /// Compares some pairs, picked at random. Hits count only if they are going to be searched.
    pub fn sample(database: &Database, selection: &Selection, are_hits_searched: bool) -> Self {
        let (count, buckets) = (database.len(), database.settings().buckets);
        let pairs = (SAMPLED_BUCKETS / buckets).min(4 * count.saturating_sub(1));
        let key_mask = Layout::dense(buckets).cells() as u16 - 1;
        let (mut overlap, mut related) = (Self::default(), None);
        for pair in 0..pairs {
            let random = xxh3_64(&pair.to_le_bytes()) as usize;
            let first = random % count;
            let second = (first + 1 + (random >> 32) % (count - 1)) % count;
            let rows = (database.row(first), database.row(second));
            let agrees = |(&a, &b): (&u16, &u16)| (a != 0) & (b != 0) & ((a ^ b) & key_mask == 0);
            let touched: u32 = rows.0.iter().zip(rows.1).map(|pair| u32::from(agrees(pair))).sum();
            let is_recounted = touched >= selection.min_equal;
            if is_recounted {
                overlap.related += 1.0 / pairs as f64;
                related = Some(rows);
            }
            if are_hits_searched
                || !is_recounted
                || !selection.passes(counting::count(rows.0, rows.1))
            {
                overlap.touched += f64::from(touched) / (pairs * buckets) as f64;
                overlap.recounted += f64::from(is_recounted) / pairs as f64;
            }
        }
        overlap.count_seconds = related.map_or(0.0, seconds_to_count);
        overlap
    }
}

/// The best of a few short trials, since any one may lose its core.
fn seconds_to_count((query, reference): (&[u16], &[u16])) -> f64 {
    const REPEATS: u32 = 16;
    let trial = |_| {
        let start = Instant::now();
        Simd::best().specialise(
            #[inline(always)]
            || {
                for _ in 0..REPEATS {
                    black_box(counting::count(black_box(query), reference));
                }
            },
        );
        start.elapsed() / REPEATS
    };
    (0..4).map(trial).min().unwrap_or_default().as_secs_f64()
}

/// The size of a search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub references: usize,
    pub buckets: usize,
    pub queries: usize,
    pub pairs: u64,
    pub overlap: Overlap,
}

/// The nanoseconds that a back end takes for each step, on one bucket.
pub(super) struct Costs {
    /// Of a reference, to slice it into planes.
    slice: f64,
    /// Of a pair, to scan it.
    scan: f64,
    /// Of a reference, to put it into an index.
    insert: f64,
    /// Of a query, to look it up in one part of an index.
    look_up: f64,
    /// Of a pair that agrees in it, to count that.
    touch: f64,
    /// Of a pair that is counted in full, beyond what that takes after a scan.
    recount: f64,
    part_references: usize,
    /// A dense index is faster than a sparse one, and is used unless it is larger by more than this.
    spare_bytes: usize,
}

impl Costs {
    /// One of 16 busy threads of an Emerald Rapids.
    pub const CPU: Self = Self {
        slice: 2.0,
        scan: 0.015,
        insert: 6.0,
        look_up: 24.0,
        touch: 1.0,
        recount: 0.06,
        part_references: index::PART_REFERENCES,
        spare_bytes: 256 << 20,
    };

    /// An H200.
    pub const GPU: Self = Self {
        slice: 0.002,
        scan: 2.8e-5,
        insert: 0.03,
        look_up: 0.04,
        touch: 0.006,
        recount: 8e-4,
        part_references: cuda::PART_REFERENCES,
        spare_bytes: 0,
    };

    /// The index to use, if any. An index cannot find pairs that need no equal bucket.
    pub fn choose(&self, strategy: Strategy, work: Work, min_equal: u32) -> Option<Layout> {
        let part = work.references.min(self.part_references);
        let [dense, sparse] = [Layout::dense(work.buckets), Layout::sparse(work.buckets, part)];
        match strategy {
            _ if min_equal == 0 => None,
            Strategy::Scan => None,
            Strategy::Dense => Some(dense),
            Strategy::Sparse => Some(sparse),
            Strategy::Auto if self.seconds(work, true) > self.seconds(work, false) => None,
            Strategy::Auto => {
                let further = dense.bytes(part, 1).saturating_sub(sparse.bytes(part, 1));
                Some(if further * work.buckets <= self.spare_bytes { dense } else { sparse })
            }
        }
    }

    /// The time to expect, with an index or without.
    pub fn seconds(&self, work: Work, has_index: bool) -> f64 {
        let (references, pairs) = (work.references as f64, work.pairs as f64);
        let nanoseconds = if has_index {
            let look_ups = pairs / self.part_references as f64 + work.queries as f64;
            let per_pair =
                work.overlap.touched * self.touch + work.overlap.recounted * self.recount;
            references * self.insert + look_ups * self.look_up + pairs * per_pair
        } else {
            references * self.slice + pairs * self.scan
        };
        nanoseconds * work.buckets as f64 / 1e9
    }
}
