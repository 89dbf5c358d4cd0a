//! The `kmer-blacklist` program.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, Args, Parser, Subcommand, value_parser};
use seqsluice::Summary;
use seqsluice::blacklist::{self, BuildOptions, Format, KmerSet};
use seqsluice::cli::{Program, Session, Shared};
use seqsluice::filter;
use seqsluice::io::{FileFormat, Input};
use seqsluice::kmer::MAX_K;
use seqsluice::sketch::{self, Basis, CommonOptions, Grouping, Inputs, Options, Per};

const EXAMPLES: &str = "\
Case is folded, U is T, and any other letter breaks the k-mers that touch it.

Examples:
  kmer-blacklist build human.fa.gz -o human.kbl
  kmer-blacklist filter -b human.kbl reads.fq.gz | sketch --name isolate | ddl-search refs.ddl
  kmer-blacklist common --min-groups 20 --groups genera.tsv genomes/ -o common.kbl
  kmer-blacklist show human.kbl --format info";

const BUILD_EXAMPLES: &str = "\
Examples:
  kmer-blacklist build human.fa.gz phix.fa -o host.kbl
  kmer-blacklist build human.fa.gz --minus viruses.fa -o host.kbl  # spares those
  kmer-blacklist build -k 25 adapters.fa -o adapters.kbl  # a list for sketch -b";

const COMMON_EXAMPLES: &str = "\
Examples:
  kmer-blacklist common --min-groups 20 --groups genera.tsv genomes/ -o common.kbl
  sketch genomes/ -b common.kbl -o refs.ddl";

const FILTER_EXAMPLES: &str = "\
Examples:
  kmer-blacklist filter -b host.kbl a_1.fq.gz -2 a_2.fq.gz -o b_1.fq.gz -O b_2.fq.gz
  kmer-blacklist filter -b host.kbl unaligned.bam -o clean.bam  # or -o clean.fq.gz
  kmer-blacklist filter -b human.kbl reads.fq.gz --rename --matches human.fq.gz -o public.fq.gz
  kmer-blacklist filter -b human.kbl -b phix.kbl reads.fq  # with a count for each
  kmer-blacklist filter -b phix.fa -k 31 --invert reads.fq  # only the PhiX reads";

const SHOW_EXAMPLES: &str = "\
Examples:
  kmer-blacklist show common.kbl > common.fa
  kmer-blacklist show host.kbl --format info";

const COMMON_BUCKETS: &str = "\
Buckets to find winners in: many more than the sketches have, since the runner-up of a listed k-mer \
takes its place";

/// Make exact sets of k-mers, and drop the reads that hold them
#[derive(Parser)]
#[command(name = "kmer-blacklist", version, propagate_version = true, after_help = EXAMPLES)]
struct KmerBlacklist {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// List every k-mer of some sequences
    #[command(after_help = BUILD_EXAMPLES)]
    Build(Build),
    /// List the k-mers that win a sketch's bucket in many genomes, for sketch -b to ignore
    #[command(after_help = COMMON_EXAMPLES)]
    Common(Common),
    /// Drop the reads, or pairs, that hold listed k-mers, and pass the rest on unchanged
    #[command(after_help = FILTER_EXAMPLES)]
    Filter(Filter),
    /// Print a list's k-mers, or describe it
    #[command(after_help = SHOW_EXAMPLES)]
    Show(Show),
}

#[derive(Args)]
struct Build {
    /// FASTA, FASTQ, SAM or BAM files, folders of them, sketches and lists [default: stdin]
    #[arg(value_name = "SEQUENCES")]
    inputs: Vec<PathBuf>,
    /// A file of further inputs, one on each line
    #[arg(short, long, value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    options: BuildOptions,
}

#[derive(Args)]
#[command(mut_args = fit_sketching_flag)]
struct Common {
    /// FASTA files, and folders of them [default: stdin]
    #[arg(value_name = "GENOMES")]
    inputs: Vec<PathBuf>,
    /// A file of further genomes. A line is PATH or NAME<TAB>PATH
    #[arg(short, long, value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    common: CommonOptions,
    /// What one genome is
    #[arg(long, value_enum, default_value_t)]
    per: Per,
    /// Take each file for a genome, even if it has mates or lanes
    #[arg(long)]
    single: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Filter {
    /// FASTA, FASTQ, SAM or BAM files, or folders of them [default: stdin]
    #[arg(value_name = "READS")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    options: filter::Options,
    /// Write the second mates to FILE, and not between the first
    #[arg(short = 'O', long, value_name = "FILE")]
    mates_output: Option<PathBuf>,
    /// Write the reads that are dropped to FILE, with their mates between them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["invert", "mask"])]
    matches: Option<PathBuf>,
    #[command(flatten)]
    rule: filter::Rule,
}

#[derive(Args)]
struct Show {
    /// A .kbl file, FASTA, or one k-mer a line [default: stdin]
    list: Option<PathBuf>,
    /// K-mer length, for a list of longer sequences
    #[arg(short, value_parser = value_parser!(u8).range(1..=i64::from(MAX_K)))]
    k: Option<u8>,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The flags are those of `sketch`, but no sketches are read or kept.
fn fit_sketching_flag(flag: Arg) -> Arg {
    match (flag.get_id().as_str(), flag.get_help_heading()) {
        (_, None) => flag,
        ("buckets", _) => {
            flag.default_value("65536").help(COMMON_BUCKETS).help_heading("Sketching")
        }
        _ => flag.help_heading("Sketching"),
    }
}

impl Program for KmerBlacklist {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        match &self.command {
            Command::Build(build) => build.inputs.is_empty() && build.list.is_none(),
            Command::Common(common) => common.inputs.is_empty() && common.list.is_none(),
            Command::Filter(filter) => filter.inputs.is_empty(),
            Command::Show(show) => show.list.is_none(),
        }
    }

    fn grows_input(&self) -> bool {
        let is_list = self.shared.output.extension().is_some_and(|suffix| suffix == "kbl");
        is_list && matches!(self.command, Command::Build(_))
    }

    fn may_write_nothing(&self) -> bool {
        matches!(self.command, Command::Filter(_))
    }

    fn formats(&self) -> &'static [FileFormat] {
        match self.command {
            Command::Build(_) | Command::Common(_) => &[FileFormat::Kbl],
            Command::Filter(_) => {
                &[FileFormat::Fasta, FileFormat::Fastq, FileFormat::Sam, FileFormat::Bam]
            }
            Command::Show(Show { format: Format::Fasta, .. }) => &[FileFormat::Fasta],
            Command::Show(_) => &[],
        }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        match self.command {
            Command::Build(build) => build.run(session),
            Command::Common(common) => common.run(session),
            Command::Filter(filter) => filter.run(session),
            Command::Show(show) => show.run(session),
        }
    }
}

impl Build {
    fn run(self, session: &mut Session) -> Result<Summary> {
        session.output.refuse_terminal("a list")?;
        let files = session.inputs(&self.inputs, self.list.as_deref())?;
        blacklist::build(session.engine, &files, self.options, &mut session.output)
    }
}

impl Common {
    fn run(self, session: &mut Session) -> Result<Summary> {
        session.output.refuse_terminal("a list")?;
        let files = session.inputs(&self.inputs, self.list.as_deref())?;
        let genomes = Inputs::new(
            files,
            Grouping { per: self.per, single: self.single, ..Grouping::default() },
        )?;
        let basis = Basis::new(&self.options, None)?;
        sketch::common(session.engine, genomes, &basis, &self.common, &mut session.output)
    }
}

impl Filter {
    fn run(self, session: &mut Session) -> Result<Summary> {
        let extras = filter::Extras {
            mates: session.side_output(&self.mates_output)?,
            matches: session.side_output(&self.matches)?,
        };
        let files = session.inputs(&self.inputs, None)?;
        if !self.options.mates.is_empty() {
            // Only for the check: the filter finds the mates itself.
            session.inputs(&self.options.mates, None)?;
        }
        self.options.blacklist.iter().for_each(|list| session.watch(list));
        let Session { engine, output, .. } = session;
        filter::reads(engine, &files, &self.options, self.rule, extras, output)
    }
}

impl Show {
    fn run(self, session: &mut Session) -> Result<Summary> {
        let path = self.list.as_deref().unwrap_or("-".as_ref());
        session.watch(path);
        let set = KmerSet::read(Input::open(path)?, self.k, session.engine.simd())?;
        blacklist::show(&set, self.format, &mut session.output)
    }
}

seqsluice::main!(KmerBlacklist);
