//! A whole run, from lists and files of reads to what is kept of them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::value_parser;
use indicatif::HumanCount;

use super::writer::ReadWriter;
use super::{Counts, Filter, Rule};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::io::records::reads::Pairing;
use crate::io::samples::mates;
use crate::io::samples::paths::{self, InputFile};
use crate::io::{Input, Output};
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
    /// Each read is followed by its mate. BAM's flags say that by themselves
    #[arg(long)]
    pub interleaved: bool,
}

/// Writes what `rule` keeps of `files`, in their own format. Second mates go to `mates_output`, if
/// there is one.
pub fn reads(
    engine: &Engine,
    files: &[InputFile],
    options: &Options,
    rule: Rule,
    mut mates_output: Option<Output>,
    output: &mut Output,
) -> Result<Summary> {
    let mates = engine.install(|| paths::expand(&options.mates))?;
    let pairing = match (mates.len(), options.interleaved) {
        (0, true) => Pairing::Interleaved,
        (0, false) if mates_output.is_none() => Pairing::Flagged,
        (0, false) => bail!(UsageError("-O is for mates: give -2 or --interleaved".into())),
        (seconds, _) if seconds == files.len() => Pairing::Files(&mates),
        (seconds, _) => {
            let seconds = count(seconds as u64, "file", "files");
            bail!(UsageError(format!("-2 names {seconds}, but READS {}", files.len())))
        }
    };
    let read = |list: &PathBuf| {
        engine.install(|| KmerSet::read(Input::open(list)?, options.k, engine.simd()))
    };
    let mut sets = options.blacklist.iter().map(read);
    let filter = Filter::new(sets.next().context("no list was given")??, rule);
    let filter = sets.try_fold(filter, |filter, set| filter.or(set?))?;
    let filter = filter.parting_mates(mates_output.is_some());

    let mut writer = ReadWriter::new(output, mates_output.as_mut(), engine.threads());
    let counts = filter.run(engine, files, pairing, |passed| writer.write(passed))?;
    mates_output.map_or(Ok(()), Output::commit)?;
    let warnings = warnings(&counts, files);
    Ok(Summary { warnings, ..summary(&counts, &options.blacklist, rule.mask) })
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
        ],
        warnings: Vec::new(),
    }
}

fn warnings(counts: &Counts, files: &[InputFile]) -> Vec<String> {
    let mut warnings = Vec::new();
    if counts.repeats > 0 {
        let records = count(
            counts.repeats,
            "secondary or supplementary record was",
            "secondary or supplementary records were",
        );
        warnings.push(format!("{records} left out"));
    }
    let paths = Vec::from_iter(files.iter().map(|file| &*file.path));
    if let Some(pair) = mates::candidates(&paths).first().filter(|_| counts.pairs == 0) {
        let [first, second] = pair.files.map(|file| paths::label(paths[file]));
        warnings.push(format!(
            "{first} and {second} were filtered as single reads; \
             if they are mates, give the second with -2"
        ));
    }
    if counts.look_interleaved {
        let advice = "to keep pairs whole, give --interleaved";
        warnings.push(format!("reads that are named like mates were filtered singly; {advice}"));
    }
    warnings
}
