//! The markers that are called, taken together: what the guards removed, and which sex system is left.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::HumanCount;

use super::Cell;
use super::findings::Findings;
use super::guards::Members;
use super::held::Held;
use super::individuals::Votes;
use crate::Summary;
use crate::radseq::markers::Rows;

/// A marker belongs to one sex if it is this many times as frequent there, and as deep. A marker of the X,
/// which males have at half the depth, can pass the first but not the second.
const SPECIFIC: f64 = 4.0;
/// A system needs this many such markers in one sex, and this many times those of the other.
const MIN_MARKERS: u64 = 2;
const MIN_LEAD: u64 = 3;

pub struct Calls<'a> {
    findings: &'a Findings,
    /// The calls that favour each group, and those of them that belong to it.
    biased: [u64; 2],
    specific: [u64; 2],
    /// By each guard.
    removed: [u64; 2],
    removed_by_cell: BTreeMap<Cell, u64>,
    pub(super) votes: Votes<'a>,
}

impl<'a> Calls<'a> {
    /// The held rows that are significant, and that the guards let stand.
    pub fn significant(findings: &'a Findings, held: &Held) -> Result<Self> {
        Self::new(findings, held, |cell| findings.is_significant(cell))
    }

    /// The same for the rows whose cell `passes`.
    pub(super) fn new(
        findings: &'a Findings,
        held: &Held,
        passes: impl Fn(Cell) -> bool,
    ) -> Result<Self> {
        let (sizes, votes) = (findings.sizes(), Votes::new(findings));
        let members = Members::new(&findings.header, &findings.comparison);
        let library_sizes = findings
            .library_sizes()
            .map_or([1.0; 2], |sizes| members.means(members.pick(sizes).map(f64::from)));
        let mut calls = Self {
            findings,
            biased: [0; 2],
            specific: [0; 2],
            removed: [0; 2],
            removed_by_cell: BTreeMap::new(),
            votes,
        };
        held.for_each(|cell, line, _| {
            let Some(side) = cell.favoured_side(sizes).filter(|_| passes(cell)) else {
                return Ok(());
            };
            if let Some(doubt) = findings.doubt(cell, line) {
                calls.removed[doubt.guard as usize] += 1;
                *calls.removed_by_cell.entry(cell).or_default() += 1;
                return Ok(());
            }
            let depths = Rows::depths_of(line);
            let frequencies = members
                .means(members.pick(&depths).map(|depth| f64::from(depth >= findings.min_depth)));
            let reads = members.means(members.pick(&depths).map(f64::from));
            let leads = |values: [f64; 2]| values[side] >= SPECIFIC * values[1 - side];
            calls.biased[side] += 1;
            calls.specific[side] += u64::from(
                leads(frequencies) && leads([0, 1].map(|side| reads[side] / library_sizes[side])),
            );
            calls.votes.add(&depths, side);
            Ok(())
        })?;
        Ok(calls)
    }

    pub fn count(&self) -> u64 {
        self.biased[0] + self.biased[1]
    }

    /// The markers of `cell` that the guards removed.
    pub(super) fn removed_from(&self, cell: Cell) -> u64 {
        self.removed_by_cell.get(&cell).copied().unwrap_or(0)
    }

    /// The cells that have rows left.
    pub(super) fn cells(&self) -> impl Iterator<Item = (Cell, u64)> {
        let left = |(cell, rows): (Cell, u64)| (cell, rows - self.removed_from(cell));
        self.findings.scanned.cells().map(left).filter(|&(_, rows)| rows > 0)
    }

    /// [`Findings::summary`], with all that is known of the calls.
    pub fn summary(&self, line: String, counts: &[(&'static str, u64)]) -> Summary {
        let Findings { comparison, guards, .. } = self.findings;
        let mut summary = self.findings.summary(line, counts);
        let ([first, second], [a, b]) = (&comparison.names, self.biased.map(HumanCount));
        summary.line += &format!("; {a} {first}-biased and {b} {second}-biased");
        self.add_system(&mut summary);
        self.add_reads(&mut summary);
        if let Some(guards) = guards {
            let [depth, structure] = self.removed;
            summary.line += &match guards.sizes {
                Some(_) => format!("; guards removed {} for depth and", HumanCount(depth)),
                None => "; too few markers are common to judge depth, and guards removed".into(),
            };
            summary.line += &format!(" {} for structure", HumanCount(structure));
            summary.counts.extend([
                ("calls_that_depth_could_explain", depth),
                ("calls_that_structure_could_explain", structure),
            ]);
            summary.warnings.extend(guards.warning(&comparison.names));
        }
        summary.counts.push(("mislabelled", self.votes.suspects().count() as u64));
        summary.warnings.extend(self.votes.warning());
        summary.warnings.extend(self.findings.too_small().filter(|_| self.count() == 0));
        summary
    }

    fn add_system(&self, summary: &mut Summary) {
        let names = self.findings.comparison.names.each_ref().map(|name| is_male(name));
        let [males, females] = match names {
            [Some(true), Some(false)] => self.specific,
            [Some(false), Some(true)] => [self.specific[1], self.specific[0]],
            _ => return,
        };
        let leads = |own: u64, other: u64| own >= MIN_MARKERS.max(MIN_LEAD * other);
        let system = match (leads(males, females), leads(females, males)) {
            (true, _) => "XY",
            (_, true) => "ZW",
            _ => "unclear",
        };
        let [a, b] = [males, females].map(HumanCount);
        summary.line += &format!("; system {system}, by {a} male-specific and {b} female-specific");
        summary.counts.extend([("male_specific", males), ("female_specific", females)]);
        summary.answers.push(("system", system));
    }

    fn add_reads(&self, summary: &mut Summary) {
        let Findings { header, comparison, scanned, .. } = self.findings;
        // A filtered table's column sums are not its libraries' sizes.
        if header.first_tested.is_none() {
            let members = Members::new(header, comparison);
            let medians = members
                .medians(members.pick(&scanned.reads).map(|reads| reads as f64))
                .map(|reads| reads as u64);
            let ([first, second], [n1, n2], [a, b]) =
                (&comparison.names, members.counts, medians.map(HumanCount));
            summary.line += &format!("; median reads {a} in {n1} {first}, {b} in {n2} {second}");
            summary
                .counts
                .extend([("group1_median_reads", medians[0]), ("group2_median_reads", medians[1])]);
        }
    }
}

/// None for a group whose name is not that of a sex.
fn is_male(name: &str) -> Option<bool> {
    match &*name.to_lowercase() {
        "m" | "male" | "males" | "♂" => Some(true),
        "f" | "female" | "females" | "♀" => Some(false),
        _ => None,
    }
}
