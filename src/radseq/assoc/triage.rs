//! Classes markers by three calls: a strict test, the posterior and the Bayes factor.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanCount;

use super::calls::Calls;
use super::findings::Findings;
use super::held::Held;
use super::job::strongest_first;
use super::options::level;
use super::scan::{Hold, Screen};
use super::{Cell, ModelOptions, Study, TestOptions};
use crate::Summary;
use crate::engine::pipeline::Engine;
use crate::io::number::{Exp, General, check, positive};
use crate::radseq::markers::Rows;

const COLUMNS: &str = "id\tsequence\tGroup1\tGroup1_Present\tGroup1_Total\tGroup1_Penetrance\t\
    Group2\tGroup2_Present\tGroup2_Total\tGroup2_Penetrance\tBias_Direction\tBias\tP\tCorrectedP\t\
    Bayes_Factor\tPosterior_SexLinked\tStrict_Call\tPosterior_Call\tBayes_Factor_Call\tCandidate_Class";
/// Under these log odds the posterior is written as 0, as rsx writes it.
const MIN_LOG_ODDS: f64 = -20.0;

/// Under the guards, chance has to give fewer markers as good as a posterior call than this share of `-S`.
const CHANCE_SHARE: f64 = 0.5;

/// The thresholds of the calls, and which rows are written.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Calls")]
pub struct TriageOptions {
    /// The strict call needs Fisher's p below this, after Tarone's correction
    #[arg(short = 'S', long, value_name = "P", default_value_t = Self::default().signif_threshold, value_parser = level)]
    pub signif_threshold: f64,
    /// The posterior call needs more than this
    #[arg(long, value_name = "P", default_value_t = Self::default().posterior_threshold, value_parser = level)]
    pub posterior_threshold: f64,
    /// The Bayes factor call needs more than this
    #[arg(long, value_name = "X", default_value_t = Self::default().bayes_factor_threshold, value_parser = positive)]
    pub bayes_factor_threshold: f64,
    /// Also write markers that only the Bayes factor calls, as chance gives dozens of; and, if
    /// nothing is called, the best marker
    #[arg(long)]
    pub all_classes: bool,
    /// Write the strongest evidence first, not in the table's order
    #[arg(long)]
    pub rank: bool,
    /// Compare individuals only within the strata, such as populations, families or lanes, of this second popmap
    #[arg(long, value_name = "FILE", conflicts_with = "classic")]
    pub strata: Option<PathBuf>,
    /// No guards, and chi-squared with Bonferroni's correction for the strict call, as in rsx
    #[arg(long)]
    pub classic: bool,
    /// The model.
    #[command(flatten)]
    pub model: ModelOptions,
}

impl Default for TriageOptions {
    fn default() -> Self {
        Self {
            signif_threshold: TestOptions::default().signif_threshold,
            posterior_threshold: 0.9,
            bayes_factor_threshold: 10.0,
            all_classes: false,
            rank: false,
            strata: None,
            classic: false,
            model: ModelOptions::default(),
        }
    }
}

/// From the strongest down.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Class {
    StrictAndPosterior,
    StrictOnly,
    PosteriorOnly,
    BayesFactorOnly,
    Exploratory,
}

const CLASS_NAMES: [&str; 5] =
    ["strict+posterior", "strict_only", "posterior_only", "bayes_factor_only", "exploratory"];

/// Writes rsx's triage table.
pub fn triage(
    engine: &Engine,
    study: Study,
    options: &TriageOptions,
    output: &mut impl Write,
) -> Result<Summary> {
    check("posterior_threshold", options.posterior_threshold, level)?;
    check("bayes_factor_threshold", options.bayes_factor_threshold, positive)?;
    study.table.ensure_whole("triage")?;
    let model = options.model.model()?;
    let TriageOptions { signif_threshold, classic, .. } = *options;
    let strict = TestOptions {
        signif_threshold,
        classic,
        strata: options.strata.clone(),
        ..Default::default()
    };
    let log_odds = libm::log(options.posterior_threshold / (1.0 - options.posterior_threshold));
    let ln_bayes_factor = libm::log(options.bayes_factor_threshold);
    let hold = |strict| {
        Hold::Promising(match options.all_classes {
            true => Screen { log_odds, ln_bayes_factor, holds_best: true, ..strict },
            false => Screen { log_odds, ..strict },
        })
    };
    let (findings, held) = study.test(engine, &strict, &model, hold)?;
    let scanned = &findings.scanned;
    let ln_p_of_chance = match classic {
        true => f64::INFINITY,
        false => {
            scanned.margins().ln_p_of_chance(&findings.evaluator, signif_threshold * CHANCE_SHARE)
        }
    };
    let triage = Triage { findings: &findings, log_odds, ln_bayes_factor, ln_p_of_chance };
    let calls = Calls::new(&findings, &held, |cell| triage.class(cell) <= Class::PosteriorOnly)?;

    let mut by_class = [0; 5];
    calls.cells().for_each(|(cell, rows)| by_class[triage.class(cell) as usize] += rows);
    let has_no_call = by_class[..4] == [0; 4];
    let weakest = match options.all_classes {
        true if has_no_call => Class::Exploratory,
        true => Class::BayesFactorOnly,
        false => Class::PosteriorOnly,
    };

    let line = findings
        .first_line("assoc-triage")
        .with("signif_threshold", General(options.signif_threshold))
        .with("posterior_threshold", General(options.posterior_threshold))
        .with("bayes_factor_threshold", General(options.bayes_factor_threshold));
    let line = findings
        .corrected
        .tests()
        .iter()
        .filter(|_| !classic)
        .fold(line, |line, tests| line.with("n_tests", tests));
    let line = model
        .record(line)
        .with("all_classes", options.all_classes)
        .with("rank", options.rank)
        .with("n_markers", scanned.markers);
    writeln!(output, "{line}\n{COLUMNS}")?;
    triage.write_rows(&held, weakest, options.rank, output)?;

    let counts: Vec<_> = CLASS_NAMES.into_iter().zip(by_class).take(4).collect();
    let classes = counts.iter().map(|&(class, rows)| format!("{} {class}", HumanCount(rows)));
    let (markers, classes) = (HumanCount(scanned.markers), Vec::from_iter(classes).join(", "));
    let unwritten = if options.all_classes { "" } else { " (not written)" };
    Ok(calls.summary(format!("of {markers} markers, {classes}{unwritten}"), &counts))
}

struct Triage<'a> {
    findings: &'a Findings,
    log_odds: f64,
    ln_bayes_factor: f64,
    /// What a posterior call's p has to be under. The posterior alone ignores how many markers were tried.
    ln_p_of_chance: f64,
}

impl Triage<'_> {
    /// Writes the rows down to the `weakest` class or, if that has no call, only the best one.
    fn write_rows(
        &self,
        held: &Held,
        weakest: Class,
        is_ranked: bool,
        output: &mut impl Write,
    ) -> Result<()> {
        let is_only_best = weakest == Class::Exploratory;
        let mut columns_by_cell = HashMap::new();
        let mut write_row = |cell, line: &[u8]| {
            let [id, sequence, _] = Rows::fields(line);
            let columns = columns_by_cell.entry(cell).or_insert_with(|| self.columns(cell));
            output.write_all(&[id, sequence, columns.as_bytes()].join(&b'\t'))
        };
        let mut ranked = Vec::new();
        held.for_each(|cell, line, place| {
            let class = self.class(cell);
            let is_removed =
                || class <= Class::PosteriorOnly && self.findings.doubt(cell, line).is_some();
            match class <= weakest && !is_removed() {
                true if is_ranked || is_only_best => ranked.push((cell, place)),
                true => write_row(cell, line)?,
                false => {}
            }
            Ok(())
        })?;
        ranked.sort_by(|a, b| {
            strongest_first(self.findings.evidence(a.0), self.findings.evidence(b.0))
        });
        let mut line = Vec::new();
        for &(_, place) in ranked.iter().take(if is_only_best { 1 } else { usize::MAX }) {
            write_row(held.read_at(place, &mut line)?, &line)?;
        }
        Ok(())
    }

    /// The strict, posterior and Bayes factor calls.
    fn calls(&self, cell: Cell) -> [bool; 3] {
        let evidence = self.findings.evidence(cell);
        [
            self.findings.is_significant(cell),
            evidence.log_odds > self.log_odds && evidence.ln_p < self.ln_p_of_chance,
            evidence.ln_bayes_factor > self.ln_bayes_factor,
        ]
    }

    fn class(&self, cell: Cell) -> Class {
        match self.calls(cell) {
            [true, true, _] => Class::StrictAndPosterior,
            [true, false, _] => Class::StrictOnly,
            [false, true, _] => Class::PosteriorOnly,
            [false, false, true] => Class::BayesFactorOnly,
            [false, false, false] => Class::Exploratory,
        }
    }

    /// A row from its third column to its end.
    fn columns(&self, cell: Cell) -> String {
        let (names, sizes, evidence) =
            (&self.findings.comparison.names, self.findings.sizes(), self.findings.evidence(cell));
        let group = |side: usize, present: u32| {
            format!(
                "{}\t{present}\t{}\t{}",
                names[side],
                sizes[side],
                General(f64::from(present) / f64::from(sizes[side]))
            )
        };
        let posterior = if evidence.log_odds < MIN_LOG_ODDS { 0.0 } else { evidence.posterior() };
        let mut columns = vec![
            group(0, cell.a),
            group(1, cell.b),
            self.findings.direction(cell),
            General(cell.bias(sizes)).to_string(),
        ];
        columns.extend(
            [evidence.ln_p, self.findings.verdict(cell).ln_corrected_p, evidence.ln_bayes_factor]
                .map(|ln| Exp(ln).to_string()),
        );
        columns.push(General(posterior).to_string());
        columns.extend(self.calls(cell).map(|call| call.to_string()));
        columns.push(format!("{}\n", CLASS_NAMES[self.class(cell) as usize]));
        columns.join("\t")
    }
}
