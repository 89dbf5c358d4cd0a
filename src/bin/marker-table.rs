//! The `marker-table` program.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use seqsluice::assoc::filter::{self, Bounds, RowOptions};
use seqsluice::assoc::{ModelOptions, Study, StudyOptions, TestOptions, distrib};
use seqsluice::cli::{self, Program, Session, Shared, Summary, count};
use seqsluice::io::{number::share, paths};
use seqsluice::markers::build::{self, ReadOptions, TableOptions};
use seqsluice::markers::{Popmap, TableArgument, depth};

const EXAMPLES: &str = "\
Examples:
  marker-table build reads/ -o markers.tsv.gz
  marker-table merge run1.tsv.gz run2.tsv.gz -o markers.tsv.gz
  marker-table distrib markers.tsv.gz -p popmap.tsv -d 5 --plot tiles.svg
  marker-table depth markers.tsv.gz -p popmap.tsv
  marker-table subset markers.tsv.gz -p popmap.tsv -G M,F -d 5 -m 12 -N 1";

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
    Build(Build),
    /// Join tables on their sequences; individuals of one name are summed
    Merge(Merge),
    /// Count the markers by their carriers in each of two groups
    Distrib(Distrib),
    /// Count the markers by their number of carriers
    Freq(Freq),
    /// Describe each individual's depths
    Depth(Depth),
    /// Keep the markers whose numbers of carriers lie within bounds
    Subset(Subset),
}

#[derive(Args)]
struct Build {
    /// FASTQ, FASTA or BAM files, each named after its individual, or folders of them [default: stdin]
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
    #[arg(long, value_name = "FILE.svg")]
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
    #[arg(short = 'd', long, value_name = "N")]
    min_depth: Option<NonZero<u32>>,
}

#[derive(Args)]
struct Depth {
    #[command(flatten)]
    table: TableArgument,
    /// A file with an individual and its group on each line
    #[arg(short, long, value_name = "FILE")]
    popmap: Option<PathBuf>,
    /// Describe depths at the markers that this share of the individuals have
    #[arg(short = 'f', long, value_name = "SHARE", default_value_t = 0.75, value_parser = share)]
    min_frequency: f64,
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

    fn run(self, session: &mut Session) -> Result<Summary> {
        let engine = session.engine;
        match self.command {
            Command::Build(Build { mut inputs, input_dir, list, reading, table }) => {
                inputs.extend(input_dir);
                let files = paths::expand_with_list(&inputs, list.as_deref())?;
                Ok(built(
                    build::from_reads(engine, files, &reading, &table, &mut session.output)?,
                    ["read", "reads"],
                ))
            }
            Command::Merge(Merge { tables, table }) => Ok(built(
                build::from_tables(engine, &tables, &table, &mut session.output)?,
                ["row", "rows"],
            )),
            Command::Distrib(Distrib { study, plot, bayes, test, model }) => {
                let (plot, model) = (session.side_output(&plot)?, model.model()?);
                Ok(distrib::cells(
                    engine,
                    Study::open(&study)?,
                    &test,
                    bayes.then_some(&model),
                    plot,
                    &mut session.output,
                )?
                .into())
            }
            Command::Freq(Freq { table, min_depth }) => {
                let table = table.open()?;
                let min_depth = table.min_depth(min_depth.map(Into::into))?;
                Ok(distrib::frequencies(engine, table, min_depth, &mut session.output)?.into())
            }
            Command::Depth(arguments) => arguments.run(session),
            Command::Subset(Subset { study, bounds, test, rows }) => Ok(filter::subset(
                engine,
                Study::open(&study)?,
                &bounds,
                &test,
                &rows,
                &mut session.output,
            )?
            .into()),
        }
    }
}

impl Depth {
    fn run(self, session: &mut Session) -> Result<Summary> {
        let table = self.table.open()?;
        let header = Arc::clone(&table.header);
        let popmap = self.popmap.map(|path| Popmap::read(&path, &header)).transpose()?;
        let [rows, retained] = depth::write(
            session.engine,
            table,
            popmap.as_ref(),
            self.min_frequency,
            &mut session.output,
        )?;
        let warnings = popmap
            .into_iter()
            .flat_map(|popmap| popmap.warnings)
            .chain(header.miscount(rows))
            .collect();
        let line = format!(
            "{} retained of {}",
            count(retained, "marker", "markers"),
            count(rows, "row", "rows")
        );
        Ok(Summary { line, records: rows, counts: vec![("markers_retained", retained)], warnings })
    }
}

fn built(report: build::Report, [one, several]: [&str; 2]) -> Summary {
    let shape = format!(
        "{} of {}",
        count(report.markers, "marker", "markers"),
        count(report.individuals, "individual", "individuals")
    );
    let line =
        [vec![format!("{shape} from {}", count(report.records, one, several))], report.notes]
            .concat()
            .join("; ");
    let counts = vec![
        ("markers", report.markers),
        ("individuals", report.individuals),
        ("spilled_bytes", report.spilled_bytes),
    ];
    Summary { line, records: report.records, counts, warnings: report.warnings }
}

fn main() {
    cli::main::<MarkerTable>()
}
