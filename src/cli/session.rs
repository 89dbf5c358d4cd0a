//! One run of a program, from opening its output to its summary line.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Error, Result, bail};
use clap::Parser;

use super::exit::say;
use super::files::Files;
use super::flags::Shared;
use super::metrics;
use crate::Summary;
use crate::engine::pipeline::{Backend, Engine, STREAMS};
use crate::io::samples::names::printable;
use crate::io::samples::paths::{self, Found, InputFile};
use crate::io::{FileFormat, Output, OutputSet};
use crate::summary::{count, some_of};

/// A program's command line.
pub trait Program: Parser {
    /// The flags that all programs have.
    fn shared(&self) -> &Shared;

    /// Whether stdin will be read only because no input was named.
    fn defaults_to_stdin(&self) -> bool;

    /// Whether the output may replace an input, because it takes in what that holds.
    fn grows_input(&self) -> bool {
        false
    }

    /// Whether zero bytes is a valid output, which a failed run must then not leave in a pipe.
    fn may_write_nothing(&self) -> bool {
        false
    }

    /// The work queues that a GPU needs. This is asked before any thread is started, and must start none.
    fn gpu_queues(&self) -> usize {
        STREAMS
    }

    /// The formats that the name of its output may promise. A table needs none.
    fn formats(&self) -> &'static [FileFormat] {
        &[]
    }

    /// Does the work, and writes to [`Session::output`].
    fn run(self, session: &mut Session) -> Result<Summary>;
}

/// What a program works with.
pub struct Session<'a> {
    /// Runs its jobs.
    pub engine: &'a Engine,
    /// Takes its data, and is committed only if the program succeeds.
    pub output: Output,
    files: Files,
    outputs: &'a OutputSet,
    side_paths: Vec<PathBuf>,
    /// The files of input folders that were not read.
    passed_over: Vec<PathBuf>,
}

/// Opens the outputs, runs `program`, and gives its files their names if all has gone well.
pub(super) fn run<P: Program>(
    name: &str,
    program: P,
    engine: &Engine,
    mut files: Files,
    outputs: &OutputSet,
) -> Result<()> {
    let (flags, start) = (program.shared().clone(), Instant::now());
    files.add_output(&flags.output, program.grows_input())?;
    let output =
        Output::in_set(outputs, &flags.output, engine.threads(), program.may_write_nothing())?;
    output.ensure_named_for(program.formats())?;
    let (side_paths, passed_over) = Default::default();
    let mut session = Session { engine, output, files, outputs, side_paths, passed_over };
    // All that could fail to open is opened before the long work.
    let metrics = flags.metrics.map(|path| session.open(&path)).transpose()?;
    if engine.backend() == Backend::Cuda {
        engine.gpus()?;
    }

    let outcome = catch_unwind(AssertUnwindSafe(|| program.run(&mut session)))
        .unwrap_or_else(|_| bail!("the program panicked, which is a bug in seqsluice"));
    let Session { output, files, side_paths, passed_over, .. } = session;
    // This comes first, since it would be the cause of any other error.
    files.ensure_unchanged()?;
    let mut summary = match outcome.and_then(|summary| output.commit().map(|()| summary)) {
        Err(error) if is_closed_stdout(&error) => {
            if let Some(path) = side_paths.iter().find(|path| !outputs.is_finished(path)) {
                bail!("stdout was closed before {} was whole", path.display());
            }
            drop(metrics);
            return outputs.commit();
        }
        outcome => outcome?,
    };

    if !passed_over.is_empty() {
        let files =
            count(passed_over.len() as u64, "file of a folder was", "files of folders were");
        let names = passed_over
            .iter()
            .filter_map(|path| path.file_name())
            .map(|name| name.to_string_lossy());
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        summary.line += &format!("; {files} passed over: {}", printable(&some_of(&names)));
        summary.counts.push(("files_passed_over", passed_over.len() as u64));
    }
    let (elapsed, tally) = (start.elapsed(), engine.tally());
    if let Some(reason) = &tally.gpu_refusal {
        let part = if tally.cuda_batches > 0 { "the rest of the work" } else { "the work" };
        summary.warnings.push(format!("the CPU did {part}: {reason}"));
    }
    if let Some(mut file) = metrics {
        writeln!(file, "{:#}", metrics::report(name, engine, &summary, elapsed))?;
        file.commit()?;
    }
    outputs.commit()?;
    for warning in &summary.warnings {
        say(&format!("{name}: warning: {warning}"));
    }
    if !flags.quiet {
        let (backend, seconds) = (metrics::backend(&tally), start.elapsed().as_secs_f64());
        say(&format!("{name}: {} [{backend}, {seconds:.2} s]", summary.line));
    }
    Ok(())
}

/// [`Output`] gives this kind of error for no other pipe.
fn is_closed_stdout(error: &Error) -> bool {
    error.downcast_ref().is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe)
}

impl Session<'_> {
    /// Opens a further output, if one is asked for. Commit it before writing the main output if
    /// possible: a reader that closes stdout ends the run, and fails it unless this is whole.
    pub fn side_output(&mut self, path: &Option<PathBuf>) -> Result<Option<Output>> {
        self.side_paths.extend(path.clone());
        path.as_ref().map(|path| self.open(path)).transpose()
    }

    /// What [`expand_with_list`](paths::expand_with_list) finds, unless one of the outputs is among
    /// it. Open those first.
    pub fn inputs(&mut self, arguments: &[PathBuf], list: Option<&Path>) -> Result<Vec<InputFile>> {
        let Found { files, passed_over } = paths::find(arguments, list)?;
        self.files.check_inputs(&files)?;
        self.passed_over.extend(passed_over);
        Ok(files)
    }

    /// Fails the run if this file, which is about to be mapped, is written to before the end.
    pub fn watch(&mut self, path: &Path) {
        self.files.watch(path);
    }

    fn open(&mut self, path: &Path) -> Result<Output> {
        self.files.add_output(path, false)?;
        Output::in_set(self.outputs, path, self.engine.threads(), false)
    }
}
