//! From a sample's table to its hits.

use std::cmp::Reverse;
use std::f64::consts::LN_10;
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::background::Background;
use super::counts::Counts;
use super::estimate::{Estimate, Evidence};
use super::layout::Layout;
use super::presence::{Presence, Tally};
use super::table::Table;
use crate::engine::simd::Simd;
use crate::engine::threads;
use crate::genomes::search::{Criteria, Database};
use crate::genomes::sketch::collect::Method;

/// Gives each sample a table, and looks the references up in it.
pub struct Screening {
    database: Arc<Database>,
    criteria: Criteria,
    layout: Layout,
    first_level: usize,
}

/// What a sample holds.
#[derive(Debug, Default, PartialEq)]
pub struct Screened {
    /// Best first.
    pub hits: Vec<Hit>,
    /// The references that could not have passed, since chance has filled too many of their cells.
    pub too_small: u64,
    /// Whether any of its k-mers scored as high as some register.
    pub has_kmers: bool,
}

/// A reference that lies inside a sample.
#[derive(Debug, PartialEq)]
pub struct Hit {
    pub reference: usize,
    /// From 0 to 1: the estimate, and the ends of its interval.
    pub ani: [f32; 3],
    pub containment: f64,
    /// How often each shared k-mer was read.
    pub kmer_depth: f64,
    pub log10_evalue: f64,
}

enum Verdict {
    Hit(Hit),
    TooSmall,
}

impl Screening {
    pub fn new(database: Arc<Database>, criteria: &Criteria) -> Self {
        let layout = Layout::new(database.settings());
        // Subtracting 1 wraps an empty register (0) to the maximum, so `min` skips it.
        let lowest = |index| database.row(index).iter().map(|score| score.wrapping_sub(1)).min();
        let lowest = (0..database.len()).into_par_iter().filter_map(lowest).min();
        let first_level = layout.level(lowest.unwrap_or(0).saturating_add(1));
        Self { database, criteria: criteria.clone(), layout, first_level }
    }

    fn judge(
        &self,
        reference: usize,
        counts: &Counts,
        backgrounds: &[Option<Background>],
        are_reads: bool,
    ) -> Option<Verdict> {
        let Self { database, criteria, .. } = self;
        let registers = database.row(reference);
        let tallies = Tally::by_level(counts.tally(registers), backgrounds);
        let log10_evalue = |evidence| libm::log10(database.len() as f64) - evidence / LN_10;
        let passes = |matches: u32, evidence| {
            let is_beyond_chance = log10_evalue(evidence) <= libm::log10(criteria.max_evalue);
            criteria.unfiltered || (matches >= criteria.min_matches && is_beyond_chance)
        };
        let Presence { containment, evidence } = Presence::new(&tallies);
        if !passes(tallies.iter().map(|tally| tally.found).sum(), evidence) {
            let usable = tallies.iter().map(|tally| tally.registers).sum();
            let is_too_small = !passes(usable, Presence::max_evidence(&tallies))
                && registers.iter().any(|&score| score > 0);
            return is_too_small.then_some(Verdict::TooSmall);
        }
        let Estimate { shared, interval: [low, high], depth } = match containment > 0.0 {
            true => {
                Evidence::new(counts.cells(registers), backgrounds, containment).estimate(are_reads)
            }
            false => Estimate::NOTHING,
        };
        let root = f64::from(database.settings().k).recip();
        let ani = [shared, low, high].map(|share| libm::pow(share, root) as f32);
        let log10_evalue = log10_evalue(evidence);
        let hit = Hit { reference, ani, containment, kmer_depth: depth, log10_evalue };
        criteria.admits_ani(ani[0]).then_some(Verdict::Hit(hit))
    }
}

impl Method for Screening {
    type Collector = Table;
    type Outcome = Screened;

    const ACTIVITY: &'static str = "screening";
    const COLLECTORS_PER_BATCH: usize = 1;

    fn collects(&self, _: bool) -> bool {
        true
    }

    fn admit_sketches(&self, label: &str) -> Result<()> {
        bail!("{label} holds sketches, which cannot be screened; give the reads themselves")
    }

    fn new_collector(&self, simd: Simd) -> Table {
        Table::new(self.layout, self.first_level, simd)
    }

    fn settle(&self, table: &Table, are_reads: bool) -> (Screened, usize) {
        let judge_all = || {
            table.read(|counts| {
                let background = |level| Some(Background::new(&counts.histogram(level)?));
                let backgrounds: Vec<_> =
                    (0..self.layout.levels).into_par_iter().map(background).collect();
                let judge = |reference| self.judge(reference, counts, &backgrounds, are_reads);
                (0..self.database.len()).into_par_iter().filter_map(judge).collect()
            })
        };
        let verdicts: Vec<_> = threads::install(judge_all);
        let mut screened = Screened { has_kmers: !table.is_void(), ..Screened::default() };
        for verdict in verdicts {
            match verdict {
                Verdict::Hit(hit) => screened.hits.push(hit),
                Verdict::TooSmall => screened.too_small += 1,
            }
        }
        // By the interval's low end: identity, weighed by the evidence for it. The bits of a
        // positive float sort as it does.
        screened.hits.sort_by_key(|hit| Reverse(hit.ani[1].to_bits()));
        screened.hits.truncate(self.criteria.top.map_or(usize::MAX, Into::into));
        let bytes = size_of_val(&*screened.hits);
        (screened, bytes)
    }
}
