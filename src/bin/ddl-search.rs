//! The `ddl-search` program.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use seqsluice::cli::{Program, Session, Shared, svg_path};
use seqsluice::io::paths;
use seqsluice::pipeline::STREAMS;
use seqsluice::profile::{self, Taxonomy};
use seqsluice::search::{self, Clustering, Criteria, Database, DatabaseOptions, Shard};
use seqsluice::sketch::{Basis, Grouping, Inputs, Options, gpu_queues};
use seqsluice::{Summary, UsageError, screen};

const EXAMPLES: &str = "\
--per, --name and --min-count apply to the queries or, with --all-pairs, to the one input.
Case is folded, U is T, and any other letter breaks the k-mers that touch it.

Examples:
  ddl-search refs.ddl isolate.fa.gz --top 3     # the three closest references
  ddl-search refs.ddl gut_1.fq.gz gut_2.fq.gz   # the members of a metagenome, and how much of each
  ddl-search gtdb.ddl reads/ --taxonomy bac120_taxonomy.tsv --format metaphlan
  sketch genomes/ | ddl-search --all-pairs      # each pair of genomes once
  ddl-search --all-pairs genomes/ --min-ani 95  # the pairs within a species
  ddl-search a.fa b.fa --unfiltered             # two genomes, however far apart
  ddl-search --all-pairs all.ddl --shard 3/8    # the third of eight equal jobs
  ddl-search --all-pairs all.ddl --format newick  # a tree
  # The best genome of each species
  ddl-search --all-pairs all.ddl --format clusters --quality quality_report.tsv";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// A row for each hit
    #[default]
    Tsv,
    /// With --all-pairs: a square matrix of 1 - ANI/100 for tree builders, with 0.25 where there is no hit
    Phylip,
    /// With --all-pairs: the neighbour-joining tree of that matrix
    Newick,
    /// With --all-pairs: each genome's representative at --min-ani [default: 95]
    Clusters,
    /// With --taxonomy: one sample's profile as Kraken's report, in reads
    Kraken,
    /// With --taxonomy: profiles as MetaPhlAn's, with a column for each of several samples
    Metaphlan,
    /// With --taxonomy: profiles in CAMI's format
    Cami,
}

impl Format {
    /// What it is as a form of profiles, if it is one.
    fn of_profiles(self) -> Option<profile::Format> {
        match self {
            Self::Tsv => Some(profile::Format::Tsv),
            Self::Kraken => Some(profile::Format::Kraken),
            Self::Metaphlan => Some(profile::Format::Metaphlan),
            Self::Cami => Some(profile::Format::Cami),
            Self::Phylip | Self::Newick | Self::Clusters => None,
        }
    }
}

/// Find related genomes by their sketches, and align them for ANI; cluster them, or profile metagenomes with them
#[derive(Parser)]
#[command(name = "ddl-search", version, after_help = EXAMPLES)]
struct DdlSearch {
    /// The references: sketches, a sequence file, or a folder [default with --all-pairs: stdin]
    #[arg(value_name = "REFS", required_unless_present = "all_pairs")]
    references: Option<PathBuf>,
    /// The queries, likewise; with --all-pairs, more references [default: stdin]
    #[arg(value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// Compare the references with each other
    #[arg(long)]
    all_pairs: bool,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    database: DatabaseOptions,
    #[command(flatten)]
    clustering: Clustering,
    #[command(flatten)]
    criteria: Criteria,
    #[command(flatten)]
    screening: screen::Choice,
    /// Add each member's lineage, from a table such as GTDB's, and report relatives under 95% at their genus
    #[arg(long, value_name = "FILE", help_heading = "Metagenomes")]
    taxonomy: Option<PathBuf>,
    /// Draw the composition of the samples
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path(), help_heading = "Metagenomes")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    shared: Shared,
}

impl Program for DdlSearch {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        if self.all_pairs { self.references.is_none() } else { self.queries.is_empty() }
    }

    fn gpu_queues(&self) -> usize {
        gpu_queues(self.references.iter().chain(&self.queries), None).max(STREAMS)
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        self.check()?;
        if self.all_pairs { self.compare_all(session) } else { self.search_queries(session) }
    }
}

impl DdlSearch {
    /// Refuses what would otherwise fail, or be ignored, after the long work.
    fn check(&self) -> Result<()> {
        let Self { format, criteria, database, clustering, .. } = self;
        let [is_matrix, is_tree, is_clusters] =
            [Format::Phylip, Format::Newick, Format::Clusters].map(|own| own == *format);
        let is_report = *format != Format::Tsv && format.of_profiles().is_some();
        let screen::Choice { screen, no_screen, .. } = self.screening;
        let faults = [
            (
                (self.all_pairs || screen || no_screen) && (self.needs_profile() || is_report),
                "--profile, and the --taxonomy, --plot and formats of a profile, cannot be used with --all-pairs, --screen or --no-screen",
            ),
            (is_report && self.taxonomy.is_none(), "this --format needs --taxonomy"),
            (self.all_pairs && screen, "--screen cannot be used with --all-pairs"),
            (format.of_profiles().is_none() && !self.all_pairs, "this --format needs --all-pairs"),
            (*format != Format::Tsv && criteria.top.is_some(), "--top needs --format tsv"),
            (is_matrix && database.labels.is_some(), "--format phylip has no column for --labels"),
            (is_tree && database.labels.is_some(), "--format newick has no place for --labels"),
            (is_tree && criteria.shard != Shard::WHOLE, "--format newick cannot take --shard"),
            (is_clusters && criteria.unfiltered, "--format clusters cannot be --unfiltered"),
            (
                is_clusters && criteria.shard != Shard::WHOLE,
                "--format clusters cannot take --shard, since each cluster depends on those before it",
            ),
            (
                !is_clusters && *clustering != Clustering::default(),
                "--quality and --min-size-ratio need --format clusters",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|&(applies, _)| applies) {
            Err(UsageError(fault.into()))?;
        }
        let tables = database.labels.iter().chain(&clustering.quality).chain(&self.taxonomy);
        for table in tables.filter(|path| !paths::is_standard(path)) {
            fs::metadata(table).with_context(|| format!("cannot open {}", paths::label(table)))?;
        }
        Ok(())
    }

    fn needs_profile(&self) -> bool {
        self.screening.profile || self.taxonomy.is_some() || self.plot.is_some()
    }

    fn compare_all(&self, session: &mut Session) -> Result<Summary> {
        let Self { criteria, clustering, .. } = self;
        let arguments = [&[self.references().into()], &self.queries[..]].concat();
        let mut inputs = self.inputs(session, &arguments, self.grouping.clone())?;
        let Session { engine, output, .. } = session;
        let basis = Basis::new(&self.options, inputs.stored_settings()?)?;
        let database = match self.format {
            Format::Clusters => {
                Database::load_for_clusters(engine, inputs, &basis, &self.database)?
            }
            _ => Database::load_for_all_pairs(
                engine,
                inputs,
                &basis,
                &self.database,
                criteria.shard,
            )?,
        };
        match self.format {
            Format::Phylip => search::matrix(engine, database, criteria, output),
            Format::Newick => search::tree(engine, database, criteria, output),
            Format::Clusters => search::clusters(engine, database, criteria, clustering, output),
            _ => search::all_pairs(engine, database, criteria, output),
        }
    }

    fn search_queries(&self, session: &mut Session) -> Result<Summary> {
        let arguments = if self.queries.is_empty() { &["-".into()][..] } else { &self.queries };
        if paths::is_standard(self.references())
            && arguments.iter().any(|path| paths::is_standard(path))
        {
            Err(UsageError("the references and the queries cannot both come from stdin".into()))?;
        }
        let plot = session.side_output(&self.plot)?;
        let mut references =
            self.inputs(session, &[self.references().into()], Grouping::default())?;
        let mut queries = self.inputs(session, arguments, self.grouping.clone())?;
        let Session { engine, output, .. } = session;
        let stored = match references.stored_settings()? {
            None => queries.stored_settings()?,
            stored => stored,
        };
        let basis = Basis::new(&self.options, stored)?;
        let database = Database::load(engine, references, &basis, &self.database)?;
        let criteria = &self.criteria;
        if !self.screening.screens(&mut queries)? {
            if self.needs_profile() {
                Err(UsageError("--taxonomy and --plot are for profiles of reads; if the queries are reads, give --profile".into()))?;
            }
            return search::samples(engine, database, queries, basis, criteria, output);
        }
        // To ask for every reference is to ask for a screen.
        if self.screening.screen || (criteria.unfiltered && !self.needs_profile()) {
            return screen::samples(engine, database, queries, criteria, output);
        }
        let taxonomy =
            self.taxonomy.as_ref().map(|path| Taxonomy::read(path, &database)).transpose()?;
        let options = profile::Options {
            format: self.format.of_profiles().unwrap_or_default(),
            taxonomy,
            plot,
        };
        profile::samples(engine, database, queries, criteria, options, output)
    }

    fn inputs(
        &self,
        session: &mut Session,
        arguments: &[PathBuf],
        grouping: Grouping,
    ) -> Result<Inputs> {
        let inputs = Inputs::new(session.inputs(arguments, None)?, grouping)?;
        Ok(if self.criteria.no_align { inputs.bare() } else { inputs })
    }

    fn references(&self) -> &Path {
        self.references.as_deref().unwrap_or("-".as_ref())
    }
}

seqsluice::main!(DdlSearch);
