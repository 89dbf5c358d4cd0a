//! A whole analysis, from a table to its outputs.

use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::report::Results;
use super::{Centre, Components, Values, sum_table};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::io::Output;
use crate::io::number::counting;
use crate::radseq::markers::{FirstLine, Popmap, Table};
use crate::summary::{Summary, count};

/// A first component that follows the libraries' sizes this closely says little else.
const MOSTLY_READS: f64 = 0.5;

/// Which components are found, and of what.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// A file with an individual and its group on each line, for a column and for colours
    #[arg(short, long, value_name = "FILE")]
    pub popmap: Option<PathBuf>,
    /// Use the markers that some individual has at this depth [default: 1, or a filtered table's]
    #[arg(short = 'd', long, value_name = "N", value_parser = counting::<NonZero<u32>>)]
    pub min_depth: Option<NonZero<u32>>,
    /// How many components
    #[arg(short = 'r', long, value_name = "N", default_value = "10", value_parser = counting::<NonZero<usize>>)]
    pub components: NonZero<usize>,
    /// What stands for a depth
    #[arg(long, value_enum, default_value_t)]
    pub values: Values,
    /// Whose means are subtracted
    #[arg(long, value_enum, default_value_t)]
    pub center: Centre,
}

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
    let Options { components, values, center, .. } = *options;
    ensure!(
        extras.plot.is_none() || components.get() > 1,
        UsageError("--plot needs -r 2 or more".into())
    );
    let header = &Arc::clone(&table.header);
    let popmap = options.popmap.as_ref().map(|path| Popmap::read(path, header)).transpose()?;
    // Nothing is tested, so the rows of a filtered table will do at any depth.
    let min_depth = options.min_depth.map(Into::into).or(header.min_depth).unwrap_or(1);
    let summed = &sum_table(engine, table, values, min_depth)?;
    let decompose = || Components::new(&summed.matrix, center, components.get());
    let components = &engine.show("decomposing", decompose).context(header.label.clone())?;

    let (markers, individuals) = (summed.matrix.markers(), header.individuals.len() as u64);
    let first_line = FirstLine::new("gram-pca")
        .with("min_depth", min_depth)
        .with_choice("values", values)
        .with_choice("center", center)
        .with("components", components.scores.len())
        .with("n_markers", markers);
    let results = Results { first_line, header, popmap: popmap.as_ref(), summed, components };
    extras.plot.map_or(Ok(()), |file| results.draw(file))?;
    extras.eigenvalues.map_or(Ok(()), |file| results.write_eigenvalues(file))?;
    extras.gram.map_or(Ok(()), |file| results.write_gram(file))?;
    results.write_scores(output)?;

    let line = format!(
        "{} of {}; PC1 has {:.1}% of the variance",
        count(markers, "marker", "markers"),
        count(individuals, "individual", "individuals"),
        100.0 * results.fraction(0)
    );
    // A filtered table's column sums are not its libraries' sizes.
    let r2 = results.r2_with_log_reads(0).filter(|_| header.first_tested.is_none());
    let size_effect = r2.filter(|&r2| r2 > MOSTLY_READS).map(|r2| {
        format!(
            "PC1 follows the number of reads (r2 = {r2:.2}); \
             `marker-table build --downsample` evens those out"
        )
    });
    let warnings = popmap.into_iter().flat_map(|popmap| popmap.warnings);
    let warnings = warnings.chain(header.miscount(summed.rows)).chain(size_effect).collect();
    let counts = vec![("markers_tested", markers), ("individuals", individuals)];
    Ok(Summary { line, records: summed.rows, counts, warnings })
}
