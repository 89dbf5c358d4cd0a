//! Which group each individual looks like at the called markers, and so who is mislabelled.
//!
//! A shallow library lacks markers whatever its sex. So an individual is judged only at the markers that
//! it would have shown.

use std::io::Write;

use anyhow::Result;

use super::findings::Findings;
use crate::io::Output;
use crate::io::number::General;
use crate::summary::some_of;

/// An individual is a suspect if it is judged at this many markers, and looks like the other group at
/// this share of them. Fewer could be lost cut sites, or a crossover.
const MIN_MARKERS: u64 = 3;
const MIN_SHARE: f64 = 0.75;

pub struct Votes<'a> {
    findings: &'a Findings,
    markers: u64,
    /// For each column, the markers at which it looks like each group.
    likeness: Vec<[u64; 2]>,
}

impl<'a> Votes<'a> {
    pub fn new(findings: &'a Findings) -> Self {
        Self { findings, markers: 0, likeness: vec![[0; 2]; findings.header.individuals.len()] }
    }

    /// Counts a marker that favours the group on `side`.
    pub fn add(&mut self, depths: &[u32], side: usize) {
        let Findings { min_depth, comparison, .. } = self.findings;
        let sizes = self.findings.library_sizes();
        let size_of = |column: usize| sizes.map_or(1.0, |sizes| sizes[column].into());
        let is_carrier =
            |&column: &usize| comparison.side_of[column] == Some(side) && depths[column] > 0;
        let (reads, size) =
            (0..depths.len()).filter(is_carrier).fold((0.0, 0.0), |(reads, size), column| {
                (reads + f64::from(depths[column]), size + size_of(column))
            });
        // A carrier that is expected to have twice `min_depth` and one more read nearly always reaches it.
        let min_size = sizes.map_or(0.0, |_| (2.0 * f64::from(*min_depth) + 1.0) * size / reads);
        for (column, (likeness, depth)) in self.likeness.iter_mut().zip(depths).enumerate() {
            likeness[if depth >= min_depth { side } else { 1 - side }] +=
                u64::from(size_of(column) >= min_size);
        }
        self.markers += 1;
    }

    /// The columns that look like the other group.
    pub fn suspects(&self) -> impl Iterator<Item = usize> {
        (0..self.likeness.len()).filter(|&column| self.is_suspect(column))
    }

    pub fn warning(&self) -> Option<String> {
        let named = |column: usize| {
            let [a, b] = self.likeness[column];
            format!(
                "{} (at {} of {} markers)",
                self.findings.header.individuals[column],
                a.max(b),
                a + b
            )
        };
        let suspects = Vec::from_iter(self.suspects().map(named));
        (!suspects.is_empty())
            .then(|| format!("more like the other group than their own: {}", some_of(&suspects)))
    }

    /// Writes a row for each column.
    pub fn write(&self, first_line: impl std::fmt::Display, mut file: Output) -> Result<()> {
        let Findings { header, popmap, comparison, scanned, failed, .. } = self.findings;
        writeln!(
            file,
            "{first_line}\nindividual\tgroup\treads\tmarkers\tagreement\tresembles\tsuspect\tjudged\tfailed"
        )?;
        for (column, (name, likeness)) in header.individuals.iter().zip(&self.likeness).enumerate()
        {
            let judged = likeness[0] + likeness[1];
            let side = comparison.side_of[column].filter(|_| judged > 0);
            let agreement = side.map_or("NA".into(), |side| {
                General(likeness[side] as f64 / judged as f64).to_string()
            });
            writeln!(
                file,
                "{name}\t{}\t{}\t{}\t{agreement}\t{}\t{}\t{judged}\t{}",
                popmap.group_name(column).unwrap_or("NA"),
                scanned.reads[column],
                self.markers,
                self.resembles(column).map_or("NA", |side| &comparison.names[side]),
                self.is_suspect(column),
                failed.contains(&column)
            )?;
        }
        file.commit()
    }

    pub fn is_suspect(&self, column: usize) -> bool {
        let Some(side) = self.findings.comparison.side_of[column] else { return false };
        let (own, other) = (self.likeness[column][side], self.likeness[column][1 - side]);
        own + other >= MIN_MARKERS && other as f64 >= MIN_SHARE * (own + other) as f64
    }

    fn resembles(&self, column: usize) -> Option<usize> {
        let [first, second] = self.likeness[column];
        (first != second).then_some(usize::from(second > first))
    }
}
