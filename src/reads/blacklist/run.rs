//! Whole runs: making a `.kbl` file, and showing a list.

use std::io::Write;

use anyhow::Result;
use clap::value_parser;

use super::set::check_k;
use super::{Builder, KmerSet, Letters};
use crate::engine::pipeline::Engine;
use crate::io::number::byte_size;
use crate::io::samples::paths::{self, InputFile};
use crate::sequence::MAX_K;
use crate::summary::{Summary, count};

/// How a list is built.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct BuildOptions {
    /// K-mer length, up to 31 [default: 31, or that of input that is k-mers already]
    #[arg(short, value_parser = value_parser!(u8).range(1..=i64::from(MAX_K)))]
    pub k: Option<u8>,
    /// Memory to build in, such as 500M or 8G: at least a byte for every two bases
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = byte_size)]
    pub memory: u64,
}

/// How a list is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A record for each k-mer
    #[default]
    Fasta,
    /// A table of one row
    Info,
}

/// Writes the `.kbl` file of every k-mer in `files`, which hold sequences or lists.
pub fn build(
    engine: &Engine,
    files: &[InputFile],
    options: BuildOptions,
    output: &mut (impl Write + Send),
) -> Result<Summary> {
    options.k.map_or(Ok(()), check_k)?;
    let builder = Builder { memory: options.memory, simd: engine.simd() };
    let allowance = builder.allowance("raise --memory");
    let letters = engine.show("reading", || Letters::of_files(files, &allowance))?;
    let k = letters.settle_k(options.k)?;
    let label = match files {
        [file] => paths::label(&file.path),
        files => format!("{} files", files.len()),
    };
    let built = engine.show("building", || builder.write(&letters, &label, k, output))?;

    let (kmers, bases, records) = (built.identity.kmers, letters.letters, letters.entries);
    let line = format!(
        "{} from {} in {}",
        count_kmers(kmers, k),
        count(bases, "base", "bases"),
        count(records, "record", "records")
    );
    let counts = vec![("bases", bases), ("kmers", kmers), ("passes", built.passes)];
    Ok(Summary {
        line,
        records,
        counts,
        warnings: Vec::from_iter(letters.warning(&label, k)),
        ..Summary::default()
    })
}

/// Writes the k-mers of `set`, or describes it.
pub fn show(set: &KmerSet, format: Format, output: &mut impl Write) -> Result<Summary> {
    let (k, identity, bytes) = (set.k(), set.identity(), set.bytes());
    let kmers = identity.kmers;
    match format {
        Format::Fasta => set.write_fasta(output)?,
        Format::Info => {
            writeln!(output, "k\tkmers\tbytes\tbytes_per_kmer\tidentity")?;
            let each = bytes as f64 / kmers as f64;
            writeln!(output, "{k}\t{kmers}\t{bytes}\t{each:.2}\t{identity}")?
        }
    }
    let (line, counts) = (count_kmers(kmers, k), vec![("kmers", kmers)]);
    Ok(Summary {
        line,
        records: kmers,
        counts,
        warnings: Vec::from_iter(set.warning.clone()),
        ..Summary::default()
    })
}

/// Such as `1,200 31-mers`.
pub(crate) fn count_kmers(number: u64, k: u8) -> String {
    count(number, &format!("{k}-mer"), &format!("{k}-mers"))
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;
    use crate::UsageError;
    use crate::engine::pipeline::Backend;

    #[test]
    fn only_a_k_that_fits_is_taken() {
        let genome = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&genome, format!(">a\n{}\n", "GATTACA".repeat(50))).unwrap();
        let files = paths::expand(&[genome.path().into()]).unwrap();
        let engine = Engine::new(Backend::Cpu, NonZero::<usize>::MIN);
        for (k, fits) in [(0, false), (1, true), (31, true), (32, false), (255, false)] {
            let (options, mut list) = (BuildOptions { k: Some(k), memory: 1 << 30 }, Vec::new());
            let outcome = build(&engine, &files, options, &mut list).map(drop);
            assert_eq!(
                outcome.map_err(|error| error.is::<UsageError>()),
                if fits { Ok(()) } else { Err(true) }
            );
            assert_eq!(list.is_empty(), !fits);
        }
    }
}
