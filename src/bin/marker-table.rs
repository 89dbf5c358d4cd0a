//! The `marker-table` program.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use seqsluice::Summary;
use seqsluice::assoc::{self, Bounds, ModelOptions, RowOptions, StudyOptions, TestOptions};
use seqsluice::cli::{Program, Session, Shared, svg_path};
use seqsluice::io::FileFormat;
use seqsluice::io::number::counting;
use seqsluice::markers::build::{self, ReadOptions, TableOptions};
use seqsluice::markers::{self, DepthOptions, TableArgument};

const EXAMPLES: &str = "\
Examples:
  marker-table build reads/ -o markers.tsv.gz
  marker-table merge run1.tsv.gz run2.tsv.gz -o markers.tsv.gz
  marker-table distrib markers.tsv.gz -p popmap.tsv -d 5 --plot tiles.svg
  marker-table depth markers.tsv.gz -p popmap.tsv
  marker-table subset markers.tsv.gz -p popmap.tsv -G M,F -d 5 -m 12 -N 1";

const BUILD_EXAMPLES: &str = "\
Examples:
  marker-table build reads/ -o markers.tsv.gz
  marker-table build -l samples.tsv --length 90 --min-reads 100000 -o markers.tsv.gz
  marker-table build reads/ --downsample 1000000 -o even.tsv.gz";

const MERGE_EXAMPLES: &str = "\
Examples:
  marker-table merge run1.tsv.gz run2.tsv.gz -o markers.tsv.gz";

const DISTRIB_EXAMPLES: &str = "\
Examples:
  marker-table distrib markers.tsv.gz -p popmap.tsv -d 5 --plot tiles.svg";

const FREQ_EXAMPLES: &str = "\
Examples:
  marker-table freq markers.tsv.gz -d 5";

const DEPTH_EXAMPLES: &str = "\
Examples:
  marker-table depth markers.tsv.gz -p popmap.tsv";

const SUBSET_EXAMPLES: &str = "\
Examples:
  # The markers in 12 or more males and at most one female, as rows and as FASTA
  marker-table subset markers.tsv.gz -p popmap.tsv -G M,F -d 5 -m 12 -N 1
  marker-table subset markers.tsv.gz -p popmap.tsv -G M,F -d 5 -m 12 -N 1 -a";

/// Build, merge, describe and subset RAD-seq marker tables
#[derive(Parser)]
#[command(name = "marker-table", version, propagate_version = true, after_help = EXAMPLES)]
struct MarkerTable {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Count each distinct read in each individual
    #[command(after_help = BUILD_EXAMPLES)]
    Build(Build),
    /// Join tables on their sequences
    #[command(after_help = MERGE_EXAMPLES)]
    Merge(Merge),
    /// Count the markers by their carriers in each of two groups
    #[command(after_help = DISTRIB_EXAMPLES)]
    Distrib(Distrib),
    /// Count the markers by their number of carriers
    #[command(after_help = FREQ_EXAMPLES)]
    Freq(Freq),
    /// Describe each individual's depths
    #[command(after_help = DEPTH_EXAMPLES)]
    Depth(Depth),
    /// Keep the markers whose numbers of carriers lie within bounds
    #[command(after_help = SUBSET_EXAMPLES)]
    Subset(Subset),
}

#[derive(Args)]
struct Build {
    /// FASTQ, FASTA, SAM or BAM files, each named after its individual, or folders of them [default: stdin]
    #[arg(value_name = "READS")]
    inputs: Vec<PathBuf>,
    /// A folder, as RADSex takes it
    #[arg(short, long, value_name = "FOLDER")]
    input_dir: Option<PathBuf>,
    /// A file of further inputs. A line is PATH or NAME<TAB>PATH
    #[arg(short, long, value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadOptions,
    #[command(flatten)]
    table: TableOptions,
}

#[derive(Args)]
struct Merge {
    /// The tables
    #[arg(value_name = "TABLE", required = true)]
    tables: Vec<PathBuf>,
    #[command(flatten)]
    table: TableOptions,
}

#[derive(Args)]
struct Distrib {
    #[command(flatten)]
    study: StudyOptions,
    /// Draw the counts as tiles
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path())]
    plot: Option<PathBuf>,
    /// Add the Bayes factor and the posterior
    #[arg(long)]
    bayes: bool,
    #[command(flatten)]
    test: TestOptions,
    #[command(flatten)]
    model: ModelOptions,
}

#[derive(Args)]
struct Freq {
    #[command(flatten)]
    table: TableArgument,
    /// A marker is present from this depth [default: 1, or what a filtered table was tested at]
    #[arg(short = 'd', long, value_name = "N", value_parser = counting::<NonZero<u32>>)]
    min_depth: Option<NonZero<u32>>,
}

#[derive(Args)]
struct Depth {
    #[command(flatten)]
    table: TableArgument,
    #[command(flatten)]
    options: DepthOptions,
}

#[derive(Args)]
struct Subset {
    #[command(flatten)]
    study: StudyOptions,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    test: TestOptions,
    #[command(flatten)]
    rows: RowOptions,
}

impl Program for MarkerTable {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        match &self.command {
            Command::Build(build) => {
                build.inputs.is_empty() && build.input_dir.is_none() && build.list.is_none()
            }
            Command::Merge(_) => false,
            Command::Distrib(Distrib { study, .. }) | Command::Subset(Subset { study, .. }) => {
                study.table.is_absent()
            }
            Command::Freq(Freq { table, .. }) | Command::Depth(Depth { table, .. }) => {
                table.is_absent()
            }
        }
    }

    fn grows_input(&self) -> bool {
        matches!(self.command, Command::Merge(_))
    }

    fn may_write_nothing(&self) -> bool {
        matches!(&self.command, Command::Subset(subset) if subset.rows.output_fasta)
    }

    fn formats(&self) -> &'static [FileFormat] {
        match &self.command {
            Command::Subset(subset) if subset.rows.output_fasta => &[FileFormat::Fasta],
            _ => &[],
        }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        let engine = session.engine;
        match self.command {
            Command::Build(Build { mut inputs, input_dir, list, reading, table }) => {
                inputs.extend(input_dir);
                let files = session.inputs(&inputs, list.as_deref())?;
                build::from_reads(engine, files, &reading, &table, &mut session.output)
            }
            Command::Merge(Merge { tables, table }) => {
                build::from_tables(engine, &tables, &table, &mut session.output)
            }
            Command::Distrib(Distrib { study, plot, bayes, test, model }) => {
                let (plot, model) = (session.side_output(&plot)?, model.model()?);
                let model = bayes.then_some(&model);
                assoc::distribution(engine, study.open()?, &test, model, plot, &mut session.output)
            }
            Command::Freq(Freq { table, min_depth }) => {
                assoc::frequencies(engine, table.open()?, min_depth, &mut session.output)
            }
            Command::Depth(Depth { table, options }) => {
                markers::depths(engine, table.open()?, &options, &mut session.output)
            }
            Command::Subset(Subset { study, bounds, test, rows }) => {
                assoc::subset(engine, study.open()?, &bounds, &test, &rows, &mut session.output)
            }
        }
    }
}

seqsluice::main!(MarkerTable);
