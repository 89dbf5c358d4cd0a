//! A whole run, from lists and files of reads to what is kept of them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use indicatif::HumanCount;

use super::libraries::SECONDS_PER_GZIP_BYTE;
use super::writer::ReadWriter;
use super::{Counts, Filter, Passed, Rule};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::io::records::reads::{Pairing, TextFormat};
use crate::io::samples::paths::{self, InputFile};
use crate::io::{FileFormat, Input, Output};
use crate::reads::blacklist::KmerSet;
use crate::sequence::MAX_K;
use crate::summary::{Summary, count};

/// The lists, and where the reads' mates are.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// The list: .kbl, FASTA, or one k-mer a line. Give several, and the summary counts the matches of each
    #[arg(short, long, value_name = "LIST", required = true)]
    pub blacklist: Vec<PathBuf>,
    /// K-mer length, for a list of longer sequences
    #[arg(short, value_parser = value_parser!(u8).range(1..=i64::from(MAX_K)))]
    pub k: Option<u8>,
    /// The second mates of READS. Give it once for each of those files
    #[arg(short = '2', long, value_name = "MATES", conflicts_with = "interleaved")]
    pub mates: Vec<PathBuf>,
    /// Insist that each read is followed by its mate
    #[arg(long)]
    pub interleaved: bool,
    /// Judge every read alone. Otherwise mates are found: in two files, interleaved, or by their flags
    #[arg(long, conflicts_with_all = ["mates", "interleaved"])]
    pub single: bool,
    /// Number the reads that are kept in place of their names, which can identify a run
    #[arg(long)]
    pub rename: bool,
}

/// What is written besides the reads that are kept.
#[derive(Default)]
pub struct Extras {
    /// Their second mates, which otherwise stand between the first.
    pub mates: Option<Output>,
    /// The reads that are dropped.
    pub matches: Option<Output>,
}

/// The second mates alone.
impl From<Option<Output>> for Extras {
    fn from(mates: Option<Output>) -> Self {
        Self { mates, matches: None }
    }
}

/// Writes what `rule` keeps of `files`, in their own format unless the output is named as FASTA or
/// FASTQ.
pub fn reads(
    engine: &Engine,
    files: &[InputFile],
    options: &Options,
    rule: Rule,
    extras: impl Into<Extras>,
    output: &mut Output,
) -> Result<Summary> {
    let Extras { mates: mut mates_output, mut matches } = extras.into();
    let mates = engine.install(|| paths::expand(&options.mates))?;
    let pairing = Pairing::of_flags(files, &mates, options.interleaved, options.single)?;
    ensure!(
        !options.single || mates_output.is_none(),
        UsageError("--single cannot go with -O".into())
    );
    let named = output.named_format();
    if mates_output.as_ref().is_some_and(|other| {
        other.named_format().zip(named).is_some_and(|(other, own)| other != own)
    }) {
        bail!(UsageError("-o and -O are named as different formats".into()));
    }
    let named = named.or(mates_output.as_ref().and_then(Output::named_format));

    // The GPU can start while the lists are checked.
    let gzip_bytes: u64 = files.iter().chain(&mates).filter_map(InputFile::large_gzip_bytes).sum();
    let list_bytes = options.blacklist.iter().filter_map(|list| Some(list.metadata().ok()?.len()));
    engine.expect_after_upload(gzip_bytes as f64 * SECONDS_PER_GZIP_BYTE, list_bytes.sum());
    let read = |list: &PathBuf| {
        engine.install(|| KmerSet::read(Input::open(list)?, options.k, engine.simd()))
    };
    let sets = options.blacklist.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut warnings = Vec::from_iter(sets.iter().filter_map(|set| set.warning.clone()));
    let mut sets = sets.into_iter();
    let filter = Filter::new(sets.next().context("no list was given")?, rule);
    let filter = sets.try_fold(filter, Filter::or)?.parting_mates(mates_output.is_some());
    let mut filter = filter.converting(text_format(named)).renaming(options.rename);
    if let Some(matches) = &matches {
        filter = filter.with_dropped(text_format(matches.named_format()));
    }

    let k = filter.min_k();
    let mut kept = ReadWriter::new(output, mates_output.as_mut(), engine);
    let mut dropped = matches.as_mut().map(|file| ReadWriter::new(file, None, engine));
    filter.leaves_text_on_device = dropped.iter().chain([&kept]).all(ReadWriter::suits_gpu);
    let counts = filter.run(engine, files, pairing, |passed| {
        let Passed { label, dropped_format, format, .. } = passed;
        if let Some(dropped) = &mut dropped {
            dropped.write(
                label,
                dropped_format.as_ref(),
                &passed.dropped,
                &passed.dropped_on_device,
            )?;
        }
        kept.write(label, format.as_ref(), &passed.records, &passed.records_on_device)
    })?;
    mates_output.into_iter().chain(matches).try_for_each(Output::commit)?;
    if counts.reads_too_short > 0 {
        let short = count(counts.reads_too_short, "read is", "reads are");
        warnings.push(format!("{short} under {k} bases, and so too short to match; a list with a smaller -k could judge more"));
    }
    Ok(Summary { warnings, ..summary(&counts, &options.blacklist, rule.mask) })
}

/// What reads are converted to, for an output that is `named` so.
fn text_format(named: Option<FileFormat>) -> Option<TextFormat> {
    match named? {
        FileFormat::Fasta => Some(TextFormat::Fasta),
        FileFormat::Fastq => Some(TextFormat::Fastq),
        _ => None,
    }
}

fn summary(counts: &Counts, lists: &[PathBuf], masks: bool) -> Summary {
    let Counts { reads, bases, reads_kept, bases_kept, .. } = *counts;
    let mut read = count(reads, "read", "reads");
    if counts.pairs > 0 {
        read += &format!(" ({})", count(counts.pairs, "pair", "pairs"));
    }
    let share = |part: u64, whole: u64| {
        format!("{} ({:.2}%)", HumanCount(part), 100.0 * part as f64 / whole.max(1) as f64)
    };
    let mut line = match masks {
        true => format!("{read}: {} of their bases masked", share(counts.bases_masked, bases)),
        false => format!(
            "{read}: {} kept, {} dropped",
            share(reads_kept, reads),
            HumanCount(reads - reads_kept)
        ),
    };
    if lists.len() > 1 {
        let each = lists.iter().zip(counts.reads_matching);
        let each =
            each.map(|(list, matches)| format!("{} {}", paths::label(list), share(matches, reads)));
        line += &format!("; matching {}", Vec::from_iter(each).join(", "));
    }
    Summary {
        line,
        records: reads,
        counts: vec![
            ("reads_in", reads),
            ("reads_kept", reads_kept),
            ("reads_dropped", reads - reads_kept),
            ("bases_in", bases),
            ("bases_kept", bases_kept),
            ("bases_dropped", bases - bases_kept),
            ("bases_masked", counts.bases_masked),
            ("pairs_in", counts.pairs),
            ("reads_too_short", counts.reads_too_short),
        ],
        ..Summary::default()
    }
}
