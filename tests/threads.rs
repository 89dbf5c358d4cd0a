//! An engine bounds the threads of a program that uses the library. This is a program of its own,
//! with one test, because it counts all the threads of its process.

use std::collections::HashSet;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::Path;
use std::{fs, slice};

use anyhow::Result;
use seqsluice::blacklist::{self, BuildOptions};
use seqsluice::io::{Input, Output, paths};
use seqsluice::pipeline::{Backend, Engine};
use seqsluice::search::{self, Criteria, Database, DatabaseOptions};
use seqsluice::sketch::{Basis, Grouping, Inputs, Options, Per};
use seqsluice::{align, filter, screen};

const THREADS: usize = 3;

/// The id and the name of each thread of this process.
fn threads() -> HashSet<(String, String)> {
    let describe = |thread: fs::DirEntry| {
        let name = fs::read_to_string(thread.path().join("comm")).ok()?;
        Some((thread.file_name().into_string().ok()?, name.trim_end().into()))
    };
    fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(describe).collect()
}

fn workers() -> HashSet<(String, String)> {
    threads().into_iter().filter(|(_, name)| name == "worker").collect()
}

fn use_the_library(engine: &Engine, folder: &Path) -> Result<()> {
    let [genome, reads, list, kept] =
        ["genome.fa", "reads.fa", "list.kbl", "kept.fa.gz"].map(|name| folder.join(name));
    let mut rng = fastrand::Rng::with_seed(1);
    for (path, records, length) in [(&genome, 300, 1000), (&reads, 30_000, 200)] {
        let mut file = io::BufWriter::new(fs::File::create(path)?);
        for number in 0..records {
            let letters =
                String::from_iter((0..length).map(|_| ['A', 'C', 'G', 'T'][rng.usize(..4)]));
            writeln!(file, ">{number}\n{letters}")?;
        }
    }
    let files = |path| engine.install(|| paths::expand(slice::from_ref(path)));

    let mut output = Output::create(&list, engine.threads())?;
    blacklist::build(
        engine,
        &files(&genome)?,
        BuildOptions { k: None, memory: 1 << 30, minus: Vec::new() },
        &mut output,
    )?;
    output.commit()?;
    align::index(engine, Input::open(&genome)?, Default::default(), &mut io::sink())?;

    let (options, rule) =
        (filter::Options { blacklist: vec![list], ..Default::default() }, Default::default());
    let mut output = Output::create(&kept, engine.threads())?;
    filter::reads(engine, &files(&reads)?, &options, rule, None, &mut output)?;
    // The output is still open, and so would be any threads of its own.
    assert_eq!(workers().len(), THREADS);
    output.commit()?;

    let (basis, criteria) = (Basis::new(&Options::default(), None)?, Criteria::default());
    let records =
        || Inputs::new(files(&genome)?, Grouping { per: Per::Record, ..Grouping::default() });
    let database = || Database::load(engine, records()?, &basis, &DatabaseOptions::default());
    search::all_pairs(engine, database()?, &criteria, &mut io::sink())?;
    search::samples(engine, database()?, records()?, basis.clone(), &criteria, &mut io::sink())?;
    let sample = Inputs::new(files(&kept)?, Grouping::default())?;
    screen::samples(engine, database()?, sample, &criteria, &mut io::sink())?;
    Ok(())
}

#[test]
fn an_engine_computes_on_one_set_of_threads() {
    let engine = Engine::new(Backend::Cpu, NonZero::new(THREADS).unwrap());
    engine.install(|| Ok(())).unwrap();
    let (before, folder) = (workers(), tempfile::tempdir().unwrap());
    assert_eq!(before.len(), THREADS);
    use_the_library(&engine, folder.path()).unwrap();
    assert_eq!(workers(), before);
    // This fails if anything has used the global pool.
    rayon::ThreadPoolBuilder::new().build_global().unwrap();
}
