//! Whole runs: making a `.kbl` file, and showing a list.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;

use super::set::check_k;
use super::{Allowance, Builder, KmerSet, Letters};
use crate::engine::pipeline::Engine;
use crate::io::Input;
use crate::io::number::byte_size;
use crate::io::samples::paths::{self, InputFile};
use crate::sequence::MAX_K;
use crate::summary::{Summary, count};

/// How a list is built.
#[derive(Clone, Debug, clap::Args)]
pub struct BuildOptions {
    /// K-mer length, up to 31 [default: 31, or that of input that is k-mers already]
    #[arg(short, value_parser = value_parser!(u8).range(1..=i64::from(MAX_K)))]
    pub k: Option<u8>,
    /// Memory to build in, such as 500M or 8G: at least a byte for every two bases
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = byte_size)]
    pub memory: u64,
    /// Leave out the k-mers of this list, or of these sequences. It may be repeated
    #[arg(long, value_name = "LIST")]
    pub minus: Vec<PathBuf>,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self { k: None, memory: Builder::default().memory, minus: Vec::new() }
    }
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

/// Writes the `.kbl` file of every k-mer in `files`, each of which is read with `read`.
pub(crate) fn build_with(
    read: fn(Input, &Allowance) -> Result<Letters>,
    engine: &Engine,
    files: &[InputFile],
    options: BuildOptions,
    output: &mut (impl Write + Send),
) -> Result<Summary> {
    options.k.map_or(Ok(()), check_k)?;
    let builder = Builder { memory: options.memory, simd: engine.simd() };
    let allowance = builder.allowance("raise --memory");
    let letters =
        engine.show("reading", || Letters::of_files(files, |input| read(input, &allowance)))?;
    let k = letters.settle_k(options.k)?;
    let label = match files {
        [file] => paths::label(&file.path),
        files => format!("{} files", files.len()),
    };
    let open = |path: &PathBuf| match Input::open(path)? {
        input if KmerSet::recognises(&input) => KmerSet::read(input, Some(k), engine.simd()),
        input => KmerSet::of_letters(&read(input, &allowance)?, &paths::label(path), k, builder),
    };
    let others =
        engine.show("reading", || options.minus.iter().map(open).collect::<Result<Vec<_>>>())?;
    let tables = Vec::from_iter(others.iter().map(KmerSet::tables));
    let built = engine.show_progress("building", Some(letters.letters), |progress| {
        builder.write_without(&tables, &letters, &label, k, progress, output)
    })?;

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
        warnings: letters
            .warning(&label, k)
            .into_iter()
            .chain(others.into_iter().filter_map(|set| set.warning))
            .collect(),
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
            let (options, mut list) =
                (BuildOptions { k: Some(k), ..Default::default() }, Vec::new());
            let outcome = build_with(Letters::read, &engine, &files, options, &mut list).map(drop);
            assert_eq!(
                outcome.map_err(|error| error.is::<UsageError>()),
                if fits { Ok(()) } else { Err(true) }
            );
            assert_eq!(list.is_empty(), !fits);
        }
    }
}
