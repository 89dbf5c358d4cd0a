//! Checks on the called markers: whether depth could explain them, and who disagrees with them.

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Result, anyhow};
use indicatif::HumanCount;

use super::Cell;
use super::findings::Findings;
use super::held::Held;
use super::model::ln_sum;
use crate::Summary;
use crate::io::number::General;
use crate::radseq::markers::{Rows, plain};
use crate::summary::some_of;

/// Groups are unequal if the shallower one's median is under this share of the deeper one's.
const UNEQUAL_DEPTH: f64 = 0.8;
/// Depth could explain a call if it is expected to make this share of the call's bias. Markers
/// are called where chance has added to that, so it need not be all.
const EXPLAINED_BIAS: f64 = 0.25;

pub struct Diagnosis<'a> {
    findings: &'a Findings,
    /// Of each group. A filtered table's column sums are not its libraries' sizes.
    median_reads: Option<[u64; 2]>,
    /// The calls that favour each group.
    calls: [u64; 2],
    explained_by_depth: u64,
    /// For each individual, the calls at which it looks like the first group.
    like_first: Vec<u64>,
}

impl<'a> Diagnosis<'a> {
    /// Goes through the held rows that are `called`.
    pub fn new(findings: &'a Findings, held: &Held, called: impl Fn(Cell) -> bool) -> Result<Self> {
        let Findings { header, comparison, min_depth, .. } = findings;
        let (sizes, side_of) = (findings.sizes(), &comparison.side_of);
        let median = |side| {
            let mut reads = Vec::from_iter(of_side(&findings.scanned.reads, side_of, side));
            reads.sort_unstable();
            reads[(reads.len() - 1) / 2].midpoint(reads[reads.len() / 2])
        };
        let mut diagnosis = Self {
            findings,
            median_reads: header.first_tested.is_none().then(|| [0, 1].map(median)),
            calls: [0; 2],
            explained_by_depth: 0,
            like_first: vec![0; side_of.len()],
        };

        let (mut depths, mut dropouts) = (vec![0; side_of.len()], HashMap::new());
        held.for_each(|cell, line, _| {
            let Some(side) = cell.favoured_side(sizes).filter(|_| called(cell)) else {
                return Ok(());
            };
            plain::parse(Rows::fields(line)[2], &mut depths)
                .map_err(|_| anyhow!("a temporary file was changed"))?;
            diagnosis.calls[side] += 1;
            for (like_first, depth) in diagnosis.like_first.iter_mut().zip(&depths) {
                *like_first += u64::from((depth >= min_depth) == (side == 0));
            }
            if let Some((_, share)) = diagnosis.imbalance().filter(|&(deeper, _)| deeper == side) {
                let carried = of_side(&depths, side_of, side).filter(|depth| depth >= min_depth);
                let dropout = |depth| {
                    *dropouts.entry(depth).or_insert_with(|| dropout(depth, share, *min_depth))
                };
                let lost = carried.map(dropout).sum::<f64>() / f64::from(sizes[side]);
                diagnosis.explained_by_depth +=
                    u64::from(lost >= EXPLAINED_BIAS * cell.bias(sizes).abs());
            }
            Ok(())
        })?;
        Ok(diagnosis)
    }

    /// Adds the direction of the calls, the groups' depths and any warnings to `summary`.
    pub fn annotate(&self, summary: &mut Summary) {
        let (names @ [first, second], sizes) =
            (&self.findings.comparison.names, self.findings.sizes());
        summary.line += &format!(
            "; {} {first}-biased and {} {second}-biased",
            HumanCount(self.calls[0]),
            HumanCount(self.calls[1])
        );
        if let Some(medians) = self.median_reads {
            let [a, b] = medians.map(HumanCount);
            summary.line += &format!(
                "; median reads {a} in {} {first}, {b} in {} {second}",
                sizes[0], sizes[1]
            );
            summary
                .counts
                .extend([("group1_median_reads", medians[0]), ("group2_median_reads", medians[1])]);
        }
        summary.counts.push(("calls_that_depth_could_explain", self.explained_by_depth));
        if let Some(((deeper, share), medians)) =
            self.imbalance().zip(self.median_reads).filter(|_| self.explained_by_depth > 0)
        {
            summary.warnings.push(format!(
                "{} has {:.0}% of the reads of {}, which alone could explain {} of the {} calls; \
                 build the table again with `marker-table build --downsample {}`",
                names[1 - deeper],
                100.0 * share,
                names[deeper],
                self.explained_by_depth,
                self.calls[0] + self.calls[1],
                medians[1 - deeper].max(1)
            ));
        }
    }

    /// Writes how well each individual agrees with the calls. Returns a warning that names those
    /// who look more like the other group.
    pub fn write_individuals(
        &self,
        first_line: &str,
        output: &mut impl Write,
    ) -> Result<Option<String>> {
        let Findings { header, popmap, comparison, scanned, .. } = self.findings;
        let (calls, mut suspects) = (self.calls[0] + self.calls[1], Vec::new());
        writeln!(
            output,
            "{first_line}\nindividual\tgroup\treads\tmarkers\tagreement\tresembles\tsuspect"
        )?;
        for (column, name) in header.individuals.iter().enumerate() {
            let likeness = [self.like_first[column], calls - self.like_first[column]];
            let resembles =
                (likeness[0] != likeness[1]).then_some(usize::from(likeness[1] > likeness[0]));
            let side = comparison.side_of[column].filter(|_| calls > 0);
            let agreement = side.map_or("NA".into(), |side| {
                General(likeness[side] as f64 / calls as f64).to_string()
            });
            let is_suspect = side.zip(resembles).is_some_and(|(own, resembles)| own != resembles);
            let (group, resembles) = (
                popmap.group_name(column).unwrap_or("NA"),
                resembles.map_or("NA", |side| &comparison.names[side]),
            );
            writeln!(
                output,
                "{name}\t{group}\t{}\t{calls}\t{agreement}\t{resembles}\t{is_suspect}",
                scanned.reads[column]
            )?;
            suspects.extend(is_suspect.then_some(name));
        }
        Ok((!suspects.is_empty())
            .then(|| format!("more like the other group than their own: {}", some_of(&suspects))))
    }

    /// If the groups' depths are unequal: the deeper group, and the other's share of its reads.
    fn imbalance(&self) -> Option<(usize, f64)> {
        let medians = self.median_reads?;
        let deeper = usize::from(medians[1] > medians[0]);
        let share = medians[1 - deeper] as f64 / medians[deeper] as f64;
        (share < UNEQUAL_DEPTH).then_some((deeper, share))
    }
}

/// The `values` of the columns in one group.
fn of_side<T: Copy>(
    values: &[T],
    side_of: &[Option<usize>],
    side: usize,
) -> impl Iterator<Item = T> {
    values
        .iter()
        .zip(side_of)
        .filter_map(move |(&value, &own)| (own == Some(side)).then_some(value))
}

/// The chance that a marker at `depth` falls under `min_depth` if only `share` of the reads stay.
fn dropout(depth: u32, share: f64, min_depth: u32) -> f64 {
    /// Past this the sum would take long, and the normal distribution is as good.
    const MAX_TERMS: u32 = 10_000;
    let n = f64::from(depth);
    if min_depth > MAX_TERMS {
        let surplus = n * share - (f64::from(min_depth) - 0.5);
        return libm::erfc(surplus / libm::sqrt(2.0 * n * share * (1.0 - share))) / 2.0;
    }
    let (mut ln_chance, mut ln_total) = (n * libm::log1p(-share), f64::NEG_INFINITY);
    for kept in (0..min_depth).map(f64::from) {
        ln_total = ln_sum(ln_total, ln_chance);
        ln_chance += libm::log((n - kept) / (kept + 1.0) * share / (1.0 - share));
    }
    libm::exp(ln_total)
}

#[cfg(test)]
mod tests {
    #[test]
    fn dropout_is_the_binomial_tail() {
        assert!((super::dropout(4, 0.5, 2) - 5.0 / 16.0).abs() < 1e-12);
        assert_eq!(super::dropout(9, 0.0, 3), 1.0);
        let [summed, normal] = [10_000, 10_001].map(|least| super::dropout(40_200, 0.25, least));
        assert!(summed > 0.2 && (summed - normal).abs() < 0.01);
        assert_eq!(super::dropout(u32::MAX, 0.5, 4_000_000_000), 1.0);
    }
}
