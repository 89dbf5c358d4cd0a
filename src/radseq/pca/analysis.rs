//! The principal components of a table, as values.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Centre, Components, Summed, Values, sum_table};
use crate::engine::pipeline::Engine;
use crate::io::number::counting;
use crate::radseq::markers::{FirstLine, Header, Popmap, Table};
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
    #[arg(short = 'r', long, value_name = "N", default_value_t = Self::default().components, value_parser = counting::<NonZero<usize>>)]
    pub components: NonZero<usize>,
    /// What stands for a depth
    #[arg(long, value_enum, default_value_t)]
    pub values: Values,
    /// Whose means are subtracted
    #[arg(long, value_enum, default_value_t)]
    pub center: Centre,
    /// Use depths as they are, without the correction for library size
    #[arg(long)]
    pub classic: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            popmap: None,
            min_depth: None,
            components: NonZero::new(10).expect("it is not 0"),
            values: Values::default(),
            center: Centre::default(),
            classic: false,
        }
    }
}

/// All that [`analyse`](super::analyse) writes, before it is rounded.
///
/// ```
/// use std::num::NonZero;
/// use seqsluice::markers::Table;
/// use seqsluice::pca::{Analysis, Options, Values};
/// use seqsluice::pipeline::{Backend, Engine};
///
/// # let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, "id\tsequence\ta\tb\tc\n0\tACGT\t6\t6\t0\n1\tTTGA\t2\t2\t2\n")?;
/// let engine = Engine::new(Backend::Auto, NonZero::<usize>::MIN);
/// let options = Options { values: Values::Depth, ..Options::default() };
/// let analysis = Analysis::new(&engine, Table::open(file.path())?, &options)?;
///
/// let first = &analysis.components.scores[0];
/// assert_eq!((&*analysis.header.individuals[2], first[2].round()), ("c", 4.0));
/// assert!(analysis.fraction(0) > 0.999);
/// # anyhow::Ok(())
/// ```
pub struct Analysis {
    /// The table's header, with the individuals in the order of the scores.
    pub header: Arc<Header>,
    /// The Gram matrix, and each individual's reads.
    pub summed: Summed,
    /// The eigenvalues and the scores.
    pub components: Components,
    pub(super) popmap: Option<Popmap>,
    pub(super) first_line: FirstLine,
}

impl Analysis {
    /// Reads `table` once.
    pub fn new(engine: &Engine, table: Table, options: &Options) -> Result<Self> {
        let Options { components, values, center, classic, .. } = *options;
        let header = Arc::clone(&table.header);
        // The rows of a filtered table do not show the libraries' sizes.
        let is_raw = classic || center == Centre::Individuals || header.first_tested.is_some();
        let values = if is_raw && values == Values::Corrected { Values::Depth } else { values };
        let popmap = options.popmap.as_ref().map(|path| Popmap::read(path, &header)).transpose()?;
        // Nothing is tested, so the rows of a filtered table will do at any depth.
        let min_depth = options.min_depth.map(Into::into).or(header.min_depth).unwrap_or(1);
        let summed = sum_table(engine, table, values, min_depth)?;
        let decompose = || Components::new(&summed.matrix, center, components.get());
        let components = engine.show("decomposing", decompose).context(header.label.clone())?;
        let first_line = FirstLine::new("gram-pca")
            .with("min_depth", min_depth)
            .with_choice("values", values)
            .with_choice("center", center)
            .with("components", components.scores.len())
            .with("n_markers", summed.matrix.markers());
        Ok(Self { header, summed, components, popmap, first_line })
    }

    /// An individual's group, if a popmap gave it one.
    pub fn group(&self, individual: usize) -> Option<&str> {
        self.popmap.as_ref()?.group_name(individual)
    }

    /// A component's share of the variance.
    pub fn fraction(&self, index: usize) -> f64 {
        self.components.eigenvalues[index] / self.components.total
    }

    /// How much of a component only follows the size of the libraries, if both vary.
    pub fn r2_with_log_reads(&self, index: usize) -> Option<f64> {
        let deviations = |values: Vec<f64>| {
            // From the first value, so that equal values give exact zeros.
            let mean =
                values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64;
            Vec::from_iter(values.iter().map(|value| value - values[0] - mean))
        };
        let x = deviations(
            self.summed.reads.iter().map(|&reads| libm::log(reads.max(1) as f64)).collect(),
        );
        let y = deviations(self.components.scores[index].clone());
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        Some(dot(&x, &y).powi(2) / (dot(&x, &x) * dot(&y, &y))).filter(|r2| r2.is_finite())
    }

    /// What the program would say of it.
    pub fn summary(&self) -> Summary {
        let Self { header, summed, .. } = self;
        let (markers, individuals) = (summed.matrix.markers(), header.individuals.len() as u64);
        let line = format!(
            "{} of {}; PC1 has {:.1}% of the variance",
            count(markers, "marker", "markers"),
            count(individuals, "individual", "individuals"),
            100.0 * self.fraction(0)
        );
        // A filtered table's column sums are not its libraries' sizes.
        let r2 = self.r2_with_log_reads(0).filter(|_| header.first_tested.is_none());
        let size_effect = r2.filter(|&r2| r2 > MOSTLY_READS).map(|r2| {
            let remedy = match summed.matrix.values {
                Values::Corrected => "shallow libraries may be a lane or a population of their own",
                _ => "`--values corrected` takes that out",
            };
            format!("PC1 follows the number of reads (r2 = {r2:.2}); {remedy}")
        });
        let warnings = self.popmap.iter().flat_map(|popmap| popmap.warnings.clone());
        let warnings = warnings.chain(header.miscount(summed.rows)).chain(size_effect).collect();
        let counts = vec![("markers_tested", markers), ("individuals", individuals)];
        Summary { line, records: summed.rows, counts, warnings, ..Summary::default() }
    }
}
