//! The `ddl-search` program.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::Parser;
use seqsluice::UsageError;
use seqsluice::cli::{self, Program, Session, Shared, Summary, count};
use seqsluice::io::paths;
use seqsluice::search::{self, Criteria, Database};
use seqsluice::sketch::{self, Basis, Grouping, Inputs, Options};

const EXAMPLES: &str = "\
--per and --name apply to the queries or, with --all-pairs, to the one input.

Examples:
  ddl-search refs.ddl isolate.fa.gz --top 3    the three closest references
  sketch genomes/ | ddl-search --all-pairs     each pair of genomes once
  ddl-search --all-pairs genomes/ --min-ani 95 the pairs within a species
  ddl-search a.fa b.fa --unfiltered            two genomes, however far apart";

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
    #[command(flatten)]
    criteria: Criteria,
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

    fn run(self, session: &mut Session) -> Result<Summary> {
        if self.all_pairs { self.compare_all(session) } else { self.search_queries(session) }
    }
}

impl DdlSearch {
    fn compare_all(&self, session: &mut Session) -> Result<Summary> {
        let arguments = [&[self.references().into()], &self.queries[..]].concat();
        let mut inputs = Inputs::new(paths::expand(&arguments)?, self.grouping.clone())?;
        let basis = Basis::new(&self.options, inputs.stored_settings()?)?;
        let (database, loaded) = self.load(session, inputs, &basis)?;
        let report =
            search::all_pairs(session.engine, database, &self.criteria, &mut session.output)?;
        let compared = format!(
            "{} of {}",
            count(report.pairs, "pair", "pairs"),
            count(report.references, "sketch", "sketches")
        );
        Ok(self.summary(compared, &report, &[loaded]))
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
        let (database, loaded) = self.load(session, references, &basis)?;
        if let Some(label) = queries.unexplained_void()? {
            bail!(
                "{label} is empty, where queries were expected; if it is a sample with no reads, give it a --name"
            );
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
        Ok(self.summary(compared, &report, &[loaded, sketched]))
    }

    fn references(&self) -> &Path {
        self.references.as_deref().unwrap_or("-".as_ref())
    }

    fn load(
        &self,
        session: &Session,
        references: Inputs,
        basis: &Basis,
    ) -> Result<(Database, sketch::Report)> {
        let mut database = Database::new(basis.settings());
        let report = references.sketch(session.engine, basis, |sketch| {
            if self.all_pairs {
                session.engine.expect(database.all_pairs_core_seconds());
            }
            database.push(sketch)
        })?;
        let label = paths::label(self.references());
        ensure!(
            report.records + report.sketch_files > 0,
            "{label} is empty, where references were expected"
        );
        Ok((database, report))
    }

    fn summary(
        &self,
        compared: String,
        report: &search::Report,
        inputs: &[sketch::Report],
    ) -> Summary {
        let without_hits = report.queries - report.queries_with_hits;
        let hits = count(report.hits, "hit", "hits");
        let mut line = format!(
            "{compared}: {hits} ({}); {} no hit",
            self.criteria.describe(),
            count(without_hits, "has", "have")
        );
        line.extend(inputs.iter().map(sketch::Report::mates_clause));
        let counts = vec![
            ("references", report.references),
            ("queries", report.queries),
            ("pairs", report.pairs),
            ("hits", report.hits),
            ("queries_without_hits", without_hits),
        ];
        let warnings = inputs.iter().filter_map(sketch::Report::warning).collect();
        Summary { line, records: report.queries, counts, warnings }
    }
}

fn main() {
    cli::main::<DdlSearch>()
}
