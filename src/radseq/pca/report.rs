//! The tables and the plot of a PCA.

use std::io::Write;

use anyhow::{Result, ensure};

use super::Analysis;
use crate::io::Output;
use crate::io::plot::{Axis, Mark, Plot};

impl Analysis {
    /// A row for each individual: its name, its group if there is a popmap, its reads, its scores.
    pub(super) fn write_scores(&self, output: &mut impl Write) -> Result<()> {
        let scores = &self.components.scores;
        let names =
            String::from_iter((1..=scores.len()).map(|component| format!("\tPC{component}")));
        writeln!(
            output,
            "{}\nindividual{}\treads{names}",
            self.first_line,
            self.popmap.as_ref().map_or("", |_| "\tgroup")
        )?;
        for (column, name) in self.header.individuals.iter().enumerate() {
            let group = self
                .popmap
                .as_ref()
                .map(|popmap| format!("\t{}", popmap.group_name(column).unwrap_or("NA")));
            write!(output, "{name}{}\t{}", group.unwrap_or_default(), self.summed.reads[column])?;
            for score in scores.iter().map(|scores| scores[column]) {
                // Rounding must not leave a minus before zero.
                write!(output, "\t{:.6}", if score.abs() < 5e-7 { 0.0 } else { score })?;
            }
            writeln!(output)?;
        }
        Ok(())
    }

    /// A row for each component.
    pub(super) fn write_eigenvalues(&self, mut file: Output) -> Result<()> {
        writeln!(
            file,
            "{}\ncomponent\teigenvalue\tvariance_fraction\tcumulative\tr2_with_log_reads",
            self.first_line
        )?;
        let mut cumulative = 0.0;
        for (index, value) in self.components.eigenvalues.iter().enumerate() {
            cumulative += self.fraction(index);
            let r2 = self.r2_with_log_reads(index).map_or("NA".into(), |r2| format!("{r2:.6}"));
            writeln!(
                file,
                "PC{}\t{value:.6}\t{:.6}\t{cumulative:.6}\t{r2}",
                index + 1,
                self.fraction(index)
            )?;
        }
        file.commit()
    }

    /// The exact matrix, before any centring.
    pub(super) fn write_gram(&self, mut file: Output) -> Result<()> {
        let individuals = &self.header.individuals;
        writeln!(file, "{}\nindividual\t{}", self.first_line, individuals.join("\t"))?;
        for (a, name) in individuals.iter().enumerate() {
            let mut line = name.clone();
            for b in 0..individuals.len() {
                line.extend(["\t", itoa::Buffer::new().format(self.summed.matrix.product(a, b))]);
            }
            writeln!(file, "{line}")?;
        }
        file.commit()
    }

    /// The first two components, coloured by group.
    pub(super) fn draw(&self, file: Output) -> Result<()> {
        let scores = &self.components.scores;
        ensure!(scores.len() >= 2, "a plot needs two components");
        let axis = |index: usize| {
            let (low, high) = scores[index]
                .iter()
                .fold((0f64, 0f64), |(low, high), &score| (low.min(score), high.max(score)));
            let margin = if high > low { 0.05 * (high - low) } else { 1.0 };
            let title =
                format!("PC{} ({:.1}% of variance)", index + 1, 100.0 * self.fraction(index));
            Axis { title, range: low - margin..high + margin, is_whole: false }
        };
        let groups = self.popmap.as_ref().map_or(&[][..], |popmap| &popmap.groups);
        let group_of = |column: usize| {
            self.popmap.as_ref().and_then(|popmap| popmap.group_of[column]).unwrap_or(groups.len())
        };
        let has_others = self.popmap.as_ref().is_some_and(|popmap| popmap.group_of.contains(&None));
        let names = groups.iter().cloned().chain(has_others.then(|| "no group".into()));
        let legend: Vec<_> = names.zip((0..).map(Mark::of_group)).collect();
        let marks = (0..scores[0].len()).map(|column| {
            ((scores[0][column], scores[1][column]), Mark::of_group(group_of(column)))
        });
        Plot { axes: [0, 1].map(axis), legend_title: "Group", legend, genome: None }
            .write(marks, file)
    }
}
