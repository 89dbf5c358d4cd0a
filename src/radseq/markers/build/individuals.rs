//! The table's individuals, settled once their reads have been counted.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::reads::Counted;
use super::sources::{Counting, Source};
use super::{ReadOptions, Report, lengths};
use crate::summary::some_of;

pub struct Individuals {
    /// In the table's order.
    pub names: Vec<String>,
    /// Those that are kept.
    pub reads: Vec<u64>,
    /// What the reads are trimmed to, if to anything.
    pub length: Option<usize>,
    /// None for a file that is left out.
    pub column_of_file: Vec<Option<u32>>,
}

impl Individuals {
    pub fn new(
        sources: &[Source],
        counted: &[Counted],
        options: &ReadOptions,
        is_classic: bool,
        report: &mut Report,
    ) -> Result<Self> {
        let is_used = |source: &Source| source.counting != Counting::Nothing;
        let mut totals: BTreeMap<&str, Counted> = BTreeMap::new();
        for (source, counted) in sources.iter().zip(counted).filter(|(source, _)| is_used(source)) {
            totals.entry(&source.individual).or_default().merge(counted);
        }
        report.records = counted
            .iter()
            .map(|file| file.lengths.reaching(0) + file.short + file.second_mates)
            .sum();
        if let second_mates @ 1.. = totals.values().map(|total| total.second_mates).sum() {
            let second_mates = HumanCount(second_mates);
            report.notes.push(format!("only the first mates were counted, and not the {second_mates} second ones beside them"));
        }

        if let short @ 1.. = totals.values().map(|total| total.short).sum::<u64>() {
            report.notes.push(format!("{short} reads were too short to count"));
        }
        let named = Vec::from_iter(totals.iter().map(|(&name, total)| (name, &total.lengths)));
        let asked = options.length.map(|length| length.get().into());
        let length = lengths::settle(is_classic, &named, asked, report)?;
        let kept = |total: &Counted| total.lengths.reaching(length.unwrap_or(0));

        let failed: Vec<_> = totals
            .extract_if(.., |_, total| kept(total) < options.min_reads)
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
                totals.iter().filter(|(_, total)| kept(total) < reads).map(|(&name, _)| name),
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

        let columns: HashMap<&str, u32> = totals.keys().copied().zip(0..).collect();
        let column = |source: &Source| {
            columns.get(source.individual.as_str()).copied().filter(|_| is_used(source))
        };
        Ok(Self {
            names: totals.keys().map(|&name| name.into()).collect(),
            reads: totals.values().map(kept).collect(),
            length,
            column_of_file: sources.iter().map(column).collect(),
        })
    }
}

fn warn(report: &mut Report, what: &str, names: &[&str]) {
    if !names.is_empty() {
        report.warnings.push(format!("{}: {what}", some_of(names)));
    }
}
