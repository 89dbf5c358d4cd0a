//! The `ddl-search` program.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use seqsluice::UsageError;
use seqsluice::cli::{self, Program, Session, Shared, Summary, count};
use seqsluice::io::{names, number, paths};
use seqsluice::screen;
use seqsluice::search::{self, Annotations, Clustering, Criteria, Database, Shard, Strategy};
use seqsluice::sketch::{self, Basis, Grouping, Inputs, Options};

const EXAMPLES: &str = "\
--per, --name and --min-count apply to the queries or, with --all-pairs, to the one input.

Examples:
  ddl-search refs.ddl isolate.fa.gz --top 3    the three closest references
  ddl-search refs.ddl gut_1.fq.gz gut_2.fq.gz  the references inside a sample of reads
  sketch genomes/ | ddl-search --all-pairs     each pair of genomes once
  ddl-search --all-pairs genomes/ --min-ani 95 the pairs within a species
  ddl-search a.fa b.fa --unfiltered            two genomes, however far apart
  ddl-search --all-pairs all.ddl --format clusters --quality quality_report.tsv
                                               the best genome of each species
  ddl-search --all-pairs all.ddl --shard 3/8   the third of eight equal jobs";

/// CUDA starts while the references load, and so pays for a search that is this much smaller.
const WORTH_OF_EARLY_START: f64 = 1.3;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// A row for each hit
    #[default]
    Tsv,
    /// With --all-pairs: a square matrix of 1 - ANI/100 for tree builders, with 1 where there is no hit
    Phylip,
    /// With --all-pairs: each genome's representative at --min-ani [default: 95]
    Clusters,
}

/// Estimate ANI and containment between genomes, from sketches or from sequences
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
    /// Add a last column with each reference's text, from lines of name<TAB>text
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// How pairs are found. The output is the same
    #[arg(long, value_enum, default_value_t)]
    strategy: Strategy,
    /// Prefer representatives by CheckM2's table, or by lines of name<TAB>score [default: by size]
    #[arg(long, value_name = "FILE", help_heading = "Clusters")]
    quality: Option<PathBuf>,
    /// The least ratio of the smaller genome to the larger, for one to represent the other [default: 0.5]
    #[arg(long, value_name = "RATIO", value_parser = number::share, help_heading = "Clusters")]
    min_size_ratio: Option<f64>,
    #[command(flatten)]
    criteria: Criteria,
    #[command(flatten)]
    screening: screen::Choice,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    shared: Shared,
}

impl Program for DdlSearch {
    /// Either side may be sequences.
    const STREAMS: usize = sketch::STREAMS;

    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        if self.all_pairs { self.references.is_none() } else { self.queries.is_empty() }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        self.check()?;
        if self.all_pairs { self.compare_all(session) } else { self.search_queries(session) }
    }
}

/// What there is to say of the references.
struct Loaded {
    report: sketch::Report,
    warnings: Vec<String>,
}

impl DdlSearch {
    /// Refuses what would otherwise fail, or be ignored, after the long work.
    fn check(&self) -> Result<()> {
        let Self { format, criteria, .. } = self;
        let (is_matrix, is_clusters) = (*format == Format::Phylip, *format == Format::Clusters);
        let faults = [
            (self.all_pairs && self.screening.screen, "--screen cannot be used with --all-pairs"),
            (*format != Format::Tsv && !self.all_pairs, "this --format needs --all-pairs"),
            (*format != Format::Tsv && criteria.top.is_some(), "--top needs --format tsv"),
            (is_matrix && self.labels.is_some(), "--format phylip has no column for --labels"),
            (is_clusters && criteria.unfiltered, "--format clusters cannot be --unfiltered"),
            (
                is_clusters && criteria.shard != Shard::WHOLE,
                "--format clusters cannot take --shard, since each cluster depends on those before it",
            ),
            (
                !is_clusters && (self.quality.is_some() || self.min_size_ratio.is_some()),
                "--quality and --min-size-ratio need --format clusters",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|&(applies, _)| applies) {
            Err(UsageError(fault.into()))?;
        }
        for table in
            self.labels.iter().chain(&self.quality).filter(|path| !paths::is_standard(path))
        {
            fs::metadata(table).with_context(|| format!("cannot open {}", paths::label(table)))?;
        }
        Ok(())
    }

    fn compare_all(&self, session: &mut Session) -> Result<Summary> {
        let arguments = [&[self.references().into()], &self.queries[..]].concat();
        let files = paths::expand(&arguments)?;
        let stored = files.iter().filter(|file| names::has_sketch_suffix(&file.path));
        let stored_bytes: u64 = stored.filter_map(|file| file.size).sum();
        let mut inputs = Inputs::new(files, self.grouping.clone())?;
        let basis = Basis::new(&self.options, inputs.stored_settings()?)?;
        let stored_count = stored_bytes as usize / (2 * basis.settings().buckets);
        let (database, loaded) = self.load(session, inputs, &basis, |database| {
            let core_seconds = database.all_pairs_core_seconds(stored_count.max(database.len()));
            let share = WORTH_OF_EARLY_START / self.criteria.shard.count() as f64;
            session.engine.expect(core_seconds * share);
        })?;
        let Session { engine, output, .. } = session;
        let report = match self.format {
            Format::Tsv => search::all_pairs(engine, database, &self.criteria, output)?,
            Format::Phylip => search::matrix(engine, database, &self.criteria, output)?,
            Format::Clusters => return self.cluster(session, database, loaded),
        };
        let compared = format!(
            "{} of {}",
            count(report.pairs, "pair", "pairs"),
            count(report.references, "sketch", "sketches")
        );
        Ok(self.summary(compared, &report, loaded, None))
    }

    fn cluster(
        &self,
        session: &mut Session,
        database: Database,
        mut loaded: Loaded,
    ) -> Result<Summary> {
        let mut clustering = Clustering::default();
        clustering.min_size_ratio = self.min_size_ratio.unwrap_or(clustering.min_size_ratio);
        if let Some(path) = &self.quality {
            let qualities = Annotations::qualities(path, &database)?;
            loaded.warnings.extend(qualities.warning.map(|warning| warning + "; those rank last"));
            clustering.scores = qualities.values;
        }
        let min_ani = self.criteria.min_ani.or(Some(search::SPECIES_ANI));
        let (criteria, sketches) = (Criteria { min_ani, ..self.criteria }, database.len() as u64);
        let clusters = search::clusters(
            session.engine,
            database,
            &criteria,
            &clustering,
            &mut session.output,
        )?;
        let line = format!(
            "{} in {} ({}, size ratio >= {}){}",
            count(sketches, "sketch", "sketches"),
            count(clusters, "cluster", "clusters"),
            criteria.describe(),
            clustering.min_size_ratio,
            loaded.report.clauses()
        );
        let counts = vec![("references", sketches), ("clusters", clusters)];
        Ok(Summary { line, records: sketches, counts, warnings: loaded.warnings })
    }

    fn search_queries(&self, session: &mut Session) -> Result<Summary> {
        let arguments = if self.queries.is_empty() { &["-".into()][..] } else { &self.queries };
        if paths::is_standard(self.references())
            && arguments.iter().any(|path| paths::is_standard(path))
        {
            Err(UsageError("the references and the queries cannot both come from stdin".into()))?;
        }
        let mut references =
            Inputs::new(paths::expand(&[self.references().into()])?, Grouping::default())?;
        let mut queries = Inputs::new(paths::expand(arguments)?, self.grouping.clone())?;
        let stored = match references.stored_settings()? {
            None => queries.stored_settings()?,
            stored => stored,
        };
        let basis = Basis::new(&self.options, stored)?;
        let (database, loaded) = self.load(session, references, &basis, |_| {})?;
        if let Some(label) = queries.unexplained_void()? {
            bail!(
                "{label} is empty, where queries were expected; if it is a sample with no reads, give it a --name"
            );
        }
        if self.screening.screens(&mut queries)? {
            return self.screen(session, database, loaded, queries);
        }

        let (sketches, sketching) = queries.into_stream(session.engine.clone(), basis);
        let report = search::queries(
            session.engine,
            database,
            sketches,
            &self.criteria,
            &mut session.output,
        )?;
        let sketched = sketching
            .join()
            .map_err(|_| anyhow!("reading the queries panicked, which is a bug in seqsluice"))?;
        let references = count(report.references, "reference", "references");
        let compared =
            format!("{} against {references}", count(report.queries, "query", "queries"));
        Ok(self.summary(compared, &report, loaded, Some(sketched)))
    }

    fn screen(
        &self,
        session: &mut Session,
        database: Database,
        loaded: Loaded,
        queries: Inputs,
    ) -> Result<Summary> {
        let report = screen::samples(
            session.engine,
            database,
            queries,
            &self.criteria,
            &mut session.output,
        )?;
        let (clause, samples) =
            (report.clause(), count(report.search.queries, "sample", "samples"));
        let references = count(report.search.references, "reference", "references");
        let counts = [
            ("bases", report.samples.bases),
            ("references_too_small", report.references_too_small),
        ];
        let screened = format!("{samples} screened for {references}");
        let mut summary = self.summary(screened, &report.search, loaded, Some(report.samples));
        summary.line += &clause;
        summary.counts.extend(counts);
        Ok(summary)
    }

    fn references(&self) -> &Path {
        self.references.as_deref().unwrap_or("-".as_ref())
    }

    fn load(
        &self,
        session: &Session,
        references: Inputs,
        basis: &Basis,
        watch: impl Fn(&Database),
    ) -> Result<(Database, Loaded)> {
        let mut database = Database::new(basis.settings());
        database.strategy = self.strategy;
        let report = references.sketch(session.engine, basis, |sketch| {
            watch(&database);
            database.push(sketch)
        })?;
        let label = paths::label(self.references());
        ensure!(
            report.records + report.sketch_files > 0,
            "{label} is empty, where references were expected"
        );
        let mut warnings = Vec::from_iter(report.warning());
        if let Some(path) = &self.labels {
            let labels = Annotations::labels(path, &database)?;
            database.set_labels(labels.values.iter().map(Option::as_deref));
            warnings.extend(labels.warning);
        }
        Ok((database, Loaded { report, warnings }))
    }

    fn summary(
        &self,
        compared: String,
        report: &search::Report,
        Loaded { report: references, mut warnings }: Loaded,
        queries: Option<sketch::Report>,
    ) -> Summary {
        let without_hits = report.queries - report.queries_with_hits;
        let hits = count(report.hits, "hit", "hits");
        let mut line = format!(
            "{compared}: {hits} ({}); {} no hit",
            self.criteria.describe(),
            count(without_hits, "has", "have")
        );
        line.extend([&references].into_iter().chain(&queries).map(sketch::Report::clauses));
        let counts = vec![
            ("references", report.references),
            ("queries", report.queries),
            ("pairs", report.pairs),
            ("hits", report.hits),
            ("queries_without_hits", without_hits),
        ];
        warnings.extend(queries.and_then(|queries| queries.warning()));
        Summary { line, records: report.queries, counts, warnings }
    }
}

fn main() {
    cli::main::<DdlSearch>()
}
