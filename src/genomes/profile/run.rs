//! A whole run of profiles, from a database and samples to a table or a report.

use std::io::Write;

use anyhow::Result;

use super::members::{Choice, SPECIES_ANI, choose};
use super::reports::{self, Format, Table};
use super::taxonomy::{RANKS, Taxonomy};
use super::{Member, Profile, plot};
use crate::UsageError;
use crate::engine::pipeline::Engine;
use crate::genomes::screen::Match;
use crate::genomes::screen::run::{Analysis, analyse_samples};
use crate::genomes::screen::survey::Survey;
use crate::genomes::search::{Criteria, Database, Shard};
use crate::genomes::sketch::Inputs;
use crate::io::Output;
use crate::summary::Summary;

/// With a taxonomy, a relative of this identity is reported at its genus.
const GENUS_ANI: f64 = 0.85;

/// What is written of profiles.
#[derive(Default)]
pub struct Options {
    /// The form of the main output.
    pub format: Format,
    /// The lineages of the database's references.
    pub taxonomy: Option<Taxonomy>,
    /// Takes an SVG figure of the samples' composition.
    pub plot: Option<Output>,
}

struct Profiling {
    taxonomy: Option<Taxonomy>,
}

/// Writes the profile of each sample of `queries`, which have to be reads.
pub fn samples(
    engine: &Engine,
    database: Database,
    queries: Inputs,
    criteria: &Criteria,
    Options { format, taxonomy, plot }: Options,
    output: &mut impl Write,
) -> Result<Summary> {
    let (is_table, is_whole) = (format == Format::Tsv, criteria.shard == Shard::WHOLE);
    let faults = [
        (!is_table && taxonomy.is_none(), "this --format needs --taxonomy"),
        (
            !is_table && !database.label_column().is_empty(),
            "this --format has no place for --labels",
        ),
        (!is_table && criteria.top.is_some(), "--top needs --format tsv"),
        (!is_table && format != Format::Cami && !is_whole, "this --format cannot take --shard"),
        (
            format == Format::Kraken && queries.sample_starts().len() > 2,
            "a Kraken report is of one sample; give them one at a time, or use --format metaphlan or cami",
        ),
    ];
    if let Some((_, fault)) = faults.into_iter().find(|&(applies, _)| applies) {
        Err(UsageError(fault.into()))?;
    }
    // The header waits for the first sample, so that input that fails leaves no table.
    let table =
        Table { has_lineages: taxonomy.is_some(), has_labels: !database.label_column().is_empty() };
    let (mut text, mut all) = (Vec::new(), Vec::new());
    if is_table && criteria.shard.is_first() {
        table.write_header(&mut text);
    }
    let summary =
        match_samples(engine, database, queries, criteria, taxonomy, |sample, profile| {
            match format {
                Format::Tsv => table.write_rows(sample, &profile, &mut text),
                Format::Kraken => reports::write_kraken(&profile, &mut text)?,
                Format::Cami => reports::write_cami(sample, &profile, &mut text)?,
                Format::Metaphlan => {}
            }
            if plot.is_some() || format == Format::Metaphlan {
                all.push((sample.to_owned(), profile));
            }
            // A plot has to be whole before a reader can close the output.
            if plot.is_none() {
                output.write_all(&std::mem::take(&mut text))?;
                output.flush()?;
            }
            Ok(())
        })?;
    plot.map(|file| plot::write(&all, file)).transpose()?;
    if format == Format::Metaphlan {
        reports::write_metaphlan(&all, &mut text)?;
    }
    output.write_all(&text)?;
    Ok(summary)
}

/// Calls `sink` with each sample's name and its profile, in input order.
pub fn match_samples(
    engine: &Engine,
    database: Database,
    queries: Inputs,
    criteria: &Criteria,
    taxonomy: Option<Taxonomy>,
    mut sink: impl FnMut(&str, Profile) -> Result<()>,
) -> Result<Summary> {
    if criteria.unfiltered {
        Err(UsageError(
            "a profile cannot be --unfiltered; --screen judges every reference".into(),
        ))?;
    }
    let warning = taxonomy.as_ref().and_then(|taxonomy| taxonomy.warning.clone());
    let (mut unexplained, mut reads, mut unexplained_reads) = (Vec::new(), 0, 0.0);
    let mut summary = analyse_samples(
        engine,
        database,
        queries,
        criteria,
        Profiling { taxonomy },
        |name, profile| {
            unexplained.extend((profile.reads > 0).then_some(100.0 * profile.unexplained));
            reads += profile.reads;
            unexplained_reads += profile.unexplained * profile.reads as f64;
            sink(name, profile)
        },
    )?;
    unexplained.sort_by(f64::total_cmp);
    if let Some((least, most)) = unexplained.first().zip(unexplained.last()) {
        let mut ends = Vec::from([least, most].map(|percent| format!("{percent:.1}")));
        ends.dedup();
        summary.line += &format!("; {}% of the bases are unexplained", ends.join(" to "));
    }
    summary
        .counts
        .extend([("reads", reads), ("reads_unexplained", unexplained_reads.round() as u64)]);
    summary.warnings.extend(warning);
    Ok(summary)
}

impl Analysis for Profiling {
    type Outcome = Profile;

    const ACTIVITY: &'static str = "profiling";
    const DONE: &'static str = "profiled against";
    const TAKES_ONLY_READS: bool = true;

    fn analyse(&self, survey: &Survey, criteria: &Criteria) -> Result<(Profile, usize)> {
        let default_ani = if self.taxonomy.is_some() { GENUS_ANI } else { SPECIES_ANI };
        let mut chosen =
            choose(survey, criteria.min_ani.map_or(default_ani, |percent| percent / 100.0))?;
        chosen.sort_by(|a, b| b.hit.measure.depth.total_cmp(&a.hit.measure.depth));

        let Survey { database, sample, .. } = *survey;
        let bases =
            |choice: &Choice, depth: f64| depth * database.size(choice.hit.reference) as f64;
        let sum =
            |of: &dyn Fn(&Choice) -> f64| chosen.iter().map(of).sum::<f64>().max(f64::MIN_POSITIVE);
        let all_depth = sum(&|choice| choice.hit.measure.depth);
        let all_bases = sum(&|choice| bases(choice, choice.hit.measure.depth));
        // The sample's bases include its duplicates.
        let explained = sum(&|choice| bases(choice, choice.hit.measure.raw_depth))
            / sample.size.bases.max(1) as f64;
        let explained = explained.min(1.0);
        let member = |choice @ &Choice { ref hit, is_same_species, .. }| {
            let lineage =
                self.taxonomy.as_ref().map_or(&[][..], |taxonomy| taxonomy.lineage(hit.reference));
            Member {
                found: Match::new(hit, database),
                is_same_species,
                abundance: hit.measure.depth / all_depth,
                sequence_abundance: explained * bases(choice, hit.measure.depth) / all_bases,
                lineage: lineage
                    .iter()
                    .take(RANKS.len() - usize::from(!is_same_species))
                    .cloned()
                    .collect(),
            }
        };
        let members =
            chosen.iter().map(member).filter(|member| criteria.admits_ani(member.found.ani));
        let members = Vec::from_iter(members.take(criteria.top.map_or(usize::MAX, Into::into)));
        let rows = members.len();
        Ok((Profile { members, unexplained: 1.0 - explained, reads: sample.size.records }, rows))
    }
}
