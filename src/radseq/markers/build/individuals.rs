//! The table's individuals, settled once their reads have been counted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::reads::Counted;
use super::sources::{Counting, Source};
use super::{ReadOptions, Report};
use crate::summary::some_of;

pub struct Individuals {
    /// In the table's order.
    pub names: Vec<String>,
    pub reads: Vec<u64>,
    /// None for a file that is left out.
    pub column_of_file: Vec<Option<u32>>,
}

impl Individuals {
    pub fn new(
        sources: &[Source],
        counted: &[Counted],
        options: &ReadOptions,
        report: &mut Report,
    ) -> Result<Self> {
        let is_used = |source: &Source| source.counting != Counting::Nothing;
        let mut totals: BTreeMap<&str, Counted> = BTreeMap::new();
        for (source, counted) in sources.iter().zip(counted).filter(|(source, _)| is_used(source)) {
            totals.entry(&source.individual).or_default().merge(counted);
        }
        report.records =
            counted.iter().map(|file| file.reads() + file.short + file.second_mates).sum();
        if let second_mates @ 1.. = totals.values().map(|total| total.second_mates).sum() {
            let second_mates = HumanCount(second_mates);
            report.notes.push(format!("only the first mates were counted, and not the {second_mates} second ones beside them"));
        }

        let failed: Vec<_> = totals
            .extract_if(.., |_, total| total.reads() < options.min_reads)
            .map(|(name, _)| name)
            .collect();
        ensure!(
            !totals.is_empty(),
            "no individual has the {} reads that --min-reads asks for",
            options.min_reads
        );
        warn(report, "left out, for having fewer reads than --min-reads", &failed);
        let with_fewer_than = |reads| {
            Vec::from_iter(
                totals.iter().filter(|(_, total)| total.reads() < reads).map(|(&name, _)| name),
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
                "no reads, so every marker will count as absent; see --min-reads",
                &with_fewer_than(1),
            ),
        }
        warn_of_lengths(report, totals.values());

        let columns: HashMap<&str, u32> = totals.keys().copied().zip(0..).collect();
        let column = |source: &Source| {
            columns.get(source.individual.as_str()).copied().filter(|_| is_used(source))
        };
        Ok(Self {
            names: totals.keys().map(|&name| name.into()).collect(),
            reads: totals.values().map(Counted::reads).collect(),
            column_of_file: sources.iter().map(column).collect(),
        })
    }
}

fn warn(report: &mut Report, what: &str, names: &[&str]) {
    if !names.is_empty() {
        report.warnings.push(format!("{}: {what}", some_of(names)));
    }
}

fn warn_of_lengths<'a>(report: &mut Report, individuals: impl Iterator<Item = &'a Counted>) {
    let mut all = Counted::default();
    individuals.for_each(|individual| all.merge(individual));
    if all.short > 0 {
        report.notes.push(format!("{} reads were too short to count", all.short));
    }
    let mut lengths = Vec::from_iter(&all.lengths);
    lengths.sort_by_key(|&(_, &reads)| Reverse(reads));
    let shares: Vec<_> = lengths
        .iter()
        .map(|(length, reads)| {
            format!("{length} ({:.1}%)", 100.0 * **reads as f64 / all.reads() as f64)
        })
        .collect();
    if shares.len() > 1 {
        let shares = some_of(&shares);
        report.warnings.push(format!("reads have the lengths {shares}, which splits a locus into several markers; --length trims them alike"));
    }
}
