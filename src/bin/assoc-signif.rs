//! The `assoc-signif` program.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use seqsluice::Summary;
use seqsluice::assoc::{self, Extras, RowOptions, StudyOptions, TestOptions};
use seqsluice::cli::{Program, Session, Shared, svg_path};
use seqsluice::io::FileFormat;

const EXAMPLES: &str = "\
Examples:
  assoc-signif markers.tsv.gz -p popmap.tsv -d 5             # the significant rows of a table
  marker-table build reads/ | assoc-signif -p popmap.tsv -a  # their sequences, from reads
  assoc-signif markers.tsv -p popmap.tsv -d 5 --individuals who.tsv --plot heat.svg
  assoc-signif markers.tsv -p popmap.tsv -d 5 --strata lakes.tsv";

/// Keep the RAD-seq markers whose presence differs significantly between two groups
#[derive(Parser)]
#[command(name = "assoc-signif", version, after_help = EXAMPLES)]
struct AssocSignif {
    #[command(flatten)]
    study: StudyOptions,
    /// Write each individual's agreement with the significant markers, which shows mislabelled ones
    #[arg(long, value_name = "FILE")]
    individuals: Option<PathBuf>,
    /// Draw a heat map of the significant markers in each individual
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path())]
    plot: Option<PathBuf>,
    #[command(flatten)]
    test: TestOptions,
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    shared: Shared,
}

impl Program for AssocSignif {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        self.study.table.is_absent()
    }

    fn may_write_nothing(&self) -> bool {
        self.rows.output_fasta
    }

    fn formats(&self) -> &'static [FileFormat] {
        if self.rows.output_fasta { &[FileFormat::Fasta] } else { &[] }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        let extras = Extras {
            individuals: session.side_output(&self.individuals)?,
            heat_map: session.side_output(&self.plot)?,
        };
        let Session { engine, output, .. } = session;
        assoc::significant(engine, self.study.open()?, &self.test, &self.rows, extras, output)
    }
}

seqsluice::main!(AssocSignif);
