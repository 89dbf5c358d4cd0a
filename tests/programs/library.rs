//! The library beside the programs: the same defaults, the same refusals, and the same results.

use std::fmt::Debug;
use std::io::sink;
use std::num::NonZero;

use anyhow::Result;
use clap::{Args, Command};
use seqsluice::align::{self, Genome, Index, Mapper, MarkerFilters};
use seqsluice::assoc::{self, Study, TestOptions, TriageOptions};
use seqsluice::blacklist::{self, Blacklist, KmerSet};
use seqsluice::filter::{self, Filter, Rule};
use seqsluice::io::reads::Pairing;
use seqsluice::io::{Input, paths};
use seqsluice::markers::{self, DepthOptions, Table};
use seqsluice::pipeline::{Backend, Engine};
use seqsluice::search::{self, Clustering, Criteria, Database, DatabaseOptions};
use seqsluice::sketch::{self, Basis, Grouping, Inputs, Settings, Sketch};
use seqsluice::{UsageError, pca, screen};

use crate::shell::Shell;

fn parsed<T: Args>(flags: &[&str]) -> T {
    let command = T::augment_args(Command::new("tool").no_binary_name(true));
    T::from_arg_matches(&command.try_get_matches_from(flags).unwrap()).unwrap()
}

#[track_caller]
fn assert_default<T: Args + Default + Debug>() {
    assert_eq!(format!("{:?}", T::default()), format!("{:?}", parsed::<T>(&[])));
}

#[test]
fn the_default_options_are_those_of_no_flags() {
    assert_default::<align::IndexOptions>();
    assert_default::<assoc::Bounds>();
    assert_default::<assoc::ModelOptions>();
    assert_default::<assoc::RowOptions>();
    assert_default::<TestOptions>();
    assert_default::<TriageOptions>();
    assert_default::<blacklist::BuildOptions>();
    assert_default::<Rule>();
    assert_default::<DepthOptions>();
    assert_default::<markers::build::ReadOptions>();
    assert_default::<pca::Options>();
    assert_default::<screen::Choice>();
    assert_default::<Clustering>();
    assert_default::<Criteria>();
    assert_default::<DatabaseOptions>();
    assert_default::<Grouping>();
    assert_default::<sketch::Options>();

    let with_list = filter::Options { blacklist: vec!["x".into()], ..Default::default() };
    assert_eq!(format!("{with_list:?}"), format!("{:?}", parsed::<filter::Options>(&["-b", "x"])));
    assert_eq!(assoc::Model::default(), assoc::ModelOptions::default().model().unwrap());
}

fn engine() -> Engine {
    Engine::new(Backend::Cpu, NonZero::<usize>::MIN)
}

fn inputs(shell: &Shell, name: &str) -> Inputs {
    Inputs::new(paths::expand(&[shell.path(name)]).unwrap(), Grouping::default()).unwrap()
}

fn database(shell: &Shell) -> Database {
    let basis = Basis::from(Settings::default());
    Database::load(&engine(), inputs(shell, "."), &basis, &DatabaseOptions::default()).unwrap()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, cause: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(error.is::<UsageError>() && error.to_string().contains(cause), "{error:#}");
}

#[test]
fn options_for_genomes_and_reads_are_refused_as_their_flags_are() {
    let (shell, engine, output) = (&Shell::with_genomes(), &engine(), &mut sink());
    let (default, basis) = (Criteria::default(), Basis::from(Settings::default()));
    for (criteria, cause) in [
        (&Criteria { min_ani: Some(0.95), ..default }, "did you mean 95?"),
        (&Criteria { max_evalue: f64::NAN, ..default }, "max_evalue is NaN"),
    ] {
        let (all, query) = (|| database(shell), || inputs(shell, "a.fa"));
        assert_refused(search::all_pairs(engine, all(), criteria, output), cause);
        assert_refused(search::matrix(engine, all(), criteria, output), cause);
        assert_refused(search::find_clusters(engine, all(), criteria, &Default::default()), cause);
        assert_refused(
            search::samples(engine, all(), query(), basis.clone(), criteria, output),
            cause,
        );
        assert_refused(screen::samples(engine, all(), query(), criteria, output), cause);
    }
    let clustering = Clustering { min_size_ratio: Some(50.0), quality: None };
    assert_refused(
        search::find_clusters(engine, database(shell), &default, &clustering),
        "ratio is 50",
    );

    let settings = Settings { k: 40, ..Settings::default() };
    assert_refused(
        search::all_pairs(engine, Database::new(&settings), &default, output),
        "k is 40",
    );
    assert_refused(inputs(shell, "a.fa").sketch(engine, &settings.into(), |_| Ok(())), "k is 40");
    assert!(database(shell).push(Sketch::empty("odd".into(), 100)).is_err());
    let genome = || Input::open(&shell.path("a.fa")).unwrap();
    assert_refused(Blacklist::read(genome(), 40), "not 40");

    let files = paths::expand(&[shell.path("b.fa")]).unwrap();
    for (rule, cause) in [
        (Rule { min_hits: Some(0), ..Rule::default() }, "min_hits is 0"),
        (Rule { min_fraction: Some(2.0), ..Rule::default() }, "min_fraction is 2"),
        (Rule { min_entropy: -1.0, ..Rule::default() }, "min_entropy is -1"),
        (Rule { mask: true, invert: true, ..Rule::default() }, "both mask and invert"),
    ] {
        let filter = Filter::new(KmerSet::read(genome(), Some(31), engine.simd()).unwrap(), rule);
        assert_refused(filter.run(engine, &files, Pairing::Single, |_| Ok(())), cause);
    }
}

#[test]
fn options_for_markers_are_refused_as_their_flags_are() {
    let (shell, engine, output) = (Shell::with_study(6, 10, 1.0), &engine(), &mut sink());
    let table = || Table::open(&shell.path("t.tsv")).unwrap();
    let study = || Study::new(table(), &shell.path("p.tsv"), None, None).unwrap();
    for (test, cause) in [
        (TestOptions { signif_threshold: 5.0, ..Default::default() }, "signif_threshold is 5"),
        (TestOptions { disable_correction: true, ..Default::default() }, "Correction::None"),
    ] {
        assert_refused(
            assoc::significant(engine, study(), &test, &Default::default(), None, output),
            cause,
        );
    }
    for (triage, cause) in [
        (TriageOptions { posterior_threshold: 90.0, ..Default::default() }, "threshold is 90"),
        (TriageOptions { bayes_factor_threshold: 0.0, ..Default::default() }, "threshold is 0"),
    ] {
        assert_refused(assoc::triage(engine, study(), &triage, output), cause);
    }
    let depth = DepthOptions { min_frequency: 75.0, popmap: None };
    assert_refused(markers::depths(engine, table(), &depth, output), "min_frequency is 75");
    let summed = pca::sum_table(engine, table(), pca::Values::Depth, 1).unwrap();
    assert_refused(pca::Components::new(&summed.matrix, pca::Centre::Markers, 0), "one component");

    for (min_quality, min_frequency, cause) in
        [(61, 0.1, "quality is 61"), (20, 10.0, "frequency is 10")]
    {
        let (fasta, simd) = (Input::new("g.fa", &b">g\nGATTACA\n"[..]).unwrap(), engine.simd());
        let index = Index::new(Genome::read(fasta, u64::MAX, simd).unwrap(), 0).unwrap();
        let mapper = Mapper { index, settings: Default::default(), seed: 1, simd };
        let (test, filters) =
            (TestOptions::default(), MarkerFilters { min_quality, min_frequency });
        assert_refused(
            align::markers(engine, mapper, study(), &test, filters, None, output),
            cause,
        );
    }
}

#[test]
fn hits_as_values_are_the_rows_of_the_table() {
    let (shell, engine, criteria) = (&Shell::with_genomes(), &engine(), &Criteria::default());
    let row = |query: &str, reference: &str, ani: f32| {
        format!("{query}:{reference}:{:.4}", 100.0 * f64::from(ani))
    };
    let table = |flags: &str| shell.columns(&format!("ddl-search {flags}"), "query:reference:ani");

    let mut rows = Vec::new();
    let mut keep = |found: &search::Match| {
        rows.push(row(&found.query, &found.reference, found.similarity.ani));
        Ok(())
    };
    let (query, basis) = (|| inputs(shell, "near.fa"), Basis::from(Settings::default()));
    let mut sketches = Vec::new();
    let collect = |sketch| {
        sketches.push(Ok(sketch));
        Ok(())
    };
    query().sketch(engine, &basis, collect).unwrap();
    search::match_all_pairs(engine, database(shell), criteria, &mut keep).unwrap();
    search::match_samples(engine, database(shell), query(), basis, criteria, &mut keep).unwrap();
    search::match_queries(engine, database(shell), sketches.into_iter(), criteria, keep).unwrap();
    assert_eq!(rows.join(" "), ["--all-pairs .", ". near.fa", ". near.fa"].map(table).join(" "));
}
