//! A whole analysis, from a table to its outputs.

use std::io::Write;

use anyhow::{Result, ensure};

use super::{Analysis, Options};
use crate::engine::pipeline::Engine;
use crate::io::Output;
use crate::radseq::markers::Table;
use crate::{Summary, UsageError};

/// What is written besides the scores.
#[derive(Default)]
pub struct Extras {
    /// Each component's share of the variance.
    pub eigenvalues: Option<Output>,
    /// The exact Gram matrix.
    pub gram: Option<Output>,
    /// The first two components, as SVG.
    pub plot: Option<Output>,
}

/// Writes each individual's scores.
pub fn analyse(
    engine: &Engine,
    table: Table,
    options: &Options,
    extras: Extras,
    output: &mut impl Write,
) -> Result<Summary> {
    ensure!(
        extras.plot.is_none() || options.components.get() > 1,
        UsageError("--plot needs -r 2 or more".into())
    );
    let analysis = Analysis::new(engine, table, options)?;
    extras.plot.map_or(Ok(()), |file| analysis.draw(file))?;
    extras.eigenvalues.map_or(Ok(()), |file| analysis.write_eigenvalues(file))?;
    extras.gram.map_or(Ok(()), |file| analysis.write_gram(file))?;
    analysis.write_scores(output)?;
    Ok(analysis.summary())
}
