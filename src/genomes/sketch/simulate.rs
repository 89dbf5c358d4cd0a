//! Seeded reads and files of them, for the tests of what collects hashes.

use std::num::NonZero;
use std::path::Path;

use fastrand::Rng;

use super::{Grouping, Inputs};
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::io::samples::paths;

/// `letters` with this share of them changed to another base.
pub fn mutated(rng: &mut Rng, letters: &[u8], rate: f64) -> Vec<u8> {
    let mut mutate = |&base: &u8| match rng.f64() < rate {
        true => b"ACGT".iter().copied().filter(|&other| other != base).nth(rng.usize(..3)).unwrap(),
        false => base,
    };
    letters.iter().map(&mut mutate).collect()
}

/// Reads of 150 bases with 1% errors.
pub fn reads(rng: &mut Rng, genome: &[u8], depth: f64) -> Vec<Vec<u8>> {
    let read = |_| {
        let start = rng.usize(..=genome.len() - 150);
        mutated(rng, &genome[start..start + 150], 0.01)
    };
    (0..(depth * genome.len() as f64 / 150.0) as usize).map(read).collect()
}

/// Writes FASTQ or FASTA, as the name says. The records are called by their numbers.
pub fn write(path: &Path, records: &[Vec<u8>]) {
    let is_fastq = path.extension().is_some_and(|suffix| suffix == "fq");
    let record = |(number, letters): (usize, &Vec<u8>)| match (is_fastq, letters.escape_ascii()) {
        (true, text) => format!("@{number}\n{text}\n+\n{}\n", "I".repeat(letters.len())),
        (false, text) => format!(">{number}\n{text}\n"),
    };
    std::fs::write(path, String::from_iter(records.iter().enumerate().map(record))).unwrap();
}

/// The files of `folder`, to be read in batches of several sizes, on each instruction set.
pub fn runs(folder: &Path, grouping: &Grouping, backend: Backend) -> Vec<(Engine, Inputs)> {
    let shapes = [(30_000, 3), (1 << 22, 1), (7000, 4)].into_iter();
    let run = |((batch_letters, threads), simd)| {
        let engine = Engine::new(backend, NonZero::new(threads).unwrap()).with_simd(simd);
        let inputs = Inputs::new(paths::expand(&[folder.into()]).unwrap(), grouping.clone());
        (engine, inputs.unwrap().with_batch_letters(batch_letters))
    };
    shapes.zip(Simd::available().into_iter().cycle()).map(run).collect()
}
