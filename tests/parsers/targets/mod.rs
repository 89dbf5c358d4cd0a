//! What has to hold of each parser, whatever bytes it is given. The seeded tests and `fuzz/` both
//! run these.
//!
//! A parser may refuse its input, but not panic, hang or allocate on a header's word. What it
//! accepts is then used, and every way of reading or using it has to give the same result.

mod forgery;
mod indexes;
mod lists;
pub mod memory;
mod reads;
mod sketches;
mod tables;

use std::fmt::Debug;
use std::io::{Cursor, Write};
use std::num::NonZero;

use anyhow::Result;
use fastrand::Rng;
use seqsluice::io::Input;
use seqsluice::io::paths::{self, InputFile};
use seqsluice::pipeline::{Backend, Engine};
use seqsluice::simd::Simd;
use tempfile::NamedTempFile;

pub struct Target {
    pub name: &'static str,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Panics if a property fails. Returns whether the parser accepted the input.
    pub check: fn(&[u8], &[Engine]) -> bool,
}

pub const TARGETS: [Target; 15] = [
    Target { name: "ddl", seeds: sketches::ddl_seeds, check: sketches::check_ddl },
    Target { name: "a48", seeds: sketches::a48_seeds, check: sketches::check },
    Target { name: "kbl", seeds: forgery::seeds, check: lists::check_kbl },
    Target { name: "fmi", seeds: forgery::seeds, check: indexes::check },
    Target { name: "kmers", seeds: lists::text_seeds, check: lists::check_text },
    Target { name: "fastx", seeds: reads::fastx_seeds, check: reads::check },
    Target { name: "bam", seeds: reads::bam_seeds, check: reads::check },
    Target { name: "sam", seeds: reads::sam_seeds, check: reads::check },
    Target { name: "remapped", seeds: indexes::remapped_seeds, check: indexes::check_remapped },
    Target { name: "lines", seeds: tables::seeds, check: tables::check_lines },
    Target { name: "table", seeds: tables::seeds, check: tables::check },
    Target { name: "first_line", seeds: tables::first_line_seeds, check: tables::check_first_line },
    Target { name: "popmap", seeds: tables::popmap_seeds, check: tables::check_popmap },
    Target { name: "taxonomy", seeds: tables::taxonomy_seeds, check: tables::check_taxonomy },
    Target { name: "list", seeds: tables::list_seeds, check: tables::check_list },
];

/// One for each instruction set.
pub fn cpu_engines() -> Vec<Engine> {
    let engine = |simd| Engine::new(Backend::Cpu, NonZero::<usize>::MIN).with_simd(simd);
    Simd::available().into_iter().map(engine).collect()
}

/// The value, or the message. A panic that the pipeline has caught is no refusal.
#[track_caller]
fn outcome<T>(result: Result<T>) -> Result<T, String> {
    let result = result.map_err(|error| format!("{error:#}"));
    if let Err(message) = &result {
        assert!(!message.contains("bug in seqsluice"), "{message}");
    }
    result
}

/// What every engine makes of `job`.
#[track_caller]
fn alike<T: PartialEq + Debug>(
    engines: &[Engine],
    mut job: impl FnMut(&Engine) -> Result<T>,
) -> Result<T, String> {
    let first = outcome(job(&engines[0]));
    for engine in &engines[1..] {
        assert_eq!(outcome(job(engine)), first, "{:?}, {:?}", engine.backend(), engine.simd());
    }
    first
}

/// Chooses batch sizes and the like, so that a failure depends on nothing but its input.
fn chooser(bytes: &[u8]) -> Rng {
    Rng::with_seed(crc32fast::hash(bytes).into())
}

pub fn input(bytes: &[u8]) -> Result<Input> {
    Input::new("input", Cursor::new(bytes.to_vec()))
}

/// The second is valid while the first lives.
pub fn file(bytes: &[u8]) -> (NamedTempFile, Vec<InputFile>) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let found = paths::expand(&[file.path().into()]).unwrap();
    (file, found)
}

/// FASTA of three contigs, with a shared stretch, a microsatellite and some Ns.
fn genome() -> String {
    let mut rng = Rng::with_seed(1);
    let mut bases =
        |length| String::from_iter((0..length).map(|_| rng.choice(['A', 'C', 'G', 'T']).unwrap()));
    let (shared, repeat) = (bases(600), "AC".repeat(40));
    let (first, second, third) = (bases(500), bases(100), bases(45));
    format!(">first\n{shared}{first}\n>second\n{second}NNNNN{repeat}{shared}\n>third\n{third}\n")
}
