//! The `marker-map` program.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Arg, Args, Parser, Subcommand};
use seqsluice::align::{
    self, Format, Index, IndexOptions, Mapper, MarkerExtras, MarkerFilters, SamOptions, Selection,
    Settings,
};
use seqsluice::assoc::{Study, TestOptions};
use seqsluice::cli::{Program, Session, Shared, svg_path};
use seqsluice::io::reads::IsMarkerTable;
use seqsluice::io::{FileFormat, Input, number};
use seqsluice::markers::Table;
use seqsluice::{Summary, UsageError};

const EXAMPLES: &str = "\
Examples:
  marker-map index genome.fa.gz -o genome.fmi
  marker-map align genome.fmi markers.tsv.gz -p popmap.tsv -d 5 --plot manhattan.svg
  assoc-signif markers.tsv.gz -p popmap.tsv -d 5 | marker-map align genome.fmi -p popmap.tsv
  marker-map align genome.fmi r_1.fq.gz -2 r_2.fq.gz --read-group fish1 | samtools sort -o fish1.bam";

const INDEX_EXAMPLES: &str = "\
Examples:
  marker-map index genome.fa.gz -o genome.fmi
  marker-map index genome.fa.gz --sampling 8 -o small.fmi  # smaller, and slower to search";

const ALIGN_EXAMPLES: &str = "\
Examples:
  marker-map align genome.fmi markers.tsv.gz -p popmap.tsv -d 5 --plot manhattan.svg
  marker-map align genome.fmi markers.tsv.gz -p popmap.tsv --regions sex.bed --details sex.tsv
  marker-map align genome.fmi reads.fq.gz --read-group fish1 -o fish1.bam
  marker-map align genome.fmi r_1.fq.gz -2 r_2.fq.gz --read-group '@RG\\tID:l1\\tSM:f1' -o f1.bam";

/// Place RAD-seq markers, or reads, on a genome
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
    #[command(after_help = INDEX_EXAMPLES)]
    Index(IndexGenome),
    /// Map reads to SAM or BAM; or, with -p, a marker table to RADSex's map table
    #[command(after_help = ALIGN_EXAMPLES)]
    Align(Box<Align>),
}

#[derive(Args)]
struct IndexGenome {
    /// FASTA [default: stdin]
    genome: Option<PathBuf>,
    #[command(flatten)]
    options: IndexOptions,
}

#[derive(Args)]
#[command(mut_args = share_test_flag)]
struct Align {
    /// Made by `marker-map index`
    index: PathBuf,
    /// FASTQ, FASTA, SAM or BAM files; or, with -p, a marker table [default: stdin]
    #[arg(value_name = "READS")]
    inputs: Vec<PathBuf>,
    /// The order in which the places of a read's seeds are tried
    #[arg(long, value_enum, default_value_t)]
    select: Selection,
    /// The mapping quality that a marker needs for a row, and a read to count as placed
    #[arg(long, value_name = "N", default_value_t = SamOptions::default().min_quality, value_parser = clap::value_parser!(u8).range(..=i64::from(align::MOST_QUALITY)))]
    min_quality: u8,
    /// Align every base of a read, and clip none
    #[arg(long)]
    end_to_end: bool,
    #[command(flatten)]
    reads: ReadOptions,
    #[command(flatten)]
    table: MarkerOptions,
    #[command(flatten)]
    test: TestOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Reads")]
#[group(conflicts_with = "popmap")]
struct ReadOptions {
    /// The second mates of READS. Give it once for each of those files
    #[arg(short = '2', long, value_name = "MATES", conflicts_with = "interleaved")]
    mates: Vec<PathBuf>,
    /// Insist that each read is followed by its mate
    #[arg(long)]
    interleaved: bool,
    /// Place every read alone. Otherwise mates are found: in two files, interleaved, or by their flags
    #[arg(long, conflicts_with_all = ["mates", "interleaved"])]
    single: bool,
    /// How to write alignments [default: bam if -o ends in .bam, else sam]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Put the reads into a group and a sample of this name, or into the group of a line '@RG\tID:...'
    #[arg(long, value_name = "GROUP")]
    read_group: Option<String>,
    /// List up to this many further places of a read in its XA tag
    #[arg(long, value_name = "N", default_value_t = align::MAX_ALTERNATIVES as u8, value_parser = clap::value_parser!(u8).range(..=align::MAX_ALTERNATIVES as i64))]
    alternatives: u8,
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
    #[arg(short = 'd', long, value_name = "N", value_parser = number::counting::<NonZero<u32>>)]
    min_depth: Option<NonZero<u32>>,
    /// The two groups to compare [default: the popmap's only two, in its order, or a filtered table's]
    #[arg(short = 'G', long, value_name = "A,B")]
    groups: Option<String>,
    /// Map only the markers that this share of the individuals has, and the significant ones
    #[arg(short = 'Q', long, value_name = "SHARE", default_value_t = 0.1, value_parser = number::share)]
    min_frequency: f64,
    /// Draw the Manhattan plot
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path())]
    plot: Option<PathBuf>,
    /// Write the sex-linked regions, as BED
    #[arg(long, value_name = "FILE")]
    regions: Option<PathBuf>,
    /// Write each significant marker's sequence, carriers, place, partner allele and flanks
    #[arg(long, value_name = "FILE")]
    details: Option<PathBuf>,
}

/// The test is that of `assoc-signif`. Only its seed means anything for reads.
fn share_test_flag(flag: Arg) -> Arg {
    match (flag.get_id().as_str(), flag.get_help_heading()) {
        ("seed", _) => flag.help("Seed of the search, and of the relabellings").help_heading(None),
        (_, Some("Test")) => flag.requires("popmap"),
        _ => flag,
    }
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

    fn formats(&self) -> &'static [FileFormat] {
        match &self.command {
            Command::Index(_) => &[FileFormat::Fmi],
            Command::Align(align) => match align.reads.format {
                _ if align.table.popmap.is_some() => &[],
                Some(Format::Sam) => &[FileFormat::Sam],
                Some(Format::Bam) => &[FileFormat::Bam],
                None => &[FileFormat::Sam, FileFormat::Bam],
            },
        }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        match self.command {
            Command::Index(index) => index.run(session),
            Command::Align(align) if align.table.popmap.is_some() => align.map_markers(session),
            Command::Align(align) => {
                let is_bam = FileFormat::named_by(&self.shared.output) == Some(FileFormat::Bam);
                let format =
                    align.reads.format.unwrap_or(if is_bam { Format::Bam } else { Format::Sam });
                align.map_reads(format, session)
            }
        }
    }
}

impl IndexGenome {
    fn run(self, session: &mut Session) -> Result<Summary> {
        session.output.refuse_terminal("an index")?;
        let input = Input::open(&self.genome.unwrap_or("-".into()))?;
        align::index(session.engine, input, self.options, &mut session.output)
    }
}

impl Align {
    fn mapper(&self, session: &mut Session) -> Result<Mapper> {
        session.watch(&self.index);
        Ok(Mapper {
            index: Index::open(&self.index)?,
            settings: Settings {
                selection: self.select,
                end_to_end: self.end_to_end,
                rows_per_round: None,
            },
            seed: self.test.seed,
            simd: session.engine.simd(),
        })
    }

    fn map_reads(self, format: Format, session: &mut Session) -> Result<Summary> {
        let files = session.inputs(&self.inputs, None)?;
        let seconds = match &self.reads.mates[..] {
            [] => Vec::new(),
            mates => session.inputs(mates, None)?,
        };
        align::expect_reads(session.engine, &[&files[..], &seconds].concat());
        let mapper = self.mapper(session)?;
        let ReadOptions { mates, interleaved, single, read_group, alternatives, .. } = self.reads;
        let (min_quality, alternatives) = (self.min_quality, alternatives.into());
        let options = SamOptions {
            format,
            read_group,
            min_quality,
            alternatives,
            mates,
            interleaved,
            single,
        };
        let mapped = align::reads(session.engine, mapper, &files, &options, &mut session.output);
        mapped.map_err(|error| match error.downcast_ref::<IsMarkerTable>() {
            Some(table) => UsageError(format!("{table}, which needs -p POPMAP")).into(),
            None => error,
        })
    }

    fn map_markers(self, session: &mut Session) -> Result<Summary> {
        let MarkerOptions {
            popmap,
            markers_table,
            min_depth,
            groups,
            min_frequency,
            plot,
            regions,
            details,
        } = &self.table;
        let tables = Vec::from_iter(self.inputs.iter().chain(markers_table));
        if let [first, second, ..] = tables[..] {
            bail!(UsageError(format!(
                "-p takes one table, but got {} and {}; `marker-table merge` joins several",
                first.display(),
                second.display()
            )));
        }
        let extras = MarkerExtras {
            plot: session.side_output(plot)?,
            regions: session.side_output(regions)?,
            details: session.side_output(details)?,
        };
        let mapper = self.mapper(session)?;
        let table = Table::open(tables.first().map_or("-".as_ref(), |path| path))?;
        let popmap = popmap.as_ref().expect("it was given");
        let study = Study::new(table, popmap, *min_depth, groups.as_deref())?;
        let filters =
            MarkerFilters { min_quality: self.min_quality, min_frequency: *min_frequency as f32 };
        let Session { engine, output, .. } = session;
        align::markers(engine, mapper, study, &self.test, filters, extras, output)
    }
}

seqsluice::main!(MarkerMap);
