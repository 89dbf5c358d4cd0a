//! Forged `.fmi` files, and reads aligned to them; and SAM and BAM that is aligned anew.

use std::fs;
use std::num::NonZero;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;

use anyhow::Result;
use fastrand::Rng;
use seqsluice::align::{self, Genome, Index, Mapper, SamOptions, Settings};
use seqsluice::io::Output;
use seqsluice::io::paths::InputFile;
use seqsluice::pipeline::Engine;
use seqsluice::simd::Simd;

use super::memory::bounded;
use super::reads::{bam_seeds, sam_seeds};
use super::{alike, chooser, file, forgery, genome, input, outcome};

const READS: usize = 20;

static INDEXES: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    [0, 2, 6].map(|sampling_shift| {
        let (fasta, mut index) = (input(genome().as_bytes()).unwrap(), Vec::new());
        let genome = Genome::read(fasta, u64::MAX, Simd::best()).unwrap();
        genome.write_index(sampling_shift, &mut index).unwrap();
        index
    })
});

/// Reads from anywhere in the genome and across the ends of its contigs, each with an N and a gap.
fn reads(rng: &mut Rng) -> String {
    let joined = String::from_iter(genome().lines().skip(1).step_by(2));
    let read = |number| {
        // One of the longest takes as long as a hundred others.
        let length = if rng.usize(..200) == 0 { 1000 } else { rng.usize(32..60) };
        let mut read = joined[rng.usize(..=joined.len() - length)..][..length].to_owned();
        read.insert(rng.usize(..length), 'N');
        read.remove(rng.usize(..length));
        format!(">r{number}\n{read}\n")
    };
    (0..READS).map(read).collect()
}

pub fn check(script: &[u8], engines: &[Engine]) -> bool {
    let forged = forgery::forge(&*INDEXES, script);
    let ((index, _), (_file, reads)) =
        (file(&forged), file(reads(&mut chooser(script)).as_bytes()));
    if outcome(bounded(&forged, || Index::open(index.path()))).is_err() {
        return false;
    }
    // Every instruction set would take too long.
    let mut engines = engines.to_vec();
    engines.dedup_by_key(|engine| engine.backend());
    let sam = alike(&engines, |engine| mapped(engine, Index::open(index.path())?, &reads));
    match sam {
        Ok(sam) => assert_eq!(sam.matches("\nr").count(), READS),
        Err(message) => assert!(message.contains("SAM"), "{message}"),
    }
    true
}

/// SAM and BAM with read groups and tags, and some that is sorted by position.
pub fn remapped_seeds() -> Vec<Vec<u8>> {
    let header = "@HD\tVN:1.6\tSO:coordinate\n@RG\tID:g\tSM:s\n";
    let read = &genome().lines().nth(1).unwrap().to_owned()[..40];
    let record = |(name, flags)| {
        format!("{name}\t{flags}\t*\t0\t0\t*\t*\t0\t0\t{read}\t*\tRG:Z:g\tOQ:Z:II\tML:B:C,1\n")
    };
    let sorted = String::from_iter([("a", 81), ("b", 77), ("c", 4), ("a", 129)].map(record));
    [sam_seeds(), bam_seeds(), vec![(header.to_owned() + &sorted).into(); 3]].concat()
}

/// What is written can be read, and has the same reads.
pub fn check_remapped(text: &[u8], engines: &[Engine]) -> bool {
    let (index, _) = file(&INDEXES[0]);
    let map = |text: &[u8]| {
        outcome(mapped(&engines[0], Index::open(index.path()).unwrap(), &file(text).1))
    };
    let records = |sam: &str| sam.lines().filter(|line| !line.starts_with('@')).count();
    let Ok(sam) = map(text) else { return false };
    match map(sam.as_bytes()) {
        Ok(again) => assert_eq!(records(&again), records(&sam)),
        Err(message) => panic!("{message}"),
    }
    true
}

fn mapped(engine: &Engine, index: Index, reads: &[InputFile]) -> Result<String> {
    let mapper = Mapper { index, settings: Settings::default(), seed: 1, simd: engine.simd() };
    // A file with a name would be synced to the disk.
    let sam = tempfile::tempfile()?;
    let path = format!("/dev/fd/{}", sam.as_raw_fd());
    let mut output = Output::create(path.as_ref(), NonZero::<usize>::MIN)?;
    align::reads(engine, mapper, reads, &SamOptions::default(), &mut output)?;
    output.commit()?;
    Ok(String::from_utf8_lossy(&fs::read(path)?).into())
}
