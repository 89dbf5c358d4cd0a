//! The `assoc-triage` program.

use anyhow::Result;
use clap::Parser;
use seqsluice::Summary;
use seqsluice::assoc::{self, StudyOptions, TriageOptions};
use seqsluice::cli::{Program, Session, Shared};

const EXAMPLES: &str = "\
Examples:
  assoc-triage markers.tsv.gz -p popmap.tsv -d 5 --rank
  marker-table build reads/ | assoc-triage -p popmap.tsv -d 5
  assoc-triage markers.tsv -p popmap.tsv --classic --posterior-null-family fixed --all-classes  # as rsx does";

/// Class RAD-seq markers by a strict test, a posterior probability of linkage and a Bayes factor
#[derive(Parser)]
#[command(name = "assoc-triage", version, after_help = EXAMPLES)]
struct AssocTriage {
    #[command(flatten)]
    study: StudyOptions,
    #[command(flatten)]
    options: TriageOptions,
    #[command(flatten)]
    shared: Shared,
}

impl Program for AssocTriage {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        self.study.table.is_absent()
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        assoc::triage(session.engine, self.study.open()?, &self.options, &mut session.output)
    }
}

seqsluice::main!(AssocTriage);
