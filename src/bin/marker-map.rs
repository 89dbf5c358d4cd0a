//! The `marker-map` program.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Arg, Args, Parser, Subcommand};
use indicatif::HumanCount;
use seqsluice::UsageError;
use seqsluice::align::markers::{self, Filters};
use seqsluice::align::reads::{self, SamOptions};
use seqsluice::align::{
    self, FEWEST_BASES, Format, Genome, Index, MOST_BASES, MOST_SAMPLING_SHIFT, Mapper, Outcomes,
    Selection, Settings,
};
use seqsluice::assoc::{Study, TestOptions};
use seqsluice::cli::{self, Program, Session, Shared, Summary, count};
use seqsluice::io::text::some_of;
use seqsluice::io::{Input, number, paths};
use seqsluice::markers::Table;

const EXAMPLES: &str = "\
Examples:
  marker-map index genome.fa.gz -o genome.fmi
  marker-map align genome.fmi markers.tsv.gz -p popmap.tsv -d 5 --plot manhattan.svg
  assoc-signif markers.tsv.gz -p popmap.tsv -d 5 | marker-map align genome.fmi -p popmap.tsv
  marker-map align genome.fmi reads.fq.gz --read-group fish1 | samtools sort -o fish1.bam";

/// Place RAD-seq markers, or single reads, on a genome
#[derive(Parser)]
#[command(name = "marker-map", version, propagate_version = true, after_help = EXAMPLES)]
struct MarkerMap {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Index a genome
    Index(IndexGenome),
    /// Map reads to SAM or BAM; or, with -p, a marker table to RADSex's map table
    Align(Box<Align>),
}

#[derive(Args)]
struct IndexGenome {
    /// FASTA [default: stdin]
    genome: Option<PathBuf>,
    /// Store one position in N, for a smaller and slower index that gives the same results
    #[arg(long = "sampling", value_name = "N", default_value = "1", value_parser = sampling_shift)]
    sampling_shift: u32,
    /// Refuse a genome that needs more than this to index [default: the memory that is free]
    #[arg(long, value_name = "SIZE", value_parser = number::byte_size)]
    memory: Option<u64>,
}

#[derive(Args)]
#[command(mut_args = share_test_flag)]
struct Align {
    /// Made by `marker-map index`
    index: PathBuf,
    /// FASTQ, FASTA or BAM files; or, with -p, a marker table [default: stdin]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The order in which the places of a read's seeds are tried
    #[arg(long, value_enum, default_value_t)]
    select: Selection,
    /// The mapping quality that a marker needs for a row, and a read to count as placed
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u8).range(..=i64::from(align::MOST_QUALITY)))]
    min_quality: u8,
    /// How to write alignments [default: bam if -o ends in .bam, else sam]
    #[arg(long, value_enum, conflicts_with = "popmap", help_heading = "Reads")]
    format: Option<Format>,
    /// Put the reads into a group and a sample of this name
    #[arg(long, value_name = "NAME", conflicts_with = "popmap", help_heading = "Reads")]
    read_group: Option<String>,
    #[command(flatten)]
    table: MarkerOptions,
    #[command(flatten)]
    test: TestOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Markers")]
#[group(requires = "popmap")]
struct MarkerOptions {
    /// A file with an individual and its group on each line
    #[arg(short, long, value_name = "FILE")]
    popmap: Option<PathBuf>,
    /// The table, as RADSex takes it
    #[arg(short = 't', long, value_name = "TABLE")]
    markers_table: Option<PathBuf>,
    /// A marker is present from this depth [default: 1, or what a filtered table was tested at]
    #[arg(short = 'd', long, value_name = "N")]
    min_depth: Option<NonZero<u32>>,
    /// The two groups to compare [default: the popmap's only two, in its order]
    #[arg(short = 'G', long, value_name = "A,B")]
    groups: Option<String>,
    /// Map only the markers that this share of the individuals has
    #[arg(short = 'Q', long, value_name = "SHARE", default_value_t = 0.1, value_parser = number::share)]
    min_frequency: f64,
    /// Draw the Manhattan plot
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// The test is that of `assoc-signif`. Only its seed means anything for reads.
fn share_test_flag(flag: Arg) -> Arg {
    match (flag.get_id().as_str(), flag.get_help_heading()) {
        ("seed", _) => flag.help("Seed of the search, and of the relabellings").help_heading(None),
        (_, Some("Test")) => flag.requires("popmap"),
        _ => flag,
    }
}

fn sampling_shift(text: &str) -> Result<u32, String> {
    let shift = (0..=MOST_SAMPLING_SHIFT).find(|shift| text.parse() == Ok(1 << shift));
    shift.ok_or(format!("expected a power of two, up to {}", 1 << MOST_SAMPLING_SHIFT))
}

impl Program for MarkerMap {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        match &self.command {
            Command::Index(index) => index.genome.is_none(),
            Command::Align(align) => align.inputs.is_empty() && align.table.markers_table.is_none(),
        }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        match self.command {
            Command::Index(index) => index.run(session),
            Command::Align(align) if align.table.popmap.is_some() => align.map_markers(session),
            Command::Align(align) => {
                let is_bam = self
                    .shared
                    .output
                    .extension()
                    .is_some_and(|end| end.eq_ignore_ascii_case("bam"));
                let format = align.format.unwrap_or(if is_bam { Format::Bam } else { Format::Sam });
                align.map_reads(format, session)
            }
        }
    }
}

impl IndexGenome {
    fn run(self, session: &mut Session) -> Result<Summary> {
        ensure!(
            !session.output.is_terminal(),
            UsageError("an index is binary; give -o FILE.fmi".into())
        );
        let input = Input::open(&self.genome.unwrap_or("-".into()))?;
        let genome = Genome::read(
            input,
            self.memory.unwrap_or_else(align::free_memory),
            session.engine.simd(),
        )?;
        let (contigs, bases) = (genome.contigs.all().len() as u64, genome.contigs.bases());
        let unknown = genome.unknown_letters;
        let empty = (!genome.left_out.is_empty())
            .then(|| format!("left out, as they have no letters: {}", some_of(&genome.left_out)));
        genome.write_index(self.sampling_shift, &mut session.output)?;
        Ok(Summary {
            line: format!(
                "indexed {} in {}; {} are not A, C, G or T",
                count(bases, "base", "bases"),
                count(contigs, "sequence", "sequences"),
                HumanCount(unknown)
            ),
            records: contigs,
            counts: vec![("bases", bases), ("unknown_bases", unknown)],
            warnings: empty.into_iter().collect(),
        })
    }
}

impl Align {
    fn mapper(&self, session: &Session) -> Result<Mapper> {
        Ok(Mapper {
            index: Index::open(&self.index)?,
            settings: Settings { selection: self.select, rows_per_round: None },
            seed: self.test.seed,
            simd: session.engine.simd(),
        })
    }

    fn map_reads(self, format: Format, session: &mut Session) -> Result<Summary> {
        let files = paths::expand_with_list(&self.inputs, None)?;
        reads::expect(session.engine, &files);
        let mapper = self.mapper(session)?;
        let options =
            SamOptions { format, read_group: self.read_group, min_quality: self.min_quality };
        let outcomes = reads::map(session.engine, mapper, &files, &options, &mut session.output)?;
        Ok(summary(outcomes, ["read", "reads"], self.min_quality))
    }

    fn map_markers(self, session: &mut Session) -> Result<Summary> {
        let MarkerOptions { popmap, markers_table, min_depth, groups, min_frequency, plot } =
            &self.table;
        let tables = Vec::from_iter(self.inputs.iter().chain(markers_table));
        ensure!(
            tables.len() <= 1,
            UsageError("-p takes one table; `marker-table merge` joins several".into())
        );
        let (plot, mapper) = (session.side_output(plot)?, self.mapper(session)?);
        let table = Table::open(tables.first().map_or("-".as_ref(), |path| path))?;
        let study = Study::of(
            table,
            popmap.as_ref().expect("it was given"),
            *min_depth,
            groups.as_deref(),
        )?;
        let filters =
            Filters { min_quality: self.min_quality, min_frequency: *min_frequency as f32 };
        let (outcomes, report) = markers::map(
            session.engine,
            mapper,
            study,
            (&self.test, filters),
            plot,
            &mut session.output,
        )?;
        let mut summary = summary(outcomes, ["common marker", "common markers"], self.min_quality);
        summary.line = format!("{}; {}", summary.line, report.line);
        summary.records = report.rows;
        summary.counts.extend(report.counts);
        summary.warnings.extend(report.warnings);
        Ok(summary)
    }
}

fn summary(outcomes: Outcomes, [one, several]: [&str; 2], min_quality: u8) -> Summary {
    let Outcomes { reads, mapped, confident, too_short, too_long } = outcomes;
    let lengths = [(too_short, "under", FEWEST_BASES), (too_long, "over", MOST_BASES)];
    let warnings =
        lengths.into_iter().filter(|&(reads, ..)| reads > 0).map(|(reads, side, limit)| {
            format!(
                "{} of {side} {} bases left unmapped",
                count(reads, one, several),
                HumanCount(limit as u64)
            )
        });
    Summary {
        line: format!(
            "{} of {} mapped, {} at quality {min_quality} or more",
            HumanCount(mapped),
            count(reads, one, several),
            HumanCount(confident)
        ),
        records: reads,
        counts: vec![
            ("searched", reads),
            ("mapped", mapped),
            ("placed", confident),
            ("too_short", too_short),
            ("too_long", too_long),
        ],
        warnings: warnings.collect(),
    }
}

fn main() {
    cli::main::<MarkerMap>()
}
