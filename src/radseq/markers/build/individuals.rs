//! The table's individuals, settled once their reads have been counted.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::lengths::{self, Lengths};
use super::{Report, TableOptions};
use crate::summary::some_of;

/// The reads of a file, a column or an individual.
#[derive(Clone, Default)]
pub struct Tally {
    /// Those that were counted, by length.
    pub lengths: Lengths,
    /// Those that were too short to count.
    pub short: u64,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.lengths.merge(&other.lengths);
        self.short += other.short;
    }
}

pub struct Individuals {
    /// In the table's order.
    pub names: Vec<String>,
    /// Those that are kept.
    pub reads: Vec<u64>,
    /// What the reads are trimmed to, if to anything.
    pub length: Option<usize>,
}

impl Individuals {
    /// Keeps the order of `tallies`.
    pub fn new(
        mut tallies: Vec<(&str, Tally)>,
        options: &TableOptions,
        report: &mut Report,
    ) -> Result<Self> {
        if let short @ 1.. = tallies.iter().map(|(_, tally)| tally.short).sum::<u64>() {
            report.notes.push(format!("{short} reads were too short to count"));
        }
        let named = Vec::from_iter(tallies.iter().map(|(name, tally)| (*name, &tally.lengths)));
        let length = lengths::settle(options.classic, &named, options.asked_length(), report)?;
        let kept = |tally: &Tally| tally.lengths.reaching(length.unwrap_or(0));

        let failed = tallies.extract_if(.., |(_, tally)| kept(tally) < options.min_reads);
        let failed = Vec::from_iter(failed.map(|(name, _)| name));
        ensure!(
            !tallies.is_empty(),
            "no individual has the {} reads that --min-reads asks for",
            options.min_reads
        );
        warn(report, "left out, for having fewer reads than --min-reads", &failed);
        let with_fewer_than = |reads| {
            Vec::from_iter(
                tallies.iter().filter(|(_, tally)| kept(tally) < reads).map(|(name, _)| *name),
            )
        };
        match options.downsample {
            Some(target) => warn(
                report,
                "not thinned, for having fewer reads than --downsample",
                &with_fewer_than(target.get()),
            ),
            None => warn(
                report,
                "no reads; --min-reads leaves such individuals out",
                &with_fewer_than(1),
            ),
        }

        Ok(Self {
            names: tallies.iter().map(|(name, _)| name.to_string()).collect(),
            reads: tallies.iter().map(|(_, tally)| kept(tally)).collect(),
            length,
        })
    }

    /// The column of each individual that is kept.
    pub fn columns(&self) -> HashMap<&str, u32> {
        self.names.iter().map(String::as_str).zip(0..).collect()
    }
}

fn warn(report: &mut Report, what: &str, names: &[&str]) {
    if !names.is_empty() {
        report.warnings.push(format!("{}: {what}", some_of(names)));
    }
}
