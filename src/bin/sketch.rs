//! The `sketch` program.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use seqsluice::Summary;
use seqsluice::cli::{Program, Session, Shared};
use seqsluice::io::FileFormat;
use seqsluice::sketch::format::{Format, SketchWriter};
use seqsluice::sketch::{Basis, Grouping, Inputs, Options, gpu_queues};

const EXAMPLES: &str = "\
Case is folded, U is T, and any other letter breaks the k-mers that touch it.

Examples:
  sketch genomes/ -o refs.ddl                     # a sketch for each file in a folder
  sketch -l genomes.txt | ddl-search --all-pairs  # compare the files of a list
  sketch --per record plasmids.fa.gz -o p.ddl     # a sketch for each record
  sketch iso_1.fq.gz iso_2.fq.gz -o iso.ddl       # an isolate's reads, less their errors
  sketch refs.ddl --only hits.tsv -o found.ddl    # the references that a search found
  sketch refs.ddl --format info                   # describe stored sketches
  sketch bbtools.tsv.gz --buckets 1024 -o b.ddl   # convert and fold them";

/// Make DynamicDemiLog sketches of genomes or reads; join, merge, fold or convert stored ones
#[derive(Parser)]
#[command(name = "sketch", version, after_help = EXAMPLES)]
struct Sketch {
    /// FASTA, FASTQ, SAM or BAM files, folders of them, and .ddl or A48 sketches [default: stdin]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A file of further inputs. A line is PATH or NAME<TAB>PATH, and equal names are pooled
    #[arg(short, long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// What to write [default: a48 if -o is named so, else ddl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Keep only the registers, 4 kB, and not the sequence that ddl-search aligns
    #[arg(long)]
    bare: bool,
    /// Keep only the sketches that this file names: a list of names, or a table of ddl-search
    #[arg(long, value_name = "FILE")]
    only: Option<PathBuf>,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    shared: Shared,
}

impl Program for Sketch {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn defaults_to_stdin(&self) -> bool {
        self.inputs.is_empty() && self.list.is_none()
    }

    fn grows_input(&self) -> bool {
        let is_database = self.shared.output.extension().is_some_and(|suffix| suffix == "ddl");
        is_database && self.only.is_none() && self.format.is_none_or(|format| format == Format::Ddl)
    }

    fn gpu_queues(&self) -> usize {
        gpu_queues(&self.inputs, self.list.as_deref())
    }

    fn formats(&self) -> &'static [FileFormat] {
        match self.format {
            Some(Format::Info) => &[],
            Some(Format::A48) => &[FileFormat::A48],
            _ => &[FileFormat::Ddl, FileFormat::A48],
        }
    }

    fn run(self, session: &mut Session) -> Result<Summary> {
        let is_a48 = FileFormat::named_by(&self.shared.output) == Some(FileFormat::A48);
        let format = self.format.unwrap_or(if is_a48 { Format::A48 } else { Format::Ddl });
        if format == Format::Ddl {
            session.output.refuse_terminal("a sketch, unlike its --format info,")?;
        }
        let files = session.inputs(&self.inputs, self.list.as_deref())?;
        let mut inputs = Inputs::new(files, self.grouping)?;
        if self.bare || format == Format::A48 {
            inputs = inputs.bare();
        }
        if let Some(names) = &self.only {
            inputs = inputs.only(names)?;
        }
        let basis = Basis::new(&self.options, inputs.stored_settings()?)?;
        let mut writer = SketchWriter::new(&mut session.output, format, basis.settings());
        let report = inputs.sketch(session.engine, &basis, |sketch| writer.write(&sketch))?;
        writer.finish()?;
        Ok(report.summary())
    }
}

seqsluice::main!(Sketch);
