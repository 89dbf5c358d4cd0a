//! The k-mer that wins each bucket of a genome.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use anyhow::{Result, bail};

use crate::engine::simd::Simd;
use crate::genomes::sketch::collect::{Collector, Method, SHARDS, Sharded};
use crate::genomes::sketch::score::kmers_to_fill;
use crate::genomes::sketch::{Scoring, Settings, lowest};

/// Gives the hashes of each sample's winners.
pub struct Winning(pub Settings);

pub struct Winners {
    scoring: Scoring,
    buckets: usize,
    shards: Sharded<Shard>,
    /// No register is lower.
    floor: AtomicU16,
}

struct Shard {
    registers: Vec<u16>,
    hashes: Vec<u64>,
}

impl Method for Winning {
    type Collector = Winners;
    type Outcome = Vec<u64>;

    const ACTIVITY: &'static str = "sketching";
    const COLLECTORS_PER_BATCH: usize = usize::MAX;

    fn collects(&self, _: bool) -> bool {
        true
    }

    fn admit_sketches(&self, label: &str) -> Result<()> {
        bail!("{label} holds sketches, which do not keep their k-mers; give the genomes")
    }

    fn new_collector(&self, simd: Simd) -> Winners {
        let (scoring, buckets) = (self.0.scoring(), self.0.buckets);
        let shard =
            || Shard { registers: vec![0; buckets / SHARDS], hashes: vec![0; buckets / SHARDS] };
        Winners { scoring, buckets, shards: Sharded::new(shard, simd), floor: 0.into() }
    }

    fn settle(&self, winners: &Winners) -> (Vec<u64>, usize) {
        let hashes = winners.hashes();
        let bytes = size_of_val(&*hashes);
        (hashes, bytes)
    }
}

impl Winners {
    fn hashes(&self) -> Vec<u64> {
        let mut hashes = Vec::with_capacity(self.buckets);
        for shard in self.shards.lock() {
            let filled = shard.hashes.iter().zip(&shard.registers).filter(|&(_, &score)| score > 0);
            hashes.extend(filled.map(|(&hash, _)| hash));
        }
        hashes
    }
}

impl Collector for Winners {
    fn limit(&self) -> u64 {
        self.scoring.hash_limit_to_reach(self.floor.load(Relaxed))
    }

    fn capacity(&self) -> usize {
        kmers_to_fill(self.buckets) as usize
    }

    fn add(&self, hashes: &[u64]) {
        let (scoring, last_bucket, mut floor) = (self.scoring, self.buckets - 1, u16::MAX);
        self.shards.deal(
            hashes,
            #[inline(always)]
            |shard, hashes| {
                for &hash in hashes {
                    let (place, score) =
                        ((hash as usize & last_bucket) / SHARDS, scoring.score(hash));
                    let (register, winner) =
                        (&mut shard.registers[place], &mut shard.hashes[place]);
                    let wins = (score > *register) | ((score == *register) & (hash < *winner));
                    *winner = std::hint::select_unpredictable(wins, hash, *winner);
                    *register = score.max(*register);
                }
                floor = floor.min(lowest(&shard.registers));
            },
        );
        self.floor.fetch_max(floor, Relaxed);
    }
}
