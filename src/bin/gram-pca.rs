//! The `gram-pca` program.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use seqsluice::UsageError;
use seqsluice::cli::{self, Program, Session, Shared, Summary, count};
use seqsluice::markers::{FirstLine, Popmap, TableArgument};
use seqsluice::pca::{self, Centre, Components, Results, Values};

/// A first component that follows the libraries' sizes this closely says little else.
const MOSTLY_READS: f64 = 0.5;

const EXAMPLES: &str = "\
Examples:
  gram-pca markers.tsv.gz -d 5 -p popmap.tsv --plot pca.svg
  marker-table build reads/ | gram-pca -d 5 --values presence --eigenvalues variance.tsv";

/// Principal components of the individuals of a RAD-seq marker table
#[derive(Parser)]
#[command(name = "gram-pca", version, after_help = EXAMPLES)]
struct GramPca {
    #[command(flatten)]
    table: TableArgument,
    /// A file with an individual and its group on each line, for a column and for colours
    #[arg(short, long, value_name = "FILE")]
    popmap: Option<PathBuf>,
    /// Use the markers that some individual has at this depth [default: 1, or a filtered table's]
    #[arg(short = 'd', long, value_name = "N")]
    min_depth: Option<NonZero<u32>>,
    /// How many components
    #[arg(short = 'r', long, value_name = "N", default_value = "10")]
    components: NonZero<usize>,
    /// What stands for a depth
    #[arg(long, value_enum, default_value_t)]
    values: Values,
    /// Whose means are subtracted
    #[arg(long, value_enum, default_value_t)]
    center: Centre,
    /// Write each component's share of the variance
    #[arg(long, value_name = "FILE")]
    eigenvalues: Option<PathBuf>,
    /// Write the exact Gram matrix
    #[arg(long, value_name = "FILE")]
    gram: Option<PathBuf>,
    /// Draw the first two components
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    shared: Shared,
}

impl Program for GramPca {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        self.table.is_absent()
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        ensure!(
            self.plot.is_none() || self.components.get() > 1,
            UsageError("--plot needs -r 2 or more".into())
        );
        let (eigenvalues, gram) =
            (session.side_output(&self.eigenvalues)?, session.side_output(&self.gram)?);
        let plot = session.side_output(&self.plot)?;
        let table = self.table.open()?;
        let header = &Arc::clone(&table.header);
        let popmap = self.popmap.as_ref().map(|path| Popmap::read(path, header)).transpose()?;
        let min_depth = self.min_depth.map(Into::into).or(header.min_depth).unwrap_or(1);

        let summed = &pca::sum_table(session.engine, table, self.values, min_depth)?;
        let components = &Components::new(&summed.matrix, self.center, self.components.get())
            .context(header.label.clone())?;
        let markers = summed.matrix.markers();
        let line = FirstLine::new("gram-pca")
            .with("min_depth", min_depth)
            .with_choice("values", self.values);
        let first_line = line
            .with_choice("center", self.center)
            .with("components", components.scores.len())
            .with("n_markers", markers);
        let results = Results { first_line, header, popmap: popmap.as_ref(), summed, components };
        plot.map_or(Ok(()), |file| results.draw(file))?;
        eigenvalues.map_or(Ok(()), |file| results.write_eigenvalues(file))?;
        gram.map_or(Ok(()), |file| results.write_gram(file))?;
        results.write_scores(&mut session.output)?;

        let individuals = header.individuals.len() as u64;
        let shape = format!(
            "{} of {}",
            count(markers, "marker", "markers"),
            count(individuals, "individual", "individuals")
        );
        let line = format!("{shape}; PC1 has {:.1}% of the variance", 100.0 * results.fraction(0));
        let size_effect = results.r2_with_log_reads(0).filter(|&r2| r2 > MOSTLY_READS).map(|r2| {
            format!("PC1 follows the number of reads (r2 = {r2:.2}); `marker-table build --downsample` evens those out")
        });
        let warnings = popmap
            .iter()
            .flat_map(|popmap| popmap.warnings.clone())
            .chain(header.miscount(summed.rows))
            .chain(size_effect);
        let counts = vec![("markers_tested", markers), ("individuals", individuals)];
        Ok(Summary { line, records: summed.rows, counts, warnings: warnings.collect() })
    }
}

fn main() {
    cli::main::<GramPca>()
}
