//! The tables of a PCA.

use std::io::Write;

use anyhow::Result;

use super::Analysis;
use crate::io::Output;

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
}
